"""The courses that a fitted ensemble gives for the conditions that it was fitted to."""

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.predict import all_outputs
from enzemble.kinetics.state import Slot
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.posterior.likelihood import Likelihood
from enzemble.runs.results import labelled, predicted_summary
from enzemble.sampling.workers import Workers
from enzemble.simulate.conditions import Experiment
from enzemble.simulate.rosenbrock import PRECISE
from enzemble.simulate.schedule import knots_of
from enzemble.simulate.simulator import Simulator

GRID, MOST_NUMBERS, FEWEST_DRAWS = 48, 10_000_000, 100
FOR_PLOTS = PRECISE._replace(tolerance=1e-4)


def course_tables(
    likelihood: Likelihood, values: np.ndarray, own: np.ndarray, workers: Workers
) -> dict[str, pd.DataFrame]:
    """`courses` has every flux and concentration on a fine grid, and what was measured as `relative`.

    `scales` has the reading that each of those metabolites would give at its reference concentration.
    """
    readings, kinetics = likelihood.readings, likelihood.simulator.kinetics
    timed = [experiment for experiment in readings.experiments if not experiment.is_steady]
    fine = [
        _refined(kinetics.model, own)
        for own in timed
        if own.condition.name != REFERENCE or own.times.any() or len(timed) == 1
    ]
    if not fine:
        return {}
    outputs = all_outputs(kinetics) + [slot for slot in readings.outputs if slot.relative]
    simulator = Simulator(kinetics, fine, outputs, FOR_PLOTS)
    draws = max(MOST_NUMBERS // (len(outputs) * simulator.size), FEWEST_DRAWS)
    ensemble, scales = Ensemble(kinetics, values[:, :draws]), likelihood.scales(own)
    normals = ensemble.normals(simulator.labels, 0, dict(zip(likelihood.labels, own, strict=True)))
    found = ensemble.simulate(simulator, normals, workers)[0]
    for name, scale in zip(readings.scaled, scales, strict=True):
        found[:, outputs.index(Slot("concentration", name, True))] *= scale[:draws]
    moments = pd.concat(
        pd.DataFrame({"condition": condition.name, "time": times}) for condition, times in fine
    )
    keys = moments.merge(pd.DataFrame(outputs), how="cross")
    tables = {"courses": predicted_summary(keys, found.reshape(len(keys), -1))}
    return tables | ({"scales": labelled({"name": list(readings.scaled)}, scales)} if readings.scaled else {})


def _refined(model: Model, experiment: Experiment) -> Experiment:
    knots = knots_of(model, experiment)
    parts = -(-GRID // len(knots))
    steps = np.arange((len(knots) - 1) * parts + 1) / parts
    return experiment._replace(times=np.interp(steps, np.arange(len(knots)), knots))
