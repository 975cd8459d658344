"""A table's layout: the headings of its columns, and which of them label the rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NoReturn

from enzemble.errors import InputError, listing, shown
from enzemble.formats.header import Named, find_header, named_cells
from enzemble.formats.headings import COUNT, Labels, Vocabulary
from enzemble.formats.names import letters
from enzemble.formats.numerals import ERROR, is_numeric
from enzemble.formats.sheets import Sheet

_P_VALUE = re.compile(r"(?i)p[\W_]?val(ue)?|pr\(.+")
FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# What Enzemble's own tables hold besides the inputs.
_OURS = re.compile(
    r"place|amount|sample_at|reliable_gain|total_enzyme|information(_alone)?|chance_(of|past)_\w+"
    r"|failed|dies|caution|(flux|concentration|observable|biomass|ratio|growth|gain)_(mean|sd|median|lower|upper)"
)


@dataclass
class Layout:
    """A number's labels are those `common` to the sheet, those of its column and those in its row's `roles`.

    `stacks` are the headings, by row, of the columns that have no role. Those not among the `values` are left
    out. A wide table may hold variables that the model lacks. One that `is_ours` is a run's measurements.
    """

    sheet: Sheet
    words: Vocabulary
    header: list[int]
    start: int
    is_wide: bool = False
    is_ours: bool = False
    stacks: dict[int, dict[int, str]] = field(default_factory=dict)
    roles: dict[str, list[int]] = field(default_factory=dict)
    values: dict[int, Labels] = field(default_factory=dict)
    common: Labels = field(default_factory=dict)

    def below(self, column: int) -> list[str]:
        return self.sheet.below(self.start, column)

    def heading(self, column: int) -> str:
        return " ".join(dict.fromkeys(self.sheet.text(row, column) for row in self.header)).strip()

    def unread(self) -> dict[int, str]:
        return {c: self.heading(c) for c in self.stacks if c not in self.values and self.below(c)}

    def says(self, key: str) -> bool:
        return key in self.roles or any(key in labels for labels in self.values.values())

    def count_distinct(self, columns: Iterable[int]) -> int:
        rows, columns = (row for row in self.sheet.filled if row >= self.start), list(columns)
        return len({tuple(self.sheet.cell(row, column) for column in columns) for row in rows})

    def refuse(self, column: int | None, fault: str, remedy: str) -> NoReturn:
        """`{}` in the `fault` stands for the column's heading."""
        text = (
            fault
            if column is None
            else fault.replace("{}", shown(h) if (h := self.heading(column)) else "here", 1)
        )
        raise InputError.at(self.sheet.place(max(self.header, default=0), column), text, remedy)


def find_layout(sheet: Sheet, words: Vocabulary) -> Layout | None:
    """All but the `values`."""
    sheet.spread_merges()
    if not (header := find_header(sheet, words, named := named_cells(sheet, words))):
        return None
    layout = Layout(sheet, words, header, header[-1] + 1, stacks={c: {} for c in range(sheet.width)})
    layout.is_ours = {"kind", "name", "value", "relative", "place"} <= set(sheet.texts(header[-1]).values())
    for row in reversed(header):
        _stack(layout, row)
    _take_roles(layout, [cell for cell in named if cell[0] >= layout.start])
    return layout


def _stack(layout: Layout, row: int) -> None:
    """An upper heading holds up to the next, as a merged cell does that was saved as text."""
    sheet, words, texts, held = layout.sheet, layout.words, layout.sheet.texts(row), ""
    present = set(texts.values())
    errors = {c for c, t in texts.items() if (words.qualifier(t) or {}).get("statistic") in ("sd", "se")}
    for column, stack in layout.stacks.items():
        text = texts.get(column, held if stack else "").replace("（", "(").replace("）", ")")
        held = "" if (words.role(text) and not stack) or (row, column) in sheet.origins else text
        if ERROR.fullmatch(text):
            sheet.number(row, column)
        if (copy := re.fullmatch(r"(.*\D)\.\d", text)) and copy[1] in present:
            text = copy[1]  # how pandas and R rename a repeated heading
        is_count = text == "N" or text.lower() in ("count", "replicates") or COUNT.fullmatch(text)
        if is_count and errors and column + 1 not in errors and not words.is_name(text):
            text = "n"
        if text not in ("", "-"):
            stack[row] = text


def _take_roles(layout: Layout, named: Named) -> None:
    """A role's own word beats its synonyms."""
    words, stacks, found = layout.words, layout.stacks, dict[str, dict[int, Labels]]()
    has_value = any(letters(layout.heading(column)) == "value" for column in stacks)
    first = named[0][1] if named else len(stacks)
    for column, stack in list(stacks.items()):
        roles, heading = list(filter(None, map(words.role, stack.values()))), layout.heading(column)
        if has_value and _OURS.fullmatch(heading):
            del stacks[column]
        elif (
            has_value
            and words.has_samples
            and heading in ("censored", "per", *["correlations"] * layout.is_ours)
        ):
            found[heading] = {column: {}}
        elif has_value and heading.lower() == "relative":
            if all(cell.lower() in FLAGS for cell in layout.below(column)):
                found["relative"] = {column: {}}
        elif roles and column == first and (len(roles) > 1 or roles[0][0] == "time"):
            found.setdefault("name", {})[column] = {}  # the corner gives the roles of the header's rows
        elif roles:
            (role, added), cells = roles[0], layout.below(column)
            is_text = role in ("name", "kind") or (
                role == "condition" and (len(stack) > 1 or column > first) and not has_value
            )
            if is_text and is_numeric(cells) and not any(map(words.is_name, cells)):
                continue  # `enzyme` and `treatment` may head numbers
            if heading == "t" and any(_P_VALUE.fullmatch(layout.heading(other)) for other in stacks):
                continue  # Student's
            if role == "time" and (units := [text for text in stack.values() if not words.role(text)]):
                added = {"time_unit": units[0].strip("()[]")} | added
            found.setdefault(role, {})[column] = added
    headed = found.pop("name", {})
    free = stacks.keys() - {column for columns in found.values() for column in columns}
    if (name := _name_column(layout, list(headed), [cell for cell in named if cell[1] in free])) is not None:
        found["name"] = {name: headed.get(name, {})}
    for role, columns in found.items():
        exact = [column for column in columns if letters(layout.heading(column)) == role]
        chosen = layout.roles[role] = exact or list(columns)
        if len(chosen) > 1 and role != "replicate" and (exact or role != "condition"):
            layout.refuse(chosen[1], f"a second column gives the {role}", "Keep one, and one table a sheet")
        for column in chosen:
            layout.common |= columns[column]
            del stacks[column]


def _name_column(layout: Layout, headed: list[int], named: Named) -> int | None:
    counts, headings = Counter(cell[1] for cell in named), {c: layout.heading(c) for c in layout.stacks}
    has_variables = layout.words.has_samples and any(
        "name" in layout.words.read(text, "variable")[1] and c not in counts
        for c, stack in layout.stacks.items()
        for text in stack.values()
    )
    exact = [column for column in headed if letters(headings[column]) == "name" and counts[column]]
    if not (candidates := exact or [column for column in headed if counts[column]] or list(counts)):
        return None if has_variables else next(iter(headed), None)
    best = max(candidates, key=counts.__getitem__)
    own = {row: name.casefold() for row, column, name in named if column == best}
    rivals = [c for row, c, name in named if own.get(row) != name.casefold()]
    if len(set(layout.below(best))) == 1 < counts[best]:  # a medium may be called like a metabolite
        rivals += [c for c in headings if len(set(cells := layout.below(c))) > 1 and not is_numeric(cells)]
    if rivals and best not in headed:
        choices = listing(headings[column] for column in (best, *rivals))
        layout.refuse(best, f"which column holds the names is in doubt: {choices}", "Head that one 'name'")
    if has_variables and not exact and "reference" not in map(letters, headings.values()):
        remedy = "Head this column 'name' if it holds the variables, or 'condition' if the headings do"
        layout.refuse(best, "both this column and the headings have names of the model", remedy)
    return best
