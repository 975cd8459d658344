"""COBRA models in JSON or YAML, as COBRApy saves them."""

import json
import re
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

from enzemble.errors import InputError, shown
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.gene_rules import with_gene_names
from enzemble.formats.foreign.source import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_ENTRIES,
    Process,
    Source,
    Species,
    compound_of,
    make_source,
    source_text,
    too_deep,
)

_SAVE_AGAIN = "Save the model with COBRApy's save_json_model, or as SBML"
_ENTRY = 30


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

    text = source_text(path, ",\n\r")
    try:
        _check_yaml_size(text, str(path))
        document = yaml.load(text, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        fault = f"not valid YAML ({' '.join(str(error).split())[:200]})"
        raise InputError.at(str(path), fault, _SAVE_AGAIN) from None
    return _source(document, str(path))


def _check_yaml_size(text: str, path: str) -> None:
    """An alias counts as all that it stands for, since a few of them can stand for billions of entries."""
    import yaml

    total = 0  # characters, with a share of the limit for each entry, however short
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + _ENTRY
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            total += _ENTRY
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 0)  # the loader refuses one that is undefined or inside itself
        if len(opened) > MAX_DEPTH:
            raise too_deep(path)
        if total > MAX_BYTES + 3 * MAX_ENTRIES * _ENTRY:
            raise InputError.at(path, "has too many entries, with its YAML aliases written out", _SAVE_AGAIN)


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
    listed = top["genes"] if isinstance(top.get("genes"), list) else []
    genes = [_table(entry, f"{path}: gene {number}") for number, entry in enumerate(listed, 1)]
    source = make_source(path, _text(top.get("name")) or _text(top.get("id")), species, reactions)
    return with_gene_names(source, {_text(gene.get("id")): _text(gene.get("name")) for gene in genes})


def _species(entry: Any, place: str) -> Species:
    keys = _table(entry, place)
    name, label, compartment, formula = (_text(keys.get(k)) for k in ("id", "name", "compartment", "formula"))
    charge = None if keys.get("charge") in (None, "", "null") else _number(keys["charge"], place)
    compound = compound_of(_annotations(keys.get("annotation")))
    return Species(name, name, label, compartment, formula, compound, charge=charge)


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
        {key: -count for key, count in terms.items() if count < 0},
        {key: count for key, count in terms.items() if not count <= 0},
        _text(keys.get("name")),
        _texts(keys.get("subsystem")),
        (_number(keys.get("lower_bound", 0), place), _number(keys.get("upper_bound", inf), place)),
        _number(keys.get("objective_coefficient", 0), place),
        genes=_text(keys.get("gene_reaction_rule")).strip() or None,
    )


def _table(value: Any, place: str) -> dict[str, Any]:
    """YAML's ordered maps arrive as lists of one-key tables."""
    if isinstance(value, list) and all(isinstance(item, dict) and len(item) == 1 for item in value):
        return {key: entry for item in value for key, entry in item.items()}
    if not isinstance(value, dict):
        raise InputError.at(place, "not a table of keys", _SAVE_AGAIN)
    if "<<" in value:
        raise InputError.at(place, "YAML's merge key << is not read", _SAVE_AGAIN)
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
        what = shown(value) if isinstance(value, str) else "a coefficient, bound or charge"
        raise InputError.at(place, f"{what} is not a number", "Correct it in the source") from None
