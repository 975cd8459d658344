"""What a model gets wrong about a cell's metabolites, it gets wrong alike in cells with a like proteome.

A metabolite's misfit, ln(measured / fitted), is a Gaussian process over the conditions, with the covariance
size²·(share·kinship + (1 − share)·I). It is learned after the fit, as a modular model discrepancy (Bayarri et al. 2007,
Technometrics 49:138). Each metabolite has a size, and all have one `share`, which is flat beforehand. So where the
misfits are mere noise, nothing is inherited.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from enzemble.model.roles import optional
from enzemble.simulate.conditions import Condition

SHARES = (np.arange(50) + 0.5) / 50
POOLING = 4  # readings, which the other metabolites' misfits count as in the size of each


class Inherited(NamedTuple):
    """`[row, draw]`: the predictions, and what is left of an estimated error once the misfit is taken out of it."""

    predicted: np.ndarray
    error_left: np.ndarray


def inherited(
    fit: pd.DataFrame,
    fitted: Mapping[str, Condition],
    rows: pd.DataFrame,
    conditions: Mapping[str, Condition],
    predicted: np.ndarray,
    rng: np.random.Generator,
) -> Inherited:
    """`predicted[row, draw]` in the `conditions`, with the misfits of their kin in the table `fit` of the `fitted`."""
    found = Inherited(predicted.copy(), np.ones_like(predicted))
    fit = fit[_can_inherit(fit, fitted)]
    fit = fit[(fit["measured"] > 0) & (fit["median"] > 0) & (optional(fit, "censored") == 0)]
    wanted = _can_inherit(rows, conditions) & rows["name"].isin(fit["name"]).to_numpy()
    if not wanted.any():
        return found
    misfits = np.log(fit["measured"] / fit["median"]).groupby([fit["name"], fit["condition"]]).mean()
    known, new = (
        pd.DataFrame({name: dict(own[name].kin) for name in table["condition"].unique()}).fillna(0.0)
        for own, table in ((fitted, fit), (conditions, rows[wanted]))
    )
    kinship, across = known.T @ known, known.T @ new.reindex(known.index, fill_value=0.0)
    processes = {name: _Process(own.droplevel(0), kinship) for name, own in misfits.groupby(level=0)}
    usual = np.exp(np.mean([np.log(own.squares / len(own.conditions)) for own in processes.values()], axis=0))
    odds = softmax(sum(process.log_evidence(usual) for process in processes.values()))
    chosen = rng.choice(np.arange(len(SHARES)), predicted.shape[1], p=odds)
    for name, part in rows.reset_index(drop=True)[wanted].groupby("name"):
        misfit = processes[name].draw(across[part["condition"]], usual, chosen, rng)
        found.predicted[part.index] *= np.exp(misfit)
    found.error_left[wanted] = np.sqrt(1 - SHARES[chosen])
    return found


def _can_inherit(rows: pd.DataFrame, conditions: Mapping[str, Condition]) -> np.ndarray:
    has_kin = rows["condition"].isin([name for name, own in conditions.items() if own.kin])
    is_steady = rows["time"].isna() if "time" in rows else True
    return ((rows["kind"] == "concentration") & has_kin & is_steady).to_numpy()


class _Process:
    """One metabolite's, for each of the `SHARES`. Its squared size has a conjugate prior about the `usual` one."""

    def __init__(self, misfits: pd.Series, kinship: pd.DataFrame) -> None:
        self.conditions, self._count = misfits.index, len(misfits) + POOLING
        values, self._axes = np.linalg.eigh(kinship.loc[misfits.index, misfits.index])
        self._variances = SHARES[:, None] * values + (1 - SHARES[:, None])
        self._along = misfits.to_numpy() @ self._axes
        self.squares = (self._along**2 / self._variances).sum(axis=1) + 1e-300

    def log_evidence(self, usual: np.ndarray) -> np.ndarray:
        scales = POOLING * np.log(usual) - self._count * np.log(POOLING * usual + self.squares)
        return (scales - np.log(self._variances).sum(axis=1)) / 2

    def draw(
        self, kinship: pd.DataFrame, usual: np.ndarray, chosen: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """`[new, draw]`, from the `kinship[fitted, new]` and the `chosen` share of each draw."""
        across, weights = kinship.loc[self.conditions].to_numpy().T @ self._axes, SHARES / self._variances.T
        mean, unexplained = (across * self._along) @ weights, SHARES * (1 - across**2 @ weights)
        size = (POOLING * usual + self.squares)[chosen] / rng.chisquare(self._count, len(chosen))
        normals = rng.standard_normal((len(across), len(chosen)))
        return mean[:, chosen] + np.sqrt(size * unexplained[:, chosen]) * normals
