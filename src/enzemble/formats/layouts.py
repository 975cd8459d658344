"""Finding the table on a sheet: long, a column per variable, or a row per variable."""

import re
from collections import Counter
from collections.abc import Callable

from enzemble.errors import InputError, did_you_mean, shown
from enzemble.formats.header import (
    NUMBER_LIKE,
    Layout,
    banner_labels,
    cells_below,
    guess_condition,
    headings_in,
    is_numeric,
    second_header,
    take_roles,
    take_values,
)
from enzemble.formats.headings import Labels, role_of, sample_heading, value_heading, variable_heading
from enzemble.formats.names import letters
from enzemble.formats.numerals import is_missing, is_numeral
from enzemble.formats.sheets import Sheet

MAX_TITLE_ROWS = 50
FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Numeric columns that describe a row's compound rather than a sample.
_ANNOTATION = re.compile(
    r"^(n|no\.?|number|index|id|mw|mass|m/z|charge|rt|lod|loq|fdr|[pq][\W_]?val(ue)?|padj)$"
    r"|(^|[\W_])(conversion|direction|cv|molecular|retention)($|[\W_])",
    re.IGNORECASE,
)

IsName = Callable[[str], bool]


def find_layout(sheet: Sheet, is_name: IsName) -> Layout | None:
    top = [
        row for row in sheet.filled[:MAX_TITLE_ROWS] if len(sheet.rows[row]) - sheet.rows[row].count("") > 1
    ]
    wordy = [row for row in top if not any(map(is_numeral, sheet.rows[row]))]
    roles = {
        row: {role[0] for text in headings_in(sheet, row).values() if (role := role_of(text))}
        for row in wordy
    }
    for row in sorted(wordy, key=lambda row: -len(roles[row])):
        if "name" in roles[row] and (layout := _long(sheet, row)):
            return layout
    for row in wordy:
        named = (
            column for column, text in headings_in(sheet, row).items() if variable_heading(text, is_name)
        )
        if any(is_numeric(cells_below(sheet, row + 1, column)) for column in named):
            return _by_column(sheet, row, is_name)
    return _by_row(sheet, top, is_name)


def _long(sheet: Sheet, row: int) -> Layout | None:
    layout = Layout(sheet, row, row + 1, False, headings_in(sheet, row))
    found = {
        c: labels
        for c, text in layout.unused.items()
        if not role_of(text) and (labels := value_heading(text))
    }
    plain = [column for column, labels in found.items() if labels.get("statistic", "value") == "value"]
    if not plain or banner_labels(layout, list(found), is_certain=False):
        return None
    take_roles(layout)
    for column in plain[:]:
        is_flag = letters(layout.unused[column]) == "relative" and len(plain) > 1
        if is_flag and all(cell.lower() in (*FLAGS, "relative") for cell in layout.below(column)):
            layout.roles["relative"] = [column]
            plain.remove(column)
            del found[column], layout.unused[column]
    # A column called `value` is the one meant, whatever else stands beside it.
    named = [
        column for column in plain if re.match(r"values?(?![a-z])", layout.unused[column], re.IGNORECASE)
    ]
    chosen = named or [column for column in plain if "scale" not in found[column]] or plain
    errors = [c for c, labels in found.items() if c not in plain and not (named and "kind" in labels)]
    second = second_header(layout)
    take_values(layout, {column: second.get(column, {}) | found[column] for column in chosen + errors})
    for column, text in layout.unused.items():
        for word in {"condition", "time", "kind"} - layout.roles.keys():
            if sorted(word) == sorted(letters(text)) or did_you_mean(text, [word], ""):
                remedy = f"Write {word!r} if that is meant, or remove the column"
                raise InputError.at(
                    sheet.place(row, column), f"the column {shown(text)} is not understood", remedy
                )
    guess_condition(layout)
    return layout


def _by_column(sheet: Sheet, row: int, is_name: IsName) -> Layout:
    headings = headings_in(sheet, row)
    variables = {
        column: labels
        for column, text in headings.items()
        if letters(text) not in ("time", "condition") and (labels := variable_heading(text, is_name))
    }
    layout = Layout(
        sheet, row, row + 1, True, {c: text for c, text in headings.items() if c not in variables}
    )
    take_roles(layout)
    second = second_header(layout)
    values: dict[int, Labels] = {}
    owner: Labels = {}
    for column in sorted({*headings, *second}):
        # A bare `sd` belongs to the variable on its left.
        added = value_heading(layout.unused.get(column, "")) or {}
        if column in variables:
            owner = variables[column]
        elif column in headings and added.get("statistic") not in ("sd", "se"):
            owner = {}
        if owner:
            values[column] = owner | added | second.get(column, {})
    banner = banner_labels(layout, list(values))
    take_values(layout, {column: banner.get(column, {}) | labels for column, labels in values.items()})
    guess_condition(layout)
    if 0 in layout.unused and not (layout.roles.keys() & {"condition", "time"} or banner):
        fault = f"the column {shown(layout.unused[0])} could hold times or conditions"
        raise InputError.at(sheet.place(row, 0), fault, "Head it 'time' or 'condition'")
    if not (layout.roles or banner) and layout.count_distinct(values) > 1:
        fault = "the rows could be times, conditions or replicates"
        raise InputError.at(sheet.place(row), fault, "Add a column headed 'time', 'condition' or 'replicate'")
    return layout


def _by_row(sheet: Sheet, top: list[int], is_name: IsName) -> Layout | None:
    named = [
        (row, column)
        for row in sheet.filled
        for column, cell in enumerate(sheet.rows[row][:10])
        if isinstance(cell, str)
        and is_name(cell)
        and any(map(NUMBER_LIKE.match, headings_in(sheet, row).values()))
    ]
    if not named:
        return None
    name = Counter(column for _, column in named).most_common(1)[0][0]
    first = next(row for row, column in named if column == name)
    samples = {
        c: cells_below(sheet, first, c)
        for c in range(name + 1, max(len(sheet.rows[row]) for row, _ in named))
    }
    numeric = {column for column, cells in samples.items() if is_numeric(cells)}
    row = _header_above(sheet, [row for row in top if row < first], name, numeric)
    if row is None:
        remedy = "Add a header above it: 'name', and then 'value', the conditions or the times"
        raise InputError.at(sheet.place(first), "the table has no header", remedy)
    layout = Layout(sheet, row, row + 1, True, headings_in(sheet, row))
    corner = role_of(layout.unused.pop(name, ""))
    take_roles(layout)
    layout.roles["name"] = [name]
    layout.common |= corner[1] if corner else {}
    columns = [
        column
        for column, text in layout.unused.items()
        if (column in numeric or samples.get(column) == [])
        and not _ANNOTATION.search(text)
        and text[0] != "#"
    ]
    banner = banner_labels(layout, columns)
    values: dict[int, Labels] = {}
    owner: Labels = {}
    for column in banner or columns:
        labels = banner.get(column, {}) | sample_heading(layout.unused[column])
        owner = labels if labels.keys() & {"condition", "time"} else owner
        values[column] = owner | labels if labels.get("statistic") in ("sd", "se") else labels
    if len({"time" in labels for labels in values.values()}) > 1:
        odd = next(column for column, labels in values.items() if "time" not in labels)
        fault = f"the heading {shown(layout.unused[odd])} is no time, but others are"
        raise InputError.at(sheet.place(row, odd), fault, "Correct it, or put # before it to leave it out")
    take_values(layout, values)
    guess_condition(layout)
    return layout


def _header_above(sheet: Sheet, rows: list[int], name: int, numeric: set[int]) -> int | None:
    """The header of a row per variable, which may be all numbers and may lie above rows of unknown names."""
    full = [row for row in rows if 2 * len(headings_in(sheet, row).keys() & numeric) > len(numeric)]

    def is_wordy(row: int) -> bool:
        cells = [sheet.text(row, column) for column in numeric]
        return not any(map(NUMBER_LIKE.match, cells)) and not all(map(is_missing, cells))

    def has_no_name(row: int) -> bool:
        return all(role_of(text) for column, text in headings_in(sheet, row).items() if column <= name)

    words = next(filter(is_wordy, reversed(full)), None)
    if words is None:
        return next(iter(full), None)
    return words + 1 if words + 1 in full and has_no_name(words + 1) else words
