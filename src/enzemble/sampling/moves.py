"""Hamiltonian Monte Carlo on a batch of particles, reflecting off the walls of the prior's polytope."""

from collections import deque
from math import exp
from typing import NamedTuple

import numpy as np

from enzemble.polytope.billiard import Billiard
from enzemble.sampling.metric import Metric
from enzemble.sampling.screening import Particles
from enzemble.sampling.stopping import stop_if_late
from enzemble.sampling.target import Target

# A step is best just short of where leaps blow up. So most are near the longest, and one in ten is under half of
# it, which lets particles in stiff corners move too.
JITTER = 0.3
ACCEPTANCE, SURVIVAL = 0.76, 0.55
LONGEST_FLIGHT = 1.6
FEWEST_MOVES = 3
SNAPSHOTS = 6
TAMED = 0.9  # the quantile of length at which gradients are cut for the metric
DIVERGED = 100.0  # fall in log likelihood past which a trajectory is given up
SAME_BRANCH = 1.0  # difference in log likelihood within which quick and defining scores agree
UNCONFIRMED = 12  # leaps; the defining scores cost as much as three to five

_Place = tuple[Particles, np.ndarray, np.ndarray]  # with the quick log likelihood and its gradient


class Pace(NamedTuple):
    """The length of a leap and of a trajectory, in standard deviations of the metric.

    Errors in the energy limit the first. Cliffs, where a steady state vanishes, limit the second.
    """

    step: float = 0.2
    flight: float = 0.6

    @property
    def leaps(self) -> int:
        return max(round(self.flight / self.step), 2)

    def adapted(self, survived: float, accepted: float) -> "Pace":
        """`accepted` is the share of the survivors."""
        step = min(self.step * exp(1.2 * (accepted - ACCEPTANCE)), LONGEST_FLIGHT / 2)
        flight = self.flight * exp(1.2 * (survived - SURVIVAL))
        return Pace(min(step, flight / 2), min(flight, LONGEST_FLIGHT))


class Job(NamedTuple):
    """A batch makes `effort` leaps, in at least `FEWEST_MOVES` trajectories."""

    particles: Particles
    temperature: float
    metric: Metric
    pace: Pace
    effort: int
    rng: np.random.Generator


class Moved(NamedTuple):
    """`gradients` and `positions` are samples for the next metric."""

    particles: Particles
    pace: Pace
    acceptances: list[float]
    gradients: np.ndarray
    positions: np.ndarray


def move(target: Target, job: Job) -> Moved:
    with np.errstate(all="ignore"):  # a trajectory that overflows is rejected
        chain, pace, left = _Chain(target, job), job.pace, job.effort
        acceptances: list[float] = []
        samples: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=SNAPSHOTS)
        unconfirmed, confirmed = 0, 1.0
        while left:
            leaps = left // max(round(left / pace.leaps), min(FEWEST_MOVES - len(acceptances), left), 1)
            steps = pace.step * (1 - job.rng.random(job.particles.size)) ** JITTER
            survived, accepted = chain.advance(steps, leaps)
            left, unconfirmed = left - leaps, unconfirmed + leaps
            if not left or (unconfirmed >= UNCONFIRMED * confirmed**4 and left >= UNCONFIRMED / 2):
                unconfirmed, confirmed = 0, chain.confirm()
            pace = Pace(pace.step, min(pace.flight, 1.5 * leaps * pace.step)).adapted(
                survived * confirmed, accepted
            )
            acceptances.append(survived * accepted * confirmed)
            samples.append((chain.tamed_gradients(), chain.particles.position))
    gradients, positions = (np.hstack(column) for column in zip(*samples, strict=True))
    return Moved(chain.particles, pace, acceptances, gradients, positions)


class _Chain:
    """Trajectories use the target's quick scores. Now and then `confirm` accepts or undoes all since the last time."""

    def __init__(self, target: Target, job: Job) -> None:
        self.target, self.temperature, self.metric, self.rng = target, job.temperature, job.metric, job.rng
        self.particles = now = job.particles
        self._stiff, self._soft = job.metric.factors()
        polytope = target.polytope
        self.precision = np.r_[polytope.precision, np.ones(target.dimension - polytope.dimension)][:, None]
        walls = np.pad(polytope.constraints, ((0, 0), (0, target.dimension - polytope.dimension)))
        self.billiard = Billiard(walls, self.metric.power(-1, walls.T).T) if len(walls) else None
        scores, gradient = target.evaluate_with_gradient(
            now.position, now.state, np.ones(now.size, bool), self.temperature
        )
        is_sound = np.isfinite(scores.untempered) & np.isfinite(gradient).all(axis=0)
        self.level = np.where(is_sound, scores.at(self.temperature), now.scores.at(self.temperature))
        self.gradient = np.where(is_sound, gradient, 0.0)
        self._anchor = self.particles, self.level, self.gradient

    def advance(self, steps: np.ndarray, leaps: int) -> tuple[float, float]:
        """One trajectory for each particle. Returns the share that met no cliff, and of those, accepted."""
        now, metric = self.particles, self.metric
        noise = self.rng.standard_normal(now.position.shape)
        velocity = metric.power(-0.5, noise)
        start = self._prior_energy(now.position) - self.level + 0.5 * np.einsum("dn,dn->n", noise, noise)
        position, state, gradient = now.position, now.state, self.gradient
        alive, solved = np.ones(now.size, bool), np.ones(now.size, bool)
        for leap in range(leaps):
            stop_if_late()
            self._kick(velocity, position, gradient, steps if leap else steps / 2)
            position, velocity, flew = self._drift(position, velocity, steps * alive)
            scores, gradient = self.target.evaluate_with_gradient(
                position, state, alive & flew, self.temperature
            )
            level, state = scores.at(self.temperature), scores.state
            solved &= ~alive | np.isfinite(level)
            alive = self.level - level < DIVERGED
            if not alive.all():
                gradient[:, ~alive] = velocity[:, ~alive] = 0.0
        self._kick(velocity, position, gradient, steps / 2)
        end = self._prior_energy(position) - level + metric.energy(velocity)
        accepted = alive & (end - start < self.rng.standard_exponential(now.size))
        self._choose(
            accepted, (Particles(position, *scores), level, gradient), (now, self.level, self.gradient)
        )
        return float(solved.mean()), float(accepted.sum() / max(solved.sum(), 1))

    def confirm(self) -> float:
        """The share kept. A root that was followed must be stable, and the one that the dynamics reach."""
        (before, level, _), position = self._anchor, self.particles.position
        has_moved = (position != before.position).any(axis=0)
        exact = self.target.evaluate(position, has_moved)[0]
        excess = exact.at(self.temperature) - self.level
        change = excess - (before.scores.at(self.temperature) - level)
        kept = (np.abs(excess) < SAME_BRANCH) & (-change < self.rng.standard_exponential(before.size))
        self._choose(kept, (Particles(position, *exact), self.level, self.gradient), self._anchor)
        self._anchor = self.particles, self.level, self.gradient
        return float((kept.sum() + 1) / (has_moved.sum() + 1))

    def _choose(self, test: np.ndarray, new: _Place, old: _Place) -> None:
        self.particles = Particles(*(np.where(test, a, b) for a, b in zip(new[0], old[0], strict=True)))
        self.level, self.gradient = np.where(test, new[1], old[1]), np.where(test, new[2], old[2])

    def tamed_gradients(self) -> np.ndarray:
        """The current gradients, with the longest shortened so that no corner sets the metric for all."""
        lengths = np.sqrt(np.einsum("dn,dn->n", self.gradient, self.metric.power(-1, self.gradient)))
        return self.gradient * np.minimum(1.0, np.quantile(lengths, TAMED) / (lengths + 1e-300))

    def _prior_energy(self, position: np.ndarray) -> np.ndarray:
        return 0.5 * self.precision[:, 0] @ (position * position)

    def _kick(
        self, velocity: np.ndarray, position: np.ndarray, gradient: np.ndarray, duration: np.ndarray
    ) -> None:
        """Rounding leaves the move exact, since a kick is reversible whatever the force."""
        force = self.precision * position
        force -= gradient
        force *= duration
        velocity -= self._soft.power(-1, self._stiff.power(-1, force).astype(np.float32))

    def _drift(
        self, position: np.ndarray, velocity: np.ndarray, duration: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self.billiard is None:
            return position + duration * velocity, velocity, np.ones(len(duration), bool)
        limits = self.target.polytope.limits
        ends, speeds, flew = self.billiard.glide(position.T, velocity.T, duration, limits)
        return np.ascontiguousarray(ends.T), np.ascontiguousarray(speeds.T), flew
