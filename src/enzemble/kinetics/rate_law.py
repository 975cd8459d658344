"""What every rate law gives. A new one is a module of `rate_laws`, named by a row of `model.MECHANISMS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import log
from typing import NamedTuple

from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.reference import Reference
from enzemble.lanes.graph import Value, exp, where_positive
from enzemble.model.model import Reaction

SATURATING, VANISHING = 1e40, 1e-40  # over the reference concentration
UPHILL = 150.0  # kJ/mol. Nobody can assay a direction that climbs further, and its Km may pass those limits
BISECTIONS = 20  # and one step of false position, which also carries the gradient


class Assayed(NamedTuple):
    """A constant as an assay would give it: `vmax` in the unit of flux, others over the reference concentration.

    `site` tells apart the constants of an inhibitor that binds in several places.
    """

    constant: str
    metabolite: str
    value: Value
    site: str = ""


class RateLaw(ABC):
    """The `reactions` of one active site, which have the reference's fluxes at its concentrations.

    The law's unknowns come from `parameters`. A `cooperative` enzyme follows MWC even without an effector.
    Methods take `x`, the concentrations over the reference's.
    """

    def __init__(
        self, reactions: Sequence[Reaction], reference: Reference, parameters: Parameters, cooperative: bool
    ) -> None:
        self.reactions, self.reference = reactions, reference

    @abstractmethod
    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        """The rate of each reaction at the reference level of enzyme."""

    def activity(self, x: Mapping[str, Value]) -> Value:
        """The allosteric factor of those rates."""
        return 1.0

    def constants(self, reaction: Reaction) -> Iterable[Assayed]:
        """Those of one direction at a time, with no products and no effectors (after Cleland 1963)."""
        return ()

    def directions(self, reaction: Reaction) -> dict[str, bool]:
        """For each direction that can be assayed, the suffix of its constants and whether it is forward."""
        energy = self.reference.typical_gibbs[reaction.id]
        return {
            suffix: not suffix for suffix, climb in (("", energy), ("_reverse", -energy)) if climb < UPHILL
        }


def half_saturation(share: Callable[[Value], Value]) -> Value:
    """The level at which a rate's `share` of its limit is a half."""
    low: Value = log(VANISHING)
    width = log(SATURATING / VANISHING)
    for _ in range(BISECTIONS):
        width /= 2
        low = where_positive(share(exp(low + width)) - 0.5, low, low + width)
    below, above = share(exp(low)) - 0.5, share(exp(low + width)) - 0.5
    return exp(low + width * where_positive(above - below, below / (below - above), 0.0))
