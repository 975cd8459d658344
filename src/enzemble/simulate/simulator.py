"""Experiments on batches of draws, whether steady or timed, and the gradient of what they produce."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from enzemble.errors import refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot
from enzemble.lanes.graph import Node
from enzemble.model.declarations import FEED_RATE
from enzemble.simulate.balances import Balances
from enzemble.simulate.conditions import (
    STEADY,
    Experiment,
    experiment_problems,
    scale_problems,
    volume_problems,
)
from enzemble.simulate.courses import Courses
from enzemble.simulate.culture import VOLUME
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE, Method
from enzemble.simulate.schedule import Inherited, Schedule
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
    earlier: "Solution | None"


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
        refuse(volume_problems(model, experiments))
        self._width = len(outputs)
        self.names = [condition.name for condition, _ in experiments]
        *self.firsts, self.size = np.cumsum([0, *(len(times) for _, times in experiments)]).tolist()

        # Steady states share a solver if they have the same variables, and time courses always.
        members = defaultdict(list)
        for i, (condition, _) in enumerate(experiments):
            members[
                (condition.clamped(model), condition.is_chemostat) if experiments[i].is_steady else None
            ].append(i)
        adapting = [
            own.adapting(kinetics.adaptation.enzymes) if kinetics.adaptation else own for own in experiments
        ]
        schedules = [Schedule(kinetics.reference, [adapting[i] for i in own]) for own in members.values()]
        labels = dict.fromkeys(label for schedule in schedules for label in schedule.labels)
        self._earlier = self._preequilibration()
        self.labels = [label for label in labels if isinstance(label, str)]
        self.labels += (
            [label for label in self._earlier.labels if label not in labels] if self._earlier else []
        )
        row: dict[str | Inherited, int] = {label: i for i, label in enumerate(self.labels)}
        if earlier := self._earlier:
            self._earlier_normals = _rows([row[label] for label in earlier.labels])
            inherited = (
                Inherited(own.condition, slot.name) for own in earlier.experiments for slot in earlier.outputs
            )
            row |= {label: i for i, label in enumerate(inherited, len(self.labels))}
        self._groups: list[_Group] = []
        self.state_size: int = earlier.state_size if earlier else 0
        for (key, own), schedule in zip(members.items(), schedules, strict=True):
            culture = [*model.medium, *model.culture_names[:1]]
            if key is None:
                is_fed = any(
                    isinstance(slot, Slot) and slot[:2] == ("parameter", FEED_RATE)
                    for _, slot in schedule.features
                )
                solver: Solver = Courses(
                    Balances(kinetics, culture=culture + [VOLUME] * is_fed), schedule, outputs, method
                )
            else:
                solver = SteadyStates(
                    Balances(kinetics, key[0], culture * key[1], experiments[own[0]].times[0] > 0),
                    schedule,
                    outputs,
                )
            moments = [self.firsts[i] + k for i in own for k in range(len(experiments[i].times))]
            state = slice(self.state_size, self.state_size + solver.warm_size)
            normals = _rows([row[label] for label in schedule.labels])
            self._groups.append(_Group(solver, _rows(own), _rows(moments), normals, state))
            self.state_size = state.stop
        parts: list[Solver | Simulator] = [group.solver for group in self._groups]
        parts += [earlier] if earlier else []
        self.uses: set[Node] = {node for part in parts for node in part.uses}
        self.cost: float = sum(part.cost for part in parts)

    def _preequilibration(self) -> "Simulator | None":
        """The steady states that experiments start from, each once, with every variable as an output."""
        model, conditions = self.kinetics.model, [own.condition.before for own in self.experiments]
        if not (distinct := [own for own in dict.fromkeys(conditions) if own]):
            return None
        self._starts = np.array([distinct.index(own) if own else -1 for own in conditions])
        outputs = [
            Slot("concentration", name, False)
            for name in (*model.balanced, *model.medium, *model.culture_names[:1])
        ]
        return Simulator(self.kinetics, [Experiment(own, np.array([-STEADY])) for own in distinct], outputs)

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
        outputs, state = np.empty((self.size, self._width, draws)), np.empty((self.state_size, draws))
        outcomes = np.empty((len(self.experiments), draws), np.int8)
        earlier = None
        if self._earlier:
            warm = slice(self._earlier.state_size)
            earlier = self._earlier.solve(
                values, normals[self._earlier_normals], wanted, None if near is None else near[warm]
            )
            normals, state[warm] = (
                np.concatenate([normals, earlier.outputs.reshape(-1, draws)]),
                earlier.state,
            )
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
        if earlier:
            causes = earlier.outcomes[self._starts]
            np.copyto(outcomes, causes, where=(causes != Outcome.SOLVED) & (self._starts >= 0)[:, None])
        return Solution(outputs, outcomes, state, passes, earlier)

    def gradient(
        self, values: np.ndarray, normals: np.ndarray, solution: Solution, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of Σ weights·outputs by `values` and by `normals`. No experiment may repeat a time."""
        if solution.earlier:
            normals = np.concatenate([normals, solution.earlier.outputs.reshape(-1, values.shape[1])])
        by_values, by_normals = np.zeros_like(values), np.zeros_like(normals)
        for (solver, _, moments, own, _), forward in zip(self._groups, solution.passes, strict=True):
            by_knots = np.zeros_like(forward.outputs)
            by_knots[solver.schedule.outputs] = weights[moments]
            first, second = solver.gradient(values, normals[own], forward, by_knots)
            by_values += first
            by_normals[own] += second
        if self._earlier and solution.earlier:
            own, by_starts = (
                self._earlier_normals,
                by_normals[len(self.labels) :].reshape(solution.earlier.outputs.shape),
            )
            first, second = self._earlier.gradient(values, normals[own], solution.earlier, by_starts)
            by_values += first
            by_normals[own] += second
        return by_values, by_normals[: len(self.labels)]

    def last_states(self, solution: Solution) -> np.ndarray:
        """`[experiment, balanced, draw]` over the reference's, at the end or where the solve failed."""
        names, (count, draws) = self.kinetics.model.balanced, solution.outcomes.shape
        states = np.ones((count, len(names), draws))
        for (solver, experiments, *_), forward in zip(self._groups, solution.passes, strict=True):
            # The knots after a failure are left empty.
            reached = np.maximum.accumulate(np.arange(len(forward.x))[:, None] * forward.x.any(axis=1))
            cells = np.arange(count)[experiments, None], np.flatnonzero(np.isin(names, solver.balances.free))
            states[cells] = np.take_along_axis(
                forward.x[:, : len(cells[1])], reached[solver.schedule.lasts, None], 0
            )
        return states


def _rows(indices: list[int]) -> Rows:
    """A slice selects without copying."""
    first = indices[0] if indices else 0
    is_run = indices == list(range(first, first + len(indices)))
    return slice(first, first + len(indices)) if is_run else np.array(indices)
