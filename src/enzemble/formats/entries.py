"""A sheet's numbers, each with its labels and its error, before they are matched to a model."""

import re
from collections.abc import Iterator

from enzemble.errors import InputError
from enzemble.formats.findings import Findings
from enzemble.formats.header import Layout
from enzemble.formats.headings import Labels
from enzemble.formats.layouts import FLAGS
from enzemble.formats.names import letters
from enzemble.formats.numerals import is_missing, is_numeral
from enzemble.formats.sheets import text_of

_WITH_ERROR = re.compile(r"±|\+/-|\+-")
# `#1` may name a clone, and `#N/A` or `#DIV/0!` is a spreadsheet's error.
_COMMENT = re.compile(r"#(?!\d|N/A|[A-Z/0]+[!?])")


def labelled_rows(layout: Layout, findings: Findings) -> Iterator[tuple[int, Labels]]:
    """The rows that hold data, with what their label columns say."""
    sheet, header = layout.sheet, layout.sheet.rows[layout.header]
    headed = {*layout.values, *(column for column, cell in enumerate(header) if cell != "")}
    first, last = min(layout.values, default=0), max(headed)
    if layout.is_wide and "name" in layout.roles:
        first = layout.roles["name"][0] + 1
    condition, section = "", None
    for row in sheet.filled:
        cells = sheet.rows[row]
        if row < layout.start or cells == header:
            continue
        if _COMMENT.match(text_of(next(cell for cell in cells if cell != ""))):
            if any(map(is_numeral, cells)):
                findings.notice(f"{sheet.place()}: rows that start with # are left out.")
            continue
        labels = {role: " ".join(sheet.text(row, c) for c in at).strip() for role, at in layout.roles.items()}
        if len(cells) - cells.count("") == 1 and not any(map(is_numeral, cells)):
            condition = labels.get("condition") or condition
            section = None if "condition" in labels or layout.columns_say("condition") else row
            continue
        if section is not None and not (layout.is_wide and "name" in labels):
            findings.problem(
                sheet.place(section), "text stands among the rows", "Name conditions in a column"
            )
        section = None
        stray = [c for c in range(first, len(cells)) if c not in headed and is_numeral(cells[c])]
        if stray and stray[0] < last:
            findings.problem(
                sheet.place(layout.header, stray[0]), "a column has no heading", "Head it, or remove it"
            )
        elif stray and sheet.name is None:
            remedy = "Head every column; with decimal commas, separate the columns by semicolons"
            findings.problem(sheet.place(row), "the row has more cells than the header", remedy)
            continue
        elif stray:
            findings.notice(
                f"{sheet.place(layout.header, stray[0])}: a column without a heading is not read."
            )
        if "condition" in labels:
            if condition and not labels["condition"]:
                findings.notice(f"{sheet.place()}: an empty condition continues the one above it.")
            condition = labels["condition"] = labels["condition"] or condition
        if FLAGS.get(labels.pop("relative", "").lower()):
            labels["scale"] = labels.get("scale") or "relative"
        yield row, {role: text for role, text in labels.items() if text or role in ("condition", "name")}


def error_columns(layout: Layout) -> dict[int, int | None]:
    """Each column of values with its column of errors. An sd is preferred to a standard error."""

    def subject(column: int, *ignored: str) -> frozenset[tuple[str, str]]:
        return frozenset(
            (key, text.casefold() if key != "name" else letters(text))
            for key, text in layout.values[column].items()
            if key not in ("statistic", "unit", "scale", *ignored)
        )

    statistics = {column: labels.get("statistic", "value") for column, labels in layout.values.items()}
    # A mean beside its own replicates would count them twice.
    repeated = {
        subject(column, "replicate") for column, labels in layout.values.items() if "replicate" in labels
    }
    paired: dict[int, int | None] = {
        column: None
        for column, statistic in statistics.items()
        if statistic == "value" and not ("statistic" in layout.values[column] and subject(column) in repeated)
    }
    exact: dict[frozenset[tuple[str, str]], list[int]] = {}
    loose: dict[frozenset[tuple[str, str]], list[int]] = {}
    for column in paired:
        exact.setdefault(subject(column), []).append(column)
        loose.setdefault(subject(column, "replicate", "kind"), []).append(column)
    for error in sorted((c for c in statistics if statistics[c] != "value"), key=statistics.__getitem__):
        owners = exact.get(subject(error)) or loose.get(subject(error))
        if not owners:
            place, remedy = (
                layout.sheet.place(layout.header, error),
                "Head it like that column, with 'sd' added",
            )
            raise InputError.at(place, "these errors belong to no column of values", remedy)
        free = [column for column in owners if paired[column] is None]
        paired |= dict.fromkeys([column for column in free if column < error] or free[:1], error)
        unit = layout.values[error].get("unit")
        if any(unit not in (None, "%", layout.values[column].get("unit")) for column in owners):
            place = layout.sheet.place(layout.header, error)
            raise InputError.at(place, "the errors have a unit of their own", "Give both the same unit")
    return paired


def value_and_sd(
    layout: Layout, row: int, column: int, error: int | None
) -> tuple[float, float | None] | None:
    """None where the value is missing. An sd may follow the value after ±, and may be a percentage."""
    sheet = layout.sheet
    cell, spread = sheet.cell(row, column), "" if error is None else sheet.cell(row, error)
    if isinstance(cell, str) and is_missing(spread) and len(parts := _WITH_ERROR.split(cell)) == 2:
        cell, spread, error = parts[0].strip(), parts[1].strip(), column
    if (value := sheet.number(row, column, cell)) is None:
        return None
    if error is None:
        return value, None
    is_share = layout.values[error].get("unit") == "%" != layout.values[column].get("unit")
    if isinstance(spread, str) and spread.endswith("%"):
        spread, is_share = spread[:-1].strip(), True
    sd = sheet.number(row, error, spread)
    if sd is not None and sd < 0:
        raise InputError.at(
            sheet.place(row, error), f"the sd is {sd:g}", "Give a positive sd, or leave it empty"
        )
    return value, sd * abs(value) / 100 if sd is not None and is_share else sd
