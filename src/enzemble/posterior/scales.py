"""The scale on which each reading is compared with its prediction.

A reading whose error is estimated is compared on the scale asinh(y/s), where one sd stands for the error
share·√(prediction² + s²). Both sides are transformed alike (Carroll & Ruppert 1988), so a low reading weighs no more
than a high one.

A concentration with an sd is compared on such a scale too, with the sd carried over by its slope at the reading. Its
knee s makes the scale logarithmic for a reading with an error under 8%, and linear for one near zero. Within a few
sds it hardly differs from a linear scale, but a draw that is a hundred times too high is no longer astronomically
worse than one that is a hundred times too low, which the sampler needs.

An observable with a `transform` is compared as that states.
"""

from math import log

import numpy as np
import pandas as pd

from enzemble.errors import InputProblem, refuse
from enzemble.model.declarations import BIOMASS
from enzemble.model.model import Model

PER_LOG = {"linear": 0.0, "log": 1.0, "log10": 1 / log(10)}


def per_log_of(model: Model, rows: pd.DataFrame) -> np.ndarray:
    """What one unit of the natural logarithm is on the scale of each row, or 0 if that is not logarithmic."""
    named = rows["name"].map({item.id: PER_LOG[item.transform] for item in model.observables})
    return named.where(rows["kind"] == "observable", 0.0).to_numpy(float)


class Scales:
    """Predictions are `[reading, draw]`. `unit` is that of each scale at its reading, in the reading's units.

    `relative` is what a relative error of 1 is on each scale, for the readings whose error `is_estimated`. Those
    have the knees `floors`.
    """

    def __init__(
        self, model: Model, rows: pd.DataFrame, is_estimated: np.ndarray, floors: np.ndarray
    ) -> None:
        value, sd, per_log = rows["value"].to_numpy(), rows["sd"].to_numpy(), per_log_of(model, rows)
        self.measured = value[:, None]
        self._logged, self._per_log = np.flatnonzero(per_log), per_log[per_log > 0, None]
        refuse(
            InputProblem(place, "its logarithm is compared, so it must be positive", "Correct it")
            for place in rows["place"][(per_log > 0) & (value <= 0)]
        )
        self.unit = np.where(per_log, value / np.where(per_log, per_log, 1.0), 1.0)[:, None]
        is_level = rows["kind"].isin(("concentration", BIOMASS)).to_numpy()
        curved = np.flatnonzero(is_level | (is_estimated & (per_log == 0)))
        by_sd = np.maximum(10 * sd * (np.abs(value) + 3 * sd) - value**2, (1e-3 * value) ** 2)
        knees_squared = np.where(is_estimated, floors**2, by_sd)
        self.relative = np.where(per_log, per_log, np.sqrt(knees_squared + value**2))[:, None]
        self._curved = slice(None) if len(curved) == len(value) else curved
        self._knee, self._stretch = np.sqrt(knees_squared[curved, None]), self.relative[curved]
        self._origin = np.arcsinh(self.measured[curved] / self._knee)
        self._is_estimated = is_estimated[:, None]

    def residuals(self, predicted: np.ndarray) -> np.ndarray:
        residuals = self.measured - predicted
        residuals[self._curved] = self._stretch * (
            self._origin - np.arcsinh(predicted[self._curved] / self._knee)
        )
        if len(self._logged):
            ratios = self.measured[self._logged] / predicted[self._logged]
            residuals[self._logged] = self._per_log * np.log(ratios)
        return residuals

    def times_slopes(self, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """`values`, multiplied in place by the slope of each scale at the predictions."""
        values[self._curved] *= self._stretch / np.sqrt(self._knee**2 + predicted[self._curved] ** 2)
        values[self._logged] *= self._per_log / predicted[self._logged]
        return values

    def units(self, predicted: np.ndarray) -> np.ndarray:
        """`unit`, but at the prediction for an error that is estimated, unless the draw failed."""
        if not self._is_estimated.any():
            return self.unit
        with np.errstate(all="ignore"):
            there = 1 / self.times_slopes(np.ones_like(predicted), predicted)
        return np.where(self._is_estimated & (there > 0), there, self.unit)

    def shifted(self, predicted: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """The readings that would have these `residuals`."""
        drawn = predicted + residuals
        moved = np.arcsinh(predicted[self._curved] / self._knee) + residuals[self._curved] / self._stretch
        drawn[self._curved] = self._knee * np.sinh(np.clip(moved, -300, 300))
        drawn[self._logged] = predicted[self._logged] * np.exp(residuals[self._logged] / self._per_log)
        return drawn
