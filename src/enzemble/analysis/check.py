"""A summary of a model and its data, with a trial of the prior on every experiment."""

from collections import Counter

import numpy as np
import pandas as pd

from enzemble.analysis.input_notices import fitted_input_notices
from enzemble.errors import InputProblem, refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.posterior.course_data import CourseData
from enzemble.posterior.data_terms import DataTerm, data_terms
from enzemble.posterior.informed import MeasuredConstants
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.prior import viable_draws
from enzemble.posterior.starts import prior_of
from enzemble.runs.results import Results, silent
from enzemble.sampling.target import generator
from enzemble.sampling.workers import workers_for
from enzemble.simulate.conditions import Conditions, is_input, with_reference
from enzemble.simulate.experiments import Experiments
from enzemble.simulate.outcomes import Outcome
from enzemble.thermo.pools import conserved_pools

TRIAL_DRAWS = 512
# What a draw must do, in which condition, and its last `x[balanced, draw]` and outcomes.
Trial = tuple[str, str, np.ndarray, np.ndarray]


def check(model: Model, data: Measurements | None, *, threads: int | None = None) -> Results:
    notices = [*model.notices, *(data.notices if data else ())]
    pools = conserved_pools(model.balances(model.balanced)) if model.balanced else np.zeros((0, 0))
    facts: dict[str, float] = {"reactions": len(model.reactions), "balanced_metabolites": len(model.balanced)}
    tables = {"pools": pd.DataFrame({"conserved": [_pool_text(pool, model.balanced) for pool in pools]})}
    if data:
        facts |= {"conditions": data.rows["condition"].nunique(), "rows": len(data.rows)}
    if not any(reaction.gibbs or reaction.standard_gibbs for reaction in model.reactions) and any(
        reaction.is_reversible for reaction in model.reactions
    ):
        notices.append("No Gibbs energy is given: the model serves `regulation`, but not `sample` or `fit`.")
        return Results("check", model, data, {}, tables, diagnostics=facts, notices=tuple(notices))
    amended, rows = with_reference(model, data.rows) if data else (model, None)
    notices += fitted_input_notices(amended, data.rows) if data else ()
    with workers_for(threads) as workers:
        prior = Posterior(Kinetics(amended))
        if any(reaction.constants for reaction in model.reactions):
            informed = prior_of(prior.kinetics, TRIAL_DRAWS, 1, 0, workers, silent)
            notices += MeasuredConstants(prior.kinetics).notices(informed.values)
        tables["ranges"] = _ranges(prior.kinetics)
        found = viable_draws(prior, TRIAL_DRAWS, 1, 0, workers, silent)
        facts |= {"parameters": len(prior.labels), "stable_share": found.in_prior / found.tried}
        if rows is not None:
            values, trials = prior.parameters(found.kept.position, generator(0, 3)), []
            steady = rows[~rows["condition"].isin(rows["condition"][rows["time"].notna()])]
            if len(steady) and model.steady:
                trials += _steady_trials(prior.kinetics, values, steady)
            if (rows["time"].notna() & ~is_input(rows, model)).any():
                trials += _course_trials(data_terms(prior.kinetics, rows)[0], values)
            if trials:
                tables["experiments"] = _carried(trials, np.array(model.balanced), rows)
    notices += prior.kinetics.space.notices
    return Results("check", model, data, {}, tables, diagnostics=facts, notices=tuple(notices))


def _pool_text(pool: np.ndarray, names: tuple[str, ...]) -> str:
    terms = [
        f"{weight:g} {name}".removeprefix("1 ") for weight, name in zip(pool, names, strict=True) if weight
    ]
    return " + ".join(terms).replace("+ -1 ", "- ").replace("+ -", "- ")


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


def _steady_trials(kinetics: Kinetics, values: np.ndarray, rows: pd.DataFrame) -> list[Trial]:
    conditions = Conditions.of(kinetics, rows)
    experiments = Experiments(kinetics, conditions, [])
    cases = conditions.cases(generator(0, 4).standard_normal((len(conditions.labels), values.shape[1])))
    found = experiments.solve(experiments.prepare(values), cases)
    ends = zip(conditions.names, found.x, found.outcomes, strict=True)
    return [("has a stable steady state", *end) for end in ends]


def _course_trials(term: DataTerm, values: np.ndarray) -> list[Trial]:
    assert isinstance(term, CourseData)
    schedule = term.courses.schedule
    found = term.courses.solve(
        values, generator(0, 4).standard_normal((len(schedule.labels), values.shape[1]))
    )
    # The knots after a failure are left empty, so the last that is not holds the state in which it failed.
    reached = np.maximum.accumulate(np.arange(len(found.x))[:, None] * found.x.any(axis=1))[schedule.lasts]
    ends = zip(
        schedule.names,
        np.take_along_axis(found.x, reached[:, None], 0),
        term.courses.endings(found),
        strict=True,
    )
    return [("can be integrated", *end) for end in ends]


def _carried(trials: list[Trial], names: np.ndarray, rows: pd.DataFrame) -> pd.DataFrame:
    """The share of the prior's stable draws that carry each experiment. Refuses those that none does."""
    table, problems = [], []
    for goal, name, x, outcomes in trials:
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
    return pd.DataFrame(table, columns=["condition", "carried", "commonest_failure"])


def _trouble(outcome: Outcome, names: np.ndarray, x: np.ndarray) -> str:
    if outcome == Outcome.PILES_UP:
        return f"{names[x.argmax()]} piles up"
    if outcome == Outcome.RUNS_DRY:
        return f"{names[x.argmin()]} runs dry"
    return "" if outcome == Outcome.SOLVED else outcome.cause
