"""What an experiment sets, and when it is observed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, isclose
from typing import NamedTuple

import numpy as np

from enzemble.errors import InputProblem, listing
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import DRIFT, GIVEN, STARTING, Slot
from enzemble.model.declarations import BIOMASS, DILUTION_RATE
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.thermo.pools import conserved_pools

STEADY = inf  # the time at which a steady state is observed; at minus that, one comes before the experiment
STOCK = "<stock>"  # in place of a condition, for the error that all batches share


class Setting(NamedTuple):
    """An input from `time` on. With an `sd` it is log-normal, or normal if it is a flux."""

    slot: Slot
    mean: float
    sd: float = 0.0
    time: float = 0.0
    place: str = ""


class Driver(NamedTuple):
    """An uncertain input that varies smoothly, and may have a corner at its `knots`.

    `curves(times)` is `[time, 1 + normal]`: its mean in the unit of `slot`, and what each normal adds.
    """

    slot: Slot
    knots: np.ndarray
    curves: Callable[[np.ndarray], np.ndarray]
    place: str = ""

    def scaled(self, fold: float) -> "Driver":
        return self._replace(curves=lambda times: fold * self.curves(times))


@dataclass(frozen=True)
class Condition:
    """`settings` are in order of time. Conditions of one `name` share the errors of their inputs.

    It starts from the steady state of the condition `before`, if there is one. If it has `kin`, its drift is the sum of
    theirs, each by name and with a weight. The starting amounts of the `nominal` metabolites were given with no error.
    """

    name: str
    settings: tuple[Setting, ...] = ()
    drivers: tuple[Driver, ...] = ()
    before: "Condition | None" = None
    kin: tuple[tuple[str, float], ...] = ()
    nominal: frozenset[str] = frozenset()

    @property
    def is_chemostat(self) -> bool:
        return any(own.slot[:2] == ("parameter", DILUTION_RATE) and own.mean > 0 for own in self.settings)

    @property
    def inputs(self) -> list[Setting | Driver]:
        return [*self.settings, *self.drivers]

    @property
    def changes(self) -> np.ndarray:
        """Time 0, and the times at which something is set."""
        return np.unique([0.0, *(setting.time for setting in self.settings)])

    def is_culture(self, model: Model) -> bool:
        """Whether there are cells to change the medium over time."""
        is_inoculated = any(own.slot.name == BIOMASS and own.mean > 0 for own in self.settings)
        return bool(model.medium) and (is_inoculated or bool(model.biomass))

    def is_like(self, other: "Condition") -> bool:
        """Whether both set the same, wherever that was written."""
        return {own[:-1] for own in self.settings} == {own[:-1] for own in other.settings}

    def labels(self, setting: Setting) -> dict[str, float]:
        """Those of the standard normals behind an uncertain setting, with their weights."""
        when = f" at {setting.time!r}" if setting.time else ""
        sources = {DRIFT: self.kin, STARTING: ((STOCK, 0.5**0.5), (self.name, 0.5**0.5))}.get(
            setting.slot.kind
        )
        return {
            f"input {name}{when} {setting.slot.kind} {setting.slot.name}": weight
            for name, weight in sources or [(self.name, 1.0)]
        }

    def clamped(self, model: Model) -> frozenset[str]:
        """The balanced metabolites that are held from time 0."""
        slots = [own.slot for own in self.inputs if isinstance(own, Driver) or not own.time]
        return frozenset(slot.name for slot in slots if slot.kind == "concentration") & {
            *model.balanced,
            *model.medium,
        }

    def scaled(self, kind: str, name: str, fold: float) -> "Condition":
        """The same, with one input `fold` times as high throughout."""
        settings = [
            own._replace(mean=fold * own.mean, sd=fold * own.sd) if own.slot[:2] == (kind, name) else own
            for own in self.settings
        ]
        drivers = [own.scaled(fold) if own.slot[:2] == (kind, name) else own for own in self.drivers]
        at_first = [own.slot[:2] for own in self.inputs if isinstance(own, Driver) or not own.time]
        added = [Setting(Slot(kind, name, True), fold)] * ((kind, name) not in at_first)
        before = self.before and self.before.scaled(kind, name, fold)
        return replace(self, settings=(*added, *settings), drivers=tuple(drivers), before=before)


class Experiment(NamedTuple):
    """A condition that is observed at `times`: finite ones in any order, or else just `STEADY`."""

    condition: Condition
    times: np.ndarray = np.array([STEADY])

    @property
    def is_steady(self) -> bool:
        return bool(np.isinf(self.times[0]))

    def adapting(self, enzymes: Sequence[str]) -> "Experiment":
        """With the inputs by which the `enzymes` differ from the reference's, and a start from the nominal one."""
        condition = self.condition
        if condition.name == REFERENCE:
            return self
        given = dict.fromkeys(own.slot.name for own in condition.inputs if own.slot.kind == "enzyme")
        added = [Setting(Slot(DRIFT, name, False), 0.0, 1.0) for name in ("", *enzymes)]
        added += [
            Setting(Slot(STARTING, own.slot.name, False), 0.0, 1.0)
            for own in condition.settings
            if own.slot.kind == "initial" and own.slot.name in condition.nominal
            if own.mean > 0 and not (own.sd or own.time or self.is_steady)
        ]
        added += [Setting(Slot(GIVEN, name, False), 1.0) for name in given]
        return self._replace(condition=replace(condition, settings=(*added, *condition.settings)))


def scale_problems(kinetics: Kinetics, placed: Iterable[tuple[Slot, str]]) -> Iterator[InputProblem]:
    """Inputs or readings, each with its place, that need a reference value which the model lacks."""
    for (kind, name, relative), place in dict(reversed(list(placed))).items():
        if kind == "flux" and relative and kinetics.flux[name] == 0:
            fault = f"{name} carries no flux at the reference, so a multiple of it says nothing"
            yield InputProblem(place, fault, "Give the flux in the model's units")
        is_level = kind in ("concentration", "initial")
        has_start = any(item.start for item in kinetics.model.metabolites if item.id == name)
        if is_level and relative and not has_start and kinetics.state({}).resting(name) == 0:
            fault = f"{name} is absent at the reference, so a multiple of it says nothing"
            yield InputProblem(place, fault, "Give it in the model's units")
        if is_level and not relative and name in kinetics.concentration.keys() - kinetics.reference.known:
            remedy = f"Give its concentration in the model or in a row for the condition '{REFERENCE}'"
            yield InputProblem(place, f"{name} has no reference concentration to compare with", remedy)


def experiment_problems(model: Model, experiment: Experiment) -> Iterator[InputProblem]:
    condition = experiment.condition
    if experiment.is_steady:
        remedy = "Give the times of the results: in the table, or with --times or --at"
        if model.has_reference and not model.steady:
            yield InputProblem(model.source, "a closed batch has no steady state", remedy)
        if model.events and experiment.times[0] > 0:
            yield InputProblem(model.source, "a steady state would pass over the model's events", remedy)
        for own in [own for own in condition.inputs if isinstance(own, Driver) or own.time][:1]:
            yield InputProblem(own.place, "an input has a time, but a steady state is asked for", remedy)
    for slot, _, _, time, place in condition.settings:
        if time < 0:
            yield InputProblem(place, f"{slot.name} is set before time 0", "Count time from the first change")
    if pools := [own for own in condition.settings if own.slot.kind == "pool"]:
        yield from _pool_problems(model, pools, condition.clamped(model))


def _pool_problems(model: Model, settings: list[Setting], held: frozenset[str]) -> Iterator[InputProblem]:
    free = tuple(name for name in model.balanced if name not in held)
    pools, named = conserved_pools(model.balances(free)), [own.slot.name for own in settings]
    for (_, name, _), total, _, time, place in settings:
        own = [pool for pool in pools if name in free and pool[free.index(name)]]
        if model.growth:
            yield InputProblem(
                place, "a growing cell restores its pools", "Clamp a member, or remove the row"
            )
        elif time > 0:
            remedy = "Set it at time 0, or add to one member with the kind initial"
            yield InputProblem(place, f"the pool of {name} is set after time 0", remedy)
        elif not own:
            clamps = f" while {listing(sorted(held))} is clamped" if held else ""
            yield InputProblem(
                place, f"{name} is in no conserved pool{clamps}", "Use the kind clamp or initial"
            )
        elif len(own) > 1:
            alone = (np.count_nonzero(pools, axis=0) == 1) & np.any(own, axis=0)
            remedy = f"Name a member of just one, such as {listing(np.array(free)[alone])}"
            yield InputProblem(place, f"{name} is in {len(own)} conserved pools", remedy)
        elif (first := next(n for n in named if n in free and own[0][free.index(n)])) != name:
            yield InputProblem(place, f"{name} is in the same pool as {first}", "Set its total in one row")
        if total <= 0:
            yield InputProblem(place, "a pool cannot be empty", "Give a positive multiple of the reference's")


def volume_problems(model: Model, experiments: Sequence[Experiment]) -> Iterator[InputProblem]:
    """Fluxes per gDW and concentrations per litre say nothing of time unless the cells' volume is known."""
    if model.cell_volume is None:
        names = [*model.balanced[:1]] * any(not own.is_steady for own in experiments)
        names += [*model.medium[:1]] * any(
            not own.is_steady or own.condition.is_chemostat for own in experiments
        )
        if any(
            not isclose(model.capacity(name), replace(model, cell_volume=1.0).capacity(name))
            for name in names
        ):
            fault = f"a flux in {model.units.rate} cannot be turned into a change of concentration"
            yield InputProblem(model.place("cell_volume"), fault, "Give cell_volume in mL per gDW, such as 2")
