"""The centre and the shape of a normal density that is cut off by constraints."""

from math import erfc, pi, sqrt

import numpy as np

PROPAGATIONS = 12
THIN = 1e-9  # a polytope narrower than this, in units of its variables' ranges, has no inside


def analytic_centre(
    constraints: np.ndarray, limits: np.ndarray, precision: np.ndarray, linear: np.ndarray, start: np.ndarray
) -> np.ndarray | None:
    """The x that minimises `½ x·precision·x - linear·x - Σ ln(limits - constraints @ x)`, or None if none is found.

    Primal-dual Newton steps (Boyd & Vandenberghe 2004, sections 8.5.3 and 11.7), so `start` may lie outside. The
    centre is the exact mean of an interval, a simplex, an exponential and a normal. There is none where the
    polytope is empty, flat or unbounded.
    """
    size = np.linalg.norm(constraints, axis=1)
    point, slack = start, limits - constraints @ start
    slack = np.where(slack > THIN * size, slack, size - slack)
    multiplier = 1 / slack
    for _ in range(80):
        infeasibility = constraints @ point + slack - limits
        weighted = constraints * np.sqrt(multiplier / slack)[:, None]
        gradient = precision @ point - linear + constraints.T @ ((1 + multiplier * infeasibility) / slack)
        try:
            move = -np.linalg.solve(precision + weighted.T @ weighted, gradient)
        except np.linalg.LinAlgError:
            return None
        slack_step = -(infeasibility + constraints @ move) / slack
        dual_step = 1 / (multiplier * slack) - 1 - slack_step
        primal, dual = (0.9 / max(0.9, -change.min(initial=0)) for change in (slack_step, dual_step))
        point = point + primal * move
        slack, multiplier = slack * (1 + primal * slack_step), multiplier * (1 + dual * dual_step)
        if np.abs(np.r_[slack_step, dual_step]).max(initial=0) < 1e-3:
            return point if np.all(limits - constraints @ point > THIN * size) else None
        if not np.all((slack > 1e-3 * THIN * size) & (multiplier > 1e-30)):
            return None
    return None


def standardise(
    constraints: np.ndarray, limits: np.ndarray, measured: np.ndarray, targets: np.ndarray, centre: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`(origin, axes, precision)` for coordinates w with `x = origin + axes @ w`.

    Their covariance is near the identity, and `|measured @ x - targets|²` is `Σ precision w²` + a constant.
    """
    slack = limits - constraints @ centre
    axes = np.linalg.inv(np.linalg.qr(np.vstack([constraints / slack[:, None], measured]), mode="r"))
    mean, root = _moments(constraints @ axes, slack, measured @ axes, targets - measured @ centre)
    centre, axes = centre + axes @ mean, axes @ root
    precision = np.zeros(len(centre))
    if not len(measured):
        return centre, axes, precision
    left, singular, right = np.linalg.svd(measured @ axes)
    rank = np.count_nonzero(singular > 1e-6)
    axes = axes @ right.T
    precision[:rank] = singular[:rank] ** 2
    peak = left[:, :rank].T @ (targets - measured @ centre) / singular[:rank]
    return centre + axes[:, :rank] @ peak, axes, precision


def _moments(
    constraints: np.ndarray, limits: np.ndarray, measured: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and a root of the covariance, by expectation propagation (Cunningham, Hennig & Lacoste-Julien 2011).

    Each constraint stands in as a normal factor, at first that of the log barrier at the analytic centre, 0. The
    barrier alone counts every constraint, touched or not: in 540 dimensions that left some spreads at 4, and
    draws 4 times slower.
    """
    site_precision, site_linear = limits**-2.0, -1 / limits
    known, linear = measured.T @ measured, measured.T @ targets
    for _ in range(PROPAGATIONS):
        weighted = constraints * np.sqrt(site_precision)[:, None]
        root = np.linalg.inv(np.linalg.cholesky(known + weighted.T @ weighted)).T
        mean = root @ (root.T @ (linear + constraints.T @ site_linear))
        height, variance = constraints @ mean, np.sum((constraints @ root) ** 2, axis=1)
        # Each constraint's height under all the other factors, and then as cut off by the constraint itself.
        cavity_variance = 1 / np.maximum(1 / variance - site_precision, 0.01 / variance)
        cavity_mean = height + cavity_variance * (site_precision * height - site_linear)
        room = np.clip((limits - cavity_mean) / np.sqrt(cavity_variance), -30, 30)
        hazard = np.exp(-(room**2) / 2) * sqrt(2 / pi) / [erfc(-z / sqrt(2)) for z in room]
        tilted_variance = cavity_variance * (1 - hazard * (room + hazard))
        wanted = (
            1 / tilted_variance - 1 / cavity_variance,
            (cavity_mean - np.sqrt(cavity_variance) * hazard) / tilted_variance
            - cavity_mean / cavity_variance,
        )
        if np.max(np.abs(wanted[0] - site_precision) * variance, initial=0) < 0.02:
            break
        site_precision, site_linear = (site_precision + wanted[0]) / 2, (site_linear + wanted[1]) / 2
    return mean, root


def interval_shape(low: float, high: float, mean: float, precision: float) -> tuple[float, float]:
    """A point well inside an interval, and roughly the sd there; `precision` is 0 for a flat density."""
    if not precision:
        return (low + high) / 2, (high - low) / 12**0.5
    outside = max(low - mean, mean - high, 0.0)
    spread = (12 / (high - low) ** 2 + precision + (precision * outside) ** 2) ** -0.5
    return min(max(mean, low + spread), high - spread), spread
