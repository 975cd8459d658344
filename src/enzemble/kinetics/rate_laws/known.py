"""The modeller's own formula, which means what it says."""

from collections.abc import Mapping

from enzemble.kinetics.rate_law import RateLaw
from enzemble.kinetics.state import State
from enzemble.lanes.graph import Value


class Law(RateLaw):
    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        assert isinstance(x, State)
        return [x.evaluate(reaction.rate or "") for reaction in self.reactions]
