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
from enzemble.sampling.target import CHEAP, LogLikelihood
from enzemble.sampling.workers import workers_for
from sampling_targets import OPEN, Linear, Unaware, assert_follows


def annealed(target, threads=1):
    target.cost, size = 2 * CHEAP, smc.ANNEALED_PARTICLES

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


def test_threads_change_no_draw():
    np.testing.assert_array_equal(annealed(Funnel()), annealed(Funnel(), threads=2))
