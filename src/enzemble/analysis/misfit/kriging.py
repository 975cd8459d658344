"""Misfits as Gaussian processes over the conditions, with the covariance size²·(share·kinship + (1 − share)·I).

Each quantity has a size, and all have one `share`, which is flat beforehand. So where the misfits are mere noise,
nothing is inherited.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.special import softmax

SHARES = (np.arange(50) + 0.5) / 50
POOLING = 4  # readings, which the other quantities' misfits count as in the size of each


class Kriging:
    """Of `misfits`, which are indexed by quantity and condition. `kinship` is indexed by condition."""

    def __init__(self, misfits: pd.Series, kinship: pd.DataFrame) -> None:
        self._processes = {key: _Process(own.droplevel(0), kinship) for key, own in misfits.groupby(level=0)}
        logs = [np.log(own.squares / len(own.conditions)) for own in self._processes.values()]
        self._usual = np.exp(np.mean(logs or [0 * SHARES], axis=0))
        self._odds = softmax(
            sum((own.log_evidence(self._usual) for own in self._processes.values()), 0 * SHARES)
        )
        self.share = float(self._odds @ SHARES)

    @property
    def bayes_factor_of_noise(self) -> float:
        """Of no share against some, as a Savage-Dickey ratio."""
        return float(self._odds[0] * len(SHARES))

    def predicted(self, quantity: Hashable, kinship: np.ndarray) -> tuple[float, float]:
        """The mean and the sd, in a condition that has this `kinship` with the fitted ones."""
        means, variances = self._processes[quantity].predicted(kinship, self._usual)
        mean = float(self._odds @ means)
        return mean, float(self._odds @ (variances + (means - mean) ** 2)) ** 0.5


class _Process:
    """One quantity's, for each of the `SHARES`. Its squared size has a conjugate prior about the `usual` one."""

    def __init__(self, misfits: pd.Series, kinship: pd.DataFrame) -> None:
        self.conditions, self._count = misfits.index, len(misfits) + POOLING
        self._places = kinship.index.get_indexer(misfits.index)
        values, self._axes = np.linalg.eigh(kinship.to_numpy()[np.ix_(self._places, self._places)])
        self._variances = SHARES[:, None] * values + (1 - SHARES[:, None])
        self._along = misfits.to_numpy() @ self._axes
        self.squares = (self._along**2 / self._variances).sum(axis=1) + 1e-300

    def log_evidence(self, usual: np.ndarray) -> np.ndarray:
        scales = POOLING * np.log(usual) - self._count * np.log(POOLING * usual + self.squares)
        return (scales - np.log(self._variances).sum(axis=1)) / 2

    def predicted(self, kinship: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and variances, in a condition that has this `kinship` with the fitted ones."""
        across, weights = kinship[self._places] @ self._axes, SHARES / self._variances.T
        sizes = (POOLING * usual + self.squares) / (self._count - 2)
        return (across * self._along) @ weights, sizes * SHARES * (1 - across**2 @ weights)
