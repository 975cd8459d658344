"""Known rate laws as statements about the reference: each ties its flux to concentrations and parameters.

A law reads *levels*, by variable: ln(molar concentration) at a metabolite's index, and a parameter on its own scale
at a negative one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.model.declarations import BIOMASS, FEED
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.polytope.elimination import null_space, without_rounding
from enzemble.thermo.absence import absent_metabolites
from enzemble.thermo.claims import PLAUSIBLE, Claim, Claims
from enzemble.thermo.concentrations import logarithm
from enzemble.thermo.fluxes import MOST_ROUNDING

TRIALS = 500  # plausible levels at which a law's range is sought
NEWTON_STEPS, DIFFERENCE = 6, 1e-6
CANCELLATION = 1e-9  # the share of a law's terms that rounding may leave where they cancel


def parameter_claims(model: Model) -> dict[str, Claim]:
    """A claim for each parameter that is uncertain."""
    claims = {}
    for i, item in enumerate(model.parameters):
        if not item.value.is_exact:
            value, molar = (logarithm(item.value, 1.0), 1.0) if item.is_logarithmic else (item.value, None)
            place, subject = model.place(f"parameters.{item.id}"), f"the parameter {item.id}"
            claims[item.id] = Claim(~i, value, place, subject, item.unit or "", molar=molar)
    return claims


def name_of(model: Model, claim: Claim) -> str:
    i = claim.variable
    return model.metabolites[i].id if i >= 0 else model.parameters[~i].id


def amount(claim: Claim, level: Any) -> Any:
    """The concentration or the parameter that a level stands for."""
    return level if claim.molar is None else np.exp(level) / claim.molar


def middle(claim: Claim) -> float:
    """The level of a claim's mean, or the middle of its range."""
    skew = (claim.value.sd or 0) ** 2 / 2 * (claim.molar is not None)
    return float(np.clip(claim.value.centre + skew, *claim.plausible))


def trial_levels(claims: Sequence[Claim]) -> dict[int, Any]:
    """Arrays of plausible levels, two thirds of them at an end."""
    rng, ends = np.random.default_rng(0), {claim.variable: claim.plausible for claim in claims}
    return {
        i: low + (high - low) * np.clip(rng.uniform(-1, 2, TRIALS), 0, 1) for i, (low, high) in ends.items()
    }


@dataclass(frozen=True, eq=False)
class KnownRate:
    """The law of the reaction at `index`. Each name that it rests on has one of the `claims` or `constants`."""

    model: Model
    index: int
    claims: Mapping[str, Claim]
    constants: Mapping[str, float]

    @property
    def name(self) -> str:
        return self.model.reactions[self.index].id

    @property
    def place(self) -> str:
        return self.model.place(f"reactions.{self.name}.rate")

    @property
    def uncertain(self) -> list[Claim]:
        return [claim for claim in dict.fromkeys(self.claims.values()) if not claim.value.is_exact]

    @property
    def central(self) -> dict[int, float]:
        return {claim.variable: middle(claim) for claim in self.claims.values()}

    def __call__(self, levels: Mapping[int, Any]) -> Any:
        """The rate at time 0, for numbers, arrays or nodes of a graph."""
        known = {name: np.float64(value) for name, value in self.constants.items()}
        known |= {name: amount(claim, levels[claim.variable]) for name, claim in self.claims.items()}
        return self.model.evaluate(self.model.reactions[self.index].rate or "", known)

    def gradient(self, levels: Mapping[int, Any]) -> list[Any]:
        """d rate / d level for each of `levels`."""
        return [
            (self({**levels, i: x + DIFFERENCE}) - self({**levels, i: x - DIFFERENCE})) / (2 * DIFFERENCE)
            for i, x in levels.items()
        ]

    def rounding(self, levels: Mapping[int, Any]) -> Any:
        """Near equilibrium a law's terms cancel, and its rounding error is that of the terms."""
        return CANCELLATION * sum(map(np.abs, self.gradient(levels)), np.abs(self(levels)))

    def simplified(self) -> "KnownRate":
        """The same, with constants for the uncertain quantities on which it does not depend at the reference."""
        levels, claims, constants = self.central | trial_levels(self.uncertain), {}, dict(self.constants)
        with np.errstate(all="ignore"):
            rates, rounding = self(levels), self.rounding(levels)
            for name, claim in self.claims.items():
                change = np.abs(self(levels | {claim.variable: middle(claim)}) - rates)
                if claim.value.is_exact or not np.all(change <= rounding):
                    claims[name] = claim
                else:
                    constants[name] = amount(claim, middle(claim))
        return replace(self, claims=claims, constants=constants)

    @cached_property
    def reach(self) -> Quantity:
        """The least and greatest rate that plausible levels give."""
        rates = np.r_[self(self.central), self(self.central | trial_levels(self.uncertain))]
        low, high = rates[np.isfinite(rates)].min(), rates[np.isfinite(rates)].max()
        return Quantity(low - MOST_ROUNDING * abs(low), high + MOST_ROUNDING * abs(high))


def known_rates(model: Model, claims: Mapping[str, Claim], fluxes: np.ndarray) -> list[KnownRate]:
    """The laws of the enzymes that the reference has.

    Args:
        model: Has a reference.
        claims: Those on the concentrations and on the uncertain parameters, by name.
        fluxes: For each reaction its flux, or NaN unless that is the same in every draw.
    """
    split = [reaction.isoenzymes is not None for reaction in model.reactions]
    values = dict(zip(model.reaction_index, np.where(split, np.nan, fluxes).tolist(), strict=True))
    values |= dict.fromkeys(model.culture_names, 0.0) | {item.id: item.value.low for item in model.parameters}
    values |= {BIOMASS: model.biomass or 0.0} if model.medium else {}
    absent, feeds, laws = absent_metabolites(model), {FEED + name: name for name in model.medium}, []
    for j, reaction in enumerate(model.reactions):
        if reaction.rate is None or not reaction.native:
            continue
        meant = {name: feeds.get(name, name) for name in model.reads(reaction.rate)}
        own = {name: claims[key] for name, key in meant.items() if key in claims and key not in absent}
        constants = {
            name: 0.0 if key in absent else values[key] for name, key in meant.items() if name not in own
        }
        law = KnownRate(model, j, own, constants)
        if varying := [name for name, value in constants.items() if np.isnan(value)]:
            fault = f"the rate reads that of {varying[0]}, whose reference flux is uncertain"
            raise InputError.at(law.place, fault, "Give that flux exactly, or merge the two equations")
        if not np.isfinite(law(law.central)):
            fault = "the rate is not a finite number at the reference concentrations"
            raise InputError.at(law.place, fault, "Correct the law")
        laws.append(law.simplified())
    return laws


def with_rates(fluxes: Claims, laws: Sequence[KnownRate]) -> Claims:
    """`fluxes`, after a claim for each law: its value, or its reach if it reads something uncertain."""
    claims, given = [], list(fluxes.claims)
    for law in laws:
        rate = float(law(law.central))
        subject, unit = f"the known rate of {law.name}", law.model.flux_unit(law.name)
        if names := [name_of(law.model, claim) for claim in law.uncertain]:
            subject += f", over the ranges of {listing(names)},"
        claim = Claim(law.index, law.reach, law.place, subject, unit, cost=1.1)
        if law.uncertain:
            claims.append(claim)
            continue
        rounding = float(law.rounding(law.central))
        rate = float(without_rounding(np.array(rate), np.array(rounding / CANCELLATION)))
        own = [c for c in given if c.variable == law.index and c.value.is_exact]
        if own and abs(own[0].value.low - rate) <= rounding:
            given.remove(own[0])
            rate = own[0].value.low
        claims.append(replace(claim, value=Quantity.exactly(rate), rounding=rounding * bool(rate)))
    return replace(fluxes, claims=(*claims, *given))


def leaning(fluxes: Claims, laws: Sequence[KnownRate]) -> Claims:
    """`with_rates`' claims, with each reach weighted to its law's central rate, for choosing directions."""
    claims = list(fluxes.claims)
    for i, law in enumerate(laws):
        if law.uncertain:
            rate, reach = float(law(law.central)), law.reach
            sd = max(reach.high - rate, rate - reach.low) / PLAUSIBLE
            claims[i] = replace(claims[i], value=replace(reach, mean=rate, sd=sd))
    return replace(fluxes, claims=tuple(claims))


def rounded_to_agree(fluxes: Claims, laws: Sequence[KnownRate]) -> Iterator[tuple[Claim, float]]:
    """Exact concentrations, each with a new logarithm within its rounding at which the laws balance.

    Gauss-Newton steps of least norm (Nocedal & Wright 2006, section 10.3). Laws that would need a larger move
    are left as they are, to be named in a conflict.
    """
    if not (laws := [law for law in laws if not law.uncertain]):
        return
    by_law, constant = _relations(fluxes, [law.index for law in laws])
    claims = {claim.variable: claim for law in laws for claim in law.claims.values() if claim.variable >= 0}
    if not len(constant) or not claims:
        return
    start = logs = np.array([claim.value.low for claim in claims.values()])
    for _ in range(NEWTON_STEPS):
        at = dict(zip(claims, logs, strict=True))
        gaps = by_law @ [law(law.central | at) for law in laws] + constant
        jacobian = by_law @ [law.gradient(at | law.central | at)[: len(at)] for law in laws]
        if not np.isfinite(gaps.sum() + jacobian.sum()):
            return
        size = np.abs(jacobian).max(axis=1) + np.abs(gaps) + 1e-300
        logs = logs - np.linalg.lstsq(jacobian / size[:, None], gaps / size, rcond=1e-7)[0]
        if np.abs(logs - start).max() > MOST_ROUNDING:
            return
    for claim, old, new in zip(claims.values(), start, logs.tolist(), strict=True):
        if abs(new - old) > 1e-14:
            yield claim, new


def _relations(fluxes: Claims, reactions: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """`(matrix, constant)` such that balances and exact fluxes need `matrix @ rates + constant = 0`."""
    system, count, laws = fluxes.system, fluxes.equations.shape[1], len(reactions)
    equations = np.block(
        [
            [fluxes.equations, np.zeros((len(fluxes.equations), laws))],
            [np.eye(count)[reactions], -np.eye(laws)],
        ]
    )
    exact, rates = system.width == 0, np.arange(count, count + laws)
    basis, free = null_space(equations, [*np.flatnonzero(~exact), *rates, *np.flatnonzero(exact)])
    implied = np.setdiff1d(rates, free)
    rows = np.zeros((len(implied), count + laws))
    rows[:, free], rows[np.arange(len(implied)), implied] = -basis[implied], 1.0
    return rows[:, count:], rows[:, :count] @ np.where(exact, system.low, 0.0)
