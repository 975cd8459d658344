"""A flux in proportion to its first substrate."""

from collections.abc import Mapping

from enzemble.kinetics.rate_law import RateLaw
from enzemble.lanes.graph import Value


class Law(RateLaw):
    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        return [self.reference.flux[r.id] * x[(r.substrates or r.products)[0][0]] for r in self.reactions]
