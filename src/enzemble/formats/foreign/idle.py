"""Which of a source's reactions without flux belong in a draft, and how they stand at the reference."""

import re
from collections.abc import Mapping, Sequence

from enzemble.formats.foreign.boundary import is_called, without_solvent
from enzemble.formats.foreign.cell import LUMPED
from enzemble.formats.foreign.source import Process, Source

_CARRIERS = re.compile("nadp?h?"), re.compile("d?[agcut][tdm]p")


def shortcuts(reactions: Sequence[Process], fluxes: Mapping[str, float]) -> set[str]:
    """The idle enzymes whose metabolites are all in use. A mutant may need them, and they add no state."""
    in_use = {name for item in reactions if fluxes.get(item.id) for name in item.terms}
    return {
        item.id
        for item in reactions
        if not fluxes.get(item.id)
        and item.substrates
        and item.products
        and any(item.bounds)
        and len(item.terms) <= LUMPED
        and item.terms.keys() <= in_use
    }


def leaning(reaction: Process, source: Source) -> int:
    """The way that an idle reaction would run if its enzyme were there, or 0 if it is there and at equilibrium.

    That is so where the source lets it run both ways, and where it passes a group between like carriers within one
    compartment, as a soluble transhydrogenase does, for its equilibrium constant is then near 1.
    """
    species = [source.species[name] for name in without_solvent(reaction, source).terms]
    is_local = len({source.species[name].compartment for name in reaction.terms}) == 1
    if is_local and any(all(is_called(item, kind) for item in species) for kind in _CARRIERS):
        return 0
    return (reaction.bounds[1] > 0) - (reaction.bounds[0] < 0)
