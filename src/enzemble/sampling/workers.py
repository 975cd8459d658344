"""Running independent batches side by side."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import inf
from time import monotonic
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from enzemble.sampling.population import Population
from enzemble.sampling.stopping import Deadline

T = TypeVar("T")


class Checkpoints(Protocol):
    def begin(self) -> tuple[int, Population | None]:
        """The turn of the next sequence of stages, and what an earlier attempt kept of it."""

    def keep(self, turn: int, population: Population) -> None: ...

    def passed_over(self) -> None:
        """What `begin` gave is not of this posterior."""


class Pool(Protocol):
    @property
    def count(self) -> int: ...

    def map(self, function: Callable[[Any, Any], T], shared: Any, jobs: list[Any], end: float) -> list[T]:
        """Raises `OutOfTime` soon after the `monotonic` time `end`."""


@dataclass(frozen=True)
class Threads:
    executor: ThreadPoolExecutor
    count: int

    def map(self, function: Callable[[Any, Any], T], shared: Any, jobs: list[Any], end: float) -> list[T]:
        deadline = Deadline(end)
        try:
            return list(
                (self.executor.map if self.count > 1 else map)(partial(deadline.run, function, shared), jobs)
            )
        finally:
            deadline.time = -inf  # after Ctrl-C or an error, the other threads stop too


@dataclass(frozen=True)
class Workers:
    """Where batches run, until when, and where finished stages are kept. None of it changes the draws."""

    threads: Threads
    cluster: Pool | None = None
    end: float = inf
    checkpoints: Checkpoints | None = None

    @property
    def count(self) -> int:
        return (self.cluster or self.threads).count

    @property
    def is_late(self) -> bool:
        return monotonic() > self.end

    @property
    def local(self) -> Workers:
        """This process's threads with no time limit, for work that is small or fills arrays in place."""
        return Workers(self.threads)

    def map(self, function: Callable[[Any, Any], T], shared: Any, jobs: Iterable[Any]) -> list[T]:
        """`function(shared, job)` for each job, in order."""
        return (self.cluster or self.threads).map(function, shared, list(jobs), self.end)


@contextmanager
def workers_for(threads: int | None) -> Iterator[Workers]:
    """`None` means every core."""
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    count = threads or len(usable)
    with tuned_process(), ThreadPoolExecutor(count) as executor:
        yield Workers(Threads(executor, count))


def tuned_process() -> threadpool_limits:
    """Holds BLAS to one thread until the result is left, since its sums depend on how they are split."""
    # Once glibc has freed a block this large it keeps smaller ones, and batches stop faulting in fresh pages.
    np.empty(30_000_000, np.uint8)
    return threadpool_limits(1)
