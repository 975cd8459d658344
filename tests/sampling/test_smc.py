"""The sampler on targets whose posterior and evidence have closed forms."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from enzemble.polytope.polytope import Polytope
from enzemble.sampling.metric import Metric
from enzemble.sampling.screening import Particles, screen
from enzemble.sampling.smc import Population, _rescued, temper
from enzemble.sampling.target import LogLikelihood
from enzemble.sampling.workers import workers_for

SIZE = 1024
OPEN = Polytope(np.zeros((0, 0)), np.zeros(0), np.zeros(0))


@dataclass
class Linear:
    """`measured` = `design` · position + noise. Positions whose first coordinate is below `floor` fail."""

    design: np.ndarray
    measured: np.ndarray
    sd: float
    polytope: Polytope = OPEN
    floor: float = -np.inf
    cost = 1.0

    @property
    def dimension(self):
        return self.design.shape[1]

    def evaluate_with_gradient(self, position, state, wanted, temperature):
        misses = (self.measured[:, None] - self.design @ position) / self.sd
        fit = -0.5 * (misses**2).sum(axis=0) - len(misses) * np.log(self.sd * (2 * np.pi) ** 0.5)
        untempered = np.where(wanted & (position[0] > self.floor), 0.0, -np.inf)
        return LogLikelihood(untempered, fit, position[:0]), temperature * self.design.T @ misses / self.sd

    def evaluate(self, position, wanted=None):
        scores = self.evaluate_with_gradient(position, None, True if wanted is None else wanted, 1.0)[0]
        return scores, np.isfinite(scores.untempered)[None].astype(np.int8)


def posterior(target, seed=0, threads=1):
    with workers_for(threads) as workers:
        start = screen(target, SIZE, 100 * SIZE, seed, workers, lambda _: None)
        population = temper(target, Population.of(start.kept, SIZE), seed, workers, lambda _: None)
    assert population.temperature == 1
    return population


def assert_follows(draws, law):
    """The limit is the 0.1% point of Kolmogorov's distance for 500 independent draws."""
    assert stats.kstest(draws, law.cdf).statistic < 0.087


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
    evidences, errors = np.transpose([posterior(target, seed).evidence for seed in range(16)])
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
