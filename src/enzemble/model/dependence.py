"""Which concentrations a rate depends on, as far as the model's structure says."""

from enzemble.model.formula import parse_formula
from enzemble.model.model import Reaction

ALLOSTERIC = ("activators", "inhibitors")
DEAD_ENDS = ("competitive_inhibitors", "uncompetitive_inhibitors", "mixed_inhibitors")


def rate_depends_on(reaction: Reaction) -> list[str]:
    if reaction.rate is not None:
        return list(parse_formula(reaction.rate).names)
    names = [name for name, _ in reaction.substrates + reaction.products]
    if not reaction.is_reversible:
        return [] if reaction.is_fixed else names[:1]
    if not isinstance(reaction.mechanism, str):
        names = [name for step in reaction.mechanism for name in (step.binds, step.releases) if name]
    return [*names, *(name for key in ALLOSTERIC + DEAD_ENDS for name in getattr(reaction, key))]
