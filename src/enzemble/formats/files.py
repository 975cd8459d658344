"""Opening a user's file, within a limit on its size."""

import codecs
from contextlib import suppress
from pathlib import Path

from enzemble.errors import InputError

MEGABYTE = 1_000_000
_MARKS = {  # the longer first, since UTF-32's begins as UTF-16's does
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError.at(str(path), f"cannot be read ({error.strerror})", "Check the path") from None
    if len(content) > limit:
        fault = f"larger than the limit of {limit / MEGABYTE:g} MB"
        raise InputError.at(str(path), fault, "Check that it is the right file, or split it")
    return content


def read_text(path: Path, limit: int) -> str:
    return decoded(read_bytes(path, limit))


def decoded(content: bytes) -> str:
    """UTF-16 and 32 go by their byte order mark. Latin-1 takes the five bytes that Windows-1252 leaves undefined."""
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    for encoding in (_MARKS.get(mark, "utf-8"), "windows-1252"):
        with suppress(UnicodeDecodeError):
            return content[len(mark) :].decode(encoding)
    return content[len(mark) :].decode("latin-1")
