"""A row of PEtab's parameter table as a `Parameter`: its objective prior, cut off at its bounds."""

from math import exp, expm1, inf, isfinite, log, sqrt
from typing import Any

from enzemble.errors import InputError
from enzemble.model.declarations import Parameter
from enzemble.model.quantity import Quantity

_PER_LOG = {"lin": 0.0, "log": 1.0, "log10": log(10)}
WIDEST = 18.0  # sd of a logarithm; beyond it, the moments of the parameter overflow


def parameter_of(name: str, row: dict[str, Any], place: str) -> Parameter:
    nominal = float(row["nominalValue"]) if "nominalValue" in row else None
    if not int(row["estimate"]):
        return Parameter(name, Quantity.exactly(nominal or 0.0))
    kind, per_log = row.get("objectivePriorType", "parameterScaleUniform"), _PER_LOG[row["parameterScale"]]
    shape = kind.removeprefix("parameterScale").removeprefix("log").lower()
    per_log = per_log if kind.startswith("parameterScale") else float(kind.startswith("log"))
    low, high = float(row["lowerBound"]), float(row["upperBound"])
    given = [float(part) for part in str(row.get("objectivePriorParameters", "")).split(";") if part.strip()]
    if per_log:
        given = [per_log * part for part in given]
    if shape == "uniform":
        ends = [exp(min(end, 700)) if per_log else end for end in given or ()] or [low, high]
        value = Quantity(max(low, ends[0]), min(high, ends[1]))
        if not (value.low <= value.high and isfinite(value.high - value.low)):
            raise InputError.at(
                place, f"the prior of {name} has no finite range", "Give it one, within its bounds"
            )
        return Parameter(name, value, "log" if per_log else "linear", nominal=nominal)
    if len(given) != 2 or not 0 < given[1] < (WIDEST if per_log else inf):
        remedy = f"Give objectivePriorParameters a location and a positive scale (for a logarithm, below {WIDEST:g})"
        raise InputError.at(place, f"cannot use the prior of {name}", remedy)
    mean, sd = given[0], given[1] * (sqrt(2) if shape == "laplace" else 1.0)
    if per_log:
        mean = exp(min(mean + sd**2 / 2, 700))
        sd = mean * sqrt(expm1(sd**2))
    return Parameter(name, Quantity(low, high, mean, sd), "log" if per_log else "linear", shape, nominal)
