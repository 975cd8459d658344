"""What to do next with an ensemble: the next experiments, the enzymes to change, and whether to trust it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from enzemble.api.inputs import RunSource, read_run
from enzemble.api.kinetics import ENSEMBLES
from enzemble.api.notices import announced
from enzemble.api.options import checked_times, draw_problems, listed, number_problems, whole_number_problems
from enzemble.errors import InputError, InputProblem, did_you_mean, listing, refuse, shown
from enzemble.formats.sources import DataSource, load_table
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.report.run import Run
from enzemble.report.single_page import check_page_path, write_page
from enzemble.runs.output import PathLike
from enzemble.runs.results import Progress, Results, silent

MOST_EXPERIMENTS, MOST_CHANGES, MOST_PLANS, MOST_RIVALS, MOST_TIMES = 100, 12, 100, 16, 200
MOST_FOLD = 1e4


def design(
    run: RunSource | Sequence[RunSource],
    *,
    experiments: int = 3,
    candidates: DataSource | None = None,
    base: DataSource | None = None,
    folds: Iterable[float] | None = None,
    measure: Iterable[str] = (),
    error: float | None = None,
    about: str | None = None,
    under: DataSource | None = None,
    at: float | None = None,
    times: Iterable[float] | None = None,
    samples: int | None = None,
    risk: float = 0.3,
    report: PathLike | None = None,
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The next `experiments`, best first, as a table of inputs. `information` is the bits that each adds.

    They come from `candidates`, or else each of `folds` of each input, starting from the `base` condition. Those
    that fail in more than the share `risk` of the draws are left out. They `measure` what the run's data did, or
    names, `"fluxes"` and `"concentrations"`, with the data's errors or the relative `error`. With `times` they
    are time courses, sampled at the best `samples` of those.

    The information is about everything; or about the prediction of `about` `under` some conditions, steady or
    `at` a time; or, given several runs, about which of their structures is right.
    """
    sources: list[Any] = list(run) if isinstance(run, list | tuple) else [run]
    wanted, factors = None if times is None else checked_times(times), listed(() if folds is None else folds)
    refuse(
        [
            *draw_problems(draws, seed, threads),
            *whole_number_problems("experiments", experiments, 1, MOST_EXPERIMENTS),
            *whole_number_problems("runs", len(sources), 1, MOST_RIVALS),
            *whole_number_problems("the number of times", len(wanted or ()), 0, MOST_TIMES),
            *whole_number_problems("samples", 1 if samples is None else samples, 1, MOST_TIMES),
            *number_problems("folds", factors, MOST_FOLD),
            *_range_problems(error=(error, 1e-6, 10), at=(at, 0, 1e300), risk=(risk, 0, 1)),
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
    check_page_path(report)
    runs = [read_run(source, *ENSEMBLES) for source in sources]
    tables = [
        None if table is None else load_table(table, runs[0].model, runs[0].data)
        for table in (candidates, under)
    ]
    from enzemble.analysis.planning.design import FOLDS, Brief, design

    brief = Brief(
        experiments=experiments,
        candidates=tables[0],
        base=_base(base, runs[0]),
        folds=list(dict.fromkeys(map(float, factors))) or FOLDS,
        measure=list(map(str, listed(measure))),
        error=error,
        about=None if about is None else str(about),
        under=tables[1],
        at=at,
        times=wanted,
        samples=samples,
        risk=risk,
    )
    results = design(runs, brief, draws=draws, seed=seed, threads=threads, progress=progress)
    return announced(_answer(results, "experiments", report, *tables, brief.base))


def optimize(
    run: RunSource,
    maximize: str | None = None,
    *,
    minimize: str | None = None,
    at: float | None = None,
    changes: int = 3,
    fold: tuple[float, float] = (0.5, 2.0),
    enzymes: Iterable[str] = (),
    base: DataSource | None = None,
    limits: Mapping[str, tuple[float, float]] | None = None,
    within: float | None = None,
    total: float | None = None,
    risk: float = 0.1,
    top: int = 10,
    report: PathLike | None = None,
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The `top` interventions that raise or lower a flux or concentration, steady or `at` a time, best first.

    Each makes up to `changes` among `enzymes`, by a `fold` of their level in the `base` condition. Concentrations
    keep to `limits` (name: (low, high)) and `within` a fold of the reference, and all enzyme to `total` times the
    base's. Without `within`, no steady concentration may rise over a hundredfold.
    At most the share `risk` of the draws may break a limit or have no stable steady state. The ranking is
    by `reliable_gain`: the mean gain in the worse half of the draws, where those gain nothing.
    """
    if (maximize is None) == (minimize is None):
        raise InputError.at(
            "maximize", "there must be one goal", "Name a flux to maximize, or one to minimize"
        )
    if not isinstance(limits or {}, Mapping):
        raise InputError.at("limits", f"{shown(limits)} cannot be used", "Give {name: (low, high)}")
    refuse(
        [
            *draw_problems(draws, seed, threads),
            *whole_number_problems("changes", changes, 1, MOST_CHANGES),
            *whole_number_problems("top", top, 1, MOST_PLANS),
            *_pair_problems("fold", fold, MOST_FOLD),
            *(
                p
                for name, pair in (limits or {}).items()
                for p in _pair_problems(f"limits: {name}", pair, inf)
            ),
            *_range_problems(
                at=(at, 1e-300, 1e300), within=(within, 1, inf), total=(total, 0, 1e300), risk=(risk, 0, 1)
            ),
        ]
    )
    check_page_path(report)
    results = read_run(run, *ENSEMBLES)
    from enzemble.analysis.planning.optimize import Goal, optimize

    low, high = map(float, fold)
    goal = Goal(
        name=str(minimize if maximize is None else maximize),
        sign=-1 if maximize is None else 1,
        at=at,
        changes=changes,
        fold=(low, high),
        enzymes=list(map(str, listed(enzymes))),
        base=_base(base, results),
        limits={str(name): pair for name, pair in (limits or {}).items()},
        within=within,
        total=total,
        risk=risk,
        top=top,
    )
    found = optimize(results, goal, draws=draws, seed=seed, threads=threads, progress=progress)
    return announced(_answer(found, "interventions", report, goal.base))


def validate(
    run: RunSource,
    *,
    conditions: Iterable[str] | None = None,
    refit: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Run:
    """Each fitted condition predicted from the others, and the reactions most at odds with the data.

    `conditions` limits which are left out; with an empty list only the reactions are tested. A condition is
    tempered out of the stored draws where that is sound, and with `refit` always fitted afresh.
    """
    refuse(draw_problems(None, seed, threads))
    results = read_run(run, *(kind for kind in ENSEMBLES if kind != "sample"))
    from enzemble.analysis.planning.validate import validate

    names = None if conditions is None else list(map(str, listed(conditions)))
    return Run.of(
        validate(results, conditions=names, refit=refit, seed=seed, threads=threads, progress=progress)
    )


def _base(base: Any, results: Results) -> str | Measurements | None:
    """A fitted condition's name, or else a table."""
    fitted = [REFERENCE, *(results.data.rows["condition"].unique() if results.data else ())]
    if base is None or (isinstance(base, str) and base in fitted):
        return base
    if isinstance(base, str) and not Path(base).suffix[1:].isalpha():
        remedy = did_you_mean(base, fitted, f"Give a table of inputs, or one of {listing(fitted)}")
        raise InputError.at("base", f"{shown(base)} is not a fitted condition", remedy)
    return load_table(base, results.model, results.data)


def _answer(results: Results, name: str, report: PathLike | None, *inputs: object) -> pd.DataFrame:
    run, rows = Run.of(results), results.tables[name].copy()
    if report is not None:
        write_page(run, report)
    read = [notice for table in inputs if isinstance(table, Measurements) for notice in table.notices]
    rows.attrs = {"notices": (*read, *run.notices), "findings": tuple(run.findings), **run.diagnostics}
    return rows


def _is_number(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low <= float(value) <= high


def _range_problems(**options: tuple[object, float, float]) -> Iterator[InputProblem]:
    for option, (value, low, high) in options.items():
        if (value is not None or option == "risk") and not _is_number(value, low, high):
            span = f"from {low:g} to {high:g}" if high < 1e300 else f"above {round(low):g}"
            yield InputProblem(option, f"{shown(value)} cannot be used", f"Give a number {span}")


def _pair_problems(option: str, pair: object, most: float) -> Iterator[InputProblem]:
    ends = listed(pair)
    is_pair = len(ends) == 2 and all(_is_number(end, 0, most) for end in ends)
    if not is_pair or ends[0] >= ends[1]:
        remedy = "Give a low and a higher value, neither negative" + f" nor above {most:g}" * (most < inf)
        yield InputProblem(option, f"{shown(pair)} cannot be used", remedy)


def _unused(
    reason: str, applies: bool, remedy: str = "Leave it out", **options: object
) -> Iterator[InputProblem]:
    for option, value in options.items():
        if applies and value is not None:
            yield InputProblem(option, f"cannot be used, since {reason}", remedy)
