"""What a draw does at and near its reference state: stability, elasticities and control."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import STATE
from enzemble.lanes.derivatives import sparse_jacobian
from enzemble.lanes.graph import Node
from enzemble.lanes.program import Program
from enzemble.simulate.balances import Balances
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.stability import Stability


class Sensitivities(NamedTuple):
    """Derivatives by logarithms, with draws first. Causes are the enzymes, then the unbalanced metabolites."""

    flux: np.ndarray  # [draw, reaction, cause]: d ln(flux); NaN where the flux is zero
    concentration: np.ndarray  # [draw, balanced, cause]: d ln(concentration)


class ReferenceState:
    """Methods take the parameters' `values[parameter, draw]`."""

    def __init__(self, kinetics: Kinetics) -> None:
        self.kinetics, self.balances = kinetics, Balances(kinetics)

    @property
    def uses(self) -> set[Node]:
        """The parameters that stability depends on."""
        return self._stability[1].uses | (self._margin.uses if self._margin else set())

    def is_stable(self, values: np.ndarray, wanted: np.ndarray | None = None) -> np.ndarray:
        """False also for the draws that are not `wanted`, or whose known rates break a claim on the reference."""
        outcomes = np.full((1, values.shape[1]), Outcome.SOLVED, np.int8)
        if wanted is not None:
            outcomes[0, ~wanted] = Outcome.SKIPPED
        if self._margin:
            outcomes[0, ~(self._margin(values)[0] > 0)] = Outcome.SKIPPED
        if self.kinetics.model.steady:
            stability, program = self._stability
            results, count = _at_reference(program, values, len(self.balances.free)), len(stability.constants)
            stability.test(results[:count], results[None, count:], outcomes)
        return outcomes[0] == Outcome.SOLVED

    @property
    def influences(self) -> tuple[np.ndarray, np.ndarray]:
        """The reactions and metabolites, by index, of the elasticities that can differ from zero."""
        return self._elasticities[0]

    def elasticities(self, values: np.ndarray) -> np.ndarray:
        """`[influence, draw]`: d ln(rate) / d ln(metabolite), or NaN where the flux is zero."""
        flux, _, slopes = self._linearised(values)
        return slopes / np.where(flux == 0, np.nan, flux)[self.influences[0]]

    def sensitivities(self, values: np.ndarray) -> Sensitivities:
        """Control and response coefficients, with every conserved total held."""
        model, balances = self.kinetics.model, self.balances
        flux, masses, entries = self._linearised(values)
        slopes = np.zeros((values.shape[1], len(model.reactions), len(model.metabolites)))
        slopes[:, *self.influences] = entries.T
        is_free = np.array([metabolite.balanced for metabolite in model.metabolites])
        uses = np.array([[r.enzyme == enzyme for enzyme in model.enzymes] for r in model.reactions])
        direct = np.concatenate([flux.T[:, :, None] * uses, slopes[:, :, ~is_free]], axis=2)
        matrix, push = -balances.stoichiometry @ slopes[:, :, is_free], balances.stoichiometry @ direct
        for i, pool in balances.pool_of.items():
            matrix[:, i], push[:, i] = pool * masses.T, 0.0
        # A metabolite whose enzymes are all absent stays where it is.
        idle = np.nonzero(~matrix.any(axis=2))
        matrix[idle[0], idle[1], idle[1]] = 1.0
        concentration = np.linalg.solve(matrix, push)
        change = direct + slopes[:, :, is_free] @ concentration
        return Sensitivities(change / np.where(flux == 0, np.nan, flux).T[:, :, None], concentration)

    def _linearised(self, values: np.ndarray) -> list[np.ndarray]:
        model = self.kinetics.model
        results = _at_reference(self._elasticities[1], values, len(model.metabolites))
        return np.split(results, np.cumsum([len(model.reactions), len(model.balanced)]))

    @cached_property
    def _margin(self) -> Program | None:
        margin = self.kinetics.reference.margin
        return Program([margin], self.kinetics.parameters.nodes) if isinstance(margin, Node) else None

    @cached_property
    def _stability(self) -> tuple[Stability, Program]:
        x = self.kinetics.graph.inputs(len(self.balances.free), STATE)
        slopes = self.balances.jacobian(sparse_jacobian(self.balances.rates(x, {}), x))
        stability = Stability(self.balances, slopes)
        entries = [slope for row in slopes for slope in row.values()]
        return stability, Program([*stability.constants, *entries], self.kinetics.parameters.nodes, x)

    @cached_property
    def _elasticities(self) -> tuple[tuple[np.ndarray, np.ndarray], Program]:
        kinetics = self.kinetics
        x = kinetics.graph.inputs(len(kinetics.concentration), STATE)
        rates = kinetics.rates(dict(zip(kinetics.concentration, x, strict=True)))
        rows = [dict(sorted(row.items())) for row in sparse_jacobian(list(rates.values()), x)]
        reactions, metabolites = (
            np.array([(j, k) for j, row in enumerate(rows) for k in row], int).reshape(-1, 2).T
        )
        results = [*kinetics.flux.values(), *self.balances.masses, *(s for row in rows for s in row.values())]
        return (reactions, metabolites), Program(results, kinetics.parameters.nodes, x)


def _at_reference(program: Program, values: np.ndarray, metabolites: int) -> np.ndarray:
    return program.run(values, np.ones((1, metabolites, values.shape[1])))[0][0]
