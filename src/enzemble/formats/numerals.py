"""Numbers as labs write them: either decimal mark, grouped digits, and words for a missing value."""

import re
from collections.abc import Iterable
from math import isfinite, isnan

from enzemble.errors import shown

MISSING = frozenset(
    (
        "",
        "-",
        "--",
        "–",
        "—",
        ".",
        "?",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "#n/a",
        "<na>",
        "nan",
        "none",
        "null",
        "missing",
    )
    + ("nd", "n/d", "n.d.", "n.d", "n. d.", "nm", "n.m.", "not determined", "not detected", "not measured")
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


def is_numeral(cell: str | float) -> bool:
    return (
        not isnan(cell)
        if isinstance(cell, float)
        else any(form.fullmatch(cell) for form in _SPELLINGS.values())
    )


def is_missing(cell: str | float) -> bool:
    return isnan(cell) if isinstance(cell, float) else cell.lower() in MISSING


def decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """The marks that some cell can only be using for decimals: `0,5` tells, and `1,500` does not."""
    marks = set()
    for cell in set(cells):
        if len(fitting := [mark for mark, form in _SPELLINGS.items() if form.fullmatch(cell)]) == 1:
            marks.update(fitting)
    return frozenset(marks)


def parse_number(cell: str | float, marks: frozenset[str]) -> float | None:
    """A cell's number, given its sheet's decimal `marks`. `ValueError` holds a fault and its remedy."""
    if is_missing(cell):
        return None
    value = cell if isinstance(cell, float) else _from_text(cell, marks)
    if not isfinite(value):
        raise ValueError(f"{shown(cell)} is not finite", "Give a number, or leave the cell empty")
    return value


def _from_text(cell: str, marks: frozenset[str]) -> float:
    readings = {
        mark: float(cell.translate(_PLAIN[mark])) for mark, form in _SPELLINGS.items() if form.fullmatch(cell)
    }
    if len(set(readings.values())) == 1:
        return readings.popitem()[1]
    if not readings:
        if re.match(r"[<>≤≥]|(bdl|lod|loq|blq)$", cell, re.IGNORECASE):
            raise ValueError(
                f"{shown(cell)} is a limit, not a value",
                "Give half the limit with as large an sd, or nothing",
            )
        raise ValueError(f"{shown(cell)} is not a number", "Give a plain number, or leave the cell empty")
    # A point needs no proof that it marks decimals, but any sign of the other convention casts doubt on it.
    if "." in cell and "," not in marks:
        return readings["."]
    if len(marks) == 1 and ("," in cell):
        return readings[next(iter(marks))]
    low, high = sorted(readings.values(), key=abs)
    raise ValueError(
        f"{shown(cell)} could be {low:g} or {high:g}", "Use one decimal mark throughout, and group no digits"
    )
