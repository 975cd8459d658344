"""The likelihood of measurements, with errors as laboratories have them.

A residual is taken on the reading's scale (`scales`) and divided by its sd, which is given or estimated
(`error_sizes`). It is then mapped to a normal score, which tames outliers (`tails`). The scores of one sample are
correlated (`sharing`), and those of one estimate are weighted (`redundancy`). Where its correlations are stated
instead, each residual is taken given those before it, through their Cholesky factor. A censored reading counts by the
probability of lying beyond its limit.

An observable with an `error`, or a row of one with an sd, has none of that: it is compared as it states, which is as
in PEtab (Schmiester et al. 2021, PLoS Comput Biol 17:e1008646).
"""

from math import log, pi
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import log_ndtr

from enzemble.lanes.products import Sparse
from enzemble.model.covariance import cholesky, estimates
from enzemble.model.model import Model
from enzemble.model.roles import CELL, completed, strays
from enzemble.posterior.error_sizes import ErrorSizes, Sizes
from enzemble.posterior.readings import floors_of, has_formula
from enzemble.posterior.redundancy import weighting
from enzemble.posterior.scales import Scales
from enzemble.posterior.sharing import samples_of
from enzemble.posterior.tails import POWER, log_slopes, pull_back, residuals_of, scores_of

# Fluxes without an sd are one estimate if they meet the balances far better than an error of this share of their
# own size and of the usual flux allows.
NOMINAL_ERROR = 0.03
_LOG_ROOT = log(2 * pi) / 2


class _Scores(NamedTuple):
    """`residuals` are in units of 1 / `precision`. The `scores` differ from them beyond the `threshold`."""

    precision: np.ndarray
    residuals: np.ndarray
    scores: np.ndarray
    threshold: np.ndarray
    ratios: np.ndarray


def families_of(rows: pd.DataFrame) -> pd.Series:
    """The kind of each row, within which errors are pooled. Each observable is a kind of its own."""
    return rows["kind"].mask(rows["kind"] == "observable", rows["name"])


class Noise:
    """Predictions are `[reading, draw]`, and `own[label, draw]` are the standard normals of the `sizes`.

    `stated[reading, draw]` are the errors of the readings that have a formula for them. Errors are on the `scales`.
    `weights` are under 1 for readings that repeat one another. `floors` replace those of the `rows` themselves.
    Without `weigh`, all weights are 1. With `narrows`, the sds of the weighted readings may prove overstated.
    """

    stretch = 1.0  # of the tails, by `graduation`. Only `evaluate` and `density` serve with another

    def __init__(
        self,
        model: Model,
        rows: pd.DataFrame,
        floors: np.ndarray | None = None,
        weigh: bool = True,
        narrows: bool = False,
    ) -> None:
        rows = completed(rows).reset_index(drop=True)
        is_observable, is_given = (rows["kind"] == "observable").to_numpy(), (rows["sd"] > 0).to_numpy()
        rows["family"] = families_of(rows)
        laplace = [item.id for item in model.observables if item.distribution == "laplace"]
        is_laplace, with_formula = (
            is_observable & rows["name"].isin(laplace).to_numpy(),
            has_formula(model, rows),
        )
        is_estimated, is_exact = (
            ~is_given & ~with_formula,
            (is_observable & is_given) | with_formula | is_laplace,
        )
        floors = floors_of(rows) if floors is None else floors
        self.scales = scales = Scales(model, rows, is_estimated, floors)
        self.measured, self._side = scales.measured, rows["censored"].to_numpy(float)[:, None]
        self._with_formula, self._has_tails = np.flatnonzero(with_formula), ~is_exact
        self._laplace, self._censored = np.flatnonzero(is_laplace), np.flatnonzero(self._side)
        self._is_laplace = is_laplace[:, None]
        # The sd where one is given, and otherwise what a relative error multiplies.
        size = rows["value"].abs().groupby([rows[key] for key in CELL], dropna=False).transform("mean")
        self.scale = np.where(is_given, rows["sd"], np.maximum(size, floors))[:, None]
        typical = np.where(scales.unit[:, 0] == 1, 0.1 * self.scale[:, 0], 0.1 * scales.relative[:, 0])
        self._base = np.select([is_given, with_formula], [rows["sd"], typical], scales.relative[:, 0])[
            :, None
        ]

        is_itself = (rows["per"] == rows["name"]).to_numpy()  # the 100% of a table of shares
        may_share = ~is_exact & (self._side[:, 0] == 0) & ~is_itself & (rows["correlations"] == "").to_numpy()
        self._roots = [(part.index.to_numpy(), cholesky(matrix)) for part, matrix in estimates(rows)]
        self._whiteners = [(own, np.linalg.inv(root)) for own, root in self._roots]
        usual = (
            rows["value"]
            .abs()
            .groupby([rows[key] for key in ("condition", "kind", "per")])
            .transform("median")
        )
        judged = np.where(is_given, rows["sd"], NOMINAL_ERROR * np.hypot(self._base[:, 0], usual))
        weights, constant = weighting(model, rows, judged, may_share & weigh)
        self.weights = np.where(is_itself, 0.0, weights)
        # An outlier that shared an error with its replicates would push the fit away from them.
        self._samples = samples_of(rows[may_share & (weights == 1) & ~strays(rows)])
        # The weights of the terms of a density, which a censored reading lacks, and of the squared scores.
        self._density = np.where(self._side[:, 0], 0.0, self.weights)
        self._square = np.where(is_laplace, 0.0, self._density)[:, None]
        self._constants = -self._density * (
            np.where(is_laplace, log(2), _LOG_ROOT) + np.log(scales.unit[:, 0])
        )
        self._constants += constant * (weights < 1) / max((weights < 1).sum(), 1)
        for own, root in self._roots:
            self._constants[own] -= np.log(root.diagonal())
        self._constant = float(self._constants.sum()) + constant * (weights == 1).all()
        # The log likelihood of exact predictions, with each sd as given, or else as large as the reading.
        self.perfect = self._constant - float(self._density @ np.log(self._base[:, 0]))

        self.is_estimated, self._estimated = is_estimated, np.flatnonzero(is_estimated)
        keys = list(zip(rows["family"][is_estimated], rows["name"][is_estimated], strict=True))
        quantities = {key: i for i, key in enumerate(dict.fromkeys(keys))}
        self._quantity = np.array([quantities[key] for key in keys], int)
        count = len(self._estimated)
        self._by_quantity = Sparse(
            csr_array((np.ones(count), (self._quantity, self._estimated)), (len(quantities), len(rows)))
        )
        self._quantity_weights = (self._by_quantity @ self._density[:, None])[:, 0]
        shared = dict.fromkeys(own for samples in self._samples for own in samples.shared if own)
        # The two errors of each set of samples, among the ratios. One that it lacks comes after the last.
        place = {own: i for i, own in enumerate([*shared, None])}
        self._places = np.array([[place[own] for own in part.shared] for part in self._samples], int).reshape(
            -1, 2
        )
        self._by_place = np.eye(len(place))[:-1, self._places.ravel()]
        # Where they add to an sd that was given.
        is_added = np.zeros((len(self._samples), len(rows)))
        for own, part in zip(is_added, self._samples, strict=True):
            own[part.rows] = part.is_given
        self._added, self._adding, self._added_counts = (
            Sparse(is_added),
            Sparse(is_added.T),
            is_added.sum(axis=1),
        )
        # Of each given sd, in its logarithm, were the readings of one estimate independent.
        self._narrowing = np.log(np.where(is_given & (self.weights > 0), self.weights, 1.0)) / 2
        distinct, self._narrowed = np.unique(self._narrowing, return_inverse=True)
        self._narrowings = distinct[:, None]
        self.sizes = ErrorSizes(
            list(quantities), list(shared), not is_exact.all(), narrows and bool(self._narrowing.any())
        )
        self.labels = self.sizes.labels

    @property
    def _power(self) -> float:
        return POWER * self.stretch**2

    @property
    def widening(self) -> np.ndarray:
        """`[reading, 1]`: what multiplies the errors, for a method that takes the readings as independent."""
        widening = np.maximum(self.weights, 1e-12)[:, None] ** -0.5
        for own, root in self._roots:  # which bounds the covariance from above, by Gershgorin's theorem
            widening[own, 0] = np.sqrt(np.abs(root @ root.T).sum(axis=1))
        return widening

    def errors(self, sizes: Sizes, stated: np.ndarray | None = None) -> np.ndarray:
        """The sd of each reading, as given or estimated, `[reading, draw]` or `[reading, 1]`."""
        if sizes.independence.any():
            errors = self._base * np.exp(self._narrowings * sizes.independence)[self._narrowed]
        elif len(self._estimated) or len(self._with_formula):
            errors = np.repeat(self._base, sizes.shares.shape[1], axis=1)
        else:
            return self._base
        errors[self._estimated] *= sizes.shares[self._quantity]
        if stated is not None:
            errors[self._with_formula] = stated
        return errors

    def inflation(self, sizes: Sizes) -> np.ndarray:
        """The whole sd over `errors`."""
        return 1 / self._precision(np.ones_like(self._base), self._ratios(sizes))

    def evaluate(
        self, predicted: np.ndarray, own: np.ndarray, stated: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihood, and its gradients by `predicted`, by `own` and by `stated`."""
        sizes = self.sizes(own)
        log_likelihood, by_predicted, by_sizes, by_stated = self.density(predicted, sizes, stated)
        return log_likelihood, by_predicted, self.sizes.gradient(own, sizes, by_sizes), by_stated

    def density(
        self, predicted: np.ndarray, sizes: Sizes, stated: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Sizes, np.ndarray]:
        """`evaluate` in terms of the sizes, with the gradient that `ErrorSizes.gradient` takes."""
        count = predicted.shape[1]
        precision, residuals, scores, threshold, ratios = self._scores(
            predicted, sizes, self.errors(sizes, stated)
        )
        total = np.full(count, self.perfect)
        total -= self._quantity_weights @ np.log(sizes.shares)
        total -= (self._density @ self._narrowing) * sizes.independence.sum(axis=0)
        total -= self._density[self._with_formula] @ np.log(stated / self._base[self._with_formula])
        # Minus the log density's derivative by the score, and then by the residual.
        pulls, by_ratios = scores * self._square, np.empty(ratios.shape)
        for i, samples in enumerate(self._samples):
            log_determinant, by_ratios[i], _ = samples.solve(scores, ratios[i], pulls)
            total -= log_determinant / 2
        total -= 0.5 * np.einsum("rn,rn->n", scores, pulls)
        if len(rows := self._laplace):
            total -= self._density[rows] @ np.abs(scores[rows])
            pulls[rows] = np.sign(scores[rows])
        if len(rows := self._censored):
            logs, pulls[rows] = self._beyond_limits(scores[rows])
            total += logs.sum(axis=0)
        slopes, by_threshold = pull_back(residuals, scores, threshold, self._density, pulls, self._power)
        by_threshold *= self.stretch
        total += slopes

        by_logs = residuals  # of the errors
        by_logs *= pulls
        by_logs -= self._density[:, None]
        variances = 1 + (squares := ratios**2).sum(axis=1)
        total -= self._added_counts @ np.log(variances) / 2
        by_ratios += squares * (self._added @ by_logs / variances)[:, None]
        for own, whitener in self._whiteners:
            pulls[own] = whitener.T @ pulls[own]
        pulls *= precision
        by_sizes = Sizes(
            self._by_quantity @ by_logs,
            self._by_place @ by_ratios.reshape(-1, count),
            by_threshold[None][: len(sizes.threshold)],
            (self._narrowing @ by_logs)[None][: len(sizes.independence)],
        )
        return (
            total,
            self.scales.times_slopes(pulls, predicted),
            by_sizes,
            by_logs[self._with_formula] / stated,
        )

    def pointwise(self, predicted: np.ndarray, sizes: Sizes, errors: np.ndarray) -> np.ndarray:
        """The log likelihood of each reading, given the others of its sample (Bürkner, Gabry & Vehtari 2021)."""
        precision, residuals, scores, threshold, ratios = self._scores(predicted, sizes, errors)
        found = np.where(self._is_laplace, -np.abs(scores), -0.5 * scores**2)
        pulls = np.empty(scores.shape)
        for samples, own in zip(self._samples, ratios, strict=True):
            diagonal = samples.solve(scores, own, pulls).precisions[samples.cell]
            found[samples.rows] = (np.log(diagonal) - pulls[samples.rows] ** 2 / diagonal) / 2
        found += log_slopes(residuals, scores, threshold)
        found = self._density[:, None] * (found + np.log(precision)) + self._constants[:, None]
        found[self._censored] = self._beyond_limits(scores[self._censored])[0]
        return found

    def outliers(self, predicted: np.ndarray, sizes: Sizes, errors: np.ndarray) -> np.ndarray:
        """The share of the draws in which each reading lies in the tails."""
        found = self._scores(predicted, sizes, errors)
        is_outlying = (np.abs(found.residuals) > found.threshold) & self._has_tails[:, None]
        return (is_outlying & (self._side * found.residuals >= 0)).mean(axis=1) * (self.weights > 0)

    def replicates(
        self, predicted: np.ndarray, sizes: Sizes, errors: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """What the readings might be if they were made again. Those of one estimate are drawn one by one."""
        return self.scales.shifted(predicted, self.residuals(sizes, rng) * errors)

    def residuals(self, sizes: Sizes, rng: np.random.Generator) -> np.ndarray:
        """Random ones, in units of `errors`."""
        scores = rng.standard_normal((len(self._base), sizes.shares.shape[1]))
        for samples, ratios in zip(self._samples, self._ratios(sizes), strict=True):
            scores[samples.rows] = samples.draw(ratios, rng)
        drawn = residuals_of(scores, sizes.threshold) if self.sizes.has_tails else scores
        drawn[~self._has_tails] = scores[~self._has_tails]
        drawn[self._laplace] = rng.laplace(size=drawn[self._laplace].shape)
        for own, root in self._roots:
            drawn[own] = root @ drawn[own]
        return drawn * self.inflation(sizes)

    def _scores(self, predicted: np.ndarray, sizes: Sizes, errors: np.ndarray) -> _Scores:
        ratios = self._ratios(sizes)
        precision, residuals = self._precision(errors, ratios), self.scales.residuals(predicted)
        residuals *= precision
        for own, whitener in self._whiteners:
            residuals[own] = whitener @ residuals[own]
        threshold = self.stretch * sizes.threshold[0] if self.sizes.has_tails else np.ones(predicted.shape[1])
        scores = scores_of(residuals, threshold, self._has_tails, self._power)
        return _Scores(precision, residuals, scores, threshold, ratios)

    def _precision(self, errors: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """One over the whole sd: an error that is shared adds to an sd that was given."""
        if not self._added_counts.any():
            return 1 / errors
        excess = np.sqrt(1 + (ratios**2).sum(axis=1)) - 1
        return 1 / (errors * self._adding.add_to(np.ones((len(errors), ratios.shape[2])), excess))

    def _ratios(self, sizes: Sizes) -> np.ndarray:
        """`[set of samples, 2, draw]`."""
        return np.concatenate([sizes.ratios, np.zeros((1, sizes.ratios.shape[1]))])[self._places]

    def _beyond_limits(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the censored readings: the log probability, and minus its derivative by the limit's score."""
        side, is_laplace = self._side[self._censored], self._is_laplace[self._censored]
        inside = -side * scores
        halved = -np.abs(inside) - log(2)
        logs = np.where(is_laplace, np.where(inside < 0, halved, np.log1p(-np.exp(halved))), log_ndtr(inside))
        return logs, side * np.exp(np.where(is_laplace, halved, -0.5 * inside**2 - _LOG_ROOT) - logs)
