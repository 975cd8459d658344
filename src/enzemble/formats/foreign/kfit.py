"""K-FIT's three workbooks (Gopalakrishnan, Dash & Maranas 2020, Metab Eng 61:197)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

import pandas as pd

from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.source import Effect, Process, Source, Species, make_source
from enzemble.formats.names import Names, letters
from enzemble.formats.sheets import SPREADSHEETS, Sheet, read_sheets
from enzemble.model.quantity import Quantity
from enzemble.model.units import Units

WILD_TYPE = "WT"
# kJ/mol. Every step of such a model can run backward, and nothing dilutes the cell, so only that keeps the
# intermediates of its long pathways from piling up.
FORCES = (1.0, 5.0)
_EFFECTS: dict[str, Effect] = {
    "CI": "competitive",
    "UCI": "uncompetitive",
    "NCI": "mixed",
    "act": "activator",
}
_TERM = re.compile(r"(?:\(\s*([0-9.eE+-]+)\s*\)\s*|([0-9.]+)\s+)?(\S+)")


@dataclass(frozen=True)
class Workbooks:
    """The network, the wild type's fluxes, and the mutants as a long table."""

    source: Source
    wild_type: dict[str, Quantity]
    mutants: pd.DataFrame


@dataclass(frozen=True)
class _Row:
    sheet: Sheet
    index: int
    columns: dict[str, int]

    def text(self, heading: str) -> str:
        column = self.columns.get(letters(heading))
        return "" if column is None else self.sheet.text(self.index, column)

    def number(self, heading: str) -> float | None:
        column = self.columns.get(letters(heading))
        return None if column is None else self.sheet.number(self.index, column)

    def names(self, heading: str, known: Names) -> list[str]:
        """The cell's entries between semicolons, each of which must be `known`."""
        found = []
        for written in filter(None, map(str.strip, self.text(heading).split(";"))):
            if not (name := known.find(written)):
                remedy = did_you_mean(written, known.names, "Spell it as the model's workbook does")
                raise self.error(heading, f"the model has no {shown(written)}", remedy)
            found.append(name)
        return found

    def error(self, heading: str, fault: str, remedy: str) -> InputError:
        return InputError.at(self.sheet.place(self.index, self.columns.get(letters(heading))), fault, remedy)


def is_kfit(path: Path) -> bool:
    """A GRASP workbook may have such a name too, but has no sheet of reactions."""
    if path.suffix.lower() not in SPREADSHEETS or not path.stem.lower().endswith("model"):
        return False
    return any(letters(sheet.name or "") == "reactions" for sheet in read_sheets(path))


def read_kfit(path: Path) -> Workbooks:
    """`NAME_model.xlsx`, with `NAME_mechanism.xlsx` and `NAME_data.xlsx` beside it."""
    findings, reactions = Findings(), []
    for row in _rows(path, ("Rxn ID", "Rxn Formula")):
        with findings.collecting():
            reactions.append(_reaction(row))
    findings.refuse()
    names = dict.fromkeys(name for item in reactions for name in (*item.substrates, *item.products))
    species = [Species(name, name) for name in names]
    source = make_source(str(path), path.stem[: -len("model")].strip("_- "), species, reactions)
    amended = dict(source.reactions)
    for row in _rows(_beside(path, "mechanism"), ("ID", "SBO", "PRO")):
        with findings.collecting():
            for name in row.names("ID", source.reaction_names):
                amended[name] = _with_mechanism(amended[name], row, source.species_names)
    wild_type, mutants = _data(_beside(path, "data"), source.reaction_names, findings)
    findings.refuse()
    source = replace(
        source,
        reactions=amended,
        units=Units(),
        forces=FORCES,
        assumed_units=("K-FIT's fluxes, which are usually relative to an uptake of 100, are in mM/h",),
        notices=tuple(findings.notices),
    )
    return Workbooks(source, wild_type, mutants)


def _beside(path: Path, part: str) -> Path:
    name = path.stem[: -len("model")] + part + path.suffix
    found = (other for other in sorted(path.parent.iterdir()) if other.name.lower() == name.lower())
    if not (sibling := next(found, None)):
        raise InputError.at(
            str(path), f"K-FIT's {name} is not beside it", "Put the three workbooks in one folder"
        )
    return sibling


def _rows(path: Path, headings: Sequence[str]) -> Iterator[_Row]:
    """The rows of the first sheet with these headings. Later sheets, which are often vast, are never loaded."""
    sheets = sorted(read_sheets(path), key=lambda sheet: letters(sheet.name or "") != "reactions")
    for sheet in sheets:
        for top in sheet.filled[:1]:
            columns = {letters(text): column for column, text in reversed(sheet.texts(top).items())}
            if all(letters(heading) in columns for heading in headings):
                rows = (_Row(sheet, index, columns) for index in sheet.filled[1:])
                return (row for row in rows if any(map(row.text, headings)))
    fault = f"no sheet has the headings {', '.join(headings)}"
    raise InputError.at(str(path), fault, "Put them in the first row, as K-FIT does")


def _reaction(row: _Row) -> Process:
    name, text = row.text("Rxn ID"), row.text("Rxn Formula")
    remedy = "Write it like '(1) pep + (2) adp --> (1) pyr'"
    error = row.error("Rxn Formula", f"cannot read {shown(text)}", remedy)

    def term(written: str) -> tuple[str, float]:
        found = _TERM.fullmatch(written.strip())
        try:
            return found[3], float(found[1] or found[2] or 1)  # type: ignore[index]
        except (TypeError, ValueError):
            raise error from None

    if len(sides := re.split(r"<?[-=]{1,2}>", text)) != 2:
        raise error
    substrates, products = (
        [term(part) for part in re.split(r"\s\+\s", side) if side.strip()] for side in sides
    )
    low, high = row.number("Lower bound"), row.number("Upper bound")
    process = Process.of(name, name, substrates, products)
    bounds = (-inf if "<" in text else 0.0) if low is None else low, inf if high is None else high
    # An exchange or a carrier runs either way, whatever its bounds: published uptakes break them.
    compounds = {re.sub(r"\[\w+\]$", "", key) for key in process.terms}
    return replace(
        process,
        label=row.text("Rxn name"),
        subsystems=tuple(filter(None, [row.text("subsystem")])),
        bounds=bounds if len(compounds) > 1 else (-inf, inf),
    )


def _with_mechanism(reaction: Process, row: _Row, metabolites: Names) -> Process:
    if (kind := row.text("mechanism")).lower() not in ("seq", ""):
        raise row.error("mechanism", f"{shown(kind)} is not a mechanism of K-FIT", "Write seq")
    sides = []
    for heading, side in (("SBO", reaction.substrates), ("PRO", reaction.products)):
        order = row.names(heading, metabolites) if reaction.substrates and reaction.products else []
        if strangers := [name for name in order if name not in side]:
            fault = f"{listing(strangers)} is not on that side of the equation of {reaction.id}"
            raise row.error(heading, fault, "Make the two workbooks agree")
        sides.append({name: side[name] for name in (*order, *side)})
    modifiers: dict[str, Effect] = {}
    for heading, effect in _EFFECTS.items():
        for name in row.names(heading, metabolites):
            if name in modifiers and effect == "activator":
                raise row.error(heading, f"{name} both inhibits and activates {reaction.id}", "Keep one")
            modifiers[name] = effect if modifiers.get(name, effect) == effect else "mixed"
    return replace(reaction, substrates=sides[0], products=sides[1], modifiers=modifiers, is_ordered=True)


def _data(path: Path, reactions: Names, findings: Findings) -> tuple[dict[str, Quantity], pd.DataFrame]:
    """A mutant is named after the reactions that it lacks. `rxns` lists those whose fluxes a reading sums."""
    wild_type, unread = {}, []
    mutants: dict[str, list[tuple[str, str, float, float | None]]] = {}
    for row in _rows(path, ("ID", "Mutant", "flx")):
        with findings.collecting():
            names = row.names("rxns" if row.text("rxns") else "ID", reactions)
            mutant, value, sd = row.text("Mutant"), row.number("flx"), row.number("SD")
            if not mutant or (sd or 0) < 0:
                raise row.error(
                    "SD" if mutant else "Mutant", "this cannot be used", "Give a name and a positive sd"
                )
            if row.text("type").lower() not in ("flx", "") or len(names) != 1 or value is None:
                unread.append(str(row.index + 1))
            elif mutant.upper() == WILD_TYPE:
                wild_type[names[0]] = Quantity(mean=value, sd=sd) if sd else Quantity.exactly(value)
            else:
                if mutant not in mutants:
                    mutants[mutant] = []
                    mutants[mutant] += [
                        ("enzyme", name, 0.0, None) for name in row.names("Mutant", reactions)
                    ]
                mutants[mutant].append(("flux", names[0], value, sd or None))
    if unread:
        findings.notice(
            f"{path}: rows that are not the flux of one reaction are left out: {listing(unread)}."
        )
    if not (wild_type or findings.problems):
        findings.problem(str(path), "the wild type has no fluxes", f"Give them with the Mutant {WILD_TYPE}")
    rows = [(mutant, *row) for mutant, own in mutants.items() for row in own]
    return wild_type, pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "sd"])
