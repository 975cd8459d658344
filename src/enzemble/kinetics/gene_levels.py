"""The level of a reaction's enzyme, from those of its genes."""

from collections.abc import Callable
from functools import reduce

from enzemble.kinetics.parameters import Parameters
from enzemble.lanes.graph import Value, dot, minimum
from enzemble.model.genes import Rule

Levels = Callable[[str], Value]


def gene_level(rule: Rule, label: str, parameters: Parameters) -> Callable[[Levels], Value]:
    """A complex has the level of its scarcest subunit, and isoenzymes add up by their shares at the reference."""
    if isinstance(rule, str):
        return lambda levels: levels(rule)
    word, rules = rule
    labels = [
        f"{label} {own if isinstance(own, str) else i + 1}" for i, own in enumerate(dict.fromkeys(rules))
    ]
    parts = [gene_level(*pair, parameters) for pair in zip(dict.fromkeys(rules), labels, strict=True)]
    if word == "and":
        return lambda levels: reduce(minimum, [part(levels) for part in parts])
    shares = parameters.shares(labels)

    def level(levels: Levels) -> Value:
        own = [part(levels) for part in parts]
        # Where no condition sets a gene, the shares drop out.
        return 1.0 if all(x == 1.0 for x in own) else dot(shares, own)

    return level
