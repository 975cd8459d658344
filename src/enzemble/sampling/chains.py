"""The draws: Markov chains at temperature 1, which go on until they have converged or their budget is spent.

A slow direction forgets its ancestors only along a chain. So a few long chains, each giving several draws, do
better than many short ones for the same work, as in waste-free SMC (Dau & Chopin 2022).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np

from enzemble.sampling import smc
from enzemble.sampling.convergence import (
    FEWEST_JUDGED,
    MAX_RESCUES,
    Quantities,
    Verdict,
    diagnostics,
    judge,
)
from enzemble.sampling.moves import move
from enzemble.sampling.population import ISLANDS, Population, Stage, resample, whole_blocks
from enzemble.sampling.resuming import Stopped, run_stages
from enzemble.sampling.target import CHEAP, Target, generator
from enzemble.sampling.workers import Workers

ROUNDS = 4  # whose draws are kept
# Draws that each chain gives in a round. Fewer chains spend less on warming up, but leave a cheap target's batches
# too small.
FEW, MANY = 1, 4
FIRST_AUTOCORRELATION = 0.25  # between a chain's first draws, going by the last stage of tempering
FIRST_STEPS = 1000  # at most, of Langevin chains, whose need tempering cannot tell
GROWTH = 0.4  # of a chain's length, for each new round. The oldest is dropped, so the first third is warm-up
BUDGET = 4000  # leapfrog steps of each of many chains, of which the first draws take at most a quarter
OVERRUN = 3  # times the budget, for chains that have half the effective draws that they need
HOPE = 1.3  # effective draws seldom grow faster than this times the length, so the rest of the budget may be saved
EXACT_WORK = 8e9  # operations for the first draws, beyond which Langevin chains save a second or more
MAX_WORK = 7e12  # operations in all: about a quarter of an hour of one core


class Sampled(NamedTuple):
    """`diagnostics` are described in docs/statistics.md. The draws are `population.draws(count)`."""

    population: Population
    diagnostics: dict[str, Any]


def converge(
    target: Target,
    population: Population,
    quantities: Quantities,
    draws: int,
    seed: int,
    workers: Workers,
    progress: Callable[[float], None],
    keep_unfinished: bool = False,
) -> Sampled:
    """At least `draws` from a tempered `population`, and whether their `quantities` can be trusted.

    `progress` is told the share of the expected steps that are done. If time runs out this raises `Stopped`, or with
    `keep_unfinished` gives what there is.
    """
    if population.temperature < 1:
        stopped_early = {"interrupted": True} if len(population.stages) < smc.MAX_STAGES else {}
        return Sampled(population, diagnostics(population, None, draws) | stopped_early)
    wanted = population.expected_steps * log(FIRST_AUTOCORRELATION) / log(smc.AUTOCORRELATION)
    is_exact = target.cost < CHEAP and wanted * FEWEST_JUDGED * target.cost < EXACT_WORK
    each, size = FEW if is_exact else MANY, whole_blocks(max(draws, FEWEST_JUDGED))
    chains = ISLANDS * ceil(size / (ROUNDS * each * ISLANDS))
    most = ceil(min(BUDGET * each**1.5, MAX_WORK * each * ROUNDS / (FEWEST_JUDGED * target.cost)))
    first = min(wanted * ROUNDS * each, most / 4)
    if not is_exact:  # twice the draws, of which those of least weight are left out
        population, each = population.unadjusted(), 2 * each
        first = min(first, FIRST_STEPS)
    spacing = ceil(first / (ROUNDS * each))
    # No length of chain finds a mode that the islands have missed, so such a run stops at its first draws. But an
    # annealed one has yet to settle in the mode that it has.
    budget = most if population.rescues <= MAX_RESCUES or population.is_annealed else 0
    verdict: Verdict | None = None
    expected = most

    def stages(now: Population) -> Iterator[Population]:
        nonlocal verdict, expected
        if not now.chain_steps:
            now = _started(now, chains, ROUNDS * each, seed)
            # The metric of tempering's short moves halves the Langevin step, so it is soon learned again.
            for rounds in (ROUNDS,) if is_exact else (1, ROUNDS - 1):
                now = _lengthened(target, now, chains, rounds * each, spacing, seed, workers)
            yield now
        while budget and now.chain_steps < OVERRUN * budget:
            if (found := judge(_evened(now, size, seed), quantities, draws, workers, hasty=True)).has_mixed:
                verdict = found
                return
            limit = budget * (OVERRUN if found.shortfall <= 2 else 1)
            steps = min(ceil(GROWTH * now.chain_steps), limit - now.chain_steps)
            is_beyond = 4 * now.chain_steps > limit and found.usual_shortfall > HOPE * limit / now.chain_steps
            if steps <= 0 or (is_beyond and not _is_improving(now, chains)):
                return
            # Effective draws grow about as the length does.
            expected = min(ceil(max(found.shortfall, (1 + GROWTH) ** 2) * now.chain_steps), limit)
            yield (now := _lengthened(target, now, chains, each, ceil(steps / each), seed, workers))

    ending: dict[str, Any] = {}
    try:
        population = run_stages(
            target, population, stages, workers, lambda p: progress(min(p.chain_steps / expected, 1.0))
        )
    except Stopped as stopped:
        if not keep_unfinished:
            raise
        population, ending = stopped.population, {"interrupted": True, "converged": False}
    population = _evened(population, size, seed)
    verdict = verdict or judge(population, quantities, draws, workers)
    if not verdict.islands_agree and np.ptp(population.log_evidence):
        population = population.weighed(generator(seed, 6))
        verdict = verdict.worse(judge(population, quantities, draws, workers))
    if not verdict.has_mixed and budget and not ending:
        ending["budget_spent"] = True
    return Sampled(population, diagnostics(population, verdict, draws) | ending)


def _started(population: Population, chains: int, length: int, seed: int) -> Population:
    """Each chain's start, `length` times over.

    The islands are weighed by their evidence, unless that leaves so few that R-hat would compare one with itself.
    Then they run as they are: if they come to agree their weights do not matter, and if not they are weighed last.
    """
    rng = generator(seed, 4)
    if population.effective_islands >= ISLANDS - 1:
        population = population.weighed(rng)
    alike = np.ones((ISLANDS, population.particles.size // ISLANDS))
    started = population.take(resample(alike, chains // ISLANDS, rng).repeat(length))
    return replace(started, diverged=np.zeros(chains * length, bool))


def _lengthened(
    target: Target, population: Population, chains: int, count: int, spacing: int, seed: int, workers: Workers
) -> Population:
    """A stage in which each chain gains `count` draws, `spacing` leapfrog steps apart, and loses its oldest."""
    size, number = population.particles.size, len(population.stages) + 1
    old, new = np.arange(size).reshape(chains, -1), size + np.arange(chains * count).reshape(chains, -1)
    moved, moves = move(target, population.take(old[:, -1]), spacing, (seed, 5, number), workers, count)
    return replace(
        population.joined(moved).take(np.hstack([old, new])[:, count:].ravel()),
        chain_steps=population.chain_steps + moves.leapfrog_steps,
        stages=(*population.stages, moves.noted(Stage(number, 1.0, np.nan), moved.tuning)),
    )


def _is_improving(population: Population, chains: int) -> bool:
    """Whether in most chains the later half of the draws fit clearly better than the earlier half."""
    fits = population.particles.tempered.reshape(chains, 2, -1)
    return bool(np.median(np.diff(fits.mean(axis=2))) > 0.25 * np.median(fits.std(axis=(1, 2))))


def _evened(population: Population, size: int, seed: int) -> Population:
    """Draws of equal weight: from each island's chains, at equal intervals of their time."""
    if population.step_sizes is None:
        return population
    weights = population.step_sizes.reshape(ISLANDS, -1)
    return replace(population.take(resample(weights, size // ISLANDS, generator(seed, 13))), step_sizes=None)
