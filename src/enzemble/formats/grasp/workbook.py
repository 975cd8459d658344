"""A whole GRASP workbook."""

import re
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from enzemble.errors import InputError, InputProblem, did_you_mean, listing, refuse
from enzemble.formats.findings import Findings
from enzemble.formats.grasp.experiments import read_experiments
from enzemble.formats.grasp.general import General, read_general
from enzemble.formats.grasp.kinetics import with_kinetics
from enzemble.formats.grasp.patterns import Patterns
from enzemble.formats.grasp.reference import read_network
from enzemble.formats.names import letters
from enzemble.formats.sheets import Sheet, read_sheets
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.model.solvent import with_unit_activities
from enzemble.model.units import MOLAR
from enzemble.model.validation import structural_problems

REQUIRED = ("general", "stoic", "mets", "rxns", "thermoRxns", "thermoMets", "measRates", "kinetics1")
OPTIONAL = ("protData", "metsData", "poolConst", "thermo_ineq_constraints", "splitRatios")


@dataclass(frozen=True)
class Workbook:
    """A model for each `kinetics` sheet, the conditions, and the settings of GRASP's rejection sampler."""

    structures: tuple[Model, ...]
    data: Measurements | None
    tolerance: float | None


def read_workbook(path: str | PathLike[str], patterns: str | PathLike[str] | None = None) -> Workbook:
    findings = Findings()
    workbook = draft_workbook(path, patterns, findings)
    findings.refuse()
    return workbook


def draft_workbook(
    path: str | PathLike[str], patterns: str | PathLike[str] | None, findings: Findings
) -> Workbook:
    """As much of the workbook as can be read. The problems of the rest go to `findings`."""
    library = Patterns(Path(path), None if patterns is None else Path(patterns))
    sheets = _named(read_sheets(Path(path)), str(path))
    general = read_general(sheets["general"], findings)
    with findings.stopping():
        network, inactive = read_network(sheets, general, findings)
    structures = []
    for sheet in _kinetics(sheets, general, findings):
        own = Findings()
        with findings.stopping():
            model = with_kinetics(network, inactive, sheet, library, own)
        model = _with_energies_as_in_grasp(model, own)
        findings.add(own.problems)
        # A row that has been faulted once would only be faulted again in other words.
        faulted = {_row_of(problem) for problem in findings.problems}
        findings.add(problem for problem in structural_problems(model) if _row_of(problem) not in faulted)
        model = replace(model, notices=tuple(own.notices))
        structures.append(model if findings.problems else _without_solvent(model))
    data = read_experiments(sheets, general, structures[0], findings)
    for number, model in enumerate(structures):
        name = f"{model.name}_kinetics{number + 1}" if len(structures) > 1 else model.name
        structures[number] = replace(model, name=name, notices=(*findings.notices, *model.notices))
    return Workbook(tuple(structures), data, general.tolerance)


def _with_energies_as_in_grasp(model: Model, findings: Findings) -> Model:
    """`thermoRxns` has a row for every reaction, also for those whose rate laws take no energy."""
    idle = [r for r in model.reactions if not r.is_reversible and (r.gibbs or r.standard_gibbs)]
    changed = {
        r.id: replace(r, gibbs=None) if r.transport else replace(r, gibbs_at_reference_only=True)
        for r in idle
    }
    for is_transport, fate in (True, "are not used"), (False, "constrain only the reference"):
        if names := [r.id for r in idle if r.transport == is_transport]:
            findings.notice(
                f"{model.source}: as in GRASP, the energies of {listing(names)} {fate}. For a rate that obeys "
                "its energy, use massAction."
            )
    return replace(model, reactions=tuple(changed.get(r.id, r) for r in model.reactions))


def _without_solvent(model: Model) -> Model:
    """Water that is bounded at 1 M already has its activity. It stays if GRASP's loop law rests on it."""

    def rank(model: Model) -> int:
        looped = [bool(r.substrates and r.products and not r.transport) for r in model.reactions]
        return int(np.linalg.matrix_rank(model.stoichiometry[:, looped]))

    dry, molar = with_unit_activities(model), Quantity.exactly(1 / MOLAR[model.units.concentration])
    water = [item.id for item in dry.metabolites if item.unit_activity and item.concentration == molar]
    if not water:
        return dry
    metabolites = (
        replace(item, unit_activity=False) if item.id in water else item for item in model.metabolites
    )
    wet = with_unit_activities(replace(model, metabolites=tuple(metabolites)))
    if rank(wet) == rank(dry):
        return dry
    notice = (
        f"{model.source}: some loop of reactions closes but for {listing(water)}, which an equation must lack. "
        "As in GRASP, its energies need not sum to zero."
    )
    return replace(wet, notices=(*wet.notices, notice))


def is_workbook(sheets: list[Sheet]) -> bool:
    return {"measrates", "stoic"} <= {letters(sheet.name or "") for sheet in sheets}


def workbook_data(sheets: list[Sheet], model: Model) -> Measurements:
    """A workbook's conditions as data for any model that has its reactions."""
    findings, named = Findings(), _named(sheets, sheets[0].source)
    data = read_experiments(named, read_general(named["general"], findings), model, findings)
    findings.refuse()
    if data is None:
        raise InputError.at(
            named["general"].place(), "the workbook has no conditions", "Give a table of measurements"
        )
    return data


def _row_of(problem: InputProblem) -> str:
    return re.sub(r"cell [A-Z]+", "", problem.place)


def _named(sheets: list[Sheet], source: str) -> dict[str, Sheet]:
    spellings = {letters(name): name for name in REQUIRED + OPTIONAL} | {"kinetics": "kinetics1"}
    named: dict[str, Sheet] = {}
    for sheet in sheets:
        key = letters(sheet.name or "")
        if named.setdefault(spellings.get(key, key), sheet) is not sheet and key in spellings:
            raise InputError.at(sheet.place(), f"a second sheet is called {spellings[key]}", "Rename one")
    absent = [name for name in REQUIRED if name not in named]
    if len(absent) == len(REQUIRED):
        raise InputError.at(
            source, "not a GRASP workbook", "Give the model first, and a table of measurements after it"
        )
    others = [str(sheet.name) for key, sheet in named.items() if key not in spellings.values()]
    refuse(
        InputProblem(
            f"{source}: sheet {name}",
            "the sheet is missing",
            "Rename the sheet that holds it"
            if did_you_mean(name, others, "")
            else "Add it, as in GRASP's template",
        )
        for name in absent
    )
    return named


def _kinetics(sheets: dict[str, Sheet], general: General, findings: Findings) -> list[Sheet]:
    found: list[Sheet] = []
    while sheet := sheets.get(f"kinetics{len(found) + 1}"):
        found.append(sheet)
    wanted = general.structures or len(found)
    if wanted > len(found):
        place = f"{found[0].source}: sheet kinetics{len(found) + 1}"
        findings.problem(
            place, "the sheet is missing", "Add it, or lower the number of structures in the sheet general"
        )
    elif wanted < len(found):
        findings.notice(f"{found[wanted].place()}: not read, as the sheet general declares only {wanted}.")
    return found[:wanted]
