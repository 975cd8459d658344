"""A first model of a part of a source, with a note beside everything that is a guess."""

from dataclasses import replace
from typing import Any

import numpy as np

from enzemble.errors import listing
from enzemble.formats.foreign.boundary import Part, solvent
from enzemble.formats.foreign.cell import LUMPED, Cell
from enzemble.formats.foreign.compartments import places
from enzemble.formats.foreign.fluxes import Fluxes
from enzemble.formats.foreign.source import Process, Source, balance_matrix
from enzemble.formats.quantities import scaled
from enzemble.model.model import Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.model.units import USUAL_CELL_VOLUME, Units

MARK = "FILL IN"
PER_DRY_WEIGHT = Units(flux="mmol/gDW/h")
MAX_ORDER = 12  # of a reactant in a rate law; ATP synthase takes 10 protons for 3 ATP
_EFFECTORS = {
    "activator": "activators",
    "inhibitor": "inhibitors",
    **{kind: f"{kind}_inhibitors" for kind in ("competitive", "uncompetitive", "mixed")},
}

Notes = dict[str, list[str]]


def draft(
    source: Source, cell: Cell | None, part: Part, fluxes: Fluxes, scale: float, ph: float
) -> tuple[Model, Notes]:
    """The model without Gibbs energies. `scale` multiplies the fluxes. Only a constraint-based source has a `cell`."""
    values = {**fluxes.values, **part.exchanges}
    derived = _derived(part, fluxes)
    reactions, notes = [], {}
    for process in part.reactions:
        flux = values.get(process.id)
        reaction, own = _reaction(process, flux, source, cell)
        if process.id in part.exchanges:
            own.insert(
                0, f"Stands for the rest of the network: a net flux of {values[process.id] * scale:.4g}."
            )
        elif process.label not in ("", process.id):
            own.insert(0, process.label[:200])
        if flux is not None and process.id not in derived:
            stated = fluxes.measured.get(process.id)
            if stated is None and flux and process.id not in part.exchanges and fluxes.measured:
                own.append(f"{MARK} flux: it is not in the table, and comes from {fluxes.origin}.")
            reaction = replace(
                reaction, flux=stated if stated and not stated.is_exact else Quantity.exactly(flux)
            )
        reactions.append(_rescaled(reaction, scale))
        notes[f"reactions.{process.id}"] = own
    named = dict.fromkeys(
        name
        for reaction in reactions
        for names in (
            dict(reaction.substrates + reaction.products),
            *(getattr(reaction, k) for k in _EFFECTORS.values()),
        )
        for name in names
    )
    compartments, metabolites = places(source, cell, named, set(part.balanced), ph)
    if unknown := [item.id for item in metabolites if item.balanced and not item.concentration]:
        notes["metabolites"] = [f"{MARK} concentration, where it is known, for {listing(unknown)}."]
    if cell:
        notes["compartments"] = [f"{MARK} volume, ph and potential: these are usual values."] * bool(
            compartments
        )
    model = Model(
        source.name,
        metabolites,
        tuple(reactions),
        units=source.units or (PER_DRY_WEIGHT if scale == 1 else Units()),
        source=source.path,
        compartments=compartments,
        cell_volume=USUAL_CELL_VOLUME if cell else None,
    )
    return model, notes


def _rescaled(reaction: Reaction, scale: float) -> Reaction:
    """A growth rate is per time, whatever the fluxes are in, so its coefficients take the factor."""
    if reaction.mechanism != "growth":
        return replace(reaction, flux=reaction.flux and scaled(reaction.flux, scale))
    substrates, products = (
        tuple((name, float(f"{count * scale:.12g}")) for name, count in side)
        for side in (reaction.substrates, reaction.products)
    )
    return replace(
        reaction, substrates=substrates, products=products, flux=reaction.flux and scaled(reaction.flux, 1)
    )


def _derived(part: Part, fluxes: Fluxes) -> set[str]:
    """The unmeasured fluxes that are left to the balances, so that they do not pin the uncertain ones."""
    if all(flux.is_exact for flux in fluxes.measured.values()):
        return set()
    open_ones = [
        reaction
        for reaction in reversed(part.reactions)
        if reaction.id not in fluxes.measured and fluxes.values.get(reaction.id) != 0
    ]
    residual, derived = balance_matrix(open_ones, part.balanced).toarray().T, set()
    for reaction, column in zip(open_ones, residual, strict=True):
        if (size := np.linalg.norm(column)) > 1e-8:
            derived.add(reaction.id)
            residual -= np.outer(residual @ column, column / size**2)
    return derived


def _reaction(
    process: Process, flux: float | None, source: Source, cell: Cell | None
) -> tuple[Reaction, list[str]]:
    substrates, products = tuple(process.substrates.items()), tuple(process.products.items())
    reaction = Reaction(process.id, substrates, products, process.enzyme or process.id, genes=process.genes)
    # A demand, such as maintenance, slows as ATP runs short, so it cannot drain the cell dry.
    is_demand = cell is not None and process.bounds[0] > 0 and not process.genes
    if cell and process.id == cell.growth:
        reaction, notes = replace(reaction, mechanism="growth"), list[str]()
    elif all(solvent(source.species[name]) for name in process.terms):
        reaction, notes = replace(reaction, mechanism="mass-action", standard_gibbs=Quantity.exactly(0.0)), []
    elif products and is_demand:
        reaction, notes = replace(reaction, mechanism="mass-action"), []
    else:
        reaction, notes = _with_mechanism(reaction, process, flux)
    # Without a cell's protons, there is no knowing what drives a step across a membrane.
    homes = {source.species[name].compartment for name in source.reactions.get(process.id, process).terms}
    reaction = replace(reaction, transport=not cell and len(homes) > 1 and reaction.is_reversible)
    placed = {
        name: kind for name, kind in process.modifiers.items() if kind in _EFFECTORS and reaction.is_saturable
    }
    effectors: dict[str, Any] = {
        key: tuple(n for n in placed if placed[n] == kind) for kind, key in _EFFECTORS.items()
    }
    reaction = replace(reaction, **effectors)
    if reaction.activators or reaction.inhibitors:
        notes.append("The source's modifiers are taken as allosteric; check that, and give subunits.")
    if unplaced := [name for name in process.modifiers if name not in placed]:
        notes.append(
            f"{MARK} activators or inhibitors: the source also lists {listing(unplaced)} as modifiers."
        )
    return reaction, notes


def _with_mechanism(reaction: Reaction, process: Process, flux: float | None) -> tuple[Reaction, list[str]]:
    counts = [count for _, count in reaction.substrates + reaction.products]
    consumed = reaction.products if flux and flux < 0 else reaction.substrates
    if process.is_constant:
        return replace(reaction, mechanism="fixed"), []
    if not consumed:  # uptake that can slow down, since several fixed ones would leave no steady state
        return replace(reaction, mechanism="mass-action"), []
    if both := [name for name in process.substrates if name in process.products]:
        # As an enzyme's product it would inhibit, which can outweigh its effect as a substrate.
        note = f"{listing(both)} is on both sides, so mass action lets it speed the reaction up."
        return replace(reaction, mechanism="mass-action"), [note]
    if len(counts) == 1 and not process.modifiers:
        return replace(reaction, mechanism="diffusion"), []
    if process.is_ordered and sum(counts) <= MAX_ORDER and not any(count % 1 for count in counts):
        return reaction, []
    if max(counts) > MAX_ORDER and len(counts) > LUMPED:
        return replace(reaction, mechanism="fixed"), [
            f"{MARK} mechanism: a lumped reaction, so its rate is fixed."
        ]
    return replace(reaction, mechanism="modular"), []
