"""Whether a fitted model is good enough: each condition predicted from the others, and the suspect reactions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from enzemble.analysis.inner_fits import inner_fits
from enzemble.analysis.planning.held_out import HeldOut
from enzemble.analysis.planning.suspects import suspects
from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import REFERENCE
from enzemble.posterior.problem import Problem
from enzemble.posterior.residuals import fit_table
from enzemble.posterior.starts import other_seed
from enzemble.runs.results import Progress, Results, silent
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
        kinetics = Kinetics(problem.model, results.settings["discrepancy"], adaptation=results.settings.get("adaptation", False))
        try:
            for name in wanted:
                progress("Leaving out each condition", len(parts) / len(wanted))
                held = HeldOut(kinetics, problem, name)
                parts.append(
                    _held_out(held, results, refit, other_seed(seed, 30 + fitted.index(name)), workers)
                )
        except KeyboardInterrupt:
            notices.append(f"Interrupted after {len(parts)} of {len(wanted)} conditions.")
    if parts:
        held_out = pd.concat(parts, ignore_index=True)
        tables["reference"] = results.tables["reference"]
        tables["conditions"] = _by_condition(held_out, tables["reference"])
        tables["held_out"] = held_out.drop(columns=["method", "failed_draws", "converged"])
    settings = {"refit": refit, "seed": seed}
    diagnostics = {
        "interrupted": len(parts) < len(wanted),
        **inner_fits([own["converged"].all() for own in parts]),
    }
    return Results(
        "validate", results.model, results.data, settings, tables, {}, {}, diagnostics, tuple(notices)
    )


def _held_out(held: HeldOut, results: Results, refit: bool, seed: int, workers: Workers) -> pd.DataFrame:
    """`surprise` is the measurement's place in its predictive law, errors included, as a standard normal."""
    found = None if refit else held.tempered_out(results, seed, workers)
    population, diagnostics = found or held.refitted(seed, workers)
    rows, predicted, errors = held.predict(population, seed)
    below = pd.DataFrame(ndtr((rows[["value"]].to_numpy() - predicted) / errors)).mean(axis=1)
    return fit_table(rows, predicted, errors).assign(
        relative=rows["relative"],
        surprise=ndtri(below).clip(-MOST_Z_SCORE, MOST_Z_SCORE),
        method="tempered out" if found else "refitted",
        converged=diagnostics["converged"],
        failed_draws=np.isnan(predicted).any(axis=0).mean(),
    )


def _by_condition(held_out: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Misses are RMS, in measurement errors. `miss_if_unchanged` is that of always predicting the reference."""
    levels = held_out[["kind", "name"]].merge(reference, how="left")["median"]
    unchanged = levels.mask(held_out["relative"], 1.0)
    squares = held_out.assign(
        miss=((held_out["median"] - held_out["measured"]) / held_out["error"]) ** 2,
        miss_if_unchanged=((unchanged - held_out["measured"]) / held_out["error"]) ** 2,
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
