"""Regulation analysis: rates from measurements, and how much of their change enzymes explain."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from enzemble.api import options as shared
from enzemble.api.checks import below, listed, names, not_negative, ranges, whole
from enzemble.api.declaration import Option, command
from enzemble.api.options import silent, times_option
from enzemble.api.spelling import all_items, items, named_ranges
from enzemble.errors import refuse

if TYPE_CHECKING:
    from enzemble.api.inputs import RunSource
    from enzemble.report.run import Run

FEWEST_DRAWS = 100  # fewer have no 2.5% tails to speak of
MOST_DRAWS = 100_000
SMOOTHING = "Smoothing"


@command
def regulation(
    model: shared.ModelInput,
    data: shared.Data = None,
    *,
    ensemble: Annotated[
        "RunSource | None",
        Option(
            "A run of fit. It splits each change among the metabolites, gives the rates that the balances leave "
            "open, and is checked against those that they determine.",
            metavar="RUN",
        ),
    ] = None,
    times: Annotated[Iterable[float] | None, times_option("When to report.", default="a fine grid")] = None,
    form: Annotated[Literal["log", "linear", "instantaneous"], Option("How changes are taken.")] = "log",
    net: Annotated[
        Sequence[str], Option("Net rates of your own, such as 'v1 - v4'.", names, metavar="SUM", many=True)
    ] = (),
    reference: Annotated[
        str | None, Option("The steady state to compare with.", default="reference", metavar="CONDITION")
    ] = None,
    against: Annotated[
        str | None,
        Option(
            "The time course, such as the wild type's, to compare the others with at each time.",
            metavar="CONDITION",
        ),
    ] = None,
    density_at: Annotated[
        float | None,
        Option("Also give each coefficient's density at this time.", not_negative, metavar="TIME"),
    ] = None,
    error: Annotated[
        float, Option("The relative error of steady values without sd or replicates.", below(1))
    ] = 0.1,
    method: Annotated[
        Literal["auto", "single", "multi"],
        Option(
            "auto needs no tuning; the others are the Gaussian processes of He & Stumpf 2019.",
            panel=SMOOTHING,
        ),
    ] = "auto",
    groups: Annotated[
        Sequence[Sequence[str]],
        Option(
            "Groups of series to fit together.",
            metavar="x1,x2,e",
            flags=("--group",),
            parse=lambda texts: list(map(items, texts)),
            many=True,
            panel=SMOOTHING,
        ),
    ] = (),
    tie: Annotated[
        Sequence[str],
        Option(
            "The hyperparameters that a group shares.",
            names,
            metavar="length|noise|amplitude|lag",
            parse=all_items,
            many=True,
            panel=SMOOTHING,
        ),
    ] = (),
    bounds: Annotated[
        Mapping[str, tuple[float, float]] | None,
        Option(
            "The range of a hyperparameter, in the data's units, for all series (length) or one (x1.length).",
            ranges(lambda _, ends: listed(ends)),
            metavar="x1.length=2,10",
            flags=("--bound",),
            parse=named_ranges,
            many=True,
            panel=SMOOTHING,
        ),
    ] = None,
    draws: Annotated[int, Option("How many draws to make.", whole(FEWEST_DRAWS, MOST_DRAWS))] = 1000,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    progress: shared.Progress = silent,
) -> "Run":
    """Infer rates from time courses or steady states, and how much of their change enzymes explain."""
    from enzemble.api.inputs import read_run
    from enzemble.api.regulation_inputs import (
        constraint_problems,
        control_problems,
        group_problems,
        load,
        net_rate,
        span_problems,
    )
    from enzemble.report.run import Run

    wanted, together = None if times is None else list(times), [listed(group) for group in listed(groups)]
    pathway, measured = load(model, data, reference)
    refuse(
        [*group_problems(together, measured), *constraint_problems(list(tie), bounds or {}, method, measured)]
    )
    refuse(span_problems(measured, form, wanted))
    refuse(control_problems(against, measured, form, ensemble is not None))
    from enzemble.regulation_analysis.analyse import analyse
    from enzemble.regulation_analysis.study import Options

    options = Options(
        times=wanted,
        against=against,
        form=form,
        net=[net_rate(text, pathway) for text in dict.fromkeys(net)],
        density_at=density_at,
        error=error,
        method=method,
        groups=together,
        tie=tuple(tie),
        bounds={key: (float(low), float(high)) for key, (low, high) in (bounds or {}).items()},
        draws=draws,
        seed=seed,
    )
    if ensemble is None:
        return Run.of(analyse(pathway, measured, options, threads, progress))
    from enzemble.api.joined import joined

    run = read_run(ensemble)
    return Run.of(joined(pathway, measured, run, options, threads, progress), [run])
