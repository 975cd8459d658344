"""Inputs that gave wrong results, each with its right value, and others of the same kinds."""

from pathlib import Path

import pandas as pd
import pytest

import enzemble
from enzemble.errors import InputError
from kinetic_models import table

FAULTS = Path(__file__).parents[1] / "faults" / "statistics"
CHAIN, LONG_CHAIN = FAULTS / "outlier-wins" / "model.toml", FAULTS / "correlated-fluxes" / "model.toml"
UP = ("up", "enzyme", "v1", 2)


def fitted(data, model=CHAIN):
    return enzemble.fit(model, data, draws=400, threads=1)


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
    assert fit["median"].iloc[0] == pytest.approx(0.695, abs=0.03) and fit["outlier"].iloc[-1] > 0.9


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


@pytest.mark.parametrize(
    ("values", "sd"),
    [
        ([1.2] * 9, 0.01),
        ([1.2] * 8 + [2.1], 0.01),  # with a slip of the pen
        ([1.2, 1.21, 1.19, 1.185, 1.215, 1.2, 1.195, 1.205, 1.2], 0.01 / 3),
    ],
)
def test_the_fluxes_of_a_condition_count_as_often_as_they_are_independent(values, sd):
    rows = [("up", "flux", f"r{i}", value, 0.01) for i, value in enumerate(values)]
    fit = fitted(table(("up", "enzyme", "r0", 3), *rows), LONG_CHAIN).tables["fit"]
    assert fit["sd"].iloc[0] == pytest.approx(sd, rel=0.2)
    assert fit["median"].iloc[0] == pytest.approx(1.2, abs=0.003)


def test_the_reference_in_a_table_is_one_estimate_too(tmp_path):
    path = tmp_path / "model.toml"
    path.write_text(LONG_CHAIN.read_text("utf-8").replace(", flux = { mean = 1, sd = 0.1 }", ""), "utf-8")
    given = table(*(("reference", "flux", f"r{i}", 1.0, 0.1) for i in range(9)))
    data = pd.concat([given, table(("up", "enzyme", "r0", 3), ("up", "flux", "r0", 1.2, 5.0))])
    reference = fitted(data, path).tables["reference"]
    assert reference.query("kind == 'flux'")["sd"].iloc[0] == pytest.approx(0.1, rel=0.15)
