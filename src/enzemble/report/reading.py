"""What was understood of a table of measurements, for a person to hold against the file."""

import numpy as np
import pandas as pd

from enzemble.formats.units import unit_of
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.roles import ENZYME_KINDS, is_input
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
    rows, keys = data.rows, list(zip(data.rows["kind"], data.rows["name"], strict=True))
    units = {key: "amount" if key[0] in ENZYME_KINDS else unit_of(*key, model) for key in set(keys)}
    unit = pd.Series([units[key] for key in keys], rows.index, str).mask(rows["relative"], "x reference")
    if "per" in rows:
        unit = unit.mask(rows["per"] != "", "x " + rows["per"])
    if "censored" in rows:
        unit += rows["censored"].map({-1: ", at most", 0: "", 1: ", at least"})
    rows = rows.assign(role=np.where(is_input(rows, model), "input", "result"), unit=unit)
    return rows[
        [
            "condition",
            "role",
            "kind",
            "name",
            "time",
            "value",
            "sd",
            "unit",
            *["sample"] * ("sample" in rows),
            "place",
        ]
    ]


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
    if "sample" in rows:
        samples = rows["sample"][rows["sample"] != ""]
        text.append(f"{counted(len(samples), 'row')} are of {counted(samples.nunique(), 'sample')}.")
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
