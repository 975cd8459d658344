"""The kernel: Hamiltonian Monte Carlo (Neal 2011) on a batch of particles, reflecting off the prior's constraints.

Trajectories use the target's warm-started log likelihood. The defining one then accepts or undoes several of them
at once, which is delayed acceptance (Christen & Fox 2005) after a surrogate transition (Liu 2001, section 9.4).
"""

from typing import NamedTuple

import numpy as np

from enzemble.polytope.billiard import Billiard
from enzemble.sampling.metric import Metric
from enzemble.sampling.stopping import stop_if_late
from enzemble.sampling.target import Particles, Target, prior_precision

TURNING, DIVERGENCE = 2.0, 100.0  # errors of one step in the energy
SAME_BRANCH = 1.0  # two log likelihoods that differ by more are of different steady states


class Transition(NamedTuple):
    """How each particle's trajectory went. One that is not `solved` turned back where the target ends.

    One that is not `smooth` did so where the target is too stiff for its step.
    """

    solved: np.ndarray
    smooth: np.ndarray
    diverged: np.ndarray
    accepted: np.ndarray


class _Point(NamedTuple):
    """With the warm-started log likelihood at the temperature, and its gradient.

    The `acceleration` is the inverse mass times the whole force, and `power` is the product of those two.
    """

    particles: Particles
    surrogate: np.ndarray
    gradient: np.ndarray
    acceleration: np.ndarray
    power: np.ndarray

    def where(self, test: np.ndarray, other: "_Point") -> "_Point":
        parts = (np.where(test, a, b) for a, b in zip(self.particles, other.particles, strict=True))
        return _Point(
            Particles(*parts), *(np.where(test, a, b) for a, b in zip(self[1:], other[1:], strict=True))
        )

    def restore(self, which: np.ndarray, other: "_Point") -> None:
        for own, theirs in zip((*self.particles, *self[1:]), (*other.particles, *other[1:]), strict=True):
            own[..., which] = theirs[..., which]


class Hamiltonian:
    """`now.particles` follow the target at `temperature` after each call of `correct`.

    `samples` holds the gradients and positions of one leapfrog step in every `thinning`.
    """

    def __init__(
        self,
        target: Target,
        particles: Particles,
        temperature: float,
        metric: Metric,
        rng: np.random.Generator,
    ) -> None:
        self.target, self.temperature, self.metric, self.rng = target, temperature, metric, rng
        self.samples: list[tuple[np.ndarray, np.ndarray]] = []
        self.thinning, self._steps = 1, 0
        self._stiff, self._soft = metric.factors()
        polytope, normals = target.polytope, target.dimension - target.polytope.dimension
        self._precision = prior_precision(target)[:, None]
        constraints = np.pad(polytope.constraints, ((0, 0), (0, normals)))
        self._billiard = (
            Billiard(constraints, metric.power(-1, constraints.T).T) if len(constraints) else None
        )
        warm, gradient = target.evaluate_with_gradient(
            particles.position, particles.state, np.ones(particles.size, bool), temperature
        )
        is_sound = np.isfinite(warm.untempered) & np.isfinite(gradient).all(axis=0)
        surrogate = np.where(is_sound, warm.at(temperature), particles.log_likelihood.at(temperature))
        self.now = self._corrected = self._point(particles, surrogate, np.where(is_sound, gradient, 0.0))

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
            velocity += here.acceleration * (step_sizes if step else step_sizes / 2)
            position, onward, arrived = self._drift(here.particles.position, velocity, step_sizes)
            warm, gradient = self.target.evaluate_with_gradient(
                position, here.particles.state, arrived, self.temperature
            )
            there = self._point(Particles(position, *warm), warm.at(self.temperature), gradient)
            work = np.einsum("dn,dn->n", gradient + here.gradient, position - here.particles.position) / 2
            error = np.abs(
                here.surrogate - there.surrogate + work + step_sizes**2 / 8 * (there.power - here.power)
            )
            if len(back := np.flatnonzero(~(error < TURNING))):
                solved &= np.isfinite(error)
                worst = np.maximum(worst, np.where(np.isfinite(error), error, 0.0))
                onward[:, back] = -velocity[:, back]
                there.restore(back, here)
            here, velocity, self._steps = there, onward, self._steps + 1
            if not self._steps % self.thinning:
                self.samples.append((here.gradient, here.particles.position))
        velocity += here.acceleration * (step_sizes / 2)
        error = self._potential(here) + self.metric.energy(velocity) - before
        accepted = error < self.rng.standard_exponential(size)
        self.now = here.where(accepted, start)
        return Transition(solved, worst < TURNING, worst > DIVERGENCE, accepted)

    def correct(self) -> float:
        """Delayed acceptance of all since the last call. Returns the share kept, which is never quite 0 or 1.

        A warm-started root must also be stable, and the one that the dynamics reach.
        """
        before, now, position = self._corrected, self.now, self.now.particles.position
        has_moved = (position != before.particles.position).any(axis=0)
        exact = self.target.evaluate(position, has_moved)[0]
        excess = exact.at(self.temperature) - now.surrogate
        log_ratio = excess - (before.particles.log_likelihood.at(self.temperature) - before.surrogate)
        kept = (np.abs(excess) < SAME_BRANCH) & (-log_ratio < self.rng.standard_exponential(len(excess)))
        self.now = self._corrected = now._replace(particles=Particles(position, *exact)).where(kept, before)
        return float(((kept & has_moved).sum() + 1) / (has_moved.sum() + 2))

    def _potential(self, point: _Point) -> np.ndarray:
        return 0.5 * self._precision[:, 0] @ point.particles.position**2 - point.surrogate

    def _point(self, particles: Particles, surrogate: np.ndarray, gradient: np.ndarray) -> _Point:
        """Rounding leaves the move exact, since a kick is reversible whatever the force."""
        force = gradient - self._precision * particles.position
        acceleration = self._soft.power(-1, self._stiff.power(-1, force).astype(np.float32))
        return _Point(
            particles, surrogate, gradient, acceleration, np.einsum("dn,dn->n", force, acceleration)
        )

    def _drift(
        self, position: np.ndarray, velocity: np.ndarray, duration: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._billiard is None:
            return position + duration * velocity, velocity, np.ones(len(duration), bool)
        limits = self.target.polytope.limits
        ends, speeds, arrived = self._billiard.glide(position.T, velocity.T, duration, limits)
        return np.ascontiguousarray(ends.T), np.ascontiguousarray(speeds.T), arrived
