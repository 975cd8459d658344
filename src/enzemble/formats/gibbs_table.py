"""Gibbs energies from a table, with their covariance."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from enzemble.errors import InputError, InputProblem, listing, refuse, shown
from enzemble.formats.findings import Findings
from enzemble.formats.names import Names, letters
from enzemble.formats.numerals import is_numeral
from enzemble.formats.plain_table import REACTION, PlainTable, find_table
from enzemble.formats.sheets import Sheet
from enzemble.formats.table import Table, sheets_of
from enzemble.model.constant_checks import MAX_CORRELATED, correlation_faults
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity

_ENERGY = r"(gibbs(free)?(energy)?|(d|δ|delta)?r?g)"
_COLUMNS = {
    "reaction": f"{REACTION}|",
    "value": rf"value|mean|(standard)?{_ENERGY}(prime)?[0oº]?(prime)?(mean)?",
}
_KILOJOULES = {"": 1.0, "kjmol": 1.0, "kjmol1": 1.0, "kcalmol": 4.184, "kcalmol1": 4.184, "jmol": 1e-3}


def with_gibbs_table(model: Model, energies: Table, covariance: Table | None = None) -> Model:
    """`model` with the table's energies in place of its own.

    They are standard ones, unless the heading is plain `gibbs` or `dG`. `covariance` is a square table in
    (kJ/mol)², with reactions as the headings of rows and columns; it replaces the sds.
    """
    sheets, findings, names = sheets_of(energies), Findings(), Names(model.reaction_index)
    if (table := find_table(sheets, _COLUMNS, "reaction")) is None:
        remedy = "Head the columns reaction, standard_gibbs (or gibbs) and sd"
        raise InputError.at(sheets[0].source, "no table of Gibbs energies was found", remedy)
    values = table.by_reaction(names, partial(_factor, table), findings)
    is_standard = _is_standard(table.text(table.header, "value"))
    findings.notice(
        f"{table.sheet.place()}: read as {'standard (1 M)' if is_standard else 'actual'} Gibbs energies."
    )
    model = with_energies(
        replace(model, notices=(*model.notices, *findings.notices)), values, is_standard=is_standard
    )
    if covariance is None:
        return model
    sheet = sheets_of(covariance)[0]
    if not is_standard:
        raise InputError.at(
            sheet.source, "only standard energies can be correlated", "Head them standard_gibbs"
        )
    return with_covariance(model, *_matrix(sheet, Names(values)), sheet.source)


def _is_standard(heading: str) -> bool:
    return bool(re.search("[°˚⁰]", heading)) or not re.fullmatch(
        f"{_ENERGY}(prime)?(mean)?", letters(re.split(r"[(\[]", heading)[0])
    )


def _factor(table: PlainTable, row: int) -> float:
    if (
        factor := _KILOJOULES.get(letters(unit := table.unit(row)).replace("¹", "1").replace("mole", "mol"))
    ) is None:
        raise InputError.at(table.place(row, "unit"), f"{shown(unit)} is not a unit of energy", "Use kJ/mol")
    return factor


def _matrix(sheet: Sheet, names: Names) -> tuple[list[str], np.ndarray]:
    named = [
        (name, row, column)
        for row in sheet.filled
        for column, cell in enumerate(sheet.rows[row])
        if isinstance(cell, str) and not is_numeral(cell) and (name := names.find(cell))
    ]
    columns = {name: column for name, row, column in named if row == named[0][1]}
    rows = {name: row for name, row, _ in named if row != named[0][1]}
    if not columns or rows.keys() != columns.keys():
        lone = listing(sorted(rows.keys() ^ columns.keys())) or "each reaction"
        fault = f"{lone} needs both a row and a column"
        raise InputError.at(sheet.source, fault, "Head the rows and the columns with the same reactions")
    if len(rows) > MAX_CORRELATED:
        raise InputError.at(
            sheet.source, f"more than {MAX_CORRELATED} reactions", "Model a part of the network"
        )
    cells_of = [[sheet.number(row, columns[name]) for name in rows] for row in rows.values()]
    matrix = np.array(cells_of, dtype=float)
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)  # one triangle is enough
    wrong = ~np.isclose(matrix, matrix.T, rtol=1e-3, atol=1e-9) | np.diag(matrix.diagonal() < 0)
    for i, j in np.argwhere(wrong)[:1]:
        place = sheet.place(list(rows.values())[i], columns[list(rows)[j]])
        fault = "the entry is empty, a negative variance, or unlike its mirror image"
        raise InputError.at(place, fault, "Give the covariance matrix itself, not its square root")
    return list(rows), matrix


def with_energies(model: Model, values: Mapping[str, Quantity], *, is_standard: bool) -> Model:
    reactions = tuple(
        replace(
            item,
            gibbs=None if is_standard else values[item.id],
            standard_gibbs=values[item.id] if is_standard else None,
        )
        if item.id in values
        else item
        for item in model.reactions
    )
    kept = tuple(pair for pair in model.gibbs_correlations if not values.keys() & pair[:2])
    return replace(model, reactions=reactions, gibbs_correlations=kept)


def with_covariance(model: Model, names: Sequence[str], covariance: np.ndarray, place: str) -> Model:
    """The standard energies of `names` become jointly normal about their present centres."""
    sds = np.sqrt(covariance.diagonal().clip(0)).round(8)
    values = {}
    for name, sd in zip(names, sds.tolist(), strict=True):
        given = model.reactions[model.reaction_index[name]].standard_gibbs
        assert given is not None
        values[name] = Quantity(mean=given.centre, sd=sd) if sd else Quantity.exactly(given.centre)
    model = with_energies(model, values, is_standard=True)
    order = sorted(np.flatnonzero(sds).tolist(), key=lambda i: model.reaction_index[names[i]])
    pairs = [
        (names[i], names[j], round(float(covariance[i, j] / sds[i] / sds[j]), 8))
        for place_in_order, i in enumerate(order)
        for j in order[place_in_order + 1 :]
    ]
    # Rounding can take a perfect correlation just past 1.
    pairs = [(a, b, max(-1.0, min(r, 1.0)) if abs(r) < 1.01 else r) for a, b, r in pairs if r]
    model = replace(model, gibbs_correlations=(*model.gibbs_correlations, *pairs))
    refuse(
        InputProblem(place, fault, "Check the covariance matrix") for _, fault, _ in correlation_faults(model)
    )
    return model
