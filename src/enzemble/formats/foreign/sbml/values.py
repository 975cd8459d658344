"""The numbers that a description's formulas give."""

from collections.abc import Mapping, MutableMapping
from graphlib import CycleError, TopologicalSorter
from math import nan
from typing import Any

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.formats.foreign.sbml.description import Description, Math, formula_of
from enzemble.model.formula import Formula


def in_order(maths: Mapping[str, Math], path: str) -> dict[str, Formula]:
    """The formulas, each after those that it reads."""
    formulas = {key: formula_of(math) for key, math in maths.items()}
    sorter = TopologicalSorter({key: formula.names for key, formula in formulas.items()})
    try:
        return {key: formulas[key] for key in sorter.static_order() if key in formulas}
    except CycleError as error:
        fault = f"the formulas for {listing(error.args[1])} are circular"
        raise InputError.at(path, fault, "Give one of them a value in the source") from None


def assign(formulas: Mapping[str, Formula], values: MutableMapping[str, Any], time: float = 0.0) -> None:
    """Put the result of each of `formulas`, in turn, in `values`, which may hold arrays."""
    with np.errstate(all="ignore"):
        for key, formula in formulas.items():
            values[key] = np.float64(formula.evaluate(values, np.float64(time)))


def initial_values(description: Description, *, rates: bool = True) -> dict[str, Any]:
    """Each id's value at time 0, which is NaN where the file leaves it open, as are the `rates` if unwanted."""
    maths = description.initial | dict.fromkeys(() if rates else description.reactions, nan)
    formulas = in_order(maths, description.path)
    values = {name: np.float64(nan) for formula in formulas.values() for name in formula.names}
    assign(formulas, values)
    return values


def value_of(math: Math, values: Mapping[str, Any]) -> float:
    """The number that `math` gives at time 0. It is NaN if `values` lacks one that it reads."""
    if not isinstance(math, str):
        return math
    formula = formula_of(math)
    with np.errstate(all="ignore"):
        return float(
            formula.evaluate({n: np.float64(values.get(n, nan)) for n in formula.names}, np.float64(0))
        )
