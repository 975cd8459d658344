"""A `kinetics` sheet: each reaction's mechanism, ligands and effectors."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import ceil

from enzemble.errors import InputError, InputProblem, did_you_mean, listing, shown
from enzemble.formats.findings import Findings
from enzemble.formats.grasp.patterns import CLASSES, Pattern, Patterns, letters_of, split_cycles
from enzemble.formats.grasp.tabs import flag, keyed_tab, whole_number
from enzemble.formats.names import Names, letters
from enzemble.formats.numerals import is_missing
from enzemble.formats.sheets import Sheet
from enzemble.model.model import Model, Reaction, Step
from enzemble.model.solvent import resembles_solvent

BUILT_IN: dict[str, str] = {
    "massaction": "mass-action",
    "diffusion": "diffusion",
    "freeexchange": "fixed",
    "fixedexchange": "fixed",
}
SIDES = ("substrates", "products")
_LABELS = {
    "mechanism": r"^(kinetic)?mechanisms?$",
    "substrates": r"^substrates?(order)?$",
    "products": r"^(products?(order)?|order)$",
    "promiscuous": r"^promiscuous",
    "inhibitors": r"^inhibitors?$",
    "activators": r"^activators?$",
    "negative": r"^negativeeffectors?$",
    "positive": r"^positiveeffectors?$",
    "allosteric": r"^allosteric$",
    "subunits": r"^subunits?$",
}
_KEYS = {"mechanism": "mechanism", "subunits": "subunits", "inhibitors": "negative", "activators": "positive"}


def with_kinetics(
    network: Model, inactive: set[str], sheet: Sheet, patterns: Patterns, findings: Findings
) -> Model:
    """`network` with the sheet's mechanisms. A reaction whose row cannot be read keeps the default."""
    reader = _Reader(network, inactive, sheet, patterns, findings)
    reactions, places = {reaction.id: reaction for reaction in network.reactions}, dict(network.places)
    for name, row in reader.tab.rows.items():
        with findings.collecting():
            reactions[name] = reader.reaction(reactions[name])
        places |= {
            f"reactions.{name}.{key}": sheet.position(row, reader.columns[label])
            for key, label in _KEYS.items()
        }
    if absent := [name for name in reactions if name not in reader.tab.rows]:
        findings.problem(
            sheet.place(), f"there is no row for {listing(absent)}", "Give every reaction a mechanism"
        )
    promiscuous = tuple(dict.fromkeys(item.enzyme for item in reactions.values() if item.enzyme != item.id))
    return replace(network, reactions=tuple(reactions.values()), promiscuous=promiscuous, places=places)


class _Reader:
    def __init__(
        self, network: Model, inactive: set[str], sheet: Sheet, patterns: Patterns, findings: Findings
    ) -> None:
        self.inactive = inactive
        self.network, self.sheet, self.patterns, self.findings = network, sheet, patterns, findings
        self.metabolites, self.reactions = Names(network.metabolite_index), Names(network.reaction_index)
        self.tab = keyed_tab(sheet, self.reactions, findings)
        self.tab.refuse_strangers(self.reactions, "rxns", findings)
        self.columns = self.tab.columns(**_LABELS)

    def text(self, name: str, key: str) -> str:
        column = self.columns[key]
        text = "" if column is None else self.sheet.text(self.tab.rows[name], column)
        return "" if text == "0" or (is_missing(text) and not self.metabolites.find(text)) else text

    def place(self, name: str, key: str) -> str:
        return self.sheet.place(self.tab.rows[name], self.columns[key])

    def notice(self, name: str, key: str, text: str) -> None:
        self.findings.notice(f"{self.place(name, key)}: {text}.")

    def words(self, name: str, key: str) -> list[str]:
        """A cell's IDs, with `2*adp` written out."""
        words = []
        for word in self.text(name, key).split():
            for part in [word] if self.metabolites.find(word) else filter(None, re.split("[,;]", word)):
                counted = re.fullmatch(r"([1-9])\*(.+)", part)
                words += [counted[2]] * int(counted[1]) if counted else [part]
        return words

    def known(self, words: list[str], names: Names, home: str, place: str) -> list[str]:
        if unknown := [word for word in words if not names.find(word)]:
            remedy = "Correct it; IDs are separated by spaces"
            raise InputError(
                *(
                    InputProblem(
                        place,
                        f"{shown(word)} is not in the sheet {home}",
                        did_you_mean(word, names.names, remedy),
                    )
                    for word in unknown[:5]
                )
            )
        return [str(names.find(word)) for word in words]

    def entries(self, name: str, key: str) -> list[str]:
        return self.known(self.words(name, key), self.metabolites, "mets", self.place(name, key))

    def reaction(self, reaction: Reaction) -> Reaction:
        name, written = reaction.id, self.text(reaction.id, "mechanism")
        if not written:
            remedy = "Name a pattern such as orderedBiBi, or massAction, diffusion or fixedExchange"
            raise InputError.at(self.place(name, "mechanism"), f"{name} has no mechanism", remedy)
        if built_in := BUILT_IN.get(letters(written)):
            # Diffusion is proportional to its first substrate.
            substrates = tuple(sorted(reaction.substrates, key=lambda term: term[0] in self.inactive))
            return replace(reaction, mechanism=built_in, substrates=substrates)
        reaction = self.with_allostery(reaction)
        pattern = self.patterns.find(written, self.place(name, "mechanism"))
        members = self.members(name)
        cycles = split_cycles(pattern) if len(members) > 1 else [pattern]
        if len(cycles) != len(members):
            fault = (
                f"{len(members)} reactions share this enzyme, but {written} has {len(cycles)} separate cycles"
            )
            raise InputError.at(
                self.place(name, "promiscuous"), fault, "Give each reaction a cycle that shares only state 1"
            )
        own = cycles[members.index(name)]
        ligands = self.ligands(reaction, pattern, own)
        self.check_active(name, "inhibitors", [ligands[key] for key in letters_of(own, "inhibitors")])
        self.check_active(name, "activators", [ligands[key] for key in letters_of(own, "activators")])
        ligands = {letter: ligand for letter, ligand in ligands.items() if ligand not in self.inactive}
        steps = tuple(
            Step(step.source, step.target, ligands.get(step.binds or ""), ligands.get(step.releases or ""))
            for step in own
        )
        return replace(reaction, mechanism=steps, enzyme="_".join(members))

    def members(self, name: str) -> list[str]:
        """The reactions of this one's enzyme, in the order of `rxns`."""

        def listed(member: str) -> set[str]:
            return {
                member,
                *self.known(
                    self.words(member, "promiscuous"),
                    self.reactions,
                    "rxns",
                    self.place(member, "promiscuous"),
                ),
            }

        members = listed(name)
        for other in sorted((members - {name}) & self.tab.rows.keys()):
            if listed(other) != members or letters(self.text(other, "mechanism")) != letters(
                self.text(name, "mechanism")
            ):
                fault = f"{other} does not list the same reactions and mechanism as {name}"
                raise InputError.at(
                    self.place(name, "promiscuous"), fault, "Repeat both in each member's row"
                )
        return sorted(members, key=self.network.reaction_index.__getitem__)

    def with_allostery(self, reaction: Reaction) -> Reaction:
        name, row, column = reaction.id, self.tab.rows[reaction.id], self.columns["subunits"]
        if not flag(self.sheet, row, self.columns["allosteric"]):
            if self.text(name, "negative") or self.text(name, "positive"):
                self.notice(name, "allosteric", f"{name} is not allosteric, so its effectors are ignored")
            return reaction
        subunits = None if column is None else whole_number(self.sheet, row, column)
        if not subunits:
            raise InputError.at(
                self.place(name, "subunits"), f"{name} is allosteric but has no subunits", "Give their number"
            )
        inhibitors, activators = (tuple(self.entries(name, key)) for key in ("negative", "positive"))
        self.check_active(name, "negative", inhibitors)
        self.check_active(name, "positive", activators)
        if subunits == 1 and not inhibitors + activators:
            self.notice(name, "allosteric", f"{name} has one subunit and no effector, so it gets no T state")
        return replace(reaction, subunits=subunits, inhibitors=inhibitors, activators=activators)

    def ligands(self, reaction: Reaction, pattern: Pattern, own: Pattern) -> dict[str, str]:
        """The metabolite of each letter in `own`, the part of `pattern` that is this reaction's."""
        ligands = self.single_order(reaction, pattern)
        for kind in () if ligands else CLASSES:
            name, wanted, words = reaction.id, letters_of(pattern, kind), self.words(reaction.id, kind)
            if kind in SIDES and not words:
                wanted = letters_of(own, kind)
                words = [item for item, count in getattr(reaction, kind) for _ in range(min(ceil(count), 9))]
                if len(words) > len(wanted):
                    words.sort(key=lambda item: (item in self.inactive, resembles_solvent(item)))
            if len(words) < len(wanted):
                fault = (
                    f"the mechanism has {len(wanted)} {kind} ({listing(wanted)}), but {name} has {len(words)}"
                )
                raise InputError.at(
                    self.place(name, kind), fault, "List one for each letter, or change the mechanism"
                )
            if surplus := words[len(wanted) :]:
                self.notice(name, kind, f"the mechanism of {name} has no place for {listing(surplus)}")
            entries = self.known(words[: len(wanted)], self.metabolites, "mets", self.place(name, kind))
            ligands |= dict(zip(wanted, entries, strict=True))
        self.check_sides(reaction, own, ligands)
        return ligands

    def check_active(self, name: str, key: str, effectors: Iterable[str]) -> None:
        if inactive := self.inactive.intersection(effectors):
            fault = f"{listing(sorted(inactive))} acts on {name}, but is not active in the sheet mets"
            raise InputError.at(self.place(name, key), fault, "Make it active there, or remove it here")

    def single_order(self, reaction: Reaction, pattern: Pattern) -> dict[str, str]:
        """Early workbooks list every ligand in one cell, in the alphabetical order of all letters."""
        wanted = sorted(letter for kind in CLASSES for letter in letters_of(pattern, kind))
        if self.text(reaction.id, "substrates") or len(self.words(reaction.id, "products")) != len(wanted):
            return {}
        return dict(zip(wanted, self.entries(reaction.id, "products"), strict=True))

    def check_sides(self, reaction: Reaction, own: Pattern, ligands: Mapping[str, str]) -> None:
        for kind in SIDES:
            side = [name for name, _ in getattr(reaction, kind)]
            if wrong := [ligands[letter] for letter in letters_of(own, kind) if ligands[letter] not in side]:
                stated = f"in the sheet stoic ({listing(side) or 'none'})"
                fault = f"{listing(wrong)} is not among the {kind} of {reaction.id} {stated}"
                self.findings.problem(
                    self.place(reaction.id, kind), fault, "Correct this cell or the stoichiometry"
                )
