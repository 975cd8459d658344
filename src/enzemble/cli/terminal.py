"""What commands print. Results go to standard output; progress, notices and errors to standard error."""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from enzemble.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from enzemble.report.run import Run
    from enzemble.runs.results import Progress


def say(words: str, stream: TextIO | None = None) -> None:
    """Print `words` as they are: control characters in a name must not steer the terminal."""
    stream = stream or sys.stdout
    words = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], words)
    if stream.isatty() and "\n" not in words:
        width = shutil.get_terminal_size().columns
        words = textwrap.fill(
            words, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    encoding = stream.encoding or "utf-8"
    print(words.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def complain(words: str) -> None:
    say(words, sys.stderr)


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        complain(f"Notice: {notice}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line for each task and each further quarter of it."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich import progress
    from rich.console import Console

    words = progress.TextColumn("{task.description}", markup=False)
    columns = progress.SpinnerColumn(), words, progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task("Starting", total=None)
        yield lambda task, finished: bar.update(row, description=task, completed=finished, total=1.001)


def _progress_lines() -> Progress:
    told: set[tuple[str, int]] = set()

    def tell(task: str, finished: float) -> None:
        if (step := (task, int(4 * finished))) not in told:
            told.add(step)
            complain(f"{task}: {finished:.0%}")

    return tell


def save_run(
    kind: str, folder: Path, analyse: Callable[..., Run], *inputs: object, **options: object
) -> None:
    """Check the folder, run the analysis under a progress bar, save the run and print its findings."""
    from enzemble.report.run import check_folder
    from enzemble.runs.folder import CHECKPOINT

    check_folder(folder, kind)
    try:
        with progress_bar() as progress:
            run = analyse(*inputs, progress=progress, **options)
            if run.diagnostics.get("interrupted") and _holds_finished_run(folder):
                raise TimeoutError(
                    f"stopped early, so nothing was saved. {folder} still holds its earlier run."
                )
            run.save(folder)
        present(run, folder)
    except InputError:
        options.pop("checkpoint", None)
        raise
    finally:
        if "checkpoint" in options and any((folder / CHECKPOINT).glob("*.npz")):
            complain("To go on from the checkpoint, give the same command with --resume.")
    if run.diagnostics.get("interrupted") and not run.diagnostics.get("out_of_time"):
        raise KeyboardInterrupt


def _holds_finished_run(folder: Path) -> bool:
    from enzemble.report.run import load, result_path

    return result_path(folder).is_file() and not load(folder).diagnostics.get("interrupted")


def present(run: Run, folder: Path | None) -> None:
    notify(run.notices)
    for finding in run.findings:
        say(f"- {finding}")
    if folder:
        say(f"Saved in {folder}. Open {folder / 'report.html'} for the report.")


def save_table(
    path: Path | None, analyse: Callable[..., pd.DataFrame], folder: Path, *inputs: Path, **options: object
) -> None:
    """Ask a question of the run in `folder`, and save the answer at `path` or, without one, print it."""
    from enzemble.api.inputs import read_run
    from enzemble.api.kinetics import ENSEMBLES
    from enzemble.api.notices import Notice, Unfinished
    from enzemble.runs.output import check_table_path, csv_bytes, write_table

    with warnings.catch_warnings(action="ignore", category=Unfinished):  # the analysis says so
        run = read_run(folder, *ENSEMBLES)
    if path:
        named = [value for value in options.values() if isinstance(value, Path)]
        check_table_path(path, [*inputs, *named, *([run.data.source] if run.data else [])])
    with warnings.catch_warnings(action="ignore", category=Notice):
        rows = analyse(run, *inputs, **options)
    notify(rows.attrs.get("notices", ()))
    if path:
        write_table(rows, path)
        say(f"Saved {len(rows):,} rows in {path}.")
    else:
        sys.stdout.buffer.write(csv_bytes(rows))
