"""The misfit of time courses: what every fitted batch misses at one time, a new batch will miss then too."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from enzemble.analysis.misfit.kriging import Kriging
from enzemble.model.declarations import BIOMASS
from enzemble.simulate.conditions import Condition

KINDS = ("concentration", BIOMASS)
MOST_KNOTS = 12
FLOOR = 0.05  # of a species' largest reading. Below it, a misfit is no longer in proportion to the level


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
    """Of the rows of a table `fit` whose readings are in the model's units. All batches are equally kin."""

    def __init__(self, fit: pd.DataFrame) -> None:
        fit = fit[
            _is_in_course(fit)
            & (fit["median"] >= 0)
            & (fit["measured"] != 0).groupby(fit["name"]).transform("any")
        ]
        fit = fit[fit.groupby("name")["condition"].transform("nunique") > 1]
        self._bends: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.share = 0.0
        if fit.empty:
            return
        knots = np.unique(np.quantile(fit["time"], np.linspace(0, 1, MOST_KNOTS), method="inverted_cdf"))
        scale = fit["median"] + FLOOR * fit["measured"].abs().groupby(fit["name"]).transform("max")
        fit = fit.assign(
            knot=np.searchsorted((knots[1:] + knots[:-1]) / 2, fit["time"]),
            scale=scale,
            misfit=(fit["measured"] - fit["median"]) / scale,
        )
        points, batches = fit.groupby(["name", "knot"]), fit["condition"].unique()
        misfits = fit["misfit"].groupby([points.ngroup(), fit["condition"]]).mean()
        kriging = Kriging(misfits, pd.DataFrame(1.0, batches, batches))
        if kriging.bayes_factor_of_noise >= 1:
            return
        self.share, table = kriging.share, points[["time", "median", "scale"]].mean()
        found = [kriging.predicted(point, np.ones(len(batches))) for point in range(len(table))]
        table[["mean", "sd"]] = np.array(found) * table[["scale"]].to_numpy()
        for name, own in table.groupby("name"):
            values = own[["median", "mean", "sd"]].to_numpy()
            start = [values[0, 0], 0.0, 0.0]  # the start is an input
            self._bends[name] = np.r_[0.0, own["time"]], np.vstack([start, values]).T

    @property
    def names(self) -> list[str]:
        return list(self._bends)

    def inherited(self, condition: Condition, times: np.ndarray) -> dict[str, Bend]:
        """Of the species that the condition leaves free. After the last reading, a misfit stays as it was."""
        held = {own.slot.name for own in condition.inputs if own.slot.kind == "concentration"}
        return {
            name: Bend(*(np.interp(times, knots, row) for row in values))
            for name, (knots, values) in self._bends.items()
            if name not in held
        }

    def corrects(self, rows: pd.DataFrame, conditions: Mapping[str, Condition]) -> np.ndarray:
        return _is_in_course(rows) & rows["name"].isin(self.names).to_numpy()


def _is_in_course(rows: pd.DataFrame) -> np.ndarray:
    return (rows["kind"].isin(KINDS) & (rows["time"] > 0 if "time" in rows else False)).to_numpy()
