"""What the Gaussian processes measure in one condition, against the ensemble's rate laws at their concentrations."""

from collections.abc import Callable

import numpy as np

from enzemble.analysis.joined.check import Intervals
from enzemble.analysis.joined.paths import Path, Paths
from enzemble.kinetics.factors import Factors
from enzemble.posterior.measured_inputs import thinned
from enzemble.regulation_analysis.courses import SmoothedCourse
from enzemble.regulation_analysis.equations import BALANCES, row_matrix
from enzemble.regulation_analysis.rates import Solver

MOST_SAMPLES = 24
LEAST = 1e-6  # stands for a curve that dips below zero, as a share of the reference


class Comparison:
    """`rows` are the measured slopes and fluxes. `draws` chooses a draw of the curves for each of the ensemble's."""

    def __init__(
        self, paths: Paths, factors: Factors, course: SmoothedCourse, solver: Solver, draws: np.ndarray
    ) -> None:
        self.factors, self.condition, self.model = factors, course.condition, paths.ensemble.kinetics.model
        self.is_fitted = course.condition in paths.fitted
        samples = thinned(course.times, MOST_SAMPLES)
        self.times = np.interp(np.arange(2 * len(samples) - 1) / 2, np.arange(len(samples)), samples)
        # A smooth curve cannot follow what happens between the samples on either side of a sudden change.
        changes = paths.changes(self.condition)[:, None]
        self.usable = np.count_nonzero((samples[:-1] <= changes) & (changes <= samples[1:]), axis=0) == 0
        self.usable &= not paths.is_broken(self.condition)

        values, kinetics = course.values(self.times), paths.ensemble.kinetics
        sides = solver.sides(values, course.derivative(self.times), course.reference, self.times)
        # Known laws and inputs are the ensemble's own, and so no test of it.
        measured = {key for key in course.curves if not course.seen.is_input(key)}
        self.rows = [row for row in sides if row[0] != "law" and (row[0] != "flux" or row in measured)]
        self.sides = np.array([sides[row][:, draws] for row in self.rows], float)
        self.curves = {
            paths.metabolites.index(name): values["concentration", name][:, draws]
            for kind, name in self.rows
            if kind in BALANCES
        }
        self.units = kinetics.evaluate(
            [kinetics.concentration[m] for m in paths.metabolites], paths.ensemble.values
        )

    def rates(
        self, values: np.ndarray, draws: slice, path: Path, knots: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The rates `[2, reaction, time, draw]`, the x of the first, and the enzymes' levels.

        The rates are at a draw of the curves, and then the change that its noise would make on the `path`.
        What was not measured is as on that path. Enzymes are as they were set, since the fit's adaptation would
        make up for a faulty law.
        """
        at = np.searchsorted(knots, self.times)
        x, own = np.repeat(path.x[None, at], 3, axis=0), path.unadapted[:, at]
        for i, curve in self.curves.items():
            x[1, :, i] = curve[:, draws] / self.units[i, draws]
            x[2, :, i] += x[1, :, i] - curve.mean(axis=1, keepdims=True) / self.units[i, draws]
            x[1:, :, i] = np.maximum(x[1:, :, i], LEAST)
        found = self.factors(values, x.reshape(-1, *x.shape[2:])).rates
        unscaled, *measured = np.split(found, 3, axis=1)
        with np.errstate(all="ignore"):
            levels = np.where(unscaled == 0, 1.0, own / unscaled)
            rates = np.where(unscaled == 0, own + measured, levels * measured)
        rates[1] -= own
        return rates, x[1], levels

    def intervals(
        self, rates: np.ndarray, x: np.ndarray, levels: np.ndarray, prior: Callable[[np.ndarray], np.ndarray]
    ) -> Intervals | None:
        """From what `rates` gave, and the `prior`'s rates at any x. None if there is too little to compare."""
        kept = np.isfinite(rates).all(axis=(0, 1, 2))
        if not (self.rows and self.usable.any() and kept.sum() > 2 * len(self.rows) + 20):
            return None
        matrix, (drawn, noise) = row_matrix(self.model, self.rows), rates[..., kept]
        modelled = drawn
        if self.is_fitted:
            # The ensemble's spread then comes from the same noise as the curves', and would count it twice.
            # The noise is taken along the fit: off it, a steep law's would grow as fast as its gap, and hide that.
            modelled = drawn.mean(axis=2, keepdims=True) + noise - noise.mean(axis=2, keepdims=True)
        residuals = self.sides[..., kept] - np.tensordot(matrix, modelled, 1)
        x, levels = (np.median(part[..., kept], axis=2, keepdims=True) for part in (x, levels))
        central = np.median(drawn, axis=2)
        return Intervals(
            self.condition, self.times, self.usable, matrix, residuals, central, levels * prior(x)
        )
