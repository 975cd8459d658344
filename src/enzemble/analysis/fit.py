"""The posterior ensemble."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from enzemble.analysis.adapted import adaptation_table, start_notices
from enzemble.analysis.constants import constants_table
from enzemble.analysis.course_fits import course_tables
from enzemble.analysis.modes import modes_table
from enzemble.analysis.summary import ensemble_results, ensemble_tables
from enzemble.errors import InputError
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.roles import is_input
from enzemble.posterior.error_sizes import ERRORS
from enzemble.posterior.failures import failure_table
from enzemble.posterior.likelihood import Likelihood, posterior_of
from enzemble.posterior.memory import check_ensemble
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.posterior.quantities import converged, parameters_of, reading_names
from enzemble.posterior.rejection import reject
from enzemble.posterior.residuals import error_notices, fit_table, predictions, worst_measurement
from enzemble.posterior.starts import prior_of
from enzemble.posterior.tempering import Fitted, tempered
from enzemble.posterior.unadapted import is_ruled_out, unadapted
from enzemble.runs.results import Progress, Results, Variable, labelled, silent
from enzemble.sampling.modes import find_modes
from enzemble.sampling.population import Population, Stage, population_size
from enzemble.sampling.target import generator, prior_precision
from enzemble.sampling.workers import Workers

# In sds, which the truth meets in nearly every condition; or, where none is given, a relative error.
TOLERANCE, RELATIVE_TOLERANCE = 2.0, 0.2
PRIOR_DRAWS = 1000  # to set beside the posterior's constants
# The table `stages` keeps the headings that it has in stored runs.
HEADINGS = {
    "trajectories": "moves",
    "leapfrog_steps": "leaps",
    "step_size": "step",
    "autocorrelation": "memory",
}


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
    adaptation: bool = True,
    progress: Progress = silent,
    keep_unfinished: bool = False,
    needs_evidence: bool = False,
    sampler: Callable[..., Fitted] | None = None,
) -> Results:
    """A `sampler` takes the place of `fitted`."""
    if method != "smc" and any(reaction.constants for reaction in model.reactions):
        fault = "rejection cannot weigh the measured constants in the model"
        raise InputError.at("method", fault, "Use the default method, smc")
    began = perf_counter()
    settings: dict[str, Any] = {"draws": draws, "seed": seed, "method": method}
    settings["discrepancy"] = discrepancy and method == "smc"
    if method != "smc":
        model = replace(model, prior="grasp")
    posterior, likelihood = posterior_of(
        Problem(model, data), settings["discrepancy"], adaptation=adaptation and method == "smc"
    )
    check_ensemble(posterior, draws)
    count = max(PRIOR_DRAWS, population_size(posterior, draws))
    prior = prior_of(posterior.kinetics, count, 1, seed, workers, progress)
    tables: dict[str, pd.DataFrame] = {}
    diagnostics: dict[str, Any] = {}
    notices = list(likelihood.problem.notices())
    if method == "smc":
        job = draws, seed, workers, progress
        if sampler:
            start, population, diagnostics = sampler(posterior, likelihood, *job, prior.informed)
        else:
            start, population = tempered(
                posterior, likelihood, *job, prior.informed, keep_unfinished, needs_evidence
            )
            if is_ruled_out(posterior, population):
                plain = posterior_of(likelihood.problem, discrepancy)
                if moved := unadapted(posterior, population, plain[0], seed, workers):
                    (posterior, likelihood), population = plain, moved
                    diagnostics["adaptation_ruled_out"] = True
            population, verdict = converged(posterior, population, *job, keep_unfinished)
            diagnostics |= verdict
        population = population.take(population.draws(draws))
        position = population.particles.position
        settings["draws"], tables["stages"] = position.shape[1], _stage_table(population)
    else:
        has_errors = (data.rows["sd"][~is_input(data.rows, model)] > 0).any()
        settings["tolerance"] = tolerance or (TOLERANCE if has_errors else RELATIVE_TOLERANCE)
        start = reject(posterior, likelihood, settings["tolerance"], draws, seed, workers, progress)
        position = start.kept.position[:, :draws]
        diagnostics = {"acceptance": start.kept.size / start.in_prior, "effective_draws": draws}
    settings["adaptation"] = bool(posterior.kinetics.adaptation)
    values = parameters_of(posterior, position, seed)
    rows, predicted, errors = predictions(posterior, likelihood, values)
    groups = {"observed_data": {"measured": Variable(("measurement",), likelihood.readings.value)}}
    own, notices, outliers = posterior.split(values, likelihood)[1], list(likelihood.problem.notices()), None
    error_keys, error_sizes = likelihood.error_sizes(own)
    if method == "smc":
        tables["discrepancy"] = _learned_sizes(posterior, likelihood, values)
        groups[ERRORS] = {"size": Variable(("draw", "error"), error_sizes.T)}
        if population.temperature == 1:
            groups["sample_stats"] = _sample_stats(posterior, population)
            groups |= _pointwise(likelihood, predicted, errors, own, seed)
            outliers = likelihood.outliers(predicted, errors, own)
            notices += error_notices(likelihood, predicted, errors, outliers)
            notices += start_notices(likelihood, *posterior.split(values, likelihood))
            if len((modes := find_modes(position)).weights) > 1:
                groups["sample_stats"]["mode"] = Variable(("draw",), modes.of_draw + 1)
                parts = (values[:, modes.of_draw == mode] for mode in range(len(modes.weights)))
                claims = [_claims(model, posterior, likelihood, part, workers) for part in parts]
                tables["modes"] = modes_table(model, modes, claims)
    tables["fit"] = fit_table(rows, predicted, errors, outliers)
    if method == "smc" and any(
        shared.is_named and shared.is_given for shared in likelihood.noise.sizes.shared
    ):
        tables["fit"]["shared_error"] = np.median(likelihood.shared_errors(predicted, errors, own), axis=1)
    tables["failures"] = failure_table(posterior.tests[1:], start.tally[1:])
    diagnostics |= {
        "stable_share": prior.stable_share,
        "worst_measurement": worst_measurement(rows, predicted, errors)[1],
        "seconds": perf_counter() - began,
    }
    place = {label: i for i, label in enumerate(prior.target.labels)}
    before = prior.values[[place[label] for label in posterior.kinetics.parameters.labels]]
    tables["constants"] = constants_table(posterior.kinetics, values, before)
    for tables_of in (course_tables, adaptation_table):
        tables |= tables_of(likelihood, *posterior.split(values, likelihood), workers)
    results = ensemble_results(
        "fit",
        model,
        data,
        posterior,
        values,
        workers,
        settings=settings,
        tables=tables,
        diagnostics=diagnostics,
        notices=notices,
    )
    coords = {**results.coords, "measurement": reading_names(rows), "error": list(error_keys["name"])}
    return replace(results, groups={**results.groups, **groups}, coords=coords)


def _claims(
    model: Model, posterior: Posterior, likelihood: Likelihood, values: np.ndarray, workers: Workers
) -> dict[str, pd.DataFrame]:
    """The tables of a fit, for some of its draws."""
    values = np.ascontiguousarray(values)
    return {
        **ensemble_tables(model, posterior, values, workers),
        **adaptation_table(likelihood, *posterior.split(values, likelihood), workers),
        "constants": constants_table(posterior.kinetics, values),
        "fit": fit_table(*predictions(posterior, likelihood, values)),
        "discrepancy": _learned_sizes(posterior, likelihood, values),
    }


def _sample_stats(posterior: Posterior, drawn: Population) -> dict[str, Variable]:
    """Under ArviZ's names. `lp` is the log density of the sampler's coordinates, but for a constant."""
    particles = drawn.particles
    density = particles.log_likelihood.at(1.0) - 0.5 * prior_precision(posterior) @ particles.position**2
    diverged = np.zeros(particles.size, bool) if drawn.diverged is None else drawn.diverged
    return {"lp": Variable(("draw",), density), "diverging": Variable(("draw",), diverged)}


def _pointwise(
    likelihood: Likelihood, predicted: np.ndarray, errors: np.ndarray, own: np.ndarray, seed: int
) -> dict[str, dict[str, Variable]]:
    parts = {
        "log_likelihood": likelihood.log_likelihoods(predicted, errors, own),
        "posterior_predictive": likelihood.replicates(predicted, errors, own, generator(seed, 7)),
    }
    return {name: {"measured": Variable(("draw", "measurement"), part.T)} for name, part in parts.items()}


def _stage_table(population: Population) -> pd.DataFrame:
    return pd.DataFrame(population.stages, columns=Stage._fields).rename(columns=HEADINGS)


def _learned_sizes(posterior: Posterior, likelihood: Likelihood, values: np.ndarray) -> pd.DataFrame:
    """How far the rate laws are from their mechanisms, and what was learned of the errors."""
    kinetics, (shared, own) = posterior.kinetics, posterior.split(values, likelihood)
    keys, draws = likelihood.error_sizes(own)
    sizes = dict(zip(keys.itertuples(index=False, name=None), draws, strict=True))
    if kinetics.discrepancy:
        size = kinetics.evaluate([kinetics.discrepancy.size], shared)[0]
        sizes = {("size of the discrepancy in log rate", "discrepancy"): size, **sizes}
    if kinetics.adaptation:
        used = {kinetics.parameters.quantities.get(label) for label in posterior.normals}
        learned = {name: size for name, size in kinetics.adaptation.sizes.items() if size in used}
        draws = kinetics.evaluate(list(learned.values()), shared)
        sizes |= {(name, "adaptation"): x for name, x in zip(learned, draws, strict=True)}
    keys = pd.DataFrame(list(sizes), columns=["name", "kind"])
    return labelled(keys, np.reshape(list(sizes.values()), (len(sizes), values.shape[1])))
