"""What the ids of an SBML model stand for in a model file, where a metabolite is always a concentration."""

from collections.abc import Collection
from math import inf, isfinite, isnan

from enzemble.formats.foreign.sbml.description import Description, Math, Species, formula_of
from enzemble.formats.foreign.sbml.mathml import ATOM, number
from enzemble.formats.foreign.sbml.values import in_order, initial_values
from enzemble.model.declarations import MEDIUM
from enzemble.model.formula import TIME, factors, name_text, quotient, substituted


class Symbols:
    """The parameters that are `free` may take other values than the source's.

    `volumes` are the compartments whose size is a fixed number, with the `first` at their head. A species in any
    other is followed by its amount, in a first compartment of volume 1. `starts` are formulas for values at time 0.
    """

    def __init__(self, description: Description, free: Collection[str]) -> None:
        self.description, self.values = description, initial_values(description)
        self.taken = {*description.initial, *description.reactions, *free, TIME, MEDIUM}
        self._renamed = {key: self.fresh(key) for key in (TIME, MEDIUM) if key in description.initial}
        self.driven = {*description.rate_rules, *(key for e in description.events for key in e.assignments)}
        self.starts: dict[str, str] = {}
        self._start_of: dict[str, str] = {}
        changing = {*self.driven, *description.assignment_rules}
        sizes = {
            key: item.initial
            for key, item in description.compartments.items()
            if not isinstance(item.initial, str) and key not in {*changing, *free} and 0 < item.initial < inf
        }
        self.volumes = {
            key: size
            for key, size in sizes.items()
            if size == 1 or not description.compartments[key].is_point
        }
        homes = [item.compartment for item in description.species.values() if item.balanced]
        homes = homes or [item.compartment for item in description.species.values()]
        is_plain = all(item.compartment in self.volumes for item in description.species.values())
        self.first = max(homes, key=homes.count) if homes and is_plain else self.fresh("unit_volume")
        self.volumes = {self.first: self.volumes.get(self.first, 1.0)} | self.volumes
        self.amounts = {
            key: self.fresh(f"{key}_amount")
            for key, item in description.species.items()
            if item.compartment not in self.volumes
            and self.size(item) != "1"
            and key not in description.assignment_rules
            and (item.is_amount or key not in description.rate_rules)
        }
        self._is_changing = {*changing, *description.species, *description.reactions}
        for key, formula in in_order(description.initial, description.path).items():
            if formula.reads_time or self._is_changing.intersection(formula.names):
                self._is_changing.add(key)

    def fresh(self, name: str) -> str:
        """`name`, or one like it that nothing has."""
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def name(self, key: str) -> str:
        return self._renamed.get(key, key)

    def variable(self, key: str) -> str:
        """The metabolite that holds the state of an id."""
        return self.amounts.get(key) or self.name(key)

    def size(self, species: Species) -> str:
        """What a species' amount is divided by, as SBML's math."""
        return (
            "1"
            if self.description.compartments[species.compartment].is_point
            else name_text(species.compartment)
        )

    def now(self, math: Math) -> str:
        """SBML's `math` as a formula of the model."""
        return substituted(text_of(math), self._meaning)

    def at_start(self, math: Math) -> str:
        """Its value at time 0, as a formula of parameters."""
        return substituted(text_of(math), self._start, time="0")

    def per_volume(self, math: str) -> str:
        """SBML's `math` for an amount per time, as a rate."""
        if (bare := quotient(math, self.first)) is not None:
            return self.now(bare)
        return self.now(math if self.volumes[self.first] == 1 else over(math, name_text(self.first)))

    def _meaning(self, key: str) -> str:
        own, species = name_text(self.variable(key)), self.description.species.get(key)
        if key in self.description.reactions and self.volumes[self.first] != 1:
            return f"({own} * {name_text(self.name(self.first))})"
        if species and species.is_amount and key not in self.amounts and self.size(species) != "1":
            return f"({own} * {name_text(self.name(species.compartment))})"
        return own if species and species.is_amount else name_text(self.name(key))

    def _start(self, key: str) -> str:
        if key not in self._is_changing:
            return name_text(self.name(key))
        math = self.description.initial.get(key, 0.0)
        if not isinstance(math, str) and isfinite(math):
            return number(math).within(ATOM)
        if key not in self._start_of:
            name = self._start_of[key] = self.fresh(f"{key}_initial")
            self.starts[name] = self.at_start(math)
        return name_text(self._start_of[key])


def text_of(math: Math) -> str:
    return math if isinstance(math, str) else number(math).text


def is_missing(math: Math) -> bool:
    return not isinstance(math, str) and isnan(math)


def times(first: str, second: str) -> str:
    return second if first == "1" else first if second == "1" else f"{_factor(first)} * {_factor(second)}"


def over(top: str, bottom: str) -> str:
    if bottom == "1":
        return top
    (name,) = formula_of(bottom).names
    return quotient(top, name) or f"{_factor(top)} / {bottom}"


def _factor(text: str) -> str:
    return text if factors(text) else f"({text})"
