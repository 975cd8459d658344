"""SBtab's tables of quantities (Lubitz et al. 2016, Bioinformatics 32:2559), under the headings of a plain table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from enzemble.errors import InputError, listing
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.sbml.identifiers import cobra_names
from enzemble.formats.names import Names, letters
from enzemble.formats.sheets import Cell, Sheet

STANDARD_MOLAR = 1e-3  # to which parameter balancing refers an equilibrium constant
# The headings that each column may have, best first.
_HEADINGS = {
    "constant": ("quantitytype",),
    "reaction": ("reactionsbmlreactionid", "sbmlreactionid", "reaction", "reactionid"),
    "metabolite": ("compoundsbmlspeciesid", "sbmlspeciesid", "compound", "compoundid"),
    "value": ("mean", "unconstrainedmean", "value", "mode"),
    "sd": ("std", "unconstrainedstd"),
    "low": ("min", "minimum", "lowerbound"),
    "high": ("max", "maximum", "upperbound"),
    "unit": ("unit",),
}
_CONSTANTS = {
    "michaelisconstant": "km",
    "inhibitoryconstant": "ki",
    "inhibitionconstant": "ki",
    "activationconstant": "ka",
    "equilibriumconstant": "keq",
    "substratecatalyticrateconstant": "kcat",
    "forwardmaximalvelocity": "vmax",
    "concentrationofenzyme": "enzyme_concentration",
}
_EMPTY = ("nan", "none", "dimensionless")


def is_sbtab(sheet: Sheet) -> bool:
    starts = (sheet.text(row, 0) for row in sheet.filled[:20])
    return any(re.match(r"(?i)!!+SBtab|!QuantityType", text) for text in starts)


def plain_sheets(sheet: Sheet, reactions: Names, metabolites: Names, findings: Findings) -> Iterator[Sheet]:
    """One for each table of quantities in `sheet`, whose cells keep their places."""
    headers = [row for row in sheet.filled if re.match("![^!]", sheet.text(row, 0))]
    for header, end in pairwise([*headers, len(sheet.rows)]):
        written = {letters(text): column for column, text in sheet.texts(header).items()}
        columns = {
            heading: written[known[0]]
            for heading, words in _HEADINGS.items()
            if (known := [word for word in words if word in written])
        }
        if "constant" not in columns:
            continue
        if not {"reaction", "value"} <= columns.keys():
            raise InputError.at(sheet.place(header), "a column is missing", "Give both !Reaction and !Mean")
        own: dict[int, dict[str, Cell]] = {header: {heading: heading for heading in columns}}
        others = []
        for row in range(header + 1, end):
            kind = sheet.text(row, columns["constant"])
            if not sheet.texts(row) or sheet.text(row, 0).startswith(("%", "!!")):
                continue
            if letters(kind) not in _CONSTANTS:
                others.append(kind or "those without a type")
                continue
            own[row] = {
                key: sheet.cell(row, c)
                for key, c in columns.items()
                if sheet.text(row, c).lower() not in _EMPTY
            }
            own[row]["constant"] = _CONSTANTS[letters(kind)]
            if own[row].get("unit") in (1, "1"):
                del own[row]["unit"]
            for key, names, prefix in (("reaction", reactions, "R_"), ("metabolite", metabolites, "M_")):
                if key in own[row] and not names.find(name := sheet.text(row, columns[key])):
                    own[row][key] = names.find(cobra_names([name], prefix)[name]) or name
        if others:
            findings.notice(f"{sheet.place()}: rows that are not read: {listing(dict.fromkeys(others))}.")
        yield _placed(sheet, own, columns)


def _placed(sheet: Sheet, cells: dict[int, dict[str, Cell]], columns: dict[str, int]) -> Sheet:
    headings = {column: heading for heading, column in columns.items()}
    rows = [
        [cells[row].get(headings.get(column, ""), "") for column in range(sheet.width)]
        if row in cells
        else []
        for row in range(max(cells) + 1)
    ]
    return replace(sheet, load=lambda: (rows, []), origins={})
