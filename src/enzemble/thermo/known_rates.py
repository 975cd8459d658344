"""Known rate laws as statements about the reference: each ties its reaction's flux to concentrations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from enzemble.errors import InputError
from enzemble.model.formula import Formula, parse_formula
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.polytope.elimination import null_space, without_rounding
from enzemble.thermo.claims import PLAUSIBLE, Claim, Claims
from enzemble.thermo.fluxes import MOST_ROUNDING

TRIALS = 500  # plausible concentrations at which a law's range is sought
NEWTON_STEPS, DIFFERENCE = 6, 1e-6


@dataclass(frozen=True, eq=False)
class KnownRate:
    """The law of the reaction at `index`, with the claim on each of its `concentrations`."""

    model: Model
    index: int
    formula: Formula
    concentrations: tuple[Claim, ...]

    @property
    def name(self) -> str:
        return self.model.reactions[self.index].id

    @property
    def place(self) -> str:
        return self.model.place(f"reactions.{self.name}.rate")

    @property
    def uncertain(self) -> list[Claim]:
        return [claim for claim in self.concentrations if not claim.value.is_exact]

    @property
    def central(self) -> dict[int, float]:
        """The logarithm of each concentration's mean, or of the middle of its range."""
        return {
            claim.variable: float(
                np.clip(claim.value.centre + (claim.value.sd or 0) ** 2 / 2, *claim.plausible)
            )
            for claim in self.concentrations
        }

    def __call__(self, logs: Mapping[int, Any]) -> Any:
        """The rate at ln(molar concentration) by metabolite: numbers, arrays or nodes of a graph."""
        molar = self.model.molar
        pairs = zip(self.formula.names, self.concentrations, strict=True)
        with np.errstate(all="ignore"):
            return self.formula.evaluate(
                {name: np.exp(logs[claim.variable]) / molar for name, claim in pairs}
            )

    def gradient(self, logs: Mapping[int, float]) -> np.ndarray:
        """d rate / d ln(concentration) for each of `logs`."""
        return np.array(
            [self({**logs, i: x + DIFFERENCE}) - self({**logs, i: x - DIFFERENCE}) for i, x in logs.items()]
        ) / (2 * DIFFERENCE)

    @cached_property
    def reach(self) -> Quantity:
        """The least and greatest rate that plausible concentrations give."""
        rng, logs = np.random.default_rng(0), dict[int, Any](self.central)
        for claim in self.uncertain:
            low, high = claim.plausible
            logs[claim.variable] = low + (high - low) * np.clip(rng.uniform(-1, 2, TRIALS), 0, 1)
        rates = np.r_[self(self.central), self(logs)]
        low, high = rates[np.isfinite(rates)].min(), rates[np.isfinite(rates)].max()
        return Quantity(low - MOST_ROUNDING * abs(low), high + MOST_ROUNDING * abs(high))


def known_rates(model: Model, concentrations: Mapping[str, Claim]) -> list[KnownRate]:
    laws = []
    for j, reaction in enumerate(model.reactions):
        if reaction.rate is not None:
            formula = parse_formula(reaction.rate)
            law = KnownRate(model, j, formula, tuple(concentrations[name] for name in formula.names))
            if not np.isfinite(law(law.central)):
                fault = "the rate is not a finite number at the reference concentrations"
                raise InputError.at(law.place, fault, "Correct the law")
            laws.append(law)
    return laws


def with_rates(fluxes: Claims, laws: Sequence[KnownRate]) -> Claims:
    """`fluxes`, after a claim for each law: its value, or its reach if a concentration is uncertain."""
    claims, given = [], list(fluxes.claims)
    for law in laws:
        units, rate = law.model.units, float(law(law.central))
        subject, unit = f"the known rate of {law.name}", units.rate
        claim = Claim(law.index, law.reach, law.place, subject, unit, cost=1.1)
        if law.uncertain:
            claims.append(claim)
            continue
        # Near equilibrium a law's terms cancel, and its rounding error is that of the terms.
        terms = abs(rate) + np.abs(law.gradient(law.central)).sum()
        rate = float(without_rounding(np.array(rate), terms))
        own = [c for c in given if c.variable == law.index and c.value.is_exact]
        if own and abs(own[0].value.low - rate) <= 1e-9 * terms:
            given.remove(own[0])
            rate = own[0].value.low
        claims.append(replace(claim, value=Quantity.exactly(rate), rounding=1e-9 * terms * bool(rate)))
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
    claims = {claim.variable: claim for law in laws for claim in law.concentrations}
    if not len(constant) or not claims:
        return
    start = logs = np.array([claim.value.low for claim in claims.values()])
    for _ in range(NEWTON_STEPS):
        at = dict(zip(claims, logs, strict=True))
        gaps = by_law @ [law(at) for law in laws] + constant
        jacobian = by_law @ [law.gradient(at) for law in laws]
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
