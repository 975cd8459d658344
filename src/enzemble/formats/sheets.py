"""Text files, spreadsheets and DataFrames as rows of cells that know their place."""

import csv
import io
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from itertools import islice, product, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias
from unicodedata import normalize

import pandas as pd

from enzemble.errors import InputError
from enzemble.formats.files import MEGABYTE, read_bytes, read_text
from enzemble.formats.numerals import decimal_marks, is_missing, is_numeral, parse_number
from enzemble.formats.spreadsheets import MAX_COLUMNS, TRIM, Grid, TooLarge, check_cells, open_spreadsheet

MAX_BYTES = 20 * MEGABYTE
SAMPLED_ROWS = 1_000
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")

# Our own CSV files put an apostrophe before text that a spreadsheet would run as a formula.
_KEPT_AS_TEXT = re.compile(r"'+(\s*[=+\-@]|[\t\r])")

Cell = str | float
Table: TypeAlias = str | PathLike[str] | pd.DataFrame
Tables: TypeAlias = Table | Sequence[Table]


@dataclass(frozen=True, eq=False)
class Sheet:
    """Cells are numbers or text without padding; a blank is "". `name` is None for a text file."""

    source: str
    name: str | None
    load: Callable[[], Grid]
    separator: str = ""
    origins: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)  # of each merged cell

    @cached_property
    def grid(self) -> Grid:
        rows, merges = self.load()
        if max(map(len, rows), default=0) > MAX_COLUMNS:
            raise TooLarge.at(self.place(), f"more than {MAX_COLUMNS:,} columns", TRIM)
        return [list(map(_clean, row)) for row in rows], merges

    @cached_property
    def rows(self) -> list[list[Cell]]:
        return self.grid[0]

    @cached_property
    def filled(self) -> list[int]:
        return [row for row, cells in enumerate(self.rows) if cells.count("") < len(cells)]

    @cached_property
    def width(self) -> int:
        return max(map(len, self.rows), default=0)

    def spread_merges(self) -> None:
        """Write each merged cell, unless it is a title, into its whole range."""
        left = min((min(self.texts(row)) for row in self.filled[:100]), default=0)
        for (top, first), (bottom, last) in self.grid[1]:
            if (
                top < len(self.rows)
                and self.cell(top, first) != ""
                and not (last > first <= left and len(self.texts(top)) == 1)
            ):
                rows, columns = range(len(self.rows))[top : bottom + 1], range(self.width)[first : last + 1]
                for row, column in product(rows, columns):
                    self.rows[row] += [""] * (column + 1 - len(self.rows[row]))
                    self.rows[row][column], self.origins[row, column] = self.cell(top, first), (top, first)

    def cell(self, row: int, column: int) -> Cell:
        cells = self.rows[row]
        return cells[column] if column < len(cells) else ""

    def text(self, row: int, column: int) -> str:
        cell = self.cell(row, column)
        return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")

    def texts(self, row: int) -> dict[int, str]:
        return {column: self.text(row, column) for column, cell in enumerate(self.rows[row]) if cell != ""}

    def line(self, row: int) -> str:
        return re.sub(r"(\d): ", r"\1 ", ": ".join(self.texts(row).values()))

    def below(self, start: int, column: int) -> list[str]:
        """The first values in a column, from the row `start` on."""
        first = bisect_left(self.filled, start)
        cells = (self.text(row, column) for row in self.filled[first : first + SAMPLED_ROWS])
        return [cell for cell in cells if not is_missing(cell)]

    def number(self, row: int, column: int, part: Cell | None = None) -> float | None:
        """The number in a cell or in a `part` of it: None if it is missing, `InputError` if it is none."""
        try:
            return parse_number(self.cell(row, column) if part is None else part, lambda: self.decimal_marks)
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
    def decimal_marks(self) -> frozenset[str]:
        """Both, where nothing proves one but semicolons, or 950 beside 1.250, suggest grouped digits."""
        if marks := decimal_marks(cell for cells in self.rows for cell in cells if isinstance(cell, str)):
            return marks
        lines = [*zip_longest(*self.rows[:1_000]), *(self.rows[:1_000] if self.separator != "," else ())]
        texts = (" ".join(cell for cell in line if isinstance(cell, str)) for line in lines)
        is_mixed = any(
            re.search(r"\d\.\d{3}", text) and re.search(r"(?<!\S)\d{3}(?!\S)", text) for text in texts
        )
        return frozenset(".," if self.separator == ";" or is_mixed else "")


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _clean(value: object) -> Cell:
    if isinstance(value, str):
        text = value.strip()
        if not (text.isascii() and text.isprintable()):
            text = normalize(
                "NFC", re.sub(r"[^\S\n\r\t]", " ", re.sub("[\0\u200b\ufeff\u00ad]", "", text))
            ).strip()
        return text[1:].strip() if text[:1] == "'" and _KEPT_AS_TEXT.match(text) else text
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.4f} s"
    return str(getattr(value, "value", value) if type(value).__name__ == "CellError" else value)


def files_of(data: Tables) -> list[list[Sheet]]:
    """The sheets of one table, or of each in a list."""
    parts: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if not parts or not all(isinstance(part, str | PathLike | pd.DataFrame) for part in parts):
        raise InputError.at("data", f"cannot read this {type(data).__name__}", "Pass paths or DataFrames")
    return [
        [_from_frame(part)] if isinstance(part, pd.DataFrame) else read_sheets(Path(part)) for part in parts
    ]


def read_sheets(path: Path) -> list[Sheet]:
    if path.suffix.lower() not in SPREADSHEETS:
        return [_from_text(read_text(path, MAX_BYTES), str(path))]
    loaders = open_spreadsheet(read_bytes(path, MAX_BYTES), str(path))
    return [Sheet(str(path), name, load) for name, load in loaders.items()] or [_from_text("", str(path))]


def _from_frame(frame: pd.DataFrame) -> Sheet:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True).rename(columns={"index": ""})
    header = [frame.columns.get_level_values(level).tolist() for level in range(frame.columns.nlevels)]
    header = [["" if str(text).startswith("Unnamed: ") else text for text in row] for row in header]
    rows = header + frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    return Sheet("data", None, lambda: (rows, []))


def _from_text(text: str, source: str) -> Sheet:
    """The separator is the one that sets most numbers apart, so a decimal comma cannot pass for one."""

    def rows(separator: str, lines: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(lines, newline=None), delimiter=separator, skipinitialspace=True)

    def numbers(separator: str) -> int:
        sample = islice(rows(separator, text[:100_000]), 500)
        return sum(is_numeral(cell.strip()) for row in sample if len(row) > 1 for cell in row)

    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # a hint for Excel
    try:
        counts = {separator: numbers(separator) for separator in "\t;|,"}
        separator = max(counts, key=counts.__getitem__)
        if not counts[separator]:
            separator = max("\t;,", key=text.count) if re.search("[\t;,]", text) else " "
        check_cells(text.count(separator) + max(text.count("\n"), text.count("\r")), source)
        cells = list(rows(separator, text))
    except csv.Error as error:
        raise InputError.at(source, f"not a table ({error})", "Look for an unclosed quote") from None
    return Sheet(source, None, lambda: (cells, []), separator)
