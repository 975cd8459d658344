"""Nodes of a graph as the formulas of SBML."""

from collections.abc import Mapping
from math import copysign, isfinite, isnan

import libsbml

from enzemble.errors import InputError
from enzemble.lanes.graph import TRIGONOMETRIC, Node, Value
from enzemble.lanes.operations import Op

_FUNCTIONS = {
    Op.ADD: libsbml.AST_PLUS,
    Op.SUB: libsbml.AST_MINUS,
    Op.MUL: libsbml.AST_TIMES,
    Op.DIV: libsbml.AST_DIVIDE,
    Op.MAX: libsbml.AST_FUNCTION_MAX,
    Op.MIN: libsbml.AST_FUNCTION_MIN,
    Op.ABS: libsbml.AST_FUNCTION_ABS,
    Op.EXP: libsbml.AST_FUNCTION_EXP,
    Op.LOG: libsbml.AST_FUNCTION_LN,
    Op.FLOOR: libsbml.AST_FUNCTION_FLOOR,
    **{
        Op[name.replace("arc", "a").upper()]: getattr(libsbml, f"AST_FUNCTION_{name.upper()}")
        for name in TRIGONOMETRIC
    },
}


def formula(value: Value, symbols: Mapping[Node, str]) -> libsbml.ASTNode:
    """`value`, in terms of the nodes that have `symbols`."""
    if not isinstance(value, Node):
        return number(value)
    return symbol(symbols[value]) if value in symbols else expanded(value, symbols)


def expanded(value: Value, symbols: Mapping[Node, str]) -> libsbml.ASTNode:
    """The last operation of `value`, even if that has a symbol."""
    if not isinstance(value, Node) or value.op == Op.INPUT:
        return formula(value, symbols)
    first, *rest = (formula(operand, symbols) for operand in value.operands)
    if value.op == Op.SELECT:
        test = apply(libsbml.AST_RELATIONAL_GT, first, number(0.0))
        return apply(libsbml.AST_FUNCTION_PIECEWISE, rest[0], test, rest[1])
    if value.op == Op.SQRT:
        return apply(libsbml.AST_FUNCTION_ROOT, number(2.0), first)
    if value.op == Op.TGAMMA:
        return apply(libsbml.AST_FUNCTION_FACTORIAL, apply(libsbml.AST_MINUS, first, number(1.0)))
    if value.op not in _FUNCTIONS:
        fault = f"SBML has no function for the operation {value.op.name.lower()}"
        raise InputError.at("export", fault, "Write the model's formulas without it")
    return apply(_FUNCTIONS[value.op], first, *rest)


def symbol(identifier: str, kind: int = libsbml.AST_NAME) -> libsbml.ASTNode:
    node = libsbml.ASTNode(kind)
    node.setName(identifier)
    return node


def number(value: float, units: str = "dimensionless") -> libsbml.ASTNode:
    if not isfinite(value):  # which as a constant can have no units
        return apply(
            libsbml.AST_DIVIDE, number(0.0 if isnan(value) else copysign(1.0, value), units), number(0.0)
        )
    node = libsbml.ASTNode(libsbml.AST_REAL)
    node.setValue(float(value))
    node.setUnits(units)
    return node


def apply(function: int, *operands: libsbml.ASTNode) -> libsbml.ASTNode:
    node = libsbml.ASTNode(function)
    for operand in operands:
        node.addChild(operand)
    return node


def times(*factors: libsbml.ASTNode) -> libsbml.ASTNode:
    return apply(libsbml.AST_TIMES, *factors)
