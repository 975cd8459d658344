"""Ending batches that are under way, when time runs out or nobody waits for them any more."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")


class OutOfTime(TimeoutError):
    def __init__(self, words: str = "the time ran out before there was a result. Allow more time.") -> None:
        super().__init__(words)


@dataclass
class Deadline:
    """`time` is on the clock `monotonic`, and may be brought forward while batches run."""

    time: float = inf

    def run(self, function: Callable[[Any, Any], T], shared: Any, job: Any) -> T:
        token = _current.set(self)
        try:
            stop_if_late()
            return function(shared, job)
        finally:
            _current.reset(token)


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def stop_if_late() -> None:
    """For the inner loop of a long batch."""
    if (deadline := _current.get()) and monotonic() > deadline.time:
        raise OutOfTime
