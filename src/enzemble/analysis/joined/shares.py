"""The tables of a split: parts of the change in log rate, and the same as shares of the whole."""

import numpy as np
import pandas as pd

from enzemble.analysis.joined.parts import KINDS, Split, Splitter
from enzemble.regulation_analysis.tables import TAIL
from enzemble.runs.results import SUMMARY, labelled

UNCHANGED = 1e-6  # in ln


def split_tables(
    splitter: Splitter, condition: str, times: np.ndarray, split: Split, solved: np.ndarray
) -> dict[str, pd.DataFrame]:
    """Of the draws that were `solved[time, draw]`, 97.5% must have kept a rate from zero for its parts to be defined.

    A share also needs a rate that has changed, in most draws. If they differ on the direction, its interval is wide.
    """
    count = solved.sum(axis=1)
    runs = np.count_nonzero(~np.isnan(split.whole), axis=2) > (1 - TAIL) * count
    changed = runs & (np.count_nonzero(np.abs(split.whole) > UNCHANGED, axis=2) > count / 2)
    whole = np.where(split.whole == 0, np.nan, split.whole)

    def table(labels: pd.DataFrame, draws: np.ndarray, defined: np.ndarray) -> pd.DataFrame:
        keys = at_times(condition, times, labels).assign(defined=defined.ravel())
        rows = labelled(keys, draws.reshape(len(keys), -1))
        rows.loc[~rows["defined"], list(SUMMARY)] = np.nan
        return rows

    reactions = pd.DataFrame({"reaction": list(splitter.kinetics.model.reaction_index)})
    kinds = reactions.merge(pd.DataFrame({"kind": KINDS}), how="cross")
    tables = {}
    for name, labels, parts, owners in (
        ("contributions", pd.DataFrame(splitter.contributors), split.parts, splitter.owners),
        ("kinds", kinds, split.kinds, np.arange(len(kinds)) // len(KINDS)),
    ):
        shares = parts / whole[owners] + 0.0  # never a negative zero
        tables[name] = table(labels, shares, changed[owners]).assign(mean=np.nan, sd=np.nan)
        tables[f"{name}_in_ln"] = table(labels, parts, runs[owners])
    return tables | {"whole_in_ln": table(reactions, split.whole, runs)}


def at_times(condition: str, times: np.ndarray, labels: pd.DataFrame) -> pd.DataFrame:
    """Each row of `labels` at all `times`."""
    keys = labels.merge(pd.DataFrame({"condition": condition, "time": times}), how="cross")
    return keys[["condition", "time", *labels]]
