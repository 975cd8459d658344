"""Why claims cannot hold together: a smallest set in conflict, and the least change that mends it.

By Farkas' lemma, infeasible bounds have a weighted sum that the equations contradict. At a vertex of those
sums the bounds with weight are irreducible: without any one, the rest can hold (Gleeson & Ryan 1990).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from enzemble.errors import InputProblem, listing
from enzemble.polytope.programs import LinearProgram, unit_of
from enzemble.thermo.claims import Claim, Claims

MOST_CONFLICTS = 20
REWEIGHTINGS = 3


@dataclass(frozen=True)
class Conflict:
    """`changes` take some of the `claims` to new values; there are none if all the claims are facts."""

    claims: tuple[Claim, ...]
    laws: tuple[str, ...]
    is_rounding: bool
    doubts: tuple[str, ...]
    changes: tuple[tuple[Claim, float], ...] = ()

    @property
    def is_blockage(self) -> bool:
        """Whether the laws alone hold one variable at zero."""
        return len(self.claims) == 1 and bool(self.laws)

    @property
    def mending(self) -> str:
        pinned = all(claim.value.is_exact for claim in self.claims)
        return " and ".join(_change(*change, pinned) for change in self.changes)

    def problem(self, describe: Callable[[Claim], str] = str) -> InputProblem:
        first = self.changes[0][0] if self.changes else self.claims[0]
        statements = [describe(claim) for claim in sorted(self.claims, key=lambda claim: claim != first)]
        given = f", given {listing(self.laws, 20)}" if self.laws else ""
        fault = f"{'this cannot hold' if self.is_blockage else 'these cannot hold together'}{given}"
        doubts = self.doubts or ("Check the equations of these metabolites",) * self.is_blockage
        if self.changes:
            remedy = ". ".join([*doubts, f"{'Failing that, the' if doubts else 'The'} least change is to "])
            remedy += self.mending
        else:
            remedy = (
                "Nothing drives this loop: correct the sign of a flux, add a missing cofactor to an "
                "equation, or mark a pump with transport = true"
            )
        return InputProblem(first.place, f"{fault}: {'; '.join(statements)}", remedy)


def _change(claim: Claim, value: float, pinned: bool) -> str:
    if pinned:
        return f"make {claim.subject} {claim.number(value)} {claim.unit} (or leave it out)"
    side = "below" if value < claim.plausible[0] else "above"
    # A direction holds by a small margin, which is zero to the reader.
    if claim.unit == "kJ/mol":
        value = round(value, 4) + 0.0
    elif claim.molar is None:
        value = float(f"{value:.5g}") * (abs(value) > 1e-5 * abs(claim.value.centre)) + 0.0
    return f"let {claim.subject} go {side} {claim.number(value)} {claim.unit}"


def find_conflicts(claims: Claims) -> list[Conflict]:
    """Conflicts whose changes together mend all of `claims`, by few changes of the least cost."""
    found: list[Conflict] = []
    left = list(claims.claims)
    while conflict := smallest_conflict(replace(claims, claims=tuple(c for c in left if c.is_fact))):
        found.append(conflict)
        left.remove(conflict.claims[0])
    mendable = replace(claims, claims=tuple(left))
    suspects = _least_change(mendable, left)
    mendings: list[tuple[Conflict, list[Claim]]] = []
    while len(mendings) < MOST_CONFLICTS and (
        conflict := smallest_conflict(replace(claims, claims=tuple(left)))
    ):
        if not (blamed := [claim for claim in conflict.claims if claim in suspects]):
            break
        mendings.append((conflict, blamed))
        left = [claim for claim in left if claim not in blamed]
    # The changes that are shown must suffice, without those of suspects that no conflict names.
    if conflict is None:
        suspects = _least_change(mendable, [claim for _, blamed in mendings for claim in blamed])
    for conflict, blamed in mendings:
        changes = [(claim, suspects[claim]) for claim in blamed if claim in suspects]
        real = [(claim, value) for claim, value in changes if abs(value - claim.value.low) >= claim.rounding]
        found.append(replace(conflict, changes=tuple(real or changes)))
    # One slip in an equation blocks a whole pathway, and the fewest balances say best where it is.
    blocked = [set(conflict.laws) for conflict in found if conflict.is_blockage]
    found = [c for c in found if not any(laws < set(c.laws) for laws in blocked)]
    return [conflict for conflict in found if not conflict.is_rounding] or found


def smallest_conflict(claims: Claims) -> Conflict | None:
    """An irreducible conflict, made small by charging each bound the inverse of its last weight."""
    owners, sides, limits = _bounds(claims.claims, claims.equations.shape[1])
    laws = len(claims.equations)
    if not limits.any():
        return None
    equations = sparse.csc_array(claims.equations.T)
    balance = sparse.block_array(
        [[sides.T, equations], [sparse.csc_array(limits[None] / unit_of(limits)), None]]
    )
    gap = np.r_[np.zeros(sides.shape[1]), -1.0]
    program = LinearProgram(
        balance, (gap, gap), (np.r_[np.zeros(len(owners)), np.full(laws, -np.inf)], np.inf)
    )
    price, weights = np.ones(len(owners)), None
    for _ in range(REWEIGHTINGS):
        if not (found := program.minimise(np.r_[price, np.zeros(laws)])):
            break
        weights = found.x[: len(owners)] / found.x[: len(owners)].max()
        price = 1 / (weights + 0.3)
    if weights is None or limits @ weights > -1e-10 * (np.abs(limits) @ weights):
        return None
    involved = {owner: weight for owner, weight in zip(owners, weights, strict=True) if weight > 1e-9}
    # Conserved pools make the balances redundant, so ask for the fewest that give this sum.
    both_ways, needed = sparse.hstack([equations, -equations]), sides.T @ weights
    mix = LinearProgram(both_ways, (needed, needed), (0, np.inf)).minimise(np.ones(2 * laws))
    used = np.flatnonzero(mix.x[:laws] + mix.x[laws:] > 1e-9).tolist() if mix else []
    excusable = sum(claim.rounding * weight for claim, weight in involved.items())
    names = dict.fromkeys(claims.laws[law] for law in used if claims.laws[law])
    doubts = tuple(claims.doubts[name] for name in names if name in claims.doubts)
    return Conflict(tuple(involved), tuple(names), -limits @ weights <= excusable, doubts[:3])


def _least_change(claims: Claims, open_to_change: Sequence[Claim]) -> dict[Claim, float]:
    """The claims to change, and the value that each must admit.

    Each round makes the larger changes cheaper, since one wrong value is likelier than several.
    """
    movable = {claim for claim in open_to_change if not claim.is_fact}
    laws, count = claims.equations.shape
    owners, sides, limits = _bounds(claims.claims, count)
    program = LinearProgram(
        sparse.block_array(
            [[sides, -sparse.eye_array(len(owners))], [sparse.csc_array(claims.equations), None]]
        ),
        (
            np.r_[np.full(len(owners), -np.inf), np.zeros(laws)],
            np.r_[limits / unit_of(limits), np.zeros(laws)],
        ),
        (
            np.r_[np.full(count, -np.inf), np.zeros(len(owners))],
            np.r_[np.full(count, np.inf), [np.inf if claim in movable else 0 for claim in owners]],
        ),
    )
    price = cost = np.array([claim.cost if claim in movable else 0.0 for claim in owners])
    for _ in range(REWEIGHTINGS):
        found = program.minimise(np.r_[np.zeros(count), price])
        assert found is not None
        values = found.x * unit_of(limits) + 0.0
        if np.count_nonzero(spent := cost * values[count:]) < 2:
            break
        price = cost / (spent / spent.max() + 0.3)
    changed = zip(owners, values[count:] > 1e-12 * np.abs(limits), strict=True)
    return {claim: values[claim.variable] for claim, moved in changed if moved}


def _bounds(claims: Sequence[Claim], count: int) -> tuple[list[Claim], sparse.csr_array, np.ndarray]:
    """The claims as `sides @ x <= limits`, with the owner of each row."""
    ends = np.reshape([claim.plausible for claim in claims], (-1, 2))
    owner, upper = np.nonzero(np.isfinite(ends))
    owners, sign = [claims[i] for i in owner.tolist()], 2.0 * upper - 1
    entries = np.arange(len(owners)), np.array([claim.variable for claim in owners], dtype=int)
    return owners, sparse.csr_array((sign, entries), (len(owners), count)), sign * ends[owner, upper]
