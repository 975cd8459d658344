"""Inputs that gave wrong results, each with its right value, and others of the same kinds."""

from pathlib import Path

import pytest

import enzemble
from cell_models import model, rows
from enzemble.errors import InputError
from enzemble.posterior.noise import Noise
from enzemble.posterior.problem import Problem
from kinetic_models import table

FAULTS = Path(__file__).parents[1] / "faults" / "statistics"
CHAIN, LONG_CHAIN = FAULTS / "outlier-wins" / "model.toml", FAULTS / "correlated-fluxes" / "model.toml"
UP = ("up", "enzyme", "v1", 2)


def fitted(data):
    return enzemble.fit(CHAIN, data, draws=400, threads=1)


def test_an_outlier_counts_for_little_and_is_named():
    run = fitted(FAULTS / "outlier-wins" / "data.csv")
    fit = run.tables["fit"]
    assert fit["median"].iloc[0] == pytest.approx(0.70, abs=0.015)
    assert list(fit["outlier"] > 0.9) == [False] * 5 + [True] and fit["outlier"][:5].max() < 0.1
    assert [notice for notice in run.notices if "outlier" in notice and "measured as 7.1 " in notice]


@pytest.mark.parametrize("sd", [0.04, None])
def test_a_slipped_decimal_point_does_not_win_by_its_small_sd(sd):
    values = [0.68, 0.74, 0.7, 0.66, 0.071]
    fit = fitted(table(UP, *(("up", "concentration", "A", v, sd and sd * v) for v in values))).tables["fit"]
    assert fit["lower"].iloc[0] < 0.695 < fit["upper"].iloc[0] and fit["outlier"].iloc[-1] > 0.9
    assert fit["error"].iloc[0] < 0.1


def test_several_outliers_do_not_push_the_fit_away_from_the_other_replicates():
    values = [0.7, 0.72, 0.69, 0.71, 0.68, 0.7, 0.73, 0.67, 7.1, 1.9, 3]
    fit = fitted(table(UP, *(("up", "concentration", "A", v, 0.03) for v in values))).tables["fit"]
    assert fit["median"].iloc[0] == pytest.approx(0.70, abs=0.01) and fit["outlier"][:8].max() < 0.1


@pytest.mark.parametrize("sd", [0.02, None])
def test_an_outlier_at_the_reference_is_named_and_stays_out_of_the_prior(sd):
    pathway = enzemble.change_model(CHAIN, metabolites={"A": {"concentration": [0.01, 20]}})
    data = table(UP, *(("reference", "concentration", "A", v, sd) for v in (0.5, 5.1, 0.52, 0.48)))
    level = Problem(pathway, enzemble.read_table(data, pathway)).model.reference_value("concentration", "A")
    assert (level.mean, level.sd) == pytest.approx((0.5, 0.02 / 3**0.5))
    assert "row 4: far from the other replicates of A" in " ".join(enzemble.check(pathway, data).notices)


def test_a_batch_that_reads_high_is_no_misfit():
    levels = [("up", "concentration", "A", v, 0.01) for v in (0.67, 0.68, 0.66, 0.73, 0.74, 0.72)]
    run = fitted(table(UP, *levels).assign(sample=["", *"aaabbb"]))
    assert run.tables["fit"]["shared_error"].to_numpy() == pytest.approx(0.025, abs=0.01)
    assert run.tables["fit"]["error"].to_numpy() == pytest.approx(0.01)
    assert any(finding.startswith("The ensemble matches") for finding in run.findings)


def test_readings_in_the_wrong_unit_are_refused():
    fluxes = [("up", "flux", name, value, 0.05) for name, value in (("v1", 1.2), ("v2", 1.3), ("v3", 1.15))]
    levels = [("up", "concentration", "A", 700, 30), ("up", "concentration", "B", 350, 20)]
    with pytest.raises(InputError, match="no draw fits the data.*concentration"):
        fitted(table(UP, *fluxes, *levels))


def test_check_names_a_flux_that_no_draw_comes_near():
    folder = FAULTS / "check-misses-impossible-flux"
    found = enzemble.check(folder / "model.toml", folder / "data.csv", threads=1)
    assert list(found.tables["unreached"]["name"]) == ["v3"]


def reference_sd(model):
    reference = enzemble.sample(model, draws=1000, threads=1).tables["reference"]
    return reference.query("kind == 'flux'")["sd"].iloc[0]


def test_reference_fluxes_that_meet_the_balances_are_one_estimate():
    assert reference_sd(LONG_CHAIN) == pytest.approx(0.1, rel=0.07)


def test_reference_fluxes_that_scatter_as_their_sds_say_are_independent(tmp_path):
    text = LONG_CHAIN.read_text("utf-8")
    for mean in (0.9, 1.1, 1.15, 0.85, 0.95, 1.05):
        text = text.replace("mean = 1,", f"mean = {mean},", 1)
    (tmp_path / "model.toml").write_text(text, "utf-8")
    assert reference_sd(tmp_path / "model.toml") == pytest.approx(0.1 / 3, rel=0.07)


def test_the_fluxes_of_a_condition_that_meet_the_balances_are_one_estimate():
    run = fitted(table(UP, *(("up", "flux", name, 1.2, 0.02) for name in ("v1", "v2", "v3"))))
    # By the interval, since a single draw in the error's tails can set the sd.
    assert run.tables["fit"].eval("(upper - lower) / 3.92").iloc[0] == pytest.approx(0.02, rel=0.15)
    assert [notice for notice in run.notices if "3 readings meet the balances" in notice]


@pytest.mark.parametrize(
    ("values", "sd", "count"),
    [
        ([1.2] * 9, 0.01, 1),
        ([1.2] * 9, None, 1),
        ([1.2] * 8 + [2.1], 0.01, 2),  # with a slip of the pen
        ([1.2, 1.21, 1.19, 1.185, 1.215, 1.2, 1.195, 1.205, 1.2], 0.01, 9),
    ],
)
def test_fluxes_count_as_often_as_they_are_independent(values, sd, count):
    data = rows(*(("up", None, "flux", f"r{i}", value, sd) for i, value in enumerate(values)))
    assert Noise(model(LONG_CHAIN.read_text("utf-8")), data.rows).weights.sum() == pytest.approx(
        count, rel=0.02
    )


def test_the_reference_in_a_table_is_one_estimate_too():
    bare = model(LONG_CHAIN.read_text("utf-8").replace(", flux = { mean = 1, sd = 0.1 }", ""))
    data = rows(*(("reference", None, "flux", f"r{i}", 1.0, 0.1) for i in range(9)))
    assert reference_sd(Problem(bare, data).model) == pytest.approx(0.1, rel=0.07)
