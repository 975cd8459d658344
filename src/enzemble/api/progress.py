"""Progress in words, with the time that the task under way is expected to need."""

import sys
from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Any

from enzemble.api.checks import unusable

Progress = Callable[[str, float], None]
SHORTEST = 5.0  # seconds, of a wait that is worth a word
LEAST_EVIDENCE = 0.02  # the share of a task from which its pace is known
QUIET = 60.0  # seconds, after which a log gets a line though no quarter has passed


def silent(task: str, finished: float) -> None:
    """Shows no progress."""


class Forecast:
    """When the latest task will end, at its pace since it was first reported.

    That may be midway, after a checkpoint. A share falls when a task finds that it needs more work than it thought.
    """

    def __init__(self) -> None:
        self._task, self._began, self._first, self._due = "", 0.0, 0.0, inf

    def note(self, task: str, finished: float) -> None:
        now = monotonic()
        if task != self._task or finished < self._first:
            self._task, self._began, self._first = task, now, finished
        gained = finished - self._first
        is_known = gained >= LEAST_EVIDENCE or (gained > 0 and now - self._began > QUIET)
        self._due = now + (now - self._began) * (1 - finished) / gained if is_known else inf

    def words(self) -> str:
        """Nothing if the wait is short or unknown."""
        seconds = self._due - monotonic()
        if seconds < -SHORTEST - 0.2 * (self._due - self._began):
            return "longer than expected"
        return f"about {_rounded(seconds)} left in this step" if SHORTEST <= seconds < inf else ""


def _rounded(seconds: float) -> str:
    if seconds < 90:
        return f"{5 * round(seconds / 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def progress_lines(write: Callable[[str], None]) -> Progress:
    """A line for each task, each further quarter of it, and each quiet minute."""
    forecast, told, last = Forecast(), set[tuple[str, int]](), -inf

    def tell(task: str, finished: float) -> None:
        nonlocal last
        forecast.note(task, finished)
        if (step := (task, int(4 * finished))) not in told or monotonic() - last >= QUIET:
            told.add(step)
            last = monotonic()
            write(", ".join(filter(None, (f"{task}: {finished:.0%}", forecast.words()))))

    return tell


def as_progress(option: str, value: Any) -> Progress:
    """The check of an option."""
    if value is True:
        return progress_lines(lambda line: print(line, file=sys.stderr, flush=True))
    if value is False:
        return silent
    if not callable(value):
        raise unusable(option, value, "Give True, or a function of the task and the share that is finished")
    return value
