"""From an SBML, COBRA or K-FIT file to a model file, a table to start from, and the map of identifiers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from enzemble.errors import InputError, did_you_mean, listing, refuse, shown
from enzemble.formats import equilibrator
from enzemble.formats.conversion import Conversion
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.boundary import cut, without_solvent
from enzemble.formats.foreign.cell import Cell, cell_of, measured_at_membranes
from enzemble.formats.foreign.cobra import read_json, read_yaml
from enzemble.formats.foreign.draft import MARK, draft
from enzemble.formats.foreign.energies import wanted_energies, with_noted_directions
from enzemble.formats.foreign.fluxes import STEADY_STATE, Fluxes, keyword, nearest_fluxes, reference_fluxes
from enzemble.formats.foreign.idle import shortcuts
from enzemble.formats.foreign.kfit import Workbooks, is_kfit, read_kfit
from enzemble.formats.foreign.protons import with_protons
from enzemble.formats.foreign.source import Process, Source
from enzemble.formats.model_writer import model_text
from enzemble.formats.names import Names
from enzemble.formats.sheets import Table
from enzemble.formats.units import concentration_unit, time_unit
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.model.units import Units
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
    units: str | None = None


def convert_foreign(
    path: Path,
    choices: Choices,
    amend: Callable[[Model], Model],
    settle: "Settle",
    gibbs: Table | None,
    solution: tuple[float, float, float],
) -> Conversion:
    """`amend` adds constants, and the energies that `gibbs` names. `settle` finds a source's steady state.

    `solution` is the pH, ionic strength and pMg.
    """
    workbooks, findings = read_kfit(path) if is_kfit(path) else None, Findings()
    source = workbooks.source if workbooks else _read(path, choices, settle)
    if choices.units is not None and not source.is_kinetic:
        findings.problem("units", "applies only to kinetic SBML models", "Leave it out")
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
    if workbooks and choices.fluxes is None:
        # Exact, since the sds are nominal: often far larger than a small flux itself.
        fluxes = Fluxes(nearest_fluxes(source, {}, workbooks.wild_type, findings).values, "the wild type")
    else:
        fluxes = reference_fluxes(source, choices.fluxes, next(iter(objective), None), wanted, findings)
    cell = None if source.units else cell_of(source, fluxes.values, balanced)
    if cell and (
        exchanges := [name for name in wanted if name in cell.exchanges and fluxes.values.get(name, 1)]
    ):
        findings.notice(f"The compartment {cell.outside} is the medium, so these go: {listing(exchanges)}.")
        fluxes = measured_at_membranes(source, cell, fluxes)
    # K-FIT's mutants use reactions that the wild type does not.
    must_stay = wanted if workbooks else list(named)
    reactions = _usable(source, cell, wanted, must_stay, fluxes, findings)
    part = cut(source, reactions, fluxes.values, {*constant, *(cell.medium if cell else ())}, balanced)
    if part.held:
        findings.notice(f"Held constant, as cofactors or ends of the network: {listing(part.held, 20)}.")
    if cell:
        part = with_protons(part, source, cell, fluxes.values, constant)
        held = {name: replace(source.species[name], constant=True) for name in constant}
        source = replace(source, species={**source.species, **held})
    if part.exchanges:
        findings.notice(f"Added for the rest of the network: {listing(part.exchanges)}.")
    model, notes = draft(source, cell, part, fluxes, choices.flux_scale, solution[0])
    is_estimated = keyword(gibbs) == "equilibrator"
    if cell and gibbs is None and any(item.compound for item in model.metabolites):
        if is_estimated := equilibrator.is_installed():
            model = equilibrator.with_equilibrator(model, *solution)
        else:
            findings.notice("For Gibbs energies, install eQuilibrator: pip install 'enzemble[equilibrator]'.")
    model = amend(model)
    aims = wanted_energies(model, source, part, fluxes.values, must_stay, is_estimated)
    model = with_noted_directions(model, aims, notes, findings)
    refuse(structural_problems(model))

    notes[""] = [
        f"Converted from {path.name}; identifiers.csv maps the names back.",
        *_advice(source, fluxes, choices),
    ]
    text = model_text(model, notes)
    marks = text.count(f"\n# {MARK}")
    places = f"{marks} {'place' if marks == 1 else 'places'} marked {MARK}"
    summary = [f"model.toml has {places}, where it holds a guess or a gap."] * bool(marks)
    tables = {"identifiers.csv": _identifiers(source, model), "data.csv": _reference_rows(model)}
    if workbooks:
        tables["data.csv"] = _with_mutants(tables["data.csv"], workbooks, model, choices.flux_scale)
    return Conversion(
        {"model.toml": text},
        {name: rows for name, rows in tables.items() if len(rows)},
        (*source.notices, *findings.notices, *model.notices, *summary),
    )


def _with_mutants(rows: pd.DataFrame, workbooks: Workbooks, model: Model, scale: float) -> pd.DataFrame:
    """A mutant is of use only if the model has what it lacks."""
    mutants = workbooks.mutants.copy()
    mutants[["value", "sd"]] = mutants[["value", "sd"]].astype(float) * scale
    is_known = mutants["name"].isin(model.reaction_index)
    lost = mutants["condition"][~is_known & (mutants["kind"] == "enzyme")]
    return pd.concat([rows, mutants[is_known & ~mutants["condition"].isin(lost)]], ignore_index=True)


def _units(text: str | None) -> Units | None:
    if text is None:
        return None
    words = [*re.split(r"[\s,/]+", str(text).strip()), ""]
    if len(words) == 3 and (concentration := concentration_unit(words[0])) and (time := time_unit(words[1])):
        return Units(concentration, time)
    raise InputError.at(
        "units", f"{shown(text)} cannot be used", "Give M, mM, uM or nM and s, min or h, as in uM,s"
    )


def _read(path: Path, choices: Choices, settle: "Settle") -> Source:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xml", ".sbml"):
        from enzemble.formats.foreign.sbml_source import read_sbml

        given = choices.fluxes
        is_asked = isinstance(given, str) and given == STEADY_STATE
        is_needed = is_asked or (given is None and not choices.objective)
        return read_sbml(path, settle=settle if is_needed else None, units=_units(choices.units))
    if suffix in (".json", ".yaml", ".yml"):
        return (read_json if suffix == ".json" else read_yaml)(path)
    remedy = "Give a GRASP or K-FIT workbook (.xlsx), SBML (.xml, .sbml) or a COBRA model (.json, .yaml)"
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
    source: Source,
    cell: Cell | None,
    wanted: list[str],
    named: Iterable[str],
    fluxes: Fluxes,
    findings: Findings,
) -> list[Process]:
    """The wanted reactions without water and protons. Idle ones must be `named`, or be a cell's shortcuts."""
    chosen = [source.reactions[name] for name in wanted if not (cell and name in cell.exchanges)]
    reactions = [without_solvent(reaction, source) for reaction in chosen]
    kept = {*named, *(shortcuts(reactions, fluxes.values) if cell else ())}
    if idle := {item.id: None for item in chosen if fluxes.values.get(item.id) == 0 and item.id not in kept}:
        findings.notice(f"Left out, as they carry no flux: {listing(idle)}.")
    reactions = [reaction for reaction in reactions if reaction.id not in idle]
    if any(reaction != source.reactions[reaction.id] for reaction in reactions):
        empty = listing(reaction.id for reaction in reactions if not reaction.terms)
        protons = "protons that cross no membrane" if cell else "protons"
        findings.notice(
            f"Water and {protons} are left out of the equations{f', and so are {empty}' * bool(empty)}."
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
    lines = ["A reaction that names no mechanism binds and releases in the order of its equation."]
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
    if choices.flux_scale == 1 and source.units is None:
        lines.append(
            f"{MARK} cell_volume, in mL/gDW. Fluxes are taken to be in mmol/gDW/h, as is the custom."
        )
    elif choices.flux_scale == 1 and fluxes.measured:
        lines.append(f"{MARK} units: the table's numbers are as given, unless it states their unit.")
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
