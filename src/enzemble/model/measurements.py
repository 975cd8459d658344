"""The long table of experiments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

REFERENCE = "reference"
UNPERTURBED = r"wt|wild[\W_]?type|control|ctrl|ref|baseline|untreated|parent(?:al)?"  # what labs call it
KINDS: tuple[str, ...] = ("flux", "concentration", "enzyme", "active_enzyme", "pool", "initial", "clamp")
KINDS += ("observable", "parameter", "biomass")
COLUMNS = ("condition", "time", "kind", "name", "value", "sd", "relative", "place")
# Further columns, and what a row has that does not use one.
OPTIONAL = {"sample": "", "censored": 0, "per": "", "correlations": ""}


@dataclass(frozen=True, eq=False)
class Measurements:
    """`rows` has `COLUMNS`, with names spelt as in the model and no missing value.

    `time` is NaN for a steady state and `sd` is NaN where none was given. `relative` marks a value that is a
    multiple of the reference's. `place` is the file and row, for messages. Repeated rows are replicates.

    The `OPTIONAL` columns are there only if some row uses them. Rows of one `sample` share an error. A `censored`
    value is a limit that the reading is below (-1) or above (+1). A flux is a fraction of that of the reaction `per`.
    `model.covariance` describes `correlations`.
    """

    rows: pd.DataFrame
    source: str = "data"
    notices: tuple[str, ...] = ()


def measurement_rows(records: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    """The `rows` of `Measurements`, from tuples in the order of `COLUMNS`, or of those and the `OPTIONAL` ones."""
    types = {"time": float, "value": float, "sd": float, "relative": bool}
    columns = [*COLUMNS, *OPTIONAL] if records and len(records[0]) > len(COLUMNS) else list(COLUMNS)
    return joined_rows(pd.DataFrame(records, columns=columns).astype(types))


def joined_rows(*tables: pd.DataFrame) -> pd.DataFrame:
    """The rows of several tables, of which only some may have an `OPTIONAL` column."""
    rows = pd.concat(tables, ignore_index=True)
    for column in OPTIONAL.keys() & set(rows):
        rows[column] = rows[column].fillna(empty := OPTIONAL[column]).astype(type(empty))
        if (rows[column] == empty).all():
            del rows[column]
    return rows
