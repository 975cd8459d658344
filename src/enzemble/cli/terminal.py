"""What commands print. Results go to standard output; progress, notices and errors to standard error."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from enzemble.api.progress import Forecast, Progress, progress_lines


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
    """A bar on a terminal. In a log, lines."""
    if not sys.stderr.isatty():
        yield progress_lines(complain)
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    forecast = Forecast()

    class TimeLeft(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            return Text(forecast.words())

    def show(task: str, finished: float) -> None:
        forecast.note(task, finished)
        bar.update(row, description=task, completed=finished, total=1.001)

    words = progress.TextColumn("{task.description}", markup=False)
    columns = (
        progress.SpinnerColumn(),
        words,
        progress.BarColumn(10),
        progress.TimeElapsedColumn(),
        TimeLeft(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        row = bar.add_task("Starting", total=None)
        yield show
