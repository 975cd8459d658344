"""PEtab's formulas, as its library parses them, in the language of `model.formula`."""

from functools import cache
from typing import Any

from petab.v1.math import sympify_petab
from sympy.printing.str import StrPrinter

from enzemble.formats.foreign.sbml.mathml import Expression, built_in
from enzemble.model.formula import TIME, name_text


@cache
def formula_text(cell: str | float) -> str:
    return str(_Printer().doprint(sympify_petab(cell)))


class _Printer(StrPrinter):
    def _call(self, name: str, *arguments: Any) -> str:
        return f"{name}({', '.join(map(self._print, arguments))})"

    def _print_Symbol(self, expr: Any) -> str:
        return TIME if expr.name == TIME else name_text(expr.name)

    def _print_Float(self, expr: Any) -> str:
        return repr(float(expr))

    _print_Exp1 = _print_Pi = _print_Infinity = _print_NegativeInfinity = _print_NaN = _print_Float

    def _print_BooleanTrue(self, expr: Any) -> str:
        return "1"

    def _print_BooleanFalse(self, expr: Any) -> str:
        return "0"

    def _print_Relational(self, expr: Any) -> str:
        return f"({self._print(expr.lhs)} {expr.rel_op} {self._print(expr.rhs)})"

    def _print_Piecewise(self, expr: Any) -> str:
        return self._call("piecewise", *(part for pair in expr.args for part in pair.args))

    def _print_ITE(self, expr: Any) -> str:
        return self._call("piecewise", expr.args[1], expr.args[0], expr.args[2])

    def _print_Function(self, expr: Any) -> str:
        name = type(expr).__name__.lower()
        if name == "sign":
            return f"({self._print(expr.args[0] > 0)} - {self._print(expr.args[0] < 0)})"
        if name == "log":
            return self._call(name, *expr.args)
        name = f"arc{name[1:]}" if name.startswith(("asin", "acos", "atan", "asec", "acsc", "acot")) else name
        return built_in(name, [Expression(f"({self._print(part)})") for part in expr.args]).text

    _print_And = _print_Or = _print_Not = _print_Xor = _print_LatticeOp = _print_Function
