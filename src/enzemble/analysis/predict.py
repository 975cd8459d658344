"""What an ensemble expects in new conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.forecast import Forecast, fitted_normals, problem_of
from enzemble.analysis.given import simulate_given
from enzemble.analysis.input_notices import planned_input_notices
from enzemble.analysis.misfit.inheriting import Inheriting
from enzemble.analysis.misfit.learned import Misfit
from enzemble.errors import InputError, InputProblem, did_you_mean, refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot
from enzemble.model.declarations import BIOMASS
from enzemble.model.measurements import REFERENCE, Measurements, joined_rows, measurement_rows
from enzemble.model.model import Model
from enzemble.model.roles import as_planned, is_input
from enzemble.posterior.failures import failure_table
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.memory import check_predictions
from enzemble.posterior.new_readings import new_readings
from enzemble.posterior.problem import Problem
from enzemble.posterior.starts import prior_of
from enzemble.runs.results import Results, predicted_summary, silent
from enzemble.sampling.screening import tally_of
from enzemble.sampling.target import generator
from enzemble.sampling.workers import workers_for
from enzemble.simulate.balances import ABSENT
from enzemble.simulate.conditions import STEADY, Condition, Experiment
from enzemble.simulate.outcomes import Outcome

MAX_NOTICES = 12
PRIOR_DRAWS = 1000


def predict(
    results: Results,
    conditions: Measurements | None,
    *,
    times: Sequence[float] | None = None,
    given: Measurements | None = None,
    noise: bool = False,
    relative: bool = False,
    per_draw: bool = False,
    discrepancy: bool = True,
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """`results` that hold no draws stand for their model's prior. No `conditions` stand for the reference."""
    problem = Problem(results.model, results.data)
    conditions = conditions or Measurements(measurement_rows([]))
    conditions = _with_given_inputs(conditions, given, problem.model) if given else conditions
    rows, notices = conditions.rows, []
    if results.groups:
        ensemble = Ensemble.of(results, discrepancy, draws)
    else:
        ensemble = _prior(results.model, noise or bool((rows["sd"] > 0).any()), draws, seed, threads)
        notices += [*results.model.notices, *ensemble.kinetics.reference.notices]
    planned = problem.planned(rows) if len(rows) else [Condition(REFERENCE)]
    outputs, forecast = (_multiples if relative else all_outputs)(ensemble.kinetics), None
    misfit = Misfit.of(results, problem, ensemble.kinetics)
    if given and not is_input(given.rows, problem.model).all():
        known = problem_of(_with_inputs(given, conditions, problem), problem)
        planned = [known.conditions.get(own.name, own) for own in planned]
        forecast = Forecast(Likelihood(ensemble.kinetics, known), misfit)
    wanted = np.array([STEADY] if times is None else times, float)
    check_predictions(len(planned) * len(wanted) * len(outputs) * ensemble.size, per_draw)
    experiments = [Experiment(own, wanted) for own in planned]
    simulator = Inheriting(ensemble.kinetics, experiments, outputs, misfit, as_read=noise)
    notices += simulator.notices()
    fitted = fitted_normals(results, simulator, problem)
    with workers_for(threads) as workers:
        if forecast:
            predicted, outcomes = simulate_given(
                results, ensemble, simulator, forecast, fitted, seed, workers
            )
        else:
            predicted, outcomes = ensemble.simulate(
                simulator, ensemble.normals(simulator.labels, seed, fitted), workers
            )
    keys = pd.DataFrame({"condition": simulator.names})
    if times is not None:
        keys = keys.merge(pd.DataFrame({"time": times}), how="cross")
    keys = keys.merge(pd.DataFrame(outputs)[["kind", "name"]], how="cross")
    predicted = predicted.reshape(len(keys), -1)
    signed = [item.id for item in results.model.metabolites if item.signed or item.rule]
    # Rounding leaves a metabolite that has run out on either side of zero.
    np.maximum(
        predicted,
        0,
        out=predicted,
        where=((keys["kind"] == "concentration") & ~keys["name"].isin(signed)).to_numpy()[:, None],
    )
    predicted[np.abs(predicted) < ABSENT**0.75] = 0.0  # it stands for zero
    if noise:
        error_left = misfit.error_left(keys, {own.name: own for own in planned}) if misfit else 1.0
        predicted = new_readings(
            results, keys.assign(relative=relative), predicted, generator(seed, 11), error_left
        )
    will_die = (outcomes == Outcome.DIES).repeat(len(keys) // len(outcomes), axis=0)
    table = draw_table(keys, predicted, per_draw, (will_die & np.isnan(predicted)).mean(axis=1))
    if not per_draw and not (len(ensemble.values) or simulator.labels or noise):  # nothing is uncertain
        table = table.assign(sd=0 * table["mean"].abs(), lower=table["mean"], upper=table["mean"])
    notices += [*failure_notices(simulator.names, outcomes), *planned_input_notices(problem, rows)]
    if len(unused := rows[~is_input(as_planned(rows, results.model), results.model)]):
        count = "1 row is a result, not an input, and plays"
        count = count if len(unused) == 1 else f"{len(unused):,} rows are results, not inputs, and play"
        advice = " To set a balanced concentration, use the kind clamp or initial."
        notices.append(
            f"{conditions.source}: {count} no part."
            + advice * bool((unused["kind"] == "concentration").all())
        )
    table.attrs["notices"] = tuple(notices)
    return table


def _with_given_inputs(conditions: Measurements, given: Measurements, model: Model) -> Measurements:
    """What is given may be an input, as an uptake with a fixed flux is. It is then set."""
    rows, inputs = conditions.rows, given.rows[is_input(given.rows, model)]
    if len(rows):
        _refuse_strangers(inputs, rows)
    keys = ["condition", "time", "kind", "name"]
    both = inputs.merge(rows.groupby(keys, dropna=False)["value"].agg(list).rename("set"), "left", keys)
    is_new = both["set"].isna().to_numpy()
    refuse(
        InputProblem(row.place, f"the conditions set {row.name} to another value", "Keep one of the two")
        for row in both[~is_new].itertuples()
        if not np.isclose(row.value, row.set).any()
    )
    return replace(conditions, rows=joined_rows(rows, inputs[is_new])) if is_new.any() else conditions


def _refuse_strangers(given: pd.DataFrame, conditions: pd.DataFrame) -> None:
    names = conditions["condition"].unique()
    refuse(
        InputProblem(
            row.place,
            f"there are no inputs for {row.condition}",
            did_you_mean(row.condition, names, "Add them to the conditions"),
        )
        for row in given[~given["condition"].isin([*names, REFERENCE])]
        .drop_duplicates("condition")
        .itertuples()
    )


def _with_inputs(given: Measurements, conditions: Measurements, problem: Problem) -> Measurements:
    """The results among `given`, with the inputs that `conditions` set for them."""
    rows, found = conditions.rows, given.rows[~is_input(given.rows, problem.model)]
    _refuse_strangers(found, rows)
    inputs = as_planned(rows[rows["condition"].isin([*found["condition"], REFERENCE])], problem.model)
    return Measurements(joined_rows(inputs[is_input(inputs, problem.model)], found), given.source)


def _prior(model: Model, has_errors: bool, draws: int | None, seed: int, threads: int | None) -> Ensemble:
    """One draw is enough, unless the model is uncertain or the inputs have errors."""
    kinetics = Kinetics(model)
    if not kinetics.parameters.labels:
        return Ensemble(kinetics, np.zeros((0, draws or (PRIOR_DRAWS if has_errors else 1))))
    count = draws or PRIOR_DRAWS
    with workers_for(threads) as workers:
        return Ensemble(kinetics, prior_of(kinetics, count, count, seed, workers, silent).values)


def all_outputs(kinetics: Kinetics) -> list[Slot]:
    model = kinetics.model
    fluxes = [Slot("flux", name, False) for name in model.reaction_index]
    # Without a reference, the model is the user's own, and so is every species in it.
    names = (*model.balanced, *model.medium) if model.has_reference else model.metabolite_index
    others = [Slot(BIOMASS, BIOMASS, False)] * bool(model.medium)
    others += [Slot("observable", item.id, False) for item in model.observables]
    return fluxes + [Slot("concentration", name, False) for name in names] + others


def _multiples(kinetics: Kinetics) -> list[Slot]:
    """Of the fluxes and concentrations that the reference has."""
    if not kinetics.model.has_reference:
        raise InputError.at("relative", "the model has no reference state", "Leave this option out")
    flowing = [Slot("flux", name, True) for name, sign in kinetics.reference.direction.items() if sign]
    present = [name for name in kinetics.model.balanced if name not in kinetics.reference.level]
    return flowing + [Slot("concentration", name, True) for name in present]


def draw_table(
    keys: pd.DataFrame, draws: np.ndarray, per_draw: bool, dies: np.ndarray | None = None
) -> pd.DataFrame:
    """The summary of `draws[row, draw]`, or each of them on a row of its own."""
    if not per_draw:
        return predicted_summary(keys, draws, dies)
    rows = keys.loc[keys.index.repeat(draws.shape[1])].reset_index(drop=True)
    return rows.assign(draw=np.tile(np.arange(draws.shape[1]), len(keys)), value=draws.ravel())


def failure_notices(names: Sequence[str], outcomes: np.ndarray) -> Iterator[str]:
    """One for each condition in which some draws failed, worst first."""
    groups = sorted(
        failure_table(names, tally_of(outcomes)).groupby("condition"), key=lambda g: -g[1]["count"].sum()
    )
    for name, rows in groups[:MAX_NOTICES]:
        causes = ", ".join(
            f"{cause}: {count:,}" for cause, count in zip(rows["cause"], rows["count"], strict=True)
        )
        yield f"{name}: {rows['count'].sum():,} of {outcomes.shape[1]:,} draws give no prediction ({causes})."
    if rest := groups[MAX_NOTICES:]:
        yield f"In {len(rest):,} more conditions, up to {rest[0][1]['count'].sum():,} draws give no prediction."
