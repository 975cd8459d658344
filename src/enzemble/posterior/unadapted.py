"""Where tempering has ruled adaptation out, the chains run without it, which takes half the work."""

from dataclasses import replace

import numpy as np

from enzemble.posterior.posterior import Posterior
from enzemble.posterior.starts import population_at, translated
from enzemble.sampling.population import Population
from enzemble.sampling.target import generator

# Extents. At the first, enzymes move by about 1%. At the second, no measurement could tell that they do.
SLIGHT, NONE = 0.05, 0.003


def is_ruled_out(posterior: Posterior, population: Population) -> bool:
    """Whether many particles have no adaptation, and hardly any have more than a slight one."""
    kinetics = posterior.kinetics
    if not kinetics.adaptation or population.temperature < 1:
        return False
    values = posterior.values(population.particles.position)[: len(kinetics.parameters.labels)]
    (extent,) = kinetics.evaluate([kinetics.adaptation.extent], values)
    return bool(np.mean(extent < NONE) > 0.1 and np.mean(extent > SLIGHT) < 0.025)


def unadapted(posterior: Posterior, population: Population, plain: Posterior) -> Population | None:
    """The `population` as one of `plain`. Its evidence stays that of the model which could have adapted."""
    position, size = population.particles.position, population.particles.size
    moved = population_at(
        plain, translated(posterior.values(position), posterior, plain, generator(0)), 1.0, size
    )
    return moved and replace(population, particles=moved.particles, metrics=moved.metrics, diverged=None)
