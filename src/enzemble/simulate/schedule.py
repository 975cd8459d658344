"""The inputs of some experiments as arrays for a solver, and the gradient of those by their errors.

An experiment's *knots* are time 0, the times of its inputs, and its output times; a steady state has only the
first. From one knot to the next an input is constant or, if a `Driver` gives it, a parabola.
"""

from collections.abc import Sequence
from math import log1p, sqrt
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from enzemble.kinetics.reference import Reference
from enzemble.kinetics.state import DRIFT, STARTING, TIME, Slot
from enzemble.lanes.products import Sparse
from enzemble.model.model import Model
from enzemble.simulate.conditions import Condition, Driver, Experiment, Setting
from enzemble.simulate.switches import event_times, switch_times

LATE = 1e15  # the time at a steady state
# The coefficients of 1, s and s² on [0, 1], from a parabola's values at 0, 1/2 and 1.
_PARABOLA = np.array([[1, 0, 0], [-3, 4, -1], [2, -4, 2]])


class Feature(NamedTuple):
    """One of the numbers that each knot has.

    A slot is `value + slope·s + curvature·s²`, with s the share of the `duration` to the next knot that has
    passed. `restart` is 1 where something is set. `held` and `pulsed` are 1 where the metabolite `of` is clamped
    or set anew, and `clamps` where the set `of` is clamped at the start. `event` is 1 where
    the model's event `of` happens. Steady states have only values.
    """

    role: str
    of: Slot | str | frozenset[str] | None = None


class Inherited(NamedTuple):
    """In place of a normal: the concentration that a metabolite has settled at `before` an experiment."""

    before: Condition
    name: str


class Schedule:
    """For experiments that are all steady or all timed. `labels` names the standard normals of their inputs.

    The knots of one experiment follow those of the last. `outputs` are the knots at their `times`, in order.
    """

    def __init__(self, reference: Reference, experiments: Sequence[Experiment]) -> None:
        self._model, self._absent, self._is_timed = (
            reference.model,
            reference.absent,
            not experiments[0].is_steady,
        )
        knots = [knots_of(reference.model, experiment) for experiment in experiments]
        ends = np.cumsum([len(own) for own in knots])
        self.firsts, self.lasts = np.r_[0, ends[:-1]], ends - 1
        self.is_last = np.isin(np.arange(ends[-1]), self.lasts)
        self.outputs = np.concatenate(
            [
                first + np.searchsorted(own, np.clip(experiment.times, 0, own[-1]))
                for first, own, experiment in zip(self.firsts, knots, experiments, strict=True)
            ]
        )
        self._columns: dict[Feature, np.ndarray] = {}
        self._spreads: dict[
            str | Inherited, float
        ] = {}  # of each normal's log-normal variate; 0 for the normal itself
        self._loadings: list[tuple[Feature, np.ndarray, str | Inherited, np.ndarray]] = []
        if self._is_timed:
            self._column(Feature("duration"))[:] = np.concatenate(
                [np.diff(k, append=k[-1] + 1) for k in knots]
            )
            self._column(Feature("restart"))
        for first, own, (condition, times) in zip(self.firsts, knots, experiments, strict=True):
            self._add(condition, own, rows := first + np.arange(len(own)))
            if self._model.reads_time:
                self._column(Feature("value", TIME))[rows] = (
                    own if self._is_timed else np.clip(times, 0, LATE)
                )

        self.features, self.labels = list(self._columns), list(self._spreads)
        self._fixed = np.reshape(list(self._columns.values()), (len(self.features), ends[-1])).T.copy()
        spreads = np.array(list(self._spreads.values()))
        self._logged, self._spread = np.flatnonzero(is_logged := spreads > 0), spreads[is_logged, None]
        feature = {key: i for i, key in enumerate(self.features)}
        label = {key: i for i, key in enumerate(self.labels)}
        entries = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))] + [
            (weights, rows * len(feature) + feature[of], np.full(len(rows), label[name]))
            for of, rows, name, weights in self._loadings
        ]
        weights, *cells = (np.concatenate(column) for column in zip(*entries, strict=True))
        loadings = coo_array((weights, cells), (self._fixed.size, len(label))).tocsr()
        self.uncertain = np.unique(cells[0] % max(len(feature), 1))
        kept = np.arange(self._fixed.size).reshape(self._fixed.shape)[:, self.uncertain]
        self._map, self._transposed = Sparse(loadings), Sparse(loadings[kept.ravel()].T)

    def inputs(self, normals: np.ndarray) -> np.ndarray:
        """`[knot, feature, draw]` for `normals[label, draw]`."""
        inputs = self._fixed[:, :, None].repeat(draws := normals.shape[1], axis=2)
        if self.labels:
            self._map.add_to(inputs.reshape(-1, draws), self._variates(normals))
        return inputs

    def by_normals(self, normals: np.ndarray, by_uncertain: np.ndarray) -> np.ndarray:
        """A gradient by the `uncertain` features of `inputs`, as one by their normals."""
        if not self.labels:
            return normals
        found = self._transposed @ by_uncertain.reshape(-1, normals.shape[1])
        found[self._logged] *= self._spread * self._log_normal(normals)
        return found

    def _variates(self, normals: np.ndarray) -> np.ndarray:
        variates = normals.copy()
        variates[self._logged] = self._log_normal(normals)
        return variates

    def _log_normal(self, normals: np.ndarray) -> np.ndarray:
        return np.exp(self._spread * (normals[self._logged] - self._spread / 2))

    def _column(self, feature: Feature) -> np.ndarray:
        if feature not in self._columns:
            role, slot = feature
            is_one = role == "value" and isinstance(slot, Slot) and slot.relative
            is_absent = isinstance(slot, Slot) and slot.kind == "enzyme" and slot.name in self._absent
            self._columns[feature] = np.full(len(self.is_last), float(is_one and not is_absent))
        return self._columns[feature]

    def _add(self, condition: Condition, knots: np.ndarray, rows: np.ndarray) -> None:
        model, until = self._model, dict[tuple[str, str], int]()
        is_culture = self._is_timed or condition.is_chemostat
        for setting in reversed(condition.settings):
            if setting.slot.name in model.medium and setting.slot.kind == "initial" and not is_culture:
                setting = setting._replace(slot=setting.slot._replace(kind="concentration"))
            key, first = setting.slot[:2], int(knots.searchsorted(setting.time))
            is_instant = setting.slot.kind in ("initial", "pool")
            lasting = rows[first : min(until.get(key, len(rows)), first + 1 if is_instant else len(rows))]
            until[key] = first
            if len(lasting):
                self._set(condition, setting, lasting)
        for driver in condition.drivers:
            self._drive(condition, driver, knots, rows)
        for name, time in event_times(model, condition).items() if self._is_timed else ():
            for feature in (Feature("event", name), Feature("restart")):
                self._column(feature)[rows[knots == time]] = 1.0
        for name in [*model.balanced, *[*model.medium, *model.culture_names[:1]] * is_culture]:
            if condition.before and until.get(("initial", name)) != 0:
                self._replace_reference(slot := Slot("initial", name, False), rows[:1])
                self._column(Feature("value", slot))
                self._spreads[label := Inherited(condition.before, name)] = 0.0
                self._loadings.append((Feature("value", slot), rows[:1], label, np.ones(1)))

    def _replace_reference(self, slot: Slot, rows: np.ndarray) -> None:
        """An input is the sum of its relative and its absolute slot."""
        self._column(Feature("value", slot._replace(relative=True)))[rows] = 0.0
        if (
            self._is_timed
            and slot.kind == "concentration"
            and slot.name in (*self._model.balanced, *self._model.medium)
        ):
            self._column(Feature("held", slot.name))[rows] = 1.0

    def _set(self, condition: Condition, setting: Setting, rows: np.ndarray) -> None:
        slot, mean, sd, time, _ = setting
        feature, is_normal = (
            Feature("value", slot),
            slot.kind in ("flux", DRIFT, STARTING) or (slot.kind == "parameter" and mean <= 0),
        )
        is_drawn = sd > 0 and (mean > 0 or is_normal)
        self._replace_reference(slot, rows)
        self._column(feature)[rows] = 0.0 if is_drawn and not is_normal else mean
        for label, weight in condition.labels(setting).items() if is_drawn else ():
            self._spreads[label] = 0.0 if is_normal else sqrt(log1p((sd / mean) ** 2))
            self._loadings.append(
                (feature, rows, label, np.full(len(rows), weight * sd if is_normal else mean))
            )
        if self._is_timed:
            self._column(Feature("restart"))[rows[0]] = 1.0
            if slot.kind == "initial" and time > 0:
                self._column(Feature("pulsed", slot.name))[rows] = 1.0
            elif slot.kind == "pool":
                self._column(Feature("clamps", condition.clamped(self._model)))[rows] = 1.0

    def _drive(self, condition: Condition, driver: Driver, knots: np.ndarray, rows: np.ndarray) -> None:
        slot, ends = driver.slot, np.r_[knots[1:], knots[-1]]
        samples = driver.curves(np.concatenate([knots, (knots + ends) / 2, ends])).reshape(3, len(knots), -1)
        self._replace_reference(slot, rows)
        for role, part in zip(
            ("value", "slope", "curvature"), np.tensordot(_PARABOLA, samples, 1), strict=True
        ):
            self._column(Feature(role, slot))[rows] = part[:, 0]
            for i in range(1, part.shape[1]):
                label = f"input {condition.name} {slot.kind} {slot.name} component {i}"
                self._spreads[label] = 0.0
                self._loadings.append((Feature(role, slot), rows, label, part[:, i]))


def knots_of(model: Model, experiment: Experiment) -> np.ndarray:
    condition, times = experiment
    if experiment.is_steady:
        return np.zeros(1)
    parts = [
        times,
        condition.changes,
        *(own.knots for own in condition.drivers),
        [*event_times(model, condition).values()],
    ]
    knots = np.unique(
        np.concatenate([*parts, switch_times(model, condition, times.max()) if model.reads_time else []])
    )
    return knots[(knots >= 0) & (knots <= times.max())]
