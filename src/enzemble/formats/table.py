"""Tables of measurements, long or wide, matched to a model. `docs/files.md` describes what is read."""

from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from enzemble.errors import InputError, listing, shown
from enzemble.formats.enzyme_levels import mark_multiples
from enzemble.formats.findings import Findings
from enzemble.formats.headings import Labels
from enzemble.formats.layouts import find_layout
from enzemble.formats.records import SheetReader
from enzemble.formats.sheets import Sheet, make_sheet, read_sheets
from enzemble.formats.variables import Variables
from enzemble.model.measurement_checks import measurement_notices, measurement_problems
from enzemble.model.measurements import REFERENCE, Measurements, measurement_rows
from enzemble.model.model import Model

Table: TypeAlias = str | PathLike[str] | pd.DataFrame


def sheets_of(data: Table) -> list[Sheet]:
    return [_frame_sheet(data)] if isinstance(data, pd.DataFrame) else read_sheets(Path(data))


def table_from_files(
    files: list[list[Sheet]],
    model: Model,
    given: Labels | None = None,
    reference: str = REFERENCE,
    fitted: pd.DataFrame | None = None,
) -> Measurements:
    """The sheets of all files make one table, so that one may hold the reference of another."""
    findings, variables, source = (
        Findings(),
        Variables(model),
        ", ".join(sheets[0].source for sheets in files),
    )
    records, amounts, references = [], set(), {reference} - {REFERENCE}
    for sheets in files:
        readers = _readers(sheets, variables, findings)
        for reader in readers:
            with findings.collecting():
                records += reader.records(given or {}, len(readers) > 1)
            amounts |= reader.amounts
            references |= reader.titled_references()
    if not records:
        findings.refuse()
        raise InputError.at(source, "the table holds no values", "Fill in its rows")
    rows = measurement_rows(records)
    if len({name.casefold() for name in references}) > 1:
        findings.problem(source, f"{listing(sorted(references))} are each called the reference", "Choose one")
    _unify_conditions(rows, min(references, default=REFERENCE), source, findings)
    mark_multiples(rows, amounts, findings, fitted)
    findings.add(measurement_problems(rows, model))
    _rescale_ratios(rows, findings)
    findings.refuse()
    return Measurements(rows, source, (*findings.notices, *measurement_notices(rows, model, source)))


def _readers(sheets: list[Sheet], variables: Variables, findings: Findings) -> list[SheetReader]:
    readers, passed_over = [], 0
    for sheet in sheets:
        with findings.collecting():
            if layout := find_layout(sheet, variables.knows):
                readers.append(SheetReader(layout, variables, findings))
                continue
            passed_over += 1
            if sheet.filled:
                findings.notice(f"{sheet.place()}: holds no table of the model's variables.")
    if passed_over == len(sheets):
        names = listing(variables.all_names(), 4)
        remedy = f"Head the columns condition, kind, name and value, or use the model's names ({names})"
        findings.problem(sheets[0].source, "no table of measurements was found", remedy)
    return readers


def _frame_sheet(frame: pd.DataFrame) -> Sheet:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True).rename(columns={"index": ""})
    header = [frame.columns.get_level_values(level).tolist() for level in range(frame.columns.nlevels)]
    header = [["" if str(text).startswith("Unnamed: ") else text for text in row] for row in header]
    return make_sheet(
        "data", None, header + frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    )


def _unify_conditions(rows: pd.DataFrame, reference: str, source: str, findings: Findings) -> None:
    spellings = {reference.casefold(): REFERENCE, REFERENCE: REFERENCE}
    renamed = {name: spellings.setdefault(name.casefold(), name) for name in rows["condition"].unique()}
    present = {name.casefold() for name in renamed}
    if reference.casefold() != REFERENCE and {reference.casefold(), REFERENCE} <= present:
        fault = f"{shown(reference)} cannot be the reference, since a condition is called {REFERENCE!r}"
        findings.problem(source, fault, "Rename that condition")
    if reference != REFERENCE and reference.casefold() not in present:
        findings.problem(
            source, f"no condition is called {shown(reference)}", f"Choose from {listing(renamed)}"
        )
    if merged := [f"{old} as {new}" for old, new in renamed.items() if new not in (old, REFERENCE)]:
        findings.notice(f"{source}: conditions that differ only in letter case are one: {listing(merged)}.")
    rows["condition"] = rows["condition"].map(renamed).astype(str)


def _rescale_ratios(rows: pd.DataFrame, findings: Findings) -> None:
    """Ratios to some other baseline become ratios to the reference, where the table has the reference's."""
    subject = rows["kind"] + " " + rows["name"]
    at_reference = (rows["condition"] == REFERENCE) & rows["relative"]
    for place in rows["place"][at_reference & (rows["value"] == 0)]:
        findings.problem(place, "a ratio at the reference cannot be zero", "Correct it, or remove it")
    baselines = rows["value"][at_reference].groupby(subject).mean()
    divisor = subject.map(baselines).astype(float).where(rows["relative"]).fillna(1.0)
    rows["value"] /= divisor
    rows["sd"] /= divisor.abs()
