"""What an SBML model says, with nothing left to defaults, scopes or levels.

All ids share one namespace. Math is text for `formula_of`, in which an id stands for what it does in SBML:
a compartment for its size, a reaction for its rate in extent per time, and a species for its concentration,
or for its amount if it `is_amount`. Numbers are in the file's own units, which SBML never converts.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from enzemble.errors import InputProblem
from enzemble.model.formula import EVERYTHING, Formula, parse_formula

Math = float | str  # a value that the file does not give is NaN
Feature = Literal["algebraic rule", "delay", "event", "fast reaction", "formula"]


def formula_of(math: Math, place: str = "formula") -> Formula:
    return parse_formula(math, place, EVERYTHING) if isinstance(math, str) else Formula((math,))


@dataclass(frozen=True)
class Unit:
    """`size` is in moles, litres or seconds. It is None for no unit, or one of another kind, such as an area."""

    name: str = ""
    size: float | None = None


@dataclass(frozen=True)
class Compartment:
    """`initial` is its size at time 0, which is 1 where the file gives none. A point holds only amounts."""

    id: str
    name: str
    initial: Math
    unit: Unit
    is_point: bool = False


@dataclass(frozen=True)
class Species:
    """`initial` is the value of its id at time 0, and `unit` that of its amount.

    If it is `balanced`, each reaction changes its amount by rate × stoichiometry × `conversion_factor`.
    If it is not and has no rule, its amount stays as it is, even where its compartment's size changes.
    `identities` are the (database, accession) entries that say which compound it is, surest first.
    """

    id: str
    name: str
    compartment: str
    initial: Math
    is_amount: bool
    unit: Unit
    balanced: bool
    conversion_factor: Math
    identities: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Parameter:
    """Also a named stoichiometry, or a reaction's own parameter, which has the id `<reaction>_<name>`."""

    id: str
    name: str
    initial: Math


@dataclass(frozen=True)
class Reaction:
    """The sides list (species, stoichiometry) as written, and `modifiers` (species, SBO term or -1)."""

    id: str
    name: str
    reactants: tuple[tuple[str, Math], ...]
    products: tuple[tuple[str, Math], ...]
    modifiers: tuple[tuple[str, int], ...]
    reversible: bool
    law: str | None


@dataclass(frozen=True)
class Event:
    """At `time`, if `condition` holds, all `assignments` are evaluated and then made.

    `time` and `condition` read only values that never change. One that `is_later` comes just after `time`.
    Events at one time happen in turn.
    """

    id: str
    time: str
    condition: str
    assignments: Mapping[str, str]
    is_later: bool = False


@dataclass(frozen=True)
class Unsupported:
    """What a description lacks. A delayed value is written as the present one, and a bad formula as `nan`."""

    feature: Feature
    problem: InputProblem


@dataclass(frozen=True)
class Description:
    """An `initial` includes any initial assignment. An assignment rule overrides it, at time 0 too.

    A simulation is right only if nothing is `unsupported`.
    """

    path: str
    name: str
    time_unit: Unit
    compartments: Mapping[str, Compartment]
    species: Mapping[str, Species]
    parameters: Mapping[str, Parameter]
    reactions: Mapping[str, Reaction]
    assignment_rules: Mapping[str, str]
    rate_rules: Mapping[str, str]
    events: tuple[Event, ...]
    unsupported: tuple[Unsupported, ...]

    @property
    def assigned(self) -> dict[str, str]:
        """The formulas that hold at all times: assignment rules, and the rates of reactions."""
        laws = {key: item.law for key, item in self.reactions.items() if item.law is not None}
        return {**self.assignment_rules, **laws}

    @property
    def initial(self) -> dict[str, Math]:
        """Every id's value at time 0, in terms of the others'."""
        tables = (self.compartments, self.parameters, self.species)
        return {**{key: item.initial for table in tables for key, item in table.items()}, **self.assigned}
