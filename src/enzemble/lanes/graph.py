"""Arithmetic on symbols, recorded as a graph in which equal expressions are one node."""

import math
from collections.abc import Callable, Collection, Iterable
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from enzemble.lanes.operations import Op

Value: TypeAlias = "Node | float"


class Graph:
    """Owns nodes. Every input has a `kind`, a bit that all nodes computed from it inherit."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self.branches: set[Node] = set()

    def input(self, kind: int) -> "Node":
        node = self._nodes[len(self._nodes),] = Node(self, Op.INPUT, (), kind, len(self._nodes))
        return node

    def inputs(self, count: int, kind: int) -> list["Node"]:
        return [self.input(kind) for _ in range(count)]

    def apply(self, op: Op, *operands: Value) -> "Node":
        key = (op, *operands)
        node = self._nodes.get(key)
        if node is None:
            kinds = 0
            for operand in operands:
                if type(operand) is Node:
                    kinds |= operand.kinds
            node = self._nodes[key] = Node(self, op, operands, kinds, len(self._nodes))
        return node


class Node:
    """One number per lane. `order` grows from operands to results."""

    __slots__ = ("graph", "kinds", "op", "operands", "order")

    def __init__(self, graph: Graph, op: Op, operands: tuple[Value, ...], kinds: int, order: int) -> None:
        self.graph, self.op, self.operands, self.kinds, self.order = graph, op, operands, kinds, order

    def _commuting(self, op: Op, other: Value) -> "Node":
        if type(other) is Node and other.order < self.order:
            return self.graph.apply(op, other, self)
        return self.graph.apply(op, self, other)

    def __add__(self, other: Value) -> Value:
        return self if other == 0 else self._commuting(Op.ADD, other)

    def __mul__(self, other: Value) -> Value:
        return 0.0 if other == 0 else self if other == 1 else self._commuting(Op.MUL, other)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Value) -> Value:
        return self if other == 0 else 0.0 if other is self else self.graph.apply(Op.SUB, self, other)

    def __rsub__(self, other: float) -> Value:
        return self.graph.apply(Op.SUB, other, self)

    def __neg__(self) -> Value:
        return 0.0 - self

    def __pos__(self) -> Value:
        return self

    def __abs__(self) -> Value:
        return self.graph.apply(Op.ABS, self)

    def __truediv__(self, other: Value) -> Value:
        if isinstance(other, Node):
            return 1.0 if other is self else self.graph.apply(Op.DIV, self, other)
        return self * (1 / other if other else math.inf)

    def __rtruediv__(self, other: float) -> Value:
        return 0.0 if other == 0 else self.graph.apply(Op.DIV, other, self)

    def __pow__(self, exponent: Value) -> Value:
        if isinstance(exponent, Node) or exponent % 1:
            return exp(exponent * log(self))
        if exponent <= 0:
            return 1 / self**-exponent if exponent else 1.0
        half = self ** (exponent // 2)
        return half * half * (self if exponent % 2 else 1.0)

    def __rpow__(self, base: float) -> Value:
        return exp(self * log(base))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Value:
        with np.errstate(all="ignore"):
            return _UFUNCS[ufunc.__name__](*(x if isinstance(x, Node) else float(x) for x in operands))

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Value:
        """`np.where`, for which any number but 0 is true."""
        if function is not np.where:
            return NotImplemented
        test, then, otherwise = (x if isinstance(x, Node) else float(x) for x in operands)
        return branch(abs(test), then, otherwise)


def _function(op: Op, on_numbers: Callable[..., float]) -> Callable[..., Value]:
    def apply(*operands: Value) -> Value:
        for operand in operands:
            if isinstance(operand, Node):
                return operand.graph.apply(op, *operands)
        return float(on_numbers(*operands))

    return apply


exp = _function(Op.EXP, np.exp)
log = _function(Op.LOG, np.log)
sqrt = _function(Op.SQRT, np.sqrt)
maximum = _function(Op.MAX, max)
minimum = _function(Op.MIN, min)
normal_to_exponential = _function(Op.NORMAL_TO_EXPONENTIAL, lambda z: -math.log(math.erfc(z / 2**0.5) / 2))
floor = _function(Op.FLOOR, np.floor)
TRIGONOMETRIC = {
    name: _function(Op[name.replace("arc", "a").upper()], getattr(np, name))
    for stem in ("sin", "cos", "tan")
    for name in (stem, f"{stem}h", f"arc{stem}", f"arc{stem}h")
}


def branch(test: Value, then: Value, otherwise: Value) -> Value:
    """`where_positive`, where the side that is not taken may be undefined without spoiling a derivative."""
    result = where_positive(test, then, otherwise)
    if isinstance(test, Node) and isinstance(result, Node) and result.op == Op.SELECT:
        test.graph.branches.add(result)
    return result


def _power(base: Value, exponent: Value) -> Value:
    """As C's `pow`, also for a base of zero, and for a negative one with a whole exponent."""
    if not isinstance(exponent, Node) and abs(exponent) <= 64 and not exponent % 1:
        return base**exponent
    parity = exponent - 2 * floor(0.5 * exponent)
    sign = where_positive(parity, where_positive(abs(parity - 1), math.nan, -1.0), 1.0)
    size = exp(exponent * log(abs(base)))
    at_zero = where_positive(exponent, 0.0, where_positive(-exponent, math.inf, 1.0))
    # Adding the base passes on a NaN.
    return branch(abs(base), size * where_positive(base, 1.0, sign), at_zero + base)


_UFUNCS: dict[str, Callable[..., Value]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "power": _power,
    "negative": lambda a: -a,
    "absolute": abs,
    "exp": exp,
    "log": lambda a: branch(abs(a), log(a), a - math.inf),
    "sqrt": lambda a: branch(abs(a), sqrt(a), a),  # whose slope at 0 would be infinite
    "floor": floor,
    "ceil": lambda a: -floor(-a),
    "gamma": lambda a: a.graph.apply(Op.TGAMMA, a),
    **TRIGONOMETRIC,
    "maximum": maximum,
    "minimum": minimum,
    "greater": lambda a, b: where_positive(a - b, 1.0, 0.0),
    "less": lambda a, b: where_positive(b - a, 1.0, 0.0),
    "greater_equal": lambda a, b: where_positive(b - a, 0.0, 1.0),
    "less_equal": lambda a, b: where_positive(a - b, 0.0, 1.0),
    "equal": lambda a, b: where_positive(abs(a - b), 0.0, 1.0),
    "not_equal": lambda a, b: where_positive(abs(a - b), 1.0, 0.0),
    "logical_not": lambda a: where_positive(abs(a), 0.0, 1.0),
    "logical_and": lambda a, b: where_positive(minimum(abs(a), abs(b)), 1.0, 0.0),
    "logical_or": lambda a, b: where_positive(maximum(abs(a), abs(b)), 1.0, 0.0),
    "logical_xor": lambda a, b: where_positive(
        abs(a), _UFUNCS["logical_not"](b), where_positive(abs(b), 1.0, 0.0)
    ),
}


def where_positive(test: Value, then: Value, otherwise: Value) -> Value:
    """`then` where `test > 0`; NaN is not positive."""
    if isinstance(test, Node):
        return then if then == otherwise else test.graph.apply(Op.SELECT, test, then, otherwise)
    return then if test > 0 else otherwise


def total(values: Iterable[Value]) -> Value:
    return sum(values, 0.0)


def product(values: Iterable[Value]) -> Value:
    return math.prod(values, start=1.0)


def dot(weights: Iterable[Value], values: Iterable[Value]) -> Value:
    result: Value = 0.0
    for weight, value in zip(weights, values, strict=True):
        result = result - value if weight == -1 else result + weight * value
    return result


def largest(values: Iterable[Value]) -> Value:
    """The largest of some non-negative values, or 0 of none."""
    return reduce(maximum, list(values) or [0.0])


def exprel(x: Value) -> Value:
    """(eˣ - 1) / x, accurate at and near 0."""
    far = abs(x) - 1e-3
    return where_positive(
        far, (exp(x) - 1) / where_positive(far, x, 1.0), 1 + x * (1 / 2 + x * (1 / 6 + x / 24))
    )


def ancestors(results: Iterable[Value], given: Collection[Node] = (), kinds: int = -1) -> list[Node]:
    """The nodes of `kinds` that `results` are computed from, operands first, going no further than `given`.

    The order is depth first, which keeps few values alive at once.
    """
    seen = set(given)
    found: list[Node] = []
    pending: list[tuple[Value, bool]] = [(result, False) for result in results][::-1]
    while pending:
        node, is_ready = pending.pop()
        if type(node) is not Node:
            continue
        if is_ready:
            found.append(node)
        elif node not in seen and node.kinds & kinds:
            seen.add(node)
            pending.append((node, True))
            pending += [(operand, False) for operand in node.operands[::-1]]
    return found


def frontier(results: Iterable[Value], kinds: int) -> list[Node]:
    """The last nodes on the way to `results` that depend on nothing but inputs of `kinds`."""
    results = list(results)
    used = [operand for node in ancestors(results, kinds=~kinds) for operand in node.operands]
    return list(dict.fromkeys(x for x in (*used, *results) if isinstance(x, Node) and not x.kinds & ~kinds))


def under_roots(results: Iterable[Value]) -> set[Node]:
    """The nodes that reach `results` through a root or a logarithm, as in a power that is not whole."""
    return set(ancestors(node.operands[0] for node in ancestors(results) if node.op in (Op.LOG, Op.SQRT)))
