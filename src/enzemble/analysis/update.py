"""A stored posterior, continued with new experiments to the posterior of all of them."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import stored_coordinates
from enzemble.analysis.fit import fit
from enzemble.errors import InputError, InputProblem, refuse
from enzemble.model.measurements import COLUMNS, REFERENCE, Measurements, joined_rows
from enzemble.model.roles import is_input
from enzemble.posterior.informed import measured_constants
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior, Term
from enzemble.posterior.problem import Problem
from enzemble.posterior.starts import Earlier, other_seed, translated
from enzemble.posterior.tempering import Fitted, fitted
from enzemble.runs.results import Progress, Results, silent
from enzemble.sampling.population import FEWEST_PARTICLES, ISLANDS, Population
from enzemble.sampling.smc import next_temperature
from enzemble.sampling.target import LogLikelihood, Particles, generator
from enzemble.sampling.workers import Workers

TRIAL_DRAWS = 32
FEW_STAGES = 10


class _Afresh(Exception):
    """Why the stored draws cannot be continued."""


def update(
    run: Results,
    data: Measurements,
    workers: Workers,
    *,
    draws: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Results:
    everything, notices = _joined(run, data) if run.data else (data, [])

    def sampler(
        whole: Posterior,
        likelihood: Likelihood,
        draws: int,
        seed: int,
        workers: Workers,
        progress: Progress,
        prior: Earlier | None,
    ) -> Fitted:
        split, added, earlier = _split(run, whole, likelihood.problem)
        own_seed = other_seed(seed, len(everything.rows) + 1)
        start, population, diagnostics = fitted(
            split, added, draws, own_seed, workers, progress, earlier, keep_unfinished=True
        )
        tallies = dict(zip(split.tests, start.tally, strict=True))
        tally = np.array([start.tally[0], *(tallies[test] for test in whole.tests[1:])])
        position = translated(split.values(population.particles.position), split, whole, generator(seed))
        particles = population.particles._replace(position=position)
        return Fitted(replace(start, tally=tally), replace(population, particles=particles), diagnostics)

    is_smc = run.settings.get("method") == "smc"
    refit = partial(
        fit,
        run.model,
        everything,
        workers,
        draws=draws or run.settings["draws"],
        seed=seed,
        discrepancy=run.settings["discrepancy"] if is_smc else True,
        progress=progress,
        keep_unfinished=True,
    )
    adapts = run.settings.get("adaptation", False)
    try:
        results = refit(adaptation=adapts, sampler=sampler)
    except _Afresh as reason:
        notices.append(f"Everything was fitted afresh, because {reason}.")
        results = refit(adaptation=adapts or not is_smc or "adaptation_ruled_out" in run.diagnostics)
        return replace(results, notices=(*results.notices, *notices))
    kept = {key: run.diagnostics[key] for key in run.diagnostics.keys() & {"adaptation_ruled_out"}}
    results = replace(results, diagnostics={**results.diagnostics, **kept})
    return replace(results, notices=(*results.notices, *notices))


def _joined(run: Results, data: Measurements) -> tuple[Measurements, list[str]]:
    """The run's rows, then those of `data` that are not among them."""
    assert run.data
    old, columns = run.data.rows, [column for column in COLUMNS if column != "place"]
    matched = data.rows[columns].merge(old[columns].drop_duplicates(), how="left", indicator=True)
    is_known = (matched["_merge"] == "both").to_numpy()
    new, repeated = data.rows[~is_known], data.rows[is_known]
    if (is_input(new, run.model) & (new["condition"] != REFERENCE)).all():
        fault = "holds no measurement that the run has not been fitted to"
        raise InputError.at(data.source, fault, "Give the results of new experiments")
    clashes = new[is_input(new, run.model) & new["condition"].isin(set(old["condition"]) - {REFERENCE})]
    refuse(
        InputProblem(
            row.place, f"the run has a condition {row.condition} with other inputs", "Give it a new name"
        )
        for row in clashes.drop_duplicates("condition").itertuples()
    )
    count = int((~is_input(repeated, run.model)).sum())
    notices = [f"{data.source}: {count:,} measurements are already in the run, and count once."] * bool(count)
    rows, source = joined_rows(old, new), f"{run.data.source}, {data.source}"
    return Measurements(rows, source, (*run.data.notices, *data.notices)), notices


def _split(run: Results, whole: Posterior, problem: Problem) -> tuple[Posterior, Likelihood, Earlier]:
    """`whole` with only the new rows tempered, their likelihood, and the run as a population."""
    if run.data is None or run.settings.get("method") != "smc":
        raise _Afresh("the run is not a fit by smc")
    kinetics, old = whole.kinetics, Problem(run.model, run.data)
    new = problem.part(problem.rows.index >= len(run.data.rows))
    if old.model != kinetics.model or new.measured.empty:
        raise _Afresh("the new rows change the reference state")
    added = Likelihood(kinetics, new)
    untempered: list[Term] = [*measured_constants(kinetics), Likelihood(kinetics, old)]
    source, split = Posterior(kinetics, (), untempered), Posterior(kinetics, [added], untempered)
    if (stored := stored_coordinates(run, source)) is None:
        raise _Afresh("the run was made with an earlier release's prior")
    if run.settings["draws"] < FEWEST_PARTICLES // 2 or not run.diagnostics["converged"]:
        raise _Afresh(f"the run has fewer than {FEWEST_PARTICLES // 2} draws, or has not converged")
    # A run stores its draws from the islands in turn.
    order = np.arange(run.settings["draws"] // ISLANDS * ISLANDS).reshape(-1, ISLANDS).T.ravel()
    values = stored[:, order]
    trial = translated(values[:, :TRIAL_DRAWS], source, split, generator(0))
    scores = split.evaluate(trial)[0]
    if not _agree(split, whole, trial, scores):
        raise _Afresh("the new rows bear on the run's own conditions or errors")
    if _is_far(scores, run.tables["stages"]["temperature"].drop_duplicates()):
        raise _Afresh("the new rows tell so much that this is quicker")
    position = source.position(values)
    particles = Particles(position, *source.evaluate(position)[0])
    evidence, error = (
        run.diagnostics.get("log_evidence", 0.0),
        run.diagnostics.get("log_evidence_error", np.inf),
    )
    particles = particles.take(np.isfinite(particles.untempered))
    population = Population.of(
        particles, max(particles.size // 128 * 128, FEWEST_PARTICLES), evidence, error**2
    )
    return split, added, Earlier(source, replace(population, temperature=1.0))


def _is_far(scores: LogLikelihood, temperatures: pd.Series) -> bool:
    """Whether the new rows would take most of the stages that the run took, at about twice the cost of each."""
    first = next_temperature(scores.tempered[None, np.isfinite(scores.untempered)], 0.0)
    return int((temperatures >= first).sum()) > max(FEW_STAGES, len(temperatures) * 2 / 3)


def _agree(split: Posterior, whole: Posterior, position: np.ndarray, scores: LogLikelihood) -> bool:
    """Whether the two are one density, which they are unless new rows change what old ones mean.

    `scores` are those of `split` at `position`.
    """
    if set(split.labels) != set(whole.labels) or not set(whole.tests) <= set(split.tests):
        return False
    other = translated(split.values(position), split, whole, generator(0))
    ours, theirs = scores.at(1.0), whole.evaluate(other)[0].at(1.0)
    return bool(np.isfinite(ours).any() and np.allclose(ours, theirs, rtol=1e-6, atol=1e-4))
