"""Errors that readings share, integrated out: one for each sample, and within it one for the replicates of a cell.

Each is as large as a learned ratio to the error that is a reading's own. The readings' normal scores then have the
correlation R = a·I + b·(same cell) + c·(same sample), with a + b + c = 1, which Sherman and Morrison's formula
inverts level by level (Searle, Casella & McCulloch 1992, Variance Components).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from enzemble.model.roles import CELL

REPLICATES, SAMPLE = "replicates", "sample"
# A ratio is logistic-normal up to a limit: this is its median, and its spread. An sd that is given is most likely the
# whole error, unless the table names its samples.
NAMED_PRIOR, GIVEN_PRIOR, ESTIMATED_PRIOR = (1.0, 1.0), (0.05, 1.0), (0.1, 1.5)
# Only replicates without an sd may share nearly all: beyond these, a misfit is the model's and must show as that.
MOST_RATIO, MOST_BY_REPLICATES = 5.0, 30.0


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
    """R⁻¹·u, ln det R, and the gradient of the log density by the logarithms of the two ratios."""

    pulls: np.ndarray
    log_determinant: np.ndarray
    by_ratios: np.ndarray


class Samples:
    """Samples that are alike in their `shared` errors, which are those of replicates and of a sample, or None.

    `rows` are their readings. Scores are `[row, draw]`, and `ratios[2, draw]` are 0 for an error that is None.
    """

    def __init__(self, rows: pd.DataFrame, shared: tuple[Shared | None, Shared | None]) -> None:
        index, self.shared = rows.index.to_numpy(), shared
        is_span = index[-1] - index[0] + 1 == len(index)
        self.rows = slice(index[0], index[-1] + 1) if is_span else index
        self.is_given = any(own.is_given for own in shared if own)
        self._cell, sample = pd.factorize(rows["cell"])[0], pd.factorize(rows["group"])[0]
        self._sample = sample[np.unique(self._cell, return_index=True)[1]]
        self._in_cells, self._in_samples = _sums(self._cell), _sums(self._sample)
        sizes, self._size = np.unique(np.bincount(self._cell), return_inverse=True)
        self._sizes = sizes[:, None].astype(float)
        self._counts = (self._in_samples @ _sums(self._size).T).toarray()  # [sample, size]
        # An error of the whole sample makes a flux that runs backwards more negative.
        is_backward = (
            (rows["kind"] == "flux") & (rows.groupby("cell")["value"].transform("mean") < 0)
        ).to_numpy()
        self._signs = np.where(is_backward, -1.0, 1.0)[:, None] if is_backward.any() else None

    def solve(self, scores: np.ndarray, ratios: np.ndarray) -> Solved:
        scores = self._signed(scores)
        (a, b, c), inverse, gain = parts = self._parts(ratios)
        has_cells, by_size, sizes = self.shared[0] is not None, self._counts.sum(axis=0), self._sizes
        sums = (self._in_cells @ scores if has_cells else scores) * self._of_cells(inverse)
        totals = self._in_samples @ sums
        effects = gain * totals
        cell_pulls = sums - effects[self._sample] * self._of_cells(sizes * inverse)
        pulls = (
            (scores - (effects[self._sample] + b * cell_pulls)[self._cell]) / a if has_cells else cell_pulls
        )
        information = self._counts @ (sizes * inverse)
        left = 1 - gain * information
        log_determinant = by_size @ ((sizes - 1) * np.log(a) - np.log(inverse)) - np.log(left).sum(axis=0)
        # Twice the derivatives by a, b and c: the square of the summed pulls, less its expectation.
        gains = (self._counts.T @ gain) * sizes * inverse**2
        by_a = _squares(pulls) - by_size @ (sizes * (1 - b * inverse)) / a + gains.sum(axis=0)
        by_b = _squares(cell_pulls) - by_size @ (sizes * inverse) + (gains * sizes).sum(axis=0)
        by_c = _squares(totals * left) - (information * left).sum(axis=0)
        mean = a * by_a + b * by_b + c * by_c
        return Solved(self._signed(pulls), log_determinant, parts[0][1:] * (np.array([by_b, by_c]) - mean))

    def precisions(self, ratios: np.ndarray) -> np.ndarray:
        """The diagonal of R⁻¹."""
        (a, b, _), inverse, gain = self._parts(ratios)
        inverse = inverse[self._size]
        return ((1 - b * inverse) / a - gain[self._sample] * inverse**2)[self._cell]

    def draw(self, ratios: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        groups = np.arange(len(self._cell)), self._cell, self._sample[self._cell]
        parts = [rng.standard_normal((own.max() + 1, ratios.shape[1]))[own] for own in groups]
        return self._signed(np.einsum("prn,pn->rn", parts, np.sqrt(self._parts(ratios)[0])))

    def _parts(self, ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """a, b and c; 1 / (a + n·b) for each size n of a cell; and the posterior variance of each sample's error."""
        shares = np.vstack([np.ones(ratios.shape[1]), ratios**2])
        a, b, c = shares = shares / shares.sum(axis=0)
        inverse = 1 / (a + self._sizes * b)
        return shares, inverse, c / (1 + c * (self._counts @ (self._sizes * inverse)))

    def _of_cells(self, by_size: np.ndarray) -> np.ndarray:
        return by_size if len(by_size) == 1 else by_size[self._size]

    def _signed(self, scores: np.ndarray) -> np.ndarray:
        return scores if self._signs is None else scores * self._signs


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


def _sums(groups: np.ndarray) -> csr_array:
    """`[group, member]`."""
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("rn,rn->n", values, values)
