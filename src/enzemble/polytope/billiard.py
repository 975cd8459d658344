"""Straight trajectories in a polytope, reflected at its facets (Neal 2011, section 5.1).

The kernel follows only the slack of each constraint, so a reflection costs one pass over a row of the Gram matrix,
whatever the dimension. Positions and velocities are rebuilt afterwards by two matrix products.
"""

import numpy as np
from numba import njit

from enzemble.lanes.products import Sparse, moved

INDEX_BITS = (1 << 18) - 1  # room for more constraints than a Gram matrix could hold
SPARSE = 0.05  # the share of constraints hit below which a loop over the hits beats a matrix product


class Billiard:
    """`constraints[m, d]` and their `rebound[m, d]` (the inverse mass matrix times each), prepared once."""

    def __init__(self, constraints: np.ndarray, rebound: np.ndarray) -> None:
        constrained, self.pushed = _span(constraints), _span(rebound)
        self.constraints = Sparse(constraints)
        self.rebound = np.ascontiguousarray(rebound[:, self.pushed])
        self.gram = np.ascontiguousarray(rebound[:, constrained] @ constraints[:, constrained].T, dtype=float)

    def glide(
        self, position: np.ndarray, velocity: np.ndarray, duration: np.ndarray, limits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """New `(position[d, n], velocity[d, n], ok[n])` after `duration[n]` in `constraints @ position <= limits`.

        `limits` are `[m, 1]`, or `[m, n]` for a polytope each. On hitting constraint i,
        `velocity -= 2 (constraints[i]·velocity) / (constraints[i]·rebound[i]) rebound[i]`. `ok` is false, and the
        rest meaningless, where the state is not finite or 200 + 20 m reflections were not enough.
        """
        slack, approach = limits - self.constraints @ position, self.constraints @ velocity
        ok, impulse, lever, hits = _reflect(slack, approach, duration, self.gram)
        position, velocity = moved(position, velocity, duration), velocity.copy()
        if hits < SPARSE * impulse.size:
            _push(position[self.pushed], velocity[self.pushed], lever, impulse, self.rebound)
        else:
            position[self.pushed] -= self.rebound.T @ lever.T
            velocity[self.pushed] -= self.rebound.T @ impulse.T
        return position, velocity, ok


def _span(matrix: np.ndarray) -> slice:
    """The columns from the first to the last that is not all zero."""
    used = np.flatnonzero(matrix.any(axis=0))
    return slice(used[0], used[-1] + 1) if used.size else slice(0, 0)


@njit(cache=True, nogil=True)
def _push(
    position: np.ndarray, velocity: np.ndarray, lever: np.ndarray, impulse: np.ndarray, rebound: np.ndarray
) -> None:
    shift, turn = np.empty(rebound.shape[1]), np.empty(rebound.shape[1])
    for particle in range(len(impulse)):
        hits = np.flatnonzero(impulse[particle])
        if len(hits) == 0:
            continue
        shift[:], turn[:] = 0.0, 0.0
        for constraint in hits:
            arm, strength, row = (
                lever[particle, constraint],
                impulse[particle, constraint],
                rebound[constraint],
            )
            for i in range(len(row)):
                shift[i] += arm * row[i]
                turn[i] += strength * row[i]
        for i in range(len(shift)):
            position[i, particle] -= shift[i]
            velocity[i, particle] -= turn[i]


@njit(cache=True, nogil=True, error_model="numpy")
def _reflect(
    slacks: np.ndarray, approaches: np.ndarray, duration: np.ndarray, gram: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """`ok`; the reflections' strengths `[n, m]`, and those times the time left; and their number."""
    constraints, count = slacks.shape
    ok, hits = np.ones(count, dtype=np.bool_), 0
    impulse, lever = np.zeros((count, constraints)), np.zeros((count, constraints))
    slack, approach, inverse_time = np.empty(constraints), np.empty(constraints), np.empty(constraints)
    bits = inverse_time.view(np.int64)
    for particle in range(count if constraints else 0):
        check = 0.0
        for i in range(constraints):
            slack[i], approach[i] = slacks[i, particle], approaches[i, particle]
            check += slack[i] + approach[i]
        left, step, strength, hit = duration[particle], 0.0, 0.0, 0
        ok[particle] = False
        if not np.isfinite(check):
            continue
        for _ in range(200 + 20 * constraints):
            coupling = gram[hit]
            for constraint in range(constraints):
                gap = max(slack[constraint] - step * approach[constraint], 1e-100)
                speed = approach[constraint] - strength * coupling[constraint]
                slack[constraint], approach[constraint], inverse_time[constraint] = gap, speed, speed / gap
            # Positive floats sort like their bits, and an integer maximum vectorises where argmax does not.
            first = 0
            for constraint in range(constraints):
                first = max(first, (bits[constraint] & ~INDEX_BITS) | constraint)
            hit = first & INDEX_BITS
            if approach[hit] * left <= slack[hit]:
                ok[particle] = True
                break
            step = slack[hit] / approach[hit]
            left -= step
            strength = 2 * approach[hit] / gram[hit, hit]
            hits += impulse[particle, hit] == 0
            impulse[particle, hit] += strength
            lever[particle, hit] += strength * left
    return ok, impulse, lever, hits
