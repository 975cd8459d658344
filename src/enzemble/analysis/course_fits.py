"""The courses that a fitted ensemble gives for the conditions that it was fitted to."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from enzemble.analysis.course_predict import solve_courses
from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.predict import all_outputs
from enzemble.model.measurements import REFERENCE
from enzemble.posterior.course_data import CourseData
from enzemble.runs.results import labelled
from enzemble.sampling.workers import Workers
from enzemble.simulate.balances import Slot
from enzemble.simulate.rosenbrock import PRECISE, Method

GRID, MOST_NUMBERS, FEWEST_DRAWS = 48, 10_000_000, 100
FOR_PLOTS = PRECISE._replace(tolerance=1e-4)


def fitted_courses(
    term: CourseData,
    values: np.ndarray,
    own: np.ndarray,
    times: Mapping[str, np.ndarray],
    outputs: Sequence[Slot],
    workers: Workers,
    method: Method = PRECISE,
) -> dict[str, np.ndarray]:
    """`[time, output, draw]` for each condition in `times`, with the inputs and start that each draw has."""
    courses = term.solver(times, outputs, method)
    normals = own[pd.Index(term.labels).get_indexer(courses.schedule.labels)]
    knots = [courses.schedule.index(name, wanted) for name, wanted in times.items()]
    found = solve_courses(courses, Ensemble(term.kinetics, values), normals, np.concatenate(knots), workers)[
        0
    ]
    return dict(zip(times, np.split(found, np.cumsum([len(part) for part in knots])[:-1]), strict=True))


def course_tables(
    term: CourseData, values: np.ndarray, own: np.ndarray, workers: Workers
) -> dict[str, pd.DataFrame]:
    """`courses` has every flux and concentration on a fine grid, and what was measured as `relative`.

    `scales` has the reading that each of those metabolites would give at its reference concentration.
    """
    scaled = {"scales": labelled({"name": list(term.scaled)}, term.scales(own))} if term.scaled else {}
    relative = term.rows[term.rows["relative"]].drop_duplicates(["kind", "name"])
    outputs = all_outputs(term.kinetics) + [Slot(row.kind, row.name, True) for row in relative.itertuples()]
    times = {}
    conditions = term.courses.schedule.knots
    for name, knots in conditions.items():
        if name != REFERENCE or knots[-1] > 0 or len(conditions) == 1:
            parts = -(-GRID // len(knots))
            times[name] = np.interp(
                np.arange((len(knots) - 1) * parts + 1) / parts, np.arange(len(knots)), knots
            )
    draws = max(MOST_NUMBERS // (len(outputs) * sum(map(len, times.values())) + 1), FEWEST_DRAWS)
    values, own = values[:, :draws], own[:, :draws]
    scales, tables = np.ones((len(outputs), values.shape[1])), []
    for name, scale in zip(term.scaled, term.scales(own), strict=True):
        scales[outputs.index(Slot("concentration", name, True))] = scale
    for name, found in fitted_courses(term, values, own, times, outputs, workers, FOR_PLOTS).items():
        keys = pd.DataFrame({"condition": name, "time": times[name]}).merge(
            pd.DataFrame(outputs), how="cross"
        )
        tables.append(labelled(keys, (found * scales).reshape(len(keys), -1)))
    return {"courses": pd.concat(tables, ignore_index=True), **scaled}
