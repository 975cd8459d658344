"""A flat or normal density cut off by constraints, and the linear maps from its coordinates to named quantities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from enzemble.polytope.elimination import independent_blocks
from enzemble.polytope.rounding import analytic_centre, interval_shape

if TYPE_CHECKING:
    from enzemble.polytope.walk import Walk


@dataclass(frozen=True, eq=False)
class Affine:
    """`offset[n] + matrix[n, d] @ w`, with exact zeros where a value does not depend on a coordinate."""

    offset: np.ndarray
    matrix: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.offset + points @ self.matrix.T

    def __getitem__(self, rows: slice | np.ndarray) -> "Affine":
        return Affine(self.offset[rows], self.matrix[rows])

    @property
    def varies(self) -> np.ndarray:
        return np.count_nonzero(self.matrix, axis=1) > 0

    def padded(self, before: int, after: int) -> "Affine":
        """The same map on a joined polytope that has other coordinates `before` and `after` its own."""
        return Affine(self.offset, np.pad(self.matrix, ((0, 0), (before, after))))


@dataclass(frozen=True, eq=False)
class Polytope:
    """The density ∝ exp(-½ Σ precision_i w_i²) on `constraints[m, d] @ w <= limits[m]`; precision is 0 where flat.

    `constraints.constrain` makes polytopes whose coordinates are roughly uncorrelated, with spreads of
    order 1. The origin may lie outside; `centre` does not.
    """

    constraints: np.ndarray
    limits: np.ndarray
    precision: np.ndarray

    @property
    def dimension(self) -> int:
        return len(self.precision)

    @cached_property
    def centre(self) -> np.ndarray:
        """A point well inside, near the mean."""
        centre = np.zeros(self.dimension)
        for column, low, high in zip(*self._intervals, strict=True):
            centre[column] = interval_shape(low, high, 0.0, self.precision[column])[0]
        for columns, constraints, limits in self._coupled:
            origin = np.zeros(len(columns))
            found = analytic_centre(constraints, limits, np.diag(self.precision[columns]), origin, origin)
            if found is None:
                raise ValueError("the polytope is empty, flat or unbounded")
            centre[columns] = found
        return centre

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """`[count, d]` draws: exact for coordinates that share no constraint, else practically independent."""
        points = np.empty((count, self.dimension))
        columns, low, high = self._intervals
        flat, root = self.precision[columns] == 0, np.sqrt(self.precision[columns])
        points[:, columns[flat]] = rng.uniform(low[flat], high[flat], (count, flat.sum()))
        if not flat.all():
            root = root[~flat]
            points[:, columns[~flat]] = (
                _truncated_normal(rng, low[~flat] * root, high[~flat] * root, count) / root
            )
        for columns, walk in self._walks:
            points[:, columns] = walk.draw(rng, count)
        return points

    @cached_property
    def _blocks(self) -> list[np.ndarray]:
        return independent_blocks(self.constraints)

    @cached_property
    def _intervals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coordinates that share no constraint with another, and their lower and upper ends."""
        columns = np.array([block[0] for block in self._blocks if len(block) == 1], dtype=int)
        return columns, *box(self.constraints[:, columns], self.limits)

    @cached_property
    def _coupled(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The columns, constraints and limits of each larger block."""
        found = [(block, self.constraints[:, block].any(axis=1)) for block in self._blocks if len(block) > 1]
        return [(block, self.constraints[np.ix_(rows, block)], self.limits[rows]) for block, rows in found]

    @cached_property
    def _walks(self) -> list[tuple[np.ndarray, "Walk"]]:
        if not self._coupled:
            return []
        from enzemble.polytope.walk import Walk

        return [
            (columns, Walk(constraints, limits, self.precision[columns], self.centre[columns]))
            for columns, constraints, limits in self._coupled
        ]


def join(polytopes: Sequence[Polytope]) -> Polytope:
    """The independent product of `polytopes`, with their coordinates in turn."""
    limits = np.concatenate([np.zeros(0), *(part.limits for part in polytopes)])
    precision = np.concatenate([np.zeros(0), *(part.precision for part in polytopes)])
    constraints = np.zeros((len(limits), len(precision)))
    row = column = 0
    for part in polytopes:
        constraints[row : row + len(part.limits), column : column + part.dimension] = part.constraints
        row, column = row + len(part.limits), column + part.dimension
    return Polytope(constraints, limits, precision)


def box(constraints: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each coordinate's lower and upper end, as set by the constraints that involve no other."""
    low, high = np.full(constraints.shape[1], -np.inf), np.full(constraints.shape[1], np.inf)
    rows, columns = np.nonzero((constraints != 0) & (np.count_nonzero(constraints, axis=1) == 1)[:, None])
    slope = constraints[rows, columns]
    ends = limits[rows] / slope
    np.maximum.at(low, columns[slope < 0], ends[slope < 0])
    np.minimum.at(high, columns[slope > 0], ends[slope > 0])
    return low, high


def reach(rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The largest value of each of `rows @ x` for x between `low` and `high`, which may be infinite."""
    row, column = np.nonzero(rows)
    slope = rows[row, column]
    return np.bincount(row, slope * np.where(slope > 0, high[column], low[column]), len(rows))


def _truncated_normal(rng: np.random.Generator, low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
    """Standard normals between `low` and `high`, by inverting the log of the nearer tail."""
    from scipy.special import log_ndtr, ndtri_exp

    side = np.where(low > -high, -1.0, 1.0)
    start, end = log_ndtr(np.sort([side * low, side * high], axis=0))
    share = rng.random((count, len(low)))
    return np.clip(side * ndtri_exp(end + np.log1p(share * np.expm1(start - end))), low, high)
