"""Chemiosmotic coupling (Mitchell 1961): the protons that cross a membrane stay in a draft's equations.

The main compartment's proton is held. Each other one is balanced, and its level stands for the proton-motive force.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from enzemble.formats.foreign.boundary import BALANCED, Part, solvent, unused_name
from enzemble.formats.foreign.cell import Cell, homes
from enzemble.formats.foreign.source import Process, Source


def with_protons(
    part: Part, source: Source, cell: Cell, fluxes: Mapping[str, float], constant: Collection[str]
) -> Part:
    """`part`, whose equations lack all protons, with those that cross.

    The source's buffering and exchange of protons are gone, so pumps and users no longer match. What the pumps have
    left over leaks back. What they lack is pumped by growth, since a supply of its own would be free energy. A
    proton is held if reactions outside the part move it too, or if nothing can make up for the lack.
    """
    protons = {
        item.compartment: name
        for name, item in source.species.items()
        if solvent(item) == "proton" and not item.constant
    }
    if not (inner := protons.get(cell.main)):
        return part
    crossing = {key: _crossing(item, source, protons, cell.main) for key, item in source.reactions.items()}
    reactions = {item.id: _plus(item, crossing.get(item.id, {})) for item in part.reactions}
    balanced, added = list(part.balanced), dict(part.exchanges)
    for name in protons.values():
        moved = {key: own[name] * fluxes.get(key, 0.0) for key, own in crossing.items() if name in own}
        flows = {key: flow for key, flow in moved.items() if flow}
        if name in (inner, *constant) or len(flows) < 2 or not flows.keys() <= reactions.keys():
            continue
        surplus = sum(flows.values())
        if abs(surplus) <= BALANCED * sum(map(abs, flows.values())):
            pass
        elif surplus > 0:
            label = unused_name(f"leak_{name}", source.reactions)
            reactions[label], added[label] = Process(label, "", {name: 1.0}, {inner: 1.0}), surplus
        elif cell.growth in reactions:
            count = float(f"{-surplus / fluxes[cell.growth]:.12g}")
            reactions[cell.growth] = _plus(reactions[cell.growth], {inner: -count, name: count})
        else:
            continue
        balanced.append(name)
    return Part(tuple(reactions.values()), tuple(balanced), part.held, added)


def _crossing(reaction: Process, source: Source, protons: Mapping[str, str], main: str) -> dict[str, float]:
    """Protons are made and used where the chemistry is, so it is those elsewhere that count the crossings."""
    places = homes(reaction, source)
    home = max(places, key=lambda place: (places.count(place), place == main), default=None)
    if home is None or not (own := protons.get(home)):
        return {}
    terms = {
        name: count
        for place, name in protons.items()
        if place != home
        and (count := reaction.terms.get(name))
        and (place not in places or count * reaction.terms.get(own, 0.0) < 0)
    }
    return {name: count for name, count in (terms | {own: -sum(terms.values())}).items() if count}


def _plus(reaction: Process, terms: Mapping[str, float]) -> Process:
    return replace(
        reaction,
        substrates={**reaction.substrates, **{name: -count for name, count in terms.items() if count < 0}},
        products={**reaction.products, **{name: count for name, count in terms.items() if count > 0}},
    )
