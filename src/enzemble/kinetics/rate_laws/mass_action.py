"""Reversible mass action, with g = ΔG/RT at the reference:  v = k · (Π x_substrate - exp(g) · Π x_product)."""

from collections.abc import Mapping, Sequence

from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.rate_law import RateLaw
from enzemble.kinetics.reference import Reference
from enzemble.lanes.graph import Value, exp, exprel, product
from enzemble.model.model import Reaction


class Law(RateLaw):
    """`one_way` holds the forward and the backward flux at the reference."""

    def __init__(
        self, reactions: Sequence[Reaction], reference: Reference, parameters: Parameters, cooperative: bool
    ) -> None:
        super().__init__(reactions, reference, parameters, cooperative)
        (self.reaction,) = reactions
        energy = reference.energy(self.reaction)
        forward = reference.conductance(self.reaction, parameters) / exprel(energy)
        self.one_way = forward, forward * exp(energy)

    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        forward, backward = (
            flux * product(x[name] ** order for name, order in side)
            for flux, side in zip(
                self.one_way, (self.reaction.substrates, self.reaction.products), strict=True
            )
        )
        return [forward - backward]
