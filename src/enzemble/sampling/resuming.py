"""Tempering that can stop and go on.

A stage depends only on the seed and the population before it. So a resumed analysis simply runs again, and
each of its temperings, known by its turn, skips to the last population that was kept.
"""

from collections.abc import Callable
from time import monotonic
from typing import Protocol

import numpy as np

from enzemble.sampling.smc import Population, temper
from enzemble.sampling.stopping import OutOfTime
from enzemble.sampling.target import Target
from enzemble.sampling.workers import Workers

WORK_PER_WRITE = 50  # so checkpoints take at most 2% of the time, however slow the disk
TRIED = 16  # particles


class Checkpoints(Protocol):
    def begin(self) -> tuple[int, Population | None]:
        """The turn of the next tempering, and what an earlier attempt kept of it."""

    def keep(self, turn: int, population: Population) -> None: ...

    def passed_over(self) -> None:
        """What `begin` gave is not of this posterior."""


class Unfinished(OutOfTime):
    """`population` is the last that was finished."""

    def __init__(self, population: Population) -> None:
        super().__init__()
        self.population = population


def temper_safely(
    target: Target,
    population: Population,
    seed: int,
    workers: Workers,
    watch: Callable[[Population], None],
    draws: int | None,
) -> Population:
    """`temper`, with the workers' checkpoints."""
    # What a target builds on first use is built here, so that threads, workers and resumed runs all share it.
    few = population.particles.take(slice(TRIED))
    with np.errstate(all="ignore"):
        target.evaluate_with_gradient(few.position, few.state, np.ones(few.size, bool), 0.0)
    turn, saved = workers.checkpoints.begin() if workers.checkpoints else (0, None)
    kept = last = saved if saved and _belongs(saved, target) else population
    if workers.checkpoints and saved and last is not saved:
        workers.checkpoints.passed_over()
    due = 0.0

    def keep() -> None:
        nonlocal kept, due
        if workers.checkpoints and last is not kept:
            began, kept = monotonic(), last
            workers.checkpoints.keep(turn, last)
            due = monotonic() + WORK_PER_WRITE * (monotonic() - began)

    def watch_and_keep(population: Population) -> None:
        nonlocal last
        watch(population)
        last = population
        if monotonic() >= due:
            keep()

    try:
        return temper(target, last, seed, workers, watch_and_keep, draws)
    except OutOfTime:
        raise Unfinished(last) from None
    finally:
        keep()


def _belongs(population: Population, target: Target) -> bool:
    """A release may change the prior, and other rounding may change the order of a search's candidates."""
    few = population.particles.take(slice(TRIED))
    if len(few.position) != target.dimension:
        return False
    scores = target.evaluate(few.position)[0]
    return scores.state.shape == few.state.shape and np.isclose(scores.at(1), few.scores.at(1)).mean() > 0.5
