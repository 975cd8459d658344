"""The prior ensemble."""

from time import perf_counter

from enzemble.analysis.constants import constants_table
from enzemble.analysis.summary import ensemble_results
from enzemble.kinetics.laws import Kinetics
from enzemble.model.model import Model
from enzemble.posterior.starts import prior_of
from enzemble.runs.results import Progress, Results, silent
from enzemble.sampling.workers import Workers


def sample(
    model: Model, workers: Workers, *, draws: int = 1000, seed: int = 0, progress: Progress = silent
) -> Results:
    began = perf_counter()
    prior = prior_of(Kinetics(model), draws, draws, seed, workers, progress)
    diagnostics = prior.diagnostics | {"stable_share": prior.stable_share, "seconds": perf_counter() - began}
    settings = {"draws": draws, "seed": seed}
    return ensemble_results(
        "sample",
        model,
        None,
        prior.target,
        prior.values,
        workers,
        settings=settings,
        tables={"constants": constants_table(prior.target.kinetics, prior.values)},
        diagnostics=diagnostics,
    )
