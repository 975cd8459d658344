"""Where a table's header is: the stack of rows above its numbers, below any title."""

import re
from itertools import islice

from enzemble.errors import InputError
from enzemble.formats.headings import Vocabulary, split_time
from enzemble.formats.numerals import NUMBER_LIKE, is_missing, is_numeral, is_numeric
from enzemble.formats.sheets import SAMPLED_ROWS, Sheet
from enzemble.formats.titles import Titles
from enzemble.formats.units import TIME

MAX_TITLE_ROWS = 50

Named = list[tuple[int, int, str]]  # row, column and name


def is_counting(texts: list[str]) -> bool:
    """1, 2, 3, perhaps several times over."""
    steps = zip(["0", *texts], texts, strict=False)
    return "2" in texts and all(b == "1" or (a.isdecimal() and b == f"{int(a[:9]) + 1}") for a, b in steps)


def named_cells(sheet: Sheet, words: Vocabulary) -> Named:
    """The first cells that name a variable in a row of numbers."""
    middle = sheet.filled[len(sheet.filled) // 2] if sheet.filled else 0
    columns = [c for c in range(min(sheet.width, 30)) if not is_numeric(sheet.below(middle, c))]
    found = (
        (row, column, name)
        for row in sheet.filled
        for column in columns
        if (text := sheet.text(row, column)) and (row < SAMPLED_ROWS or words.is_name(text))
        if (name := words.read(text, "variable")[1].get("name"))
        if any(map(NUMBER_LIKE.match, sheet.texts(row).values()))
    )
    cells = list(islice(found, 300))
    # A column of descriptions may well say `biomass`.
    return [cell for cell in cells if cell[2].lower() != "biomass"] or cells


def find_header(sheet: Sheet, words: Vocabulary, named: Named) -> list[int]:
    """The header's rows, or none where the sheet holds no table."""
    top = [row for row in sheet.filled[:MAX_TITLE_ROWS] if max(sheet.texts(row)) > 0 or sheet.width == 1]
    row, name = None, named[0][1] if named else None
    if name is not None:
        above = [row for row in top if row < named[0][0] and not words.is_name(sheet.text(row, name))]
        if (row := _of_words(sheet, words, above, is_long=True)) is None:
            row = _above_names(sheet, words, above, named[0][0], name)
    if row is None and (row := _of_words(sheet, words, top)) is None:
        if named and words.has_samples:
            remedy = "Add a header above it: 'name', and then 'value', the conditions or the times"
            raise InputError.at(sheet.place(named[0][0]), "the table has no header", remedy)
        return []
    rows = [row]
    for below in sheet.filled[sheet.filled.index(row) + 1 :][:4]:
        if not _continues(sheet.texts(rows[-1]), sheet.texts(below), words, name):
            break
        rows.append(below)
    while rows[0] > 0 and len(rows) < 6 and _is_banner(sheet, words, rows[0] - 1, rows[-1] + 1):
        rows.insert(0, rows[0] - 1)
    return rows


def _above_names(sheet: Sheet, words: Vocabulary, rows: list[int], first: int, name: int) -> int | None:
    """The header of a row per variable, which may be all numbers and may lie above rows of unknown names."""
    numeric, found = {c for c in range(sheet.width) if is_numeric(sheet.below(first, c))}, None
    for row in reversed(rows):
        cells = [text for c, text in sheet.texts(row).items() if c in numeric and not is_missing(text)]
        is_full, is_wordy = 2 * len(cells) > len(numeric), not any(map(NUMBER_LIKE.match, cells))
        has_role = bool(cells and words.role(sheet.text(row, name))) and (is_full or found in (None, row + 1))
        if has_role or (is_full and is_wordy):
            return row
        found = row if is_full else found
    return found


def _of_words(sheet: Sheet, words: Vocabulary, rows: list[int], is_long: bool = False) -> int | None:
    """The row with most headings that are understood, among those that head values or variables."""
    scores = {}
    for row in (row for row in rows if not any(map(is_numeral, sheet.rows[row]))):
        texts = sheet.texts(row)
        said = {c: read[1] for c, text in texts.items() if not (read := words.read(text, "variable"))[0]}
        roles = {c: role[0] for c, text in texts.items() if (role := words.role(text))}
        variables = [c for c in said if "name" in said[c]]
        below = (sheet.below(row + 1, c)[:9] for c in variables if words.has_samples and not is_long)
        has_values = "name" in roles.values() and said.keys() - roles.keys() - set(variables)
        if has_values or any(is_numeric(cells) or (roles and not cells) for cells in below):
            numbers = next((r for r in rows if r > row and any(map(is_numeral, sheet.rows[r]))), 0)
            scores[row] = len({texts[c] for c in (*said, *roles)}), -numbers, row
    return max(scores, key=scores.__getitem__, default=None)


def _is_qualifier(words: Vocabulary, text: str) -> bool:
    bare = text.strip("()[]")
    return bare == "-" or not words.read(bare)[0] or bool(re.fullmatch(rf"{TIME}|[hms:]{{4,8}}", bare))


def _continues(headings: dict[int, str], texts: dict[int, str], words: Vocabulary, name: int | None) -> bool:
    """Whether a row holds units, `mean` and `sd`, the replicates' numbers, or a role of the columns."""
    first, others = min(texts), [text for text in texts.values() if not words.role(text)]
    if texts == headings or set(others) == {"-"} or texts[first][0] == "#":
        return False
    if all(_is_qualifier(words, text) for text in others):
        return True
    if words.role(texts[first]):
        is_corner = first == name or headings.get(first, texts[first]) == texts[first]
        return is_corner and not any(map(words.is_name, others))
    has_gaps = len({headings.get(column) for column in texts} - {None}) < len(texts)
    if name is not None:
        return has_gaps and first > name and all(map(split_time, others))
    is_wordy = len(others) > 1 and not any(NUMBER_LIKE.match(text) or is_missing(text) for text in others)
    return min(headings) not in texts and (is_wordy or (has_gaps and is_counting(others)))


def _is_banner(sheet: Sheet, words: Vocabulary, row: int, start: int) -> bool:
    """Whether `row` heads the columns of numbers, and is no title or line of settings."""
    texts, headings = sheet.texts(row), sheet.texts(row + 1)
    numeric = {c for c in texts if is_numeric(sheet.below(start, c))}
    roles = {c: role[0] for c, text in (*texts.items(), *headings.items()) if (role := words.role(text))}
    roles = {
        c: role
        for c, role in roles.items()
        if c not in numeric or role == "time" or words.role(headings.get(c, "name"))
    }
    if not (over := numeric - roles.keys()) or (first := texts[min(texts)])[0] == "#":
        return False
    if first[-1] == ":" and not words.role(first) and min(texts) not in over:
        return False
    if not (corners := texts.keys() - over):
        if len({texts[c] for c in over}) > 1 or not words.read(texts[min(over)], "variable")[0]:
            return True
        # Other lone text names the condition, unless the header does or it speaks of the numbers.
        rests = (
            words.read(headings[c], "variable")[0] for c in headings.keys() - roles.keys() if c >= min(over)
        )
        is_named = "condition" in roles.values() or any(rest and not split_time(rest) for rest in rests)
        (title := Titles()).read("", texts[min(over)])
        return not is_named and title == Titles()
    if all(_is_qualifier(words, headings.get(c, "")) or headings[c] == texts[c] for c in corners):
        return len(over) > 1 or bool(corners & roles.keys())
    # Such as `Strain, WT, KO` above `Time, 0, 0`, in a table with a row per variable.
    said = {role[0] for c in corners for cells in (texts, headings) if (role := words.role(cells.get(c, "")))}
    return len(over) > 1 and not corners & numeric and bool(said - {"name"}) and roles.keys() <= corners
