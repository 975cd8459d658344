"""The sampler on targets whose posterior and evidence have closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from benchmarks.effective_draws import Modes, sampled, scatter
from scipy import stats

from enzemble.polytope.polytope import Polytope
from enzemble.sampling import smc
from enzemble.sampling.chains import converge
from enzemble.sampling.convergence import Block
from enzemble.sampling.metric import Metric
from enzemble.sampling.moves import move
from enzemble.sampling.population import Population
from enzemble.sampling.screening import screen
from enzemble.sampling.smc import _rescued, tempering
from enzemble.sampling.target import Particles
from enzemble.sampling.workers import workers_for
from sampling_targets import Linear, Unaware, assert_follows

SIZE = 1024


def tempered(target, seed=0):
    with workers_for(1) as workers:
        start = Population.of(screen(target, SIZE, 100 * SIZE, seed, workers, lambda _: None).kept, SIZE)
        return [*tempering(target, start, seed, workers)][-1]


def posterior(target):
    population, diagnostics = sampled(target)
    assert diagnostics["converged"]
    return population


def assert_evidence(population, truth):
    evidence, error = population.evidence
    assert error < 0.4
    assert abs(evidence - truth) < 3.5 * error


def test_a_stiff_correlated_normal():
    rng = np.random.default_rng(0)
    design = rng.standard_normal((6, 20)) * np.geomspace(0.01, 1, 6)[:, None]
    target = Linear(design, design @ rng.standard_normal(20), 0.02)
    population, spread = posterior(target), design @ design.T + target.sd**2 * np.eye(6)
    assert_evidence(population, stats.multivariate_normal(cov=spread).logpdf(target.measured))
    variances, axes = np.linalg.eigh(np.eye(20) - design.T @ np.linalg.solve(spread, design))
    centred = population.particles.position.T - design.T @ np.linalg.solve(spread, target.measured)
    for whitened in (centred @ axes / np.sqrt(variances)).T:
        assert_follows(whitened, stats.norm())


@pytest.mark.parametrize("measured", [0.3, 1.05])
def test_a_flat_prior_between_walls(measured):
    interval = Polytope(np.array([[1.0], [-1.0]]), np.ones(2), np.zeros(1))
    population = posterior(Linear(np.eye(2)[:1], np.array([measured]), 0.05, interval))
    ends = (np.array([-1, 1]) - measured) / 0.05
    assert_follows(population.particles.position[0], stats.truncnorm(*ends, measured, 0.05))
    assert_follows(population.particles.position[1], stats.norm())
    assert_evidence(population, np.log(np.ptp(stats.norm.cdf(ends)) / 2))


def test_oblique_walls_under_a_stiff_metric():
    """On a triangle, measuring x + 2y leaves the position along that line uniform."""
    triangle = Polytope(np.array([[-1.0, 0], [0, -1], [1, 1]]), np.array([0, 0, 4.0]), np.zeros(2))
    population = posterior(Linear(np.array([[1.0, 2]]), np.array([2.0]), 0.01, triangle))
    x, y = population.particles.position
    assert_follows(x / (x + 2 * y), stats.uniform())
    assert_follows(x + 2 * y, stats.norm(2, 0.01))
    assert_evidence(population, np.log(1 / 8))


def test_failures_act_as_a_wall_that_the_gradient_cannot_see():
    population = posterior(Linear(np.eye(2)[:1], np.array([0.0]), 0.1, floor=0.0))
    assert_follows(population.particles.position[0], stats.halfnorm(scale=101**-0.5))
    assert_evidence(population, stats.norm(scale=1.01**0.5).logpdf(0))


def test_the_error_of_the_evidence_is_its_spread_over_seeds():
    target = Linear(np.eye(3), np.array([1.0, -2, 0.5]), 0.1)
    truth = stats.norm(scale=1.01**0.5).logpdf(target.measured).sum()
    evidences, errors = np.transpose([tempered(target, seed).evidence for seed in range(16)])
    assert 0.5 < np.sqrt(np.mean(((evidences - truth) / errors) ** 2)) < 1.6


def test_the_metric_finds_the_stiff_directions_of_many():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.standard_normal((500, 3)))[0]
    gradients = axes @ (np.array([[3], [10], [30]]) * rng.standard_normal((3, 2000)))
    positions = axes @ (rng.standard_normal((3, 2000)) / np.sqrt([[10], [101], [901]]))
    stiffness = np.einsum("dk,dk->k", axes, Metric.of(gradients, positions).power(1, axes)) - 1
    assert stiffness == pytest.approx([9, 100, 900], rel=0.1)


def test_an_island_that_missed_the_mode_is_replaced_and_the_evidence_says_so():
    numbers = np.arange(8.0)
    particles = Particles(numbers[None], numbers, numbers, numbers[None])
    before = Population(particles, np.array([-1.0, -30.0, 0.0, -2.0]))
    after = _rescued(before)
    assert after.particles.position.tolist() == [[0, 1, 4, 5, 4, 5, 6, 7]]
    assert after.evidence[0] == pytest.approx(before.evidence[0])
    assert after.evidence[1] >= 1 and after.rescues == 1


@pytest.fixture
def small_budgets(monkeypatch):
    """No number of moves joins these modes."""
    monkeypatch.setattr(smc, "MAX_STEPS", 20)
    monkeypatch.setattr("enzemble.sampling.chains.BUDGET", 100)


@pytest.mark.usefixtures("small_budgets")
def test_modes_get_their_weights_and_the_evidence_counts_them_all():
    """The prior's mean is off centre, so the mode at +1 has 73% of the weight."""
    target = Modes(1, shift=0.5)
    x = np.linspace(-4, 4, 80_001)
    density = stats.norm.pdf(x, 0.5) * stats.norm.pdf(1, x * x, target.sd)
    runs = [sampled(target, seed).population for seed in range(4)]
    shares = [(run.particles.position[0] + 0.5 > 0).mean() for run in runs]
    assert np.mean(shares) == pytest.approx(density[x > 0].sum() / density.sum(), abs=0.06)
    assert_evidence(runs[0], np.log(np.trapezoid(density, x)))


@pytest.mark.usefixtures("small_budgets")
def test_many_modes_that_predict_alike_are_not_passed_off_as_many_draws():
    runs = [sampled(Modes(4), seed) for seed in range(12)]
    draws = np.array([run.population.particles.position for run in runs])
    claimed = [run.diagnostics["effective_draws"] for run in runs]
    shown = stats.hmean(scatter(draws.mean(axis=2), draws.var(axis=2)))  # the coordinates are all alike
    assert np.mean(claimed) < 1.5 * shown < 400
    assert all(run.diagnostics["budget_spent"] and not run.diagnostics["converged"] for run in runs)


class Approximate(Linear):
    """The warm-started log likelihood is off by `error(position)`, which its gradient does not know."""

    def evaluate(self, position, wanted=None):
        found = Linear.evaluate_with_gradient(self, position, None, True if wanted is None else wanted, 1.0)[
            0
        ]
        return found, np.isfinite(found.untempered)[None].astype(np.int8)

    def evaluate_with_gradient(self, position, state, wanted, temperature):
        found, gradient = super().evaluate_with_gradient(position, state, wanted, temperature)
        return found._replace(untempered=found.untempered + 0.9 * np.tanh(3 * position[1])), gradient


def test_delayed_acceptance_draws_from_the_defining_likelihood():
    """By the warm-started one alone, four draws in five would have a positive second coordinate."""
    position = posterior(Approximate(np.eye(2)[:1], np.array([0.0]), 0.1)).particles.position
    assert_follows(position[1], stats.norm())
    assert_follows(position[0], stats.norm(scale=101**-0.5))


def test_delayed_acceptance_undoes_moves_to_where_the_defining_solve_fails():
    position = posterior(Unaware(np.eye(2)[:1], np.array([0.0]), 0.1)).particles.position
    assert position[0].min() > 0
    assert_follows(position[0], stats.halfnorm(scale=101**-0.5))


def test_divergences_are_counted():
    """The leapfrog is stable on a normal up to a step of two standard deviations."""
    target = Linear(np.eye(2), np.zeros(2), 0.01)
    population = replace(tempered(target), metrics=())
    counts = []
    for step_size in (0.001, 0.5):
        tuning = population.tuning._replace(step_size=step_size, trajectory_length=4 * step_size)
        with workers_for(1) as workers:
            moved, moves = move(target, replace(population, tuning=tuning), 2, (0,), workers)
        assert moved.diverged.sum() == moves.divergences
        counts.append(moves.divergences)
    assert counts[0] == 0 and counts[1] > 0.95 * SIZE


def test_the_caps_on_moves_and_on_stages_are_reported(monkeypatch):
    target = Linear(np.eye(3), np.ones(3), 0.01)
    assert sampled(target).diagnostics["capped_stages"] == 0
    monkeypatch.setattr(smc, "MAX_STEPS", 1)
    monkeypatch.setattr(smc, "MAX_STAGES", 4)
    found = sampled(target).diagnostics
    assert found["capped_stages"] > 0 and found["temperature"] < 1
    assert not found["converged"] and "interrupted" not in found and "log_evidence" not in found


def test_chains_go_on_until_a_slow_start_is_forgotten():
    """Each island starts as one point, and the first chains are far too short."""
    target = Linear(np.eye(3), np.zeros(3), 1.0)
    start = tempered(target)
    start = replace(start.take(np.arange(SIZE) // 256 * 256), expected_steps=0.5)
    start = replace(start, tuning=start.tuning._replace(step_size=0.002))
    with workers_for(1) as workers:
        found = converge(target, start, lambda x: [Block(list("xyz"), x)], 1000, 0, workers, lambda _: None)
    assert found.diagnostics["converged"] and len(found.population.stages) > len(start.stages) + 2
    assert_follows(found.population.particles.position[0], stats.norm(scale=0.5**0.5))


def test_a_restricted_metric_is_the_block_of_its_coordinates():
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((12, 3)))[0]
    metric, rows = Metric(axes, np.array([1e2, 1e3, 1e6])), np.array([0, 5, -1, 2, 3, 9, 11])
    block = np.pad(metric.power(1, np.eye(12)) - np.eye(12), (0, 1))[np.ix_(rows, rows)] + np.eye(7)
    np.testing.assert_allclose(metric.restricted(rows).power(-1, block), np.eye(7), atol=1e-8)
