"""Errors that are normal up to a threshold, and have power-law tails beyond it.

A residual z, in sds, is mapped to a standard normal score u. Up to the threshold c they are equal, and beyond it

    u² = c² + 2α·ln(1 + c·(|z| - c) / α)

The density φ(u)·du/dz is then normalised for every c, and is exactly the normal's within it. The tails hold the
normal's mass, 2Φ(-c), but fall as |z|^-(1 + α), so an outlier's pull fades with its distance. The idea is that of
the log-Pareto-tailed normal (Desgagné 2015, Ann Stat 43:1568).
"""

from typing import NamedTuple

import numpy as np

POWER = 2.0  # α
# The threshold is 1.5 + 1.5·exp(-z/2) for a standard normal z: the tails hold 0.3% as a rule, and seldom over 4%.
LEAST_THRESHOLD, TYPICAL_MARGIN, MARGIN_SPREAD = 1.5, 1.5, -0.5


class Tail(NamedTuple):
    """|u| and ln(du/dz), with the derivatives of each by |z| and by the threshold."""

    score: np.ndarray
    log_slope: np.ndarray
    score_by_size: np.ndarray
    log_slope_by_size: np.ndarray
    score_by_threshold: np.ndarray
    log_slope_by_threshold: np.ndarray


def threshold_of(normal: np.ndarray) -> np.ndarray:
    return LEAST_THRESHOLD + TYPICAL_MARGIN * np.exp(MARGIN_SPREAD * normal)


def tail(size: np.ndarray, threshold: np.ndarray) -> Tail:
    """For residuals whose `size` is beyond the `threshold`."""
    rate, excess = threshold * (1 / POWER), size - threshold
    fading = 1 / (1 + rate * excess)
    score = np.sqrt(threshold * threshold - 2 * POWER * np.log(fading))
    inverse, shift = 1 / score, (excess - threshold) * fading
    slope, by_threshold = threshold * fading * inverse, (threshold + shift) * inverse
    return Tail(
        score,
        np.log(slope),
        slope,
        -rate * fading - slope * inverse,
        by_threshold,
        1 / threshold - shift * (1 / POWER) - by_threshold * inverse,
    )


def residuals_of(scores: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """z for each u."""
    beyond = np.expm1(np.maximum(scores**2 - threshold**2, 0.0) / (2 * POWER)) * (POWER / threshold)
    return np.copysign(np.minimum(np.abs(scores), threshold) + beyond, scores)
