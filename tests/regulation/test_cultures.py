"""Volumes, growth, cultures and named parameters, against closed forms and an integration of our own."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import enzemble
from cell_models import model, rows
from enzemble.errors import InputError
from enzemble.regulation_analysis.analyse import analyse
from enzemble.regulation_analysis.study import Options
from enzemble.report.run import Run
from regulation_cases import TIMES, amount, picked, told
from shared_data import shared

AT = np.array([1.0, 3, 6, 9])
BARE = '[reactions]\nuptake = { equation = "glc ->" }\noverflow = { equation = "-> ace" }\n'
MEDIUM = (
    '[metabolites]\nglc = { concentration = 10, compartment = "medium" }\nace = { compartment = "medium" }\n'
)
PER_GRAM = 'units = { flux = "mmol/gDW/h" }\n'


def run_of(text, *entries, times=tuple(AT)):
    return Run.of(analyse(model(text), rows(*entries), Options(times=times, draws=400)))


def timed(kind, name, values, times=TIMES, noise=0.001):
    noisy = values * np.random.default_rng([*name.encode()]).lognormal(0, noise, len(times))
    return [("c", time, kind, name, value) for time, value in zip(times, noisy, strict=True)]


def given(**parameters):
    return [("c", np.nan, "parameter", name, value) for name, value in parameters.items()]


def rate(run, name, column="median"):
    return picked(run, "rates", reaction=name)[column].to_numpy()


def growth(t):
    return 0.2 + 0.2 * np.exp(-t / 4)


def uptake(t):
    return 3 + 10 * growth(t)


def culture(dilution_rate=0.0, feed_rate=0.0, feed_glc=0.0):
    """Integrated as amounts in the vessel, where the analysis works with concentrations."""

    def slopes(t, state):
        cells, glc, ace, volume = state
        made = np.array([growth(t) * cells, -uptake(t) * cells, 2 * cells, 0])
        inflow = (feed_rate + dilution_rate * volume) * np.array([0, feed_glc, 0, 1])
        return made + inflow - dilution_rate * state

    *amounts, volume = solve_ivp(slopes, (0, 10), [0.2, 80, 1, 1], t_eval=TIMES, rtol=1e-9).y
    cells, glc, ace = amounts / volume
    return [
        *timed("biomass", "biomass", cells),
        *timed("concentration", "glc", glc),
        *timed("concentration", "ace", ace),
    ]


@pytest.mark.parametrize("text", [BARE, PER_GRAM + MEDIUM + BARE], ids=["bare", "declared"])
@pytest.mark.parametrize(
    "flows", [{}, {"dilution_rate": 0.15, "feed_glc": 70}, {"feed_rate": 0.05, "feed_glc": 100}], ids=str
)
def test_specific_rates_in_batch_chemostat_and_fed_batch(text, flows):
    run = run_of(text, *culture(**flows), *given(**flows))
    assert run.model.units.rate == "mmol/gDW/h"
    np.testing.assert_allclose(rate(run, "growth"), growth(AT), rtol=0.01)
    np.testing.assert_allclose(rate(run, "uptake"), uptake(AT), rtol=0.03)
    np.testing.assert_allclose(rate(run, "overflow"), 2, rtol=0.02)


def test_a_model_that_states_rates_keeps_its_unit():
    stated = BARE.replace('"-> ace"', '"-> ace", rate = "1000"')
    run = run_of(MEDIUM + stated, *culture())
    np.testing.assert_allclose(rate(run, "uptake"), uptake(AT) / 0.002, rtol=0.03)  # 2 mL of cells per gDW
    assert told(run, "mM/h of cell volume") and not told(run, "disagree")
    with pytest.raises(InputError, match="per litre of medium or of cells"):
        run_of(stated, *culture())


def test_what_cannot_be_placed_or_fed_is_refused():
    with pytest.raises(InputError, match="which of glc"):
        run_of(BARE + 'reuse = { equation = "ace ->" }', *culture())
    with pytest.raises(InputError, match="feed_glc"):
        run_of(BARE, *culture(), *given(dilution_rate=0.1))


def test_the_medium_gives_no_rate_without_a_biomass():
    run = run_of(MEDIUM + BARE, *(row for row in culture() if row[2] != "biomass"))
    assert run.tables["rates"].empty
    assert told(run, "Measuring the biomass would give uptake")


def test_a_steady_chemostat():
    levels = [("c", np.nan, "biomass", "biomass", 2, 0.1), ("c", np.nan, "concentration", "glc", 1, 0.01)]
    run = run_of(MEDIUM + BARE, *levels, *given(dilution_rate=0.2, feed_glc=21), times=None)
    assert rate(run, "growth") == pytest.approx(0.2)
    assert rate(run, "uptake") == pytest.approx(0.2 * 20 / 2, rel=0.01)
    assert rate(run, "uptake", "sd") == pytest.approx(0.1, rel=0.15)


CELL = (
    PER_GRAM
    + """cell_volume = 50
[compartments]
cytosol = { volume = 2 }
vacuole = { volume = 0.5 }
[metabolites]
A = { concentration = 1, compartment = "vacuole" }
P = { concentration = 2 }
[reactions]
store = { equation = "-> A" }
supply = { equation = "-> P", rate = "0.6" }
biomass = { equation = "2 P ->", mechanism = "growth", flux = 0.3 }
"""
)


@pytest.mark.parametrize("evidence", ["biomass", "flux", "balance", "none"])
def test_volumes_and_dilution(evidence):
    mu = {"balance": 0.6 / (2 + 0.05 * 40), "none": 0.3}.get(evidence, 0.4)
    shown = {
        "biomass": timed("biomass", "biomass", np.exp(mu * TIMES)),
        "flux": timed("flux", "biomass", np.full(len(TIMES), mu)),
        "balance": [*timed("concentration", "P", np.full(len(TIMES), 42.0), noise=1e-5)],
        "none": [],
    }[evidence]
    run = run_of(CELL, *timed("concentration", "A", amount(TIMES)), *shown)
    expected = 0.05 / 4 * (2 * np.exp(-AT) + mu * (amount(AT) - 1))  # 0.05 L per gDW, of which a quarter
    np.testing.assert_allclose(rate(run, "store"), expected, rtol=0.02)
    assert told(run, "dilutes the cell") == (evidence == "none")
    if evidence == "biomass":
        np.testing.assert_allclose(rate(run, "growth"), mu, rtol=0.01)


LAWS = """
[parameters]
k = %s
half = 2
[formulas]
saturation = "A / (half + A)"
[reactions]
v1 = { equation = "-> A" }
v2 = { equation = "A ->", rate = "k * saturation * (1 + time / 10)" }
v3 = { equation = "A ->", rate = "v2 / 2" }
"""


@pytest.mark.parametrize(
    ("prior", "quantiles"),
    [
        ("3", [3, 3, 3]),
        ("[1, 100]", [100**0.025, 10, 100**0.975]),
        ('{ mean = 3, sd = 0.5, scale = "linear" }', [2.02, 3, 3.98]),
        (
            "{ mean = 3, sd = 1.5 }",
            3 / np.sqrt(1.25) * np.exp(np.sqrt(np.log(1.25)) * np.array([-1.96, 0, 1.96])),
        ),
    ],
)
def test_laws_with_parameters_formulas_and_time(prior, quantiles):
    run = run_of(LAWS % prior, *timed("concentration", "A", amount(TIMES)))
    law = amount(AT) / (2 + amount(AT)) * (1 + AT / 10)
    for column, k in zip(("lower", "median", "upper"), quantiles, strict=True):
        np.testing.assert_allclose(rate(run, "v2", column), k * law, rtol=0.02)
        np.testing.assert_allclose(rate(run, "v1", column), 1.5 * k * law + 2 * np.exp(-AT), rtol=0.02)


def test_a_condition_sets_a_parameter_at_a_time():
    run = run_of(LAWS % 3, *timed("concentration", "A", amount(TIMES)), ("c", 5, "parameter", "k", 6))
    law = amount(AT) / (2 + amount(AT)) * (1 + AT / 10)
    np.testing.assert_allclose(rate(run, "v2"), np.where(AT < 5, 3, 6) * law, rtol=0.01)


def test_an_event_within_a_course_is_refused():
    with pytest.raises(InputError, match="makes A jump"):
        run_of(
            LAWS % 3 + '[events]\npulse = { time = "half", set = { A = "5" } }',
            *timed("concentration", "A", amount(TIMES)),
        )


@pytest.mark.parametrize(("acetate", "regression"), [(1, 8.4), (10, 7.1), (30, 6.0)])
def test_published_cultures(acetate, regression):
    bare = enzemble.build_model(
        reactions={"uptake": "Glc ->", "overflow": "-> Ace"}, units={"flux": "mmol/gDW/h"}
    )
    run = enzemble.regulation(bare, shared(f"cultures/data_{acetate}mM.txt"))
    mean = picked(run, "mean_rates", reaction="uptake").iloc[0]
    assert mean["median"] == pytest.approx(regression, rel=0.05)
    assert mean["lower"] < regression < mean["upper"]
    assert "uptake" in run.findings[0] and "mmol/gDW/h" in run.findings[0]
