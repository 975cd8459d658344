"""What is known of a curve only as an inequality: readings beyond a limit of detection, and positive amounts."""

from collections.abc import Callable

import numpy as np

from enzemble.gp.curve import Curve
from enzemble.gp.series import Series

Noise = Callable[[np.ndarray], np.ndarray]
PROPOSALS = 16


def within_limits(
    series: Series, noise: Noise, propose: Callable[[], Curve], rng: np.random.Generator
) -> Curve:
    """Draws of `propose` that respect the limits, by an independence sampler for each (Tierney 1994).

    `noise` gives the sd of readings of some sizes. A draw keeps its index, and so its tie to the draws of other series.
    """
    curve, is_censored = propose(), series.censored.any()
    if not (is_censored or series.positive):
        return curve
    current = _log_likelihood(series, noise, curve)
    for _ in range(PROPOSALS):
        if current.min() > -0.1:
            break
        proposal = propose()
        proposed = _log_likelihood(series, noise, proposal)
        accepted = np.log(rng.random(len(current))) < proposed - current
        curve, current = curve.mixed(proposal, accepted), np.where(accepted, proposed, current)
    return curve


def _log_likelihood(series: Series, noise: Noise, curve: Curve) -> np.ndarray:
    found = np.zeros(curve.coefficients.shape[1])
    if series.positive:
        # Finite, so that a draw which breaks the limit gives way to one that breaks it less.
        lowest = curve.at(np.append(0, curve.basis.nodes[::3])).min(axis=0) / series.values.max()
        found -= (lowest <= 0) * 1e3 * (1 - lowest)
    if len(at := np.flatnonzero(series.censored)):
        from scipy.special import log_ndtr

        beyond = series.censored[at, None] * (curve.at(series.times[at]) - series.values[at, None])
        found += log_ndtr(beyond / noise(series.values[at])[:, None]).sum(axis=0)
    return found
