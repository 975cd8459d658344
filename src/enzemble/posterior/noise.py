"""The likelihood of measurements: independent normal errors, whose size is estimated where none is given.

A concentration is compared on the scale asinh(c/s), with the sd carried over by its slope at the reading. The
knee s makes that scale logarithmic for a reading with an error under 8%, and linear for one near zero. Within a
few sds it hardly differs from a linear scale, but a draw that is a hundred times too high is no longer
astronomically worse than one that is a hundred times too low, which the sampler needs.
"""

from math import log, pi

import numpy as np

from enzemble.posterior.readings import Readings

# An error that is estimated is this share of the measurement's size: 1% + 9%·exp(z), one z for each kind.
LEAST_ERROR, TYPICAL_EXCESS = 0.01, 0.09


class Noise:
    """Predictions are `[reading, draw]`, and `own[label, draw]` are standard normals, one for each of `kinds`."""

    def __init__(self, readings: Readings) -> None:
        self.measured, is_given = readings.value[:, None], readings.sd > 0
        # The sd where one is given, and otherwise the size that the relative error multiplies.
        self.scale = np.where(is_given, readings.sd, readings.size)[:, None]
        kinds = np.array([slot.kind for slot in readings.slots])
        self.kinds = np.unique(kinds[~is_given]).tolist()
        self.labels = [f"error {kind}" for kind in self.kinds]
        self._estimated = [np.flatnonzero(~is_given & (kinds == kind)) for kind in self.kinds]
        # The log likelihood of exact predictions, with each sd equal to its scale.
        self.perfect = -float(np.log(self.scale).sum()) - len(kinds) * log(2 * pi) / 2
        self._curved = np.flatnonzero(kinds == "concentration")
        reading = np.abs(self.measured[self._curved])
        sd = (self.scale * np.where(is_given, 1.0, LEAST_ERROR + TYPICAL_EXCESS)[:, None])[self._curved]
        self._knee_squared = np.maximum(10 * sd * (reading + 3 * sd) - reading**2, (1e-3 * reading) ** 2)
        self._stretch = np.sqrt(self._knee_squared + reading**2)
        self._origin = self.measured[self._curved] + self._stretch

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

    def pointwise(self, predicted: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The log likelihood of each reading."""
        errors = self.errors(own)
        return -0.5 * ((self._residuals(predicted)[0] / errors) ** 2 + log(2 * pi)) - np.log(errors)

    def replicates(self, predicted: np.ndarray, own: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        errors, knee = self.errors(own) * rng.standard_normal(predicted.shape), np.sqrt(self._knee_squared)
        drawn = predicted + errors
        drawn[self._curved] = knee * np.sinh(
            np.arcsinh(predicted[self._curved] / knee) + errors[self._curved] / self._stretch
        )
        return drawn

    def _residuals(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In the unit of the readings, with the root in asinh(c/s) for the concentrations."""
        residuals, levels = self.measured - predicted, predicted[self._curved]
        root = np.sqrt(self._knee_squared + levels * levels)
        residuals[self._curved] = self._stretch * np.log(self._origin / (levels + root))
        return residuals, root

    def evaluate(self, predicted: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihood, and its gradients by `predicted` and by `own`."""
        precision, (residuals, root) = 1 / self.errors(own), self._residuals(predicted)
        residuals *= precision
        log_likelihood = self.perfect - 0.5 * np.einsum("rn,rn->n", residuals, residuals)
        by_own = np.empty_like(own)
        for i, (rows, share) in enumerate(zip(self._estimated, self.relative_errors(own), strict=True)):
            log_likelihood -= len(rows) * np.log(share)
            by_own[i] = ((residuals[rows] ** 2).sum(axis=0) - len(rows)) * (1 - LEAST_ERROR / share)
        residuals *= precision
        residuals[self._curved] *= self._stretch / root
        return log_likelihood, residuals, by_own
