"""The tables of a run, gathered as blocks of columns, since a DataFrame for each block would cost more than the fit."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from enzemble.runs.results import SUMMARY

COLUMNS = {
    "rates": ("condition", "time", "reaction", *SUMMARY),
    "mean_rates": ("condition", "start", "end", "reaction", *SUMMARY),
    "rate_ratios": ("condition", "time", "reaction", "defined", *SUMMARY),
    "regulation": ("condition", "time", "reaction", "enzyme", "coefficient", "defined", *SUMMARY),
    "reference": ("condition", "kind", "name", *SUMMARY),
    "fits": ("condition", "time", "kind", "name", *SUMMARY),
    "series": ("condition", "kind", "name", "points", "noise", "outliers", "favoured"),
    "readings": ("condition", "time", "kind", "name", "value", "outlier"),
    "changes": ("condition", "time", "enzyme", "part", *SUMMARY),
    "slopes": ("reaction", "enzyme", "coefficient", "conditions", "defined", *SUMMARY),
    "density": ("condition", "time", "reaction", "enzyme", "coefficient", "value", "density"),
    "next_measurements": ("condition", "kind", "name", "resolves", "reactions"),
}
ALWAYS = ("rates", "regulation")
KEPT_DRAWS = 200
TAIL = 0.025


def interval(draws: np.ndarray) -> np.ndarray:
    """The median, lower and upper end (3 by rows) of rows of draws. Sorting is faster than np.quantile."""
    ordered = np.sort(draws, axis=1)
    positions = np.array([0.5, TAIL, 1 - TAIL]) * (draws.shape[1] + 1) - 1
    return (
        ordered[:, np.floor(positions).astype(int)] / 2 + ordered[:, np.ceil(positions).astype(int)] / 2
    ).T


class Tables:
    def __init__(self) -> None:
        self._blocks: dict[str, list[dict[str, np.ndarray]]] = defaultdict(list)
        self._kept: list[np.ndarray] = []

    def add(self, table: str, rows: int = 1, /, **columns: Any) -> None:
        """A column is one value for all `rows`, or an array. Those left out are empty."""
        cells = (columns.get(name, np.nan) for name in COLUMNS[table])
        arrays = (
            cell
            if isinstance(cell, np.ndarray)
            else np.full(rows, cell, object if isinstance(cell, str) else None)
            for cell in cells
        )
        self._blocks[table].append(dict(zip(COLUMNS[table], arrays, strict=True)))

    def add_draws(self, table: str, draws: np.ndarray, **columns: Any) -> None:
        """`draws` is rows by draws."""
        ends = interval(draws)
        deviations = draws - ends[0, :, None]
        shift = deviations.mean(axis=1)
        squares = np.einsum("ij,ij->i", deviations, deviations, dtype=float) / draws.shape[1]
        summary = np.array([ends[0] + shift, np.sqrt(np.maximum(squares - shift**2, 0)), *ends], float)
        self.add(table, len(draws), **columns, **dict(zip(SUMMARY, summary, strict=True)))
        if table == "rates":
            self._kept.append(draws[:, :KEPT_DRAWS].copy())

    def add_ratio(self, table: str, summary: np.ndarray, **columns: Any) -> None:
        """`summary` holds the median and the two ends, which are NaN where the ratio is not defined."""
        median, lower, upper = summary.reshape(3, -1)
        self.add(
            table, len(median), **columns, defined=~np.isnan(median), median=median, lower=lower, upper=upper
        )

    def finish(self) -> tuple[dict[str, pd.DataFrame], np.ndarray | None]:
        """The tables, and some joint draws (draws by rows) of the rates."""
        frames, kept = {}, None
        for table, names in COLUMNS.items():
            if blocks := self._blocks[table]:
                columns = {name: np.concatenate([block[name] for block in blocks]) for name in names}
                order = (
                    _order(blocks)
                    if table in ("rates", "rate_ratios", "regulation", "fits", "changes")
                    else slice(None)
                )
                frames[table] = pd.DataFrame(
                    {name: column[order] for name, column in columns.items()}, copy=False
                )
                if table == "rates":
                    kept = np.concatenate(self._kept)[order].T
            elif table in ALWAYS:
                types = {"time": float, "defined": bool} | dict.fromkeys(SUMMARY, float)
                frames[table] = pd.DataFrame({name: pd.Series(dtype=types.get(name, str)) for name in names})
        return frames, kept


def _order(blocks: list[dict[str, np.ndarray]]) -> np.ndarray:
    """Each curve's rows together, though it was computed in stretches of time."""
    first: dict[tuple[str, ...], int] = {}
    labels = (tuple(column[0] for column in block.values() if column.dtype == object) for block in blocks)
    ranks = [first.setdefault(label, len(first)) for label in labels]
    return np.argsort(np.repeat(ranks, [len(block["time"]) for block in blocks]), kind="stable")
