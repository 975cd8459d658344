"""COBRA models in JSON or YAML, as COBRApy saves them."""

import json
import re
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

from enzemble.errors import InputError, shown
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.source import (
    MAX_DEPTH,
    Process,
    Source,
    Species,
    compound_of,
    make_source,
    source_text,
    too_deep,
)

_SAVE_AGAIN = "Save the model with COBRApy's save_json_model, or as SBML"


def read_json(path: Path) -> Source:
    try:
        document = json.loads(source_text(path, ","))
    except RecursionError:
        raise too_deep(str(path)) from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError.at(str(path), f"not valid JSON ({error})", _SAVE_AGAIN) from None
    return _source(document, str(path))


def read_yaml(path: Path) -> Source:
    """Every scalar stays text, so that the metabolite `no` does not become false."""
    import yaml

    text, depth = source_text(path, ",\n\r"), 0
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise too_deep(str(path))
            if isinstance(event, yaml.AliasEvent):  # a few of them can stand for billions of entries
                raise InputError.at(str(path), "uses YAML aliases", _SAVE_AGAIN)
        document = yaml.load(text, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        fault = f"not valid YAML ({' '.join(str(error).split())[:200]})"
        raise InputError.at(str(path), fault, _SAVE_AGAIN) from None
    return _source(document, str(path))


def _source(document: Any, path: str) -> Source:
    top, findings = _table(document, path), Findings()
    if not all(isinstance(top.get(key), list) for key in ("metabolites", "reactions")):
        raise InputError.at(path, "has no lists of metabolites and reactions", _SAVE_AGAIN)
    species, reactions = [], []
    for number, entry in enumerate(top["metabolites"], 1):
        with findings.collecting():
            species.append(_species(entry, f"{path}: metabolite {number}"))
    for number, entry in enumerate(top["reactions"], 1):
        with findings.collecting():
            reactions.append(_reaction(entry, f"{path}: reaction {number}"))
    findings.refuse()
    return make_source(path, _text(top.get("name")) or _text(top.get("id")), species, reactions)


def _species(entry: Any, place: str) -> Species:
    keys = _table(entry, place)
    name, label, compartment, formula = (_text(keys.get(k)) for k in ("id", "name", "compartment", "formula"))
    return Species(name, name, label, compartment, formula, compound_of(_annotations(keys.get("annotation"))))


def _annotations(given: Any) -> Iterator[tuple[str, str]]:
    """From a table of databases, an ordered map, or a list of pairs."""
    for item in given if isinstance(given, list) else [given]:
        pairs = item.items() if isinstance(item, dict) else [item] if isinstance(item, list) else []
        for pair in pairs:
            if len(pair) == 2 and (accessions := _texts(pair[1])):
                yield _text(pair[0]), accessions[0]


def _reaction(entry: Any, place: str) -> Process:
    keys = _table(entry, place)
    name = _text(keys.get("id"))
    place = f"{place} ({name[:60]})"
    terms = {key: _number(n, place) for key, n in _table(keys.get("metabolites") or {}, place).items()}
    return Process(
        name,
        name,
        {key: coefficient for key, coefficient in terms.items() if coefficient},
        _text(keys.get("name")),
        _texts(keys.get("subsystem")),
        (_number(keys.get("lower_bound", 0), place), _number(keys.get("upper_bound", inf), place)),
        _number(keys.get("objective_coefficient", 0), place),
    )


def _table(value: Any, place: str) -> dict[str, Any]:
    """YAML's ordered maps arrive as lists of one-key tables."""
    if isinstance(value, list) and all(isinstance(item, dict) and len(item) == 1 for item in value):
        return {key: entry for item in value for key, entry in item.items()}
    if not isinstance(value, dict):
        raise InputError.at(place, "not a table of keys", _SAVE_AGAIN)
    return value


def _text(value: Any) -> str:
    """JSON can escape half of a character, which no file could then hold."""
    return re.sub("[\ud800-\udfff]", "\ufffd", str(value)) if isinstance(value, str | int) else ""


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(_text, value if isinstance(value, list) else [value])))


def _number(value: Any, place: str) -> float:
    try:
        return float(value.lower().replace(".inf", "inf") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        what = shown(value) if isinstance(value, str) else "a coefficient or bound"
        raise InputError.at(place, f"{what} is not a number", "Correct it in the source") from None
