"""What is known of the reference fluxes. The variables are the reactions, in order."""

from collections.abc import Iterator
from math import inf

import numpy as np

from enzemble.errors import InputProblem, listing
from enzemble.model.covariance import cholesky
from enzemble.model.estimates import as_one_estimate
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.polytope.elimination import null_space
from enzemble.polytope.system import Correlated
from enzemble.thermo.claims import Claim, Claims, last_digit

# An exact flux may move by half its last digit to balance, kept within these shares of its size: "1" is not
# 0.5 to 1.5, and a solver's sixteen digits are not all true.
LEAST_ROUNDING, MOST_ROUNDING = 1e-4, 1e-2


def flux_claims(model: Model) -> Claims:
    """The given fluxes, under the balances."""
    balanced = model.balanced if model.steady else ()
    splits = list(_even_splits(model))
    equations = np.vstack([model.balances(balanced), *splits])
    laws = (*(f"the balance of {name}" for name in balanced), *["an even split of isoenzymes"] * len(splits))
    largest = max((abs(r.flux.centre) for r in model.reactions if r.flux), default=0.0) or 1.0
    claims, fluxes = [], [r.flux for r in model.reactions]
    names, matrix = model.flux_correlations
    stated, correlated = np.array([model.reaction_index[name] for name in names]), Correlated()
    if names:
        correlated = Correlated(stated, np.linalg.inv(cholesky(np.array(matrix))))
    if model.prior != "grasp":  # which takes them as independent
        others = as_one_estimate([None if j in stated else own for j, own in enumerate(fluxes)], equations)
        fluxes = [other or own for other, own in zip(others, fluxes, strict=True)]
    for j, reaction in enumerate(model.reactions):
        unit = model.flux_unit(reaction.id)
        if not reaction.native and reaction.flux != Quantity.exactly(0.0):
            place, subject = model.place(f"reactions.{reaction.id}.native"), f"the flux of {reaction.id}"
            claims.append(Claim(j, Quantity.exactly(0.0), place, f"{subject}, whose enzyme is absent,", unit))
        if (flux := fluxes[j]) is not None:
            size = abs(flux.centre)
            rounding = np.clip(last_digit(flux), LEAST_ROUNDING * size, MOST_ROUNDING * size) * flux.is_exact
            # Of equal changes, the one to the larger flux is the smaller share.
            cost = 1 - 0.01 * size / largest
            if reaction is model.growth:  # a unit of which moves as much as its largest coefficient
                cost *= np.abs(model.stoichiometry[:, j]).max()
            place = model.place(f"reactions.{reaction.id}.flux")
            claims.append(Claim(j, flux, place, f"the flux of {reaction.id}", unit, rounding, cost))
    doubts = {f"the balance of {name}": remedy for name, remedy in _dead_ends(model).items()}
    return Claims(equations, laws, tuple(claims), correlated, doubts)


def idle_notices(model: Model, directions: np.ndarray) -> Iterator[str]:
    """A flux that only the balances make zero is more often a slip in an equation than a fact."""
    idle = [r for r, sign in zip(model.reactions, directions, strict=True) if not sign]
    if idle := [r for r in idle if r.flux is None and r.rate is None and r.native]:
        touched = {name for r in idle for name, _ in r.substrates + r.products}
        remedies = [remedy for name, remedy in _dead_ends(model).items() if name in touched][:3]
        yield ". ".join([f"The balances leave no flux for {listing(r.id for r in idle)}", *remedies]) + "."


def backward_diffusion(model: Model, directions: np.ndarray) -> Iterator[str]:
    """Diffusion is proportional to one metabolite, and so feeds on itself if it runs towards that one."""
    for reaction, sign in zip(model.reactions, directions, strict=True):
        if reaction.mechanism == "diffusion" and reaction.rate is None:
            name = (reaction.substrates or reaction.products)[0][0]
            if sign == (-1 if reaction.substrates else 1):
                yield (
                    f"At the reference, the diffusion {reaction.id} makes {name}, at a rate that rises with {name}. "
                    'Check the sign of its flux, and write it in that direction or as "mass-action" or "fixed"'
                )


def _dead_ends(model: Model) -> dict[str, str]:
    """A remedy for each balanced metabolite that the equations only make, or only use."""
    meant_to_run = [r.native and r.flux != Quantity.exactly(0.0) for r in model.reactions]
    lacks = {
        name: "uses" if row.max() > 0 else "makes"
        for name, row in zip(model.balanced, model.balances(model.balanced), strict=True)
        if row[meant_to_run].any() and row.min() * row.max() >= 0
    }
    # One conflict names only one of them, and mending it would only bring up the next.
    others = f" (all such: {listing(lacks)})" * (len(lacks) > 1)
    return {
        name: f"No equation {verb} {name}: check its spelling, or set balanced = false{others}"
        for name, verb in lacks.items()
    }


def runs(model: Model, reaction: int, direction: int, least: float = 0.0) -> Claim:
    """The fact that a reaction runs in a `direction`, with a flux of at `least` that size."""
    name = model.reactions[reaction].id
    value = Quantity(low=least) if direction > 0 else Quantity(high=-least)
    subject = f"{name} runs {'forward' if direction > 0 else 'backward'}"
    return Claim(reaction, value, model.place(f"reactions.{name}.flux"), subject, cost=inf)


def undetermined(model: Model, directions: np.ndarray) -> Iterator[InputProblem]:
    """Which fluxes to give, when they can run off along `directions[k, reactions]`."""
    # Each row of this basis has one flux that no other row touches.
    basis, free = null_space(null_space(directions)[0].T, reversed(range(len(model.reactions))))
    for column, j in zip(basis.T, free, strict=True):
        name, others = model.reactions[j].id, [model.reactions[i].id for i in column.nonzero()[0] if i != j]
        fault = f"nothing determines the flux of {name}"
        if others:
            fault += f", and the balances tie only {listing(others)} to it"
        elif not model.steady:
            fault += ", since steady = false drops the balances"
        remedy = "Give it as a number, [low, high] or { mean = , sd = }"
        yield InputProblem(model.place(f"reactions.{name}.flux"), fault, remedy)


def _even_splits(model: Model) -> Iterator[np.ndarray]:
    """Equal fluxes for unmeasured isoenzymes that no balance tells apart. Their sum is split anew later."""
    balances = model.balances(model.balanced)
    last: dict[tuple[str, bytes], int] = {}
    for j, reaction in enumerate(model.reactions):
        if reaction.isoenzymes is not None and reaction.flux is None and reaction.rate is None:
            key = reaction.isoenzymes, balances[:, j].tobytes()
            if key in last:
                row = np.zeros(len(model.reactions))
                row[[last[key], j]] = 1, -1
                yield row
            last[key] = j
