"""The cell that a constraint-based model describes: its medium, its growth and its membranes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from enzemble.formats.foreign.boundary import solvent
from enzemble.formats.foreign.fluxes import Fluxes
from enzemble.formats.foreign.source import Process, Source
from enzemble.formats.quantities import scaled

LUMPED = 8  # more metabolites than one enzyme binds


@dataclass(frozen=True)
class Cell:
    """`main` and `outside` are compartments of the source, and `medium` the metabolites of the latter.

    The `exchanges` are the reactions by which FBA lets those come and go.
    """

    main: str = ""
    outside: str | None = None
    medium: frozenset[str] = field(default_factory=frozenset)
    exchanges: frozenset[str] = field(default_factory=frozenset)
    growth: str | None = None


def cell_of(source: Source, fluxes: Mapping[str, float], balanced: Collection[str]) -> Cell:
    """The outside is the compartment, other than the largest, with most exchanges. The `balanced` stay inside."""
    free = {name: item.compartment for name, item in source.species.items() if not item.constant}
    ends = {}
    for reaction in source.reactions.values():
        if len(names := [name for name in reaction.terms if name in free]) == 1:
            ends[reaction.id] = names[0]
    exchanged = set(ends.values())
    main = commonest([home for name, home in free.items() if name not in exchanged] or free.values()) or ""
    counts = Counter(free[name] for name in exchanged if free[name] != main)
    sizes = Counter(free.values())
    # An organelle may have a few sinks, but most of what is outside is exchanged.
    outside = next((home for home, count in counts.most_common(1) if 2 * count > sizes[home]), None)
    medium = frozenset(name for name, home in free.items() if home == outside and name not in balanced)
    exchanges = frozenset(key for key, name in ends.items() if name in medium)
    return Cell(main, outside, medium, exchanges, _growth(source, fluxes))


def commonest(items: Collection[str]) -> str | None:
    return next((item for item, _ in Counter(items).most_common(1)), None)


def _growth(source: Source, fluxes: Mapping[str, float]) -> str | None:
    """Of the reactions that run and are named for growth, or are a lumped objective, that with most precursors."""
    candidates = [
        item
        for item in source.reactions.values()
        if fluxes.get(item.id, 1.0) > 0
        and item.substrates
        and (
            re.search("(?i)biomass|^growth", item.id)
            or re.search(r"(?i)biomass|^growth( rate)?$", item.label)
            or (item.objective > 0 and len(item.terms) > LUMPED)
        )
    ]
    best = max(
        candidates,
        key=lambda item: (len(item.substrates) > 1, item.objective, len(item.substrates)),
        default=None,
    )
    return best.id if best else None


def measured_at_membranes(source: Source, cell: Cell, fluxes: Fluxes) -> Fluxes:
    """A measured exchange, which leaves the draft, is a measurement of the one carrier that it feeds."""
    carriers = defaultdict(list)
    for reaction in source.reactions.values():
        if fluxes.values.get(reaction.id) and reaction.id not in cell.exchanges:
            for name in cell.medium.intersection(reaction.terms):
                carriers[name].append(reaction.id)
    measured = dict(fluxes.measured)
    for key, flux in fluxes.measured.items():
        if key in cell.exchanges and fluxes.values[key]:
            (name,) = cell.medium.intersection(source.reactions[key].terms)
            if len(carriers[name]) == 1:
                (carrier,) = carriers[name]
                ratio = -source.reactions[key].terms[name] / source.reactions[carrier].terms[name]
                measured.setdefault(carrier, scaled(flux, ratio))
    return replace(fluxes, measured=measured)


def homes(reaction: Process, source: Source) -> list[str]:
    """The compartment of each metabolite but water and protons."""
    return [item.compartment for name in reaction.terms if not solvent(item := source.species[name])]
