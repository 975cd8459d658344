"""Energies for a draft's reactions that can all hold together, found by elastic linear programs (Chinneck 1997)."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import inf, log
from typing import Literal

import numpy as np

from enzemble.model.membranes import membrane_work, moved_charges
from enzemble.model.model import Model, Reaction
from enzemble.model.quantity import Quantity

# Driving forces, in kJ/mol. Reversible steps are mostly within RT of equilibrium (Park et al. 2016).
REVERSIBLE, UNBOUNDED = (0.01, 2.5), (1.0, inf)
# A one-way step must feel its products, since a draft has no other feedback. With up to 50, E. coli's core model
# grew without pgi in 42% of its draws, and used more oxygen for more ATP in 55%; with 10, in 59% and 84%.
MILD = 10.0
MARGIN = 0.2  # kJ/mol, which leaves a region of some size to draw from
USUAL_MOLAR = (2e-6, 5e-3)  # just inside the range that a metabolite has by default

Claim = Literal["absent", "mild", "reversible", "resting", "estimate", "loop"]
# What a kJ/mol of conflict costs, in the order in which claims give way.
PRICES: dict[Claim, float] = {
    "absent": 1e-3,
    "mild": 0.01,
    "reversible": 0.03,
    "resting": 1.0,
    "estimate": 30.0,
    "loop": 1e3,
}
Conflicts = dict[Claim, list[str]]


@dataclass(frozen=True)
class Wanted:
    """What the energies should say. An `idle` reaction's sign is the way it would run, or 0 if it rests.

    The source lets the `reversible` ones run both ways, so they are near equilibrium. The `optional` ones may be
    left out, and the standard energies of the `estimated` ones dropped. `forces` are for those that have none,
    and are at most `MILD` for the `mild` ones.
    """

    signs: Mapping[str, int]
    forces: tuple[float, float]
    idle: Collection[str] = ()
    optional: Collection[str] = ()
    reversible: Collection[str] = ()
    estimated: Collection[str] = ()
    mild: Collection[str] = ()

    def claim(self, name: str) -> Claim | None:
        """What is given up by leaving out an optional reaction."""
        return None if name not in self.optional else "absent" if self.signs[name] else "resting"


def with_directions(model: Model, wanted: Wanted) -> tuple[Model, Conflicts]:
    """`model` with an energy for each reaction that has a sign, and the claims that had to give way.

    The user's own energies never do. A step of a loop that nothing drives is untied from the loop law.
    """
    dropped: Conflicts = {claim: [] for claim in PRICES}
    while True:
        left_out = dropped["absent"] + dropped["resting"]
        reactions = [_completed(item, wanted, dropped) for item in model.reactions if item.id not in left_out]
        kept = {item.id for item in reactions if item.standard_gibbs}
        pairs = tuple(pair for pair in model.gibbs_correlations if kept.issuperset(pair[:2]))
        amended = replace(model, reactions=tuple(reactions), gibbs_correlations=pairs)
        found = _conflicts(amended, model, wanted, dropped)
        # What gives way first may have been the cause of the rest.
        if not (first := next((claim for claim in PRICES if found[claim]), None)):
            return amended, dropped
        dropped[first] += found[first]


def _completed(reaction: Reaction, wanted: Wanted, dropped: Conflicts) -> Reaction:
    name = reaction.id
    if name in dropped["estimate"]:
        reaction = replace(reaction, standard_gibbs=None)
    if name in dropped["loop"]:
        reaction = replace(reaction, transport=True)
    if not reaction.is_reversible or reaction.gibbs or (sign := wanted.signs.get(name)) is None:
        return reaction
    if not sign:
        return (
            reaction
            if reaction.standard_gibbs
            else replace(reaction, gibbs=Quantity(-wanted.forces[1], wanted.forces[1]))
        )
    if _is_near(reaction, wanted, dropped):
        forces = REVERSIBLE
    elif _is_mild(reaction, wanted, dropped):
        forces = wanted.forces[0], MILD
    elif not reaction.standard_gibbs:
        forces = wanted.forces
    elif name in wanted.optional:  # or it would be taken to rest, with its enzyme present
        forces = UNBOUNDED
    else:
        return reaction
    return replace(reaction, gibbs=_directed(sign, forces))


def _directed(sign: int, forces: tuple[float, float]) -> Quantity:
    low, high = sorted(-sign * force for force in forces)
    return Quantity(low, high)


def _is_near(reaction: Reaction, wanted: Wanted, dropped: Conflicts) -> bool:
    is_own = reaction.standard_gibbs and reaction.id not in wanted.estimated
    return reaction.id in wanted.reversible and reaction.id not in dropped["reversible"] and not is_own


def _is_mild(reaction: Reaction, wanted: Wanted, dropped: Conflicts) -> bool:
    is_open = not (reaction.standard_gibbs or _is_near(reaction, wanted, dropped))
    return is_open and reaction.id in wanted.mild and reaction.id not in dropped["mild"]


def _conflicts(model: Model, given: Model, wanted: Wanted, dropped: Conflicts) -> Conflicts:
    """Each energy is a difference of potentials, which is the loop law, and is its standard one plus RT Sᵀ ln c."""
    from scipy.optimize import linprog
    from scipy.sparse import block_array, csr_array, diags_array, eye_array

    found: Conflicts = {claim: [] for claim in PRICES}
    reactions = [
        item
        for item in model.reactions
        if item.is_reversible and (wanted.signs.get(item.id) or item.id in wanted.optional)
    ]
    tied = [j for j, item in enumerate(reactions) if item.substrates and item.products and not item.transport]
    standard = [j for j, item in enumerate(reactions) if item.standard_gibbs]
    if not (tied or standard):
        return found
    own = {item.id for item in given.reactions if item.gibbs}
    near = [j for j, item in enumerate(reactions) if item.id not in own and _is_near(item, wanted, dropped)]
    mild = [j for j, item in enumerate(reactions) if item.id not in own and _is_mild(item, wanted, dropped)]
    groups: dict[Claim, list[int]] = {"loop": tied, "estimate": standard, "reversible": near, "mild": mild}
    claims: list[tuple[str, Claim]] = [
        (reactions[j].id, wanted.claim(reactions[j].id) or claim)
        for claim, members in groups.items()
        for j in members
    ]
    columns = [model.reaction_index[item.id] for item in reactions]
    terms = csr_array(model.stoichiometry[:, columns].T)
    moved = csr_array(np.vstack([model.stoichiometry, moved_charges(model)])[:, columns].T)
    energies = eye_array(len(reactions), format="csr")
    # The variables are the energies, the potentials, RT ln c, energies near zero, and each excess and shortfall.
    equations = block_array(
        [
            [energies[tied], -moved[tied], None, None],
            [energies[standard], None, -terms[standard], None],
            [energies[near + mild], None, None, -eye_array(len(near + mild))],
        ]
    )
    for j in mild:  # the claim limits it, and can give way
        reactions[j] = replace(reactions[j], gibbs=_directed(wanted.signs[reactions[j].id], wanted.forces))
    bounds = [
        *(_range(item, wanted.signs[item.id], item.id in own, j in near) for j, item in enumerate(reactions)),
        *[(-inf, inf)] * moved.shape[1],
        *([model.rt * log(end) for end in _molar(item.concentration, model)] for item in model.metabolites),
        *[(MARGIN - REVERSIBLE[1], REVERSIBLE[1] - MARGIN)] * len(near),
        *[(MARGIN - MILD, MILD - MARGIN)] * len(mild),
    ]
    offsets = [
        (r.standard_gibbs or Quantity()).centre + membrane_work(model, r)
        for r in map(reactions.__getitem__, standard)
    ]
    slack, prices = diags_array(np.ones(len(claims))), [PRICES[claim] for _, claim in claims]
    solved = linprog(
        np.r_[np.zeros(len(bounds)), prices, prices],
        A_eq=block_array([[equations, slack, -slack]]),
        b_eq=np.r_[np.zeros(len(tied)), offsets, np.zeros(len(near + mild))],
        bounds=bounds + [(0, inf)] * 2 * len(claims),
    )
    sizes = solved.x[len(bounds) :].reshape(2, -1).sum(axis=0) if solved.success else ()
    for (name, claim), size in zip(claims, sizes, strict=False):
        is_own = name not in wanted.estimated if claim == "estimate" else claim == "loop" and name in own
        if size > 1e-6 and name not in found[claim] and not is_own:
            found[claim].append(name)
    return found


def _range(reaction: Reaction, sign: int, is_own: bool, is_near: bool) -> tuple[float, float]:
    if is_own and reaction.gibbs:
        return reaction.gibbs.centre, reaction.gibbs.centre
    if not sign:
        return 0.0, 0.0
    if is_near or not reaction.gibbs:
        return (-inf, -MARGIN) if sign > 0 else (MARGIN, inf)
    return reaction.gibbs.low + MARGIN, reaction.gibbs.high - MARGIN


def _molar(given: Quantity | None, model: Model) -> tuple[float, float]:
    return (given.centre * model.molar,) * 2 if given and given.centre > 0 else USUAL_MOLAR
