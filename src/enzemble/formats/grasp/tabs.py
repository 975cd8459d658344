"""A workbook's sheets, with rows found by ID and columns by label."""

import re
from collections import Counter
from dataclasses import dataclass

from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.formats.findings import Findings
from enzemble.formats.names import Names, letters
from enzemble.formats.numerals import is_missing, is_numeral
from enzemble.formats.sheets import Cell, Sheet, column_letters

_FLAGS = {
    "true": True,
    "yes": True,
    "y": True,
    "on": True,
    "false": False,
    "no": False,
    "n": False,
    "off": False,
}


def flag(sheet: Sheet, row: int, column: int | None, default: bool | None = False) -> bool:
    """A cell of 1 or 0. A blank is `default`, unless that is None."""
    if column is None:
        return bool(default)
    text = sheet.text(row, column)
    value = _FLAGS.get(
        text.lower(), sheet.number(row, column) if is_numeral(text) else default if not text else None
    )
    if value not in (0, 1):
        raise InputError.at(
            sheet.place(row, column), f"{shown(text)} is neither 1 nor 0", "Write 1 for yes or 0 for no"
        )
    return bool(value)


def is_entry(cell: Cell) -> bool:
    """A number other than zero, even if it is stored as text."""
    return is_numeral(cell) and bool(re.match(r"[^eE]*[1-9]", str(cell)))


def beside(sheet: Sheet, row: int, column: int) -> list[Cell]:
    return sheet.rows[row][:column] + sheet.rows[row][column + 1 :]


def whole_number(sheet: Sheet, row: int, column: int) -> int | None:
    value = sheet.number(row, column)
    if value is not None and (value < 0 or value % 1):
        raise InputError.at(sheet.place(row, column), f"{value:g} is not a count", "Give a whole number")
    return None if value is None else int(value)


@dataclass(frozen=True)
class Tab:
    """A sheet with a header, and the row of each ID. `strangers` are the rows whose ID is unknown."""

    sheet: Sheet
    header: int
    id_column: int
    rows: dict[str, int]
    strangers: dict[str, int]

    def headings(self) -> dict[int, str]:
        cells = self.sheet.rows[self.header] if self.header >= 0 else []
        return {
            column: self.sheet.text(self.header, column)
            for column in range(len(cells))
            if column != self.id_column
        }

    def columns(self, **labels: str) -> dict[str, int | None]:
        """For each key, the first column whose heading fits its pattern.

        Failing that it is where GRASP looks, in the order of the keys, if no other key has that column.
        """
        headings = {column: letters(text) for column, text in self.headings().items()}
        found = {
            key: next((column for column, text in headings.items() if re.search(pattern, text)), None)
            for key, pattern in labels.items()
        }
        for column, key in enumerate(labels, self.id_column + 1):
            if (
                found[key] is None
                and column not in found.values()
                and not re.search("refs|comment|note", headings.get(column, ""))
            ):
                found[key] = column
        return found

    def required(self, **labels: str) -> list[int]:
        found = self.columns(**labels)
        if absent := [key for key, column in found.items() if column is None]:
            raise InputError.at(
                self.sheet.place(max(self.header, 0)), f"no column is headed {absent[0]!r}", "Add it"
            )
        return [column for column in found.values() if column is not None]

    def labelled(self, pattern: str) -> int | None:
        return next(
            (column for column, text in self.headings().items() if re.search(pattern, letters(text))), None
        )

    def span(self, ids: list[str], column: int) -> str:
        """The place of several rows' cells in one column."""
        rows = sorted(self.rows[name] for name in ids)
        last = f" to {column_letters(column)}{rows[-1] + 1}" if len(rows) > 1 else ""
        return self.sheet.place(rows[0], column) + last

    def refuse_strangers(self, known: Names, home: str, findings: Findings) -> None:
        for written, row in self.strangers.items():
            remedy = did_you_mean(written, known.names, f"Add it to the sheet {home}, or remove this row")
            findings.problem(
                self.sheet.place(row, self.id_column), f"{shown(written)} is not in the sheet {home}", remedy
            )

    def mention_strangers(self, home: str, findings: Findings) -> None:
        if self.strangers:
            cells = (
                f"{name} ({column_letters(self.id_column)}{row + 1})" for name, row in self.strangers.items()
            )
            findings.notice(f"{self.sheet.place()}: not read, as not in the sheet {home}: {listing(cells)}.")


def defining_tab(sheet: Sheet, label: str, findings: Findings) -> Tab:
    """`mets` or `rxns`, whose IDs the other sheets refer to. `label` is a word of its header."""
    wide = [row for row in sheet.filled if sum(cell != "" for cell in sheet.rows[row]) > 1]
    if len(wide) < 2:
        raise InputError.at(sheet.place(), "the sheet has no rows", "Give a header, and a row for each ID")
    header = next(
        (row for row in wide[:20] if any(label in letters(str(cell)) for cell in sheet.rows[row])), wide[0]
    )
    below = [row for row in wide if row > header] or [header]
    first = next(column for column, cell in enumerate(sheet.rows[below[0]]) if cell != "")
    id_column = next(
        (c for c, cell in enumerate(sheet.rows[header]) if re.search(r"(^|[\s_])id$", str(cell), re.I)), first
    )
    rows: dict[str, int] = {}
    for row in below:
        name = sheet.text(row, id_column)
        if not name or name in rows:
            fault = f"{shown(name)} is also in row {rows[name] + 1}" if name else "the ID is empty"
            findings.problem(sheet.place(row, id_column), fault, "Give each row an ID of its own")
        else:
            rows[name] = row
    return Tab(sheet, header, id_column, rows, {})


def keyed_tab(sheet: Sheet, ids: Names, findings: Findings, *, by_position: bool = False) -> Tab:
    """A sheet whose rows refer to `ids`. GRASP reads some `by_position`, so labels may be stale."""
    hits = [
        (row, c)
        for row in sheet.filled
        for c in range(len(sheet.rows[row][:30]))
        if ids.find(sheet.text(row, c))
    ]
    counts = Counter(column for _, column in hits)
    id_column = min(counts, key=lambda column: (-counts[column], column), default=0)
    first = next((row for row, column in hits if column == id_column), len(sheet.rows))
    above = [row for row in sheet.filled if row < first]
    wordy = [row for row in above if not any(map(is_numeral, sheet.rows[row]))]
    header = max(
        reversed(wordy or above[:1]), key=lambda row: sum(cell != "" for cell in sheet.rows[row]), default=-1
    )
    below = [
        row
        for row in sheet.filled
        if row > header
        and sheet.rows[row] != sheet.rows[header]
        and (
            ids.find(sheet.text(row, id_column)) or sum(not is_missing(cell) for cell in sheet.rows[row]) > 1
        )
    ]
    written = [sheet.text(row, id_column) for row in below]
    rows: dict[str, int] = {}
    strangers = {}
    for row, text, name in zip(
        below, written, match_labels(written, ids, sheet.place(), findings, by_position), strict=True
    ):
        if name is None:
            strangers[text] = row
        elif beside(sheet, rows.setdefault(name, row), id_column) != beside(sheet, row, id_column):
            findings.problem(
                sheet.place(row, id_column),
                f"{name} is also in row {rows[name] + 1}, with other values",
                "Keep one row",
            )
    return Tab(sheet, header, id_column, rows, strangers)


def match_labels(
    written: list[str], ids: Names, place: str, findings: Findings, by_position: bool
) -> list[str | None]:
    """The ID of each label. An unknown one goes by position only if all known ones agree with theirs."""
    found = [ids.find(text) for text in written]
    if (
        by_position
        and len(found) == len(ids.names)
        and all(name in (None, due) for name, due in zip(found, ids.names, strict=True))
    ):
        if stale := [
            f"{text or 'a blank'} as {due}"
            for text, name, due in zip(written, found, ids.names, strict=True)
            if not name
        ]:
            findings.notice(f"{place}: read by position, as GRASP does: {listing(stale)}.")
        return list(ids.names)
    return found
