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

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.joined.check import TOLERANCE, Blame, simpson, whitening
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import DRAW, STATE
from enzemble.lanes.derivatives import pull_back
from enzemble.lanes.graph import frontier
from enzemble.lanes.program import Program
from enzemble.model.model import Model
from enzemble.posterior.posterior import Evaluation, Posterior
from enzemble.posterior.starts import first_population
from enzemble.runs.results import silent
from enzemble.sampling.smc import temper
from enzemble.sampling.workers import Workers

FREEDOM = 10.0  # of Student's law, since a smooth curve can miss a sudden turn
EXCUSE = 3.0  # the scale of the excused gap's Cauchy law, in standard deviations
OVERLAP = 2.0  # neighbouring intervals of a smooth curve share their readings
CHANCE, CHANCE_SD = 0.2, 0.28  # what an excuse then gains in an interval whose gap is a standard normal
PARTICLES, MOST_DRAWS = 256, 512


class Curves(NamedTuple):
    """Draws of one condition: `sides[row, time]` should be `matrix @ (levels[reaction, time] · law(x[time]))`.

    Times and `usable` are as in `Misfit`.
    """

    usable: np.ndarray
    matrix: np.ndarray
    sides: np.ndarray
    x: np.ndarray
    levels: np.ndarray


class _Laws:
    """The rates `[time, reaction, draw]` at given `x[time, metabolite, draw]`, and their gradient."""

    def __init__(self, kinetics: Kinetics, metabolites: Sequence[str]) -> None:
        graph, parameters = kinetics.graph, kinetics.parameters.nodes
        x = graph.inputs(len(metabolites), STATE)
        rates = list(kinetics.rates(dict(zip(metabolites, x, strict=True))).values())
        constants = frontier(rates, DRAW)
        weights = graph.inputs(len(rates), STATE)
        by_constants = pull_back(zip(rates, weights, strict=True), constants)
        self.prepare, self.program = Program(constants, parameters), Program(rates, constants, x)
        self._adjoint = Program(by_constants, constants, [*x, *weights])
        self._backwards = kinetics.parameters.backwards(constants)

    def rates(self, constants: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.program.run(constants, np.broadcast_to(x, (*x.shape[:2], constants.shape[1])))[0]

    def gradient(
        self, values: np.ndarray, constants: np.ndarray, x: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        cases = np.concatenate([np.repeat(x, values.shape[1], axis=2), weights], axis=1)
        sums = self._adjoint.run(constants, cases, len(constants))[1]
        return self._backwards(np.concatenate([values, sums]))


class _Intervals(NamedTuple):
    """One condition's balances in units of their errors: `sides[interval, row]` should be `design @ rates`.

    The rates are the laws' at `x`, flattened. `columns[interval, row, reaction]` are unit vectors, or zero.
    """

    x: np.ndarray
    sides: np.ndarray
    design: sparse.csr_array
    columns: np.ndarray

    @classmethod
    def of(cls, curves: Curves, laws: _Laws, values: np.ndarray) -> "_Intervals":
        """The errors include what those of the concentrations do to the ensemble's laws, which have `values`.

        With any gentler laws, a reaction near equilibrium would be blamed for its noise.
        """
        usable, matrix, sides, drawn_x, drawn_levels = curves
        x, levels = (np.median(part, axis=2, keepdims=True) for part in (drawn_x, drawn_levels))
        constants = laws.prepare(values[:, : sides.shape[2]])
        central = levels.swapaxes(0, 1) * laws.rates(constants, x)
        changes = np.nan_to_num(drawn_levels.swapaxes(0, 1) * laws.rates(constants, drawn_x) - central)
        weights = simpson([(i, i + 1) for i in np.flatnonzero(usable).tolist()], len(x))
        noise = np.tensordot(weights, sides.swapaxes(0, 1) - matrix @ changes, 1)
        rates = weights @ np.nanmedian(central, axis=2)
        whiten = whitening(noise, matrix * TOLERANCE * rates[:, None], np.abs(rates).max())
        columns = whiten @ matrix
        design = sparse.vstack([sparse.kron(w[None], own) for w, own in zip(weights, columns, strict=True)])
        return cls(
            x,
            np.einsum("wrs,ws->wr", whiten, weights @ sides.mean(axis=2).T),
            design @ sparse.diags_array(levels[:, :, 0].T.ravel()),
            columns / (np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300),
        )


class _Slopes:
    """The measured slopes and fluxes, as a term of the likelihood. `intervals` count those that show a reaction."""

    def __init__(self, laws: _Laws, parts: Sequence[_Intervals]) -> None:
        self._laws, self._x = laws, np.concatenate([part.x for part in parts])
        self._sides = np.concatenate([part.sides.ravel() for part in parts])[:, None]
        self._design = sparse.block_diag([part.design for part in parts], "csr")
        self._columns = np.concatenate([np.vstack(list(part.columns)) for part in parts])
        self._rows = np.concatenate([np.full(*part.sides.shape) for part in parts])
        self._firsts, self._powers = np.cumsum(self._rows) - self._rows, (FREEDOM + self._rows - 1) / OVERLAP
        self.intervals = (self._columns**2).sum(axis=0)
        self.labels: list[str] = []
        self.tests: list[str] = []
        self.uses, self.state_size = laws.prepare.uses, 0
        self.cost = 4.0 * len(self._x) * len(laws.program.tape)

    def evaluate(self, values: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> Evaluation:
        return self._weigh(self._laws.prepare(values))[0]

    def evaluate_with_gradient(
        self, values: np.ndarray, own: np.ndarray, near: np.ndarray, wanted: np.ndarray
    ) -> tuple[Evaluation, np.ndarray, np.ndarray]:
        constants = self._laws.prepare(values)
        found, pulls = self._weigh(constants)
        weights = (self._design.T @ pulls).reshape(len(self._x), -1, len(wanted))
        return found, self._laws.gradient(values, constants, self._x, weights), own

    def excused(self, values: np.ndarray) -> np.ndarray:
        """`[reaction, draw]`: the log likelihood if that reaction's gaps follow Cauchy's law, but for a constant."""
        misses = self._misses(self._laws.prepare(values))
        squares, logs = np.add.reduceat(misses * misses, self._firsts), []
        for column in self._columns.T:
            gaps = np.add.reduceat(column[:, None] * misses, self._firsts) ** 2
            logs.append(self._student(squares - gaps) - np.log1p(gaps / EXCUSE**2).sum(axis=0) / OVERLAP)
        return np.array(logs)

    def _misses(self, constants: np.ndarray) -> np.ndarray:
        rates = self._laws.rates(constants, self._x)
        return self._sides - self._design @ rates.reshape(-1, rates.shape[2])

    def _student(self, squares: np.ndarray) -> np.ndarray:
        return -0.5 * self._powers @ np.log1p(squares / FREEDOM)

    def _weigh(self, constants: np.ndarray) -> tuple[Evaluation, np.ndarray]:
        """With the gradient by the modelled sides."""
        misses = self._misses(constants)
        squares, nothing = np.add.reduceat(misses * misses, self._firsts), misses[:0]
        pulls = misses * (self._powers[:, None] / (FREEDOM + squares)).repeat(self._rows, axis=0)
        return Evaluation(self._student(squares), nothing, nothing.astype(np.int8), nothing), pulls


def blame(
    model: Model,
    ensemble: Ensemble,
    metabolites: Sequence[str],
    measured: Sequence[Curves],
    seed: int,
    workers: Workers,
) -> Blame:
    fitted, kinetics = (
        _Laws(ensemble.kinetics, metabolites),
        Kinetics(model, bool(ensemble.kinetics.discrepancy)),
    )
    slopes = _Slopes(
        _Laws(kinetics, metabolites), [_Intervals.of(own, fitted, ensemble.values) for own in measured]
    )
    target = Posterior(kinetics, [slopes])
    start = first_population(target, PARTICLES, seed, workers, silent, None)[1]
    particles = temper(target, start, seed, workers, lambda _: None, None).particles
    values = target.values(particles.position)
    gains = logsumexp(slopes.excused(values) - particles.tempered, axis=1, b=1 / PARTICLES)
    count = np.maximum(slopes.intervals, 1)
    return Blame(gains, (gains - CHANCE * count) / (CHANCE_SD * np.sqrt(count)))
