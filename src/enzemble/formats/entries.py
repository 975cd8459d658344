"""The one reader of tables: each number with its labels and its error, before it is matched to a model."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice, product
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from enzemble.errors import InputError, InputProblem, shown
from enzemble.formats.columns import paired, take_values
from enzemble.formats.findings import Findings
from enzemble.formats.headings import Labels, Vocabulary, agreed
from enzemble.formats.layouts import Layout, find_layout
from enzemble.formats.leftovers import check_leftovers
from enzemble.formats.names import Names
from enzemble.formats.rows import Rows
from enzemble.formats.sheets import Cell, Sheet
from enzemble.formats.spreadsheets import TooLarge
from enzemble.formats.titles import Titles
from enzemble.formats.units import UNIT, factor

_PLUS_MINUS = re.compile(r"\s*(?:±|\+/-|\+-)\s*")
_ARROW = re.compile(r"<?[-=]+>|[=⇌↔→]")
_NOTES = re.compile("(?i)note|read|info|legend|unit")
_LIMIT = re.compile(r"(?:([<≤])|[>≥])=?\s*(?=[-+−.,]?\d)")
_WITH_UNIT = re.compile(rf"(.{{0,99}}?[\d.])\s*({UNIT})")

# By statistic: the row, the column, their labels, the cell.
Companions = dict[str, tuple[int, int, Labels, Cell]]


class Entry(NamedTuple):
    """`sd` is the error of the `value`. All four numbers are in the unit of the `labels`."""

    labels: Labels
    row: int
    column: int
    value: float | None
    sd: float | None = None
    low: float | None = None
    high: float | None = None


def readers(
    files: list[list[Sheet]], words: Vocabulary, findings: Findings, what: str, remedy: str
) -> Iterator["Reader"]:
    """One for each sheet that holds a table. Each file must have one, of `what`."""
    for sheets in files:
        layouts, known, notes = [], len(findings.problems), Titles()
        absent, none = [], f"no table of {what} was found"
        for sheet in sheets:
            try:
                if (layout := find_layout(sheet, words)) and take_values(layout):
                    check_leftovers(layout)
                    layouts.append(layout)
                elif sheet.filled:
                    findings.notice(f"{sheet.place()}: holds no table of {what}.")
                    for place, text in islice(_mentions(sheet, words), 1):
                        absent += [
                            InputProblem(place, f"{none}: {shown(text)} is not understood here", remedy)
                        ]
                    for row in sheet.filled[:50] if _NOTES.search(sheet.name or "") else ():
                        notes.read(sheet.place(row), sheet.line(row))
            except TooLarge as error:
                absent = list(error.problems)
                findings.notice(f"{sheet.place()}: left out, as too large: {absent[0].fault}.")
            except InputError as error:
                findings.add(error.problems)
        if not layouts and len(findings.problems) == known:
            findings.add(absent[:1] or [InputProblem(sheets[0].source, none, remedy)])
        for layout in layouts:
            with findings.collecting():
                reader = Reader(layout, findings, len(layouts) > 1)
                for key in ("units", "scales", "doubts"):
                    setattr(reader.titles, key, getattr(notes, key) | getattr(reader.titles, key))
                yield reader


def _mentions(sheet: Sheet, words: Vocabulary) -> Iterator[tuple[str, str]]:
    """The places and texts of headings such as `A Results`, which hold a name of the model and more."""
    for row in sheet.filled[:5] if words.has_samples else ():
        for column, text in sheet.texts(row).items():
            if any(map(words.is_name, text.split()[:3])) and words.read(text, "variable")[0]:
                yield sheet.place(row, column), text


class Reader:
    """Every filled cell of a table ends in an entry, a notice or a problem."""

    def __init__(self, layout: Layout, findings: Findings, is_one_of_many: bool) -> None:
        self.layout, self.sheet, self.words, self.findings = layout, layout.sheet, layout.words, findings
        self.is_one_of_many, self.titles, self.columns = is_one_of_many, Titles(), paired(layout)
        self.titles.read(self.sheet.place(), self.sheet.name or "")
        self.rows = Rows(layout, self.titles, findings)
        self.titles.read(self.sheet.source, Path(self.sheet.source).stem, is_file_name=True)

    def check_directions(self, nets: Mapping[str, Mapping[str, float]]) -> None:
        """An equation beside a number may run against the model's, which turns a flux or an energy round."""
        names, unread = Names(nets), self.layout.unread()
        columns = [
            c for c in unread if unread[c][:1] != "#" and any(map(_ARROW.search, self.layout.below(c)))
        ]
        for (row, labels, _), column in product(self.rows.rows, columns):
            sides = [set(side.lower().split()) for side in _ARROW.split(self.sheet.text(row, column))]
            net = nets[name] if (name := names.find(labels.get("name", ""))) and len(sides) == 2 else {}
            if sum(n * ((m.lower() in sides[1]) - (m.lower() in sides[0])) for m, n in net.items()) < 0:
                fault = f"this equation runs against the model's {name}, so the sign is in doubt"
                remedy = "Give the equation and its number in the model's direction"
                self.findings.problem(self.sheet.place(row, column), fault, remedy)

    def notice(self, text: str) -> None:
        self.findings.notice(f"{self.sheet.place()}: {text}.")

    def place(self, row: int, column: int) -> str:
        return self.sheet.place(row, column if self.layout.is_wide else None)

    def read(self, use: Callable[[Entry], None]) -> None:
        """`use` may raise `ValueError` with a fault and its remedy, which is reported at its first place only."""
        sheet, values, faults, merged, missing = self.sheet, self.layout.values, set(), set(), []
        for row, labels, errors in self.rows.rows:
            for column, columns in self.columns.items():
                others = {k: (row, c, values[c], sheet.cell(row, c)) for k, c in columns.items()}
                for key, other in errors.items() if errors else ():
                    others[key] = other.number, column, other.labels, sheet.cell(other.number, column)
                try:
                    said = agreed(values[column], labels)
                    if origin := sheet.origins.get((row, column)):
                        if (reading := (origin, *map(said.get, ("name", "condition", "time")))) in merged:
                            continue  # one reading, however many replicates it spans
                        merged.add(reading)
                    use(entry := self._entry(said, row, column, others))
                    if entry.value is None is entry.low and (
                        sheet.cell(row, column) or not self.layout.is_wide
                    ):
                        missing.append(sheet.position(row, column))
                except InputError as wrong:
                    self.findings.add(wrong.problems)
                except ValueError as wrong:
                    if wrong.args not in faults:
                        faults.add(wrong.args)
                        self.findings.problem(self.place(row, column), *wrong.args)
        self.rows.leave_out("missing values are left out", missing)
        self.rows.leave_out(
            "columns not read", [t or f"column {c + 1}" for c, t in self.layout.unread().items()]
        )

    def _number(self, row: int, column: int, text: Cell) -> tuple[float | None, str]:
        """A number, and any unit that follows it."""
        if (
            isinstance(text, str)
            and (" " in text or not text[-1:].isdigit())
            and (parts := _WITH_UNIT.fullmatch(text))
        ):
            return self.sheet.number(row, column, parts[1]), parts[2]
        return self.sheet.number(row, column, text), ""

    def _entry(self, labels: Labels, row: int, column: int, others: Companions) -> Entry:
        cell = self.sheet.cell(row, column)
        if isinstance(cell, str) and self.words.has_samples and (limit := _LIMIT.match(cell)):
            cell, labels = cell[limit.end() :], labels | {"censored": "-1" if limit[1] else "1"}
        if (
            isinstance(cell, str)
            and ("±" in cell or "+" in cell)
            and len(parts := _PLUS_MINUS.split(cell)) == 2
            and parts[0]
        ):
            cell, others[labels.get("spread", self.titles.spread)] = parts[0], (row, column, {}, parts[1])
            if (last := _WITH_UNIT.fullmatch(parts[1])) and last[2] != "%" and not _WITH_UNIT.fullmatch(cell):
                cell += f" {last[2]}"
        value, suffix = self._number(row, column, cell)
        labels = agreed(labels, {"unit": suffix}) if suffix else labels
        found = {
            k: x
            for k in others
            if (x := self._companion(k, *others[k], labels, value or 0, suffix)) is not None
        }
        if "±" in found and found.get("n", 1) > 1:
            remedy = "Head the column 'mean ± sd' or 'mean ± sem'"
            raise ValueError("what follows ± could be an sd or a standard error", remedy)
        sd = found.get("sd", found.get("cv"))
        sd = found.get("se", found.get("±", sd and sd / sqrt(found.get("n", self.titles.count))))
        value, low = (None, value) if labels.get("statistic") == "low" else (value, found.get("low"))
        return Entry(labels, row, column, value, sd, low, found.get("high"))

    def _companion(
        self,
        key: str,
        row: int,
        column: int,
        said: Labels,
        cell: Cell,
        labels: Labels,
        value: float,
        shown_as: str,
    ) -> float | None:
        """An error, a bound or a count, in the unit of its `value`, whose cell is `shown_as` some unit."""

        def refusal(fault: str, remedy: str) -> InputError:
            return InputError.at(self.sheet.place(row, column), fault, remedy)

        number, suffix = self._number(row, column, cell)
        if number is None:
            return None
        if (number < 1 or number % 1) if key == "n" else (number < 0 and key not in ("low", "high")):
            raise refusal(f"the {key} is {number:g}", "Correct it, or leave it empty")
        unit = labels.get("unit", "")
        own, is_error = suffix or said.get("unit") or unit, key not in ("low", "high", "n")
        if is_error and own == "%" and (unit[:1] != "%" or key == "cv"):
            return number * abs(value) / 100
        is_scaled = said.get("scale", labels.get("scale")) != labels.get("scale")
        if key == "cv" or is_scaled or (is_error and suffix == "%" != shown_as):
            remedy = "Head it 'CV (%)' for a percentage of the value, or 'sd' with plain numbers"
            raise refusal("this error could be a share of the value, or in its unit", remedy)
        if is_error and self.titles.doubts:
            self.titles.refuse_doubt(
                "share" if key == "sd" else "error", "the meaning of their errors", "Head them like 'sd (%)'"
            )
        if (ratio := 1.0 if key == "n" or own == unit else factor(own, unit)) is None:
            raise refusal(
                f"{shown(own)} is not the unit of the value", "Give an sd or bounds in the value's unit"
            )
        return number * ratio
