"""SBML models: kinetic ones, and constraint-based ones with or without the FBC package."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import inf, isnan, nan
from pathlib import Path

import libsbml

from enzemble.errors import listing
from enzemble.formats.foreign.dynamics import Dynamics
from enzemble.formats.foreign.sbml_document import open_sbml
from enzemble.formats.foreign.sbml_units import Scales, scales_of
from enzemble.formats.foreign.source import Effect, Process, Source, Species, compound_of, make_source

NO_EFFECT = 1e-6  # an elasticity
# Terms of the Systems Biology Ontology.
_INHIBITORS = {20, 206, 207, 536, 537, 597, 638, 639, 640}
_ACTIVATORS = {21, 459, 461, 462, 533, 534, 535, 636, 637}
_CATALYSTS = {13, 460}
_RESOURCE = re.compile(r"(?:identifiers\.org/|urn:miriam:)([\w.]+)[/:](.+)")


def read_sbml(path: Path, *, settle: bool) -> Source:
    """With `settle`, a model that has rate laws is followed to its steady state."""
    document = open_sbml(path)  # owns the model, so it must outlive it
    reader = _Reader(document.getModel(), str(path))
    source = reader.source()
    return reader.settled(source) if settle and reader.is_kinetic else source


class _Reader:
    def __init__(self, model: libsbml.Model, path: str) -> None:
        self.model, self.path, self.fbc = model, path, model.getPlugin("fbc")
        self.species = _plain_names([item.getId() for item in model.getListOfSpecies()], "M_")
        self.reactions = _plain_names([item.getId() for item in model.getListOfReactions()], "R_")
        laws = [reaction.getKineticLaw() for reaction in model.getListOfReactions()]
        # Before FBC, COBRA kept bounds in rate laws that were never meant to be evaluated.
        self.is_kinetic = all(law and law.isSetMath() and not law.getParameter("LOWER_BOUND") for law in laws)
        self.scales = scales_of(model) if self.is_kinetic else Scales()

    def source(self) -> Source:
        model = self.model
        objective, subsystems = self.objective(), self.subsystems()
        old_bounds = self.old_bounds()
        species = [self.one_species(item) for item in model.getListOfSpecies()]
        reactions = []
        for item in model.getListOfReactions():
            key, law = item.getId(), item.getKineticLaw()
            weight = law and law.getParameter("OBJECTIVE_COEFFICIENT")
            reactions.append(
                Process(
                    self.reactions[key],
                    key,
                    {self.species.get(name, name): n for name, n in _terms(item).items()},
                    item.getName(),
                    (*subsystems.get(key, ()), *_noted(item, "SUBSYSTEM")),
                    self.bounds(item, old_bounds.get(key, {})),
                    weight.getValue() if weight else objective.get(key, 0.0),
                    {self.species.get(name, name): effect for name, effect in _modifiers(item)},
                )
            )
        source = make_source(self.path, model.getName() or model.getId(), species, reactions)
        ruled = [item.id for item in species if model.getRule(item.source_id)]
        notices = [f"{self.path}: set by rules in the source, and constant here: {listing(ruled)}."]
        return replace(source, units=self.scales.units, notices=tuple(notices[: bool(ruled)]))

    def one_species(self, item: libsbml.Species) -> Species:
        key, plugin, home = (
            item.getId(),
            item.getPlugin("fbc"),
            self.model.getCompartment(item.getCompartment()),
        )
        given = item.getInitialConcentration() if item.isSetInitialConcentration() else nan
        if item.isSetInitialAmount() and home and home.getSize() > 0:
            given = item.getInitialAmount() / home.getSize()
        return Species(
            self.species[key],
            key,
            item.getName(),
            item.getCompartment(),
            (plugin and plugin.getChemicalFormula()) or next(iter(_noted(item, "FORMULA")), ""),
            compound_of(_annotations(item)),
            given * self.scales.concentration if self.is_kinetic and 0 < given < inf else None,
            item.getBoundaryCondition() or item.getConstant() or bool(self.model.getRule(key)),
        )

    def objective(self) -> dict[str, float]:
        if not (active := self.fbc and self.fbc.getActiveObjective()):
            return {}
        sign = -1 if active.getType() == "minimize" else 1
        return {item.getReaction(): sign * item.getCoefficient() for item in active.getListOfFluxObjectives()}

    def old_bounds(self) -> dict[str, dict[str, float]]:
        """The first version of FBC lists bounds apart from their reactions."""
        found: dict[str, dict[str, float]] = {}
        for item in self.fbc.getListOfFluxBounds() if self.fbc else ():
            operation = (item.getOperation() or "").removesuffix("Equal")
            for end in {"greater": ["LOWER"], "less": ["UPPER"]}.get(operation, ["LOWER", "UPPER"]):
                found.setdefault(item.getReaction(), {})[end] = item.getValue()
        return found

    def bounds(self, item: libsbml.Reaction, listed: dict[str, float]) -> tuple[float, float]:
        ends = {"LOWER": -inf if item.getReversible() else 0.0, "UPPER": inf} | listed
        plugin, law = item.getPlugin("fbc"), item.getKineticLaw()
        names = (plugin.getLowerFluxBound(), plugin.getUpperFluxBound()) if plugin else ("", "")
        for end, name in zip(ends, names, strict=True):
            if parameter := (name and self.model.getParameter(name)) or (
                law and law.getParameter(f"{end}_BOUND")
            ):
                ends[end] = parameter.getValue()
        return ends["LOWER"], ends["UPPER"]

    def subsystems(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for group in groups.getListOfGroups() if (groups := self.model.getPlugin("groups")) else ():
            for member in group.getListOfMembers():
                found.setdefault(member.getIdRef(), []).append(group.getName() or group.getId())
        return found

    def settled(self, source: Source) -> Source:
        """`source` with the concentrations, fluxes and signs of regulation at its steady state."""
        terms = {item.getId(): _terms(item) for item in self.model.getListOfReactions()}
        dynamics = Dynamics(self.model, terms, self.path)
        dynamics.settle()
        values, balanced, species = dynamics.values, set(dynamics.balanced), {}
        for name, item in source.species.items():
            level = (
                values[item.source_id] * dynamics.volume(item.source_id) / (values[item.compartment] or nan)
            )
            known = level * self.scales.concentration if 0 < level < inf else None
            species[name] = replace(item, concentration=known, constant=item.source_id not in balanced)
        homes = Counter(item.compartment for item in species.values() if not item.constant)
        main = homes.most_common(1)[0][0] if homes else next(iter(species.values())).compartment
        factor = self.scales.concentration / self.scales.time / (values[main] or 1.0)
        notices = [f"{self.path}: the reference is its steady state, with time held at 0 and no events."]
        if len({values[home] for home in homes}) > 1:
            notices.append(
                f"{self.path}: fluxes are per volume of {main}. Steady states are unaffected, "
                "but species in compartments of another size change at another pace than in the source."
            )
        return replace(
            source,
            species=species,
            reactions={name: self.regulated(item, dynamics) for name, item in source.reactions.items()},
            steady_fluxes={name: values[item.source_id] * factor for name, item in source.reactions.items()},
            notices=(*source.notices, *notices),
        )

    def regulated(self, reaction: Process, dynamics: Dynamics) -> Process:
        slopes = {
            self.species[key]: slope for key, slope in dynamics.elasticities(reaction.source_id).items()
        }
        item = self.model.getReaction(reaction.source_id)
        enzymes = {
            self.species[m.getSpecies()] for m in item.getListOfModifiers() if m.getSBOTerm() in _CATALYSTS
        }
        modifiers = dict(reaction.modifiers)
        for name, slope in slopes.items():
            if abs(slope) > NO_EFFECT and name not in reaction.terms and name not in enzymes:
                modifiers[name] = "activator" if slope > 0 else "inhibitor"
        return replace(reaction, modifiers=modifiers, is_constant=not slopes)


def _plain_names(ids: list[str], prefix: str) -> dict[str, str]:
    """Undo what COBRA does to fit a name into an SBML id, unless two names would then be one."""

    def character(escape: re.Match[str]) -> str:
        return chr(code) if 32 <= (code := int(escape[1])) < 0xD800 else escape[0]

    names = {key: re.sub(r"__([0-9]{1,5})__", character, key.removeprefix(prefix)) for key in ids}
    is_safe = all(key.startswith(prefix) and names[key].strip() for key in ids)
    return names if is_safe and len(set(names.values())) == len(names) else {key: key for key in ids}


def _terms(reaction: libsbml.Reaction) -> dict[str, float]:
    terms: dict[str, float] = {}
    for sign, side in ((-1, reaction.getListOfReactants()), (1, reaction.getListOfProducts())):
        for item in side:
            count = item.getStoichiometry() / item.getDenominator() if item.getDenominator() else nan
            if item.isSetStoichiometryMath():
                tree = item.getStoichiometryMath().getMath()
                count = tree.getValue() if tree and tree.isNumber() else nan
            elif isnan(count) and not item.isSetId():
                count = 1.0
            terms[item.getSpecies()] = terms.get(item.getSpecies(), 0.0) + sign * count
    return {name: count for name, count in terms.items() if count}


def _modifiers(reaction: libsbml.Reaction) -> Iterator[tuple[str, Effect]]:
    for item in reaction.getListOfModifiers():
        if (term := item.getSBOTerm()) not in _CATALYSTS:
            yield (
                item.getSpecies(),
                "inhibitor" if term in _INHIBITORS else "activator" if term in _ACTIVATORS else "unknown",
            )


def _annotations(item: libsbml.Species) -> Iterator[tuple[str, str]]:
    for term in map(item.getCVTerm, range(item.getNumCVTerms())):
        if term.getBiologicalQualifierType() == libsbml.BQB_IS:
            for address in map(term.getResourceURI, range(term.getNumResources())):
                if parts := _RESOURCE.search(address.replace("%3A", ":")):
                    yield parts[1], f"CHEBI:{parts[2]}" if parts[1] == "CHEBI" else parts[2]


def _noted(item: libsbml.SBase, key: str) -> list[str]:
    notes = item.getNotesString() if item.isSetNotes() else ""
    return [text.strip() for text in re.findall(rf">\s*{key}:([^<]*)<", notes) if text.strip()]
