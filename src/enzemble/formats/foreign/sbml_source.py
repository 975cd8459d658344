"""The network and reference state of an SBML model, kinetic or constraint-based, to draft a model from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from enzemble.errors import listing
from enzemble.formats.foreign.dynamics import Dynamics, Settle
from enzemble.formats.foreign.gene_rules import with_gene_names
from enzemble.formats.foreign.sbml import flux_balance
from enzemble.formats.foreign.sbml.description import Description, Math, Reaction, formula_of
from enzemble.formats.foreign.sbml.document import open_sbml
from enzemble.formats.foreign.sbml.identifiers import ENZYME_LEVEL, cobra_names, is_exported
from enzemble.formats.foreign.sbml.reader import describe
from enzemble.formats.foreign.sbml.values import initial_values, value_of
from enzemble.formats.foreign.scales import Scales
from enzemble.formats.foreign.source import Effect, Process, Source, Species, compound_of, make_source
from enzemble.model.units import Units

NO_EFFECT = 1e-6  # an elasticity
# Terms of the Systems Biology Ontology.
_INHIBITORS = {20, 206, 207, 536, 537, 597, 638, 639, 640}
_ACTIVATORS = {21, 459, 461, 462, 533, 534, 535, 636, 637}
_CATALYSTS = {13, 460}


def read_sbml(path: Path, *, settle: Settle | None, units: Units | None = None) -> Source:
    """With `settle`, a model that has rate laws is followed to its steady state. `units` are for any it lacks."""
    document = open_sbml(path)  # owns the model, so it must outlive it
    model = document.getModel()
    description = describe(model, str(path))
    is_kinetic = bool(description.reactions) and all(item.law for item in description.reactions.values())
    dynamics = settle(description) if settle and is_kinetic and description.species else None
    values = dynamics.values if dynamics else _starting_values(description)
    scales = Scales(description, values, units)
    names, reaction_names = _names(description, is_kinetic)
    formulas, objective = flux_balance.chemical_formulas(model), flux_balance.objective(model)
    bounds, subsystems = flux_balance.bounds(model, values), flux_balance.subsystems(model)
    charges, rules = flux_balance.charges(model), flux_balance.gene_rules(model)
    species = [
        Species(
            names[key],
            key,
            item.name,
            item.compartment,
            formulas[key],
            compound_of(item.identities),
            scales.concentration(key) if is_kinetic else None,
            not item.balanced or bool(dynamics and key in dynamics.ends),
            charges.get(key),
        )
        for key, item in description.species.items()
    ]

    def side(terms: tuple[tuple[str, Math], ...], reaction: Reaction) -> Iterator[tuple[str, float]]:
        return ((names[key], value_of(count, values) * scales.weight(key, reaction)) for key, count in terms)

    reactions = []
    for key, item in description.reactions.items():
        slopes = dynamics.elasticities(key) if dynamics else None
        process = Process.of(reaction_names[key], key, side(item.reactants, item), side(item.products, item))
        reactions.append(
            replace(
                process,
                label=item.name,
                subsystems=tuple(subsystems[key]),
                bounds=bounds[key],
                objective=objective.get(key, 0.0),
                modifiers={names[name]: effect for name, effect in _effects(item, slopes or {}).items()},
                is_constant=slopes == {},
                enzyme=_enzyme(item, description),
                genes=rules.get(key),
            )
        )
    source = make_source(str(path), description.name, species, reactions)
    notices = [*_notices(description, scales, dynamics), *(scales.notices() if is_kinetic else ())]
    source = replace(source, notices=tuple(f"{path}: {text}." for text in notices))
    genes = flux_balance.genes(model)
    source = with_gene_names(source, genes, cobra_names(genes, "G_"))
    if not is_kinetic:
        return source
    fluxes = dynamics and {reaction_names[k]: scales.flux(item) for k, item in description.reactions.items()}
    homes = dict.fromkeys([scales.main, *(item.compartment for item in species)])
    return replace(
        source,
        units=scales.units,
        assumed_units=tuple(scales.assumed),
        volumes={home: scales.volume(home) for home in homes},
        steady_fluxes=fluxes or None,
    )


def _starting_values(description: Description) -> dict[str, float]:
    """Rate laws are left out unless something reads them, so that a network with bad ones still converts."""
    others = (math for key, math in description.initial.items() if key not in description.reactions)
    is_read = any(name in description.reactions for math in others for name in formula_of(math).names)
    return initial_values(description, rates=is_read)


def _names(description: Description, is_kinetic: bool) -> Iterator[dict[str, str]]:
    """The names of the species and of the reactions, by id. They are the ids if two would be the same."""
    ids = description.initial
    tables = [
        {key: item.name for key, item in table.items()}
        for table in (description.species, description.reactions)
    ]
    is_export = is_kinetic and all(is_exported(*pair, ids) for labels in tables for pair in labels.items())
    for labels, prefix in zip(tables, ("M_", "R_"), strict=True):
        names = labels if is_export else cobra_names(labels, prefix)
        yield names if len(set(names.values())) == len(names) else {key: key for key in names}


def _enzyme(reaction: Reaction, description: Description) -> str | None:
    read = formula_of(reaction.law).names if reaction.law else ()
    labels = (description.parameters[key].name for key in read if key in description.parameters)
    return next(
        (label.removeprefix(ENZYME_LEVEL) for label in labels if label.startswith(ENZYME_LEVEL)), None
    )


def _effects(reaction: Reaction, slopes: Mapping[str, float]) -> dict[str, Effect]:
    """Each modifier's effect: by its elasticity where it has one, and else by its ontology term."""
    effects: dict[str, Effect] = {
        key: "inhibitor" if term in _INHIBITORS else "activator" if term in _ACTIVATORS else "unknown"
        for key, term in reaction.modifiers
        if term not in _CATALYSTS
    }
    others = {key for key, term in reaction.modifiers if term in _CATALYSTS}
    others |= {key for key, _ in reaction.reactants + reaction.products}
    for key, slope in slopes.items():
        if abs(slope) > NO_EFFECT and key not in others:
            effects[key] = "activator" if slope > 0 else "inhibitor"
    return effects


def _notices(description: Description, scales: Scales, dynamics: Dynamics | None) -> Iterator[str]:
    """Where the draft departs from the source."""
    ruled = [*description.assignment_rules, *description.rate_rules]
    frozen = [key for key in ruled if key not in description.parameters or key in description.rate_rules]
    if frozen:
        yield f"set by rules in the source, and constant here: {listing(frozen)}"
    terms = [
        (item, *term) for item in description.reactions.values() for term in item.reactants + item.products
    ]
    changing = {*ruled, *description.species}
    formulas = ((item.id, formula_of(count)) for item, _, count in terms if isinstance(count, str))
    if variable := [key for key, f in formulas if f.reads_time or changing.intersection(f.names)]:
        yield f"coefficients that can change in the source are constant here, in {listing(variable)}"
    if weighted := [key for item, key, _ in terms if scales.weight(key, item) != 1]:
        yield f"the coefficients of {listing(weighted)} include their own units and conversion factors"
    if unread := [item for item in description.unsupported if item.feature in ("algebraic rule", "formula")]:
        places = (item.problem.place.removeprefix(f"{description.path}: ") for item in unread)
        yield f"algebraic rules and unreadable formulas are ignored, so check what these set: {listing(places)}"
    if dynamics:
        yield "the reference is its steady state, with time held at 0 and no events"
        if dynamics.ends:
            yield f"only made or never used in the source, and constant here: {listing(dynamics.ends)}"
