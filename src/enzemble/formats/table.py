"""Tables of measurements, long or wide, matched to a model. `docs/tables.md` describes what is read."""

from collections.abc import Collection
from unicodedata import normalize

import pandas as pd

from enzemble.errors import InputError, listing, shown
from enzemble.formats.covariance import correlate, is_covariance
from enzemble.formats.entries import readers
from enzemble.formats.enzyme_levels import mark_multiples
from enzemble.formats.findings import Findings
from enzemble.formats.headings import ROLE_WORDS, Labels, Vocabulary, kind_word
from enzemble.formats.records import Records
from enzemble.formats.sheets import Sheet
from enzemble.formats.variables import Variables
from enzemble.model.measurement_checks import measurement_notices, measurement_problems
from enzemble.model.measurements import REFERENCE, UNPERTURBED, Measurements, measurement_rows
from enzemble.model.model import Model


def table_from_files(
    files: list[list[Sheet]],
    model: Model,
    given: Labels | None = None,
    reference: str = REFERENCE,
    fitted: pd.DataFrame | None = None,
    planned: Collection[str] = (),
) -> Measurements:
    """The sheets of all files make one table, so that one may hold the reference of another."""
    findings, variables = Findings(), Variables(model)
    source = ", ".join(sheets[0].source for sheets in files)
    matrices = [sheet for sheets in files for sheet in sheets if is_covariance(sheet)]
    files = [own for sheets in files if (own := [sheet for sheet in sheets if sheet not in matrices])]
    records, amounts, references = [], set(), {reference} - {REFERENCE}
    names = listing(variables.all_names(), 4)
    remedy = f"Head the columns condition, kind, name and value, or use the model's names ({names})"
    words = Vocabulary(variables.knows, ROLE_WORDS, kind_word)
    for reader in readers(files, words, findings, "measurements", remedy):
        found = Records(reader, variables, given or {})
        records += found.rows
        amounts |= found.amounts
        references |= reader.titles.references
    if not records:
        findings.refuse()
        raise InputError.at(source, "the table holds no values", "Fill in its rows")
    rows = measurement_rows(records)
    if len({name.casefold() for name in references}) > 1:
        findings.problem(source, f"{listing(sorted(references))} are each called the reference", "Choose one")
    _unify_conditions(rows, min(references, default=REFERENCE), source, findings)
    mark_multiples(rows, amounts, findings, fitted, any(reaction.flux for reaction in model.reactions))
    findings.add(measurement_problems(rows, model))
    _rescale_ratios(rows, findings)
    if matrices:
        with findings.collecting():
            correlate(rows, matrices, model, min(references, default=REFERENCE), findings)
    findings.refuse()
    return Measurements(rows, source, (*findings.notices, *measurement_notices(rows, model, source, planned)))


def _unify_conditions(rows: pd.DataFrame, reference: str, source: str, findings: Findings) -> None:
    spellings = {reference.casefold(): REFERENCE, REFERENCE: REFERENCE}
    renamed = {
        name: spellings.setdefault(normalize("NFKC", name).casefold(), name)
        for name in rows["condition"].unique()
    }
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
    is_control = rows["relative"] & rows["condition"].str.fullmatch(UNPERTURBED, case=False)
    for row in rows[is_control & (rows["value"] == 100)].head(1).itertuples():
        fault = f"{row.condition} is 100, so the ratios could be percentages"
        findings.problem(row.place, fault, f"Add the title line '{REFERENCE} = {row.condition}'")
    baselines = rows["value"][at_reference].groupby(subject).mean()
    divisor = subject.map(baselines).astype(float).where(rows["relative"]).fillna(1.0)
    rows["value"] /= divisor
    rows["sd"] /= divisor.abs()
