"""Scales on which a series may be smooth and its noise even: a warped process (Snelson et al. 2004)."""

from dataclasses import dataclass
from math import asinh, log
from typing import Literal

import numpy as np

HEADROOM = 100  # times the largest value


@dataclass(frozen=True)
class Transform:
    """Noise is additive on a `linear` scale and multiplicative on a `log` one; `asinh` turns at `knee`.

    A few points leave heavy tails, whose exponentials would overflow, so latent values stop at `ceiling`.
    """

    shape: Literal["linear", "log", "asinh"]
    knee: float = 1.0
    ceiling: float = 60.0

    def forward(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The transformed values and the transform's derivative."""
        if self.shape == "linear":
            return values, np.ones_like(values)
        if self.shape == "log":
            return np.log(values), 1 / values
        return np.arcsinh(values / self.knee), 1 / np.hypot(values, self.knee)

    def backward(self, latent: np.ndarray) -> np.ndarray:
        if self.shape == "linear":
            return latent
        latent = np.clip(latent, -60 if self.shape == "log" else -self.ceiling, self.ceiling)
        return np.exp(latent) if self.shape == "log" else self.knee * np.sinh(latent)

    def stretch(self, latent: np.ndarray) -> np.ndarray:
        """The derivative of `backward`."""
        values = self.backward(latent)
        return values if self.shape == "log" else 1 / self.forward(values)[1]


LINEAR = Transform("linear")


def logarithmic(values: np.ndarray) -> Transform:
    return Transform("log", ceiling=log(HEADROOM * values.max()))


def compressing(values: np.ndarray, swamping: float = 0.0) -> Transform:
    """The alternative to the linear scale. Values near zero rule out logarithms, whose evidence would be rounding.

    So does a `swamping` sd, about as large as its value: in logarithms, that would allow a hundred times the value.
    """
    largest = float(np.abs(values).max())
    if values.min() > 1e-3 * largest and not swamping:
        return logarithmic(values)
    knee = max(0.03 * largest, 3 * swamping)
    return Transform("asinh", knee, asinh(HEADROOM * largest / knee))
