"""Fluxes of one estimate whose correlations are stated.

Each row holds its correlations with the other fluxes of its condition, as JSON by reaction, so that any part of a
table has the right marginal law.
"""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from enzemble.model.roles import CELL, completed

# The balances make the matrix singular, and a table rounds both it and the values. So each flux keeps this share of
# its variance as an error of its own.
OWN_SHARE = 0.01


def estimates(rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """The rows of each estimate, and their correlation matrix. A flux that comes again begins another estimate."""
    if "correlations" not in rows:
        return
    rows = completed(rows).query("correlations != ''")
    repeat = rows.groupby([*CELL, "sample"], dropna=False).cumcount()
    for _, part in rows.groupby(["condition", "sample", "per", "relative", repeat]):
        stated = map(json.loads, part["correlations"])
        matrix = np.array([[own.get(name, 0.0) for name in part["name"]] for own in stated], float)
        np.fill_diagonal(matrix, 1.0)
        yield part, (matrix + matrix.T) / 2


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """L, for which L·Lᵀ is the correlation `matrix` with each flux's own share of error."""
    own = OWN_SHARE - 2 * min(np.linalg.eigvalsh(matrix)[0], 0.0)
    return np.linalg.cholesky((matrix + own * np.eye(len(matrix))) / (1 + own))
