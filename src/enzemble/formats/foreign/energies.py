"""What a source implies for a draft's energies, and the notes that say what was assumed."""

from collections.abc import Collection, Mapping

from enzemble.errors import listing
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.boundary import Part
from enzemble.formats.foreign.directions import MILD, Wanted, with_directions
from enzemble.formats.foreign.draft import MARK, Notes
from enzemble.formats.foreign.idle import leaning
from enzemble.formats.foreign.source import Source
from enzemble.model.model import Model


def wanted_energies(
    model: Model,
    source: Source,
    part: Part,
    fluxes: Mapping[str, float],
    named: Collection[str],
    is_estimated: bool,
) -> Wanted:
    """A kinetic source's bounds say little of what is reversible. The `named` reactions must stay."""
    values = {**fluxes, **part.exchanges}
    signs = {
        item.id: (flux > 0) - (flux < 0) or leaning(item, source)
        for item in part.reactions
        if (flux := values.get(item.id)) is not None
    }
    idle = {name for name in signs if not values[name]}
    reversible = {
        item.id for item in part.reactions if not source.is_kinetic and item.bounds[0] < 0 < item.bounds[1]
    }
    estimated = {item.id for item in model.reactions if is_estimated and item.standard_gibbs}
    running = signs.keys() - idle - part.exchanges.keys()
    mild = running if not source.is_kinetic and source.forces[1] > MILD else ()
    return Wanted(signs, source.forces, idle, idle - set(named), reversible & running, estimated, mild)


def with_noted_directions(model: Model, aims: Wanted, notes: Notes, findings: Findings) -> Model:
    """`with_directions`, saying beside each reaction, and in notices, what its energy assumes."""
    guessed = {item.id for item in model.reactions if not item.gibbs}
    model, conflicts = with_directions(model, aims)
    signs = aims.signs
    for reaction in model.reactions:
        own = notes[f"reactions.{reaction.id}"]
        if reaction.is_reversible and not (reaction.gibbs or reaction.standard_gibbs):
            own.append(f"{MARK} gibbs or standard_gibbs, in kJ/mol.")
        elif reaction.gibbs and reaction.id in guessed:
            words = "the direction" if signs[reaction.id] else "that it can rest"
            if reaction.id in aims.reversible and reaction.id not in conflicts["reversible"]:
                words += ", and that the source calls it reversible"
            elif reaction.id in aims.mild and reaction.id not in conflicts["mild"]:
                words += ", and that the step feels its products"
            own.append(f"{MARK} gibbs: this says only {words}.")
        if reaction.id in conflicts["loop"]:
            own.append(f"{MARK} equation: nothing drives its loop, so transport = true unties it.")
    kept = [name for name in model.reaction_index if name in aims.idle]
    for names, words in (
        ([name for name in kept if not signs[name]], "Without flux, and present at equilibrium"),
        (
            [name for name in kept if signs[name]],
            "Without flux, and absent until a condition gives the enzyme",
        ),
        (
            conflicts["absent"] + conflicts["resting"],
            "Left out, as they carry no flux and their energies conflict with the rest",
        ),
        (conflicts["estimate"], "The estimated energies oppose the fluxes, so only a direction is given for"),
        (
            conflicts["loop"],
            "Nothing in the equations drives these loops, so an unwritten source is assumed in",
        ),
    ):
        if names:
            findings.notice(f"{words}: {listing(names, 20)}.")
    return model
