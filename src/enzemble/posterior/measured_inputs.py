"""The inputs of measured time courses: steps, smoothed series, and starting states that are uncertain."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from enzemble.errors import InputError
from enzemble.gp.curve import Curve
from enzemble.gp.series import Series
from enzemble.kinetics.state import Slot
from enzemble.model.declarations import BIOMASS
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.model.roles import ENZYME_KINDS, EnzymeLevels, is_measured_course, optional, pooled
from enzemble.sampling.target import generator
from enzemble.simulate.conditions import STEADY, Driver

MOST_KNOTS = 48  # of a course or a driver; between them, denser data are compared with an interpolation
CURVES, EXPLAINED, MOST_COMPONENTS = 500, 0.99, 12
# The prior of a measured start: its sd is 30% or three errors, and its mean at least 1% of the largest.
START_SPREAD, START_ERRORS, LEAST_START = 0.3, 3.0, 0.01
LATE_SPREAD = 1.0  # where the first reading comes after the start


def input_slot(model: Model, kind: str, name: str, relative: bool) -> Slot:
    if kind in ENZYME_KINDS:
        return Slot("enzyme", name, True)
    if kind == BIOMASS or (kind == "concentration" and name in model.medium):
        kind = "initial"
    return Slot("concentration" if kind == "clamp" else kind, name, bool(relative) or kind == "pool")


def measured_inputs(
    model: Model, inputs: pd.DataFrame, levels: EnzymeLevels
) -> tuple[pd.DataFrame, dict[str, list[Driver]]]:
    """The rows that are steps from time 0 on, and for each condition the drivers that smooth the others."""
    keys, drivers = ["condition", "kind", "name", "relative"], defaultdict(list)
    is_timed = (inputs["time"] != 0).groupby([inputs[key] for key in keys]).transform("any")
    steps = [inputs[~is_timed]]
    for (condition, kind, name, relative), series in inputs[is_timed].groupby(keys, sort=False):
        before, after = series[series["time"] < 0], series[series["time"] >= 0]
        earlier, place = pooled(before) if len(before) else None, series["place"].iloc[0]
        base = (
            levels.stated.get((kind, name), earlier) if kind in ENZYME_KINDS and not relative else (1.0, 0.0)
        )
        if base and not base[0] > 0:
            fault = f"{name} is absent before time 0, so it has no multiples"
            raise InputError.at(place, fault, f"Give its level in the condition '{REFERENCE}'")
        if is_measured_course(kind, after):
            curves = _Curves.of(after, earlier, base)
            drivers[condition].append(
                Driver(input_slot(model, kind, name, relative), curves.knots, curves, place)
            )
        else:
            steps += [after] if (after["time"] == 0).any() else [before.assign(time=0.0), after]
    return pd.concat(steps), drivers


def thinned(times: np.ndarray, count: int = MOST_KNOTS) -> np.ndarray:
    """At most `count` of some sorted times, with both ends, and closer together at first."""
    if len(times) <= count:
        return times
    return times[np.unique(np.round(np.linspace(0, 1, count) ** 1.5 * (len(times) - 1)).astype(int))]


@dataclass(frozen=True, eq=False)
class _Curves:
    """A Gaussian process over its `base`, as a mean and principal components, flat past its last knot."""

    curve: Curve
    base: np.ndarray
    knots: np.ndarray
    mixes: np.ndarray

    @classmethod
    def of(
        cls, rows: pd.DataFrame, before: tuple[float, float] | None, base: tuple[float, float] | None
    ) -> "_Curves":
        """`before` is the level before time 0, and `base` the reference's if known, each with its error."""
        from enzemble.gp.smooth import Smoother

        points, row = rows[["time", "value", "sd"]].to_numpy(), rows.iloc[0]
        # An enzyme's level is continuous, where a feed may jump at time 0.
        is_anchored = row["kind"] in ENZYME_KINDS and points[:, 0].min() > 0 and (before or base) is not None
        if is_anchored:
            points = np.vstack([(0.0, *(before or base or ())), points])
        rng = generator(0, 5)
        curve = Smoother(rng, CURVES)([[Series("input", *points.T)]])["input"]
        if base is None or (is_anchored and before in (None, base)):
            scale = curve.at(np.zeros(1))[0]
        else:
            scale = base[0] * np.exp(np.nan_to_num(base[1]) / base[0] * rng.standard_normal(CURVES))
        if not scale.min() > 0.1 * scale.mean():
            fault = f"{row['name']} may be absent at time 0, so it has no multiples"
            remedy = f"Give a typical level in the condition '{REFERENCE}', and the first one at time 0"
            raise InputError.at(row["place"], fault, remedy)
        knots = thinned(np.unique(np.r_[0.0, points[:, 0]]))
        draws = curve.at(np.r_[knots, (knots[1:] + knots[:-1]) / 2]).astype(float) / scale
        mean = draws.mean(axis=1, keepdims=True)
        # Relative to the level, so that a course that starts low keeps its uncertainty there.
        size = np.abs(mean) + 0.05 * np.abs(mean).max() + 1e-300
        _, spreads, mixes = np.linalg.svd((draws - mean) / size, full_matrices=False)
        variances = np.cumsum(spreads**2)
        count = min(np.count_nonzero(variances < EXPLAINED * variances[-1]) + 1, MOST_COMPONENTS)
        mixes = mixes[:count].T - mixes[:count].mean(axis=1)
        return cls(curve, scale, knots, np.c_[np.full(CURVES, 1 / CURVES), mixes / CURVES**0.5])

    def __call__(self, times: np.ndarray) -> np.ndarray:
        return self.curve.at(np.minimum(times, self.knots[-1])).astype(float) / self.base @ self.mixes


def own_starts(model: Model, results: pd.DataFrame, inputs: pd.DataFrame) -> pd.DataFrame:
    """A broad `initial` where a course has its own start.

    That is so where it was read before time 0; or at it, if nothing else says where it starts; and in a culture.
    """
    levels = results[
        results["kind"].isin(("concentration", BIOMASS)) & ~results["relative"] & results["time"].notna()
    ]
    if (is_under := optional(levels, "censored") < 0).any():  # anywhere from nothing to the limit
        halves = levels["value"].mask(is_under, levels["value"] / 2)
        levels = levels.assign(value=halves, sd=levels["sd"].mask(is_under, halves / START_ERRORS))
    levels, starts = levels[levels["condition"] != REFERENCE], [inputs.head(0)]
    given = inputs[~(inputs["time"] > 0)]
    taken = set(zip(given["condition"], given["name"].where(given["kind"] != "pool", ""), strict=True))
    settled = set(inputs["condition"][inputs["time"] == -STEADY])
    stated = {
        item.id for item in model.metabolites if model.has_reference or item.concentration or item.start
    }
    for (condition, name), series in levels.groupby(["condition", "name"], sort=False):
        times = series["time"]
        if name in (*model.medium, BIOMASS):
            first = series[times <= max(times.min(), 0)]
        else:
            first = series[times < 0 if model.steady and name in stated else times <= 0]
        if len(first) and condition not in settled and not taken & {(condition, name), (condition, "")}:
            mean = max(first["value"].mean(), LEAST_START * series["value"].max(), 0.0)
            spread = START_SPREAD if times.min() <= 0 else LATE_SPREAD
            sd = max(spread * mean + max(mean - first["value"].mean(), 0), START_ERRORS * first["sd"].max())
            starts.append(first.head(1).assign(time=0.0, kind="initial", value=mean, sd=sd))
    return pd.concat(starts)
