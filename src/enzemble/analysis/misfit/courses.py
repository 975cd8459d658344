"""The misfit of time courses: what batches miss at one time, a batch with like inputs will miss then too."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from enzemble.analysis.misfit.kriging import Kriging
from enzemble.kinetics.state import Slot
from enzemble.model.declarations import BIOMASS
from enzemble.simulate.conditions import Condition

KINDS = ("concentration", BIOMASS)
MOST_KNOTS = 12
FLOOR = 0.05  # of the largest reading of a species, or value of an input. Below it, a ratio means little


class Bend(NamedTuple):
    """At each time, the `level` of the fitted batches, and the `mean` and `sd` of what they fall short by."""

    level: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    def fold(self, predicted: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """For `predicted[time, draw]`. It is no more than was seen, either as an amount or as a share."""
        short = self.mean[:, None] + self.sd[:, None] * normals
        level = np.maximum(predicted, self.level[:, None])
        return np.maximum(1 + np.divide(short, level, out=np.zeros_like(short), where=level > 0), 0.0)


class CourseMisfit:
    """Of the rows of a table `fit` whose readings are in the model's units. It has no `names` if it is mere noise."""

    def __init__(self, fit: pd.DataFrame, conditions: Mapping[str, Condition]) -> None:
        self.names, self.share = list[str](), 0.0
        fit = fit[_is_in_course(fit) & (fit["median"] >= 0)]
        by_name = fit[~fit["outlier"]].groupby("name")
        floors = FLOOR * by_name["measured"].max().where(by_name["condition"].nunique() > 1)
        if (fit := fit.assign(floor=fit["name"].map(floors)).query("floor > 0")).empty:
            return
        count = min(int(fit.groupby("condition")["time"].nunique().median()), MOST_KNOTS)
        knots = np.unique(np.quantile(fit["time"], (np.arange(count) + 0.5) / count))
        fit = fit.assign(
            knot=np.searchsorted((knots[1:] + knots[:-1]) / 2, fit["time"]),
            scale=fit["median"] + fit["floor"],
        )
        fit = fit[~fit["outlier"] | _is_repeated(fit)]
        points, batches = fit.groupby(["name", "knot"]), fit["condition"].unique()
        misfits = ((fit["measured"] - fit["median"]) / fit["scale"]).groupby(
            [points.ngroup(), fit["condition"]]
        )
        self._kinship = _Kinship([conditions[name] for name in batches])
        self._kriging = Kriging(misfits.mean(), pd.DataFrame(self._kinship.fitted, batches))
        self._points = points[["time", "median", "scale"]].mean()
        if self._kriging.bayes_factor_of_noise < 1:
            self.names, self.share = list(fit["name"].unique()), self._kriging.share

    def inherited(self, condition: Condition, times: np.ndarray) -> dict[str, Bend]:
        """Of the species that the condition leaves free."""
        held = {own.slot.name for own in condition.inputs if own.slot.kind == "concentration"}
        kinship, (knots, levels, scales) = self._kinship.of(condition), self._points.to_numpy().T
        means, sds = scales * np.transpose([self._kriging.predicted(i, kinship) for i in range(len(knots))])
        return {
            name: _between(times, knots[own], levels[own], means[own], sds[own])
            for name, own in self._points.groupby("name").indices.items()
            if name not in held
        }

    def corrects(self, rows: pd.DataFrame, conditions: Mapping[str, Condition]) -> np.ndarray:
        return _is_in_course(rows) & rows["name"].isin(self.names).to_numpy()


class _Kinship:
    """A Gaussian kernel on the logarithms of the inputs. Its length is the RMS distance between the `batches`."""

    def __init__(self, batches: Sequence[Condition]) -> None:
        self._inputs = [_inputs(own) for own in batches]
        squares = self._squares(self._inputs)
        self._square = squares.sum() / (len(batches) * (len(batches) - 1)) or FLOOR**2
        self.fitted = np.exp(-squares / (2 * self._square))

    def of(self, condition: Condition) -> np.ndarray:
        return np.exp(-self._squares([_inputs(condition)])[0] / (2 * self._square))

    def _squares(self, inputs: list[dict[tuple[Slot, float], float]]) -> np.ndarray:
        keys = dict.fromkeys(key for own in (*self._inputs, *inputs) for key in own)
        # An input that is not set is the reference's, which only a relative one can say.
        fitted, new = (
            np.array([[own.get(key, float(key[0].relative)) for key in keys] for own in part])
            for part in (self._inputs, inputs)
        )
        floors = FLOOR * np.where(fitted.any(axis=0), np.abs(fitted).max(axis=0), np.abs(new).max(axis=0))
        return cdist(
            *(np.arcsinh(part / np.where(floors, floors, 1.0)) for part in (new, fitted)), "sqeuclidean"
        )


def _is_repeated(fit: pd.DataFrame) -> pd.Series:
    """Of each outlier, whether it is no slip: half of the batches, and two at least, have one there on its side."""
    point, side = [fit["name"], fit["knot"]], fit["measured"] > fit["median"]
    alike = fit["condition"].where(fit["outlier"]).groupby([*point, side]).transform("nunique")
    return alike >= np.maximum(fit["condition"].groupby(point).transform("nunique") / 2, 2)


def _between(
    times: np.ndarray, knots: np.ndarray, levels: np.ndarray, means: np.ndarray, sds: np.ndarray
) -> Bend:
    """The start is an input, and has no misfit. After the last knot its size stays, but its sign is forgotten."""
    mean, sd = (np.interp(times, np.r_[0, knots], np.r_[0, part]) for part in (means, sds))
    kept = knots[-1] / np.maximum(times, knots[-1])
    return Bend(np.interp(times, knots, levels), kept * mean, np.sqrt(sd**2 + (1 - kept**2) * mean**2))


def _inputs(condition: Condition) -> dict[tuple[Slot, float], float]:
    driven = {(own.slot, 0.0): float(own.curves(own.knots)[:, 0].mean()) for own in condition.drivers}
    return {(own.slot, own.time): own.mean for own in condition.settings} | driven


def _is_in_course(rows: pd.DataFrame) -> np.ndarray:
    return (rows["kind"].isin(KINDS) & (rows["time"] > 0 if "time" in rows else False)).to_numpy()
