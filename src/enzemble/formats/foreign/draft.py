"""A first model of a part of a source, with a note beside everything that is a guess."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import copysign

import numpy as np

from enzemble.errors import listing
from enzemble.formats.foreign.boundary import Part
from enzemble.formats.foreign.fluxes import Fluxes
from enzemble.formats.foreign.source import Process, Source, balance_matrix
from enzemble.model.model import Metabolite, Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.model.units import Units

MARK = "FILL IN"
MAX_LIGANDS = 8
DIRECTION_ONLY = (1.0, 50.0)  # kJ/mol

Notes = dict[str, list[str]]


def draft(source: Source, part: Part, fluxes: Fluxes, scale: float) -> tuple[Model, Notes]:
    """The model without Gibbs energies. `scale` multiplies the fluxes."""
    values = {**fluxes.values, **part.exchanges}
    derived = _derived(part, fluxes.measured)
    reactions, notes = [], {}
    for process in part.reactions:
        flux = values.get(process.id)
        reaction, own = _reaction(process, flux, source)
        if process.id in part.exchanges:
            own.insert(
                0, f"Stands for the rest of the network: a net flux of {values[process.id] * scale:.4g}."
            )
        elif process.label not in ("", process.id):
            own.insert(0, process.label[:200])
        if flux is not None and process.id not in derived:
            stated = fluxes.measured.get(process.id)
            if stated is None and process.id not in part.exchanges and fluxes.measured:
                own.append(f"{MARK} flux: it is not in the table, and comes from {fluxes.origin}.")
            exact = stated is None or stated.is_exact
            reaction = replace(
                reaction, flux=_scaled(Quantity.exactly(flux) if exact or not stated else stated, scale)
            )
        reactions.append(reaction)
        notes[f"reactions.{process.id}"] = own
    named = dict.fromkeys(
        name
        for reaction in reactions
        for name in (
            *dict(reaction.substrates + reaction.products),
            *reaction.activators,
            *reaction.inhibitors,
        )
    )
    balanced, metabolites = set(part.balanced), []
    for item in map(source.species.__getitem__, named):
        level = _scaled(Quantity.exactly(item.concentration), 1.0) if item.concentration else None
        metabolites.append(Metabolite(item.id, level, item.id in balanced, item.compound))
    if unknown := [item.id for item in metabolites if item.balanced and not item.concentration]:
        notes["metabolites"] = [f"{MARK} concentration, where it is known, for {listing(unknown)}."]
    return Model(source.name, tuple(metabolites), tuple(reactions), units=source.units or Units()), notes


def _scaled(value: Quantity, scale: float) -> Quantity:
    low, high, mean, sd = (
        None if number is None else float(f"{number * scale:.12g}") + 0.0
        for number in (value.low, value.high, value.mean, value.sd)
    )
    assert low is not None and high is not None
    return Quantity(low, high, mean, sd)


def _derived(part: Part, measured: Mapping[str, Quantity]) -> set[str]:
    """The unmeasured fluxes that are left to the balances, so that they do not pin the uncertain ones."""
    if all(flux.is_exact for flux in measured.values()):
        return set()
    open_ones = [reaction for reaction in reversed(part.reactions) if reaction.id not in measured]
    residual, derived = balance_matrix(open_ones, part.balanced).toarray().T, set()
    for reaction, column in zip(open_ones, residual, strict=True):
        if (size := np.linalg.norm(column)) > 1e-8:
            derived.add(reaction.id)
            residual -= np.outer(residual @ column, column / size**2)
    return derived


def _reaction(process: Process, flux: float | None, source: Source) -> tuple[Reaction, list[str]]:
    substrates, products = tuple(process.substrates.items()), tuple(process.products.items())
    original = source.reactions.get(process.id, process)
    homes = {source.species[name].compartment for name in original.terms}
    reaction = Reaction(process.id, substrates, products, process.enzyme or process.id)
    reaction, notes = _with_mechanism(reaction, process, flux)
    reaction = replace(reaction, transport=len(homes) > 1 and reaction.is_reversible)
    effects = {
        effect: tuple(
            name for name, own in process.modifiers.items() if own == effect and reaction.has_states
        )
        for effect in ("activator", "inhibitor")
    }
    placed = effects["activator"] + effects["inhibitor"]
    if placed:
        notes.append("The source's modifiers are taken as allosteric; check that, and give subunits.")
    if unplaced := [name for name in process.modifiers if name not in placed]:
        notes.append(
            f"{MARK} activators or inhibitors: the source also lists {listing(unplaced)} as modifiers."
        )
    return replace(reaction, activators=effects["activator"], inhibitors=effects["inhibitor"]), notes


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
    if len(counts) > MAX_LIGANDS:
        return replace(reaction, mechanism="fixed"), [
            f"{MARK} mechanism: a lumped reaction, so its rate is fixed."
        ]
    if sum(counts) <= MAX_LIGANDS and not any(count % 1 for count in counts):
        return reaction, []
    if min(counts) < 1:
        return replace(reaction, mechanism="mass-action"), [f"{MARK} mechanism: a coefficient is a fraction."]
    return replace(reaction, mechanism="modular"), []


def with_directions(model: Model, fluxes: Mapping[str, float], notes: Notes) -> Model:
    """Each reaction that needs an energy and has none gets a range that says only which way it runs."""

    def completed() -> Iterator[Reaction]:
        for reaction in model.reactions:
            flux, own = fluxes.get(reaction.id), notes[f"reactions.{reaction.id}"]
            if not reaction.is_reversible or reaction.gibbs or reaction.standard_gibbs:
                yield reaction
            elif flux is None:
                own.append(f"{MARK} gibbs or standard_gibbs, in kJ/mol.")
                yield reaction
            else:
                own.append(
                    f"{MARK} gibbs: this says only {'the direction' if flux else 'that it is at rest'}."
                )
                ends = sorted(copysign(end, -flux) if flux else 0.0 for end in DIRECTION_ONLY)
                yield replace(reaction, gibbs=Quantity(*ends))

    return replace(model, reactions=tuple(completed()))
