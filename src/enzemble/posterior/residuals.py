"""How well the draws of a posterior match its table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from enzemble.errors import listing
from enzemble.model.roles import optional
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.runs.results import predicted_summary

SURELY = 0.9  # the probability from which a reading is called an outlier
MOST_NAMED = 5
NARROWED = 0.9  # of the given sds, which is worth a notice


def predictions(
    posterior: Posterior, likelihood: Likelihood, values: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The measured rows, with their predictions and sds `[row, draw]`."""
    return likelihood.problem.measured, *likelihood.predict(*posterior.split(values, likelihood))


def fit_table(
    rows: pd.DataFrame, predicted: np.ndarray, errors: np.ndarray, outliers: np.ndarray | None = None
) -> pd.DataFrame:
    """With the optional columns that the rows use, and last the probability that each is an `outlier`."""
    columns = ["condition", *["time"] * int(rows["time"].notna().any()), "kind", "name"]
    used = {
        name: own
        for name in ("per", "sample", "censored")
        if (own := optional(rows, name)).astype(bool).any()
    }
    keys = rows[columns].assign(**used, measured=rows["value"], error=np.median(errors, axis=1))
    table = predicted_summary(keys, predicted)
    return table if outliers is None else table.assign(outlier=outliers)


def misses(rows: pd.DataFrame, predicted: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """By how many errors the draws' median misses each row. One that is beyond a limit does not miss it."""
    gaps = (np.median(predicted, axis=1) - rows["value"].to_numpy()) / np.median(errors, axis=1)
    return np.abs(np.where(gaps * optional(rows, "censored") > 0, 0.0, gaps))


def worst_measurement(rows: pd.DataFrame, predicted: np.ndarray, errors: np.ndarray) -> tuple[str, str]:
    """The place of the row that the draws miss by the most errors, and that miss in words."""
    worst = int(np.nan_to_num(misses(rows, predicted, errors), nan=-1.0).argmax())
    return rows["place"].iloc[worst], _in_words(rows.iloc[worst], predicted[worst], errors[worst])


def error_notices(
    likelihood: Likelihood, predicted: np.ndarray, errors: np.ndarray, outliers: np.ndarray
) -> Iterator[str]:
    """The readings that count for little: `outliers`, worst first, and those that repeat one another."""
    rows, weights = likelihood.problem.measured, likelihood.noise.weights
    named = [i for i in np.argsort(-misses(rows, predicted, errors)) if outliers[i] >= SURELY]
    for i in named[:MOST_NAMED]:
        words = _in_words(rows.iloc[i], predicted[i], errors[i])
        yield f"{rows['place'].iloc[i]}: an outlier, which counts for little: {words}."
    if len(named) > MOST_NAMED:
        yield (
            f"In all, {len(named):,} of {len(rows):,} readings are outliers: see the table fit. They are of "
            f"{listing(rows['name'].iloc[named])}, in {listing(rows['condition'].iloc[named])}. If they have "
            "something in common, check its units, or what the model lacks there."
        )
    if (is_shared := (weights > 0) & (weights < 1)).any():
        yield (
            f"In {listing(rows['condition'][is_shared])}, {is_shared.sum():,} readings meet the balances or their "
            "replicates far better than their errors allow. They are taken to share their errors, as the fluxes "
            f"of one estimate do, and count as {weights[is_shared].sum():,.0f}."
        )
        if (narrowed := (np.median(errors, axis=1) / rows["sd"])[is_shared].median()) < NARROWED:
            yield (
                f"But the fit meets them so well that their errors are taken as {narrowed:.2f} of those given, "
                "which restores some or all of their weight."
            )


def _in_words(row: pd.Series, predicted: np.ndarray, errors: np.ndarray) -> str:
    when = "" if pd.isna(row["time"]) else f" at time {row['time']:g}"
    limit = {-1: "under ", 1: "over "}.get(row.get("censored"), "")
    per = f" per {row['per']}" if isinstance(row.get("per"), str) and row["per"] else ""
    return (
        f"the {row['kind']} of {row['name']}{per} in {row['condition']}{when}, measured as {limit}{row['value']:.4g} "
        f"± {np.median(errors):.2g} and fitted as {np.median(predicted):.4g}"
    )
