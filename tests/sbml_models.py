"""Small SBML models to vary."""

from pathlib import Path

import libsbml

FAULTS = Path(__file__).parent / "faults"


def chain(change=lambda model: None):
    """X0 -> A -> X1 in mmol, litres and seconds, with first-order laws r1 and r2, and every level at 1."""
    document = libsbml.readSBML(str(FAULTS / "sbml" / "initial.xml"))
    document.getModel().removeInitialAssignment(0)
    change(document.getModel())
    return document


def rule(model, kind, name, text):
    """Sets `name`, which becomes a parameter if it is new."""
    if not model.getElementBySId(name):
        parameter = model.createParameter()
        parameter.setId(name), parameter.setValue(0.0), parameter.setConstant(kind == "initial")
    if kind == "initial":
        item = model.createInitialAssignment()
        item.setSymbol(name)
    else:
        item = getattr(model, f"create{kind.title()}Rule")()
        item.setVariable(name)
    item.setMath(libsbml.parseL3Formula(text))


def event(model, trigger, **assignments):
    item = model.createEvent()
    item.setUseValuesFromTriggerTime(True)
    test = item.createTrigger()
    test.setMath(libsbml.parseL3Formula(trigger)), test.setInitialValue(False), test.setPersistent(True)
    for name, text in assignments.items():
        part = item.createEventAssignment()
        part.setVariable(name), part.setMath(libsbml.parseL3Formula(text))
        model.getElementBySId(name).setConstant(False)


def unit(model, name, *factors):
    """Defines a unit from (kind, scale, exponent) factors, and gives its name."""
    definition = model.createUnitDefinition()
    definition.setId(name)
    for kind, scale, exponent in factors:
        item = definition.createUnit()
        item.setKind(libsbml.UnitKind_forName(kind)), item.setScale(scale)
        item.setExponent(exponent), item.setMultiplier(1.0)
    return name
