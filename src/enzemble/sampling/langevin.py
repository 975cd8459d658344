"""The kernel for large targets: underdamped Langevin dynamics, in which each particle controls its own step.

A large network's posterior is ten times as stiff in some places as in others. One step size for all must suit the
worst, and still leaves chains stuck there. Here the step follows the local frequency, as an ODE solver's does, and a
draw counts for the time that its step took (a Sundman transform; Leimkuhler, Lohmann & Whalley 2025).

Steps have no Metropolis test. They are those of BAOAB, which is exact for a normal at any stable step size
(Leimkuhler & Matthews 2013), and otherwise errs in the stiffest few directions alone.
"""

from typing import NamedTuple

import numpy as np

from enzemble.lanes.products import moved
from enzemble.sampling.dynamics import DIVERGENCE, SAME_BRANCH, TURNING, Dynamics, inner
from enzemble.sampling.stopping import stop_if_late
from enzemble.sampling.target import Particles

# The change in force over a step, squared and times the step squared, is Σ (frequency · step)⁴. It is held near this.
TOLERANCE = 4.0
REFUSED = 5.0  # times that, a step is tried again at half the size
MEMORY = 0.75  # of that sum, from one step to the next
SHORTEST, LONGEST = 1e-4, 0.5
FRICTION = 0.1  # which damps a direction critically if it is twenty times as wide as the metric
REFRESH = 8  # steps for which the friction and its noise are applied at once
# A refused step counts 1, and a good one takes off a third. At this count the particle is at a cliff, and turns back.
PATIENCE = 3.0


class Stretch(NamedTuple):
    """How each particle's steps went. `accepted` is their share."""

    accepted: np.ndarray
    diverged: np.ndarray


class Langevin(Dynamics):
    """Each `draw` follows the target if it is weighted by its `paces`: the mean time of the last stretch's steps."""

    def start(self, step_sizes: np.ndarray) -> None:
        self.paces = self.step_sizes = np.clip(step_sizes, SHORTEST, LONGEST)
        self._velocity = self._thermal()
        self._refusals = np.zeros(len(step_sizes))

    def stretch(self, steps: int) -> Stretch:
        """So many steps. A particle that has left the defining likelihood returns to where they began, and turns."""
        velocity, step_sizes, first = self._velocity, self.step_sizes, self.now
        position, surrogate = first.particles.position.copy(), first.surrogate.copy()
        time, accepted, worst = np.zeros((3, len(step_sizes)))
        for _ in range(steps):
            stop_if_late()
            before, (taken, error) = self.now, self._step()
            time, accepted, worst = time + taken, accepted + (taken > 0), np.fmax(worst, error % np.inf)
            # Reservoir sampling of one moment. Each end of a step has half of its time, as in the trapezoid rule.
            ticket = self.rng.random(len(time)) * time
            for end, new in ((self.now, ticket < taken), (before, ticket < taken / 2)):
                position[:, new], surrogate[new] = end.particles.position[:, new], end.surrogate[new]
        now, excess, _ = self._defined()
        kept = np.abs(excess) < SAME_BRANCH
        self.now = self._corrected = now.where(kept, first)
        self._velocity = np.where(kept, self._velocity, -velocity)
        self.step_sizes = np.where(kept, self.step_sizes, step_sizes)
        self.paces = np.where(kept, np.maximum(time / steps, SHORTEST), self.paces)
        self._moment = position, surrogate, kept
        return Stretch(kept * accepted / steps, worst > DIVERGENCE)

    def draw(self) -> Particles:
        """At a random moment of the last stretch, or at its end if the defining likelihood is another there."""
        position, surrogate, kept = self._moment
        exact = self.target.evaluate(position, kept)[0]
        is_same = kept & (np.abs(exact.at(self.temperature) - surrogate) < SAME_BRANCH)
        return Particles(position, *exact).where(is_same, self.now.particles)

    def _step(self) -> tuple[np.ndarray, np.ndarray]:
        """The time that each particle has gained, and its error in the energy."""
        here, sizes, refreshes = self.now, self.step_sizes, not self._steps % REFRESH
        position, onward = here.particles.position, moved(self._velocity, here.acceleration, sizes / 2)
        if refreshes:
            position, onward, _ = self._drift(position, onward, sizes / 2)
            # By the present step, not the time since the last refresh, which would cool a particle near a cliff.
            kept = np.exp(-FRICTION * REFRESH * sizes)
            onward = kept * onward + np.sqrt(1 - kept**2) * self._thermal()
        position, onward, arrived = self._drift(position, onward, sizes / 2 if refreshes else sizes)
        there, error = self._arrive(here, position, arrived, sizes)
        change = inner(here.gradient, there.gradient, here.acceleration, there.acceleration, -1.0)
        load = sizes**2 * np.abs(change) / TOLERANCE
        is_good = (load < REFUSED) & (error < TURNING)
        onward = moved(onward, there.acceleration, sizes / 2)
        self._refusals = np.where(is_good, np.maximum(self._refusals - 1 / 3, 0), self._refusals + 1)
        if len(back := np.flatnonzero(~is_good)):
            onward[:, back] = self._velocity[:, back] * np.where(self._refusals[back] < PATIENCE, 1, -1)
            there.restore(back, here)
            self._refusals[self._refusals >= PATIENCE] = 0
        factor = np.where(is_good, (MEMORY + (1 - MEMORY) * load) ** -0.25, 0.5)
        self.now, self._velocity, self.step_sizes = there, onward, np.clip(sizes * factor, SHORTEST, LONGEST)
        self._note(there)
        return sizes * is_good, error

    def _thermal(self) -> np.ndarray:
        noise = self.rng.standard_normal(self.now.gradient.shape, np.float32)
        return self._stiff.power(-0.5, self._soft.power(-0.5, noise).astype(float))
