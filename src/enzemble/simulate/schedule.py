"""What each condition sets as time passes, as arrays for the integrator.

A condition's *knots* are time 0, the times of its inputs, and the times at which results are wanted. From one
knot to the next an input is constant or, if a `Driver` gives it, a parabola.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from enzemble.errors import InputProblem, refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import REFERENCE
from enzemble.simulate.balances import Slot
from enzemble.simulate.conditions import Conditions, input_slot, is_input
from enzemble.simulate.course_reference import is_absent_at_first

# The value, slope and bend of a parabola on [0, 1], from its values at 0, 1/2 and 1.
_PARABOLA = np.array([[1, 0, 0], [-3, 4, -1], [2, -4, 2]])


class Driver(NamedTuple):
    """An uncertain input that varies smoothly, and may have a corner at its `knots`.

    `curves(times)` is `[time, 1 + normal]`: its mean in the unit of `slot`, and what each normal adds.
    A row of the table must set that slot at time 0.
    """

    condition: str
    slot: Slot
    knots: np.ndarray
    curves: Callable[[np.ndarray], np.ndarray]


class Feature(NamedTuple):
    """One of the numbers that each knot has.

    `duration` is the time to the next knot, and `fresh` is 1 where something is set. `held` and `pulsed` are
    1 where the metabolite `of` is clamped or set anew, and `clamps` where the set `of` is clamped at the
    start. A slot is `value + slope·s + bend·s²`, with s the share of the duration that has passed.
    """

    role: str
    of: Slot | str | frozenset[str] | None = None


class Schedule:
    """For the conditions in `times`. `inputs` gives `[knot, feature, draw]`, one condition after another."""

    def __init__(
        self,
        kinetics: Kinetics,
        rows: pd.DataFrame,
        times: Mapping[str, np.ndarray],
        scales: pd.DataFrame | None = None,
        drivers: Sequence[Driver] = (),
    ) -> None:
        scales = pd.concat([scales, rows])
        is_wanted = rows["condition"].isin(times) & (rows["condition"] != REFERENCE)
        rows = rows[is_input(rows, kinetics.model) & is_wanted].fillna({"time": 0.0})
        refuse(_timing_problems(rows))
        absent = scales[is_absent_at_first(scales, kinetics.model)].drop_duplicates("name")
        for name in [name for name in times if name != REFERENCE and len(absent)]:
            given = rows["name"][(rows["condition"] == name) & (rows["time"] == 0)]
            missing = absent[~absent["name"].isin(given)]
            rows = pd.concat([rows, missing.assign(condition=name, time=0.0, kind="initial", sd=0.0)])
        drivers = [driver for driver in drivers if driver.condition in times]
        rows = rows.sort_values("time", kind="stable")
        # What is set at one time is read as a condition of its own.
        moments = [
            f"{name} at {time!r}" if time else name
            for name, time in zip(rows["condition"], rows["time"], strict=True)
        ]
        self._moments = Conditions.of(kinetics, rows.assign(condition=moments), scales)
        self.names, self.knots = list(times), {}
        for name, wanted in times.items():
            corners = [driver.knots for driver in drivers if driver.condition == name]
            knots = np.unique(
                np.concatenate([[0.0], wanted, rows["time"][rows["condition"] == name], *corners])
            )
            self.knots[name] = knots[knots <= max(wanted)]
        ends = np.cumsum([len(knots) for knots in self.knots.values()])
        self.firsts, self.lasts = np.r_[0, ends[:-1]], ends - 1
        self._spans = dict(zip(self.names, map(slice, self.firsts, ends), strict=True))
        self.is_last = np.isin(np.arange(ends[-1]), self.lasts)

        fixed, sources = self._settings(rows.assign(moment=moments), kinetics.model.balanced)
        self.labels = list(self._moments.labels)
        driven = [self._drive(driver, fixed, sources) for driver in drivers]
        self.features = list(fixed)
        self._fixed = np.stack(list(fixed.values()), axis=1)
        entries = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
        for feature, source in sources.items():
            knots = np.flatnonzero(source >= 0)
            entries.append((np.ones(len(knots)), self._cells(feature, knots), source[knots]))
        count = self._moments.mean.size
        for driver, loadings in zip(drivers, driven, strict=True):
            for role, part in loadings.items():
                knots, normals = np.indices(part.shape).reshape(2, -1)
                cells = self._cells(Feature(role, driver.slot), knots + self._spans[driver.condition].start)
                entries.append((part.ravel(), cells, count + normals))
            name = f"input {driver.condition} {driver.slot.kind} {driver.slot.name}"
            self.labels += [f"{name} component {i + 1}" for i in range(part.shape[1])]
            count += part.shape[1]
        weights, *places = (np.concatenate(column) for column in zip(*entries, strict=True))
        self._map = coo_array((weights, places), (self._fixed.size, count)).tocsr()
        self._transposed = self._map.T.tocsr()
        self._drawn = len(self._moments.labels)
        is_random = np.ones(count)
        is_random[: self._moments.mean.size] = (self._moments.sd > 0).ravel()
        self.uncertain = np.flatnonzero((abs(self._map) @ is_random).reshape(self._fixed.shape).any(axis=0))

    def index(self, condition: str, times: np.ndarray) -> np.ndarray:
        """The knots of a condition at some of its `times`."""
        return self._spans[condition].start + np.searchsorted(self.knots[condition], times)

    def inputs(self, normals: np.ndarray) -> np.ndarray:
        """For `normals[label, draw]`."""
        cases, draws = self._moments.cases(normals[: self._drawn]), normals.shape[1]
        varying = self._map @ np.concatenate([cases.reshape(-1, draws), normals[self._drawn :]])
        return varying.reshape(*self._fixed.shape, draws) + self._fixed[:, :, None]

    def by_normals(self, normals: np.ndarray, by_uncertain: np.ndarray) -> np.ndarray:
        """A gradient by the `uncertain` features of `inputs` as one by their normals."""
        by_inputs = np.zeros((*self._fixed.shape, normals.shape[1]))
        by_inputs[:, self.uncertain] = by_uncertain
        pulled = self._transposed @ by_inputs.reshape(-1, normals.shape[1])
        cases = self._moments.cases(normals[: self._drawn])
        by_cases, by_drivers = np.split(pulled, [self._moments.mean.size])
        return np.concatenate([self._moments.by_normals(cases, by_cases.reshape(cases.shape)), by_drivers])

    def _cells(self, feature: Feature, knots: np.ndarray) -> np.ndarray:
        return knots * len(self.features) + self.features.index(feature)

    def _settings(
        self, rows: pd.DataFrame, balanced: Sequence[str]
    ) -> tuple[dict[Feature, np.ndarray], dict[Feature, np.ndarray]]:
        """For each knot, each feature's fixed part, and the moments' cell that adds to it or -1."""
        slots, count = {slot: i for i, slot in enumerate(self._moments.slots)}, len(self.is_last)
        moments = {name: i for i, name in enumerate(self._moments.names)}
        durations = np.concatenate([np.diff(knots, append=knots[-1] + 1) for knots in self.knots.values()])
        fixed = {Feature("duration"): durations, Feature("fresh"): np.zeros(count)}
        fixed |= {Feature("value", slot): np.full(count, float(slot.relative)) for slot in slots}
        sources = {Feature("value", slot): np.full(count, -1) for slot in slots}
        for row in rows.itertuples():
            first, span = int(self.index(row.condition, row.time)), self._spans[row.condition]
            if first == span.stop:
                continue
            slot = input_slot(row.kind, row.name, row.relative)
            lasting = slice(first, first + 1 if slot.kind in ("initial", "pool") else span.stop)
            for form in {slot._replace(relative=True), slot._replace(relative=False)} & slots.keys():
                fixed[Feature("value", form)][lasting] = 0.0
                sources[Feature("value", form)][lasting] = moments[row.moment] * len(slots) + slots[form]
            marks = [(Feature("fresh"), slice(first, first + 1))]
            if slot.kind == "concentration" and slot.name in balanced:
                marks.append((Feature("held", slot.name), lasting))
            elif slot.kind == "initial" and row.time > 0:
                marks.append((Feature("pulsed", slot.name), lasting))
            elif slot.kind == "pool":
                marks.append((Feature("clamps", self._moments.clamped[moments[row.moment]]), lasting))
            for feature, knots in marks:
                fixed.setdefault(feature, np.zeros(count))[knots] = 1.0
        return fixed, sources

    def _drive(
        self, driver: Driver, fixed: dict[Feature, np.ndarray], sources: dict[Feature, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Put the driver's mean in `fixed`, and give its loadings `[knot, normal]` by role."""
        knots, span = self.knots[driver.condition], self._spans[driver.condition]
        ends = np.r_[knots[1:], knots[-1]]
        parts = driver.curves(np.concatenate([knots, (knots + ends) / 2, ends])).reshape(3, len(knots), -1)
        roles = dict(zip(("value", "slope", "bend"), np.tensordot(_PARABOLA, parts, 1), strict=True))
        sources[Feature("value", driver.slot)][span] = -1
        for role, part in roles.items():
            fixed.setdefault(Feature(role, driver.slot), np.zeros(len(self.is_last)))[span] = part[:, 0]
        return {role: part[:, 1:] for role, part in roles.items()}


def _timing_problems(rows: pd.DataFrame) -> Iterator[InputProblem]:
    for row in rows[rows["time"] < 0].itertuples():
        yield InputProblem(row.place, f"{row.name} is set before time 0", "Count time from the first change")
    for row in rows[(rows["kind"] == "pool") & (rows["time"] > 0)].itertuples():
        remedy = "Set it at time 0, or add to one member with the kind initial"
        yield InputProblem(row.place, f"the pool of {row.name} is set after time 0", remedy)
