"""The density of readings, against quadrature, dense normal laws and finite differences."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import trapezoid

from cell_models import model, rows
from enzemble.posterior.noise import Noise
from enzemble.posterior.tails import residuals_of

BRANCH = model("""
[metabolites]
S = { concentration = 2, balanced = false }
A = { concentration = 0.5 }
B = { concentration = 0.3 }
[observables]
total = "A + B"
logged = { formula = "A", transform = "log10" }
stated = { formula = "B", error = "0.1 * B", distribution = "laplace" }
[reactions]
a = { equation = "S -> A", flux = 1, gibbs = -8 }
b = { equation = "A -> B", flux = 0.6, gibbs = -6 }
c = { equation = "A ->", gibbs = -10 }
d = { equation = "B ->", gibbs = -10 }
""")
NONE = np.empty((0, 1))


def noise_of(*entries, **columns):
    """Entries are (condition, kind, name, value[, sd])."""
    return Noise(BRANCH, rows(*((c, None, *rest) for c, *rest in entries)).rows.assign(**columns))


def own_of(noise, **normals):
    """One draw, with the normal of each label that holds a word."""
    found = [sum(x for word, x in normals.items() if word in label) for label in noise.labels]
    return np.array(found, float)[:, None]


def density(noise, predicted, own):
    predicted = np.reshape(predicted, (len(noise.measured), -1)).astype(float)
    count = predicted.shape[1]
    return noise.evaluate(predicted, own.repeat(count, axis=1), NONE.repeat(count, axis=1))[0]


def test_within_the_threshold_a_reading_is_exactly_normal():
    noise, predicted = noise_of(("x", "flux", "a", 1.0, 0.1)), np.linspace(0.71, 1.29, 9)
    np.testing.assert_allclose(density(noise, predicted, own_of(noise)), stats.norm.logpdf(1, predicted, 0.1))


@pytest.mark.parametrize("normal", [-1.0, 0.0, 3.0])
def test_the_tails_are_normalised_and_drawn_from(normal):
    noise, grid = noise_of(("x", "flux", "a", 0.0, 1.0)), np.sinh(np.linspace(-14, 14, 30001))
    own = own_of(noise, outliers=normal)
    densities = np.exp(density(noise, grid, own))
    assert trapezoid(densities, grid) == pytest.approx(1, abs=1e-5)
    limit = residuals_of(np.array(3.5), noise.sizes(own).threshold).item()
    beyond = grid > limit
    assert trapezoid(densities[beyond], grid[beyond]) == pytest.approx(stats.norm.sf(3.5), rel=0.02)


def test_an_estimated_error_is_normalised_over_the_reading():
    values = 0.1 * np.sinh(np.linspace(-9, 12, 501))
    table = rows(*((str(i), None, "flux", "a", value) for i, value in enumerate(values))).rows
    noise = Noise(BRANCH, table, np.full(len(values), 0.1))
    sizes = noise.sizes(own_of(noise, error=0.8))
    found = noise.pointwise(np.full((len(values), 1), 2.0), sizes, noise.errors(sizes))
    assert trapezoid(np.exp(found[:, 0]), values) == pytest.approx(1, abs=1e-3)


def test_shared_errors_are_those_of_a_dense_normal_law():
    names, values = np.array(list("aaabbcaab")), np.array([1.1, 0.8, 1.2, 0.4, 0.7, -0.5, 0.9, 1.3, 0.9])
    samples, predicted = np.array(list("xxxxxxyyy")), np.array([1, 1, 1, 0.6, 0.6, -0.4, 1.1, 1.1, 0.7])
    entries = [(c, "flux", name, value, 0.15) for c, name, value in zip(samples, names, values, strict=True)]
    noise = noise_of(*entries, relative=True)
    sizes = noise.sizes(own := own_of(noise, replicates=2.6, sample=3.0, outliers=-4))
    (by_cell, by_sample), is_together = sizes.ratios[:, 0], samples == samples[:, None]
    shared = is_together * (by_cell**2 * (names == names[:, None]) + by_sample**2)
    law = stats.multivariate_normal(
        predicted, 0.15**2 * (np.eye(9) + shared * np.sign(np.outer(values, values)))
    )
    # The data alone also tell that the replicates do not coincide, which is known beforehand 3 times in 4.
    assert density(noise, predicted, own)[0] == pytest.approx(law.logpdf(values) + 2 * np.log(0.75), abs=0.03)
    each = noise.pointwise(predicted[:, None], sizes, noise.errors(sizes))[:, 0]
    for i, others in enumerate(~np.eye(9, dtype=bool)):
        rest = stats.multivariate_normal(predicted[others], law.cov[np.ix_(others, others)])
        assert each[i] == pytest.approx(law.logpdf(values) - rest.logpdf(values[others]))
    drawn = noise.residuals(noise.sizes(own.repeat(20_000, axis=1)), np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(drawn), law.cov / 0.15**2, atol=0.1)


@pytest.mark.parametrize("names", ["bd", "bb"])
def test_the_density_of_readings_that_may_be_one_estimate_is_normalised(names):
    """Over their difference by quadrature. It falls with their mean as with the prediction."""
    halves, predicted, total = 0.01 * np.sinh(np.linspace(0.1, 5.9, 30)), np.linspace(-8, 8, 401), []
    for half in halves:
        noise = noise_of(("x", "flux", names[0], 20 + half, 1.0), ("x", "flux", names[1], 20 - half, 1.0))
        own = own_of(noise, outliers=-4, shared=-9)
        total.append(trapezoid(np.exp(density(noise, [20 + predicted] * 2, own)), predicted))
    widths = 0.01 * np.cosh(np.linspace(0.1, 5.9, 30)) * 0.2
    assert 4 * widths @ total + 0.75 * 2 * stats.norm.sf(0.01 * np.sinh(6) * 2**0.5) == pytest.approx(
        1, abs=0.005
    )


@pytest.mark.parametrize("side", [-1, 1])
def test_a_censored_reading_counts_by_the_probability_beyond_its_limit(side):
    noise, predicted = noise_of(("x", "flux", "a", 1.0, 0.1), censored=side), np.linspace(0.75, 1.25, 7)
    exact = stats.norm.logcdf(side * (predicted - 1) / 0.1)
    np.testing.assert_allclose(density(noise, predicted, own_of(noise)), exact)


def test_an_observable_with_an_sd_has_neither_tails_nor_sharing():
    noise = noise_of(*[("x", "observable", "total", 1.0, 0.1)] * 3, sample="s")
    assert noise.labels == []
    assert density(noise, [9.0] * 3, NONE)[0] == pytest.approx(3 * stats.norm.logpdf(1, 9, 0.1))


def test_the_gradients_of_every_kind_of_reading():
    rng = np.random.default_rng(0)
    quantities = [("flux", name) for name in "abbcd"] + [("concentration", name) for name in "AAAB"]
    quantities += [("observable", name) for name in ("total", "total", "logged", "stated", "stated")]
    entries = [
        (condition, None, *quantity, rng.uniform(0.5, 1.5), 0.1 if condition in "xyu" else None)
        for condition in "xyzuvw"
        for quantity in quantities
    ]
    table = rows(
        *entries, *(("e", None, "flux", n, v, 0.1) for n, v in zip("abcd", [1, 0.6, 0.4, 0.6], strict=True))
    ).rows
    table = table.assign(
        sample=table["condition"].map({"u": "s", "v": "t", "w": "t"}),
        censored=pd.Series(rng.choice([-1, 0, 1], len(entries), p=[0.1, 0.8, 0.1])),
    )
    noise = Noise(BRANCH, table, narrows=True)
    assert len(noise.sizes.shared) > 12 and noise.weights[-4:].sum() == pytest.approx(2, abs=0.05)
    assert noise.labels[-1] == "independence"
    stated = ((table["name"] == "stated") & table["sd"].isna()).sum()
    point = [
        table[["value"]].to_numpy() * np.exp(0.5 * rng.standard_normal((len(table), 20))),
        np.vstack([rng.standard_normal((len(noise.labels) - 1, 20)), np.linspace(0, 3, 20)]),
        rng.uniform(0.1, 0.3, (stated, 20)),
    ]
    for i, gradient in enumerate(noise.evaluate(*point)[1:]):
        step = 1e-7 * rng.standard_normal(gradient.shape)
        up, down = (noise.evaluate(*point[:i], point[i] + s * step, *point[i + 1 :])[0] for s in (1, -1))
        np.testing.assert_allclose((up - down) / 2, (gradient * step).sum(axis=0), rtol=1e-4, atol=1e-12)
