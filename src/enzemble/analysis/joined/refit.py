"""Which rate law is at fault, if any, judged apart from the ensemble's fit.

A fit bends sound laws to make up for a faulty one, so the worst misfit may be a neighbour's. Here every law is
fitted again from its prior, to the measured slopes at the measured concentrations, where no fault can travel along
a trajectory. Then one reaction at a time is excused, so that its gaps may be large, and the draws are reweighted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from enzemble.analysis.joined.check import TOLERANCE, Blame, Misfit, simpson
from enzemble.analysis.posterior import Posterior, Weighed
from enzemble.analysis.results import silent
from enzemble.analysis.starts import first_population
from enzemble.inference.smc import temper
from enzemble.inference.workers import Workers
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import DRAW, STATE
from enzemble.lanes.derivatives import pull_back
from enzemble.lanes.graph import frontier
from enzemble.lanes.program import Program

FREEDOM = 10.0  # of Student's law, since a smooth curve can miss a sudden turn
EXCUSE = 3.0  # the scale of the excused gap's Cauchy law, in standard deviations
OVERLAP = 2.0  # neighbouring intervals of a smooth curve share their readings
CHANCE, CHANCE_SD = 0.2, 0.28  # what an excuse then gains in an interval whose gap is a standard normal
PARTICLES = 256


class _Intervals(NamedTuple):
    """One condition's balances, in units of their errors: `sides[interval, row]` should be `design @ rates`.

    The rates are `[time, reaction]`, flattened. `columns[interval, row, reaction]` are unit vectors, or zero.
    """

    sides: np.ndarray
    design: sparse.csr_array
    columns: np.ndarray

    @classmethod
    def of(cls, misfit: Misfit, is_fixed: np.ndarray) -> "_Intervals":
        weights = simpson([(i, i + 1) for i in np.flatnonzero(misfit.usable).tolist()], len(misfit.times))
        residuals = np.einsum("wt,rtd->wrd", weights, misfit.residuals)
        rates = weights @ misfit.rates.mean(axis=2).T
        slack = misfit.matrix * TOLERANCE * rates[:, None]
        covariance = np.array([np.atleast_2d(np.cov(part)) for part in residuals]) + slack @ slack.swapaxes(
            1, 2
        )
        variances = np.einsum("wrr->wr", covariance)
        variances += 1e-9 * variances + (1e-6 * np.abs(rates).max()) ** 2 + 1e-300
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        sides = residuals.mean(axis=2) + (rates * ~is_fixed) @ misfit.matrix.T
        columns = whiten @ misfit.matrix
        levels = sparse.diags_array((misfit.levels.T * ~is_fixed).ravel())
        design = (
            sparse.vstack([sparse.kron(w[None], c) for w, c in zip(weights, columns, strict=True)]) @ levels
        )
        lengths = np.linalg.norm(columns, axis=1, keepdims=True)
        return cls(np.einsum("wrs,ws->wr", whiten, sides), design, columns / (lengths + 1e-300))


class Slopes:
    """The measured slopes and fluxes, as a term of the likelihood."""

    def __init__(self, kinetics: Kinetics, metabolites: Sequence[str], misfits: Sequence[Misfit]) -> None:
        self.labels: list[str] = []
        self.tests: list[str] = []
        is_fixed = np.array([reaction.is_fixed for reaction in kinetics.model.reactions])
        parts = [_Intervals.of(misfit, is_fixed) for misfit in misfits]
        self._x = np.concatenate([misfit.x for misfit in misfits])[:, :, None]
        self._sides = np.concatenate([part.sides.ravel() for part in parts])[:, None]
        self._design = sparse.block_diag([part.design for part in parts], "csr")
        self._columns = np.concatenate([part.columns.reshape(-1, len(is_fixed)) for part in parts])
        self._rows = np.concatenate([np.full(len(part.sides), part.sides.shape[1]) for part in parts])
        self._firsts, self._powers = np.cumsum(self._rows) - self._rows, (FREEDOM + self._rows - 1) / OVERLAP
        self.intervals = np.add.reduceat(self._columns**2, self._firsts).sum(
            axis=0
        )  # that show each reaction

        graph, parameters = kinetics.graph, kinetics.parameters.nodes
        x = graph.inputs(len(metabolites), STATE)
        rates = list(kinetics.rates(dict(zip(metabolites, x, strict=True))).values())
        constants = frontier(rates, DRAW)
        weights, sums = graph.inputs(len(rates), STATE), graph.inputs(len(constants), STATE)
        self._prepare, self._rates = Program(constants, parameters), Program(rates, constants, x)
        self._adjoint = Program(
            pull_back(zip(rates, weights, strict=True), constants), constants, [*x, *weights]
        )
        self._backwards = Program(
            pull_back(zip(constants, sums, strict=True), parameters), [*parameters, *sums]
        )
        self.uses, self.state_size, self.cost = (
            self._prepare.uses,
            0,
            4.0 * len(self._x) * len(self._rates.tape),
        )

    def excused(self, values: np.ndarray) -> np.ndarray:
        """`[reaction, draw]`: the log likelihood if that reaction's gaps follow Cauchy's law, but for a constant."""
        misses = self._misses(self._prepare(values), np.repeat(self._x, values.shape[1], axis=2))
        squares, logs = np.add.reduceat(misses * misses, self._firsts), []
        for column in self._columns.T:
            gaps = np.add.reduceat(column[:, None] * misses, self._firsts) ** 2
            logs.append(self._student(squares - gaps) - np.log1p(gaps / EXCUSE**2).sum(axis=0) / OVERLAP)
        return np.array(logs)

    def score(self, values: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> Weighed:
        return self._weigh(self._prepare(values), np.repeat(self._x, len(wanted), axis=2))[0]

    def follow(
        self, values: np.ndarray, own: np.ndarray, state: np.ndarray, wanted: np.ndarray
    ) -> tuple[Weighed, np.ndarray, np.ndarray]:
        constants, x = self._prepare(values), np.repeat(self._x, len(wanted), axis=2)
        weighed, pulls = self._weigh(constants, x)
        weights = (self._design.T @ pulls).reshape(len(x), -1, len(wanted))
        sums = self._adjoint.run(constants, np.concatenate([x, weights], axis=1), len(constants))[1]
        return weighed, self._backwards(np.concatenate([values, sums])), own

    def _misses(self, constants: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self._sides - self._design @ self._rates.run(constants, x)[0].reshape(-1, x.shape[2])

    def _student(self, squares: np.ndarray) -> np.ndarray:
        return -0.5 * self._powers @ np.log1p(squares / FREEDOM)

    def _weigh(self, constants: np.ndarray, x: np.ndarray) -> tuple[Weighed, np.ndarray]:
        """With the gradient by the modelled sides."""
        misses = self._misses(constants, x)
        squares, nothing = np.add.reduceat(misses * misses, self._firsts), misses[:0]
        pulls = misses * (self._powers[:, None] / (FREEDOM + squares)).repeat(self._rows, axis=0)
        return Weighed(self._student(squares), nothing, nothing.astype(np.int8), nothing), pulls


def blame(
    kinetics: Kinetics, metabolites: Sequence[str], misfits: Sequence[Misfit], seed: int, workers: Workers
) -> Blame:
    slopes = Slopes(kinetics, metabolites, misfits)
    target = Posterior(kinetics, [slopes])
    start = first_population(target, PARTICLES, seed, workers, silent, None)[1]
    particles = temper(target, start, seed, workers, lambda _: None, None).particles
    logs = slopes.excused(target.values(particles.position)) - particles.tempered
    gains, count = logsumexp(logs, axis=1, b=1 / PARTICLES), np.maximum(slopes.intervals, 1)
    return Blame(gains, (gains - CHANCE * count) / (CHANCE_SD * np.sqrt(count)))
