"""What time courses need of the reference state, and what they say about it."""

from dataclasses import replace

import pandas as pd

from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity

MEASURED_RANGE = 3.0  # the factor either way about what was measured


def with_course_concentrations(model: Model, rows: pd.DataFrame) -> Model:
    """The model with a broad range for each concentration that it lacks and that timed `rows` give."""
    if rows["time"].isna().all():
        return model
    levels = rows[rows["kind"].isin(("concentration", "initial", "clamp")) & ~rows["relative"]]
    metabolites = []
    for metabolite in model.metabolites:
        own, quantity = levels[levels["name"] == metabolite.id], metabolite.concentration
        if quantity is None and (typical := _typical(own, model.steady)) > 0:
            quantity = Quantity(typical / MEASURED_RANGE, typical * MEASURED_RANGE)
        metabolites.append(replace(metabolite, concentration=quantity))
    return replace(model, metabolites=tuple(metabolites))


def _typical(rows: pd.DataFrame, steady: bool) -> float:
    """The earliest readings, or all of them in a closed batch or where those are near zero."""
    readings = rows[rows["kind"] == "concentration"]
    first = readings["value"][readings["time"] <= max(readings["time"].min(), 0)].median()
    return first if steady and first > 0.02 * readings["value"].max() else rows["value"].mean()


def is_absent_at_first(rows: pd.DataFrame, model: Model) -> pd.Series:
    """The rows by which a closed batch starts without a metabolite. Its reference only anchors the prior."""
    is_level = (rows["kind"] == "concentration") & rows["name"].isin(model.balanced) & (not model.steady)
    return is_level & (rows["condition"] == REFERENCE) & rows["time"].isna() & (rows["value"] == 0)
