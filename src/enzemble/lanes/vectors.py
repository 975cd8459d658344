"""Each operation as LLVM code on a vector of lanes.

The vectors are explicit because LLVM will not vectorise a loop whose result may overwrite an operand, and
because Numba has no vector exponential or logarithm.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from enzemble.lanes.operations import FROM_C, Op

LANES = 32
_intrinsic: Callable[[Any], Callable[..., None]] = intrinsic  # Numba supplies the first argument
_REALS, _INTEGERS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_LN2_HEAD, _LN2_TAIL = 0.693147180369123816490, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits


def _real(value: Any, kind: Any = _REALS) -> Any:
    return ir.Constant(kind, [float(value)] * kind.count) if isinstance(value, int | float) else value


def _integer(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


def _call(code: Any, name: str, *operands: Any) -> Any:
    kind = next(operand.type for operand in operands if isinstance(operand, ir.Value))
    signature = ir.FunctionType(kind, [kind] * len(operands))
    function = cgutils.get_or_insert_function(code.module, signature, f"llvm.{name}.v{kind.count}f64")
    return code.call(function, [_real(operand) for operand in operands])


def _choose(code: Any, a: Any, relation: str, b: Any, then: Any, otherwise: Any) -> Any:
    return code.select(code.fcmp_ordered(relation, a, _real(b, a.type)), _real(then), _real(otherwise))


def _polynomial(code: Any, x: Any, coefficients: Sequence[float]) -> Any:
    result = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        result = _call(code, "fmuladd", result, x, coefficient)
    return result


def _exp(code: Any, x: Any) -> Any:
    x = _choose(code, x, ">", 709, 709, _choose(code, x, "<", -700, -700, x))
    shifted = _call(code, "fmuladd", x, 1 / math.log(2), _ROUNDER)
    twos = code.fsub(shifted, _real(_ROUNDER))
    rest = _call(code, "fmuladd", twos, -_LN2_TAIL, _call(code, "fmuladd", twos, -_LN2_HEAD, x))
    scale = code.shl(code.add(code.bitcast(shifted, _INTEGERS), _integer(1023)), _integer(52))
    series = _polynomial(code, rest, [1 / math.factorial(k) for k in range(13)])
    return code.fmul(series, code.bitcast(scale, _REALS))


def _log(code: Any, x: Any) -> Any:
    bits = code.bitcast(x, _INTEGERS)
    twos = code.ashr(code.sub(bits, _integer(int(np.float64(0.5**0.5).view(np.int64)))), _integer(52))
    mantissa = code.bitcast(code.sub(bits, code.shl(twos, _integer(52))), _REALS)
    s = code.fdiv(code.fsub(mantissa, _real(1)), code.fadd(mantissa, _real(1)))
    series = code.fmul(s, _polynomial(code, code.fmul(s, s), [2 / (2 * k + 1) for k in range(10)]))
    result = _call(code, "fmuladd", code.sitofp(twos, _REALS), math.log(2), series)
    return _choose(code, x, "<", math.inf, _choose(code, x, ">=", 0, result, math.nan), x)


def _normal_to_exponential(code: Any, z: Any) -> Any:
    # Φ(-a) exp(a²/2) (a + 4) is smooth in t = (a - 4) / (a + 4): degree 18 leaves errors near 1e-13.
    def smooth(t: np.ndarray) -> np.ndarray:
        sizes = 4 * (1 + t) / (1 - t)
        return np.array([math.erfc(a / 2**0.5) / 2 * math.exp(a * a / 2) * (a + 4) for a in sizes])

    fitted = np.polynomial.Chebyshev.interpolate(smooth, 18, domain=(-1, 0.8))
    coefficients = [float(c) for c in fitted.convert(kind=np.polynomial.Polynomial).coef]
    inverse = code.fdiv(_real(1), code.fadd(_call(code, "fabs", z), _real(4)))
    scaled = code.fmul(inverse, _polynomial(code, _call(code, "fmuladd", inverse, -8, 1), coefficients))
    half_square = code.fmul(code.fmul(z, z), _real(0.5))
    tail = code.fmul(scaled, _exp(code, code.fneg(half_square)))
    logarithm = _log(code, _choose(code, z, ">", 0, scaled, code.fsub(_real(1), tail)))
    near_zero = code.fmul(tail, _polynomial(code, tail, [1, 1 / 2, 1 / 3]))
    below = _choose(code, tail, "<", 1e-4, near_zero, code.fneg(logarithm))
    return _choose(code, z, ">", 0, code.fsub(half_square, logarithm), below)


def _from_c(name: str) -> Callable[..., Any]:
    def lane_by_lane(code: Any, a: Any, b: Any, c: Any) -> Any:
        real, row = ir.DoubleType(), cgutils.alloca_once(code, _REALS)
        function = cgutils.get_or_insert_function(code.module, ir.FunctionType(real, [real]), name)
        code.store(a, row)
        with cgutils.for_range(code, cgutils.intp_t(LANES)) as loop:
            lane = code.gep(code.bitcast(row, real.as_pointer()), [loop.index])
            code.store(code.call(function, [code.load(lane)]), lane)
        return code.load(row)

    return lane_by_lane


# Those that are not `COSTLY` also serve vectors of another length.
MEANING: dict[Op, Callable[..., Any]] = {
    Op.ADD: lambda code, a, b, c: code.fadd(a, b),
    Op.SUB: lambda code, a, b, c: code.fsub(a, b),
    Op.MUL: lambda code, a, b, c: code.fmul(a, b),
    Op.DIV: lambda code, a, b, c: code.fdiv(a, b),
    Op.MUL_ADD: lambda code, a, b, c: _call(code, "fmuladd", a, b, c),
    Op.MUL_SUB: lambda code, a, b, c: _call(code, "fmuladd", code.fneg(a), b, c),
    Op.MAX: lambda code, a, b, c: _choose(code, a, ">", b, a, b),
    Op.MIN: lambda code, a, b, c: _choose(code, a, "<", b, a, b),
    Op.ABS: lambda code, a, b, c: _call(code, "fabs", a),
    Op.SELECT: lambda code, a, b, c: _choose(code, a, ">", 0, b, c),
    Op.SQRT: lambda code, a, b, c: _call(code, "sqrt", a),
    Op.EXP: lambda code, a, b, c: _exp(code, a),
    Op.LOG: lambda code, a, b, c: _log(code, a),
    Op.NORMAL_TO_EXPONENTIAL: lambda code, a, b, c: _normal_to_exponential(code, a),
    Op.COPY: lambda code, a, b, c: a,
    **{op: _from_c(op.name.lower()) for op in FROM_C},
}


@_intrinsic
def perform(typing_context: Any, registers: Any, op: Any, result: Any, a: Any, b: Any, c: Any) -> Any:
    """`registers[result] = op(registers[a], registers[b], registers[c])`, on rows of `LANES` numbers.

    A `CALL` may leave out all but the first `a` lanes.
    """

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, code, arguments[0]).data
        rows = code.bitcast(data, _REALS.as_pointer())
        target, *sources = (code.gep(rows, [row]) for row in arguments[2:])
        done = code.append_basic_block()
        switch = code.switch(arguments[1], done)
        for case, meaning in MEANING.items():
            block = code.append_basic_block()
            switch.add_case(ir.Constant(arguments[1].type, int(case)), block)
            code.position_at_end(block)
            code.store(meaning(code, *(code.load(source, align=8) for source in sources)), target, align=8)
            code.branch(done)
        block = code.append_basic_block()
        switch.add_case(ir.Constant(arguments[1].type, int(Op.CALL)), block)
        code.position_at_end(block)
        stretch = ir.FunctionType(ir.VoidType(), [data.type, arguments[3].type])
        code.call(code.inttoptr(arguments[2], stretch.as_pointer()), [data, arguments[3]])
        code.branch(done)
        code.position_at_end(done)
        return context.get_dummy_value()

    return types.none(registers, *[types.int64] * 5), generate


@_intrinsic
def copy_lanes(typing_context: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """Copy `LANES` numbers between contiguous arrays, from and to flat positions."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        def address(i: int) -> Any:
            data = context.make_array(signature.args[i])(context, code, arguments[i]).data
            return code.bitcast(code.gep(data, [arguments[i + 1]]), _REALS.as_pointer())

        code.store(code.load(address(0), align=8), address(2), align=8)
        return context.get_dummy_value()

    return types.none(source, types.int64, target, types.int64), generate


@_intrinsic
def add_rows(
    typing_context: Any,
    rows: Any,
    weights: Any,
    start: Any,
    stop: Any,
    source: Any,
    factor: Any,
    target: Any,
    row: Any,
    first: Any,
) -> Any:
    """`target[row] += factor · weights[start:stop] @ source[rows[start:stop]]`, on `LANES` columns from the `first`."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        rows, weights, source, target = (
            context.make_array(signature.args[i])(context, code, arguments[i]) for i in (0, 1, 4, 6)
        )
        width = code.extract_value(source.shape, 1)

        def address(array: Any, row: Any) -> Any:
            place = code.gep(array.data, [code.add(code.mul(row, width), arguments[8])])
            return code.bitcast(place, _REALS.as_pointer())

        def add(place: Any, weight: Any, lanes: Any) -> None:
            zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
            weight = code.insert_element(_real(0), weight, ir.IntType(32)(0))
            terms = (
                code.shuffle_vector(weight, weight, zeros),
                code.load(lanes, align=8),
                code.load(place, align=8),
            )
            code.store(_call(code, "fmuladd", *terms), place, align=8)

        code.store(_real(0), sums := cgutils.alloca_once(code, _REALS))
        with cgutils.for_range(code, arguments[3], arguments[2]) as loop:
            weight, own = (code.load(code.gep(array.data, [loop.index])) for array in (weights, rows))
            add(sums, weight, address(source, own))
        add(address(target, arguments[7]), arguments[5], sums)
        return context.get_dummy_value()

    whole = types.int64
    return types.none(rows, weights, whole, whole, source, types.float64, target, whole, whole), generate
