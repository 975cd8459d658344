"""The next experiments, ranked by the information that they are expected to give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from enzemble.analysis.planning import information
from enzemble.analysis.planning.assay import Assay, assay_for
from enzemble.analysis.planning.information import Belief, best_times, spread, winsorised
from enzemble.analysis.planning.limits import CEILING
from enzemble.analysis.planning.trials import (
    Bench,
    Lever,
    base_rows,
    bench_for,
    described,
    enzyme_levers,
    find_output,
    inputs_of,
    multiplied,
)
from enzemble.errors import InputError
from enzemble.kinetics.state import Slot
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.model.roles import is_input
from enzemble.runs.results import Progress, Results, silent
from enzemble.sampling.target import generator
from enzemble.sampling.workers import workers_for

FOLDS = (0.25, 0.5, 1.5, 3.0)
MOST_TIMES, USUAL_SAMPLES = 24, 5  # of the data's own times
FEWEST_DRAWS = 100
MAX_NUMBERS = 60_000_000  # readings times draws: 0.5 GB, and a few copies


@dataclass(frozen=True)
class Brief:
    """What may be done and what is to be learned. The fields are the options of `enzemble.design`."""

    experiments: int = 3
    candidates: Measurements | None = None
    base: str | Measurements | None = None
    folds: Sequence[float] = FOLDS
    measure: Sequence[str] = ()
    error: float | None = None
    about: str | None = None
    under: Measurements | None = None
    at: float | None = None
    times: Sequence[float] | None = None
    samples: int | None = None
    risk: float = 0.3


def design(
    runs: Sequence[Results],
    brief: Brief,
    *,
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Results:
    """With several `runs`, the information is about which of their structures is right."""
    first, times = runs[0], brief.times or _usual_times(runs[0])
    if brief.samples and (times is None or brief.samples > len(times)):
        fault = f"{brief.samples} cannot be chosen from {len(times or ())} times"
        raise InputError.at("samples", fault, "Give more times to choose from")
    samples = brief.samples or (min(USUAL_SAMPLES, len(times)) if times else 1)
    with workers_for(threads) as workers:
        benches = [bench_for(run, times, draws, seed, workers) for run in runs]
        assay = assay_for(first, benches[0].ensemble, brief.measure, brief.error)
        rows = _candidates(benches[0], brief)
        names = np.array(list(dict.fromkeys(rows["condition"])), dtype=object)
        watched = [Slot("concentration", name, True) for name in _present(first.model) if not times]
        size = len(names) * len(times or [0]) * (len(assay.outputs) + len(watched))
        if fewer := _fewer_draws(size, benches, may_shrink=draws is None):
            benches = [bench.first(fewer) for bench in benches]
        progress("Trying the candidates", 0.0)
        found = [bench.expect(rows, [*assay.outputs, *watched]) for bench in benches]
        failure = np.max([1 - expected.solved.mean(axis=1) for expected in found], axis=0)
        if not (is_feasible := (failure <= brief.risk) & (failure < 1)).any():
            fault = f"every candidate fails in more of the draws; the safest, {names[failure.argmin()]}, in "
            raise InputError.at("risk", f"{fault}{failure.min():.0%}", "Allow more, or try gentler changes")
        count = len(assay.outputs)
        readings = [
            winsorised(assay.in_errors(expected.values[is_feasible, :, :count])) for expected in found
        ]
        piling = np.max(
            [(expected.values[:, :, count:] > CEILING).any(axis=(1, 2)).mean(axis=1) for expected in found],
            axis=0,
        )
        del found
        belief = _belief(readings, benches[0], assay, brief)
        # A draw that settles above the ceiling may stand for a pathway that gives no readings.
        success = np.maximum(1 - failure - piling / 2, 0.0)[is_feasible]
        alone, batch = _batch(belief, success, brief.experiments, samples, progress)
    candidates = pd.DataFrame({"condition": names, "information_alone": np.nan, "chance_of_failure": failure})
    if watched:
        candidates["chance_of_pile_up"] = piling
    candidates.loc[is_feasible, "information_alone"] = alone
    chosen = candidates[is_feasible].iloc[[index for index, _, _ in batch]].reset_index(drop=True)
    chosen.insert(1, "information", [gain for _, gain, _ in batch])
    tables = {"candidates": candidates.sort_values("information_alone", ascending=False, ignore_index=True)}
    if times:
        chosen["sample_at"] = [", ".join(f"{times[i]:g}" for i in sorted(own)) for _, _, own in batch]
        gains = belief.gains()
        tables["times"] = pd.DataFrame(
            [
                (name, time, gains[index, i], i in own)
                for name, (index, _, own) in zip(chosen["condition"], batch, strict=True)
                for i, time in enumerate(times)
            ],
            columns=["condition", "time", "information_alone", "chosen"],
        )
    inputs = benches[0].as_input_table(chosen[["condition"]].merge(rows))
    tables["experiments"] = inputs.merge(chosen, on="condition", how="left")
    tables["assay"] = pd.DataFrame(assay.outputs).assign(relative_error=assay.share, least_error=assay.floor)
    settings = {"about": _subject(runs, brief), "risk": brief.risk, "draws": fewer or draws, "seed": seed}
    notices = tuple(_notices(brief, is_feasible, fewer))
    return Results("design", first.model, first.data, settings, tables, notices=notices)


def _usual_times(results: Results) -> list[float] | None:
    """The data's own times, if there is no steady state or most of the data are time courses."""
    if results.data is None:
        return None
    times = results.data.rows["time"][~is_input(results.data.rows, results.model)]
    later = np.unique(times[(times > 0) | (times == 0).all()])
    if not len(later) or (results.model.steady and times.notna().mean() < 0.5):
        return None
    return np.unique(later[np.linspace(0, len(later) - 1, MOST_TIMES).round().astype(int)]).tolist()


def _candidates(bench: Bench, brief: Brief) -> pd.DataFrame:
    """By default, each fold of each enzyme and known input, and in a time course a pulse of each metabolite."""
    model, kinetics = bench.problem.model, bench.ensemble.kinetics
    if brief.candidates:
        return inputs_of(brief.candidates, bench.problem)
    levers = [lever for lever in enzyme_levers(model) if lever.kind == "enzyme" or kinetics.flux[lever.name]]
    held = [m for m in model.metabolites if m.id in model.held and not (bench.times and m.balanced)]
    levers += [Lever("concentration", m.id) for m in held if m.concentration and not m.is_zero]
    levers += [Lever("initial", name) for name in _present(model) if bench.times]
    parts = []
    for prefix, base in _bases(bench, brief).items():
        given = base[base["kind"].isin(("concentration", "initial", "parameter")) & (base["value"] != 0)]
        own = [*levers, *map(Lever, given["kind"], given["name"])]
        changes = [{lever: fold} for lever in dict.fromkeys(own) for fold in brief.folds]
        parts.append(multiplied(base, {prefix + described(folds): folds for folds in changes}))
    return pd.concat(parts, ignore_index=True)


def _bases(bench: Bench, brief: Brief) -> dict[str, pd.DataFrame]:
    """An assay or a culture has no reference to start from, so each fitted condition's start serves."""
    problem, model = bench.problem, bench.problem.model
    if brief.base is None and (not model.has_reference or (model.medium and bench.times)):
        rows = problem.rows[is_input(problem.rows, model) & (problem.rows["condition"] != REFERENCE)]
        if len(rows := pd.concat([rows, problem.own_starts]).assign(sd=np.nan)):
            rows = rows.drop_duplicates(["condition", "time", "kind", "name", "value"])
            rows = inputs_of(Measurements(rows.reset_index(drop=True), problem.source), problem)
            return {f"{name}, ": own for name, own in rows.groupby("condition", sort=False)}
    return {"": base_rows(problem, brief.base)}


def _present(model: Model) -> list[str]:
    """The balanced metabolites that have multiples."""
    stated = [m for m in model.metabolites if model.has_reference or m.concentration]
    return [item.id for item in stated if item.id in model.balanced and not item.is_zero]


def _fewer_draws(readings: int, benches: list[Bench], may_shrink: bool) -> int | None:
    """The most draws of each run that the memory allows, unless it allows all."""
    sizes = [bench.ensemble.size for bench in benches]
    if min(sizes) < FEWEST_DRAWS:
        fault = f"{min(sizes)} are too few to show what is uncertain"
        raise InputError.at("draws", fault, f"Use a run with at least {FEWEST_DRAWS}")
    if readings * sum(sizes) <= MAX_NUMBERS:
        return None
    if not may_shrink or (most := MAX_NUMBERS // (readings * len(sizes))) < FEWEST_DRAWS:
        fault = f"{readings:,} readings in {sum(sizes):,} draws are more than {MAX_NUMBERS:,} numbers"
        raise InputError.at("candidates", fault, "Give fewer candidates, folds, times, measures or draws")
    return most


def _belief(readings: list[np.ndarray], bench: Bench, assay: Assay, brief: Brief) -> Belief:
    if len(readings) > 1:
        return information.Rivals.of(readings, generator(bench.seed, 20))
    if brief.under is None:
        return information.Everything(spread(readings[0]))
    model = bench.ensemble.kinetics.model
    outputs = [find_output(model, "about", brief.about)] if brief.about else assay.outputs
    asking = replace(bench, times=None if brief.at is None else [brief.at], seed=bench.seed + 1)
    draws = asking.expect(inputs_of(brief.under, bench.problem), outputs).values.reshape(
        -1, bench.ensemble.size
    )
    low, high = np.fmin.reduce(draws, axis=1), np.fmax.reduce(draws, axis=1)
    if not (is_open := high - low > 1e-6 * np.abs(high)).any():
        fault = "no draw can be solved there" if np.isnan(draws).all() else "all draws predict the same there"
        raise InputError.at(brief.under.source, fault, "Ask about another condition or quantity")
    return information.Predictions(spread(readings[0]), spread(information.normal_scores(draws[is_open])))


def _batch(
    belief: Belief, success: np.ndarray, count: int, samples: int, progress: Progress
) -> tuple[np.ndarray, list[tuple[int, float, list[int]]]]:
    """Each experiment's information alone, and the chosen ones with what they add and their times."""
    left, count = list(range(len(success))), min(count, len(success))
    batch: list[tuple[int, float, list[int]]] = []
    while len(batch) < count:
        progress("Choosing experiments", len(batch) / count)
        plans = [best_times(belief, index, samples) for index in left]
        gains = success[left] * [gain for gain, _ in plans]
        if not batch:
            alone = gains
        best = int(gains.argmax())
        batch.append((index := left.pop(best), float(gains[best]), plans[best][1]))
        for time in plans[best][1]:
            belief = belief.given(index, time)
    return alone, batch


def _subject(runs: Sequence[Results], brief: Brief) -> str:
    if len(runs) > 1:
        return f"which of {len(runs)} structures is right"
    if brief.under is None:
        return "everything"
    return f"{brief.about or 'each measured quantity'} under {brief.under.source}"


def _notices(brief: Brief, is_feasible: np.ndarray, fewer: int | None) -> Iterator[str]:
    if fewer:
        yield (
            f"So many candidates leave room for only {fewer:,} draws, so their ranks are rough. "
            "Give the best of them as candidates to rank those on every draw."
        )
    if brief.error and brief.error >= 1:
        yield f"An error of {brief.error:g} is {brief.error:.0%}. For {brief.error:g}%, give {brief.error / 100:g}."
    if dropped := int((~is_feasible).sum()):
        yield (
            f"{dropped:,} of {len(is_feasible):,} candidates were left out, since over {brief.risk:.0%} of "
            "the draws give no prediction for them."
        )
    if is_feasible.sum() < brief.experiments:
        yield f"Only {is_feasible.sum()} of the {brief.experiments} experiments could be chosen."
