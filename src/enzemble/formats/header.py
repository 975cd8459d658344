"""Where a table's header is: the stack of rows above its numbers, below any title."""

import re
from bisect import bisect_left
from itertools import islice

from enzemble.errors import InputError
from enzemble.formats.headings import CLOCK, Vocabulary, split_time
from enzemble.formats.numerals import ERROR, is_missing, is_numeral
from enzemble.formats.sheets import Sheet
from enzemble.formats.units import TIME

MAX_TITLE_ROWS = 50
SAMPLED_ROWS = 1_000
NUMBER_LIKE = re.compile(
    rf"[<>~]?\s*[-+−–]?[.,]?\d[\d.,\seE+'’-]*($|±|%|\+/-|\(|\S?M$|\S?mol)|{ERROR.pattern}"
)


def cells_below(sheet: Sheet, start: int, column: int) -> list[str]:
    first = bisect_left(sheet.filled, start)
    cells = (sheet.text(row, column) for row in sheet.filled[first : first + SAMPLED_ROWS])
    return [cell for cell in cells if not is_missing(cell)]


def is_numeric(cells: list[str]) -> bool:
    return 3 * sum(bool(NUMBER_LIKE.match(cell)) for cell in cells[:100]) >= max(len(cells[:100]), 1)


def is_counting(texts: list[str]) -> bool:
    """1, 2, 3, perhaps several times over."""
    steps = zip(["0", *texts], texts, strict=False)
    return "2" in texts and all(b == "1" or (a.isdecimal() and b == f"{int(a[:9]) + 1}") for a, b in steps)


def named_cells(sheet: Sheet, words: Vocabulary) -> list[tuple[int, int, str]]:
    """The row, column and name of the first cells that name a variable in a row of numbers."""
    width = min(max(map(len, sheet.rows), default=0), 30)
    tail = sheet.filled[len(sheet.filled) // 2] if sheet.filled else 0
    columns = [column for column in range(width) if not is_numeric(cells_below(sheet, tail, column))]
    found = (
        (row, column, name)
        for row in sheet.filled
        for column in columns
        if (text := sheet.text(row, column))
        and (words.is_name(text) or row < SAMPLED_ROWS)
        and (name := words.read(text, "variable")[1].get("name"))
        and any(map(NUMBER_LIKE.match, sheet.texts(row).values()))
    )
    return list(islice(found, 300))


def find_header(sheet: Sheet, words: Vocabulary, named: list[tuple[int, int, str]]) -> list[int]:
    """The header's rows, or none where the sheet holds no table."""
    top = [row for row in sheet.filled[:MAX_TITLE_ROWS] if max(sheet.texts(row)) > 0]
    row = _of_words(sheet, words, [row for row in top if row < named[0][0]], is_long=True) if named else None
    if row is None and named:
        row = _above_names(sheet, words, top, *named[0][:2])
    if row is None and (row := _of_words(sheet, words, top)) is None:
        if named and "time" in words.roles:
            remedy = "Add a header above it: 'name', and then 'value', the conditions or the times"
            raise InputError.at(sheet.place(named[0][0]), "the table has no header", remedy)
        return []
    rows = [row]
    for below in sheet.filled[sheet.filled.index(row) + 1 :][:4]:
        if not _continues(sheet, words, rows[-1], below, named[0][1] if named else None):
            break
        rows.append(below)
    while rows[0] > 0 and len(rows) < 6 and _is_banner(sheet, words, rows[0] - 1, rows[0], rows[-1] + 1):
        rows.insert(0, rows[0] - 1)
    return rows


def _above_names(sheet: Sheet, words: Vocabulary, top: list[int], first: int, name: int) -> int | None:
    """The header of a row per variable, which may be all numbers and may lie above rows of unknown names."""
    width = max(len(sheet.rows[row]) for row in (*top, first))
    numeric = {column for column in range(width) if is_numeric(cells_below(sheet, first, column))}
    found = None
    for row in reversed([row for row in top if row < first and not words.is_name(sheet.text(row, name))]):
        texts = sheet.texts(row)
        cells = [texts[column] for column in numeric & texts.keys() if not is_missing(texts[column])]
        is_full, has_role = 2 * len(cells) > len(numeric), bool(words.role(texts.get(name, "")))
        is_wordy = not any(map(NUMBER_LIKE.match, cells))
        if (
            cells
            and (has_role or (is_full and is_wordy))
            and (is_full or found is None or is_wordy and found == row + 1)
        ):
            return row
        found = row if is_full else found
    return found


def _of_words(sheet: Sheet, words: Vocabulary, top: list[int], is_long: bool = False) -> int | None:
    """The row with most headings that are understood, among those that head variables or values."""
    scores = {}
    for row in top:
        texts = sheet.texts(row)
        said = {column: words.read(text, "variable") for column, text in texts.items()}
        roles = {role[0] for text in texts.values() if (role := words.role(text))}
        named = [c for c, (_, labels) in said.items() if "name" in labels and "time" in words.roles]
        has_values = "name" in roles and any(not rest and "name" not in own for rest, own in said.values())
        if not any(map(is_numeral, texts.values())) and (
            has_values
            or not is_long
            and any(
                is_numeric(cells_below(sheet, row + 1, c)[:9] or ["0"] * len(roles - {"name"})) for c in named
            )
        ):
            numbers = next((r for r in top if r > row and any(map(is_numeral, sheet.rows[r]))), 0)
            scores[row] = (
                len({texts[c] for c in said if not said[c][0] or words.role(texts[c])}),
                -numbers,
                row,
            )
    return max(scores, key=scores.__getitem__, default=None)


def is_qualifier(words: Vocabulary, text: str) -> bool:
    bare = text.strip("()[]")
    return bare == "-" or not words.read(bare)[0] or bool(re.fullmatch(rf"{TIME}|[hms:]{{4,8}}", bare))


def _continues(sheet: Sheet, words: Vocabulary, above: int, row: int, name: int | None) -> bool:
    """Whether `row` holds units, `mean` and `sd`, the replicates' numbers, or a role of the columns."""
    texts, headings = sheet.texts(row), sheet.texts(above)
    others = [text for text in texts.values() if not words.role(text)]
    if texts == headings or set(others) == {"-"} or texts[min(texts)].startswith("#"):
        return False
    if (
        all(is_qualifier(words, text) for text in others)
        or words.role(texts[min(texts)])
        and not any(map(words.is_name, others))
        and (
            name is not None
            and min(texts) <= name
            or min(texts) not in headings
            or headings[min(texts)] == texts[min(texts)]
        )
    ):
        return True
    has_gaps = len({headings.get(column) for column in texts} - {None}) < len(texts)
    if name is not None:
        return has_gaps and min(texts) > name and all(split_time(t) or CLOCK.match(t) for t in others)
    is_unlabelled = min(headings) not in texts
    return is_unlabelled and (
        has_gaps
        and is_counting(others)
        or not any(NUMBER_LIKE.match(t) or is_missing(t) for t in others)
        and len(others) > 1
    )


def _is_banner(sheet: Sheet, words: Vocabulary, row: int, below: int, start: int) -> bool:
    """Whether `row` heads the columns of numbers, and is no title or line of settings."""
    texts, headings = sheet.texts(row), sheet.texts(below)
    over = {c: t for c, t in texts.items() if not words.role(t) and is_numeric(cells_below(sheet, start, c))}
    over = {c: text for c, text in over.items() if not words.role(headings.get(c, ""))}
    if not over or texts[min(texts)].startswith("#"):
        return False
    corners = [(texts[c], headings.get(c, "")) for c in texts.keys() - over.keys()]
    if corners and all(own == under or not under or is_qualifier(words, under) for own, under in corners):
        return any(words.role(own) for own, _ in corners) or len(over) > 1
    if corners:  # a row such as `Strain, WT, KO` above `Time, 0, 0`, in a table with a row per variable
        roles = [role[0] for pair in corners for text in pair if (role := words.role(text))]
        is_transposed = not any(is_numeric(cells_below(sheet, start, c)) for c in texts.keys() - over.keys())
        return (
            is_transposed
            and len(over) > 1
            and bool(set(roles) - {"name"})
            and not any(words.role(headings[c]) for c in headings if c > min(over))
        )
    return len(set(over.values())) > 1 or not words.read(over[min(over)], "variable")[0]
