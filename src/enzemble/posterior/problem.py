"""A model and its table, resolved once: the reference that they imply, the conditions and the readings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from math import hypot, isnan

import pandas as pd

from enzemble.errors import listing, refuse
from enzemble.kinetics.state import Slot
from enzemble.model.measurement_checks import culture_problems
from enzemble.model.measurements import REFERENCE, Measurements, measurement_rows
from enzemble.model.model import Model
from enzemble.model.reference_rows import is_absent_at_first, with_reference
from enzemble.model.roles import ENZYME_KINDS, EnzymeLevels, as_planned, is_input, pooled
from enzemble.posterior.measured_inputs import input_slot, measured_inputs, own_starts
from enzemble.posterior.readings import Readings, readings_of
from enzemble.simulate.balances import ABSENT
from enzemble.simulate.conditions import STEADY, Condition, Driver, Setting
from enzemble.simulate.kinship import among, has_proteome, with_kin


class Problem:
    """`model` has the table's reference values, and `rows` are those of the table that it did not absorb.

    If the table is for a `fitted` problem, that gives the enzyme levels which the table lacks. Whatever lies below
    this class works on its `conditions` and `readings`, and never sees a table.
    """

    def __init__(self, model: Model, data: Measurements | None, fitted: "Problem | None" = None) -> None:
        self.source = data.source if data else model.source
        self.model, self.rows = with_reference(model, data.rows) if data else (model, measurement_rows([]))
        refuse(culture_problems(self.rows, model))
        levels, self._whole = EnzymeLevels(self.rows), fitted
        self.enzyme_levels: EnzymeLevels = levels.under(fitted.enzyme_levels) if fitted else levels
        self._absent: list[str] = _absent(self.rows, model) + (fitted._absent if fitted else [])

    def part(self, chosen: pd.Series) -> "Problem":
        """The `chosen` rows alone, about the same reference."""
        part = copy(self)
        part.rows, part._whole = self.rows[chosen], self._whole or self
        for name in ("conditions", "measured", "readings", "own_starts"):
            vars(part).pop(name, None)
        return part

    @cached_property
    def measured(self) -> pd.DataFrame:
        """The rows of the `readings`, to label results with."""
        rows, model = self.rows, self.model
        return rows[~is_input(rows, model) & ~is_absent_at_first(rows, model)].reset_index(drop=True)

    @cached_property
    def own_starts(self) -> pd.DataFrame:
        """An `initial` row for each course that was read before it began, and so has a start of its own."""
        return own_starts(self.model, self.measured, self.rows[is_input(self.rows, self.model)])

    @cached_property
    def conditions(self) -> dict[str, Condition]:
        """The reference and each experiment as it was done. An input that was measured over time is smoothed."""
        refuse(self.enzyme_levels.problems(self.model))
        is_earlier = (inputs := _inputs(self.rows, self.model))["time"] == -STEADY
        steps, drivers = measured_inputs(self.model, inputs[~is_earlier], self.enzyme_levels)
        names = [*self.rows["condition"].unique(), REFERENCE]
        steps = pd.concat([inputs[is_earlier], self.own_starts, steps])
        found = _conditions(self.model, names, steps, drivers, self.enzyme_levels, self._absent)
        related = self._whole.related if self._whole else with_kin
        return {own.name: own for own in related(_with_nominal(found, self.rows))}

    def related(self, conditions: Sequence[Condition]) -> list[Condition]:
        """Each with its kin among this problem's conditions."""
        return [among(self.conditions, own) if has_proteome(own) else own for own in conditions]

    @cached_property
    def readings(self) -> Readings:
        return readings_of(self.model, self.measured, self.conditions, self.own_starts)

    def planned(self, rows: pd.DataFrame) -> list[Condition]:
        """The conditions that the inputs among other `rows` set, in steps."""
        own = EnzymeLevels(rows[rows["condition"] == REFERENCE])
        refuse([*own.problems(self.model), *culture_problems(rows, self.model)])
        names, absent = rows["condition"].unique(), self._absent + _absent(rows, self.model)
        steps, levels = _inputs(as_planned(rows, self.model), self.model), own.under(self.enzyme_levels)
        return self.related(_with_nominal(_conditions(self.model, names, steps, {}, levels, absent), rows))

    def notices(self) -> Iterator[str]:
        if names := [own.slot.name for condition in self.conditions.values() for own in condition.drivers]:
            yield f"The timed levels of {listing(names)} were smoothed. If they are steps, give them sd 0."
        if scaled := self.readings.scaled:
            yield f"The relative concentrations of {listing(scaled)} were fitted with unknown scales."


def _absent(rows: pd.DataFrame, model: Model) -> list[str]:
    return [] if model.steady else list(rows["name"][is_absent_at_first(rows, model)])


def _with_nominal(conditions: dict[str, Condition], rows: pd.DataFrame) -> list[Condition]:
    """A start that was read, or that has an sd, even of 0, is not nominal."""
    rows = rows[(rows["kind"] == "initial") & rows["sd"].isna() & (rows["time"].fillna(0.0) == 0)]
    names = {condition: frozenset(own) for condition, own in rows.groupby("condition")["name"]}
    return [replace(own, nominal=names.get(name, frozenset())) for name, own in conditions.items()]


def _inputs(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The rows that set something, each with a time. The active form of an enzyme overrides its total."""
    inputs = rows[is_input(rows, model) & (rows["condition"] != REFERENCE)].fillna({"time": 0.0})
    if (is_active := inputs["kind"] == "active_enzyme").any():
        has_active = is_active.groupby([inputs["condition"], inputs["name"]]).transform("any")
        inputs = inputs[~(has_active & (inputs["kind"] == "enzyme"))]
    return inputs


def _conditions(
    model: Model,
    names: Sequence[str],
    steps: pd.DataFrame,
    drivers: dict[str, list[Driver]],
    levels: EnzymeLevels,
    absent: list[str],
) -> dict[str, Condition]:
    keys = ["condition", "time", "kind", "name", "relative"]
    is_repeated = steps.duplicated(keys, keep=False)
    means = {key: pooled(part) for key, part in steps[is_repeated].groupby(keys)} if is_repeated.any() else {}
    signed = {item.id for item in model.metabolites if item.signed}
    settings: dict[str, dict[tuple[float, str, str], Setting]] = defaultdict(dict)
    for *key, value, error, place in steps[[*keys, "value", "sd", "place"]].itertuples(index=False):
        (condition, time, kind, name, relative), (mean, sd) = key, means.get(tuple(key), (value, error))
        slot, sd = input_slot(model, kind, name, relative), 0.0 if isnan(sd) else sd
        if kind in ENZYME_KINDS and not relative and (unit := levels(condition, kind, name)):
            mean, sd = mean / unit[0], hypot(sd, mean * unit[1] / unit[0]) / unit[0]
        mean = (
            mean
            if kind in ("flux", "parameter") or name in signed
            else max(mean, ABSENT if slot.kind == "concentration" else 0.0)
        )
        settings[condition][time, slot.kind, name] = Setting(slot, mean, sd, time, place)
    conditions = {}
    earlier: dict[tuple[tuple[Slot, float, float], ...], Condition] = {}
    for name in names:
        own = sorted(settings[name].values(), key=lambda setting: setting.time)
        given = {setting.slot.name for setting in own if setting.time <= 0}
        empty = [Slot("initial", item, False) for item in absent if name != REFERENCE and item not in given]
        starts, before = [Setting(slot, 0.0, place=model.source) for slot in dict.fromkeys(empty)], None
        if first := [setting._replace(time=0.0) for setting in own if setting.time == -STEADY]:
            # Conditions that settle alike share one solve. What they hold stays so, until it is set again.
            before = earlier.setdefault(
                tuple(setting[:3] for setting in first), Condition(name, (*starts, *first))
            )
            starts = [setting for setting in first if setting.slot.kind not in ("initial", "pool")]
        later = [setting for setting in own if setting.time > -STEADY]
        conditions[name] = Condition(name, (*starts, *later), tuple(drivers.get(name, ())), before)
    return conditions
