"""Values that agree far better than their errors allow, and so are one estimate and not many.

Fluxes from one 13C fit meet the balances almost exactly, and injections of one sample almost coincide. Their
residuals about those relations depend on the data alone, and show the `scatter`: the part of each sd that is the
value's own. The rest is shared. Its covariance is taken as the one of greatest entropy that gives no value more than
its sd, whose precision is that of independent values with weights (Dempster 1972, Biometrics 28:157).
"""

from collections.abc import Sequence
from dataclasses import replace
from math import log, pi
from typing import NamedTuple

import numpy as np

from enzemble.model.quantity import Quantity

SCATTERS = np.array([1.0, 0.5, 0.25, 0.12, 0.06, 0.03])
# The prior probability of a scatter of 1, for values that are not said to be of one sample and for those that are.
INDEPENDENT, INDEPENDENT_IN_SAMPLE = 0.75, 0.25
MOST_STRAYS = 5
LEAST_WEIGHT = 1e-3


class Weighting(NamedTuple):
    """The values' log density is `weights` times those of independent values, plus `constant`."""

    weights: np.ndarray
    constant: float


def balanced_weighting(
    basis: np.ndarray, values: np.ndarray, sd: np.ndarray, independent: float = INDEPENDENT
) -> Weighting:
    """For values whose truth is a combination of the columns of `basis[value, k]`.

    If they seem independent, a few may be no part of the estimate, as after a slip of the pen. Those are sought one
    by one, worst first, and the odds against each are three times the number of values.
    """
    kept, weights, alone = np.arange(len(values)), np.ones(len(values)), 0.0
    for strays in range(MOST_STRAYS + 1):
        axes, scores = _orthonormal(basis[kept], sd[kept]), values[kept] / sd[kept]
        residuals, relations = scores - axes @ (axes.T @ scores), len(kept) - axes.shape[1]
        if relations <= 2 * strays:
            return Weighting(weights, alone)
        scatter, log_density = scatter_of(squares := residuals @ residuals, relations, independent)
        log_density -= strays * log(3 * len(values))
        # Over values that are surely independent.
        gain = log_density + (squares + relations * log(2 * pi)) / 2
        alone = alone if strays else gain
        if scatter < 1 and gain >= alone:
            break
        kept = np.delete(kept, (residuals**2 / np.maximum(1 - (axes**2).sum(axis=1), 1e-9)).argmax())
    else:
        return Weighting(weights, alone)
    own = weights[kept] = blended(_widest(axes), scatter)
    precision = (axes.T * own) @ axes
    left = residuals - axes @ np.linalg.solve(precision, axes.T @ (own * residuals))
    log_density += (np.linalg.slogdet(precision)[1] + own @ left**2) / 2
    return Weighting(weights, log_density + unweighted(own, sd[kept], axes.shape[1]))


def as_one_estimate(values: Sequence[Quantity | None], equations: np.ndarray) -> list[Quantity | None]:
    """`values`, whose truth x has `equations @ x = 0`, with the sds of independent values that tell as much."""
    found, measured = list(values), {j: value for j, value in enumerate(values) if value and value.sd}
    if len(measured) < 2 or not len(equations):
        return found
    means, sd = np.array([(value.centre, value.sd) for value in measured.values()]).T
    free = [j for j, value in enumerate(values) if not (value and value.is_exact and value.low == 0)]
    basis = modes_of(equations[:, free])[np.searchsorted(free, list(measured))]
    for (j, value), wider in zip(
        measured.items(), sd / np.sqrt(balanced_weighting(basis, means, sd).weights), strict=True
    ):
        found[j] = replace(value, sd=float(wider))
    return found


def modes_of(equations: np.ndarray) -> np.ndarray:
    """An orthonormal basis `[variable, k]` of the solutions."""
    _, sizes, axes = np.linalg.svd(equations)
    return axes[np.count_nonzero(sizes > 1e-10 * sizes.max(initial=0.0)) :].T


def scatter_of(squares: float, relations: int, independent: float) -> tuple[float, float]:
    """The likeliest scatter of residuals with this sum of `squares`, and their log density over all scatters."""
    prior = np.where(SCATTERS == 1, independent, (1 - independent) / (len(SCATTERS) - 1))
    logs = np.log(prior) - relations * np.log(SCATTERS * (2 * pi) ** 0.5) - squares / (2 * SCATTERS**2)
    best = 0 if logs[0] > np.logaddexp.reduce(logs[1:]) else 1 + logs[1:].argmax()
    return float(SCATTERS[best]), float(np.logaddexp.reduce(logs))


def blended(weights: np.ndarray, scatter: float) -> np.ndarray:
    """Between the `weights` of one estimate, at no scatter, and 1."""
    return 1 / (scatter**2 + (1 - scatter**2) / np.maximum(weights, LEAST_WEIGHT))


def unweighted(weights: np.ndarray, sd: np.ndarray, freedom: int) -> float:
    """What the normal densities' constants lose by being weighted, for an estimate with that much `freedom`."""
    return float((weights - 1) @ np.log(sd) + (weights.sum() - freedom) * log(2 * pi) / 2)


def _orthonormal(basis: np.ndarray, sd: np.ndarray) -> np.ndarray:
    axes, sizes, _ = np.linalg.svd(basis, full_matrices=False)
    return np.linalg.qr(axes[:, sizes > 1e-9] / sd[:, None])[0]


def _widest(axes: np.ndarray) -> np.ndarray:
    """The weights of a D-optimal design, by Titterington's (1976) multiplicative algorithm."""
    weights = np.ones(len(axes))
    for _ in range(30):
        variances = np.einsum("ik,ki->i", axes, np.linalg.solve((axes.T * weights) @ axes, axes.T))
        weights = np.maximum(weights * variances, LEAST_WEIGHT)
        if variances.max() < 1.01 and weights.sum() < 1.01 * axes.shape[1]:
            break
    return weights
