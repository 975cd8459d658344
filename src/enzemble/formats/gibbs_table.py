"""Gibbs energies from a table, with their covariance."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from enzemble.errors import InputError, InputProblem, listing, refuse
from enzemble.formats.covariance import square_table
from enzemble.formats.entries import readers
from enzemble.formats.findings import Findings
from enzemble.formats.headings import Labels, Vocabulary
from enzemble.formats.names import Names, letters
from enzemble.formats.quantities import ROLES, by_reaction, range_word
from enzemble.formats.sheets import Table, Tables, files_of
from enzemble.formats.titles import loose_units
from enzemble.model.constant_checks import correlation_faults
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.model.solvent import with_unit_activities

_ENERGY = r"(gibbs(free)?(energy)?|(d|δ|delta)?r?g)"


def with_gibbs_table(model: Model, energies: Tables, covariance: Table | None = None) -> Model:
    """`model` with the table's energies in place of its own.

    They are standard ones, unless the heading is plain `gibbs` or `dG`. `covariance` is a square table in
    (kJ/mol)², with reactions as the headings of rows and columns; it replaces the sds.
    """
    findings, names = Findings(), Names(model.reaction_index)
    words = Vocabulary(lambda text: bool(names.find(text)), ROLES, _own_word, is_survey=True)
    remedy = "Head the columns reaction, standard_gibbs (or gibbs) and sd"
    tables = list(readers(files_of(energies), words, findings, "Gibbs energies", remedy))
    found = by_reaction(tables, names, "energy", "kJ/mol")
    for table in tables:
        table.check_directions({item.id: item.net for item in model.reactions})
    findings.refuse()
    actual = {name: value for name, (value, labels) in found.items() if labels.get("kind") == "actual"}
    standard = {name: value for name, (value, _) in found.items() if name not in actual}
    for values, which in ((actual, "actual"), (standard, "standard (1 M)")):
        model = with_energies(model, values, is_standard=values is standard)
        if values:
            findings.notice(
                f"{listing(table.sheet.place() for table in tables)}: read as {which} Gibbs energies."
            )
    model = with_unit_activities(replace(model, notices=(*model.notices, *findings.notices)))
    if covariance is None:
        return model
    sheet = files_of(covariance)[0][0]
    if not standard:
        raise InputError.at(
            sheet.source, "only standard energies can be correlated", "Head them standard_gibbs"
        )
    # A matrix has no place for a unit, so it could be in that of the energies.
    texts = [text for row in sheet.filled[:50] for text in sheet.texts(row).values()]
    units = {unit[2] for text in texts for unit in loose_units(text)}
    units = units or {labels.get("unit", "") for _, labels in found.values()} | {
        unit for table in tables for unit in table.titles.units.values()
    }
    if any(unit and not unit.lower().startswith("kj") for unit in units):
        raise InputError.at(
            sheet.source, "the covariance may not be in (kJ/mol)²", "Give it so, under the title '(kJ/mol)²'"
        )
    return with_covariance(model, *square_table(sheet, Names(standard)), sheet.source)


def _own_word(text: str) -> Labels | None:
    if not (found := re.fullmatch(rf"(standard)?{_ENERGY}(prime)?([0oº⁰])?(prime)?", letters(text))):
        return range_word(text)
    is_standard = found[1] or re.search("[°˚]", text) or re.search("[0oº⁰](prime)?$", found[0])
    return {"kind": "standard" if is_standard else "actual"}


def with_energies(model: Model, values: Mapping[str, Quantity], *, is_standard: bool) -> Model:
    reactions = tuple(
        replace(
            item,
            gibbs=None if is_standard else values[item.id],
            standard_gibbs=values[item.id] if is_standard else None,
        )
        if item.id in values
        else item
        for item in model.reactions
    )
    kept = tuple(pair for pair in model.gibbs_correlations if not values.keys() & pair[:2])
    return replace(model, reactions=reactions, gibbs_correlations=kept)


def with_covariance(model: Model, names: Sequence[str], covariance: np.ndarray, place: str) -> Model:
    """The standard energies of `names` become jointly normal about their present centres."""
    sds = np.sqrt(covariance.diagonal().clip(0)).round(8)
    values = {}
    for name, sd in zip(names, sds.tolist(), strict=True):
        given = model.reactions[model.reaction_index[name]].standard_gibbs
        assert given is not None
        values[name] = Quantity(mean=given.centre, sd=sd) if sd else Quantity.exactly(given.centre)
    model = with_energies(model, values, is_standard=True)
    order = sorted(np.flatnonzero(sds).tolist(), key=lambda i: model.reaction_index[names[i]])
    pairs = [
        (names[i], names[j], round(float(covariance[i, j] / sds[i] / sds[j]), 8))
        for place_in_order, i in enumerate(order)
        for j in order[place_in_order + 1 :]
    ]
    # Rounding can take a perfect correlation just past 1.
    pairs = [(a, b, max(-1.0, min(r, 1.0)) if abs(r) < 1.01 else r) for a, b, r in pairs if r]
    model = replace(model, gibbs_correlations=(*model.gibbs_correlations, *pairs))
    refuse(
        InputProblem(place, fault, "Check the covariance matrix") for _, fault, _ in correlation_faults(model)
    )
    return model
