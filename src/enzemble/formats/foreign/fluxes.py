"""The reference fluxes of a source: from a table, its own steady state, or parsimonious FBA."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from enzemble.errors import InputError, listing
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.parsimony import parsimonious_fluxes
from enzemble.formats.foreign.source import Source
from enzemble.formats.numerals import is_numeral
from enzemble.formats.plain_table import REACTION, PlainTable, find_table
from enzemble.formats.sheets import Sheet
from enzemble.formats.table import Table, sheets_of
from enzemble.model.quantity import Quantity

STEADY_STATE, PFBA, NONE = METHODS = ("steady-state", "pfba", "none")
IDLE = 1e-9  # of the largest flux: the rounding of a solver


@dataclass(frozen=True)
class Fluxes:
    """`values` is empty where there are no fluxes. `origin` says where those not `measured` come from."""

    values: Mapping[str, float]
    origin: str
    measured: Mapping[str, Quantity] = field(default_factory=dict)


def reference_fluxes(
    source: Source, given: Table | None, objective: str | None, wanted: Collection[str], findings: Findings
) -> Fluxes:
    """`given` is a table, one of `METHODS`, or None for whichever the source allows."""
    weights = (
        {objective: 1.0}
        if objective
        else {k: r.objective for k, r in source.reactions.items() if r.objective}
    )
    if given is None:
        given = STEADY_STATE if source.steady_fluxes else PFBA if weights else NONE
    if not (isinstance(given, str) and given in METHODS):
        return _from_table(source, given, weights, wanted, findings)
    if given == NONE:
        return Fluxes({}, "")
    if given == STEADY_STATE:
        if source.steady_fluxes is None:
            remedy = "Use --fluxes pfba, or give the fluxes in a file"
            raise InputError.at(
                source.path, "some reactions have no rate law, so it has no steady state", remedy
            )
        return Fluxes(_tidy(source.steady_fluxes), "the source's steady state")
    if not weights:
        raise InputError.at(source.path, "the model has no objective", "Name a reaction with --objective")
    values = _tidy(parsimonious_fluxes(source, weights, {}))
    if not any(values.values()):
        fault = f"no flux can pass {listing(weights)}"
        raise InputError.at(source.path, fault, "Open the medium's exchange reactions in the source")
    return Fluxes(values, f"parsimonious FBA that maximises {listing(weights)}")


def _tidy(values: Mapping[str, float]) -> dict[str, float]:
    floor = IDLE * max(map(abs, values.values()))
    return {name: value if abs(value) > floor else 0.0 for name, value in values.items()}


def _from_table(
    source: Source, given: Table, weights: Mapping[str, float], wanted: Collection[str], findings: Findings
) -> Fluxes:
    measured = _read(sheets_of(given), source, findings)
    if measured.keys() >= set(wanted):
        return Fluxes(_tidy({name: flux.centre for name, flux in measured.items()}), "the table", measured)
    values = _tidy(parsimonious_fluxes(source, weights, measured))
    floor = 1e-6 * max(map(abs, values.values()))
    moved = [
        name
        for name, flux in measured.items()
        if abs(values[name] - flux.centre) > floor + (3 * flux.sd if flux.sd else (flux.high - flux.low) / 2)
    ]
    if moved:
        changes = (f"{name} {measured[name].centre:.4g} to {values[name]:.4g}" for name in moved)
        findings.notice(f"{source.path}: its balances and bounds move the given fluxes: {listing(changes)}.")
    kept = {name: flux for name, flux in measured.items() if name not in moved}
    return Fluxes(values, "parsimonious FBA that keeps to the table", kept)


def _read(sheets: list[Sheet], source: Source, findings: Findings) -> dict[str, Quantity]:
    columns = {"reaction": f"{REACTION}|", "value": "flux|fluxes|value|mean|rate|v"}
    table = find_table(sheets, columns, "reaction") or _bare_table(sheets[0])
    return table.by_reaction(source.reaction_names, lambda _: 1.0, findings)


def _bare_table(sheet: Sheet) -> PlainTable:
    """Names and numbers under no header, or under one that says nothing."""
    rows = [sheet.rows[row] for row in sheet.filled]
    if not rows or any(cell != "" for cells in rows for cell in cells[2:]):
        raise InputError.at(
            sheet.source, "no table of fluxes was found", "Head the columns reaction, flux and sd"
        )
    first = sheet.filled[0]
    is_header = sheet.cell(first, 0) == "" or not is_numeral(sheet.cell(first, 1))
    return PlainTable(sheet, first if is_header else -1, {"reaction": 0, "value": 1})
