"""What known rate laws determine where their concentrations or parameters are uncertain.

A law v = f(c) is not linear, so the polytope cannot hold it. Each law instead determines one quantity, the least
well known of those that it ties together: its flux, or else a parameter or a concentration. The polytope holds a
nominal state, in which these stand at central values. `Derived.settle` moves each to its true value, along a direction
that keeps the linear equations. Whatever was claimed of a quantity that moves becomes a condition on the draw: a
bound as it is, and a measurement by rejection sampling (Robert & Casella 2004, section 2.3).
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.lanes.graph import Value, dot, maximum, minimum, normal_to_exponential, total, where_positive
from enzemble.model.quantity import Quantity
from enzemble.polytope.elimination import null_space
from enzemble.polytope.polytope import reach
from enzemble.polytope.system import System
from enzemble.thermo.claims import Claim, Claims
from enzemble.thermo.known_rates import KnownRate, name_of, trial_levels

BISECTIONS = 30
ACCEPTANCE = "known rates"  # the label of the normal by which measurements accept a draw
Logs = Mapping[int, Value]


class Shift(NamedTuple):
    """Moves of the variables `drivers` from their `centres`, which the others follow along `basis[n, k]`."""

    claims: Claims
    drivers: list[int]
    centres: np.ndarray
    basis: np.ndarray

    @property
    def moved(self) -> list[int]:
        return np.flatnonzero(self.basis.any(axis=1)).tolist()

    @property
    def nominal(self) -> System:
        """The claims on the state before the move: those on whatever moves are flat, and widened by its reach."""
        system, plausible, moved = self.claims.system, self.claims.plausible, self.moved
        low, high, sd = system.low.copy(), system.high.copy(), system.sd.copy()
        ends = plausible.low[self.drivers] - self.centres, plausible.high[self.drivers] - self.centres
        low[moved] = plausible.low[moved] - reach(self.basis[moved], *ends)
        high[moved] = plausible.high[moved] + reach(-self.basis[moved], *ends)
        low[self.drivers] = high[self.drivers] = self.centres
        sd[moved] = np.inf
        return replace(system, low=low, high=high, sd=sd)

    def apply(self, nominal: Sequence[Value], targets: Sequence[Value]) -> list[Value]:
        """The variables, with the drivers at `targets`."""
        steps = [target - centre for target, centre in zip(targets, self.centres.tolist(), strict=True)]
        values = list(nominal)
        for i in self.moved:
            values[i] = values[i] + dot(self.basis[i].tolist(), steps)
        for i, target in zip(self.drivers, targets, strict=True):
            values[i] = target
        return values

    def slacks(self, values: Sequence[Value]) -> Iterator[Value]:
        """How far each variable that moved is inside its bounds."""
        system = self.claims.system
        for i in self.moved:
            if np.isfinite(low := float(system.low[i])):
                yield values[i] - low
            if np.isfinite(high := float(system.high[i])):
                yield high - values[i]

    def residuals(self, values: Sequence[Value]) -> list[Value]:
        """The standardised residual of each measured variable that moved."""
        mean, sd = self.claims.system.mean.tolist(), self.claims.system.sd.tolist()
        return [(values[i] - mean[i]) / sd[i] for i in self.moved if np.isfinite(sd[i])]


class Roles:
    """Which of the uncertain laws `lead` their flux, and which are `solved` for a parameter or concentration.

    Fluxes are expressed in the best known among them; a law leads if it is one of those. `first` take precedence.
    """

    def __init__(self, fluxes: Claims, laws: Sequence[KnownRate], first: Sequence[KnownRate] = ()) -> None:
        self.laws = [law for law in laws if law.uncertain]
        system = fluxes.system
        width, able = system.width.copy(), []
        for law in self.laws:
            # A reach spans 8 sd of a measured concentration, where a measured flux's width is 4.
            spread = (law.reach.high - law.reach.low) / 2 * (1e-9 if law in first else 1)
            if 0 < spread < width[law.index]:
                width[law.index] = spread
                able.append(law)
        basis, free = null_space(fluxes.equations, np.argsort(-width, kind="stable"))
        self.lead = [law for law in able if law.index in free]
        self.solved = [law for law in self.laws if law not in self.lead]
        drivers = [law.index for law in self.lead]
        centres = np.array([law(law.central) for law in self.lead], dtype=float)
        self.shift = Shift(fluxes, drivers, centres, basis[:, np.searchsorted(free, drivers).astype(int)])
        self.central = {i: value for law in self.laws for i, value in law.central.items()}
        values, is_set = np.where(width == 0, system.low, 0.0), width == 0
        values[drivers], is_set[drivers] = centres, True
        # The nominal fluxes that are the same in every draw, and NaN for the rest.
        self.constant = np.where(basis[:, ~is_set[free]].any(axis=1), np.nan, basis @ values[free])

    def _leaders(self, law: KnownRate) -> list[tuple[KnownRate, float, float]]:
        found = zip(self.lead, self.shift.basis[law.index].tolist(), self.shift.centres.tolist(), strict=True)
        return [(other, weight, centre) for other, weight, centre in found if weight]

    def unknowns(self, law: KnownRate) -> set[Claim]:
        """The uncertain quantities in a law, or in those that lead its flux."""
        return {*law.uncertain, *(claim for other, *_ in self._leaders(law) for claim in other.uncertain)}

    def gap(self, law: KnownRate, flux: Value, logs: Logs, variable: int, value: Value) -> Value:
        """A law less its flux, whose nominal value is `flux`, with one of the `logs` changed."""
        logs = {**logs, variable: value}
        led = total(weight * (other(logs) - centre) for other, weight, centre in self._leaders(law))
        return law(logs) - led - flux

    def span(self, law: KnownRate, claim: Claim) -> float:
        """How much one quantity can change a law's gap; 0 unless it does so in one direction."""
        grid = np.linspace(*claim.plausible, 50).tolist()
        steps = np.diff(np.array([self.gap(law, 0.0, self.central, claim.variable, x) for x in grid]))
        return float(abs(steps.sum())) if np.all(steps >= 0) or np.all(steps <= 0) else 0.0

    def can_close(self, law: KnownRate, claim: Claim) -> bool:
        """False if a quantity can never bring a law to its flux, as no factor brings it to 0."""
        flux, unknowns = float(self.constant[law.index]), sorted(self.unknowns(law), key=lambda c: c.variable)
        levels = self.central | trial_levels(unknowns)
        first, last = (self.gap(law, flux, levels, claim.variable, end) for end in claim.plausible)
        return not np.all(np.asarray(first * last) > 0)

    def determined(self) -> Claim | None:
        """An exact claim on a quantity that a law sets to the same value in every draw, if there is one."""
        for law in self.solved:
            (claim, *others), flux = self.unknowns(law), float(self.constant[law.index])
            if others or np.isnan(flux) or not self.span(law, claim):
                continue
            value, found = _root(partial(self.gap, law, flux, self.central, claim.variable), *claim.plausible)
            if not found:
                fault = f"the known rate of {law.name} cannot equal the flux that it must carry while {claim}"
                raise InputError.at(law.place, fault, "Widen that range, or correct the law or the fluxes")
            subject = f"{claim.subject}, as the known rate of {law.name} sets it,"
            return replace(claim, value=Quantity.exactly(value), subject=subject)  # type: ignore[arg-type]
        return None

    def triangular(self) -> tuple[list[tuple[KnownRate, Claim]], list[KnownRate]]:
        """Laws, each with its unknown, in an order in which they can be solved; and those left over."""
        order: list[tuple[KnownRate, Claim]] = []
        left = list(self.solved)
        while left:
            choices = [
                (self.span(law, claim), law, claim)
                for law in left
                for claim in law.uncertain
                if not any(claim in self.unknowns(other) for other in left if other is not law)
            ]
            if not any(span for span, *_ in choices):
                break
            _, law, claim = max((c for c in choices if c[0]), key=lambda c: (self.can_close(*c[1:]), c[0]))
            order.insert(0, (law, claim))
            left.remove(law)
        return order, left


@dataclass(frozen=True, eq=False)
class Derived:
    """The moves from a nominal state to the true one. The quantities in `order` are solved for in turn."""

    roles: Roles
    order: list[tuple[KnownRate, Claim]]
    fluxes: Shift
    energies: Shift

    @classmethod
    def of(cls, given: Claims, laws: Sequence[KnownRate], fluxes: Claims, energies: Claims) -> "Derived":
        """`given` are the fluxes that decide the roles; `fluxes` and `energies` hold every claim."""
        first: list[KnownRate] = []
        while True:
            roles = Roles(given, laws, first)
            order, left = roles.triangular()
            if not left:
                shift = _energy_shift(roles, order, energies)
                return cls(roles, order, roles.shift._replace(claims=fluxes), shift)
            if not (untried := [law for law in left if law not in first]):
                raise _unsolvable(left)
            first.append(untried[0])

    def settle(
        self, flux: Sequence[Value], energy: Sequence[Value], parameters: Logs, normal: Callable[[str], Value]
    ) -> tuple[list[Value], list[Value], dict[int, Value], Value]:
        """The true variables from the nominal ones, and 1 if the draw meets every claim, else 0.

        `parameters` are the levels of those that no law determines. The third result has the rest too.
        """
        logs: dict[int, Value] = {i: energy[i] if i >= 0 else at for i, at in self.roles.central.items()}
        logs, slacks, penalties = logs | dict(parameters), [], []
        for law, claim in self.order:
            gap = partial(self.roles.gap, law, flux[law.index], logs, claim.variable)
            logs[claim.variable], found = _root(gap, *claim.plausible)
            slacks.append(found)
            if claim.variable < 0 and (sd := claim.value.sd):
                z = (logs[claim.variable] - claim.value.centre) / sd
                is_laplace = law.model.parameters[~claim.variable].distribution == "laplace"
                penalties.append(sqrt(2) * abs(z) if is_laplace else z * z / 2)
        flux = self.fluxes.apply(flux, [law(logs) for law in self.roles.lead])
        energy = self.energies.apply(energy, [logs[i] for i in self.energies.drivers])
        slacks += [*self.fluxes.slacks(flux), *self.energies.slacks(energy)]
        penalties += [z * z / 2 for z in self.fluxes.residuals(flux) + self.energies.residuals(energy)]
        if penalties:
            # An exponential variable exceeds z²/2 with the probability exp(-z²/2).
            slacks.append(normal_to_exponential(normal(ACCEPTANCE)) - total(penalties))
        margin: Value = 1.0
        for slack in slacks:
            margin = where_positive(slack, margin, 0.0)
        return flux, energy, logs, margin


def _energy_shift(roles: Roles, order: Sequence[tuple[KnownRate, Claim]], energies: Claims) -> Shift:
    """Solved concentrations move the least known energies and concentrations, but none that a law reads."""
    order = [(law, claim) for law, claim in order if claim.variable >= 0]
    system, drivers = energies.system, [claim.variable for _, claim in order]
    rank = np.zeros(len(system.low))
    rank[[*(i for i in roles.central if i >= 0), *system.correlated.variables]] = 2
    rank[drivers], rank[system.width == 0] = 1, 3
    basis, free = null_space(energies.equations, np.lexsort((-system.width, rank)))
    if stuck := [law for law, claim in order if claim.variable not in free]:
        raise _unsolvable(stuck)
    centres = np.array([roles.central[i] for i in drivers])
    return Shift(energies, drivers, centres, basis[:, np.searchsorted(free, drivers).astype(int)])


def _root(function: Callable[[Value], Value], low: float, high: float) -> tuple[Value, Value]:
    """The zero of a monotonic function, and 1 if it lies between `low` and `high`, else 0.

    Bisection, and then one step of false position, which also carries the derivative.
    """
    sign = where_positive(function(high) - function(low), 1.0, -1.0)
    found = where_positive(maximum(sign * function(low), -sign * function(high)), 0.0, 1.0)
    start: Value = low
    width = high - low
    for _ in range(BISECTIONS):
        width /= 2
        start = where_positive(sign * function(start + width), start, start + width)
    below, above = sign * function(start), sign * function(start + width)
    return start + width * minimum(maximum(-below / maximum(above - below, 1e-150), 0.0), 1.0), found


def _unsolvable(laws: Sequence[KnownRate]) -> InputError:
    names = [name_of(law.model, claim) for law in laws for claim in law.uncertain]
    return InputError.at(
        laws[0].place,
        f"other values set the flux of {listing(law.name for law in laws)}, and no single parameter or "
        "concentration follows from the known rate",
        f"Give some of {listing(names)} exactly, or in a range where the rate only rises or only falls; "
        "or leave out a flux",
    )
