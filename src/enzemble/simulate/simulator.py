"""Experiments on batches of draws, whether steady or timed, and the gradient of what they produce."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from enzemble.errors import refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.simulate.balances import Balances, Slot
from enzemble.simulate.conditions import Experiment, experiment_problems, scale_problems
from enzemble.simulate.courses import Courses
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE, Method
from enzemble.simulate.schedule import Schedule
from enzemble.simulate.solver import Forward, Solver
from enzemble.simulate.steady import SteadyStates

Rows = np.ndarray | slice


class Solution(NamedTuple):
    """`outputs[moment, output, draw]` is NaN from a failure on, and `outcomes[experiment, draw]` says why.

    A solve of nearby draws can start from `state[row, draw]`.
    """

    outputs: np.ndarray
    outcomes: np.ndarray
    state: np.ndarray
    passes: list[Forward]


class _Group(NamedTuple):
    """A solver, and its rows in the simulator's arrays."""

    solver: Solver
    experiments: Rows
    moments: Rows
    normals: Rows
    state: slice


class Simulator:
    """The *moments* are the times of the first experiment, then those of the next, starting at `firsts`.

    Methods take the parameters' `values[parameter, draw]`, and standard `normals[label, draw]` for the inputs that
    are uncertain. `method` integrates the time courses.
    """

    def __init__(
        self,
        kinetics: Kinetics,
        experiments: Sequence[Experiment],
        outputs: Sequence[Slot],
        method: Method = PRECISE,
    ) -> None:
        self.kinetics, self.experiments, self.outputs, model = kinetics, experiments, outputs, kinetics.model
        inputs = [own for condition, _ in experiments for own in condition.inputs]
        refuse(scale_problems(kinetics, ((own.slot, own.place) for own in inputs)))
        refuse(problem for experiment in experiments for problem in experiment_problems(model, experiment))
        self.names = [condition.name for condition, _ in experiments]
        *self.firsts, self.size = np.cumsum([0, *(len(times) for _, times in experiments)]).tolist()

        # Steady states share a solver if they clamp the same metabolites, and time courses always.
        members = defaultdict(list)
        for i, experiment in enumerate(experiments):
            members[experiment.condition.clamped(model) if experiment.is_steady else None].append(i)
        labels: dict[str, int] = {}
        self._groups, self.state_size = [], 0
        for clamped, own in members.items():
            schedule = Schedule(model, [experiments[i] for i in own])
            solver: Solver = (
                Courses(Balances(kinetics), schedule, outputs, method)
                if clamped is None
                else SteadyStates(Balances(kinetics, clamped), schedule, outputs)
            )
            moments = [self.firsts[i] + k for i in own for k in range(len(experiments[i].times))]
            normals = [labels.setdefault(label, len(labels)) for label in schedule.labels]
            state = slice(self.state_size, self.state_size + solver.warm_size)
            self._groups.append(_Group(solver, _rows(own), _rows(moments), _rows(normals), state))
            self.state_size = state.stop
        self.labels = list(labels)
        self.uses = {node for group in self._groups for node in group.solver.uses}
        self.cost = sum(group.solver.cost for group in self._groups)

    def solve(
        self,
        values: np.ndarray,
        normals: np.ndarray,
        wanted: np.ndarray | None = None,
        near: np.ndarray | None = None,
    ) -> Solution:
        """The stable steady states that the dynamics reach from the reference, and the time courses.

        Draws that are not `wanted` are skipped. Given the `state` of a `near` solution, the solve is warm-started,
        does not test stability, and keeps what `gradient` needs.
        """
        draws, passes = values.shape[1], []
        outputs, state = np.empty((self.size, len(self.outputs), draws)), np.empty((self.state_size, draws))
        outcomes = np.empty((len(self.experiments), draws), np.int8)
        for solver, experiments, moments, own, warm in self._groups:
            found = solver.solve(values, normals[own], wanted, None if near is None else near[warm])
            knots, has_failed = solver.schedule.outputs, found.outcomes != Outcome.SOLVED
            if has_failed.any():
                np.copyto(found.outputs, np.nan, where=has_failed[:, None])
            outputs[moments], state[warm] = (
                found.outputs[knots],
                found.x.reshape(-1, draws)[: solver.warm_size],
            )
            worst = np.maximum.reduceat(np.where(has_failed, found.outcomes, -1), solver.schedule.firsts)
            outcomes[experiments] = np.where(worst < 0, Outcome.SOLVED, worst)
            passes.append(found)
        return Solution(outputs, outcomes, state, passes)

    def gradient(
        self, values: np.ndarray, normals: np.ndarray, solution: Solution, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of Σ weights·outputs by `values` and by `normals`. No experiment may repeat a time."""
        by_values, by_normals = np.zeros_like(values), np.zeros_like(normals)
        for (solver, _, moments, own, _), forward in zip(self._groups, solution.passes, strict=True):
            by_knots = np.zeros_like(forward.outputs)
            by_knots[solver.schedule.outputs] = weights[moments]
            first, second = solver.gradient(values, normals[own], forward, by_knots)
            by_values += first
            by_normals[own] += second
        return by_values, by_normals

    def last_states(self, solution: Solution) -> np.ndarray:
        """`[experiment, balanced, draw]` over the reference's, at the end or where the solve failed."""
        names, (count, draws) = self.kinetics.model.balanced, solution.outcomes.shape
        states = np.ones((count, len(names), draws))
        for (solver, experiments, *_), forward in zip(self._groups, solution.passes, strict=True):
            # The knots after a failure are left empty.
            reached = np.maximum.accumulate(np.arange(len(forward.x))[:, None] * forward.x.any(axis=1))
            cells = np.arange(count)[experiments, None], np.flatnonzero(np.isin(names, solver.balances.free))
            states[cells] = np.take_along_axis(forward.x, reached[solver.schedule.lasts, None], 0)
        return states


def _rows(indices: list[int]) -> Rows:
    """A slice selects without copying."""
    first = indices[0] if indices else 0
    is_run = indices == list(range(first, first + len(indices)))
    return slice(first, first + len(indices)) if is_run else np.array(indices)
