"""What commands print. Results go to standard output; progress, notices and errors to standard error."""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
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
    left = _time_left()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task("Starting", total=None)
        yield lambda task, finished: bar.update(
            row, description=task + left(task, finished), completed=finished, total=1.001
        )


def _time_left() -> Callable[[str, float], str]:
    """Words for how long a task needs to finish at its pace so far, if that is worth a wait."""
    first: dict[str, tuple[float, float]] = {}

    def words(task: str, finished: float) -> str:
        began, share = first.setdefault(task, (monotonic(), finished))
        seconds = (monotonic() - began) * (1 - finished) / (finished - share) if finished > share else 0.0
        amount = f"{seconds / 60:.0f} min" if seconds > 90 else f"{round(seconds, -1):.0f} s"
        return f", up to about {amount} more" * (seconds > 10)

    return words


def _progress_lines() -> Progress:
    told: set[tuple[str, int]] = set()
    left = _time_left()

    def tell(task: str, finished: float) -> None:
        remark = left(task, finished)
        if (step := (task, int(4 * finished))) not in told:
            told.add(step)
            complain(f"{task}: {finished:.0%}{remark}")

    return tell
