"""Text files and spreadsheets as rows of cells that know their place."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from enzemble.errors import InputError
from enzemble.formats.files import MEGABYTE, read_bytes, read_text
from enzemble.formats.numerals import decimal_marks, is_numeral, parse_number
from enzemble.formats.spreadsheet_size import MAX_CELLS, TOO_MANY_CELLS, check_size

MAX_BYTES = 20 * MEGABYTE
MAX_COLUMNS = 10_000
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")

# Our own CSV files put an apostrophe before text that a spreadsheet would run as a formula.
_KEPT_AS_TEXT = re.compile(r"'+[=+\-@\t\r]")

Cell = str | float


@dataclass(frozen=True, eq=False)
class Sheet:
    """Cells are numbers or text without padding; a blank is "". `name` is None for a text file."""

    source: str
    name: str | None
    rows: list[list[Cell]]

    def cell(self, row: int, column: int) -> Cell:
        cells = self.rows[row]
        return cells[column] if column < len(cells) else ""

    def text(self, row: int, column: int) -> str:
        return text_of(self.cell(row, column))

    def number(self, row: int, column: int, part: Cell | None = None) -> float | None:
        """The number in a cell or in a `part` of it: None if it is missing, `InputError` if it is none."""
        try:
            return parse_number(self.cell(row, column) if part is None else part, self.decimal_marks)
        except ValueError as error:
            raise InputError.at(self.place(row, column), *error.args) from None

    def place(self, row: int | None = None, column: int | None = None) -> str:
        return ": ".join(filter(None, (self.source, self.position(row, column))))

    def position(self, row: int | None = None, column: int | None = None) -> str:
        parts = [] if self.name is None else [f"sheet {self.name}"]
        if row is not None and column is not None and self.name is not None:
            parts.append(f"cell {column_letters(column)}{row + 1}")
        elif row is not None:
            parts.append(f"row {row + 1}" + ("" if column is None else f", column {column + 1}"))
        return ", ".join(parts)

    @cached_property
    def filled(self) -> list[int]:
        return [row for row, cells in enumerate(self.rows) if cells.count("") < len(cells)]

    @cached_property
    def decimal_marks(self) -> frozenset[str]:
        return decimal_marks(cell for row in self.filled for cell in self.rows[row] if isinstance(cell, str))


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def make_sheet(source: str, name: str | None, rows: Iterable[Iterable[object]]) -> Sheet:
    def clean(value: object) -> Cell:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return float(value)
        text = str(value).replace("\u200b", "").strip()
        return text[1:].strip() if text[:1] == "'" and _KEPT_AS_TEXT.match(text) else text

    cleaned = [[clean(value) for value in row] for row in rows]
    if max(map(len, cleaned), default=0) > MAX_COLUMNS:
        raise InputError.at(source, f"more than {MAX_COLUMNS:,} columns", TOO_MANY_CELLS[1])
    return Sheet(source, name, cleaned)


def read_sheets(path: Path) -> list[Sheet]:
    if path.suffix.lower() in SPREADSHEETS:
        return _read_spreadsheet(path)
    return [sheet_from_text(read_text(path, MAX_BYTES), str(path))]


def sheet_from_text(text: str, source: str) -> Sheet:
    """The separator is the one that sets most numbers apart, so a decimal comma cannot pass for one."""

    def rows(separator: str, lines: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(lines, newline=None), delimiter=separator, skipinitialspace=True)

    def numbers(separator: str) -> int:
        sample = islice(rows(separator, text[:100_000]), 500)
        return sum(is_numeral(cell.strip()) for row in sample if len(row) > 1 for cell in row)

    try:
        counts = {separator: numbers(separator) for separator in "\t;|,"}
        separator = max(counts, key=counts.__getitem__)
        if not counts[separator]:
            separator = max("\t;,", key=text.count) if re.search("[\t;,]", text) else " "
        if text.count(separator) + max(text.count("\n"), text.count("\r")) > MAX_CELLS:
            raise InputError.at(source, *TOO_MANY_CELLS)
        return make_sheet(source, None, rows(separator, text))
    except csv.Error as error:
        raise InputError.at(source, f"not a table ({error})", "Look for an unclosed quote") from None


def _read_spreadsheet(path: Path) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    content = read_bytes(path, MAX_BYTES)
    check_size(content, str(path))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        remedy = "Open it in a spreadsheet program and save it as .xlsx, without a password"
        raise InputError.at(str(path), f"not a readable spreadsheet ({error})", remedy) from None
    return [make_sheet(str(path), name, rows) for name, rows in grids.items()] or [Sheet(str(path), None, [])]
