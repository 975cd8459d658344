"""A Bayes factor from the posterior of the larger structure alone, where the evidence itself would cost too much.

Some normals switch a term of a rate law off. Its Bayes factor is then their prior density there over their posterior
density (Dickey 1971; Verdinelli & Wasserman 1995, JASA 90:614). A needed term is never off in a draw, so both densities
are tilted by exp(-β·D), where D is the squared distance from off. By thermodynamic integration (Gelman & Meng 1998,
Stat Sci 13:163),

    log Bayes factor = ∫ (mean of D under the tilted posterior - that under the tilted prior) dβ,   from 0 to ∞

As β rises the draws cling to the term, and overrate it. So that only takes them to the null, and the integral is taken
on the way back. The prior is taken without its condition of stability.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import exp, hypot, log

import numpy as np
from scipy.special import ndtri, softmax

from enzemble.analysis.structure.evidence import Estimate, Sampler, Tempered
from enzemble.analysis.structure.interactions import Interaction
from enzemble.kinetics.discrepancy import AGAINST, signs_of
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.variant import coefficient_labels
from enzemble.lanes.derivatives import pull_back
from enzemble.lanes.graph import Value, total
from enzemble.lanes.program import Program
from enzemble.posterior.posterior import Evaluation, Posterior
from enzemble.sampling.moves import move
from enzemble.sampling.population import ISLANDS, Population, Stage
from enzemble.sampling.resuming import run_stages
from enzemble.sampling.smc import ANNEALING_STEPS, next_temperature
from enzemble.sampling.target import generator

# Distances are rough elasticities. β rises until it holds them under 0.01, and further while the data resist.
STRONG, STRONGEST = 1e4, 1e7
RISE, FALL = 6.0, 2.5  # the factors of β from one stage to the next
WEAK = 0.5  # a β·D that is slight
PARTICLES = 64  # which give an error of about a half
DISCREPANCY_SCALE = 0.25  # the elasticity that one sd of a discrepancy's normal gives, in a fit that needs it
LAG = 0.1  # the draws trail the tilt, which errs by about this share of the result
_GRID = np.linspace(-6.0, 6.0, 50_000)  # of a normal

Distances = Mapping[str, Value]  # each depends on the one normal that labels it


def effect_of(kinetics: Kinetics, interaction: Interaction) -> Distances:
    """The largest elasticity that the effector can have, bound as it is, and the terms that are `imitating` it."""
    parameters, site = kinetics.parameters, interaction.site(kinetics.model)
    bound = 1 - 1 / (1 + parameters.quantities[interaction.label])
    least = kinetics.evaluate([bound], np.full((len(parameters.nodes), 1), _GRID[0])).item()
    return {
        interaction.label: max(r.subunits for r in site) * (bound - least),
        **imitating(kinetics, interaction),
    }


def imitating(kinetics: Kinetics, interaction: Interaction) -> Distances:
    """The terms that the discrepancy has in the effector."""
    distances, name = {}, interaction.metabolite
    weights = kinetics.discrepancy.weights if kinetics.discrepancy else {}
    for reaction in (r for r in interaction.site(kinetics.model) if name in weights.get(r.id, ())):
        is_signed = signs_of(reaction, kinetics.reference.direction[reaction.id])[name]
        off = float(ndtri(1 - exp(-AGAINST))) if is_signed else 0.0
        for label in coefficient_labels("discrepancy", reaction.id, name):
            distances[label] = DISCREPANCY_SCALE * (kinetics.parameters.normals[label] - off)
    return distances


class Tilt:
    """A `Term` whose log likelihood is -D. Its prior is known by quadrature."""

    state_size, cost = 0, 0.0

    def __init__(self, kinetics: Kinetics, distances: Distances) -> None:
        self.labels: list[str] = []
        self.tests: list[str] = []
        nodes, parts = kinetics.parameters.nodes, [-1.0 * own * own for own in distances.values()]
        self._program = Program([total(parts), *pull_back([(total(parts), 1.0)], nodes)], nodes)
        self.uses, normals = self._program.uses, [kinetics.parameters.normals[label] for label in distances]
        self._on_grid = Program(parts, normals)(np.tile(_GRID, (len(parts), 1)))

    def evaluate(self, values: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> Evaluation:
        return self.evaluate_with_gradient(values, own, own, wanted)[0]

    def evaluate_with_gradient(
        self, values: np.ndarray, own: np.ndarray, near: np.ndarray, wanted: np.ndarray
    ) -> tuple[Evaluation, np.ndarray, np.ndarray]:
        results, nothing = self._program(values), np.empty((0, len(wanted)))
        return Evaluation(results[0], nothing, nothing.astype(np.int8), nothing), results[1:], own

    def prior_mean(self, strength: float) -> float:
        return float((softmax(strength * self._on_grid - _GRID**2 / 2, axis=1) * self._on_grid).sum())


def savage_dickey(fitted: Tempered, distances: Distances, sampler: Sampler, task: str) -> Estimate:
    """The log Bayes factor of the `fitted` structure, against itself with the `distances` at zero."""
    if not distances:
        return Estimate(0.0, 0.0)
    posterior, seed, progress = fitted.posterior, sampler.next_seed(), sampler.progress_of(task)
    tilt = Tilt(posterior.kinetics, distances)
    target = Posterior(posterior.kinetics, [tilt], posterior.terms)
    population = fitted.population.take(np.sort(fitted.population.draws(PARTICLES))).unadjusted()
    particles = population.particles
    tilts = tilt.evaluate(*target.split(target.values(particles.position), tilt), particles.untempered)
    particles = particles._replace(untempered=particles.log_likelihood.at(1.0), tempered=tilts.log_likelihood)
    weakest = -WEAK / min(particles.tempered.mean(), tilt.prior_mean(0.0))

    def integrand(now: Population) -> np.ndarray:
        """Of each island, over log β. The population's temperature is β."""
        assert now.step_sizes is not None
        logs, weights = (np.reshape(own, (ISLANDS, -1)) for own in (now.particles.tempered, now.step_sizes))
        return now.temperature * (tilt.prior_mean(now.temperature) - np.average(logs, 1, weights))

    def stage(now: Population, factor: float) -> Population:
        """As in annealing, gentle weights weed out the particles that are stuck, and the moves do the rest."""
        logs = (factor - 1) * now.temperature * now.particles.tempered.reshape(ISLANDS, -1)
        number, strength = len(now.stages) + 1, factor * now.temperature
        later = now.reweighted(next_temperature(logs, 0.0) * logs, generator(seed, 1, number))
        later = replace(later, temperature=strength, stages=(*now.stages, Stage(number, strength, np.nan)))
        return move(target, later, ANNEALING_STEPS, (seed, 2, number), sampler.workers)[0]

    def rising(now: Population) -> Iterator[Population]:
        while now.temperature < (STRONGEST if integrand(now).mean() > 2 * WEAK else STRONG):
            yield (now := stage(now, RISE))

    def falling(now: Population) -> Iterator[Population]:
        """`log_evidence` is the integral so far, by the trapezoidal rule."""
        while now.temperature > weakest:
            later = stage(now, 1 / FALL)
            area = log(FALL) * (integrand(now) + integrand(later)) / 2
            yield (now := replace(later, log_evidence=now.log_evidence + area))

    def watch(now: Population) -> None:
        progress("Switching it off and on", min(len(now.stages) / (2 * log(STRONG / weakest, 3)), 1.0))

    start = replace(population, particles=particles, temperature=weakest, stages=())
    null = stage(run_stages(target, start, rising, sampler.workers, watch), 1.0)
    # Beyond either end, the integrand over log β dies away as 1/β or as β.
    last = run_stages(target, replace(null, log_evidence=integrand(null)), falling, sampler.workers, watch)
    value, error = Estimate.of_islands(last.log_evidence + integrand(last))
    return Estimate(value, hypot(error, LAG * value))
