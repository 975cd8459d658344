"""Water and protons. Transformed Gibbs energies already allow for both, so their activity is 1 (Alberty 2003).

They leave the equations of a model that has energies, except where they cross a membrane.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import isclose
from typing import Literal

import pandas as pd

from enzemble.errors import InputProblem, listing
from enzemble.model.constant_checks import Fault
from enzemble.model.declarations import MEDIUM, Compartment
from enzemble.model.dependence import rate_depends_on
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Metabolite, Model, Reaction, Step
from enzemble.model.step_checks import omitted

Kind = Literal["water", "proton"]

# Entries of KEGG, ChEBI, ModelSEED, MetaNetX, MetaCyc, HMDB and InChI, and plain names.
_NAMES: dict[Kind, str] = {
    "water": r"h2o|hoh|water|c00001|chebi[:_]?15377|cpd00001|mnxm2|hmdb0*2111|xlyofnoqvpjjnp-uhfffaoysa-n"
    r"|inchi=1s/h2o/h1h2",
    "proton": r"h3?o?\+|h\(\+\)|h_?plus|protons?|hydron|hydronium|c00080|chebi[:_]?(?:15378|24636|29412)"
    r"|cpd00067|mnxm0?1|hmdb0*59597|gprlsgonyqirfk-uhfffaoysa-n|inchi=1s/p\+1",
}
_PLACES = r"in|out|int?|ext?|cyto?|cytosol|cytoplasm|mito?|matrix|ims|peri|periplasm|lumen|stroma|medium"
_COMPARTMENT = rf"(?:[_. ](?:[a-z]{{1,2}}0?|{_PLACES})| ?\[\w+\]| ?\(\w+\)|{_PLACES})"
_COFACTOR = r"[agcu][tdm]p|nadp?(?:h|\+)?|fadh?2?|q\d*h2|q\d+|p?pi|coa|co2|o2|hco3|nh[34]\+?"
_PLAIN = str.maketrans("⁺₂₃", "+23")
NEUTRAL = (1e-9, 1e-6)  # molar: pH 9 to 6
ACID = 1e-4  # molar: pH 4


def _is(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(rf"(?:m_)?(?:{pattern}){_COMPARTMENT}?", name.lower().translate(_PLAIN)))


def solvent_kind(name: str, compound: str | None = None) -> Kind | None:
    """What a species plainly is. A name such as `H` is not enough.

    Args:
        name: Its name or identifier, with or without a compartment.
        compound: Its entry in a database, such as `kegg:C00080`, which overrides the name.
    """
    if compound:
        entry = compound.strip()
        spellings = [entry, re.split("[:/]", entry)[-1], *re.findall(r"(?i)chebi[:_]\d+$", entry)]
        if _is("h", spellings[1]):
            return "proton"
    else:
        spellings = [name]
    return next((kind for kind, known in _NAMES.items() if any(_is(known, s) for s in spellings)), None)


def resembles_solvent(name: str, compound: str | None = None) -> bool:
    """Whether a species is water or the proton, or is called H."""
    return bool(solvent_kind(name, compound)) or (not compound and _is("h", name))


def _judged(model: Model, metabolite: Metabolite) -> Kind | Literal["doubtful"] | None:
    name, kind = metabolite.id, solvent_kind(metabolite.id, metabolite.compound)
    if metabolite.unit_activity is not None:
        return (kind or ("proton" if _is("h", name) else "water")) if metabolite.unit_activity else None
    if kind or metabolite.compound or not _is("h", name):
        return kind
    return "proton" if metabolite.charge == 1 else _letter_h(model, metabolite)


def _letter_h(model: Model, metabolite: Metabolite) -> Literal["proton", "doubtful"] | None:
    """A species called H is a proton or the eighth metabolite of a toy model. The evidence must agree."""
    for_proton = bool(re.fullmatch(r"(M_)?h(_[a-z]{1,2}0?|\[\w+\]|\(\w+\))", metabolite.id))
    against = metabolite.balanced and all(
        re.fullmatch(r"[A-Za-z]\d*", name) for name in model.metabolite_index
    )
    for reaction in model.reactions:
        sides = [[name for name, _ in side] for side in (reaction.substrates, reaction.products)]
        for own, opposite in sides, sides[::-1]:
            if metabolite.id in own:
                beside, across = ([n for n in side if not _is("h", n)] for side in (own, opposite))
                if across and not beside and not any(_is("h", name) for name in opposite):
                    return None  # no chemistry turns a molecule into nothing but protons
                cofactors = {n for n in beside + across if _is(_COFACTOR, n) or solvent_kind(n)}
                for_proton |= bool(cofactors)
                against |= set(beside) <= cofactors and not set(across) <= cofactors
    if for_proton and model.compartment_of(metabolite.id).ph is not None and not metabolite.concentration:
        return "proton"
    if metabolite.concentration is not None:
        molar = metabolite.concentration.centre * model.molar
        for_proton |= not metabolite.balanced and (NEUTRAL[0] <= molar < NEUTRAL[1] or isclose(molar, 1))
        against |= molar >= ACID and not isclose(molar, 1)
    return "doubtful" if for_proton == against else "proton" if for_proton else None


def solvent_kinds(model: Model) -> dict[str, str]:
    """Which metabolites of a model with energies are `water`, the `proton`, or `doubtful`."""
    if "solvent" not in model.derived:
        has_energies = any(reaction.gibbs or reaction.standard_gibbs for reaction in model.reactions)
        judged = {item.id: _judged(model, item) for item in model.metabolites if has_energies}
        model.derived["solvent"] = {name: kind for name, kind in judged.items() if kind}
    return model.derived["solvent"]


def home_of(model: Model, reaction: Reaction) -> Compartment:
    """Where a reaction's chemistry happens: the compartment with most of its reactants, or the first of those."""
    names = [name for name, _ in reaction.substrates + reaction.products]
    solutes = [name for name in names if name not in solvent_kinds(model)]
    counts = Counter(map(model.compartment_of, solutes or names))
    order = {item: -i for i, item in enumerate(model.compartments)}
    return max(counts, key=lambda item: (counts[item], item.id != MEDIUM, order.get(item, 0)))


def _crossing(model: Model, reaction: Reaction, kind: str) -> dict[str, float]:
    """The net coefficients of a kind that a reaction takes from one compartment and gives to another."""
    terms = {name: n for name, n in reaction.net.items() if solvent_kinds(model).get(name) == kind}
    is_two_sided = min(terms.values(), default=0) < 0 < max(terms.values(), default=0)
    is_away = kind != "water" and any(
        model.compartment_of(name) != home_of(model, reaction) for name in terms
    )
    return terms if is_two_sided or is_away else {}


def crossing_protons(model: Model, reaction: Reaction) -> dict[str, float]:
    """The net coefficient of each proton of a reaction that moves them across a membrane."""
    return _crossing(model, reaction, "proton")


def _leaving(model: Model, reaction: Reaction) -> set[str]:
    """The species that take part in a reaction's chemistry alone. An exchange of nothing else keeps them."""
    names, kinds = {name for name, _ in reaction.substrates + reaction.products}, solvent_kinds(model)
    leaving = {name for name in names & kinds.keys() if name not in _crossing(model, reaction, kinds[name])}
    return leaving if leaving != names else set()


def with_unit_activities(model: Model) -> Model:
    """A sound `model` whose equations and steps lack the water and protons of their chemistry.

    Those are then unbalanced, except for a proton of the cell that crosses a membrane. The medium is buffered.
    """
    kinds = {name: kind for name, kind in solvent_kinds(model).items() if kind != "doubtful"}
    if not kinds:
        return model
    leaving = [_leaving(model, reaction) & kinds.keys() for reaction in model.reactions]
    dry = list(map(_without, model.reactions, leaving))
    reactions = tuple(_with_crossing_protons(model, reaction) for reaction in dry)
    crossing = {name for reaction in reactions for name in crossing_protons(model, reaction)}
    gone, notices = set().union(*leaving) - crossing, list(model.notices)
    if gone:
        notices.append(
            f"{listing(sorted(gone))}: held at an activity of 1 and left out of the equations, as transformed "
            "Gibbs energies assume. For an ordinary metabolite, set unit_activity = false."
        )
    changed = zip(model.reactions, reactions, dry, leaving, strict=True)
    if names := [old.id for old, new, plain, left in changed if new != plain or left & crossing]:
        notices.append(
            f"The equations of {listing(names)} now hold only the protons that cross a membrane, as transformed "
            "Gibbs energies assume."
        )
    held = gone | (crossing & set(model.medium))
    metabolites = tuple(
        replace(item, balanced=item.balanced and item.id not in held, unit_activity=True)
        if item.id in gone | crossing
        else item
        for item in model.metabolites
    )
    return replace(model, metabolites=metabolites, reactions=reactions, notices=tuple(notices))


def _with_crossing_protons(model: Model, reaction: Reaction) -> Reaction:
    """The reaction with its home giving up just as many protons as other compartments gain."""
    terms, home = crossing_protons(model, reaction), home_of(model, reaction)
    away = [count for name, count in terms.items() if model.compartment_of(name) != home]
    protons = [name for name, kind in solvent_kinds(model).items() if kind == "proton"]
    own = [name for name in protons if model.compartment_of(name) == home]
    if not away or len(own) != 1 or not isinstance(reaction.mechanism, str) or _balance(terms):
        return reaction
    sides = []
    for side, count in (reaction.substrates, sum(away)), (reaction.products, -sum(away)):
        sides.append(tuple((name, n) for name, n in (dict(side) | {own[0]: count}).items() if n > 0))
    return replace(reaction, substrates=sides[0], products=sides[1])


def _balance(terms: dict[str, float]) -> bool:
    return isclose(sum(terms.values()), 0.0, abs_tol=1e-9)


def _without(reaction: Reaction, names: set[str]) -> Reaction:
    substrates, products = (
        tuple(term for term in side if term[0] not in names)
        for side in (reaction.substrates, reaction.products)
    )
    steps = reaction.mechanism
    if not isinstance(steps, str):
        onward = {step.source for step in steps}  # a dead end keeps its inhibitor
        steps = tuple(
            Step(step.source, step.target, *(None if n in names else n for n in (step.binds, step.releases)))
            if step.target in onward
            else step
            for step in steps
        )
    return replace(reaction, substrates=substrates, products=products, mechanism=steps)


def solvent_faults(model: Model) -> Iterator[Fault]:
    """What must be settled before the energies can be used."""
    kinds = solvent_kinds(model)
    for reaction in model.reactions if kinds else ():
        doubtful = _crossing(model, reaction, "doubtful")
        is_placed = len(set(map(model.compartment_of, (*doubtful, *reaction.net)))) > 1
        for name in sorted({*_leaving(model, reaction), *(doubtful if is_placed else ())}):
            is_doubtful = kinds[name] == "doubtful"
            yield (
                f"metabolites.{name}",
                f"{name} may be the proton, whose activity is 1, or an ordinary metabolite"
                if is_doubtful
                else f"{name} is in the equation of {reaction.id}, but its activity is 1",
                "Under [metabolites], give it unit_activity = true for the proton, or false for another"
                if is_doubtful
                else "Leave it out of the equation, or give it unit_activity = false",
            )
        for kind in dict.fromkeys(kinds.values()) if reaction.standard_gibbs else ():
            terms = _crossing(model, reaction, kind)
            is_at_home = any(model.compartment_of(name) == home_of(model, reaction) for name in terms)
            if is_at_home and not _balance(terms):
                yield (
                    f"reactions.{reaction.id}.equation",
                    f"it is not clear how many of {listing(sorted(terms, key=terms.__getitem__))} cross the membrane",
                    "Write only those that cross, as in '4 h_e + ADP + Pi -> 4 h_c + ATP'",
                )


def _is_inert(model: Model, name: str) -> bool:
    """Whether a species is held at an activity of 1 and no rate depends on it, so that nothing can change it."""
    metabolite = model.metabolites[model.metabolite_index[name]]
    if metabolite.balanced or not metabolite.unit_activity:
        return False
    return not any(name in rate_depends_on(model, reaction) for reaction in model.reactions)


def inert_rows(rows: pd.DataFrame, model: Model) -> Iterator[InputProblem]:
    """A problem for each species that `rows` try to change, though the rates take it to be constant."""
    blind = {name: reaction.id for reaction in model.reactions for name in omitted(reaction)}
    for metabolite in model.metabolites:
        name = metabolite.id
        if _is_inert(model, name):
            fault = f"{name} has an activity of 1 in transformed energies, so changing it has no effect"
            remedy = (
                "Remove its rows. If it acts on an enzyme, name it as an effector; if it is an ordinary "
                "metabolite, give it unit_activity = false"
            )
        elif name in blind and not metabolite.balanced:
            fault = f"the steps of {blind[name]} leave out {name}, so its energy would not follow this change"
            remedy = f"Bind or release {name} in a step, or remove its rows"
        else:
            continue
        own = rows[(rows["name"] == metabolite.id) & rows["kind"].isin(("concentration", "clamp", "initial"))]
        stated = own["value"][(own["condition"] == REFERENCE) & ~own["relative"]].tolist()
        stated += [metabolite.concentration.centre] if metabolite.concentration else []
        for row in own[own["condition"] != REFERENCE].itertuples():
            if not any(isclose(row.value, level) for level in ([1.0] if row.relative else stated)):
                yield InputProblem(row.place, fault, remedy)
                break
