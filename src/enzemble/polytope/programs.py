"""Linear programs, solved by HiGHS. SciPy's optimisers are slow to import, so callers import this late."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import OptimizeResult, linprog
from scipy.sparse import csc_array

if TYPE_CHECKING:
    from enzemble.polytope.constraints import System

# Tighter than HiGHS's 1e-7, which would overlook the margin by which energies oppose fluxes.
TOLERANCES = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def minimise(cost: np.ndarray, bounds: object = (None, None), **constraints: object) -> OptimizeResult:
    """A vertex solution of `scipy.optimize.linprog`; variables are free unless `bounds` say otherwise."""
    return linprog(cost, bounds=bounds, method="highs-ds", options=TOLERANCES, **constraints)


def unit_of(bounds: np.ndarray) -> float:
    """The unit in which to solve for such bounds: HiGHS's tolerances are absolute, and fluxes may be tiny."""
    return min(np.abs(bounds[np.isfinite(bounds)]).max(initial=0), 1.0) or 1.0


def deepest_point(constraints: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The point farthest inside, its depth (at most 1; negative if outside), and the constraints that set it."""
    size = np.linalg.norm(constraints, axis=1)
    count = constraints.shape[1]
    found = minimise(
        np.r_[np.zeros(count), -1.0],
        [(None, None)] * count + [(None, 1.0)],
        A_ub=np.c_[constraints / size[:, None], np.ones(len(constraints))],
        b_ub=limits / size,
    )
    return found.x[:-1], found.x[-1], np.flatnonzero(found.ineqlin.marginals < -1e-9)


def escape(constraints: np.ndarray) -> np.ndarray | None:
    """A direction that leaves some constraint behind and meets none, if there is one."""
    normals = constraints / np.linalg.norm(constraints, axis=1)[:, None]
    found = minimise(normals.sum(axis=0), (-1, 1), A_ub=normals, b_ub=np.zeros(len(constraints)))
    return found.x if found.fun < -1e-7 else None


def is_feasible(system: "System") -> bool:
    return _optimiser(system)(np.zeros(len(system.low))) is not None


def extremes(system: "System", wanted: np.ndarray) -> np.ndarray:
    """The least and greatest value `[n, 2]` of the `wanted` variables; the others keep their bounds."""
    optimum = _optimiser(system)
    ends = np.c_[system.low, system.high]
    unsettled = np.c_[wanted, wanted]

    def settle(point: np.ndarray) -> int:
        reached = unsettled & np.isclose(point[:, None], ends, rtol=1e-9, atol=0)
        unsettled[reached] = False
        return reached.sum()

    # Most bounds can be reached, and a vertex proves that of many at once.
    rng = np.random.default_rng(0)
    while (point := optimum((unsettled & np.isfinite(ends)) * rng.random(ends.shape) @ [1, -1])) is not None:
        if settle(point) < 2:
            break
    for variable, side in np.argwhere(unsettled):
        if unsettled[variable, side]:
            cost = np.zeros(len(ends))
            cost[variable] = 1 - 2 * side
            if (point := optimum(cost)) is not None:
                settle(point)
                ends[variable, side] = point[variable]
    return ends


def _optimiser(system: "System") -> Callable[[np.ndarray], np.ndarray | None]:
    equations, zeros = csc_array(system.equations), np.zeros(len(system.equations))
    bounds = np.c_[system.low, system.high]
    unit = unit_of(bounds)

    def optimum(cost: np.ndarray) -> np.ndarray | None:
        found = minimise(cost, bounds / unit, A_eq=equations, b_eq=zeros)
        return found.x * unit if found.success else None

    return optimum
