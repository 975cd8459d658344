"""The reference states that a model allows: fluxes that balance, with energies that oppose them."""

from dataclasses import dataclass, field
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np

from enzemble.errors import InputError, InputProblem, listing, refuse
from enzemble.model.model import MOLAR, Model
from enzemble.polytope.constraints import Unbounded
from enzemble.polytope.polytope import Affine, Polytope, join
from enzemble.thermo.claims import Claims
from enzemble.thermo.concentrations import concentration_claims
from enzemble.thermo.correlations import strained
from enzemble.thermo.directions import Compass, explain
from enzemble.thermo.energies import at_equilibrium, energy_claims, opposing, unbounded, unit_notices
from enzemble.thermo.fluxes import backward_diffusion, flux_claims, idle_notices

MAX_UNCERTAIN = 5_000  # time grows with the cube of this count, and memory with its square


class Ranges(NamedTuple):
    """The least and greatest value `[n, 2]` that each quantity can take, in the model's units.

    A measurement counts as reaching 4 sd. A metabolite without a concentration has NaN.
    """

    flux: np.ndarray
    gibbs: np.ndarray
    concentration: np.ndarray


@dataclass(frozen=True, eq=False)
class ReferenceSpace:
    """The prior of the reference state: draw from `polytope`, and apply the three maps.

    `gibbs` is in kJ/mol, and 0 for a reaction without an energy or at equilibrium. `log_concentration` is the
    natural log in the model's units, and 0 without `has_concentration`. `direction` is the sign of the flux,
    which is the same in every draw.
    """

    polytope: Polytope
    flux: Affine
    gibbs: Affine
    log_concentration: Affine
    has_concentration: np.ndarray
    direction: np.ndarray
    notices: tuple[str, ...]
    _fluxes: Claims = field(repr=False)
    _energies: Claims = field(repr=False)
    _molar: float = field(repr=False)

    @cached_property
    def ranges(self) -> Ranges:
        """The given ranges, tightened by linear programming."""
        first, count = len(self.has_concentration), len(self.direction)
        energy = _extremes(self._energies, first + count)
        concentration = np.where(
            self.has_concentration[:, None], np.exp(energy[:first]) / self._molar, np.nan
        )
        return Ranges(_extremes(self._fluxes, count), energy[first:], concentration)


def reference_space(model: Model) -> ReferenceSpace:
    """The prior of a model's reference state, or `InputError` with the reasons why there is none."""
    concentrations, notices = concentration_claims(model)
    given = [value for r in model.reactions for value in (r.flux, r.gibbs, r.standard_gibbs) if value]
    given += [claim.value for claim in concentrations.values()]
    if sum(not value.is_exact for value in given) > MAX_UNCERTAIN:
        fault = f"more than {MAX_UNCERTAIN:,} fluxes, energies and concentrations are uncertain"
        raise InputError(
            InputProblem(model.source, fault, "Give more of them exactly, or model a part of the network")
        )
    fluxes, moved_fluxes = flux_claims(model, concentrations).reconciled()
    energies, moved_energies = energy_claims(model, concentrations).reconciled()
    notices += moved_fluxes + moved_energies

    compass = Compass.of(model, fluxes, energies)
    try:
        direction, energies, absent = _agree(compass)
        energy_polytope, energy = _solved(model, energies)
    except Unbounded as escape:
        raise InputError(*unbounded(model, escape.directions)) from None
    refuse(strained(model, energies, energy(energy_polytope.centre)))
    fluxes = compass.directed(direction)
    flux_polytope, flux = _solved(model, fluxes)

    notices += [*compass.notices(direction), *idle_notices(model, direction), *unit_notices(model)]
    notices += [f"{words}." for words in backward_diffusion(model, direction)]
    if absent:
        notices.append(
            f"No flux passes {listing(absent)}, although the Gibbs energy cannot be zero: "
            "the enzyme is taken as absent."
        )
    first, molar = len(model.metabolites), MOLAR[model.units.concentration]
    known = np.array([metabolite.id in concentrations for metabolite in model.metabolites])
    energy = energy.padded(flux_polytope.dimension, 0)
    return ReferenceSpace(
        join([flux_polytope, energy_polytope]),
        flux.padded(0, energy_polytope.dimension),
        energy[first : first + len(direction)],
        Affine(energy.offset[:first] - log(molar) * known, energy.matrix[:first]),
        known,
        direction,
        tuple(notices),
        fluxes,
        energies,
        molar,
    )


def _agree(compass: Compass) -> tuple[np.ndarray, Claims, list[str]]:
    """Directions that fluxes and energies agree on, and the energies held to them.

    An idle reaction is at equilibrium if it can be; the last result names those that cannot.
    """
    model, direction = compass.model, compass.likeliest()
    energies = compass.energies.plus(opposing(model, direction))
    resting = energies.plus(at_equilibrium(model, direction).values())
    if resting.solution is not None:
        return direction, resting, []
    if not energies.can_hold():
        if (found := compass.search()) is None:
            raise InputError(*compass.explain(energies))
        direction, energies = found, compass.energies.plus(opposing(model, found))
    absent = []
    for name, claim in at_equilibrium(model, direction).items():
        if (resting := energies.plus([claim])).can_hold():
            energies = resting
        else:
            absent.append(name)
    return direction, energies, absent


def _solved(model: Model, claims: Claims) -> tuple[Polytope, Affine]:
    if claims.solution is None:
        raise InputError(*explain(model, claims))
    return claims.solution


def _extremes(claims: Claims, count: int) -> np.ndarray:
    """The ranges of the first `count` variables. Only those in an equation need a linear program."""
    assert claims.solution is not None
    system, values = claims.plausible, claims.solution[1]
    ends = np.c_[system.low, system.high]
    tied = values.varies & system.equations.any(axis=0) & (np.arange(len(ends)) < count)
    if tied.any():
        from enzemble.polytope.programs import extremes

        ends = extremes(system, tied)
    return np.where(values.varies[:, None], ends, values.offset[:, None])[:count] + 0.0
