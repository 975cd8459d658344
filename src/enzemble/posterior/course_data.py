"""Measured time courses, as a term of the likelihood."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from enzemble.errors import listing, refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import REFERENCE
from enzemble.posterior.course_inputs import MOST_KNOTS, course_inputs, thinned
from enzemble.posterior.noise import Noise
from enzemble.posterior.posterior import Weighed
from enzemble.simulate.balances import Slot
from enzemble.simulate.conditions import is_input, scale_problems
from enzemble.simulate.course_reference import is_absent_at_first
from enzemble.simulate.courses import Course, Courses
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import Method, quick_for
from enzemble.simulate.schedule import Schedule

SCALE_SPREAD = (
    1.0  # of the logarithm of a relative concentration's scale, about what its first readings suggest
)


class CourseData:
    """`rows` are the results among those given. The model must be integrable over every course.

    Its own normals are those of the inputs, then of the `scaled` metabolites, then of the errors.
    """

    def __init__(self, kinetics: Kinetics, rows: pd.DataFrame, scales: pd.DataFrame | None = None) -> None:
        self.kinetics, model = kinetics, kinetics.model
        known = pd.concat([scales, rows])
        self._reference = known[known["condition"] == REFERENCE]
        refuse(scale_problems(kinetics, rows))
        self.settings, self._drivers = course_inputs(model, rows, self._reference)
        self.rows = rows[~is_input(rows, model) & ~is_absent_at_first(rows, model)].reset_index(drop=True)
        self.noise, self._read = Noise(self.rows), self._moments()
        slots = [Slot(*key) for key in self.rows[["kind", "name", "relative"]].itertuples(index=False)]
        outputs = {slot: i for i, slot in enumerate(dict.fromkeys(slots))}
        self.times = {
            name: self._knots(name, part["time"])
            for name, part in self._read.groupby("condition", sort=False)
        }
        errors = self.noise.errors(np.full((len(self.noise.labels), 1), -1.0))  # as if a modest 4%
        signal = float(np.linalg.norm(self.noise.measured / errors))
        self.courses = self.solver(self.times, list(outputs), quick_for(signal))
        self._readings = self._interpolation(np.array([outputs[slot] for slot in slots]))
        self._pulls = self._readings.T.tocsr()

        relative = self.rows[(self.rows["kind"] == "concentration") & self.rows["relative"]]
        self.scaled = {name: part.index.to_numpy() for name, part in relative.groupby("name", sort=False)}
        self._centres = np.array([self._first_level(relative.loc[part]) for part in self.scaled.values()])
        schedule = self.courses.schedule
        self.labels = [*schedule.labels, *(f"scale {name}" for name in self.scaled), *self.noise.labels]
        self._splits = np.cumsum([len(schedule.labels), len(self.scaled)])
        self.tests, self.state_size, self.uses = schedule.names, 0, self.courses.uses
        # About two steps for each knot, and three times as much again for the gradient.
        self.cost = 8.0 * len(schedule.is_last) * self.courses.step_cost

    @property
    def notices(self) -> Iterator[str]:
        if names := [driver.slot.name for driver in self._drivers]:
            yield f"The timed levels of {listing(names)} were smoothed. If they are steps, give them sd 0."
        if self.scaled:
            yield f"The relative concentrations of {listing(self.scaled)} were fitted with unknown scales."

    def solver(self, times: Mapping[str, np.ndarray], outputs: Sequence[Slot], method: Method) -> Courses:
        """The measured conditions at other `times`. The labels of its schedule are among `labels`."""
        schedule = Schedule(self.kinetics, self.settings, times, self._reference, self._drivers)
        return Courses(self.kinetics, schedule, outputs, method)

    def scales(self, own: np.ndarray) -> np.ndarray:
        """`[scaled, draw]`: the reading of each metabolite at its reference concentration."""
        return self._centres[:, None] * np.exp(SCALE_SPREAD * np.split(own, self._splits)[1])

    def predict(self, values: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction and the sd of each row, `[row, draw]`."""
        weighed = self.score(values, own, np.ones(values.shape[1], bool))
        predicted = np.where(np.isfinite(weighed.log_likelihood), weighed.predicted, np.nan)
        return predicted, np.broadcast_to(self.noise.errors(own[self._splits[1] :]), predicted.shape)

    def score(self, values: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> Weighed:
        return self._weigh(self.courses.solve(values, own[: self._splits[0]], wanted), own)[0]

    def follow(
        self, values: np.ndarray, own: np.ndarray, state: np.ndarray, wanted: np.ndarray
    ) -> tuple[Weighed, np.ndarray, np.ndarray]:
        normals = own[: self._splits[0]]
        course = self.courses.solve(values, normals, wanted, record=True)
        weighed, by_rows, by_noise = self._weigh(course, own)
        by_scales = self.scales(own)
        for scale, rows in zip(by_scales, self.scaled.values(), strict=True):
            by_scale = SCALE_SPREAD * np.einsum("rn,rn->n", by_rows[rows], weighed.predicted[rows])
            by_rows[rows] *= scale
            scale[:] = by_scale
        weights = (self._pulls @ by_rows).reshape(course.outputs.shape)
        by_values, by_normals = self.courses.gradient(values, normals, course, weights)
        return weighed, by_values, np.concatenate([by_normals, by_scales, by_noise])

    def _weigh(self, course: Course, own: np.ndarray) -> tuple[Weighed, np.ndarray, np.ndarray]:
        predicted, outcomes = (
            self._readings @ course.outputs.reshape(-1, own.shape[1]),
            self.courses.endings(course),
        )
        for scale, rows in zip(self.scales(own), self.scaled.values(), strict=True):
            predicted[rows] *= scale
        has_failed = (outcomes != Outcome.SOLVED).any(axis=0)
        predicted[:, has_failed] = 0.0
        log_likelihood, by_rows, by_noise = self.noise.weigh(predicted, own[self._splits[1] :])
        log_likelihood[has_failed] = -np.inf
        return Weighed(log_likelihood, own[:0], outcomes, predicted), by_rows, by_noise

    def _moments(self) -> pd.DataFrame:
        """The condition and time at which each row is read.

        Before time 0 that is the start of its course, if it has one of its own, and otherwise the reference.
        """
        rows, starts = self.rows, self.settings[self.settings["is_own_start"].eq(True)]
        keys = ["condition", "name"]
        has_start = pd.MultiIndex.from_frame(rows[keys]).isin(pd.MultiIndex.from_frame(starts[keys]))
        is_own = (rows["time"] >= 0) | (has_start & (rows["kind"] == "concentration"))
        times = rows["time"].fillna(0.0).clip(lower=0)
        return pd.DataFrame({"condition": rows["condition"].where(is_own, REFERENCE), "time": times})

    def _pieces(self, condition: str, times: np.ndarray) -> np.ndarray:
        """Numbers the stretches between sudden changes."""
        changes = np.unique(self.settings["time"][self.settings["condition"] == condition])
        return np.searchsorted(changes, times, side="right")

    def _knots(self, condition: str, times: pd.Series) -> np.ndarray:
        distinct = np.unique(times)
        pieces = self._pieces(condition, distinct)
        return np.concatenate([thinned(distinct[pieces == piece], MOST_KNOTS) for piece in np.unique(pieces)])

    def _interpolation(self, outputs: np.ndarray) -> csr_array:
        """From `[knot·output]` to the rows: a row's own knot, or else the cubic through the four nearest."""
        schedule, width, entries = self.courses.schedule, len(self.courses.outputs), []
        for condition, part in self._read.groupby("condition", sort=False):
            knots, times = self.times[condition], part["time"].to_numpy()
            is_knot = np.isin(times, knots)
            entries.append(
                (np.ones(is_knot.sum()), part.index[is_knot], schedule.index(condition, times[is_knot]))
            )
            times, pieces = times[~is_knot], self._pieces(condition, knots)
            ends = (
                np.searchsorted(pieces, self._pieces(condition, times), side) for side in ("left", "right")
            )
            first = np.clip(np.searchsorted(knots, times) - 2, next(ends), next(ends) - 4)
            near = knots[first + np.arange(4)[:, None]]
            for i in range(4):
                others = np.delete(near, i, axis=0)
                weights = np.prod((times - others) / (near[i] - others), axis=0)
                entries.append((weights, part.index[~is_knot], schedule.index(condition, near[i])))
        weights, rows, knots = (np.concatenate(column) for column in zip(*entries, strict=True))
        shape = len(self.rows), len(schedule.is_last) * width
        return coo_array((weights, (rows, knots * width + outputs[rows])), shape).tocsr()

    def _first_level(self, rows: pd.DataFrame) -> float:
        """A guess at the reading of the reference concentration."""
        read, settings = self._read.loc[rows.index], self.settings
        is_moved = read["condition"].isin(settings["condition"][settings["name"] == rows["name"].iloc[0]])
        first = rows["value"][~is_moved & (read["time"] == read["time"][~is_moved].min())].median()
        return first if first > 0.02 * rows["value"].max() else rows["value"].abs().mean() or 1.0
