"""The data of `regulation`, and those of its options that can be judged only beside them."""

from collections.abc import Iterator, Mapping
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from enzemble.api.checks import choice_problems
from enzemble.errors import InputError, InputProblem, did_you_mean, listing, shown
from enzemble.formats.sheets import files_of
from enzemble.formats.sources import DataSource, ModelSource, load_inputs
from enzemble.formats.table import table_from_files
from enzemble.gp.series import HYPERPARAMETERS
from enzemble.model.formula import parse_formula
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model


def load(model: ModelSource, data: DataSource | None, reference: str | None) -> tuple[Model, Measurements]:
    pathway, measured = load_inputs(model, data if reference is None else None)
    if reference is not None:
        if data is None or isinstance(data, Measurements):
            raise InputError.at("reference", "applies to a table as it is read", "Pass a path or a DataFrame")
        measured = table_from_files(files_of(data), pathway, reference=str(reference))
    if measured is None:
        raise InputError.at(pathway.source, "there are no data to analyse", "Give a table of measurements")
    return pathway, measured


def span_problems(data: Measurements, form: str, times: list[float] | None) -> Iterator[InputProblem]:
    last = data.rows["time"].max()
    if not last > 0 and (times or form == "instantaneous"):
        yield InputProblem(
            "times" if times else "form", "needs time courses, and the data have none", "Leave it out"
        )
    elif times and min(times) > last:
        yield InputProblem("times", f"all are after the last measurement, at {last:g}", "Give earlier ones")


def control_problems(
    against: str | None, data: Measurements, form: str, is_joined: bool
) -> Iterator[InputProblem]:
    if against is None:
        return
    courses = set(data.rows["condition"][data.rows["time"] > 0]) - {REFERENCE}
    if not isinstance(against, str) or against not in courses:
        remedy = (
            f"Use one of {listing(sorted(courses))}"
            if courses
            else "For steady states, use the option reference"
        )
        yield InputProblem(
            "against", f"{shown(against)} has no time course", did_you_mean(str(against), courses, remedy)
        )
    elif len(courses) == 1:
        yield InputProblem("against", "there is no other time course to compare with it", "Leave it out")
    if form == "instantaneous" or is_joined:
        other = "an ensemble" if is_joined else "the instantaneous form"
        yield InputProblem("against", f"{other} follows each course on its own", "Leave out one of the two")


def group_problems(groups: list[list[str]], data: Measurements) -> Iterator[InputProblem]:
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


def constraint_problems(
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
        least = -inf if name == "lag" else 0
        numbers = len(ends) == 2 and all(isinstance(end, Real) for end in ends)
        if not (numbers and least <= ends[0] <= ends[1] < inf and ends[0] > -inf and ends[1] > least):
            yield InputProblem(
                f"bounds: {key}", f"{shown(ends)} is not a range", "Give the low end, then the high end"
            )


def net_rate(text: str, model: Model) -> dict[str, float]:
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
