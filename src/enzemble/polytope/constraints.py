"""From bounds, linear relations and measurements on variables to a polytope in standardised coordinates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from enzemble.polytope.elimination import CANCELLED, independent_blocks, null_space, product
from enzemble.polytope.polytope import Affine, Polytope, box, join, reach
from enzemble.polytope.programs import deepest_point, escape
from enzemble.polytope.rounding import THIN, analytic_centre, interval_shape, standardise
from enzemble.polytope.system import Marginal, System


class Infeasible(ValueError):
    """No values meet the constraints."""


class Unbounded(ValueError):
    """The density has no finite mass: the variables can run along any of `directions[k, n]` for ever."""

    def __init__(self, directions: np.ndarray) -> None:
        super().__init__(directions)
        self.directions = directions


class _Flat(Exception):
    """Every point lies on these `constraints`, so they are really equations."""

    def __init__(self, constraints: np.ndarray) -> None:
        self.constraints = constraints


def constrain(
    variables: Sequence[Marginal], rows: np.ndarray, values: Sequence[Marginal]
) -> tuple[Polytope, Affine]:
    """The law of `variables` x given that `rows[k, n] @ x` are `values`, and the map from it to x.

    An exact value is an equation, a range an inequality, and a normal a measurement; an unbounded
    range says nothing. Raises `Infeasible` or `Unbounded`.
    """
    polytope, affine = solve(System.of(np.hstack([rows, -np.eye(len(values))]), [*variables, *values]))
    return polytope, affine[: len(variables)]


def solve(system: System) -> tuple[Polytope, Affine]:
    """The law of a system's variables, and the map from its coordinates to them."""
    if np.any(system.low > system.high):
        raise Infeasible
    offset, basis = _free_coordinates(system)
    constraints, limits, variable, bound = _constraints(system, offset, basis)
    seen = (measured := system.whitened(basis)).any(axis=1)
    measured, targets = measured[seen], system.whitened(system.mean - offset)[seen]

    parts, matrices = [], [np.zeros((len(offset), 0))]
    escapes: list[np.ndarray] = []
    active: list[int] = []
    for block in independent_blocks(np.vstack([constraints, measured])):
        near, informed = np.flatnonzero(constraints[:, block].any(axis=1)), measured[:, block].any(axis=1)
        own = constraints[np.ix_(near, block)]
        shape = _round_interval if len(block) == 1 else _round_block
        try:
            origin, axes, precision = shape(
                own, limits[near], measured[np.ix_(informed, block)], targets[informed]
            )
        except _Flat as flat:
            active.extend(near[flat.constraints])
        except Unbounded as unbounded:
            escapes.extend(product(basis[:, block], unbounded.directions.T).T)
        else:
            size = np.linalg.norm(normals := own @ axes, axis=1)
            parts.append(Polytope(normals / size[:, None], (limits[near] - own @ origin) / size, precision))
            matrices.append(basis[:, block] @ axes)
            offset = offset + basis[:, block] @ origin
    if active:
        low, high = system.low.copy(), system.high.copy()
        low[variable[active]] = high[variable[active]] = bound[active]
        return solve(replace(system, low=low, high=high))
    if escapes:
        raise Unbounded(np.array(escapes))
    return join(parts), Affine(offset, np.hstack(matrices))


def _free_coordinates(system: System) -> tuple[np.ndarray, np.ndarray]:
    """`(offset, basis)` such that every `offset + basis @ u` meets the equations and the exact values."""
    basis, free = system.null_space()
    low, high, width = system.low[free], system.high[free], system.width[free]
    middle = np.clip(system.mean[free], low, high)
    ranged = np.isfinite(high - low) & np.isinf(system.sd[free])
    middle[ranged] = (low[ranged] + high[ranged]) / 2
    offset = product(basis, middle)
    typical = np.abs(offset).max(initial=0) or 1.0
    allowance = 10 * CANCELLED * (np.abs(basis) @ np.abs(middle))
    basis = (basis * np.where(np.isfinite(width), width, typical))[:, width > 0]
    stray = np.maximum(system.low - offset, offset - system.high) > allowance
    if np.any(stray & ~basis.any(axis=1)):
        raise Infeasible
    return offset, basis


def _constraints(system: System, offset: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, ...]:
    """The constraints and limits in u that others do not plainly imply, and the variable and bound of each."""
    bounds = np.array([system.low, system.high])
    upper, variable = np.nonzero(np.isfinite(bounds) & basis.any(axis=1))
    bound = bounds[upper, variable]
    scale = (2 * upper - 1) / np.abs(basis[variable]).max(axis=1, initial=0)
    constraints, limits = basis[variable] * scale[:, None], (bound - offset[variable]) * scale
    tightest = {(constraints[i].round(12) + 0.0).tobytes(): i for i in np.argsort(-limits)}
    kept = np.array(sorted(tightest.values()), dtype=int)
    single = np.count_nonzero(constraints[kept], axis=1) == 1
    kept = kept[single | (reach(constraints[kept], *box(constraints, limits)) > limits[kept])]
    return constraints[kept], limits[kept], variable[kept], bound[kept]


def _round_interval(
    constraints: np.ndarray, limits: np.ndarray, measured: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    (low,), (high,) = box(constraints, limits)
    precision = np.sum(measured**2)
    if high - low < -2 * THIN:
        raise Infeasible
    if high - low < 4 * THIN:
        raise _Flat(np.array([0]))
    if not precision and np.isinf(high - low):
        raise Unbounded(np.ones((1, 1)))
    mean = targets @ measured[:, 0] / precision if precision else (low + high) / 2
    spread = interval_shape(low, high, mean, precision)[1]
    return np.array([mean]), np.array([[spread]]), np.array([precision * spread**2])


def _round_block(
    constraints: np.ndarray, limits: np.ndarray, measured: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    problem = constraints, limits, measured.T @ measured, measured.T @ targets
    if (lines := null_space(np.vstack([constraints, measured]))[0]).size:
        raise Unbounded(lines.T)
    centre = analytic_centre(*problem, np.zeros(constraints.shape[1]))
    if centre is None:
        start, depth, active = deepest_point(constraints, limits)
        if depth < -THIN:
            raise Infeasible
        if depth < 10 * THIN:
            raise _Flat(active)
        if (direction := escape(np.vstack([constraints, measured, -measured]))) is not None:
            raise Unbounded(direction[None])
        centre = analytic_centre(*problem, start)
        centre = start if centre is None else centre
    return standardise(constraints, limits, measured, targets, centre)
