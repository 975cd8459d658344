"""What each separate mode of a posterior claims: the few quantities that tell it from the others."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from enzemble.model.constant_names import constant_name
from enzemble.model.model import Model
from enzemble.runs.results import SUMMARY
from enzemble.sampling.modes import Modes

MOST, MOST_OF_A_TABLE = 8, 2  # quantities, unless it takes more to tell all modes apart
NEGLIGIBLE = 0.01  # a difference, relative to the quantity or, for a coefficient, to 1
COEFFICIENTS = ("control", "elasticities")


def modes_table(model: Model, modes: Modes, tables: Sequence[Mapping[str, pd.DataFrame]]) -> pd.DataFrame:
    """A row for each mode and telling quantity, from the `tables` of each mode's own draws."""
    each = [pd.concat(_quantities(model, own)).drop_duplicates("quantity") for own in tables]
    each = [rows.dropna(subset=["median", "lower", "upper"]).set_index("quantity") for rows in each]
    common = pd.concat([rows["median"] for rows in each], axis=1, join="inner").index
    each = [rows.loc[common] for rows in each]
    gaps = np.array([_gap(*pair) for pair in combinations(each, 2)])
    chosen = _telling(gaps, each[0]["table"].to_numpy())
    parts = [
        rows.iloc[chosen].reset_index().assign(mode=i + 1, weight=weight, weight_error=error)
        for i, (rows, weight, error) in enumerate(zip(each, modes.weights, modes.errors, strict=True))
    ]
    columns = ["mode", "weight", "weight_error", "quantity", "unit", *SUMMARY]
    return pd.concat(parts, ignore_index=True)[columns]


def _gap(one: pd.DataFrame, other: pd.DataFrame) -> np.ndarray:
    """The distance between two medians, over the halves of their intervals that face. From 1 those are apart."""
    ends = np.array([rows[["lower", "median", "upper"]].to_numpy(float).T for rows in (one, other)])
    scale = np.maximum(np.abs(ends[:, 1]).max(axis=0), one["table"].isin(COEFFICIENTS))
    matters = np.abs(ends[0, 1] - ends[1, 1]) > NEGLIGIBLE * scale
    with np.errstate(all="ignore"):
        ends = np.where((ends > 0).all(axis=(0, 1)), np.log(ends), ends)
        low, high = np.where(ends[0, 1] < ends[1, 1], ends, ends[::-1])
        gaps = (high[1] - low[1]) / (high[1] - high[0] + low[2] - low[1])
    return np.where(matters, np.nan_to_num(gaps), 0.0)


def _telling(gaps: np.ndarray, tables: np.ndarray) -> list[int]:
    """From `gaps[pair, quantity]`: a quantity for each pair of modes, and then others of several kinds.

    Among those whose intervals are apart, that of an earlier table is preferred.
    """
    rank, chosen = pd.factorize(tables)[0], list[int]()
    for own in gaps:
        if not (own[chosen] >= 1).any():
            chosen.append(int(np.lexsort((-own, rank, -own.clip(max=1)))[0]))
    chosen, widest = list(dict.fromkeys(chosen)), gaps.max(axis=0)
    for i in np.lexsort((-widest, rank)):
        if len(chosen) >= MOST:
            break
        if widest[i] >= 1 and i not in chosen and np.sum(rank[chosen] == rank[i]) < MOST_OF_A_TABLE:
            chosen.append(int(i))
    return chosen


def _quantities(model: Model, tables: Mapping[str, pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """With a name and unit for each. What an experiment could most readily measure comes first."""
    stated = {item.id: item.unit or "" for item in model.parameters}

    def reference(row: pd.Series) -> tuple[str, str]:
        if row.kind == "gibbs":
            return f"reference Gibbs energy of {row.name}", "kJ/mol"
        unit = model.flux_unit(row.name) if row.kind == "flux" else model.units.concentration
        return f"reference {row.kind} of {row.name}", unit

    def fitted(row: pd.Series) -> tuple[str, str]:
        per = f" per {row.per}" if getattr(row, "per", "") else ""
        when = "" if pd.isna(time := getattr(row, "time", None)) else f" at time {time:g}"
        return f"fitted {row.kind} of {row.name}{per} in {row.condition}{when}", ""

    names = {
        "parameters": lambda row: (row.name, stated.get(row.name, "")),
        "constants": lambda row: (constant_name(row.reaction, row.constant, row.metabolite), row.unit),
        "reference": reference,
        "adaptation": lambda row: (f"activity of {row.reaction} in {row.condition}", "× unadapted"),
        "control": lambda row: (f"control of {row.enzyme} over the {row.kind} of {row.name}", ""),
        "elasticities": lambda row: (f"elasticity of {row.reaction} to {row.metabolite}", ""),
        "fit": fitted,
        "discrepancy": lambda row: (row.name, ""),
    }
    for table, name in names.items():
        if len(rows := tables.get(table, pd.DataFrame())):
            rows = rows[rows["quantity"] == "fold"] if table == "adaptation" else rows
            words = pd.DataFrame(map(name, rows.itertuples()), rows.index, ["quantity", "unit"])
            yield words.join(rows[list(SUMMARY)]).assign(table=table)
