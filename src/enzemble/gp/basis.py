"""Functions of time as Chebyshev series (Trefethen 2013).

A Gaussian process becomes a normal distribution of a few dozen coefficients. A fit then costs time in
proportion to the number of points, a draw can be evaluated at any time, and its derivative is exact.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev
from scipy.linalg.lapack import dpstrf


@dataclass(frozen=True)
class Basis:
    """`size` polynomials in log(1 + t / `knee`), which resolves early times more finely."""

    span: float
    knee: float
    size: int

    @classmethod
    def covering(cls, times: np.ndarray, size: int) -> "Basis":
        """A basis with its resolution where the distinct `times` are: the median is near its middle."""
        span = float(times.max())
        median = max(float(np.median(times)) / span, 1e-3)
        return cls(span, span * median**2 / max(1 - 2 * median, median**2), size)

    @cached_property
    def nodes(self) -> np.ndarray:
        """The times at which a function is interpolated."""
        return self.knee * np.expm1((1 + chebyshev.chebpts1(self.size)) / 2 * self._extent)

    @cached_property
    def interpolation(self) -> np.ndarray:
        """The matrix that takes values at the nodes to coefficients."""
        matrix = self.at(self.nodes).T * 2 / self.size
        matrix[0] /= 2
        return matrix

    def at(self, times: np.ndarray) -> np.ndarray:
        """The polynomials: times by size."""
        return np.cos(np.outer(self._angle(times), np.arange(self.size)))

    def derivative(self, times: np.ndarray) -> np.ndarray:
        """The polynomials' derivatives in time: times by size."""
        degrees = np.arange(self.size)
        # at the ends the quotient of sines is 0 / 0, and its limit is wanted
        angle = np.clip(self._angle(times), 1e-7, np.pi - 1e-7)[:, None]
        speed = 2 / ((times + self.knee) * self._extent)
        return degrees * np.sin(degrees * angle) / np.sin(angle) * speed[:, None]

    def lag(self, delay: float) -> np.ndarray:
        """The matrix that takes the coefficients of x to those of y, where delay y' = x - y from y = x."""
        times = np.append(0, self.nodes[1:])
        values, derivatives = self.at(times), self.derivative(times)
        derivatives[0] = 0
        return np.linalg.solve(values + delay * derivatives, values)

    def factor(self, at_nodes: np.ndarray) -> np.ndarray:
        """F such that F z, for standard normal z, are the coefficients of a process with this covariance."""
        triangle, pivots, rank, _ = dpstrf(at_nodes, tol=1e-11 * at_nodes.max(), lower=True)
        return self.interpolation[:, pivots - 1] @ np.tril(triangle[:, :rank])

    @property
    def _extent(self) -> float:
        return float(np.log1p(self.span / self.knee))

    def _angle(self, times: np.ndarray) -> np.ndarray:
        return np.arccos(np.clip(2 * np.log1p(times / self.knee) / self._extent - 1, -1, 1))
