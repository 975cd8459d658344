"""Refusing to leave out a column that could change what the other numbers mean."""

import re
from difflib import get_close_matches

from enzemble.errors import InputError
from enzemble.formats.columns import LEAVE_OUT, OF_A_COMPOUND, OF_MEANING
from enzemble.formats.header import is_counting
from enzemble.formats.headings import SCALE_WORDS, summary, words_of
from enzemble.formats.layouts import Layout
from enzemble.formats.names import letters
from enzemble.formats.numerals import is_numeral, is_numeric
from enzemble.formats.titles import loose_units
from enzemble.formats.units import TIME

_OF_A_ROW = words_of("note notes comment comments remark remarks source ref description date operator")
_OF_A_SAMPLE = words_of("sample well id file filename run injection batch plate no nr index vial tube flask")
_OF_AN_ASSAY = words_of("ph temp temperature od year pmid pubmed doi ec ionic mg page expr adj position")
FEW = 20  # with more names that the model lacks, a table is a survey
_ERRORS = ("sd", "se", "cv", "high")
_HARMLESS = _OF_A_ROW | _OF_A_SAMPLE | _OF_AN_ASSAY | OF_A_COMPOUND
# A remark that changes the number in its row.
_OF_A_NUMBER = re.compile(
    r"(?i)^[<>≤≥]$|\bl?lo[dq]\b|\bbdl\b|detection limit"
    r"|\bdilut(ed|ion(?! rate))|\bexclude|outlier|^(reverse|backward)d?$"
)


def check_leftovers(layout: Layout) -> None:
    unread = {column: heading for column, heading in layout.unread().items() if heading[:1] != "#"}
    samples = [column for column in unread if letters(unread[column]) in ("sample", "sampleid", "samplename")]
    _check_meaning(layout, {column: text for column, text in unread.items() if column not in samples})
    if layout.words.has_samples:
        _check_replicates(layout, unread)
        # Only now is it known that the column holds no conditions.
        for column in [column for column in samples if column in unread][:1]:
            layout.roles["sample"] = [column]
            del layout.stacks[column]


def _check_meaning(layout: Layout, unread: dict[int, str]) -> None:
    words, sheet, name = layout.words, layout.sheet, layout.roles.get("name")
    rows = [row for row in sheet.filled if row >= layout.start][:200]
    read = [
        r for r in rows if len(sheet.texts(r)) > 1 and (not name or words.is_name(sheet.text(r, name[0])))
    ]
    last = max(max(sheet.texts(row)) for row in layout.header)
    for column, heading in unread.items():
        if not heading and any(map(is_numeral, layout.below(column))):
            if min([*layout.values, *(name or ())]) < column < last:
                layout.refuse(column, "a column has no heading", "Head it, or remove it")
            if column > last and sheet.name is None:
                row = next(r for r in sheet.filled if r >= layout.start and is_numeral(sheet.cell(r, column)))
                remedy = "Head every column; with decimal commas, separate the columns by semicolons"
                raise InputError.at(sheet.place(row), "the row has more cells than the header", remedy)
        parts, (rest, said) = re.findall(r"[^\W_]+", heading), words.read(heading, "variable")
        # In a wide table, `X sd` or a bare `sd` may belong to a variable X that the model lacks.
        is_general = words_of(rest) <= OF_MEANING if rest else column - 1 not in unread
        is_relevant = not layout.is_wide or is_general or any(map(words.is_name, parts))
        cells = {sheet.text(row, column) for row in read}
        texts = {cell for cell in cells if not is_numeral(cell)}
        # Numbers that follow the values are about them, unless they have their error or are another variable's.
        follows = column - 1 in layout.values and list(unread.values()).count(heading) > 1
        has_error = any(c < column and own.get("statistic") in _ERRORS for c, own in layout.values.items())
        is_attached = heading[1:] and (
            follows if layout.is_wide else column > min(layout.values) and not has_error
        )
        if (
            (
                is_relevant
                and (words_of(heading) & OF_MEANING or (said and not rest and not words.role(heading)))
            )
            or (is_attached and cells - texts and not {letters(heading), *words_of(heading)} & _HARMLESS)
            or (not words.has_samples and cells - texts and any(map(words.own_word, parts[:1])))
            or (len(parts) == 2 + ("(" in heading) and words.is_name(parts[0]) and parts[1].isdecimal())
            or any(any(loose_units(t)) or letters(t) in SCALE_WORDS or _OF_A_NUMBER.search(t) for t in texts)
            or ("±" in texts and column + 1 in unread)
            or (letters(heading) in ("valid", "use", "include", "keep") and len(cells) > 1)
        ):
            remedy = f"Head it value, sd, sem, n, low, high, unit, scale or 'rep 1'; or allow for it, and {LEAVE_OUT}"
            layout.refuse(
                column, "the column {} is not understood, and may change what the numbers mean", remedy
            )
        for role in {"condition", "time", "kind"} & words.roles.keys() - layout.roles.keys():
            is_near = sorted(role) == sorted(letters(heading)) or get_close_matches(
                heading.lower()[:50], [role], 1, 0.8
            )
            is_time = "time" in words_of(heading) or re.search(
                rf"^{TIME}(?<=\w\w\w)$|[(\[]{TIME}[)\]]$", heading
            )
            is_other = words_of(heading) & {"retention", "doubling", "rt", "width"}
            if is_near or (role == "time" and is_time and not is_other and not layout.says("time")):
                remedy = f"Write {role!r} if that is meant, or {LEAVE_OUT}"
                layout.refuse(column, "the column {} is not understood", remedy)


def _check_replicates(layout: Layout, unread: dict[int, str]) -> None:
    """Rows with the same labels are replicates, so nothing that is left out may tell them apart."""
    roles, first = layout.roles, min(layout.values)
    if not (layout.says("condition") or "name" in roles):
        initial = [column for column, said in layout.values.items() if said.get("kind") == "initial"]
        starts = [r for c in initial for r in layout.sheet.filled if is_numeral(layout.sheet.cell(r, c))]
        for column in (column for column in unread if column < first):
            cells = layout.below(column)
            # Runs that each have their own start are experiments, whatever they are called.
            has_starts = set(cells) == {layout.sheet.text(row, column) for row in starts}
            is_group = has_starts or letters(unread[column]) in ("", "sample", "samplename")
            if not is_numeric(cells) and ((is_group and len(set(cells)) < len(cells)) or "time" not in roles):
                roles["condition"] = [column]
                del layout.stacks[column], unread[column]
                break
        if unread.get(0) and not (layout.says("condition") or layout.says("time")):
            layout.refuse(0, "the column {} could hold times or conditions", "Head it 'time' or 'condition'")
    labels = [column for role, columns in roles.items() if role != "replicate" for column in columns]
    # One heading above all the columns tells no conditions apart.
    is_named = "condition" in roles or len({said.get("condition") for said in layout.values.values()}) > 1
    harmless = _OF_A_ROW | (_OF_A_SAMPLE if is_named else set())
    statistics = {column: said.get("statistic") for column, said in layout.values.items()}
    counts = [c for c in statistics if statistics[c] == "n" and "sd" in statistics.values()]
    factors = {column: labels for column in counts if is_counting(layout.below(column))}
    for column, heading in unread.items() if not (layout.is_wide and "name" in roles) else ():
        cells = layout.below(column)
        if words_of(heading) & harmless or all(summary(t) or letters(t) == "value" for t in set(cells)):
            continue
        is_leading = heading and column < first <= len(labels) + 2 and "replicate" not in roles
        if not is_numeric(cells) or 2 * len(set(cells)) <= len(cells) or is_leading:
            factors[column] = labels
        elif heading and len(unread) <= FEW and not words_of(heading) & (OF_A_COMPOUND | {"od"}):
            # Numbers that do not repeat may have been measured, so numbered replicates may differ in them.
            factors[column] = [*(labels or [first]), *roles.get("replicate", ())]
    for column, others in list(factors.items())[:FEW]:
        if layout.count_distinct([column, *others]) > layout.count_distinct(others):
            remedy = f"Make it part of the condition's name, head it 'condition' or 'time', or {LEAVE_OUT}"
            layout.refuse(column, "rows differ only in {}, so they may not be replicates", remedy)
