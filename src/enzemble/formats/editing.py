"""Building and changing models in Python, with the keys of the model file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from enzemble.errors import InputError, did_you_mean, shown
from enzemble.formats.model_file import draft_model, model_from_mapping
from enzemble.formats.model_writer import model_document
from enzemble.model.model import Model

# What a bare value stands for, as in `reactions={"v1": "A -> B"}`.
_SHORTHANDS = {"reactions": "equation", "metabolites": "concentration"}
_BARE = {"parameters.": "value", "observables.": "formula"}  # as the model file allows too
_NUMBERS = ("mean", "sd", "low", "high")


def built(keys: Mapping[str, Any]) -> Model:
    return model_from_mapping(_merged({}, _written_out(keys), ""))


def changed(model: Model, changes: Mapping[str, Any]) -> Model:
    """Tables are merged key by key, and None removes a key. What only a removed part needed goes with it."""
    before, changes = model_document(model), _written_out(changes)
    document = _merged(before, changes, "")
    after, _ = draft_model(document, "model")
    energies = {reaction.id: reaction.standard_gibbs for reaction in after.reactions}
    stale = {item.id for item in model.reactions if energies.get(item.id) != item.standard_gibbs}
    unused = _used(model) - _used(after)
    leftovers: dict[str, dict[str, Any]] = {
        "metabolites": {name: None for name in before["metabolites"] if name in unused},
        "enzymes": {name: None for name in model.promiscuous if name not in after.enzymes},
        "gibbs_correlations": {
            first: None if first in stale else dict.fromkeys(stale & others.keys())
            for first, others in before["gibbs_correlations"].items()
        },
    }
    for key, entries in leftovers.items():
        if isinstance(asked := changes.get(key, {}), Mapping):
            document = _merged(document, {key: {k: v for k, v in entries.items() if k not in asked}}, "")
    return replace(model_from_mapping(document), notices=model.notices)


def _used(model: Model) -> set[str]:
    """The metabolites in equations, and the constant ones, which may be effectors."""
    reacting = {name for item in model.reactions for name, _ in item.substrates + item.products}
    return reacting | {item.id for item in model.metabolites if not item.balanced}


def _written_out(keys: Mapping[str, Any]) -> dict[str, Any]:
    def entry(value: Any, key: str) -> Any:
        is_table = isinstance(value, Mapping) and not value.keys() & {"mean", "low", "high"}
        return value if value is None or is_table else {key: value}

    return dict(keys) | {
        table: {name: entry(value, key) for name, value in keys[table].items()}
        for table, key in _SHORTHANDS.items()
        if isinstance(keys.get(table), Mapping)
    }


def _merged(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    merged = dict(old)
    for key, value in new.items():
        is_item = prefix in ("reactions.", "metabolites.")
        if (
            key not in old
            and old
            and is_item
            and (value is None or (prefix == "reactions." and "equation" not in value))
        ):
            remedy = did_you_mean(str(key), old, "Check the name; a new reaction needs an equation")
            raise InputError.at(f"model: {prefix}{key}", f"the model has no {shown(key)}", remedy)
        if prefix in _BARE and isinstance(old.get(key), Mapping) and value is not None:
            value = value if isinstance(value, Mapping) else {_BARE[prefix]: value}
            # A new prior, with the old unit.
            value = dict.fromkeys(_NUMBERS * ("value" in value)) | dict(value)
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping) and prefix.count(".") < 5:
            earlier = old.get(key)
            if prefix in _BARE and key in old:
                earlier = earlier if isinstance(earlier, Mapping) else {_BARE[prefix]: earlier}
            merged[key] = _merged(earlier if isinstance(earlier, Mapping) else {}, value, f"{prefix}{key}.")
        else:
            merged[key] = value
    return merged
