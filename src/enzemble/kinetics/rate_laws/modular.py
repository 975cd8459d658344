"""The common modular rate law (Liebermeister, Uhlendorf & Klipp 2010, Bioinformatics 26:1528).

    v = mass action · D(1) / D(x),    D = Π (1 + a·x)ⁿ over substrates + the same over products - 1

where a is a reactant's reference concentration over its Km, and n its coefficient. A competitive inhibitor adds
a·x to D, and an uncompetitive one adds that times the term of the enzyme with all its substrates.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from enzemble.kinetics.allostery import Allostery, is_allosteric
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.prior import Normal
from enzemble.kinetics.rate_law import Assayed, half_saturation
from enzemble.kinetics.rate_laws import mass_action
from enzemble.kinetics.reference import Reference
from enzemble.lanes.graph import Value, product, total
from enzemble.model.model import Reaction


def saturation(reaction: Reaction, role: str, name: str, law: Normal, parameters: Parameters) -> Value:
    return parameters.saturation(f"saturation {reaction.id} {role} {name}", law)


def inhibitor_saturations(reaction: Reaction, parameters: Parameters) -> dict[str, dict[str, Value]]:
    return {
        site: {
            name: saturation(reaction, site, name, parameters.prior.inhibitor_saturation, parameters)
            for name in getattr(reaction, f"{site}_inhibitors") + reaction.mixed_inhibitors
        }
        for site in ("competitive", "uncompetitive")
    }


class Law(mass_action.Law):
    def __init__(
        self, reactions: Sequence[Reaction], reference: Reference, parameters: Parameters, cooperative: bool
    ) -> None:
        super().__init__(reactions, reference, parameters, cooperative)
        reaction, prior = self.reaction, parameters.prior
        laws = [prior.substrate_saturation, prior.product_saturation][
            :: reference.direction[reaction.id] or 1
        ]
        self._sides = [
            [
                (name, order, saturation(reaction, role, name, law, parameters))
                for name, order in getattr(reaction, f"{role}s")
            ]
            for role, law in zip(("substrate", "product"), laws, strict=True)
        ]
        self._inhibitors = inhibitor_saturations(reaction, parameters)
        self._allostery = None
        if cooperative or is_allosteric(reactions):
            self._allostery = Allostery(reactions, reference.model.tense_activity, parameters)
        ones: Mapping[str, Value] = defaultdict(lambda: 1.0)
        scale = 1 / (self._free(ones) * self.activity(ones))
        self.one_way = scale * self.one_way[0], scale * self.one_way[1]

    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        return [super().rates(x)[0] * (self._free(x) * self.activity(x))]

    def activity(self, x: Mapping[str, Value]) -> Value:
        return self._allostery.activity(x, self._free(x)) if self._allostery else 1.0

    def _free(self, x: Mapping[str, Value]) -> Value:
        """1/D, the share of the enzyme that is free."""
        first, second = (product((1 + a * x[name]) ** n for name, n, a in side) for side in self._sides)
        on_free, on_loaded = (
            total(a * x[name] for name, a in own.items()) for own in self._inhibitors.values()
        )
        loaded = product((a * x[name]) ** n for name, n, a in self._sides[0])
        return 1 / (first + second - 1 + on_free + on_loaded * loaded)

    def constants(self, reaction: Reaction) -> Iterator[Assayed]:
        if self.one_way[0] == 0:  # the enzyme is absent
            return
        sides = {suffix: not is_forward for suffix, is_forward in self.directions(reaction).items()}
        for suffix, side in sides.items():
            if reactants := self._sides[side]:
                yield Assayed(
                    f"vmax{suffix}", "", self.one_way[side] / product(a**n for _, n, a in reactants)
                )
        for side in sides.values():
            for name, n, a in self._sides[side]:
                yield Assayed("km", name, self._half_saturation(n, len(self._sides[side]) == 1) / a)
        for site, own in self._inhibitors.items():
            yield from (Assayed("ki", name, 1 / a, site) for name, a in own.items())
        yield from self._allostery.constants(reaction) if self._allostery else ()

    def _half_saturation(self, order: float, is_alone: bool) -> Value:
        """In units of the law's own Km. Another substrate that saturates leaves no free enzyme to turn tense."""
        if not (is_alone and (mwc := self._allostery)):
            return 1 / (2 ** (1 / order) - 1)
        return half_saturation(
            lambda level: (
                (level / (1 + level)) ** order * mwc.activity(defaultdict(float), (1 / (1 + level)) ** order)
            )
        )
