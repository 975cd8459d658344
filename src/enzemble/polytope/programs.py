"""Linear programs, solved by the simplex method of HiGHS (Huangfu & Hall 2018)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import highspy
import numpy as np

from enzemble.polytope.system import System

OPTIONS: dict[str, bool | str | float] = {
    "output_flag": False,
    "solver": "simplex",
    # Tighter than HiGHS's 1e-7, which would overlook the small margin that stands for a strict inequality.
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}
PRIMAL_SIMPLEX = 4
Ends = tuple[Any, Any]  # the lower and the upper, each a number or an array
FREE: Ends = (-np.inf, np.inf)


class Vertex(NamedTuple):
    """An optimal point, and the Lagrange multiplier of each row."""

    x: np.ndarray
    multipliers: np.ndarray


class LinearProgram:
    """`matrix @ x` within `rows`, and x within `bounds`. Each solve starts from the basis of the last.

    The matrix is a NumPy array or one of SciPy's sparse arrays.
    """

    def __init__(self, matrix: Any, rows: Ends, bounds: Ends = FREE) -> None:
        (height, width), self._solver = matrix.shape, highspy.Highs()
        for option in OPTIONS.items():
            self._solver.setOptionValue(*option)
        entries = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
        row, column = entries.nonzero()
        self._solver.addVars(width, *(np.full(width, end, dtype=float) for end in bounds))
        self._solver.addRows(
            height,
            np.full(height, rows[0], dtype=float),
            np.full(height, rows[1], dtype=float),
            len(row),
            np.searchsorted(row, np.arange(height)).astype(np.int32),
            column.astype(np.int32),
            np.asarray(entries[row, column] if len(row) else [], dtype=float),
        )

    def minimise(self, cost: np.ndarray) -> Vertex | None:
        """None if the program is infeasible or unbounded."""
        solver = self._solver
        solver.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), np.asarray(cost, dtype=float))
        solver.run()
        if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        # A new cost leaves this basis feasible.
        solver.setOptionValue("simplex_strategy", PRIMAL_SIMPLEX)
        solution = solver.getSolution()
        return Vertex(np.array(solution.col_value), np.array(solution.row_dual))


def unit_of(bounds: np.ndarray) -> float:
    """The unit in which to solve for such bounds: HiGHS's tolerances are absolute, and bounds may be tiny."""
    return min(np.abs(bounds[np.isfinite(bounds)]).max(initial=0), 1.0) or 1.0


def deepest_point(constraints: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The Chebyshev centre, its depth (at most 1; negative if outside), and the active constraints."""
    size = np.linalg.norm(constraints, axis=1)
    count = constraints.shape[1]
    matrix, highest = (
        np.c_[constraints / size[:, None], np.ones(len(size))],
        np.r_[np.full(count, np.inf), 1.0],
    )
    found = LinearProgram(matrix, (-np.inf, limits / size), (-np.inf, highest)).minimise(
        np.r_[np.zeros(count), -1.0]
    )
    assert found is not None
    return found.x[:-1], found.x[-1], np.flatnonzero(found.multipliers < -1e-9)


def escape(constraints: np.ndarray) -> np.ndarray | None:
    """A direction of recession that is not parallel to every constraint, if there is one."""
    normals = constraints / np.linalg.norm(constraints, axis=1)[:, None]
    found = LinearProgram(normals, (-np.inf, 0), (-1, 1)).minimise(cost := normals.sum(axis=0))
    return found.x if found and cost @ found.x < -1e-7 else None


def is_feasible(system: System) -> bool:
    return _optimiser(system)(np.zeros(len(system.low))) is not None


def extremes(system: System, wanted: np.ndarray) -> np.ndarray:
    """The least and greatest value `[n, 2]` of the `wanted` variables; the others keep their bounds."""
    optimum = _optimiser(system)
    ends = np.c_[system.low, system.high]
    unproven = np.c_[wanted, wanted]

    def prove(point: np.ndarray) -> int:
        reached = unproven & np.isclose(point[:, None], ends, rtol=1e-9, atol=0)
        unproven[reached] = False
        return reached.sum()

    # Most bounds can be reached, and a vertex proves that of many at once.
    rng = np.random.default_rng(0)
    while (point := optimum((unproven & np.isfinite(ends)) * rng.random(ends.shape) @ [1, -1])) is not None:
        if prove(point) < 2:
            break
    for variable, side in np.argwhere(unproven):
        if unproven[variable, side]:
            cost = np.zeros(len(ends))
            cost[variable] = 1 - 2 * side
            if (point := optimum(cost)) is not None:
                prove(point)
                ends[variable, side] = point[variable]
    return ends


def _optimiser(system: System) -> Callable[[np.ndarray], np.ndarray | None]:
    unit = unit_of(np.r_[system.low, system.high])
    program = LinearProgram(system.equations, (0, 0), (system.low / unit, system.high / unit))

    def optimum(cost: np.ndarray) -> np.ndarray | None:
        found = program.minimise(cost)
        return found.x * unit if found else None

    return optimum
