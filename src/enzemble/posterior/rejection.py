"""The rejection sampler of Saa & Nielsen (2016), with every measurement in the distance."""

from dataclasses import dataclass

import numpy as np

from enzemble.errors import InputError
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.prior import why_none_is_viable
from enzemble.posterior.residuals import predictions, worst_measurement
from enzemble.runs.results import Progress
from enzemble.sampling.screening import Screened, screen
from enzemble.sampling.target import LogLikelihood
from enzemble.sampling.workers import Workers

MAX_WORK = 1e12  # in units of `Target.cost`: 14 million draws of the methionine cycle in 12 conditions
TRIES_PER_DRAW = 100, 50_000  # the least and the most, whatever a try costs


class Distance:
    """The posterior with minus the distance as its `tempered` score: the largest RMS residual of a condition.

    Residuals are over the sd, or over the measurement's size where there is no sd.
    """

    def __init__(self, posterior: Posterior, likelihood: Likelihood) -> None:
        self.posterior, self.likelihood = posterior, likelihood
        self.polytope, self.dimension, self.cost = posterior.polytope, posterior.dimension, posterior.cost

    def evaluate(
        self, position: np.ndarray, wanted: np.ndarray | None = None
    ) -> tuple[LogLikelihood, np.ndarray]:
        values = self.posterior.values(position)
        stable, codes = self.posterior.stability(values, wanted)
        likelihood, noise = self.likelihood, self.likelihood.noise
        found = likelihood.evaluate(*self.posterior.split(values, likelihood), stable)
        residuals, conditions = (
            (found.predicted - noise.measured) / noise.scale,
            likelihood.readings.condition,
        )
        squares = np.max(
            [(residuals[conditions == name] ** 2).mean(axis=0) for name in set(conditions)], axis=0
        )
        codes = np.vstack([codes, found.outcomes])
        solved = stable & np.isfinite(squares)
        scores = LogLikelihood(
            np.where(solved, 0.0, -np.inf), -np.sqrt(np.where(solved, squares, 0.0)), position[:0]
        )
        return scores, codes


@dataclass(frozen=True)
class _Within:
    tolerance: float

    def __call__(self, scores: LogLikelihood) -> np.ndarray:
        return scores.at(1.0) >= -self.tolerance


def _most_tries(posterior: Posterior, draws: int) -> int:
    return int(draws * np.clip(MAX_WORK / (max(posterior.cost, 1.0) * draws), *TRIES_PER_DRAW))


def reject(
    posterior: Posterior,
    likelihood: Likelihood,
    tolerance: float,
    draws: int,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> Screened:
    target, limit = Distance(posterior, likelihood), _most_tries(posterior, draws)
    found = screen(
        target, draws, limit, seed, workers, lambda done: progress("Rejection", done), _Within(tolerance)
    )
    if found.kept.size >= draws:
        return found
    if not np.isfinite(found.best.untempered[0]):
        raise InputError(why_none_is_viable(posterior, found))
    rows, predicted, _ = predictions(posterior, likelihood, posterior.values(found.best.position))
    place, miss = worst_measurement(rows, predicted, likelihood.noise.scale)
    fault = (
        f"{found.kept.size:,} of {found.tried:,} draws met the tolerance {tolerance:g}, too few to reach "
        f"{draws:,}. The nearest had the distance {-found.best.tempered[0]:.3g}, and its worst miss is {miss}"
    )
    raise InputError.at(place, fault, "Raise the tolerance, or use the default method, smc")
