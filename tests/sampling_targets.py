"""Targets whose posterior and evidence have closed forms."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from enzemble.polytope.polytope import Polytope
from enzemble.sampling.target import LogLikelihood

OPEN = Polytope(np.zeros((0, 0)), np.zeros(0), np.zeros(0))


@dataclass
class Linear:
    """`measured` = `design` · position + noise. Positions whose first coordinate is below `floor` fail."""

    design: np.ndarray
    measured: np.ndarray
    sd: float
    polytope: Polytope = OPEN
    floor: float = -np.inf
    cost = 1.0

    @property
    def dimension(self):
        return self.design.shape[1]

    def evaluate_with_gradient(self, position, state, wanted, temperature):
        misses = (self.measured[:, None] - self.design @ position) / self.sd
        fit = -0.5 * (misses**2).sum(axis=0) - len(misses) * np.log(self.sd * (2 * np.pi) ** 0.5)
        untempered = np.where(wanted & (position[0] > self.floor), 0.0, -np.inf)
        return LogLikelihood(untempered, fit, position[:0]), temperature * self.design.T @ misses / self.sd

    def evaluate(self, position, wanted=None):
        scores = self.evaluate_with_gradient(position, None, True if wanted is None else wanted, 1.0)[0]
        return scores, np.isfinite(scores.untempered)[None].astype(np.int8)


class Unaware(Linear):
    """Only the defining solve fails where the first coordinate is negative."""

    def evaluate_with_gradient(self, position, state, wanted, temperature):
        return Linear(self.design, self.measured, self.sd).evaluate_with_gradient(
            position, state, wanted, temperature
        )

    def evaluate(self, position, wanted=None):
        return Linear(self.design, self.measured, self.sd, floor=0.0).evaluate(position, wanted)


def assert_follows(draws, law):
    """The limit is the 0.1% point of Kolmogorov's distance for 500 independent draws."""
    assert stats.kstest(draws, law.cdf).statistic < 0.087
