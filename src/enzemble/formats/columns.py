"""What each column of numbers holds: whose values they are, or whose errors."""

import re

from enzemble.errors import listing
from enzemble.formats.header import is_counting
from enzemble.formats.headings import Labels, combined, sample_labels, words_of
from enzemble.formats.layouts import Layout
from enzemble.formats.names import bare, letters
from enzemble.formats.numerals import is_numeral, is_numeric
from enzemble.formats.titles import loose_units

LEAVE_OUT = "put # before its heading to leave it out"
# Words in a heading that is not understood, which show that it bears on other numbers, or is no condition.
OF_MEANING = words_of(
    "unit units scale factor multiplier dilution diluted log ln transformation preequilibration exclude outlier"
    " excluded sd se sem std stdev error cv rsd var variance ci iqr lb ub min max range normalised normalized"
    " lower upper bound conf hi df vs"
)
OF_A_COMPOUND = words_of(
    "mz rt mass mw kda charge ppm retention score quality count peptides coverage index id number lod loq fdr"
    " pvalue pval qvalue padj adj basemean stat conversion direction molecular weight length total sum median"
    " area height intensity peak width signal precursor fragment ccs sn"
)


def take_values(layout: Layout) -> bool:
    """Label the columns of numbers. False where none holds values."""
    stacks = {c: stack for c, stack in layout.stacks.items() if all(t[0] != "#" for t in stack.values())}
    if "name" in layout.roles:
        _take_samples(layout, {column: stack for column, stack in stacks.items() if stack})
    elif layout.words.has_samples:
        _take_variables(layout, stacks)
    return any(_statistic(labels) in ("value", "low") for labels in layout.values.values())


def _statistic(labels: Labels) -> str:
    return labels.get("statistic", "value").replace("mean", "value")


def _subject(labels: Labels) -> Labels:
    return {key: labels[key] for key in ("name", "condition", "time", "kind", "time_unit") if key in labels}


def _take_variables(layout: Layout, stacks: dict[int, dict[int, str]]) -> None:
    """A column per variable. Any further row of the header names conditions, times or replicates."""
    layout.is_wide = True
    for column, stack in stacks.items():
        said = {row: layout.words.read(text, "variable") for row, text in stack.items()}
        rows = [row for row in said if "name" in said[row][1]]
        if len(rows) > 1:
            layout.refuse(column, "{} names two variables", "Rename the one that is a condition")
        if not rows and (not said or any(rest for rest, _ in said.values())):
            continue
        labels = _stacked(layout, {row: text for row, text in stack.items() if row not in rows})
        if rows:
            layout.values[column] = combined(said[rows[0]][1], labels)
        elif (
            "name" in (left := layout.values.get(column - 1, {}))
            and labels.get("statistic", "value") != "value"
        ):
            layout.values[column] = _subject(left) | labels  # a bare `sd` belongs to the variable on its left
        elif labels == {"statistic": "n"}:
            layout.values[column] = labels


def _stacked(layout: Layout, stack: dict[int, str]) -> Labels:
    """The labels in a column's headings. The corner above the names may give a row of them its role."""
    sheet, words, labels = layout.sheet, layout.words, Labels()
    corners = {row: sheet.text(row, c) for row in layout.header for c in layout.roles.get("name", ())}
    roles = {row: found for row, text in corners.items() if (found := words.role(text))}
    is_timed = "time" in layout.roles or any(role == "time" for role, _ in roles.values())
    for row, text in sorted(stack.items()):
        (role, added), (rest, said) = roles.get(row, ("name", {})), words.read(text, "sample")
        if role not in ("name", "statistic"):
            said = added | (said | {role: rest} if role in ("condition", "time") and rest else {role: text})
        elif not is_numeral(text):
            said = said | sample_labels(rest)
        elif is_counting(numbers := list(filter(is_numeral, sheet.texts(row).values()))) and (
            is_timed or len(stack) > 1
        ):
            said = {"replicate": text}
        elif (
            is_timed
            or is_counting(numbers)
            or (corners.get(row) and row not in roles and not _lists_names(corners[row]))
        ):
            fault = f"the headings {listing(numbers, 3)} could be times, conditions or replicates"
            layout.refuse(None, fault, "Write them like '5 min', 'dose 5' or 'rep 1'")
        else:
            said = {"time": text}
        if len({_statistic(labels), _statistic(said)} - {"value"}) > 1:
            remedy = "If that is a condition, give it a fuller name"
            layout.refuse(None, f"{text!r} stands under another statistic", remedy)
        labels = combined(labels, said)
    return labels


def _lists_names(corner: str) -> bool:
    return bool(words_of(corner) & {"name", "id", "gene", "metabolite", "compound", "reaction", "protein"})


def _take_samples(layout: Layout, stacks: dict[int, dict[int, str]]) -> None:
    """A row per variable: long if a column is headed as plain values, and else wide."""
    words, headings = layout.words, {column: layout.heading(column) for column in stacks}
    plain = {c for c, stack in stacks.items() if not any(words.read(text)[0] for text in stack.values())}
    plain -= {c for c in plain if words.role(headings[c]) and not is_numeric(layout.below(c))}
    is_long = not words.has_samples or any(_statistic(_stacked(layout, stacks[c])) == "value" for c in plain)
    numeric = [c for c in stacks if c not in plain and is_numeric(layout.below(c) or ["0"])]
    banner = min((column for column in numeric if len(stacks[column]) > 1), default=0)
    samples = [column for column in numeric if column >= banner]  # those left of a banner describe the rows
    is_placed = layout.roles.keys() & {"condition", "time"} or "value" in map(letters, headings.values())
    layout.is_wide = not is_long and bool(samples)
    for column in filter(layout.below, samples if words.has_samples else ()):
        is_note = bool({letters(headings[column]), *words_of(headings[column])} & OF_A_COMPOUND)
        if not (is_placed or is_note) if is_long else is_note:
            remedy = "Put # before every heading that is no condition, or rename this one"
            layout.refuse(column, "{} could be a condition, or something else about each row", remedy)
    for column in sorted({*plain, *(samples if layout.is_wide else ())}):
        labels, left = _stacked(layout, stacks[column]), layout.values.get(column - 1, {})
        is_bare = column in plain or (
            _statistic(labels) != "value" and not words.read(stacks[column][max(stacks[column])])[0]
        )
        if is_bare and "kind" not in labels and labels.keys() & {"statistic", "replicate"}:
            labels = _subject(left) | labels
        if (
            _subject(labels)
            or not layout.is_wide
            or labels == {"statistic": "n"}
            or column - 1 in layout.roles["name"]
        ):
            layout.values[column] = labels
    if not is_long:
        _check_samples(layout)


def _check_samples(layout: Layout) -> None:
    """A heading is a condition only if it can be nothing else."""
    held = {(*_subject(labels).values(), _statistic(labels)) for labels in layout.values.values()}
    for column, labels in layout.values.items():
        heading, subject = layout.heading(column), _subject(labels).values()
        if _statistic(labels) in ("low", "high") and (
            word := re.search(r"(?i)\b(low|high|lb)$", heading.replace("_", " "))
        ):
            is_pair, is_vague = {(*subject, "low"), (*subject, "high")} <= held, word[1].lower() != "lb"
            if is_pair and is_vague and word[1] == heading and "condition" not in layout.roles:
                remedy = "Write lower and upper for bounds, or a fuller name for a condition"
                layout.refuse(column, "{} could be a bound or a condition", remedy)
            if not is_pair or (is_vague and subject and (*subject, "value") not in held):
                labels = layout.values[column] = {"condition": heading}
        name = labels.get("condition", "")
        harmless = {"min", "lb", "dilution"} | (set() if "scale" in labels or "(" in name else {"log", "ln"})
        is_odd = re.search(
            r"[(\[][x×*]|[ _]([pq]|[LUQq]\d\d|9\d%)$|[a-z]FC\b|\(norm|[Δd]C[tq]\b", name
        ) or any(loose_units(name))
        if is_odd or words_of(name) & OF_MEANING - harmless:
            remedy = f"Head it like 'WT sd' or 'WT (µM)', or {LEAVE_OUT}"
            layout.refuse(column, "{} is not understood", remedy)
        if name and "condition" in layout.roles:
            remedy = f"Head it 'value' or 'rep 1', or {LEAVE_OUT}"
            layout.refuse(column, "{} could be values, or a further condition", remedy)
    untimed = [c for c, labels in layout.values.items() if "time" not in labels and _subject(labels)]
    if untimed and any("time" in labels for labels in layout.values.values()):
        layout.refuse(untimed[0], "the heading {} is no time, but others are", f"Correct it, or {LEAVE_OUT}")


def paired(layout: Layout) -> dict[int, dict[str, int]]:
    """Each column of values, with its errors, bounds and count by statistic. Any other is left out."""
    values, keys = layout.values, ("condition", "time", "kind")
    subjects = {
        c: (bare(said.get("name", "")), *(said.get(key, "").casefold() for key in keys))
        for c, said in values.items()
    }
    groups: dict[tuple[str, ...], list[int]] = {}
    for wanted in ("value", "low"):  # bounds may stand without a value
        known = {subject[:3] for subject in groups}
        for column in (c for c in values if _statistic(values[c]) == wanted and subjects[c][:3] not in known):
            groups.setdefault(subjects[column], []).append(column)

    def form(column: int) -> tuple[bool, bool, str, str]:
        said = values[column]
        is_mean = said.get("statistic") == "mean" and "replicate" not in said
        return "scale" in said, is_mean, said.get("scale", ""), said.get("unit", "")

    # A mean beside its replicates, or a ratio beside its amount, would count them twice.
    found: dict[int, dict[str, int]] = {}
    for columns in groups.values():
        best = form(min(columns, key=lambda column: form(column)[:2]))
        found |= {c: {} for c in columns if form(c) in (best, (*best[:3], "")) or "replicate" in values[c]}
    counts = [column for column in values if _statistic(values[column]) == "n"]
    for column in sorted(values.keys() - {column for columns in groups.values() for column in columns}):
        statistic, subject = _statistic(values[column]), subjects[column]
        owners = groups.get(subject) or [
            c for key in groups if (*key[:3], "") == subject for c in groups[key]
        ]
        if counts == [column] and layout.heading(column).lower() == "n":
            owners = list(found)
        if not (free := [owner for owner in owners if statistic not in found.get(owner, {})]):
            remedy = "Head it like that column, with its own word added"
            layout.refuse(column, "{} belongs to no column of values", remedy)
        chosen = [owner for owner in free if owner < column or statistic == "n"] or free[:1]
        # Of a row of replicates, only the sd holds for each one.
        is_shared = len({subjects[owner] for owner in chosen}) > 1
        if (
            not is_shared
            and (statistic != "sd" or len({form(owner)[0] for owner in chosen}) > 1)
            and len(chosen) > 1
        ):
            chosen = (
                [column - 1]
                if "replicate" in values[column] or form(chosen[0])[0] != form(chosen[-1])[0]
                else []
            )
        for owner in found.keys() & set(chosen):
            found[owner][statistic] = column
    used = {*found, *(column for companions in found.values() for column in companions.values())}
    layout.values = {column: labels for column, labels in values.items() if column in used}
    return dict(sorted(found.items()))
