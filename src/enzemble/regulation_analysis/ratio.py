"""The density of a ratio of two correlated normal variables (Hinkley 1969, Biometrika 56:635, Eq. 1)."""

from math import erf

import numpy as np


def ratio_density(ratios: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The density of x / y at `ratios`, for (x, y) normal with this `mean` and `covariance`.

    It is the integral of |y| p(r y, y) over y. Written with the adjugate of the covariance, it needs no series
    and stays finite where x is exact or the mean is many standard deviations from zero.
    """
    (x, y), ((xx, xy), (_, yy)) = mean, covariance
    determinant = max(xx * yy - xy**2, 1e-14 * (xx + yy) ** 2)
    spread = np.maximum(xx - 2 * xy * ratios + yy * ratios**2, 1e-14 * (xx + yy))  # the variance of x - r y
    reach = (x * yy - y * xy) * ratios + y * xx - x * xy
    distance = max(x**2 * yy - 2 * x * y * xy + y**2 * xx, 0) / determinant
    signs = np.vectorize(erf, otypes=[float])(reach / np.sqrt(2 * determinant * spread))
    peak = reach * signs / np.sqrt(2 * np.pi * spread**3) * np.exp(-0.5 * (x - ratios * y) ** 2 / spread)
    return peak + np.sqrt(determinant) / (np.pi * spread) * np.exp(-distance / 2)
