"""Draws of the rates that a state determines: in a time course, at a steady state, and at the reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from enzemble.errors import InputError
from enzemble.model.formula import parse_formula
from enzemble.regulation_analysis.courses import SmoothedCourse, Values
from enzemble.regulation_analysis.equations import RateBalances, Row, Terms, net_name
from enzemble.regulation_analysis.observations import Observations

Sides = dict[Row, np.ndarray]  # the right-hand side of each row: times by draws
CONFLICT = 4.0  # standard deviations
ROUNDING = 1e-6
AT_REST = np.zeros((1, 1), np.float32)


@dataclass(frozen=True, eq=False)
class Rates:
    """`draws` is rates by times by draws. Each of `terms` maps reactions to their coefficients in that rate."""

    terms: list[Terms]
    draws: np.ndarray

    @property
    def names(self) -> list[str]:
        return [net_name(terms) for terms in self.terms]


@dataclass(frozen=True, eq=False)
class State:
    values: Values
    rates: Rates


class Solver:
    """Solves states of one model. `conflicts` collects the rows that disagree with the others."""

    def __init__(self, observations: Observations, draws: int) -> None:
        self.model, self.seen, self.draws = observations.model, observations, draws
        self.laws = {r.id: parse_formula(r.rate) for r in self.model.reactions if r.rate is not None}
        self.conflicts: dict[Row, None] = {}
        self._equations: dict[tuple[tuple[Row, ...], ...], RateBalances] = {}

    def sides(self, values: Values, derivatives: Mapping[str, np.ndarray], reference: Values) -> Sides:
        """Inputs that `values` leaves out stay at the reference. A known rate scales with its measured enzyme."""
        inputs = {key: value for key, value in reference.items() if self.seen.is_input(key)}
        usable = {key: value for key, value in (inputs | values).items() if key not in self.seen.unscaled}
        amounts = {name: value for (kind, name), value in usable.items() if kind == "concentration"}
        sides = {}
        for reaction in self.model.reactions:
            flux, law = ("flux", reaction.id), self.laws.get(reaction.id)
            if flux in usable:
                sides[flux] = usable[flux] * (
                    1 if flux in values else _fold(values, reference, reaction.enzyme)
                )
            if law and all(name in amounts for name in law.names):
                with np.errstate(all="ignore"):
                    rate = law.evaluate(
                        {name: np.maximum(amounts[name], 1e-30, dtype=float) for name in law.names}
                    )
                    rate = np.array(rate * _fold(values, reference, reaction.enzyme), np.float32, ndmin=2)
                if not np.isfinite(rate).all():
                    fault = "is infinite or undefined at concentrations that the data allow"
                    raise InputError.at(
                        self.model.place(f"reactions.{reaction.id}.rate"), fault, "Correct it, or remove it"
                    )
                sides["law", reaction.id] = rate
        return sides | {("balance", name): slope for name, slope in derivatives.items()}

    def equations(self, sides: Sides, spare: Sides | None = None) -> RateBalances:
        key = tuple(sides), tuple(spare or ())
        if key not in self._equations:
            self._equations[key] = RateBalances(self.model, *key)
        return self._equations[key]

    def solve(self, targets: Sequence[Terms], times: int, sides: Sides, spare: Sides | None = None) -> Rates:
        """A target that is not determined is NaN."""
        equations = self.equations(sides, spare)
        candidates = [*sides.values(), *(spare or {}).values()]
        b = np.empty((len(equations.rows), times, self.draws), np.float32)
        for row, i in zip(b, equations.kept, strict=True):
            row[...] = candidates[i]
        reconciled, misfit = equations.reconcile(b.swapaxes(0, 1))
        self.conflicts |= {
            equations.rows[i]: None for i in np.flatnonzero((misfit > CONFLICT).mean(axis=0) > 0.1)
        }
        weights = equations.weights(targets).astype(np.float32)
        draws = np.tensordot(weights, reconciled.swapaxes(0, 1), 1)
        if times == 1:  # exact rates that cancel must not leave a positive rounding error
            draws[np.abs(draws) < ROUNDING * np.tensordot(np.abs(weights), np.abs(b), 1)] = 0
        draws[~equations.determines(targets)] = np.nan
        return Rates(list(targets), draws)

    def starting_sides(self, course: SmoothedCourse) -> Sides:
        return self.sides(course.values(np.zeros(1)), course.derivative(np.zeros(1)), course.reference)

    def at_rest(self, values: Values, reference: Values, clamped: Sequence[str] = ()) -> Sides:
        """A steady state, at which unmeasured metabolites are balanced too."""
        return self.sides(
            values, {name: AT_REST for name in self.model.balanced if name not in clamped}, reference
        )

    def reference_sides(self, condition: str, reference: Values, fitted: Sides) -> tuple[Sides, Sides]:
        """The rows of the reference, and spare ones for what those leave open.

        A condition's own reference outranks the shared fluxes, which outrank the rows `fitted` at time 0.
        """
        sides = self.at_rest(reference, reference, () if self.model.steady else self.model.balanced)
        fitted = {row: side for row, side in fitted.items() if row not in sides}
        own = self.seen.before.get(condition, {})
        shared = [row for row in sides if own and row[0] == "flux" and row not in own]
        return sides, {row: sides.pop(row) for row in shared} | fitted


def _fold(values: Values, reference: Values, enzyme: str) -> np.ndarray | float:
    for key in (("active_enzyme", enzyme), ("enzyme", enzyme)):
        if key in values and key in reference:
            with np.errstate(all="ignore"):
                return values[key] / reference[key]
    return 1.0
