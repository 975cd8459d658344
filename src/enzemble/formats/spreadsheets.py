"""A spreadsheet's cells as its user sees them.

Calamine reads values, times and errors. What it does not report is looked up in the file: formats, hidden
cells, formulas without a result, an .ods file's merged ranges, and a sheet's extent, which it would fill.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import time
from functools import cache, partial
from typing import Any
from xml.etree.ElementTree import fromstring

from enzemble.errors import InputError
from enzemble.formats.files import MEGABYTE
from enzemble.formats.numerals import HIDDEN, NO_RESULT, NUMBER_LIKE

MAX_CELLS, MAX_COLUMNS = 2_000_000, 10_000
MAX_UNPACKED = 50 * MEGABYTE
TRIM = "Delete the rows and columns that the model does not need"

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as (row, column)
Grid = tuple[list[list[Any]], list[Range]]

_PERCENT, _OF_THE_DAY = "{}%", "{} AM/PM"
_FORMAT = re.compile(r'((?:"[^"]*"|\\.|[^0#"\\])*?)(?:General|[0#][0#?.,]*(?:[Ee][-+]0+)?)(.*)')
_CELL = rb"""<(?:\w++:)?c\s(?=[^<>]{0,200}?\br=["']([A-Za-z]{1,8})(\d{1,12})["'])"""
_ODS_PART = re.compile(
    rb"<table:(table|table-row|table-column|(?:covered-)?table-cell)(?=[\s/>])([^<>]*+)>"
    rb"(\s*+<text:p>[\d:]++\W{0,3}[AP]M)?"
)


class TooLarge(InputError):
    """A sheet past a limit, which matters only if that sheet is needed."""


@dataclass
class _Survey:
    """`marks` holds how a number is shown, as in `{} µM`, or the error (from #) that stands in its place."""

    cells: int = 0
    marks: dict[tuple[int, int], str] = field(default_factory=dict)
    merges: list[Range] = field(default_factory=list)


def check_cells(count: int, place: str) -> None:
    if count > MAX_CELLS:
        raise TooLarge.at(place, f"spans more than {MAX_CELLS:,} cells", TRIM)


def open_spreadsheet(content: bytes, source: str) -> dict[str, Callable[[], Grid]]:
    """What reads each sheet, by its name. Only the sheets that are read count towards the limits."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    cells = unpacked = 0

    def unpack(*names: str) -> list[bytes]:
        nonlocal unpacked
        assert archive
        size = sum(archive.getinfo(name).file_size for name in names)
        if unpacked + size > MAX_UNPACKED:
            raise TooLarge.at(source, f"unpacks to more than {MAX_UNPACKED // MEGABYTE} MB", TRIM)
        unpacked += size
        return [archive.read(name) for name in names]

    def read(index: int) -> Grid:
        nonlocal cells
        with _readable(source):
            found = survey(index)
            check_cells(cells + found.cells, f"{source}: sheet {book.sheet_names[index]}")
            cells += found.cells
            sheet = book.get_sheet_by_index(index, load_merged_cells=not is_ods)
            rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            if book.sheets_metadata[index].visible != SheetVisibleEnum.Visible:
                found.marks = {(row, c): HIDDEN for row, own in enumerate(rows) for c in range(len(own))}
            for (row, column), mark in found.marks.items():
                rows += [[] for _ in range(row + 1 - len(rows))]
                rows[row] += [""] * (column + 1 - len(rows[row]))
                rows[row][column] = _marked(rows[row][column], mark)
            return rows, found.merges if is_ods else sheet.merged_cell_ranges

    with _readable(source):
        survey: Callable[[int], _Survey]
        archive = zipfile.ZipFile(io.BytesIO(content)) if content[:2] == b"PK" else None
        if is_ods := bool(archive and "content.xml" in archive.namelist()):
            surveys = _ods(unpack("content.xml")[0], source)  # its sheets can only be unpacked together
            survey = surveys.__getitem__
        else:
            survey = _xlsx(archive.namelist(), unpack) if archive else _xls(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {name: partial(read, index) for index, name in enumerate(book.sheet_names)}


def _marked(value: Any, mark: str) -> Any:
    if mark[0] == "#":  # hidden text still labels the numbers
        return mark if mark != HIDDEN or NUMBER_LIKE.match(str(value)) else value
    if type(value) in (int, float):  # the last 0 rules out 1.250 as 1250
        text = f"{value * (100 if mark == _PERCENT else 1):.15g}"
        return mark.replace("{}", re.sub(r"\.\d{3}$", r"\g<0>0", text))
    return f"{value:%I:%M:%S} {'AP'[value.hour // 12]}M" if isinstance(value, time) else value


@contextmanager
def _readable(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # four libraries, each with errors of its own for a damaged file
        remedy = "Open it in a spreadsheet program and save it as .xlsx, without a password"
        raise InputError.at(source, f"not a readable spreadsheet ({error})", remedy) from None


def _shown(code: str) -> str:
    """How a format such as `0.0%`, `"<"0.0` or `0 "µM"` shows a number, if it adds words or a limit."""
    if "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", code):
        return _PERCENT
    if re.search("(?i)AM/PM|A/P", code):
        return _OF_THE_DAY
    if not (parts := _FORMAT.fullmatch(re.sub(r"\[[^\]]*\]|[_*].", "", code[:200].partition(";")[0]))):
        return ""
    before, after = (re.sub(r'["\\]', "", part).strip() for part in parts.groups())
    return f"{before} {{}} {after}".strip() if re.search(r"[^\W\d]|[<>≤≥%]", before + after) else ""


def _xlsx(names: list[str], unpack: Callable[..., list[bytes]]) -> Callable[[int], _Survey]:
    shared = [name for name in names if re.search(r"(?i)(workbook|styles|strings)\.xml(\.rels)?$", name)]
    parts = {name.lower().rpartition("/")[2]: xml for name, xml in zip(shared, unpack(*shared), strict=True)}
    styles = fromstring(parts.get("styles.xml", b"<none/>"))
    codes = {"9": "0%", "10": "0.00%", "18": "AM/PM", "19": "AM/PM"}  # built in: ECMA-376, 18.8.30
    codes |= {f.get("numFmtId", ""): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
    strikes = (font.find("{*}strike") for font in styles.iterfind("{*}fonts/*"))
    struck = {str(i) for i, s in enumerate(strikes) if s is not None and s.get("val") not in ("0", "false")}
    forms = [
        HIDDEN if xf.get("fontId") in struck else _shown(codes.get(xf.get("numFmtId", ""), ""))
        for xf in styles.iterfind("{*}cellXfs/*")
    ]
    marked = "|".join(str(style) for style, form in enumerate(forms) if form).encode()
    targets = {link.get("Id"): link.get("Target", "") for link in fromstring(parts["workbook.xml.rels"])}
    sheets = fromstring(parts["workbook.xml"]).iterfind("{*}sheets/*")
    paths = [next(targets[text] for key, text in sheet.items() if key.endswith("}id")) for sheet in sheets]
    # A program that cannot calculate stores 0, and asks the spreadsheet to calculate on opening.
    blank = b"0?" if re.search(rb"fullCalcOnLoad=.(1|true)", parts["workbook.xml"]) else b""
    formula = rb"(?![^<>]*t=.str)[^<>/]*+><(?:\w+:)?f\b[^<>]*+>(?:[^<>]*+</[\w:]+>)?"
    formula += rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>" + blank + rb"</[\w:]+>)?</(?:\w+:)?c>"

    def column(letters: bytes) -> int:
        return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1

    def survey(index: int) -> _Survey:
        [xml] = unpack(paths[index][1:] if paths[index][0] == "/" else f"xl/{paths[index]}")
        filled = re.findall(_CELL + rb"[^<>/]{0,200}+>", xml)
        width = max(map(column, {letters for letters, _ in filled}), default=0) + 1
        found = _Survey(width * max((int(row) for _, row in filled), default=0))
        styled = _CELL + rb"""(?=[^<>]*\bs=["'](%b)["'])[^<>/]*+>""" % marked
        for letters, row, style in re.findall(styled, xml) if marked else ():
            found.marks[int(row) - 1, column(letters)] = forms[int(style)]
        for letters, row in re.findall(_CELL + formula, xml) if re.search(rb"[<:]f[ >]", xml) else ():
            found.marks[int(row) - 1, column(letters)] = NO_RESULT
        hidden = rb"""<(?:\w++:)?%b\s(?=[^<>]*?\bhidden=["'][1t])""" + rb"(?=[^<>]*?\b%b=.(\d{1,9}))" * 2
        rows = {first for first, _ in re.findall(hidden % (b"row", b"r", b"r"), xml)}
        spans = [range(int(a) - 1, int(b)) for a, b in re.findall(hidden % (b"col", b"min", b"max"), xml)]
        is_hidden = cache(lambda letters: any(column(letters) in span for span in spans))
        found.marks |= {(int(r) - 1, column(c)): HIDDEN for c, r in filled if r in rows or is_hidden(c)}
        if marked and not filled and re.search(rb"[<:]v>", xml):
            raise ValueError("its formatted cells have no addresses")
        return found

    return survey


def _xls(content: bytes) -> Callable[[int], _Survey]:
    from xlrd import open_workbook

    book = open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO())
    fonts, codes = book.font_list, book.format_map
    forms = [
        HIDDEN if fonts[xf.font_index].struck_out else _shown(codes[xf.format_key].format_str or "")
        for xf in book.xf_list
    ]

    def survey(index: int) -> _Survey:
        sheet = book.sheet_by_index(index)
        cells = [(r, c) for r in range(sheet.nrows) for c, x in enumerate(sheet.row_values(r)) if x != ""]
        rows, columns = ({i for i in at if at[i].hidden} for at in (sheet.rowinfo_map, sheet.colinfo_map))
        marks = {cell: mark for cell in cells if (mark := forms[sheet.cell_xf_index(*cell)])}
        marks |= {(row, c): HIDDEN for row, c in cells if row in rows or c in columns}
        return _Survey((cells[-1][0] + 1) * sheet.ncols if cells else 0, marks)

    return survey


def _ods(xml: bytes, source: str) -> list[_Survey]:
    def count(attribute: bytes) -> int:
        found = attribute in keys and re.search(attribute + rb"""=["'](\d{1,18})""", keys)
        return int(found[1]) if found else 1

    surveys: list[_Survey] = []
    rows, column, width, before = range(0), 0, 0, 0
    hidden, is_row_hidden = set[int](), False
    styles = re.findall(rb'<style:style [^<>]*?style:name=("\w+")((?:[^<]++|<(?!/?style:style\b))*+)', xml)
    struck = {name for name, style in styles if re.search(b'through-style="(?!none)', style)}
    for part in _ODS_PART.finditer(xml):
        tag, keys, clock = part.groups()
        is_hidden = b'visibility="collapse' in keys or b'visibility="filter' in keys
        if tag == b"table":
            rows, column, width, hidden = range(0), 0, 0, set()
            before = sum(survey.cells for survey in surveys)
            surveys.append(_Survey())
        elif tag == b"table-row":
            rows, column, is_row_hidden = range(rows.stop, rows.stop + count(b"-repeated")), 0, is_hidden
        else:
            columns = range(column, column := column + count(b"-repeated"))
            hidden.update(range(columns.start, min(column, MAX_COLUMNS)) if is_hidden else ())
            if b"value" not in keys and b"formula" not in keys:
                continue
            found, width = surveys[-1], max(width, column)
            found.cells = rows.stop * width
            check_cells(before + found.cells, source)
            signs = {
                HIDDEN: is_row_hidden or (struck and struck.intersection(re.findall(rb'"\w+"', keys))),
                "#ERROR!": b'type="error"' in keys,
                _PERCENT: b'type="percentage"' in keys,
                _OF_THE_DAY: clock,
                NO_RESULT: b"value" not in keys and keys.endswith(b"/"),
            }
            mark = next(filter(signs.get, signs), "")
            marked = columns if mark else hidden.intersection(columns)
            found.marks |= {(row, c): HIDDEN if c in hidden else mark for c in marked for row in rows}
            if b"-spanned" in keys:
                last = rows[0] + count(b"rows-spanned") - 1, columns[0] + count(b"columns-spanned") - 1
                found.merges.append(((rows[0], columns[0]), last))
    return surveys
