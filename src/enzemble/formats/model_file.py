"""Reading the TOML model file. `docs/files.md` describes its keys."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from enzemble.errors import InputError, InputProblem, did_you_mean, refuse
from enzemble.formats.files import MEGABYTE, read_text
from enzemble.formats.model_keys import (
    COMPARTMENT,
    ENZYME,
    EVENT,
    METABOLITE,
    OBSERVABLE,
    PARAMETER,
    REACTION,
    TOP,
    UNITS,
    Reader,
)
from enzemble.model.declarations import Compartment, Event, Observable, Parameter
from enzemble.model.equation import Side
from enzemble.model.model import Metabolite, Model, Reaction, Step
from enzemble.model.quantity import Quantity
from enzemble.model.solvent import with_unit_activities
from enzemble.model.units import Units
from enzemble.model.validation import MAX_REACTIONS, structural_problems

MAX_BYTES = 2 * MEGABYTE
MAX_KEY_PARTS = 20

# tomllib's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_KEY_PARTS}}}", re.MULTILINE)


def read_model(path: str | PathLike[str]) -> Model:
    """The model in a file, or `InputError` with all of its problems."""
    return model_from_text(read_text(Path(path), MAX_BYTES), str(path))


def model_from_text(text: str, source: str = "model") -> Model:
    return model_from_mapping(parse_toml(text, source), source)


def model_from_mapping(document: Mapping[str, Any], source: str = "model") -> Model:
    model, problems = draft_model(document, source)
    refuse(problems)
    return model


def parse_toml(text: str, source: str) -> dict[str, Any]:
    too_deep = InputError.at(source, "keys or brackets are nested too deeply", "Follow an example's layout")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        remedy = "Put text and unusual names in quotes, write decimals with a point, and give each key once"
        if source.lower().endswith((".csv", ".tsv")):
            remedy = "Give the model file first, and then the table; `compare` takes it as --data"
        raise InputError.at(source, f"not valid TOML: {str(error)[:200]}", remedy) from None


def draft_model(document: Mapping[str, Any], source: str) -> tuple[Model, list[InputProblem]]:
    """As much of the model as can be read, with the problems of the rest."""
    draft = _Draft(source)
    top = draft.table(document, "", TOP)
    if len(top.get("reactions", ())) > MAX_REACTIONS:
        raise InputError.at(source, f"more than {MAX_REACTIONS:,} reactions", "Model a part of the network")
    units = Units(**draft.table(top.pop("units", {}), "units.", UNITS))
    listed = {name: Metabolite(name, **keys) for name, keys in draft.tables(top, "metabolites", METABOLITE)}
    promiscuous = tuple(
        name for name, keys in draft.tables(top, "enzymes", ENZYME) if keys.get("promiscuous")
    )
    entries = dict(draft.tables(top, "reactions", REACTION))
    reacting = dict.fromkeys(
        name for keys in entries.values() for side in keys.get("equation", ()) for name, _ in side
    )
    metabolites = listed | {name: Metabolite(name) for name in reacting if name not in listed}
    draft.check_spelling(metabolites, listed)
    reactions = tuple(draft.reaction(name, keys, metabolites) for name, keys in entries.items())
    top |= draft.declarations(top)
    name = top.pop("name", Path(source).stem)
    model = Model(
        name, tuple(metabolites.values()), reactions, promiscuous, units=units, source=source, **top
    )
    # An equation that could not be read makes its metabolites look unknown or unused.
    blind = any("equation" not in keys for keys in entries.values())
    places = {problem.place for problem in draft.problems}
    later = [
        problem
        for problem in structural_problems(model)
        if problem.place not in places
        and not (blind and re.search("in no equation|not a metabolite", problem.fault))
    ]
    problems = draft.problems + later
    return model if problems else with_unit_activities(model), problems


class _Draft:
    def __init__(self, source: str) -> None:
        self.source = source
        self.problems: list[InputProblem] = []

    def table(self, given: Any, prefix: str, readers: Mapping[str, Reader]) -> dict[str, Any]:
        values = {}
        for written, value in given.items():
            key, place = str(written).strip().lower().replace("-", "_"), f"{self.source}: {prefix}{written}"
            try:
                if key not in readers:
                    remedy = did_you_mean(key, readers, f"Use one of {', '.join(readers)}")
                    raise InputError.at(place, "unknown key", remedy)
                if key in values:
                    raise InputError.at(place, "given twice", "Keep one")
                values[key] = readers[key](value, place)
            except InputError as error:
                self.problems += error.problems
        return values

    def tables(
        self, top: dict[str, Any], section: str, readers: Mapping[str, Reader], bare: bool = False
    ) -> Iterator[tuple[str, Any]]:
        """Where a `bare` value is allowed, it stands for the first key."""
        for name, given in top.pop(section, {}).items():
            if bare and not isinstance(given, Mapping):
                given = {next(iter(readers)): given}
            if isinstance(given, Mapping):
                yield str(name), self.table(given, f"{section}.{name}.", readers)
            else:
                remedy = f"Write {name} = {{ {next(iter(readers))} = ... }}"
                self.problems.append(InputProblem(f"{self.source}: {section}.{name}", "not a table", remedy))

    def declarations(self, top: dict[str, Any]) -> dict[str, tuple[Any, ...]]:
        compartments = [
            Compartment(name, **keys) for name, keys in self.tables(top, "compartments", COMPARTMENT)
        ]
        parameters = []
        for name, keys in self.tables(top, "parameters", PARAMETER, bare=True):
            if numbers := {key: keys.pop(key) for key in ("mean", "sd", "low", "high") if key in keys}:
                keys |= self.table({"value": numbers}, f"parameters.{name}.", PARAMETER)
            parameters.append(Parameter(name, **{"value": Quantity(), **keys}))
        observables = self.whole(top, "observables", OBSERVABLE, ["formula"])
        events = self.whole(top, "events", EVENT, ["time", "set"])
        return {
            "compartments": tuple(compartments),
            "parameters": tuple(parameters),
            "observables": tuple(Observable(name, **keys) for name, keys in observables),
            "events": tuple(Event(name, **keys) for name, keys in events),
        }

    def whole(
        self, top: dict[str, Any], section: str, readers: Mapping[str, Reader], needed: list[str]
    ) -> Iterator[tuple[str, Any]]:
        for name, keys in self.tables(top, section, readers, bare=len(needed) == 1):
            if missing := [key for key in needed if key not in keys]:
                place = f"{self.source}: {section}.{name}"
                self.problems.append(InputProblem(place, f"it has no {missing[0]}", "Add that key"))
            else:
                yield name, keys

    def reaction(self, name: str, keys: dict[str, Any], metabolites: Mapping[str, Metabolite]) -> Reaction:
        place, keys = f"{self.source}: reactions.{name}", {"enzyme": name, **keys}
        if "rate" in keys and "mechanism" in keys and keys["mechanism"] not in ("ordered", "growth"):
            self.problems.append(
                InputProblem(f"{place}.rate", "given together with a mechanism", "Keep one of them")
            )
        if isinstance(keys.get("mechanism"), list):
            keys["mechanism"] = tuple(
                _step(before, after, metabolites) for before, after in keys["mechanism"]
            )
        return Reaction(name, *keys.pop("equation", ((), ())), **keys)

    def check_spelling(self, metabolites: Mapping[str, Metabolite], listed: Mapping[str, Metabolite]) -> None:
        """An equation brings its metabolites into being, so a slip there would pass as a new one."""
        first: dict[str, str] = {}
        for name in metabolites:
            twin, rest = first.setdefault(name.casefold(), name), name.lstrip("0123456789.")
            if name not in listed and (twin != name or (rest != name and rest in metabolites)):
                meant = twin if twin != name else f"{name.removesuffix(rest)} {rest}"
                remedy = f"Write {meant!r}, or list {name!r} under [metabolites] if it is another one"
                self.problems.append(
                    InputProblem(f"{self.source}: reactions", f"{name!r} looks like {meant!r}", remedy)
                )


def _step(before: Side, after: Side, metabolites: Mapping[str, Metabolite]) -> Step:
    def state_and_ligand(side: Side) -> tuple[str, str | None]:
        first, last = side[0][0], side[-1][0]
        if len(side) == 1:
            return first, None
        return (last, first) if first in metabolites and last not in metabolites else (first, last)

    (source, binds), (target, releases) = state_and_ligand(before), state_and_ligand(after)
    return Step(source, target, binds, releases)
