"""What is wrong with a model's structure, whichever file it came from."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from enzemble.errors import MAX_PROBLEMS, InputProblem, did_you_mean, shown
from enzemble.model.constant_checks import (
    Fault,
    constant_faults,
    correlation_faults,
    is_positive,
    quantity_faults,
)
from enzemble.model.declaration_checks import declaration_faults
from enzemble.model.dependence import ALLOSTERIC, DEAD_ENDS
from enzemble.model.mechanisms import ligands
from enzemble.model.membranes import membrane_faults
from enzemble.model.model import MECHANISMS, Model, Reaction
from enzemble.model.solvent import solvent_faults
from enzemble.model.step_checks import MAX_STEPS, omitted, step_faults

MAX_REACTIONS = 5_000
MAX_METABOLITES = 5_000
MAX_SUBUNITS = 100
MAX_RANDOM_LIGANDS = 4


def structural_problems(model: Model) -> list[InputProblem]:
    """Problems that stop every analysis."""
    return [
        InputProblem(model.place(key), fault, remedy)
        for key, fault, remedy in islice(_structural(model), MAX_PROBLEMS + 1)
    ]


def kinetic_problems(model: Model) -> list[InputProblem]:
    """What a structurally sound model lacks for kinetics. Regulation analysis needs none of it."""
    faults = [
        (f"reactions.{reaction.id}.{key}", fault, remedy)
        for reaction in model.reactions
        for key, fault, remedy in (*_idle_energy(reaction), *_kinetic(reaction, model))
    ]
    faults += list(solvent_faults(model)) or membrane_faults(model)
    return [InputProblem(model.place(key), *words) for key, *words in faults]


def _structural(model: Model) -> Iterator[Fault]:
    if len(model.reactions) > MAX_REACTIONS or len(model.metabolites) > MAX_METABOLITES:
        fault = f"more than {MAX_REACTIONS:,} reactions or {MAX_METABOLITES:,} metabolites"
        yield "reactions", fault, "Model a part of the network"
        return
    if not (model.reactions or model.observables):
        yield (
            "reactions",
            "the model has no reactions",
            'Add one, such as [reactions.v1] with equation = "A -> B"',
        )
    if not 200 <= model.temperature <= 400:
        yield (
            "temperature",
            f"{model.temperature:g} is not a temperature of life in kelvin",
            "Write 310.15 for 37 °C",
        )
    yield from declaration_faults(model)
    for table, items in (("metabolites", model.metabolites), ("reactions", model.reactions)):
        for name, count in Counter(item.id for item in items).items():
            if count > 1 or not name.strip():
                yield (
                    f"{table}.{name}",
                    f"the name {shown(name)} is empty or used twice",
                    "Give each its own name",
                )
    yield from _metabolites(model)
    for reaction in model.reactions:
        for key, fault, remedy in _reaction(reaction, model):
            yield f"reactions.{reaction.id}.{key}", fault, remedy
    yield from correlation_faults(model)
    for name in model.promiscuous:
        if name not in model.enzymes:
            remedy = did_you_mean(name, model.enzymes, "Name it as the `enzyme` of its reactions")
            yield f"enzymes.{name}", f"no reaction has the enzyme {shown(name)}", remedy


def _metabolites(model: Model) -> Iterator[Fault]:
    reacting = {name for reaction in model.reactions for name, _ in reaction.substrates + reaction.products}
    reacting |= {name for event in model.events for name, _ in event.set}
    for metabolite in model.metabolites:
        key, amount = f"metabolites.{metabolite.id}", metabolite.concentration
        if metabolite.balanced and metabolite.id not in reacting:
            remedy = did_you_mean(metabolite.id, reacting, "Remove it, or set balanced = false")
            yield key, f"{shown(metabolite.id)} is balanced but is in no equation", remedy
        yield from quantity_faults(f"{key}.concentration", amount)
        if amount and not (is_positive(amount) or metabolite.is_zero or metabolite.signed):
            fault = f"the concentration of {metabolite.id} is negative"
            yield f"{key}.concentration", fault, "Give 0, or a positive value or range, or leave it out"


def _reaction(reaction: Reaction, model: Model) -> Iterator[Fault]:
    named = {key: getattr(reaction, key) for key in ALLOSTERIC + DEAD_ENDS}
    named["equation"] = [name for name, _ in reaction.substrates + reaction.products]
    if not named["equation"]:
        yield "equation", "the equation has no metabolites", "Write it like 'A + B -> C'"
    if not isinstance(reaction.mechanism, str):
        named["mechanism"] = [
            name for step in reaction.mechanism for name in (step.binds, step.releases) if name
        ]
        yield from (("mechanism", *fault) for fault in step_faults(reaction))
    elif reaction.mechanism not in MECHANISMS:
        remedy = did_you_mean(
            reaction.mechanism, MECHANISMS, f"Use {', '.join(MECHANISMS)} or a list of steps"
        )
        yield "mechanism", f"{shown(reaction.mechanism)} is not a mechanism", remedy
    for key, names in named.items():
        for name in dict.fromkeys(names):
            if name not in model.metabolite_index:
                remedy = "List it among the metabolites, as unbalanced"
                remedy = did_you_mean(name, model.metabolite_index, remedy)
                yield key, f"{shown(name)} is not a metabolite of the model", remedy
    for key in ("flux", "gibbs", "standard_gibbs"):
        yield from quantity_faults(key, getattr(reaction, key))
    yield from constant_faults(reaction)
    if not 1 <= reaction.subunits <= MAX_SUBUNITS:
        yield "subunits", f"{reaction.subunits} subunits", f"Give a whole number from 1 to {MAX_SUBUNITS}"


def _idle_energy(reaction: Reaction) -> Iterator[Fault]:
    """A law that is not built from its energy would run uphill as soon as the concentrations move."""
    if reaction.is_reversible and reaction.gibbs_at_reference_only:
        yield (
            "gibbs_at_reference_only",
            f"the rate law of {reaction.id} is built from its energy",
            "Remove this key",
        )
    if reaction.is_reversible or reaction.gibbs_at_reference_only:
        return
    for key in ("gibbs", "standard_gibbs"):
        if getattr(reaction, key) is not None and reaction.mechanism == "growth":
            yield key, "growth has no Gibbs energy", "Remove it"
        elif getattr(reaction, key) is not None:
            kind = "a known rate" if reaction.rate is not None else f"the mechanism {reaction.mechanism!r}"
            yield (
                key,
                f"{kind} takes no account of an energy, so it would have no effect on the rate of {reaction.id}",
                'Use mechanism = "mass-action", which obeys it; or remove it; or set gibbs_at_reference_only = true '
                "to let it constrain the reference alone",
            )


def _kinetic(reaction: Reaction, model: Model) -> Iterator[Fault]:
    if not model.has_reference and reaction.gibbs_at_reference_only:
        yield (
            "gibbs_at_reference_only",
            "where every reaction has a rate there is no reference",
            "Remove the energy",
        )
    for name in omitted(reaction):
        if model.metabolites[model.metabolite_index[name]].balanced:
            yield (
                "mechanism",
                f"the steps leave out {name}, so the rate would ignore what its level does to the energy",
                f'Bind or release {name} as often as the equation says, use mechanism = "modular", or hold it '
                "with balanced = false",
            )
    if not reaction.native and any(r.native and r.enzyme == reaction.enzyme for r in model.reactions):
        fault = f"the enzyme {reaction.enzyme} is native in its other reactions"
        yield "native", fault, "Give this one an enzyme of its own"
    if reaction.is_reversible and reaction.gibbs is None and reaction.standard_gibbs is None:
        remedy = (
            "Give gibbs or standard_gibbs in kJ/mol; gibbs = [-50, -1] says little more than the direction"
        )
        yield "gibbs", f"{reaction.id} has no Gibbs energy", remedy
    if not reaction.has_states:
        kind = "a known rate" if reaction.rate is not None else f"the mechanism {reaction.mechanism!r}"
        keys = [key for key in ALLOSTERIC + DEAD_ENDS if getattr(reaction, key)] + ["subunits"] * (
            reaction.subunits > 1
        )
        keys = keys * (not reaction.is_saturable) + ["enzyme"] * (reaction.enzyme in model.promiscuous)
        for key in keys:
            what = "a promiscuous enzyme" if key == "enzyme" else key
            yield (
                key,
                f"{kind} has no enzyme states, so {what} would have no effect",
                "Use a mechanism such as 'ordered'",
            )
    elif isinstance(reaction.mechanism, str):
        sides = (reaction.substrates, reaction.products)
        coefficients = [coefficient for side in sides for _, coefficient in side]
        if any(coefficient % 1 for coefficient in coefficients):
            fault = f"an enzyme binds whole molecules, but {reaction.id} has a fractional coefficient"
            yield "equation", fault, 'Use mechanism = "modular" or "mass-action"'
        elif sum(coefficients) >= MAX_STEPS:
            yield (
                "equation",
                f"the mechanism would have more than {MAX_STEPS} steps",
                'Use mechanism = "modular" or "mass-action"',
            )
        elif (
            reaction.mechanism == "random" and max(len(ligands(side)) for side in sides) > MAX_RANDOM_LIGANDS
        ):
            fault = f"a random mechanism takes at most {MAX_RANDOM_LIGANDS} molecules a side"
            yield (
                "mechanism",
                fault,
                'Use "ordered", or leave constant ones such as water out of the equation',
            )
