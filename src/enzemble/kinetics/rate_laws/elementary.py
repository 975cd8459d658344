"""An active site whose reactions are sequences of elementary steps, and compete for the free enzyme."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from enzemble.kinetics.allostery import Allostery, is_allosteric
from enzemble.kinetics.assay import Assay
from enzemble.kinetics.catalysis import START, Catalysis, Turnover
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.rate_law import Assayed, RateLaw
from enzemble.kinetics.reference import Reference
from enzemble.kinetics.separated import constant
from enzemble.lanes.graph import Value, total
from enzemble.model.model import Reaction


class Law(RateLaw):
    """`abundance` is the share of each enzyme state at the reference."""

    def __init__(
        self, reactions: Sequence[Reaction], reference: Reference, parameters: Parameters, cooperative: bool
    ) -> None:
        super().__init__(reactions, reference, parameters, cooperative)
        name, conductances = reactions[0].id, [reference.conductance(r, parameters) for r in reactions]
        self.mechanisms = [Catalysis(r, reference.energy(r), parameters) for r in reactions]
        states = list(dict.fromkeys([START, *(state for part in self.mechanisms for state in part.states)]))
        labels = [f"abundance {name} {state.replace(START, 'free')}" for state in states]
        shares = parameters.shares(labels, parameters.prior.abundance_spread)
        self.abundance = dict(zip(states, shares, strict=True))
        self.allostery, self.scales = None, list(conductances)
        if cooperative or is_allosteric(reactions):
            self.allostery = Allostery(reactions, reference.model.tense_activity, parameters)
            activity = self.allostery.activity(defaultdict(lambda: 1.0), self.abundance[START])
            self.scales = [conductance / activity for conductance in conductances]

    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        turnovers, free = self._turnovers(x)
        free = free * self._activity(x, free)
        return [
            ((forward * scale).value - (backward * scale).value) * free
            for (forward, backward, _), scale in zip(turnovers, map(constant, self.scales), strict=True)
        ]

    def activity(self, x: Mapping[str, Value]) -> Value:
        return self._activity(x, self._turnovers(x)[1])

    def constants(self, reaction: Reaction) -> Iterator[Assayed]:
        index = self.reactions.index(reaction)
        if (scale := self.scales[index]) == 0:  # the enzyme is absent
            return
        assays = {
            suffix: Assay(reaction, self.mechanisms[index], self.abundance, self.allostery, is_forward)
            for suffix, is_forward in self.directions(reaction).items()
        }
        yield from (Assayed(f"vmax{suffix}", "", scale * assay.limit) for suffix, assay in assays.items())
        for name in dict(reaction.substrates + reaction.products):
            if titration := next((assay for assay in assays.values() if name in assay.substrates), None):
                yield Assayed("km", name, titration.half_saturation(name))
        yield from next(iter(assays.values())).inhibitions()
        yield from self.allostery.constants(reaction) if self.allostery else ()

    def _activity(self, x: Mapping[str, Value], free: Value) -> Value:
        return self.allostery.activity(x, self.abundance[START] * free) if self.allostery else 1.0

    def _turnovers(self, x: Mapping[str, Value]) -> tuple[list[Turnover], Value]:
        """With the free enzyme over its reference abundance."""
        uncounted = dict(self.abundance)
        turnovers = []
        for mechanism in self.mechanisms:
            own = {state: uncounted.pop(state) for state in (START, *mechanism.states) if state in uncounted}
            turnovers.append(mechanism.turnover(x, x, own))
        return turnovers, 1 / total(turnover.occupancy.value for turnover in turnovers)
