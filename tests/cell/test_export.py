"""Each feature of a cell or of a user's own law, exported and run by libroadrunner against `predict`."""

import libsbml
import numpy as np
import pytest
import roadrunner

import enzemble
from cell_models import GROWING, drawn, prior
from enzemble.analysis.sbml_math import formula
from enzemble.lanes.graph import Graph, normal_to_exponential

TIMES = [0.0, 0.3, 1.1, 2.5]

MITOCHONDRION = """
units = { concentration = "uM", time = "min", flux = "mmol/gDW/min" }
cell_volume = 1.7
[compartments]
cytosol = { volume = 2, ph = 7.2 }
matrix = { volume = 0.2, ph = 7.8, potential = -150 }
[metabolites]
S = { concentration = 900, balanced = false }
A = { concentration = 300 }
M = { concentration = 100, compartment = "matrix", charge = -1 }
h_c = { balanced = false }
h_m = { compartment = "matrix", balanced = false }
[reactions]
make = { equation = "S -> A", flux = 1e-4, gibbs = -6, mechanism = "modular" }
enter = { equation = "A + h_c -> M + h_m", standard_gibbs = 0, mechanism = "modular" }
burn = { equation = "1.5 M ->", gibbs = -9, mechanism = "modular", inhibitors = ["A"] }
"""
ABSENT = """
units = { concentration = "umol/gDW" }
[metabolites]
S = { concentration = 2, balanced = false }
Drug = { concentration = 0, balanced = false }
A = { concentration = 0.5 }
Q = { concentration = 0 }
[parameters]
vmax = [1, 1e4]
Km = { mean = 0.1, sd = 0.05 }
[observables]
both = "A + Q"
[reactions]
make = { equation = "S -> A", flux = 1, gibbs = -8, competitive_inhibitors = ["Drug"] }
use = { equation = "A ->", rate = "vmax * A / (Km + A)" }
new = { equation = "A -> 0.5 Q", native = false, gibbs = -15, mechanism = "modular" }
leave = { equation = "Q ->", mechanism = "diffusion" }
"""
OWN = """
[metabolites]
A = { start = "2 * a0" }
mark = { concentration = -1, signed = true }
twice = { rule = "2 * A", balanced = false }
[parameters]
k = [0.5, 2]
a0 = { mean = 1, sd = 0.2 }
n = 1.5
begin = 0.5
[formulas]
pulse = "piecewise(3, and(time > begin, time <= 2 * begin), 0.1 * sin(time)^2)"
[observables]
total = "twice / 2 + B"
same = "total"
five = "5"
[events]
first = { time = "begin + 1", set = { A = "2 * A", mark = "mark - A" } }
second = { time = "begin + 1", set = { B = "B + A" } }
at_once = { time = "0", set = { mark = "2 * mark" } }
[reactions]
feed = { equation = "-> A", rate = "pulse" }
step = { equation = "A -> B", rate = "k * A" }
loss = { equation = "B ->", rate = "0.1 * step + B^n / (1 + B^n)" }
"""
CULTURE = "biomass = 0.05\n" + GROWING
CASES = {
    "volumes": (MITOCHONDRION, [("enzyme", "enter", 0.2), ("concentration", "S", 2000)]),
    "dilution": (GROWING, [("enzyme", "uptake", 0.3)]),
    "genes": (GROWING, [("enzyme", "pfkA", 0.5), ("enzyme", "pfkC", 2)]),
    "batch": (CULTURE, [("initial", "glc", 8)]),
    "fed batch": (CULTURE, [("parameter", "feed_rate", 0.2), ("parameter", "feed_glc", 50)]),
    "chemostat": (CULTURE, [("parameter", "dilution_rate", 0.3), ("initial", "biomass", 0.4)]),
    "absent": (ABSENT, [("enzyme", "make", 1.1)]),
    "brought in": (ABSENT, [("enzyme", "new", 2), ("concentration", "Drug", 0.3), ("parameter", "Km", 0.4)]),
    "own laws": (OWN, [("parameter", "k", 1.5)]),
    "own start": (OWN, [("parameter", "a0", 3), ("parameter", "begin", 0.2)]),
}


@pytest.mark.parametrize(("text", "inputs"), CASES.values(), ids=CASES)
def test_courses_match_libroadrunner(text, inputs, tmp_path):
    run = prior(text, 2)
    found = drawn(run, *((0, *entry) for entry in inputs), times=TIMES)
    document = libsbml.readSBMLFromFile(str(enzemble.export(run, tmp_path)[1]))
    document.checkConsistency()
    assert [document.getError(i).getMessage() for i in range(document.getNumErrors())] == []
    sbml = document.getModel()
    for kind, name, value in inputs:
        if species := sbml.getSpecies(name):
            species.setInitialConcentration(value)
        else:
            sbml.getParameter("enzyme_" * (kind == "enzyme") + name).setValue(value)
    runner = roadrunner.RoadRunner(libsbml.writeSBMLToString(document))
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-10, 1e-14
    names = [f"[{name}]" if sbml.getSpecies(name) else name for name in found]
    expected = runner.simulate(times=TIMES, selections=names)
    assert {*run.model.balanced, *run.model.reaction_index} <= found.keys()
    for (name, ours), theirs in zip(found.items(), expected.T, strict=True):
        np.testing.assert_allclose(ours[:, 1], theirs, rtol=1e-5, atol=1e-7, err_msg=name)


def test_the_cells_are_a_gram_where_fluxes_are_per_gram(tmp_path):
    (path,) = enzemble.export(prior(MITOCHONDRION, 1), tmp_path)
    sbml = (document := libsbml.readSBMLFromFile(str(path))).getModel()
    litres = sbml.getUnitDefinition("size").getUnit(0).getMultiplier()
    sizes = {item.getId(): item.getSize() * litres for item in document.getModel().getListOfCompartments()}
    assert sizes == pytest.approx({"cytosol": 1.7e-3, "matrix": 1.7e-4})


def test_every_function_of_a_formula_is_exported(tmp_path):
    calls = [f"{arc}{name}{h}(A)" for arc in ("", "arc") for name in ("sin", "cos", "tan") for h in ("", "h")]
    calls = [call.replace("cosh(A)", "cosh(1 + A)") for call in calls]
    calls += [
        "floor(7 * A)",
        "ceil(7 * A)",
        "factorial(ceil(7 * A))",
        "root(A, 3)",
        "log(A, 2)",
        "(-A)^p",
        "sqrt(A)",
    ]
    calls += ["xor(A > 1, not(A == 2))", "min(A, p, 1)", "abs(A - p)"]
    text = (
        '[metabolites]\nA = { concentration = 0.4 }\n[parameters]\np = 3\n[reactions.v]\nequation = "A ->"\n'
    )
    text += 'rate = "A"\n[observables]\n' + "".join(f'f{i} = "{call}"\n' for i, call in enumerate(calls))
    run = prior(text, 1)
    runner = roadrunner.RoadRunner(str(enzemble.export(run, tmp_path)[0]))
    known = {"A": np.float64(0.4), "p": np.float64(3)}
    assert [runner[f"f{i}"] for i in range(len(calls))] == pytest.approx(
        [run.model.evaluate(c, known) for c in calls]
    )


def test_an_operation_that_sbml_lacks_is_refused_by_name():
    node = Graph().input(1)
    with pytest.raises(enzemble.InputError, match="normal_to_exponential"):
        formula(normal_to_exponential(node), {node: "x"})
