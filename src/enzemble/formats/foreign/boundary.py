"""Cutting a part out of a network, so that it still has the same steady state."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from enzemble.formats.foreign.source import Process, Source, Species
from enzemble.formats.names import letters
from enzemble.model.solvent import solvent_kind

BALANCED = 1e-6  # net over gross flux through a metabolite
# Shared by all of metabolism, so that no one pathway sets their level.
CURRENCY = re.compile(
    "[agcu][tdm]p|nadp?h?|fadh?2?|q[0-9]*(h2)?|ubiquin(one|ol)[0-9]*|p?pi|(di|pyro|ortho)?phosphate"
    "|coa|coenzymea|co2|carbondioxide|o2|oxygen|nh[34]|ammonium|hco3|bicarbonate"
)


@dataclass(frozen=True)
class Part:
    """`exchanges` are the reactions added for the rest of the network, with their fluxes."""

    reactions: tuple[Process, ...]
    balanced: tuple[str, ...]
    held: tuple[str, ...]
    exchanges: Mapping[str, float]


def _stems(species: Species) -> set[str]:
    return {letters(species.label), letters(re.sub(r"(_[a-z]{1,2}0?|\[\w+\])$", "", species.id))}


def is_called(species: Species, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, _stems(species)))


def solvent(species: Species) -> str | None:
    """Whether it is "water" or the "proton", which transformed Gibbs energies already allow for."""
    by_formula = {"H2O": "water", "H": "proton"}.get(species.formula)
    if by_formula or (species.formula and not species.compound):
        return by_formula
    names = (species.id, species.label, *sorted(_stems(species)))
    return next(filter(None, (solvent_kind(name, species.compound) for name in names)), None)


def without_solvent(reaction: Process, source: Source) -> Process:
    substrates, products = (
        {name: count for name, count in side.items() if not solvent(source.species[name])}
        for side in (reaction.substrates, reaction.products)
    )
    return replace(reaction, substrates=substrates, products=products)


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def cut(
    source: Source,
    reactions: Sequence[Process],
    fluxes: Mapping[str, float],
    constant: Collection[str],
    balanced: Collection[str],
) -> Part:
    """The part's ends are held constant, and so are cofactors that the rest also makes or uses.

    Any other shared metabolite gets a reaction with the rest's net flux.
    `constant` and `balanced` overrule this.
    """
    inside = {reaction.id for reaction in reactions}
    shared = {
        name
        for reaction in source.reactions.values()
        if reaction.id not in inside and fluxes.get(reaction.id, 1.0)
        for name in reaction.terms
    }
    flows: dict[str, list[float]] = {}
    for reaction in reactions:
        for name, count in reaction.terms.items():
            flows.setdefault(name, []).append(count * fluxes.get(reaction.id, 0.0))
    kept, held, added, exchanges = [], [], [], dict[str, float]()
    for name, own in flows.items():
        species, net = source.species[name], sum(own)
        is_end = len(own) == 1 or (any(own) and min(own) * max(own) >= 0)
        is_cofactor = name in shared and is_called(species, CURRENCY)
        if name not in balanced and (name in constant or species.constant or is_end or is_cofactor):
            held += [name] * (name not in constant and not species.constant)
            continue
        kept.append(name)
        if (name in shared or species.constant) and abs(net) > BALANCED * sum(map(abs, own)):
            label = unused_name(f"{'drain' if net > 0 else 'supply'}_{name}", {*source.reactions, *exchanges})
            sides = ({name: 1.0}, {}) if net > 0 else ({}, {name: 1.0})
            added.append(Process(label, "", *sides, is_constant=net < 0))
            exchanges[label] = abs(net)
    return Part((*reactions, *added), tuple(kept), tuple(held), exchanges)
