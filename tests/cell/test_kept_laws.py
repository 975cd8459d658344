"""SBML models with their laws kept, against libroadrunner and closed forms."""

from itertools import zip_longest

import libsbml
import numpy as np
import pytest
import roadrunner

import enzemble
from enzemble import InputError
from enzemble.cli.app import run
from sbml_models import FAULTS, chain, event, rule

TIMES = np.linspace(0, 3, 7)


def law(model, reaction, text):
    model.getReaction(reaction).getKineticLaw().setMath(libsbml.parseL3Formula(text))


def varies(model, kind, name, text):
    rule(model, kind, name, text)
    model.getElementBySId(name).setConstant(kind == "initial")


def amounts(model, *names):
    for name in names:
        model.getSpecies(name).setHasOnlySubstanceUnits(True)


def coefficient(model):
    model.getReaction("r1").getProduct(0).setId("n")
    varies(model, "assignment", "n", "1 + time")


def second_compartment(model, name="small"):
    other = model.getCompartment("c").clone()
    other.setId(name), other.setSize(0.1), model.addCompartment(other)
    model.getSpecies("X1").setCompartment(name), model.getSpecies("X1").setBoundaryCondition(False)
    model.getSpecies("X1").setConstant(False)


def timed(model, *, late=False, delay=None, priorities=()):
    for item, priority in zip_longest(model.getListOfEvents(), priorities):
        item.setUseValuesFromTriggerTime(not late)
        for create, text in ((item.createDelay, delay), (item.createPriority, priority)):
            if text:
                create().setMath(libsbml.parseL3Formula(text))


CHANGES = {
    "negative": lambda m: law(m, "r2", "7"),
    "negative start": lambda m: (rule(m, "initial", "A", "-2"), law(m, "r2", "A^3")),
    "test of zero": lambda m: (
        m.getSpecies("A").setInitialConcentration(0),
        law(m, "r1", "piecewise(1, A > 0, 0)"),
    ),
    "amounts": lambda m: (amounts(m, "A", "X0"), second_compartment(m)),
    "compartment called medium": lambda m: second_compartment(m, "medium"),
    "boundary with a rate rule": lambda m: varies(m, "rate", "X0", "-A"),
    "amount with a rate rule": lambda m: (amounts(m, "X0"), varies(m, "rate", "X0", "cos(time)")),
    "boundary with an assignment": lambda m: varies(m, "assignment", "X0", "sin(3 * time) - A"),
    "parameter with a rate rule": lambda m: (rule(m, "rate", "k", "-A"), law(m, "r1", "exp(k) + X0")),
    "growing": lambda m: varies(m, "rate", "c", "0.3 * c"),
    "assigned size": lambda m: (varies(m, "assignment", "c", "2 + time^2"), amounts(m, "X0")),
    "growing with a rule": lambda m: (varies(m, "rate", "c", "1"), varies(m, "rate", "X0", "X0")),
    "initial size": lambda m: (rule(m, "initial", "k", "3"), rule(m, "initial", "c", "2 * k")),
    "start from a start": lambda m: (rule(m, "initial", "k", "2 * A + time"), law(m, "r1", "k * X0")),
    "rate in a rate": lambda m: law(m, "r2", "0.3 * r1 * A"),
    "coefficient": coefficient,
    "factor": lambda m: (rule(m, "initial", "f", "3"), m.getSpecies("A").setConversionFactor("f")),
    "pulse": lambda m: law(m, "r1", "piecewise(900, time > 1.1 && time < 1.101, 0)"),
    "stairs": lambda m: law(m, "r1", "floor(2.2 * time) + factorial(ceil(time + 0.1))"),
    "event": lambda m: (event(m, "time >= 1.2", A="A + X0", X0="-A"), event(m, "time > 2.2", X1="5")),
    "events at once": lambda m: (event(m, "time >= 1.2", A="3 * X0"), event(m, "time >= 1.2", X0="A")),
    "events at and after a reading": lambda m: (event(m, "time >= 1", A="3"), event(m, "time > 2", A="5")),
    "events that add up": lambda m: (
        event(m, "time >= 1.2", A="A + 1"),
        event(m, "time >= 1.2", A="A + 2"),
        timed(m, late=True),
    ),
    "events that meet by a parameter": lambda m: (
        rule(m, "assignment", "t1", "2 * 0.6"),
        event(m, "time >= t1", A="3 * X0"),
        event(m, "time >= 1.2", X0="A"),
    ),
    "priorities": lambda m: (
        event(m, "time >= 1.2", A="3 * A"),
        event(m, "time >= 1.2", A="A + 5"),
        timed(m, late=True, priorities=("1", "2")),
    ),
    "value from before a delay": lambda m: (event(m, "time >= 0.2", A="3 * A + time"), timed(m, delay="1.1")),
    "event that fires twice": lambda m: event(m, "(time >= 0.7 && time < 1.6) || !(time < 2.2)", A="A + 3"),
    "trigger to be solved": lambda m: event(m, "3 - 2 * (time - 0.2) <= 1", A="3"),
    "rate of change": lambda m: (varies(m, "rate", "c", "1"), varies(m, "assignment", "X1", "rateOf(A)")),
    "rule that tests zero": lambda m: (
        m.getSpecies("A").setInitialConcentration(0),
        law(m, "r1", "0"),
        varies(m, "assignment", "X1", "piecewise(1, A > 0, 2)"),
    ),
    "event on a size": lambda m: event(m, "time >= 0.7", c="5"),
    "event on a parameter": lambda m: (
        rule(m, "initial", "k", "1"),
        law(m, "r1", "k"),
        event(m, "time >= 0.7", k="4"),
    ),
}


def written(tmp_path, change):
    def both(model):
        model.getCompartment("c").setSize(2.5)
        model.getSpecies("A").setInitialConcentration(0.4)
        change(model)

    libsbml.writeSBMLToFile(chain(both), str(path := tmp_path / "m.xml"))
    return path


def courses(model):
    rows = enzemble.predict(model, times=TIMES, threads=1)
    return rows[rows["kind"] == "concentration"].pivot(index="time", columns="name", values="mean")


@pytest.mark.parametrize("name", [name for name in CHANGES if name != "pulse"])
def test_a_model_and_its_model_file_run_as_in_roadrunner(tmp_path, name):
    path, species = written(tmp_path, CHANGES[name]), ["X0", "A", "X1"]
    peer = roadrunner.RoadRunner(str(path))
    peer.integrator.relative_tolerance = 1e-10
    expected = np.array(peer.simulate(0, 3, len(TIMES), [f"[{key}]" for key in species]))
    converted = enzemble.convert(path, tmp_path / "out", keep_laws=True)
    assert converted.model == enzemble.read_model(path)
    np.testing.assert_allclose(courses(converted.files[0])[species], expected, rtol=1e-5, atol=1e-8)


def test_a_short_pulse_is_not_stepped_over(tmp_path):
    found = courses(written(tmp_path, lambda m: (CHANGES["pulse"](m), law(m, "r2", "0"))))
    assert found["A"].iloc[-1] == pytest.approx(0.4 + 0.9 / 2.5)


def test_a_short_drain_may_take_a_species_below_zero(tmp_path):
    drain = "piecewise(2000, time > 2.2 && time < 2.21, 0)"
    found = courses(written(tmp_path, lambda m: (law(m, "r1", "0"), law(m, "r2", drain))))
    assert found["A"].iloc[-1] == pytest.approx(0.4 - 20 / 2.5)


def test_a_pool_across_volumes_settles_as_its_laws_say():
    case = FAULTS / "chemistry/pool-across-volumes"
    found = enzemble.predict(case / "source.xml", case / "conditions.csv").set_index("name")["mean"]
    assert found[["a", "Cm"]].tolist() == pytest.approx([0.7, 7.0])


def test_the_file_has_the_laws_of_the_source(tmp_path):
    path = written(tmp_path, lambda m: law(m, "r2", "2 * c * A / (1 + A)"))
    assert run(["convert", str(path), "--keep-laws", "-o", str(tmp_path / "out")]) == 0
    assert 'rate = "2 * A / (1 + A)"' in (tmp_path / "out/model.toml").read_text()


@pytest.mark.parametrize("command", [["check"], ["sample", "-o", "run"], ["predict", "--times", "0,1,2"]])
def test_the_commands_take_sbml(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert run([*command, str(written(tmp_path, CHANGES["boundary with an assignment"]))]) == 0


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda m: law(m, "r2", "delay(A, 1)"), "reaction r2: delays are not supported"),
        (lambda m: rule(m, "algebraic", "z", "z - A"), "algebraic rules are not supported"),
        (lambda m: event(m, "A > 2", A="0"), "events that depend on the model's state"),
        (lambda m: m.getReaction("r1").unsetKineticLaw(), "reaction r1: it has no rate law"),
        (lambda m: (rule(m, "assignment", "p", "q"), rule(m, "assignment", "q", "p")), "circular"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(tmp_path, change, fault):
    with pytest.raises(InputError, match=fault):
        enzemble.predict(written(tmp_path, change), times=[1])
