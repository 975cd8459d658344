"""What follows where the reference lacks an enzyme or a metabolite."""

from collections.abc import Collection, Iterator

import numpy as np

from enzemble.errors import InputProblem, listing
from enzemble.model.model import Model, Reaction


def absent_metabolites(model: Model) -> set[str]:
    return {item.id for item in model.metabolites if item.is_zero}


def lacks_enzyme(reaction: Reaction, is_idle: bool, absent: Collection[str], has_no_energy: bool) -> bool:
    """Whether a reaction would run at the reference if its enzyme were there, given the `absent` metabolites."""
    if not is_idle or not reaction.law.is_approximate:
        return not reaction.native
    sides = (reaction.substrates, reaction.products) if reaction.is_reversible else (reaction.substrates,)
    is_starved = [any(name in absent for name, _ in side) for side in sides]
    rests = all(is_starved) or (reaction.is_reversible and not any(is_starved) and has_no_energy)
    return not (reaction.native and rests)


def may_equilibrate(reaction: Reaction, absent: Collection[str]) -> bool:
    """Whether a reaction's being idle can mean that it is at equilibrium."""
    reactants = dict(reaction.substrates + reaction.products)
    return reaction.is_reversible and reaction.native and reactants.keys().isdisjoint(absent)


def impossible_fluxes(model: Model, direction: np.ndarray) -> Iterator[InputProblem]:
    """Fluxes out of an absent metabolite, and growth that runs backward."""
    absent = absent_metabolites(model)
    for reaction, sign in zip(model.reactions, direction, strict=True):
        if reaction is model.growth and sign < 0:
            remedy = "Give a positive growth rate, or check the fluxes that it follows from"
            yield InputProblem(model.place(f"reactions.{reaction.id}.flux"), "the cells shrink", remedy)
        for name, _ in () if not sign else reaction.substrates if sign > 0 else reaction.products:
            # A formula or a fixed flux may draw on a source that has no concentration to speak of.
            is_source = name not in (*model.balanced, *model.medium) and (reaction.rate or reaction.is_fixed)
            if name in absent and not is_source:
                yield InputProblem(
                    model.place(f"metabolites.{name}.concentration"),
                    f"{name} is absent at the reference, but a flux through {reaction.id} uses it",
                    f"Give {name} a concentration, or {reaction.id} a flux of 0",
                )


def absence_notices(model: Model, direction: np.ndarray, lacking: Collection[str]) -> Iterator[str]:
    """What was made of the reactions without flux, of which those `lacking` have no enzyme."""
    absent, working = absent_metabolites(model), {r.enzyme for r in model.reactions if r.id not in lacking}
    missing = [r for r in model.reactions if r.id in lacking and r.enzyme not in working]
    how = (
        "A row of the kind enzyme brings one in, as a multiple of its enzyme_concentration or else of a typical "
        "enzyme."
    )
    if names := [r.id for r in missing if r.native]:
        yield f"No flux passes {listing(names)}, which could run: the enzyme is taken as absent. {how}"
    if names := [r.enzyme for r in missing if not r.native]:
        yield f"The reference lacks the enzyme {listing(names)}. {how}"
    if names := [r.id for r in model.reactions if r.id in lacking and r.enzyme in working]:
        yield (
            f"No flux passes {listing(names)}, although the enzyme is there and the reaction could run: it never "
            "carries any. To bring it in, give it an enzyme of its own."
        )
    signs = dict(zip(model.reaction_index, direction, strict=True))
    rest = [r for r in model.reactions if r.id not in lacking and r.is_reversible]
    if names := [r.id for r in rest if not signs[r.id] and r.flux and may_equilibrate(r, absent)]:
        yield (
            f"No flux passes {listing(names)}: taken to be at equilibrium. If the enzyme is absent, set "
            "native = false."
        )
    if names := [r.id for r in rest if signs[r.id] and not may_equilibrate(r, absent)]:
        yield (
            f"A product of {listing(names)} is absent at the reference, so the Gibbs energy is that at a usual "
            "concentration of it."
        )
