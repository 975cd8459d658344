"""What a caller should know about a table, which has no room to say it."""

import warnings

import pandas as pd


class Notice(UserWarning):
    """Something that was assumed or left out, such as draws that gave no prediction."""


class Unfinished(UserWarning):
    """An answer comes from a fit that stopped short of the posterior, or a search that was stopped."""


def announced(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, after a warning with its `attrs["notices"]` at the line that asked for it."""
    if notices := rows.attrs.get("notices"):
        warnings.warn("\n".join(notices), Notice, stacklevel=3)
    return rows
