"""What is known of the Gibbs energies, ΔG = ΔG° + RT Sᵀ ln c, which sum to zero round every loop.

The loop law is that of Beard, Liang & Qian 2002. The variables are ln(molar concentration) for each metabolite,
then ΔG for each reaction, then each given ΔG° with its work of crossing membranes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import inf

import numpy as np

from enzemble.errors import InputProblem
from enzemble.model.membranes import membrane_work, moved_charges
from enzemble.model.model import Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.polytope.elimination import null_space
from enzemble.polytope.polytope import reach
from enzemble.thermo.absence import absent_metabolites, may_equilibrate
from enzemble.thermo.claims import Claim, Claims, last_digit
from enzemble.thermo.correlations import correlated_energies
from enzemble.thermo.fluxes import runs

MARGIN = 1e-6  # kJ/mol by which an energy opposes its flux, as in GRASP
LEAST_ROUNDING, MOST_ROUNDING = 0.005, 0.05  # kJ/mol that an exact energy may move to close a loop
LARGEST = 1_000  # kJ/mol; no single enzyme's reaction comes near it


def unit_notices(model: Model) -> Iterator[str]:
    for reaction in model.reactions:
        for key, energy in (("gibbs", reaction.gibbs), ("standard_gibbs", reaction.standard_gibbs)):
            if energy and (abs(energy.mean or 0) > LARGEST or energy.high < -LARGEST or energy.low > LARGEST):
                place = model.place(f"reactions.{reaction.id}.{key}")
                yield f"{place}: {energy.centre:g} is read as kJ/mol, but looks like J/mol."


def has_energy(reaction: Reaction) -> bool:
    """Whether the reaction needs an energy, or has one that says something about other quantities."""
    return reaction.is_reversible or reaction.gibbs is not None or reaction.standard_gibbs is not None


def energy_claims(model: Model, concentrations: Mapping[str, Claim]) -> Claims:
    """Everything but the directions of the fluxes."""
    first, reactions = len(model.metabolites), model.reactions
    standard = [j for j, r in enumerate(reactions) if r.standard_gibbs is not None]
    column_of = {j: first + len(reactions) + row for row, j in enumerate(standard)}
    looped = [j for j, r in enumerate(reactions) if has_energy(r) and r.substrates and r.products]
    looped = [j for j in looped if not reactions[j].transport]
    loops = null_space(np.vstack([model.stoichiometry, moved_charges(model)])[:, looped])[0].T

    equations = np.zeros((len(standard) + len(loops), first + len(reactions) + len(standard)))
    for row, j in enumerate(standard):
        equations[row, [first + j, column_of[j]]] = -1, 1
        equations[row, :first] = model.rt * model.stoichiometry[:, j]
    equations[len(standard) :, first + np.array(looped, dtype=int)] = loops
    laws = [""] * len(standard) + ["that energies sum to zero round a loop"] * len(loops)

    claims = list(concentrations.values())
    unused = [i for i, metabolite in enumerate(model.metabolites) if metabolite.id not in concentrations]
    for j, reaction in enumerate(reactions):
        if not has_energy(reaction):
            unused.append(first + j)
            continue
        if reaction.gibbs is not None:
            claims.append(_given(model, reaction.id, "gibbs", reaction.gibbs, first + j))
        if reaction.standard_gibbs is not None:
            claim = _given(model, reaction.id, "standard_gibbs", reaction.standard_gibbs, column_of[j])
            claims.append(_with_work(claim, membrane_work(model, reaction)))
    claims += [_zero(model, variable) for variable in unused]
    return Claims(equations, tuple(laws), tuple(claims), correlated_energies(model, column_of))


def opposing(model: Model, directions: np.ndarray) -> Iterator[Claim]:
    """The facts that energies oppose fluxes in `directions[reactions]`."""
    for j in np.flatnonzero(directions).tolist():
        if has_energy(model.reactions[j]):
            value = Quantity(high=-MARGIN) if directions[j] > 0 else Quantity(low=MARGIN)
            yield replace(runs(model, j, directions[j]), variable=len(model.metabolites) + j, value=value)


def at_equilibrium(model: Model, directions: np.ndarray) -> dict[str, Claim]:
    """For each reaction without flux that has its enzyme and its reactants, the claim that its energy is zero."""
    absent = absent_metabolites(model)
    idle = [
        (j, r.id) for j, r in enumerate(model.reactions) if may_equilibrate(r, absent) and not directions[j]
    ]
    return {name: _zero(model, len(model.metabolites) + j) for j, name in idle}


def evident_directions(model: Model, energies: Claims) -> np.ndarray:
    """+1 or -1 for each reaction whose own energy and concentrations allow only that direction; else 0."""
    system, first, count = energies.plausible, len(model.metabolites), len(model.reactions)
    low, high = system.low[first : first + count].copy(), system.high[first : first + count].copy()
    terms = system.equations[system.equations[:, first + count :].any(axis=1)]
    defined = terms[:, first : first + count].nonzero()[1]
    terms[:, first : first + count] = 0
    low[defined] = np.maximum(low[defined], -reach(-terms, system.low, system.high))
    high[defined] = np.minimum(high[defined], reach(terms, system.low, system.high))
    return (high < MARGIN).astype(int) - (low > -MARGIN)


def unbounded(model: Model, directions: np.ndarray) -> Iterator[InputProblem]:
    """Which energies to bound, when the variables can run off along `directions`."""
    for reaction, escapes in zip(
        model.reactions, np.abs(directions).sum(axis=0)[len(model.metabolites) :], strict=False
    ):
        if escapes:
            key = "gibbs" if reaction.standard_gibbs is None else "standard_gibbs"
            yield InputProblem(
                model.place(f"reactions.{reaction.id}.{key}"),
                f"nothing bounds the Gibbs energy of {reaction.id}",
                "Give both ends of a range in kJ/mol; gibbs = [-50, -1] says little more than the direction",
            )


def _with_work(claim: Claim, work: float) -> Claim:
    if not work:
        return claim
    given = claim.value
    mean = None if given.mean is None else given.mean + work
    subject = f"{claim.subject} (to which crossing the membrane adds {work:.3g})"
    value = Quantity(given.low + work, given.high + work, mean, given.sd)
    return replace(claim, value=value, subject=subject, offset=work)


def _zero(model: Model, variable: int) -> Claim:
    return Claim(variable, Quantity.exactly(0.0), model.source, "an energy is zero", cost=inf)


def _given(model: Model, name: str, key: str, value: Quantity, variable: int) -> Claim:
    rounding = min(max(last_digit(value), LEAST_ROUNDING), MOST_ROUNDING, abs(value.centre) / 2)
    subject = f"the {'standard ' * (key != 'gibbs')}Gibbs energy of {name}"
    place = model.place(f"reactions.{name}.{key}")
    return Claim(variable, value, place, subject, "kJ/mol", rounding * value.is_exact)
