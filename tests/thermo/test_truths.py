"""The benchmarks' truths against published values and against the theorems of control analysis."""

import libsbml
import numpy as np
import pandas as pd
import pytest
from benchmarks.truths.generated import generated_network
from benchmarks.truths.pathways import load_truth
from benchmarks.truths.simulator import Simulator, add_levels, edited

from enzemble.formats.sources import load_inputs
from enzemble.model.validation import kinetic_problems, structural_problems
from enzemble.thermo.reference import reference_space
from sbml_models import chain
from shared_data import shared


def truth_of(name):
    shared("methionine" if name == "methionine" else "field/sbml")
    return load_truth(name)


def test_an_enzyme_level_only_scales_a_law_even_with_a_species_named_pi():
    sbml = libsbml.writeSBMLToString(chain()).replace('"X0"', '"Pi"').replace("> X0 <", "> Pi <")
    plain, scaled = (Simulator(own, horizon=1.0) for own in (sbml, edited(sbml, add_levels)))
    plain.start({"[Pi]": 7.0}), scaled.start({"[Pi]": 7.0, "e_r1": 2.0})
    assert scaled.runner["r1"] == pytest.approx(2 * plain.runner["r1"])


def test_methionine_gives_the_published_tables():
    truth = truth_of("methionine")
    ours = truth.steady(truth.validation_conditions).set_index(["condition", "name"])["value"]
    published = pd.read_csv(shared("methionine/validation.csv")).set_index(["condition", "id"])["value"]
    assert ours.to_numpy() == pytest.approx(published[ours.index].to_numpy(), rel=1e-5)
    control = truth.control.query("kind == 'flux'").set_index(["name", "enzyme"])["coefficient"]
    published = pd.read_csv(shared("methionine/control.csv")).set_index(["flux", "enzyme"])["coefficient"]
    assert control.to_numpy() == pytest.approx(published[control.index].to_numpy(), abs=1e-4)


def test_yeast_has_the_fluxes_of_its_paper_and_energies_from_its_constants():
    truth = truth_of("teusink")
    at, model = truth.reference, truth.model
    assert [at["vGLT"], at["vADH"], at["vG3PDH"]] == pytest.approx([88, 129, 18.2], rel=0.01)
    isomerase, aldolase = (model.reactions[model.reaction_index[name]] for name in ("vPGI", "vALD"))
    assert isomerase.gibbs.low == pytest.approx(model.rt * np.log(at["F6P"] / at["G6P"] / 0.314))
    trioses = 0.045 * (at["TRIO"] / 1.045) ** 2
    assert aldolase.gibbs.low == pytest.approx(model.rt * np.log(trioses / at["F16P"] / 0.069))
    assert truth.steady(truth.conditions({"turbo": [("vGLT", 2.0)]}))["value"].isna().all()


@pytest.mark.parametrize("name", ["methionine", "teusink", "chassagnole"])
def test_a_truth_is_a_feasible_model_with_data_that_balance(name):
    truth = truth_of(name)
    data = truth.measured(truth.training_conditions)
    model, measurements = load_inputs(truth.model, data)
    assert not reference_space(model).notices and not measurements.notices
    assert data["condition"].nunique() == 12 and data["value"].notna().all()
    sums = truth.control.query("kind == 'flux'").groupby("name")["coefficient"].sum()
    assert sums.to_numpy() == pytest.approx(1, abs=0.02)  # dilution holds the rest


def test_a_course_follows_timed_inputs_pulses_and_clamps():
    truth = truth_of("methionine")
    rows = [
        ("step", 1.0, "enzyme", "vCBS", 1.5),
        ("pulse", np.nan, "initial", "Met", 0.2),
        ("held", np.nan, "clamp", "Met", 0.04),
    ]
    inputs = pd.DataFrame(rows, columns=["condition", "time", "kind", "name", "value"])
    met = truth.course(inputs, [0, 50]).query("name == 'Met'")["value"]
    assert met.tolist() == pytest.approx([0.05, 0.04301868, 0.2, 0.05, 0.04, 0.04], rel=1e-3)
    assert truth.course(inputs[:1], [0.9]).query("name == 'Met'")["value"].item() == pytest.approx(0.05, 1e-3)


@pytest.mark.parametrize("uncertain", [False, True])
@pytest.mark.parametrize(("size", "seed"), [(20, 0), (20, 1), (80, 2), (80, 3), (150, 4)])
def test_a_generated_network_has_its_size_and_runs_forward(size, seed, uncertain):
    model = generated_network(size, seed, uncertain)
    assert len(model.reactions) == size and not structural_problems(model) + kinetic_problems(model)
    space = reference_space(model)
    assert np.all(space.direction == 1) and not space.notices
