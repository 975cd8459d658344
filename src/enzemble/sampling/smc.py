"""Sequential Monte Carlo by adaptive tempering (Del Moral, Doucet & Jasra 2006; Jasra et al. 2011).

Each stage raises the temperature as far as the weights allow, resamples, and moves the particles until they are
little correlated with where they were. The islands run apart unless one is lost. This finds the modes and the
evidence; `chains` then makes the draws.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, inf, log

import numpy as np

from enzemble.sampling.metric import Metric
from enzemble.sampling.moves import FEWEST_TRAJECTORIES, Moves, move
from enzemble.sampling.population import (
    FEWEST_PARTICLES,
    ISLANDS,
    Population,
    Stage,
    effective_share,
)
from enzemble.sampling.target import Particles, Target, generator
from enzemble.sampling.workers import Workers

EFFECTIVE_SHARE = 0.6  # of the particles, after reweighting
AUTOCORRELATION = 0.6  # with the start of a stage, that the particles may keep
# A stage gets at most this many leapfrog steps, and fewer of a costly target, down to a third.
MAX_STEPS, MAX_WORK = 270, 8e7
# Slow directions show as islands that drift apart. Where the variance between them passes this share of that
# within, a stage moves for longer, by up to the second factor.
APART, MAX_PROLONGING = 0.022, 2.5
OTHER_MODE = 0.25  # a coordinate's share counts up to this: longer moves do not join modes
MAX_STAGES = 500
# The stages that the evidence needs grow as the root of the number of readings. A costlier target is annealed.
UNAFFORDABLE = 3e5
# Annealing raises the temperature by at least this factor, from this one. At 1.35 islands freeze in poor modes.
PACE, FIRST = 1.15, 0.002
# Half as many particles end in poorer modes, even with twice the steps.
# So few would seldom hold a rare branch of a bistable network, so they are chosen from many.
ANNEALED_PARTICLES, CANDIDATES, ANNEALING_STEPS = 128, 2048, 40
SLOW = 2 * ANNEALING_STEPS  # in a stage, beyond which annealing is several times as quick
SETTLED = 0.1  # the temperature by which annealed islands have caught up with their first, long rise
LOST = 7.0  # an island this far behind in log evidence has a thousandth of the weight


def tempering(target: Target, population: Population, seed: int, workers: Workers) -> Iterator[Population]:
    """Each stage on the way to temperature 1, unless `MAX_STAGES` come first."""
    while population.temperature < 1 and len(population.stages) < MAX_STAGES:
        is_slow = any(stage.leapfrog_steps > SLOW for stage in population.stages)
        population = for_annealing(population) if is_slow and not population.needs_evidence else population
        yield (population := advance(target, _rescued(population), seed, workers))


def for_annealing(population: Population) -> Population:
    """The same, to go through a set number of short stages that give no evidence."""
    return replace(population.unadjusted(), variance=inf)


def advance(target: Target, population: Population, seed: int, workers: Workers) -> Population:
    """One stage. That which reaches temperature 1 makes no moves, since the evidence needs none."""
    prolonging = _prolonging(population.particles)
    population = _reweighted(population, generator(seed, 1, len(population.stages) + 1))
    if population.temperature == 1:
        return population
    population, stage = _decorrelated(target, population, population.stages[-1], prolonging, seed, workers)
    return replace(population, stages=(*population.stages[:-1], stage))


def rejuvenate(target: Target, population: Population, seed: int, workers: Workers) -> Population:
    """A stage of moves alone, at the population's temperature."""
    stage = Stage(len(population.stages) + 1, population.temperature, population.particles.size)
    population, stage = _decorrelated(target, population, stage, MAX_PROLONGING, seed, workers)
    return replace(population, stages=(*population.stages, stage))


def next_temperature(tempered: np.ndarray, now: float, share: float = EFFECTIVE_SHARE) -> float:
    """The highest that leaves an effective `share` of the particles, by their log likelihoods `[island, n]`."""
    if effective_share((1 - now) * tempered) >= share:
        return 1.0
    low, high = -300.0, log(1 - now)
    for _ in range(16):
        middle = (low + high) / 2
        is_gentle = effective_share(np.exp(middle) * tempered) >= share
        low, high = (middle, high) if is_gentle else (low, middle)
    return now + float(np.exp(low))


def _reweighted(population: Population, rng: np.random.Generator) -> Population:
    """Resampled at the next temperature, with the evidence brought up to it."""
    before, size = population.temperature, population.particles.size
    tempered = population.particles.tempered.reshape(ISLANDS, -1)
    kept = ANNEALED_PARTICLES if population.is_annealed else size
    temperature = next_temperature(tempered, before, EFFECTIVE_SHARE * kept / size)
    logs = (temperature - before) * tempered
    autocorrelation_time = (1 + AUTOCORRELATION) / (1 - AUTOCORRELATION)
    population = population.reweighted(logs, rng, autocorrelation_time / 2, kept)
    if (
        population.is_annealed
    ):  # the gentler weights still weed out the worst particles, and the moves do the rest
        temperature = min(max(temperature, PACE * before, PACE * FIRST), 1.0)
        population = replace(population, log_evidence=np.zeros(ISLANDS))
    stiffer = (temperature / before) ** 0.5 if before else 1.0
    return replace(
        population,
        temperature=temperature,
        metrics=tuple(Metric(axes, stiffness * stiffer) for axes, stiffness in population.metrics),
        stages=(
            *population.stages,
            Stage(len(population.stages) + 1, temperature, effective_share(logs) * size),
        ),
    )


def _decorrelated(
    target: Target, population: Population, stage: Stage, prolonging: float, seed: int, workers: Workers
) -> tuple[Population, Stage]:
    """Moved for `prolonging` times the steps that bring the autocorrelation down to `AUTOCORRELATION`."""
    start, moves, steps = population.particles, Moves(), population.expected_steps
    cap = min(max(MAX_WORK / target.cost, MAX_STEPS / 3), MAX_STEPS)
    if population.is_annealed:
        cap = steps = ANNEALING_STEPS
    while steps >= 0.35 * moves.leapfrog_steps:  # a smaller shortfall is left to the next stage
        purpose = seed, 2, stage.stage, moves.leapfrog_steps
        population, more = move(target, population, ceil(steps), purpose, workers)
        moves, autocorrelation = moves.plus(more), _autocorrelation(start, population.particles)
        done = moves.leapfrog_steps
        wanted = prolonging * done * log(AUTOCORRELATION) / log(min(max(autocorrelation, 0.01), 0.99))
        steps = min(min(wanted, cap) - done, 2 * done)
    expected = max((min(wanted, cap) * done) ** 0.5, 2 * FEWEST_TRAJECTORIES)
    stage = moves.noted(stage, population.tuning)._replace(
        autocorrelation=autocorrelation, capped=wanted > cap
    )
    return replace(population, expected_steps=expected), stage


def _prolonging(particles: Particles) -> float:
    islands = particles.position.reshape(-1, ISLANDS, particles.size // ISLANDS)
    ratios = islands.mean(axis=2).var(axis=1, ddof=1) / (islands.var(axis=2).mean(axis=1) + 1e-300)
    apart = float(np.minimum(ratios, OTHER_MODE).sum()) / max(len(ratios), 1)
    apart *= min(particles.size / FEWEST_PARTICLES, 1.0) / APART  # few particles lie further apart by chance
    return min(max(apart, 1.0) ** 2, MAX_PROLONGING)


def _rescued(population: Population) -> Population:
    """An island that has missed the main mode starts again as a copy of the best.

    It would otherwise take a quarter of the work with no weight. The mean evidence stays as it is, but
    islands that could part so far may all have missed something, so its error is at least 1 from then on.
    """
    merits = logs = population.log_evidence
    chance = 2 * (2 * ISLANDS * population.variance) ** 0.5  # two errors of a difference between islands
    if population.is_annealed and population.temperature > SETTLED:  # with no evidence, the fit must tell
        fits = population.temperature * population.particles.tempered.reshape(ISLANDS, -1)
        merits, chance = fits.mean(axis=1), 3 * float(np.median(fits.std(axis=1)))
    best, lost = int(merits.argmax()), merits < merits.max() - LOST - chance
    if not lost.any():
        return population
    rows = np.arange(population.particles.size).reshape(ISLANDS, -1)
    rows[lost], sharing = rows[best], lost | (np.arange(ISLANDS) == best)
    return replace(
        population.take(rows.ravel()),
        log_evidence=np.where(sharing, np.logaddexp.reduce(logs[sharing]) - log(sharing.sum()), logs),
        variance=population.variance + 1.0,
        rescues=population.rescues + int(lost.sum()),
    )


def _autocorrelation(start: Particles, now: Particles) -> float:
    """Between then and now: of the likelihood's ranks, or the mean over the coordinates if that is larger."""
    ranks = [np.argsort(np.argsort(part.tempered, kind="stable"))[None] for part in (start, now)]
    of_position = _correlations(start.position, now.position).mean() if len(now.position) else 0.0
    return float(max(of_position, _correlations(*ranks)[0] if np.ptp(now.tempered) else 0.0))


def _correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a - a.mean(axis=1, keepdims=True), b - b.mean(axis=1, keepdims=True)
    return (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1) + 1e-300)
