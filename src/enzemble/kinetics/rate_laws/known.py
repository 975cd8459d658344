"""The modeller's own formula."""

from collections.abc import Mapping

from enzemble.kinetics.rate_law import RateLaw
from enzemble.lanes.graph import Value
from enzemble.model.formula import parse_formula


class Law(RateLaw):
    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        (reaction,), concentration = self.reactions, self.reference.concentration
        formula, flux = parse_formula(reaction.rate or ""), self.reference.flux[reaction.id]
        rate = formula.evaluate({name: concentration[name] * x[name] for name in formula.names})
        return [rate if flux == 0 else rate * (flux / formula.evaluate(concentration))]
