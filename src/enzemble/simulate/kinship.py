"""Cells whose measured proteomes are alike have also adapted alike, in the enzymes that were not measured.

Each enzyme's drift is a Gaussian process over the conditions, with the cosine of their log levels as its kernel
(Rasmussen & Williams 2006, section 4.2.4). It is written as a Cholesky factor, so a condition depends only on those
before it, and adding one changes none of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from enzemble.simulate.conditions import Condition

PROTEOME = 10  # levels. Fewer are a perturbation, which says little of how the cell answered it
UNEXPLAINED = 2.0  # added to each sum of squared log levels, so that even twins differ
MOST_FOLD = 20.0  # a deletion counts as this


def with_kin(conditions: Sequence[Condition]) -> list[Condition]:
    """Each with the `kin` among itself and those before it."""
    levels = {i: _levels(condition) for i, condition in enumerate(conditions) if has_proteome(condition)}
    found = list(conditions)
    if len(levels) > 1:
        logs = np.log(pd.DataFrame(levels).fillna(1.0).clip(1 / MOST_FOLD, MOST_FOLD).to_numpy())
        factor = np.linalg.cholesky(logs.T @ logs + UNEXPLAINED * np.eye(len(levels)))
        for i, row in zip(levels, factor / np.linalg.norm(factor, axis=1, keepdims=True), strict=True):
            kin = tuple(
                (found[j].name, weight) for j, weight in zip(levels, row.tolist(), strict=True) if weight
            )
            found[i] = replace(found[i], kin=kin)
    return found


def _levels(condition: Condition) -> dict[str, float]:
    return {
        own.slot.name: own.mean for own in condition.settings if own.slot.kind == "enzyme" and not own.time
    }


def has_proteome(condition: Condition) -> bool:
    return len(_levels(condition)) >= PROTEOME


def among(fitted: Mapping[str, Condition], condition: Condition) -> Condition:
    """With its kin as one of the `fitted`, or else as the next after them."""
    if (same := fitted.get(condition.name)) and condition.is_like(same):
        return replace(condition, kin=same.kin)
    anew = replace(condition, name=condition.name + " anew" * bool(same))
    return replace(condition, kin=with_kin([*fitted.values(), anew])[-1].kin)
