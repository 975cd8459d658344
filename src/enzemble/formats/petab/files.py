"""The files of a PEtab problem, read and validated by PEtab's own library."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from enzemble.errors import InputError, InputProblem, refuse
from enzemble.formats.files import MEGABYTE, read_text
from enzemble.formats.foreign.sbml.description import Description
from enzemble.formats.foreign.sbml.document import open_sbml
from enzemble.formats.foreign.sbml.reader import describe

MAX_PROBLEM_BYTES, MAX_TABLE_BYTES = MEGABYTE // 10, 20 * MEGABYTE
MOST_NAMED = 5
REMEDY = "Correct it, as version 1 of PEtab's format describes"


@dataclass(frozen=True, eq=False)
class Table:
    """`places` has the file and row of each of `rows`."""

    rows: pd.DataFrame
    places: list[str]
    source: str

    def __iter__(self) -> Iterator[tuple[Any, dict[str, Any], str]]:
        """The id, the cells that are not empty, and the place of each row."""
        for (name, cells), place in zip(self.rows.astype(object).iterrows(), self.places, strict=True):
            yield name, {key: cell for key, cell in cells.items() if not pd.isna(cell) and cell != ""}, place


@dataclass(frozen=True, eq=False)
class Files:
    description: Description
    parameters: Table
    conditions: Table
    observables: Table
    measurements: Table


def read_files(path: Path) -> Files:
    """The library is handed tables and never their names, which it would fetch if they were addresses."""
    config = _config(path)
    (problem,) = config["problems"]
    import petab.v1 as petab
    from petab.v1.models.sbml_model import SbmlModel

    def table(names: str | list[str], read: Callable[[pd.DataFrame], pd.DataFrame]) -> Table:
        parts, places = [], []
        files = [path.parent / name for name in ([names] if isinstance(names, str) else names)]
        for file in files:
            text = io.StringIO(read_text(file, MAX_TABLE_BYTES))
            with _refusing(str(file)):
                parts.append(read(pd.read_csv(text, sep="\t", float_precision="round_trip")))
            places += [f"{file}: row {row + 2}" for row in range(len(parts[-1]))]
        with _refusing(str(path)):
            rows = pd.concat(parts, ignore_index=read is petab.get_measurement_df)
        return Table(rows, places, ", ".join(map(str, files)))

    source = path.parent / problem["sbml_files"][0]
    document = open_sbml(source)
    files = Files(
        describe(document.getModel(), str(source)),
        table(config["parameter_file"], petab.get_parameter_df),
        table(problem["condition_files"], petab.get_condition_df),
        table(problem["observable_files"], petab.get_observable_df),
        table(problem["measurement_files"], petab.get_measurement_df),
    )
    refuse([*_bad_numbers(files.parameters), *_bad_numbers(files.measurements, "time", "measurement")])
    refuse(_lint(files, SbmlModel(sbml_document=document)))
    return files


def _config(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_PROBLEM_BYTES)
    with _refusing(str(path)):
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise ValueError("it has YAML aliases, which a PEtab problem has no need of")
        config = yaml.safe_load(text)
    if not isinstance(config, dict) or "format_version" not in config:
        remedy = "Give the YAML file that lists a problem's tables, or run `convert` on a COBRA model"
        raise InputError.at(str(path), "not a PEtab problem", remedy)
    if str(config["format_version"]).partition(".")[0] != "1":
        raise InputError.at(f"{path}: format_version", "only version 1 of PEtab is read", REMEDY)
    try:
        from petab.v1.yaml import validate_yaml_syntax
    except ImportError:
        raise InputError.at(
            str(path), "PEtab needs its library", "Run pip install 'enzemble[petab]'"
        ) from None
    with _refusing(str(path)):
        validate_yaml_syntax(config)
    if len(config["problems"]) != 1 or len(config["problems"][0]["sbml_files"]) != 1:
        raise InputError.at(f"{path}: problems", "there must be one problem, with one model", REMEDY)
    if config.get("extensions"):
        raise InputError.at(f"{path}: extensions", "extensions are not supported", "Remove them")
    return config


def _bad_numbers(table: Table, *needed: str) -> Iterator[InputProblem]:
    """The library passes over most of these. An infinite time is a steady state, and a bound may be infinite."""
    for column in table.rows.columns.intersection(["lowerBound", "upperBound", "nominalValue", *needed]):
        cells = table.rows[column]
        numbers = pd.to_numeric(cells, errors="coerce")
        is_bad = numbers.isna() & (cells.notna() | (column in needed))
        is_bad |= np.isinf(numbers) & (column in ("measurement", "nominalValue"))
        for row in np.flatnonzero(is_bad)[:MOST_NAMED]:
            yield InputProblem(table.places[row], f"its {column} is not a usable number", "Give one")
    if needed and table.rows.empty:
        yield InputProblem(table.source, "it has no rows", "Add the measurements")


def _lint(files: Files, model: Any) -> Iterator[InputProblem]:
    """The checks of `petab.lint_problem`, one by one, so that each fault has its file."""
    from petab.v1 import lint

    parameters, conditions, observables, measurements = (
        table.rows for table in (files.parameters, files.conditions, files.observables, files.measurements)
    )
    checks: list[tuple[Table, Callable[..., Any], tuple[Any, ...]]] = [
        (files.observables, lint.check_observable_df, ()),
        (files.conditions, lint.check_condition_df, (model, observables)),
        (files.measurements, lint.check_measurement_df, (observables,)),
        (files.measurements, lint.assert_measurement_conditions_present_in_condition_table, (conditions,)),
        (files.parameters, lint.check_parameter_df, (model, observables, measurements, conditions)),
        (
            files.parameters,
            lambda rows: lint.assert_model_parameters_in_condition_or_parameter_table(
                model, conditions, rows
            ),
            (),
        ),
    ]
    for table, check, others in checks:
        try:
            with _refusing(table.source):
                check(table.rows, *others)
        except InputError as error:
            yield from error.problems
            return  # later checks rest on the earlier ones
    for name, _, place in files.observables:
        if model.has_entity_with_id(name):
            yield InputProblem(place, f"{name} is also an id of the model", "Rename the observable")


@contextmanager
def _refusing(place: str) -> Iterator[None]:
    """The libraries report faults as exceptions of many kinds, and again in logs and warnings."""
    logger = logging.getLogger("petab")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        words = getattr(error, "message", None) or (error.args[0] if isinstance(error, KeyError) else error)
        fault = f"{words} is missing" if isinstance(error, KeyError) and " " not in str(words) else str(words)
        raise InputError.at(place, " ".join(fault.split())[:400].rstrip("."), REMEDY) from None
    finally:
        logger.setLevel(level)
