"""Fits to tables with samples, limits and shares, and new readings from what they learned."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import enzemble
from cell_models import model, rows
from enzemble.analysis.check import check
from enzemble.analysis.fit import fit
from enzemble.errors import InputError
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import Measurements
from enzemble.model.roles import pooled
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.new_readings import log_likelihood_of, new_readings, stored_sizes
from enzemble.posterior.noise import Noise
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.runs.netcdf import read_netcdf, to_netcdf
from enzemble.sampling.target import draw_prior, generator
from enzemble.sampling.workers import workers_for
from enzemble.simulate.rosenbrock import PRECISE

TEXT = """
[metabolites]
S = { concentration = 2, balanced = false }
A = { concentration = 0.5 }
[reactions]
a = { equation = "S -> A", flux = 2, gibbs = -8 }
b = { equation = "A ->", flux = 1.2, gibbs = -6 }
c = { equation = "A ->", gibbs = -10 }
"""
# The observable is a mean to be estimated.
MEANS = """
parameters = { level = [0.1, 10], set = 1 }
metabolites = { X = { concentration = 1 } }
observables = { y = "X" }
reactions = { made = { equation = "-> X", rate = "level * set - X" } }
"""


def table(*entries, **columns):
    """Entries are (condition, kind, name, value[, sd])."""
    return Measurements(rows(*((c, None, *rest) for c, *rest in entries)).rows.assign(**columns))


def fitted(text, data):
    with workers_for(1) as workers:
        return fit(model(text), data, workers, draws=400)


MIXED = table(
    ("less", "enzyme", "b", 0.3),
    ("less", "flux", "a", 1.0),
    ("less", "flux", "b", 0.33, 0.01),
    ("less", "flux", "c", 0.67, 0.01),
    ("less", "concentration", "A", 50.0, 1.0),
    per=["", "a", "a", "a", ""],
    censored=[0, 0, 0, 0, -1],
    sample=["", "s", "s", "s", ""],
)


@pytest.fixture(scope="module")
def mixed():
    return fitted(TEXT, MIXED)


def test_shares_and_limits_are_fitted_as_such(mixed):
    found = mixed.tables["fit"].set_index("name")
    assert found["median"][["a", "b"]].tolist() == pytest.approx([1, 0.33], abs=0.003)
    assert found["sd"]["b"] == pytest.approx(0.01, rel=0.15)  # the two shares are one estimate
    assert found["upper"]["A"] < 10 and found["outlier"].max() < 0.05


def test_the_optional_columns_and_the_errors_are_stored(mixed, tmp_path):
    (path := tmp_path / "result.nc").write_bytes(to_netcdf(mixed, {}))
    again = read_netcdf(path)
    pd.testing.assert_frame_equal(again.data.rows, MIXED.rows, check_dtype=False)
    np.testing.assert_array_equal(*(list(stored_sizes(run).values()) for run in (again, mixed)))


def test_check_takes_no_limit_or_share_for_a_value():
    assert "unreached" not in check(model(TEXT), MIXED, threads=1).tables
    impossible = Measurements(MIXED.rows.assign(censored=[0, 0, 0, 0, 1], value=[0.9, 1, 0.57, 0.43, 5e3]))
    assert list(check(model(TEXT), impossible, threads=1).tables["unreached"]["name"]) == ["A"]


def test_the_gradient_passes_through_a_share():
    problem = Problem(model(TEXT), MIXED)
    target = Posterior(kinetics := Kinetics(problem.model), [Likelihood(kinetics, problem, PRECISE)])
    position = 0.5 * draw_prior(target, generator(0), 8)
    state, step = target.evaluate(position)[0].state, 1e-6 * generator(1).standard_normal(position.shape)
    gradient = target.evaluate_with_gradient(position, state, np.ones(8, bool), 1.0)[1]
    up, down = (target.evaluate(position + sign * step)[0].tempered for sign in (1, -1))
    np.testing.assert_allclose((up - down) / 2, (gradient * step).sum(axis=0), rtol=2e-3)


def test_a_limit_is_no_input():
    with pytest.raises(InputError, match="row 0: the enzyme row of b is an input, so it cannot be a limit"):
        Problem(model(TEXT), table(("less", "enzyme", "b", 0.05), censored=-1))


def test_the_reference_takes_a_share_in_its_unit_and_a_limit_as_a_range():
    bare = model(TEXT.replace(" flux = 1.2,", "").replace("{ concentration = 0.5 }", "{}"))
    entries = ("reference", "flux", "b", 0.6, 0.01), ("reference", "concentration", "A", 0.2)
    known = Problem(bare, table(*entries, per=["a", ""], censored=[0, -1])).model
    flux, level = known.reference_value("flux", "b"), known.reference_value("concentration", "A")
    assert (flux.mean, flux.sd, level.low, level.high) == pytest.approx((1.2, 0.02, 0.002, 0.2))


def test_the_rows_of_one_sample_are_pooled_as_one():
    data = table(
        *[("reference", "flux", "a", v) for v in (1.0, 1.0, 1.0, 1.2, 1.2, 1.2)], sample=list("xxxyyy")
    )
    assert pooled(data.rows) == pytest.approx((1.1, 0.1))


def cultures(values):
    """`values[culture, replicate]`, all of the one level."""
    inputs = [(f"c{i}", "parameter", "set", 1.0) for i in range(len(values))]
    return inputs, [(f"c{i}", "observable", "y", value) for i, own in enumerate(values) for value in own]


@pytest.fixture(scope="module")
def noisy():
    values = 2 * (1 + 0.2 * stats.norm.ppf((np.arange(100) + 0.5) / 100))
    inputs, readings = cultures(values[:, None])
    return fitted(MEANS, table(*inputs, *readings))


def test_an_estimated_error_does_not_favour_low_readings(noisy):
    """Weights from the readings themselves gave 1.8. The geometric mean of these is 1.96."""
    assert noisy.tables["parameters"].set_index("name")["median"]["level"] == pytest.approx(2, rel=0.025)
    assert np.median(stored_sizes(noisy)["relative error of a y"]) == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize("is_named", [False, True])
def test_injections_of_one_sample_count_as_one(is_named):
    samples = 0.05 * stats.norm.ppf((np.arange(8) + 0.5) / 8)
    values = 2 * np.exp(samples[:, None] + 0.005 * np.random.default_rng(0).standard_normal((8, 3)))
    inputs, readings = cultures(values.reshape(1, -1) if is_named else values)
    names = [""] * len(inputs) + [str(i // 3) * is_named for i in range(24)]
    level = (
        fitted(MEANS, table(*inputs, *readings, sample=names))
        .tables["parameters"]
        .set_index("name")
        .loc["level"]
    )
    assert level["sd"] == pytest.approx(2 * 0.05 / 8**0.5, rel=0.25)  # and not over the root of 24


def spread(drawn):
    """The sd of a normal law with these quartiles."""
    return stats.iqr(drawn, axis=1, scale="normal")


def test_a_new_reading_has_the_estimated_error_of_its_prediction(noisy):
    new, predicted = pd.DataFrame({"kind": ["observable"] * 20, "name": "y"}), np.full((20, 400), 30.0)
    predicted[:, 0] = np.nan
    drawn = new_readings(noisy, new, predicted, generator(0))
    assert np.isnan(drawn[:, 0]).all() and spread(drawn[:, 1:]).mean() == pytest.approx(6, rel=0.12)
    found = log_likelihood_of(noisy, new.head(1).assign(value=33.0), predicted[:1])
    share = stored_sizes(noisy)["relative error of a y"][1:]
    assert found[0] == -np.inf
    np.testing.assert_allclose(found[1:], stats.lognorm(share, scale=30).logpdf(33), atol=1e-3)


def test_a_new_reading_has_the_sd_of_its_quantity_or_of_its_kind_or_its_own():
    fluxes = {"a": [2.1, 2.0], "b": [1.4, 0.8]}
    entries = [
        (c, "flux", name, v, 0.05 * v + 0.02)
        for name, own in fluxes.items()
        for c, v in zip("xy", own, strict=True)
    ]
    run = fitted(TEXT, table(("x", "enzyme", "b", 1.5), ("y", "enzyme", "b", 0.5), *entries))
    new = pd.DataFrame({"kind": "flux", "name": ["b", "c", "c"], "sd": [None, None, 0.5]})
    predicted, sd = np.repeat([[3.0], [0.4], [0.4]], 400, axis=1), [0.17, 0.04, 0.5]
    drawn = np.hstack([new_readings(run, new, predicted, generator(seed)) for seed in range(4)])
    assert spread(drawn) == pytest.approx(sd, rel=0.1)
    found = log_likelihood_of(run, new.head(1).assign(value=3.0), predicted[:1] + 0.1)
    assert found == pytest.approx(stats.norm.logpdf(0.1, 0, 0.17), abs=0.03)


@pytest.mark.parametrize("version", [1, 2])
def test_new_readings_from_a_run_of_an_earlier_format(version):
    run = enzemble.load(Path(__file__).parents[1] / "stored" / f"format_{version}")
    row = run.tables["fit"].head(1)
    new = row[["kind", "name"]].loc[[0] * 200]
    predicted = np.full((200, 8), row["measured"].item())
    drawn = new_readings(run, new, predicted, generator(0))
    assert spread(drawn.reshape(1, -1)) == pytest.approx(row["error"].item(), rel=0.15)
    found = log_likelihood_of(run, new.head(1).assign(value=row["measured"].item()), predicted[:1])
    assert found == pytest.approx(stats.norm.logpdf(0, 0, row["error"].item()), abs=0.15)


def test_the_evidence_with_an_outlier_is_the_mean_likelihood_of_the_prior():
    """By quadrature over the level, and Monte Carlo over the prior of the errors."""
    values = {"a": 2.0, "b": 2.05, "c": 1.96, "d": 3.0}
    inputs = [(name, "parameter", "set", 1.0) for name in values]
    data = table(*inputs, *((name, "concentration", "X", value, 0.04) for name, value in values.items()))
    noise, levels = Noise(model(MEANS), data.rows[4:]), np.geomspace(0.1, 10, 2001).repeat(50)
    own = generator(0).standard_normal((len(noise.labels), len(levels)))
    exact = np.log(np.exp(noise.evaluate(np.tile(levels, (4, 1)), own, own[:0])[0]).mean())
    found = fitted(MEANS, data).diagnostics
    assert found["log_evidence"] == pytest.approx(exact, abs=0.4)
