"""The two compiled loops that run a tape. They know no model, so they are compiled once and cached.

Draws are the last axis of every array. Registers hold the tape's numbers, then the inputs shared by all cases of
a draw, then the inputs of one case, then everything computed. Numba renews its cache only when this file
changes, so a change to `vectors` needs one here, in `stepping` and in `products`.
"""

import numba
import numpy as np

from enzemble.lanes.operations import Op
from enzemble.lanes.vectors import LANES, copy_lanes, perform

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
_COPY, _CALL = int(Op.COPY), int(Op.CALL)
_GROUP = 4  # lanes that are computed together, at the least


@_kernel
def _registers(numbers: np.ndarray, count: int) -> np.ndarray:
    memory = np.zeros(count * LANES + 8)
    start = -(np.int64(memory.ctypes.data) // 8) % 8  # rows begin on cache lines
    registers = memory[start : start + count * LANES].reshape((count, LANES))
    for row in range(len(numbers)):
        for lane in range(LANES):
            registers[row, lane] = numbers[row]
    return registers


@_kernel
def _execute(tape: np.ndarray, registers: np.ndarray, lanes: int) -> None:
    """On the first `lanes`. The others may be left with anything."""
    for i in range(len(tape)):
        op = tape[i, 0]
        perform(registers, op, tape[i, 1], lanes if op == _CALL else tape[i, 2], tape[i, 3], tape[i, 4])


@_kernel
def _load(source: np.ndarray, first: int, registers: np.ndarray, row: int) -> None:
    rows, draws = source.shape
    for i in range(rows):
        if first + LANES <= draws:
            copy_lanes(source, i * draws + first, registers, (row + i) * LANES)
        else:
            for lane in range(draws - first):
                registers[row + i, lane] = source[i, first + lane]


@_kernel
def _store(registers: np.ndarray, rows: np.ndarray, target: np.ndarray, first: int) -> None:
    draws = target.shape[1]
    for i in range(len(rows)):
        if first + LANES <= draws:
            copy_lanes(registers, rows[i] * LANES, target, i * draws + first)
        else:
            for lane in range(draws - first):
                target[i, first + lane] = registers[rows[i], lane]


@_kernel
def run(
    tape: np.ndarray,
    numbers: np.ndarray,
    size: int,
    result_rows: np.ndarray,
    shared: np.ndarray,
    cases: np.ndarray,
    results: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Run the tape once for each case and draw. The last results go to `sums`, added over the cases."""
    registers = _registers(numbers, size + len(sums))
    kept, sum_rows = results.shape[1], np.arange(size, size + len(sums))
    for first in range(0, shared.shape[1], LANES):
        _load(shared, first, registers, len(numbers))
        for case in range(len(cases)):
            _load(cases[case], first, registers, len(numbers) + len(shared))
            _execute(tape, registers, min(shared.shape[1] - first, LANES))
            _store(registers, result_rows[:kept], results[case], first)
            for i in range(len(sums)):
                perform(
                    registers, Op.ADD.value if case else _COPY, size + i, result_rows[kept + i], size + i, 0
                )
        _store(registers, sum_rows, sums, first)


@_kernel
def iterate(
    tape: np.ndarray,
    numbers: np.ndarray,
    size: int,
    result_rows: np.ndarray,
    shared: np.ndarray,
    cases: np.ndarray,
    carried: int,
    limit: int,
    results: np.ndarray,
    outcomes: np.ndarray,
) -> int:
    """Repeat the tape until its first result is not zero, or `limit` times, for each job whose outcome is 0.

    The next `carried` results replace the first inputs of the case; those after them are stored at the end.
    A lane that finishes takes its draw's next case, so that it keeps the shared inputs, or else another draw.
    Returns the number of repeats over all jobs.
    """
    registers = _registers(numbers, size)
    count, draws = outcomes.shape
    case_row = len(numbers) + len(shared)
    begun = np.zeros(draws, np.int64)
    lane_draw, lane_case = np.full(LANES, -1), np.full(LANES, -1)
    repeats = np.zeros(LANES, np.int64)
    cursor, all_repeats, lanes = min(draws, LANES), 0, LANES
    _load(shared, 0, registers, len(numbers))
    for lane in range(cursor):
        lane_draw[lane] = lane
    while True:
        busy = 0
        for lane in range(lanes):
            draw, case = lane_draw[lane], lane_case[lane]
            if case >= 0:
                repeats[lane] += 1
                outcome = registers[result_rows[0], lane]
                if outcome == 0 and repeats[lane] < limit:
                    busy += 1
                    continue
                outcomes[case, draw] = outcome
                all_repeats += repeats[lane]
                for i in range(results.shape[1]):
                    results[case, i, draw] = registers[result_rows[1 + carried + i], lane]
            case = -1
            # The cursor's second pass over the draws shares out the cases that remain.
            while case < 0 and cursor < 2 * draws:
                if draw >= 0 and begun[draw] < count:
                    begun[draw] += 1
                    case = begun[draw] - 1 if outcomes[begun[draw] - 1, draw] == 0 else -1
                else:
                    draw = cursor % draws
                    cursor += cursor < draws or begun[draw] == count
            lane_case[lane], repeats[lane] = case, 0
            if case >= 0:
                busy += 1
                if draw != lane_draw[lane]:
                    lane_draw[lane] = draw
                    for i in range(len(shared)):
                        registers[len(numbers) + i, lane] = shared[i, draw]
                for i in range(cases.shape[1]):
                    registers[case_row + i, lane] = cases[case, i, draw]
        if busy == 0:
            return all_repeats
        # No job is left for an idle lane, so the few that are slow to end close ranks.
        needed, idle = -(-busy // _GROUP) * _GROUP, 0
        for lane in range(needed, lanes):
            if lane_case[lane] >= 0:
                while lane_case[idle] >= 0:
                    idle += 1
                lane_draw[idle], lane_case[idle], repeats[idle] = (
                    lane_draw[lane],
                    lane_case[lane],
                    repeats[lane],
                )
                for row in range(len(numbers), case_row + cases.shape[1]):
                    registers[row, idle] = registers[row, lane]
        _execute(tape, registers, lanes := needed)
        for i in range(carried):
            copy_lanes(registers, result_rows[1 + i] * LANES, registers, (case_row + i) * LANES)
