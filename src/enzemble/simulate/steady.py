"""Steady states of batches of draws, by pseudo-transient continuation, and their gradients.

Each step is one of linearly implicit Euler, (σ·c_ref - J)·Δ = N·rates, with the step 1/σ chosen to keep the
largest relative change near `STRIDE` (Kelley & Keyes 1998, SIAM J Numer Anal 35:508). So it follows the dynamics
away from the reference and ends as Newton's method. That alone loses or misplaces a fifth of the prior's states.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from enzemble.kinetics.parameters import CONDITION, DRAW, STATE
from enzemble.kinetics.state import Slot
from enzemble.lanes.derivatives import pull_back, sparse_jacobian
from enzemble.lanes.graph import (
    Value,
    dot,
    frontier,
    largest,
    maximum,
    minimum,
    total,
    under_roots,
    where_positive,
)
from enzemble.lanes.program import Program
from enzemble.lanes.sparse import SparseLU
from enzemble.model.declarations import BIOMASS
from enzemble.simulate.balances import Balances
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.schedule import Schedule
from enzemble.simulate.solver import Forward
from enzemble.simulate.stability import Stability

# Strides a tenth as long take many times the steps, and end elsewhere in 0.1 to 0.6% of the prior's solves.
STRIDE, LONGEST_STRIDE = 0.6, 0.85
SMALL = 1e-3  # of the reference: changes in a metabolite that is scarcer than this hardly limit the step
PILED_UP, DRY = 1e7, 1e-16  # a start says less of the scale than a reference does, and gets the square
DEEPEST_FALL = 0.01  # in one step
# The first shift, the tolerance and the most steps. The last step is applied, so the error is about the square.
COLD, WARM = (0.0, 1e-5, 400), (1e-300, 3e-2, 12)


class SteadyStates:
    """A `Solver` for experiments that clamp what `balances` does."""

    def __init__(self, balances: Balances, schedule: Schedule, outputs: Sequence[Slot]) -> None:
        self.balances, self.schedule = balances, schedule
        inputs = [feature.of for feature in schedule.features if isinstance(feature.of, Slot)]
        graph = self._graph = balances.kinetics.graph
        self._x = graph.inputs(len(balances.free), STATE)
        self._inputs = graph.inputs(len(inputs), CONDITION)
        given = dict(zip(inputs, self._inputs, strict=True))
        rates, state = balances.rates(self._x, given), balances.state(self._x, given)
        self._residuals = balances.residuals(self._x, rates, given)
        elasticities = sparse_jacobian(rates, self._x)
        self._derivatives = balances.jacobian(elasticities)
        self._laws = [x for rate, row in zip(rates, elasticities, strict=True) for x in (rate, *row.values())]
        self._outputs = [state.output(slot) for slot in outputs]
        self._output_derivatives = sparse_jacobian(self._outputs, self._x)
        self._stillness, start = balances.stillness, balances.start(given)
        # A chemostat that is not inoculated would stay sterile.
        start = [
            where_positive(x, x, 1.0) if name == BIOMASS else x
            for name, x in zip(balances.free, start, strict=True)
        ]
        self._lowest = np.where(balances.signed, -np.inf, DRY / 10)[:, None]
        self._stability = Stability(balances, self._derivatives)

        step = self._step()
        entries = [slope for row in self._derivatives for slope in row.values()]
        self._constants = frontier(
            [*step, *start, *entries, *self._residuals, *self._outputs, *self._stability.constants], DRAW
        )
        self._prepare = Program(self._constants, balances.kinetics.parameters.nodes)
        self._start = Program(start, self._constants, self._inputs)
        self._advance = Program(
            step,
            self._constants,
            [*self._x, self._shift, self._last, self._tolerance, *self._inputs],
            self._laws,
        )
        self._jacobian = Program(entries, self._constants, [*self._x, *self._inputs], self._laws)
        self._scales = Program(self._stability.constants, self._constants)
        # A warm start takes about three steps, and its gradient as much as two more.
        self.uses, self.cost = self._prepare.uses, 5.0 * len(schedule.firsts) * len(self._advance.tape)
        self.warm_size = len(schedule.firsts) * len(self._x)

    def solve(
        self, values: np.ndarray, normals: np.ndarray, wanted: np.ndarray | None, near: np.ndarray | None
    ) -> Forward:
        constants, inputs, count = self._prepare(values), self.schedule.inputs(normals), len(self._x)
        jobs = np.empty((len(inputs), count + 3 + inputs.shape[1], inputs.shape[2]))
        start = self._start.run(constants, inputs)[0] if near is None else near.reshape(jobs[:, :count].shape)
        np.maximum(start, self._lowest, out=jobs[:, :count])
        jobs[:, count], jobs[:, count + 2], limit = COLD if near is None else WARM
        jobs[:, count + 1], jobs[:, count + 3 :] = 1e300, inputs
        outcomes = np.zeros(inputs.shape[::2], np.int8)
        if wanted is not None:
            outcomes[:, ~wanted] = Outcome.SKIPPED
        results = self._advance.iterate(constants, jobs, count + 2, limit, outcomes)[0]
        x = results[:, :count]
        if near is None:
            jacobian = self._jacobian.run(constants, np.concatenate([x, inputs], axis=1))[0]
            self._stability.test(self._scales(constants), jacobian, outcomes)
        return Forward(results[:, count:], outcomes, x, constants, inputs)

    def gradient(
        self, values: np.ndarray, normals: np.ndarray, forward: Forward, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        adjoint, backwards, count = self._adjoint
        cases = np.concatenate([forward.x, forward.inputs, weights], axis=1)
        by_inputs, by_constants = adjoint.run(forward.constants, cases, count)
        return backwards(np.concatenate([values, by_constants])), self.schedule.by_normals(normals, by_inputs)

    def _step(self) -> list[Value]:
        """The outcome, the next x, shift and signed stride, then x again and the outputs. A shift of 0 starts."""
        balances, x = self.balances, self._x
        self._shift, self._last, self._tolerance = self._graph.inputs(3, STATE)
        levels = [abs(value) if signed else value for value, signed in zip(x, balances.signed, strict=True)]
        scales = [
            1 / (level + (1.0 if signed else SMALL))
            for level, signed in zip(levels, balances.signed, strict=True)
        ]
        explicit = largest(
            abs(self._residuals[i]) * scales[i] * (1 / (STRIDE * balances.masses[i]))
            for i in range(len(x))
            if i not in balances.pool_of
        )
        shift = maximum(where_positive(self._shift, self._shift, explicit), self._stillness)
        factors = SparseLU(balances.shifted(self._derivatives, shift, balances.masses))
        full = factors.solve(self._residuals)
        sizes = [abs(change) * scale for change, scale in zip(full, scales, strict=True)]
        # Enzymes are saturated by a metabolite that has piled up, so it may rise by longer strides.
        stride = largest(
            where_positive(change * value, size / minimum(1 + 0.2 * level, 4.0), size)
            for size, change, value, level in zip(sizes, full, x, levels, strict=True)
        )
        # A step that is longer than a growing mode's time scale would run against the dynamics.
        is_sound = factors.sign * balances.orientation
        # Steps would circle a kink. So one that turns back may reach half as far as the last, as in bisection, and
        # others regain little of that (Riedmiller & Braun 1993).
        is_newton = 1.5 * self._stillness - shift
        heading = where_positive(dot(sizes, (a * b for a, b in zip(full, scales, strict=True))), 1.0, -1.0)
        reach = minimum(where_positive(heading * self._last, 1.2, 0.5) * abs(self._last), LONGEST_STRIDE)
        share = where_positive(is_sound, reach / maximum(stride, reach), 0.0)
        radius = maximum(where_positive(is_newton, share * stride, reach), self._tolerance)
        taken = where_positive(is_sound, heading * radius, 1e300)
        moved = [
            value + share * change if signed else maximum(value + share * change, DEEPEST_FALL * value)
            for value, change, signed in zip(x, full, balances.signed, strict=True)
        ]
        excess = stride * (1 / STRIDE)
        eased = shift * (excess * minimum(excess, 1.0) + 1e-16)
        following = where_positive(is_sound, eased, 4 * shift + 1e-6 * explicit)

        # Near zero a root is so steep that small steps are no sign of arrival, unless they are small for the level.
        steep = under_roots(self._residuals)
        for value, level, change in zip(x, levels, full, strict=True):
            is_newton = where_positive(change - level - DRY, 0.0, is_newton) if value in steep else is_newton
        deficit = largest(
            where_positive(DRY - value, -change, 0.0)
            for value, change, signed in zip(x, full, balances.signed, strict=True)
            if not signed
        )
        outcome: Value = 0.0
        for test, result in (
            (minimum(self._tolerance - largest(sizes), is_newton), Outcome.SOLVED),
            (deficit - 1e-5, Outcome.RUNS_DRY),
            (
                largest(moved) - PILED_UP ** (1 if balances.kinetics.model.has_reference else 2),
                Outcome.PILES_UP,
            ),
        ):
            outcome = where_positive(test, float(result), outcome)
        outcome = where_positive(1e300 - abs(total(full)), outcome, float(Outcome.NOT_FINITE))
        outputs = [
            total([output, *(slope * full[k] for k, slope in slopes.items())])
            for output, slopes in zip(self._outputs, self._output_derivatives, strict=True)
        ]
        return [outcome, *moved, following, taken, *moved, *outputs]

    @cached_property
    def _adjoint(self) -> tuple[Program, Program, int]:
        """By the implicit function theorem: one transposed solve for each case, whatever the parameters."""
        weights = self._graph.inputs(len(self._outputs), STATE)
        by_x: list[Value] = [0.0] * len(self._x)
        for weight, slopes in zip(weights, self._output_derivatives, strict=True):
            for k, slope in slopes.items():
                by_x[k] += weight * slope
        factors = SparseLU(self.balances.shifted(self._derivatives, self._stillness, self.balances.masses))
        results = [*self._outputs, *self._residuals]
        seeds = zip(results, [*weights, *factors.solve_transposed(by_x)], strict=True)
        used = frontier(results, DRAW)
        gradient = pull_back(seeds, [*(self._inputs[i] for i in self.schedule.uncertain), *used])
        adjoint = Program(gradient, self._constants, [*self._x, *self._inputs, *weights], self._laws)
        return adjoint, self.balances.kinetics.parameters.backwards(used), len(used)
