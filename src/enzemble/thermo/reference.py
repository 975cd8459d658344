"""The reference states that a model allows: fluxes that balance, with energies that oppose them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np

from enzemble.errors import InputError, InputProblem, listing, refuse
from enzemble.lanes.graph import Node, Value, dot
from enzemble.lanes.graph import log as ln
from enzemble.model.membranes import gradient_notices
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.polytope.constraints import Unbounded, solve
from enzemble.polytope.polytope import Affine, Polytope, join
from enzemble.polytope.programs import extremes
from enzemble.thermo.absence import absence_notices, absent_metabolites, impossible_fluxes, lacks_enzyme
from enzemble.thermo.claims import Claim, Claims
from enzemble.thermo.concentrations import concentration_claims
from enzemble.thermo.correlations import implausible_together
from enzemble.thermo.derived import Derived, Roles
from enzemble.thermo.directions import Directions, explain
from enzemble.thermo.energies import at_equilibrium, energy_claims, opposing, unbounded, unit_notices
from enzemble.thermo.fluxes import backward_diffusion, flux_claims, idle_notices
from enzemble.thermo.known_rates import (
    KnownRate,
    amount,
    known_rates,
    leaning,
    name_of,
    parameter_claims,
    rounded_to_agree,
    with_rates,
)
from enzemble.thermo.totals import undetermined_totals

MAX_UNCERTAIN = 5_000  # time grows with the cube of this count, and memory with its square
TRIALS, FEWEST_ACCEPTED = 300, 3  # draws on which known rates are tried


class Ranges(NamedTuple):
    """The least and greatest value `[n, 2]` that each quantity can take, in the model's units.

    A measurement counts as reaching 4 sd. A metabolite without a concentration has NaN.
    """

    flux: np.ndarray
    gibbs: np.ndarray
    concentration: np.ndarray


class Settled(NamedTuple):
    """A state in which each known rate equals its flux. The prior has it only if `margin` is positive.

    `parameters` are those that the laws determine.
    """

    flux: list[Value]
    gibbs: list[Value]
    logs: list[Value]
    parameters: dict[str, Value]
    margin: Value


@dataclass(frozen=True, eq=False)
class ReferenceSpace:
    """The prior of the reference state: draw from `polytope`, apply the three maps, and see `settled`.

    `gibbs` is in kJ/mol, and 0 for a reaction without an energy or at equilibrium. `log_concentration` is the
    natural log in the model's units, and 0 without `has_concentration`. `direction` is the sign of the flux,
    which is the same in every draw. `determined` names the parameters that follow from the known rates.
    """

    polytope: Polytope
    flux: Affine
    gibbs: Affine
    log_concentration: Affine
    has_concentration: np.ndarray
    direction: np.ndarray
    notices: tuple[str, ...]
    determined: tuple[str, ...]
    _parameters: Mapping[str, Claim] = field(repr=False)
    _fluxes: Claims = field(repr=False)
    _energies: Claims = field(repr=False)
    _molar: float = field(repr=False)
    _derived: Derived | None = field(default=None, repr=False)

    def settled(
        self,
        flux: Sequence[Value],
        gibbs: Sequence[Value],
        logs: Sequence[Value],
        normal: Callable[[str], Value],
        parameters: Mapping[str, Value] | None = None,
    ) -> Settled:
        """The true state from the nominal one.

        Args:
            flux: The values of the map `flux`, as numbers or nodes of a graph.
            gibbs: Those of `gibbs`.
            logs: Those of `log_concentration`.
            normal: Gives a standard normal for a label.
            parameters: A draw of each that is not `determined`.
        """
        claims = self._parameters
        levels: dict[int, Value] = {claim.variable: claim.value.low for claim in claims.values()}
        if self._derived is None:
            return Settled(list(flux), list(gibbs), list(logs), self._amounts(levels), 1.0)
        for name, value in (parameters or {}).items():
            if claim := claims.get(name):
                levels[claim.variable] = value if claim.molar is None else ln(value)
        unit = log(self._molar)
        nominal = [*(value + unit for value in logs), *gibbs]
        # A standard energy is what is left of the actual one.
        for row in self._energies.equations[: self._energies.equations.shape[1] - len(nominal)]:
            used = np.flatnonzero(row[: len(logs) + len(gibbs)]).tolist()
            nominal.append(-dot(row[used].tolist(), [nominal[i] for i in used]))
        flux, energy, levels, margin = self._derived.settle(flux, nominal, levels, normal)
        moved = self._derived.energies.moved
        logs = [energy[i] - unit if i in moved else value for i, value in enumerate(logs)]
        return Settled(flux, energy[len(logs) : len(logs) + len(gibbs)], logs, self._amounts(levels), margin)

    def _amounts(self, levels: Mapping[int, Value]) -> dict[str, Value]:
        claims = {name: self._parameters[name] for name in self.determined}
        found = {name: amount(claim, levels[claim.variable]) for name, claim in claims.items()}
        return {name: value if isinstance(value, Node) else float(value) for name, value in found.items()}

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
    stated, moved_stated = flux_claims(model).reconciled()
    laws, levels, moved_levels = _under_known_rates(model, stated, concentrations | parameter_claims(model))
    concentrations = {name: claim for name, claim in levels.items() if claim.variable >= 0}
    parameters = {name: claim for name, claim in levels.items() if claim.variable < 0}
    fluxes, moved_fluxes = with_rates(stated, laws).reconciled() if laws else (stated, [])
    energies, moved_energies = energy_claims(model, concentrations).reconciled()
    notices += moved_stated + moved_levels + moved_fluxes + moved_energies

    directions = Directions.of(model, leaning(fluxes, laws), energies)
    try:
        direction, energies, driven = _agree(directions)
        energy_polytope, energy = _solved(model, energies)
    except Unbounded as escape:
        raise InputError(*unbounded(model, escape.directions)) from None
    refuse(implausible_together(model, energies, energy(energy_polytope.centre)))
    refuse(impossible_fluxes(model, direction))
    absent = absent_metabolites(model)
    signed = zip(model.reactions, direction, strict=True)
    lacking = {r.id for r, sign in signed if lacks_enzyme(r, not sign, absent, r.id not in driven)}
    refuse(undetermined_totals(model, direction, lacking))
    directed = directions.directed(direction)
    flux_polytope, flux = _solved(model, directed)
    derived = None
    if any(law.uncertain for law in laws):
        directed = fluxes.plus(claim for claim in directed.claims if claim.is_fact)
        derived = Derived.of(_without_reaches(fluxes, laws), laws, directed, energies)
        flux_polytope, flux = solve(derived.fluxes.nominal)
        if derived.energies.drivers:
            energy_polytope, energy = solve(derived.energies.nominal)

    notices += [*directions.notices(direction), *idle_notices(model, direction), *unit_notices(model)]
    notices += [*(f"{words}." for words in backward_diffusion(model, direction)), *gradient_notices(model)]
    notices += absence_notices(model, direction, lacking)
    solved = [claim for _, claim in derived.order] if derived else []
    determined = [name for name, claim in parameters.items() if claim.value.is_exact or claim in solved]
    if determined:
        notices.append(
            f"Each known rate equals its reference flux, and that determines {listing(determined)}."
        )
    first, molar = len(model.metabolites), model.molar
    known = np.array([metabolite.id in concentrations for metabolite in model.metabolites])
    energy = energy.padded(flux_polytope.dimension, 0)
    space = ReferenceSpace(
        join([flux_polytope, energy_polytope]),
        flux.padded(0, energy_polytope.dimension),
        energy[first : first + len(direction)],
        Affine(energy.offset[:first] - log(molar) * known, energy.matrix[:first]),
        known,
        direction,
        tuple(notices),
        tuple(determined),
        parameters,
        directed,
        energies,
        molar,
        derived,
    )
    if derived:
        _require_draws(space, derived.roles.laws)
    return space


def _under_known_rates(
    model: Model, stated: Claims, levels: dict[str, Claim]
) -> tuple[list[KnownRate], dict[str, Claim], list[str]]:
    """The laws, the claims on `levels` with those that the laws set or round made exact, and a notice."""
    levels, notices = dict(levels), list[str]()
    if all(reaction.rate is None for reaction in model.reactions):
        return [], levels, notices
    fluxes = Roles(stated, []).constant
    while laws := known_rates(model, levels, fluxes):
        for claim, value in rounded_to_agree(stated, laws):
            levels[name_of(model, claim)] = replace(claim, value=Quantity.exactly(value))
            if abs(value - claim.value.low) > 1e-4:
                change = f"from {claim.number(claim.value.low)} to {claim.number(value)}"
                notices.append(f"For the known rates to balance, {claim.subject} was rounded {change}.")
        laws = known_rates(model, levels, fluxes)
        exact = Roles(_without_reaches(with_rates(stated, laws), laws), laws).determined()
        if exact is None:
            break
        levels[name_of(model, exact)] = exact
    return laws, levels, notices


def _without_reaches(fluxes: Claims, laws: Sequence[KnownRate]) -> Claims:
    places = {law.place for law in laws if law.uncertain}
    return replace(fluxes, claims=tuple(claim for claim in fluxes.claims if claim.place not in places))


def _require_draws(space: ReferenceSpace, laws: Sequence[KnownRate]) -> None:
    """Claims that can each be met within the laws' reach may still hardly ever be met together."""
    rng, accepted = np.random.default_rng(0), 0
    for point in space.polytope.draw(rng, TRIALS):
        flux, gibbs, logs = (
            part(point).tolist() for part in (space.flux, space.gibbs, space.log_concentration)
        )
        free = {name: _drawn(claim, rng) for name, claim in space._parameters.items()}
        accepted += space.settled(flux, gibbs, logs, lambda _: rng.standard_normal(), free).margin == 1
        if accepted == FEWEST_ACCEPTED:
            return
    raise InputError.at(
        laws[0].place,
        f"the known rates of {listing(law.name for law in laws)} agree with the given fluxes, energies, "
        f"concentrations and parameters in only {accepted} of {TRIALS} draws",
        "Check the laws' constants and units, or give the concentrations and parameters in them more closely",
    )


def _drawn(claim: Claim, rng: np.random.Generator) -> float:
    given = claim.value
    level = rng.normal(given.centre, given.sd) if given.sd else rng.uniform(given.low, given.high)
    return float(amount(claim, np.clip(level, *claim.plausible)))


def _agree(directions: Directions) -> tuple[np.ndarray, Claims, list[str]]:
    """Directions that fluxes and energies agree on, and the energies held to them.

    An idle reaction is at equilibrium if it can be; the last result names those that cannot.
    """
    model, direction = directions.model, directions.likeliest()
    energies = directions.energies.plus(opposing(model, direction))
    resting = energies.plus(at_equilibrium(model, direction).values())
    if resting.solution is not None:
        return direction, resting, []
    if not energies.can_hold():
        if (found := directions.search()) is None:
            raise InputError(*directions.explain(energies))
        direction, energies = found, directions.energies.plus(opposing(model, found))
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
        ends = extremes(system, tied)
    return np.where(values.varies[:, None], ends, values.offset[:, None])[:count] + 0.0
