"""A summary of a model and its data, with a trial of the prior on every experiment."""

from collections import Counter

import numpy as np
import pandas as pd

from enzemble.analysis.input_notices import fitted_input_notices
from enzemble.errors import InputProblem, refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.roles import optional
from enzemble.posterior.informed import MeasuredConstants
from enzemble.posterior.likelihood import Likelihood, nominal_log_likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.prior import viable_draws
from enzemble.posterior.problem import Problem
from enzemble.posterior.starts import prior_of
from enzemble.runs.results import Results, silent
from enzemble.sampling.target import generator
from enzemble.sampling.workers import workers_for
from enzemble.simulate.conditions import Experiment
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import QUICK
from enzemble.simulate.simulator import Simulator
from enzemble.thermo.pools import conserved_pools, pool_text

TRIAL_DRAWS = 512
UNREACHED = 5.0  # errors by which a reading may lie beyond the draws, besides the width of their range


def check(model: Model, data: Measurements | None, *, threads: int | None = None) -> Results:
    notices = [*model.notices, *(data.notices if data else ())]
    pools = conserved_pools(model.balances(model.balanced)) if model.balanced else np.zeros((0, 0))
    facts: dict[str, float] = {"reactions": len(model.reactions), "balanced_metabolites": len(model.balanced)}
    tables = {"pools": pd.DataFrame({"conserved": [pool_text(pool, model.balanced) for pool in pools]})}
    if data:
        facts |= {"conditions": data.rows["condition"].nunique(), "rows": len(data.rows)}
    if not any(reaction.gibbs or reaction.standard_gibbs for reaction in model.reactions) and any(
        reaction.is_reversible for reaction in model.reactions
    ):
        notices.append("No Gibbs energy is given: the model serves `regulation`, but not `sample` or `fit`.")
        return Results("check", model, data, {}, tables, diagnostics=facts, notices=tuple(notices))
    problem = Problem(model, data)
    notices += fitted_input_notices(problem.model, data.rows) if data else ()
    with workers_for(threads) as workers:
        prior = Posterior(Kinetics(problem.model))
        if any(reaction.constants for reaction in model.reactions):
            informed = prior_of(prior.kinetics, TRIAL_DRAWS, 1, 0, workers, silent)
            notices += MeasuredConstants(prior.kinetics).notices(informed.values)
        tables |= {"ranges": _ranges(prior.kinetics)} if model.has_reference else {}
        found = viable_draws(prior, TRIAL_DRAWS, 1, 0, workers, silent)
        facts |= {"parameters": len(prior.labels), "stable_share": found.in_prior / found.tried}
        if data:
            values = prior.parameters(found.kept.position, generator(0, 3))
            tables |= _carried(problem, prior.kinetics, values) | _unreached(problem, prior.kinetics, values)
    notices += prior.kinetics.reference.notices
    if (at_nominal := nominal_log_likelihood(problem)) is not None:
        facts["log_likelihood"] = at_nominal
    return Results("check", model, data, {}, tables, diagnostics=facts, notices=tuple(notices))


def _ranges(kinetics: Kinetics) -> pd.DataFrame:
    """What the balances and thermodynamics leave of each given range."""
    model, ranges = kinetics.model, kinetics.space.ranges
    rows = [("flux", r.id, *ends) for r, ends in zip(model.reactions, ranges.flux, strict=True)]
    rows += [
        ("gibbs", r.id, *ends)
        for r, ends in zip(model.reactions, ranges.gibbs, strict=True)
        if r.is_reversible
    ]
    rows += [
        ("concentration", m.id, *ends)
        for m, ends in zip(model.metabolites, ranges.concentration, strict=True)
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "low", "high"]).dropna().reset_index(drop=True)


def _unreached(problem: Problem, kinetics: Kinetics, values: np.ndarray) -> dict[str, pd.DataFrame]:
    """The readings that lie far beyond what the prior's draws give, with the `low` and `high` of those."""
    if problem.measured.empty:
        return {}
    likelihood, rows = Likelihood(kinetics, problem), problem.measured
    own = generator(0, 4).standard_normal((len(likelihood.labels), values.shape[1]))
    predicted, errors = likelihood.predict(values, own)
    low, high = np.fmin.reduce(predicted, axis=1), np.fmax.reduce(predicted, axis=1)
    side = optional(rows, "censored")  # a limit is reached from one side alone
    beyond = np.maximum((low - rows["value"]) * (side <= 0), (rows["value"] - high) * (side >= 0))
    # The prior of an error that the modeller states may span decades, so its median says little.
    usual = np.quantile(errors, 0.5 if problem.model.has_reference else 0.9, axis=1)
    is_far = beyond > UNREACHED * usual + (high - low)
    table = rows[["place", "condition", "time", "kind", "name", "value"]].assign(low=low, high=high)[is_far]
    return {"unreached": table.reset_index(drop=True)} if len(table) else {}


def _carried(problem: Problem, kinetics: Kinetics, values: np.ndarray) -> dict[str, pd.DataFrame]:
    """The share of the prior's stable draws that carry each experiment. Refuses those that none does."""
    rows, names, table, problems = problem.rows, np.array(kinetics.model.balanced), [], []
    experiments = [] if problem.measured.empty else list(problem.readings.experiments)
    unread = set(rows["condition"]) - {own.condition.name for own in experiments}
    unread -= set(
        rows["condition"][rows["time"].notna() | (not kinetics.model.steady or bool(kinetics.model.events))]
    )
    experiments += [Experiment(own) for name, own in problem.conditions.items() if name in unread]
    if not experiments:
        return {}
    simulator = Simulator(kinetics, experiments, [], QUICK)
    found = simulator.solve(values, generator(0, 4).standard_normal((len(simulator.labels), values.shape[1])))
    for experiment, x, outcomes in zip(
        experiments, simulator.last_states(found), found.outcomes, strict=True
    ):
        name, goal = (
            experiment.condition.name,
            "has a stable steady state" if experiment.is_steady else "can be integrated",
        )
        troubles = Counter(
            _trouble(Outcome(code), names, state) for code, state in zip(outcomes, x.T, strict=True)
        )
        carried = troubles.pop("", 0)
        trouble = troubles.most_common(1)[0][0] if troubles else ""
        table.append((name, carried / len(outcomes), trouble))
        if not carried:
            fault = f"none of {len(outcomes)} draws from the prior {goal} in {name}: {trouble}"
            remedy = "Check the condition's inputs, or add the reaction that relieves this metabolite"
            problems.append(InputProblem(rows["place"][rows["condition"] == name].iloc[0], fault, remedy))
    refuse(problems)
    return {"experiments": pd.DataFrame(table, columns=["condition", "carried", "commonest_failure"])}


def _trouble(outcome: Outcome, names: np.ndarray, x: np.ndarray) -> str:
    if outcome == Outcome.PILES_UP:
        return f"{names[x.argmax()]} piles up"
    if outcome == Outcome.RUNS_DRY:
        return f"{names[x.argmin()]} runs dry"
    return "" if outcome == Outcome.SOLVED else outcome.cause
