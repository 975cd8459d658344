"""From a model and a table to the posterior that they define, and how well its draws match the table."""

from typing import Protocol

import numpy as np
import pandas as pd

from enzemble.errors import InputError
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.variant import PLAIN, Variant
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.posterior.course_data import CourseData
from enzemble.posterior.informed import measured_constants
from enzemble.posterior.noise import Noise
from enzemble.posterior.posterior import Posterior, Term
from enzemble.posterior.steady_data import SteadyData
from enzemble.runs.results import labelled
from enzemble.simulate.conditions import is_input, with_reference


class DataTerm(Term, Protocol):
    """A term that compares the `rows` of a table with predictions."""

    rows: pd.DataFrame
    noise: Noise

    def predict(self, values: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction and the sd of each row, `[row, draw]`."""


def data_terms(kinetics: Kinetics, rows: pd.DataFrame) -> list[DataTerm]:
    """A term for the steady states and one for the time courses, where there are any."""
    model, is_timed = kinetics.model, rows["time"].notna()
    is_result, is_reference = ~is_input(rows, model), rows["condition"] == REFERENCE
    is_steady = is_result & ~is_timed
    has_courses = (is_result & is_timed).any()
    if has_courses:
        is_steady &= ~is_reference
    if not model.steady and is_steady.any():
        remedy = "Give the time of each measurement"
        raise InputError.at(rows["place"][is_steady].iloc[0], "a closed batch has no steady state", remedy)
    settles = rows["condition"].isin(rows["condition"][is_steady])
    if (changing := settles & ~is_result & is_timed & (rows["time"] != 0)).any():
        fault = "this input changes in time, but its condition has results without a time"
        raise InputError.at(
            rows["place"][changing].iloc[0], fault, "Give their times, or a condition of their own"
        )
    if not has_courses:
        return [SteadyData(kinetics, rows[settles | is_reference | ~is_timed])]
    terms: list[DataTerm] = [CourseData(kinetics, rows[~is_steady])]
    if is_steady.any():
        terms.append(SteadyData(kinetics, rows[is_steady | (settles & ~is_result)], rows[is_reference]))
    return terms


def posterior_of(
    model: Model, data: Measurements, discrepancy: bool, variant: Variant = PLAIN
) -> tuple[Posterior, list[DataTerm]]:
    model, rows = with_reference(model, data.rows)
    if is_input(rows, model).all():
        remedy = "Add measured fluxes or concentrations, or use `sample` for the prior alone"
        raise InputError.at(data.source, "every row is an input, so there is nothing to fit", remedy)
    kinetics = Kinetics(model, discrepancy, variant=variant)
    terms = data_terms(kinetics, rows)
    return Posterior(kinetics, terms, measured_constants(kinetics)), terms


def predictions(
    posterior: Posterior, terms: list[DataTerm], values: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The measured rows, with their predictions and sds `[row, draw]`."""
    parts = [term.predict(*posterior.split(values, term)) for term in terms]
    predicted, errors = (np.concatenate(column) for column in zip(*parts, strict=True))
    return pd.concat([term.rows for term in terms], ignore_index=True), predicted, errors


def fit_table(rows: pd.DataFrame, predicted: np.ndarray, errors: np.ndarray) -> pd.DataFrame:
    columns = ["condition", *["time"] * int(rows["time"].notna().any()), "kind", "name"]
    return labelled(rows[columns].assign(measured=rows["value"], error=np.median(errors, axis=1)), predicted)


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
