"""Formulas, such as known rate laws: parsed here and never executed as Python.

A vocabulary is the set of functions, comparisons and special words that a formula may use. A special word
outside it is an ordinary name, so `pi` can be phosphate, and a name in backticks is never special.
"""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import isfinite
from typing import Any, TypeVar

import numpy as np

from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.model.equation import NUMBER, QUOTED, unquoted
from enzemble.model.functions import ALGEBRAIC, COMPARISONS, CONSTANTS, FUNCTIONS, OPERATORS

MAX_CHARACTERS = 20_000
MAX_DEPTH = 50
TIME = "time"
ARITHMETIC = frozenset(ALGEBRAIC)
EVERYTHING = frozenset({*FUNCTIONS, *COMPARISONS, *CONSTANTS, TIME})

T = TypeVar("T")
Operation = tuple[Callable[..., Any], int]  # with its number of arguments
Watch = Callable[[Callable[..., Any], Any], None]
Instruction = float | str | Operation | None  # None is the time

# A name may start with a digit, as 3PG does.
_TOKEN = re.compile(rf"(?P<number>{NUMBER})(?!\w)|(?P<name>{QUOTED}|\w+)|(?P<sign>\*\*|[<>=!]=|\S)")


@dataclass(frozen=True)
class Formula:
    """`program` holds numbers, names and operations in postfix order."""

    program: tuple[Instruction, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item for item in self.program if isinstance(item, str)))

    @property
    def reads_time(self) -> bool:
        return None in self.program

    def evaluate(
        self, values: Mapping[str, T], time: T | float | None = None, watch: Watch | None = None
    ) -> T:
        """The result for the `values` of its names, at `time`. A formula without either gives a float.

        `watch` is shown each operation with its result.
        """
        stack: list[Any] = []
        for item in self.program:
            if isinstance(item, tuple):
                function, count = item
                stack[-count:] = [_applied(function, stack[-count:])]
                if watch:
                    watch(function, stack[-1])
            else:
                stack.append(values[item] if isinstance(item, str) else time if item is None else item)
        return stack[0]


def _applied(function: Callable[..., Any], arguments: list[Any]) -> Any:
    """Plain numbers follow IEEE 754 as arrays do, where Python would raise an error or turn complex."""
    if all(isinstance(argument, int | float) for argument in arguments):
        with np.errstate(all="ignore"):
            return float(function(*map(np.float64, arguments)))
    return function(*arguments)


def parse_formula(text: str, place: str = "rate", vocabulary: Collection[str] = ARITHMETIC) -> Formula:
    """Read `+ - * / ^`, brackets, numbers, names and the `vocabulary`, or raise `InputError` at `place`.

    A constant part such as `1/0` is an error unless the vocabulary has `inf`.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError.at(place, f"longer than {MAX_CHARACTERS:,} characters", "Shorten the rate law")
    parser = _Parser(text, place, vocabulary)
    parser.comparison(0)
    parser.expect("")
    return Formula(tuple(parser.program))


def name_text(name: str) -> str:
    """`name` as a formula of any vocabulary must spell it."""
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name not in (TIME, *CONSTANTS)
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def substituted(text: str, meaning: Callable[[str], str], time: str = TIME) -> str:
    """`text`, whose vocabulary is `EVERYTHING`, with the `meaning` of each name in its place, and with `time`."""

    def replacement(token: re.Match[str]) -> str:
        is_call = text[token.end() :].lstrip().startswith("(")
        if token.lastgroup != "name" or is_call or token[0] in CONSTANTS:
            return token[0]
        return time if token[0] == TIME else meaning(unquoted(token[0]))

    return _TOKEN.sub(replacement, text)


def factors(text: str) -> list[str]:
    """The terms of a product, each after its `*` or `/`; or none, if `text` is no product."""
    depth, signs = 0, []
    for token in _TOKEN.finditer(text):
        depth += (token[0] == "(") - (token[0] == ")")
        if token.lastgroup == "sign" and not depth and token[0] not in (")", "^", "**"):
            signs.append(token)
    if any(sign[0] not in ("*", "/") for sign in signs):
        return []
    cuts = [0, *(sign.start() for sign in signs), len(text)]
    return [("* " * (not start) + text[start:end]).strip() for start, end in pairwise(cuts)]


def quotient(text: str, name: str) -> str | None:
    """`text` over `name`, if it is a product with that as a factor."""
    if (factor := f"* {name_text(name)}") not in (terms := factors(text)):
        return None
    terms.remove(factor)
    return " ".join(["1", *terms]).removeprefix("1 * ")


class _Parser:
    """Recursive descent, with powers binding tighter than signs: -x^2 is -(x^2)."""

    def __init__(self, text: str, place: str, vocabulary: Collection[str]) -> None:
        found = [(token.lastgroup, token[0], token.start()) for token in _TOKEN.finditer(text)]
        self.tokens = [("end", "", len(text)), *reversed(found)]
        self.place, self.vocabulary = place, vocabulary
        self.program: list[Instruction] = []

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

    def comparison(self, depth: int) -> None:
        self.sum(depth)
        if sign := self.take(*(sign for sign in COMPARISONS if sign in self.vocabulary)):
            self.sum(depth)
            self.apply(COMPARISONS[sign], 2)

    def sum(self, depth: int) -> None:
        self.product(depth)
        while sign := self.take("+", "-"):
            self.product(depth)
            self.apply(OPERATORS[sign], 2)

    def product(self, depth: int) -> None:
        self.power(depth)
        while sign := self.take("*", "/"):
            self.power(depth)
            self.apply(OPERATORS[sign], 2)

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
            self.apply(np.power, 2)

    def atom(self, depth: int) -> None:
        kind, text, _ = self.tokens[-1]
        if kind not in ("number", "name") and text != "(":
            raise self.unexpected("a number or a name")
        self.tokens.pop()
        if text == "(":
            self.comparison(depth + 1)
            self.expect(")")
        elif kind == "number":
            self.constant(float(text))
        elif self.take("("):
            self.call(text, depth + 1)
        elif text in self.vocabulary and text in (TIME, *CONSTANTS):
            self.program.append(CONSTANTS.get(text))
        else:
            self.program.append(unquoted(text))

    def call(self, name: str, depth: int) -> None:
        if name.lower() not in FUNCTIONS or name.lower() not in self.vocabulary:
            known = [word for word in FUNCTIONS if word in self.vocabulary]
            remedy = did_you_mean(name, known, f"Put * before the bracket, or use {listing(known, 12)}")
            raise self.error(f"{shown(name)} is not a function that can be used here", remedy)
        function, count = FUNCTIONS[name.lower()], 1
        self.comparison(depth)
        while count < function.most and self.take(","):
            self.comparison(depth)
            count += 1
        self.expect("," if count < function.least else ")")
        self.apply(function.apply, count)

    def apply(self, function: Callable[..., Any], count: int) -> None:
        """Constants are worked out at once, so that `1/0` is the reader's error and not the solver's."""
        arguments = [item for item in self.program[-count:] if isinstance(item, float)]
        if function is operator.truediv and self.program[-1] == 0 and "inf" not in self.vocabulary:
            raise self.error("divides by zero", "Correct the denominator")
        if len(arguments) < count:
            self.program.append((function, count))
            return
        del self.program[-count:]
        self.constant(float(_applied(function, arguments)))

    def constant(self, value: float) -> None:
        if not isfinite(value) and "inf" not in self.vocabulary:
            raise self.error("a constant part is infinite or undefined", "Correct its numbers")
        self.program.append(value)
