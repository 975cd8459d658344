"""What an ensemble expects in new conditions."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from enzemble.analysis.course_predict import course_draws
from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.input_notices import enzyme_scale_notices, overruled_references
from enzemble.errors import InputError
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import Measurements
from enzemble.posterior.failures import failure_table
from enzemble.posterior.memory import memory_at_hand, shortage
from enzemble.runs.results import Results, labelled
from enzemble.sampling.screening import tally_of
from enzemble.sampling.target import generator
from enzemble.sampling.workers import Workers, workers_for
from enzemble.simulate.balances import Slot
from enzemble.simulate.conditions import Conditions, is_input
from enzemble.simulate.experiments import Experiments

MAX_NUMBERS = 200_000_000
COPIES = 4  # of each number, to sort and summarise it
MAX_NOTICES = 12


def predict(
    results: Results,
    conditions: Measurements,
    *,
    times: Sequence[float] | None = None,
    per_draw: bool = False,
    discrepancy: bool = True,
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    ensemble, rows = Ensemble.of(results, discrepancy, draws), conditions.rows
    kinetics, is_set = ensemble.kinetics, is_input(rows, results.model)
    if times is None and (timed := is_set & rows["time"].notna()).any():
        raise InputError.at(
            rows["place"][timed].iloc[0], "an input has a time", "Ask for times, or remove it"
        )
    if times is None and not results.model.steady:
        raise InputError.at("run", "a closed batch has no steady state", "Ask for a time course, with times")
    scales, outputs = results.data.rows if results.data else None, all_outputs(kinetics)
    with workers_for(threads) as workers:
        if times is None:
            inputs = Conditions.of(kinetics, rows, scales)
            names = list(inputs.names)
            predicted, outcomes = steady_draws(
                ensemble, Experiments(kinetics, inputs, outputs), seed, workers
            )
        else:
            _check_size((rows["condition"].nunique(), len(times), len(outputs), ensemble.size))
            names, predicted, outcomes = course_draws(
                ensemble, rows, times, outputs, workers, seed=seed, scales=scales
            )
    keys = pd.DataFrame({"condition": names})
    if times is not None:
        keys = keys.merge(pd.DataFrame({"time": times}), how="cross")
    keys = keys.merge(pd.DataFrame(outputs)[["kind", "name"]], how="cross")
    predicted = predicted.reshape(len(keys), -1)
    # Rounding leaves a metabolite that has run out on either side of zero.
    np.maximum(predicted, 0, out=predicted, where=(keys[["kind"]] == "concentration").to_numpy())
    table = draw_table(keys, predicted, per_draw)
    notices = list(failure_notices(names, outcomes))
    notices += overruled_references(kinetics.model, rows)
    if scales is not None:
        notices += enzyme_scale_notices(rows, scales)
    if len(unused := rows[~is_set]):
        count = "1 row is a result, not an input, and plays"
        count = count if len(unused) == 1 else f"{len(unused):,} rows are results, not inputs, and play"
        advice = " To set a balanced concentration, use the kind clamp or initial."
        notices.append(
            f"{conditions.source}: {count} no part."
            + advice * bool((unused["kind"] == "concentration").all())
        )
    table.attrs["notices"] = tuple(notices)
    return table


def all_outputs(kinetics: Kinetics) -> list[Slot]:
    model = kinetics.model
    fluxes = [Slot("flux", name, False) for name in model.reaction_index]
    return fluxes + [Slot("concentration", name, False) for name in model.balanced]


def steady_draws(
    ensemble: Ensemble, experiments: Experiments, seed: int, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """`[condition, output, draw]`, NaN where the solve failed, and `outcomes[condition, draw]`."""
    shape = len(experiments.conditions.names), len(experiments.outputs), ensemble.size
    _check_size(shape)
    predicted, outcomes = np.empty(shape), np.empty(shape[::2], np.int8)
    normals = generator(seed, 4).standard_normal((ensemble.size, len(experiments.conditions.labels))).T

    def fill(values: np.ndarray, span: slice) -> None:
        predicted[:, :, span], outcomes[:, span] = experiments.predict(values, normals[:, span])

    ensemble.in_batches(fill, workers, 256 if shape[0] * shape[1] < 4000 else 32)
    return predicted, outcomes


def _check_size(shape: tuple[int, ...]) -> None:
    count, remedy = np.prod(shape, dtype=float), "Ask for fewer conditions, times or draws at once"
    if count > MAX_NUMBERS:
        raise InputError.at("conditions", f"the predictions would need {8 * count / 1e9:.1f} GB", remedy)
    if (needed := 8 * COPIES * count) > (free := memory_at_hand()):
        raise InputError.at("conditions", shortage("the predictions", needed, free), remedy)


def draw_table(keys: pd.DataFrame, draws: np.ndarray, per_draw: bool) -> pd.DataFrame:
    """The summary of `draws[row, draw]`, or each of them on a row of its own."""
    if not per_draw:
        return labelled(keys, draws)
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
