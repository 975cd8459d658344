"""The settings of Hamiltonian moves, and how each is adapted to what a batch has just done."""

from math import exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np

# A step is best just short of where the leapfrog blows up. So most are near the longest, and one in ten is under
# half of it, which lets particles in stiff corners move too.
JITTER = 0.3
ACCEPTANCE = 0.6  # the share of trajectories that are smooth and accepted
SOLVED = 0.45  # the share that stay where the target can be solved
GAIN = 1.2  # of the adaptation, in logarithms
CORRECTION_COST = 4.0  # the defining log likelihood costs as much as three to five leapfrog steps
# In a quarter of its period a normal forgets where it was. In three quarters it does so too, and a direction that is
# wider than the metric knows goes three times as far.
QUARTER_PERIOD = pi / 2
LONGEST_TRAJECTORY = 3 * QUARTER_PERIOD


class Tuning(NamedTuple):
    """Lengths are in standard deviations of the metric.

    Errors in the energy limit `step_size`. Folds, where a steady state vanishes, limit `trajectory_length`.
    `correction_interval` is the number of leapfrog steps between tests of delayed acceptance.
    """

    step_size: float = 0.2
    trajectory_length: float = 0.6
    correction_interval: float = 12.0

    @property
    def steps(self) -> int:
        return max(round(self.trajectory_length / self.step_size), 2)

    def step_sizes(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.step_size * (1 - rng.random(count)) ** JITTER

    def after_trajectory(self, steps: int, solved: float, accepted: float) -> "Tuning":
        """The length cannot run far ahead of the `steps` that were tried."""
        step_size = min(self.step_size * exp(GAIN * (accepted - ACCEPTANCE)), QUARTER_PERIOD / 2)
        length = min(self.trajectory_length, 1.5 * steps * self.step_size) * exp(GAIN * (solved - SOLVED))
        return self._replace(
            step_size=min(step_size, length / 2), trajectory_length=min(length, LONGEST_TRAJECTORY)
        )

    def after_correction(self, steps: int, kept: float) -> "Tuning":
        """Tests cost CORRECTION_COST/n of the work, and undo a share proportional to n: this n minimises the sum."""
        return self._replace(correction_interval=sqrt(CORRECTION_COST * steps / -log(kept)))

    @classmethod
    def mean(cls, tunings: list["Tuning"]) -> "Tuning":
        return cls(*np.exp(np.log(tunings).mean(axis=0)).tolist())
