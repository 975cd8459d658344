"""Measured kinetic constants from a table: `reaction, constant, metabolite, value, sd`."""

import re
from dataclasses import replace
from statistics import fmean, variance
from typing import Any

from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.formats.entries import Entry, readers
from enzemble.formats.findings import Findings
from enzemble.formats.headings import Labels, Vocabulary, meanings
from enzemble.formats.names import Names, letters
from enzemble.formats.numerals import is_missing
from enzemble.formats.quantities import ROLES, quantity, range_word, scaled
from enzemble.formats.sbtab import STANDARD_MOLAR, is_sbtab, plain_sheets
from enzemble.formats.sheets import Sheet, Tables, files_of
from enzemble.formats.units import target_unit
from enzemble.model.constant_checks import constant_faults
from enzemble.model.model import CONSTANT_KINDS, Constant, Model, Reaction
from enzemble.model.quantity import Quantity

_ROLES = ROLES | meanings(kind="constant parameter type", metabolite="compound substrate ligand")
_OF_A_METABOLITE = re.compile(r"(k[mia])[\s._(]+(.+?)\)?", re.IGNORECASE)
_AMOUNT = "enzyme_concentration"
_KINDS: dict[str, Any] = {letters(kind): kind for kind in (*CONSTANT_KINDS, _AMOUNT)}


def with_constants(model: Model, constants: Tables) -> Model:
    """`model` with the constants of one table or several, which replace any of the same name."""
    files, findings = files_of(constants), Findings()
    reactions = {reaction.id: reaction for reaction in model.reactions}
    names, metabolites = Names(reactions), Names(model.metabolite_index)
    places: dict[str, str] = {}
    collected: dict[str, list[Quantity]] = {}  # from SBtab, which has a row for each published measurement
    from_sbtab: list[Sheet] = []

    def plain(sheet: Sheet) -> list[Sheet]:
        tables = list(plain_sheets(sheet, names, metabolites, findings)) if is_sbtab(sheet) else []
        from_sbtab.extend(tables)
        return tables or [sheet]

    def add(entry: Entry) -> None:
        kind, metabolite = _constant(entry.labels)
        if kind not in ("km", "ki", "ka") and "kind" not in reader.layout.roles:
            metabolite = ""  # it is named for the row's Km
        if not (value := quantity(reader, entry, kind, target_unit(kind, model.units))):
            return
        if (name := names.find(written := entry.labels["name"])) is None:
            remedy = did_you_mean(written, reactions, "Spell it as the model does, or remove the row")
            raise ValueError(f"the model has no reaction {shown(written)}", remedy)
        constant = Constant(
            kind, value, metabolites.find(metabolite) or (None if is_missing(metabolite) else metabolite)
        )
        key = f"reactions.{name}.{'constants.' * (kind != _AMOUNT)}{constant.key}"
        is_collected = reader.sheet in from_sbtab and (key in collected or key not in places)
        if is_collected:
            order = sum(reactions[name].net.values()) if kind == "keq" else 0
            collected.setdefault(key, []).append(scaled(value, (STANDARD_MOLAR / model.molar) ** order))
            constant = replace(constant, value=_pooled(collected[key]))
        elif key in places:
            fault = (
                f"{constant.key} of {name} is also in {places[key].removeprefix(f'{reader.sheet.source}: ')}"
            )
            raise ValueError(fault, "Keep one, with an sd that covers both")
        places[key], amended = reader.place(entry.row, entry.column), _with(reactions[name], constant)
        for _, fault, remedy in constant_faults(amended):
            raise ValueError(f"{constant.key}: {fault}", remedy)
        reactions[name] = amended

    def own_word(text: str) -> Labels | None:
        is_bound = (parts := _OF_A_METABOLITE.fullmatch(text)) and metabolites.find(parts[2])
        return {"kind": text} if is_bound or letters(text) in _KINDS else range_word(text)

    words = Vocabulary(lambda text: bool(names.find(text)), _ROLES, own_word)
    remedy = "Head the columns reaction, constant, metabolite, value and sd, and fill in the rows"
    for reader in readers(
        [[t for sheet in sheets for t in plain(sheet)] for sheets in files],
        words,
        findings,
        "constants",
        remedy,
    ):
        reader.read(add)
        if any(key.endswith("keq") for key in places):
            reader.check_directions({item.id: item.net for item in model.reactions})
    findings.refuse()
    if not places:
        raise InputError.at(files[0][0].source, "no table of constants was found", remedy)
    if repeated := [key.removeprefix("reactions.") for key, values in collected.items() if len(values) > 1]:
        findings.notice(
            f"Several values are taken as their mean, with an sd that covers all: {listing(repeated)}."
        )
    return replace(
        model,
        reactions=tuple(reactions.values()),
        places={**model.places, **{key: f"{key} ({place})" for key, place in places.items()}},
        notices=(*model.notices, *findings.notices),
    )


def _pooled(values: list[Quantity]) -> Quantity:
    if len(set(values)) == 1:
        return values[0]
    centres = [value.centre for value in values]
    within = fmean((value.sd or (value.high - value.low) / 4) ** 2 for value in values)
    return Quantity(mean=fmean(centres), sd=(variance(centres) + within) ** 0.5)


def _constant(labels: Labels) -> tuple[Any, str]:
    """The kind, and the metabolite as it is written."""
    written = labels.get("kind", "")
    if letters(written) in _KINDS:
        return _KINDS[letters(written)], labels.get("metabolite", "")
    parts = _OF_A_METABOLITE.fullmatch(written)
    if parts and labels.get("metabolite", parts[2]).casefold() == parts[2].casefold():
        return parts[1].lower(), parts[2]
    remedy = (
        f"Write one of {', '.join(_KINDS.values())} in a column 'constant', and any unit in a column 'unit'"
    )
    raise ValueError(f"{shown(written)} is not a constant", remedy)


def _with(reaction: Reaction, constant: Constant) -> Reaction:
    if constant.kind == _AMOUNT:
        return replace(reaction, enzyme_concentration=constant.value)
    constants = {known.key: known for known in (*reaction.constants, constant)}
    return replace(reaction, constants=tuple(constants.values()))
