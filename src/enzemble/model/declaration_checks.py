"""What is wrong with a model's compartments, parameters, formulas, events and genes."""

from collections import Counter
from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter
from math import isfinite

from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.model.constant_checks import Fault, quantity_faults
from enzemble.model.declarations import BIOMASS, MEDIUM, Parameter
from enzemble.model.genes import parse_rule
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.model.units import MOLAR, MOLES_PER_GRAM, SECONDS

MAX_CHAIN = 100  # of formulas that refer to one another
_CHOICES = {
    "scale": (None, "linear", "log"),
    "distribution": ("normal", "laplace"),
    "transform": ("linear", "log", "log10"),
}


def declaration_faults(model: Model) -> Iterator[Fault]:
    yield from _units(model)
    yield from _cell(model)
    for table in ("parameters", "observables"):
        for item in getattr(model, table):
            for key, choices in _CHOICES.items():
                if (value := getattr(item, key, choices[0])) not in choices:
                    remedy = f"Use one of {', '.join(filter(None, choices))}"
                    yield f"{table}.{item.id}.{key}", f"{shown(value)} is not a {key}", remedy
    for parameter in model.parameters:
        yield from _prior(f"parameters.{parameter.id}", parameter)
    names = [*model.metabolite_index, *(p.id for p in model.parameters), *(o.id for o in model.observables)]
    for name, count in Counter([*names, *dict(model.formulas), *model.culture_names]).items():
        if count > 1:
            fault = f"the name {shown(name)} is used twice" + ", once by the culture" * (
                name in model.culture_names
            )
            yield "parameters", fault, "Give each metabolite, parameter, formula and observable its own"
    yield from _formulas(model)
    for reaction in model.reactions:
        try:
            parse_rule(reaction.genes or "gene")
        except InputError as error:
            yield f"reactions.{reaction.id}.genes", error.problems[0].fault, error.problems[0].remedy


def _units(model: Model) -> Iterator[Fault]:
    units, amounts = model.units, (*MOLAR, *MOLES_PER_GRAM)
    choices = {"concentration": amounts, "time": tuple(SECONDS)}
    for key, known in (choices | {"flux": [f"{amount}/{units.time}" for amount in amounts]}).items():
        if (unit := getattr(units, key)) is not None and unit not in known:
            yield f"units.{key}", f"{shown(unit)} is not a unit of {key}", f"Use one of {', '.join(known)}"
    if model.medium and units.concentration in MOLES_PER_GRAM:
        remedy = "Use a unit such as mM, and give cell_volume; a table may then still be per gDW"
        yield "units.concentration", "the medium cannot be measured per gDW", remedy
    if model.cell_volume is not None and not 0.1 <= model.cell_volume <= 100:
        yield (
            "cell_volume",
            f"{model.cell_volume:g} is not the volume of a cell",
            "Give it in mL per gDW, such as 2",
        )


def _cell(model: Model) -> Iterator[Fault]:
    known = [*(item.id for item in model.compartments), MEDIUM]
    if model.compartments and known[0] == MEDIUM:
        yield "compartments", "the first compartment is the cell's own", f"List it before {MEDIUM}"
    for item in model.compartments:
        if not (isfinite(item.volume) and item.volume > 0):
            yield f"compartments.{item.id}.volume", f"the volume is {item.volume:g}", "Give a positive one"
        if item.ph is not None and not 0 <= item.ph <= 14:
            yield f"compartments.{item.id}.ph", f"{item.ph:g} is not a pH", "Give one from 0 to 14"
        if not abs(item.potential) <= 500:
            yield (
                f"compartments.{item.id}.potential",
                f"no membrane holds {item.potential:g} mV",
                "Give it in mV",
            )
    for metabolite in model.metabolites:
        if (name := metabolite.compartment) and name not in known:
            remedy = did_you_mean(name, known, f"Add it under [compartments], or use {listing(known)}")
            yield f"metabolites.{metabolite.id}.compartment", f"there is no compartment {shown(name)}", remedy
    if len(growing := [r.id for r in model.reactions if r.mechanism == "growth"]) > 1:
        yield f"reactions.{growing[1]}.mechanism", f"{listing(growing)} are each the growth rate", "Keep one"
    if model.biomass is not None and not (model.medium and isfinite(model.biomass) and model.biomass > 0):
        remedy = f'Give a positive gDW/L, and put what the cells use in compartment = "{MEDIUM}"'
        yield BIOMASS, "this is not the start of a culture", remedy


def _prior(key: str, parameter: Parameter) -> Iterator[Fault]:
    value = parameter.value
    if value.mean is None and not value.is_exact and not isfinite(value.high - value.low):
        yield (
            key,
            f"{parameter.id} has no prior",
            "Give a number, both ends [low, high], or { mean = , sd = }",
        )
        return
    # The ends may cut off the mean, as they do that of a wide log-normal.
    is_cut = value.mean is not None and value.low < value.high
    yield from quantity_faults(key, Quantity(mean=value.mean, sd=value.sd) if is_cut else value)
    if parameter.scale == "log" and not (value.low if value.mean is None else value.mean) > 0:
        yield key, "a logarithmic scale needs positive values", 'Raise them, or use scale = "linear"'


def _formulas(model: Model) -> Iterator[Fault]:
    constants = {*model.parameter_names, *model.definitions}
    everything = {*constants, *model.metabolite_index, *model.reaction_index, *model.culture_names}
    written = {f"reactions.{r.id}.rate": r.rate for r in model.reactions}
    written |= {f"formulas.{name}": text for name, text in model.formulas}
    written |= {f"metabolites.{item.id}.rule": item.rule for item in model.metabolites}
    for item in model.observables:
        written |= {f"observables.{item.id}": item.formula, f"observables.{item.id}.error": item.error}
    for event in model.events:
        written |= {f"events.{event.id}.set.{name}": text for name, text in event.set}
        for name in dict(event.set).keys() - {*model.balanced, *model.medium}:
            remedy = "List it among the metabolites; one that only events change needs no reaction"
            yield f"events.{event.id}.set", f"{shown(name)} is not a balanced metabolite", remedy
    fixed = {f"metabolites.{item.id}.start": item.start for item in model.metabolites}
    fixed |= {f"events.{event.id}.time": event.time for event in model.events}
    faults = [
        fault
        for key, text in (written | fixed).items()
        if text
        for fault in _names(model, key, text, everything)
    ]
    yield from faults or _order(model) or _constancy(model, fixed)


def _names(model: Model, key: str, text: str, known: Collection[str]) -> Iterator[Fault]:
    try:
        names = model.formula(text).names
    except InputError as error:
        yield from ((key, problem.fault, problem.remedy) for problem in error.problems)
        return
    for name in names:
        if name not in known:
            remedy = (
                "Give its value or prior under [parameters], or list it among the metabolites, as unbalanced"
            )
            yield (
                key,
                f"{shown(name)} is not a metabolite or parameter of the model",
                did_you_mean(name, known, remedy),
            )


def _order(model: Model) -> list[Fault]:
    needs = {name: model.formula(text).names for name, text in model.definitions.items()}
    depth: dict[str, int] = {}
    try:
        for name in TopologicalSorter(needs).static_order():
            depth[name] = 1 + max((depth[other] for other in needs.get(name, ())), default=0)
    except CycleError as error:
        name, *others = reversed(error.args[1])
        tables = {"reactions": list(model.reaction_index), "formulas": list(dict(model.formulas))}
        table = next((key for key, names in tables.items() if name in names), "observables")
        through = f", through {listing(others[:-1])}" if others[:-1] else ""
        return [
            (f"{table}.{name}", f"{name} refers to itself{through}", "Write it in terms of other quantities")
        ]
    if max(depth.values(), default=0) > MAX_CHAIN:
        return [("formulas", f"they refer to one another more than {MAX_CHAIN} deep", "Merge some of them")]
    return []


def _constancy(model: Model, fixed: dict[str, str | None]) -> Iterator[Fault]:
    for key, text in fixed.items():
        if text and (varying := [name for name in model.reads(text) if name not in model.parameter_names]):
            yield (
                key,
                f"it may use only parameters, but uses {listing(varying)}",
                "Write it in terms of those",
            )
    for metabolite in model.metabolites:
        key = f"metabolites.{metabolite.id}"
        if metabolite.start and metabolite.concentration:
            yield f"{key}.start", "given together with a concentration", "Keep one of them"
        if metabolite.rule and (metabolite.balanced or metabolite.start or metabolite.concentration):
            remedy = "Set balanced = false, and remove any start or concentration"
            yield f"{key}.rule", "a rule alone sets its metabolite", remedy
        if (metabolite.start or metabolite.signed or metabolite.rule) and model.has_reference:
            remedy = "Give a concentration, or give every reaction a rate"
            yield key, "start, rule and signed are for a model whose every reaction has a rate", remedy
