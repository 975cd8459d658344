"""Tempering whose tails set in gradually (graduated non-convexity; Blake & Zisserman 1987).

A temperature β widens a normal error by 1/√β, but only flattens a tail. Tempered as they are, the tails would hold
every reading until late, and the particles would have to find the fit all at once. So each stage moves under tails
that begin further out in proportion, and the particles are then reweighted to those of the next.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.sampling.population import ISLANDS, Population
from enzemble.sampling.screening import is_possible
from enzemble.sampling.smc import tempering
from enzemble.sampling.target import Particles, generator
from enzemble.sampling.workers import Workers

# Beyond this the readings compete as outliers from the start. Otherwise a gross one with a small sd would draw the fit
# to itself while all are still normal, and the good ones would be the first to leave.
MOST_STRETCH = 8.0
# It takes many readings to hold the particles in the tails, while among few a mode with an outlier needs stages under
# the true tails to fill. With this many, they are the true ones from a temperature of one half.
SOME_READINGS = 30


def graduated(
    posterior: Posterior, likelihood: Likelihood, population: Population, seed: int, workers: Workers
) -> Iterator[Population]:
    """The stages of `tempering`. Each has the log likelihoods of `posterior` itself, so that it can be resumed."""
    if not likelihood.noise.sizes.has_tails:
        yield from tempering(posterior, population, seed, workers)
        return
    end = 1 / (1 + SOME_READINGS / len(likelihood.readings.value))
    target = _stretched(posterior, likelihood, stretch := _stretch(population, end))
    population = population if stretch == 1 else _scored(target, population, workers)
    while (moved := next(tempering(target, population, seed, workers), None)) is not None:
        population = moved
        if stretch != 1:  # even where it stays, so that a resumed fit has the very same numbers
            stretch = _stretch(moved, end)
            target = _stretched(posterior, likelihood, stretch)
            population = _reweighted(moved, _scored(target, moved, workers), seed)
        yield population if stretch == 1 else _scored(posterior, population, workers)


def _stretch(population: Population, end: float) -> float:
    return min(max(population.temperature / end, MOST_STRETCH**-2), 1.0) ** -0.5


def _stretched(posterior: Posterior, likelihood: Likelihood, stretch: float) -> Posterior:
    """It shares all that is compiled."""
    target, term = copy(posterior), copy(likelihood)
    term.noise = copy(likelihood.noise)
    term.noise.stretch = stretch
    target.terms = [term if own is likelihood else own for own in posterior.terms]
    return target


def _scored(target: Posterior, population: Population, workers: Workers) -> Population:
    halves = np.split(np.arange(population.particles.size), 2)
    parts = workers.map(_tempered, target, map(population.particles.take, halves))
    return replace(population, particles=population.particles._replace(tempered=np.concatenate(parts)))


@np.errstate(all="ignore")
def _tempered(target: Posterior, particles: Particles) -> np.ndarray:
    """From steady states that are known, a warm start gives the same at a tenth of the cost."""
    position = particles.position
    if not len(particles.state):
        return target.evaluate(position)[0].tempered
    warm = target.evaluate_with_gradient(position, particles.state, np.ones(particles.size, bool), 1.0)[0]
    if not (is_cold := ~is_possible(warm)).any():
        return warm.tempered
    return np.where(is_cold, target.evaluate(position, is_cold)[0].tempered, warm.tempered)


def _reweighted(before: Population, after: Population, seed: int) -> Population:
    """The same particles under another target, at the same temperature."""
    logs = before.temperature * (after.particles.tempered - before.particles.tempered).reshape(ISLANDS, -1)
    return after.reweighted(logs, generator(seed, 12, len(before.stages)))
