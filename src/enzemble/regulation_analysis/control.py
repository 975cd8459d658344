"""One strain against another at each time, in place of each against its own state before the perturbation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from enzemble.regulation_analysis.coefficients import surely
from enzemble.regulation_analysis.courses import SmoothedCourse
from enzemble.regulation_analysis.rates import Rates, State
from enzemble.regulation_analysis.study import Study
from enzemble.regulation_analysis.tables import interval


@dataclass(frozen=True, eq=False)
class Control:
    """A time course that others are compared with, and its `state` at any times."""

    course: SmoothedCourse
    state: Callable[[np.ndarray], State]

    def beside(self, course: SmoothedCourse, now: State, times: np.ndarray) -> State:
        """Its state with the rates of `now`, which are NaN where it does not determine them.

        An enzyme that only `course` sets is at its reference here.
        """
        own = self.state(times)
        known = dict(zip(own.rates.names, own.rates.draws, strict=True))
        draws = np.full_like(now.rates.draws, np.nan)
        for row, name in zip(draws, now.rates.names, strict=True):
            row[...] = known.get(name, np.nan)
        unset = {key: course.reference[key] for key in course.held if key in course.reference}
        return State(unset | own.values, Rates(now.rates.terms, draws))


def record_rate_ratios(study: Study, condition: str, times: np.ndarray, control: State, now: State) -> None:
    """Each rate over the control's, where that is surely positive."""
    theirs = study.named_rates(control)
    for name, draws in study.named_rates(now).items():
        if name in theirs:
            defined = surely(theirs[name] > 0)
            with np.errstate(all="ignore"):
                summary = np.where(defined, interval(draws / theirs[name]), np.nan)
            study.tables.add_ratio("rate_ratios", summary, condition=condition, time=times, reaction=name)
