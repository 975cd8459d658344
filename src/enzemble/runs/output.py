"""Writing files whole or not at all, and refusing a path before any work is done for it."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from enzemble.errors import InputError, InputProblem, refuse

PathLike = str | os.PathLike[str]
_STAGING = ".enzemble-unfinished-"
# The headings by which a summary, a table of draws and a design are known.
_ANSWER = re.compile(rb"median[,\t]\w*lower[,\t]\w*upper\b|\bdraw[,\t]value\b|[,\t]information\b")
_ABANDONED_AFTER = 3600  # seconds; a younger staging folder may belong to a command that is still writing


def csv_bytes(rows: pd.DataFrame, separator: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which our reader removes."""
    words = {
        name: column.replace(r"^(?='*[=+\-@\t\r])", "'", regex=True)
        for name, column in rows.items()
        if column.dtype.kind == "O"
    }
    flags = {
        name: column.map({True: "true", False: "false"})
        for name, column in rows.items()
        if column.dtype.kind == "b"
    }
    return rows.assign(**words, **flags).to_csv(index=False, sep=separator, lineterminator="\n").encode()


def check_writable(folder: Path, place: PathLike) -> None:
    """Refuse unless files can be made in `folder`, which need not exist yet. Nothing is left behind."""
    try:
        existing = next(path for path in (folder, *folder.parents) if path.exists() or path.is_symlink())
        if not existing.is_dir():
            raise InputError(
                InputProblem(str(place), f"{existing} is not a folder", "Choose another output path")
            )
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=existing) as trial:
            for part in folder.relative_to(existing).parts:
                Path(trial, part).mkdir(exist_ok=True)
    except OSError as error:
        fault = f"cannot be written ({error.strerror})"
        raise InputError(InputProblem(str(place), fault, "Choose another output path")) from None


def check_table_path(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that `write_table` could not use, or that holds anything but an earlier answer."""
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(InputProblem(str(path), "is not the name of a CSV file", "End it in .csv or .tsv"))
    target = Path(os.path.realpath(path))
    check_writable(target.parent if os.path.lexists(target) else target, path)
    if target.exists() and not target.is_file():
        raise InputError(InputProblem(str(path), "is not a plain file", "Choose another output path"))
    if target.exists() and any(
        os.path.lexists(other) and target == Path(other).resolve() for other in inputs
    ):
        raise InputError(
            InputProblem(str(path), "is an input, and would be overwritten", "Choose another name")
        )
    if target.exists() and not _is_answer(target):
        fault = "is not a result of enzemble, and would be overwritten"
        raise InputError(InputProblem(str(path), fault, "Move it, or choose another name"))


def _is_answer(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(10_000)
    return not header or bool(_ANSWER.search(header))


def write_table(rows: pd.DataFrame, path: PathLike) -> None:
    target = Path(path).resolve()
    content = csv_bytes(rows, "\t" if Path(path).suffix.lower() == ".tsv" else ",")
    with staged(target.parent, {target.name: content}) as staging:
        (staging / target.name).replace(target)


def write_new_files(folder: PathLike, contents: Mapping[str, bytes]) -> list[Path]:
    """Add files to `folder`. If one exists with other content, none is written."""
    folder = Path(folder)
    check_writable(folder, folder)
    paths = [folder / name for name in contents]
    refuse(
        InputProblem(
            str(path), "already exists, and would be overwritten", "Move it, or choose another folder"
        )
        for path in paths
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == contents[path.name])
    )
    with staged(folder, contents) as staging:
        for path in paths:
            (staging / path.name).replace(path)
    return paths


@contextmanager
def staged(folder: Path, contents: Mapping[str, bytes]) -> Iterator[Path]:
    """A hidden folder inside `folder` that holds `contents` on disk, ready to be renamed into place."""
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob(f"{_STAGING}*"):
        if time.time() - earlier.lstat().st_mtime > _ABANDONED_AFTER:
            shutil.rmtree(earlier, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as name:
        for file_name, content in contents.items():
            with Path(name, file_name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        yield Path(name)
