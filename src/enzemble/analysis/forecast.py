"""What an ensemble expects of the readings in a table that it was not fitted to."""

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.misfit.inheriting import Inheriting
from enzemble.analysis.misfit.learned import Misfit
from enzemble.errors import InputError
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.roles import ENZYME_KINDS
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.problem import Problem
from enzemble.runs.draws import coordinate_draws
from enzemble.runs.results import Results
from enzemble.sampling.workers import Workers
from enzemble.simulate.simulator import Simulator


def problem_of(table: Measurements, fitted: Problem) -> Problem:
    """The run's reference stands, so of a table's own only its levels of enzyme count."""
    rows = table.rows[(table.rows["condition"] != REFERENCE) | table.rows["kind"].isin(ENZYME_KINDS)]
    problem = Problem(fitted.model, Measurements(rows, table.source), fitted)
    if problem.measured.empty:
        fault = "holds no result in any condition but the reference"
        raise InputError.at(table.source, fault, "Give measured fluxes or concentrations")
    return problem


def fitted_normals(
    results: Results, simulator: Simulator, problem: Problem | None = None
) -> dict[str, np.ndarray]:
    """What the fit found of the stocks, and of the adaptation of the kin, of the simulator's conditions.

    Given the fit's `problem`, a condition with the name and the inputs of a fitted one is that one.
    """
    if not (adaptation := simulator.kinetics.adaptation):
        return {}
    planned = (
        problem.planned(problem.rows[problem.rows["condition"].isin(simulator.names)]) if problem else []
    )
    fitted, stored, labels = {own.name: own for own in planned}, coordinate_draws(results), list[str]()
    for experiment in simulator.experiments:
        own = experiment.condition
        is_again = own.name in fitted and own.is_like(fitted[own.name])
        for setting in experiment.adapting(adaptation.enzymes).condition.settings:
            found = list(own.labels(setting))
            labels += found if is_again else found[:-1]  # the last is its own
    return {label: stored[label] for label in labels if label in stored}


class Forecast:
    """Of the `rows` that a likelihood reads. `labels` names the standard normals that it needs."""

    def __init__(self, likelihood: Likelihood, misfit: Misfit | None = None) -> None:
        self._likelihood, readings = likelihood, likelihood.readings
        self.rows: pd.DataFrame = likelihood.problem.measured
        self._simulator = Inheriting(
            likelihood.simulator.kinetics, readings.experiments, readings.outputs, misfit, as_read=True
        )
        self.labels = list(dict.fromkeys([*likelihood.labels, *self._simulator.labels]))
        row = {label: i for i, label in enumerate(self.labels)}
        self._simulated = [row[label] for label in self._simulator.labels]
        self.error_left = misfit.error_left(self.rows, likelihood.problem.conditions) if misfit else 1.0

    def __call__(self, ensemble: Ensemble, normals: np.ndarray, workers: Workers) -> np.ndarray:
        """`[row, draw]`, which is NaN where a draw failed or died."""
        outputs = ensemble.simulate(self._simulator, normals[self._simulated], workers)[0]
        return self._likelihood.read(outputs, normals)
