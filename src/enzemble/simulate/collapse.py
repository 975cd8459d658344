"""Steady states in which the cell has died: a pathway that feeds itself has run down to no flux."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import THROUGHPUT, Slot
from enzemble.simulate.conditions import Condition, Experiment
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE, Method
from enzemble.simulate.simulator import Simulator, Solution

NO_FLUX = 1e-3  # of the reference's largest
RUN_OUT = 1e-2  # of the reference concentration. Without that, no flux is only an equilibrium


class Forecaster(Simulator):
    """A simulator for predictions, in which a collapse is the outcome `DIES` and has no outputs.

    A likelihood has no use for that, since it weighs a flux of zero like any other.
    """

    def __init__(
        self,
        kinetics: Kinetics,
        experiments: Sequence[Experiment],
        outputs: Sequence[Slot],
        method: Method = PRECISE,
    ) -> None:
        can_die = any(kinetics.reference.direction.values()) and all(own.is_steady for own in experiments)
        super().__init__(kinetics, experiments, [*outputs, *[THROUGHPUT] * can_die], method)
        self.outputs, self._can_die = outputs, can_die
        self._is_present = [name not in kinetics.reference.level for name in kinetics.model.balanced]

    def solve(
        self,
        values: np.ndarray,
        normals: np.ndarray,
        wanted: np.ndarray | None = None,
        near: np.ndarray | None = None,
    ) -> Solution:
        solution = super().solve(values, normals, wanted, near)
        if not self._can_die:
            return solution
        outputs, dies = solution.outputs[:, :-1], solution.outputs[:, -1] < NO_FLUX
        if dies.any():
            dies &= (self.last_states(solution)[:, self._is_present] < RUN_OUT).any(axis=1)
            for i in np.flatnonzero(dies.any(axis=1)).tolist():
                dies[i] &= not self._is_cut(self.experiments[i].condition)
            solution.outcomes[dies] = Outcome.DIES
            np.copyto(outputs, np.nan, where=dies[:, None])
        return solution._replace(outputs=outputs)

    def _is_cut(self, condition: Condition) -> bool:
        """Whether deletions leave no route through a pathway that is not a growing cell. Zero is then the answer."""
        model = self.kinetics.model
        gone = {
            own.slot.name
            for own in condition.settings
            if own.mean == 0 and own.slot.kind in ("enzyme", "flux")
        }
        left = [not gone & {r.enzyme, r.id} for r in model.reactions]
        free = tuple(name for name in model.balanced if name not in condition.clamped(model))
        return not model.growth and not null_space(model.balances(free)[:, left]).size
