"""A PEtab problem as a model with its own laws, and a table of measurements."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan
from pathlib import Path
from typing import Any, NamedTuple

from enzemble.errors import InputError
from enzemble.formats.foreign.sbml.description import formula_of
from enzemble.formats.foreign.sbml.mathml import ATOM, number
from enzemble.formats.kept.laws import KeptLaws
from enzemble.formats.kept.symbols import Symbols
from enzemble.formats.petab.files import Files, read_files
from enzemble.formats.petab.overrides import Overrides, number_or_name
from enzemble.formats.petab.priors import parameter_of
from enzemble.model.declarations import Observable, Parameter
from enzemble.model.formula import name_text, substituted
from enzemble.model.measurements import REFERENCE, Measurements, measurement_rows
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity


class _Reading(NamedTuple):
    """`observable` has SBML's math. `sd` is NaN unless it is a number, in place of the observable's `error`."""

    before: str | None
    condition: str
    time: float
    observable: Observable
    value: float
    sd: float
    place: str


def read_petab(path: Path) -> tuple[Model, Measurements]:
    """An observable whose rows fill in its placeholders differently becomes several, which are numbered."""
    files = read_files(path)
    priors = {name: parameter_of(name, row, place) for name, row, place in files.parameters}
    overrides, readings = Overrides(files, priors), list(_readings(files))
    parameters = overrides.parameters
    if any(own.before and not overrides.settings(own.before, False) for own in readings):
        # A table says that a model settles first by what it sets meanwhile.
        parameters["settling"] = Parameter("settling", Quantity.exactly(0.0))
    pairs = dict.fromkeys((own.before, own.condition) for own in readings)
    overrides.settle([(before, name) for before, name in pairs if before])
    laws = KeptLaws(overrides.description, parameters)
    names = _names([own.observable for own in readings], laws.symbols)
    now = laws.symbols.now
    model = laws.model(
        [
            replace(own, id=name, formula=now(own.formula), error=own.error and now(own.error))
            for own, name in names.items()
        ],
        [overrides.settings(name, False) for name in overrides.cells],
    )
    uses = Counter(condition for _, condition in pairs)
    labels = {
        (before, name): f"{name} after {before}"
        if before and uses[name] > 1
        else name + "_" * (name == REFERENCE)
        for before, name in pairs
    }
    rows = [
        row for pair, label in labels.items() for row in _inputs(label, *pair, overrides, laws.symbols, model)
    ]
    rows += [
        (
            labels[before, name],
            nan if time == inf else time,
            "observable",
            names[own],
            value,
            sd,
            False,
            place,
        )
        for before, name, time, own, value, sd, place in readings
    ]
    return replace(model, name=path.stem), Measurements(measurement_rows(rows), files.measurements.source)


def _readings(files: Files) -> Iterator[_Reading]:
    from enzemble.formats.petab.formulas import formula_text

    observables = {name: row for name, row, _ in files.observables}
    for _, row, place in files.measurements:
        name, own = row["observableId"], observables[row["observableId"]]
        filled = {
            f"{kind}Parameter{i}_{name}": name_text(cell)
            if isinstance(cell, str)
            else number(cell).within(ATOM)
            for kind in ("observable", "noise")
            for i, cell in enumerate(_cells(row.get(f"{kind}Parameters")), 1)
        }
        formula = _filled(formula_text(own["observableFormula"]), filled)
        error = _filled(formula_text(own["noiseFormula"]), filled)
        parsed = formula_of(error, place)
        sd = nan if parsed.names or parsed.reads_time else parsed.evaluate({})
        if sd <= 0 or float(row["time"]) < 0:
            fault = f"the noise of {name} is {sd:g}" if sd <= 0 else "the time is negative"
            raise InputError.at(place, fault, "Give a positive one")
        transform = own.get("observableTransformation", "lin").replace("lin", "linear")
        observable = Observable(
            name, formula, None if sd > 0 else error, transform, own.get("noiseDistribution", "normal")
        )
        before, condition = row.get("preequilibrationConditionId"), row["simulationConditionId"]
        yield _Reading(
            before, condition, float(row["time"]), observable, float(row["measurement"]), sd, place
        )


def _cells(cell: Any) -> list[float | str]:
    return [] if cell is None else [number_or_name(part) for part in str(cell).split(";")]


def _filled(text: str, placeholders: dict[str, str]) -> str:
    return substituted(text, lambda name: placeholders.get(name) or name_text(name))


def _names(observables: list[Observable], symbols: Symbols) -> dict[Observable, str]:
    distinct, names, seen = dict.fromkeys(observables), {}, Counter[str]()
    counts = Counter(own.id for own in distinct)
    symbols.taken |= set(counts)
    for own in distinct:
        seen[own.id] += 1
        names[own] = own.id if counts[own.id] == 1 else symbols.fresh(f"{own.id}_{seen[own.id]}")
    return names


def _inputs(
    label: str, before: str | None, condition: str, overrides: Overrides, symbols: Symbols, model: Model
) -> Iterator[tuple[Any, ...]]:
    place = overrides.places[condition]
    if before:
        for name, value in (overrides.settings(before, False) or {"settling": 1.0}).items():
            yield label, -inf, "parameter", name, value, nan, False, overrides.places[before]
    for name, value in overrides.settings(condition, bool(before)).items():
        yield label, nan, "parameter", name, value, nan, False, place
    for key in overrides.cells[condition] if before else ():
        if symbols.variable(key) in model.balanced:  # it goes back to its start
            yield label, nan, "initial", symbols.variable(key), 1.0, nan, True, place
