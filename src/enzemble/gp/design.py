"""Every candidate prior, diagonalised once for a set of times and weights.

With polynomials P at the data (centred, since the mean is free), weights W and a prior's factor F, let
F' P' W P F = V diag(lambda) V'. Along the directions F V the posterior is independent for every ratio of signal
variance to noise variance, so a whole grid of ratios, and every series with the same times, costs little more.
"""

from functools import cached_property

import numpy as np

from enzemble.gp.basis import Basis
from enzemble.gp.priors import candidate_priors, prior_weights, similarity

LOG_RATIOS = np.arange(-5.0, 21.0)
KEPT_DESIGNS = 6
SIZES = ((15, 32), (30, 40), (60, 48), (150, 72), (500, 112))  # polynomials, up to so many distinct times


class Family:
    """The candidate priors for series measured at some of the distinct `times`."""

    def __init__(self, times: np.ndarray) -> None:
        self.times = times
        self.basis = Basis.covering(times, next((m for n, m in SIZES if len(times) <= n), 160))
        self.priors = list(candidate_priors(self.basis, times))
        self.weights, self.similarity = prior_weights(self.priors), similarity(self.priors)
        self.step = float(np.median(np.diff(times)))
        spread = np.cov(self.basis.at(times), rowvar=False, bias=True)
        factors = (self.basis.factor(prior.covariance) for prior in self.priors)
        # scaled so that a draw varies by about 1 over the times
        self.factors = [factor / np.sqrt(np.vdot(factor, spread @ factor)) for factor in factors]
        self._designs: dict[bytes, Design] = {}

    @cached_property
    def from_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Take values at the nodes to coefficients: as they are, and lagged by about one sampling interval."""
        lag = self.basis.lag(max(self.step, self.basis.span / 20))
        return self.basis.interpolation.T.astype(np.float32), (lag @ self.basis.interpolation).T.astype(
            np.float32
        )

    def design(self, times: np.ndarray, weights: np.ndarray) -> "Design":
        key = times.tobytes() + weights.tobytes()
        self._designs[key] = self._designs.pop(key) if key in self._designs else Design(self, times, weights)
        if len(self._designs) > KEPT_DESIGNS:
            del self._designs[next(iter(self._designs))]
        return self._designs[key]


class Design:
    """Variances are in units of that of a measurement of weight 1. A cell is a prior and a ratio."""

    def __init__(self, family: Family, times: np.ndarray, weights: np.ndarray) -> None:
        self.weights, self.shares = weights, weights / weights.sum()
        polynomials = family.basis.at(times)
        self.centre = self.shares @ polynomials
        self.polynomials = polynomials - self.centre
        self.gram = (self.polynomials.T * weights) @ self.polynomials

        self.ranks = np.array([factor.shape[1] for factor in family.factors])
        count, width = len(self.ranks), self.ranks.max()
        eigenvalues, self.directions = np.zeros((count, width)), np.zeros((count, width, family.basis.size))
        for i, factor in enumerate(family.factors):
            rank = factor.shape[1]
            eigenvalues[i, :rank], vectors = np.linalg.eigh(factor.T @ self.gram @ factor)
            self.directions[i, :rank] = (factor @ vectors).T
        ratios = np.exp(LOG_RATIOS)[:, None]
        gains = 1 + ratios * np.maximum(eigenvalues, 0)[:, None]
        self.log_prior = np.log(family.weights)[:, None]
        self.variances = ratios / gains  # of the posterior: priors, ratios, directions
        self.log_determinant = np.log(gains).sum(axis=2) + np.log(weights.sum()) - np.log(weights).sum()

    def centred(self, columns: np.ndarray) -> np.ndarray:
        return columns - self.shares @ columns

    def project(self, columns: np.ndarray) -> np.ndarray:
        """V' F' P' W y for each column y: priors, directions, columns."""
        return self.directions @ ((self.polynomials.T * self.weights) @ self.centred(columns))

    def inner_products(self, columns: np.ndarray, projected: np.ndarray) -> np.ndarray:
        """a' C^-1 b for every pair of columns, with C the data's covariance: columns, columns, priors, ratios."""
        centred, (count, width, k) = self.centred(columns), projected.shape
        pairs = (projected[..., :, None] * projected[..., None, :]).reshape(count, width, k * k)
        explained = np.moveaxis(self.variances @ pairs, 2, 0).reshape(k, k, count, -1)
        return ((centred.T * self.weights) @ centred)[..., None, None] - explained
