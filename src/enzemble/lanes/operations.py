"""The instruction set."""

from enum import IntEnum
from typing import Any


class Op(IntEnum):
    ADD = 0
    SUB = 1
    MUL = 2
    DIV = 3
    MUL_ADD = 4  # a b + c
    MUL_SUB = 5  # c - a b
    MAX = 6
    MIN = 7
    ABS = 8
    SELECT = 9  # b where a > 0, else c
    SQRT = 10
    EXP = 11
    LOG = 12
    NORMAL_TO_EXPONENTIAL = 13  # -ln Φ(-a)
    COPY = 14
    INPUT = 15
    CALL = 16  # the machine code whose address stands in place of the result
    FLOOR = 17
    SIN = 18
    COS = 19
    TAN = 20
    ASIN = 21
    ACOS = 22
    ATAN = 23
    SINH = 24
    COSH = 25
    TANH = 26
    ASINH = 27
    ACOSH = 28
    ATANH = 29
    TGAMMA = 30


FROM_C = tuple(op for op in Op if op >= Op.FLOOR)  # each is the C library's function of its name
COSTLY = frozenset({Op.EXP, Op.LOG, Op.NORMAL_TO_EXPONENTIAL, *FROM_C})
OPERANDS: dict[Any, int] = (
    dict.fromkeys([*COSTLY, Op.ABS, Op.SQRT, Op.COPY], 1)
    | dict.fromkeys([Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MAX, Op.MIN], 2)
    | dict.fromkeys([Op.MUL_ADD, Op.MUL_SUB, Op.SELECT], 3)
)
