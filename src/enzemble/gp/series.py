"""What a Gaussian process is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

FEWEST_TIMES = 3  # of a series that is smoothed
METHODS = ("auto", "single", "multi")
HYPERPARAMETERS = ("length", "amplitude", "noise", "lag")


@dataclass(frozen=True, eq=False)
class Series:
    """Noisy values of one function of time, in any order; a repeated time is a replicate.

    `sd` is NaN where the noise is to be estimated, and 0 where a value is exact. Bounds may name the series by
    its `subject`, which several may share. An `sd` is scaled up if the scatter clearly demands it, unless `binding`.
    `censored` is -1 where the value is an upper limit, and 1 where it is a lower one. Replicates that are
    `independent` cannot be repeated readings of one sample. A `positive` curve stays so. One that `grows` is
    smooth on a logarithmic scale, and the others of its group may follow it.
    """

    name: str
    times: np.ndarray
    values: np.ndarray
    sd: np.ndarray
    subject: str = ""
    binding: bool = False
    censored: np.ndarray = field(default_factory=lambda: np.zeros(1, int))
    independent: np.ndarray = field(default_factory=lambda: np.zeros(1, bool))
    positive: bool = False
    grows: bool = False

    def __post_init__(self) -> None:
        for name in ("censored", "independent"):
            if len(marks := getattr(self, name)) != len(self.times):
                object.__setattr__(self, name, np.resize(marks, len(self.times)))

    @property
    def is_constant(self) -> bool:
        return bool(np.ptp(self.values + self.censored * np.abs(self.values) / 2) == 0)

    def with_stand_ins(self) -> "Series":
        """Each censored value as a vague reading, half of its limit beyond that limit."""
        half = np.abs(self.censored * self.values) / 2
        return replace(
            self,
            values=self.values + self.censored * half,
            sd=np.where(half > 0, np.hypot(np.nan_to_num(self.sd), half), self.sd),
            censored=0 * self.censored,
            independent=self.independent | (half > 0),
        )

    def subset(self, kept: np.ndarray) -> "Series":
        names = ("times", "values", "sd", "censored", "independent")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})


@dataclass(frozen=True)
class Constraints:
    """`tie` names the hyperparameters that the series of a group share.

    `bounds` maps a hyperparameter (`length`), or one series' own (`x1.length`), to its range in the data's units.
    """

    tie: tuple[str, ...] = ()
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def range(self, series: Series, hyperparameter: str) -> tuple[float, float]:
        return self.bounds.get(
            f"{series.subject or series.name}.{hyperparameter}", self.bounds.get(hyperparameter, (-inf, inf))
        )
