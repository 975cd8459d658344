"""Programs that carry a state from knot to knot in adaptive steps, and the reverse pass over those steps.

Each lane takes a draw through every knot at its own pace, and then takes another. A knot that `is_last` ends
its course, and the next one begins another, from a state that the caller gives.
The loops are cached as `machine`'s are.
"""

from typing import NamedTuple

import numpy as np

from enzemble.lanes.machine import _execute, _kernel, _registers
from enzemble.lanes.program import Program
from enzemble.lanes.vectors import LANES, copy_lanes


class Tape(NamedTuple):
    """`steps[draw, step]` holds the knot left behind and the step's notes, for `counts[draw]` steps."""

    steps: np.ndarray
    counts: np.ndarray


class Stepper(Program):
    """Arrays over knots are `[knot, row, draw]`. `inputs` that all draws share may have just one."""

    def integrate(
        self,
        shared: np.ndarray,
        inputs: np.ndarray,
        is_last: np.ndarray,
        states: np.ndarray,
        outcomes: np.ndarray,
        limit: int,
        record: bool = False,
    ) -> Tape:
        """Fill in `states` and `outcomes[knot, draw]` from each first knot whose outcome is 1.

        The program's own inputs are the state and then the knot's. Its first result is 0 to go on, 1 on
        reaching the next knot, or else a code of failure. Then come the next state, and notes to `record` if
        the first of them is positive. A course stops with the outcome 0 after `limit` tries, and the knots
        after a failure share its code.
        """
        self._check(shared, states, inputs, is_last, 0)
        if self._results < 2 + states.shape[1] or outcomes.shape != states.shape[::2]:
            raise ValueError("the states and outcomes do not match the program")
        room = 4 * len(inputs) * record
        return Tape(*self._carry_out(_integrate, shared, inputs, is_last, states, outcomes, limit, room))

    def reverse(
        self,
        shared: np.ndarray,
        inputs: np.ndarray,
        is_last: np.ndarray,
        recorded: Tape,
        adjoints: np.ndarray,
        local: int,
    ) -> np.ndarray:
        """Run once for each step of `recorded`, last first, carrying all results to the program's first inputs.

        Those are followed by the step's notes and the knot's inputs. The first results go with the rows of
        `adjoints`, and are added to them at each knot. From there they go on with that sum, except the last
        `local`, which start from zero. The other results are never reset, and are returned `[result, draw]`.
        """
        sums = np.zeros((self._results - adjoints.shape[1], shared.shape[1]))
        self._check(shared, adjoints, inputs, is_last, len(sums) + recorded.steps.shape[2] - 1)
        order = np.argsort(-recorded.counts)  # the longest first, so that the lanes end together
        self._carry_out(_reverse, shared, inputs, *recorded, order, adjoints, adjoints.shape[1] - local, sums)
        return sums

    def _check(
        self, shared: np.ndarray, own: np.ndarray, inputs: np.ndarray, is_last: np.ndarray, others: int
    ) -> None:
        # The kernels check no bounds.
        counts = len(shared), own.shape[1] + others + inputs.shape[1]
        shape = len(is_last), shared.shape[1]
        fits = own.shape[::2] == shape and inputs.shape[::2] in (shape, (len(is_last), 1))
        if counts != self._inputs or not fits or not is_last[-1]:
            raise ValueError(f"expected {self._inputs} inputs, got {counts} in {inputs.shape}")


@_kernel
def _carry(registers: np.ndarray, rows: np.ndarray, first: int) -> None:
    for i in range(len(rows)):
        copy_lanes(registers, rows[i] * LANES, registers, (first + i) * LANES)


@_kernel
def _fill(registers: np.ndarray, row: int, lane: int, source: np.ndarray, draw: int) -> None:
    for i in range(len(source)):
        registers[row + i, lane] = source[i, draw]


@_kernel
def _integrate(
    tape: np.ndarray,
    numbers: np.ndarray,
    size: int,
    result_rows: np.ndarray,
    shared: np.ndarray,
    inputs: np.ndarray,
    is_last: np.ndarray,
    states: np.ndarray,
    outcomes: np.ndarray,
    limit: int,
    room: int,
) -> tuple[np.ndarray, np.ndarray]:
    registers = _registers(numbers, size)
    knots, carried, draws = states.shape
    row, carried_rows, notes = (
        len(numbers) + len(shared),
        result_rows[1 : 1 + carried],
        result_rows[1 + carried :],
    )
    steps, counts = np.empty((draws, room, 1 + len(notes))), np.zeros(draws, np.int64)
    lane_draw, at, tries = np.zeros(LANES, np.int64), np.full(LANES, knots), np.zeros(LANES, np.int64)
    begun = 0
    while True:
        busy = 0
        for lane in range(LANES):
            draw, knot = lane_draw[lane], at[lane]
            if knot < knots:
                tries[lane] += 1
                outcome = registers[result_rows[0], lane]
                if outcome == 0 and tries[lane] < limit:
                    busy += 1
                    continue
                knot += 1
                outcomes[knot, draw] = outcome
                for i in range(carried):
                    states[knot, i, draw] = registers[row + i, lane]
            # Pass the knots from which there is nowhere to go.
            while begun < draws if knot == knots else is_last[knot] or outcomes[knot, draw] != 1:
                if knot == knots:
                    draw, knot, begun = begun, -1, begun + 1
                    _fill(registers, len(numbers), lane, shared, draw)
                elif not is_last[knot]:
                    outcomes[knot + 1, draw] = outcomes[knot, draw]
                knot, tries[lane] = knot + 1, 0
            lane_draw[lane], at[lane] = draw, knot
            if knot < knots:
                busy += 1
                for i in range(carried if tries[lane] == 0 else 0):
                    registers[row + i, lane] = states[knot, i, draw]
                for i in range(inputs.shape[1]):
                    registers[row + carried + i, lane] = inputs[knot, i, min(draw, inputs.shape[2] - 1)]
        if busy == 0:
            return steps, counts
        _execute(tape, registers, LANES)
        is_full = False
        for lane in range(LANES if room else 0):
            if at[lane] < knots and registers[notes[0], lane] > 0:
                draw, count = lane_draw[lane], counts[lane_draw[lane]]
                steps[draw, count, 0], counts[draw] = at[lane], count + 1
                for i in range(len(notes)):
                    steps[draw, count, 1 + i] = registers[notes[i], lane]
                is_full |= count + 1 == room
        if is_full:
            steps, room = _doubled(steps, counts), 2 * room
        _carry(registers, carried_rows, row)


@_kernel
def _doubled(steps: np.ndarray, counts: np.ndarray) -> np.ndarray:
    more = np.empty((len(steps), 2 * steps.shape[1], steps.shape[2]))
    for draw in range(len(steps)):
        for step in range(counts[draw]):
            for i in range(steps.shape[2]):
                more[draw, step, i] = steps[draw, step, i]
    return more


@_kernel
def _reverse(
    tape: np.ndarray,
    numbers: np.ndarray,
    size: int,
    result_rows: np.ndarray,
    shared: np.ndarray,
    inputs: np.ndarray,
    steps: np.ndarray,
    counts: np.ndarray,
    order: np.ndarray,
    adjoints: np.ndarray,
    passing: int,
    sums: np.ndarray,
) -> None:
    registers = _registers(numbers, size)
    row, draws, own = len(numbers) + len(shared), shared.shape[1], adjoints.shape[1]
    step_row = row + len(result_rows)
    input_row = step_row + steps.shape[2] - 1
    lane_draw, at, left = np.zeros(LANES, np.int64), np.full(LANES, -1), np.zeros(LANES, np.int64)
    begun = 0
    while True:
        busy = 0
        for lane in range(LANES):
            draw, knot = lane_draw[lane], at[lane]
            if knot >= 0 and (left[lane] == 0 or steps[draw, left[lane] - 1, 0] != knot):
                for i in range(own):
                    adjoints[knot, i, draw] += registers[row + i, lane]
                for i in range(len(sums) if left[lane] == 0 else 0):
                    sums[i, draw] = registers[row + own + i, lane]
                at[lane] = -1
            if left[lane] == 0:
                if begun == draws or counts[order[begun]] == 0:
                    continue
                draw, begun = order[begun], begun + 1
                lane_draw[lane], left[lane] = draw, counts[draw]
                _fill(registers, len(numbers), lane, shared, draw)
                _fill(registers, row + own, lane, sums, draw)
            left[lane], busy = left[lane] - 1, busy + 1
            if at[lane] < 0:
                knot = at[lane] = int(steps[draw, left[lane], 0])
                for i in range(own):
                    registers[row + i, lane] = adjoints[knot + 1, i, draw] if i < passing else 0.0
                for i in range(inputs.shape[1]):
                    registers[input_row + i, lane] = inputs[knot, i, min(draw, inputs.shape[2] - 1)]
            for i in range(1, steps.shape[2]):
                registers[step_row + i - 1, lane] = steps[draw, left[lane], i]
        if busy == 0:
            return
        _execute(tape, registers, LANES)
        _carry(registers, result_rows, row)
