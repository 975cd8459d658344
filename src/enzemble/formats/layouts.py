"""What each column of a table is: a label of its rows, a column of numbers, or left out by name."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NoReturn

from enzemble.errors import InputError, listing, shown
from enzemble.formats.header import cells_below, find_header, is_counting, is_numeric, named_cells
from enzemble.formats.headings import (
    SCALE_WORDS,
    STATISTIC_WORDS,
    Labels,
    Vocabulary,
    combined,
    sample_labels,
    words_of,
)
from enzemble.formats.names import letters
from enzemble.formats.numerals import ERROR, is_numeral
from enzemble.formats.sheets import Sheet
from enzemble.formats.titles import loose_units

FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# What Enzemble's own tables hold besides the inputs.
_OURS = re.compile(
    r"place|amount|sample_at|reliable_gain|total_enzyme|information(_alone)?|chance_(of|past)_\w+|failed|dies|caution"
    r"|(flux|concentration|gain)_(mean|sd|median|lower|upper)"
)
# Words in the heading of a column that is not understood, by what they suggest.
_OF_MEANING = words_of(
    "unit units scale factor multiplier dilution diluted log ln transformation preequilibration exclude excluded"
    " outlier sd se sem std stdev error cv rsd var variance ci iqr lb ub min max range normalised normalized"
)
_OF_A_COMPOUND = words_of(
    "mz rt mass mw kda charge ppm retention score quality count peptides coverage index id number lod loq fdr"
    " p q pvalue pval qvalue padj adj basemean stat conversion direction molecular weight length total sum median"
)
_OF_A_ROW = words_of("note notes comment comments remark remarks source ref description date operator")
_OF_A_SAMPLE = words_of("sample well id file filename run injection batch plate no nr index vial tube flask")
_LEAVE_OUT = "put # before its heading to leave it out"


@dataclass
class Layout:
    """A number's labels are those `common` to the sheet, those of its column and those in its row's `roles`.

    `unread` are the headings of the filled columns that are left out. A wide table may hold variables that
    the model lacks. `origins` gives the first cell of each merged one.
    """

    sheet: Sheet
    words: Vocabulary
    header: list[int]
    start: int
    origins: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    is_wide: bool = False
    is_ours: bool = False
    roles: dict[str, list[int]] = field(default_factory=dict)
    values: dict[int, Labels] = field(default_factory=dict)
    unread: dict[int, str] = field(default_factory=dict)
    common: Labels = field(default_factory=dict)

    def below(self, column: int) -> list[str]:
        return cells_below(self.sheet, self.start, column)

    def says(self, key: str) -> bool:
        return key in self.roles or any(key in labels for labels in self.values.values())

    def count_distinct(self, columns: Iterable[int]) -> int:
        rows, columns = (row for row in self.sheet.filled if row >= self.start), list(columns)
        return len({tuple(self.sheet.cell(row, column) for column in columns) for row in rows})

    def heading(self, column: int) -> str:
        return " ".join(dict.fromkeys(self.sheet.text(row, column) for row in self.header)).strip()

    def refuse(self, column: int | None, fault: str, remedy: str) -> NoReturn:
        """`{}` in the `fault` stands for the column's heading."""
        text = fault if column is None else fault.replace("{}", shown(self.heading(column)), 1)
        raise InputError.at(self.sheet.place(max(self.header, default=0), column), text, remedy)


def find_layout(sheet: Sheet, words: Vocabulary) -> Layout | None:
    origins = sheet.spread_merges() if sheet.grid[1] else {}
    named = named_cells(sheet, words)
    if not (header := find_header(sheet, words, named)):
        return None
    layout = Layout(sheet, words, header, header[-1] + 1, origins)
    stacks = _stacks(layout)
    layout.is_ours = {"kind", "name", "value", "relative", "place"} <= set(sheet.texts(header[-1]).values())
    _take_roles(layout, stacks, [cell for cell in named if cell[0] >= layout.start])
    if "name" in layout.roles:
        _take_samples(layout, stacks)
    elif "time" in words.roles:
        _take_variables(layout, stacks)
    if not any(
        labels.get("statistic", "value") in ("value", "mean", "low") for labels in layout.values.values()
    ):
        return None
    layout.unread = {c: layout.heading(c) for c in stacks if c not in layout.values and layout.below(c)}
    if "time" in words.roles:
        _check_rows(layout)
    _check_unread(layout)
    return layout


def _stacks(layout: Layout) -> dict[int, dict[int, str]]:
    """Each column's headings by row. An upper heading holds up to the next, as merged cells do when saved as text."""
    sheet, words = layout.sheet, layout.words
    stacks: dict[int, dict[int, str]] = {c: {} for c in range(max(map(len, sheet.rows[layout.header[0] :])))}
    for row in reversed(layout.header):
        texts, held = sheet.texts(row), ""
        present = set(texts.values())
        errors = {
            c
            for c, text in texts.items()
            if words.read(text)[1].get("statistic") in ("sd", "se") and not words.read(text)[0]
        }
        for column, stack in stacks.items():
            text = texts.get(column, held if stack else "")
            held = "" if words.role(text) or (row, column) in layout.origins else text
            if ERROR.fullmatch(text):
                sheet.number(row, column)
            if (copy := re.fullmatch(r"(.*\D)\.\d", text)) and copy[1] in present:
                text = copy[1]  # how pandas and R rename a repeated heading
            if text == "N" and errors and column + 1 not in errors and not words.is_name(text):
                text = "n"
            if text and text != "-":
                stack[row] = text
    return stacks


def _take_roles(layout: Layout, stacks: dict[int, dict[int, str]], named: list[tuple[int, int, str]]) -> None:
    """Find the columns that label rows. A role's own word beats its synonyms."""
    words, found = layout.words, dict[str, dict[int, Labels]]()
    has_value = any(letters(layout.heading(column)) == "value" for column in stacks)
    worded = (
        ("name", "kind", "condition") if named and not has_value else ("name", "kind")
    )  # `treatment` may head values
    for column, stack in list(stacks.items()):
        roles = list(filter(None, map(words.role, stack.values())))
        heading, cells = layout.heading(column), layout.below(column)
        if has_value and _OURS.fullmatch(heading):
            del stacks[column]
        elif has_value and heading.lower() == "relative" and all(cell.lower() in FLAGS for cell in cells):
            found["relative"] = {column: {}}
        elif len(roles) > 1 or (roles and roles[0][0] == "time" and named and named[0][1] == column):
            found.setdefault("name" if named and named[0][1] == column else roles[0][0], {})[column] = {}
        elif roles and not (
            roles[0][0] in worded
            and is_numeric(cells)
            and not any(map(words.is_name, cells))
            and not (roles[0][0] == "condition" and column < named[0][1])
        ):
            units = [text.strip("()[]") for text in stack.values() if not words.role(text)]
            unit = {"time_unit": units[0]} if units and roles[0][0] == "time" else {}
            found.setdefault(roles[0][0], {})[column] = unit | roles[0][1]
    names = found.pop("name", {})
    taken = {column for columns in found.values() for column in columns}
    if (
        name := _name_column(layout, stacks, names, [cell for cell in named if cell[1] not in taken])
    ) is not None:
        found["name"] = {name: names.get(name, {})}
    for role, columns in found.items():
        exact = [column for column in columns if letters(layout.heading(column)) == role]
        if (
            len(chosen := exact or list(columns)) > 1
            and role != "replicate"
            and (exact or role != "condition")
        ):
            layout.refuse(chosen[1], f"a second column gives the {role}", "Keep one, and one table a sheet")
        layout.roles[role] = chosen
        for column in chosen:
            layout.common |= columns[column]
            del stacks[column]


def _name_column(
    layout: Layout,
    stacks: dict[int, dict[int, str]],
    headed: dict[int, Labels],
    named: list[tuple[int, int, str]],
) -> int | None:
    words = layout.words
    counts = Counter(column for _, column, _ in named if column in stacks)
    variables = [
        c for c, stack in stacks.items()
        if any("name" in words.read(text, "variable")[1] for text in stack.values()) and is_numeric(layout.below(c))
    ]  # fmt: skip
    if not counts.keys() & headed.keys() and variables and (not counts or "time" not in words.roles):
        return None
    exact = [column for column in headed if letters(layout.heading(column)) == "name" and counts[column]]
    candidates = exact or [column for column in headed if counts[column]] or list(counts)
    if not candidates:
        return next(iter(headed), None)
    best = max(candidates, key=counts.__getitem__)
    own = {row: name.casefold() for row, column, name in named if column == best}
    rivals = {c for row, c, name in named if c in candidates and own.get(row, "") != name.casefold()}
    is_constant = best not in headed and len(set(layout.below(best))) == 1 < counts[best]
    others = [
        c for c in stacks if c != best and len(set(layout.below(c))) > 1 and not is_numeric(layout.below(c))
    ]
    if (rivals and best not in headed) or (is_constant and others):
        choices = listing(layout.heading(column) for column in (best, *(rivals or others)))
        layout.refuse(best, f"which column holds the names is in doubt: {choices}", "Head that one 'name'")
    if variables and not exact and "reference" not in map(letters, map(layout.heading, stacks)):
        remedy = "Head this column 'name' if it holds the variables, or 'condition' if the headings do"
        layout.refuse(best, "both this column and the headings have names of the model", remedy)
    return best


def _take_variables(layout: Layout, stacks: dict[int, dict[int, str]]) -> None:
    """A column per variable. Any further row of the header names conditions, times or replicates."""
    owner: Labels = {}
    for column, stack in stacks.items():
        said = {
            row: layout.words.read(text.strip("()"), "variable")
            if text[0] == "("
            else layout.words.read(text, "variable")
            for row, text in stack.items()
        }
        rows = [row for row in said if "name" in said[row][1]]
        if len(rows) > 1:
            layout.refuse(column, "{} names two variables", "Rename the one that is a condition")
        labels = _stacked(layout, {row: text for row, text in stack.items() if row not in rows})
        if rows and not any(text[0] == "#" for text in stack.values()):
            owner = layout.values[column] = combined(said[rows[0]][1], labels)
        elif (
            owner
            and labels.get("statistic", "value") != "value"
            and not any(rest for rest, _ in said.values())
        ):
            layout.values[column] = (
                _subject(owner) | labels
            )  # a bare `sd` belongs to the variable on its left
        elif labels == {"statistic": "n"} and not layout.values:
            layout.values[column] = labels
        else:
            owner = {}
    layout.is_wide = True


def _stacked(layout: Layout, stack: dict[int, str]) -> Labels:
    labels: Labels = {}
    for row, text in sorted(stack.items()):
        corner = layout.sheet.text(row, layout.roles["name"][0]) if "name" in layout.roles else ""
        role, added = layout.words.role(corner) or ("name", {})
        rest, said = layout.words.read(text, "sample")
        if role not in ("name", "statistic"):
            said = said | {role: rest} if role in ("condition", "time") and rest else {role: text}
        elif is_numeral(text):
            numbers = [cell for cell in layout.sheet.texts(row).values() if is_numeral(cell)]
            is_timed = "time" in layout.roles or any(
                (layout.words.role(layout.sheet.text(r, layout.roles.get("name", [0])[0])) or " ")[0]
                == "time"
                for r in layout.header
            )
            if is_counting(numbers) and (is_timed or len(stack) > 1):
                said = {"replicate": text}
            elif (
                is_timed
                or is_counting(numbers)
                or (
                    corner
                    and not layout.words.role(corner)
                    and numbers[0] != "0"
                    or "cycle" in corner.lower()
                )
            ):
                fault = f"the headings {listing(numbers, 3)} could be times, conditions or replicates"
                layout.refuse(None, fault, "Write them like '5 min', 'dose 5' or 'rep 1'")
            else:
                said = {"time": text}
        else:
            said = said | sample_labels(rest)
        labels = combined(labels, said | {key: unit for key, unit in added.items() if key == "time_unit"})
    return labels


def _subject(labels: Labels) -> Labels:
    return {key: labels[key] for key in ("name", "kind", "condition", "time", "time_unit") if key in labels}


def _take_samples(layout: Layout, stacks: dict[int, dict[int, str]]) -> None:
    """A row per variable: long if a column is headed as plain values, and else wide."""
    words, has_samples = layout.words, "time" in layout.words.roles
    stacks = {
        c: stack for c, stack in stacks.items() if stack and not any(t[0] == "#" for t in stack.values())
    }
    plain = {c for c, stack in stacks.items() if not any(words.read(text)[0] for text in stack.values())}
    is_long = not has_samples or any(
        _stacked(layout, stacks[c]).get("statistic", "value") in ("value", "mean") for c in plain
    )
    numeric = [c for c in stacks if c not in plain and (is_numeric(layout.below(c)) or not layout.below(c))]
    tall = [c for c in numeric if len(stacks[c]) > 1]
    samples = [c for c in numeric if c >= min(tall, default=0)]  # columns left of a banner describe the rows
    is_placed = layout.roles.keys() & {"condition", "time"} or any(
        letters(layout.heading(c)) == "value" for c in plain
    )
    layout.is_wide = not is_long and bool(samples)
    for column in filter(layout.below, samples if has_samples else ()):
        is_note = (
            {letters(layout.heading(column)), *words_of(layout.heading(column))} & _OF_A_COMPOUND
            and (len(words_of(layout.heading(column))) > 1 or len(layout.heading(column)) > 1)
            and not re.fullmatch(r"(?i)[pq][\d.]+", layout.heading(column))
        )
        if (is_long and not is_placed and not is_note) or (not is_long and is_note):
            fault = "{} could be a condition, or something else about each row"
            layout.refuse(
                column, fault, "Put # before every heading that is no condition, or rename this one"
            )
    owner: Labels = {}
    for column in sorted({*plain, *(samples if layout.is_wide else ())}):
        labels = _stacked(layout, stacks[column])
        if column not in plain or "kind" in labels:
            owner = labels
        elif column - 1 not in layout.values and layout.is_wide and labels != {"statistic": "n"}:
            continue
        layout.values[column] = (
            _subject(owner if "statistic" in labels or "replicate" in labels else {}) | labels
        )
    if has_samples and not is_long:
        _check_samples(layout)


def _check_samples(layout: Layout) -> None:
    """A heading is a condition only if it can be nothing else."""
    held = {
        (tuple(_subject(labels).items()), labels.get("statistic", "value").replace("mean", "value"))
        for labels in layout.values.values()
    }
    for column, labels in layout.values.items():
        heading, subject = layout.heading(column), tuple(_subject(labels).items())
        if word := labels.get("statistic") in ("low", "high") and re.search(
            r"(?i)(?<![a-z])(low|high|lb)$", heading
        ):
            is_pair, is_vague = {(subject, "low"), (subject, "high")} <= held, word[1].lower() != "lb"
            if is_pair and is_vague and word[0] == heading and "condition" not in layout.roles:
                layout.refuse(
                    column,
                    "{} could be a bound or a condition",
                    "Write lower and upper for bounds, or a fuller name for a condition",
                )
            if not is_pair or (is_vague and subject and (subject, "value") not in held):
                labels = layout.values[column] = {"condition": heading}
        name = labels.get("condition", "")
        if (
            (words_of(name) & _OF_MEANING - {"min", "max", "log", "ln", "lb", "dilution"})
            or re.search(r"(?i)\b(log|ln) ?\(|^%|\D %", name)
            or (words_of(name) & {"log", "ln"} and "scale" in labels)
            or any(loose_units(name))
        ):
            layout.refuse(
                column, "{} is not understood", f"Head it like 'WT', 'WT sd' or 'WT (µM)', or {_LEAVE_OUT}"
            )
        if name and "condition" in layout.roles:
            layout.refuse(
                column,
                "{} could be values, or a further condition",
                f"Head it 'value' or 'rep 1', or {_LEAVE_OUT}",
            )
    untimed = [
        column for column, labels in layout.values.items() if "time" not in labels and _subject(labels)
    ]
    if untimed and any("time" in labels for labels in layout.values.values()):
        layout.refuse(untimed[0], "the heading {} is no time, but others are", f"Correct it, or {_LEAVE_OUT}")


def _check_rows(layout: Layout) -> None:
    """Rows with the same labels are replicates, so nothing that is left out may tell them apart."""
    first = min(layout.values)
    for column in [c for c in layout.unread if c < first and not layout.says("condition")]:
        cells, is_alone = layout.below(column), layout.roles.keys() <= {"unit", "scale", "kind", "replicate"}
        is_group = letters(layout.unread[column]) in ("", "sample", "samplename") and len(set(cells)) < len(
            cells
        )
        if not is_numeric(cells) and (is_alone or is_group) and "name" not in layout.roles:
            layout.roles["condition"] = [column]
            del layout.unread[column]
            break
    labels = [column for role, columns in layout.roles.items() if role != "replicate" for column in columns]
    if not layout.roles.keys() & {"condition", "time", "name"}:
        if layout.unread.get(0) and not layout.says("condition"):
            layout.refuse(0, "the column {} could hold times or conditions", "Head it 'time' or 'condition'")
        if not (layout.roles or layout.says("condition")) and layout.count_distinct(layout.values) > 1:
            fault = "the rows could be times, conditions or replicates"
            layout.refuse(None, fault, "Add a column headed 'time', 'condition' or 'replicate'")
    harmless = _OF_A_ROW | (_OF_A_SAMPLE if layout.says("condition") else set())
    factors = [
        c
        for c, said in layout.values.items()
        if said == {"statistic": "n"}
        and is_counting(layout.below(c))
        and any(v.get("statistic") == "sd" for v in layout.values.values())
    ]
    for column, heading in layout.unread.items():
        cells = layout.below(column)
        is_design = 2 * len(set(cells)) <= len(cells) or (
            column < first <= len(labels) + 2 and heading and "replicate" not in layout.roles
        )
        if (
            not words_of(heading) & harmless
            and heading[:1] != "#"
            and (not is_numeric(cells) or is_design)
            and not STATISTIC_WORDS.keys() & set(map(letters, cells))
            and not (layout.is_wide and "name" in layout.roles)
        ):
            factors.append(column)
    count = layout.count_distinct(labels) if factors else 0
    for column in factors[:10]:
        if layout.count_distinct([column, *labels]) > count:
            remedy = "Make it part of the condition's name, or head it 'condition', 'time' or 'replicate'"
            layout.refuse(column, "rows differ only in {}, so they may not be replicates", remedy)


def _check_unread(layout: Layout) -> None:
    """Refuse to leave out a column that could change what the numbers mean."""
    words, sheet = layout.words, layout.sheet
    name = layout.roles.get("name", [None])[0]
    read = [
        row
        for row in sheet.filled[:200]
        if row >= layout.start
        and len(sheet.texts(row)) > 1
        and (name is None or words.is_name(sheet.text(row, name)))
    ]
    last = max(max(sheet.texts(row)) for row in layout.header)
    for column, heading in layout.unread.items():
        if heading[:1] == "#":
            continue
        cells, (rest, said) = layout.below(column), words.read(heading, "variable")
        parts = re.findall(r"[^\W_]+", heading)
        if not heading and any(map(is_numeral, cells)):
            if min(*layout.values, *layout.roles.get("name", [last])) < column < last:
                layout.refuse(column, "a column has no heading", "Head it, or remove it")
            if column > last and sheet.name is None:
                row = next(
                    row for row in sheet.filled if row >= layout.start and is_numeral(sheet.cell(row, column))
                )
                remedy = "Head every column; with decimal commas, separate the columns by semicolons"
                raise InputError.at(sheet.place(row), "the row has more cells than the header", remedy)
        is_ours = any(map(words.is_name, parts))  # as against the sd of a variable that the model lacks
        is_about_all = (
            not layout.is_wide
            or words_of(rest) <= _OF_MEANING
            and bool(rest)
            or (not rest and column - 1 not in layout.unread)
        )
        if (
            ((is_ours or is_about_all) and (words_of(heading) & _OF_MEANING or (said and not rest)))
            or (len(parts) == 2 and words.is_name(parts[0]) and parts[1].isdecimal())
            or any(
                any(loose_units(sheet.text(row, column))) or letters(sheet.text(row, column)) in SCALE_WORDS
                for row in read
            )
        ):
            fault = "the column {} is not understood, and may change what the numbers mean"
            layout.refuse(
                column, fault, f"Use value, sd, sem, n, low, high, unit, scale or 'rep 1', or {_LEAVE_OUT}"
            )
        for role in {"condition", "time", "kind"} & words.roles.keys() - layout.roles.keys():
            if (
                sorted(role) == sorted(letters(heading))
                or get_close_matches(heading.lower()[:50], [role], 1, 0.8)
                or (role == "time" and role in words_of(heading))
            ):
                layout.refuse(
                    column,
                    "the column {} is not understood",
                    f"Write {role!r} if that is meant, or {_LEAVE_OUT}",
                )
