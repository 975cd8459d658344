"""A flux in proportion to its first substrate."""

from collections.abc import Mapping, Sequence

from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.rate_law import RateLaw
from enzemble.kinetics.reference import Reference
from enzemble.lanes.graph import Value
from enzemble.model.model import Reaction


class Law(RateLaw):
    def __init__(
        self, reactions: Sequence[Reaction], reference: Reference, parameters: Parameters, cooperative: bool
    ) -> None:
        super().__init__(reactions, reference, parameters, cooperative)
        (reaction,) = reactions
        self._name = (reaction.substrates or reaction.products)[0][0]
        has_flux = reference.direction[reaction.id]
        self._flux = reference.flux[reaction.id] if has_flux else reference.capacity(reaction, parameters)

    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        return [self._flux * x[self._name]]
