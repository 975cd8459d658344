"""The constants that an assay of an elementary mechanism would give."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from enzemble.kinetics.allostery import Allostery
from enzemble.kinetics.catalysis import START, Catalysis, Turnover
from enzemble.kinetics.rate_law import SATURATING, VANISHING, Assayed, half_saturation
from enzemble.lanes.graph import Value, largest
from enzemble.model.mechanisms import forward_cycles
from enzemble.model.model import Reaction


class Assay:
    """One direction of one of an enzyme's reactions. Rates are over its scale, and levels are relative."""

    def __init__(
        self,
        reaction: Reaction,
        catalysis: Catalysis,
        abundance: Mapping[str, Value],
        allostery: Allostery | None,
        is_forward: bool,
    ) -> None:
        self.catalysis, self.abundance, self.allostery = catalysis, abundance, allostery
        self.is_forward, steps = is_forward, catalysis.steps
        self.cycles = forward_cycles(steps)
        self.on_cycle = {step for cycle in self.cycles for step in cycle}
        ligands = {name for i in self.on_cycle for name in (steps[i].binds, steps[i].releases)}
        sides = [
            [name for name in dict(side) if name in ligands]
            for side in (reaction.substrates, reaction.products)
        ]
        self.substrates, self._products = sides if is_forward else sides[::-1]
        self.working = {self.catalysis.ends[i][0] for i in sorted(self.on_cycle)}
        self.limit = self._speed({})[0]

    def half_saturation(self, name: str) -> Value:
        steps = self.catalysis.steps
        role = "binds" if self.is_forward else "releases"
        bindings = max(sum(name == getattr(steps[i], role) for i in route) for route in self.cycles)
        if bindings == 1 and not self.allostery:
            # A hyperbola, whose first slope is Vmax/Km.
            return VANISHING * self.limit / self._speed({name: VANISHING})[0]

        def share(level: Value) -> Value:
            rate, free = self._speed({name: level})
            activity = self.allostery.activity(defaultdict(float), free) if self.allostery else 1.0
            return rate * activity / self.limit

        return half_saturation(share)

    def inhibitions(self) -> Iterator[Assayed]:
        """A dead end's ligand, its site, and the least of it that can halve the rate; free enzyme first."""
        abundance, scarce = (
            self.abundance,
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
            yield Assayed("ki", name, abundance[source] / (abundance[target] * exposed), "uncompetitive")

    def _speed(self, changes: Mapping[str, Value]) -> tuple[Value, Value]:
        """The one-way rate of the R state, and the share of the enzyme that is free."""
        forward, backward, occupancy = self._turnover(changes, self.working)
        share = 1 / occupancy.value
        return (forward if self.is_forward else backward).value * share, self.abundance[START] * share

    def _occupancy(self, changes: Mapping[str, Value], states: set[str]) -> Value:
        return self._turnover(changes, states).occupancy.value

    def _turnover(self, changes: Mapping[str, Value], states: set[str]) -> Turnover:
        # An essential activator stays at its reference level. A catalyst is present as a substrate, and absent as a
        # product.
        used, made = (
            defaultdict(lambda: 1.0, levels)
            for levels in (
                {**dict.fromkeys(self.substrates, SATURATING), **changes},
                dict.fromkeys(self._products, 0.0),
            )
        )
        abundance = {state: self.abundance[state] for state in states}
        return self.catalysis.turnover(*((used, made) if self.is_forward else (made, used)), abundance)
