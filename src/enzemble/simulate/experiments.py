"""Steady states in a list of conditions. Those that clamp the same metabolites share a solver."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from enzemble.kinetics.laws import Kinetics
from enzemble.simulate.balances import Balances, Slot
from enzemble.simulate.conditions import Conditions
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.steady import Solution, SteadyStates


class _Group(NamedTuple):
    solver: SteadyStates
    conditions: np.ndarray | slice
    free: np.ndarray | slice


class Experiments:
    """Methods take `cases` from `Conditions.cases`. A solution's x is that of every balanced metabolite."""

    def __init__(self, kinetics: Kinetics, conditions: Conditions, outputs: Sequence[Slot]) -> None:
        self.kinetics, self.conditions, self.outputs = kinetics, conditions, outputs
        self._groups = []
        for clamped in dict.fromkeys(conditions.clamped):
            solver = SteadyStates(Balances(kinetics, clamped), conditions.slots, outputs)
            members = np.flatnonzero([held == clamped for held in conditions.clamped])
            free = np.flatnonzero([name not in clamped for name in kinetics.model.balanced])
            self._groups.append(_Group(solver, _as_slice(members), _as_slice(free)))
        self.uses = {node for group in self._groups for node in group.solver.prepare.uses}
        # Following a root takes about three steps, and its gradient as much as two more.
        self.cost = 5.0 * len(conditions.names) * max(group.solver.step_cost for group in self._groups)

    def prepare(self, values: np.ndarray) -> list[np.ndarray]:
        """What the solvers need to know of each draw."""
        return [group.solver.prepare(values) for group in self._groups]

    def solve(
        self,
        constants: list[np.ndarray],
        cases: np.ndarray,
        wanted: np.ndarray | None = None,
        guess: np.ndarray | None = None,
    ) -> Solution:
        """`SteadyStates.solve`, or `SteadyStates.follow` from a `guess`."""
        parts = [
            solver.solve(own, cases[members], wanted)
            if guess is None
            else solver.follow(own, cases[members], guess[members][:, free], wanted)
            for (solver, members, free), own in zip(self._groups, constants, strict=True)
        ]
        count, _, draws = cases.shape
        shape = count, len(self.kinetics.model.balanced), draws
        if parts[0].x.shape == shape:
            return parts[0]
        x, outputs = np.ones(shape), np.empty((count, len(self.outputs), draws))
        outcomes = np.empty((count, draws), np.int8)
        for (_, members, free), part in zip(self._groups, parts, strict=True):
            x[np.ix_(np.arange(count)[members], np.arange(shape[1])[free])] = part.x
            outputs[members], outcomes[members] = part.outputs, part.outcomes
        return Solution(x, outputs, outcomes, sum(part.steps for part in parts))

    def gradient(
        self,
        values: np.ndarray,
        constants: list[np.ndarray],
        cases: np.ndarray,
        x: np.ndarray,
        weights: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """See `SteadyStates.gradient`."""
        by_values, by_cases = np.zeros_like(values), np.empty_like(cases)
        for (solver, members, free), own in zip(self._groups, constants, strict=True):
            part, by_cases[members] = solver.gradient(
                values, own, cases[members], x[members][:, free], weights[members]
            )
            by_values += part
        return by_values, by_cases

    def predict(self, values: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`outputs[condition, output, draw]`, NaN where the solve failed, and `outcomes[condition, draw]`."""
        found = self.solve(self.prepare(values), self.conditions.cases(normals))
        return np.where((found.outcomes == Outcome.SOLVED)[:, None], found.outputs, np.nan), found.outcomes


def _as_slice(indices: np.ndarray) -> np.ndarray | slice:
    """A slice selects without copying."""
    is_run = len(indices) and indices[-1] - indices[0] == len(indices) - 1
    return slice(indices[0], indices[-1] + 1) if is_run else indices
