"""What an ensemble expects as time passes in new conditions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.sampling.target import generator
from enzemble.sampling.workers import Workers
from enzemble.simulate.balances import Slot
from enzemble.simulate.courses import Courses
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE, Method
from enzemble.simulate.schedule import Schedule


class CourseDraws(NamedTuple):
    """`values[condition, time, output, draw]` is NaN after a failure; `outcomes` is `[condition, draw]`."""

    names: list[str]
    values: np.ndarray
    outcomes: np.ndarray


def course_draws(
    ensemble: Ensemble,
    rows: pd.DataFrame,
    times: Sequence[float] | np.ndarray,
    outputs: Sequence[Slot],
    workers: Workers,
    *,
    seed: int = 0,
    scales: pd.DataFrame | None = None,
    method: Method = PRECISE,
) -> CourseDraws:
    """The courses under the inputs among `rows`. `scales` may hold the reference's enzyme levels."""
    names, times = list(dict.fromkeys(rows["condition"])), np.asarray(times, float)
    schedule = Schedule(ensemble.kinetics, rows, dict.fromkeys(names, times), scales)
    normals = generator(seed, 4).standard_normal((ensemble.size, len(schedule.labels))).T
    knots = np.array([schedule.index(name, times) for name in names])
    courses = Courses(ensemble.kinetics, schedule, outputs, method)
    return CourseDraws(names, *solve_courses(courses, ensemble, normals, knots, workers))


def solve_courses(
    courses: Courses, ensemble: Ensemble, normals: np.ndarray, knots: np.ndarray, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """`[..., output, draw]` at `knots[...]` and `outcomes[condition, draw]`, for a schedule's `normals`."""
    predicted = np.empty((*knots.shape, len(courses.outputs), ensemble.size))
    outcomes = np.empty((len(courses.schedule.names), ensemble.size), np.int8)

    def fill(values: np.ndarray, span: slice) -> None:
        found = courses.solve(values, normals[:, span])
        is_solved = found.outcomes[knots, None] == Outcome.SOLVED
        predicted[..., span] = np.where(is_solved, found.outputs[knots], np.nan)
        outcomes[:, span] = courses.endings(found)

    ensemble.in_batches(fill, workers, 256 if predicted[..., 0].size < 20_000 else 32)
    return predicted, outcomes
