"""Sparse structure of linear systems. Unlike an SVD, elimination keeps exact zeros and whole numbers."""

from collections.abc import Iterable

import numpy as np

CANCELLED = 1e-10  # a difference this small beside its terms is rounding error


def null_space(matrix: np.ndarray, order: Iterable[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """`(basis[n, k], free[k])` such that `matrix @ x = 0` exactly when `x = basis @ x[free]`.

    Variables are eliminated in `order`, so each depends only on free variables that come later in it.
    """
    rows = np.array(matrix, dtype=float)
    count = rows.shape[1]
    unused = np.ones(len(rows), dtype=bool)
    pivot_row = np.full(count, -1)
    for column in range(count) if order is None else order:
        holders = np.flatnonzero(rows[:, column])
        candidates = holders[unused[holders]]
        if not candidates.size:
            continue
        pivot = candidates[np.argmax(np.abs(rows[candidates, column]))]
        pivot_row[column], unused[pivot] = pivot, False
        rows[pivot] /= rows[pivot, column]
        others, span = holders[holders != pivot], np.flatnonzero(rows[pivot])
        before = rows[others[:, None], span]
        after = before - np.outer(rows[others, column], rows[pivot, span])
        rows[others[:, None], span] = without_rounding(after, np.abs(before))
    free, bound = np.flatnonzero(pivot_row < 0), np.flatnonzero(pivot_row >= 0)
    basis = np.zeros((count, len(free)))
    basis[free, np.arange(len(free))] = 1.0
    basis[bound] -= rows[pivot_row[bound][:, None], free]
    return basis, free


def without_rounding(values: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
    """`values`, with zero where they are only the rounding error of terms as large as `magnitude`."""
    return np.where(np.abs(values) > CANCELLED * magnitude, values, 0.0)


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`, with exact zeros where terms cancel."""
    return without_rounding(left @ right, np.abs(left) @ np.abs(right))


def independent_blocks(matrix: np.ndarray) -> list[np.ndarray]:
    """The columns, in the smallest groups such that no row has entries in two of them."""
    label = np.arange(matrix.shape[1])
    for row in matrix[np.count_nonzero(matrix, axis=1) > 1]:
        linked = label[row != 0]
        if (first := linked.min()) < linked.max():
            label[np.isin(label, linked)] = first
    return [np.flatnonzero(label == first) for first in np.unique(label)]
