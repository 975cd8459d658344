"""The sampler's whole state: particles on independent islands, their evidence, and the tuning so far.

Resampling is systematic and keeps the order of the particles, so that relatives are always neighbours. Whatever
they share, be it a slow direction or a mode, then shows as autocorrelation along the list.
"""

from dataclasses import dataclass, replace
from math import ceil, inf, log
from typing import NamedTuple

import numpy as np

from enzemble.sampling.metric import Metric
from enzemble.sampling.target import CHEAP, COSTLY, Density, Particles
from enzemble.sampling.tuning import Tuning

ISLANDS = 4
FEWEST_PARTICLES = 512  # of a cheap target, for which fewer would save no time


class Stage(NamedTuple):
    """Counts are for one particle, but `divergences` for all. A stage is `capped` if it wanted more steps."""

    stage: int
    temperature: float
    effective_draws: float
    acceptance: float = np.nan
    trajectories: int = 0
    leapfrog_steps: int = 0
    step_size: float = np.nan
    autocorrelation: float = np.nan
    divergences: int = 0
    capped: bool = False


@dataclass(frozen=True)
class Population:
    """All that is needed to go on. Islands are equal blocks of the particles, each with its `log_evidence`."""

    particles: Particles
    log_evidence: np.ndarray
    variance: float = 0.0  # of the log evidence, if the moves were perfect. Annealing makes it infinite
    temperature: float = 0.0
    needs_evidence: bool = True  # if not, tempering that proves slow gives way to annealing
    tuning: Tuning = Tuning()
    metrics: tuple[Metric, ...] = ()
    expected_steps: float = 9.0  # that the next stage of tempering will need
    stages: tuple[Stage, ...] = ()
    rescues: int = 0
    chain_steps: int = 0  # the length of the Markov chains at temperature 1
    diverged: np.ndarray | None = None  # whether each particle's last trajectory did, once there are chains
    # Of each particle, if they move by Langevin dynamics. It is also the particle's weight.
    step_sizes: np.ndarray | None = None

    @classmethod
    def of(
        cls, particles: Particles, size: int, log_evidence: float = 0.0, variance: float = 0.0
    ) -> "Population":
        """Each island gets its own share of `particles`, repeated if they are fewer than `size`."""
        each, shares = size // ISLANDS, np.array_split(np.arange(min(particles.size, size)), ISLANDS)
        chosen = np.concatenate([share[np.arange(each) * len(share) // each] for share in shares])
        return cls(particles.take(chosen), np.full(ISLANDS, log_evidence), variance)

    @property
    def evidence(self) -> tuple[float, float]:
        """The log evidence and its standard error."""
        mean = float(np.logaddexp.reduce(self.log_evidence) - log(ISLANDS))
        return mean, max(self.variance, float(np.var(self.log_evidence, ddof=1)) / ISLANDS) ** 0.5

    @property
    def is_annealed(self) -> bool:
        return self.variance == inf

    @property
    def effective_islands(self) -> float:
        return ISLANDS * effective_share(self.log_evidence[None])

    def take(self, which: np.ndarray) -> "Population":
        diverged, step_sizes = (
            None if own is None else own[which] for own in (self.diverged, self.step_sizes)
        )
        return replace(self, particles=self.particles.take(which), diverged=diverged, step_sizes=step_sizes)

    def joined(self, later: "Population") -> "Population":
        """The `later` one, with these particles before its own."""
        diverged, step_sizes = (
            None if a is None or b is None else np.r_[a, b]
            for a, b in ((self.diverged, later.diverged), (self.step_sizes, later.step_sizes))
        )
        particles = Particles.joined([self.particles, later.particles])
        return replace(later, particles=particles, diverged=diverged, step_sizes=step_sizes)

    def unadjusted(self) -> "Population":
        """The same, to be moved by Langevin dynamics."""
        if self.step_sizes is not None:
            return self
        return replace(self, step_sizes=np.full(self.particles.size, self.tuning.step_size))

    def reweighted(
        self, logs: np.ndarray, rng: np.random.Generator, inefficiency: float = 1.0, kept: int | None = None
    ) -> "Population":
        """Resampled by the log weights `[island, n]`, with the evidence and its variance brought up to them.

        By default as many particles are `kept` as there were.
        """
        size, weights = self.particles.size, np.exp(logs - logs.max(axis=1, keepdims=True))
        return replace(
            self.take(resample(weights, (kept or size) // ISLANDS, rng)),
            log_evidence=self.log_evidence + logs.max(axis=1) + np.log(weights.mean(axis=1)),
            variance=self.variance + (1 / effective_share(logs) - 1) / size * inefficiency,
        )

    def weighed(self, rng: np.random.Generator) -> "Population":
        """Each island's particles in proportion to its evidence (Vergé et al. 2015), cut into equal blocks again."""
        size, (evidence, error) = self.particles.size, self.evidence
        weights = np.exp(self.log_evidence - evidence).repeat(size // ISLANDS)
        pooled = self.take(resample(weights[None], size, rng))
        return replace(pooled, log_evidence=np.full(ISLANDS, evidence), variance=error**2)

    def draws(self, count: int) -> np.ndarray:
        """The indices of at most `count` particles, from the islands in turn. Any first few are a fair sample."""
        size = self.particles.size // ISLANDS
        each = min(ceil(count / ISLANDS), size)
        within = (_spread(each) + 1) * size // each - 1
        return (size * np.arange(ISLANDS) + within[:, None]).ravel()[:count]


def chain_order(count: int) -> np.ndarray:
    """What sorts `Population.draws(count)` by island, and within each by descent."""
    each = ceil(count / ISLANDS)
    return np.argsort((each * np.arange(ISLANDS) + _spread(each)[:, None]).ravel()[:count])


def _spread(size: int) -> np.ndarray:
    """A permutation of which every beginning is evenly spaced, by the golden ratio."""
    return np.argsort(np.arange(size) * (5**0.5 - 1) / 2 % 1)


def population_size(target: Density, draws: int) -> int:
    """The particles that are tempered on the way to `draws`. Fewer find the same posterior, with a rougher evidence."""
    share = 1 if target.cost < CHEAP else 2 if target.cost < COSTLY else 4
    return whole_blocks(max(draws // 2, FEWEST_PARTICLES) // share)


def whole_blocks(count: int) -> int:
    return ceil(count / (32 * ISLANDS)) * 32 * ISLANDS


def effective_share(log_weights: np.ndarray) -> float:
    """Kish's effective sample size as a share, averaged over the rows of `log_weights`."""
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return float(np.mean(weights.mean(axis=1) ** 2 / (weights**2).mean(axis=1)))


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Systematic resampling (Kitagawa 1996) of `count` from each row of `weights`, as indices into them all."""
    size, chosen = weights.shape[1], []
    for row, own in enumerate(weights):
        marks = (np.arange(count) + rng.random()) * (own.sum() / count)
        chosen.append(row * size + np.minimum(np.searchsorted(own.cumsum(), marks, "right"), size - 1))
    return np.concatenate(chosen)
