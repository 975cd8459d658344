"""Where tempering has ruled adaptation out, the chains run without it, which takes half the work.

Only then may the sds of an estimate prove overstated. Were both weighed at once, real strains with generous sds would
gain more by narrowing those than they lose by giving up adaptation.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from enzemble.posterior.error_sizes import INDEPENDENT
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.starts import translated
from enzemble.sampling.population import Population
from enzemble.sampling.resuming import Stopped, run_stages
from enzemble.sampling.smc import rejuvenate
from enzemble.sampling.target import Particles, generator
from enzemble.sampling.workers import Workers

# Extents. At the first, enzymes move by about 2%. At the second, no measurement could tell that they do.
SLIGHT, NONE = 0.1, 0.003
MOST_LOSS = 7.0  # in log likelihood, which leaves a particle a thousandth of its weight
NORMALS = np.linspace(-3, 4, 15)  # at which the independence is tried


def is_ruled_out(posterior: Posterior, population: Population) -> bool:
    """Whether many particles have no adaptation, and hardly any have more than a slight one."""
    kinetics = posterior.kinetics
    if not kinetics.adaptation or population.temperature < 1:
        return False
    values = posterior.values(population.particles.position)[: len(kinetics.parameters.labels)]
    (extent,) = kinetics.evaluate([kinetics.adaptation.extent], values)
    return bool(np.mean(extent < NONE) > 0.1 and np.mean(extent > SLIGHT) < 0.025)


def unadapted(
    posterior: Posterior, population: Population, plain: Posterior, seed: int, workers: Workers
) -> Population | None:
    """The `population` as one of `plain`. Its evidence stays that of the model which could have adapted."""
    rng = generator(seed, 14)
    position = translated(posterior.values(population.particles.position), posterior, plain, rng)
    if may_narrow := INDEPENDENT in plain.normals:
        _draw_independence(plain, position, rng)
    # A particle that leant on its slight adaptation may land on another branch, from which a chain is slow to return.
    scores, size = plain.evaluate(position)[0], population.particles.size
    loss = population.particles.log_likelihood.at(1.0) - scores.at(1.0)
    if (kept := Particles(position, *scores).take(loss < MOST_LOSS)).size < size // 4:
        return None
    moved = Population.of(kept, size)
    first = posterior.polytope.dimension
    row = {label: i for i, label in enumerate(posterior.normals, first)}
    rows = np.array([*range(first), *(row.get(label, -1) for label in plain.normals)])
    metrics = tuple(metric.restricted(rows) for metric in population.metrics)
    population = replace(population, particles=moved.particles, metrics=metrics, diverged=None)
    if not may_narrow:
        return population
    count = len(population.stages)

    def settling(now: Population) -> Iterator[Population]:
        if len(now.stages) == count:
            yield rejuvenate(plain, now, seed, workers)

    try:
        return run_stages(plain, population, settling, workers, lambda _: None)
    except Stopped as stopped:  # the chains find the same, and say so
        return stopped.population


def _draw_independence(plain: Posterior, position: np.ndarray, rng: np.random.Generator) -> None:
    """Given the rest of each particle, on a grid (Ritter & Tanner 1992). Below its onset no gradient leads there."""
    row, logs = plain.normals.index(INDEPENDENT) - len(plain.normals), []
    for normal in NORMALS:
        position[row] = normal
        logs.append(plain.evaluate(position)[0].at(1.0) - normal**2 / 2)
    chosen = np.argmax(logs + rng.gumbel(size=np.shape(logs)), axis=0)
    position[row] = NORMALS[chosen] + (NORMALS[1] - NORMALS[0]) * rng.uniform(-0.5, 0.5, len(chosen))
