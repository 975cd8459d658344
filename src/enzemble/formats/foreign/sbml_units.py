"""The units of an SBML model, as the nearest that a model file can state."""

from dataclasses import dataclass
from math import inf, isclose, prod

import libsbml

from enzemble.model.model import MOLAR, SECONDS, Units

# Each quantity's base units, in moles, litres and seconds.
_BASES = {
    "substance": {"mole": 1.0, "item": 1 / 6.02214179e23},
    "volume": {"litre": 1.0, "liter": 1.0, "metre": 10.0, "meter": 10.0},
    "time": {"second": 1.0},
}


@dataclass(frozen=True)
class Scales:
    """Factors from the source's concentrations and times to `units`, which is None where it states none."""

    units: Units | None = None
    concentration: float = 1.0
    time: float = 1.0


def scales_of(model: libsbml.Model) -> Scales:
    if model.getLevel() < 3:
        defaults = {"substance": "mole", "volume": "litre", "time": "second"}
        names = {key: key if model.getUnitDefinition(key) else base for key, base in defaults.items()}
    else:
        names = {
            "substance": model.getSubstanceUnits() or model.getExtentUnits(),
            "volume": model.getVolumeUnits(),
            "time": model.getTimeUnits(),
        }
    moles, litres, seconds = (_size(model, name, _BASES[key]) for key, name in names.items())
    if not (moles and litres and seconds):
        return Scales()
    concentration, to_concentration = _nearest(moles / litres, MOLAR, "mM")
    time, to_time = _nearest(seconds, SECONDS, "h")
    return Scales(Units(concentration, time), to_concentration, to_time)


def _size(model: libsbml.Model, name: str, bases: dict[str, float]) -> float | None:
    if (definition := model.getUnitDefinition(name)) is None:
        return bases.get(name)
    try:
        size = prod(
            (
                unit.getMultiplier()
                * 10.0 ** unit.getScale()
                * bases[libsbml.UnitKind_toString(unit.getKind())]
            )
            ** unit.getExponent()
            for unit in definition.getListOfUnits()
        )
    except (KeyError, ArithmeticError):
        return None
    return size if 0 < size < inf else None


def _nearest(size: float, known: dict[str, float], default: str) -> tuple[str, float]:
    exact = (unit for unit, value in known.items() if isclose(size, value))
    return (unit, 1.0) if (unit := next(exact, None)) else (default, size / known[default])
