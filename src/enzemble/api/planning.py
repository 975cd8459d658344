"""What to do next with an ensemble: the next experiments, the enzymes to change, and whether to trust it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from enzemble.api import options as shared
from enzemble.api.checks import (
    below,
    between,
    floats,
    interval,
    names,
    not_negative,
    number,
    positive,
    ranges,
    whole,
)
from enzemble.api.declaration import Option, command
from enzemble.api.notices import announced
from enzemble.api.options import MAX_TIMES, PathLike, silent, tables_option, times_option
from enzemble.api.spelling import items, named_ranges, numbers, one_or_all
from enzemble.errors import InputError, InputProblem, did_you_mean, listing, refuse, shown

if TYPE_CHECKING:
    import pandas as pd

    from enzemble.api.inputs import RunSource
    from enzemble.formats.sources import DataSource
    from enzemble.model.measurements import Measurements
    from enzemble.report.run import Run
    from enzemble.runs.results import Results

MOST_EXPERIMENTS, MOST_CHANGES, MOST_PLANS, MOST_RIVALS, MOST_TIMES = 100, 12, 100, 16, 200
MOST_FOLD = 1e4


def _page_path(option: str, path: PathLike) -> PathLike:
    from enzemble.runs.output import PAGE_SUFFIXES, check_file_path

    check_file_path(path, PAGE_SUFFIXES)
    return path


Base = Annotated[
    "DataSource | None",
    tables_option(
        "The condition to start from: a fitted one's name, or tables of its inputs.",
        default="reference",
        metavar="NAME|TABLE",
    ),
]
Report = Annotated[
    PathLike | None, Option("Save a page of the results too.", _page_path, metavar="FILE.html")
]


@command
def design(
    run: Annotated[
        "RunSource | Sequence[RunSource]",
        Option("A run, or one for each rival structure.", metavar="RUN", parse=one_or_all, many=True),
    ],
    *,
    experiments: Annotated[int, Option("How many experiments to choose.", whole(1, MOST_EXPERIMENTS))] = 3,
    candidates: Annotated[
        "DataSource | None", tables_option("One or more tables of the conditions to choose from.")
    ] = None,
    base: Base = None,
    folds: Annotated[
        Iterable[float] | None,
        Option(
            "Without candidates, the folds to try of each input.",
            floats(below(MOST_FOLD), 0, MAX_TIMES),
            "0.25,0.5,1.5,3",
            metavar="0.5,2",
            parse=numbers,
        ),
    ] = None,
    measure: Annotated[
        Iterable[str],
        Option("Names, fluxes or concentrations.", names, "as in the data", metavar="NAME,...", parse=items),
    ] = (),
    error: Annotated[
        float | None,
        Option("The relative error of a reading: 0.05 for 5%.", between(1e-6, 10), "as in the data"),
    ] = None,
    about: Annotated[str | None, Option("The one quantity to learn about.", metavar="NAME")] = None,
    under: Annotated[
        "DataSource | None",
        tables_option("One or more tables of conditions whose predictions are to improve."),
    ] = None,
    at: Annotated[
        float | None, Option("The time of those predictions.", not_negative, metavar="TIME")
    ] = None,
    times: Annotated[
        Iterable[float] | None,
        times_option(
            "Plan time courses, with these times to choose from.", check=floats(not_negative, 1, MOST_TIMES)
        ),
    ] = None,
    samples: Annotated[int | None, Option("How many times to choose.", whole(1, MOST_TIMES), "5")] = None,
    risk: Annotated[float, Option("The largest share of draws with no prediction.", between(0, 1))] = 0.3,
    report: Report = None,
    draws: shared.SomeDraws = None,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    progress: shared.Progress = silent,
) -> "pd.DataFrame":
    """Choose the next experiments, by the information that they are expected to give.

    The information is about everything; or about predictions under some conditions; or, given several runs, about
    which of their structures is right.

    Returns:
        The experiments, best first, as a table of inputs. `information` is the bits that each adds.
    """
    from enzemble.api.inputs import read_run
    from enzemble.formats.sources import load_table
    from enzemble.report.run import Run

    sources: list[Any] = list(run) if isinstance(run, list | tuple) else [run]
    whole(1, MOST_RIVALS)("runs", len(sources))
    refuse(
        [
            *_unused("`candidates` are whole conditions", candidates is not None, base=base, folds=folds),
            *_unused(
                "it needs the conditions `under` which to predict",
                under is None,
                "Give their table with --under",
                about=about,
                at=at,
            ),
            *_unused("several runs ask which structure is right", len(sources) > 1, under=under),
        ]
    )
    runs: list[Results] = list(map(read_run, sources))
    tables = [
        None if table is None else load_table(table, runs[0].model, runs[0].data)
        for table in (candidates, under)
    ]
    from enzemble.analysis.planning.design import FOLDS, Brief, design

    brief = Brief(
        experiments=experiments,
        candidates=tables[0],
        base=_base(base, runs[0]),
        folds=list(dict.fromkeys(folds or FOLDS)),
        measure=list(measure),
        error=error,
        about=None if about is None else str(about),
        under=tables[1],
        at=at,
        times=None if times is None else sorted(set(times)),
        samples=samples,
        risk=risk,
    )
    found = Run.of(design(runs, brief, draws=draws, seed=seed, threads=threads, progress=progress), runs)
    return announced(_answer(found, "experiments", report, *tables, brief.base), found)


@command
def optimize(
    run: shared.RunInput,
    maximize: Annotated[
        str | None,
        Option("The flux, concentration or yield A/B to raise.", metavar="NAME", flags=("--maximize",)),
    ] = None,
    *,
    minimize: Annotated[str | None, Option("Or the one to lower.", metavar="NAME")] = None,
    at: Annotated[
        float | None, Option("At this time, not at steady state.", positive, metavar="TIME")
    ] = None,
    changes: Annotated[int, Option("The most enzymes to change.", whole(1, MOST_CHANGES))] = 3,
    fold: Annotated[
        tuple[float, float],
        Option(
            "The limits of each change, as multiples of the base's level; 0 is a knockout.",
            interval(MOST_FOLD),
            "0.5,2",
            metavar="LOW,HIGH",
            parse=numbers,
        ),
    ] = (0.5, 2.0),
    enzymes: Annotated[
        Iterable[str],
        Option(
            "What may be changed, fixed fluxes too.", names, "every enzyme", metavar="NAME,...", parse=items
        ),
    ] = (),
    base: Base = None,
    limits: Annotated[
        Mapping[str, tuple[float, float]] | None,
        Option(
            "The low and high end that a named flux or concentration must keep to.",
            ranges(interval(inf, -inf)),
            metavar="NAME=LOW,HIGH",
            flags=("--limit",),
            parse=named_ranges,
            many=True,
        ),
    ] = None,
    within: Annotated[
        float | None,
        Option(
            "Keep every concentration this near the reference; inf for no limit.",
            number(lambda fold: fold >= 1, "a number above 1"),
            "a hundredfold rise",
            metavar="FOLD",
        ),
    ] = None,
    total: Annotated[
        float | None,
        Option("The most enzyme in all, as a multiple of the base's.", not_negative, metavar="FOLD"),
    ] = None,
    risk: Annotated[
        float, Option("The largest share of draws that may fail or break a limit.", between(0, 1))
    ] = 0.1,
    top: Annotated[int, Option("How many interventions to list.", whole(1, MOST_PLANS))] = 10,
    report: Report = None,
    draws: shared.SomeDraws = None,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    progress: shared.Progress = silent,
) -> "pd.DataFrame":
    """Find the enzyme changes that most reliably raise or lower a flux or a concentration.

    Returns:
        The interventions as a table of inputs, ranked by `reliable_gain`: the mean gain in the worse half of the
        draws, where one that fails or breaks a limit gains nothing.
    """
    from enzemble.api.inputs import read_run
    from enzemble.report.run import Run

    if (maximize is None) == (minimize is None):
        raise InputError.at(
            "maximize", "there must be one goal", "Name a flux to maximize, or one to minimize"
        )
    results = read_run(run)
    from enzemble.analysis.planning.optimize import Goal, optimize

    goal = Goal(
        name=str(minimize if maximize is None else maximize),
        sign=-1 if maximize is None else 1,
        at=at,
        changes=changes,
        fold=fold,
        enzymes=list(enzymes),
        base=_base(base, results),
        limits=limits or {},
        within=within,
        total=total,
        risk=risk,
        top=top,
    )
    found = Run.of(
        optimize(results, goal, draws=draws, seed=seed, threads=threads, progress=progress), [results]
    )
    return announced(_answer(found, "interventions", report, goal.base), found)


@command
def validate(
    run: Annotated["RunSource", Option("A run of fit, compare or discover.", metavar="RUN")],
    *,
    conditions: Annotated[
        Iterable[str] | None,
        Option(
            "The conditions to leave out in turn.",
            names,
            "all",
            metavar="NAME",
            flags=("--condition",),
            many=True,
        ),
    ] = None,
    against: Annotated[
        "DataSource | None",
        tables_option("Predict these other data, in place of leaving conditions out.", metavar="TABLE"),
    ] = None,
    quick: Annotated[bool, Option("Leave out none, and only test the reactions.")] = False,
    refit: Annotated[
        bool, Option("Fit afresh without each condition, even where the stored draws would do.")
    ] = False,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    progress: shared.Progress = silent,
) -> "Run":
    """Set predictions of held-out conditions beside plain baselines, and name the most suspect reaction."""
    from enzemble.api.inputs import read_run
    from enzemble.report.run import Run
    from enzemble.runs.folder import FITS

    if quick and (conditions or refit):
        raise InputError.at("quick", "leaves out no condition", "Drop it, or --condition and --refit")
    if against is not None and (conditions or refit or quick):
        raise InputError.at(
            "against", "leaves out no condition", "Drop it, or --condition, --refit and --quick"
        )
    results = read_run(run, *FITS)
    from enzemble.analysis.planning.validate import validate, validate_against
    from enzemble.formats.sources import load_table

    if against is not None:
        table = load_table(against, results.model, results.data)
        return Run.of(validate_against(results, table, seed=seed, threads=threads), [results])
    left_out = [] if quick else None if conditions is None else list(conditions)
    found = validate(results, conditions=left_out, refit=refit, seed=seed, threads=threads, progress=progress)
    return Run.of(found, [results])


def _base(base: Any, results: "Results") -> "str | Measurements | None":
    """A fitted condition's name, or else a table."""
    from enzemble.formats.sources import load_table
    from enzemble.model.measurements import REFERENCE

    fitted = [REFERENCE, *(results.data.rows["condition"].unique() if results.data else ())]
    if base is None or (isinstance(base, str) and base in fitted):
        return base
    if isinstance(base, str) and not Path(base).suffix[1:].isalpha():
        remedy = did_you_mean(base, fitted, f"Give a table of inputs, or one of {listing(fitted)}")
        raise InputError.at("base", f"{shown(base)} is not a fitted condition", remedy)
    return load_table(base, results.model, results.data)


def _answer(run: "Run", name: str, report: PathLike | None, *inputs: object) -> "pd.DataFrame":
    from enzemble.runs.output import replace_file

    if report is not None:
        replace_file(report, run.html().encode())
    rows, read = run.tables[name].copy(), [text for table in inputs for text in getattr(table, "notices", ())]
    rows.attrs = {"notices": (*read, *run.notices), "findings": tuple(run.findings), **run.diagnostics}
    return rows


def _unused(
    reason: str, applies: bool, remedy: str = "Leave it out", **options: object
) -> Iterator[InputProblem]:
    for option, value in options.items():
        if applies and value is not None:
            yield InputProblem(option, f"cannot be used, since {reason}", remedy)
