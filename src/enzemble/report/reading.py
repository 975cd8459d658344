"""What was understood of a table of measurements, for a person to hold against the file."""

import numpy as np
import pandas as pd

from enzemble.formats.units import target_unit
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.roles import is_input
from enzemble.report.markup import counted, listed, number

MOST_LINES, MOST_CONDITIONS = 60, 30
# From fine to coarse: the first that fits is printed.
GROUPINGS = (
    ["condition", "role", "kind", "name", "unit", "time"],
    ["condition", "role", "kind", "name", "unit"],
    ["role", "kind", "name", "unit"],
    ["role", "kind", "unit"],
)


def reading(model: Model, data: Measurements) -> pd.DataFrame:
    """Each row with its `role`, input or result, and the `unit` that it was converted to."""
    rows, units = data.rows, model.units
    by_kind = {kind: target_unit(kind, units) for kind in rows["kind"].unique()}
    by_kind |= {"pool": "x reference", "enzyme": "amount", "active_enzyme": "amount"}
    unit = rows["kind"].map(by_kind).mask(rows["relative"], "x reference")
    rows = rows.assign(role=np.where(is_input(rows, model), "input", "result"), unit=unit)
    return rows[["condition", "role", "kind", "name", "time", "value", "sd", "unit", "place"]]


def reading_text(model: Model, data: Measurements) -> str:
    """A table for a terminal. The longer the data, the more rows share a line, which gives their ranges."""
    rows = reading(model, data)
    conditions = [_one_line(name) for name in rows["condition"].unique()]
    keys = next(
        (keys for keys in GROUPINGS if len(rows[keys].drop_duplicates()) <= MOST_LINES), GROUPINGS[-1]
    )
    lines = [
        ["condition", "role", "kind", "name", "rows", f"time ({model.units.time})", "value", "sd", "unit"]
    ]
    if "condition" not in keys:
        rows = rows.sort_values("role", kind="stable")
    for _, own in rows.groupby(keys, sort=False, dropna=False):
        names = [_names(own[column], column) for column in lines[0][:4]]
        spans = [_span(own["time"], "steady"), _span(own["value"], ""), _span(own["sd"], "none")]
        lines.append([*names, f"{len(own):,}", *spans, own["unit"].iloc[0]])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = ["  ".join(["", *map(str.ljust, line, widths)]).rstrip() for line in lines]
    if "condition" not in keys:
        text.append(f"The conditions are {listed(conditions, MOST_CONDITIONS)}.")
    if keys != GROUPINGS[0]:
        text.append("With -o, measurements.csv has every row.")
    return "\n".join([f"{data.source} was read as:", *text])


def _names(column: pd.Series, noun: str) -> str:
    return _one_line(column.iloc[0]) if column.nunique() == 1 else counted(column.nunique(), noun)


def _one_line(name: str) -> str:
    return " ".join(name.split())


def _span(column: pd.Series, if_empty: str) -> str:
    ends = dict.fromkeys(number(end, 5) for end in (column.min(), column.max()))
    return " or ".join(filter(None, [" to ".join(ends), if_empty * bool(column.isna().any())]))
