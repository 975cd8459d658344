"""Which way each reaction runs at the reference.

A fixed direction makes "energy opposes flux" linear, and parts the fluxes from the energies. A flux that
could take either sign takes the one that the energies allow, or else the likelier one, with a notice.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from enzemble.errors import InputError, InputProblem, listing
from enzemble.model.model import Model
from enzemble.polytope.constraints import Unbounded
from enzemble.polytope.polytope import Affine, Polytope
from enzemble.thermo.claims import Claim, Claims
from enzemble.thermo.energies import evident_directions, opposing
from enzemble.thermo.fluxes import runs, undetermined

MOST_TRIALS = 200  # sets of directions tried before the likeliest one's conflict is reported
DOUBTFUL = 0.025  # the share of a flux's prior past zero that is worth a notice


@dataclass(frozen=True)
class Directions:
    """`fluxes` have a solution, and neither they nor `energies` yet hold any direction that was chosen."""

    model: Model
    fluxes: Claims
    energies: Claims

    @classmethod
    def of(cls, model: Model, fluxes: Claims, energies: Claims) -> "Directions":
        """Raises `InputError` if the fluxes are undetermined or in conflict."""
        try:
            solved = fluxes.solution
        except Unbounded as unbounded:
            # Parallel routes share a known flux in bounded ways only if neither may run backward.
            signs = evident_directions(model, energies) * unbounded.directions.any(axis=0)
            fluxes = fluxes.plus(_running(model, signs))
            try:
                solved = fluxes.solution
            except Unbounded:
                solved = None
            if solved is None:
                raise InputError(*undetermined(model, unbounded.directions)) from None
        if solved is None:
            raise InputError(
                *explain(model, fluxes), *([] if energies.can_hold() else explain(model, energies))
            )
        return cls(model, fluxes, energies)

    def likeliest(self) -> np.ndarray:
        """The directions in the middle of the fluxes, among those that each reaction's own energy allows."""
        found = self._middle(self._evident)
        return _signs(*self._unsigned) if found is None else found

    def search(self) -> np.ndarray | None:
        """Directions that fluxes and energies both allow, by reversing members of each conflict in turn."""
        from enzemble.thermo.conflicts import smallest_conflict

        first, pending = len(self.model.metabolites), [self._evident]
        for _ in range(MOST_TRIALS):
            if not pending:
                break
            if (signs := self._middle(held := pending.pop())) is None:
                continue
            conflict = smallest_conflict(self.energies.plus(facts := list(opposing(self.model, signs))))
            if conflict is None:
                return signs
            members = [claim.variable - first for claim in facts if claim in conflict.claims]
            members = [j for j in members if self._z_score[j] < np.inf and not held[j]]
            branches, held = [], held.copy()
            for j in sorted(members, key=self._z_score.__getitem__):
                branches.append(held.copy())
                branches[-1][j], held[j] = -signs[j], signs[j]
            pending += reversed(branches)
        return None

    def directed(self, signs: np.ndarray) -> Claims:
        """The fluxes, held to `signs`."""
        open_to_doubt = signs * ~self._bounded(signs) * self._unsigned[1].varies
        return self.fluxes.plus(_running(self.model, open_to_doubt)) if open_to_doubt.any() else self.fluxes

    def notices(self, signs: np.ndarray) -> Iterator[str]:
        """What was decided about each flux that could have taken either sign."""
        model, (polytope, flux) = self.model, self._unsigned
        if shared := [model.reactions[claim.variable].id for claim in self.fluxes.claims if claim.is_fact]:
            yield f"Only directions bound the fluxes of {listing(shared)}: every split is equally likely."
        near = ~self._bounded(signs) & ((self._z_score < 4) | (signs != _signs(polytope, flux)))
        if not near.any():
            return
        against = np.mean(flux(polytope.draw(np.random.default_rng(0), 4000)) * signs < 0, axis=0)
        doubtful = near & (against > DOUBTFUL)
        decided: list[str] = []
        assumed: list[str] = []
        for j in np.flatnonzero(doubtful).tolist():
            reverse = signs * ~doubtful
            reverse[j] = -signs[j]
            free = not self._evident[j] and self.energies.plus(opposing(model, reverse)).can_hold()
            (assumed if free else decided).append(
                f"{runs(model, j, signs[j]).subject} (about {1 - against[j]:.0%})"
            )
        if decided:
            yield (
                "Where fluxes could take either sign, the energies allow one. With the share of each flux's "
                f"prior that remains: {listing(decided)}."
            )
        if assumed:
            yield (
                "Neither fluxes nor energies settle every direction. Assumed, with the share of each flux's "
                f"prior that remains: {', '.join(assumed)}. Bound a flux at zero to choose its direction."
            )

    def explain(self, energies: Claims) -> list[InputProblem]:
        """Why `energies` cannot oppose the fluxes, with the other way out where one direction is at fault."""
        from enzemble.thermo.conflicts import find_conflicts

        problems = []
        for conflict in find_conflicts(energies):
            problem = conflict.problem(self._describe)
            facts = [claim for claim in conflict.claims if claim.is_fact]
            ways = find_conflicts(self.fluxes.plus([self._reverse(facts[0])])) if len(facts) == 1 else []
            others = [doubt for way in ways for doubt in way.doubts]
            if ways and all(way.changes for way in ways):
                others.insert(0, f"To turn the flux instead, {' and '.join(way.mending for way in ways)}")
            elif facts and conflict.changes:
                others.append("Check also the signs of the fluxes")
            problems.append(replace(problem, remedy=". ".join([problem.remedy, *dict.fromkeys(others)])))
        return problems or explain(self.model, energies)

    def _describe(self, claim: Claim) -> str:
        """A claim on the energies in words; for a direction, with the fluxes from which it follows."""
        from enzemble.thermo.conflicts import smallest_conflict

        if not claim.is_fact:
            return str(claim)
        conflict = smallest_conflict(self.fluxes.plus([reverse := self._reverse(claim)]))
        if conflict is None:
            return f"{claim}, and no other choice of directions was found to help"
        return f"{claim}, because {' and '.join(str(other) for other in conflict.claims if other != reverse)}"

    def _reverse(self, opposed: Claim) -> Claim:
        """The fact that a flux runs the other way than the one that an energy was made to oppose."""
        j, sign = opposed.variable - len(self.model.metabolites), 1 if opposed.value.high < 0 else -1
        polytope, flux = self._unsigned
        return runs(self.model, j, -sign, 1e-6 * abs(flux(polytope.centre)[j]))

    @property
    def _unsigned(self) -> tuple[Polytope, Affine]:
        assert self.fluxes.solution is not None
        return self.fluxes.solution

    @cached_property
    def _evident(self) -> np.ndarray:
        return evident_directions(self.model, self.energies) * self._unsigned[1].varies

    @cached_property
    def _z_score(self) -> np.ndarray:
        """How many spreads each flux is from zero."""
        polytope, flux = self._unsigned
        spread = np.linalg.norm(flux.matrix, axis=1)
        return np.divide(
            np.abs(flux(polytope.centre)), spread, np.full(len(spread), np.inf), where=spread > 0
        )

    def _bounded(self, signs: np.ndarray) -> np.ndarray:
        """Where a flux's own bounds already give it its sign."""
        return np.where(signs > 0, self.fluxes.system.low >= 0, self.fluxes.system.high <= 0)

    def _middle(self, held: np.ndarray) -> np.ndarray | None:
        """The directions in the middle of the fluxes that have the `held` signs, if there are such fluxes."""
        solved = self.directed(held).solution
        signs = None if solved is None else _signs(*solved)
        return signs if signs is not None and np.all(signs[held != 0] == held[held != 0]) else None


def explain(model: Model, claims: Claims) -> list[InputProblem]:
    """The problems of claims that have no solution."""
    from enzemble.thermo.conflicts import find_conflicts

    problems = [conflict.problem() for conflict in find_conflicts(claims)]
    fault = "the reference state is feasible only to within rounding error"
    return problems or [
        InputProblem(model.source, fault, "Widen the narrowest ranges, or leave out an exact value")
    ]


def _running(model: Model, signs: np.ndarray) -> list[Claim]:
    return [runs(model, j, signs[j]) for j in np.flatnonzero(signs).tolist()]


def _signs(polytope: Polytope, flux: Affine) -> np.ndarray:
    """The signs at the centre. A flux that is centred on zero goes forward if it can."""
    lengths = np.linalg.norm(flux.matrix, axis=1)
    tied = np.flatnonzero(np.abs(flux(polytope.centre)) < 1e-3 * lengths)
    nudge = (np.random.default_rng(0).uniform(1, 2, len(tied)) / lengths[tied]) @ flux.matrix[tied]
    step = 0.01 / (np.linalg.norm(nudge) + 1e-9)
    return np.sign(flux(polytope.centre + step * nudge)).astype(int)
