"""Growth, which slows as any precursor runs short:  μ = μ_max / (1 + Σ Km / concentration).

That is the rate of a polymerase which waits for each monomer in turn (Elf & Ehrenberg 2005, Biophys J 88:132). A
competitive inhibitor multiplies the sum by 1 + x/Ki, and an uncompetitive one the 1.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from enzemble.kinetics.allostery import Allostery, is_allosteric
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.rate_law import Assayed, RateLaw
from enzemble.kinetics.rate_laws.modular import inhibitor_saturations, saturation
from enzemble.kinetics.reference import Reference
from enzemble.lanes.graph import Value, total
from enzemble.model.model import Reaction


class Law(RateLaw):
    def __init__(
        self, reactions: Sequence[Reaction], reference: Reference, parameters: Parameters, cooperative: bool
    ) -> None:
        super().__init__(reactions, reference, parameters, cooperative)
        (reaction,), law = reactions, parameters.prior.substrate_saturation
        # Together the precursors are as saturating as one substrate of an enzyme.
        self._km = {
            name: 1 / (len(reaction.substrates) * saturation(reaction, "substrate", name, law, parameters))
            for name, _ in reaction.substrates
        }
        self._inhibitors, self._allostery = inhibitor_saturations(reaction, parameters), None
        if cooperative or is_allosteric(reactions):
            self._allostery = Allostery(reactions, reference.model.tense_activity, parameters)
        self._vmax = reference.flux[reaction.id] / self._share(defaultdict(lambda: 1.0))

    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        return [self._vmax * self._share(x)]

    def activity(self, x: Mapping[str, Value]) -> Value:
        return self._allostery.activity(x, 1.0) if self._allostery else 1.0

    def _share(self, x: Mapping[str, Value]) -> Value:
        waiting, working = (
            1 + total(a * x[name] for name, a in own.items()) for own in self._inhibitors.values()
        )
        return self.activity(x) / (working + waiting * total(km / x[name] for name, km in self._km.items()))

    def constants(self, reaction: Reaction) -> Iterator[Assayed]:
        yield Assayed("vmax", "", self._vmax * self.activity(defaultdict(float)))
        yield from (Assayed("km", name, km) for name, km in self._km.items())
        for site, own in self._inhibitors.items():
            yield from (Assayed("ki", name, 1 / a, site) for name, a in own.items())
        yield from self._allostery.constants(reaction) if self._allostery else ()
