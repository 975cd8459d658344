"""The linearised test of whether a reaction's rate law is at fault.

In units of their errors, the residuals are taken to be r = J·θ + F·s + noise. θ ~ N(0, I) are the parameters, and s
is a perturbation of one reaction's rate in some basis. With θ integrated out, s changes the log evidence by

    g·s - s·I·s / 2,    g = Fᵀ·(1 - H)·r,    I = Fᵀ·(1 - H)·F,    H = J·(1 + JᵀJ)⁻¹·Jᵀ

where g and I are the efficient score and information of Rao's test (Rao 1948; Neyman 1959), and H is the hat
matrix. The Bayes factor is the mean of that gain over a prior for s (Kass & Raftery 1995, JASA 90:773).
"""

from math import log
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

STRONG = log(20)  # Kass and Raftery's strong evidence. Explanations that differ by less cannot be told apart
SIZES = np.geomspace(0.05, 1.6, 6)  # the equally likely sds of a fault, as a share of the rate


class Fault(NamedTuple):
    """The evidence for a perturbation, and the posterior mean and covariance of its coefficients."""

    log_bayes_factor: float
    mean: np.ndarray
    covariance: np.ndarray


class Score(NamedTuple):
    """g as `gradient[..., basis]`, and I as `information[..., basis, basis]`."""

    gradient: np.ndarray
    information: np.ndarray

    def fault(self, root: np.ndarray) -> Fault:
        """The closed form for s ~ N(0, τ²·root·rootᵀ), with τ one of `SIZES`."""
        strengths, axes = np.linalg.eigh(root.T @ self.information @ root)
        variances, axes = 1 / (np.maximum(strengths, 0.0) + SIZES[:, None] ** -2), root @ axes
        along = axes.T @ self.gradient
        factors = 0.5 * (variances * along**2 + np.log(variances / SIZES[:, None] ** 2)).sum(axis=1)
        variance = softmax(factors) @ variances
        evidence = float(logsumexp(factors, b=1 / len(SIZES)))
        return Fault(evidence, axes @ (variance * along), (axes * variance) @ axes.T)

    def log_bayes_factor(self, draws: np.ndarray) -> np.ndarray:
        """By Monte Carlo, for any prior of s, given its `draws[basis, draw]`."""
        squares = (draws[:, None] * draws).reshape(-1, draws.shape[1])
        gains = self.gradient @ draws - 0.5 * self.information.reshape(-1, len(squares)) @ squares
        return logsumexp(gains, axis=-1) - log(draws.shape[1])

    def holding(self, first: int) -> "Score":
        """The basis from `first` on are columns of J. This is the score of the rest if those may not readjust."""
        own, held = slice(first), slice(first, None)
        link = self.information[..., held, own]
        # Woodbury's identity, for a covariance that loses those columns
        weights = np.linalg.solve(np.eye(link.shape[-2]) - self.information[..., held, held], link).mT
        return Score(
            self.gradient[..., own] + (weights @ self.gradient[..., held, None])[..., 0],
            self.information[..., own, own] + weights @ link,
        )


class LinearFit(NamedTuple):
    """`residuals` are (1 - H)·r, which is what the fit leaves, and `leverage[row, k]` is a square root of H."""

    residuals: np.ndarray
    leverage: np.ndarray

    @classmethod
    def of_jacobian(cls, residuals: np.ndarray, jacobian: np.ndarray) -> "LinearFit":
        """From r and J."""
        leverage = np.linalg.qr(np.vstack([jacobian, np.eye(jacobian.shape[1])]))[0][: len(jacobian)]
        return cls(residuals - leverage @ (leverage.T @ residuals), leverage)

    @classmethod
    def of_draws(cls, residuals: np.ndarray) -> "LinearFit":
        """From a posterior's `residuals[row, draw]`, whose covariance is H. A draw that failed is NaN."""
        mean = np.nanmean(residuals, axis=1)
        spread = np.nan_to_num(residuals - mean[:, None]) / np.sqrt(residuals.shape[1])
        axes, sizes, _ = np.linalg.svd(spread, full_matrices=False)
        # Where H is 1 within Monte Carlo error the parameters absorb everything, and a residual is that error.
        is_absorbed = sizes**2 > 1 - np.sqrt(2 / residuals.shape[1])
        absorbed = axes[:, is_absorbed]
        return cls(mean - absorbed @ (absorbed.T @ mean), axes * np.where(is_absorbed, 1.0, sizes))

    def score(self, sensitivities: np.ndarray) -> Score:
        """For F, as `sensitivities[..., row, basis]`."""
        absorbed = self.leverage.T @ sensitivities
        return Score(
            self.residuals @ sensitivities, sensitivities.mT @ sensitivities - absorbed.mT @ absorbed
        )


def threshold(hypotheses: int) -> float:
    """The log Bayes factor that is strong evidence, if no fault is as likely as all `hypotheses` together."""
    return STRONG + log(max(hypotheses, 1))


def alternatives(log_bayes_factors: np.ndarray, best: int) -> list[int]:
    """Those that cannot be told from the `best`, in order of their evidence."""
    order = np.argsort(-log_bayes_factors, kind="stable")
    return [int(i) for i in order if i != best and log_bayes_factors[i] > log_bayes_factors[best] - STRONG]
