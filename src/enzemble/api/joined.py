"""`regulation` with an ensemble, which must be of the same pathway."""

from collections.abc import Iterator

import numpy as np

from enzemble.analysis.joined.join import join
from enzemble.errors import InputProblem, listing, refuse
from enzemble.model.declarations import BIOMASS, MEDIUM
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.roles import is_input
from enzemble.regulation_analysis.study import Options
from enzemble.runs.results import Progress, Results
from enzemble.sampling.workers import workers_for


def joined(
    model: Model,
    data: Measurements,
    run: Results,
    options: Options,
    threads: int | None,
    progress: Progress,
) -> Results:
    refuse([*_problems(model, data, run.model, options), *_beyond_the_split(run.model, data)])
    with workers_for(threads) as workers:
        return join(model, data, run, options, workers, progress)


def _beyond_the_split(model: Model, data: Measurements) -> Iterator[InputProblem]:
    """A change is split among an enzyme and metabolites, from a reference. Nothing else may move a rate."""
    read = {name for reaction in model.reactions if reaction.rate for name in model.reads(reaction.rate)}
    moved = read & {*data.rows["name"][data.rows["kind"] == "parameter"]}
    absent = [item.id for item in model.metabolites if item.is_zero and item.compartment != MEDIUM]
    faults = {
        "its model depends on time, or has events": model.reads_time or model.events,
        "a rate of its model reads the biomass": BIOMASS in read and model.medium,
        f"the table sets the parameter {listing(sorted(moved))}": moved,
        f"its model has no {listing(absent)} at the reference": absent,
    }
    for fault in (fault for fault, holds in faults.items() if holds):
        remedy = "Leave it out: regulation needs none, and predict gives the ensemble's rates"
        yield InputProblem("ensemble", f"{fault}, so changes cannot be split among metabolites", remedy)


def _problems(model: Model, data: Measurements, theirs: Model, options: Options) -> Iterator[InputProblem]:
    """The two models may differ in their mechanisms, effectors and unbalanced metabolites."""
    if not (data.rows["time"][~is_input(data.rows, model)] > 0).any():
        yield InputProblem("ensemble", "needs time courses, and the data have none", "Leave it out")
    if options.form != "log":
        yield InputProblem("form", "the ensemble splits changes in log rate", "Leave it out")
    remedy = f"Give a fit of {model.source}"
    if model.units != theirs.units or model.steady != theirs.steady:
        yield InputProblem("ensemble", "its model has other units, or another value of steady", remedy)
    elif names := sorted({*model.reaction_index} ^ {*theirs.reaction_index}):
        yield InputProblem(
            "ensemble", f"only one of the two models has the reactions {listing(names)}", remedy
        )
    elif names := sorted({*model.balanced} ^ {*theirs.balanced} | {*model.medium} ^ {*theirs.medium}):
        yield InputProblem("ensemble", f"only one of the two models balances {listing(names)}", remedy)
    elif names := [m for m in (*model.balanced, *model.medium) if model.capacity(m) != theirs.capacity(m)]:
        yield InputProblem("ensemble", f"its model has other volumes for {listing(names)}", remedy)
    else:
        order = [theirs.reaction_index[name] for name in model.reaction_index]
        differs = ~np.isclose(model.balances(model.balanced), theirs.balances(model.balanced)[:, order]).all(
            axis=0
        )
        pairs = zip(model.reactions, order, differs, strict=True)
        if names := [r.id for r, j, other in pairs if other or r.enzyme != theirs.reactions[j].enzyme]:
            yield InputProblem(
                "ensemble", f"its model has other equations or enzymes for {listing(names)}", remedy
            )
