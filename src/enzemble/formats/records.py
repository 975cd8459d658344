"""One sheet's table as rows of `Measurements`, with the model's names and units."""

import re
from difflib import get_close_matches
from functools import cache
from math import e, isfinite, log, nan
from pathlib import Path
from typing import Any

from enzemble.errors import InputError, listing, shown
from enzemble.formats.entries import error_columns, labelled_rows, value_and_sd
from enzemble.formats.findings import Findings
from enzemble.formats.header import Layout, pooled_factors
from enzemble.formats.headings import SCALE_WORDS, Labels, hints, qualifier, split_time
from enzemble.formats.names import letters
from enzemble.formats.numerals import is_missing, is_numeral, parse_number
from enzemble.formats.units import concentration_unit, rate_unit, time_unit
from enzemble.formats.variables import Variables
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import MOLAR, SECONDS

_LOG_BASES = {"log2": 2.0, "log10": 10.0, "ln_ratio": e}
_REFERENCE = re.compile(r"\breference(?: condition)?\s*=([^;,]+)", re.IGNORECASE)
# What Enzemble's own tables of conditions hold besides the inputs.
_OUR_COLUMNS = re.compile(
    r"place|amount|sample_at|reliable_gain|total_enzyme|information(_alone)?|chance_(of|past)_\w+"
    r"|(flux|concentration|gain)_(mean|sd|median|lower|upper)"
)
_SUMMARIES = ("total", "sum", "mean", "average", "sd", "stdev")


class SheetReader:
    """Methods raise `ValueError` with a fault and its remedy, which is reported at its first place only.

    `amounts` collects the places of values that are stated to be absolute.
    """

    def __init__(self, layout: Layout, variables: Variables, findings: Findings) -> None:
        self.layout, self.sheet, self.variables, self.findings = layout, layout.sheet, variables, findings
        self.units = variables.model.units
        self.amounts: set[str] = set()
        self.time, self.conversion = cache(self._time), cache(self._conversion)

    def notice(self, text: str) -> None:
        self.findings.notice(f"{self.sheet.place()}: {text}.")

    def records(self, given: Labels, is_one_of_many: bool) -> list[tuple[Any, ...]]:
        layout, sheet = self.layout, self.sheet
        common, errors = self.surroundings(is_one_of_many) | given, error_columns(layout)
        records, missing = [], 0
        strangers: dict[str, str] = {}
        faults: set[tuple[str, str]] = set()
        for row, labels in labelled_rows(layout, self.findings):
            if layout.is_wide and "name" in labels and not self.variables.knows(labels["name"]):
                strangers.setdefault(labels["name"] or f"row {row + 1}", sheet.place(row))
                continue
            for column, error in errors.items():
                place = sheet.place(row, column if layout.is_wide else None)
                try:
                    if numbers := value_and_sd(layout, row, column, error):
                        records.append(self.record(common | layout.values[column] | labels, *numbers, place))
                    else:
                        missing += not layout.is_wide or sheet.cell(row, column) != ""
                except InputError as wrong:
                    self.findings.add(wrong.problems)
                except ValueError as wrong:
                    if wrong.args not in faults:
                        faults.add(wrong.args)
                        self.findings.problem(place, *wrong.args)
        if missing:
            self.notice(f"{missing} missing {'value is' if missing == 1 else 'values are'} left out")
        self.report_unread(strangers, {record[3] for record in records})
        return records

    def title(self) -> list[str]:
        return [
            cell for row in self.sheet.rows[: self.layout.header] for cell in row if isinstance(cell, str)
        ]

    def titled_references(self) -> set[str]:
        """The conditions that a title such as `reference = WT` names."""
        return {found[1].strip() for cell in self.title() if (found := _REFERENCE.search(cell[:1_000]))}

    def surroundings(self, is_one_of_many: bool) -> Labels:
        """What the file's name, the sheet's name and the title say; the nearest to the table counts."""
        sheet, layout = self.sheet, self.layout
        stem = Path(sheet.source).stem
        title = " ".join(_REFERENCE.sub("", cell[:1_000]) for cell in self.title())
        labels = {
            "condition": sheet.name if is_one_of_many and sheet.name and not qualifier(sheet.name) else stem
        }
        for text in (stem, sheet.name or "", title[:10_000]):
            labels |= hints(text)
        if layout.roles.keys() & {"scale", "relative"} or layout.columns_say("scale"):
            labels.pop("scale", None)
        elif labels.get("scale", "absolute") != "absolute":
            self.notice(f"values are read as {labels['scale']}, as its name or title says")
        if "name" in layout.roles and layout.columns_say("time"):
            self.notice("the headings are read as times")
        if "condition" in layout.roles and layout.columns_say("condition"):
            headings = (labels["condition"] for labels in layout.values.values() if "condition" in labels)
            self.notice(f"read as plain values of the row's condition: {listing(headings)}")
        # A column headed `Enzyme` may well hold fluxes, so hints that disagree count for nothing.
        kinds = {found["kind_hint"] for found in (labels, layout.common) if "kind_hint" in found}
        labels |= layout.common | {"kind_hint": kinds.pop() if len(kinds) == 1 else ""}
        if labels["kind_hint"] in ("flux", "enzyme") and not (
            "kind" in layout.roles or layout.columns_say("kind")
        ):
            self.notice(f"reactions' names are read as the kind {labels['kind_hint']}")
        return labels

    def report_unread(self, rows: dict[str, str], read: set[str]) -> None:
        """A survey names much that the model lacks, but one stranger among few is more likely a slip."""
        layout = self.layout
        columns = {text: self.sheet.place(layout.header, column) for column, text in layout.unused.items()}
        strangers = rows if "name" in layout.roles else columns
        if layout.is_wide and len(strangers) <= min(20, max(1, len(read) // 2)):
            unread = {name.casefold(): name for name in self.variables.all_names() if name not in read}
            for written, place in strangers.items():
                if written[0] != "#" and (
                    near := get_close_matches(written.casefold()[:100], unread, 1, 0.8)
                ):
                    remedy = f"Write {unread[near[0]]!r} if that is meant, or put # before it"
                    self.findings.problem(place, f"{shown(written)} is not in the model", remedy)
        if rows:
            self.notice(f"left out, as not in the model: {listing(rows)}")
        if ignored := [text for text in columns if not _OUR_COLUMNS.fullmatch(text)]:
            self.notice(f"columns not read: {listing(ignored)}")
        if factors := pooled_factors(layout):
            self.notice(
                f"rows that differ only in {listing(factors)} count as replicates. "
                "If they are not, put that into the condition's name, or head it 'time'"
            )

    def record(self, labels: Labels, value: float, sd: float | None, place: str) -> tuple[Any, ...]:
        kind, name = self.variables.resolve(labels["name"], labels.get("kind"), labels.get("kind_hint"))
        condition, sd = labels["condition"], nan if sd is None else sd
        if not condition:
            raise ValueError("the condition is empty", f"Name it; the unperturbed state is {REFERENCE!r}")
        if self.layout.is_wide and condition.lower() in _SUMMARIES:
            raise ValueError(f"{condition!r} looks like a summary, not a condition", "Remove or rename it")
        unit = labels.get("unit", "")
        if not unit and kind in ("concentration", "initial", "clamp"):
            unit = labels.get("concentration_unit", "")
        elif not unit and kind == "flux":
            unit = labels.get("flux_unit", "")
        scale, factor = self.conversion(kind, unit, labels.get("scale", ""))
        if base := _LOG_BASES.get(scale):
            if abs(value) > 100:
                raise ValueError(f"{value:g} is too large for a logarithmic ratio", "Check the scale")
            value, sd = base**value, sd * base**value * log(base)
        if not isfinite(value * factor):
            raise ValueError(f"{value:g} is too large", "Check its unit")
        if scale == "absolute":
            self.amounts.add(place)
        time = self.time(labels.get("time", ""), labels.get("time_unit", self.units.time))
        return condition, time, kind, name, value * factor, sd * factor, scale not in ("", "absolute"), place

    def _conversion(self, kind: str, unit: str, written: str) -> tuple[str, float]:
        """The scale, which is empty where nothing states it, and the factor to the model's units."""
        scale = SCALE_WORDS.get(letters(unit)) or SCALE_WORDS.get(letters(written), "")
        if scale == "log_ratio":
            raise ValueError("the base of the logarithms is not stated", "Write log2, log10 or 'ln ratio'")
        if not scale and not is_missing(written):
            remedy = "Use absolute, relative, log2, log10 or 'ln ratio'"
            raise ValueError(f"{shown(written)} is not a scale", remedy)
        if unit == "%":
            return "relative", 0.01
        rate, amount, molar = rate_unit(unit), concentration_unit(unit), MOLAR[self.units.concentration]
        if scale not in ("", "absolute") or (is_missing(unit) and not amount):
            return scale, 1.0
        if rate and kind == "flux":
            return "absolute", MOLAR[rate[0]] / molar * (SECONDS[self.units.time] / SECONDS[rate[1]])
        if amount and kind not in ("flux", "pool"):
            return "absolute", MOLAR[amount] / molar
        if rate or amount:
            raise ValueError(f"{unit} is not a unit for the kind {kind}", "Correct the unit or the kind")
        self.notice(f"values in {shown(unit)} cannot be converted, and are taken to be in the model's units")
        return "absolute", 1.0

    def _time(self, text: str, unit: str) -> float:
        if is_missing(text) or letters(text) in ("ss", "steady", "steadystate"):
            return nan
        number, own_unit = split_time(text) or (text, "")
        if (known := time_unit(own_unit or unit)) is None:
            raise ValueError(f"{shown(unit)} is not a unit of time", f"Use {', '.join(SECONDS)}")
        if not is_numeral(number):
            raise ValueError(f"the time {shown(text)} is not a number", "Write it like 0.5, or like 30 min")
        value = parse_number(number, self.sheet.decimal_marks)
        assert value is not None
        return value if known == self.units.time else value * SECONDS[known] / SECONDS[self.units.time]
