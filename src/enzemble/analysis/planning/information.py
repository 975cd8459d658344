"""Expected information, in bits, from the spread of an ensemble's predictions.

Readings are on a scale where their errors have sd 1, and are taken as jointly normal with the covariance of the
draws, A·Aᵀ. Making the readings A then turns any other quantity B into B·(I + AᵀA)^(-1/2), whatever their values.
So a batch is built one experiment at a time, each scored by what it adds to those before it.
"""

from dataclasses import dataclass, replace
from math import log
from typing import Any, Protocol, Self

import numpy as np
from scipy.special import ndtri, softmax

BIT = log(2)
# Draws further out than this quantile are pulled in, so that a few wild ones promise nothing.
WINSORISED = 0.95
# That the normal laws tell rivals apart, which bounds the cost of a draw in their tails. Each doubt gives a lower bound
# on the information (Barber & Agakov 2003, NIPS 16), and a large one is best if predictions are far from normal.
DOUBTS = (0.01, 0.1, 0.3, 0.6)
MOST_TESTS = 256


class Belief(Protocol):
    """What is still unknown. Its readings are `[experiment, time, output, draw]`."""

    def gains(self) -> np.ndarray:
        """What each `[experiment, time]` would add."""

    def given(self, experiment: int, time: int) -> Self:
        """The same, once those readings are made."""

    def only(self, experiment: int) -> Self:
        """The same, with no other experiment on offer."""


def winsorised(readings: np.ndarray) -> np.ndarray:
    """`readings[..., output, draw]` without NaN. Failed draws sit at the mean, and the rest keep the variance."""
    solved = np.isfinite(readings).all(axis=-2, keepdims=True)
    share = np.maximum(solved.mean(axis=-1, keepdims=True), 1e-9)
    usual = solved
    for _ in range(2):  # the wild draws drag the first mean
        mean = np.where(usual, readings, 0.0).sum(axis=-1, keepdims=True)
        mean /= np.maximum(usual.sum(axis=-1, keepdims=True), 1)
        offsets = np.where(solved, readings - mean, 0.0)
        lengths = np.linalg.norm(offsets, axis=-2, keepdims=True)
        reach = np.quantile(lengths, WINSORISED, axis=-1, keepdims=True)
        usual = solved & (lengths <= reach)
    return mean + offsets * (np.minimum(1.0, reach / (lengths + 1e-300)) / np.sqrt(share))


def spread(readings: np.ndarray) -> np.ndarray:
    """A, such that A·Aᵀ is the covariance."""
    return (readings - readings.mean(axis=-1, keepdims=True)) / np.sqrt(readings.shape[-1] - 1)


def normal_scores(draws: np.ndarray) -> np.ndarray:
    """Each row of `draws` by its ranks, which leaves its information as it is. A NaN counts as typical."""
    solved = np.isfinite(draws)
    ranks = np.argsort(np.argsort(draws, axis=1), axis=1)
    return ndtri(np.where(solved, (ranks + 0.5) / np.maximum(solved.sum(axis=1, keepdims=True), 1), 0.5))


def _variance(a: np.ndarray) -> np.ndarray:
    return a @ a.swapaxes(-1, -2) + np.eye(a.shape[-2])


def _shrunk(others: np.ndarray, made: np.ndarray) -> np.ndarray:
    _, sizes, axes = np.linalg.svd(made, full_matrices=False)
    flat = others.reshape(-1, others.shape[-1])
    return (flat - (flat @ axes.T * (1 - 1 / np.sqrt(1 + sizes**2))) @ axes).reshape(others.shape)


@dataclass(frozen=True, eq=False)
class Everything:
    """About all parameters: ½·log det(I + A·Aᵀ). No law with that covariance gives more."""

    spread: np.ndarray

    def gains(self) -> np.ndarray:
        return np.linalg.slogdet(_variance(self.spread))[1] / (2 * BIT)

    def given(self, experiment: int, time: int) -> Self:
        return replace(self, spread=_shrunk(self.spread, self.spread[experiment, time]))

    def only(self, experiment: int) -> Self:
        return replace(self, spread=self.spread[experiment, None])


@dataclass(frozen=True, eq=False)
class Predictions(Everything):
    """About each of `targets[prediction, draw]`, on average: ½·log of its variance before over after."""

    targets: np.ndarray

    def gains(self) -> np.ndarray:
        inverse, shared = np.linalg.inv(_variance(self.spread)), self.spread @ self.targets.T
        explained = (shared * (inverse @ shared)).sum(axis=-2) / (self.targets**2).sum(axis=1)
        # With finitely many draws, readings explain this share even of a quantity that they do not bear on.
        by_chance = (inverse.shape[-1] - np.trace(inverse, axis1=-2, axis2=-1)) / self.targets.shape[1]
        return np.maximum(np.log1p(-by_chance) - np.log1p(-explained).mean(axis=-1), 0.0) / (2 * BIT)

    def given(self, experiment: int, time: int) -> Self:
        made = self.spread[experiment, time]
        return replace(self, spread=_shrunk(self.spread, made), targets=_shrunk(self.targets, made))


@dataclass(frozen=True, eq=False)
class Rivals:
    """About which structure is right, from even odds: the expected rise in the log probability of the right one.

    Each *test* is the noisy readings of a draw that played no part in `spreads`, and `owners` are their
    structures. For each structure, `surprises` are the tests less what it expects, and `scores[structure, test]`
    the log likelihood of the readings made so far.
    """

    spreads: list[np.ndarray]
    surprises: list[np.ndarray]
    scores: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, readings: list[np.ndarray], rng: np.random.Generator) -> "Rivals":
        count = min(MOST_TESTS, *(own.shape[-1] // 3 for own in readings))
        tests = np.concatenate([own[..., :count] for own in readings], axis=-1)
        tests += rng.standard_normal(tests.shape)
        rests = [own[..., count:] for own in readings]
        return cls(
            [spread(own) for own in rests],
            [tests - own.mean(axis=-1, keepdims=True) for own in rests],
            np.zeros((len(readings), tests.shape[-1])),
            np.repeat(np.arange(len(readings)), count),
        )

    def gains(self) -> np.ndarray:
        after = self._certainty(self.scores + self._log_likelihoods(...))
        return np.maximum(after - self._certainty(self.scores), 0.0)

    def given(self, experiment: int, time: int) -> Self:
        spreads, surprises = [], []
        for own, surprise in zip(self.spreads, self.surprises, strict=True):
            made = own[experiment, time]
            spreads.append(_shrunk(own, made))
            surprises.append(
                surprise - own @ made.T @ np.linalg.solve(_variance(made), surprise[experiment, time])
            )
        scores = self.scores + self._log_likelihoods((experiment, time))
        return replace(self, spreads=spreads, surprises=surprises, scores=scores)

    def only(self, experiment: int) -> Self:
        spreads, surprises = (
            [own[experiment, None] for own in part] for part in (self.spreads, self.surprises)
        )
        return replace(self, spreads=spreads, surprises=surprises)

    def _log_likelihoods(self, which: Any) -> np.ndarray:
        """`[..., structure, test]`."""
        found = []
        for own, surprise in zip(self.spreads, self.surprises, strict=True):
            variance, misses = _variance(own[which]), surprise[which]
            distance = (misses * (np.linalg.inv(variance) @ misses)).sum(axis=-2)
            found.append(-0.5 * (distance + np.linalg.slogdet(variance)[1][..., None]))
        return np.stack(found, axis=-2)

    def _certainty(self, scores: np.ndarray) -> np.ndarray:
        right = softmax(scores, axis=-2)[..., self.owners, np.arange(len(self.owners))]
        bounds = [np.log2((1 - doubt) * right + doubt / len(self.spreads)).mean(axis=-1) for doubt in DOUBTS]
        return np.max(bounds, axis=0)


def best_times(belief: Belief, experiment: int, samples: int) -> tuple[float, list[int]]:
    """What an experiment adds if it is sampled at its `samples` best times, and those in the order chosen."""
    own, total = belief.only(experiment), 0.0
    chosen: list[int] = []
    for _ in range(samples):
        own = own.given(0, chosen[-1]) if chosen else own
        gains = own.gains()[0]
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        total += float(gains.max())
    return total, chosen
