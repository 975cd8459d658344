"""SBML's math as text in the language of `model.formula`, with each defined function written out."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import libsbml

from enzemble.formats.foreign.sbml.units import AVOGADRO
from enzemble.formats.foreign.source import MAX_DEPTH
from enzemble.model.equation import unquoted
from enzemble.model.formula import MAX_CHARACTERS, TIME, name_text
from enzemble.model.functions import FUNCTIONS

MAX_TERMS = 200_000
COMPARISON, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly each binds

_CONSTANTS = {
    libsbml.AST_CONSTANT_E: math.e,
    libsbml.AST_CONSTANT_PI: math.pi,
    libsbml.AST_CONSTANT_TRUE: 1.0,
    libsbml.AST_CONSTANT_FALSE: 0.0,
    libsbml.AST_NAME_AVOGADRO: AVOGADRO,
}
_COMPARISONS = {"eq": "==", "neq": "!=", "lt": "<", "leq": "<=", "gt": ">", "geq": ">="}
_RECIPROCALS = {"sec": "cos", "csc": "sin", "cot": "tan", "sech": "cosh", "csch": "sinh", "coth": "tanh"}
_TRUNCATED = "piecewise(floor({0} / {1}), {0} / {1} >= 0, ceil({0} / {1}))"
# What the language has no word for, by name and number of arguments.
_TEMPLATES = {
    **{(name, 1): f"(1 / {other}({{0}}))" for name, other in _RECIPROCALS.items()},
    **{(f"arc{name}", 1): f"arc{other}(1 / {{0}})" for name, other in _RECIPROCALS.items()},
    **{(name, 1): "({0} != 0)" for name in ("and", "or", "xor")},
    **{(name, 1): "{0}" for name in ("min", "max", "piecewise")},
    ("and", 0): "1",
    ("or", 0): "0",
    ("xor", 0): "0",
    ("ceiling", 1): "ceil({0})",
    ("implies", 2): "or(not({0}), {1})",
    ("log", 1): "log10({0})",
    ("log", 2): "log({1}, {0})",
    ("root", 1): "sqrt({0})",
    ("root", 2): "root({1}, {0})",
    ("quotient", 2): _TRUNCATED,
    ("rem", 2): f"({{0}} - {{1}} * {_TRUNCATED})",
}


class Expression(NamedTuple):
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        """The text as an operand that must bind at least so tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


def number(value: float) -> Expression:
    text = repr(float(value)).removesuffix(".0")
    return Expression(text, SUM if text.startswith("-") else ATOM)


class Translator:
    """Counts the `terms` written for one model, and the `delays`, which are written as the present value.

    `rates` has the name that stands for the `rateOf` each id, which is left to be defined.
    """

    def __init__(self, model: libsbml.Model) -> None:
        self.definitions = {item.getId(): item for item in model.getListOfFunctionDefinitions()}
        self.terms = self.delays = 0
        self.rates: dict[str, str] = {}

    def translate(self, node: libsbml.ASTNode, scope: Mapping[str, Expression], depth: int = 0) -> Expression:
        """`scope` has what local names stand for. `ValueError` says why a formula cannot be written."""
        self.terms += 1
        if node is None or depth > 2 * MAX_DEPTH or self.terms > MAX_TERMS:
            raise ValueError("a formula is empty, too long or nested too deeply")
        kind = node.getType()
        if kind == libsbml.AST_NAME_TIME:
            return Expression(TIME)
        if kind in _CONSTANTS or node.isNumber():
            return number(_CONSTANTS.get(kind, node.getValue()))
        name = node.getCharacter() if node.isOperator() else node.getName()
        if node.isName():
            return scope.get(name) or Expression(name_text(name or ""))
        parts = [self.translate(node.getChild(i), scope, depth + 1) for i in range(node.getNumChildren())]
        if sum(len(part.text) for part in parts) > MAX_CHARACTERS:
            raise ValueError(f"a formula is too long, at more than {MAX_CHARACTERS:,} characters")
        if kind == libsbml.AST_FUNCTION_DELAY and parts:
            self.delays += 1
            return parts[0]
        if kind == libsbml.AST_FUNCTION_RATE_OF and len(parts) == 1:
            key = unquoted(parts[0].text)
            return Expression(name_text(self.rates.setdefault(key, f"d{key}/dt")))
        if not node.isUserFunction():
            # A node keeps the spelling that it was parsed from, such as sqrt for a root.
            return built_in(name if node.isOperator() else libsbml.ASTNode(kind).getName() or "", parts)
        if (definition := self.definitions.get(name)) is None:
            raise ValueError(f"the function {name!r} is not supported")
        if definition.getNumArguments() != len(parts):
            raise ValueError(f"the function {name!r} takes {definition.getNumArguments()} arguments")
        arguments = {definition.getArgument(i).getName(): part for i, part in enumerate(parts)}
        return self.translate(definition.getBody(), arguments, depth + 1)


def built_in(name: str, parts: Sequence[Expression]) -> Expression:
    count = len(parts)
    if name in ("+", "*") and count < 2:
        return parts[0] if parts else number(name == "*")
    if name == "-" and count == 1:
        return Expression(f"-{parts[0].within(POWER)}", SUM)
    if name in ("+", "*") or (name in ("-", "/") and count == 2):
        binding = SUM if name in "+-" else PRODUCT
        rest = (part.within(binding + 1) for part in parts[1:])
        return Expression(f" {name} ".join([parts[0].within(binding), *rest]), binding)
    if name in ("^", "power") and count == 2:
        return Expression("^".join(part.within(ATOM) for part in parts), POWER)
    if name in _COMPARISONS and count > 1:
        tests = [f"{a.within(SUM)} {_COMPARISONS[name]} {b.within(SUM)}" for a, b in pairwise(parts)]
        return Expression(tests[0], COMPARISON) if count == 2 else Expression(f"and({', '.join(tests)})")
    if name == "root" and count == 2 and parts[0].text == "2":
        return Expression(f"sqrt({parts[1].text})")
    if (name, count) in _TEMPLATES:
        return Expression(_TEMPLATES[name, count].format(*(part.within(ATOM) for part in parts)))
    if name in FUNCTIONS and FUNCTIONS[name].least <= count <= FUNCTIONS[name].most:
        return Expression(f"{name}({', '.join(part.text for part in parts)})")
    raise ValueError(f"the function {name!r} of {count} arguments is not supported")
