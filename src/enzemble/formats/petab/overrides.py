"""PEtab's condition table, as parameters that the rows of a condition set.

A column that holds only numbers is a parameter. Where it also names parameters, `<column>_choice` picks one of those
by its number, or else with 0 the value of `<column>_value`.
"""

from dataclasses import replace
from math import nan
from typing import Any

from enzemble.errors import InputError
from enzemble.formats.foreign.sbml import description as sbml
from enzemble.formats.foreign.sbml.values import in_order
from enzemble.formats.kept.symbols import is_missing, text_of
from enzemble.formats.petab.files import Files
from enzemble.model.declarations import Parameter
from enzemble.model.formula import name_text
from enzemble.model.quantity import Quantity


def number_or_name(cell: Any) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return str(cell).strip()


class Overrides:
    """`description` and `parameters` are the problem's, rewritten so. `states` are the columns that set a start."""

    def __init__(self, files: Files, parameters: dict[str, Parameter]) -> None:
        source = self.description = files.description
        self.parameters = dict(parameters)
        self._taken = {*source.initial, *parameters, *files.observables.rows.index}
        self._driven = {*source.rate_rules, *(key for event in source.events for key in event.assignments)}
        self.cells = {
            name: {key: number_or_name(cell) for key, cell in row.items() if key != "conditionName"}
            for name, row, _ in files.conditions
        }
        self.places = {name: place for name, _, place in files.conditions}
        self._columns: dict[str, dict[Any, dict[str, float]]] = {}
        for key, prior in parameters.items():
            if key in self._driven:
                name = self._fresh(f"{key}_start")
                self.parameters[name] = replace(self.parameters.pop(key), id=name)
                self._begin(key, name_text(name))
            self._begin(name if key in self._driven else key, prior.typical)
        for key in files.conditions.rows.columns.drop("conditionName", errors="ignore"):
            if key in source.assignment_rules:
                fault = f"{key} follows a rule of the model, so no condition can set it"
                raise InputError.at(files.conditions.source, fault, "Remove the column")
            self._add(key)
        self.states = self._columns.keys() & {*source.species, *self._driven}

    def settings(self, condition: str, is_continued: bool) -> dict[str, float]:
        """The parameters' values. A course that `is_continued` from a steady state keeps the starts left empty."""
        cells = self.cells[condition]
        return {
            name: value
            for key, choices in self._columns.items()
            if key in cells or not (is_continued and key in self.states)
            for name, value in choices[cells.get(key)].items()
        }

    def settle(self, pairs: list[tuple[str, str]]) -> None:
        """Prepare for `pairs` of a condition that is settled in and one that goes on from there."""
        for before, after in pairs:
            for key in self.description.compartments:
                if self.cells[before].get(key) != self.cells[after].get(key):
                    fault = (
                        f"{key} has another size in {before}, and PEtab leaves open what its contents do then"
                    )
                    raise InputError.at(self.places[after], fault, "Give it one size in both")
        # A species that no reaction changes keeps its level too, whatever its initial assignment would give now.
        source, varied = self.description, self._columns.keys() - self.states
        for key, formula in in_order(source.initial, source.path).items() if pairs else ():
            if key not in self.states and varied.intersection(formula.names):
                varied.add(key)
        ruled = {*source.assignment_rules, *source.rate_rules}
        kept = [key for key, item in source.species.items() if key in varied - ruled and not item.balanced]
        self.description = replace(source, rate_rules={**source.rate_rules, **dict.fromkeys(kept, "0")})

    def _add(self, key: str) -> None:
        cells = dict.fromkeys(row.get(key) for row in self.cells.values())
        own, first = self.description.initial.get(key, nan), next(iter(cells), None)
        if is_missing(own) and first is not None and None not in cells:  # the first condition stands in
            own = name_text(first) if isinstance(first, str) else first
        options = [name_text(cell) for cell in cells if isinstance(cell, str)]
        options += [own] if isinstance(own, str) and own not in options else []
        is_plain = not options and key not in {*self.description.species, *self._driven}
        value = key if is_plain else self._fresh(f"{key}_value")
        usual = {value: 0.0 if isinstance(own, str) else own}
        if options:
            choice = self._fresh(f"{key}_choice")
            usual[choice] = options.index(own) + 1.0 if isinstance(own, str) else 0.0
            pieces = "".join(f"{text}, {choice} == {i}, " for i, text in enumerate(options, 1))
        self._begin(key, f"piecewise({pieces}{value})" if options else text_of(value))
        for name, number in usual.items():
            self.parameters[name] = Parameter(name, Quantity.exactly(number))
            self._begin(name, number)
        self._columns[key] = {
            cell: usual
            if cell is None
            else usual | {choice: options.index(name_text(cell)) + 1.0}
            if isinstance(cell, str)
            else dict.fromkeys(usual, 0.0) | {value: cell}
            for cell in cells
        }

    def _begin(self, key: str, initial: sbml.Math) -> None:
        """Give an id its value at time 0. One that is new becomes a parameter."""
        tables: dict[str, Any] = {
            name: getattr(self.description, name) for name in ("species", "compartments")
        }
        name = next((name for name, table in tables.items() if key in table), "parameters")
        table = getattr(self.description, name)
        item = replace(table[key], initial=initial) if key in table else sbml.Parameter(key, "", initial)
        changes: dict[str, Any] = {name: {**table, key: item}}
        self.description = replace(self.description, **changes)

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
