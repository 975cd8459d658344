"""The sizes of an SBML model's units."""

from math import inf, isclose

import libsbml

from enzemble.formats.foreign.sbml.description import Unit

AVOGADRO = 6.02214179e23  # as SBML Level 3 fixes it
# Each base unit's quantity, its size in moles, litres or seconds, and its power of that quantity.
_BASES = {
    "mole": ("substance", 1.0, 1.0),
    "item": ("substance", 1 / AVOGADRO, 1.0),
    "avogadro": ("substance", 1.0, 1.0),
    "litre": ("volume", 1.0, 1.0),
    "liter": ("volume", 1.0, 1.0),
    "metre": ("volume", 10.0, 1 / 3),
    "meter": ("volume", 10.0, 1 / 3),
    "second": ("time", 1.0, 1.0),
}
_DEFAULTS = {"substance": "mole", "volume": "litre", "time": "second"}  # before Level 3


def unit_of(model: libsbml.Model, quantity: str, own: str = "") -> Unit:
    """The unit of "substance", "volume" or "time" that an element names as its `own`, or else inherits."""
    if model.getLevel() < 3:
        name = own or quantity
        name = name if model.getUnitDefinition(name) else _DEFAULTS.get(name, name)
    else:
        inherited = {
            "substance": model.getSubstanceUnits() or model.getExtentUnits(),
            "volume": model.getVolumeUnits(),
            "time": model.getTimeUnits(),
        }
        name = own or inherited[quantity]
    return Unit(name, _size(model, name, quantity))


def _size(model: libsbml.Model, name: str, quantity: str) -> float | None:
    factors = [(name, 1.0, 0, 1.0)]
    if (definition := model.getUnitDefinition(name)) is not None:
        factors = [
            (libsbml.UnitKind_toString(u.getKind()), u.getMultiplier(), u.getScale(), u.getExponentAsDouble())
            for u in definition.getListOfUnits()
        ]
    size, power = 1.0, 0.0
    for kind, multiplier, scale, exponent in factors:
        measures, base, order = (
            (quantity, 1.0, 0.0) if kind == "dimensionless" else _BASES.get(kind, ("", 0, 0))
        )
        if measures != quantity or not multiplier > 0:
            return None
        try:
            size *= (multiplier * 10.0**scale * base) ** exponent
        except ArithmeticError:
            return None
        power += order * exponent
    return size if isclose(power, 1) and 0 < size < inf else None
