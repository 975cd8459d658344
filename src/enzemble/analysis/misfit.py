"""What a model gets wrong about a cell's metabolites, it gets wrong alike in cells with a like proteome.

A metabolite's misfit, ln(measured / fitted), is a Gaussian process over the conditions, with the covariance
size²·(share·kinship + (1 − share)·I). It is learned after the fit, as a modular model discrepancy (Bayarri et al. 2007,
Technometrics 49:138). Each metabolite has a size, and all have one `share`, which is flat beforehand. So where the
misfits are mere noise, nothing is inherited.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot
from enzemble.model.roles import optional
from enzemble.posterior.problem import Problem
from enzemble.runs.results import Results
from enzemble.simulate.collapse import Forecaster
from enzemble.simulate.conditions import Condition, Experiment
from enzemble.simulate.rosenbrock import PRECISE, Method
from enzemble.simulate.simulator import Solution

SHARES = (np.arange(50) + 0.5) / 50
POOLING = 4  # readings, which the other metabolites' misfits count as in the size of each


class Misfit:
    """Of the steady concentrations in a table `fit`, but for outliers, in the `conditions` that have kin."""

    def __init__(self, fit: pd.DataFrame, conditions: Mapping[str, Condition]) -> None:
        fit = fit[_can_inherit(fit, conditions) & (fit["measured"] > 0) & (fit["median"] > 0)]
        fit = fit[(optional(fit, "censored") == 0) & (fit.get("outlier", 0.0) < 0.5)]
        misfits = np.log(fit["measured"] / fit["median"]).groupby([fit["name"], fit["condition"]]).mean()
        self._kin = pd.DataFrame(
            {name: dict(conditions[name].kin) for name in fit["condition"].unique()}
        ).fillna(0.0)
        kinship = pd.DataFrame(self._kin.to_numpy().T @ self._kin.to_numpy(), self._kin.columns)
        self._processes = {
            name: _Process(own.droplevel(0), kinship) for name, own in misfits.groupby(level=0)
        }
        logs = [np.log(own.squares / len(own.conditions)) for own in self._processes.values()]
        self._usual = np.exp(np.mean(logs or [0 * SHARES], axis=0))
        self._odds = softmax(
            sum((own.log_evidence(self._usual) for own in self._processes.values()), 0 * SHARES)
        )
        self.share = float(self._odds @ SHARES)

    @classmethod
    def of(cls, results: Results, problem: Problem, kinetics: Kinetics) -> "Misfit | None":
        """Of a run and its `problem`, if it has any. Like adaptation, it belongs to `kinetics` that adapt."""
        if not kinetics.adaptation or problem.measured["time"].notna().all():
            return None
        return found if (found := cls(results.tables["fit"], problem.conditions))._processes else None

    def inherited(self, condition: Condition) -> dict[str, tuple[float, float]]:
        """The mean and the sd of each metabolite's."""
        if not condition.kin:
            return {}
        kinship = (
            pd.Series(dict(condition.kin)).reindex(self._kin.index, fill_value=0.0).to_numpy()
            @ self._kin.to_numpy()
        )
        held = {own.slot.name for own in condition.settings if own.slot.kind == "concentration"}
        found = {}
        for name in (name for name in self._processes if name not in held):
            means, variances = self._processes[name].predicted(kinship, self._usual)
            mean = float(self._odds @ means)
            found[name] = mean, float(self._odds @ (variances + (means - mean) ** 2)) ** 0.5
        return found

    def error_left(self, rows: pd.DataFrame, conditions: Mapping[str, Condition]) -> np.ndarray:
        """`[row, 1]`: what is left of an estimated error once the misfit is taken out of it."""
        inherits = _can_inherit(rows, conditions) & rows["name"].isin(self._processes).to_numpy()
        return np.where(inherits, (1 - self.share) ** 0.5, 1.0)[:, None]


class Inheriting(Forecaster):
    """Its concentrations carry the `misfit`, for which it has further normals."""

    def __init__(
        self,
        kinetics: Kinetics,
        experiments: Sequence[Experiment],
        outputs: Sequence[Slot],
        misfit: Misfit | None,
        method: Method = PRECISE,
    ) -> None:
        super().__init__(kinetics, experiments, outputs, method)
        self._own, row = len(self.labels), dict[str, int]()
        self.inherited: list[tuple[int, int, int, float, float]] = []  # moment, output, normal, mean and sd
        for moment, own in zip(self.firsts, experiments, strict=True):
            found = misfit.inherited(own.condition) if misfit and own.is_steady else {}
            for i, (kind, name, _) in enumerate(outputs):
                if kind == "concentration" and name in found:
                    normal = row.setdefault(f"misfit {own.condition.name} {name}", self._own + len(row))
                    self.inherited.append((moment, i, normal, *found[name]))
        self.labels = [*self.labels, *row]

    def solve(
        self,
        values: np.ndarray,
        normals: np.ndarray,
        wanted: np.ndarray | None = None,
        near: np.ndarray | None = None,
    ) -> Solution:
        solution = super().solve(values, normals[: self._own], wanted, near)
        for moment, output, normal, mean, sd in self.inherited:
            solution.outputs[moment, output] *= np.exp(mean + sd * normals[normal])
        return solution


def _can_inherit(rows: pd.DataFrame, conditions: Mapping[str, Condition]) -> np.ndarray:
    has_kin = rows["condition"].isin([name for name, own in conditions.items() if own.kin])
    is_steady = rows["time"].isna() if "time" in rows else True
    return ((rows["kind"] == "concentration") & has_kin & is_steady).to_numpy()


class _Process:
    """One metabolite's, for each of the `SHARES`. Its squared size has a conjugate prior about the `usual` one."""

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
