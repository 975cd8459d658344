"""Writing files whole or not at all, and refusing a path before any work is done for it."""

import csv
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from pathlib import Path
from uuid import uuid4

import pandas as pd
from filelock import SoftFileLock, Timeout

from enzemble.errors import InputError, InputProblem, refuse

PathLike = str | os.PathLike[str]
TABLE_SUFFIXES, PAGE_SUFFIXES = (".csv", ".tsv"), (".html",)
LOCK = ".enzemble-lock"
LEDGER = ".enzemble-written"  # a line for each file that `replace_file` wrote in this folder
LOCK_SECONDS = 60
_STAGING = ".enzemble-unfinished-"
_ABANDONED_AFTER = 3600  # seconds; a younger staging folder may belong to a command that is still writing
# What a spreadsheet runs, after OWASP's "CSV injection": a cell that starts so, or text that it may split into one.
_FORMULA = re.compile(r"^(?='*(?:\s*[=+\-@]|[\t\r]))")
_SPLITS = re.compile(r"\r|[\t;,]\s*[=+\-@]")


def csv_bytes(rows: pd.DataFrame, separator: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which our reader removes."""
    cells, headings = rows.copy(deep=False), list(map(str, rows.columns))
    texts = set(headings)
    for name, column in rows.items():
        if column.dtype.kind == "b":
            cells[name] = column.map({True: "true", False: "false"})
        elif column.dtype.kind == "O":
            own = {text for text in column.unique() if isinstance(text, str)}
            texts |= own
            if any(map(_FORMULA.match, own)):
                cells[name] = column.astype(object).replace(_FORMULA, "'", regex=True)
    return cells.to_csv(
        index=False,
        header=[_FORMULA.sub("'", heading) for heading in headings],
        sep=separator,
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if any(map(_SPLITS.search, texts)) else csv.QUOTE_MINIMAL,
    ).encode()


def with_caution(rows: pd.DataFrame, labels: Iterable[str]) -> pd.DataFrame:
    """`rows` as a file should hold them: any doubt is on every row, so that no excerpt loses it."""
    caution = "; ".join(dict.fromkeys(labels))
    return rows.assign(caution=caution) if caution else rows


def checksum(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def check_writable(folder: Path, place: PathLike) -> None:
    """Refuse unless files can be made in `folder`, which need not exist yet. Nothing is left behind."""
    try:
        existing = next(path for path in (folder, *folder.parents) if path.exists() or path.is_symlink())
        if not existing.is_dir():
            raise InputError.at(str(place), f"{existing} is not a folder", "Choose another output path")
        with _scratch(existing) as trial:
            for part in folder.relative_to(existing).parts:
                (trial / part).mkdir(exist_ok=True)
    except OSError as error:
        fault = f"cannot be written ({error.strerror})"
        raise InputError.at(str(place), fault, "Choose another output path") from None


def check_file_path(path: PathLike, suffixes: Sequence[str], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that `replace_file` could not use, or that is one of the `inputs`."""
    if Path(path).suffix.lower() not in suffixes:
        fault = f"is not the name of a {suffixes[0][1:].upper()} file".replace("a HTML", "an HTML")
        raise InputError.at(str(path), fault, f"End it in {' or '.join(suffixes)}")
    target = Path(os.path.realpath(path))
    check_writable(target.parent if os.path.lexists(target) else target, path)
    if target.exists() and any(str(target) == os.path.realpath(other) for other in inputs):
        raise InputError.at(str(path), "is an input, and would be overwritten", "Choose another name")
    _refuse_unless_ours(target, path)


def replace_file(path: PathLike, content: bytes) -> None:
    """Write a file, over nothing but one that was written here under this name and has not changed since."""
    target = Path(path).resolve()
    with staged(target.parent, {target.name: content}) as staging, locked(target.parent):
        _refuse_unless_ours(target, path)
        # The ledger comes first, so that it knows whichever file a crash leaves.
        if (entry := _entry(target.name, sha256(content).hexdigest())) not in _ledger(target.parent):
            with (target.parent / LEDGER).open("ab") as ledger:
                ledger.write(entry + b"\n")
        (staging / target.name).replace(target)


def write_table(rows: pd.DataFrame, path: PathLike) -> None:
    replace_file(path, csv_bytes(rows, "\t" if Path(path).suffix.lower() == ".tsv" else ","))


def _refuse_unless_ours(target: Path, place: PathLike) -> None:
    if not target.exists():
        return
    if not target.is_file():
        raise InputError.at(str(place), "is not a plain file", "Choose another output path")
    if target.stat().st_size and _entry(target.name, checksum(target)) not in _ledger(target.parent):
        fault = "is not an unchanged result that was saved under this name, and would be overwritten"
        raise InputError.at(str(place), fault, "Move or delete it, or choose another name")


def _entry(name: str, digest: str | None) -> bytes:
    return sha256(os.fsencode(f"{digest} {name}")).hexdigest().encode()


def _ledger(folder: Path) -> bytes:
    return (folder / LEDGER).read_bytes() if (folder / LEDGER).is_file() else b""


def write_new_files(folder: PathLike, contents: Mapping[str, bytes]) -> list[Path]:
    """Add files to `folder`. If one exists with other content, none is written."""
    folder = Path(folder)
    check_writable(folder, folder)
    paths = [folder / name for name in contents]
    with staged(folder, contents) as staging, locked(folder):
        refuse(
            InputProblem(
                str(path), "already exists, and would be overwritten", "Move it, or choose another folder"
            )
            for path in paths
            if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == contents[path.name])
        )
        for path in paths:
            (staging / path.name).replace(path)
    return paths


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for any other save in `folder`. A marker file works on network drives, which often refuse flock."""
    try:
        with SoftFileLock(folder / LOCK, timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise TimeoutError(
            f"another command is saving in {folder}. If none is, delete {folder / LOCK}."
        ) from None


@contextmanager
def staged(folder: Path, contents: Mapping[str, bytes]) -> Iterator[Path]:
    """A hidden folder inside `folder` that holds `contents` on disk, ready to be renamed into place."""
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob(f"{_STAGING}*"):
        with suppress(FileNotFoundError):  # its own command has just removed it
            if time.time() - earlier.lstat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(earlier, ignore_errors=True)
    with _scratch(folder) as staging:
        for name, content in contents.items():
            with (staging / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        yield staging


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    # On Windows, mkdtemp retries almost for ever where it is denied, and its files stay private once moved out.
    (path := folder / f"{_STAGING}{uuid4().hex[:12]}").mkdir()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
