"""One fit of many candidates together, under a prior that lets few of them act in any draw.

The screening is linear around a fit that lacks the effector. A strong one has bent that fit out of shape, and is
then underrated. Here the sampler switches it on along the way from the prior.
"""

from collections.abc import Sequence
from math import nan

from enzemble.analysis.structure.evidence import Sampler
from enzemble.analysis.structure.interactions import Interaction
from enzemble.errors import InputError
from enzemble.kinetics.variant import RARE, Variant, coefficient_labels
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model

MOST_PAIRS = 100  # of reaction and metabolite; each fills an entry of the sparse Jacobian
ACTING = 0.9 * RARE  # an elasticity of a quarter, which 1% of the prior's draws have in each direction


def survey(
    model: Model, data: Measurements, ranked: Sequence[Interaction], sampler: Sampler, task: str
) -> list[float]:
    """The share of the draws in which each candidate acts, or NaN. The first of `ranked` take part."""
    chosen = list({candidate[:2]: candidate for candidate in ranked}.values())[:MOST_PAIRS]
    probes = tuple((tuple(r.id for r in own.site(model)), own.metabolite) for own in chosen)
    try:
        posterior, population = sampler.weigh(model, Variant(probes=probes, sparse=True), data, task)
    except InputError:
        return [nan] * len(ranked)
    normals = dict(zip(posterior.labels, posterior.values(population.particles.position), strict=True))
    shares = []
    for reaction, metabolite, effect in ranked:
        draws, sign = (
            normals.get(coefficient_labels("probe", reaction, metabolite)[0]),
            1 if effect == "activator" else -1,
        )
        shares.append(nan if draws is None else float((sign * draws > ACTING).mean()))
    return shares
