"""Kinetic ensembles: make one, and ask it questions. Each function loads only the analysis that it runs."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Literal

import pandas as pd

from enzemble.api.inputs import RunSource, read_run
from enzemble.api.notices import announced
from enzemble.api.options import checked_times, choice_problems, draw_problems, positive_number_problems
from enzemble.api.running import Running, Scheduler
from enzemble.errors import InputError, InputProblem, refuse
from enzemble.formats.constants_table import with_constants
from enzemble.formats.sources import DataSource, ModelSource, load_inputs, load_table, load_tolerance
from enzemble.formats.table import Table
from enzemble.model.measurements import Measurements
from enzemble.report.notebook import coefficient_maps, illustrate, prediction_charts
from enzemble.report.run import Run
from enzemble.runs.output import PathLike
from enzemble.runs.results import Progress, silent

ENSEMBLES = ("fit", "sample", "compare", "discover")


def check(
    model: ModelSource,
    data: DataSource | None = None,
    *,
    patterns: PathLike | None = None,
    threads: int | None = None,
) -> Run:
    """A summary of the input, or `InputError` with every problem in it."""
    refuse(draw_problems(None, 0, threads))
    inputs = load_inputs(model, data, patterns)
    from enzemble.analysis.check import check

    return Run.of(check(*inputs, threads=threads))


def sample(
    model: ModelSource,
    *,
    draws: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    constants: Table | None = None,
    patterns: PathLike | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> Run:
    """The prior ensemble: stable kinetic models that match the reference state and obey thermodynamics."""
    running = Running(progress, threads, scheduler)
    refuse([*draw_problems(draws or 0, seed, threads), *running.problems()])
    pathway, _ = load_inputs(model, None, patterns)
    pathway = pathway if constants is None else with_constants(pathway, constants)
    from enzemble.analysis.sample import sample

    return running.run(partial(sample, pathway, draws=draws, seed=seed, progress=progress))


def fit(
    model: ModelSource,
    data: DataSource | None = None,
    *,
    draws: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    method: Literal["smc", "rejection"] = "smc",
    tolerance: float | None = None,
    discrepancy: bool = True,
    constants: Table | None = None,
    patterns: PathLike | None = None,
    scheduler: Scheduler = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    max_time: float | str | None = None,
    progress: Progress = silent,
) -> Run:
    """The posterior ensemble. A workbook carries its own `data`.

    `smc` needs no tuning and gives the evidence; with `discrepancy` it learns how far the model is from the
    truth. `rejection` keeps draws whose RMS of residual over sd is within `tolerance` in each condition.

    `scheduler` is a Dask client or its address. Finished stages are kept in the folder `checkpoint`, and
    `resume` goes on from there. After `max_time` (seconds, or "2h") the last finished population is returned.
    """
    running = Running(progress, threads, scheduler, checkpoint, resume, max_time)
    refuse(
        [*draw_problems(draws or 0, seed, threads), *_method_problems(method, tolerance), *running.problems()]
    )
    if method == "rejection" and (resume or max_time is not None):
        raise InputError.at("method", "rejection has no stages to stop at or resume", "Use the default, smc")
    pathway, measured = load_inputs(model, data, patterns)
    if measured is None:
        remedy = "Give a table of measurements, or use `sample` for the prior alone"
        raise InputError(InputProblem(pathway.source, "there are no data to fit", remedy))
    if method == "rejection" and tolerance is None and data is None and not _has_flux_errors(measured):
        tolerance = load_tolerance(model, patterns)
    pathway = pathway if constants is None else with_constants(pathway, constants)
    from enzemble.analysis.fit import fit
    from enzemble.posterior.tempering import tempered

    settings: dict[str, Any] = {"draws": draws, "seed": seed, "method": method, "discrepancy": discrepancy}
    sampler = partial(tempered, keep_unfinished=True)
    analysis = partial(
        fit, pathway, measured, **settings, tolerance=tolerance, progress=progress, sampler=sampler
    )
    return running.run(analysis, model=pathway, data=measured, **settings)


def _has_flux_errors(data: Measurements) -> bool:
    """A workbook's tolerance is a relative error, so it applies only where no sd takes its place."""
    return bool((data.rows["sd"][data.rows["kind"] == "flux"] > 0).any())


def _method_problems(method: str, tolerance: object) -> Iterator[InputProblem]:
    yield from choice_problems("method", method, ("smc", "rejection"))
    if tolerance is None:
        return
    yield from positive_number_problems("tolerance", tolerance)
    if method == "smc":
        yield InputProblem(
            "tolerance", "the method smc has none", "Leave it out, or choose the method rejection"
        )


def predict(
    run: RunSource,
    conditions: DataSource,
    *,
    times: Iterable[float] | None = None,
    per_draw: bool = False,
    discrepancy: bool = True,
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Fluxes and concentrations in each of `conditions`, a table of inputs: steady, or else at `times`.

    A `Notice` warning, kept in `attrs["notices"]`, counts the draws that give no prediction, by cause.
    """
    refuse(draw_problems(draws, seed, threads))
    wanted = None if times is None else checked_times(times)
    results = read_run(run, *ENSEMBLES)
    inputs = load_table(conditions, results.model, results.data)
    from enzemble.analysis.predict import predict

    rows = predict(
        results,
        inputs,
        times=wanted,
        per_draw=per_draw,
        discrepancy=discrepancy,
        draws=draws,
        seed=seed,
        threads=threads,
    )
    rows.attrs["notices"] = tuple(dict.fromkeys([*inputs.notices, *rows.attrs.get("notices", ())]))
    if not per_draw:
        illustrate(rows, partial(prediction_charts, results.model.units))
    return announced(rows)


def control(
    run: RunSource,
    *,
    of: Literal["enzymes", "elasticities", "responses"] = "enzymes",
    discrepancy: bool = True,
    draws: int | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Coefficients at the reference state.

    `enzymes` gives d ln(flux or concentration) / d ln(enzyme), `responses` the same for each unbalanced
    metabolite in place of an enzyme, and `elasticities` d ln(rate) / d ln(metabolite) with all else held.
    """
    choices = ("enzymes", "elasticities", "responses")
    refuse([*draw_problems(draws, 0, threads), *choice_problems("of", of, choices)])
    results = read_run(run, *ENSEMBLES)
    from enzemble.analysis.control import control

    rows = control(results, of=of, discrepancy=discrepancy, draws=draws, threads=threads)
    illustrate(rows, coefficient_maps)
    return announced(rows)
