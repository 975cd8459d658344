"""Fitting a kinetic posterior by SMC: its progress, and when to give up."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from enzemble.errors import InputError, InputProblem
from enzemble.posterior.graduation import graduated
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.quantities import converged
from enzemble.posterior.residuals import misses, predictions, worst_measurement
from enzemble.posterior.starts import Earlier, candidate_count, first_population, is_near_best, share_done
from enzemble.runs.results import Progress
from enzemble.sampling.population import Population, population_size
from enzemble.sampling.resuming import Stopped, run_stages
from enzemble.sampling.screening import Screened
from enzemble.sampling.smc import UNAFFORDABLE, for_annealing
from enzemble.sampling.target import CHEAP
from enzemble.sampling.workers import Workers

HOPELESS = 10.0  # RMS of residual over sd that even the best fit will not beat
# The same in errors widened by the temperature. Until then, a fit that has stalled may yet find another branch of a
# bistable network: one of 79 reactions did so at 1.3.
PATIENCE = 2.0
JUDGED_DRAWS = 128  # of a finished fit


class Hopeless(InputError):
    """`misfit` is the RMS of residual over sd that the best draws would reach, and `misses` each row's by place."""

    misfit: float
    misses: pd.Series


class Fitted(NamedTuple):
    """The draws that a fit started from, its last population, and the `diagnostics` of its convergence."""

    start: Screened
    population: Population
    diagnostics: dict[str, Any]


def fitted(
    posterior: Posterior,
    likelihood: Likelihood,
    draws: int,
    seed: int,
    workers: Workers,
    progress: Progress,
    earlier: Earlier | None = None,
    keep_unfinished: bool = False,
    needs_evidence: bool = False,
) -> Fitted:
    """`tempered`, and then `converged`."""
    start, population = tempered(
        posterior, likelihood, draws, seed, workers, progress, earlier, keep_unfinished, needs_evidence
    )
    return Fitted(start, *converged(posterior, population, draws, seed, workers, progress, keep_unfinished))


def tempered(
    posterior: Posterior,
    likelihood: Likelihood,
    draws: int,
    seed: int,
    workers: Workers,
    progress: Progress,
    earlier: Earlier | None = None,
    keep_unfinished: bool = False,
    needs_evidence: bool = False,
) -> tuple[Screened, Population]:
    """The draws that tempering started from, and its last population, which has the evidence but is not judged.

    `earlier` holds draws of the prior times the untempered terms. Measured constants alone need none.
    With `keep_unfinished`, running out of time gives the last stage that was finished.
    """
    has_none = earlier is not None and earlier.population.is_annealed
    anneals = has_none or (posterior.cost > UNAFFORDABLE and not needs_evidence)
    size = (
        candidate_count(posterior, seed, workers, earlier) if anneals else population_size(posterior, draws)
    )
    start, population = first_population(posterior, size, seed, workers, progress, earlier)
    population = replace(population, needs_evidence=needs_evidence or posterior.cost < CHEAP)
    population = for_annealing(population) if anneals else population

    def watch(population: Population) -> None:
        progress("Fitting", share_done(population))
        _give_up_if_hopeless(posterior, likelihood, population)

    try:
        population = run_stages(
            posterior,
            population,
            lambda last: graduated(posterior, likelihood, last, seed, workers),
            workers,
            watch,
        )
    except Stopped as stopped:
        if keep_unfinished:
            return start, stopped.population
        raise
    if population.temperature == 1:
        _refuse_if_outliers_are_the_rule(posterior, likelihood, population)
    return start, population


def _refuse_if_outliers_are_the_rule(
    posterior: Posterior, likelihood: Likelihood, population: Population
) -> None:
    """Heavy tails let any fit finish, so one that leaves out half of the readings of a kind is caught here."""
    position = population.particles.position[:, :: max(population.particles.size // JUDGED_DRAWS, 1)]
    found = predictions(posterior, likelihood, posterior.values(position))
    rows = found[0].assign(miss=misses(*found))[likelihood.noise.weights > 0]
    if ((rows["miss"] > HOPELESS).groupby(rows["kind"]).mean() >= 0.5).any():
        raise _hopeless(found, float(np.sqrt((rows["miss"] ** 2).mean())))


def _give_up_if_hopeless(posterior: Posterior, likelihood: Likelihood, population: Population) -> None:
    """Errors without tails, which observables have, would make the fit crawl."""
    log_likelihood = population.particles.tempered
    perfect, count = likelihood.noise.perfect, len(likelihood.readings.value)
    shortfall, left = perfect - log_likelihood.mean(), population.temperature * log_likelihood.var()
    is_early = population.temperature * shortfall < count * PATIENCE**2 / 2
    if shortfall - left < count * HOPELESS**2 / 2 or is_early or not is_near_best(population, perfect):
        return
    found = predictions(posterior, likelihood, posterior.values(population.particles.position))
    raise _hopeless(found, (2 * (shortfall - left) / count) ** 0.5)


def _hopeless(found: tuple[pd.DataFrame, np.ndarray, np.ndarray], rms: float) -> Hopeless:
    place, miss = worst_measurement(*found)
    fault = f"no draw fits the data: the best miss them by about {rms:.0f} errors. The worst is {miss}"
    remedy = "Check its units and sd, whether the measured fluxes balance, and the condition's inputs"
    error = Hopeless(InputProblem(place, fault, remedy))
    error.misfit, error.misses = rms, pd.Series(misses(*found)).groupby(found[0]["place"]).max()
    return error
