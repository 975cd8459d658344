"""Whether a fitted model is good enough: each condition predicted from the others, and the suspect reactions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.forecast import Forecast, fitted_normals, problem_of
from enzemble.analysis.inner_fits import inner_fits
from enzemble.analysis.misfit.learned import Misfit
from enzemble.analysis.planning.baselines import baselines, score_table
from enzemble.analysis.planning.held_out import HeldOut
from enzemble.analysis.planning.suspects import suspects
from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.new_readings import new_readings
from enzemble.posterior.problem import Problem
from enzemble.posterior.residuals import fit_table
from enzemble.posterior.starts import other_seed
from enzemble.runs.results import Progress, Results, predicted_summary, silent
from enzemble.sampling.target import generator
from enzemble.sampling.workers import Workers, workers_for

INSIDE = float(ndtri(0.975))
MOST_Z_SCORE = 8.0  # the draws say nothing of the tails beyond


def validate(
    results: Results,
    *,
    conditions: Sequence[str] | None = None,
    refit: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Results:
    """An interrupted run keeps the conditions that it had finished."""
    assert results.data
    if results.settings.get("method") == "rejection":
        raise InputError.at("run", "was fitted by rejection, which has no likelihood", "Fit it with smc")
    problem = Problem(results.model, results.data)
    fitted = [name for name in problem.measured["condition"].unique() if name != REFERENCE]
    for name in conditions or ():
        if name not in fitted:
            remedy = did_you_mean(name, fitted, f"Choose from {listing(fitted)}")
            raise InputError.at("conditions", f"{shown(name)} is not a fitted condition", remedy)
    wanted = [name for name in fitted if len(fitted) > 1 and (conditions is None or name in conditions)]
    notices = ["With one condition, none can be held out."] * (len(fitted) < 2)
    parts: list[pd.DataFrame] = []
    with workers_for(threads) as workers:
        tables = {"reactions": suspects(results, problem, workers, progress)}
        kinetics = Kinetics(
            problem.model,
            results.settings["discrepancy"],
            adaptation=results.settings.get("adaptation", False),
        )
        if wanted and results.settings["prior"] != kinetics.parameters.prior.settings:
            notices.append(
                "The run has an earlier release's prior, but each condition is predicted from a fit with today's. "
                "Fit again, so that these scores are those of your predictions."
            )
        try:
            for name in wanted:
                progress("Leaving out each condition", len(parts) / len(wanted))
                held = HeldOut(kinetics, problem, name)
                parts.append(
                    _held_out(
                        held, results, problem, refit, other_seed(seed, 30 + fitted.index(name)), workers
                    )
                )
        except KeyboardInterrupt:
            notices.append(f"Interrupted after {len(parts)} of {len(wanted)} conditions.")
    tables |= _tables(results, parts)
    settings = {"refit": refit, "seed": seed}
    diagnostics = {
        "interrupted": len(parts) < len(wanted),
        **inner_fits([own["converged"].all() for own in parts]),
    }
    return Results(
        "validate", results.model, results.data, settings, tables, {}, {}, diagnostics, tuple(notices)
    )


def validate_against(
    results: Results, table: Measurements, *, seed: int = 0, threads: int | None = None
) -> Results:
    """Every condition of `table` is predicted as a new one, even if the run has one of its name."""
    fitted, ensemble = Problem(results.model, results.data), Ensemble.of(results)
    problem = problem_of(table, fitted)
    likelihood, rng = Likelihood(ensemble.kinetics, problem), generator(seed, 24)
    forecast = Forecast(likelihood, Misfit.of(results, fitted, ensemble.kinetics))
    known = fitted_normals(results, likelihood.simulator)
    with workers_for(threads) as workers:
        predicted = forecast(ensemble, ensemble.normals(forecast.labels, seed, known), workers)
    readings = new_readings(results, forecast.rows, predicted, rng, forecast.error_left)
    errors = pd.DataFrame(readings - predicted).abs().median(axis=1)
    parts = [
        _compared(rows, predicted[rows.index], errors[rows.index].to_numpy()[:, None] / ndtri(0.75), rng)
        .join(baselines(ensemble, rows.reset_index(drop=True), problem.conditions[name], fitted.measured))
        .assign(method="other data", converged=results.diagnostics.get("converged", True))
        for name, rows in forecast.rows.groupby("condition", sort=False)
    ]
    notices = list(table.notices)
    if again := sorted(set(forecast.rows["condition"]) & set(fitted.measured["condition"])):
        notices.append(
            f"The run was fitted to {listing(again)}. If these are the same data, they are no test of it."
        )
    if (table.rows["condition"] == REFERENCE).any():
        notices.append("The run's reference stands: of the table's own, only its levels of enzyme count.")
    settings = {"against": True, "seed": seed}
    return Results(
        "validate", results.model, results.data, settings, _tables(results, parts), {}, {}, {}, tuple(notices)
    )


def _held_out(
    held: HeldOut, results: Results, problem: Problem, refit: bool, seed: int, workers: Workers
) -> pd.DataFrame:
    found = None if refit else held.tempered_out(results, seed, workers)
    population, diagnostics = found or held.refitted(seed, workers)
    rows, predicted, errors = held.predict(population, seed, workers)
    plain = baselines(Ensemble.of(results), rows, problem.conditions[held.name], held.others.problem.measured)
    return (
        _compared(rows, predicted, errors, generator(seed, 24))
        .join(plain)
        .assign(method="tempered out" if found else "refitted", converged=diagnostics["converged"])
    )


def _compared(
    rows: pd.DataFrame, predicted: np.ndarray, errors: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """`surprise` is the measurement's place in its predictive law, errors included, as a standard normal.

    `reading_lower` and `reading_upper` are the 95% interval of that law.
    """
    rows = rows.reset_index(drop=True)
    below = pd.DataFrame(ndtr((rows[["value"]].to_numpy() - predicted) / errors)).mean(axis=1)
    readings = predicted_summary({}, predicted + errors * rng.standard_normal(predicted.shape))
    return fit_table(rows, predicted, errors).assign(
        **rows.filter(["relative", "per", "censored"]),
        surprise=ndtri(below).clip(-MOST_Z_SCORE, MOST_Z_SCORE),
        reading_lower=readings["lower"],
        reading_upper=readings["upper"],
        failed_draws=np.isnan(predicted).any(axis=0).mean(),
    )


def _tables(results: Results, parts: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    if not parts:
        return {}
    held_out = pd.concat(parts, ignore_index=True)
    return {
        "reference": results.tables["reference"],
        "conditions": _by_condition(held_out),
        "baselines": score_table(results.model, held_out),
        "held_out": held_out.drop(columns=["method", "failed_draws", "converged", "deleted"]),
    }


def _by_condition(held_out: pd.DataFrame) -> pd.DataFrame:
    """Misses are RMS, in measurement errors. `miss_if_unchanged` is that of always predicting the reference."""
    squares = held_out.assign(
        miss=((held_out["median"] - held_out["measured"]) / held_out["error"]) ** 2,
        miss_if_unchanged=((held_out["no_change"] - held_out["measured"]) / held_out["error"]) ** 2,
        inside=held_out["surprise"].abs() < INSIDE,
    )
    table = squares.groupby("condition", sort=False).agg(
        measurements=("miss", "size"),
        miss=("miss", "mean"),
        miss_if_unchanged=("miss_if_unchanged", "mean"),
        inside=("inside", "mean"),
        failed_draws=("failed_draws", "first"),
        method=("method", "first"),
        converged=("converged", "first"),
    )
    table[["miss", "miss_if_unchanged"]] **= 0.5
    return table.reset_index().sort_values("miss", ascending=False, kind="stable", ignore_index=True)
