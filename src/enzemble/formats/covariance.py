"""Square tables of covariances or correlations between reactions."""

import json
import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from enzemble.errors import InputError, did_you_mean, listing
from enzemble.formats.findings import Findings
from enzemble.formats.names import Names
from enzemble.formats.numerals import is_numeral
from enzemble.formats.sheets import Sheet
from enzemble.model.constant_checks import MAX_CORRELATED
from enzemble.model.model import Model
from enzemble.model.roles import is_input, optional

_CORNER = re.compile(r"(?:covariance|correlation)s?(?: matrix)?(?: (?:of|in|for) (.+))?", re.IGNORECASE)
ROUNDING = 0.02  # of an eigenvalue, over the root of the size: what correlations with two decimals allow


def square_table(sheet: Sheet, names: Names) -> tuple[list[str], np.ndarray]:
    """The `names` that head its rows and columns, and their entries. One triangle is enough."""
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


def is_covariance(sheet: Sheet) -> bool:
    """Whether its first cell says so."""
    try:
        return _corner(sheet) is not None
    except InputError:  # which the reader of tables reports
        return False


def correlate(
    rows: pd.DataFrame, sheets: Sequence[Sheet], model: Model, reference: str, findings: Findings
) -> None:
    """Give the steady fluxes among `rows` the correlations of `sheets`, where one with a condition wins.

    The sds stay those of the rows, since a matrix has no place for a unit.
    """
    conditions = {normalize("NFKC", name).casefold(): name for name in rows["condition"].unique()}
    if "reference" in conditions:
        conditions[reference.casefold()] = conditions["reference"]
    is_free = (rows["kind"] == "flux") & rows["time"].isna() & (optional(rows, "censored") == 0)
    is_free &= ~is_input(rows, model) & (rows["sd"] != 0)
    rows["correlations"], seen = optional(rows, "correlations"), set()
    for sheet in sorted(sheets, key=lambda sheet: bool(_corner(sheet))):
        written = _corner(sheet) or ""
        condition = conditions.get(normalize("NFKC", written).casefold())
        if written and condition is None:
            remedy = did_you_mean(written, conditions.values(), "Name a condition of the table")
            raise InputError.at(sheet.place(), f"no condition is called {written!r}", remedy)
        if condition in seen:
            fault = f"a second matrix for {condition or 'all conditions'}"
            raise InputError.at(sheet.place(), fault, "Start each with the cell 'covariance of CONDITION'")
        seen.add(condition)
        stated = _correlations(sheet, model)
        chosen = is_free & rows["name"].isin(stated) & ((rows["condition"] == condition) | (not written))
        if not chosen.any():
            remedy = "Give the fluxes in a table of their own, beside this one"
            raise InputError.at(sheet.place(), "none of its reactions has a measured steady flux", remedy)
        for place in rows["place"][chosen & rows["sd"].isna()].head(1):
            findings.problem(place, "a correlated flux needs its sd", "Give the root of its variance")
        rows.loc[chosen, "correlations"] = rows["name"][chosen].map(stated)
        findings.notice(
            f"{sheet.place()}: read as the correlations of {listing(rows['name'][chosen])} in "
            f"{listing(rows['condition'][chosen])}. Their sds are those beside the values."
        )
        others = is_free & rows["condition"].isin(rows["condition"][chosen]) & ~chosen
        if others.any():
            findings.notice(
                f"{sheet.place()}: it lacks {listing(rows['name'][others])}, which count as further "
                "measurements. Leave out any that was computed from the others."
            )


def _corner(sheet: Sheet) -> str | None:
    """The condition that a matrix names, which is empty if it holds for all."""
    texts = list(sheet.texts(sheet.filled[0]).values()) if sheet.filled else [""]
    found = _CORNER.fullmatch(" ".join(texts[0].split()))
    return found and (found[1] or "")


def _correlations(sheet: Sheet, model: Model) -> dict[str, str]:
    """The cell `correlations` of each reaction that has a variance."""
    if any(_CORNER.fullmatch(sheet.text(row, 0)) for row in sheet.filled[1:]):
        raise InputError.at(sheet.place(), "holds several matrices", "Keep one a sheet or file")
    names, matrix = square_table(sheet, Names(model.reaction_index))
    kept = np.flatnonzero(sd := np.sqrt(matrix.diagonal()))
    names, matrix = [names[i] for i in kept], (matrix[np.ix_(kept, kept)] / np.outer(sd[kept], sd[kept]))
    if names and np.linalg.eigvalsh(matrix)[0] < -ROUNDING * len(names) ** 0.5:
        fault = "its entries contradict one another (the matrix has a negative eigenvalue)"
        raise InputError.at(sheet.place(), fault, "Give all from one estimate, with more digits")
    return {
        name: json.dumps({other: r for other, r in zip(names, own, strict=True) if r and other != name})
        for name, own in zip(names, matrix.round(5).tolist(), strict=True)
    }
