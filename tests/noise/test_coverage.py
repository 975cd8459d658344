"""Intervals for one level, from seeded tables. The posterior is summed over a grid and the prior of the errors."""

import numpy as np
import pytest
from scipy import stats

from cell_models import model, rows
from enzemble.posterior.noise import Noise

CHAIN = model("""
metabolites = { A = { concentration = 1 }, B = { concentration = 1 }, C = { concentration = 1 } }
[reactions]
a = { equation = "-> A", flux = 1, gibbs = -8 }
b = { equation = "A -> B", gibbs = -8 }
c = { equation = "B -> C", gibbs = -8 }
d = { equation = "C ->", gibbs = -8 }
""")
TABLES, SD = 40, 0.05
GRID = np.linspace(0.7, 1.3, 61)


def z_score_and_sd(entries):
    """Of the truth, 1, in the posterior. Entries are (condition, name, value)."""
    noise = Noise(CHAIN, rows(*((c, None, "flux", name, value, SD) for c, name, value in entries)).rows)
    own = stats.norm.ppf(stats.qmc.Sobol(len(noise.labels), seed=0).random(64)).T
    predicted = np.tile(GRID.repeat(64), (len(entries), 1))
    logs = noise.evaluate(predicted, np.tile(own, len(GRID)), predicted[:0])[0].reshape(-1, 64)
    weights = np.exp(logs - logs.max()).sum(axis=1)
    mean = np.average(GRID, weights=weights)
    sd = np.average((GRID - mean) ** 2, weights=weights) ** 0.5
    return (mean - 1) / sd, sd


def clean(rng):
    return [(c, name, rng.normal(1, SD)) for c in "xy" for name in "abcd"]


def with_outliers(rng):
    return [*clean(rng), ("z", "a", rng.uniform(1.6, 10)), ("z", "b", 0.1)]


def estimates(rng):
    return [(c, name, value) for c, value in zip("xy", rng.normal(1, SD, 2), strict=True) for name in "abcd"]


@pytest.mark.parametrize(("simulate", "independent"), [(clean, 8), (with_outliers, 8), (estimates, 2)])
def test_intervals_cover_and_are_as_narrow_as_the_truth_allows(simulate, independent):
    rng = np.random.default_rng(0)
    scores, sds = np.array([z_score_and_sd(simulate(rng)) for _ in range(TABLES)]).T
    assert (np.abs(scores) < 1.96).mean() >= 0.875  # 95% gives less in one of 70 such trials
    assert np.median(sds) == pytest.approx(SD / independent**0.5, rel=0.1)


@pytest.mark.parametrize(("scatter", "independence"), [(SD, 0.0), (0.0, 1.0)])
def test_estimates_count_in_full_only_if_many_are_far_better_than_their_sds(scatter, independence):
    values = np.random.default_rng(0).normal(1, scatter, 40)
    entries = [(str(c), None, "flux", name, value, SD) for c, value in enumerate(values) for name in "abcd"]
    noise, normals = Noise(CHAIN, rows(*entries).rows, narrows=True), np.linspace(-5, 5, 101)
    own = np.outer(np.array(noise.labels) == "independence", normals)
    predicted = np.ones((len(entries), len(normals)))
    logs = noise.evaluate(predicted, own, predicted[:0])[0] - normals**2 / 2
    errors = np.average(noise.errors(noise.sizes(own)), axis=1, weights=np.exp(logs - logs.max()))
    assert errors == pytest.approx(SD * 0.25 ** (independence / 2), rel=0.05)
