"""Refusing a small spreadsheet file that would unpack into a huge one."""

import io
import re
import zipfile
import zlib

from enzemble.errors import InputError
from enzemble.formats.files import MEGABYTE

MAX_CELLS = 2_000_000
MAX_UNPACKED = 50 * MEGABYTE
TOO_MANY_CELLS = (
    f"spans more than {MAX_CELLS:,} cells",
    "Delete the rows and columns that the model does not need",
)

_FILLED_CELL = re.compile(
    rb"""<(?:\w++:)?c\s[^<>]{0,200}?\br=["']([A-Za-z]++)(\d{1,12})["'][^<>/]{0,200}+>"""
)
_ODS_PART = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^<>]*+)>")
_ODS_REPEATS = re.compile(rb"""-repeated=["'](\d{1,18})""")


def check_size(content: bytes, source: str) -> None:
    """The reader fills each sheet's whole rectangle, so one far-off cell could take all memory."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = [part for part in archive.infolist() if part.filename.lower().endswith((".xml", ".rels"))]
            if sum(part.file_size for part in parts) > MAX_UNPACKED:
                fault = f"unpacks to more than {MAX_UNPACKED // MEGABYTE} MB"
                raise InputError.at(source, fault, TOO_MANY_CELLS[1])
            cells = sum(
                (_ods_cells if part.filename == "content.xml" else _xlsx_cells)(archive.read(part))
                for part in parts
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError.at(source, f"the file is damaged ({error})", "Save it again") from None
    if cells > MAX_CELLS:
        raise InputError.at(source, *TOO_MANY_CELLS)


def _xlsx_cells(xml: bytes) -> int:
    cells = _FILLED_CELL.findall(xml)
    if not cells:
        return 0
    letters = max({letters.upper() for letters, _ in cells}, key=lambda letters: (len(letters), letters))
    width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters[:8])))
    return width * max(int(row) for _, row in cells)


def _ods_cells(xml: bytes) -> int:
    total = rows = columns = height = width = 0
    for part in _ODS_PART.finditer(xml):
        repeats = int(found[1]) if (found := _ODS_REPEATS.search(part[2])) else 1
        if part[1] == b"table":
            total, rows, height, width = total + height * width, 0, 0, 0
        elif part[1] == b"table-row":
            rows, columns = rows + repeats, 0
        else:
            columns += repeats
            if b"value" in part[2]:
                height, width = rows, max(width, columns)
    return total + height * width
