"""A graph laid out as a tape of instructions on registers, ready to run on batches."""

from collections import Counter
from collections.abc import Callable, Sequence
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np

from enzemble.lanes import machine, native
from enzemble.lanes.graph import Node, Value, ancestors
from enzemble.lanes.operations import Op

_compiling = Lock()


class Program:
    """Computes `results` from `shared` (one value per draw) and `per_case` (one per case and draw).

    Any node may serve as an input: what it is computed from is then left out. `uses` holds the shared
    inputs that matter. Values that share much work stay in the cache if they are listed side by side in `ahead`.

    A program starts at once on the interpreter, and is compiled when it has run for as long as that takes.
    Its results are the same to the bit.
    """

    def __init__(
        self,
        results: Sequence[Value],
        shared: Sequence[Node],
        per_case: Sequence[Node] = (),
        ahead: Sequence[Value] = (),
    ) -> None:
        inputs = [*shared, *per_case]
        nodes = ancestors(results, inputs)
        if ahead:
            nodes = ancestors([*filter(set(nodes).__contains__, ahead), *results], inputs)
        steps = _fuse(nodes, results)
        operands = [operand for _, _, step_operands in steps for operand in step_operands]
        numbers = list(dict.fromkeys(x for x in (*operands, *results) if not isinstance(x, Node)))
        known: list[Value] = [*numbers, *inputs]
        row = {value: i for i, value in enumerate(known)}
        size = pinned = len(numbers) + len(inputs)
        uses = Counter((*operands, *results))
        tape: list[int] = []
        free: list[int] = []
        for node, op, step_operands in steps:
            if op == Op.INPUT:
                raise ValueError("the results depend on an input that was not given")
            rows = [0, 0, 0]
            for i, operand in enumerate(step_operands):
                rows[i] = row[operand]
                uses[operand] -= 1
                if not uses[operand] and rows[i] >= pinned:
                    free.append(rows[i])
            if not free:
                free.append(size)
                size += 1
            row[node] = free.pop()
            tape += (op, row[node], *rows)
        # An input that is also a result gets a copy, which refilling a lane cannot overwrite.
        for result in dict.fromkeys(results):
            if len(numbers) <= row[result] < pinned:
                tape += (Op.COPY, size, row[result], 0, 0)
                row[result], size = size, size + 1
        self.uses = {node for node in shared if node in uses}
        self.tape = np.array(tape, np.int64).reshape(-1, 5)
        self._layout = np.array(numbers, float), size, np.array([row[x] for x in results], np.int64)
        self._native: native.Compiled | None = None
        self._seconds = 0.0
        self._results, self._inputs = len(results), (len(shared), len(per_case))

    def __getstate__(self) -> dict[str, Any]:
        """Machine code stays in its process."""
        return vars(self) | {"_native": None}

    def compile(self) -> None:
        self._native = self._native or native.compiled(self.tape, self._layout[-1])

    def __call__(self, shared: np.ndarray) -> np.ndarray:
        """Results [result, draw] of a program without cases."""
        return self.run(shared, np.empty((1, 0, shared.shape[1])))[0][0]

    def run(self, shared: np.ndarray, cases: np.ndarray, summed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Results [case, result, draw], and the last `summed` of them added over the cases [result, draw]."""
        draws = shared.shape[1]
        results, sums = np.empty((len(cases), self._results - summed, draws)), np.empty((summed, draws))
        self._carry_out(machine.run, *self._checked(shared, cases), results, sums)
        return results, sums

    def iterate(
        self, shared: np.ndarray, cases: np.ndarray, carried: int, limit: int, outcomes: np.ndarray
    ) -> tuple[np.ndarray, int]:
        """Repeat each job whose outcome [case, draw] is 0, and write its new outcome: see `machine.iterate`.

        Returns the final results [case, result, draw], NaN for jobs that were skipped, and the repeats taken.
        """
        if outcomes.shape != (len(cases), shared.shape[1]):
            raise ValueError("there must be one outcome for each case and draw")
        results = np.full((len(cases), self._results - 1 - carried, shared.shape[1]), np.nan)
        repeats = self._carry_out(
            machine.iterate, *self._checked(shared, cases), carried, limit, results, outcomes
        )
        return results, repeats

    def _carry_out(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        is_due = not self._native and self._seconds > native.seconds_for(self.tape)
        if is_due and _compiling.acquire(blocking=False):  # other threads go on interpreting
            try:
                self.compile()
            finally:
                _compiling.release()
        began = perf_counter()
        result = kernel((self._native or self).tape, *self._layout, *arguments)
        self._seconds += perf_counter() - began
        return result

    def _checked(self, shared: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The kernels check no bounds.
        if (len(shared), cases.shape[1]) != self._inputs or shared.shape[1] != cases.shape[2]:
            raise ValueError(f"expected {self._inputs} inputs, got {shared.shape} and {cases.shape}")
        return _plain(shared), _plain(cases)


def _plain(array: np.ndarray) -> np.ndarray:
    """Numba would compile the kernels again for an array of another type, order or access."""
    return np.ascontiguousarray(array, float) if array.flags.writeable else np.array(array, float, order="C")


def _fuse(nodes: list[Node], results: Sequence[Value]) -> list[tuple[Node, Op, tuple[Value, ...]]]:
    """The steps that compute `nodes`, with each product that feeds a single sum made part of it."""
    uses = Counter([operand for node in nodes for operand in node.operands])
    uses.update(results)
    steps = {node: (node, node.op, node.operands) for node in nodes}
    for node in nodes:
        if node.op in (Op.ADD, Op.SUB):
            for position in (1, 0) if node.op == Op.ADD else (1,):
                term = node.operands[position]
                if type(term) is Node and term.op == Op.MUL and uses[term] == 1 and term in steps:
                    fused = Op.MUL_ADD if node.op == Op.ADD else Op.MUL_SUB
                    steps[node] = node, fused, (*term.operands, node.operands[1 - position])
                    del steps[term]
                    break
    return list(steps.values())
