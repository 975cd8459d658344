"""The keys of the model file, and how each one's value is read."""

import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from enzemble.errors import InputError, did_you_mean, shown
from enzemble.formats.units import concentration_unit, time_unit
from enzemble.model.constant_checks import PER_METABOLITE
from enzemble.model.dependence import ALLOSTERIC, DEAD_ENDS
from enzemble.model.equation import Side, parse_equation
from enzemble.model.model import CONSTANT_KINDS, MECHANISMS, PRIORS, Constant
from enzemble.model.quantity import Quantity

Reader = Callable[[Any, str], Any]


def _wrong(value: Any, place: str, wanted: str) -> InputError:
    return InputError.at(place, f"cannot use {shown(value)}", f"Give {wanted}")


def _of_type(kind: type, wanted: str) -> Reader:
    def read(value: Any, place: str) -> Any:
        if not isinstance(value, kind) or value == "":
            raise _wrong(value, place, wanted)
        return value

    return read


_text = _of_type(str, "text in quotes")
_flag = _of_type(bool, "true or false, without quotes")
_table = _of_type(Mapping, "a table of keys")


def _number(value: Any, place: str) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or (isinstance(value, int) and abs(value) > 1e300)
    ):
        raise _wrong(value, place, "a number, without quotes or units")
    return float(value)


def _count(value: Any, place: str) -> int:
    if not _number(value, place).is_integer():
        raise _wrong(value, place, "a whole number")
    return int(value)


def _names(value: Any, place: str) -> tuple[str, ...]:
    return tuple(_text(name, place) for name in (value if isinstance(value, list | tuple) else [value]))


def _quantity(value: Any, place: str) -> Quantity:
    wanted = "a number, [low, high] or { mean = , sd = }, to which low and high may be added"
    if isinstance(value, Quantity):
        return value
    if isinstance(value, list | tuple):
        if len(value) != 2:
            raise _wrong(value, place, wanted)
        return Quantity(_number(value[0], place), _number(value[1], place))
    if not isinstance(value, Mapping):
        return Quantity.exactly(_number(value, place))
    keys = {str(key).lower(): _number(number, place) for key, number in value.items()}
    if not keys or keys.keys() - {"low", "high"} not in (set(), {"mean", "sd"}):
        raise _wrong(value, place, wanted)
    return Quantity.exactly(keys["mean"]) if keys.get("sd") == 0 else Quantity(**keys)


def _mechanism(value: Any, place: str) -> str | list[tuple[Side, Side]]:
    if isinstance(value, str):
        letters = re.sub(r"[\s_-]", "", value.lower())
        return next((name for name in MECHANISMS if name.replace("-", "") == letters), value)
    steps = [parse_equation(text, place) for text in _names(value, place)]
    for text, sides in zip(value, steps, strict=True):
        if not all(len(side) in (1, 2) and all(count == 1 for _, count in side) for side in sides):
            raise _wrong(
                text, place, "one state and at most one metabolite on each side, as in 'E + A -> EA'"
            )
    return steps


def _constants(value: Any, place: str) -> tuple[Constant, ...]:
    constants = []
    for written, given in _table(value, place).items():
        kind: Any = str(written).strip().lower()
        here = f"{place}.{written}"
        if kind not in CONSTANT_KINDS:
            remedy = did_you_mean(kind, CONSTANT_KINDS, f"Use one of {', '.join(CONSTANT_KINDS)}")
            raise InputError.at(here, "unknown constant", remedy)
        if kind not in PER_METABOLITE:
            constants.append(Constant(kind, _quantity(given, here)))
        elif isinstance(given, Mapping) and not (
            given.keys() >= {"mean", "sd"} or given.keys() >= {"low", "high"}
        ):
            constants += [Constant(kind, _quantity(v, f"{here}.{name}"), name) for name, v in given.items()]
        else:
            raise InputError.at(here, "names no metabolite", f"Write it like {kind}.ATP = 0.5")
    return tuple(constants)


def _correlations(value: Any, place: str) -> tuple[tuple[str, str, float], ...]:
    return tuple(
        (first, second, _number(correlation, f"{place}.{first}.{second}"))
        for first, others in _table(value, place).items()
        for second, correlation in _table(others, f"{place}.{first}").items()
    )


def _formula(value: Any, place: str) -> str:
    return value if isinstance(value, str) and value else repr(_number(value, place))


def _formulas(value: Any, place: str) -> tuple[tuple[str, str], ...]:
    return tuple(
        (str(name), _formula(text, f"{place}.{name}")) for name, text in _table(value, place).items()
    )


def _word(value: Any, place: str) -> str:
    return _text(value, place).strip().lower()


def _amount_unit(written: str) -> str:
    amount, _, weight = written.partition("/")
    if re.fullmatch(r"\s*g\W?(c?dw|dcw)\s*", weight, re.IGNORECASE):
        return f"{re.sub('[µμ]', 'u', amount.strip())}/gDW"
    return concentration_unit(written) or written


def _flux_unit(value: Any, place: str) -> str:
    amount, _, time = _text(value, place).rpartition("/")
    return f"{_amount_unit(amount)}/{time_unit(time) or time}" if amount else value


def _prior(value: Any, place: str) -> str:
    if (name := _text(value, place).lower()) not in PRIORS:
        raise InputError.at(place, f"there is no prior '{value}'", f"Use {' or '.join(PRIORS)}")
    return name


TOP: dict[str, Reader] = {
    "name": _text,
    "temperature": _number,
    "steady": _flag,
    "tense_activity": _flag,
    "prior": _prior,
    "gibbs_correlations": _correlations,
    **dict.fromkeys(("units", "metabolites", "enzymes", "reactions"), _table),
    **dict.fromkeys(("compartments", "parameters", "observables", "events"), _table),
    **dict.fromkeys(("cell_volume", "biomass"), _number),
    "formulas": _formulas,
}
UNITS: dict[str, Reader] = {
    "concentration": lambda value, place: _amount_unit(_text(value, place)),
    "flux": _flux_unit,
    "time": lambda value, place: time_unit(_text(value, place)) or value,
}
METABOLITE: dict[str, Reader] = {
    "concentration": _quantity,
    "balanced": _flag,
    "compound": _text,
    **dict.fromkeys(("unit_activity", "signed"), _flag),
    "compartment": _text,
    "charge": _number,
    **dict.fromkeys(("start", "rule"), _formula),
}
COMPARTMENT: dict[str, Reader] = dict.fromkeys(("volume", "ph", "potential"), _number)
PARAMETER: dict[str, Reader] = {
    "value": _quantity,
    **dict.fromkeys(("mean", "sd", "low", "high", "nominal"), _number),
    **dict.fromkeys(("scale", "distribution"), _word),
    "unit": _text,
}
OBSERVABLE: dict[str, Reader] = {
    **dict.fromkeys(("formula", "error"), _formula),
    **dict.fromkeys(("transform", "distribution"), _word),
}
EVENT: dict[str, Reader] = {"time": _formula, "set": _formulas}
ENZYME: dict[str, Reader] = {"promiscuous": _flag}
REACTION: dict[str, Reader] = {
    "equation": lambda value, place: parse_equation(_text(value, place), place),
    **dict.fromkeys(("enzyme", "isoenzymes", "genes"), _text),
    "rate": _formula,
    **dict.fromkeys(("flux", "gibbs", "standard_gibbs", "enzyme_concentration"), _quantity),
    "mechanism": _mechanism,
    "subunits": _count,
    **dict.fromkeys(ALLOSTERIC + DEAD_ENDS, _names),
    **dict.fromkeys(("transport", "gibbs_at_reference_only", "native"), _flag),
    "constants": _constants,
}
