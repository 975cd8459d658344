"""When an SBML event happens, if that is known before the model is run."""

from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import libsbml

from enzemble.formats.foreign.sbml.description import formula_of
from enzemble.formats.foreign.sbml.mathml import COMPARISON, Expression, built_in

BEFORE, AT, AFTER = range(3)
TRUE, FALSE = "1", "0"
_SIGNS = {
    libsbml.AST_RELATIONAL_GEQ: ">=",
    libsbml.AST_RELATIONAL_GT: ">",
    libsbml.AST_RELATIONAL_LEQ: "<=",
    libsbml.AST_RELATIONAL_LT: "<",
    libsbml.AST_RELATIONAL_EQ: "==",
    libsbml.AST_RELATIONAL_NEQ: "!=",
}
_MIRROR = str.maketrans("<>", "><")
# How a moment must compare with a bound, for `time <sign> bound` to hold just before it, at it and just after it.
_AROUND = {
    ">=": (">", ">=", ">="),
    ">": (">", ">", ">="),
    "<=": ("<=", "<=", "<"),
    "<": ("<=", "<", "<"),
    "==": (FALSE, "==", FALSE),
    "!=": (TRUE, "!=", TRUE),
}

Test = Callable[[str, int], str]  # the formula for a trigger's value around a moment


class Firing(NamedTuple):
    """A trigger turns true at `time`, or if it `is_later` just after, provided that `condition` holds."""

    time: str
    condition: str
    is_later: bool

    def may_meet(self, other: "Firing") -> bool:
        first, second = formula_of(self.time), formula_of(other.time)
        is_open = bool(first.names or second.names)
        return self.is_later == other.is_later and (is_open or first.evaluate({}) == second.evaluate({}))


def is_constant(text: str, changing: Collection[str]) -> bool:
    formula = formula_of(text)
    return not formula.reads_time and not any(name in changing for name in formula.names)


class Trigger:
    """Logic on constants, and on comparisons of one of `clocks` with constants. Any other raises `ValueError`."""

    def __init__(
        self,
        trigger: libsbml.Trigger,
        text_of: Callable[[libsbml.ASTNode], str],
        clocks: Collection[str],
        changing: Collection[str],
    ) -> None:
        self._text_of, self._clocks, self._changing = text_of, clocks, changing
        self._bounds: dict[str, None] = {}
        self.can_lapse = False
        self._was_true, self._test = trigger.getInitialValue(), self._logic(trigger.getMath())

    def firings(self) -> Iterator[Firing]:
        moments = list(dict.fromkeys(["0", *self._bounds]))
        for i, moment in enumerate(moments):
            values = [self._test(moment, side) for side in (BEFORE, AT, AFTER)]
            values[BEFORE] = values[BEFORE] if i else TRUE if self._was_true else FALSE
            is_new = [_compared(moment, "!=" if k else ">", other) for k, other in enumerate(moments[:i])]
            for is_later, (old, new) in enumerate(pairwise(values)):
                if old != new and (condition := _all([*is_new, _folded(f"not({old})"), new])) != FALSE:
                    yield Firing(moment, condition, bool(is_later))

    def _is_fixed(self, node: libsbml.ASTNode) -> bool:
        return is_constant(self._text_of(node), self._changing)

    def _logic(self, node: libsbml.ASTNode) -> Test:
        if self._is_fixed(node):
            text = _folded(f"({self._text_of(node)}) != 0")
            return lambda *_: text
        if node.isLogical():
            name, parts = libsbml.ASTNode(node.getType()).getName(), [*map(self._logic, _children(node))]
            self.can_lapse |= name not in ("and", "or")
        elif sign := _SIGNS.get(node.getType()):
            name, parts = "and", [self._comparison(a, sign, b) for a, b in pairwise(_children(node))]
        else:
            raise _on_states()

        def test(moment: str, side: int) -> str:
            texts = [part(moment, side) for part in parts]
            if name == "and":
                return _all(texts)
            return _folded(built_in(name, [Expression(text, COMPARISON) for text in texts]).text)

        return test

    def _comparison(self, left: libsbml.ASTNode, sign: str, right: libsbml.ASTNode) -> Test:
        if self._is_fixed(left):
            left, sign, right = right, sign.translate(_MIRROR), left
        if not self._is_fixed(right):
            raise _on_states()
        if self._is_fixed(left):
            text = _compared(self._text_of(left), sign, self._text_of(right))
            return lambda *_: text
        sign, bound = self._solved(left, sign, self._text_of(right))
        self._bounds[bound] = None
        self.can_lapse |= sign not in (">", ">=")
        return lambda moment, side: _compared(moment, _AROUND[sign][side], bound)

    def _solved(self, node: libsbml.ASTNode, sign: str, bound: str) -> tuple[str, str]:
        """`node <sign> bound` with the clock alone on the left."""
        if self._text_of(node) in self._clocks:
            return sign, _folded(bound)
        children, kind = _children(node), node.getType()
        moving = [i for i, child in enumerate(children) if not self._is_fixed(child)]
        if len(moving) != 1:
            raise _on_states()
        inner = children.pop(moving[0])
        others = [f"({self._text_of(child)})" for child in children]
        is_scaled = all(child.isNumber() and child.getValue() > 0 for child in children)
        if kind == libsbml.AST_PLUS:
            return self._solved(inner, sign, " - ".join([f"({bound})", *others]))
        if kind == libsbml.AST_MINUS and others and not moving[0]:
            return self._solved(inner, sign, f"({bound}) + {others[0]}")
        if kind == libsbml.AST_MINUS:
            return self._solved(inner, sign.translate(_MIRROR), f"{''.join(others)} - ({bound})")
        if kind == libsbml.AST_TIMES and is_scaled:
            return self._solved(inner, sign, " / ".join([f"({bound})", *others]))
        if kind == libsbml.AST_DIVIDE and is_scaled and not moving[0]:
            return self._solved(inner, sign, f"({bound}) * {others[0]}")
        raise _on_states()


def _on_states() -> ValueError:
    return ValueError("events that depend on the model's state, or repeat, are not supported")


def _children(node: libsbml.ASTNode) -> list[libsbml.ASTNode]:
    return [node.getChild(i) for i in range(node.getNumChildren())]


def _folded(text: str) -> str:
    formula = formula_of(text)
    return text if formula.names else repr(float(formula.evaluate({}))).removesuffix(".0")


def _compared(first: str, sign: str, second: str) -> str:
    if sign in (TRUE, FALSE):
        return sign
    return _folded(f"0 {sign} 0" if first == second else f"({first}) {sign} ({second})")


def _all(tests: list[str]) -> str:
    open_tests = [test for test in dict.fromkeys(tests) if test != TRUE]
    if FALSE in open_tests:
        return FALSE
    return f"and({', '.join(open_tests)})" if len(open_tests) > 1 else "".join(open_tests) or TRUE
