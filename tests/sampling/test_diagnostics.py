"""R-hat and effective sample size against ArviZ, and the verdict on populations with known faults."""

from dataclasses import replace

import arviz as az
import numpy as np
import pytest
from benchmarks.effective_draws import Modes
from scipy.signal import lfilter

from enzemble.sampling.chains import converge
from enzemble.sampling.convergence import Block, diagnostics, judge
from enzemble.sampling.diagnostics import mixing
from enzemble.sampling.population import Population, chain_order
from enzemble.sampling.target import Particles
from enzemble.sampling.workers import workers_for


@pytest.mark.parametrize("length", [250, 51])
def test_the_numbers_are_those_of_arviz(length):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((4, length))
    by_chain = np.array([[0.0], [0], [0], [1]])
    draws = np.array(
        [
            *(lfilter([1], [1, -rho], noise) for rho in (-0.6, 0, 0.5, 0.9, 0.999)),
            noise + by_chain,
            noise * (1 - 0.99 * by_chain),
            rng.standard_cauchy((4, length)),
            noise.round(),
            noise.repeat(5, axis=1)[:, :length],
        ]
    )
    found = mixing(draws)
    assert found.r_hat == pytest.approx([az.rhat(x) for x in draws], rel=1e-4)
    assert found.bulk_ess == pytest.approx([az.ess(x, method="bulk") for x in draws], rel=1e-3)
    assert found.median_ess == pytest.approx([az.ess(x, method="median") for x in draws], rel=1e-3)
    assert found.tail_ess == pytest.approx([az.ess(x, method="tail") for x in draws], rel=1e-3)


def test_constant_and_undefined_quantities_are_not_judged_but_failures_are():
    draws = np.random.default_rng(0).standard_normal((4, 4, 250))
    draws[0], draws[1], draws[2], draws[3, 0, ::2] = 0.0, 7 + 1e-14 * draws[1], np.nan, np.nan
    r_hat = mixing(draws).r_hat
    assert np.isnan(r_hat[:3]).all() and r_hat[3] > 1.05


def population_of(position):
    zeros = np.zeros(position.shape[1])
    return Population(Particles(position, zeros, zeros, position[:0]), np.zeros(4), temperature=1.0)


def coordinates(position):
    return [Block([f"x{i}" for i in range(len(position))], position)]


def verdict_on(position, draws=1000):
    population = population_of(position)
    with workers_for(1) as workers:
        return diagnostics(population, judge(population, coordinates, draws, workers), draws)


@pytest.fixture
def normals():
    return np.random.default_rng(0).standard_normal((5, 1024))


def test_the_worst_of_thousands_of_healthy_quantities_passes():
    found = verdict_on(np.random.default_rng(0).standard_normal((2000, 1024)))
    assert found["converged"] and found["quantities"] == 2000 and found["usual_effective_draws"] > 700


def test_a_run_that_keeps_a_few_draws_claims_no_more(normals):
    found = verdict_on(normals, 50)
    assert found["converged"] and 45 < found["effective_draws"] <= 50


def test_an_island_that_has_collapsed_is_caught(normals):
    normals[3, :256] *= 0.01
    found = verdict_on(normals)
    assert not found["converged"] and found["disagreement"] > 1.4 and found["disputed_names"] == ["x3"]


def test_islands_that_disagree_name_the_values_at_stake(normals):
    normals[1:, :256] += np.array([[1.5], [3.0], [0.1], [2.0]])
    found = verdict_on(normals)
    assert (found["converged"], found["disputed_values"]) == (False, 3)
    assert found["disputed_names"] == ["x2", "x4", "x1"]


def test_relatives_count_once_though_the_islands_agree(normals):
    """Each island is the same 16 families."""
    normals[2] = np.tile(normals[2, :8].repeat(16), 8)
    found = verdict_on(normals)
    assert found["disagreement"] < 1.05 and found["effective_draws"] < 100
    assert not found["converged"] and found["least_effective"] == "x2"


def test_too_many_quantities_with_few_effective_draws_fail(normals):
    found = verdict_on(normals[:, :256].repeat(4, axis=1))
    assert found["effective_draws"] > 100 and found["usual_effective_draws"] < 400 and not found["converged"]


@pytest.mark.parametrize("log_evidence", [(0, 0, 0, -3.9), (0, -2, -2, -2)])
def test_islands_are_weighed_by_their_evidence(log_evidence, monkeypatch):
    """The last island has a mode to itself."""
    monkeypatch.setattr("enzemble.sampling.chains.BUDGET", 100)
    target = Modes(1)
    position = np.repeat([[1.0, 1, 1, -1]], 128, axis=1) + np.random.default_rng(0).normal(0, 0.025, 512)
    start = population_of(position)
    start = replace(
        start,
        particles=Particles(position, *target.evaluate(position)[0]),
        log_evidence=np.array(log_evidence, float),
        tuning=start.tuning._replace(step_size=0.02),
    )
    with workers_for(1) as workers:
        population, found = converge(target, start, coordinates, 1000, 0, workers, lambda _: None)
    weights = np.exp(log_evidence)
    share = (population.particles.position[0, population.draws(1000)] < 0).mean()
    assert share == pytest.approx(weights[3] / weights.sum(), abs=0.006)
    assert found["log_evidence"] == pytest.approx(np.log(weights.mean()))
    assert found["log_evidence_error"] == pytest.approx(np.std(log_evidence, ddof=1) / 2)
    assert share < 0.01 or not found["converged"]


@pytest.mark.parametrize("count", [1, 50, 999, 1000, 1024])
def test_draws_are_distinct_and_can_be_put_back_in_their_chains(count, normals):
    chosen = population_of(normals).draws(count)
    assert len(chosen) == count and (np.diff(chosen[chain_order(count)]) > 0).all()
    assert (chosen // 256 == np.arange(count) % 4).all()
