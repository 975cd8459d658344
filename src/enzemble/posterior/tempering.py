"""Running SMC on a kinetic posterior: its progress, when to give up, and whether to trust it."""

from typing import Any

import numpy as np
import pandas as pd

from enzemble.errors import InputError, InputProblem
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.residuals import misses, predictions, worst_measurement
from enzemble.posterior.starts import Earlier, first_population, is_near_best, share_done
from enzemble.runs.results import Progress
from enzemble.sampling.resuming import Unfinished, temper_safely
from enzemble.sampling.screening import Screened
from enzemble.sampling.smc import ISLANDS, Population, island_ratios, population_size
from enzemble.sampling.workers import Workers

HOPELESS = 10.0  # RMS of residual over sd that even the best fit will not beat
# The same in errors widened by the temperature. Until then, a fit that has stalled may yet find another branch of a
# bistable network: one of 79 reactions did so at 1.3.
PATIENCE = 2.0
MAX_DISAGREEMENT = 1.1  # Gelman and Rubin's ratio between the islands, for the worst prediction
MAX_EVIDENCE_ERROR = 1.0


class Hopeless(InputError):
    """`misfit` is the RMS of residual over sd that the best draws would reach, and `misses` each row's by place."""

    misfit: float
    misses: pd.Series


def tempered(
    posterior: Posterior,
    likelihood: Likelihood,
    draws: int,
    seed: int,
    workers: Workers,
    progress: Progress,
    earlier: Earlier | None = None,
    weigh_only: bool = False,
    keep_unfinished: bool = False,
) -> tuple[Screened, Population]:
    """The draws that the run started from, and its last population.

    `earlier` holds draws of the prior times the untempered terms. Measured constants alone need none.
    """
    start, population = first_population(posterior, population_size(draws), seed, workers, progress, earlier)

    def watch(population: Population) -> None:
        progress("Fitting", share_done(population))
        _give_up_if_hopeless(posterior, likelihood, population)

    try:
        return start, temper_safely(
            posterior, population, seed, workers, watch, None if weigh_only else draws
        )
    except Unfinished as stopped:
        if keep_unfinished:
            return start, stopped.population
        raise


def _give_up_if_hopeless(posterior: Posterior, likelihood: Likelihood, population: Population) -> None:
    scores = population.particles.tempered
    perfect, count = likelihood.noise.perfect, len(likelihood.readings.value)
    shortfall, left = perfect - scores.mean(), population.temperature * scores.var()
    is_early = population.temperature * shortfall < count * PATIENCE**2 / 2
    if shortfall - left < count * HOPELESS**2 / 2 or is_early or not is_near_best(population, perfect):
        return
    fitted = predictions(posterior, likelihood, posterior.values(population.particles.position))
    place, miss = worst_measurement(*fitted)
    rms = (2 * (shortfall - left) / count) ** 0.5
    fault = f"no draw fits the data: the best miss them by about {rms:.0f} errors. The worst is {miss}"
    remedy = "Check its units and sd, whether the measured fluxes balance, and the condition's inputs"
    error = Hopeless(InputProblem(place, fault, remedy))
    error.misfit, error.misses = rms, pd.Series(misses(*fitted)).groupby(fitted[0]["place"]).max()
    raise error


def convergence(
    population: Population, names: pd.Series, predicted: np.ndarray, draws: int
) -> dict[str, Any]:
    """Diagnostics from the agreement of the islands on `predicted[row, particle]`, with each row's `names`."""
    if population.temperature < 1:
        return {"temperature": population.temperature, "converged": False}
    varies = np.ptp(predicted, axis=1) > 1e-9 * np.abs(predicted).max(axis=1)
    ratios = island_ratios(predicted[varies])
    worst = pd.Series(ratios, names[varies]).sort_values(ascending=False)
    disputed = worst.index[1 + worst >= MAX_DISAGREEMENT**2]
    disagreement = float(np.sqrt(1 + ratios.max(initial=0.0)))
    evidence, error = population.evidence
    return {
        "log_evidence": evidence,
        "log_evidence_error": error,
        "effective_draws": float(min(draws, ISLANDS / ratios.mean()) if len(ratios) else draws),
        "disagreement": disagreement,
        "disputed_values": len(disputed),
        "disputed_names": list(disputed.unique()),
        "rescued_islands": population.rescues,
        "converged": disagreement < MAX_DISAGREEMENT and error < MAX_EVIDENCE_ERROR,
    }
