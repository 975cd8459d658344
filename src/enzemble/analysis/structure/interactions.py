"""Allosteric interactions that a model might lack, and the structures that test one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from enzemble.errors import InputError, InputProblem, refuse
from enzemble.formats.candidates import EFFECTS, Selection
from enzemble.kinetics.allostery import is_allosteric
from enzemble.kinetics.discrepancy import ligands_of
from enzemble.kinetics.laws import active_sites
from enzemble.kinetics.variant import Perturbation, Variant
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model, Reaction

MOST_CANDIDATES = 50_000


class Interaction(NamedTuple):
    """A promiscuous enzyme has one set of effectors, and goes by its first `reaction`."""

    reaction: str
    metabolite: str
    effect: str

    def __str__(self) -> str:
        return f"{self.metabolite} as an {self.effect} of {self.reaction}"

    @property
    def sign(self) -> int:
        return 1 if self.effect == "activator" else -1

    @property
    def label(self) -> str:
        """That of the parameter for how tightly it binds."""
        return f"{self.effect} {self.reaction} {self.metabolite}"

    def perturbation(self, model: Model) -> Perturbation:
        return Perturbation(tuple(reaction.id for reaction in self.site(model)), self.metabolite)

    def site(self, model: Model) -> list[Reaction]:
        return next(site for site in active_sites(model) if site[0].id == self.reaction)

    def added_to(self, model: Model) -> Model:
        key, reactions = f"{self.effect}s", list(model.reactions)
        old = reactions[index := model.reaction_index[self.reaction]]
        change: dict[str, Any] = {key: tuple(dict.fromkeys((*getattr(old, key), self.metabolite)))}
        reactions[index] = replace(old, **change)
        return replace(model, reactions=tuple(reactions))

    def imitators(self, model: Model) -> frozenset[tuple[str, str]]:
        """The pairs of reaction and ligand whose discrepancy could imitate it."""
        return frozenset(
            (r.id, self.metabolite) for r in self.site(model) if self.metabolite in ligands_of(r)
        )

    def null(self, model: Model, discrepancy: bool) -> Variant:
        """MWC without the effector, and with no `discrepancy` that could imitate it."""
        cooperative = frozenset(() if is_allosteric(self.site(model)) else [self.reaction])
        return Variant(cooperative, self.imitators(model) if discrepancy else frozenset())


def candidates_for(model: Model, data: Measurements, selections: Sequence[Selection]) -> list[Interaction]:
    """What `selections` name and the model lacks. A selection that leaves a field empty means all of them."""
    sites = {reaction.id: site for site in active_sites(model) for reaction in site}
    varying = _varying(model, data)
    refuse(problem for selection in selections for problem in _problems(selection, sites, varying))
    found: dict[Interaction, None] = {}
    for selection in selections:
        for site in [sites[selection.reaction]] if selection.reaction else sites.values():
            for effect in [selection.effect] if selection.effect else EFFECTS:
                known = {name for reaction in site for name in getattr(reaction, f"{effect}s")}
                names = [selection.metabolite] if selection.metabolite else varying
                found |= {Interaction(site[0].id, name, effect): None for name in names if name not in known}
            if len(found) > MOST_CANDIDATES:
                remedy = "Narrow the search with --reactions, --metabolites or --candidates"
                raise InputError.at(model.source, f"there are over {MOST_CANDIDATES:,} candidates", remedy)
    if not found:
        remedy = "It takes an enzyme with a mechanism such as 'ordered', and a metabolite that varies"
        raise InputError.at(model.source, "there is no new interaction to look for", remedy)
    return list(found)


def _varying(model: Model, data: Measurements) -> list[str]:
    rows = data.rows
    is_set = rows["kind"].isin(("concentration", "clamp", "initial")) & (rows["condition"] != REFERENCE)
    changed = set(rows["name"][is_set])
    return [item.id for item in model.metabolites if item.balanced or item.id in changed]


def _problems(selection: Selection, sites: Iterable[str], varying: Sequence[str]) -> Iterator[InputProblem]:
    if selection.reaction and selection.reaction not in sites:
        fault = f"{selection.reaction} has no enzyme states, so it can have no effector"
        yield InputProblem(selection.place, fault, "Leave it out, or give it a mechanism such as 'ordered'")
    if selection.metabolite and selection.metabolite not in varying:
        fault = f"{selection.metabolite} is the same in every condition, so the data cannot show its effect"
        yield InputProblem(selection.place, fault, "Leave it out, or add a condition that changes it")
