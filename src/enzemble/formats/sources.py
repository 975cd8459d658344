"""The front door for input: whatever a user passes as a model or as data becomes the nouns."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from enzemble.errors import InputError
from enzemble.formats.files import read_text
from enzemble.formats.findings import Findings
from enzemble.formats.grasp.workbook import draft_workbook, is_workbook, read_workbook, workbook_data
from enzemble.formats.model_file import MAX_BYTES, draft_model, parse_toml
from enzemble.formats.sheets import SPREADSHEETS, Tables, files_of
from enzemble.formats.table import table_from_files
from enzemble.formats.variables import Variables
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.validation import structural_problems

PathName = str | PathLike[str]
ModelSource = PathName | Model | Mapping[str, Any]
DataSource: TypeAlias = Tables | Measurements
SBML, PETAB = (".xml", ".sbml"), (".yaml", ".yml")


def load_inputs(
    model: ModelSource, data: DataSource | None = None, patterns: PathName | None = None
) -> tuple[Model, Measurements | None]:
    """A model and its data. A workbook or a PEtab problem carries its own, which `data` replaces."""
    findings = Findings()
    structures, measurements = _draft(model, patterns, findings)
    first = structures[0]
    if len(structures) > 1:
        notice = (
            f"{first.source}: the first of {len(structures)} structures is used; `compare` weighs them all."
        )
        first = replace(first, notices=(*first.notices, notice))
    if data is not None:
        with findings.stopping():
            measurements = load_table(data, first)
    findings.refuse()
    return first, measurements


def load_everything(
    model: ModelSource, patterns: PathName | None
) -> tuple[tuple[Model, ...], Measurements | None]:
    """A workbook's model for each `kinetics` sheet, and its data. Any other source is one model."""
    findings = Findings()
    found = _draft(model, patterns, findings)
    findings.refuse()
    return found


def load_tolerance(model: ModelSource, patterns: PathName | None = None) -> float | None:
    """The tolerance that a workbook names. Any other source names none."""
    if isinstance(model, str | PathLike) and _is_spreadsheet(model):
        return read_workbook(model, patterns).tolerance
    return None


def suffix_of(path: PathName) -> str:
    """In lower case, and before any `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_model(source: object) -> bool:
    """Whether `source` is a model or a file of one, as a run is not."""
    if isinstance(source, str | PathLike):
        return not Path(source).is_dir() and suffix_of(source) in (".toml", *SBML, *PETAB, *SPREADSHEETS)
    return isinstance(source, Model | Mapping)


def _is_spreadsheet(path: PathName) -> bool:
    return Path(path).suffix.lower() in SPREADSHEETS


def load_table(
    data: DataSource, model: Model, fitted: Measurements | None = None, planned: Collection[str] = ()
) -> Measurements:
    """Measurements with names spelt as in `model`, from one table, several, or a workbook.

    `fitted` are the data of the run that they are for, which give the enzymes' reference levels. The `planned`
    conditions have their inputs in another table.
    """
    if isinstance(data, Measurements):
        return _matched(data, model)
    files = files_of(data)
    if len(files) == 1 and is_workbook(files[0]):
        return workbook_data(files[0], model)
    return table_from_files(files, model, fitted=fitted.rows if fitted else None, planned=planned)


def _matched(data: Measurements, model: Model) -> Measurements:
    """Measurements that were read for another model must name only what this one has."""
    findings, variables, names = Findings(), Variables(model), {}
    for row in data.rows.drop_duplicates(["kind", "name"]).itertuples():
        try:
            names[row.kind, row.name] = variables.resolve(row.name, row.kind, None)[1]
        except ValueError as error:
            findings.problem(row.place, f"{error.args[0]} ({model.source})", error.args[1])
    findings.refuse()
    if all(name == key[1] for key, name in names.items()):
        return data
    return replace(
        data,
        rows=data.rows.assign(
            name=[names[key] for key in zip(data.rows["kind"], data.rows["name"], strict=True)]
        ),
    )


def _draft(
    source: ModelSource, patterns: PathName | None, findings: Findings
) -> tuple[tuple[Model, ...], Measurements | None]:
    """Models that are whole enough to check a table against. Their problems go to `findings`."""
    if isinstance(source, Model):
        model, problems = source, structural_problems(source)
    elif isinstance(source, Mapping):
        model, problems = draft_model(source, "model")
    elif not isinstance(source, str | PathLike):
        raise InputError.at("model", f"cannot read a {type(source).__name__}", "Pass a path or a Model")
    elif _is_spreadsheet(source):
        workbook = draft_workbook(source, patterns, findings)
        return workbook.structures, workbook.data
    elif suffix_of(source) in PETAB:
        from enzemble.formats.petab.problem import read_petab

        model, data = read_petab(Path(source))
        return (model,), data
    elif suffix_of(source) in SBML:
        from enzemble.formats.kept.laws import read_laws

        return (read_laws(Path(source)),), None
    else:
        model, problems = draft_model(
            parse_toml(read_text(Path(source), MAX_BYTES), str(source)), str(source)
        )
    findings.add(problems)
    if not (model.reactions or model.observables) or not all(
        reaction.substrates or reaction.products for reaction in model.reactions
    ):
        findings.refuse()
    return (model,), None
