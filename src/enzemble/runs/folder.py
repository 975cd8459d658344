"""A run's folder: which files in it are ours, and how one run takes the place of another.

`result.nc` is the whole run, and one rename replaces it. The other files are derived from it: the old ones
leave before that rename and the new ones arrive after it, so the folder never mixes two runs.
"""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from hashlib import file_digest
from pathlib import Path

from enzemble.errors import InputError, InputProblem, refuse
from enzemble.runs.netcdf import read_checksums
from enzemble.runs.output import check_writable, staged

RESULT, REPORT = "result.nc", "report.html"
CHECKPOINT = ".enzemble-checkpoint"
_REMEDY = "Move it, or choose another output folder"


def replaceable_files(folder: Path, wanted: Iterable[str]) -> list[str]:
    """The derived files of the run in `folder`, if any. Refuses if a `wanted` name is taken."""
    check_writable(folder, folder)
    try:
        checksums = read_checksums(folder / RESULT) if os.path.lexists(folder / RESULT) else {}
    except InputError:
        fault = "is not a readable run of enzemble, and would be overwritten"
        raise InputError(InputProblem(str(folder / RESULT), fault, _REMEDY)) from None
    present = list(folder.iterdir()) if folder.exists() else []
    ours = [
        path.name for path in present if path.name in checksums and _checksum(path) == checksums[path.name]
    ]
    refuse(
        InputProblem(str(folder / name), f"{why}, and would be overwritten", _REMEDY)
        for name in wanted
        if name not in ours and os.path.lexists(folder / name)
        for why in ["was changed after the run wrote it" if name in checksums else "is not part of a run"]
    )
    return ours


def replace_run(folder: Path, result: bytes, derived: Mapping[str, bytes]) -> None:
    old = replaceable_files(folder, derived)
    # Ctrl-C reaches only the main thread, which then waits for the renames to finish.
    with staged(folder, {RESULT: result, **derived}) as staging, ThreadPoolExecutor(1) as thread:
        thread.submit(_swap, folder, staging, old, list(derived)).result()


def _swap(folder: Path, staging: Path, old: list[str], new: list[str]) -> None:
    retired = staging / "retired"
    retired.mkdir()
    try:
        for name in old:
            (folder / name).replace(retired / name)
        (staging / RESULT).replace(folder / RESULT)
    except OSError:  # such as a table that is open in Excel
        for path in retired.iterdir():
            path.replace(folder / path.name)
        raise
    for name in new:
        (staging / name).replace(folder / name)


def _checksum(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
