"""What the rows of a table are to a model: inputs or results, replicates, and the units of enzyme levels."""

from collections.abc import Iterator
from copy import copy
from math import isnan, sqrt

import numpy as np
import pandas as pd

from enzemble.errors import InputProblem, refuse
from enzemble.gp.series import FEWEST_TIMES
from enzemble.model.declarations import BIOMASS, DILUTION_RATE
from enzemble.model.measurements import OPTIONAL, REFERENCE
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity

ENZYME_KINDS = ("enzyme", "active_enzyme")
Level = tuple[float, float]  # with its standard error
QUANTITY = ("kind", "name", "relative", "per")
CELL = ("condition", "time", *QUANTITY)  # rows that agree in these are replicates
OUTLYING = 6.0  # sds from the median of its replicates
USUAL_ERROR = 0.1  # of a value without an sd


def completed(rows: pd.DataFrame) -> pd.DataFrame:
    """A copy of `rows` with all `OPTIONAL` columns, which are empty or 0 where nothing is said."""
    return rows.assign(**{column: optional(rows, column) for column in OPTIONAL})


def optional(rows: pd.DataFrame, column: str) -> pd.Series:
    """One column of `completed`."""
    empty = OPTIONAL[column]
    return rows[column].fillna(empty).astype(type(empty)) if column in rows else pd.Series(empty, rows.index)


def is_input(rows: pd.DataFrame, model: Model) -> pd.Series:
    """Whether each row sets something, and is not a result."""
    fixed, kind = [reaction.id for reaction in model.reactions if reaction.is_fixed], rows["kind"]
    is_result = ((kind == "flux") & ~rows["name"].isin(fixed)) | (kind == "observable")
    is_result |= (kind == "concentration") & rows["name"].isin(model.balanced)
    if "per" in rows:  # a share of another flux cannot be set
        is_result |= optional(rows, "per") != ""
    if model.medium:
        # The vessel is what a steady state is given, except in a chemostat.
        flows = rows["condition"][
            (kind == "parameter") & (rows["name"] == DILUTION_RATE) & (rows["value"] > 0)
        ]
        is_result |= is_in_vessel(rows, model) & (np.isfinite(rows["time"]) | rows["condition"].isin(flows))
    return ~is_result


def refuse_censored_inputs(rows: pd.DataFrame, model: Model) -> None:
    """A limit must not be taken for the value that was set."""
    if "censored" in rows:
        remedy = "Give a value with an sd that covers what it may be"
        refuse(
            InputProblem(
                row.place, f"the {row.kind} row of {row.name} is an input, so it cannot be a limit", remedy
            )
            for row in rows[(optional(rows, "censored") != 0) & is_input(rows, model)].itertuples()
        )


def is_in_vessel(rows: pd.DataFrame, model: Model) -> pd.Series:
    """The levels of the medium and of the biomass."""
    return ((rows["kind"] == "concentration") & rows["name"].isin(model.medium)) | (rows["kind"] == BIOMASS)


def as_planned(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    """`rows` of conditions that are yet to be tried, where the vessel at time 0 is a start and not a result."""
    is_start = is_in_vessel(rows, model) & ~(rows["time"] > 0)
    rows = rows.assign(kind=rows["kind"].mask(is_start, "initial")) if is_start.any() else rows
    refuse_censored_inputs(rows, model)
    return rows


def outlying(values: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """Which of three replicates or more are gross outliers, by Hampel's identifier (Davies & Gather 1993).

    Its scale is no less than the sd, since a few replicates often agree by chance. An sd of 0 takes no part.
    """
    is_judged = sd != 0
    if is_judged.sum() < 3:
        return np.zeros_like(is_judged)
    gaps = np.abs(values - (centre := np.median(values[is_judged])))
    sd = np.where(np.isnan(sd), USUAL_ERROR * abs(centre), sd)
    scale = np.maximum(sd, max(np.median(sd[is_judged]), 1.48 * np.median(gaps[is_judged])))
    return is_judged & (gaps > OUTLYING * scale) & (scale > 0)


def strays(rows: pd.DataFrame) -> np.ndarray:
    """The rows that are `outlying` in their cell."""
    found = np.zeros(len(rows), bool)
    if len(rows) > 2 and (rows := completed(rows)).duplicated(list(CELL)).any():
        values, sd = rows["value"].to_numpy(), rows["sd"].mask(rows["censored"] != 0, 0.0).to_numpy()
        for cell in rows.groupby(list(CELL), dropna=False).indices.values():
            found[cell] = len(cell) > 2 and outlying(values[cell], sd[cell])
    return found


def pooled(rows: pd.DataFrame) -> Level:
    """The mean of replicates and its standard error, which is NaN for a single row without an sd.

    The rows of one sample count as one, and `outlying` ones not at all.
    """
    if len(rows) > 2:
        rows = rows[~outlying(rows["value"].to_numpy(), rows["sd"].to_numpy())]
    if "sample" in rows and (is_named := optional(rows, "sample") != "").any():
        numbers = rows[["value", "sd"]]
        samples = pd.concat([numbers[is_named].groupby(rows["sample"]).mean(), numbers[~is_named]])
        rows = samples if len(samples) > 1 or samples["sd"].notna().all() else rows
    values, sds = rows["value"].to_numpy(), rows["sd"].to_numpy()
    if (sds > 0).all():
        weights = sds**-2.0
        return float(values @ weights / weights.sum()), float(weights.sum() ** -0.5)
    if len(values) == 1:
        return float(values[0]), float(sds[0])
    return float(values.mean()), float(values.std(ddof=1) / sqrt(len(values)))


def is_measured_course(kind: str, series: pd.DataFrame) -> bool:
    """Whether an input's timed rows are readings. Steps are exact; so is a clamp whose sd is empty."""
    is_noisy = series["sd"] > 0 if kind == "clamp" else series["sd"] != 0
    is_long = series["time"][series["time"] >= 0].nunique() >= FEWEST_TIMES
    return kind not in ("initial", "pool") and is_long and bool(is_noisy[series["time"] >= 0].any())


class EnzymeLevels:
    """The level of each enzyme at the reference, which is the unit of every level that is not marked relative.

    It is `stated` by rows of the reference. Otherwise a condition has its `own`: its readings before time 0, or the
    start of its measured course. Other conditions take the mean of those. With none of these, levels are multiples.
    So they are where the reference states a level of 0: of the enzyme's `enzyme_concentration`, or of a typical one.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        amounts = rows[rows["kind"].isin(ENZYME_KINDS) & ~rows["relative"]]
        self.stated: dict[tuple[str, str], Level] = {}
        self.absent: dict[str, str] = {}  # with the place that says so
        for key, part in amounts[amounts["condition"] == REFERENCE].groupby(["kind", "name"]):
            self.stated[key] = _known(pooled(part))
            if self.stated[key][0] <= 0:
                self.stated[key], self.absent[key[1]] = (1.0, 0.0), part["place"].iloc[0]
        self.own: dict[tuple[str, str, str], Level] = {}
        others: dict[tuple[str, str], list[float]] = {}
        timed = amounts[np.isfinite(amounts["time"])]
        for (condition, kind, name), series in timed.groupby(["condition", "kind", "name"]):
            if series["time"].min() < 0 or is_measured_course(kind, series):
                level = pooled(series[(series["time"] < 0) | (series["time"] == series["time"].min())])[0]
                self.own[condition, kind, name] = level, 0.0
                others.setdefault((kind, name), []).append(level)
        self.typical = {key: (sum(found) / len(found), 0.0) for key, found in others.items()} | self.stated

    def __call__(self, condition: str, kind: str, name: str) -> Level | None:
        key = kind, name
        return self.stated.get(key) or self.own.get((condition, *key)) or self.typical.get(key)

    def under(self, earlier: "EnzymeLevels") -> "EnzymeLevels":
        """These, completed by those of an `earlier` table."""
        both = copy(self)
        both.stated, both.own = earlier.stated | self.stated, earlier.own | self.own
        both.typical = self.typical | earlier.typical | both.stated
        return both

    def problems(self, model: Model) -> Iterator[InputProblem]:
        for name, place in self.absent.items():
            own = [reaction for reaction in model.reactions if reaction.enzyme == name]
            if not own or any(r.native and r.flux != Quantity.exactly(0.0) for r in own):
                fault = f"{name} is absent at the reference here, but present in the model"
                yield InputProblem(place, fault, "Give a positive level, or its reaction a flux of 0")


def _known(level: Level) -> Level:
    return level[0], 0.0 if isnan(level[1]) else level[1]
