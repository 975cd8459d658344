"""Where tempering starts: at the prior, with any measured constants, or at an earlier posterior."""

from dataclasses import replace
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np

from enzemble.errors import InputError
from enzemble.kinetics.laws import Kinetics
from enzemble.posterior.informed import MeasuredConstants, measured_constants
from enzemble.posterior.memory import check_ensemble
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.prior import viable_draws, why_none_is_viable
from enzemble.posterior.quantities import converged, parameters_of
from enzemble.runs.results import Progress, silent
from enzemble.sampling.metric import CLIPPED, Metric
from enzemble.sampling.population import FEWEST_PARTICLES, ISLANDS, Population, population_size, whole_blocks
from enzemble.sampling.resuming import run_stages
from enzemble.sampling.screening import Screened, is_possible, tally_of
from enzemble.sampling.smc import CANDIDATES, rejuvenate, tempering
from enzemble.sampling.target import Particles, Target, generator
from enzemble.sampling.workers import Workers

FEWEST_STARTS = 64
MAX_ROUNDS = 20  # of moving an earlier population to find enough draws that carry the new experiments


class Earlier(NamedTuple):
    """A finished population of `target`. Its evidence is the one to go on from."""

    target: Posterior
    population: Population


class Prior(NamedTuple):
    """`values[parameter, draw]` of the prior, and the population that they come from if it is `informed`.

    Only then are there `diagnostics`: other draws are independent.
    """

    target: Posterior
    values: np.ndarray
    stable_share: float
    informed: Earlier | None
    diagnostics: dict[str, Any]


def prior_of(
    kinetics: Kinetics, draws: int, enough: int, seed: int, workers: Workers, progress: Progress
) -> Prior:
    """`draws` of the prior if they can be had, and at least `enough`."""
    measured = measured_constants(kinetics)
    target = Posterior(kinetics, measured)
    check_ensemble(target, draws)
    if not measured:
        found = viable_draws(target, draws, enough, seed, workers, progress)
        values = parameters_of(target, found.kept.position[:, :draws], seed)
        return Prior(target, values, found.in_prior / found.tried, None, {})
    size, seed = population_size(target, draws), other_seed(seed, 0)
    found = viable_draws(target, size, FEWEST_STARTS, seed, workers, progress)

    def watch(population: Population) -> None:
        progress("Applying the measured constants", share_done(population))
        if is_near_best(population, 0.0):
            measured[0].refuse_conflicts(target.values(population.particles.position))

    population = Population.of(found.kept, size)
    population = run_stages(
        target, population, lambda last: tempering(target, last, seed, workers), workers, watch
    )
    population, facts = converged(target, population, draws, seed, workers, progress)
    values = parameters_of(target, population.particles.position[:, population.draws(draws)], seed)
    # Evidence is relative to the informed prior, so the constants' own is dropped.
    population = replace(population, log_evidence=np.zeros(ISLANDS), variance=0.0)
    facts = {name: fact for name, fact in facts.items() if name != "log_evidence"}
    return Prior(target, values, found.in_prior / found.tried, Earlier(target, population), facts)


def candidate_count(posterior: Posterior, seed: int, workers: Workers, earlier: Earlier | None) -> int:
    """The draws that annealing chooses its particles from: those that there are, or as many as are soon found."""
    if earlier or any(isinstance(term, MeasuredConstants) for term in posterior.terms):
        return whole_blocks(earlier.population.particles.size if earlier else FEWEST_PARTICLES)
    trial = viable_draws(posterior, FEWEST_STARTS, FEWEST_STARTS, seed, workers, silent)
    return whole_blocks(ceil(CANDIDATES * trial.kept.size / trial.tried))


def first_population(
    posterior: Posterior, size: int, seed: int, workers: Workers, progress: Progress, earlier: Earlier | None
) -> tuple[Screened, Population]:
    """Draws at temperature 0 that can be solved in every condition, and the share of them as evidence."""
    if earlier is None and any(isinstance(term, MeasuredConstants) for term in posterior.terms):
        earlier = prior_of(posterior.kinetics, size, size, seed, workers, progress).informed
    if earlier is None:
        start = viable_draws(posterior, size, FEWEST_STARTS, seed, workers, progress)
        kept, (evidence, error) = start.kept, (0.0, 0.0)
    else:
        start, (evidence, error) = (
            _carried(earlier, posterior, size, seed, workers),
            earlier.population.evidence,
        )
        kept = start.kept.take(np.arange(size) * start.kept.size // size)
    viable = start.kept.size / start.in_prior
    return start, Population.of(kept, size, evidence + log(viable), error**2 + (1 - viable) / start.kept.size)


def _carried(earlier: Earlier, posterior: Posterior, size: int, seed: int, workers: Workers) -> Screened:
    """The earlier particles that `posterior` can solve, island by island, with new normals drawn."""
    (source, population), seed = earlier, other_seed(seed, 1)
    islands: list[list[Particles]] = [[] for _ in range(ISLANDS)]
    tallies = []
    for number in range(MAX_ROUNDS):
        rng = generator(seed, 3, number)
        position = translated(source.parameters(population.particles.position, rng), source, posterior, rng)
        scored = workers.map(_scored, posterior, np.split(position, ISLANDS, axis=1))
        for island, (particles, tally) in zip(islands, scored, strict=True):
            island.append(particles)
            tallies.append(tally)
        kept = Particles.joined([part for island in islands for part in island])
        is_hopeless = (kept.size + 3) * MAX_ROUNDS < FEWEST_STARTS * (number + 1)
        if kept.size >= size // 2 or is_hopeless:
            break
        population = rejuvenate(source, population, seed, workers)
    found = Screened(kept, np.sum(tallies, axis=0), kept.take(slice(1)))
    if kept.size < FEWEST_STARTS:
        raise InputError(why_none_is_viable(posterior, found))
    return found


def _scored(posterior: Posterior, position: np.ndarray) -> tuple[Particles, np.ndarray]:
    log_likelihood, codes = posterior.evaluate(np.ascontiguousarray(position))
    return Particles(position, *log_likelihood).take(is_possible(log_likelihood)), tally_of(codes)


def translated(
    values: np.ndarray, source: Posterior, target: Posterior, rng: np.random.Generator
) -> np.ndarray:
    """`values` of `source` as a position of `target`, with the normals that `source` lacks drawn afresh."""
    known = dict(zip(source.labels, values, strict=True))
    rows = [
        known[label] if label in known else rng.standard_normal(values.shape[1]) for label in target.labels
    ]
    return target.position(np.reshape(rows, (len(rows), values.shape[1])))


def other_seed(seed: int, purpose: int) -> int:
    """One tempering that follows another must not reuse its random numbers."""
    return int(generator(seed, 9, purpose).integers(2**63))


def share_done(population: Population) -> float:
    first = population.stages[0].temperature
    return 1 - log(population.temperature) / log(first) if first < 1 else 1.0


def is_near_best(population: Population, perfect: float) -> bool:
    """Whether the log likelihood has little left to gain: β·variance near an optimum, in any dimension."""
    log_likelihood = population.particles.tempered
    return population.temperature == 1 or population.temperature * log_likelihood.var() <= 0.1 * (
        perfect - log_likelihood.mean()
    )


def population_at(
    target: Target, position: np.ndarray, temperature: float = 0.0, size: int = FEWEST_PARTICLES
) -> Population | None:
    """With a metric from the gradients at `position`. None if there are too few draws to learn one from."""
    scores = target.evaluate(position)[0]
    particles = Particles(position, *scores).take(is_possible(scores))
    if particles.size < size // 4:
        return None
    gradients = target.evaluate_with_gradient(
        particles.position, particles.state, np.ones(particles.size, bool), temperature
    )[1]
    lengths = np.linalg.norm(gradients, axis=0)
    usual = lengths <= np.nanquantile(lengths, CLIPPED)
    metric = Metric.of(gradients[:, usual], particles.position[:, usual])
    return replace(Population.of(particles, size), temperature=temperature, metrics=(metric, metric))
