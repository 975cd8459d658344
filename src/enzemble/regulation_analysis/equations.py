"""Linear equations for the rates, A v = b: what they determine, and their solution in every draw.

A row is a metabolite's balance (b is its slope) or one reaction's rate (b is measured, or comes from a known law).
This generalises He & Stumpf 2019, Eqs. 6 to 8, to any network.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from enzemble.model.equation import quoted
from enzemble.model.model import Model
from enzemble.polytope.elimination import null_space, without_rounding

# "balance" or "vessel" and a metabolite of the cell or the medium; or "flux", "law" or "growth" and a reaction
Row = tuple[str, str]
BALANCES = ("balance", "vessel")
Terms = Mapping[str, float]  # a net rate: each reaction's coefficient

# Variances, relative to the largest b squared, which decide what yields where exact rows disagree.
SLACK = {"flux": 1e-14, "law": 1e-12, "growth": 1e-12, "vessel": 1e-10, "balance": 1e-10}
TOLERATED = 2.0  # standard deviations of misfit, beyond which a row's error is widened


def row_matrix(model: Model, rows: Sequence[Row]) -> np.ndarray:
    matrix = np.zeros((len(rows), len(model.reactions)))
    for i, (kind, name) in enumerate(rows):
        if kind in BALANCES:
            matrix[i] = model.stoichiometry[model.metabolite_index[name]]
        else:
            matrix[i, model.reaction_index[name]] = 1
    return matrix


def net_name(terms: Terms) -> str:
    """Such as `v1 - v4`, with what is added first."""
    if list(terms.values()) == [1]:
        return next(iter(terms))
    parts = (
        f"{'-' if factor < 0 else '+'} {'' if np.isclose(abs(factor), 1) else f'{abs(factor):.4g} '}{quoted(name)}"
        for name, factor in sorted(terms.items(), key=lambda term: term[1] < 0)
    )
    return " ".join(parts).removeprefix("+ ")


class RateBalances:
    """`spare` rows are used only where they add something that the rows before them leave open."""

    def __init__(self, model: Model, rows: Sequence[Row], spare: Sequence[Row] = ()) -> None:
        self.model, candidates = model, [*rows, *spare]
        matrix = row_matrix(model, candidates)
        checks, redundant = null_space(matrix.T)
        kept = np.delete(np.arange(len(candidates)), redundant[redundant >= len(rows)])
        self.kept, self.rows, matrix = kept, [candidates[i] for i in kept], matrix[kept]
        self.checks = checks[kept][:, redundant < len(rows)].T  # checks @ b = 0
        self.freedom, self.free = null_space(matrix)  # v is known up to freedom @ anything
        self._independent = np.flatnonzero(~np.isin(kept, redundant))
        self._bound = np.delete(np.arange(len(model.reactions)), self.free)
        self._inverse = np.linalg.inv(matrix[np.ix_(self._independent, self._bound)])

    def vectors(self, targets: Sequence[Terms]) -> np.ndarray:
        vectors = np.zeros((len(targets), len(self.model.reactions)))
        for vector, terms in zip(vectors, targets, strict=True):
            vector[[self.model.reaction_index[name] for name in terms]] = list(terms.values())
        return vectors

    def determines(self, targets: Sequence[Terms]) -> np.ndarray:
        vectors = self.vectors(targets)
        loose = without_rounding(vectors @ self.freedom, 1e3 * np.abs(vectors) @ np.abs(self.freedom))
        return np.count_nonzero(loose, axis=1) == 0

    def weights(self, targets: Sequence[Terms]) -> np.ndarray:
        """W such that the determined `targets` are W b."""
        weights = np.zeros((len(targets), len(self.rows)))
        weights[:, self._independent] = self.vectors(targets)[:, self._bound] @ self._inverse
        return weights.round(12)

    def supports(self, targets: Sequence[Terms]) -> np.ndarray:
        """The weights of the known rates alone."""
        return self.weights(targets)[:, [kind not in BALANCES for kind, _ in self.rows]]

    @cached_property
    def determined(self) -> list[Terms]:
        """Every reaction whose own rate is determined."""
        known = np.count_nonzero(self.freedom, axis=1) == 0
        return [
            {reaction.id: 1.0}
            for reaction, is_known in zip(self.model.reactions, known, strict=True)
            if is_known
        ]

    @cached_property
    def net_rates(self) -> list[Terms]:
        """Short sums that span the rest of what is determined, signed so that known rates add to them."""
        open_ = self._bound[self.freedom[self._bound].any(axis=1)]
        vectors = np.zeros((len(open_), len(self.model.reactions)))
        vectors[np.arange(len(open_)), open_] = 1
        vectors[:, self.free] = -self.freedom[open_]
        while _shorten(vectors):
            pass
        names = [reaction.id for reaction in self.model.reactions]
        nets = [{names[i]: round(vector[i], 10) for i in np.flatnonzero(vector)} for vector in vectors]
        support = self.supports(nets).sum(axis=1)
        units = np.where(support < -1e-9, -1, 1) * [next(iter(net.values())) for net in nets]
        return [
            {name: float(c / unit) for name, c in net.items()} for net, unit in zip(nets, units, strict=True)
        ]

    def reconcile(self, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Draws of b (times, rows, draws) moved onto the redundant equations, and each row's misfit in sd.

        This is data reconciliation by weighted least squares (Crowe 1996). Rows that disagree beyond their errors
        are widened first.
        """
        if not len(self.checks):
            return b, np.zeros(b.shape[:2])
        mean = b.mean(axis=2, dtype=float)
        size = np.abs(mean).max(axis=1, keepdims=True) + 1e-30
        slack = size**2 * [SLACK[kind] for kind, _ in self.rows]
        deviations = b - mean[..., None].astype(b.dtype)
        variance = deviations.var(axis=2, dtype=float)

        def weighted_checks(variance: np.ndarray) -> np.ndarray:
            covariance = (self.checks * (variance + slack)[:, None]) @ self.checks.T
            return np.linalg.solve(covariance, np.broadcast_to(self.checks, (len(b), *self.checks.shape)))

        first = weighted_checks(variance)
        score = np.einsum("tcr,tc->tr", first, mean @ self.checks.T)
        misfit = np.abs(score) / np.sqrt(np.maximum((first * self.checks).sum(axis=1), 1e-300))
        widening = np.maximum(misfit / TOLERATED, 1) ** (variance > slack)
        variance *= widening**2
        gain = weighted_checks(variance).swapaxes(1, 2) * (variance + slack)[..., None]
        shift = (gain @ (mean @ self.checks.T)[..., None])[..., 0]
        deviations *= widening[..., None]
        deviations -= gain.astype(b.dtype) @ (self.checks.astype(b.dtype) @ deviations)
        return deviations + (mean - shift)[..., None].astype(b.dtype), misfit * (np.abs(shift) > 0.02 * size)


def _shorten(vectors: np.ndarray) -> bool:
    """Take a multiple of one row from another wherever that leaves fewer terms; say if any did."""
    terms = np.count_nonzero(vectors)
    for i in np.argsort(np.count_nonzero(vectors, axis=1), kind="stable"):
        span = np.flatnonzero(row := vectors[i])
        sharing = np.flatnonzero(2 * np.count_nonzero(vectors[:, span], axis=1) > len(span))
        for j in sharing[sharing != i]:
            ratios, counts = np.unique((vectors[j, span] / row[span]).round(9), return_counts=True)
            best = np.argmax(counts * (ratios != 0))
            if counts[best] > counts[ratios == 0].sum():
                column = span[np.argmin(np.abs(vectors[j, span] / row[span] - ratios[best]))]
                vectors[j] = without_rounding(
                    vectors[j] - vectors[j, column] / row[column] * row, abs(vectors[j])
                )
    return bool(np.count_nonzero(vectors) < terms)
