"""The inputs of measured time courses: steps, smoothed series, and starting states that are uncertain."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from enzemble.errors import InputError
from enzemble.gp.curve import Curve
from enzemble.gp.series import FEWEST_TIMES, Series
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.sampling.target import generator
from enzemble.simulate.conditions import ENZYME_KINDS, enzyme_references, input_slot, is_input, pooled
from enzemble.simulate.schedule import Driver

MOST_KNOTS = 48  # of a course or a driver; between them, denser data are compared with an interpolation
CURVES, EXPLAINED, MOST_COMPONENTS = 500, 0.99, 12
# The prior of a measured start: its sd is 30% or three errors, and its mean at least 1% of the largest.
START_SPREAD, START_ERRORS, LEAST_START = 0.3, 3.0, 0.01


def course_inputs(
    model: Model, rows: pd.DataFrame, scales: pd.DataFrame
) -> tuple[pd.DataFrame, list[Driver]]:
    """The rows and drivers for a `Schedule`. `scales` holds the rows of the reference.

    A column `is_own_start` marks the `initial` rows that are added.
    """
    is_set = is_input(rows, model)
    inputs = rows[is_set & (rows["condition"] != REFERENCE)].fillna({"time": 0.0})
    is_active = (
        (inputs["kind"] == "active_enzyme").groupby([inputs["condition"], inputs["name"]]).transform("any")
    )
    inputs = inputs[~(is_active & (inputs["kind"] == "enzyme"))]
    references, parts, drivers = (
        enzyme_references(scales),
        [_measured_starts(model, rows[~is_set], inputs)],
        [],
    )
    for (condition, kind, name, relative), series in inputs.groupby(
        ["condition", "kind", "name", "relative"], sort=False
    ):
        before, after = series[series["time"] < 0], series[series["time"] >= 0]
        is_scaled = kind in ENZYME_KINDS and not relative
        base = (
            references.get((kind, name), pooled(before) if len(before) else None) if is_scaled else (1.0, 0.0)
        )
        if base and not base[0] > 0:
            fault = f"{name} is absent before time 0, so it has no multiples"
            raise InputError.at(
                series["place"].iloc[0], fault, f"Give its level in the condition '{REFERENCE}'"
            )
        if _is_smooth(kind, after):
            curves = _Curves.of(after, pooled(before) if len(before) else None, base)
            drivers.append(Driver(condition, input_slot(kind, name, relative), curves.knots, curves))
            parts.append(after.head(1).assign(time=0.0, value=1.0, sd=0.0))
            continue
        if len(before) and not (after["time"] == 0).any():
            after = pd.concat([before.assign(time=0.0), after])
        if is_scaled and base and (kind, name) not in references:
            after = after.assign(value=after["value"] / base[0], sd=after["sd"] / base[0], relative=True)
        parts.append(after if kind == "flux" else after.assign(value=after["value"].clip(lower=0)))
    return pd.concat(parts), drivers


def thinned(times: np.ndarray, count: int = MOST_KNOTS) -> np.ndarray:
    """At most `count` of some sorted times, with both ends, and closer together at first."""
    if len(times) <= count:
        return times
    return times[np.unique(np.round(np.linspace(0, 1, count) ** 1.5 * (len(times) - 1)).astype(int))]


def _is_smooth(kind: str, series: pd.DataFrame) -> bool:
    """A protocol of steps is exact. Only a clamp is taken to be one when its sd is empty."""
    is_noisy = series["sd"] > 0 if kind == "clamp" else series["sd"] != 0
    return kind not in ("initial", "pool") and series["time"].nunique() >= FEWEST_TIMES and is_noisy.any()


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


def _measured_starts(model: Model, results: pd.DataFrame, inputs: pd.DataFrame) -> pd.DataFrame:
    """A broad `initial` where a course has its own start: read before time 0, or at it in a closed batch."""
    levels = results[(results["kind"] == "concentration") & ~results["relative"]]
    levels, starts = levels[levels["condition"] != REFERENCE], [inputs.head(0)]
    given = inputs[inputs["time"] <= 0]
    taken = set(zip(given["condition"], given["name"].where(given["kind"] != "pool", ""), strict=True))
    for (condition, name), series in levels.groupby(["condition", "name"], sort=False):
        first = series[series["time"] < 0 if model.steady else series["time"] <= 0]
        if len(first) and not taken & {(condition, name), (condition, "")}:
            mean = max(first["value"].mean(), LEAST_START * series["value"].max(), 0.0)
            sd = max(
                START_SPREAD * mean + max(mean - first["value"].mean(), 0), START_ERRORS * first["sd"].max()
            )
            starts.append(first.head(1).assign(time=0.0, kind="initial", value=mean, sd=sd))
    return pd.concat(starts).assign(is_own_start=True)
