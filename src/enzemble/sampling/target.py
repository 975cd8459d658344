"""What a sampler needs to know of a posterior. Particles are the last axis of every array."""

from typing import NamedTuple, Protocol

import numpy as np

from enzemble.polytope.polytope import Polytope

# Costs. Under the first, Python's overhead is much of a batch's time.
CHEAP, COSTLY = 1e5, 1e6


class LogLikelihood(NamedTuple):
    """The density at temperature β is prior · exp(untempered + β·tempered); a failure is -inf in `untempered`.

    `state[s, n]` is whatever lets the target evaluate a nearby position quickly.
    """

    untempered: np.ndarray
    tempered: np.ndarray
    state: np.ndarray

    def at(self, temperature: float) -> np.ndarray:
        return self.untempered + temperature * self.tempered


class Particles(NamedTuple):
    """Positions, each with the parts of its `LogLikelihood`."""

    position: np.ndarray
    untempered: np.ndarray
    tempered: np.ndarray
    state: np.ndarray

    @property
    def log_likelihood(self) -> LogLikelihood:
        return LogLikelihood(*self[1:])

    @property
    def size(self) -> int:
        return len(self.untempered)

    def take(self, which: np.ndarray | slice) -> "Particles":
        return Particles(*(np.ascontiguousarray(part[..., which]) for part in self))

    def where(self, chosen: np.ndarray, other: "Particles") -> "Particles":
        return Particles(*(np.where(chosen, a, b) for a, b in zip(self, other, strict=True)))

    @classmethod
    def joined(cls, parts: list["Particles"]) -> "Particles":
        return cls(*(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)))


class Density(Protocol):
    """A position is a point of `polytope` followed by standard normals, `dimension` numbers in all.

    `cost` is the rough number of arithmetic operations of one evaluation, which sets the size of batches.
    """

    polytope: Polytope
    dimension: int
    cost: float

    def evaluate(
        self, position: np.ndarray, wanted: np.ndarray | None = None
    ) -> tuple[LogLikelihood, np.ndarray]:
        """The log likelihood that defines the posterior, and for each test and particle a code for how it ended.

        The first test is whether the particle belongs to the prior at all; 1 means passed.
        """


class Target(Density, Protocol):
    def evaluate_with_gradient(
        self, position: np.ndarray, state: np.ndarray, wanted: np.ndarray, temperature: float
    ) -> tuple[LogLikelihood, np.ndarray]:
        """A cheap log likelihood, warm-started from a nearby `state`, and the gradient of its `at(temperature)`."""


def draw_prior(target: Density, rng: np.random.Generator, count: int) -> np.ndarray:
    normals = rng.standard_normal((target.dimension - target.polytope.dimension, count))
    return np.concatenate([target.polytope.draw(rng, count).T, normals])


def prior_precision(target: Density) -> np.ndarray:
    """The log prior is minus half the sum of the squared coordinates, each times this. It is 0 where that is flat."""
    return np.r_[target.polytope.precision, np.ones(target.dimension - target.polytope.dimension)]


def batch_size(target: Density) -> int:
    """Large enough to hide Python's overhead. It never depends on the machine, so neither do the draws."""
    return 256 if target.cost < CHEAP else 64 if target.cost < 4e5 else 32


def generator(seed: int, *purpose: int) -> np.random.Generator:
    """The stream of one piece of work, whichever thread or machine does it."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=purpose)))
