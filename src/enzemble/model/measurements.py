"""The long table of experiments."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

REFERENCE = "reference"
UNPERTURBED = r"wt|wild[\W_]?type|control|ctrl|ref|baseline|untreated|parent(?:al)?"  # what labs call it
KINDS = ("flux", "concentration", "enzyme", "active_enzyme", "pool", "initial", "clamp")
COLUMNS = ("condition", "time", "kind", "name", "value", "sd", "relative", "place")


@dataclass(frozen=True, eq=False)
class Measurements:
    """`rows` has `COLUMNS`, with names spelt as in the model and no missing value.

    `time` is NaN for a steady state and `sd` is NaN where none was given. `relative` marks a value that is a
    multiple of the reference's. `place` is the file and row, for messages. Repeated rows are replicates.
    """

    rows: pd.DataFrame
    source: str = "data"
    notices: tuple[str, ...] = ()


def measurement_rows(records: list[tuple[Any, ...]]) -> pd.DataFrame:
    """The `rows` of `Measurements`, from tuples in the order of `COLUMNS`."""
    types = {"time": float, "value": float, "sd": float, "relative": bool}
    return pd.DataFrame(records, columns=list(COLUMNS)).astype(types)
