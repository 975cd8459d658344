"""The constants that an assay of one enzyme would give, as functions of a model's parameters.

An assay runs one direction, with the other side of the equation and every effector absent (after Cleland).
Vmax is its rate when all substrates saturate, and Km is the concentration of one that gives half of that.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import log
from typing import NamedTuple

from enzemble.kinetics.catalysis import START, Catalysis, Turnover
from enzemble.kinetics.enzyme import Enzyme
from enzemble.kinetics.laws import Kinetics
from enzemble.lanes.graph import Value, exp, largest, product, where_positive
from enzemble.model.mechanisms import forward_cycles
from enzemble.model.model import Reaction

SATURATING, VANISHING = 1e40, 1e-40  # over the reference concentration
UPHILL = 150.0  # kJ/mol. Nobody can assay a direction that climbs further, and its Km may pass those limits
LARGEST_ENERGY = 1000.0  # kJ/mol. Far beyond it, Keq overflows
BISECTIONS = 20  # and one step of false position, which also carries the gradient
RELATIVE = "× reference"


class Macroscopic(NamedTuple):
    """`metabolite` is empty for a constant of the whole reaction."""

    reaction: str
    constant: str
    metabolite: str
    unit: str
    value: Value


def constants_of(kinetics: Kinetics, reactions: set[str] | None = None) -> list[Macroscopic]:
    """Those of `reactions`, or of all, in the model's order and units."""
    assays = {
        reaction.id: (enzyme, index)
        for enzyme in kinetics.enzymes
        for index, reaction in enumerate(enzyme.reactions)
    }
    found: list[Macroscopic] = []
    for reaction in kinetics.model.reactions:
        if reactions is None or reaction.id in reactions:
            if reaction.has_states:
                found += _of_enzyme(kinetics, reaction, *assays[reaction.id])
            if reaction.is_reversible and abs(_typical_energy(kinetics, reaction)) < LARGEST_ENERGY:
                found += _equilibrium(kinetics, reaction)
    return found


def _of_enzyme(kinetics: Kinetics, reaction: Reaction, enzyme: Enzyme, index: int) -> Iterator[Macroscopic]:
    units, scale = kinetics.model.units, enzyme.scales[index]
    if scale == 0:  # the enzyme is absent
        return

    def level(constant: str, name: str, relative: Value) -> Macroscopic:
        unit = units.concentration if _has_concentration(kinetics, name) else RELATIVE
        return Macroscopic(reaction.id, constant, name, unit, relative * kinetics.concentration[name])

    energy = _typical_energy(kinetics, reaction)
    directions = {"": energy, "_reverse": -energy}
    assays = {
        suffix: _Assay(enzyme, index, not suffix) for suffix, climb in directions.items() if climb < UPHILL
    }
    for suffix, assay in assays.items():
        vmax = scale * assay.limit
        yield Macroscopic(reaction.id, f"vmax{suffix}", "", f"{units.concentration}/{units.time}", vmax)
        if sites := kinetics.enzyme_concentration.get(reaction.id):
            yield Macroscopic(reaction.id, f"kcat{suffix}", "", f"1/{units.time}", vmax / sites)
    for name in dict(reaction.substrates + reaction.products):
        if titration := next((assay for assay in assays.values() if name in assay.substrates), None):
            yield level("km", name, titration.half_saturation(name))
    inhibitions = list(next(iter(assays.values())).inhibitions())
    if mwc := enzyme.allostery:
        inhibitions += [(name, "allosteric", 1 / mwc.inhibitors[name]) for name in reaction.inhibitors]
    taken: set[tuple[str, str]] = set()
    for name, site, value in inhibitions:
        constant = next(key for key in ("ki", f"ki_{site}", f"ki_{len(taken)}") if (key, name) not in taken)
        taken.add((constant, name))
        yield level(constant, name, value)
    if mwc:
        yield from (level("ka", name, 1 / mwc.activators[name]) for name in reaction.activators)
        yield Macroscopic(reaction.id, "L", "", "", mwc.tension)


def _equilibrium(kinetics: Kinetics, reaction: Reaction) -> Iterator[Macroscopic]:
    model = kinetics.model
    orders = [*((name, -count) for name, count in reaction.substrates), *reaction.products]
    if all(_has_concentration(kinetics, name) for name, _ in orders):
        ratio = product(kinetics.concentration[name] ** order for name, order in orders)
        power, unit = round(sum(order for _, order in orders), 9), model.units.concentration
        unit = {0: "", 1: unit, -1: f"1/{unit}"}.get(power, f"{unit}^{power:g}")  # type: ignore[call-overload]
        yield Macroscopic(reaction.id, "keq", "", unit, ratio * exp(-kinetics.gibbs[reaction.id] / model.rt))


def _typical_energy(kinetics: Kinetics, reaction: Reaction) -> float:
    space, row = kinetics.space, kinetics.model.reaction_index[reaction.id]
    return float(space.gibbs[row : row + 1](space.polytope.centre)[0])


def _has_concentration(kinetics: Kinetics, name: str) -> bool:
    return bool(kinetics.space.has_concentration[kinetics.model.metabolite_index[name]])


class _Assay:
    """One direction of one of an enzyme's reactions. Rates are over its scale, and levels are relative."""

    def __init__(self, enzyme: Enzyme, index: int, is_forward: bool) -> None:
        self.enzyme, self.is_forward = enzyme, is_forward
        self.catalysis: Catalysis = enzyme.mechanisms[index]
        reaction, steps = enzyme.reactions[index], self.catalysis.steps
        self.cycles = forward_cycles(steps)
        self.on_cycle = {step for cycle in self.cycles for step in cycle}
        ligands = {name for i in self.on_cycle for name in (steps[i].binds, steps[i].releases)}
        sides = [
            [name for name in dict(side) if name in ligands]
            for side in (reaction.substrates, reaction.products)
        ]
        self.substrates, products = sides if is_forward else sides[::-1]
        self.saturated = dict.fromkeys(products, 0.0) | dict.fromkeys(self.substrates, SATURATING)
        self.working = {self.catalysis.ends[i][0] for i in sorted(self.on_cycle)}
        self.limit = self._speed({})[0]

    def half_saturation(self, name: str) -> Value:
        steps = self.catalysis.steps
        bindings = max(
            sum(name in (steps[i].binds, steps[i].releases) for i in route) for route in self.cycles
        )
        if bindings == 1 and not self.enzyme.allostery:
            # A hyperbola, whose first slope is Vmax/Km.
            return VANISHING * self.limit / self._speed({name: VANISHING})[0]

        def excess(logarithm: Value) -> Value:
            rate, free = self._speed({name: exp(logarithm)})
            if self.enzyme.allostery:
                rate = rate * self.enzyme.allostery.activity(defaultdict(float), free)
            return rate / self.limit - 0.5

        low: Value = log(VANISHING)
        width = log(SATURATING / VANISHING)
        for _ in range(BISECTIONS):
            width /= 2
            low = where_positive(excess(low + width), low, low + width)
        below, above = excess(low), excess(low + width)
        return exp(low + width * where_positive(above - below, below / (below - above), 0.0))

    def inhibitions(self) -> Iterator[tuple[str, str, Value]]:
        """A dead end's ligand, its site, and the least of it that can halve the rate; free enzyme first."""
        abundance, scarce = (
            self.enzyme.abundance,
            [[], *([name] for name in self.substrates), self.substrates],
        )
        regimes = [dict.fromkeys(names, VANISHING) for names in scarce]
        dead_ends = [
            (step.binds, *self.catalysis.ends[i])
            for i, step in enumerate(self.catalysis.steps)
            if step.binds and i not in self.on_cycle
        ]
        for name, source, target in sorted(dead_ends, key=lambda end: end[1] != START):
            exposed: Value = 1.0
            if source in self.working - {START}:
                exposed = largest(
                    self._occupancy(x, {source}) / self._occupancy(x, self.working) for x in regimes
                )
            yield name, "uncompetitive", abundance[source] / (abundance[target] * exposed)

    def _speed(self, changes: Mapping[str, Value]) -> tuple[Value, Value]:
        """The one-way rate of the R state, and the share of the enzyme that is free."""
        forward, backward, occupancy = self._turnover(changes, self.working)
        share = 1 / occupancy.value
        return (forward if self.is_forward else backward).value * share, self.enzyme.abundance[START] * share

    def _occupancy(self, changes: Mapping[str, Value], states: set[str]) -> Value:
        return self._turnover(changes, states).occupancy.value

    def _turnover(self, changes: Mapping[str, Value], states: set[str]) -> Turnover:
        # An essential activator stays at its reference level.
        x: Mapping[str, Value] = defaultdict(lambda: 1.0, {**self.saturated, **changes})
        return self.catalysis.turnover(x, {state: self.enzyme.abundance[state] for state in states})
