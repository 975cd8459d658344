"""How often, and why, the solves of some draws failed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from enzemble.simulate.outcomes import Outcome


def failure_table(tests: Sequence[str], tally: np.ndarray) -> pd.DataFrame:
    """The failed solves in `tally[test, outcome]`, with their share of those tried."""
    failed = [outcome for outcome in Outcome if outcome not in (Outcome.SOLVED, Outcome.SKIPPED)]
    rows = [
        (
            test,
            outcome.cause,
            int(counts[outcome]),
            counts[outcome] / (counts.sum() - counts[Outcome.SKIPPED]),
        )
        for test, counts in zip(tests, tally, strict=True)
        for outcome in failed
        if counts[outcome]
    ]
    types = {"condition": str, "cause": str, "count": int, "share": float}
    return pd.DataFrame(rows, columns=list(types)).astype(types)
