"""Stretches of a tape as machine code, which keeps in the processor what the interpreter stores and loads.

Each stretch is a loop over the lanes in use, one hardware vector at a time. The `COSTLY` operations stay with the
interpreter, where all lanes at once hide their latency.
"""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba.core.registry import cpu_target

from enzemble.lanes.operations import COSTLY, OPERANDS, Op
from enzemble.lanes.vectors import LANES, MEANING

SHORTEST, LONGEST = 4, 64  # a longer stretch uses more memory than the nearest cache holds
_, _PROCESSOR, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
_WIDTH = 8 if "+avx512f" in _FEATURES else 4
_VECTOR = ir.VectorType(ir.DoubleType(), _WIDTH)

_Stretch = list[list[int]]


class Compiled(NamedTuple):
    """`tape` calls the code that `engine` owns."""

    tape: np.ndarray
    engine: Any


def seconds_for(tape: np.ndarray) -> float:
    """About how long `compiled` takes."""
    return 0.02 + 5e-5 * len(tape)


def compiled(tape: np.ndarray, result_rows: np.ndarray) -> Compiled:
    stretches, needed, functions = list(_stretches(tape)), set(result_rows.tolist()), {}
    for number, stretch in reversed(list(enumerate(stretches))):
        lasting = _last_needed(stretch, needed)
        if len(stretch) >= SHORTEST:
            functions[number] = _function(f"stretch{number}", stretch, lasting)
    engine = _engine("\n".join([_operations(), *functions.values()]))
    steps: _Stretch = []
    for number, stretch in enumerate(stretches):
        is_compiled = number in functions
        steps += (
            [[Op.CALL, engine.get_function_address(f"stretch{number}"), 0, 0, 0]] if is_compiled else stretch
        )
    return Compiled(np.array(steps, np.int64).reshape(-1, 5), engine)


def _stretches(tape: np.ndarray) -> Iterator[_Stretch]:
    for is_costly, group in groupby(tape.tolist(), lambda step: step[0] in COSTLY):
        steps = list(group)
        count = len(steps) if is_costly else -(-len(steps) // LONGEST)
        for i in range(count):
            yield steps[i * len(steps) // count : (i + 1) * len(steps) // count]


def _last_needed(stretch: _Stretch, needed: set[int]) -> set[int]:
    """The steps whose results outlive the stretch. The rows `needed` after it become those needed before."""
    last = {step[1]: i for i, step in enumerate(stretch)}
    lasting = {i for row, i in last.items() if row in needed}
    for op, row, *operands in reversed(stretch):
        needed.discard(row)
        needed.update(operands[: OPERANDS[op]])
    return lasting


def _function(name: str, stretch: _Stretch, lasting: set[int]) -> str:
    """As text, since llvmlite's builder makes several Python objects for each step."""
    vector, per_row = str(_VECTOR), LANES // _WIDTH
    lines = [
        f"define void @{name}(ptr %registers, i64 %count) nounwind {{\nstart:\nbr label %loop\nloop:",
        f"%i = phi i64 [0, %start], [%next, %loop]\n%lanes = getelementptr {vector}, ptr %registers, i64 %i",
    ]
    held: dict[int, str] = {}
    for i, (op, target, *rows) in enumerate(stretch):
        for row in (rows := rows[: OPERANDS[op]]):
            if row not in held:
                held[row] = f"{vector} %in{row}"
                lines.append(f"%from{row} = getelementptr {vector}, ptr %lanes, i64 {row * per_row}")
                lines.append(f"%in{row} = load {vector}, ptr %from{row}, align 8")
        lines.append(f"%v{i} = call {vector} @op{op}({', '.join([held[row] for row in rows])})")
        held[target] = f"{vector} %v{i}"
        if i in lasting:
            lines.append(f"%to{i} = getelementptr {vector}, ptr %lanes, i64 {target * per_row}")
            lines.append(f"store {held[target]}, ptr %to{i}, align 8")
    lines.append(
        f"%next = add i64 %i, 1\n%done = mul i64 %next, {_WIDTH}\n%more = icmp slt i64 %done, %count"
    )
    return "\n".join([*lines, "br i1 %more, label %loop, label %end\nend:\nret void\n}"])


@cache
def _operations() -> str:
    module = ir.Module()
    for op in MEANING.keys() - COSTLY:
        function = ir.Function(module, ir.FunctionType(_VECTOR, [_VECTOR] * OPERANDS[op]), f"op{op}")
        function.linkage = "internal"
        function.attributes.add("alwaysinline")
        code = ir.IRBuilder(function.append_basic_block())
        code.ret(MEANING[op](code, *[*function.args, None, None][:3]))
    return str(module)


def _engine(source: str) -> Any:
    """For the processor that Numba compiled the interpreter for, so that both round alike.

    Optimising would take three times as long, for code that is a tenth faster.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        _PROCESSOR, _FEATURES, opt=0, jit=True
    )
    module, passes = llvm.parse_assembly(source), llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(0)))
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine
