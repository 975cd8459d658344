"""The sums of concentrations that no reaction changes. A correction keeps them, unless the readings do not."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.special import ndtr

from enzemble.model.model import Model
from enzemble.simulate.conditions import Condition

CHANCE = 0.01  # of taking conserved totals for drifting ones


def totals_of(model: Model, conditions: Sequence[Condition], species: Sequence[str]) -> np.ndarray:
    """A basis of those that hold in all the `conditions` and need only these `species`, `[total, species]`."""
    held = {name for own in conditions for name in own.clamped(model)}
    free = tuple(name for name in model.balanced if name in species and name not in held)
    if not free:
        return np.zeros((0, len(species)))
    basis = null_space(model.balances(free).T).T * [model.capacity(name) for name in free]
    totals = np.zeros((len(basis), len(species)))
    totals[:, [species.index(name) for name in free]] = basis
    return totals


def drifts(model: Model, fit: pd.DataFrame, conditions: Mapping[str, Condition]) -> bool:
    """Whether the misfit of a total has a trend in time, by the test of Hirsch et al. 1982, Water Resour Res 18:107.

    That compares readings only within a batch, and only by their order, so starting errors and slips do not count.
    """
    short = fit.assign(short=fit["measured"] - fit["median"]).pivot_table(
        "short", ["condition", "time"], "name"
    )
    totals = totals_of(model, [conditions[name] for name in fit["condition"].unique()], list(short))
    is_used = np.abs(totals).max(axis=0, initial=0) > 1e-9
    sums = (short.loc[:, is_used] @ totals[:, is_used].T).dropna()
    trend, variance = np.zeros(len(totals)), 0.0
    for _, own in sums.groupby(level="condition"):
        values, n = own.to_numpy(), len(own)
        trend += sum(np.sign(values[i + 1 :] - values[i]).sum(axis=0) for i in range(n))
        variance += n * (n - 1) * (2 * n + 5) / 18
    return bool(variance and (2 * len(totals) * ndtr(-np.abs(trend) / variance**0.5) < CHANCE).any())


def conserving(folds: np.ndarray, levels: np.ndarray, totals: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The nearest `folds[time, species, draw]` that keep the `totals`: each species gives way by its `free` amount."""
    curvature = np.einsum("as,tsd,bs->tdab", totals, levels * folds * free, totals, optimize=True)
    excess = np.einsum("as,tsd->tda", totals, levels * (folds - 1))
    multipliers = np.einsum("tdab,tdb->tda", np.linalg.pinv(curvature, hermitian=True), excess)
    return folds * np.maximum(1 - free * np.einsum("as,tda->tsd", totals, multipliers), 0.0)
