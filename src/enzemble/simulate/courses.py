"""Time courses of batches of draws, and the gradient of what they produce.

The gradient is the adjoint of the implicit midpoint rule, linearised on the steps that were taken. On the
methionine cycle it is within 0.4% of the exact adjoint at a third of the cost; inputs that wiggle within a step
fare worse. That suits moves which are accepted by the likelihood itself.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import CONDITION, DRAW, STATE
from enzemble.lanes.derivatives import pull_back, sparse_jacobian
from enzemble.lanes.graph import Node, Value, frontier, maximum, where_positive
from enzemble.lanes.marching import Marching, Trail
from enzemble.lanes.program import Program
from enzemble.simulate import rosenbrock
from enzemble.simulate.balances import Balances, Slot
from enzemble.simulate.conditions import ABSENT
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.schedule import Feature, Schedule


class Course(NamedTuple):
    """`outputs[knot, output, draw]` mean nothing unless `outcomes[knot, draw]` is `SOLVED`.

    `x[knot, balanced, draw]` is the state on reaching a knot. Outputs are those just after what it sets.
    """

    outputs: np.ndarray
    outcomes: np.ndarray
    x: np.ndarray
    constants: np.ndarray
    inputs: np.ndarray
    trail: Trail


class Courses:
    """Methods take the parameters' `values`, and `normals` for the labels of the schedule."""

    def __init__(
        self,
        kinetics: Kinetics,
        schedule: Schedule,
        outputs: Sequence[Slot],
        method: rosenbrock.Method = rosenbrock.PRECISE,
    ) -> None:
        self.kinetics, self.schedule, self.outputs = kinetics, schedule, outputs
        self._balances = balances = Balances(kinetics)
        self._limit = method.limit + max(map(len, schedule.knots.values()))
        self._x = kinetics.graph.inputs(len(balances.free), STATE)
        self._elapsed, self._proposed = kinetics.graph.inputs(2, STATE)
        self._inputs = kinetics.graph.inputs(len(schedule.features), CONDITION)
        self._given = dict(zip(schedule.features, self._inputs, strict=True))

        self._starts, step = self._start(), self._advance(method)
        slots = self._slots(0.0)
        levels = self._held(self._pulsed(0.0), slots)
        rates, concentrations = balances.rates(levels, slots), balances.concentrations(levels, slots)
        self._outputs = [balances.output(slot, concentrations, rates) for slot in outputs]
        self._constants = frontier([*self._starts, *step, *self._outputs], DRAW)
        self._prepare = Program(self._constants, kinetics.parameters.nodes)
        self._begin = Program(self._starts, self._constants, self._inputs)
        self._march = Marching(
            step, self._constants, [*self._x, self._elapsed, self._proposed, *self._inputs]
        )
        self._read = Program(self._outputs, self._constants, [*self._x, *self._inputs])
        self.uses, self.step_cost = self._prepare.uses, len(self._march.tape)

    def solve(
        self, values: np.ndarray, normals: np.ndarray, wanted: np.ndarray | None = None, record: bool = False
    ) -> Course:
        """The courses of the `wanted` draws. `gradient` needs a `record` of the steps."""
        schedule, count = self.schedule, len(self._x)
        constants, inputs = self._prepare(values), schedule.inputs(normals)
        states = np.zeros((len(inputs), count + 2, values.shape[1]))
        states[schedule.firsts, :count] = self._begin.run(constants, inputs[schedule.firsts])[0]
        outcomes = np.full(states.shape[::2], Outcome.SOLVED, np.int8)
        if wanted is not None:
            outcomes[:, ~wanted] = Outcome.SKIPPED
        trail = self._march.march(constants, inputs, schedule.is_last, states, outcomes, self._limit, record)
        x = states[:, :count]
        outputs = self._read.run(constants, np.concatenate([x, inputs], axis=1))[0]
        outcomes[(outcomes == Outcome.SOLVED) & ~np.isfinite(outputs.sum(axis=1))] = Outcome.NOT_FINITE
        return Course(outputs, outcomes, x, constants, inputs, trail)

    def endings(self, course: Course) -> np.ndarray:
        """`[condition, draw]`: how each course failed, or else `SOLVED`."""
        failures = np.where(course.outcomes == Outcome.SOLVED, -1, course.outcomes)
        worst = np.maximum.reduceat(failures, self.schedule.firsts)
        return np.where(worst < 0, Outcome.SOLVED, worst).astype(np.int8)

    def gradient(
        self, values: np.ndarray, normals: np.ndarray, course: Course, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of Σ weights·outputs by `values` and by `normals`."""
        (read, march, begin, prepare, summed), schedule, count = self._adjoints, self.schedule, len(self._x)
        constants, inputs, firsts = course.constants, course.inputs, schedule.firsts
        pulls, sums = read.run(constants, np.concatenate([course.x, inputs, weights], axis=1), summed)
        sums += march.retrace(
            constants, inputs, schedule.is_last, course.trail, pulls, len(schedule.uncertain)
        )
        own, more = begin.run(
            constants, np.concatenate([inputs[firsts], pulls[firsts, :count]], axis=1), summed
        )
        pulls[firsts, count:] += own
        by_normals = schedule.by_normals(normals, pulls[:, count:]) if len(normals) else normals
        return prepare(np.concatenate([values, sums + more])), by_normals

    def _slots(self, elapsed: Value) -> dict[Slot, Value]:
        given, slots = self._given, {}
        for feature, value in given.items():
            if feature.role == "value" and isinstance(slot := feature.of, Slot):
                level: Value = value
                if Feature("slope", slot) in given:
                    share = elapsed / given[Feature("duration")]
                    level += share * (given[Feature("slope", slot)] + share * given[Feature("bend", slot)])
                    level = level if slot.kind == "flux" else maximum(level, ABSENT)
                slots[slot] = level
        return slots

    def _flag(self, role: str, name: str) -> Value:
        return self._given.get(Feature(role, name), 0.0)

    def _held(self, x: Sequence[Value], slots: dict[Slot, Value]) -> list[Value]:
        return [
            where_positive(
                self._flag("held", name), self._balances.level("concentration", name, slots), value
            )
            for name, value in zip(self._balances.free, x, strict=True)
        ]

    def _pulsed(self, elapsed: Value) -> list[Value]:
        x, slots = [], self._slots(0.0)
        for name, value in zip(self._balances.free, self._x, strict=True):
            is_now = where_positive(elapsed, 0.0, self._flag("pulsed", name))
            x.append(
                where_positive(is_now, maximum(self._balances.level("initial", name, slots), ABSENT), value)
            )
        return x

    def _start(self) -> list[Value]:
        """Which pools there are depends on what is clamped."""
        slots, names = self._slots(0.0), self._balances.free
        x = {name: maximum(self._balances.level("initial", name, slots), ABSENT) for name in names}
        for feature, flag in self._given.items():
            if isinstance(feature.of, frozenset):
                balances = Balances(self.kinetics, feature.of)
                for name, value in zip(balances.free, balances.start(slots), strict=True):
                    x[name] = where_positive(flag, maximum(value, ABSENT), x[name])
        return list(x.values())

    def _equations(self, elapsed: Value, x: Sequence[Value]) -> rosenbrock.Equations:
        balances = self._balances
        held = [self._flag("held", name) for name in balances.free]

        def rates(time: Value, point: Sequence[Value]) -> list[Value]:
            slots = self._slots(time)
            return balances.rates(self._held(point, slots), slots)

        def unless_held(changes: Sequence[Value]) -> list[Value]:
            return [where_positive(flag, 0.0, change) for flag, change in zip(held, changes, strict=True)]

        def changes(time: Value, point: Sequence[Value]) -> list[Value]:
            return unless_held(balances.changes(rates(time, point)))

        now = rates(elapsed, x)
        variables = [node for node in (*x, elapsed) if isinstance(node, Node)]
        derivatives = sparse_jacobian(now, variables)
        trends = unless_held(balances.changes([row.pop(len(x), 0.0) for row in derivatives]))
        slopes = [
            {k: where_positive(flag, 0.0, slope) for k, slope in row.items()}
            for flag, row in zip(held, balances.slopes(derivatives), strict=True)
        ]
        return rosenbrock.Equations(balances.masses, changes, slopes, trends)

    def _advance(self, method: rosenbrock.Method) -> list[Value]:
        """A step's results, with notes of its length, its start in time and its midpoint."""
        elapsed, x, duration = self._elapsed, self._pulsed(self._elapsed), self._given[Feature("duration")]
        # After a sudden change, the length of the last step says nothing about the next.
        proposed = where_positive(self._given[Feature("fresh")], self._proposed, abs(self._proposed))
        results = rosenbrock.step(method, self._equations(elapsed, x), x, elapsed, proposed, duration)
        return [*results, elapsed, *(0.5 * (old + new) for old, new in zip(x, results[1:], strict=False))]

    @cached_property
    def _adjoints(self) -> tuple[Program, Marching, Program, Program, int]:
        graph, constants, x, inputs = self.kinetics.graph, self._constants, self._x, self._inputs
        length, *midpoint = graph.inputs(1 + len(x), STATE)
        weights, pulls = graph.inputs(len(self._outputs), STATE), graph.inputs(len(x), STATE)
        # The step is  M·(after - before)/length = f(midpoint),  and `pulls` is the gradient by `after`.
        time, shift = self._elapsed + 0.5 * length, 2 / length
        equations = self._equations(time, midpoint)
        solved, changes = equations.factors(shift).solve_transposed(pulls), equations.changes(time, midpoint)
        residuals = [change * (1 / mass) for change, mass in zip(changes, equations.masses, strict=True)]
        scaled = [2 * value * mass for value, mass in zip(solved, equations.masses, strict=True)]
        by_before = [shift * value - pull for value, pull in zip(scaled, pulls, strict=True)]
        seeds = [
            *zip(residuals, scaled, strict=True),
            *zip(self._pulsed(self._elapsed), by_before, strict=True),
        ]

        varied = frontier([*self._starts, *(result for result, _ in seeds), *self._outputs], DRAW)
        rest = [*(inputs[i] for i in self.schedule.uncertain), *varied]
        sums = graph.inputs(len(rest), STATE)
        by_step = pull_back(seeds, [*x, *rest, *midpoint])[: len(x) + len(rest)]
        by_step[len(x) :] = [known + more for known, more in zip(sums, by_step[len(x) :], strict=True)]
        by_read = pull_back(zip(self._outputs, weights, strict=True), [*x, *rest])
        by_start = pull_back(zip(self._starts, pulls, strict=True), rest)
        return (
            Program(by_read, constants, [*x, *inputs, *weights]),
            Marching(by_step, constants, [*pulls, *sums, length, self._elapsed, *midpoint, *inputs]),
            Program(by_start, constants, [*inputs, *pulls]),
            self.kinetics.parameters.backwards(varied),
            len(varied),
        )
