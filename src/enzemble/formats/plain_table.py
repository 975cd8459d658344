"""Small tables with one row per item, such as constants, energies or fluxes, whose columns go by heading."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf

from enzemble.errors import InputError, InputProblem, did_you_mean, listing, refuse, shown
from enzemble.formats.findings import Findings
from enzemble.formats.layouts import MAX_TITLE_ROWS
from enzemble.formats.names import Names, letters
from enzemble.formats.numerals import is_missing, is_numeral
from enzemble.formats.sheets import Sheet
from enzemble.formats.units import concentration_unit
from enzemble.model.constant_checks import quantity_faults
from enzemble.model.quantity import Quantity

# Patterns for a heading's letters, without its unit.
QUANTITY_COLUMNS = {
    "sd": "sd|std|stdev|stddev|sigma|standarddeviation|se|sem|error|uncertainty",
    "low": "low|lower|min|minimum|lb|lowerbound",
    "high": "high|upper|max|maximum|ub|upperbound",
    "unit": "units?",
}
REACTION = "reactions?|rxn|(reaction|rxn)?id|name"
_UNIT = re.compile(r"(.*?)\s*[(\[](.*)[)\]]", re.DOTALL)


@dataclass(frozen=True)
class PlainTable:
    """`header` is -1 for a table without one."""

    sheet: Sheet
    header: int
    columns: dict[str, int]

    def rows(self, findings: Findings) -> list[int]:
        """The rows that hold a value. Others are notes, repeated headers or missing values."""
        numeric = [self.columns[key] for key in ("value", "low", "high") if key in self.columns]
        found, missing = [], []
        for row in self.sheet.filled:
            is_header = row <= self.header or (
                self.header >= 0 and self.sheet.rows[row] == self.sheet.rows[self.header]
            )
            if is_header or self.text(row, "reaction").startswith("#"):
                continue
            if any(not is_missing(self.sheet.cell(row, column)) for column in numeric):
                found.append(row)
            else:
                missing.append(str(row + 1))
        if missing:
            findings.notice(f"{self.sheet.place()}: rows without a value are left out: {listing(missing)}.")
        return found

    def by_reaction(
        self, names: Names, factor: Callable[[int], float], findings: Findings
    ) -> dict[str, Quantity]:
        """Each reaction's quantity, times its row's `factor`. The table may be for a larger network."""
        values: dict[str, Quantity] = {}
        strangers = []
        for row in self.rows(findings):
            with findings.collecting():
                if (name := names.find(self.text(row, "reaction"))) is None:
                    strangers.append(self.text(row, "reaction"))
                elif values.setdefault(name, value := self.quantity(row, factor(row))) != value:
                    findings.problem(
                        self.sheet.place(row), f"{name} has two different values", "Keep one row"
                    )
        findings.refuse()
        if not values:
            remedy = f"Use its names, such as {listing(names.names, 3)}"
            raise InputError.at(self.sheet.source, "gives no value for any reaction of the model", remedy)
        if strangers:
            findings.notice(f"{self.sheet.place()}: left out, as not in the model: {listing(strangers)}.")
        return values

    def place(self, row: int, key: str) -> str:
        return self.sheet.place(row, self.columns.get(key))

    def text(self, row: int, key: str) -> str:
        return self.sheet.text(row, self.columns[key]) if key in self.columns else ""

    def number(self, row: int, key: str) -> float | None:
        return self.sheet.number(row, self.columns[key]) if key in self.columns else None

    def unit(self, row: int) -> str:
        """From the column `unit`, or from brackets in the heading of the values."""
        heading = _UNIT.fullmatch(self.text(self.header, "value")[:200]) if self.header >= 0 else None
        stated = self.text(row, "unit")
        if concentration_unit(stated) or not is_missing(stated):  # nM also spells "not measured"
            return stated
        return heading[2].strip() if heading else ""

    def name(self, row: int, key: str, names: Names) -> str:
        written = self.text(row, key)
        if (found := names.find(written)) is None:
            remedy = did_you_mean(written, names.names, "Spell it as the model does, or remove the row")
            raise InputError.at(self.place(row, key), f"the model has no {key} {shown(written)}", remedy)
        return found

    def quantity(self, row: int, factor: float = 1.0) -> Quantity:
        """A number, a mean with its sd, or a range; bounds cut off a mean with an sd."""
        width = len(self.sheet.rows[self.header]) if self.header >= 0 else len(self.columns)
        if self.sheet.name is None and any(map(is_numeral, self.sheet.rows[row][width:])):
            remedy = "With decimal commas, separate the columns by semicolons"
            raise InputError.at(self.sheet.place(row), "the row has too many cells", remedy)
        value, sd, low, high = (
            None if (number := self.number(row, key)) is None else float(f"{number * factor:.15g}")
            for key in ("value", "sd", "low", "high")
        )
        if value is not None and sd:
            amount = Quantity(-inf if low is None else low, inf if high is None else high, value, sd)
        elif low is not None and high is not None:
            amount = Quantity(low, high)
        elif value is not None:
            amount = Quantity.exactly(value)
        else:
            raise InputError.at(self.sheet.place(row), "only one bound is given", "Give both, or a value")
        refuse(InputProblem(*fault) for fault in quantity_faults(self.sheet.place(row), amount))
        return amount


def find_table(
    sheets: list[Sheet], patterns: Mapping[str, str], *required: str, needs_values: bool = True
) -> PlainTable | None:
    """The first table with the `required` columns and, if it `needs_values`, with values or bounds."""
    for sheet in sheets:
        for row in sheet.filled[:MAX_TITLE_ROWS]:
            found = _columns(sheet, row, {**patterns, **QUANTITY_COLUMNS})
            has_values = "value" in found or found.keys() >= {"low", "high"}
            if found.keys() >= set(required) and (has_values or not needs_values):
                for key, columns in found.items():
                    if len(columns) > 1 and key != "reaction":
                        place = sheet.place(row, columns[1])
                        raise InputError.at(place, f"a second column gives the {key}", "Keep one")
                # A heading left blank, as pandas leaves its index, counts only where no other does.
                first = {
                    key: min(columns, key=lambda c: not sheet.text(row, c)) for key, columns in found.items()
                }
                return PlainTable(sheet, row, first)
    return None


def _columns(sheet: Sheet, row: int, patterns: Mapping[str, str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for column in range(len(sheet.rows[row])):
        heading = sheet.text(row, column)[:200]
        word = letters(parts[1] if (parts := _UNIT.fullmatch(heading)) else heading)
        if key := next((key for key, pattern in patterns.items() if re.fullmatch(pattern, word)), None):
            found.setdefault(key, []).append(column)
    return found
