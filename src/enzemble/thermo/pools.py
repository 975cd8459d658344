"""Conserved pools: weighted sums of balanced metabolites that no reaction changes (Reder 1988)."""

from collections.abc import Iterable

import numpy as np

from enzemble.polytope.elimination import null_space, without_rounding
from enzemble.polytope.programs import LinearProgram


def conserved_pools(stoichiometry: np.ndarray) -> np.ndarray:
    """A sparse basis `[pools, balanced]` of the left null space of `stoichiometry[balanced, reactions]`.

    As many pools as possible are moieties, with no negative weight. The smallest weight of each pool is 1.
    """
    crowding = np.count_nonzero(stoichiometry, axis=1)
    pools = null_space(stoichiometry.T, np.argsort(crowding, kind="stable"))[0].T
    if not len(pools):
        return pools
    if np.any(pools < 0):
        candidates = np.vstack([_moieties(pools), pools[np.argsort(np.count_nonzero(pools, axis=1))]])
        pools = np.delete(candidates, null_space(candidates.T)[1], axis=0)
    pools = pools / np.where(pools != 0, np.abs(pools), np.inf).min(axis=1, keepdims=True)
    pools = np.where(np.abs(pools - pools.round()) < 1e-9, pools.round(), pools) + 0.0
    return pools[np.argsort(np.argmax(pools != 0, axis=1), kind="stable")]


def dependent(pools: np.ndarray) -> list[int]:
    """For each pool a member of its own, all determined by the totals and the other metabolites."""
    order = np.argsort(np.count_nonzero(pools, axis=0), kind="stable")
    left = sorted(set(range(pools.shape[1])) - set(null_space(pools, order)[1]))
    chosen = []
    for pool in range(len(pools)):
        # The largest term of the determinant's expansion is a member that leaves the rest solvable.
        square = pools[pool:, left]
        chosen.append(left.pop(np.argmax(np.abs(square[0] * np.linalg.inv(square)[:, 0]))))
    return chosen


def _moieties(basis: np.ndarray) -> np.ndarray:
    """Extreme non-negative combinations of the rows of `basis`, enough to span them all, sparsest first."""
    members = basis[:, basis.any(axis=0)].T

    def lightest(measure: np.ndarray) -> list[np.ndarray]:
        rows = np.r_[np.zeros(len(members)), 1.0], np.r_[np.full(len(members), np.inf), 1.0]
        found = LinearProgram(np.vstack([members, measure]), rows).minimise(members.sum(axis=0))
        return [found.x] if found else []

    mixes = [mix for member in np.unique(members, axis=0) for mix in lightest(member)]
    while mixes:
        unreached = null_space(np.array(mixes))[0].T
        if not (more := [mix for way in (*unreached, *-unreached) for mix in lightest(way)]):
            break
        mixes += more
    moieties = np.reshape(mixes, (-1, len(basis))) @ basis
    moieties = without_rounding(moieties, moieties.max(axis=1, keepdims=True))
    return moieties[np.argsort(np.count_nonzero(moieties, axis=1), kind="stable")]


def pool_text(pool: np.ndarray, names: Iterable[str]) -> str:
    """A weighted sum as it is written, such as `2 ATP + ADP`."""
    terms = [
        f"{weight:g} {name}".removeprefix("1 ") for weight, name in zip(pool, names, strict=True) if weight
    ]
    return " + ".join(terms).replace("+ -1 ", "- ").replace("+ -", "- ")
