"""Draws from the prior that are stable and can be solved, or the reason why there are too few."""

import numpy as np

from enzemble.errors import InputError, InputProblem
from enzemble.posterior.failures import failure_table
from enzemble.posterior.posterior import Posterior
from enzemble.runs.results import Progress
from enzemble.sampling.screening import Screened, screen
from enzemble.sampling.workers import Workers
from enzemble.thermo.fluxes import backward_diffusion

TRIES_PER_DRAW = 300


def viable_draws(
    posterior: Posterior, count: int, enough: int, seed: int, workers: Workers, progress: Progress
) -> Screened:
    """`count` independent draws if they can be had, and at least `enough`."""
    limit = TRIES_PER_DRAW * max(count, 256)
    found = screen(
        posterior,
        count,
        limit,
        seed,
        workers,
        lambda done: progress("Drawing the prior", done),
        enough=enough,
    )
    if found.kept.size < enough:
        raise InputError(why_none_is_viable(posterior, found))
    return found


def why_none_is_viable(posterior: Posterior, found: Screened) -> InputProblem:
    source = posterior.kinetics.model.source
    failures = failure_table(posterior.tests[1:], found.tally[1:])
    if failures.empty or found.in_prior < found.tried / 100:
        fault = f"only {found.in_prior:,} of {found.tried:,} draws from the prior are stable"
        remedy = "Look for autocatalytic loops, and for metabolites that only fixed fluxes consume"
        backward = backward_diffusion(
            posterior.kinetics.model, np.array([*posterior.kinetics.reference.direction.values()])
        )
        return InputProblem(source, fault, next(backward, remedy))
    by_condition = failures.groupby("condition")["share"].sum()
    worst = failures[failures["condition"] == by_condition.idxmax()].sort_values("count").iloc[-1]
    fault = (
        f"only {found.kept.size:,} of {found.in_prior:,} stable draws can be solved in every condition; the "
        f"hardest is {worst['condition']}, where {by_condition.max():.1%} fail ({worst['cause']})"
    )
    return InputProblem(source, fault, "Check that condition's inputs; `enzemble check` names the metabolite")
