"""What a draw does at and near its reference state: stability, elasticities and control (Reder 1988)."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import STATE
from enzemble.kinetics.state import Slot
from enzemble.lanes.derivatives import sparse_jacobian
from enzemble.lanes.graph import Node
from enzemble.lanes.program import Program
from enzemble.model.measurements import REFERENCE
from enzemble.simulate.balances import ABSENT, Balances
from enzemble.simulate.conditions import STEADY, Condition, Experiment
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.simulator import Simulator
from enzemble.simulate.stability import Stability
from enzemble.simulate.steady import DRY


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
        return (self._stability[1].uses if self.kinetics.model.has_reference else set()) | (
            self._margin.uses if self._margin else set()
        )

    def is_stable(self, values: np.ndarray, wanted: np.ndarray | None = None) -> np.ndarray:
        """False also for the draws that are not `wanted`, or that break a claim on the reference or a parameter."""
        outcomes = np.full((1, values.shape[1]), Outcome.SOLVED, np.int8)
        if wanted is not None:
            outcomes[0, ~wanted] = Outcome.SKIPPED
        if self._margin:
            outcomes[0, ~(self._margin(values) > 0).all(axis=0)] = Outcome.SKIPPED
        if self.kinetics.model.steady and self.kinetics.model.has_reference:
            stability, program = self._stability
            results, count = (
                _at(program, values, self._levels(self.balances.free, values)),
                len(stability.constants),
            )
            stability.test(results[:count], results[None, count:], outcomes)
        return outcomes[0] == Outcome.SOLVED

    @property
    def influences(self) -> tuple[np.ndarray, np.ndarray]:
        """The reactions and metabolites, by index, of the elasticities that can differ from zero."""
        return self._elasticities[0]

    def elasticities(self, values: np.ndarray) -> np.ndarray:
        """`[influence, draw]`: d ln(rate) / d ln(metabolite), or NaN where the flux is zero."""
        x, flux, _, slopes = self._linearised(values)
        return slopes * x[self.influences[1]] / np.where(flux == 0, np.nan, flux)[self.influences[0]]

    def sensitivities(self, values: np.ndarray) -> Sensitivities:
        """Control and response coefficients, with every conserved total held."""
        model, balances = self.kinetics.model, self.balances
        x, flux, masses, entries = self._linearised(values)
        is_solved = np.isfinite(flux.sum(axis=0) + entries.sum(axis=0))
        slopes = np.zeros((values.shape[1], len(model.reactions), len(model.metabolites)))
        slopes[:, *self.influences] = np.where(is_solved, entries, 0.0).T
        is_free = np.isin(list(model.metabolite_index), model.balanced)
        uses = np.array([[r.enzyme == enzyme for enzyme in model.enzymes] for r in model.reactions])
        direct = np.concatenate(
            [flux.T[:, :, None] * uses, slopes[:, :, ~is_free] * x[~is_free].T[:, None]], axis=2
        )
        stoichiometry, diagonal = model.balances(model.balanced), np.arange(len(model.balanced))
        matrix, push = -stoichiometry @ slopes[:, :, is_free], stoichiometry @ direct
        if model.growth:  # dilutes any change
            matrix[:, diagonal, diagonal] += (flux[model.reaction_index[model.growth.id]] * masses).T
        for i, pool in balances.pool_of.items():
            matrix[:, i], push[:, i] = pool * masses.T, 0.0
        # A metabolite whose enzymes are all absent stays where it is.
        idle = np.nonzero(~matrix.any(axis=2))
        matrix[idle[0], idle[1], idle[1]] = 1.0
        is_solved &= np.linalg.slogdet(matrix)[0] != 0
        matrix[~is_solved], push[~is_solved] = np.eye(len(diagonal)), np.nan
        change = np.linalg.solve(matrix, push)
        by_flux, by_level = (np.where(part == 0, np.nan, part).T[:, :, None] for part in (flux, x[is_free]))
        return Sensitivities((direct + slopes[:, :, is_free] @ change) / by_flux, change / by_level)

    def _levels(self, names: Sequence[str], values: np.ndarray) -> np.ndarray:
        is_present = [name not in self.kinetics.reference.level for name in names]
        return np.outer(is_present, np.ones(values.shape[1]))

    def _linearised(self, values: np.ndarray) -> list[np.ndarray]:
        """x, the fluxes, the masses and d rate / dx. A model without a reference is taken at its steady state."""
        kinetics, model = self.kinetics, self.kinetics.model
        if model.has_reference:
            x = self._levels(list(model.metabolite_index), values)
        else:
            x = self._settling.solve(values, values[:0]).outputs[0] / kinetics.evaluate(
                [*kinetics.concentration.values()], values
            )
            x[np.abs(x) < DRY] = 0.0
        results = _at(self._elasticities[1], values, x)
        results[: len(model.reactions)][np.abs(results[: len(model.reactions)]) < DRY] = 0.0
        return [x, *np.split(results, np.cumsum([len(model.reactions), len(model.balanced)]))]

    @cached_property
    def _settling(self) -> Simulator:
        model = self.kinetics.model
        times = np.array([STEADY if model.steady and not model.events else 0.0])
        outputs = [Slot("concentration", name, False) for name in model.metabolite_index]
        return Simulator(self.kinetics, [Experiment(Condition(REFERENCE), times)], outputs)

    @cached_property
    def _margin(self) -> Program | None:
        margins = [
            own
            for own in (self.kinetics.reference.margin, *self.kinetics.parameters.margins)
            if isinstance(own, Node)
        ]
        return Program(margins, self.kinetics.parameters.nodes) if margins else None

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
        fluxes = kinetics.flux if kinetics.model.has_reference else rates
        results = [*fluxes.values(), *self.balances.masses, *(s for row in rows for s in row.values())]
        return (reactions, metabolites), Program(results, kinetics.parameters.nodes, x)


def _at(program: Program, values: np.ndarray, x: np.ndarray) -> np.ndarray:
    return program.run(values, np.maximum(x, ABSENT, where=x >= 0, out=x.copy())[None])[0][0]
