"""Which reaction is most at odds with the data.

This is the score test for an enzyme's activity being off by an unknown factor in each condition, as it is when an
effector is missing. A fit with adaptation has such factors already, and leaves no residual: there they are the test.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.planning.trials import Lever, enzyme_levers
from enzemble.analysis.score_test import LinearFit, Score
from enzemble.model.measurements import REFERENCE
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.problem import Problem
from enzemble.runs.draws import coordinate_draws
from enzemble.runs.results import Progress, Results
from enzemble.sampling.workers import Workers
from enzemble.simulate.conditions import Experiment
from enzemble.simulate.simulator import Simulator

NUDGE = 0.05  # of log activity
SLOPE_DRAWS, MOST_DRAWS = 64, 1000
MOST_NUMBERS = 10_000_000  # in one simulation of many nudged copies


def suspects(results: Results, problem: Problem, workers: Workers, progress: Progress) -> pd.DataFrame:
    """A row for each enzyme, most suspect first, with the condition in which it is furthest off."""
    ensemble, fitted, measured = Ensemble.of(results), coordinate_draws(results), problem.measured
    kinetics, likelihood = ensemble.kinetics, Likelihood(ensemble.kinetics, problem)
    ensemble = Ensemble(kinetics, np.ascontiguousarray(ensemble.values[:, :MOST_DRAWS]))
    own = ensemble.normals(likelihood.labels, 0, fitted)
    predicted, errors = likelihood.predict(ensemble.values, own)
    error = np.median(errors, axis=1, keepdims=True) * likelihood.noise.widening
    fit = LinearFit.of_draws((measured[["value"]].to_numpy() - predicted) / error)
    codes, conditions = pd.factorize(measured["condition"])
    levers, found = enzyme_levers(kinetics.model), []
    is_moved, slope = (measured["condition"] != REFERENCE).to_numpy(), np.zeros(len(measured))
    for done, nudged in enumerate(_each_nudged(ensemble, likelihood, own, levers, workers)):
        progress("Testing each reaction", done / len(levers))
        changes = (nudged[is_moved] - predicted[is_moved, : nudged.shape[1]]) / (NUDGE * error[is_moved])
        slope[is_moved] = pd.DataFrame(changes).median(axis=1).fillna(0.0)
        each = np.eye(len(conditions))
        reactions = [
            r.id for r in kinetics.model.reactions if levers[done].name == (r.id if r.is_fixed else r.enzyme)
        ]
        scores = [(fit.score(slope[:, None] * each[codes]), conditions), *_adapted(results, reactions)]
        found.append((", ".join(reactions), *max(_fault(*own) for own in scores)))
    table = pd.DataFrame(found, columns=["reaction", "log_bayes_factor", "worst_condition", "fold_off"])
    return table.sort_values("log_bayes_factor", ascending=False, kind="stable", ignore_index=True)


def _fault(score: Score, conditions: pd.Index) -> tuple[float, str, float]:
    """The log Bayes factor, the condition that is furthest off, and the fold there."""
    evidence, offsets, covariance = score.fault(np.eye(len(conditions)))
    worst = int((offsets**2 / covariance.diagonal()).argmax())
    return evidence, conditions[worst], float(np.exp(offsets[worst]))


def _adapted(results: Results, reactions: Sequence[str]) -> Iterator[tuple[Score, pd.Index]]:
    """The fitted log fold of each reaction in each condition, taken as a normal reading of the fault."""
    if (rows := results.tables.get("adaptation")) is None:
        return
    rows = rows[
        (rows["quantity"] == "fold") & rows["reaction"].isin(reactions) & (rows["upper"] > rows["lower"])
    ]
    for _, own in rows.groupby("reaction"):
        precision = (2 * ndtri(0.975) / np.log(own["upper"] / own["lower"]).to_numpy()) ** 2
        yield (
            Score(precision * np.log(own["median"].to_numpy()), np.diag(precision)),
            pd.Index(own["condition"]),
        )


def _each_nudged(
    ensemble: Ensemble, likelihood: Likelihood, own: np.ndarray, levers: Sequence[Lever], workers: Workers
) -> Iterator[np.ndarray]:
    """For each lever, the predictions if it is a little higher in every condition. Many share a simulator."""
    few, own = Ensemble(ensemble.kinetics, ensemble.values[:, :SLOPE_DRAWS]), own[:, :SLOPE_DRAWS]
    readings, fitted = likelihood.readings, dict(zip(likelihood.labels, own, strict=True))
    count = max(MOST_NUMBERS // (SLOPE_DRAWS * readings.design.shape[1]), 1)
    for first in range(0, len(levers), count):
        copies = [
            Experiment(condition.scaled(*lever, np.exp(NUDGE)), times)
            for lever in levers[first : first + count]
            for condition, times in readings.experiments
        ]
        simulator = Simulator(few.kinetics, copies, readings.outputs, likelihood.method)
        outputs = few.simulate(simulator, few.normals(simulator.labels, 0, fitted), workers)[0]
        yield from (
            likelihood.read(part, own) for part in np.split(outputs, len(copies) // len(readings.experiments))
        )
