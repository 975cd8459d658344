"""Draws of the rates that a state determines: in a time course, at a steady state, and at the reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enzemble.regulation_analysis.courses import SmoothedCourse
from enzemble.regulation_analysis.culture import CELLS, FLOW, growth_rate, specific_rates
from enzemble.regulation_analysis.equations import RateBalances, Row, Terms, net_name
from enzemble.regulation_analysis.laws import KnownLaws
from enzemble.regulation_analysis.observations import Observations, Values

Sides = dict[Row, np.ndarray]  # the right-hand side of each row: times by draws
CONFLICT = 4.0  # standard deviations
ROUNDING = 1e-6
START = np.zeros(1)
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
        self.laws = KnownLaws(self.model)
        self.guessed_growth = False
        self.conflicts: dict[Row, None] = {}
        self._equations: dict[tuple[tuple[Row, ...], ...], RateBalances] = {}

    def sides(self, values: Values, slopes: Values, reference: Values, times: np.ndarray | None) -> Sides:
        """Inputs that `values` leaves out stay at the reference. A known rate scales with its measured enzyme.

        `times` is None at a steady state.
        """
        model = self.model
        usable = self._usable(values, reference)
        folds = {r.id: _fold(values, reference, r.enzyme) for r in model.reactions if r.rate or r.is_fixed}
        laws, sides = self.laws.rates(usable, folds, times), {}
        for reaction in model.reactions:
            if (flux := ("flux", reaction.id)) in usable:
                sides[flux] = usable[flux] * (1 if flux in values else folds[reaction.id])
            if reaction.id in laws:
                sides["law", reaction.id] = laws[reaction.id]
        growth = self.growth(values, slopes, reference)
        if growth is not None and model.growth:
            sides["growth", model.growth.id] = growth
        if CELLS in slopes and CELLS in usable:
            sides |= {("vessel", name): rate for name, rate in specific_rates(model, usable, slopes).items()}
        inside = [name for name in model.balanced if ("concentration", name) in slopes]
        sides |= {("balance", name): model.capacity(name) * slopes["concentration", name] for name in inside}
        if growth is None and model.growth is None:
            return sides
        # Growth dilutes what a cell holds beyond the reference's, which the biomass equation includes.
        excess = {
            ("balance", name): model.capacity(name) * (usable[key] - reference[key])
            for name in inside
            if (key := ("concentration", name)) in usable
            and key in reference
            and usable[key] is not reference[key]
        }
        if excess and growth is None:
            growth = self._implied_growth(sides, excess, reference)
        return sides | {row: sides[row] + growth * amount for row, amount in excess.items()}

    def _usable(self, values: Values, reference: Values) -> Values:
        inputs = {key: value for key, value in reference.items() if self.seen.is_input(key)}
        return {key: value for key, value in (inputs | values).items() if key not in self.seen.unscaled}

    def growth(self, values: Values, slopes: Values, reference: Values) -> np.ndarray | None:
        """The growth rate that the biomass shows."""
        return growth_rate(reference | values, slopes) if CELLS in slopes else None

    def _implied_growth(self, sides: Sides, excess: Sides, reference: Values) -> np.ndarray:
        """The rate of the growth reaction, which is w·(b + μ·excess); or else the reference's."""
        assert self.model.growth
        name, equations = self.model.growth.id, self.equations(sides)
        if not equations.determines([{name: 1.0}])[0]:
            self.guessed_growth = True
            return reference.get(("flux", name), AT_REST)
        weights = dict(zip(equations.rows, equations.weights([{name: 1.0}])[0], strict=True))
        direct, diluted = (
            sum((weights[row] * side for row, side in part.items()), AT_REST) for part in (sides, excess)
        )
        return direct / (1 - diluted)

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
        return self.sides(course.values(START), course.derivative(START), course.reference, START)

    def at_rest(
        self, values: Values, reference: Values, clamped: Sequence[str] = (), times: np.ndarray | None = None
    ) -> Sides:
        """A steady state, at which unmeasured metabolites are balanced too."""
        slopes = {("concentration", name): AT_REST for name in self.model.balanced if name not in clamped}
        vessel = self.steady_vessel(values, reference)
        medium = {
            key: value for key, value in reference.items() if self.seen.is_in_vessel(key) and not vessel
        }
        return self.sides(medium | values, slopes | vessel, reference, times)

    def steady_vessel(self, values: Values, reference: Values) -> Values:
        """The slopes of a chemostat, which is steady itself. Any other vessel is what a steady state is given."""
        if not (reference | values).get(FLOW, AT_REST).any():
            return {}
        known = (key for key in values if self.seen.is_in_vessel(key) and key not in self.seen.unscaled)
        return dict.fromkeys(known, AT_REST)

    def reference_sides(self, condition: str, reference: Values, fitted: Sides) -> tuple[Sides, Sides]:
        """The rows of the reference, and spare ones for what those leave open.

        A condition's own reference outranks the shared fluxes, which outrank the rows `fitted` at time 0.
        """
        if self.model.steady:
            sides = self.at_rest(reference, reference, (), START)
        else:
            sides = self.sides(reference, {}, reference, START)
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
