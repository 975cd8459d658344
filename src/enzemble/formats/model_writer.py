"""Writing the TOML model file, laid out as a modeller would."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from math import isinf
from typing import Any

from enzemble.model.equation import Side, equation_text
from enzemble.model.model import PRIORS, Model, Reaction
from enzemble.model.quantity import Quantity

_CORRELATIONS = "gibbs_correlations"
_LISTS = ("compartments", "metabolites", "parameters", "formulas", "observables", "events")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def model_text(model: Model, notes: Mapping[str, Sequence[str]] | None = None) -> str:
    """A model file that reads back as an equal `Model`.

    `notes` are comments, by the key that they follow: `reactions.vCBS`, `metabolites`, or "" for the top.
    """

    def block(title: str, note_key: str, lines: Iterable[str]) -> str:
        comments = [f"# {_CONTROL.sub(' ', note)}".rstrip() for note in (notes or {}).get(note_key, ())]
        return "\n".join([title, *comments, *lines]).strip()

    document = model_document(model)
    tables = {key: document.pop(key) for key in (*_LISTS, "enzymes", "reactions", _CORRELATIONS)}
    blocks = [block("", "", _pairs(document))]
    blocks += [block(f"[{key}]", key, _pairs(tables[key])) for key in _LISTS if tables[key]]
    blocks += [
        block(f"[enzymes.{_key(name)}]", "enzymes", _pairs(keys)) for name, keys in tables["enzymes"].items()
    ]
    for name, keys in tables["reactions"].items():
        constants = keys.pop("constants", None)
        blocks.append(block(f"[reactions.{_key(name)}]", f"reactions.{name}", _pairs(keys)))
        if constants:
            blocks.append(
                block(f"[reactions.{_key(name)}.constants]", "constants", _constant_lines(constants))
            )
    if tables[_CORRELATIONS]:
        blocks.append(block(f"[{_CORRELATIONS}]", _CORRELATIONS, _pairs(tables[_CORRELATIONS])))
    return "\n\n".join(blocks) + "\n"


def model_document(model: Model) -> dict[str, Any]:
    """The model file's keys as nested dicts, with each quantity left as a `Quantity`."""
    units = {key: unit for key, unit in asdict(model.units).items() if unit}
    document = {"name": model.name, "temperature": model.temperature, "units": units}
    document |= {
        key: getattr(model, key) for key in ("cell_volume", "biomass") if getattr(model, key) is not None
    }
    correlations: dict[str, dict[str, float]] = {}
    for first, second, correlation in model.gibbs_correlations:
        correlations.setdefault(first, {})[second] = correlation
    return document | {
        **{key: False for key in ("steady", "tense_activity") if not getattr(model, key)},
        **({} if model.prior == PRIORS[0] else {"prior": model.prior}),
        "compartments": {item.id: _stated(item) for item in model.compartments},
        "metabolites": {item.id: _stated(item) for item in model.metabolites},
        "parameters": {item.id: _bare(_stated(item)) for item in model.parameters},
        "formulas": dict(model.formulas),
        "observables": {item.id: _bare(_stated(item)) for item in model.observables},
        "events": {item.id: {"time": item.time, "set": dict(item.set)} for item in model.events},
        "enzymes": {name: {"promiscuous": True} for name in model.promiscuous},
        "reactions": {reaction.id: _reaction(reaction) for reaction in model.reactions},
        _CORRELATIONS: correlations,
    }


def _reaction(reaction: Reaction) -> dict[str, Any]:
    keys = {"equation": equation_text(reaction.substrates, reaction.products), **_stated(reaction)}
    if reaction.enzyme == reaction.id:
        del keys["enzyme"]
    if not isinstance(reaction.mechanism, str):
        keys["mechanism"] = [
            equation_text(_side(step.source, step.binds), _side(step.target, step.releases))
            for step in reaction.mechanism
        ]
    if reaction.constants:
        table = keys["constants"] = {}
        for constant in reaction.constants:
            if constant.metabolite is None:
                table[constant.kind] = constant.value
            else:
                table.setdefault(constant.kind, {})[constant.metabolite] = constant.value
    return keys


def _bare(keys: dict[str, Any]) -> Any:
    return keys if len(keys) > 1 else next(iter(keys.values()))


def _stated(item: Any) -> dict[str, Any]:
    return {
        field.name: getattr(item, field.name)
        for field in fields(item)
        if field.name not in ("id", "substrates", "products") and getattr(item, field.name) != field.default
    }


def _pairs(keys: Mapping[str, Any]) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in keys.items()]


def _constant_lines(constants: Mapping[str, Any]) -> Iterator[str]:
    for kind, given in constants.items():
        if isinstance(given, dict):
            yield from (f"{kind}.{line}" for line in _pairs(given))
        else:
            yield from _pairs({kind: given})


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    match value:
        case str() | bool() | int():
            # JSON's escapes are TOML's too, but TOML also forbids a bare DEL.
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        case Quantity(low, high, None, None):
            return _value(low if low == high else (low, high))
        case Quantity():
            given = {key: getattr(value, key) for key in ("mean", "sd", "low", "high")}
            return _value(
                {key: number for key, number in given.items() if number is not None and not isinf(number)}
            )
        case dict():
            return f"{{ {', '.join(_pairs(value))} }}" if value else "{}"
        case list():  # the steps of a mechanism
            return "[\n" + "".join(f"    {_value(step)},\n" for step in value) + "]"
        case [*items]:
            return f"[{', '.join(map(_value, items))}]"
    return repr(float(value))


def _side(state: str, ligand: str | None) -> Side:
    return tuple((name, 1.0) for name in (state, ligand) if name is not None)
