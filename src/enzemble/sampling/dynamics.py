"""What the kernels share: a batch of particles with a mass, pushed by the target and reflected off its constraints.

They move on the target's warm-started log likelihood, and check it now and then against the defining one.
"""

from typing import NamedTuple

import numba
import numpy as np

from enzemble.lanes.products import moved
from enzemble.polytope.billiard import Billiard
from enzemble.sampling.metric import Metric
from enzemble.sampling.target import Particles, Target, prior_precision

TURNING, DIVERGENCE = 2.0, 100.0  # errors of one step in the energy
SAME_BRANCH = 1.0  # two log likelihoods that differ by more are of different steady states


class Point(NamedTuple):
    """With the warm-started log likelihood at the temperature, and its gradient.

    The `acceleration` is the inverse mass times the whole force, and `power` is the product of those two.
    """

    particles: Particles
    surrogate: np.ndarray
    gradient: np.ndarray
    acceleration: np.ndarray
    power: np.ndarray

    def where(self, chosen: np.ndarray, other: "Point") -> "Point":
        particles = self.particles.where(chosen, other.particles)
        return Point(particles, *(np.where(chosen, a, b) for a, b in zip(self[1:], other[1:], strict=True)))

    def restore(self, which: np.ndarray, other: "Point") -> None:
        for own, theirs in zip((*self.particles, *self[1:]), (*other.particles, *other[1:]), strict=True):
            own[..., which] = theirs[..., which]


class Dynamics:
    """`samples` holds the gradients and positions of one leapfrog step in every `thinning`."""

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
        self._precision = prior_precision(target)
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

    def _arrive(
        self, here: Point, position: np.ndarray, arrived: np.ndarray, step_sizes: np.ndarray
    ) -> tuple[Point, np.ndarray]:
        """The end of a leapfrog step from `here`, and the size of its error in the energy."""
        warm, gradient = self.target.evaluate_with_gradient(
            position, here.particles.state, arrived, self.temperature
        )
        there = self._point(Particles(position, *warm), warm.at(self.temperature), gradient)
        work = inner(here.gradient, gradient, here.particles.position, position, 1.0) / 2
        kicks = step_sizes**2 / 8 * (there.power - here.power)
        return there, np.abs(here.surrogate - there.surrogate + work + kicks)

    def _note(self, point: Point) -> None:
        self._steps += 1
        if not self._steps % self.thinning:
            self.samples.append((point.gradient, point.particles.position))

    def _defined(self) -> tuple[Point, np.ndarray, np.ndarray]:
        """`now` with the defining log likelihood, by how much that exceeds the warm one, and which have moved.

        A warm-started root must also be stable, and the one that the dynamics reach.
        """
        position = self.now.particles.position
        has_moved = (position != self._corrected.particles.position).any(axis=0)
        exact = self.target.evaluate(position, has_moved)[0]
        excess = exact.at(self.temperature) - self.now.surrogate
        return self.now._replace(particles=Particles(position, *exact)), excess, has_moved

    def _point(self, particles: Particles, surrogate: np.ndarray, gradient: np.ndarray) -> Point:
        """Rounding leaves a move exact, since a kick is reversible whatever the force."""
        force = _force(gradient, self._precision, particles.position)
        acceleration = self._soft.power(-1, self._stiff.power(-1, force).astype(np.float32))
        return Point(particles, surrogate, gradient, acceleration, np.einsum("dn,dn->n", force, acceleration))

    def _drift(
        self, position: np.ndarray, velocity: np.ndarray, duration: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._billiard is None:
            return moved(position, velocity, duration), velocity, np.ones(len(duration), bool)
        return self._billiard.glide(position, velocity, duration, self.target.polytope.limits[:, None])


@numba.njit(cache=True, nogil=True)
def inner(a: np.ndarray, later_a: np.ndarray, b: np.ndarray, later_b: np.ndarray, sign: float) -> np.ndarray:
    """Over one step, the sum (`sign` 1) or the change (-1) of a, dotted with the change of b, for each particle."""
    sums = np.zeros(a.shape[1])
    for row in range(len(a)):
        for i in range(len(sums)):
            sums[i] += (later_a[row, i] + sign * a[row, i]) * (later_b[row, i] - b[row, i])
    return sums


@numba.njit(cache=True, nogil=True)
def _force(gradient: np.ndarray, precision: np.ndarray, position: np.ndarray) -> np.ndarray:
    force = np.empty(gradient.shape)
    for row in range(len(force)):
        for i in range(len(force[row])):
            force[row, i] = gradient[row, i] - precision[row] * position[row, i]
    return force
