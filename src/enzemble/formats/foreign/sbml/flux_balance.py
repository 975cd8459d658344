"""What a constraint-based SBML model adds: in the FBC and groups packages, or in COBRA's older notes."""

import re
from collections.abc import Mapping
from math import inf

import libsbml


def objective(model: libsbml.Model) -> dict[str, float]:
    """The weights of the sum of fluxes that is to be maximised."""
    weights = {}
    if active := (fbc := model.getPlugin("fbc")) and fbc.getActiveObjective():
        sign = -1 if active.getType() == "minimize" else 1
        weights = {
            item.getReaction(): sign * item.getCoefficient() for item in active.getListOfFluxObjectives()
        }
    for reaction in model.getListOfReactions():
        if weight := (law := reaction.getKineticLaw()) and law.getParameter("OBJECTIVE_COEFFICIENT"):
            weights[reaction.getId()] = weight.getValue()
    return weights


def bounds(model: libsbml.Model, values: Mapping[str, float]) -> dict[str, tuple[float, float]]:
    """Each reaction's least and greatest flux, given the `values` of the parameters."""
    listed: dict[str, dict[str, float]] = {}  # the first version of FBC has them apart from their reactions
    for item in fbc.getListOfFluxBounds() if (fbc := model.getPlugin("fbc")) else ():
        operation = (item.getOperation() or "").removesuffix("Equal")
        for end in {"greater": ["LOWER"], "less": ["UPPER"]}.get(operation, ["LOWER", "UPPER"]):
            listed.setdefault(item.getReaction(), {})[end] = item.getValue()
    found = {}
    for item in model.getListOfReactions():
        ends = {"LOWER": -inf if item.getReversible() else 0.0, "UPPER": inf} | listed.get(item.getId(), {})
        plugin, law = item.getPlugin("fbc"), item.getKineticLaw()
        names = (plugin.getLowerFluxBound(), plugin.getUpperFluxBound()) if plugin else ("", "")
        for end, name in zip(ends, names, strict=True):
            if name in values:
                ends[end] = float(values[name])
            elif parameter := law and law.getParameter(f"{end}_BOUND"):
                ends[end] = parameter.getValue()
        found[item.getId()] = ends["LOWER"], ends["UPPER"]
    return found


def subsystems(model: libsbml.Model) -> dict[str, list[str]]:
    found = {item.getId(): _noted(item, "SUBSYSTEM") for item in model.getListOfReactions()}
    for group in groups.getListOfGroups() if (groups := model.getPlugin("groups")) else ():
        for member in group.getListOfMembers():
            found.setdefault(member.getIdRef(), []).append(group.getName() or group.getId())
    return found


def chemical_formulas(model: libsbml.Model) -> dict[str, str]:
    return {
        item.getId(): ((plugin := item.getPlugin("fbc")) and plugin.getChemicalFormula())
        or next(iter(_noted(item, "FORMULA")), "")
        for item in model.getListOfSpecies()
    }


def charges(model: libsbml.Model) -> dict[str, float]:
    found = {}
    for item in model.getListOfSpecies():
        noted = [float(text) for text in _noted(item, "CHARGE") if re.fullmatch(r"[-+]?[0-9]{1,6}", text)]
        holders = filter(None, (item.getPlugin("fbc"), item))
        if given := [float(holder.getCharge()) for holder in holders if holder.isSetCharge()] + noted:
            found[item.getId()] = given[0]
    return found


def gene_rules(model: libsbml.Model) -> dict[str, str]:
    """Rules such as `G_b3916 or G_b1723`, for the reactions that have one."""
    found = {}
    for item in model.getListOfReactions():
        association = (plugin := item.getPlugin("fbc")) and plugin.getGeneProductAssociation()
        rule = association and association.getAssociation()
        if rules := [rule.toInfix(True)] if rule else _noted(item, "GENE[_ ]ASSOCIATION"):
            found[item.getId()] = rules[0]
    return found


def genes(model: libsbml.Model) -> dict[str, str]:
    """Each gene's name, which may be empty, by its id."""
    listed = fbc.getListOfGeneProducts() if (fbc := model.getPlugin("fbc")) else ()
    return {item.getId(): item.getName() for item in listed}


def _noted(item: libsbml.SBase, key: str) -> list[str]:
    notes = item.getNotesString() if item.isSetNotes() else ""
    return [text.strip() for text in re.findall(rf">\s*{key}:([^<]*)<", notes) if text.strip()]
