"""Two isoenzymes that the data cannot tell apart, so that either may be the one with the low Km."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import enzemble
from enzemble.runs.draws import physical_draws

LOW, HIGH, ERROR = 0.2, 8.0, 0.01
LEVELS = np.geomspace(0.02, 50, 12)
ASSAY = """
[parameters]
K1 = {{ mean = {first}, sd = {spread} }}
K2 = {{ mean = 4, sd = 12 }}
[reactions.v]
equation = "S -> P"
rate = "S / (K1 + S) + S / (K2 + S)"
[observables]
rate = {{ formula = "v", error = {error} }}
"""
PATHWAY = """
[metabolites]
S = { concentration = 1, balanced = false }
A = { concentration = 1 }
[reactions]
one = { equation = "S -> A", mechanism = "modular", flux = 1, gibbs = -60 }
two = { equation = "S -> A", mechanism = "modular", flux = 1, gibbs = -60 }
use = { equation = "A ->", rate = "2 * A" }
"""


def rate(level, first, second):
    return level / (first + level) + level / (second + level)


def experiments(kind, name, values, sd=np.nan):
    conditions = [f"c{i}" for i in range(len(LEVELS))]
    inputs = pd.DataFrame({"condition": conditions, "kind": "concentration", "name": "S", "value": LEVELS})
    return pd.concat([inputs, inputs.assign(kind=kind, name=name, value=values, sd=sd)])


def assay(first, truth=(LOW, HIGH)):
    model = enzemble.build_model(**tomllib.loads(ASSAY.format(first=first, spread=3 * first, error=ERROR)))
    return enzemble.fit(model, pd.DataFrame({"S": LEVELS, "rate": rate(LEVELS, *truth)}), threads=1)


def weight_of_a_low_first(first):
    """By quadrature over ln K1 and ln K2."""
    logs, sd = np.linspace(-3, 3.5, 600), np.log(10) ** 0.5
    one, other = (stats.norm.pdf(logs, np.log(mean) - sd**2 / 2, sd) for mean in (first, 4))
    misses = rate(LEVELS, np.exp(logs)[:, None, None], np.exp(logs)[:, None]) - rate(LEVELS, LOW, HIGH)
    density = np.outer(one, other) * np.exp(-0.5 * ((misses / ERROR) ** 2).sum(axis=2))
    return np.triu(density).sum() / density.sum()


@pytest.fixture(scope="module")
def run():
    return assay(2.0)


def test_the_modes_get_the_weights_of_quadrature_and_their_own_constants(run):
    rows, expected = run.tables["modes"].set_index(["mode", "quantity"]), weight_of_a_low_first(2.0)
    assert 0.7 < expected < 0.8
    assert rows.index.tolist() in (
        [(m, k) for m in (1, 2) for k in ks] for ks in (("K1", "K2"), ("K2", "K1"))
    )
    first = rows.loc[1, "K1"]
    assert abs(first["weight"] - expected) < 3 * first["weight_error"] < 0.2
    for key, truth in {(1, "K1"): LOW, (1, "K2"): HIGH, (2, "K1"): HIGH, (2, "K2"): LOW}.items():
        assert truth / 1.3 < rows["lower"][key] < truth < rows["upper"][key] < truth * 1.3


def test_a_saved_run_has_each_draws_mode_and_says_what_each_claims(run, tmp_path):
    stored = enzemble.load(run.save(tmp_path / "run"))
    draws = physical_draws(stored)
    is_second = draws["parameter K1"] > draws["parameter K2"]
    assert (stored.groups["sample_stats"]["mode"].values == 1 + is_second).all()
    (finding,) = (text for text in stored.findings if "2 separate explanations" in text)
    first, second = finding.split("In mode 2")
    assert f"{1 - is_second.mean():.0%} ±" in first
    for name, words in (("K1", first), ("K2", second)):
        assert float(re.search(f"{name} is ([\\d.]+)", words)[1]) == pytest.approx(LOW, rel=0.01)
    assert len(pd.read_csv(tmp_path / "run" / "modes.csv")) == 4
    assert "Separate modes" in (tmp_path / "run" / "report.html").read_text("utf-8")


def test_like_isoenzymes_leave_one_mode_of_which_nothing_is_said():
    run = assay(4.0, (1.0, 1.0))
    assert "modes" not in run.tables and "mode" not in run.groups["sample_stats"]
    assert "separate explanations" not in run.html()


def test_symmetric_mechanisms_weigh_the_same_and_are_told_apart_by_their_km():
    fluxes = LEVELS * (1 + LOW) / (LOW + LEVELS) + LEVELS * (1 + HIGH) / (HIGH + LEVELS)
    model, data = (
        enzemble.build_model(**tomllib.loads(PATHWAY)),
        experiments("flux", "use", fluxes, 0.02 * fluxes),
    )
    rows = enzemble.fit(model, data, discrepancy=False, adaptation=False, threads=1).tables["modes"]
    assert rows["mode"].max() == 2 and (abs(rows["weight"] - 0.5) < 3 * rows["weight_error"]).all()
    constants = rows.set_index("quantity")["median"]
    for name in ("one", "two"):
        assert sorted(constants[f"Km of {name} for S"]) == pytest.approx([LOW, HIGH], rel=0.3)
