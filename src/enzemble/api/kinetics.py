"""Kinetic ensembles: make one, and ask it questions."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from enzemble.api import options as shared
from enzemble.api.checks import positive
from enzemble.api.declaration import Option, command
from enzemble.api.notices import announced
from enzemble.api.options import silent, tables_option, times_option
from enzemble.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from enzemble.api.inputs import RunSource
    from enzemble.formats.sources import DataSource, ModelSource
    from enzemble.model.measurements import Measurements
    from enzemble.report.run import Run


@command
def check(
    model: shared.ModelInput,
    data: shared.Data = None,
    *,
    patterns: shared.Patterns = None,
    threads: shared.Threads = None,
) -> "Run":
    """List every problem in the input, or say how it was read.

    Returns:
        A summary of the model and data. Any problems are raised together, as one `InputError`.
    """
    from enzemble.formats.sources import load_inputs
    from enzemble.report.run import Run

    inputs = load_inputs(model, data, patterns)
    from enzemble.analysis.check import check

    return Run.of(check(*inputs, threads=threads))


@command
def sample(
    model: shared.ModelInput,
    *,
    draws: shared.Draws = 1000,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    constants: shared.Constants = None,
    patterns: shared.Patterns = None,
    scheduler: shared.Scheduler = None,
    progress: shared.Progress = silent,
) -> "Run":
    """Draw the prior ensemble: every kinetic model that the reference state allows."""
    from enzemble.api.running import Running
    from enzemble.formats.constants_table import with_constants
    from enzemble.formats.sources import load_inputs

    running = Running(progress, threads, scheduler)
    pathway, _ = load_inputs(model, None, patterns)
    pathway = pathway if constants is None else with_constants(pathway, constants)
    from enzemble.analysis.sample import sample

    return running.run(partial(sample, pathway, draws=draws, seed=seed, progress=progress))


@command
def fit(
    model: shared.ModelInput,
    data: shared.Data = None,
    *,
    draws: shared.Draws = 1000,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    method: Annotated[
        Literal["smc", "rejection"], Option("The sampler. smc needs no tuning, and gives the evidence.")
    ] = "smc",
    tolerance: Annotated[
        float | None, Option("For rejection: the largest RMS of residual over sd in any condition.", positive)
    ] = None,
    discrepancy: shared.Discrepancy = True,
    adaptation: shared.Adaptation = True,
    constants: shared.Constants = None,
    patterns: shared.Patterns = None,
    scheduler: shared.Scheduler = None,
    checkpoint: shared.Checkpoint = None,
    resume: shared.Resume = False,
    max_time: shared.MaxTime = None,
    progress: shared.Progress = silent,
) -> "Run":
    """Fit the posterior ensemble to measurements."""
    from enzemble.api.running import Running
    from enzemble.formats.constants_table import with_constants
    from enzemble.formats.sources import load_inputs, load_tolerance

    running = Running(progress, threads, scheduler, checkpoint, resume, max_time)
    if method == "smc" and tolerance is not None:
        raise InputError.at(
            "tolerance", "the method smc has none", "Leave it out, or choose the method rejection"
        )
    if method == "rejection" and (resume or max_time is not None):
        raise InputError.at("method", "rejection has no stages to stop at or resume", "Use the default, smc")
    pathway, measured = load_inputs(model, data, patterns)
    if measured is None:
        remedy = "Give a table of measurements, or use `sample` for the prior alone"
        raise InputError.at(pathway.source, "there are no data to fit", remedy)
    if method == "rejection" and tolerance is None and data is None and not _has_flux_errors(measured):
        tolerance = load_tolerance(model, patterns)
    pathway = pathway if constants is None else with_constants(pathway, constants)
    from enzemble.analysis.fit import fit

    settings: dict[str, Any] = {"draws": draws, "seed": seed, "method": method, "discrepancy": discrepancy}
    settings["adaptation"] = adaptation
    analysis = partial(
        fit, pathway, measured, **settings, tolerance=tolerance, progress=progress, keep_unfinished=True
    )
    return running.run(analysis, model=pathway, data=measured, **settings)


def _has_flux_errors(data: "Measurements") -> bool:
    """A workbook's tolerance is a relative error, so it applies only where no sd takes its place."""
    return bool((data.rows["sd"][data.rows["kind"] == "flux"] > 0).any())


@command
def predict(
    run: Annotated[
        "RunSource | ModelSource",
        Option("A run of fit, sample, compare or discover; or a model, to simulate it.", metavar="RUN"),
    ],
    conditions: Annotated[
        "DataSource | None",
        tables_option("One or more tables of each condition's inputs.", metavar="CONDITIONS"),
    ] = None,
    *,
    times: Annotated[
        Iterable[float] | None, times_option("Give time courses at these times, not steady states.")
    ] = None,
    given: Annotated[
        "DataSource | None",
        tables_option("Results of these conditions that are known, such as the uptake.", metavar="TABLE"),
    ] = None,
    noise: Annotated[bool, Option("Give intervals for a new measurement, with its error.")] = False,
    relative: Annotated[bool, Option("Give multiples of the reference, as metabolomics does.")] = False,
    per_draw: shared.PerDraw = False,
    discrepancy: shared.Discrepancy = True,
    draws: shared.SomeDraws = None,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
) -> "pd.DataFrame":
    """Predict fluxes and concentrations in new conditions, or with none changed.

    Returns:
        The predictions. A `Notice` warning, kept in `attrs["notices"]`, counts the draws that give none, by cause.
    """
    from enzemble.api.inputs import read_run
    from enzemble.formats.sources import is_model, load_inputs, load_table
    from enzemble.report.notebook import illustrate, prediction_charts
    from enzemble.runs.results import Results

    if is_model(run):
        model = load_inputs(cast("ModelSource", run))[0]
        results = Results("model", model, None, {}, {})
    else:
        results = read_run(cast("RunSource", run))
    inputs = None if conditions is None else load_table(conditions, results.model, results.data)
    planned = set(inputs.rows["condition"]) if inputs else set()
    known = None if given is None else load_table(given, results.model, results.data, planned)
    from enzemble.analysis.predict import predict

    rows = predict(
        results,
        inputs,
        times=None if times is None else sorted(set(times)),
        given=known,
        noise=noise,
        relative=relative,
        per_draw=per_draw,
        discrepancy=discrepancy,
        draws=draws,
        seed=seed,
        threads=threads,
    )
    rows.attrs["notices"] = tuple(
        dict.fromkeys(
            [*(text for own in (inputs, known) if own for text in own.notices), *rows.attrs["notices"]]
        )
    )
    if not per_draw:
        illustrate(rows, partial(prediction_charts, results.model))
    return announced(rows, results)


@command
def control(
    run: shared.RunInput,
    *,
    of: Annotated[
        Literal["enzymes", "elasticities", "responses"],
        Option(
            "enzymes gives d ln(flux or concentration) / d ln(enzyme), responses the same for each unbalanced "
            "metabolite, and elasticities d ln(rate) / d ln(metabolite) with all else held."
        ),
    ] = "enzymes",
    discrepancy: shared.Discrepancy = True,
    draws: shared.SomeDraws = None,
    threads: shared.Threads = None,
) -> "pd.DataFrame":
    """Give control coefficients, elasticities or response coefficients at the reference state."""
    from enzemble.api.inputs import read_run
    from enzemble.report.notebook import coefficient_maps, illustrate

    results = read_run(run)
    from enzemble.analysis.control import control

    rows = control(results, of=of, discrepancy=discrepancy, draws=draws, threads=threads)
    illustrate(rows, coefficient_maps)
    return announced(rows, results)
