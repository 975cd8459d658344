"""Products with batches `[row, draw]` that a sampler makes at every step.

On 32 draws a call of NumPy or SciPy costs more than its arithmetic, and holds up the other threads. These make one
pass, without the interpreter's lock.
"""

from typing import Any

import numba
import numpy as np
from scipy.sparse import csr_array

from enzemble.lanes.vectors import LANES, add_rows

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")


class Sparse:
    """A matrix, from a dense or sparse one."""

    def __init__(self, matrix: Any) -> None:
        rows = csr_array(matrix, dtype=float)
        self.shape = rows.shape
        self._parts = rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data

    def __matmul__(self, batch: np.ndarray) -> np.ndarray:
        return self.add_to(np.zeros((self.shape[0], batch.shape[1])), batch)

    def add_to(self, sums: np.ndarray, batch: np.ndarray, factor: float = 1.0) -> np.ndarray:
        """`sums += factor · self @ batch`."""
        if (
            len(batch) != self.shape[1]
            or sums.shape != (self.shape[0], batch.shape[1])
            or not sums.flags.c_contiguous
        ):
            raise ValueError(f"{self.shape} does not take {batch.shape} to {sums.shape}")
        _add_product(*self._parts, np.ascontiguousarray(batch, float), float(factor), sums)
        return sums


@_kernel
def _add_product(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    batch: np.ndarray,
    factor: float,
    sums: np.ndarray,
) -> None:
    draws = sums.shape[1]
    whole = draws - draws % LANES
    for first in range(0, whole, LANES):
        for row in range(len(sums)):
            if starts[row] < starts[row + 1]:
                add_rows(columns, entries, starts[row], starts[row + 1], batch, factor, sums, row, first)
    for row in range(len(sums) * (whole < draws)):
        for k in range(starts[row], starts[row + 1]):
            for i in range(whole, draws):
                sums[row, i] += factor * entries[k] * batch[columns[k], i]


@_kernel
def moved(start: np.ndarray, rate: np.ndarray, times: np.ndarray) -> np.ndarray:
    """`start + rate · times[draw]`."""
    end = np.empty(start.shape)
    for row in range(len(start)):
        for i in range(len(times)):
            end[row, i] = start[row, i] + rate[row, i] * times[i]
    return end
