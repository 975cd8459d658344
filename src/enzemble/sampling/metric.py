"""The mass matrix of Hamiltonian moves: the identity, plus the few directions that the data make stiff.

At equilibrium the mean of g·gᵀ over the likelihood's gradients g is its mean curvature, so the metric costs no
evaluation beyond those that the moves make anyway. A curved posterior is wider than that curvature suggests, so
in the stiff directions the metric is a weighted geometric mean of the curvature and the inverse covariance.
"""

from typing import NamedTuple

import numpy as np

MAX_RANK, SPARE_RANK = 300, 32
NEGLIGIBLE = 4.0  # curvature, beside the prior's 1
SPREAD_SHARE = 0.5  # slow directions mix no sooner with more, and the steps get shorter
CLIPPED = 0.9  # the quantile of length at which gradients are cut, so that no corner sets the metric for all
SOFT = 1e3  # the stiffness up to which single precision is ample


class Metric(NamedTuple):
    """M = I + axes · diag(stiffness) · axesᵀ, with orthonormal `axes[d, k]`."""

    axes: np.ndarray
    stiffness: np.ndarray

    @classmethod
    def plain(cls, dimension: int) -> "Metric":
        return cls(np.zeros((dimension, 0)), np.zeros(0))

    @classmethod
    def of(cls, gradients: np.ndarray, positions: np.ndarray, last: "Metric | None" = None) -> "Metric":
        """From samples `[d, m]`. In many dimensions the stiff ones are found by subspace iteration, from the `last`."""
        (dimension, count), known = gradients.shape, last.axes if last else gradients[:, :0]
        rank = min(3 * known.shape[1] // 2 + SPARE_RANK, MAX_RANK) if last else MAX_RANK
        if dimension <= rank:
            basis = np.eye(dimension)
        else:
            known = known[:, known.shape[1] - min(known.shape[1], rank - SPARE_RANK) :]
            fresh = gradients[:, :: -(-count // (rank - known.shape[1]))]
            basis = np.hstack([known, fresh - known @ (known.T @ fresh)])
            basis = np.linalg.qr(gradients @ (gradients.T @ basis))[0]
        projected = basis.T @ gradients
        curvature, axes = np.linalg.eigh(projected @ projected.T / count)
        axes, root = basis @ axes[:, curvature > NEGLIGIBLE], np.sqrt(1 + curvature[curvature > NEGLIGIBLE])
        spread = root[:, None] * (axes.T @ (positions - positions.mean(axis=1, keepdims=True)))
        # No density is narrower than its mean curvature allows: a smaller variance is a lack of samples.
        variances, turn = np.linalg.eigh(spread @ spread.T / positions.shape[1])
        mean = root[:, None] * (turn * np.maximum(variances, 1.0) ** -SPREAD_SHARE @ turn.T) * root
        masses, turn = np.linalg.eigh(mean)
        stiff = masses > 1 + NEGLIGIBLE / 2
        return cls(axes @ turn[:, stiff], masses[stiff] - 1)

    def restricted(self, rows: np.ndarray) -> "Metric":
        """To the coordinates `rows`, with the others held. A row of -1 is a new coordinate."""
        root = np.where(rows[:, None] < 0, 0.0, self.axes[rows]) * np.sqrt(self.stiffness)
        axes, roots, _ = np.linalg.svd(root, full_matrices=False)
        stiff = np.flatnonzero(roots**2 > NEGLIGIBLE / 2)[::-1]
        return Metric(axes[:, stiff], roots[stiff] ** 2)

    def power(self, exponent: float, vectors: np.ndarray) -> np.ndarray:
        """M^exponent · vectors[d, n]."""
        if not len(self.stiffness):
            return vectors.copy()
        along = self.axes.T @ vectors
        along *= ((1 + self.stiffness) ** exponent - 1)[:, None]
        result = self.axes @ along
        result += vectors
        return result

    def clipped(self, gradients: np.ndarray) -> np.ndarray:
        """`gradients[d, n]` with the longest shortened, as samples for the next metric."""
        lengths = np.sqrt(np.einsum("dn,dn->n", gradients, self.power(-1, gradients)))
        return gradients * np.minimum(1.0, np.quantile(lengths, CLIPPED) / (lengths + 1e-300))

    def factors(self) -> tuple["Metric", "Metric"]:
        """Two whose product is M: the stiffest axes, and the many others in single precision."""
        is_soft = self.stiffness < SOFT
        stiff, soft = ([np.compress(chosen, part, -1) for part in self] for chosen in (~is_soft, is_soft))
        return Metric(*stiff), Metric(*(part.astype(np.float32) for part in soft))

    def energy(self, velocity: np.ndarray) -> np.ndarray:
        along = self.axes.T @ velocity
        return 0.5 * (np.einsum("dn,dn->n", velocity, velocity) + self.stiffness @ (along * along))
