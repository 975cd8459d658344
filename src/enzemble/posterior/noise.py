"""The likelihood of measurements: independent errors, whose size is estimated where none is given.

A concentration is compared on the scale asinh(c/s), with the sd carried over by its slope at the reading. The
knee s makes that scale logarithmic for a reading with an error under 8%, and linear for one near zero. Within a
few sds it hardly differs from a linear scale, but a draw that is a hundred times too high is no longer
astronomically worse than one that is a hundred times too low, which the sampler needs.

An observable is compared as it states, which is as in PEtab (Schmiester et al. 2021, PLoS Comput Biol 17:e1008646).
"""

from math import log, pi

import numpy as np

from enzemble.errors import InputProblem, refuse
from enzemble.model.declarations import BIOMASS
from enzemble.posterior.readings import Readings

# An error that is estimated is this share of the measurement's size: 1% + 9%·exp(z), one z for each kind.
LEAST_ERROR, TYPICAL_EXCESS = 0.01, 0.09
_PER_LOG = {"linear": 0.0, "log": 1.0, "log10": 1 / log(10)}


class Noise:
    """Predictions are `[reading, draw]`, and `own[label, draw]` are standard normals, one for each of `kinds`.

    `stated[reading, draw]` are the errors of the readings `with_formula`. Errors are on the scale of the comparison,
    whose `unit` is in that of the readings.
    """

    def __init__(self, readings: Readings) -> None:
        self.measured, is_given, self._with_formula = (
            readings.value[:, None],
            readings.sd > 0,
            readings.with_formula,
        )
        per_log = np.array([_PER_LOG[own.transform] if own else 0.0 for own in readings.observables])
        self._logged, self._per_log = np.flatnonzero(per_log), per_log[per_log > 0, None]
        refuse(
            InputProblem(readings.place[i], "its logarithm is compared, so it must be positive", "Correct it")
            for i in self._logged[readings.value[self._logged] <= 0]
        )
        self._laplace = np.flatnonzero(
            [own is not None and own.distribution == "laplace" for own in readings.observables]
        )
        # The sd where one is given, and otherwise the size that the relative error multiplies.
        self.scale = np.where(is_given, readings.sd, np.where(per_log, per_log, readings.size))[:, None]
        self.scale[self._with_formula] *= LEAST_ERROR + TYPICAL_EXCESS
        is_given[self._with_formula] = True
        kinds = np.array([name if kind == "observable" else kind for kind, name, _ in readings.slots])
        self.kinds = np.unique(kinds[~is_given]).tolist()
        self.labels = [f"error {kind}" for kind in self.kinds]
        self._estimated = [np.flatnonzero(~is_given & (kinds == kind)) for kind in self.kinds]
        self.unit = np.where(per_log, readings.value / np.where(per_log, per_log, 1.0), 1.0)[:, None]
        self._constants = np.full(self.measured.shape, -log(2 * pi) / 2)
        self._constants[self._laplace] = -log(2)
        self._constants -= np.log(self.unit)
        # The log likelihood of exact predictions, with each sd equal to its scale.
        self.perfect = float((self._constants - np.log(self.scale)).sum())
        self._curved = np.flatnonzero([slot.kind in ("concentration", BIOMASS) for slot in readings.slots])
        reading = np.abs(self.measured[self._curved])
        sd = (self.scale * np.where(is_given, 1.0, LEAST_ERROR + TYPICAL_EXCESS)[:, None])[self._curved]
        self._knee_squared = np.maximum(10 * sd * (reading + 3 * sd) - reading**2, (1e-3 * reading) ** 2)
        self._stretch = np.sqrt(self._knee_squared + reading**2)
        self._origin = self.measured[self._curved] + self._stretch

    @staticmethod
    def relative_errors(own: np.ndarray) -> np.ndarray:
        return LEAST_ERROR + TYPICAL_EXCESS * np.exp(own)

    def errors(self, own: np.ndarray, stated: np.ndarray | None = None) -> np.ndarray:
        """The sd of each reading, `[reading, draw]` or `[reading, 1]`."""
        if not self.labels and not len(self._with_formula):
            return self.scale
        errors = np.repeat(self.scale, own.shape[1], axis=1)
        for rows, share in zip(self._estimated, self.relative_errors(own), strict=True):
            errors[rows] *= share
        if stated is not None:
            errors[self._with_formula] = stated
        return errors

    def pointwise(self, predicted: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The log likelihood of each reading."""
        scores = self._residuals(predicted)[0] / errors
        found = -0.5 * scores**2
        found[self._laplace] = -np.abs(scores[self._laplace])
        return found + self._constants - np.log(errors)

    def replicates(self, predicted: np.ndarray, errors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise, knee = rng.standard_normal(predicted.shape), np.sqrt(self._knee_squared)
        noise[self._laplace] = rng.laplace(size=noise[self._laplace].shape)
        noise *= errors
        drawn = predicted + noise
        shifted = np.arcsinh(predicted[self._curved] / knee) + noise[self._curved] / self._stretch
        drawn[self._curved] = knee * np.sinh(shifted)
        drawn[self._logged] = predicted[self._logged] * np.exp(noise[self._logged] / self._per_log)
        return drawn

    def _residuals(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On the scale of the comparison, with the root in asinh(c/s) for the concentrations."""
        residuals, levels = self.measured - predicted, predicted[self._curved]
        root = np.sqrt(self._knee_squared + levels * levels)
        residuals[self._curved] = self._stretch * np.log(self._origin / (levels + root))
        if len(self._logged):
            residuals[self._logged] = self._per_log * np.log(
                self.measured[self._logged] / predicted[self._logged]
            )
        return residuals, root

    def evaluate(
        self, predicted: np.ndarray, own: np.ndarray, stated: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihood, and its gradients by `predicted`, by `own` and by `stated`."""
        precision, (scores, root) = 1 / self.errors(own, stated), self._residuals(predicted)
        scores *= precision
        # Minus the log density's derivative by the standardised residual.
        slopes = scores.copy() if len(self._laplace) else scores
        slopes[self._laplace] = np.sign(scores[self._laplace])
        log_likelihood = self.perfect - 0.5 * np.einsum("rn,rn->n", scores, slopes)
        log_likelihood -= 0.5 * np.abs(scores[self._laplace]).sum(axis=0)
        log_likelihood -= np.log(stated / self.scale[self._with_formula]).sum(axis=0)
        by_stated = (scores[self._with_formula] * slopes[self._with_formula] - 1) / stated
        by_own = np.empty_like(own)
        for i, (rows, share) in enumerate(zip(self._estimated, self.relative_errors(own), strict=True)):
            log_likelihood -= len(rows) * np.log(share)
            by_own[i] = ((scores[rows] * slopes[rows]).sum(axis=0) - len(rows)) * (1 - LEAST_ERROR / share)
        slopes *= precision
        slopes[self._curved] *= self._stretch / root
        slopes[self._logged] *= self._per_log / predicted[self._logged]
        return log_likelihood, slopes, by_own, by_stated
