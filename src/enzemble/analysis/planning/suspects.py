"""Which reaction is most at odds with the data.

Suppose that one enzyme's activity were off by an unknown factor exp(δ) in each condition, as it is when an
effector is missing. In units of the errors, let S be the slope of the predictions by δ, r the residuals, and H the
covariance of the fitted predictions. Then δ has the score g = Sᵀ·r and the information F = Sᵀ·(I - H)·S, which
allows for all that the parameters could do instead, and for δ ~ N(0, τ²) the log Bayes factor is

    ½·gᵀ·(F + I/τ²)⁻¹·g - ½·log det(I + τ²·F).
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.planning.trials import Lever, enzyme_levers
from enzemble.model.measurements import REFERENCE
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.problem import Problem
from enzemble.runs.draws import coordinate_draws
from enzemble.runs.results import Progress, Results
from enzemble.sampling.workers import Workers
from enzemble.simulate.conditions import Experiment
from enzemble.simulate.simulator import Simulator

SIZES = np.array([0.05, 0.15, 0.5])  # τ, equally likely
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
    error = np.median(errors, axis=1, keepdims=True)
    mean = np.nanmean(predicted, axis=1, keepdims=True)
    residuals = ((measured[["value"]].to_numpy() - mean) / error).ravel()
    spread = np.nan_to_num((predicted - mean) / error) / np.sqrt(predicted.shape[1])
    axes, sizes, _ = np.linalg.svd(spread, full_matrices=False)
    leverage = axes * np.minimum(sizes, 1.0)
    codes, conditions = pd.factorize(measured["condition"])
    levers, found = enzyme_levers(kinetics.model), []
    is_moved, slope = (measured["condition"] != REFERENCE).to_numpy(), np.zeros(len(measured))
    for done, nudged in enumerate(_each_nudged(ensemble, likelihood, own, levers, workers)):
        progress("Testing each reaction", done / len(levers))
        changes = (nudged[is_moved] - predicted[is_moved, : nudged.shape[1]]) / (NUDGE * error[is_moved])
        slope[is_moved] = pd.DataFrame(changes).median(axis=1).fillna(0.0)
        slopes = slope[:, None] * np.eye(len(conditions))[codes]
        absorbed = leverage.T @ slopes
        evidence, offsets, sds = _test(slopes.T @ residuals, slopes.T @ slopes - absorbed.T @ absorbed)
        worst = int(np.abs(offsets / sds).argmax())
        reactions = [
            r.id for r in kinetics.model.reactions if levers[done].name == (r.id if r.is_fixed else r.enzyme)
        ]
        found.append((", ".join(reactions), evidence, conditions[worst], np.exp(offsets[worst])))
    table = pd.DataFrame(found, columns=["reaction", "log_bayes_factor", "worst_condition", "fold_off"])
    return table.sort_values("log_bayes_factor", ascending=False, kind="stable", ignore_index=True)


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


def _test(score: np.ndarray, information: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The log Bayes factor, and the mean and sd of each δ."""
    strengths, axes = np.linalg.eigh(information)
    variances = 1 / (np.maximum(strengths, 0.0) + SIZES[:, None] ** -2)
    along = axes.T @ score
    factors = 0.5 * (variances * along**2 + np.log(variances / SIZES[:, None] ** 2)).sum(axis=1)
    variance = softmax(factors) @ variances
    return float(logsumexp(factors, b=1 / len(SIZES))), axes @ (variance * along), np.sqrt(axes**2 @ variance)
