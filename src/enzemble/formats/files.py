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
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError.at(f"{path}: line {line}", "not UTF-8 text", "Save the file as UTF-8") from None
