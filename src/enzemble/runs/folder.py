"""A run's folder: which files in it are ours, and how one run takes the place of another.

`result.nc` is the whole run, and one rename replaces it. The other files are derived from it: the old ones
leave before that rename and the new ones arrive after it, so the folder never mixes two runs.
"""

import os
import shutil
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

from enzemble.errors import InputError, InputProblem, refuse
from enzemble.runs.netcdf import read_checksums, read_netcdf, to_netcdf
from enzemble.runs.output import check_writable, checksum, locked, staged
from enzemble.runs.results import Results

RESULT, REPORT, MEASUREMENTS = "result.nc", "report.html", "measurements.csv"
CHECKPOINT = ".enzemble-checkpoint"
FITS = ("fit", "compare", "discover")  # the kinds of run that hold a posterior; `update` makes a fit
FINGERPRINT = "fingerprint"  # the setting that stands for a run's inputs and release
_REMEDY = "Move it, or choose another output folder"


def check_replaceable(folder: Path, kind: str, wanted: Iterable[str]) -> None:
    """Refuse unless a run of `kind`, with files of the `wanted` names, may take the place of what is there."""
    check_writable(folder, folder)
    if folder.exists():
        with locked(folder):
            _own_files(folder, _earlier_run(folder, kind)[1], wanted)


def replace_run(folder: Path, results: Results, derived: Mapping[str, bytes]) -> None:
    check_writable(folder, folder)
    checksums = {name: sha256(content).hexdigest() for name, content in derived.items()}
    with staged(folder, {RESULT: to_netcdf(results, checksums), **derived}) as staging, locked(folder):
        earlier, earlier_checksums = _earlier_run(folder, results.kind)
        if earlier and _is_finished(earlier) and not _is_finished(results):
            raise FileExistsError(
                f"stopped early, so nothing was saved. {folder} still holds its earlier run."
            )
        old = _own_files(folder, earlier_checksums, derived)
        # Ctrl-C reaches only the main thread, which then waits for the renames to finish.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_swap, folder, staging, old, list(derived)).result()
        # A run that is only saved again says nothing of the fit that the checkpoint belongs to.
        is_new = checksums != earlier_checksums
        if results.kind in FITS and _is_finished(results) and is_new:
            shutil.rmtree(folder / CHECKPOINT, ignore_errors=True)


def finished_run(folder: Path, fingerprint: str) -> Results | None:
    """The run in `folder`, if it is finished, has that `fingerprint`, and no other has been begun there since."""
    if any((folder / CHECKPOINT).glob("*.npz")) or not (folder / RESULT).is_file():
        return None
    try:
        run = read_netcdf(folder / RESULT)
    except InputError:
        return None
    return run if _is_finished(run) and run.settings.get(FINGERPRINT) == fingerprint else None


def _is_finished(results: Results) -> bool:
    return not (results.unfinished or results.diagnostics.get("interrupted"))


def _earlier_run(folder: Path, kind: str) -> tuple[Results | None, dict[str, str]]:
    """The run in `folder`, which one of `kind` may replace, and the checksums of its derived files."""
    if not os.path.lexists(folder / RESULT):
        return None, {}
    try:
        earlier, checksums = read_netcdf(folder / RESULT), read_checksums(folder / RESULT)
    except InputError:
        fault = "is not a readable run of enzemble, and would be overwritten"
        raise InputError.at(str(folder / RESULT), fault, _REMEDY) from None
    if earlier.kind in FITS and kind != earlier.kind:
        fault = f"holds a run of `{earlier.kind}`, which would be overwritten by one of `{kind}`"
        raise InputError.at(str(folder), fault, "Choose another output folder, or delete this one")
    return earlier, checksums


def _own_files(folder: Path, checksums: Mapping[str, str], wanted: Iterable[str]) -> list[str]:
    """The files that are as the earlier run wrote them. Refuses if another has a `wanted` name."""
    ours = [
        path.name
        for path in folder.iterdir()
        if path.name in checksums and checksum(path) == checksums[path.name]
    ]
    refuse(
        InputProblem(str(folder / name), f"{why}, and would be overwritten", _REMEDY)
        for name in wanted
        if name not in ours and os.path.lexists(folder / name)
        for why in ["was changed after the run wrote it" if name in checksums else "is not part of a run"]
    )
    return ours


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
