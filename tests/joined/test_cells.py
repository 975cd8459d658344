"""An ensemble beside models with volumes, growth, a medium and named parameters."""

import numpy as np
import pytest

import enzemble
from cell_models import GROWING, model
from course_models import table
from joined_runs import BRANCH, joined_run
from regulation_cases import picked

STEP = [("step", 0.0, "concentration", "S", 6.0)]
VOLUMES = "[compartments]\ncytosol = { volume = 1 }\nvacuole = { volume = 0.2 }\n" + BRANCH.replace(
    "B = { concentration = 0.5 }", 'B = { concentration = 0.5, compartment = "vacuole" }'
)
NAMED = "[parameters]\nk = 2\n" + BRANCH.replace("2 * B", "k * B")


def assert_agrees(run, reaction, tolerance):
    ours = picked(run, "rates", reaction=reaction, source="data")["median"].to_numpy()
    theirs = picked(run, "ensemble_rates", reaction=reaction, concentrations="own")["median"].to_numpy()
    np.testing.assert_allclose(ours[-3:], theirs[-3:], rtol=tolerance)
    assert run.diagnostics["checked_conditions"] == 1 and run.tables["disagreements"].empty


@pytest.mark.parametrize("text", [VOLUMES, NAMED], ids=["volumes", "parameters"])
def test_the_ensemble_agrees_with_its_own_courses(text):
    assert_agrees(joined_run(text, STEP), "swap", 0.03)


def test_a_growing_culture():
    growing = model(GROWING)
    ensemble = enzemble.sample(growing, draws=128, threads=1)
    start = table(("c", 0.0, "initial", "biomass", 0.1), ("c", 0.0, "initial", "glc", 10.0))
    rows = enzemble.predict(ensemble, start, times=np.linspace(0, 2.5, 11), threads=1)
    rows = rows[rows["kind"].isin(["concentration", "biomass"])]
    data = table(*rows[["condition", "time", "kind", "name", "median"]].to_numpy().tolist())
    run = enzemble.regulation(growing, data, ensemble=ensemble, times=[0.5, 1, 2], draws=128, threads=1)
    assert_agrees(run, "uptake", 0.05)
    assert run.tables["contributions"]["defined"].any() and "mmol/gDW/h" in run.html()


def test_a_model_of_known_rates_alone_is_split_from_its_start():
    text = (
        "[metabolites]\nB = { concentration = 3 }\nS = { concentration = 2, balanced = false }\n[reactions]\n"
    )
    text += 'u = { equation = "-> B", rate = "1" }\nv = { equation = "B ->", rate = "S * B" }'
    times = np.array([0.1, 1.0])
    run = joined_run(text, STEP, times=times)
    for name, part in (("S", np.log([3, 3])), ("B", np.log((1 + 17 * np.exp(-6 * times)) / 18))):
        found = picked(run, "contributions_in_ln", reaction="v", metabolite=name)["median"]
        assert found.to_numpy() == pytest.approx(part, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "rows", "words"),
    [
        (BRANCH.replace("2 * B", "2 * B * (1 + time)"), [], "depends on time"),
        (NAMED, [("step", 1.0, "parameter", "k", 3.0)], "sets the parameter k"),
    ],
    ids=["time", "parameter"],
)
def test_what_cannot_be_split_is_refused(text, rows, words):
    with pytest.raises(enzemble.InputError, match=words):
        joined_run(text, [*STEP, *rows])
