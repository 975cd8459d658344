"""The reference fluxes of a source: from a table, its own steady state, or parsimonious FBA."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from enzemble.errors import InputError, listing
from enzemble.formats.entries import Reader, readers
from enzemble.formats.findings import Findings
from enzemble.formats.foreign.parsimony import goal, parsimonious_fluxes
from enzemble.formats.foreign.source import Source
from enzemble.formats.headings import Labels, Vocabulary
from enzemble.formats.layouts import Layout
from enzemble.formats.names import letters
from enzemble.formats.numerals import is_numeral
from enzemble.formats.quantities import ROLES, by_reaction, range_word
from enzemble.formats.sheets import Sheet, Tables, files_of
from enzemble.model.quantity import Quantity

STEADY_STATE, PFBA, NONE = METHODS = ("steady-state", "pfba", "none")
IDLE = 1e-9  # of the largest flux: the rounding of a solver


@dataclass(frozen=True)
class Fluxes:
    """`values` is empty where there are no fluxes. `origin` says where those not `measured` come from."""

    values: Mapping[str, float]
    origin: str
    measured: Mapping[str, Quantity] = field(default_factory=dict)


def keyword(given: Tables | None) -> str:
    """A word that stands where a table could."""
    return given.lower() if isinstance(given, str) else ""


def reference_fluxes(
    source: Source, given: Tables | None, objective: str | None, wanted: Collection[str], findings: Findings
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
    return Fluxes(values, f"parsimonious FBA that {goal(weights)}")


def _tidy(values: Mapping[str, float]) -> dict[str, float]:
    floor = IDLE * max(map(abs, values.values()))
    return {name: value if abs(value) > floor else 0.0 for name, value in values.items()}


def _from_table(
    source: Source, given: Tables, weights: Mapping[str, float], wanted: Collection[str], findings: Findings
) -> Fluxes:
    measured = _read(files_of(given), source, findings)
    if measured.keys() >= set(wanted):
        return Fluxes(_tidy({name: flux.centre for name, flux in measured.items()}), "the table", measured)
    return nearest_fluxes(source, weights, measured, findings)


def nearest_fluxes(
    source: Source, weights: Mapping[str, float], measured: Mapping[str, Quantity], findings: Findings
) -> Fluxes:
    """The balanced fluxes that keep nearest to the `measured` ones."""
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


def _read(files: list[list[Sheet]], source: Source, findings: Findings) -> dict[str, Quantity]:
    """A constraint-based source has no units, and by custom its fluxes are per dry weight."""
    names = source.reaction_names
    words = Vocabulary(lambda text: bool(names.find(text)), ROLES, _own_word, is_survey=True)

    bare = [_bare(sheets, words) for sheets in files]
    headed = [sheets for sheets, layout in zip(files, bare, strict=True) if not layout]
    tables = [Reader(layout, findings, False) for layout in bare if layout]
    tables += readers(headed, words, findings, "fluxes", "Head the columns reaction, flux and sd")
    found = by_reaction(tables, names, "flux", source.units.rate if source.units else "mmol/gDW/h")
    for table in tables:
        table.check_directions({name: item.terms for name, item in source.reactions.items()})
    findings.refuse()
    return {name: flux for name, (flux, _) in found.items()}


def _bare(sheets: list[Sheet], words: Vocabulary) -> Layout | None:
    """Names and numbers under no header, or under one that says nothing but a unit."""
    sheet = sheets[0]
    if (
        len(sheets) > 1
        or sheet.width != 2
        or not (rows := [r for r in sheet.filled if sheet.cell(r, 1) != ""])
    ):
        return None
    is_header = sheet.cell(rows[0], 0) == "" or not is_numeral(sheet.cell(rows[0], 1))
    rest, labels = words.read(sheet.text(rows[0], 1))
    if (
        (is_header and not rest)
        or words.role(sheet.text(rows[0], 1))
        or not any(is_numeral(sheet.cell(r, 1)) for r in rows[:2])
    ):
        return None
    return Layout(
        sheet, words, rows[:is_header], rows[0] + is_header, roles={"name": [0]}, values={1: labels}
    )


def _own_word(text: str) -> Labels | None:
    return {"kind": "flux"} if letters(text) in ("flux", "fluxes", "rate", "v") else range_word(text)
