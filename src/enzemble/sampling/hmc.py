"""The exact kernel: Hamiltonian Monte Carlo (Neal 2011).

Trajectories use the target's warm-started log likelihood. The defining one then accepts or undoes several of them
at once, which is delayed acceptance (Christen & Fox 2005) after a surrogate transition (Liu 2001, section 9.4).
"""

from typing import NamedTuple

import numpy as np

from enzemble.lanes.products import moved
from enzemble.sampling.dynamics import DIVERGENCE, SAME_BRANCH, TURNING, Dynamics, Point
from enzemble.sampling.stopping import stop_if_late


class Transition(NamedTuple):
    """How each particle's trajectory went. One that is not `solved` turned back where the target ends.

    One that is not `smooth` did so where the target is too stiff for its step.
    """

    solved: np.ndarray
    smooth: np.ndarray
    diverged: np.ndarray
    accepted: np.ndarray


class Hamiltonian(Dynamics):
    """`now.particles` follow the target at `temperature` after each call of `correct`."""

    def transition(self, step_sizes: np.ndarray, steps: int) -> Transition:
        """One trajectory of `steps` leapfrog steps for each particle, and its Metropolis test.

        A step that leaves the target, or errs too far in the energy, is replaced by turning back. Both tests are
        symmetric, so the trajectory stays reversible, and it need not be thrown away.
        """
        start, size = self.now, len(step_sizes)
        here, noise = start, self.rng.standard_normal(start.gradient.shape)
        velocity = self.metric.power(-0.5, noise)
        before = self._potential(start) + 0.5 * np.einsum("dn,dn->n", noise, noise)
        solved, worst = np.ones(size, bool), np.zeros(size)
        for step in range(steps):
            stop_if_late()
            velocity = moved(velocity, here.acceleration, step_sizes if step else step_sizes / 2)
            position, onward, arrived = self._drift(here.particles.position, velocity, step_sizes)
            there, error = self._arrive(here, position, arrived, step_sizes)
            if len(back := np.flatnonzero(~(error < TURNING))):
                solved &= np.isfinite(error)
                worst = np.maximum(worst, np.where(np.isfinite(error), error, 0.0))
                onward[:, back] = -velocity[:, back]
                there.restore(back, here)
            here, velocity = there, onward
            self._note(here)
        velocity = moved(velocity, here.acceleration, step_sizes / 2)
        error = self._potential(here) + self.metric.energy(velocity) - before
        accepted = error < self.rng.standard_exponential(size)
        self.now = here.where(accepted, start)
        return Transition(solved, worst < TURNING, worst > DIVERGENCE, accepted)

    def correct(self) -> float:
        """Delayed acceptance of all since the last call. Returns the share kept, which is never quite 0 or 1."""
        before, (now, excess, has_moved) = self._corrected, self._defined()
        log_ratio = excess - (before.particles.log_likelihood.at(self.temperature) - before.surrogate)
        kept = (np.abs(excess) < SAME_BRANCH) & (-log_ratio < self.rng.standard_exponential(len(excess)))
        self.now = self._corrected = now.where(kept, before)
        return float(((kept & has_moved).sum() + 1) / (has_moved.sum() + 2))

    def _potential(self, point: Point) -> np.ndarray:
        return 0.5 * self._precision @ point.particles.position**2 - point.surrogate
