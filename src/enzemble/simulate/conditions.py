"""What an experiment sets, and when it is observed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

import numpy as np

from enzemble.errors import InputProblem, listing
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.simulate.balances import Slot
from enzemble.thermo.pools import conserved_pools

STEADY = inf  # the time at which a steady state is observed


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
    """`settings` are in order of time. Conditions of one `name` share the errors of their inputs."""

    name: str
    settings: tuple[Setting, ...] = ()
    drivers: tuple[Driver, ...] = ()

    @property
    def inputs(self) -> list[Setting | Driver]:
        return [*self.settings, *self.drivers]

    @property
    def changes(self) -> np.ndarray:
        """Time 0, and the times at which something is set."""
        return np.unique([0.0, *(setting.time for setting in self.settings)])

    def clamped(self, model: Model) -> frozenset[str]:
        """The balanced metabolites that are held from time 0."""
        slots = [own.slot for own in self.inputs if isinstance(own, Driver) or not own.time]
        return frozenset(slot.name for slot in slots if slot.kind == "concentration") & set(model.balanced)

    def scaled(self, kind: str, name: str, fold: float) -> "Condition":
        """The same, with one input `fold` times as high throughout."""
        settings = [
            own._replace(mean=fold * own.mean, sd=fold * own.sd) if own.slot[:2] == (kind, name) else own
            for own in self.settings
        ]
        drivers = [own.scaled(fold) if own.slot[:2] == (kind, name) else own for own in self.drivers]
        at_first = [own.slot[:2] for own in self.inputs if isinstance(own, Driver) or not own.time]
        added = [Setting(Slot(kind, name, True), fold)] * ((kind, name) not in at_first)
        return replace(self, settings=(*added, *settings), drivers=tuple(drivers))


class Experiment(NamedTuple):
    """A condition that is observed at `times`: finite ones in any order, or else just `STEADY`."""

    condition: Condition
    times: np.ndarray = np.array([STEADY])

    @property
    def is_steady(self) -> bool:
        return bool(self.times[0] == STEADY)


def scale_problems(kinetics: Kinetics, placed: Iterable[tuple[Slot, str]]) -> Iterator[InputProblem]:
    """Inputs or readings, each with its place, that need a reference value which the model lacks."""
    for (kind, name, relative), place in dict(reversed(list(placed))).items():
        if kind == "flux" and relative and kinetics.flux[name] == 0:
            fault = f"{name} carries no flux at the reference, so a multiple of it says nothing"
            yield InputProblem(place, fault, "Give the flux in the model's units")
        if kind in ("concentration", "initial") and not relative and name not in kinetics.reference.known:
            remedy = f"Give its concentration in the model or in a row for the condition '{REFERENCE}'"
            yield InputProblem(place, f"{name} has no reference concentration to compare with", remedy)


def experiment_problems(model: Model, experiment: Experiment) -> Iterator[InputProblem]:
    condition = experiment.condition
    if experiment.is_steady:
        remedy = "Give the times of the results: in the table, or with --times or --at"
        if not model.steady:
            yield InputProblem(model.source, "a closed batch has no steady state", remedy)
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
        if time > 0:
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
