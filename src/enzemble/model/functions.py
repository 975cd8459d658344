"""The operations of formulas, on numbers, arrays or symbols.

Each is made of Python's operators, NumPy's ufuncs and `np.where`, which a symbolic type can overload.
A test gives 1 or 0, and any number but 0 is true, as in SBML Level 3 Version 2.
"""

import operator
from collections.abc import Callable
from functools import reduce
from math import inf, nan, pi
from typing import Any, NamedTuple

import numpy as np


class Function(NamedTuple):
    """`least` and `most` bound the number of arguments."""

    apply: Callable[..., Any]
    least: int = 1
    most: float = 1


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _root(x: Any, degree: Any) -> Any:
    return np.power(x, np.divide(1.0, degree))


def _factorial(x: Any) -> Any:
    from scipy.special import gamma  # a ufunc

    return gamma(x + 1.0)


def _piecewise(*parts: Any) -> Any:
    """The first value whose test holds, of `value, test, value, test, ..., otherwise`."""
    result = parts[-1] if len(parts) % 2 else nan
    for value, test in reversed(list(zip(parts[::2], parts[1::2], strict=False))):
        result = 1.0 * np.where(test, value, result)
    return result


def _chained(ufunc: np.ufunc) -> Function:
    return Function(lambda *values: reduce(ufunc, values), 2, inf)


def _test(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda *values: 1.0 * ufunc(*values)  # NumPy's booleans do not add as numbers


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
COMPARISONS = {
    "<": _test(np.less),
    "<=": _test(np.less_equal),
    ">": _test(np.greater),
    ">=": _test(np.greater_equal),
    "==": _test(np.equal),
    "!=": _test(np.not_equal),
}
CONSTANTS = {"pi": pi, "inf": inf, "nan": nan}
ALGEBRAIC = {
    "exp": Function(np.exp),
    "log": Function(_log, 1, 2),
    "ln": Function(np.log),
    "log2": Function(lambda x: _log(x, 2.0)),
    "log10": Function(lambda x: _log(x, 10.0)),
    "sqrt": Function(np.sqrt),
    "root": Function(_root, 2, 2),
    "abs": Function(np.absolute),
    "min": _chained(np.minimum),
    "max": _chained(np.maximum),
    "pow": Function(np.power, 2, 2),
}
FUNCTIONS = {
    **ALGEBRAIC,
    "piecewise": Function(_piecewise, 2, inf),
    "and": Function(lambda *tests: 1.0 * reduce(np.logical_and, tests), 2, inf),
    "or": Function(lambda *tests: 1.0 * reduce(np.logical_or, tests), 2, inf),
    "xor": Function(lambda *tests: 1.0 * reduce(np.logical_xor, tests), 2, inf),
    "not": Function(_test(np.logical_not)),
    "floor": Function(np.floor),
    "ceil": Function(np.ceil),
    "factorial": Function(_factorial),
    **{
        f"{inverse}{name}{hyperbolic}": Function(getattr(np, f"{inverse}{name}{hyperbolic}"))
        for inverse in ("", "arc")
        for name in ("sin", "cos", "tan")
        for hyperbolic in ("", "h")
    },
}
