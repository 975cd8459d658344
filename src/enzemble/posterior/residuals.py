"""How well the draws of a posterior match its table."""

import numpy as np
import pandas as pd

from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.runs.results import predicted_summary


def predictions(
    posterior: Posterior, likelihood: Likelihood, values: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The measured rows, with their predictions and sds `[row, draw]`."""
    return likelihood.problem.measured, *likelihood.predict(*posterior.split(values, likelihood))


def fit_table(rows: pd.DataFrame, predicted: np.ndarray, errors: np.ndarray) -> pd.DataFrame:
    columns = ["condition", *["time"] * int(rows["time"].notna().any()), "kind", "name"]
    return predicted_summary(
        rows[columns].assign(measured=rows["value"], error=np.median(errors, axis=1)), predicted
    )


def misses(rows: pd.DataFrame, predicted: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """By how many errors the draws' median misses each row."""
    return np.abs(np.median(predicted, axis=1) - rows["value"].to_numpy()) / np.median(errors, axis=1)


def worst_measurement(rows: pd.DataFrame, predicted: np.ndarray, errors: np.ndarray) -> tuple[str, str]:
    """The place of the row that the draws miss by the most errors, and that miss in words."""
    row = rows.iloc[worst := int(np.nan_to_num(misses(rows, predicted, errors), nan=-1.0).argmax())]
    when = "" if pd.isna(row["time"]) else f" at time {row['time']:g}"
    return row["place"], (
        f"the {row['kind']} of {row['name']} in {row['condition']}{when}, measured as {row['value']:.4g} "
        f"± {np.median(errors[worst]):.2g} and fitted as {np.median(predicted[worst]):.4g}"
    )
