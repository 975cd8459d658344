"""Predictions in which the cell has died: a pathway that feeds itself has run down to no flux."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import THROUGHPUT, Slot
from enzemble.model.model import Model
from enzemble.simulate.balances import ABSENT
from enzemble.simulate.conditions import Condition, Experiment
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE, Method
from enzemble.simulate.simulator import Simulator, Solution

NO_FLUX = 1e-3  # of the reference's largest
RUN_OUT = 1e-2  # of the reference concentration. Without that, no flux is only an equilibrium


class Forecaster(Simulator):
    """A simulator for predictions, in which a collapse is the outcome `DIES` and has no outputs.

    A time course dies from the time after which it has no flux, unless it was bound to end so. A likelihood
    has no use for that, since it weighs a flux of zero like any other.
    """

    def __init__(
        self,
        kinetics: Kinetics,
        experiments: Sequence[Experiment],
        outputs: Sequence[Slot],
        method: Method = PRECISE,
    ) -> None:
        self._mortal = [
            i for i, own in enumerate(experiments) if own.is_steady or _is_fed(kinetics.model, own)
        ]
        can_die = any(kinetics.reference.direction.values()) and bool(self._mortal)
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
        outputs, is_still = solution.outputs[:, :-1], solution.outputs[:, -1] < NO_FLUX
        if is_still.any():
            least = self.last_states(solution)[:, self._is_present].min(axis=1, initial=np.inf)
            for i in self._mortal:
                moments = slice(self.firsts[i], self.firsts[i] + len(self.experiments[i].times))
                is_dead = np.logical_and.accumulate(is_still[moments][::-1])[::-1] & (least[i] < RUN_OUT)
                if is_dead.any() and not self._is_cut(self.experiments[i].condition):
                    solution.outcomes[i, is_dead[-1]] = Outcome.DIES
                    np.copyto(outputs[moments], np.nan, where=is_dead[:, None])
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


def _is_fed(model: Model, experiment: Experiment) -> bool:
    """Whether a course has a steady supply. A batch, or one from which something is taken away, just runs out."""
    condition = experiment.condition
    is_starved = any(own.mean <= ABSENT and own.slot.kind != "enzyme" for own in condition.settings)
    return model.steady and not (
        condition.is_culture(model) or model.events or condition.drivers or is_starved
    )
