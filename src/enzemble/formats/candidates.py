"""The interactions that a user wants searched: a table `reaction, metabolite, effect`, or lists of names."""

from collections.abc import Sequence
from typing import NamedTuple

from enzemble.errors import InputError, InputProblem, did_you_mean, refuse, shown
from enzemble.formats.findings import Findings
from enzemble.formats.names import Names, letters
from enzemble.formats.plain_table import REACTION, find_table
from enzemble.formats.table import Table, sheets_of
from enzemble.model.model import Model

EFFECTS = ("activator", "inhibitor")
_COLUMNS = {
    "reaction": REACTION,
    "metabolite": "metabolites?|effectors?|compound|ligand",
    "effect": "effect|role",
}
_SPELLINGS = {effect[:-2] + end: effect for effect in EFFECTS for end in ("or", "ors", "ion", "es", "s")}


class Wish(NamedTuple):
    """An empty field stands for every reaction, metabolite or effect."""

    place: str
    reaction: str = ""
    metabolite: str = ""
    effect: str = ""


def read_candidates(source: Table, model: Model) -> list[Wish]:
    sheets, findings = sheets_of(source), Findings()
    table = find_table(sheets, _COLUMNS, "reaction", "metabolite", needs_values=False)
    if table is None or table.sheet.filled[-1] == table.header:
        remedy = "Head the columns reaction, metabolite and effect, and fill in the rows"
        raise InputError.at(sheets[0].source, "no table of candidates was found", remedy)
    names = {"reaction": Names(model.reaction_index), "metabolite": Names(model.metabolite_index)}
    wishes = []
    for row in table.sheet.filled:
        if row <= table.header or not any(table.text(row, key) for key in names):
            continue
        with findings.collecting():
            reaction, metabolite = (
                table.text(row, key) and table.name(row, key, names[key]) for key in names
            )
            if (written := table.text(row, "effect")) and letters(written) not in _SPELLINGS:
                remedy = "Write activator or inhibitor, or nothing for both"
                raise InputError.at(table.place(row, "effect"), f"{shown(written)} is not an effect", remedy)
            wishes.append(
                Wish(table.sheet.place(row), reaction, metabolite, _SPELLINGS.get(letters(written), ""))
            )
    findings.refuse()
    return wishes


def crossed(model: Model, reactions: Sequence[str], metabolites: Sequence[str]) -> list[Wish]:
    """Each of `metabolites` on each of `reactions`. An empty list means all."""
    problems, found = [], []
    for noun, written, known in (
        ("reaction", reactions, Names(model.reaction_index)),
        ("metabolite", metabolites, Names(model.metabolite_index)),
    ):
        found.append([known.find(str(name)) or "" for name in written] or [""])
        for name in (str(name) for name in written if not known.find(str(name))):
            remedy = did_you_mean(name, known.names, "Spell it as the model does")
            problems.append(InputProblem(f"{noun}s", f"the model has no {noun} {shown(name)}", remedy))
    refuse(problems)
    return [Wish("candidates", reaction, metabolite) for reaction in found[0] for metabolite in found[1]]
