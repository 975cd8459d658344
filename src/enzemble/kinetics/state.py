"""A model at one moment: its concentrations, what a condition sets, and all that follows from those."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from enzemble.kinetics.reference import Reference
from enzemble.lanes.graph import Value, largest
from enzemble.model.declarations import BIOMASS, FEED
from enzemble.model.model import Reaction


class Slot(NamedTuple):
    """An input or an output: a kind of measurement, and whether it is a multiple of the reference's.

    An input is the sum of its relative and its absolute slot, so a condition sets the one that it does not use
    to zero. A clamp is the kind `concentration`. The kind `error` is the stated sd of an observable.
    """

    kind: str
    name: str
    relative: bool


TIME = Slot("time", "", False)
THROUGHPUT = Slot("throughput", "", True)  # the largest flux
# Kinds of input: an enzyme's standard normal, or with no name that of them all; and 1 where its level is given.
DRIFT, GIVEN = "adaptation", "given"
STARTING = "error of the start"  # a kind of input: the standard normal of a starting amount
ACTIVITY = "activity"  # a kind of input: a factor on one reaction's rate
UNADAPTED = "unadapted"  # a kind of output: the rate at the same concentrations, had no enzyme adapted


class State(dict[str, Value]):
    """Maps each metabolite to x, its concentration over its scale. One that is not given is as `inputs` set it.

    `law` gives a reaction's rate at the state's level of its enzyme. A cell that `has_settled` has had time to adapt.
    """

    def __init__(
        self,
        reference: Reference,
        law: Callable[["State", Reaction], Value],
        x: Mapping[str, Value],
        inputs: Mapping[Slot, Value],
        has_settled: bool = False,
    ) -> None:
        super().__init__(x)
        self.has_settled = has_settled
        self.reference, self.model, self.inputs, self._law = reference, reference.model, inputs, law
        self._rates: dict[str, Value] = {}
        self._values: dict[str, Value] = {}

    def __missing__(self, name: str) -> Value:
        return self.setdefault(name, self.level("concentration", name))

    def input(self, kind: str, name: str, at_reference: Value, unit: Value = 1.0) -> Value:
        """What the condition sets, in multiples of `unit`."""
        relative, absolute = (self.inputs.get(Slot(kind, name, form), float(form)) for form in (True, False))
        return relative * at_reference + (absolute * (1 / unit) if absolute != 0 else 0.0)

    def level(self, kind: str, name: str) -> Value:
        """The x that the condition holds a metabolite at, or starts it from if `kind` is `initial`."""
        return self.input(kind, name, self.resting(name), self.reference.scale(name))

    def resting(self, name: str) -> Value:
        """The x of a metabolite that the condition leaves alone."""
        index = self.model.metabolite_index.get(name)
        if index is not None and (start := self.model.metabolites[index].start):
            return self.evaluate(start) * (1 / self.reference.scale(name))
        return self.reference.level.get(name, 1.0)

    def rate(self, name: str) -> Value:
        if name not in self._rates:
            rate = self._law(self, self.model.reactions[self.model.reaction_index[name]])
            self._rates[name] = self.input("flux", name, rate)
        return self._rates[name]

    def rates(self) -> dict[str, Value]:
        return {name: self.rate(name) for name in self.model.reaction_index}

    def evaluate(self, text: str) -> Value:
        formula = self.model.formula(text)
        return formula.evaluate(
            {name: self.value(name) for name in formula.names}, self.inputs.get(TIME, 0.0)
        )

    def value(self, name: str) -> Value:
        """What a name stands for in a formula."""
        if name not in self._values:
            self._values[name] = self._value(name)
        return self._values[name]

    def _value(self, name: str) -> Value:
        model, reference = self.model, self.reference
        if name in model.metabolite_index and name in model.definitions:
            return self.input("concentration", name, self.evaluate(model.definitions[name]))
        if name in model.metabolite_index or (name == BIOMASS and model.medium):
            return self[name] * reference.scale(name)
        if name in reference.named:
            return self.input("parameter", name, reference.named[name])
        if name in model.culture_names:
            fed = name.removeprefix(FEED)
            usual = self.resting(fed) * reference.scale(fed) if fed in model.medium else 0.0
            return self.input("parameter", name, usual)
        is_rate = (
            name in model.reaction_index
            and model.definitions.get(name) == model.reactions[model.reaction_index[name]].rate
        )
        return self.rate(name) if is_rate else self.evaluate(model.definitions[name])

    def output(self, slot: Slot) -> Value:
        kind, name, relative = slot
        if kind == "flux":
            return self.rate(name) * (1 / self.reference.flux[name]) if relative else self.rate(name)
        if slot == THROUGHPUT:
            now, before = (largest(map(abs, own.values())) for own in (self.rates(), self.reference.flux))
            return now * (1 / before)
        if kind == UNADAPTED:
            inputs = {slot: value for slot, value in self.inputs.items() if slot.kind != DRIFT}
            return State(self.reference, self._law, self, inputs).rate(name)
        if kind == "error":
            return self.evaluate(next(item.error or "" for item in self.model.observables if item.id == name))
        if kind == "observable" and relative:
            return self.value(name) * (1 / State(self.reference, self._law, {}, {}).value(name))
        if relative:  # of its scale, where the reference has none
            return self[name] * (1 / resting if (resting := self.resting(name)) != 0 else 1.0)
        return self.value(name)
