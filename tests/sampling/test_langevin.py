"""The kernel of costly targets has no Metropolis test, so its draws are held to closed forms."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

from enzemble.polytope.polytope import Polytope
from enzemble.sampling import chains, smc
from enzemble.sampling.convergence import Block
from enzemble.sampling.langevin import Langevin
from enzemble.sampling.population import Population
from enzemble.sampling.screening import screen
from enzemble.sampling.target import CHEAP, LogLikelihood, Particles
from enzemble.sampling.workers import workers_for
from sampling_targets import OPEN, Linear, Unaware, assert_follows


def annealed(target, threads=1):
    target.cost, size = 2 * CHEAP, smc.CANDIDATES

    def quantities(position):
        return [Block([str(i) for i in range(len(position))], position)]

    with workers_for(threads) as workers:
        start = smc.for_annealing(
            Population.of(screen(target, size, 100 * size, 0, workers, lambda _: None).kept, size)
        )
        *_, last = smc.tempering(target, start, 0, workers)
        found = chains.converge(target, last, quantities, 1000, 0, workers, lambda _: None)
    assert found.diagnostics["converged"] and "log_evidence" not in found.diagnostics
    return found.population.particles.position


@dataclass
class Funnel:
    """Each later coordinate reads 0 with the sd exp(first - 2), so the stiffness varies a hundredfold."""

    dimension: int = 3
    polytope = OPEN

    def evaluate_with_gradient(self, position, state, wanted, temperature):
        sd = np.exp(position[0] - 2)
        misses = position[1:] / sd
        fit = -(0.5 * misses**2 + np.log(sd)).sum(axis=0)
        gradient = np.vstack([(misses**2 - 1).sum(axis=0), -misses / sd])
        return LogLikelihood(np.where(wanted, 0 * fit, -np.inf), fit, position[:0]), temperature * gradient

    evaluate = Linear.evaluate


def test_a_stiff_normal_in_many_dimensions():
    rng = np.random.default_rng(0)
    design = rng.standard_normal((30, 400)) * np.geomspace(0.001, 1, 30)[:, None]
    target = Linear(design, design @ rng.standard_normal(400), 0.05)
    spread = design @ design.T + target.sd**2 * np.eye(30)
    variances, axes = np.linalg.eigh(np.eye(400) - design.T @ np.linalg.solve(spread, design))
    centred = annealed(target).T - design.T @ np.linalg.solve(spread, target.measured)
    whitened = centred @ axes / np.sqrt(variances)
    for column in whitened.T[:40]:
        assert_follows(column, stats.norm())
    assert whitened[:, :30].var() == pytest.approx(1, abs=0.05)
    assert whitened[:, 30:].var() == pytest.approx(1, abs=0.02)


def test_draws_count_for_their_time_where_the_steps_are_short(monkeypatch):
    grid = np.linspace(-6, 6, 2001)
    density = stats.norm.pdf(grid) / (1 + np.exp(2 * grid - 4))
    law = stats.rv_histogram((density[1:] + density[:-1], grid))
    position = annealed(Funnel())
    assert_follows(position[0], law)
    assert_follows(position[1] * np.sqrt(1 + np.exp(4 - 2 * position[0])), stats.norm())

    def unweighted(population, size, seed, evened=chains._evened):
        return evened(replace(population, step_sizes=np.ones(population.particles.size)), size, seed)

    monkeypatch.setattr(chains, "_evened", unweighted)
    monkeypatch.setattr(Langevin, "draw", lambda kernel: kernel.now.particles)
    with pytest.raises(AssertionError):
        assert_follows(annealed(Funnel())[0], law)


def test_oblique_walls():
    triangle = Polytope(np.array([[-1.0, 0], [0, -1], [1, 1]]), np.array([0, 0, 4.0]), np.zeros(2))
    x, y = annealed(Linear(np.array([[1.0, 2]]), np.array([2.0]), 0.01, triangle))
    assert_follows(x / (x + 2 * y), stats.uniform())
    assert_follows(x + 2 * y, stats.norm(2, 0.01))


@pytest.mark.parametrize("kind, floor", [(Linear, 0.0), (Unaware, -np.inf)])
def test_failures_act_as_a_wall(kind, floor):
    position = annealed(kind(np.eye(2)[:1], np.array([0.0]), 0.1, floor=floor))
    assert position[0].min() > 0
    assert_follows(position[0], stats.halfnorm(scale=101**-0.5))
    assert_follows(position[1], stats.norm())


@dataclass
class TwoWells(Funnel):
    """A reading of x² is met at ±2, and a rougher one of x only at +2."""

    dimension: int = 1
    cost = 2 * CHEAP

    def evaluate_with_gradient(self, position, state, wanted, temperature):
        (x,) = position
        fit = -0.5 * ((x * x - 4) / 0.003) ** 2 - 0.5 * ((x - 2) / 0.1) ** 2
        gradient = -2 * x * (x * x - 4) / 0.003**2 - (x - 2) / 0.1**2
        return LogLikelihood(np.where(wanted, 0 * x, -np.inf), fit, position[:0]), temperature * gradient[
            None
        ]


def test_annealing_replaces_an_island_that_is_caught_in_a_poor_mode():
    position = np.repeat([[-2.0, 2.0, 2.0, 2.0]], 32, axis=1) + np.random.default_rng(0).normal(0, 0.01, 128)
    start = smc.for_annealing(Population.of(Particles(position, *TwoWells().evaluate(position)[0]), 128))
    with workers_for(1) as workers:
        *_, last = smc.tempering(TwoWells(), replace(start, temperature=0.01), 0, workers)
    assert last.rescues == 1 and (last.particles.position > 0).all()


@pytest.mark.parametrize("needs_evidence", [True, False])
def test_slow_tempering_gives_up_its_evidence_unless_that_is_needed(needs_evidence, monkeypatch):
    monkeypatch.setattr(smc, "SLOW", 1)
    target = Linear(np.eye(2), np.ones(2), 0.01)
    with workers_for(1) as workers:
        start = Population.of(screen(target, 512, 512, 0, workers, lambda _: None).kept, 512)
        *_, last = smc.tempering(target, replace(start, needs_evidence=needs_evidence), 0, workers)
    assert (last.evidence[1] < 1) == needs_evidence
    assert last.particles.position.mean() == pytest.approx(1, abs=0.01)


def test_threads_change_no_draw():
    np.testing.assert_array_equal(annealed(Funnel()), annealed(Funnel(), threads=2))
