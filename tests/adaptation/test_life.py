"""Death as an outcome of its own, and plans that keep the cell alive."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import enzemble
from cell_models import GROWING, prior
from kinetic_models import chain

pytestmark = pytest.mark.filterwarnings("ignore::enzemble.Notice")
COLLAPSE = Path(__file__).parents[1] / "faults" / "chemistry" / "collapse"
PRODUCT = """
first = { equation = "pyr -> mid", flux = 0, gibbs = -20, mechanism = "modular", native = false }
second = { equation = "mid ->", flux = 0, gibbs = -20, mechanism = "modular", native = false }
"""


@pytest.fixture(scope="module")
def cell():
    return prior(GROWING.replace("[reactions]", "mid = { concentration = 0.1 }\n[reactions]") + PRODUCT, 128)


def test_a_collapse_is_counted_and_never_averaged():
    run = enzemble.sample(enzemble.change_model(COLLAPSE / "model.toml", prior="grasp"), draws=400)
    rows = enzemble.predict(run, COLLAPSE / "c.csv").query("name == 'UPPER'").set_index("condition")
    assert rows["dies"].is_monotonic_decreasing
    half = rows.loc["UPPER 0.5"]
    assert half["failed"] >= half["dies"] > 0.5
    assert 0.1 < half["lower"] < half["median"] < 10


def test_a_time_course_dies_when_it_collapses_but_not_when_it_is_starved():
    run = enzemble.sample(COLLAPSE / "model.toml", draws=128)
    steady, course = (
        enzemble.predict(run, COLLAPSE / "c.csv", times=times).query(
            "name == 'UPPER' and condition == 'UPPER 0.5'"
        )
        for times in (None, [0, 1e4])
    )
    assert (
        list(course["dies"]) == pytest.approx([0, steady["dies"].item()], abs=0.02)
        and course["dies"].max() > 0.3
    )
    assert list(course["median"]) == pytest.approx([5, steady["median"].item()], rel=0.03)
    starved = pd.DataFrame({"condition": ["starved"], "kind": "concentration", "name": "glc", "value": 0})
    rows = enzemble.predict(run, starved, times=[1e4]).query("kind == 'flux'")
    assert (rows["dies"] == 0).all() and np.allclose(rows["median"], 0, atol=1e-3)


def test_a_pathway_that_is_cut_has_no_flux_and_does_not_die():
    run = enzemble.sample(pathway := chain(), draws=64)
    cut = pd.DataFrame({"condition": ["cut"], "kind": "enzyme", "name": pathway.reactions[0].id, "value": 0})
    rows = enzemble.predict(run, cut).query("kind == 'flux'")
    assert (rows["dies"] == 0).all()
    assert np.allclose(rows["median"], 0, atol=1e-6)


def growth(cell, plans):
    rows = enzemble.predict(cell, plans[plans["condition"] == plans["condition"].iloc[0]], per_draw=True)
    return rows.query("kind == 'flux'").pivot(index="draw", columns="name", values="value")


@pytest.mark.parametrize(("limits", "least"), [({}, 0.06), ({"growth": (0.45, np.inf)}, 0.45)])
def test_less_overflow_is_not_bought_with_the_life_of_the_cell(cell, limits, least):
    plans = enzemble.optimize(
        cell, minimize="overflow", fold=(0, 1), enzymes=["uptake", "glycolysis"], limits=limits, changes=1
    )
    assert (growth(cell, plans)["growth"] >= least).mean() >= 0.9
    assert plans["reliable_gain"].iloc[0] > 0


INOCULUM = pd.DataFrame(
    {"condition": ["flask"], "time": 0, "kind": "initial", "name": "biomass", "value": 0.05}
)


@pytest.mark.parametrize(
    "options",
    [{"at": 50}, {"at": 12, "base": INOCULUM}, {"limits": {"growth": (-np.inf, 1)}}],
    ids=["course", "culture", "ceiling"],
)
def test_life_is_kept_in_a_course_and_under_a_ceiling_on_growth(cell, options):
    goal = "ace" if "base" in options else "overflow"
    plans = enzemble.optimize(cell, minimize=goal, fold=(0, 1), enzymes=["uptake"], changes=1, **options)
    plan = plans[plans["name"] == "uptake"]
    assert plan["value"].item() < 0.9 and (growth(cell, plan)["growth"] >= 0.05).mean() >= 0.85
    assert not [text for text in enzemble.read_table(plans, cell.model).notices if "not read" in text]


def test_a_yield_is_the_ratio_in_each_draw(cell):
    plans = enzemble.optimize(cell, "growth/uptake", changes=1)
    found = growth(cell, plans)
    assert plans["ratio_median"].iloc[0] == pytest.approx((found["growth"] / found["uptake"]).median(), 1e-3)
    assert plans["ratio_median"].iloc[0] > 0.6 / 8


def test_a_new_pathway_is_one_change(cell):
    plans = enzemble.optimize(cell, "second", changes=1, risk=0.3)
    best = plans[plans["condition"] == plans["condition"].iloc[0]]
    assert set(best["name"]) == {"first", "second"}
    assert growth(cell, plans)["second"].median() == pytest.approx(best["flux_median"].iloc[0], 1e-3)
    assert best["flux_median"].iloc[0] > 0.1
