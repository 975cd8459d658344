"""Measured kinetic constants from a table: `reaction, constant, metabolite, value, sd`."""

import re
from dataclasses import replace
from typing import Any

from enzemble.errors import InputError, did_you_mean, shown
from enzemble.formats.findings import Findings
from enzemble.formats.names import Names, letters
from enzemble.formats.numerals import is_missing
from enzemble.formats.plain_table import REACTION, PlainTable, find_table
from enzemble.formats.table import Table, sheets_of
from enzemble.formats.units import concentration_unit, per_time_unit, rate_unit
from enzemble.model.constant_checks import constant_faults
from enzemble.model.model import CONSTANT_KINDS, MOLAR, SECONDS, Constant, Model, Reaction, Units

_COLUMNS = {
    "reaction": REACTION,
    "constant": "constant|parameter|kind|type",
    "metabolite": "metabolite|compound|substrate|ligand",
    "value": "value|mean",
}
_AMOUNT = "enzyme_concentration"
_KINDS = {letters(kind): kind for kind in (*CONSTANT_KINDS, _AMOUNT)}


def with_constants(model: Model, constants: Table) -> Model:
    """`model` with the table's constants, which replace any of the same name.

    Columns `low` and `high` give a range, and a column `unit` is converted to the model's units.
    """
    sheets, findings = sheets_of(constants), Findings()
    table = find_table(sheets, _COLUMNS, "reaction", "constant")
    if table is None or not table.rows(findings):
        remedy = "Head the columns reaction, constant, metabolite, value and sd, and fill in the rows"
        raise InputError.at(sheets[0].source, "no table of constants was found", remedy)
    reactions = {reaction.id: reaction for reaction in model.reactions}
    reaction_names, metabolite_names = Names(reactions), Names(model.metabolite_index)
    rows: dict[str, int] = {}
    for row in table.rows(findings):
        with findings.collecting():
            name = table.name(row, "reaction", reaction_names)
            constant = _constant(table, row, metabolite_names, model.units)
            key = f"reactions.{name}.{'constants.' * (constant.kind != _AMOUNT)}{constant.key}"
            if rows.setdefault(key, row) != row:
                fault = f"{constant.key} of {name} is also in row {rows[key] + 1}"
                raise InputError.at(table.sheet.place(row), fault, "Keep one, with an sd that covers both")
            amended = _with(reactions[name], constant)
            for _, fault, remedy in constant_faults(amended):
                raise InputError.at(table.sheet.place(row), f"{constant.key}: {fault}", remedy)
            reactions[name] = amended
    findings.refuse()
    places = {key: f"{key} ({table.sheet.place(row)})" for key, row in rows.items()}
    return replace(
        model,
        reactions=tuple(reactions.values()),
        places={**model.places, **places},
        notices=(*model.notices, *findings.notices),
    )


def _constant(table: PlainTable, row: int, metabolites: Names, units: Units) -> Constant:
    written = table.text(row, "constant")
    kind: Any = _KINDS.get(letters(written))
    metabolite = table.text(row, "metabolite")
    if not kind and (parts := re.fullmatch(r"(k[mia])[\s._(]+(.+?)\)?", written, re.IGNORECASE)):
        kind, metabolite = parts[1].lower(), parts[2]
    if not kind:
        remedy = did_you_mean(written, _KINDS.values(), f"Use one of {', '.join(_KINDS.values())}")
        raise InputError.at(table.place(row, "constant"), f"{shown(written)} is not a constant", remedy)
    value = table.quantity(row, _factor(kind, table.unit(row), units, table.place(row, "unit")))
    return Constant(
        kind, value, metabolites.find(metabolite) or (None if is_missing(metabolite) else metabolite)
    )


def _factor(kind: str, unit: str, units: Units, place: str) -> float:
    molar, seconds = MOLAR[units.concentration], SECONDS[units.time]
    if not unit:
        return 1.0
    if kind == "kcat" and (time := per_time_unit(unit)):
        return seconds / SECONDS[time]
    if kind == "vmax" and (rate := rate_unit(unit)):
        return MOLAR[rate[0]] / molar * seconds / SECONDS[rate[1]]
    if kind not in ("kcat", "vmax", "keq") and (amount := concentration_unit(unit)):
        return MOLAR[amount] / molar
    example = {"kcat": "1/s", "vmax": "mM/min", "keq": "none, and the value in the model's units"}.get(
        kind, "uM"
    )
    raise InputError.at(place, f"{shown(unit)} is not a unit for {kind}", f"Give a unit such as {example}")


def _with(reaction: Reaction, constant: Constant) -> Reaction:
    if constant.kind == _AMOUNT:
        return replace(reaction, enzyme_concentration=constant.value)
    constants = {known.key: known for known in (*reaction.constants, constant)}
    return replace(reaction, constants=tuple(constants.values()))
