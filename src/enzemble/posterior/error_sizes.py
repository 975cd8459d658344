"""What is learned of the errors, as physical quantities, and its prior in terms of standard normals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from enzemble.posterior.sharing import Shared
from enzemble.posterior.tails import LEAST_THRESHOLD, MARGIN_SPREAD, threshold_of

# An error that is estimated is this share of the prediction: 1% + 9%·exp(z + z'/2), with one z for each kind and one
# z' for each of its quantities. An observable is a kind of its own.
LEAST_ERROR, TYPICAL_EXCESS, QUANTITY_SPREAD = 0.01, 0.09, 0.5
ERRORS = "errors"  # the group of a run that holds the sizes
# The sds of one estimate may be overstated. With an independence θ each is multiplied by weight^(θ/2), so that at 1 the
# readings count as independent ones. It is 0 in most of the prior, and only a fit that is far too good raises it.
INDEPENDENCE, ONSET, RISE = "independence of the readings of one estimate", 1.5, 1.0
INDEPENDENT = "independence"  # the label of its normal
THRESHOLD = "sds beyond which a reading is an outlier"


class Sizes(NamedTuple):
    """The relative error of each quantity, the ratio of each shared error, and any threshold and independence.

    Each is `[item, draw]`.
    """

    shares: np.ndarray
    ratios: np.ndarray
    threshold: np.ndarray
    independence: np.ndarray


def share_name(family: str, name: str | None = None) -> str:
    return (
        f"relative error of a {family}"
        if name in (None, family)
        else f"relative error of the {family} of {name}"
    )


class ErrorSizes:
    """`labels` name the normals `own[label, draw]`. `quantities` are pairs of a family and a name."""

    def __init__(
        self,
        quantities: Sequence[tuple[str, str]],
        shared: Sequence[Shared],
        has_tails: bool,
        has_weights: bool,
    ) -> None:
        self.quantities, self.shared, self.has_tails = list(quantities), list(shared), has_tails
        self.families = sorted({family for family, _ in quantities})
        row = {family: i for i, family in enumerate(self.families)}
        self._family = np.array([row[family] for family, _ in quantities], int)
        self._members = np.flatnonzero([family != name for family, name in quantities])
        self.labels = [f"error {family}" for family in self.families]
        self.labels += [f"error {family} {name}" for family, name in quantities if family != name]
        first = len(self.labels)
        self._own, self._ratios = slice(len(row), first), slice(first, first + len(shared))
        self._threshold = slice(self._ratios.stop, self._ratios.stop + has_tails)
        self._independence, self._has_weights = slice(self._threshold.stop, None), has_weights
        self.labels += [
            *(own.label for own in shared),
            *["outliers"] * has_tails,
            *[INDEPENDENT] * has_weights,
        ]

    def __call__(self, own: np.ndarray) -> Sizes:
        logs = own[self._family]
        logs[self._members] += QUANTITY_SPREAD * own[self._own]
        ratios = [shared.ratio(row) for shared, row in zip(self.shared, own[self._ratios], strict=True)]
        return Sizes(
            _share(logs),
            np.reshape(ratios, (-1, own.shape[1])),
            threshold_of(own[self._threshold]),
            -np.expm1(-RISE * np.maximum(own[self._independence] - ONSET, 0.0) ** 2),
        )

    def gradient(self, own: np.ndarray, sizes: Sizes, by: Sizes) -> np.ndarray:
        """By `own`, from that `by` the logarithms of the shares and ratios, and by the other sizes themselves."""
        found = np.zeros((len(self.labels), sizes.shares.shape[1]))
        by_logs = by.shares * (1 - LEAST_ERROR / sizes.shares)
        for i in range(len(self.families)):
            found[i] = by_logs[self._family == i].sum(axis=0)
        found[self._own] = QUANTITY_SPREAD * by_logs[self._members]
        for i, shared in enumerate(self.shared):
            found[self._ratios.start + i] = by.ratios[i] * shared.log_slope(sizes.ratios[i])
        found[self._threshold] = by.threshold * MARGIN_SPREAD * (sizes.threshold - LEAST_THRESHOLD)
        beyond = np.maximum(own[self._independence] - ONSET, 0.0)
        found[self._independence] = by.independence * 2 * RISE * beyond * (1 - sizes.independence)
        return found

    def named(self, own: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """The `name` and `kind` of each size, and its draws. That of a kind is its typical quantity's."""
        sizes = self(own)
        keys = [(share_name(family), family) for family in self.families]
        keys += [(share_name(*self.quantities[i]), "quantity") for i in self._members]
        keys += [
            *((shared.label, "shared") for shared in self.shared),
            *[(THRESHOLD, "outliers")] * self.has_tails,
            *[(INDEPENDENCE, "estimate")] * self._has_weights,
        ]
        draws = [
            _share(own[: len(self.families)]),
            sizes.shares[self._members],
            sizes.ratios,
            sizes.threshold,
            sizes.independence,
        ]
        return pd.DataFrame(keys, columns=["name", "kind"]), np.vstack(draws)

    def stored(self, known: Mapping[str, np.ndarray], own: np.ndarray) -> Sizes:
        """The sizes that are `known` by name. The others follow from their kind's, or the prior, with `own`."""
        own, known = own.copy(), {name: draws[: own.shape[1]] for name, draws in known.items()}
        for i, family in enumerate(self.families):
            if share_name(family) in known:
                own[i] = np.log(np.maximum(known[share_name(family)] - LEAST_ERROR, 1e-12) / TYPICAL_EXCESS)
        names = (
            [share_name(*key) for key in self.quantities],
            [s.label for s in self.shared],
            [THRESHOLD],
            [INDEPENDENCE],
        )
        for part, keys in zip(sizes := self(own), names, strict=True):
            for row, name in zip(part, keys, strict=False):
                row[:] = known.get(name, row)
        return sizes


def _share(logs: np.ndarray) -> np.ndarray:
    return LEAST_ERROR + TYPICAL_EXCESS * np.exp(logs)
