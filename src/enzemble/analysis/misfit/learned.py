"""All the misfit that a fit passes on to its predictions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from enzemble.analysis.misfit.courses import CourseMisfit
from enzemble.analysis.misfit.steady import SteadyMisfit
from enzemble.analysis.misfit.totals import drifts
from enzemble.kinetics.laws import Kinetics
from enzemble.model.roles import optional
from enzemble.posterior.problem import Problem
from enzemble.runs.results import Results
from enzemble.simulate.conditions import Condition


class Misfit:
    """Of the table `fit` of a `problem`, but for its slips and limits."""

    def __init__(self, fit: pd.DataFrame, problem: Problem) -> None:
        fit = fit.assign(outlier=fit.get("outlier", 0.0) >= 0.5)[optional(fit, "censored") == 0]
        self.steady = SteadyMisfit(fit[~fit["outlier"]], problem.conditions)
        rows = problem.measured
        unitless = rows["name"][rows["relative"] | optional(rows, "per").astype(bool)]
        self.courses = CourseMisfit(fit[~fit["name"].isin(unitless)], problem.conditions)
        read = fit[self.courses.corrects(fit, problem.conditions)]
        self.totals_drift = not read.empty and drifts(problem.model, read, problem.conditions)

    @classmethod
    def of(cls, results: Results, problem: Problem, kinetics: Kinetics) -> "Misfit | None":
        """Of a run and its `problem`. Like adaptation, it belongs to `kinetics` that adapt."""
        return (
            cls(results.tables["fit"], problem) if kinetics.adaptation and "fit" in results.tables else None
        )

    def error_left(self, rows: pd.DataFrame, conditions: Mapping[str, Condition]) -> np.ndarray:
        """`[row, 1]`: what is left of an estimated error once the misfit is taken out of it."""
        share = sum(part.share * part.corrects(rows, conditions) for part in (self.steady, self.courses))
        return np.sqrt(1 - share)[:, None]
