"""What a table's header says: which columns label the rows, and what the rows around it add."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

from enzemble.errors import InputError, shown
from enzemble.formats.headings import Labels, role_of, sample_heading, value_heading
from enzemble.formats.names import letters
from enzemble.formats.numerals import is_missing
from enzemble.formats.sheets import Sheet

SAMPLED_ROWS = 1_000
MOST_FACTORS = 5  # unread columns that are searched for a lost condition
NUMBER_LIKE = re.compile(r"[<>~]?\s*[-+−]?[.,]?\d[\d.,\seE+-]*($|±|%|\+/-)")


@dataclass
class Layout:
    """A number's labels are those `common` to the sheet, those of its column and those in its row's `roles`.

    `unused` are the headings that have no meaning. A wide table may hold variables that the model lacks.
    """

    sheet: Sheet
    header: int
    start: int
    is_wide: bool
    unused: dict[int, str]
    roles: dict[str, list[int]] = field(default_factory=dict)
    values: dict[int, Labels] = field(default_factory=dict)
    common: Labels = field(default_factory=dict)

    def below(self, column: int) -> list[str]:
        return cells_below(self.sheet, self.start, column)

    def count_distinct(self, columns: Iterable[int]) -> int:
        rows, columns = (row for row in self.sheet.filled if row >= self.start), list(columns)
        return len({tuple(self.sheet.cell(row, column) for column in columns) for row in rows})

    def columns_say(self, key: str) -> bool:
        return any(key in labels for labels in self.values.values())


def headings_in(sheet: Sheet, row: int) -> dict[int, str]:
    return {column: sheet.text(row, column) for column, cell in enumerate(sheet.rows[row]) if cell != ""}


def cells_below(sheet: Sheet, start: int, column: int) -> list[str]:
    first = bisect_left(sheet.filled, start)
    rows = sheet.filled[first : first + SAMPLED_ROWS]
    return [sheet.text(row, column) for row in rows if not is_missing(sheet.cell(row, column))]


def is_numeric(cells: list[str]) -> bool:
    return 3 * sum(bool(NUMBER_LIKE.match(cell)) for cell in cells) >= max(len(cells), 1)


def take_values(layout: Layout, values: dict[int, Labels]) -> None:
    layout.values = values
    layout.unused = {column: text for column, text in layout.unused.items() if column not in values}


def take_roles(layout: Layout) -> None:
    """Find the columns that label rows. A role's own word beats its synonyms."""
    found: dict[str, dict[int, Labels]] = {}
    for column, text in layout.unused.items():
        if role := role_of(text):
            found.setdefault(role[0], {})[column] = role[1]
    for name, columns in found.items():
        exact = [column for column in columns if letters(layout.unused[column]) == name]
        chosen = exact or list(columns)[: 1 if name == "name" else None]
        if len(chosen) > 1 and name != "replicate" and (exact or name != "condition"):
            place = layout.sheet.place(layout.header, chosen[1])
            raise InputError.at(place, f"a second column gives the {name}", "Keep one, and one table a sheet")
        for column in (columns.keys() - set(chosen)) if name == "condition" else ():
            if layout.count_distinct([column, *chosen]) > layout.count_distinct(chosen):
                fault = f"{shown(layout.unused[column])} differs within a condition"
                remedy = (
                    "Make it part of the condition's name, or remove the column to pool them as replicates"
                )
                raise InputError.at(layout.sheet.place(layout.header, column), fault, remedy)
        layout.roles[name] = chosen
        for column in chosen:
            layout.common |= columns[column]
            del layout.unused[column]


def guess_condition(layout: Layout) -> None:
    """With no column called `condition`, a leading column of text that groups the rows is one."""
    if "condition" in layout.roles or layout.columns_say("condition"):
        return
    taken = [column for columns in layout.roles.values() for column in columns]
    for column in range(min(layout.values, default=0)):
        cells = [] if column in taken else layout.below(column)
        if not cells or is_numeric(cells):
            continue
        repeats = len(set(cells)) < len(cells)
        if not taken or (repeats and layout.count_distinct([column, *taken]) > layout.count_distinct(taken)):
            layout.roles["condition"] = [column]
            layout.unused.pop(column, None)
            return


def pooled_factors(layout: Layout) -> list[str]:
    """The unread columns before the values that tell apart rows whose labels are the same."""
    labels, first = (
        [column for columns in layout.roles.values() for column in columns],
        min(layout.values, default=0),
    )
    leading = [column for column in layout.unused if column < first][:MOST_FACTORS]
    count = layout.count_distinct(labels) if leading else 0
    return [layout.unused[column] for column in leading if layout.count_distinct([column, *labels]) > count]


def second_header(layout: Layout) -> dict[int, Labels]:
    """Labels from a row of units, or of `mean` and `sd`, under the header."""
    row = next((row for row in layout.sheet.filled if row > layout.header), layout.header)
    texts = {c: text.strip("()[]") for c, text in headings_in(layout.sheet, row).items() if text != "-"}
    labels = {
        c: value_heading(text) or {} for c, text in texts.items() if value_heading(text) or not role_of(text)
    }
    if row == layout.header or not labels or not all(labels.values()):
        return {}
    layout.start = row + 1
    for column in layout.roles.get("time", ()):
        if "unit" in labels.get(column, ()):
            layout.common["time_unit"] = labels.pop(column)["unit"]
    return labels


def banner_labels(layout: Layout, columns: list[int], *, is_certain: bool = True) -> dict[int, Labels]:
    """Labels from the row above the header, where each heads the columns up to the next.

    A lone cell is a title, unless it `is_certain` that the table is wide and the cell only qualifies values.
    """
    if layout.header == 0 or not columns:
        return {}
    texts = {c: text for c, text in headings_in(layout.sheet, layout.header - 1).items() if c >= min(columns)}
    if not texts.keys() <= set(columns) or (
        len(texts) == 1 and not (is_certain and value_heading(*texts.values()))
    ):
        return {}
    labels, current = {}, None
    for column in columns:
        if (current := sample_heading(texts[column]) if column in texts else current) is not None:
            labels[column] = current
    return labels
