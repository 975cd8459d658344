"""Steady states of batches of draws, by pseudo-transient continuation, and their gradients.

Each step is one of linearly implicit Euler, (σ·c_ref - J)·Δ = N·rates, with the step 1/σ chosen to keep the
largest relative change near `STRIDE`. So it follows the dynamics away from the reference and ends as Newton's
method. Newton's method alone loses or misplaces a fifth of the prior's steady states.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from enzemble.kinetics.parameters import CONDITION, DRAW, STATE
from enzemble.lanes.derivatives import pull_back, sparse_jacobian
from enzemble.lanes.graph import Value, frontier, largest, maximum, minimum, total, where_positive
from enzemble.lanes.program import Program
from enzemble.lanes.sparse import SparseLU
from enzemble.simulate.balances import Balances, Slot
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.stability import Stability

# Strides a tenth as long take many times the steps, and end elsewhere in 0.1 to 0.6% of the prior's solves.
STRIDE, LONGEST_STRIDE = 0.6, 0.85
SMALL = 1e-3  # of the reference: changes in a metabolite that is scarcer than this hardly limit the step
PILED_UP, DRY = 1e7, 1e-16
DEEPEST_FALL = 0.01  # in one step
# The last step is applied, so the error is about the square of these.
TOLERANCE, FOLLOWING_TOLERANCE = 1e-5, 3e-2
MAX_STEPS, MAX_FOLLOWING_STEPS = 400, 12


class Solution(NamedTuple):
    """`x` and `outputs` are `[case, quantity, draw]`, and mean nothing unless the outcome is `SOLVED`."""

    x: np.ndarray
    outputs: np.ndarray
    outcomes: np.ndarray
    steps: int


class SteadyStates:
    """Methods take `constants` from `prepare`, and `cases[case, input, draw]`."""

    def __init__(self, balances: Balances, inputs: Sequence[Slot], outputs: Sequence[Slot]) -> None:
        self.balances = balances
        graph = self._graph = balances.kinetics.graph
        self._x = graph.inputs(len(balances.free), STATE)
        self._inputs = graph.inputs(len(inputs), CONDITION)
        given = dict(zip(inputs, self._inputs, strict=True))
        rates, levels = balances.rates(self._x, given), balances.concentrations(self._x, given)
        self._residuals = balances.residuals(self._x, rates, given)
        elasticities = sparse_jacobian(rates, self._x)
        self._slopes = balances.slopes(elasticities)
        self._laws = [x for rate, row in zip(rates, elasticities, strict=True) for x in (rate, *row.values())]
        self._outputs = [balances.output(slot, levels, rates) for slot in outputs]
        self._output_slopes = sparse_jacobian(self._outputs, self._x)
        self._stillness, start = balances.stillness, balances.start(given)
        self._stability = Stability(balances, self._slopes)

        step = self._step()
        entries = [slope for row in self._slopes for slope in row.values()]
        self._constants = frontier(
            [*step, *start, *entries, *self._residuals, *self._outputs, *self._stability.constants], DRAW
        )
        self.prepare = Program(self._constants, balances.kinetics.parameters.nodes)
        self._start = Program(start, self._constants, self._inputs)
        self._advance = Program(
            step, self._constants, [*self._x, self._shift, self._tolerance, *self._inputs], self._laws
        )
        self._jacobian = Program(entries, self._constants, [*self._x, *self._inputs], self._laws)
        self._scales = Program(self._stability.constants, self._constants)
        self.step_cost = len(self._advance.tape)

    def solve(self, constants: np.ndarray, cases: np.ndarray, wanted: np.ndarray | None = None) -> Solution:
        """The stable states that the dynamics reach from the reference, for the `wanted` draws."""
        start = self._start.run(constants, cases)[0]
        found = self._iterate(constants, cases, start, 0.0, TOLERANCE, MAX_STEPS, wanted)
        slopes = self._jacobian.run(constants, np.concatenate([found.x, cases], axis=1))[0]
        self._stability.test(self._scales(constants), slopes, found.outcomes)
        return found

    def follow(
        self, constants: np.ndarray, cases: np.ndarray, guess: np.ndarray, wanted: np.ndarray | None = None
    ) -> Solution:
        """The roots near `guess`, by a few steps of Newton's method and with no test of stability."""
        return self._iterate(
            constants, cases, guess, 1e-300, FOLLOWING_TOLERANCE, MAX_FOLLOWING_STEPS, wanted
        )

    def gradient(
        self, values: np.ndarray, constants: np.ndarray, cases: np.ndarray, x: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of Σ weights·outputs by the parameters' `values`, and by `cases`."""
        adjoint, backwards, count = self._adjoint
        by_cases, by_constants = adjoint.run(constants, np.concatenate([x, cases, weights], axis=1), count)
        return backwards(np.concatenate([values, by_constants])), by_cases

    def _iterate(
        self,
        constants: np.ndarray,
        cases: np.ndarray,
        start: np.ndarray,
        shift: float,
        tolerance: float,
        limit: int,
        wanted: np.ndarray | None,
    ) -> Solution:
        count = len(self._x)
        jobs = np.empty((len(cases), count + 2 + cases.shape[1], cases.shape[2]))
        np.maximum(start, DRY / 10, out=jobs[:, :count])
        jobs[:, count], jobs[:, count + 1], jobs[:, count + 2 :] = shift, tolerance, cases
        outcomes = np.zeros((len(cases), cases.shape[2]), np.int8)
        if wanted is not None:
            outcomes[:, ~wanted] = Outcome.SKIPPED
        results, steps = self._advance.iterate(constants, jobs, count + 1, limit, outcomes)
        return Solution(results[:, :count], results[:, count:], outcomes, steps)

    def _step(self) -> list[Value]:
        """The outcome, the next x and shift, then x again and the outputs. A shift of 0 starts a solve."""
        balances, x = self.balances, self._x
        self._shift, self._tolerance = self._graph.inputs(2, STATE)
        scales = [1 / (value + SMALL) for value in x]
        explicit = largest(
            abs(self._residuals[i]) * scales[i] * (1 / (STRIDE * balances.masses[i]))
            for i in range(len(x))
            if i not in balances.pool_of
        )
        shift = maximum(where_positive(self._shift, self._shift, explicit), self._stillness)
        factors = SparseLU(balances.shifted(self._slopes, shift, balances.masses))
        full = factors.solve(self._residuals)
        sizes = [abs(change) * scale for change, scale in zip(full, scales, strict=True)]
        # Enzymes are saturated by a metabolite that has piled up, so it may take longer strides.
        stride = largest(size / minimum(1 + 0.2 * value, 4.0) for size, value in zip(sizes, x, strict=True))
        # A step that is longer than a growing mode's time scale would run against the dynamics.
        is_sound = factors.sign * balances.orientation
        share = where_positive(is_sound, LONGEST_STRIDE / maximum(stride, LONGEST_STRIDE), 0.0)
        moved = [
            maximum(value + share * change, DEEPEST_FALL * value)
            for value, change in zip(x, full, strict=True)
        ]
        excess = stride * (1 / STRIDE)
        eased = shift * (excess * minimum(excess, 1.0) + 1e-16)
        following = where_positive(is_sound, eased, 4 * shift + 1e-6 * explicit)

        is_newton = 1.5 * self._stillness - shift
        deficit = largest(
            where_positive(DRY - value, -change, 0.0) for value, change in zip(x, full, strict=True)
        )
        outcome: Value = 0.0
        for test, result in (
            (minimum(self._tolerance - largest(sizes), is_newton), Outcome.SOLVED),
            (deficit - 1e-5, Outcome.RUNS_DRY),
            (largest(moved) - PILED_UP, Outcome.PILES_UP),
        ):
            outcome = where_positive(test, float(result), outcome)
        outcome = where_positive(1e300 - abs(total(full)), outcome, float(Outcome.NOT_FINITE))
        outputs = [
            total([output, *(slope * full[k] for k, slope in slopes.items())])
            for output, slopes in zip(self._outputs, self._output_slopes, strict=True)
        ]
        return [outcome, *moved, following, *moved, *outputs]

    @cached_property
    def _adjoint(self) -> tuple[Program, Program, int]:
        """By the implicit function theorem: one transposed solve for each case, whatever the parameters."""
        weights = self._graph.inputs(len(self._outputs), STATE)
        by_x: list[Value] = [0.0] * len(self._x)
        for weight, slopes in zip(weights, self._output_slopes, strict=True):
            for k, slope in slopes.items():
                by_x[k] += weight * slope
        factors = SparseLU(self.balances.shifted(self._slopes, self._stillness, self.balances.masses))
        results = [*self._outputs, *self._residuals]
        seeds = zip(results, [*weights, *factors.solve_transposed(by_x)], strict=True)
        used = frontier(results, DRAW)
        slopes_by = pull_back(seeds, [*self._inputs, *used])
        adjoint = Program(slopes_by, self._constants, [*self._x, *self._inputs, *weights], self._laws)
        return adjoint, self.balances.kinetics.parameters.backwards(used), len(used)
