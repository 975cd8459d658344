"""The modeller's own formula."""

from collections.abc import Mapping

from enzemble.kinetics.rate_law import RateLaw
from enzemble.lanes.graph import Value
from enzemble.model.formula import parse_formula


class Law(RateLaw):
    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        (reaction,), concentration = self.reactions, self.reference.concentration
        formula = parse_formula(reaction.rate or "")
        return [formula.evaluate({name: concentration[name] * x[name] for name in formula.names})]
