"""One sheet's entries as rows of `Measurements`, with the model's names and units."""

import re
from difflib import get_close_matches
from functools import cache
from itertools import groupby
from math import e, inf, isclose, isfinite, log, nan
from pathlib import Path
from typing import NamedTuple

from enzemble.errors import shown
from enzemble.formats.entries import Entry, Reader
from enzemble.formats.headings import CLOCK, SCALE_WORDS, Labels, split_time
from enzemble.formats.leftovers import FEW
from enzemble.formats.names import letters
from enzemble.formats.numerals import UNDETECTED, is_missing, is_numeral, parse_number
from enzemble.formats.units import factor, factor_for, unit_of
from enzemble.formats.variables import Variables
from enzemble.model.declarations import BIOMASS
from enzemble.model.measurements import REFERENCE
from enzemble.model.units import SECONDS

_LOG_BASES = {"log2": 2.0, "log10": 10.0, "ln_ratio": e}
INTERVAL_IN_SDS = 2 * 1.959964  # the width of a normal 95% interval
# What instruments and statistics put among the samples.
_NO_CONDITION = re.compile(
    r"p|(?i:(?:\w+[ _])?blank[\W_]*\d*|(?:pooled.?)?qc(?![a-z]).*|(?:cal\w*|std|standard)[\W_]*\d[\d.]*|l?lo[dq]"
    r"|[pq].?val(?:ue)?|t.?test|anova|difference|fold.?change|slope|intercept|pubchem.*|chebi.*|monoisotopic.*"
    r"|median|minimum|maximum|(?:grand|sub).?total|mittelwert|moyenne|.*95 ?% ?ci\b.*)"
    r"|(?:\d{4}|\d\d?)([-./])\d\d?\1(?:\d{4}|\d\d)(?:[ T].*)?|\d\d?:[\d:]+ ?(?i:[ap]m)"
)
MORNING = 6  # a course whose first h:mm:ss is later than this hour may be timed by the clock on the wall


class Record(NamedTuple):
    condition: str
    time: float
    kind: str
    name: str
    value: float
    sd: float
    relative: bool
    place: str
    sample: str
    censored: int
    per: str
    correlations: str


def _like_an_sd(entries: list[Entry]) -> Entry | None:
    """The second of a mean, an sd and perhaps a count; or the last, after readings and their mean."""
    *readings, mean, sd = [entry.value or 0.0 for entry in entries[: 2 if len(entries) == 3 else None]]
    is_mean = not readings or isclose(mean * len(readings), sum(readings), rel_tol=0.02)
    return entries[len(readings) + 1] if is_mean and (0 < sd < mean / 2 or mean < 0 < sd) else None


def _like_a_dose(entries: list[Entry]) -> Entry | None:
    low, *_, high = sorted(entries, key=lambda entry: abs(entry.value or 0))
    return high if abs(high.value or 0) >= 2 * abs(low.value or 0) and high.value else None


class Records:
    """`given` says what the table does not. `amounts` are the places of values stated to be absolute."""

    def __init__(self, reader: Reader, variables: Variables, given: Labels) -> None:
        self.reader, self.variables, self.units = reader, variables, variables.model.units
        self.rows: list[Record] = []
        self.entries: list[Entry] = []
        self.amounts: set[str] = set()
        self.last_unit: dict[str, str] = {}
        self.clock_hours: list[float] = []
        self.starts: dict[tuple[str, int, str | None], Entry] = {}
        self.time, self.conversion = cache(self._time), cache(self._conversion)
        layout, sheet, titles = reader.layout, reader.sheet, reader.titles
        is_named = reader.is_one_of_many and sheet.name and reader.words.read(sheet.name)[0]
        # A column headed `Enzyme` may well hold fluxes, so hints that disagree count for nothing.
        kinds = titles.kinds | {layout.common.get("kind_hint", "")} - {""}
        self.hint = min(kinds) if len(kinds) == 1 else None
        self.common = (
            {"condition": sheet.name if is_named and sheet.name else Path(sheet.source).stem}
            | layout.common
            | given
        )
        if "relative" in layout.roles:
            titles.scales.clear()
            titles.doubts.clear()
        reader.read(self.add)
        if any(row.kind == "flux" for row in self.rows):
            reader.check_directions({item.id: item.net for item in variables.model.reactions})
        if not layout.says("time") and "name" not in layout.roles:
            self._take_rows_as_conditions()
        for scale in set(titles.scales.values()) - {"absolute"}:
            reader.notice(f"values are read as {scale}, as its title says")
        if self.hint in ("flux", "enzyme") and not layout.says("kind") and variables.model.has_reference:
            reader.notice(f"reactions' names are read as the kind {self.hint}")
        if layout.says("time") and "time" not in layout.roles:
            reader.notice("the headings are read as times")
        if self.clock_hours and self.clock_hours[0] >= MORNING:
            fault = "the times could be those of the day, or since the start"
            remedy = "Give the time since the start, as in '8 h'"
            reader.findings.problem(sheet.place(layout.start), fault, remedy)
        self._check_strangers()
        self._check_replicates()

    def _check_replicates(self) -> None:
        """Readings that nothing numbers are replicates only if they look alike, in most of the table."""
        groups: dict[tuple[str, ...], list[Entry]] = {}
        for entry, row in zip(self.entries, self.rows, strict=True):
            if entry.sd is None and not entry.labels.keys() & {"replicate", "sample", "censored"}:
                groups.setdefault((row.kind, row.name, row.condition, repr(row.time)), []).append(entry)
        repeats, below = {key: own for key, own in groups.items() if own[1:]}, self.reader.rows.unlabelled
        bare = [own for own in repeats.values() if own[-1].row == own[0].row or own[-1].row in below]
        inputs = [own for key, own in repeats.items() if self.variables.is_input(key[0], key[1], "")]
        for odd, other, remedy in (
            (list(map(_like_an_sd, bare)), "the error of a mean", "Label it 'sd'"),
            (
                list(map(_like_a_dose, inputs)),
                "another experiment's input",
                "Name each in a column 'condition'",
            ),
        ):
            if 2 * len(found := list(filter(None, odd))) > len(odd):
                self.reader.findings.problem(
                    self.reader.sheet.place(found[0].row, found[0].column),
                    f"this could be a replicate, or {other}",
                    f"{remedy}; or number the replicates, in a column 'replicate' or like 'rep 1'",
                )

    def _take_rows_as_conditions(self) -> None:
        """Each is named by what it sets. Where the model has no steady reference, they are initial rates."""
        layout, model = self.reader.layout, self.variables.model
        is_assay = not (model.has_reference and model.steady)
        if is_named := layout.says("condition"):
            units = (unit_of(row.kind, row.name, model) for row in self.rows)
            if not (model.runs_its_course and model.units.rate in units):  # else the rates may be steady
                return
        elif not is_assay and ("replicate" in layout.roles or layout.count_distinct(layout.values) < 2):
            return
        rows = []
        for _, part in groupby(zip(self.entries, self.rows, strict=True), lambda pair: pair[0].row):
            own = [row._replace(time=0.0) if is_assay else row for _, row in part]
            for i, row in enumerate(own):
                if is_assay and row.kind == "concentration" and row.name in model.balanced:
                    own[i] = row._replace(kind="initial")
            inputs = [
                f"{r.name} = {r.value:.12g}" for r in own if self.variables.is_input(r.kind, r.name, "")
            ]
            if not (inputs or is_named):
                remedy = "Add a column headed 'time', 'condition' or 'replicate'"
                fault = "the rows could be times, conditions or replicates"
                self.reader.findings.problem(layout.sheet.place(layout.header[-1]), fault, remedy)
                return
            rows += [row._replace(condition=", ".join([row.condition] * is_named + inputs)) for row in own]
        self.rows = rows
        self.reader.notice("each row is a condition" + ", read at time 0 as for initial rates" * is_assay)

    def _check_strangers(self) -> None:
        """A survey names much that the model lacks, but one stranger among few is more likely a slip."""
        reader, layout, read = self.reader, self.reader.layout, {row.name for row in self.rows}
        columns = {text: reader.sheet.place(layout.header[-1], c) for c, text in layout.unread().items()}
        strangers = reader.rows.strangers if "name" in layout.roles else columns
        unread = {name.casefold(): name for name in self.variables.all_names() if name not in read}
        is_few = len(strangers) <= max(1, len(read) // 2)
        for written, place in strangers.items() if layout.is_wide else ():
            if (gene := self.variables.before_date(written)) and gene not in read:
                reader.findings.problem(place, *self.variables.date_fault(written, gene))
            elif written[:1] == "#" or len(strangers) > FEW:
                continue
            elif held := [w for w in re.split(r"[\s_,:()\[\]]+", written) if unread.get(w.casefold()) == w]:
                remedy = f"Keep only {held[0]}, with any kind, unit or scale, or put # before it"
                reader.findings.problem(place, f"{shown(written)} may or may not be {held[0]}", remedy)
            elif is_few and (near := get_close_matches(written.casefold()[:100], unread, 1, 0.8)):
                remedy = f"Write {unread[near[0]]!r} if that is meant, or put # before it"
                reader.findings.problem(place, f"{shown(written)} is not in the model", remedy)

    def add(self, entry: Entry) -> None:
        labels, value, sd = self.common | entry.labels, entry.value, entry.sd
        if (entry.low, entry.high) != (None, None):
            if entry.low is None or entry.high is None:
                raise ValueError("only one bound is given", "Give both ends of the 95% interval, or an sd")
            self.reader.titles.refuse_doubt("bounds", "their bounds", "Give a 95% interval or an sd")
            value = (entry.low + entry.high) / 2 if value is None else value
            if not entry.low <= value <= entry.high:
                raise ValueError("the bounds are no interval around the value", "Correct them, or give an sd")
            sd = (entry.high - entry.low) / INTERVAL_IN_SDS if sd is None else sd
        word = self.reader.sheet.text(entry.row, entry.column)
        if value is None and word.lower() not in UNDETECTED:
            return
        unit = labels.get("unit", "")
        hint = BIOMASS if re.fullmatch(r"m?g ?(C?DW|DCW)?/[lL]", unit) else self.hint
        kind, name = self.variables.resolve(labels["name"], labels.get("kind"), hint)
        if labels["name"] != name and labels["name"] in self.variables.synonyms:
            self.reader.notice(f"{labels['name']} is read as the {kind}" + f" of {name}" * (name != kind))
        if value is None:
            if self.variables.is_input(kind, name, labels.get("time", "")):
                fault = f"{shown(word)} could mean that there is no {name}, or that it was not measured"
                raise ValueError(fault, "Write 0 for none, or NA to leave it at the reference")
            return
        if not labels["condition"]:
            raise ValueError("the condition is empty", f"Name it; the unperturbed state is {REFERENCE!r}")
        named = entry.labels.get("condition", "")
        if "time" not in labels and _NO_CONDITION.fullmatch(named[:99]) and not self.reader.layout.is_ours:
            remedy = "Put # before it, give the condition a fuller name, or give the elapsed time as 'time'"
            raise ValueError(
                f"{shown(named)} could be a condition, or a control, a statistic or a time", remedy
            )
        is_as_model = labels.get("units") == "model"
        scale, ratio, per = self.conversion(kind, name, unit, labels.get("scale", ""), is_as_model)
        if (per := per or labels.get("per", "")) and (kind != "flux" or scale not in ("", "absolute")):
            raise ValueError(
                f"only a flux can be a share of {shown(per)}", "Give the values in the model's units"
            )
        if (per := per and self.variables.resolve(per, "flux", None)[1]) == name:
            if not isclose(value * ratio, 1):
                raise ValueError(f"{name} is not 100% of itself", "Give its own unit beside it")
            self.reader.notice(f"{name} as 100% of itself is left out")
            return
        if scale == "relative" and (word[:1] == "+" if ratio != 1 else kind == "flux" and value == 100):
            remedy = "Head it '% of reference', where no change is 100, or '% of' and a reaction's name"
            raise ValueError(f"{shown(word)} could be a share of the reference, or of something else", remedy)
        if labels.get("censored", "0") not in ("-1", "0", "1"):
            raise ValueError(
                "'censored' is not -1, 0 or 1", "Write the limit in place of the value, as in <0.05"
            )
        if "unit" in self.reader.layout.roles:
            if not unit and not scale and (above := self.last_unit.get(kind)):
                remedy = "Fill it in"
                raise ValueError(f"the empty unit could be {above}, as above it, or the model's", remedy)
            self.last_unit[kind] = unit if ratio != 1 and scale == "absolute" else ""
        sd = nan if sd is None else sd
        if base := _LOG_BASES.get(scale):
            if abs(value) > 100:
                raise ValueError(f"{value:g} is too large for a logarithmic ratio", "Check the scale")
            value, sd = base**value, sd * base**value * log(base)
        if not isfinite(value * ratio):
            raise ValueError(f"{value:g} is too large", "Check its unit")
        time = self.time(labels.get("time", ""), labels.get("time_unit", ""))
        if kind == "initial" and time > -inf and "name" in self.reader.layout.values[entry.column]:
            # A column of starts is often filled down, and must not set the level anew at every time.
            known = self.starts.setdefault(
                (labels["condition"], entry.column, labels.get("replicate")), entry
            )
            if known.value != entry.value:
                raise ValueError(f"{name} has a second start", "Name each run in a column 'condition'")
            if known is not entry:
                return
            time = 0.0
        place = self.reader.place(entry.row, entry.column)
        if scale == "absolute":
            self.amounts.add(place)
        is_relative = scale not in ("", "absolute")
        more = labels.get("sample", ""), int(labels.get("censored", 0)), per, labels.get("correlations", "")
        self.rows.append(
            Record(
                labels["condition"], time, kind, name, value * ratio, sd * ratio, is_relative, place, *more
            )
        )
        self.entries.append(entry)

    def _conversion(
        self, kind: str, name: str, unit: str, written: str, is_as_model: bool
    ) -> tuple[str, float, str]:
        """The scale, empty where nothing states it; the factor to the model's units; and what it is a share of."""
        if not (scale := SCALE_WORDS.get(letters(written), "")) and not is_missing(written):
            remedy = "Use absolute, relative, log2, log10 or 'ln ratio'"
            raise ValueError(f"{shown(written)} is not a scale", remedy)
        rest, said = self.reader.words.read(unit)
        if "scale" in said and not rest:  # a column of units may say `fold change` or `% of WT`
            unit, scale = said.get("unit", ""), said["scale"]
        is_bare = not (unit or scale) and self.reader.layout.says("scale")
        target = unit_of(kind, name, self.variables.model)
        unit, scale = self.reader.titles.unit_and_scale(BIOMASS if target == "gDW/L" else kind, unit, scale)
        if is_bare and scale not in ("", "absolute"):
            remedy = f"Write {scale} or absolute here too"
            raise ValueError(f"the title's {scale} may hold only where it is repeated", remedy)
        if scale == "log_ratio":
            raise ValueError("the base of the logarithms is not stated", "Write log2, log10 or 'ln ratio'")
        if unit == "%" and scale != "relative" and kind not in ("enzyme", "pool"):
            other = "another flux, such as the uptake" if kind == "flux" else "a total"
            named = ", or '% of' and that reaction's name" * (kind == "flux")
            remedy = f"Write '% of reference'{named}, or give the values in {target or 'no unit'}"
            raise ValueError(f"% could be of the reference's {kind}, or of {other}", remedy)
        if unit == "%" and scale not in _LOG_BASES:
            return "relative", 0.01, ""
        if not unit or (scale == "relative" and letters(unit) in ("au", "arbitraryunits")):
            return scale, 1.0, ""
        if scale not in ("", "absolute"):
            remedy = "Give ratios without a unit, or amounts"
            raise ValueError(f"the values are said to be both {scale} and in {shown(unit)}", remedy)
        if unit.startswith("% of "):
            if not self.variables.knows(whole := unit.removeprefix("% of ")):
                remedy = "Write '% of reference', or for a flux '% of' and a reaction's name"
                raise ValueError(f"the model has no reaction {shown(whole)}", remedy)
            return "absolute", 0.01, whole
        if (ratio := factor_for(unit, kind, name, self.variables.model)) is None and not is_as_model:
            remedy = (
                f"Give the values in {target or 'no unit'}, or write 'relative' and give the reference's too. "
                "If the model's own numbers are in this unit, remove it, or pass units='model' to read_table"
            )
            raise ValueError(f"{shown(unit)} is not a unit for the kind {kind} that can be converted", remedy)
        return "absolute", ratio or 1.0, ""

    def _time(self, text: str, unit: str) -> float:
        if is_missing(text) or letters(text) in ("ss", "steady", "steadystate", "inf"):
            return -inf if re.fullmatch(r"(?i)[-−–] ?inf", text) else nan
        number, own_unit = split_time(text) or (text, "")
        if clock := CLOCK.fullmatch(text):
            is_hours = re.fullmatch(r"(?i)h+:m+(in)?", unit)
            is_minutes = re.fullmatch(r"(?i)m+(in)?:s+(ec)?", unit)
            if (
                is_minutes and int(clock[1] or 0) and not float(clock[3])
            ):  # a spreadsheet takes 1:30 for hours
                raise ValueError(
                    f"the time {shown(text)} has hours, but is headed {unit}", "Write it like '90 s'"
                )
            if clock[1] is None and not (is_hours or is_minutes):
                remedy = "Head it 'time (h:mm)' or 'time (mm:ss)'"
                raise ValueError(f"the time {shown(text)} could be h:mm or mm:ss", remedy)
            seconds = (int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3])) * (
                60 if is_hours and not clock[1] else 1
            )
            self.clock_hours.append(seconds / 3600)
            number, own_unit = f"{seconds:.4f}", "s"
        if not (own_unit or unit):
            self.reader.titles.refuse_doubt("time", "the unit of time", "Head it like 'time (min)'")
        unit = own_unit or unit or self.reader.titles.units.get("time", self.units.time)
        if not is_numeral(number):
            remedy = "Give the time since the start, like 0.5, 30 min or 0:30:00"
            raise ValueError(f"the time {shown(text)} is not a number", remedy)
        if (seconds_each := factor(unit, "s")) is None:
            raise ValueError(f"{shown(unit)} is not a unit of time", "Use s, min, h or d")
        value = parse_number(number, lambda: self.reader.sheet.decimal_marks) or 0.0
        wanted = SECONDS[self.units.time]
        return value if seconds_each == wanted else value * seconds_each / wanted
