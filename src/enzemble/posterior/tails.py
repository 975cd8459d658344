"""Errors that are normal up to a threshold, and have power-law tails beyond it.

A residual z, in sds, is mapped to a standard normal score u. Up to the threshold c they are equal, and beyond it

    u² = c² + 2α·ln(1 + c·(|z| - c) / α)

The density φ(u)·du/dz is then normalised for every c, and is exactly the normal's within it. The tails hold the
normal's mass, 2Φ(-c), but fall as |z|^-(1 + α), so an outlier's pull fades with its distance. The idea is that of
the log-Pareto-tailed normal (Desgagné 2015, Ann Stat 43:1568).
"""

from math import copysign, log, sqrt

import numba
import numpy as np

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
POWER = 1.0  # α
# The threshold is 1.5 + 1.5·exp(-z/2) for a standard normal z: the tails hold 0.3% as a rule, and seldom over 4%.
LEAST_THRESHOLD, TYPICAL_MARGIN, MARGIN_SPREAD = 1.5, 1.5, -0.5


def threshold_of(normal: np.ndarray) -> np.ndarray:
    return LEAST_THRESHOLD + TYPICAL_MARGIN * np.exp(MARGIN_SPREAD * normal)


@_kernel
def scores_of(
    residuals: np.ndarray, threshold: np.ndarray, has_tails: np.ndarray, power: float
) -> np.ndarray:
    """u for each z `[reading, draw]`, with a `threshold[draw]` for the readings that `has_tails`."""
    scores = residuals.copy()
    for row in range(len(residuals)):
        for draw in range(len(threshold) * has_tails[row]):
            z, c = residuals[row, draw], threshold[draw]
            excess = abs(z) - c
            if excess > 0:
                scores[row, draw] = copysign(sqrt(c * c + 2 * power * log(1 + c * excess / power)), z)
    return scores


def log_slopes(residuals: np.ndarray, scores: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """ln(du/dz)."""
    excess = np.where(scores == residuals, 0.0, np.abs(residuals) - threshold)
    return -np.log((1 + threshold * excess / POWER) * np.where(excess > 0, np.abs(scores) / threshold, 1.0))


@_kernel
def pull_back(
    residuals: np.ndarray,
    scores: np.ndarray,
    threshold: np.ndarray,
    weights: np.ndarray,
    pulls: np.ndarray,
    power: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum of the `log_slopes`, and the log density's derivative by the threshold.

    `pulls` are minus the derivatives by the scores, and become those by the residuals, with that sum's included.
    """
    total, by_threshold = np.zeros(len(threshold)), np.zeros(len(threshold))
    for row in range(len(weights)):
        for draw in range(len(threshold)):
            z, u = residuals[row, draw], scores[row, draw]
            if u != z:
                c, weight = threshold[draw], weights[row]
                excess, sign = abs(z) - c, copysign(1.0, z)
                fading, inverse, outwards = 1 / (1 + c * excess / power), 1 / abs(u), sign * pulls[row, draw]
                slope, shift = c * fading * inverse, (excess - c) * fading
                outwards += weight * inverse
                total[draw] += weight * log(slope)
                by_threshold[draw] += weight * (1 / c - shift / power) - outwards * (c + shift) * inverse
                pulls[row, draw] = sign * (outwards * slope + weight * c * fading / power)
    return total, by_threshold


def residuals_of(scores: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """z for each u."""
    beyond = np.expm1(np.maximum(scores**2 - threshold**2, 0.0) / (2 * POWER)) * (POWER / threshold)
    return np.copysign(np.minimum(np.abs(scores), threshold) + beyond, scores)
