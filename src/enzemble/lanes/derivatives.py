"""Reverse-mode differentiation of a graph, giving more graph."""

import math
from collections.abc import Callable, Iterable, Sequence

from enzemble.lanes.graph import TRIGONOMETRIC, Node, Value, ancestors, exp, log, sqrt, total, where_positive
from enzemble.lanes.operations import Op

_SIN, _COS, _TAN, _SINH, _COSH = (TRIGONOMETRIC[name] for name in ("sin", "cos", "tan", "sinh", "cosh"))
# The slope of y = f(x).
_SLOPES: dict[Op, Callable[[Value, Value], Value]] = {
    Op.FLOOR: lambda x, y: 0.0,
    Op.SIN: lambda x, y: _COS(x),
    Op.COS: lambda x, y: -_SIN(x),
    Op.TAN: lambda x, y: 1 + y * y,
    Op.ASIN: lambda x, y: 1 / sqrt(1 - x * x),
    Op.ACOS: lambda x, y: -1 / sqrt(1 - x * x),
    Op.ATAN: lambda x, y: 1 / (1 + x * x),
    Op.SINH: lambda x, y: _COSH(x),
    Op.COSH: lambda x, y: _SINH(x),
    Op.TANH: lambda x, y: 1 - y * y,
    Op.ASINH: lambda x, y: 1 / sqrt(x * x + 1),
    Op.ACOSH: lambda x, y: 1 / sqrt(x * x - 1),
    Op.ATANH: lambda x, y: 1 / (1 - x * x),
    Op.TGAMMA: lambda x, y: y * _digamma(x),
}


def pull_back(seeds: Iterable[tuple[Value, Value]], variables: Sequence[Node]) -> list[Value]:
    """The gradient of Σ weight·result over `seeds` (result, weight), holding the other `variables` fixed."""
    kinds = 0
    for variable in variables:
        kinds |= variable.kinds
    # Each derivative is kept as a sign and a size, which saves negations.
    gradient: dict[Value, tuple[int, Value]] = {}

    def add(node: Value, sign: int, term: Value) -> None:
        known_sign, known = gradient.get(node, (sign, 0.0))
        if sign == known_sign:
            gradient[node] = sign, known + term
        else:
            gradient[node] = known_sign, known - term

    needed = set()  # whichever side of each branch is taken
    for result, weight in seeds:
        add(result, 1, weight)
        needed.add(result)
    for node in reversed(ancestors(list(gradient), variables, kinds)):
        sign, weight = gradient.get(node, (1, 0.0))
        is_needed, is_square = node in needed, node.op == Op.MUL and node.operands[0] is node.operands[1]
        if is_needed and node not in node.graph.branches:
            needed.update(node.operands[node.op == Op.SELECT :])
        for position, operand in enumerate(node.operands[is_square:]):
            if type(operand) is Node and operand.kinds & kinds:
                turn, term = (1, weight * (2 * operand)) if is_square else _partial(node, position, weight)
                if (
                    not is_needed and term is not weight
                ):  # a weight of 0 must outdo a slope that is not finite
                    term = where_positive(abs(weight), term, 0.0)
                add(operand, sign * turn, term)
    found = (gradient.get(variable, (1, 0.0)) for variable in variables)
    return [size if sign > 0 else -size for sign, size in found]


def sparse_jacobian(results: Sequence[Value], variables: Sequence[Node]) -> list[dict[int, Value]]:
    """For each result, its derivative by each input in `variables` (by index) that it depends on."""
    index = {variable: i for i, variable in enumerate(variables)}
    kinds = 0
    for variable in variables:
        kinds |= variable.kinds
    rows = []
    for result in results:
        used = [node for node in ancestors([result], kinds=kinds) if node in index]
        slopes = pull_back([(result, 1.0)], used)
        rows.append({index[node]: slope for node, slope in zip(used, slopes, strict=True) if slope != 0})
    return rows


def _partial(node: Node, position: int, weight: Value) -> tuple[int, Value]:
    """weight · ∂node/∂operand as a sign and a size."""
    a, b = node.operands[0], node.operands[-1]
    match node.op:
        case Op.MUL:
            return 1, weight * (a if position else b)
        case Op.ADD:
            return 1, weight
        case Op.SUB:
            return 1 - 2 * position, weight
        case Op.DIV if not isinstance(a, Node):
            return -1, weight * (node * node / a)
        case Op.DIV:
            return (-1, weight / b * node) if position else (1, weight / b)
        case Op.EXP:
            return 1, weight * node
        case Op.LOG:
            return 1, weight / a
        case Op.SQRT:
            return 1, 0.5 * weight / node
        case Op.ABS:
            return 1, where_positive(a, weight, -weight)
        case Op.NORMAL_TO_EXPONENTIAL:
            return 1, weight * exp(node - (0.5 * a * a + 0.5 * math.log(2 * math.pi)))
        case Op.SELECT:
            return 1, where_positive(a, weight if position == 1 else 0.0, weight if position == 2 else 0.0)
        case Op.MAX | Op.MIN:
            first_wins = a - b if node.op == Op.MAX else b - a
            return 1, where_positive(first_wins, 0.0 if position else weight, weight if position else 0.0)
    return 1, weight * _SLOPES[node.op](a, node)


def _digamma(x: Value) -> Value:
    """By reflection, recurrence and the asymptotic series (Abramowitz & Stegun 1964, 6.3.5 to 6.3.18)."""
    z = where_positive(x, x, 1 - x)
    s = 1 / (z + 10) ** 2
    series = log(z + 10) - 0.5 / (z + 10) - s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s / 240)))
    return (
        series - total(1 / (z + k) for k in range(10)) - where_positive(x, 0.0, math.pi / _TAN(math.pi * x))
    )
