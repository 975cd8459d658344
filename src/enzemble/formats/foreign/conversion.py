"""From an SBML or COBRA file to a model file, a table to start from, and the map of identifiers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from enzemble.errors import InputError, did_you_mean, listing, refuse, shown
from enzemble.formats.conversion import Conversion
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.boundary import cut, without_solvent
from enzemble.formats.foreign.cobra import read_json, read_yaml
from enzemble.formats.foreign.draft import MARK, draft, with_directions
from enzemble.formats.foreign.fluxes import STEADY_STATE, Fluxes, reference_fluxes
from enzemble.formats.foreign.source import Process, Source
from enzemble.formats.foreign.volumes import volume_caveat
from enzemble.formats.model_writer import model_text
from enzemble.formats.names import Names
from enzemble.formats.sheets import Table
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.model.validation import MAX_REACTIONS, structural_problems

if TYPE_CHECKING:
    from enzemble.formats.foreign.dynamics import Settle


@dataclass(frozen=True)
class Choices:
    """The arguments of `enzemble.convert` that only SBML and COBRA models take."""

    reactions: Sequence[str] = ()
    subsystems: Sequence[str] = ()
    fluxes: Table | None = None
    objective: str | None = None
    flux_scale: float = 1.0
    constant: Sequence[str] = ()
    balanced: Sequence[str] = ()


def convert_foreign(
    path: Path, choices: Choices, amend: Callable[[Model], Model], settle: "Settle"
) -> Conversion:
    """`amend` adds Gibbs energies and constants to the draft, and `settle` finds a source's steady state."""
    source, findings = _read(path, choices, settle), Findings()
    named, constant, balanced, objective = (
        _found(words, names, option, findings)
        for words, names, option in (
            (choices.reactions, source.reaction_names, "reactions"),
            (choices.constant, source.species_names, "constant"),
            (choices.balanced, source.species_names, "balanced"),
            ([choices.objective] if choices.objective else [], source.reaction_names, "objective"),
        )
    )
    groups = Names(name for reaction in source.reactions.values() for name in reaction.subsystems)
    subsystems = set(_found(choices.subsystems, groups, "subsystem", findings))
    if both := set(constant) & set(balanced):
        findings.problem("balanced", f"{listing(sorted(both))} is also named as constant", "Choose one")
    findings.refuse()
    wanted = [
        name
        for name, reaction in source.reactions.items()
        if name in named or subsystems & set(reaction.subsystems) or not (named or subsystems)
    ]
    fluxes = reference_fluxes(source, choices.fluxes, next(iter(objective), None), wanted, findings)
    part = cut(source, _usable(source, wanted, named, fluxes, findings), fluxes.values, constant, balanced)
    if part.held:
        findings.notice(f"Held constant, as cofactors or ends of the network: {listing(part.held, 20)}.")
    if part.exchanges:
        findings.notice(f"Added for the rest of the network: {listing(part.exchanges)}.")
    model, notes = draft(source, part, fluxes, choices.flux_scale)
    model = with_directions(amend(replace(model, source=source.path)), fluxes.values, notes)
    refuse(structural_problems(model))

    notes[""] = [
        f"Converted from {path.name}; identifiers.csv maps the names back.",
        *_advice(source, fluxes, choices),
    ]
    if caveat := volume_caveat(source, part):
        findings.notice(caveat)
        notes[""].append(caveat)
    marks = sum(note.startswith(MARK) for own in notes.values() for note in own)
    places = f"{marks} {'place' if marks == 1 else 'places'} marked {MARK}"
    summary = [f"model.toml has {places}, where it holds a guess or a gap."] * bool(marks)
    tables = {"identifiers.csv": _identifiers(source, model), "data.csv": _reference_rows(model)}
    return Conversion(
        {"model.toml": model_text(model, notes)},
        {name: rows for name, rows in tables.items() if len(rows)},
        (*source.notices, *findings.notices, *model.notices, *summary),
    )


def _read(path: Path, choices: Choices, settle: "Settle") -> Source:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xml", ".sbml"):
        from enzemble.formats.foreign.sbml_source import read_sbml

        given = choices.fluxes
        is_asked = isinstance(given, str) and given == STEADY_STATE
        return read_sbml(
            path, settle=settle if is_asked or (given is None and not choices.objective) else None
        )
    if suffix in (".json", ".yaml", ".yml"):
        return (read_json if suffix == ".json" else read_yaml)(path)
    remedy = "Give a GRASP workbook (.xlsx), SBML (.xml, .sbml) or a COBRA model (.json, .yaml)"
    raise InputError.at(str(path), "not a kind of file that can be converted", remedy)


def _found(words: Iterable[str], names: Names, option: str, findings: Findings) -> dict[str, None]:
    """Each word is a name, or several with commas or spaces between them."""
    found: dict[str, None] = {}
    for word in words:
        for written in (
            [word] if names.find(word) or option == "subsystem" else re.findall(r"[^\s,]+", word) or [""]
        ):
            if name := names.find(written):
                found[name] = None
            else:
                choice = f"Choose from {listing(names.names)}" if names.names else "Use --reactions"
                findings.problem(
                    option, f"the source has no {shown(written)}", did_you_mean(written, names.names, choice)
                )
    return found


def _usable(
    source: Source, wanted: list[str], named: Iterable[str], fluxes: Fluxes, findings: Findings
) -> list[Process]:
    """The wanted reactions, less water and protons, and less idle ones that were not asked for by name."""
    idle = {name: None for name in wanted if fluxes.values.get(name) == 0 and name not in named}
    if idle:
        findings.notice(f"Left out, as they carry no flux: {listing(idle)}.")
    reactions = [without_solvent(source.reactions[name], source) for name in wanted if name not in idle]
    if any(reaction != source.reactions[reaction.id] for reaction in reactions):
        empty = listing(reaction.id for reaction in reactions if not reaction.terms)
        findings.notice(
            f"Water and protons are left out of the equations{f', and so are {empty}' * bool(empty)}."
        )
    reactions = [reaction for reaction in reactions if reaction.terms]
    if not reactions or (fluxes.values and not any(fluxes.values[reaction.id] for reaction in reactions)):
        raise InputError.at(
            source.path, "no chosen reaction carries flux", "Choose others, or give other fluxes"
        )
    if len(reactions) > MAX_REACTIONS:
        fault = f"more than {MAX_REACTIONS:,} reactions are chosen"
        raise InputError.at(source.path, fault, "Choose some with --reactions or --subsystem")
    return reactions


def _advice(source: Source, fluxes: Fluxes, choices: Choices) -> list[str]:
    lines = ["Each mechanism is ordered, as its equation is written, unless it says otherwise."]
    if source.assumed_units:
        lines.append(
            f"{MARK} units: the source lacks some, so it is assumed that {', '.join(source.assumed_units)}."
        )
    if not fluxes.values:
        return [
            *lines,
            f"{MARK} flux for enough reactions to fix the rest, or convert with --fluxes or --objective.",
        ]
    lines.append(f"The fluxes come from {fluxes.origin}.")
    if choices.flux_scale == 1 and (source.units is None or fluxes.measured):
        lines.append(
            f"{MARK} units: the numbers are as given. From mmol/gDW/h, convert with --flux-scale gDW/L."
        )
    return lines


def _identifiers(source: Source, model: Model) -> pd.DataFrame:
    rows = [
        (kind, name, items[name].source_id, items[name].label)
        for kind, items, names in (
            ("reaction", source.reactions, model.reaction_index),
            ("metabolite", source.species, model.metabolite_index),
        )
        for name in names
        if name in items
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "source_id", "source_name"])


def _reference_rows(model: Model) -> pd.DataFrame:
    """A table for the user's conditions to be added to."""
    exact = [(item.id, item.flux.low) for item in model.reactions if item.flux and item.flux.is_exact]
    rows = [(REFERENCE, "flux", name, flux, 0.0) for name, flux in exact]
    return pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "sd"])
