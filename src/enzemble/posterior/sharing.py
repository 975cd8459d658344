"""Errors that readings share, integrated out: one for each sample, and within it one for the replicates of a cell.

Each is as large as a learned ratio to the error that is a reading's own. The readings' normal scores then have the
correlation R = a·I + b·(same cell) + c·(same sample), with a + b + c = 1, which Sherman and Morrison's formula
inverts level by level (Searle, Casella & McCulloch 1992, Variance Components).
"""

from math import log
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd

from enzemble.model.roles import CELL

REPLICATES, SAMPLE = "replicates", "sample"
# A ratio is logistic-normal up to a limit: this is its median, and its spread. An sd that is given is most likely the
# whole error, unless the table names its samples.
NAMED_PRIOR, GIVEN_PRIOR, ESTIMATED_PRIOR = (1.0, 1.0), (0.05, 1.0), (0.1, 1.5)
# Only replicates without an sd may share nearly all: beyond these, a misfit is the model's and must show as that.
MOST_RATIO, MOST_BY_REPLICATES = 5.0, 30.0
FACTORS = 16  # of the determinant, which share one logarithm
_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")


class Shared(NamedTuple):
    """An error that the `level` shares among readings of a `kind`. It adds to an sd that `is_given`."""

    level: str
    kind: str
    is_given: bool
    is_named: bool

    @property
    def label(self) -> str:
        sd = "the given sd" if self.is_given else "the own error"
        return f"{self.kind} error shared by {'named ' * self.is_named}{self.level}, over {sd}"

    @property
    def most(self) -> float:
        return MOST_BY_REPLICATES if self.level == REPLICATES and not self.is_given else MOST_RATIO

    @property
    def prior(self) -> tuple[float, float]:
        return NAMED_PRIOR if self.is_named else GIVEN_PRIOR if self.is_given else ESTIMATED_PRIOR

    def ratio(self, normal: np.ndarray) -> np.ndarray:
        median, spread = self.prior
        return self.most / (1 + (self.most / median - 1) * np.exp(-spread * normal))

    def log_slope(self, ratio: np.ndarray) -> np.ndarray:
        """Of the ratio's logarithm, by its normal."""
        return self.prior[1] * (1 - ratio / self.most)


class Solved(NamedTuple):
    """ln det R, the log density's gradient by the logarithms of the two ratios, and each cell's diagonal of R⁻¹."""

    log_determinant: np.ndarray
    by_ratios: np.ndarray
    precisions: np.ndarray


class Samples:
    """Samples that are alike in their `shared` errors, which are those of replicates and of a sample, or None.

    `rows` are their readings, each in a `cell`. `ratios[2, draw]` are 0 for an error that is None.
    """

    def __init__(self, rows: pd.DataFrame, shared: tuple[Shared | None, Shared | None]) -> None:
        self.rows, self.shared = np.array(rows.index, np.int64), shared
        self.is_given = any(own.is_given for own in shared if own)
        self.cell, sample = pd.factorize(rows["cell"])[0], pd.factorize(rows["group"])[0]
        self._sample = sample[np.unique(self.cell, return_index=True)[1]]
        self._sizes = np.bincount(self.cell).astype(float)
        # An error of the whole sample makes a flux that runs backwards more negative.
        is_backward = (rows["kind"] == "flux") & (rows.groupby("cell")["value"].transform("mean") < 0)
        self._signs = np.where(is_backward, -1.0, 1.0)

    def solve(self, scores: np.ndarray, ratios: np.ndarray, pulls: np.ndarray) -> Solved:
        """Writes R⁻¹·u into its rows of `pulls`, from those of `scores[reading, draw]`."""
        structure = self.rows, self._signs, self.cell, self._sizes, self._sample
        return Solved(*_solve(*structure, _shares(ratios), scores, pulls))

    def draw(self, ratios: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        groups = np.arange(len(self.cell)), self.cell, self._sample[self.cell]
        parts = [rng.standard_normal((own.max() + 1, ratios.shape[1]))[own] for own in groups]
        return self._signs[:, None] * np.einsum("prn,pn->rn", parts, np.sqrt(_shares(ratios)))


def samples_of(rows: pd.DataFrame) -> list[Samples]:
    """Without a name, a sample is all readings of one kind in one condition at one time.

    `rows` have every optional column, and a `family`: the kind, or for an observable its name.
    """
    rows = rows.assign(is_given=rows["sd"] > 0, is_named=rows["sample"] != "")
    where = [rows[column].mask(rows["is_named"]) for column in ("condition", "time")]
    rows["group"] = rows.groupby(["family", "is_given", "sample", *where], dropna=False).ngroup()
    rows["cell"] = rows.groupby(["group", *CELL], dropna=False).ngroup()
    cells = rows.groupby("group")["cell"]
    count = cells.transform("nunique")
    keys = ["family", "is_given", "is_named", cells.transform("size") > count, count > 1]
    found = []
    for (family, is_given, is_named, *has), part in rows.groupby(keys):
        first, second = (
            Shared(level, family, bool(is_given), bool(is_named)) if is_there else None
            for level, is_there in zip((REPLICATES, SAMPLE), has, strict=True)
        )
        found += [Samples(part, (first, second))] if first or second else []
    return found


@_kernel
def _shares(ratios: np.ndarray) -> np.ndarray:
    """a, b and c."""
    shares = np.empty((3, ratios.shape[1]))
    for i in range(ratios.shape[1]):
        shares[0, i] = a = 1 / (1 + ratios[0, i] ** 2 + ratios[1, i] ** 2)
        shares[1, i], shares[2, i] = a * ratios[0, i] ** 2, a * ratios[1, i] ** 2
    return shares


@_kernel
def _solve(
    rows: np.ndarray,
    signs: np.ndarray,
    cell: np.ndarray,
    sizes: np.ndarray,
    sample: np.ndarray,
    shares: np.ndarray,
    scores: np.ndarray,
    pulls: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    a, b, c, draws = shares[0], shares[1], shares[2], shares.shape[1]
    sums, inverse = np.zeros((len(sizes), draws)), np.empty((len(sizes), draws))
    totals, information = np.zeros((sample.max() + 1, draws)), np.zeros((sample.max() + 1, draws))
    gain, log_determinant, product = np.empty_like(totals), np.zeros(draws), np.ones(draws)
    # Twice the derivatives by a, b and c: the square of the summed pulls, less its expectation.
    by_a, by_b, by_c = np.zeros(draws), np.zeros(draws), np.zeros(draws)
    for r in range(len(rows)):
        own, score, sign = sums[cell[r]], scores[rows[r]], signs[r]
        for i in range(draws):
            own[i] += sign * score[i]
    for k in range(len(sizes)):
        n, s = sizes[k], sample[k]
        for i in range(draws):
            inverse[k, i] = 1 / (a[i] + n * b[i])
            product[i] *= inverse[k, i]
        for i in range(draws):
            totals[s, i] += sums[k, i] * inverse[k, i]
            information[s, i] += n * inverse[k, i]
        if (len(sizes) - 1 - k) % FACTORS == 0:
            for i in range(draws):
                log_determinant[i], product[i] = log_determinant[i] - log(product[i]), 1.0
    for s in range(len(totals)):
        for i in range(draws):
            left = 1 / (1 + c[i] * information[s, i])
            gain[s, i] = c[i] * left  # the posterior variance of the sample's error
            by_c[i] += (totals[s, i] * left) ** 2 - information[s, i] * left
            product[i] *= left
        if (len(totals) - 1 - s) % FACTORS == 0:
            for i in range(draws):
                log_determinant[i], product[i] = log_determinant[i] - log(product[i]), 1.0
    # `sums` become what each cell's readings share, and `inverse` their diagonal.
    over_a = 1 / a
    for k in range(len(sizes)):
        n, own, w, g, total = sizes[k], sums[k], inverse[k], gain[sample[k]], totals[sample[k]]
        for i in range(draws):
            pull = (own[i] - n * g[i] * total[i]) * w[i]
            by_b[i] += pull * pull - n * w[i] * (1 - n * g[i] * w[i])
            own[i] = g[i] * total[i] + b[i] * pull
        for i in range(draws):
            w[i] = (1 - b[i] * w[i]) * over_a[i] - g[i] * w[i] ** 2
    for r in range(len(rows)):
        own, score, found, w, sign = (
            sums[cell[r]],
            scores[rows[r]],
            pulls[rows[r]],
            inverse[cell[r]],
            signs[r],
        )
        for i in range(draws):
            found[i] = (score[i] - sign * own[i]) * over_a[i]
            by_a[i] += found[i] ** 2 - w[i]
    by_ratios = np.empty((2, draws))
    for i in range(draws):
        log_determinant[i] += (len(rows) - len(sizes)) * log(a[i])
        mean = a[i] * by_a[i] + b[i] * by_b[i] + c[i] * by_c[i]
        by_ratios[0, i], by_ratios[1, i] = b[i] * (by_b[i] - mean), c[i] * (by_c[i] - mean)
    return log_determinant, by_ratios, inverse
