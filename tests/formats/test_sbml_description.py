"""The description of an SBML model, against libSBML's own evaluation."""

import re

import libsbml
import pytest

from enzemble import InputError
from enzemble.formats.foreign.sbml.description import formula_of
from enzemble.formats.foreign.sbml.reader import describe
from enzemble.formats.foreign.sbml.values import initial_values, value_of
from sbml_models import chain, rule


def described(change):
    document = chain(change)
    return describe(document.getModel(), "m.xml")


UNARY = "sin cos tan sec csc cot sinh cosh tanh sech csch coth arcsin arccos arctan arcsinh arctanh arcsech"
UNARY += " arccsch arccot exp ln log10 sqrt abs floor ceil"


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name}(x)" for name in UNARY.split()),
        *(f"{name}(y)" for name in ("arcsec", "arccsc", "arccosh", "arccoth", "factorial")),
        "x - (y - x) / (x / y) * -(x + y) - -2",
        "(-y)^2 - y^-x + (y^x)^y + y^x^y",
        "root(3, y) + log(2, y) + pi + exponentiale + avogadro / 1e23",
        "min(y, x, 2) + max(x, y, 2) + quotient(7, y) + rem(7, y)",
        "piecewise(1, x > y, 2, x < y && !(y == 4), 3) + piecewise(1, xor(x < y, y < 4, false), 5)",
        "(x < y) + (x <= y) - (x != y) + lt(0, x, y) + lt(0, y, x) + (x > 1 || y >= 3) + implies(x > y, false)",
    ],
)
def test_math_means_what_libsbml_evaluates(text):
    def change(model):
        for name, value in (("x", "0.4"), ("y", "3"), ("z", text)):
            rule(model, "initial", name, value)

    document = chain(change)
    model = document.getModel()
    found = initial_values(describe(model, "m.xml"))["z"]
    tree = libsbml.parseL3Formula(re.sub(r"\by\b", "3", re.sub(r"\bx\b", "0.4", text)))
    assert found == pytest.approx(libsbml.SBMLTransforms.evaluateASTNode(tree), rel=1e-12)


def test_scopes_are_resolved_and_ids_cannot_pass_for_special_words():
    def change(model):
        function = model.createFunctionDefinition()
        function.setId("f"), function.setMath(libsbml.parseL3Formula("lambda(A, k, k / A)"))
        for name, value in (("k", "100"), ("r2_k", "1000")):
            rule(model, "initial", name, value)
        law = model.getReaction("r2").getKineticLaw()
        for name, value in (("k", 3.0), ("pi", 5.0)):
            local = law.createLocalParameter()
            local.setId(name), local.setValue(value)
        law.setMath(libsbml.parseL3Formula("f(k + A, r2_k)"))
        rule(model, "assignment", "time", "2 * time")

    description = described(change)
    assert description.reactions["r2"].law == "r2_k / (r2_k_ + A)"
    assert initial_values(description)["r2"] == 250
    assert formula_of(description.assignment_rules["time"]).evaluate({}, time=4.0) == 8


def event(trigger, *, initial=True, delay=None, value="2"):
    def change(model):
        rule(model, "initial", "T", "3")
        item = model.createEvent()
        item.setId("e"), item.setUseValuesFromTriggerTime(True)
        own = item.createTrigger()
        own.setMath(libsbml.parseL3Formula(trigger)), own.setInitialValue(initial), own.setPersistent(True)
        assignment = item.createEventAssignment()
        assignment.setVariable("A"), assignment.setMath(libsbml.parseL3Formula(value))
        if delay:
            item.createDelay().setMath(libsbml.parseL3Formula(delay))

    return change


@pytest.mark.parametrize(
    ("change", "time"),
    [
        (event("time >= T"), 3),
        (event("2 * T < time", delay="T / 2"), 7.5),
        (event("time > 1 && time < T && T > 2", value="A + 1"), 1),
        (event("time > 4 && time < T"), None),
        (event("time >= 0"), None),
        (event("time >= 0", initial=False), 0),
        (event("time > 0"), 0),
    ],
)
def test_an_event_at_a_fixed_time_is_kept(change, time):
    description = described(change)
    values = initial_values(description)
    assert description.unsupported == () and all(list(e.assignments) == ["A"] for e in description.events)
    found = [value_of(own.time, values) for own in description.events if value_of(own.condition, values)]
    assert found == [time] * (time is not None)


def fast(model):
    model.getSBMLDocument().setLevelAndVersion(3, 1, False)
    model.getReaction("r1").setFast(True)


@pytest.mark.parametrize(
    ("change", "feature", "place"),
    [
        (event("A > 2"), "event", "event e"),
        (event("time > A"), "event", "event e"),
        (event("time > 1", delay="A"), "event", "event e"),
        (lambda model: rule(model, "assignment", "z", "delay(A, 1)"), "delay", "the rule for z"),
        (lambda model: rule(model, "algebraic", "z", "z - A"), "algebraic rule", "line"),
        (
            lambda model: (rule(model, "assignment", "y", "A"), rule(model, "rate", "z", "rateOf(y)")),
            "formula",
            "rateOf(y)",
        ),
        (lambda model: rule(model, "rate", "z", "unheard"), "formula", "the rule for z"),
        (fast, "fast reaction", "reaction r1"),
    ],
)
def test_what_cannot_be_described_is_named(change, feature, place):
    (found,) = described(change).unsupported
    assert found.feature == feature and found.problem.place.startswith(f"m.xml: {place}")


def test_an_id_that_two_things_share_is_refused():
    with pytest.raises(InputError, match="'A'.*used twice"):
        described(lambda model: model.createParameter().setId("A"))
