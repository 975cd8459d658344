"""The commands that say what to do next with an ensemble."""

from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import enzemble
from enzemble.cli.options import OutputTable, RunPath, Seed, SomeDraws, Threads, items, numbers
from enzemble.cli.terminal import complain, present, progress_bar, save_table, say
from enzemble.errors import InputError, shown

INTERRUPTED = 130
Base = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="The condition to start from: a fitted one, or a table.",
        show_default="reference",
    ),
]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Save a page of the results too.")]


def design(
    runs: Annotated[
        list[Path], Argument(metavar="RUN...", help="A run, or one for each of the rival structures.")
    ],
    output: OutputTable = None,
    experiments: Annotated[int, Option(help="How many experiments to choose.")] = 3,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="A table of the conditions to choose from.")
    ] = None,
    base: Base = None,
    folds: Annotated[
        str | None,
        Option(metavar="F,F,...", help="The folds to try of each input.", show_default="0.25,0.5,1.5,3"),
    ] = None,
    measure: Annotated[
        str,
        Option(metavar="NAME,...", help="Names, fluxes or concentrations.", show_default="as in the data"),
    ] = "",
    error: Annotated[
        float | None,
        Option(help="The relative error of a reading: 0.05 for 5%.", show_default="as in the data"),
    ] = None,
    about: Annotated[str | None, Option(metavar="NAME", help="The one quantity to learn about.")] = None,
    under: Annotated[
        Path | None, Option(metavar="FILE", help="The conditions whose predictions are to improve.")
    ] = None,
    at: Annotated[float | None, Option(metavar="TIME", help="The time of those predictions.")] = None,
    times: Annotated[
        str | None, Option(metavar="T,T,...", help="Plan time courses, with these times to choose from.")
    ] = None,
    samples: Annotated[int | None, Option(help="How many times to choose.", show_default="5")] = None,
    risk: Annotated[float, Option(help="The largest share of draws with no prediction.")] = 0.3,
    report: Report = None,
    draws: SomeDraws = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Choose the next experiments, by the information that they are expected to give."""
    _save_answer(
        output,
        lambda first, **options: enzemble.design([first, *runs[1:]], **options),
        runs[0],
        experiments=experiments,
        candidates=candidates,
        base=base,
        folds=None if folds is None else numbers("--folds", folds, "0.5,2"),
        measure=items(measure),
        error=error,
        about=about,
        under=under,
        at=at,
        times=None if times is None else numbers("--times", times, "0.1,0.5,2"),
        samples=samples,
        risk=risk,
        report=report,
        draws=draws,
        seed=seed,
        threads=threads,
    )


def optimize(
    run: RunPath,
    output: OutputTable = None,
    maximize: Annotated[
        str | None, Option(metavar="NAME", help="The flux or concentration to raise.")
    ] = None,
    minimize: Annotated[str | None, Option(metavar="NAME", help="Or the one to lower.")] = None,
    at: Annotated[float | None, Option(metavar="TIME", help="At this time, not at steady state.")] = None,
    changes: Annotated[int, Option(help="The most enzymes to change.")] = 3,
    fold: Annotated[
        str, Option(metavar="LOW,HIGH", help="The limits of each change; 0 is a knockout.")
    ] = "0.5,2",
    enzymes: Annotated[
        str,
        Option(
            metavar="NAME,...", help="What may be changed, fixed fluxes too.", show_default="every enzyme"
        ),
    ] = "",
    base: Base = None,
    limit: Annotated[
        list[str] | None,
        Option(metavar="NAME=LOW,HIGH", help="The range of a concentration. Repeat for more."),
    ] = None,
    within: Annotated[
        float | None,
        Option(
            metavar="FOLD",
            help="Keep every concentration this near the reference; inf for no limit.",
            show_default="a hundredfold rise",
        ),
    ] = None,
    total: Annotated[
        float | None, Option(metavar="FOLD", help="The most enzyme in all, as a multiple of the base's.")
    ] = None,
    risk: Annotated[float, Option(help="The largest share of draws that may fail or break a limit.")] = 0.1,
    top: Annotated[int, Option(help="How many interventions to list.")] = 10,
    report: Report = None,
    draws: SomeDraws = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Find the enzyme changes that most reliably raise a flux or a concentration."""
    _save_answer(
        output,
        enzemble.optimize,
        run,
        maximize=maximize,
        minimize=minimize,
        at=at,
        changes=changes,
        fold=tuple(numbers("--fold", fold, "0.2,5")),
        enzymes=items(enzymes),
        base=base,
        limits=dict(map(_limit, limit or ())),
        within=within,
        total=total,
        risk=risk,
        top=top,
        report=report,
        draws=draws,
        seed=seed,
        threads=threads,
    )


def validate(
    run: RunPath,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Save the tables and a report.")
    ] = None,
    condition: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave out only this one. Repeat for more.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Leave out none, and only test the reactions.")] = False,
    refit: Annotated[bool, Option("--refit", help="Fit afresh without each condition.")] = False,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Predict each fitted condition from the others, and name the reaction most at odds with the data."""
    from enzemble.report.run import check_folder, result_path

    if quick and (condition or refit):
        raise InputError.at("--quick", "leaves out no condition", "Drop it, or --condition and --refit")
    if output and result_path(output).resolve() == result_path(run).resolve():
        raise InputError.at(str(output), "is the run to validate, and would be overwritten", "Choose another")
    if output:
        check_folder(output, "validate")
    with progress_bar() as progress:
        found = enzemble.validate(
            run,
            conditions=[] if quick else condition,
            refit=refit,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    present(found, output and found.save(output))
    if found.diagnostics["interrupted"]:
        raise Exit(INTERRUPTED)


def _limit(text: str) -> tuple[str, tuple[float, ...]]:
    """Either end may be left empty."""
    name, _, ends = text.rpartition("=")
    low, comma, high = ends.partition(",")
    if not name or not comma:
        raise InputError.at("--limit", f"cannot read {shown(text)}", "Write it like Hcy=0,0.01")
    return name.strip(), tuple(numbers("--limit", f"{low.strip() or 0},{high.strip() or inf}", "Hcy=0,0.01"))


def _save_answer(output: Path | None, analyse: Callable[..., Any], run: Path, **options: Any) -> None:
    facts: dict[str, Any] = {}

    def watched(loaded: object, base_file: Path | None, **options: Any) -> Any:
        with progress_bar() as progress:
            rows = analyse(loaded, progress=progress, **options)
        facts.update(rows.attrs)
        return rows

    # As a path, the base is kept from being overwritten.
    save_table(output, watched, run, base_file=options["base"] and Path(options["base"]), **options)
    tell = say if output else complain
    for finding in facts["findings"]:
        tell(f"- {finding}")
    if options["report"]:
        tell(f"Open {options['report']} for the report.")
    if facts.get("interrupted"):
        raise Exit(INTERRUPTED)
