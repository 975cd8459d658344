"""What an analysis returns, and how draws are summarised."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from enzemble.model.measurements import Measurements
from enzemble.model.model import Model

FEWEST_DRAWS = 40  # fewer leave none beyond a 95% interval, so that everything looks settled
GROUPS = {"fit": "posterior", "sample": "prior", "compare": "posterior", "discover": "posterior"}
COORDINATES = "unconstrained_posterior"  # ArviZ's group for the sampler's own parameters
SUMMARY = ("mean", "sd", "median", "lower", "upper")
CHUNK = 128_000  # numbers that are summarised together, so that they stay in the cache

# Told what is being done and what share of it is finished.
Progress = Callable[[str, float], None]


def silent(task: str, finished: float) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class Variable:
    """An array with a name for each axis. Draws run along the first axis, `draw`."""

    dims: tuple[str, ...]
    values: np.ndarray


class Doubt(NamedTuple):
    """A reason to distrust every number of a run: a `label` short enough for a column, and the full `text`."""

    label: str
    text: str
    is_unfinished: bool


@dataclass(frozen=True, eq=False)
class Results:
    """Everything that a run stores. `kind` is the command that made it.

    `groups` maps ArviZ's group names to variables, whose axes are labelled by `coords`. Each of `tables` is
    written as `<name>.csv`. `settings` and `diagnostics` hold only what JSON can. `notices` are for the user.
    """

    kind: str
    model: Model
    data: Measurements | None
    settings: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    groups: Mapping[str, Mapping[str, Variable]] = field(default_factory=dict)
    coords: Mapping[str, list[Any]] = field(default_factory=dict)
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    notices: tuple[str, ...] = ()

    @property
    def unfinished(self) -> str | None:
        """Why the draws are not the posterior, if the fit stopped short of it."""
        if (temperature := self.diagnostics.get("temperature", 1)) == 1:
            return None
        cause = "was stopped" if self.diagnostics.get("interrupted") else "ran out of stages"
        return (
            f"This is not yet the posterior: the fit {cause} at the temperature {temperature:.2g}, on its way "
            "from the prior (0) to the posterior (1)."
            + " Resume it to finish."
            * bool(self.diagnostics.get("interrupted"))
        )

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Its own, and those of the runs that it was worked out from."""
        facts, found = self.diagnostics, []
        if self.unfinished:
            found.append(Doubt("unfinished fit: not the posterior", self.unfinished, True))
        elif facts.get("converged") is False:
            text = "The sampler did not converge, so the intervals that come from this run may be too narrow."
            found.append(Doubt("the sampler did not converge", text, False))
        if facts.get("interrupted") and not self.unfinished:
            text = f"`{self.kind}` was stopped early, so this is only the best of what it had finished."
            found.append(Doubt(f"unfinished {self.kind}", text, True))
        return (*found, *(Doubt(*doubt) for doubt in facts.get("inherited_doubts", ())))


def summarise(draws: np.ndarray) -> pd.DataFrame:
    """The `SUMMARY` columns for each row of `draws` (quantities by draws), over the draws that are not NaN."""
    step = max(CHUNK // max(draws.shape[1], 1), 1)
    parts = [_summary(draws[first : first + step]) for first in range(0, max(len(draws), 1), step)]
    return pd.DataFrame(dict(zip(SUMMARY, np.hstack(parts), strict=True)))


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def _summary(draws: np.ndarray) -> np.ndarray:
    ordered = np.ascontiguousarray(np.array(draws, float))  # a transposed chunk is first copied as it lies
    ordered.sort(axis=1)
    count = ordered.shape[1] - np.isnan(ordered).sum(axis=1, dtype=np.int32)
    rows, last = np.arange(len(ordered)), np.maximum(count - 1, 0)
    # np.nanquantile loops over rows in Python
    position = np.outer([0.5, 0.025, 0.975], last)
    below, above = (ordered[rows, whole(position).astype(int)] for whole in (np.floor, np.ceil))
    median, lower, upper = below + (above - below) * (position % 1)
    ordered -= median[:, None]
    ordered[np.isnan(ordered)] = 0.0
    offset = ordered.sum(axis=1) / count
    squares = np.einsum("ij,ij->i", ordered, ordered)
    # The mean is within one sd of the median, so at most half cancels.
    sd = np.sqrt(np.fmax(squares - count * offset**2, squares / 2) / last)
    return np.array([median + offset, sd, median, lower, upper])


def labelled(keys: dict[str, Any] | pd.DataFrame, draws: np.ndarray) -> pd.DataFrame:
    """A summary table: the columns `keys`, then the summary of `draws[row, draw]`."""
    return pd.concat([pd.DataFrame(keys).reset_index(drop=True), summarise(draws)], axis=1)


def predicted_summary(
    keys: dict[str, Any] | pd.DataFrame, draws: np.ndarray, dies: np.ndarray | None = None
) -> pd.DataFrame:
    """`labelled`, with the share of the draws that `failed`, and nothing that rests on a handful of them.

    `dies` is the part of that share, for each row, which is due to a collapse.
    """
    table, is_missing = labelled(keys, draws), np.isnan(draws)
    table.insert(table.shape[1] - len(SUMMARY), "failed", failed := is_missing.mean(axis=1))
    if dies is not None:
        table.insert(table.shape[1] - len(SUMMARY), "dies", dies)
    is_few = np.count_nonzero(~is_missing, axis=1) < FEWEST_DRAWS
    table.loc[is_few & (table["sd"] != 0), ["lower", "upper"]] = np.nan
    table.loc[is_few & (failed > 0.5), list(SUMMARY)] = np.nan
    return table
