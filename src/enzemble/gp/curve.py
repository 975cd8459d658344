"""Posterior draws of one function of time."""

from dataclasses import dataclass, field, replace

import numpy as np

from enzemble.gp.basis import Basis
from enzemble.gp.transforms import LINEAR, Transform


@dataclass(frozen=True, eq=False)
class Curve:
    """Draws that can be evaluated at any time in the basis's span. Those of one fit belong together by index.

    `coefficients` is size by draws; the draws listed in `transformed` are on the scale of `transform`. `noise` is
    the typical standard deviation of a measurement, `summary` says which model the data favour, and `outliers`
    indexes the measurements that were set aside. Each draw is multiplied by its `gain`, if there is one.
    """

    basis: Basis
    coefficients: np.ndarray
    noise: float
    summary: str
    transform: Transform = LINEAR
    transformed: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    outliers: tuple[int, ...] = ()
    gain: np.ndarray | None = None

    def mixed(self, other: "Curve", taken: np.ndarray) -> "Curve":
        """With the draws that are `taken` from another curve of the same fit."""
        transformed = self.transformed[~taken[self.transformed]], other.transformed[taken[other.transformed]]
        coefficients = np.where(taken, other.coefficients, self.coefficients)
        return replace(self, coefficients=coefficients, transformed=np.concatenate(transformed))

    def at(self, times: np.ndarray) -> np.ndarray:
        """Values: times by draws."""
        values = self._combine(self.basis.at(times))
        if len(self.transformed):
            values[:, self.transformed] = self.transform.backward(values.take(self.transformed, axis=1))
        return values if self.gain is None else values * self.gain

    def derivative(self, times: np.ndarray) -> np.ndarray:
        """Derivatives in time of the same draws: times by draws."""
        derivatives = self._combine(self.basis.derivative(times))
        if len(self.transformed):
            latent = self._combine(self.basis.at(times), self.transformed)
            derivatives[:, self.transformed] *= self.transform.stretch(latent)
        return derivatives if self.gain is None else derivatives * self.gain

    def _combine(self, polynomials: np.ndarray, draws: np.ndarray | slice = slice(None)) -> np.ndarray:
        # Single precision halves the time and memory of all that follows, and is far below any noise.
        return polynomials.astype(np.float32) @ self.coefficients[:, draws].astype(np.float32, copy=False)
