"""The level of a reaction's enzyme, from those of its genes."""

from collections.abc import Callable
from functools import reduce

from enzemble.kinetics.parameters import Parameters
from enzemble.lanes.graph import Value, maximum, minimum, total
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
    # As a change from 1, so that genes which no condition sets drop out.
    return lambda levels: maximum(
        1 + total(share * (part(levels) - 1) for share, part in zip(shares, parts, strict=True)), 0.0
    )
