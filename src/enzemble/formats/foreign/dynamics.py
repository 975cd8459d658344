"""A kinetic SBML model with time held at 0 and no events, and its values and slopes at a steady state."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import isfinite, nan
from typing import Any, TypeAlias

import numpy as np

from enzemble.errors import InputError, InputProblem, listing
from enzemble.formats.foreign.sbml.description import Description, Math, formula_of
from enzemble.formats.foreign.sbml.values import assign, in_order, initial_values
from enzemble.formats.kept.laws import KeptLaws
from enzemble.model.formula import name_text, substituted

MAX_VARIABLES = 1_000
NUDGE = 1e-4
REMEDY = "Give the reference fluxes in a file with --fluxes, or use --fluxes none"
UNDEFINED = "is infinite or undefined, as from a division by zero or a missing value"

Settle: TypeAlias = Callable[[Description], "Dynamics"]


class Dynamics:
    """`model` can be simulated. In it the `ends` are held: species that are only made, and that nothing reads.

    `values` has every id's, at first at the start and then where `move_to` puts them.
    """

    def __init__(self, description: Description) -> None:
        self.description = description
        # At a steady state the past equals the present, and the reference is the state before any event.
        if lacking := [
            item.problem for item in description.unsupported if item.feature not in ("delay", "event")
        ]:
            raise InputError(*(InputProblem(p.place, p.fault, f"{p.remedy}. {REMEDY}") for p in lacking))
        self.ends = _end_products(description)
        balanced = [
            key for key, item in description.species.items() if item.balanced and key not in self.ends
        ]
        if len(variables := [*balanced, *description.rate_rules]) > MAX_VARIABLES:
            raise self.failure(f"it has more than {MAX_VARIABLES:,} variables")
        try:
            self.values = initial_values(description)
            self._check_start(variables)
            self._assigned = in_order(description.assigned, description.path)
            self._laws = KeptLaws(_at_rest(description, self.ends))
            self.model = self._laws.model([])
        except InputError as error:
            raise self.failure(error.problems[0].fault) from None

    def _check_start(self, variables: list[str]) -> None:
        if unknown := [key for key in variables if not isfinite(self.values[key])]:
            raise InputError.at("", f"{listing(unknown)} has no initial value", "")
        if undefined := [key for key in self.description.reactions if not isfinite(self.values[key])]:
            raise InputError.at("", f"the rate of {listing(undefined)} {UNDEFINED}", "")

    def failure(self, cause: str) -> InputError:
        return InputError.at(self.description.path, f"no steady state was found: {cause}", REMEDY)

    def move_to(self, known: Mapping[str, Any]) -> None:
        """`known` has the metabolites and parameters of the `model`."""
        found = dict(known)
        self.values |= {
            key: np.float64(self.model.evaluate(self._laws.symbols.now(name_text(key)), found))
            for key, value in self.values.items()
            if isfinite(value)
        }

    def elasticities(self, reaction: str) -> dict[str, float]:
        """d ln|rate| / d ln(species), for the species that the law reads itself or through other formulas."""
        species, assigned = self.description.species, self.description.assigned
        pending, read = {reaction}, set()
        while pending:
            read.add(name := pending.pop())
            if name in assigned and name not in species:
                pending |= set(formula_of(assigned[name]).names) - read
        nudged = sorted(read & species.keys())
        factors = 1 + NUDGE * np.eye(len(nudged))
        values = self.values | {key: self.values[key] * row for key, row in zip(nudged, factors, strict=True)}
        assign({key: f for key, f in self._assigned.items() if key in read and key not in species}, values)
        rate = self.values[reaction]
        return {
            key: (values[reaction][i] / rate - 1) / NUDGE if rate else nan for i, key in enumerate(nudged)
        }


def _end_products(description: Description) -> list[str]:
    """They would pile up without changing anything."""
    maths: list[Math] = [*description.assigned.values(), *description.rate_rules.values()]
    used = set()
    for reaction in description.reactions.values():
        net: dict[str, float] = {}
        for sign, side in ((-1, reaction.reactants), (1, reaction.products)):
            for key, count in side:
                maths.append(count)
                net[key] = net.get(key, 0.0) + sign * (1.0 if isinstance(count, str) else count)
        used |= {key for key, count in net.items() if count < 0}
    used |= {name for math in maths for name in formula_of(math).names}
    return [key for key, item in description.species.items() if item.balanced and key not in used]


def _at_rest(description: Description, held: list[str]) -> Description:
    def frozen(math: Any) -> Any:
        return substituted(math, name_text, time="0") if isinstance(math, str) else math

    def side(terms: tuple[tuple[str, Math], ...]) -> tuple[tuple[str, Math], ...]:
        return tuple((key, frozen(count)) for key, count in terms)

    return replace(
        description,
        species=dict(description.species)
        | {key: replace(description.species[key], balanced=False) for key in held},
        reactions={
            key: replace(
                item, reactants=side(item.reactants), products=side(item.products), law=frozen(item.law)
            )
            for key, item in description.reactions.items()
        },
        assignment_rules={key: frozen(text) for key, text in description.assignment_rules.items()},
        rate_rules={key: frozen(text) for key, text in description.rate_rules.items()},
        events=(),
        unsupported=(),
    )
