"""The interactions that a user wants searched: a table `reaction, metabolite, effect`, or lists of names."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from enzemble.errors import InputError, InputProblem, did_you_mean, refuse, shown
from enzemble.formats.findings import Findings
from enzemble.formats.header import MAX_TITLE_ROWS
from enzemble.formats.headings import meanings
from enzemble.formats.names import Names, letters
from enzemble.formats.quantities import ROLES
from enzemble.formats.sheets import Tables, files_of
from enzemble.model.model import Model

EFFECTS = ("activator", "inhibitor")
_ROLES = ROLES | meanings(metabolite="metabolites effector effectors compound ligand", effect="role")
_SPELLINGS = {effect[:-2] + end: effect for effect in EFFECTS for end in ("or", "ors", "ion", "es", "s")}


class Selection(NamedTuple):
    """An empty field stands for every reaction, metabolite or effect."""

    place: str
    reaction: str = ""
    metabolite: str = ""
    effect: str = ""


def read_candidates(source: Tables, model: Model) -> list[Selection]:
    sheets, findings, selections = list(chain(*files_of(source))), Findings(), []
    reactions, metabolites = Names(model.reaction_index), Names(model.metabolite_index)
    for sheet in sheets:
        at: dict[str | None, int] = {}
        for count, row in enumerate(sheet.filled):
            if not at.keys() >= {"name", "metabolite"}:
                texts = sheet.texts(row) if count < MAX_TITLE_ROWS else {}
                at = {_ROLES.get(letters(text)): column for column, text in reversed(texts.items())}
                continue
            reaction, metabolite, effect = (
                sheet.text(row, at[key]) if key in at else "" for key in ("name", "metabolite", "effect")
            )
            for key, noun, written, names in (
                ("name", "reaction", reaction, reactions),
                ("metabolite", "metabolite", metabolite, metabolites),
            ):
                if written and not names.find(written):
                    findings.add([_unknown(sheet.place(row, at[key]), noun, written, names)])
            if effect and letters(effect) not in _SPELLINGS:
                remedy = "Write activator or inhibitor, or nothing for both"
                findings.problem(sheet.place(row, at["effect"]), f"{shown(effect)} is not an effect", remedy)
            if reaction or metabolite:
                found = reactions.find(reaction) or "", metabolites.find(metabolite) or ""
                selections.append(Selection(sheet.place(row), *found, _SPELLINGS.get(letters(effect), "")))
    findings.refuse()
    if not selections:
        remedy = "Head the columns reaction, metabolite and effect, and fill in the rows"
        raise InputError.at(sheets[0].source, "no table of candidates was found", remedy)
    return selections


def _unknown(place: str, noun: str, written: str, names: Names) -> InputProblem:
    remedy = did_you_mean(written, names.names, "Spell it as the model does")
    return InputProblem(place, f"the model has no {noun} {shown(written)}", remedy)


def crossed(model: Model, reactions: Sequence[str], metabolites: Sequence[str]) -> list[Selection]:
    """Each of `metabolites` on each of `reactions`. An empty list means all."""
    problems, found = [], []
    for noun, written, known in (
        ("reaction", reactions, Names(model.reaction_index)),
        ("metabolite", metabolites, Names(model.metabolite_index)),
    ):
        found.append([known.find(str(name)) or "" for name in written] or [""])
        problems += [
            _unknown(f"{noun}s", noun, str(name), known) for name in written if not known.find(str(name))
        ]
    refuse(problems)
    return [Selection("candidates", reaction, metabolite) for reaction in found[0] for metabolite in found[1]]
