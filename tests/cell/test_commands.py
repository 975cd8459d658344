"""Assays and cultures, from files to findings."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from cell_models import GROWING, model
from enzemble import InputError
from enzemble.cli.app import run as command
from shared_data import shared

MENTEN = {"equation": "S -> P", "rate": "Vmax * S / (Km + S)"}
RANGES = {"Vmax": [1, 1e4], "Km": [1e-4, 100]}
RATES = pd.DataFrame({"S": [0.1, 0.2, 0.5, 1, 2, 5]}).assign(
    v=lambda rows: 100 * rows["S"] / (0.5 + rows["S"])
)
RATES["v sd"] = 0.01 * RATES["v"]


def assay(**parameters):
    return enzemble.build_model(parameters=RANGES | parameters, reactions={"use": MENTEN})


@pytest.fixture(scope="module")
def fitted():
    return enzemble.fit(assay(unused=[1, 100]), RATES, draws=256, threads=1)


def test_the_first_finding_states_what_the_data_determine(fitted):
    first, second = fitted.findings[:2]
    assert first.startswith("Vmax = ") and "Km = 0." in first and "unused" not in first
    assert second.startswith("The data do not determine unused")
    page = fitted.html()
    assert "<h2>Initial rates" in page
    assert not any(f"<h2>{title}" in page for title in ("Control", "Sensitivity", "Time courses"))


def test_an_estimate_at_the_end_of_its_prior_is_not_stated():
    run = enzemble.fit(assay(Vmax=[1, 90]), RATES, draws=128, threads=1)
    assert not any("Vmax =" in text for text in run.findings)
    assert any("press Vmax against an end" in text for text in run.findings)


def test_what_an_assay_lacks_is_refused(fitted):
    with pytest.raises(InputError, match="no steady state with a flux"):
        enzemble.control(fitted)
    with pytest.raises(InputError, match=r"parameters\.csv"):
        enzemble.constants(fitted)


def test_precise_rates_of_the_right_law_accuse_no_reaction(fitted):
    assert enzemble.validate(fitted, quick=True, threads=1).tables["reactions"]["log_bayes_factor"].max() < 0


def test_design_varies_the_fitted_conditions(fitted):
    chosen = enzemble.design(fitted, experiments=2, folds=(0.1, 10), error=0.01, threads=1)
    low, high = sorted(chosen["value"][chosen["name"] == "S"].unique())
    assert 2 * low < 0.5 < high / 2  # one on each side of Km
    predicted = enzemble.predict(fitted, pd.DataFrame({"S": [0.5]}), times=[0], threads=1)
    assert predicted["median"][predicted["kind"] == "flux"].item() == pytest.approx(50, rel=0.01)


def test_puromycin_against_the_posterior_on_a_grid():
    data = pd.read_csv(path := shared("assays/puromycin.csv"))
    pathway = enzemble.change_model(
        assay(sigma=[0.1, 1e3]), observables={"v": {"formula": "use", "error": "sigma"}}
    )
    found = enzemble.fit(pathway, path, threads=1).tables["parameters"].set_index("name")
    vmax, km = np.geomspace(160, 280, 300), np.geomspace(0.02, 0.2, 300)
    rates = vmax[:, None, None] * data["S"].to_numpy() / (km[:, None] + data["S"].to_numpy())
    density = ((rates - data["v"].to_numpy()) ** 2).sum(axis=2) ** (-len(data) / 2)  # sigma integrated out
    for name, grid, axis, published in (("Vmax", vmax, 1, 212.7), ("Km", km, 0, 0.0641)):
        ends = np.interp([0.025, 0.975], density.sum(axis).cumsum() / density.sum(), grid)
        assert found.loc[name, ["lower", "upper"]].tolist() == pytest.approx(ends, abs=0.12 * np.ptp(ends))
        assert found.loc[name, "lower"] < published < found.loc[name, "upper"]


def test_one_outlier_does_not_make_a_misfit_of_puromycin():
    first, second = enzemble.fit(assay(), shared("assays/puromycin.csv"), draws=400, threads=1).findings[:2]
    assert first.startswith("Vmax = 2") and second.startswith("The ensemble matches")


def test_a_cultures_rows_need_a_medium():
    table = pd.DataFrame({"time": [0, 1], "kind": "biomass", "name": "biomass", "value": [0.1, 0.2]})
    with pytest.raises(InputError, match="row 2: biomass belongs to a culture, but the model has no medium"):
        enzemble.check(assay(), table)


def test_predictions_of_a_culture_are_drawn_in_their_units():
    prior = enzemble.sample(model(GROWING), draws=16, threads=1)
    batch = pd.DataFrame({"condition": ["batch"], "biomass": 0.05, "glc": 20})
    figure = enzemble.predict(prior, batch, times=[0, 1], threads=1)._repr_html_()
    assert all(title in figure for title in ("Flux (mmol/gDW/h)", "Growth rate (1/h)", "Biomass (gDW/L)"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[metabolites]\nS = { compartment = "nucleus" }', ("metabolites.S.compartment", "[compartments]")),
        ("[parameters]\nk = {}", ("parameters.k", "Give")),
        ("", ("reactions.v.rate", "[parameters]")),
        ('[formulas]\nk = "2 * j"\nj = "k + 1"', ("formulas.", "itself")),
    ],
)
def test_bad_declarations_name_their_place(text, words, tmp_path, capsys):
    (path := tmp_path / "model.toml").write_text(
        f'{text}\n[reactions.v]\nequation = "S ->"\nrate = "k * S"\n'
    )
    assert command(["check", str(path)]) == 2
    said = capsys.readouterr().err
    assert all(word in said for word in words), said


def test_models_are_built_and_changed_with_the_keys_of_cells():
    cell = enzemble.change_model(
        model(GROWING),
        cell_volume=3,
        compartments={"cytosol": {"ph": 7.5}},
        parameters={"k": {"mean": 2, "sd": 1, "unit": "1/h"}},
        observables={"carbon": "6 * g6p + 3 * pyr"},
        reactions={"leak": {"equation": "pyr ->", "rate": "k * pyr", "genes": "a"}},
    )
    assert (cell.cell_volume, cell.compartments[0].ph, cell.genes[-1]) == (3, 7.5, "a")
    for prior, ends in (([1, 3], (1, 3)), ({"value": 4}, (4, 4)), (5, (5, 5))):
        (found,) = enzemble.change_model(cell, parameters={"k": prior}).parameters
        assert (found.value.low, found.value.high, found.value.sd or None, found.unit) == (*ends, None, "1/h")
    bare = enzemble.change_model(cell, parameters={"k": None}, observables=None, reactions={"leak": None})
    assert not (bare.parameters or bare.observables)
