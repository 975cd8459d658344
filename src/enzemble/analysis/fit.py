"""The posterior ensemble."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from enzemble.analysis.constants import constants_table
from enzemble.analysis.course_fits import course_tables
from enzemble.analysis.summary import ensemble_results
from enzemble.errors import InputError
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.roles import is_input
from enzemble.posterior.failures import failure_table
from enzemble.posterior.likelihood import Likelihood, posterior_of
from enzemble.posterior.memory import check_ensemble
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.posterior.rejection import reject
from enzemble.posterior.residuals import fit_table, predictions, worst_measurement
from enzemble.posterior.starts import prior_of
from enzemble.posterior.tempering import convergence, tempered
from enzemble.runs.results import Progress, Results, labelled, silent
from enzemble.sampling.screening import Screened
from enzemble.sampling.smc import Population, Stage, population_size
from enzemble.sampling.target import generator
from enzemble.sampling.workers import Workers

# In sds, which the truth meets in nearly every condition; or, where none is given, a relative error.
TOLERANCE, RELATIVE_TOLERANCE = 2.0, 0.2
PRIOR_DRAWS = 1000  # to set beside the posterior's constants


def fit(
    model: Model,
    data: Measurements,
    workers: Workers,
    *,
    draws: int = 1000,
    seed: int = 0,
    method: str = "smc",
    tolerance: float | None = None,
    discrepancy: bool = True,
    progress: Progress = silent,
    sampler: Callable[..., tuple[Screened, Population]] = tempered,
) -> Results:
    if method != "smc" and any(reaction.constants for reaction in model.reactions):
        fault = "rejection cannot weigh the measured constants in the model"
        raise InputError.at("method", fault, "Use the default method, smc")
    began = perf_counter()
    settings: dict[str, Any] = {"draws": draws, "seed": seed, "method": method}
    settings["discrepancy"] = discrepancy and method == "smc"
    posterior, likelihood = posterior_of(Problem(model, data), settings["discrepancy"])
    check_ensemble(posterior, draws)
    count = max(PRIOR_DRAWS, population_size(draws))
    prior = prior_of(posterior.kinetics, count, 1, seed, workers, progress)
    tables: dict[str, pd.DataFrame] = {}
    diagnostics: dict[str, Any] = {}
    if method == "smc":
        start, population = sampler(posterior, likelihood, draws, seed, workers, progress, prior.informed)
        position, chosen = population.particles.position, population.draws(draws)
        tables["stages"] = pd.DataFrame(population.stages, columns=Stage._fields)
    else:
        has_errors = (data.rows["sd"][~is_input(data.rows, model)] > 0).any()
        settings["tolerance"] = tolerance or (TOLERANCE if has_errors else RELATIVE_TOLERANCE)
        start = reject(posterior, likelihood, settings["tolerance"], draws, seed, workers, progress)
        position, chosen = start.kept.position, np.arange(draws)
        diagnostics = {"acceptance": start.kept.size / start.in_prior, "effective_draws": draws}
    values = posterior.parameters(position, generator(seed, 3))
    rows, predicted, errors = predictions(posterior, likelihood, values)
    if method == "smc":
        diagnostics = convergence(population, rows["name"], predicted, draws)
        if population.temperature < 1 and workers.is_late:
            diagnostics["interrupted"], settings["draws"] = True, len(chosen)
        tables["discrepancy"] = _learned_sizes(posterior, likelihood, values[:, chosen])
    tables["fit"] = fit_table(rows, predicted[:, chosen], errors[:, chosen])
    tables["failures"] = failure_table(posterior.tests[1:], start.tally[1:])
    diagnostics |= {
        "stable_share": prior.stable_share,
        "worst_measurement": worst_measurement(rows, predicted, errors)[1],
        "seconds": perf_counter() - began,
    }
    values = np.ascontiguousarray(values[:, chosen])
    tables["constants"] = constants_table(posterior.kinetics, values, prior.values)
    tables |= course_tables(likelihood, *posterior.split(values, likelihood), workers)
    return ensemble_results(
        "fit",
        model,
        data,
        posterior,
        values,
        workers,
        settings=settings,
        tables=tables,
        diagnostics=diagnostics,
        notices=list(likelihood.problem.notices()),
    )


def _learned_sizes(posterior: Posterior, likelihood: Likelihood, values: np.ndarray) -> pd.DataFrame:
    """How far the rate laws are from their mechanisms, and the relative errors that were not given."""
    kinetics, sizes = posterior.kinetics, {}
    if kinetics.discrepancy:
        own = values[: len(kinetics.parameters.labels)]
        sizes["size of the discrepancy in log rate"] = kinetics.evaluate([kinetics.discrepancy.size], own)[0]
    errors = likelihood.relative_errors(posterior.split(values, likelihood)[1])
    sizes |= {f"relative error of a {kind}": draws for kind, draws in errors.items()}
    return labelled({"name": list(sizes)}, np.reshape(list(sizes.values()), (len(sizes), values.shape[1])))
