"""The probit transform: flat intervals as standard normals.

A likelihood often changes fastest at the end of a range, as when a Gibbs energy nears zero. The normal's
distribution function stretches those ends, and leaves no constraint to reflect off.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from enzemble.polytope.polytope import Polytope, box


class ProbitTransform:
    """`polytope` is `original` with each flat coordinate that shares no constraint replaced by a normal."""

    def __init__(self, original: Polytope) -> None:
        walls = original.constraints
        shared = np.count_nonzero(walls, axis=1) > 1
        alone = ~walls[shared].any(axis=0) & (original.precision == 0)
        low, high = box(walls, original.limits)
        self._alone, self._low, self._width = (
            np.flatnonzero(alone),
            low[alone, None],
            (high - low)[alone, None],
        )
        kept = ~walls[:, alone].any(axis=1)
        self.polytope = Polytope(walls[kept], original.limits[kept], np.where(alone, 1.0, original.precision))

    def point(self, coordinates: np.ndarray) -> np.ndarray:
        """The point of the original polytope, `[d, n]`."""
        point = coordinates.copy()
        point[self._alone] = self._low + self._width * ndtr(coordinates[self._alone])
        return point

    def coordinates(self, point: np.ndarray) -> np.ndarray:
        coordinates = point.copy()
        coordinates[self._alone] = ndtri(
            np.clip((point[self._alone] - self._low) / self._width, 1e-15, 1 - 1e-15)
        )
        return coordinates

    def by_coordinates(self, coordinates: np.ndarray, by_point: np.ndarray) -> np.ndarray:
        """A gradient by the point as one by the coordinates, in place."""
        by_point[self._alone] *= (
            self._width / np.sqrt(2 * np.pi) * np.exp(-0.5 * coordinates[self._alone] ** 2)
        )
        return by_point
