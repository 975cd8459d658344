"""Numbers as labs write them: either decimal mark, grouped digits, and words for a missing value."""

import re
from collections.abc import Callable, Iterable
from math import isfinite, isnan

from enzemble.errors import shown

# These may also mean that there was none.
UNDETECTED = frozenset(("nd", "n/d", "n.d.", "n.d", "n. d.", "not detected", "none", "-", "--", "–", "—"))
MISSING = UNDETECTED | {"", ".", "?", "na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "nan", "null", "missing"}
MISSING |= {"nm", "n.m.", "not determined", "not measured"}
NO_RESULT, HIDDEN = "#FORMULA!", "#HIDDEN!"
ERROR = re.compile(r"#[A-Z/0]+[!?]|Err:\d+|####+")
NUMBER_LIKE = re.compile(
    rf"(?:[<>]=?|[≤≥~])?\s*[-+−–]?[.,]?\d[\d.,\s'’]*+([eE][-+−]?\d+\s*)?($|[±%(*]|\+/?-|\S?M\b|\S?mol)"
    rf"|{ERROR.pattern}|< ?L"
)
_SPACES = " \u00a0\u202f\u2009'’"
_SPELLINGS = {
    mark: re.compile(
        rf"[+\-−–]?(?:(?:[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{3}})++|[0-9]++)(?:[{mark}][0-9]*+)?|[{mark}][0-9]++)"
        r"(?:[eE][+\-−]?[0-9]++)?"
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans({mark: ".", "−": "-", "–": "-", **dict.fromkeys(group + _SPACES)})
    for mark, group in (".,", ",.")
}
_BEYOND_DOUBT = re.compile(r"(?!-?[1-9][0-9]{0,2}\.[0-9]{3}$)-?[0-9]{1,30}(\.[0-9]*)?")


def is_numeral(cell: str | float) -> bool:
    if isinstance(cell, float):
        return not isnan(cell)
    return any(form.fullmatch(cell) for form in _SPELLINGS.values())


def is_numeric(cells: list[str]) -> bool:
    return 3 * sum(bool(NUMBER_LIKE.match(cell)) for cell in cells[:100]) >= max(len(cells[:100]), 1)


def is_missing(cell: str | float) -> bool:
    return isnan(cell) if isinstance(cell, float) else cell.lower() in MISSING


def decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """The marks that some cell can only be using for decimals: `0,5` tells, and `1,500` does not."""
    numbers = {
        part for cell in set(cells) if NUMBER_LIKE.match(cell) for part in re.findall(r"[\d.,]+", cell)
    }
    fitting = ([mark for mark, form in _SPELLINGS.items() if form.fullmatch(part)] for part in numbers)
    return frozenset(marks[0] for marks in fitting if len(marks) == 1)


def refuse_error(cell: str) -> None:
    if cell == NO_RESULT:
        raise ValueError("the formula has no stored result", "Open the file in a spreadsheet and save it")
    if cell == HIDDEN:
        raise ValueError("the cell is hidden or struck out", "Show it plainly to use it, or delete it")
    if ERROR.fullmatch(cell):
        raise ValueError(f"{shown(cell)} is a spreadsheet's error", "Mend the formula, or empty the cell")


def parse_number(cell: str | float, marks: Callable[[], frozenset[str]]) -> float | None:
    """A cell's number, given its sheet's decimal `marks`. `ValueError` holds a fault and its remedy."""
    if isinstance(cell, str) and _BEYOND_DOUBT.fullmatch(cell):
        return float(cell)
    if is_missing(cell):
        return None
    value = cell if isinstance(cell, float) else _from_text(cell, marks)
    if not isfinite(value):
        raise ValueError(f"{shown(cell)} is not finite", "Give a number, or leave the cell empty")
    return value


def _from_text(cell: str, marks: Callable[[], frozenset[str]]) -> float:
    readings = {
        mark: float(cell.translate(_PLAIN[mark])) for mark, form in _SPELLINGS.items() if form.fullmatch(cell)
    }
    if len(set(readings.values())) == 1:
        return readings.popitem()[1]
    if not readings:
        refuse_error(cell)
        if re.match(r"[<>≤≥]|(bdl|lod|loq|blq)$", cell, re.IGNORECASE):
            remedy = "Give a number; a measurement may also be written with its limit, as in <0.05"
            raise ValueError(f"{shown(cell)} is a limit, not a value", remedy)
        raise ValueError(
            f"{shown(cell)} is not a number", "Write it like 1.5 or 1.5 ± 0.1, or leave it empty"
        )
    # A point needs no proof that it marks decimals, but any sign of the other convention casts doubt on it.
    if "." in cell and "," not in marks():
        return readings["."]
    if len(marks()) == 1 and "," in cell:
        return readings[next(iter(marks()))]
    low, high = sorted(readings.values(), key=abs)
    remedy = f"Write {high:g}, or {low:.4f}: use one decimal mark throughout, and group no digits"
    raise ValueError(f"{shown(cell)} could be {low:g} or {high:g}", remedy)
