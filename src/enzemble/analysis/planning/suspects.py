"""Which reaction is most at odds with the data.

Suppose that one enzyme's activity were off by an unknown factor exp(δ) in each condition, as it is when an
effector is missing. In units of the errors, let S be the slope of the predictions by δ, r the residuals, and H the
covariance of the fitted predictions. Then δ has the score g = Sᵀ·r and the information F = Sᵀ·(I - H)·S, which
allows for all that the parameters could do instead, and for δ ~ N(0, τ²) the log Bayes factor is

    ½·gᵀ·(F + I/τ²)⁻¹·g - ½·log det(I + τ²·F).
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from enzemble.analysis.ensemble import stored_values
from enzemble.analysis.planning.trials import Lever, enzyme_levers, multiplied
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import REFERENCE
from enzemble.posterior.data_terms import data_terms, predictions
from enzemble.posterior.posterior import Posterior
from enzemble.runs.results import Progress, Results

SIZES = np.array([0.05, 0.15, 0.5])  # τ, equally likely
NUDGE = 0.05  # of log activity
SLOPE_DRAWS, MOST_DRAWS = 64, 1000
MOST_ROWS = 20_000  # in one table of nudged copies
COPY = "\x1f"  # parts a condition's name from the number of its copy


def suspects(results: Results, kinetics: Kinetics, rows: pd.DataFrame, progress: Progress) -> pd.DataFrame:
    """A row for each enzyme, most suspect first, with the condition in which it is furthest off."""
    measured, predicted, errors = _predicted(results, kinetics, rows, MOST_DRAWS)
    error = np.median(errors, axis=1, keepdims=True)
    mean = np.nanmean(predicted, axis=1, keepdims=True)
    residuals = ((measured[["value"]].to_numpy() - mean) / error).ravel()
    spread = np.nan_to_num((predicted - mean) / error) / np.sqrt(predicted.shape[1])
    axes, sizes, _ = np.linalg.svd(spread, full_matrices=False)
    leverage = axes * np.minimum(sizes, 1.0)
    codes, conditions = pd.factorize(measured["condition"])
    levers, found = enzyme_levers(kinetics.model), []
    is_moved, slope = (measured["condition"] != REFERENCE).to_numpy(), np.zeros(len(measured))
    for done, nudged in enumerate(_each_nudged(results, kinetics, rows, levers)):
        progress("Testing each reaction", done / len(levers))
        changes = (nudged - predicted[is_moved, : nudged.shape[1]]) / (NUDGE * error[is_moved])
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


def _predicted(
    results: Results, kinetics: Kinetics, rows: pd.DataFrame, draws: int
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    terms = data_terms(kinetics, rows)
    posterior = Posterior(kinetics, terms)
    labels = [re.sub(rf"{COPY}\d+", "", label) for label in posterior.labels]
    return predictions(posterior, terms, np.ascontiguousarray(stored_values(results, labels)[:, :draws]))


def _each_nudged(
    results: Results, kinetics: Kinetics, rows: pd.DataFrame, levers: Sequence[Lever]
) -> Iterator[np.ndarray]:
    """For each lever, the predictions of all rows but the reference's. Many share a table, and so a solver."""
    is_reference, count = rows["condition"] == REFERENCE, max(MOST_ROWS // len(rows), 1)
    for first in range(0, len(levers), count):
        copies = [_nudged(rows[~is_reference], lever) for lever in levers[first : first + count]]
        tagged = [copy.assign(condition=copy["condition"] + f"{COPY}{i}") for i, copy in enumerate(copies)]
        table = pd.concat([rows[is_reference], *tagged], ignore_index=True)
        found, predicted, _ = _predicted(results, kinetics, table, SLOPE_DRAWS)
        tags = found["condition"].str.rpartition(COPY)
        yield from (predicted[(tags[1] == COPY) & (tags[2] == str(i))] for i in range(len(copies)))


def _nudged(rows: pd.DataFrame, lever: Lever) -> pd.DataFrame:
    """`rows` in the same order, with `lever` a little higher in every condition."""
    parts = []
    for name, own in rows.groupby("condition", sort=False):
        part = multiplied(own, {name: {lever: np.exp(NUDGE)}})
        parts.append(part.set_axis([*own.index, *own.index[-1:].repeat(len(part) - len(own))]))
    return pd.concat(parts or [rows]).sort_index(kind="stable").reset_index(drop=True)


def _test(score: np.ndarray, information: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The log Bayes factor, and the mean and sd of each δ."""
    strengths, axes = np.linalg.eigh(information)
    variances = 1 / (np.maximum(strengths, 0.0) + SIZES[:, None] ** -2)
    along = axes.T @ score
    factors = 0.5 * (variances * along**2 + np.log(variances / SIZES[:, None] ** 2)).sum(axis=1)
    variance = softmax(factors) @ variances
    return float(logsumexp(factors, b=1 / len(SIZES))), axes @ (variance * along), np.sqrt(axes**2 @ variance)
