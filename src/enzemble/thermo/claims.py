"""Constraints that remember who stated them, so that a failure can be put in the user's words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from math import exp, inf

import numpy as np

from enzemble.model.quantity import Quantity
from enzemble.polytope.constraints import Infeasible, solve
from enzemble.polytope.elimination import independent_blocks, product
from enzemble.polytope.polytope import Affine, Polytope
from enzemble.polytope.programs import is_feasible
from enzemble.polytope.system import Correlated, System

PLAUSIBLE = 4.0  # sds; a measurement that cannot be met within them is in conflict


@dataclass(frozen=True)
class Claim:
    """One statement about one variable, such as `subject` "the flux of vCBS".

    `rounding` is how far an exact value may move to meet an equation. `cost` is the price of changing the
    claim by one unit when mending a conflict; if infinite, the claim is a fact that `subject` states in full.
    With a `molar` factor, the variable is the log of a molar concentration, or of a parameter. It exceeds what
    the user wrote by `offset`.
    """

    variable: int
    value: Quantity
    place: str
    subject: str
    unit: str = ""
    rounding: float = 0.0
    cost: float = 1.0
    molar: float | None = None
    offset: float = 0.0

    @property
    def is_fact(self) -> bool:
        return self.cost == inf

    @property
    def plausible(self) -> tuple[float, float]:
        value = self.value
        if not value.sd:
            return value.low, value.high
        spread = PLAUSIBLE * value.sd
        return max(value.low, value.centre - spread), min(value.high, value.centre + spread)

    def number(self, value: float) -> str:
        if self.molar is not None:
            return f"{exp(value) / self.molar:.6g}"
        return f"{round(value - self.offset, 4) + 0.0 if self.offset else value:.6g}"

    def __str__(self) -> str:
        if self.is_fact:
            return self.subject
        low, high = self.plausible
        if low == high:
            amount = self.number(low)
        elif high == inf or low == -inf:
            amount = f"at least {self.number(low)}" if high == inf else f"at most {self.number(high)}"
        else:
            amount = f"{self.number(low)} to {self.number(high)}"
        widened = (low, high) != (self.value.low, self.value.high)
        return f"{self.subject} is {amount} {self.unit}".rstrip() + f" (within {PLAUSIBLE:g} sd)" * widened


@dataclass(frozen=True, eq=False)
class Claims:
    """Claims about variables x with `equations @ x = 0`. `laws` name the equations, or are empty.

    `doubts` holds a remedy for each law that is likelier to be a slip than any value is.
    """

    equations: np.ndarray
    laws: tuple[str, ...]
    claims: tuple[Claim, ...]
    correlated: Correlated = Correlated()
    doubts: Mapping[str, str] = field(default_factory=dict)

    def plus(self, more: Iterable[Claim]) -> "Claims":
        return replace(self, claims=(*self.claims, *more))

    @cached_property
    def system(self) -> System:
        low, high, mean, sd = np.repeat([[-inf], [inf], [0.0], [inf]], self.equations.shape[1], axis=1)
        for claim in self.claims:
            i, value = claim.variable, claim.value
            low[i], high[i] = max(low[i], value.low), min(high[i], value.high)
            if value.sd:
                mean[i], sd[i] = value.centre, value.sd
        return System(self.equations, low, high, mean, sd, self.correlated)

    @cached_property
    def plausible(self) -> System:
        """The system with each measurement turned into the range that it can plausibly reach."""
        flat = [replace(claim, value=Quantity(*claim.plausible)) for claim in self.claims]
        return Claims(self.equations, self.laws, tuple(flat)).system

    @cached_property
    def solution(self) -> tuple[Polytope, Affine] | None:
        """The law of the variables, or None if the claims are in conflict. Raises `Unbounded`."""
        try:
            polytope, values = solve(self.system)
        except Infeasible:
            return None
        z_score = np.abs(values(polytope.centre) - self.system.mean) / self.system.sd
        return (polytope, values) if np.all(z_score < PLAUSIBLE) or self.can_hold() else None

    def can_hold(self) -> bool:
        return is_feasible(self.plausible)

    def reconciled(self) -> tuple["Claims", list[str]]:
        """The claims with exact values moved within their rounding to meet the equations, and a notice.

        Values that cannot be reconciled stay as they are, to be named in a conflict.
        """
        rounding = np.zeros(self.equations.shape[1])
        for claim in self.claims:
            rounding[claim.variable] += claim.rounding
        exact = np.flatnonzero(self.system.width == 0)
        basis, free = self.system.null_space()
        implied = np.setdiff1d(exact, free)
        relations = np.zeros((len(implied), len(rounding)))
        relations[:, free] = -basis[implied]
        relations[np.arange(len(implied)), implied] = 1.0
        values = np.where(self.system.width == 0, self.system.low, 0.0)
        gaps = product(relations, values)
        if not gaps.any():
            return self, []
        change = np.zeros(len(values))
        for block in independent_blocks(relations):
            own = relations[:, block].any(axis=1)
            if gaps[own].any():
                change[block] = _within_rounding(relations[np.ix_(own, block)], gaps[own], rounding[block])
        claims, moved = list(self.claims), []
        for i, claim in enumerate(claims):
            if claim.rounding and change[claim.variable]:
                old, new = claim.value.low, claim.value.low + change[claim.variable]
                claims[i] = replace(claim, value=Quantity.exactly(new))
                words = f"{claim.subject}, from {claim.number(old)} to {claim.number(new)}"
                moved.append((abs((new - old) / (old - claim.offset)), words))
        share, most = max(moved, default=(0.0, ""))
        notice = f"Exact values were moved within their rounding to agree; most of all {most}."
        return replace(self, claims=tuple(claims)), [notice] if share > 1e-4 else []


def _within_rounding(relations: np.ndarray, gaps: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """Changes no larger than `rounding` that close the `gaps`, or zeros: iteratively reweighted least squares."""
    freedom = np.sqrt(rounding)
    for _ in range(30):
        change = -freedom * np.linalg.lstsq(relations * freedom, gaps)[0]
        if not np.allclose(relations @ change, -gaps, rtol=0, atol=1e-8 * np.abs(gaps).max()):
            break
        excess = np.abs(change) / np.where(rounding > 0, rounding, inf)
        if excess.max() < 1.01:
            return change
        freedom /= np.maximum(excess, 1.0)
    return np.zeros(len(rounding))


def last_digit(value: Quantity) -> float:
    """Half a unit in the last place of an exact value as it was typed; 0 for a zero or an inexact value."""
    if not value.is_exact or not value.low:
        return 0.0
    return 0.5 * 10.0 ** int(Decimal(repr(float(value.low))).normalize().as_tuple().exponent)
