"""The one reader of tables: each number with its labels and its error, before it is matched to a model."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from math import sqrt
from pathlib import Path
from typing import Any, NamedTuple

from enzemble.errors import InputError, InputProblem, listing, shown
from enzemble.formats.findings import Findings
from enzemble.formats.header import NUMBER_LIKE
from enzemble.formats.headings import STATISTIC_WORDS, Labels, Vocabulary, combined
from enzemble.formats.layouts import FLAGS, Layout, find_layout
from enzemble.formats.names import letters
from enzemble.formats.numerals import ERROR, is_missing
from enzemble.formats.sheets import Sheet
from enzemble.formats.spreadsheets import TooLarge
from enzemble.formats.titles import Titles
from enzemble.formats.units import UNIT, factor

_PLUS_MINUS = re.compile(r"\s*(?:±|\+/-|\+-)\s*")
_WITH_UNIT = re.compile(rf"(.*?[\d.])\s*({UNIT})")
_COMMENT = re.compile(r"#(?!\d|N/A|[A-Z/0]+[!?])")  # `#1` may name a clone
_SUMMARIES = {word: text for word, text in STATISTIC_WORDS.items() if text in ("mean", "sd", "se", "cv")}
_SUMMARIES |= {"n": "n"} | dict.fromkeys(("median", "total", "sum", "min", "max", "count", "var"), "other")

Cells = dict[str, tuple[int, int, Labels]]  # by statistic: the row, the column and what they say


class Entry(NamedTuple):
    """`sd` is the error of the `value`. All four numbers are in the unit of the `labels`."""

    labels: Labels
    row: int
    column: int
    value: float | None
    sd: float | None
    low: float | None
    high: float | None


def readers(
    files: list[list[Sheet]],
    words: Vocabulary,
    findings: Findings,
    what: str,
    remedy: str,
    otherwise: Callable[[Sheet], Layout | None] = lambda _: None,
) -> Iterator["Reader"]:
    """One for each sheet that holds a table. Each file must have one, of `what`."""
    for sheets in files:
        layouts, known, too_large, notes = [], len(findings.problems), list[InputProblem](), Titles()
        for sheet in sheets:
            try:
                if layout := find_layout(sheet, words) or otherwise(sheet):
                    layouts.append(layout)
                elif sheet.filled:
                    findings.notice(f"{sheet.place()}: holds no table of {what}.")
                    for row in (
                        sheet.filled[:50]
                        if sheet.name and re.search("(?i)note|read|info|legend|unit", sheet.name)
                        else ()
                    ):
                        notes.read(sheet.place(row), ": ".join(sheet.texts(row).values()))
            except TooLarge as error:
                too_large += error.problems
                findings.notice(f"{sheet.place()}: left out, as it {error.problems[0].fault}.")
            except InputError as error:
                findings.add(error.problems)
        if not layouts and len(findings.problems) == known:
            findings.add(
                too_large or InputError.at(sheets[0].source, f"no table of {what} was found", remedy).problems
            )
        for layout in layouts:
            with findings.collecting():
                reader = Reader(layout, findings, len(layouts) > 1)
                reader.titles.units = notes.units | reader.titles.units
                yield reader


class Reader:
    """Every filled cell of a table ends in an entry, a notice or a problem."""

    def __init__(self, layout: Layout, findings: Findings, is_one_of_many: bool) -> None:
        self.layout, self.sheet, self.words, self.findings = layout, layout.sheet, layout.words, findings
        self.is_one_of_many, self.titles, self.columns = is_one_of_many, Titles(), _paired(layout)
        self.strangers: dict[str, str] = {}
        self.missing: list[str] = []
        self.titles.read(self.sheet.place(), self.sheet.name or "")
        self.rows = self._summarised(list(self._labelled_rows()))
        self.titles.read(self.sheet.source, Path(self.sheet.source).stem, is_file_name=True)

    def notice(self, text: str) -> None:
        self.findings.notice(f"{self.sheet.place()}: {text}.")

    def place(self, entry: Entry) -> str:
        return self.sheet.place(entry.row, entry.column if self.layout.is_wide else None)

    def read(self, use: Callable[[Entry], None]) -> None:
        """`use` may raise `ValueError` with a fault and its remedy, which is reported at its first place only."""
        layout, faults, merged = self.layout, set(), set()
        for row, labels, summaries in self.rows:
            for column, companions in self.columns.items():
                own, entry = layout.values[column], None
                try:
                    said = own | labels if own.keys().isdisjoint(labels) else _agreed(own, labels)
                    cells = {key: (row, c, layout.values[c]) for key, c in companions.items()}
                    if summaries:
                        cells |= {key: (r, column, more) for key, (r, more) in summaries.items()}
                    if origin := layout.origins.get(
                        (row, column)
                    ):  # one reading, however many cells it spans
                        if (key := (origin, *(said.get(k) for k in ("name", "condition", "time")))) in merged:
                            continue
                        merged.add(key)
                    use(entry := self._entry(said, row, column, cells))
                    if (
                        entry.value is None
                        and entry.low is None
                        and (not layout.is_wide or self.sheet.cell(row, column) != "")
                    ):
                        self.missing.append(self.sheet.position(row, column))
                except InputError as wrong:
                    self.findings.add(wrong.problems)
                except ValueError as wrong:
                    if wrong.args not in faults:
                        faults.add(wrong.args)
                        self.findings.problem(
                            self.sheet.place(row, column if layout.is_wide else None), *wrong.args
                        )
        unread = (text or f"column {column + 1}" for column, text in layout.unread.items())
        for what, items in (
            ("missing values are left out", self.missing),
            ("left out, as not in the model", self.strangers),
            ("columns not read", list(unread)),
        ):
            if items:
                self.notice(f"{what}: {listing(items)}")

    def _labelled_rows(self) -> Iterator[tuple[int, Labels]]:
        """The rows that hold data, with what their label columns say. Other text goes to the titles."""
        layout, sheet = self.layout, self.sheet
        headers, name = [sheet.rows[row] for row in layout.header], layout.roles.get("name")
        above: Labels = {}
        section, comments = None, []
        for row in sheet.filled:
            cells = sheet.rows[row]
            if cells in headers:
                continue
            first = next(cell for cell in cells if cell != "")
            is_comment = (
                isinstance(first, str) and first[0] == "#" and not layout.is_ours and _COMMENT.match(first)
            )
            is_text = (
                len(cells) - cells.count("") == 1
                and isinstance(first, str)
                and not NUMBER_LIKE.match(first)
                and cells.index(first) not in layout.values
            )
            if is_comment and row >= layout.start and any(map(NUMBER_LIKE.match, sheet.texts(row).values())):
                comments.append(str(row + 1))
                continue
            labels = (
                {
                    role: " ".join(" ".join([sheet.text(row, c) for c in at]).split())
                    for role, at in layout.roles.items()
                }
                if not layout.is_ours
                else {role: sheet.text(row, at[0]) for role, at in layout.roles.items()}
            )
            if (
                row < layout.start
                or is_comment
                or (is_text and not self.words.is_name(str(first)) or is_text and not name)
            ):
                self.titles.read(sheet.place(row), text := ": ".join(sheet.texts(row).values()))
                (own := Titles()).read("", text)
                is_inside = row >= layout.start
                if is_inside and not is_comment and labels.get("condition"):
                    above = {"condition": labels["condition"]}
                if is_inside and (
                    own.units
                    or own.scales
                    or not (
                        is_comment
                        or layout.says("condition")
                        or (name and (layout.is_wide or "time" not in self.words.roles))
                    )
                ):
                    section = row
                comments += [str(row + 1)] * is_inside
                continue
            if section is not None:
                self.findings.problem(
                    sheet.place(section),
                    "text stands among the rows",
                    "Name conditions and units in columns, or keep one table a sheet",
                )
            section = None
            with self.findings.collecting():
                if self._complete(row, labels, above):
                    yield (
                        row,
                        {
                            role: text
                            for role, text in labels.items()
                            if text or role in ("condition", "name")
                        },
                    )
                above = labels
        if comments:
            self.notice(f"rows of text, or that start with #, are left out: {listing(comments)}")

    def _complete(self, row: int, labels: Labels, above: Labels) -> bool:
        """Fill in what the row's `labels` leave to the row `above`. False for a row that is left out."""
        layout, sheet = self.layout, self.sheet
        for role, text in labels.items():
            if text[:1] == "#" and ERROR.fullmatch(text) and not layout.is_ours:
                sheet.number(row, layout.roles[role][0])
        if is_continued := labels.get("condition") == "" and bool(above.get("condition")):
            self.notice("an empty condition continues the one above it")
            labels["condition"] = above["condition"]
        if (
            len(at := layout.roles.get("condition", ())) > 1
            and not is_continued
            and any(sheet.cell(row, c) == "" != sheet.cell(row - 1, c) for c in at[:-1])
        ):
            raise InputError.at(sheet.place(row), "a part of the condition is empty", "Fill it in")
        if (
            labels.get("time") == ""
            and above.get("time")
            and labels.get("condition") == above.get("condition")
            and (is_continued or "name" not in labels)
            and not any(map(self.summary, sheet.texts(row).values()))
        ):
            fault = "the empty time could be the one above it, or a steady state"
            raise InputError.at(sheet.place(row, layout.roles["time"][0]), fault, "Write the time, or 'ss'")
        if FLAGS.get(labels.pop("relative", "").lower()):
            labels["scale"] = labels.get("scale") or "relative"
        if is_missing(unit := labels.get("unit", "x")) and unit != "nM":
            labels["unit"] = ""
        if "name" not in labels or self.words.is_name(written := labels["name"]):
            return True
        if "name" in (said := self.words.read(written, "variable")[1]):
            labels |= _agreed({key: text for key, text in labels.items() if text and key != "name"}, said)
            return True
        if not (layout.is_wide or self.words.is_survey):
            return True
        texts = [
            text
            for column, text in sheet.texts(row).items()
            if column in layout.values and not is_missing(text)
        ]
        is_nameless = not written and len(texts) == len(sheet.texts(row))
        if (
            self.words.role(written)
            or is_nameless
            or (texts and not any(map(NUMBER_LIKE.match, texts)) and not written)
        ):
            fault = "the row has no name" if is_nameless else "the row looks like a second header"
            raise InputError.at(sheet.place(row), fault, "Name every row, and keep one table a sheet")
        self.strangers.setdefault(written or f"row {row + 1}", sheet.place(row))
        return False

    @staticmethod
    @cache
    def summary(text: str) -> tuple[str, str] | None:
        """What a label such as `Mean` or `WT sd` summarises, and by which statistic."""
        for split in (0, *(gap.end() for gap in re.finditer(r"[\s_]+", text[:100]))):
            if (statistic := _SUMMARIES.get(letters(text[split:]))) and not (
                split and statistic in ("other", "n")
            ):
                return text[:split].strip(" _"), statistic
        start = re.match(r"(?i)(mean|average|sd|sem)(?: of)?[\s_]+(.+)", text)
        return (start[2], _SUMMARIES[start[1].lower()]) if start else None

    def _summarised(
        self, rows: list[tuple[int, Labels]]
    ) -> list[tuple[int, Labels, dict[str, tuple[int, Labels]]]]:
        """A row of means is read, with the rows of its errors, only where the readings themselves are absent."""
        layout, sheet = self.layout, self.sheet
        columns = {
            c: role
            for role in ("condition", "time", "replicate", "statistic")
            for c in layout.roles.get(role, ())
        }
        for column, role in (columns | {c: "" for c in layout.unread if c < min(layout.values)}).items():
            found = {
                text: self.summary(text)
                for text in {sheet.rows[row][column] for row, _ in rows if column < len(sheet.rows[row])}
                if isinstance(text, str) and not text[-1:].isdigit()
            }
            # Without a mean beside it, SD is a medium.
            if not layout.is_ours and any(
                said
                and (role != "condition" and role or said[1] == "mean" or text.lower() in ("total", "sum"))
                for text, said in found.items()
            ):
                for row, labels in rows:
                    if said := found.get(sheet.text(row, column)):
                        labels |= (
                            {role: said[0]}
                            | {"statistic": said[1]}
                            | ({"percent": "%"} if "%" in sheet.text(row, column) else {})
                        )
        if not any("statistic" in labels for _, labels in rows):
            return [(row, labels, {}) for row, labels in rows]

        def subject(labels: Labels) -> tuple[str | None, ...]:
            return tuple(labels.get(key) for key in ("condition", "time", "kind", "name"))

        groups: dict[tuple[str | None, ...], dict[str, list[tuple[int, Labels]]]] = {}
        for row, labels in rows:
            statistic = labels.pop("statistic", "value")
            groups.setdefault(subject(labels), {}).setdefault(
                STATISTIC_WORDS.get(letters(statistic), statistic), []
            ).append((row, labels))
        kept, unread, measured = list[Any](), [], dict[tuple[str | None, ...], list[str]]()
        for key in (key for key, group in groups.items() if "value" in group):
            measured.setdefault(key[1:], []).append(key[0] or "")
        for key, group in groups.items():
            readings = group.pop("value", [])
            if "mean" in group and any(name.startswith(key[0] or "") for name in measured.get(key[1:], ())):
                is_apart = True
            else:
                is_apart = "" in key[:2] or len(readings) > 1 or not (readings or "mean" in group)
            if not is_apart and len(readings := readings or group.pop("mean")) > 1:
                raise InputError.at(sheet.place(readings[1][0]), "a second row gives the mean", "Keep one")
            errors = (
                {}
                if is_apart
                else {k: group.pop(k)[0] for k in ("sd", "se", "cv", "n", "low", "high") if k in group}
            )
            kept += [
                (
                    row,
                    labels,
                    {
                        k: (r, {"unit": more.get("percent") or more.get("unit", "")})
                        for k, (r, more) in errors.items()
                    },
                )
                for row, labels in readings
            ]
            unread += [row + 1 for part in group.values() for row, _ in part]
        if unread:
            self.notice(f"summary rows are left out: {listing(map(str, sorted(unread)))}")
        return sorted(kept, key=lambda item: item[0])

    def _number(self, row: int, column: int, text: str | float) -> tuple[float | None, str]:
        """A number, and any unit that follows it."""
        if isinstance(text, str) and not text[-1:].isdigit() and (parts := _WITH_UNIT.fullmatch(text[:99])):
            return self.sheet.number(row, column, parts[1]), parts[2]
        return self.sheet.number(row, column, text), ""

    def _entry(self, labels: Labels, row: int, column: int, cells: Cells) -> Entry:
        cell, found = self.sheet.cell(row, column), {}
        texts = {key: self.sheet.cell(r, c) for key, (r, c, _) in cells.items()}
        if (
            isinstance(cell, str)
            and ("±" in cell or "+" in cell)
            and len(parts := _PLUS_MINUS.split(cell)) == 2
        ):
            key = labels.get("spread", "error")
            cell, texts[key], cells[key] = parts[0], parts[1], (row, column, {})
            if (last := _WITH_UNIT.fullmatch(parts[1][:99])) and last[2] != "%" and cell[-1:].isdigit():
                cell += f" {last[2]}"
        value, own_unit = self._number(row, column, cell)
        if own_unit:
            labels = _agreed(labels, {"unit": own_unit})
        unit = labels.get("unit", "")
        for key, (r, c, said) in cells.items():
            number, suffix = self._number(r, c, texts[key])
            if number is None:
                continue
            is_error, its_unit, fault = (
                key not in ("low", "high", "n"),
                suffix or said.get("unit") or unit,
                "",
            )
            if number < 0 and is_error or key == "n" and (number < 1 or number % 1):
                fault, remedy = f"the {key} is {number:g}", "Correct it, or leave it empty"
            elif its_unit == "%" and is_error and (unit != "%" or key == "cv"):
                number *= abs(value or 0) / 100
            elif (
                key == "cv"
                or said.get("scale", labels.get("scale")) != labels.get("scale")
                or (suffix == unit == "%" != own_unit and is_error)
            ):
                fault, remedy = (
                    "this error could be a share of the value, or in its unit",
                    "Head it 'CV (%)' for a percentage of the value, or 'sd' with plain numbers",
                )
            elif key != "n" and (ratio := factor(its_unit, unit)) != 1:
                fault, remedy = (
                    "" if ratio else f"{shown(its_unit)} is not the unit of the value",
                    "Give both the same unit",
                )
                number *= ratio or 1
            if fault:
                raise InputError.at(self.sheet.place(r, c), fault, remedy)
            if (
                is_error
                and its_unit != "%"
                and "error" in self.titles.doubts
                and key in ("error", "se")
                or (
                    key == "sd"
                    and "%" in self.titles.doubts.get("error", ("", ""))[1].replace("95%", "")
                    and its_unit != "%"
                )
            ):
                self.titles.refuse_doubt(
                    "error", "the meaning of their errors", "as in 'sd', 'sd (%)', 'low' and 'high'"
                )
            found[key] = number
        if not found and labels.get("statistic") != "low":
            return Entry(labels, row, column, value, None, None, None)
        if "error" in found and found.get("n", 1) > 1:
            raise ValueError(
                "what follows ± could be an sd or a standard error",
                "Head the column 'mean ± sd' or 'mean ± sem'",
            )
        sd = found.get("sd", found.get("cv"))
        sd = found.get("se", found.get("error", sd and sd / sqrt(found.get("n", 1))))
        value, low = (None, value) if labels.get("statistic") == "low" else (value, found.get("low"))
        return Entry(labels, row, column, value, sd, low, found.get("high"))


def _agreed(first: Labels, second: Labels) -> Labels:
    for key in ("unit", "time", "kind"):
        if (
            key in first
            and key in second
            and letters(first[key]) != letters(second[key])
            and factor(first[key], second[key]) != 1
        ):
            raise ValueError(
                f"the {key} is given as both {shown(first[key])} and {shown(second[key])}", "Keep one"
            )
    return combined(first, {key: text for key, text in second.items() if key != "unit" or key not in first})


def _paired(layout: Layout) -> dict[int, dict[str, int]]:
    """Each column of values, with its errors, bounds and count by statistic. The rest join the unread."""

    def subject(column: int) -> tuple[str, ...]:
        return tuple(
            layout.values[column].get(key, "").casefold() for key in ("name", "condition", "time", "kind")
        )

    def form(column: int) -> tuple[bool, bool, str, str]:
        labels = layout.values[column]
        return (
            "scale" in labels,
            labels.get("statistic") == "mean" and "replicate" not in labels,
            labels.get("scale", ""),
            labels.get("unit", ""),
        )

    statistics = {column: labels.get("statistic", "value") for column, labels in layout.values.items()}
    groups: dict[tuple[str, ...], list[int]] = {}
    for wanted in (("value", "mean"), ("low",)):  # bounds may stand without a value
        known = {key[:3] for key in groups}
        for column in [c for c in statistics if statistics[c] in wanted and subject(c)[:3] not in known]:
            groups.setdefault(subject(column), []).append(column)
    # A mean beside its replicates, or a ratio beside its amount, would count them twice.
    paired: dict[int, dict[str, int]] = {}
    for columns in groups.values():
        best = form(min(columns, key=lambda column: form(column)[:2]))
        paired |= {
            column: {}
            for column in columns
            if form(column)[:3] == best[:3]
            and form(column)[3] in ("", best[3])
            or "replicate" in layout.values[column]
        }
    is_shared = list(statistics.values()).count("n") == 1
    for column in sorted(statistics.keys() - {column for columns in groups.values() for column in columns}):
        statistic, key = statistics[column], subject(column)
        owners = groups.get(key) or [
            c for other, columns in groups.items() if other[:3] == key[:3] and not key[3] for c in columns
        ]
        if statistic == "n" and is_shared and layout.heading(column).lower() == "n":
            owners = list(paired)
        free = [owner for owner in owners if statistic not in paired.get(owner, {})]
        if not free:
            layout.refuse(
                column,
                "{} belongs to no column of values",
                "Head it like that column, with its own word added",
            )
        is_spare = any(owner not in paired for owner in free if owner < column)  # of a mean that is left out
        chosen = free if statistic == "n" else [owner for owner in free if owner < column] or free[:1]
        if (
            len(chosen) > 1
            and statistic != "sd"
            and len(set(map(subject, chosen))) == 1
            or is_spare
            and (statistic != "sd" or len({form(c)[0] for c in free}) > 1)
        ):
            chosen = [owner for owner in chosen if column == owner + 1]
        for owner in paired.keys() & set(chosen):
            paired[owner][statistic] = column
    used = {*paired, *(column for companions in paired.values() for column in companions.values())}
    layout.unread |= {column: layout.heading(column) for column in layout.values if column not in used}
    return dict(sorted(paired.items()))
