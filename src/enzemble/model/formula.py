"""Known rate laws: arithmetic on concentrations, parsed here and never executed as Python."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isfinite, log
from typing import Any, TypeVar

import numpy as np

from enzemble.errors import InputError, did_you_mean, shown
from enzemble.model.equation import NUMBER, QUOTED, unquoted

MAX_CHARACTERS = 20_000
MAX_DEPTH = 50

T = TypeVar("T")
Operation = tuple[Callable[..., Any], int]  # with its number of arguments

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_FUNCTIONS: dict[str, Operation] = {
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "ln": (np.log, 1),
    "log2": (lambda x: np.log(x) / log(2), 1),
    "log10": (lambda x: np.log(x) / log(10), 1),
    "sqrt": (np.sqrt, 1),
    "abs": (np.absolute, 1),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "pow": (operator.pow, 2),
}
# A name may start with a digit, as 3PG does.
_TOKEN = re.compile(rf"(?P<number>{NUMBER})(?!\w)|(?P<name>{QUOTED}|\w+)|(?P<sign>\*\*|\S)")


@dataclass(frozen=True)
class Formula:
    """`program` holds numbers, names and operations in postfix order."""

    program: tuple[float | str | Operation, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item for item in self.program if isinstance(item, str)))

    def evaluate(self, values: Mapping[str, T]) -> T:
        """The rate, by Python's operators and NumPy's ufuncs. A law without names gives a float."""
        stack: list[Any] = []
        for item in self.program:
            if isinstance(item, tuple):
                function, count = item
                stack[-count:] = [function(*stack[-count:])]
            else:
                stack.append(values[item] if isinstance(item, str) else item)
        return stack[0]


def parse_formula(text: str, place: str = "rate") -> Formula:
    """Read `+ - * / ^`, brackets, numbers, names and a few functions, or raise `InputError`."""
    if len(text) > MAX_CHARACTERS:
        raise InputError.at(place, f"longer than {MAX_CHARACTERS:,} characters", "Shorten the rate law")
    parser = _Parser(text, place)
    parser.sum(0)
    parser.expect("")
    return Formula(tuple(parser.program))


class _Parser:
    """Recursive descent, with powers binding tighter than signs: -x^2 is -(x^2)."""

    def __init__(self, text: str, place: str) -> None:
        found = [(token.lastgroup, token[0], token.start()) for token in _TOKEN.finditer(text)]
        self.tokens = [("end", "", len(text)), *reversed(found)]
        self.place = place
        self.program: list[float | str | Operation] = []

    def take(self, *signs: str) -> str | None:
        return self.tokens.pop()[1] if self.tokens[-1][1] in signs else None

    def expect(self, sign: str) -> None:
        if self.take(sign) is None:
            raise self.unexpected(repr(sign) if sign else "an operator")

    def error(self, fault: str, remedy: str) -> InputError:
        return InputError.at(self.place, fault, remedy)

    def unexpected(self, wanted: str) -> InputError:
        _, text, start = self.tokens[-1]
        found = f"{shown(text)} at character {start + 1}" if text else "the end"
        remedy = "Write arithmetic such as '250 * S / (2 + S^2)', with unusual names in `backticks`"
        return self.error(f"found {found} where {wanted} belongs", remedy)

    def sum(self, depth: int) -> None:
        self.product(depth)
        while sign := self.take("+", "-"):
            self.product(depth)
            self.apply(_OPERATORS[sign], 2)

    def product(self, depth: int) -> None:
        self.power(depth)
        while sign := self.take("*", "/"):
            self.power(depth)
            self.apply(_OPERATORS[sign], 2)

    def power(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(f"nested more than {MAX_DEPTH} deep", "Simplify the rate law")
        if sign := self.take("+", "-"):
            self.power(depth + 1)
            if sign == "-":
                self.apply(operator.neg, 1)
            return
        self.atom(depth)
        if self.take("^", "**"):
            self.power(depth + 1)
            self.apply(operator.pow, 2)

    def atom(self, depth: int) -> None:
        kind, text, _ = self.tokens[-1]
        if kind not in ("number", "name") and text != "(":
            raise self.unexpected("a number or a name")
        self.tokens.pop()
        if text == "(":
            self.sum(depth + 1)
            self.expect(")")
        elif kind == "number":
            self.constant(float(text))
        elif self.take("("):
            self.call(text, depth + 1)
        else:
            self.program.append(unquoted(text))

    def call(self, name: str, depth: int) -> None:
        if name.lower() not in _FUNCTIONS:
            remedy = did_you_mean(
                name, _FUNCTIONS, f"Put * before the bracket, or use {', '.join(_FUNCTIONS)}"
            )
            raise self.error(f"{shown(name)} is not a function", remedy)
        function, count = _FUNCTIONS[name.lower()]
        for closing in [*[","] * (count - 1), ")"]:
            self.sum(depth)
            self.expect(closing)
        self.apply(function, count)

    def apply(self, function: Callable[..., Any], count: int) -> None:
        """Constants are worked out at once, so that `1/0` is the reader's error and not the solver's."""
        arguments = [item for item in self.program[-count:] if isinstance(item, float)]
        if function is operator.truediv and self.program[-1] == 0:
            raise self.error("divides by zero", "Correct the denominator")
        if len(arguments) < count:
            self.program.append((function, count))
            return
        del self.program[-count:]
        with np.errstate(all="ignore"):
            self.constant(float(function(*map(np.float64, arguments))))

    def constant(self, value: float) -> None:
        if not isfinite(value):
            raise self.error("a constant part is infinite or undefined", "Correct its numbers")
        self.program.append(value)
