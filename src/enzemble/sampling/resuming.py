"""Stages that can stop and go on.

A stage depends only on the seed and the population before it. So a resumed analysis simply runs again, and
each of its sequences of stages, known by its turn, skips to the last population that was kept.
"""

from collections.abc import Callable, Iterable
from time import monotonic

import numpy as np

from enzemble.sampling.population import Population
from enzemble.sampling.stopping import OutOfTime
from enzemble.sampling.target import Target
from enzemble.sampling.workers import Workers

WORK_PER_WRITE = 50  # so checkpoints take at most 2% of the time, however slow the disk
TRIED = 16  # particles


class Stopped(OutOfTime):
    """`population` is the last that was finished."""

    def __init__(self, population: Population) -> None:
        super().__init__()
        self.population = population


def run_stages(
    target: Target,
    population: Population,
    stages: Callable[[Population], Iterable[Population]],
    workers: Workers,
    watch: Callable[[Population], None],
) -> Population:
    """The last of the `stages` that follow `population`, with the workers' checkpoints.

    `watch` sees every finished stage, and may raise to stop.
    """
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

    try:
        for finished in stages(last):
            watch(finished)
            last = finished
            if monotonic() >= due:
                keep()
        return last
    except OutOfTime:
        raise Stopped(last) from None
    finally:
        keep()


def _belongs(population: Population, target: Target) -> bool:
    """A release may change the prior, and other rounding may change the order of a search's candidates."""
    few = population.particles.take(slice(TRIED))
    if len(few.position) != target.dimension:
        return False
    fresh = target.evaluate(few.position)[0]
    return (
        fresh.state.shape == few.state.shape
        and np.isclose(fresh.at(1), few.log_likelihood.at(1)).mean() > 0.5
    )
