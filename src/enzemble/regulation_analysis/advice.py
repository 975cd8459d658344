"""Which one further measurement would determine the most rates."""

from collections.abc import Collection, Iterator

import numpy as np

from enzemble.regulation_analysis.culture import CELLS
from enzemble.regulation_analysis.equations import RateBalances, Row, row_matrix
from enzemble.regulation_analysis.observations import Key
from enzemble.regulation_analysis.rates import Solver

DIRECTIONS = 24  # random ones, which keep linear dependence and bound the cost for large networks


def next_measurements(
    solver: Solver, equations: RateBalances, known: Collection[Key]
) -> list[tuple[Key, list[str]]]:
    """Measurements with the reactions that each would resolve, best first; at a tie, concentrations are easier."""
    freedom = equations.freedom @ np.random.default_rng(0).standard_normal((len(equations.free), DIRECTIONS))
    open_ = np.flatnonzero(equations.freedom.any(axis=1))
    names = np.array([solver.model.reactions[i].id for i in open_], object)
    unit = freedom[open_] / np.linalg.norm(freedom[open_], axis=1, keepdims=True)
    found = []
    for key, rows in _candidates(solver, equations, known, names.tolist()):
        matrix = row_matrix(solver.model, rows)
        used = np.flatnonzero(matrix.any(axis=0))
        _, sizes, directions = np.linalg.svd(matrix[:, used] @ freedom[used], full_matrices=False)
        explained = ((unit @ directions[sizes > 1e-8].T) ** 2).sum(axis=1)
        if resolved := names[explained > 1 - 1e-10].tolist():
            found.append((key, resolved))
    return sorted(found, key=lambda item: -len(item[1]))


def _candidates(
    solver: Solver, equations: RateBalances, known: Collection[Key], undetermined: list[str]
) -> Iterator[tuple[Key, list[Row]]]:
    if not undetermined:
        return
    lacking = {
        reaction: [name for name in names if ("concentration", name) not in known]
        for reaction, names in solver.laws.needs.items()
    }
    present = set(equations.rows)
    for metabolite in solver.model.metabolites:
        name = metabolite.id
        rows = [("law", reaction) for reaction, names in lacking.items() if names == [name]]
        rows += [("balance", name)] * (name in solver.model.balanced and ("balance", name) not in present)
        rows += [("vessel", name)] * (name in solver.model.medium and CELLS in known)
        if rows and ("concentration", name) not in known:
            yield ("concentration", name), rows
    if CELLS not in known:
        rows = [("vessel", name) for name in solver.model.medium if ("concentration", name) in known]
        if rows := rows + ([("growth", solver.model.growth.id)] if solver.model.growth else []):
            yield CELLS, rows
    for reaction in undetermined:
        yield ("flux", reaction), [("flux", reaction)]
