"""The results in a table, as arrays: what is to be simulated, and how each reading follows from that."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from enzemble.kinetics.state import Slot
from enzemble.model.declarations import BIOMASS
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.model.roles import CELL, QUANTITY, optional
from enzemble.posterior.measured_inputs import thinned
from enzemble.simulate.conditions import STEADY, Condition, Experiment

# A reading near zero is as uncertain as one of this share of the same quantity's largest.
LEAST_SIZE = 0.05


@dataclass(frozen=True, eq=False)
class Readings:
    """`design[reading, moment·output]` takes the outputs of a `Simulator` of the `experiments` to the readings.

    `error_design` does the same for the errors that have a formula, and `per_design` for the fluxes that the
    readings `shares` are divided by. `scaled` maps each metabolite
    whose course is in arbitrary units to its readings, and to a guess at the reading of its reference level.
    """

    experiments: list[Experiment]
    outputs: list[Slot]
    design: csr_array
    slots: list[Slot]
    value: np.ndarray
    scaled: dict[str, tuple[np.ndarray, float]]
    condition: np.ndarray
    place: np.ndarray
    error_design: csr_array
    shares: np.ndarray
    per_design: csr_array


def readings_of(
    model: Model, rows: pd.DataFrame, conditions: Mapping[str, Condition], starts: pd.DataFrame
) -> Readings:
    """`starts` are the rows by which courses have a start of their own."""
    slots = [Slot(*key) for key in rows[["kind", "name", "relative"]].itertuples(index=False)]
    with_formula, per = np.flatnonzero(has_formula(model, rows)), optional(rows, "per").to_numpy()
    shares = np.flatnonzero(per != "")
    wholes = [Slot("flux", name, False) for name in per[shares]]
    errors = [Slot("error", slots[i].name, False) for i in with_formula]
    outputs = {slot: i for i, slot in enumerate(dict.fromkeys([*slots, *errors, *wholes]))}
    read, experiments, entries, size = _moments(rows, starts), [], [], 0
    for (name, _), part in read.groupby(["condition", read["time"] == STEADY], sort=False):
        is_exact = (rows["kind"][part.index] == "observable").any()
        times, (weights, readings, moments) = _interpolation(
            conditions[name], part["time"].to_numpy(), is_exact
        )
        experiments.append(Experiment(conditions[name], times))
        entries.append((weights, part.index[readings], size + moments))
        size += len(times)
    weights, readings, moments = (np.concatenate(column) for column in zip(*entries, strict=True))
    at_moments = coo_array((weights, (readings, moments)), (len(rows), size)).tocsr()
    relative = rows[(rows["kind"] == "concentration") & rows["relative"] & (read["time"] != STEADY)]
    return Readings(
        experiments,
        list(outputs),
        _design(at_moments, [outputs[slot] for slot in slots], len(outputs)),
        slots,
        rows["value"].to_numpy(),
        {
            name: (part.index.to_numpy(), _first_level(part["value"], read.loc[part.index], name, conditions))
            for name, part in relative.groupby("name", sort=False)
        },
        rows["condition"].to_numpy(),
        rows["place"].to_numpy(),
        _design(at_moments[with_formula], [outputs[slot] for slot in errors], len(outputs)),
        shares,
        _design(at_moments[shares], [outputs[slot] for slot in wholes], len(outputs)),
    )


def has_formula(model: Model, rows: pd.DataFrame) -> np.ndarray:
    """Which rows take their sd from an observable's `error`."""
    stated = [item.id for item in model.observables if item.error]
    return ((rows["kind"] == "observable") & rows["name"].isin(stated) & ~(rows["sd"] > 0)).to_numpy()


def floors_of(rows: pd.DataFrame) -> np.ndarray:
    """The size below which a relative error shrinks no further. `rows` have every optional column."""
    size = rows["value"].abs().groupby([rows[column] for column in CELL], dropna=False).transform("median")
    largest = size.groupby([rows[column] for column in QUANTITY]).transform("max")
    of_kind = size.groupby([rows["kind"], rows["relative"], rows["per"]]).transform("mean")
    return LEAST_SIZE * largest.where(largest > 0, of_kind.where(of_kind > 0, 1.0)).to_numpy()


def _design(at_moments: csr_array, outputs: list[int], width: int) -> csr_array:
    """From `[reading, moment]` to `[reading, moment·output]`, given each reading's output."""
    (readings, moments), shape = (entries := at_moments.tocoo()).coords, at_moments.shape
    cells = moments * width + np.array(outputs, int)[readings]
    return coo_array((entries.data, (readings, cells)), (shape[0], shape[1] * width)).tocsr()


def _moments(rows: pd.DataFrame, starts: pd.DataFrame) -> pd.DataFrame:
    """The condition and time at which each row is read.

    Before time 0 that is the start of its course, if it has one of its own, and otherwise the reference.
    """
    if rows["time"].isna().all():
        return pd.DataFrame({"condition": rows["condition"], "time": STEADY})
    keys = ["condition", "name"]
    has_start = pd.MultiIndex.from_frame(rows[keys]).isin(pd.MultiIndex.from_frame(starts[keys]))
    is_earlier = (rows["time"] < 0) & ~(has_start & rows["kind"].isin(("concentration", BIOMASS)))
    times = rows["time"].fillna((rows["condition"] == REFERENCE).map({True: 0.0, False: STEADY}))
    return pd.DataFrame({"condition": rows["condition"].mask(is_earlier, REFERENCE), "time": times.clip(0)})


def _interpolation(
    condition: Condition, times: np.ndarray, is_exact: bool
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The times to simulate, and the weights, readings and moments of a map from those to `times`.

    Between two sudden changes, dense readings are compared with Lagrange's cubic through the nearest four.
    """
    distinct, changes = np.unique(times), condition.changes
    pieces = changes.searchsorted(distinct, "right")
    knots = np.concatenate([thinned(distinct[pieces == piece]) for piece in np.unique(pieces)])
    knots = distinct if is_exact else knots
    is_knot, pieces = np.isin(times, knots), changes.searchsorted(knots, "right")
    entries = [(np.ones(is_knot.sum()), np.flatnonzero(is_knot), knots.searchsorted(times[is_knot]))]
    if len(between := times[~is_knot]):
        own = changes.searchsorted(between, "right")
        first = np.clip(
            knots.searchsorted(between) - 2, pieces.searchsorted(own), pieces.searchsorted(own, "right") - 4
        )
        near = knots[first + np.arange(4)[:, None]]
        for i in range(4):
            others = np.delete(near, i, axis=0)
            weights = np.prod((between - others) / (near[i] - others), axis=0)
            entries.append((weights, np.flatnonzero(~is_knot), first + i))
    return knots, tuple(np.concatenate(column) for column in zip(*entries, strict=True))


def _first_level(
    values: pd.Series, read: pd.DataFrame, name: str, conditions: Mapping[str, Condition]
) -> float:
    """A guess at the reading of the reference concentration, from the courses that do not set it."""
    moved = [own.name for own in conditions.values() if any(s.slot.name == name for s in own.settings)]
    is_left = ~read["condition"].isin(moved)
    first = values[is_left & (read["time"] == read["time"][is_left].min())].median()
    return first if first > 0.02 * values.max() else values.abs().mean() or 1.0
