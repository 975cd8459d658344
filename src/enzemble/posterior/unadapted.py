"""Where tempering has ruled adaptation out, the chains run without it, which takes half the work."""

from dataclasses import replace
from math import log

import numpy as np

from enzemble.kinetics.adaptation import prior_share_below
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.starts import population_at, translated
from enzemble.sampling.population import Population
from enzemble.sampling.target import generator

# Extents. At the first, enzymes move by about 1%. At the second, no measurement could tell that they do.
SLIGHT, NONE = 0.05, 0.003


def share_unadapted(posterior: Posterior, population: Population) -> float:
    """That of the particles without adaptation, if they are many and hardly any have more than a slight one."""
    kinetics = posterior.kinetics
    if not kinetics.adaptation or population.temperature < 1:
        return 0.0
    values = posterior.values(population.particles.position)[: len(kinetics.parameters.labels)]
    (extent,) = kinetics.evaluate([kinetics.adaptation.extent], values)
    share = float(np.mean(extent < NONE))
    return share if share > 0.1 and np.mean(extent > SLIGHT) < 0.025 else 0.0


def unadapted(posterior: Posterior, population: Population, share: float, plain: Posterior) -> Population | None:
    """The `population` as one of `plain`, whose evidence follows by the Savage-Dickey ratio (Dickey 1971)."""
    position, size = population.particles.position, population.particles.size
    moved = population_at(plain, translated(posterior.values(position), posterior, plain, generator(0)), 1.0, size)
    return moved and replace(
        population,
        particles=moved.particles,
        metrics=moved.metrics,
        diverged=None,
        log_evidence=population.log_evidence + log(share / prior_share_below(NONE)),
        variance=population.variance + 4 * (1 - share) / (share * size),
    )
