"""Regulation analysis: rates from measurements, and how much of their change enzymes explain."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any, Literal

import numpy as np

from enzemble.api.inputs import RunSource
from enzemble.api.options import (
    MOST_TIMES,
    choice_problems,
    draw_problems,
    listed,
    number_problems,
    whole_number_problems,
)
from enzemble.errors import InputError, InputProblem, did_you_mean, refuse, shown
from enzemble.formats.sources import DataSource, ModelSource, load_inputs
from enzemble.formats.table import sheets_of, table_from_files
from enzemble.gp.series import HYPERPARAMETERS, METHODS
from enzemble.model.formula import parse_formula
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.report.run import Run
from enzemble.runs.results import Progress, silent

FORMS = ("log", "linear", "instantaneous")
FEWEST_DRAWS = 100  # fewer have no 2.5% tails to speak of
MOST_DRAWS = 100_000


def regulation(
    model: ModelSource,
    data: DataSource | None = None,
    *,
    ensemble: RunSource | None = None,
    times: Iterable[float] | None = None,
    form: Literal["log", "linear", "instantaneous"] = "log",
    net: Sequence[str] = (),
    reference: str | None = None,
    density_at: float | None = None,
    error: float = 0.1,
    method: Literal["auto", "single", "multi"] = "auto",
    groups: Sequence[Sequence[str]] = (),
    tie: Sequence[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    draws: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Run:
    """Rates and regulation coefficients, from time courses or steady states.

    Results are at `times`, or on a fine grid. `net` are your own net rates, such as `"v1 - v4"`. `reference` names
    the condition to compare with. `density_at` adds each coefficient's density at that time. `error` is the
    relative error of steady values that have neither an sd nor replicates.

    `ensemble` is a run of `fit`. It splits each change among the metabolites, gives the rates that the balances
    leave open, and is checked against the rates that they determine.

    The `method` `auto` needs no tuning; `single` and `multi` are the Gaussian processes of He & Stumpf 2019. The
    series named in each of `groups` are fitted together, and share the hyperparameters in `tie`. `bounds` maps a
    hyperparameter (`"length"`), or one variable's (`"x1.length"`), to its range in the data's units.
    """
    wanted = None if times is None else listed(times)
    net, tie, groups, bounds = (
        listed(net),
        listed(tie),
        [listed(group) for group in listed(groups)],
        bounds or {},
    )
    refuse(
        [
            *draw_problems(None, seed, threads),
            *whole_number_problems("draws", draws, FEWEST_DRAWS, MOST_DRAWS),
            *choice_problems("form", form, FORMS),
            *choice_problems("method", method, METHODS),
            *number_problems("times", wanted or ()),
            *number_problems("density_at", () if density_at is None else [density_at]),
            *number_problems("error", [error], 1),
        ]
    )
    if wanted is not None and not 0 < len(wanted) <= MOST_TIMES:
        raise InputError.at(
            "times", f"there are {len(wanted):,}", f"Give from 1 to {MOST_TIMES:,}, or leave it out"
        )
    pathway, measured = _load(model, data, reference)
    refuse([*_group_problems(groups, measured), *_constraint_problems(tie, bounds, method, measured)])
    refuse(_span_problems(measured, form, wanted))
    from enzemble.regulation_analysis.analyse import analyse
    from enzemble.regulation_analysis.study import Options

    options = Options(
        times=wanted and [float(time) for time in wanted],
        form=form,
        net=[_net_rate(text, pathway) for text in dict.fromkeys(map(str, net))],
        density_at=density_at,
        error=error,
        method=method,
        groups=groups,
        tie=tuple(tie),
        bounds={key: (float(low), float(high)) for key, (low, high) in bounds.items()},
        draws=draws,
        seed=seed,
    )
    if ensemble is not None:
        from enzemble.api.joined import joined

        return Run.of(joined(pathway, measured, ensemble, options, threads, progress))
    return Run.of(analyse(pathway, measured, options, threads, progress))


def _load(model: ModelSource, data: DataSource | None, reference: str | None) -> tuple[Model, Measurements]:
    pathway, measured = load_inputs(model, data if reference is None else None)
    if reference is not None:
        parts: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
        if data is None or isinstance(data, Measurements):
            raise InputError.at("reference", "applies to a table as it is read", "Pass a path or a DataFrame")
        measured = table_from_files([sheets_of(part) for part in parts], pathway, reference=str(reference))
    if measured is None:
        raise InputError.at(pathway.source, "there are no data to analyse", "Give a table of measurements")
    return pathway, measured


def _span_problems(data: Measurements, form: str, times: list[float] | None) -> Iterator[InputProblem]:
    last = data.rows["time"].max()
    if not last > 0 and (times or form == "instantaneous"):
        yield InputProblem(
            "times" if times else "form", "needs time courses, and the data have none", "Leave it out"
        )
    elif times and min(times) > last:
        yield InputProblem("times", f"all are after the last measurement, at {last:g}", "Give earlier ones")


def _group_problems(groups: list[list[str]], data: Measurements) -> Iterator[InputProblem]:
    names = [str(name) for group in groups for name in group]
    for i, name in enumerate(names):
        yield from _series_problems("groups", name, data)
        if name in names[:i]:
            yield InputProblem("groups", f"{shown(name)} is named twice", "Put each series in one group")


def _series_problems(option: str, name: str, data: Measurements) -> Iterator[InputProblem]:
    timed = set(data.rows["name"][data.rows["time"].notna()])
    if name not in timed:
        yield InputProblem(
            option, f"{shown(name)} has no time course", did_you_mean(name, timed, "Remove it")
        )


def _constraint_problems(
    tie: list[str], bounds: Mapping[str, Any], method: str, data: Measurements
) -> Iterator[InputProblem]:
    # The default integrates amplitudes and lags away, and the single-output process has no lag.
    choices = {"auto": ("length", "noise"), "single": HYPERPARAMETERS[:3], "multi": HYPERPARAMETERS}[method]
    for name in tie:
        yield from choice_problems("tie", name, choices)
    for key, ends in bounds.items():
        series, _, name = str(key).rpartition(".")
        yield from choice_problems("bounds", name, choices)
        if series:
            yield from _series_problems("bounds", series, data)
        ends, least = listed(ends), -inf if name == "lag" else 0
        numbers = len(ends) == 2 and all(isinstance(end, Real) for end in ends)
        if not (numbers and least <= ends[0] <= ends[1] < inf and ends[0] > -inf and ends[1] > least):
            yield InputProblem(
                f"bounds: {key}", f"{shown(ends)} is not a range", "Give the low end, then the high end"
            )


def _net_rate(text: str, model: Model) -> dict[str, float]:
    """Each reaction's coefficient. The arithmetic is evaluated at unit vectors, and at two points that test it."""
    law = parse_formula(text, "net")
    for name in law.names:
        if name not in model.reaction_index:
            remedy = did_you_mean(name, model.reaction_index, "Use the model's reactions")
            raise InputError.at("net", f"{shown(name)} is not a reaction", remedy)
    count = len(law.names)
    points = np.hstack([np.eye(count), np.sqrt(np.arange(2, count + 2))[:, None] * [1, -1]])
    with np.errstate(all="ignore"):
        found = np.broadcast_to(law.evaluate(dict(zip(law.names, points, strict=True))), count + 2)
        is_linear = np.isfinite(found).all() and np.allclose(found[:count] @ points, found)
    if not is_linear or not found[:count].any():
        raise InputError.at("net", f"{shown(text)} is not a sum of rates", "Write it like 'v1 - 2 * v4'")
    return {name: float(factor) for name, factor in zip(law.names, found[:count], strict=True) if factor}
