"""A table's rows: what labels each row of data, and which rows are notes, summaries or about other things."""

import re
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from enzemble.errors import InputError, listing, shown
from enzemble.formats.findings import Findings
from enzemble.formats.headings import STATISTIC_WORDS, Labels, agreed, summary
from enzemble.formats.layouts import FLAGS, Layout
from enzemble.formats.names import letters
from enzemble.formats.numerals import ERROR, NUMBER_LIKE, is_missing, is_numeral
from enzemble.formats.titles import Titles
from enzemble.formats.units import concentration_unit

_COMMENT = re.compile(r"#(?!\d|N/A|[A-Z/0]+[!?])")  # `#1` may name a clone
_OF_A_VALUE = ("sd", "se", "cv", "n", "low", "high")


class Row(NamedTuple):
    """`errors` are the rows that give this one's sd, count or bounds, by statistic."""

    number: int
    labels: Labels
    errors: dict[str, "Row"] | None = None


class Rows:
    """`strangers` are the places of names that the model lacks. `unlabelled` rows share the labels above."""

    def __init__(self, layout: Layout, titles: Titles, findings: Findings) -> None:
        self.layout, self.sheet, self.words, self.findings = layout, layout.sheet, layout.words, findings
        self.strangers: dict[str, str] = {}
        self.unlabelled: set[int] = set()
        sheet, rows, notes, above, section = self.sheet, [], [], Labels(), None
        for row, column in product(layout.header, layout.roles.get("name", ())):
            if not self.words.role(corner := sheet.text(row, column)):
                titles.read(sheet.place(row, column), corner)
        for column, stack in layout.stacks.items():  # a remark that stands apart, beside the header
            if stack and column not in layout.values and not layout.heading(max(column - 1, 0)):
                for row in () if layout.below(column) else stack:
                    titles.read(sheet.place(row, column), stack[row])
        headers = [sheet.rows[row] for row in layout.header]
        has_sections = (
            not (layout.says("condition") or "name" in layout.roles and layout.is_wide)
            and self.words.has_samples
        )
        for row in (row for row in sheet.filled if sheet.rows[row] not in headers):
            labels = {role: " ".join([sheet.text(row, c) for c in at]) for role, at in layout.roles.items()}
            if not layout.is_ours:
                labels = {role: " ".join(text.split()) for role, text in labels.items()}
            if row < layout.start:
                known = repr(replace(titles, doubts={}))
                titles.read(sheet.place(row), sheet.line(row))
                notes += [str(row + 1)] * (repr(replace(titles, doubts={})) == known)
            elif self._is_note(row):
                notes.append(str(row + 1))
                if len(sheet.texts(row)) == 1 or not any(map(NUMBER_LIKE.match, sheet.texts(row).values())):
                    is_comment = sheet.line(row)[0] == "#"
                    is_stating = titles.read(sheet.place(row), sheet.line(row))
                    above = labels if labels.get("condition") and not is_comment else above
                    section = row if is_stating or (has_sections and not is_comment) else section
            else:
                if section is not None:
                    remedy = "Name conditions and units in columns, and keep one table a sheet"
                    findings.problem(sheet.place(section), "text stands among the rows", remedy)
                with findings.collecting():
                    self._complete(row, labels, above)
                    if self._is_known(row, labels):
                        said = {k: text for k, text in labels.items() if text or k in ("condition", "name")}
                        rows.append(Row(row, said))
                above, section = labels, None
        self._mark_summaries(rows)
        self.rows = self._without_summaries(rows) if any("statistic" in row.labels for row in rows) else rows
        self.leave_out("rows of text, or that start with #, are left out", notes)
        self.leave_out("left out, as not in the model", list(self.strangers))

    def leave_out(self, what: str, items: list[str]) -> None:
        if items:
            self.findings.notice(f"{self.sheet.place()}: {what}: {listing(items)}.")

    def _is_note(self, row: int) -> bool:
        cells = self.sheet.rows[row]
        first = cells[0] or next(cell for cell in cells if cell != "")
        if not isinstance(first, str) or self.layout.is_ours:
            return False
        if len(cells) - cells.count("") > 1 or first[0] == "#":
            return bool(_COMMENT.match(first))
        is_name = "name" in self.layout.roles and self.words.is_name(first)
        return not (is_name or NUMBER_LIKE.match(first) or cells.index(first) in self.layout.values)

    def _complete(self, row: int, labels: Labels, above: Labels) -> None:
        """Fill in what the row's `labels` leave to the row `above`."""
        roles, sheet = self.layout.roles, self.sheet
        for role, text in labels.items():
            if text[:1] == "#" and ERROR.fullmatch(text) and not self.layout.is_ours:
                sheet.number(row, roles[role][0])
        cells = [(row, c) for role in ("condition", "time", "name") for c in roles.get(role, ())]
        if all(sheet.cell(*at) == "" or sheet.origins.get(at, at)[0] < row for at in cells):
            self.unlabelled.add(row)
        if is_continued := labels.get("condition") == "" and bool(above.get("condition")):
            self.findings.notice(f"{sheet.place()}: an empty condition continues the one above it.")
            labels["condition"] = above["condition"]
        for column in () if is_continued else roles.get("condition", [])[:-1]:
            if sheet.cell(row, column) == "" != sheet.cell(row - 1, column):
                remedy = "Fill it in"
                raise InputError.at(sheet.place(row, column), "a part of the condition is empty", remedy)
        is_untimed = labels.get("time") == "" != above.get("time", "")
        is_below = labels.get("condition") == above.get("condition") and (
            is_continued or "name" not in labels
        )
        if is_untimed and is_below:
            if not any(map(summary, sheet.texts(row).values())):
                fault = "the empty time could be the one above it, or a steady state"
                raise InputError.at(sheet.place(row, roles["time"][0]), fault, "Write the time, or 'ss'")
            labels["time"] = above["time"]
        if FLAGS.get(labels.pop("relative", "").lower()):
            labels["scale"] = labels.get("scale") or "relative"
        if "unit" in labels and is_missing(labels["unit"]) and not concentration_unit(labels["unit"]):
            labels["unit"] = ""

    def _is_known(self, row: int, labels: Labels) -> bool:
        """Whether the row is about the model. A name such as `A sd (µM)` adds to its `labels`."""
        if "name" not in labels or self.words.is_name(written := labels["name"]):
            return True
        if "name" in (said := self.words.read(written, "variable")[1]):
            try:
                labels |= agreed({key: text for key, text in labels.items() if text}, said)
            except ValueError as error:
                raise InputError.at(self.sheet.place(row), *error.args) from None
            return True
        if not (self.layout.is_wide or self.words.is_survey):
            return True
        if self.words.role(written) or self.sheet.texts(row).keys() <= self.layout.values.keys():
            fault = "the row looks like a second header" if written else "the row has no name"
            raise InputError.at(self.sheet.place(row), fault, "Name every row, and keep one table a sheet")
        self.strangers.setdefault(written or f"row {row + 1}", self.sheet.place(row))
        return False

    def _mark_summaries(self, rows: list[Row]) -> None:
        layout, roles = self.layout, ("condition", "time", "replicate", "statistic")
        columns = {column: role for role in roles for column in layout.roles.get(role, ())}
        columns |= {
            column: ""
            for column in (*layout.unread(), *layout.roles.get("sample", ()))
            if column < min(layout.values) or not any(map(NUMBER_LIKE.match, layout.below(column)))
        }
        for column, role in () if layout.is_ours else columns.items():
            cells = {self.sheet.cell(row.number, column) for row in rows}
            found = {
                t: said for t in cells if isinstance(t, str) and not is_numeral(t) and (said := summary(t))
            }
            has_readings = len(cells - {""}) > len(found)
            if role == "replicate" and any(re.search(r"\d", str(cell)) for cell in cells):
                for odd in (t for t in cells - found.keys() if re.fullmatch(r"\D{4,}", str(t))):
                    remedy = "Number it, or write mean or sd"
                    layout.refuse(column, f"{shown(odd)} could be a replicate or a summary", remedy)
            # With no mean or total beside it, the condition SD is a medium.
            if role != "condition" or any(statistic in ("mean", "total") for _, statistic in found.values()):
                for number, labels, _ in rows if found else ():
                    if said := found.get(text := self.sheet.text(number, column)):
                        labels |= {role: "" if has_readings else said[0], "statistic": said[1]}
                        labels |= {"unit": "%"} if "%" in text else {}

    def _without_summaries(self, rows: list[Row]) -> list[Row]:
        """A row of means is read, with the rows of its errors, only where the readings themselves are absent."""
        groups: dict[tuple[str | None, ...], dict[str, list[Row]]] = {}
        for row in rows:
            key = tuple(map(row.labels.get, ("condition", "time", "kind", "name")))
            word = row.labels.pop("statistic", "value")
            groups.setdefault(key, {}).setdefault(STATISTIC_WORDS.get(letters(word), word), []).append(row)
        kept, unread = list[Row](), list[int]()
        for key, group in groups.items():
            own = group.pop("value", [])
            if not own and "" not in key[:2] and len(own := group.pop("mean", [])) > 1:
                remedy = "Keep one"
                raise InputError.at(self.sheet.place(own[1].number), "a second row gives the mean", remedy)
            is_single = len(own) == 1 and "mean" not in group
            errors = {k: group.pop(k)[0] for k in _OF_A_VALUE if is_single and k in group}
            kept += [row._replace(errors=errors) for row in own]
            unread += [row.number + 1 for part in group.values() for row in part]
        self.leave_out("summary rows are left out", list(map(str, sorted(unread))))
        return sorted(kept, key=lambda row: row.number)
