"""What a caller should know about a table, which has no room to say it."""

import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from enzemble.runs.results import Results

CALLER = 4  # the frames from a warning up to the user's line: a helper, the function and its checks


class Notice(UserWarning):
    """Something that was assumed or left out, such as draws that gave no prediction."""


class Unfinished(UserWarning):
    """An answer comes from a fit that stopped short of the posterior, or a search that was stopped."""


class Unconverged(UserWarning):
    """An answer comes from a run whose sampler did not converge."""


def announced(rows: "pd.DataFrame", source: "Results") -> "pd.DataFrame":
    """`rows`, with the doubts of their `source` in `attrs["cautions"]`, after a warning of `attrs["notices"]`."""
    rows.attrs["cautions"] = tuple(dict.fromkeys(doubt.label for doubt in source.doubts))
    if notices := rows.attrs.get("notices"):
        warnings.warn("\n".join(notices), Notice, stacklevel=CALLER)
    return rows
