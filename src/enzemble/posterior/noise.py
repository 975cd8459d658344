"""The likelihood of measurements: independent normal errors, whose size is estimated where none is given.

A concentration is compared on the scale asinh(c/s), with the sd carried over by its slope at the reading. The
knee s makes that scale logarithmic for a reading with an error under 8%, and linear for one near zero. Within a
few sds it hardly differs from a linear scale, but a draw that is a hundred times too high is no longer
astronomically worse than one that is a hundred times too low, which the sampler needs.
"""

from math import log, pi

import numpy as np
import pandas as pd

# An error that is estimated is this share of the measurement's size: 1% + 9%·exp(z), one z for each kind.
LEAST_ERROR, TYPICAL_EXCESS = 0.01, 0.09
# A reading near zero is as uncertain as one of this share of the same quantity's largest.
LEAST_SIZE = 0.05


class Noise:
    """For `rows` of a table. Predictions are `[row, draw]`, and `own[label, draw]` are standard normals."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.measured = rows["value"].to_numpy()[:, None]
        is_given = (rows["sd"] > 0).to_numpy()
        # Replicates share one size: each with its own, the lowest would weigh the most.
        cells = [rows[column] for column in ("condition", "time", "kind", "name", "relative")]
        size = rows["value"].abs().groupby(cells, dropna=False).transform("mean")
        largest = size.groupby([rows["kind"], rows["name"], rows["relative"]]).transform("max")
        of_kind = size.groupby([rows["kind"], rows["relative"]]).transform("mean")
        size = np.maximum(size, LEAST_SIZE * largest.where(largest > 0, of_kind.where(of_kind > 0, 1.0)))
        # The sd where one is given, and otherwise the size that the relative error multiplies.
        self.scale = np.where(is_given, rows["sd"], size)[:, None]
        kinds = sorted(set(rows["kind"][~is_given]))
        self.labels = [f"error {kind}" for kind in kinds]
        self._estimated = [np.flatnonzero(~is_given & (rows["kind"] == kind)) for kind in kinds]
        # The log likelihood of exact predictions, with each sd equal to its scale.
        self.perfect = -float(np.log(self.scale).sum()) - len(rows) * log(2 * pi) / 2
        self._bent = np.flatnonzero(rows["kind"] == "concentration")
        reading = np.abs(self.measured[self._bent])
        sd = (self.scale * np.where(is_given, 1.0, LEAST_ERROR + TYPICAL_EXCESS)[:, None])[self._bent]
        self._knee_squared = np.maximum(10 * sd * (reading + 3 * sd) - reading**2, (1e-3 * reading) ** 2)
        self._stretch = np.sqrt(self._knee_squared + reading**2)
        self._origin = self.measured[self._bent] + self._stretch

    @staticmethod
    def relative_errors(own: np.ndarray) -> np.ndarray:
        return LEAST_ERROR + TYPICAL_EXCESS * np.exp(own)

    def errors(self, own: np.ndarray) -> np.ndarray:
        """The sd of each row, `[row, draw]` or `[row, 1]`."""
        if not self.labels:
            return self.scale
        errors = np.repeat(self.scale, own.shape[1], axis=1)
        for rows, share in zip(self._estimated, self.relative_errors(own), strict=True):
            errors[rows] *= share
        return errors

    def weigh(self, predicted: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihood, and its gradients by `predicted` and by `own`."""
        precision = 1 / self.errors(own)
        misses = self.measured - predicted
        levels = predicted[self._bent]
        root = np.sqrt(self._knee_squared + levels * levels)
        misses[self._bent] = self._stretch * np.log(self._origin / (levels + root))
        misses *= precision
        log_likelihood = self.perfect - 0.5 * np.einsum("rn,rn->n", misses, misses)
        by_own = np.empty_like(own)
        for i, (rows, share) in enumerate(zip(self._estimated, self.relative_errors(own), strict=True)):
            log_likelihood -= len(rows) * np.log(share)
            by_own[i] = ((misses[rows] ** 2).sum(axis=0) - len(rows)) * (1 - LEAST_ERROR / share)
        misses *= precision
        misses[self._bent] *= self._stretch / root
        return log_likelihood, misses, by_own
