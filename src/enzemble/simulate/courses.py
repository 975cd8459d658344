"""Time courses of batches of draws, and the gradient of what they produce.

The gradient is the discrete adjoint: the reverse-mode derivative of the steps that were taken, at their lengths.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from enzemble.kinetics.parameters import CONDITION, DRAW, STATE
from enzemble.kinetics.state import TIME, Slot
from enzemble.lanes.derivatives import pull_back, sparse_jacobian
from enzemble.lanes.graph import Node, Value, ancestors, frontier, maximum, under_roots, where_positive
from enzemble.lanes.program import Program
from enzemble.lanes.stepping import Stepper
from enzemble.simulate import rosenbrock
from enzemble.simulate.balances import ABSENT, Balances
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.schedule import Feature, Schedule
from enzemble.simulate.solver import Forward

INSIDE = 1e-9
P = TypeVar("P", bound=Program)


class Courses:
    """A `Solver` for timed experiments."""

    warm_size = 0

    def __init__(
        self, balances: Balances, schedule: Schedule, outputs: Sequence[Slot], method: rosenbrock.Method
    ) -> None:
        self.balances, self.schedule, kinetics = balances, schedule, balances.kinetics
        self._limit = method.limit + int((schedule.lasts - schedule.firsts).max()) + 1
        self._x = kinetics.graph.inputs(len(balances.free), STATE)
        self._elapsed, self._proposed = kinetics.graph.inputs(2, STATE)
        self._inputs = kinetics.graph.inputs(len(schedule.features), CONDITION)
        self._usual = schedule.inputs(np.zeros((len(schedule.labels), 1)))
        # A feature that is the same at every knot and in every draw is a plain number.
        self._given: dict[Feature, Value] = {
            feature: node if i in schedule.uncertain or np.ptp(column) else float(column[0, 0])
            for i, (feature, node, column) in enumerate(
                zip(schedule.features, self._inputs, self._usual.swapaxes(0, 1), strict=True)
            )
        }

        self._method, self._starts = method, self._start()
        step = self._advance()
        slots = self._slots(0.0, is_inside=False)
        state = balances.state(self._held(self._pulsed(0.0), slots), slots)
        self._outputs = [state.output(slot) for slot in outputs]
        self._constants = frontier([*self._starts, *step, *self._outputs], DRAW)
        self._prepare = Program(self._constants, kinetics.parameters.nodes)
        self._rows: dict[Program, np.ndarray] = {}
        self._begin = self._program(Program, self._starts, [])
        self._stepper = self._program(Stepper, step, [*self._x, self._elapsed, self._proposed])
        self._read = self._program(Program, self._outputs, self._x)
        # About two steps for each knot, and five times as much again for the gradient.
        self.uses, self.cost = self._prepare.uses, 8.0 * len(schedule.is_last) * len(self._stepper.tape)

    def solve(
        self, values: np.ndarray, normals: np.ndarray, wanted: np.ndarray | None, near: np.ndarray | None
    ) -> Forward:
        schedule, count = self.schedule, len(self._x)
        constants, inputs = (
            self._prepare(values),
            schedule.inputs(normals) if schedule.labels else self._usual,
        )
        states = np.zeros((len(inputs), count + 2, values.shape[1]))
        states[schedule.firsts, :count] = self._run(self._begin, constants, [], inputs[schedule.firsts])[0]
        outcomes = np.full(states.shape[::2], Outcome.SOLVED, np.int8)
        if wanted is not None:
            outcomes[:, ~wanted] = Outcome.SKIPPED
        own = inputs.take(self._rows[self._stepper], axis=1)
        tape = self._stepper.integrate(
            constants, own, schedule.is_last, states, outcomes, self._limit, near is not None
        )
        x = states[:, :count]
        outputs = self._run(self._read, constants, [x], inputs)[0]
        outcomes[(outcomes == Outcome.SOLVED) & ~np.isfinite(outputs.sum(axis=1))] = Outcome.NOT_FINITE
        return Forward(outputs, outcomes, x, constants, inputs, tape)

    def gradient(
        self, values: np.ndarray, normals: np.ndarray, forward: Forward, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        assert forward.tape
        (read, stepper, begin, prepare, summed), schedule, count = self._adjoints, self.schedule, len(self._x)
        constants, inputs, firsts = forward.constants, forward.inputs, schedule.firsts
        adjoints, sums = self._run(read, constants, [forward.x, weights], inputs, summed)
        sums += stepper.reverse(
            constants,
            inputs.take(self._rows[stepper], axis=1),
            schedule.is_last,
            forward.tape,
            adjoints,
            len(schedule.uncertain),
        )
        own, more = self._run(begin, constants, [adjoints[firsts, :count]], inputs[firsts], summed)
        adjoints[firsts, count:] += own
        return prepare(np.concatenate([values, sums + more])), schedule.by_normals(
            normals, adjoints[:, count:]
        )

    def _program(self, kind: type[P], results: Sequence[Value], own: Sequence[Node]) -> P:
        """Its inputs are its `own`, and then only the features that it reads, since loading them is slow."""
        read = set(ancestors(results, kinds=CONDITION))
        rows = np.flatnonzero([node in read for node in self._inputs])
        program = kind(results, self._constants, [*own, *(self._inputs[i] for i in rows)])
        self._rows[program] = rows
        return program

    def _run(
        self,
        program: Program,
        constants: np.ndarray,
        own: list[np.ndarray],
        inputs: np.ndarray,
        summed: int = 0,
    ) -> tuple[np.ndarray, np.ndarray]:
        read = inputs.take(self._rows[program], axis=1)
        read = np.broadcast_to(read, (*read.shape[:2], constants.shape[1]))
        # Left to itself, NumPy would follow the strides of `read`, and the result would have to be copied again.
        cases = np.empty((len(read), sum(part.shape[1] for part in (*own, read)), read.shape[2]))
        return program.run(constants, np.concatenate([*own, read], axis=1, out=cases), summed)

    def _slots(self, elapsed: Value, is_inside: bool = True) -> dict[Slot, Value]:
        """The time is kept just inside its interval, so that a test of it holds or fails throughout."""
        given, slots = self._given, {}
        for feature, value in given.items():
            if feature.role == "value" and isinstance(slot := feature.of, Slot):
                level: Value = value
                if Feature("slope", slot) in given:
                    share = elapsed / given[Feature("duration")]
                    level += share * (
                        given[Feature("slope", slot)] + share * given[Feature("curvature", slot)]
                    )
                    level = level if slot.kind in ("flux", "parameter") else maximum(level, ABSENT)
                slots[slot] = level
        if TIME in slots and is_inside:
            duration = given[Feature("duration")]
            slots[TIME] += (1 - 2 * INSIDE) * elapsed + INSIDE * duration
        return slots

    def _flag(self, role: str, name: str) -> Value:
        return self._given.get(Feature(role, name), 0.0)

    def _held(self, x: Sequence[Value], slots: dict[Slot, Value]) -> list[Value]:
        held = self.balances.levels("concentration", slots)
        return [
            where_positive(self._flag("held", name), *pair)
            for name, *pair in zip(self.balances.free, held, x, strict=True)
        ]

    def _floored(self, name: str, value: Value) -> Value:
        return value if self.balances.signed[self.balances.free.index(name)] else maximum(value, ABSENT)

    def _pulsed(self, elapsed: Value) -> list[Value]:
        """The state after what is set at a knot, and then after the model's own events there."""
        balances, slots = self.balances, self._slots(0.0, is_inside=False)
        x: dict[str, Value] = dict(zip(balances.free, self._x, strict=True))

        def put(name: str, flag: Value, value: Value) -> None:
            x[name] = where_positive(where_positive(elapsed, 0.0, flag), self._floored(name, value), x[name])

        for name, level in zip(balances.free, balances.levels("initial", slots), strict=True):
            put(name, self._flag("pulsed", name), level)
        for event in balances.kinetics.model.events:
            before = balances.state(list(x.values()), slots)
            for name, text in event.set:
                put(
                    name,
                    self._flag("event", event.id),
                    before.evaluate(text) * (1 / before.reference.scale(name)),
                )
        return list(x.values())

    def _start(self) -> list[Value]:
        """Which pools there are depends on what is clamped."""
        slots = self._slots(0.0, is_inside=False)
        x = dict(zip(self.balances.free, self.balances.levels("initial", slots), strict=True))
        for feature, flag in self._given.items():
            if isinstance(feature.of, frozenset):
                balances = Balances(self.balances.kinetics, feature.of)
                for name, value in zip(balances.free, balances.start(slots), strict=True):
                    x[name] = where_positive(flag, value, x[name])
        return [self._floored(name, value) for name, value in x.items()]

    def _system(self, elapsed: Value, x: Sequence[Value]) -> rosenbrock.System:
        balances = self.balances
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
        time_derivatives = unless_held(balances.changes([row.pop(len(x), 0.0) for row in derivatives]))
        # A root is so steep at zero that an implicit step would never leave it, so that step is explicit.
        steep = under_roots(now)
        for k in [k for k, level in enumerate(x) if level in steep and not balances.signed[k]]:
            for row in (row for row in derivatives if k in row):
                row[k] = where_positive(x[k] - 2 * ABSENT, row[k], 0.0)
        jacobian = [
            {k: where_positive(flag, 0.0, slope) for k, slope in row.items()}
            for flag, row in zip(held, balances.jacobian(derivatives), strict=True)
        ]
        return rosenbrock.System(balances.masses, changes, jacobian, time_derivatives, balances.signed)

    def _advance(self) -> list[Value]:
        """A step's results, with notes of its length, and the time and state that it starts from."""
        elapsed, x, duration = self._elapsed, self._pulsed(self._elapsed), self._given[Feature("duration")]
        # After a sudden change, the length of the last step says nothing about the next.
        proposed = where_positive(self._given[Feature("restart")], self._proposed, abs(self._proposed))
        results = rosenbrock.step(self._method, self._system(elapsed, x), x, elapsed, proposed, duration)
        return [*results, elapsed, *self._x]

    @cached_property
    def _adjoints(self) -> tuple[Program, Stepper, Program, Program, int]:
        graph, x, inputs = self.balances.kinetics.graph, self._x, self._inputs
        weights, adjoints = graph.inputs(len(self._outputs), STATE), graph.inputs(len(x), STATE)
        length, elapsed, before = graph.input(STATE), self._elapsed, self._pulsed(self._elapsed)
        after = rosenbrock.stages(self._method, self._system(elapsed, before), before, elapsed, length)[0]
        seeds = list(zip(after, adjoints, strict=True))

        varied = frontier([*self._starts, *after, *self._outputs], DRAW)
        rest = [*(inputs[i] for i in self.schedule.uncertain), *varied]
        sums = graph.inputs(len(rest), STATE)
        by_step = pull_back(seeds, [*x, *rest])
        by_step[len(x) :] = [known + more for known, more in zip(sums, by_step[len(x) :], strict=True)]
        by_read = pull_back(zip(self._outputs, weights, strict=True), [*x, *rest])
        by_start = pull_back(zip(self._starts, adjoints, strict=True), rest)
        return (
            self._program(Program, by_read, [*x, *weights]),
            self._program(Stepper, by_step, [*adjoints, *sums, length, elapsed, *x]),
            self._program(Program, by_start, adjoints),
            self.balances.kinetics.parameters.backwards(varied),
            len(varied),
        )
