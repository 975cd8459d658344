"""Opening a user's file, within a limit on its size."""

from pathlib import Path

from enzemble.errors import InputError

MEGABYTE = 1_000_000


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
    return decoded(read_bytes(path, limit), path)


def decoded(content: bytes, path: Path) -> str:
    """UTF-16 goes by its byte order mark. Latin-1 takes the five bytes that Windows-1252 leaves undefined."""
    from bs4.dammit import UnicodeDammit

    return (
        UnicodeDammit(content or b" ", user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup
        or ""
    )
