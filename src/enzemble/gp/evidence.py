"""One series on one scale: the evidence of every cell, and draws from the posterior.

    z(t) = mean + sum_k beta_k p_k(t) + g(t) + noise

z is the transformed, standardised series, g follows a candidate prior, and the p_k are the curves of other series.
The mean, beta, g and an unknown noise level are integrated exactly; priors and ratios are summed over their grid.
This is the marginal likelihood with explicit basis functions (Rasmussen & Williams 2006, section 2.7).
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from math import lgamma, log

import numpy as np

from enzemble.gp.design import LOG_RATIOS, Family
from enzemble.gp.series import Series
from enzemble.gp.transforms import Transform

# The prior variance of beta where several regressors, which tend to be alike, may nearly cancel.
SHARE_VARIANCE = 6.0
FEWEST_TO_JUDGE = 8  # with fewer points, a wrong value or sd cannot be told from a sharp curve
DECISIVE = 4.0  # in log evidence
SHARING = 0.15  # the prior probability that replicates share most of their error
SHARING_RANGE = 8.0  # of the logarithm of the part that they do not share
# Replicates often favour logarithms for the noise alone, and curves on that scale swing between few times.
COMPRESSED = -1.0  # the log prior odds of a scale that is not linear
EXACT = 1e8  # the weight of an exact value


@dataclass(frozen=True, eq=False)
class Regressor:
    """Another series' curve as coefficients (draws by size), scaled to vary by 1."""

    name: str
    draws: np.ndarray
    mean: np.ndarray


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A scale and a set of regressors. Arrays end in priors by ratios.

    beta has the precision L L' / noise variance, for the lower triangle L = `triangle`, and L' mean = `whitened`.
    """

    scale: "Scale"
    regressors: tuple[Regressor, ...]
    log_evidence: np.ndarray
    residual: np.ndarray
    triangle: np.ndarray
    whitened: np.ndarray


class Scale:
    """A series under one transform. `alone` is its hypothesis without regressors.

    Where replicates share their error, `repeats` of them are worth one, and `within` is their own scatter.
    """

    alone: Hypothesis
    repeats = 1.0
    within = (0.0, 0)  # the weighted sum of squares, and its degrees of freedom

    def __init__(
        self, family: Family, series: Series, transform: Transform, profile: np.ndarray | float = 1.0
    ) -> None:
        """Noise that is not given is in proportion to `profile`."""
        self.transform, self.values, self.is_even = transform, series.values, np.isscalar(profile)
        latent, jacobian = transform.forward(series.values)
        self.spread = float(latent.std())
        self.z, self.jacobian = latent / self.spread, jacobian / self.spread
        self.freedom = len(latent) - 1
        sd = series.sd * self.jacobian
        exact, given = sd == 0, sd > 0
        self.log_jacobian = float(np.log(self.jacobian[~exact]).sum())
        self.log_prior = 0.0 if transform.shape == "linear" else COMPRESSED
        self.known_noise = None if np.isnan(sd).any() or exact.all() else float(np.median(sd[given]))

        weights = np.where(exact, EXACT, profile**-2.0)
        if self.known_noise is None:
            self._weigh(family, series, weights)
        if given.any():
            # Beside unknown noise, a given sd is weighed against a first estimate of that noise.
            unit = self.known_noise or self.noise(self.alone)
            weights[given] = np.minimum((unit / sd[given]) ** 2, EXACT).round(9) + 1e-9
            self._weigh(family, series, weights)
        self._given_noise = self.known_noise
        self._reestimate_noise(series)

    def sharing(self, series: Series) -> "Scale | None":
        """The alternative that the replicates at each time are readings of one sample; None if there are none.

        Their mean then shows the curve and the sample's noise, and their scatter a smaller error of its own. This
        is a one-way random-effects model (Box & Tiao 1973, chapter 5), with both variances integrated.
        """
        repeated = ~series.independent & (series.sd != 0)
        times, group = np.unique(series.times[repeated], return_inverse=True)
        if not (freedom := len(group) - len(times)) or self.freedom - freedom < 2:
            return None
        z, weights = self.z[repeated], self.design.weights[repeated]
        means = np.bincount(group, weights * z) / np.bincount(group, weights)
        shared = copy(self)
        shared.within = float(weights @ (z - means[group]) ** 2), freedom
        shared.freedom, shared.repeats = self.freedom - freedom, len(group) / len(times)
        shared.known_noise = self._given_noise and self._given_noise * shared.repeats**0.5
        shared.log_prior += log(SHARING / (1 - SHARING) / SHARING_RANGE)
        shared.alone = shared._hypothesis((), self._inner)
        shared._reestimate_noise(series)
        return shared

    def _reestimate_noise(self, series: Series) -> None:
        """A given sd often covers only part of the error. Its size is estimated where that is far more probable."""
        if not (given := self.known_noise) or series.binding or len(self.z) < FEWEST_TO_JUDGE:
            return
        trusting, self.known_noise = self.alone, None
        self.alone = self._hypothesis((), self._inner)
        gain = self.alone.log_evidence.max() - trusting.log_evidence.max()
        if gain < DECISIVE or self.noise(self.alone) < given:
            self.alone, self.known_noise = trusting, given

    def _weigh(self, family: Family, series: Series, weights: np.ndarray) -> None:
        self.design = family.design(series.times, weights)
        self.projected = self.design.project(self.z[:, None])
        self._inner = self.design.inner_products(self.z[:, None], self.projected)
        self.alone = self._hypothesis((), self._inner)

    def coupled(self, sets: Sequence[tuple[Regressor, ...]]) -> list[Hypothesis]:
        regressors = list(dict.fromkeys(regressor for members in sets for regressor in members))
        columns = np.column_stack([*(self.design.polynomials @ r.mean for r in regressors), self.z])
        inner = self.design.inner_products(columns, self.design.project(columns))
        chosen = ([*map(regressors.index, members), -1] for members in sets)
        return [self._hypothesis(s, inner[np.ix_(rows, rows)]) for s, rows in zip(sets, chosen, strict=True)]

    def _hypothesis(self, regressors: tuple[Regressor, ...], inner: np.ndarray) -> Hypothesis:
        """Eliminate the regressors from `inner`, whose last row and column are the series' own."""
        count, log_determinant = len(regressors), self.design.log_determinant
        prior_precision = self._variance(np.maximum(inner[-1, -1] - self.within[0], 1e-13)) / (
            SHARE_VARIANCE if count > 1 else 1
        )
        triangle = np.zeros((count + 1, count, *log_determinant.shape))
        for k in range(count):
            inner[k, k] = np.maximum(inner[k, k], 0) + prior_precision
            triangle[k:, k] = column = inner[k:, k] / np.sqrt(inner[k, k])
            log_determinant = log_determinant + np.log(inner[k, k] / prior_precision)
            inner[k + 1 :, k + 1 :] -= column[1:, None] * column[1:]
        residual = np.maximum(inner[-1, -1] - self.within[0], 1e-13)

        half = self.freedom / 2
        log_noise = np.log(self._variance(residual)) / 2
        if self.known_noise is None:
            fit = lgamma(half) - half * (np.log(np.pi * self.freedom) + 2 * log_noise)
            # Without this, a few points would favour curves that pass exactly through them.
            fit += np.minimum(log_noise - np.log(0.03), 0)
        else:
            fit = -half * (np.log(2 * np.pi) + 2 * log_noise) - residual / (2 * self.known_noise**2)
        if self.within[1]:
            fit += self._log_evidence_within(2 * log_noise)
        # g is about as large as the series' spread, or smaller where regressors or noise explain that
        log_amplitude = log_noise + LOG_RATIOS / 2
        plausibility = np.where(log_amplitude > 0, -0.5 * log_amplitude**2, 0.3 * log_amplitude)
        constant = self.log_prior + self.log_jacobian
        log_evidence = fit + plausibility + (self.design.log_prior + constant) - log_determinant / 2
        return Hypothesis(self, regressors, log_evidence, residual, triangle[:-1], triangle[-1])

    def _log_evidence_within(self, log_variance: np.ndarray) -> np.ndarray:
        """Of the replicates' scatter, with a soft bound that keeps its variance below that of their means."""
        squares, freedom = self.within
        squares = max(squares, 1e-10 * freedom)
        spread = np.sqrt(2 / freedom + 2 / self.freedom)
        bound = -np.logaddexp(0, 1.7 * (log(squares / freedom) - log_variance) / spread)
        return lgamma(freedom / 2) - freedom / 2 * log(np.pi * squares) + bound

    def _variance(self, residual: np.ndarray) -> np.ndarray:
        if self.known_noise is None:
            return residual / self.freedom
        return np.full_like(residual, self.known_noise**2)

    def noise(self, hypothesis: Hypothesis) -> float:
        """The posterior's geometric mean of the noise, on this scale."""
        weights = np.exp(hypothesis.log_evidence - hypothesis.log_evidence.max())
        return float(np.exp(np.average(np.log(self._variance(hypothesis.residual)), weights=weights) / 2))

    def fitted(self) -> np.ndarray:
        """The best cell's curve at the data, in their units."""
        return self.transform.backward((self.z - self._best_fit()[0]) * self.spread)

    def _best_fit(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The residuals, leverages and noise variance of the best cell."""
        design = self.design
        prior, ratio = np.unravel_index(self.alone.log_evidence.argmax(), self.alone.residual.shape)
        features, variances = design.polynomials @ design.directions[prior].T, design.variances[prior, ratio]
        residuals = design.centred(self.z) - features @ (variances * self.projected[prior, :, 0])
        leverage = design.shares + design.weights * (features**2 @ variances)
        return residuals, leverage, self._variance(self.alone.residual)[prior, ratio]

    def leave_one_out(self) -> np.ndarray:
        """Standardised leave-one-out residuals in the best cell (Rasmussen & Williams 2006, section 5.4.2)."""
        residuals, leverage, variance = self._best_fit()
        return np.abs(residuals) * np.sqrt(self.design.weights / variance / np.maximum(1 - leverage, 1e-9))


def draw(
    hypothesis: Hypothesis, cells: np.ndarray, which: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Coefficients on the transformed scale: cells by draws by size. `which` numbers the draws of each cell.

    Each draw is conditioned on its own draw of the regressors, which carries their uncertainty through.
    """
    scale, design = hypothesis.scale, hypothesis.scale.design
    priors, ratios = np.divmod(cells, len(LOG_RATIOS))
    noise = np.full(which.shape, scale.known_noise or 0.0)
    if scale.known_noise is None:
        noise = np.sqrt(hypothesis.residual[priors, ratios, None] / rng.chisquare(scale.freedom, which.shape))

    rank = design.ranks[priors].max()
    variances, directions = design.variances[priors, ratios, None, :rank], design.directions[priors, :rank]
    weights = np.sqrt(variances) * rng.standard_normal((*which.shape, rank), dtype=np.float32)
    weights *= noise[..., None]
    weights += variances * scale.projected[priors, None, :rank, 0]
    if hypothesis.regressors:
        explained = _explained(hypothesis, priors, ratios, noise, which, rng)
        weights -= variances * ((explained @ design.gram) @ directions.swapaxes(1, 2))
        coefficients = weights @ directions + explained
    else:
        coefficients = weights @ directions
    level = design.shares @ scale.z + noise * rng.standard_normal(which.shape) / np.sqrt(design.weights.sum())
    coefficients[..., 0] += level - coefficients @ design.centre
    return coefficients * scale.spread


def _explained(
    hypothesis: Hypothesis,
    priors: np.ndarray,
    ratios: np.ndarray,
    noise: np.ndarray,
    which: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws of sum_k beta_k p_k, with beta by back substitution."""
    triangle = hypothesis.triangle[..., priors, ratios, None]
    beta = hypothesis.whitened[:, priors, ratios, None] + noise * rng.standard_normal(
        (len(triangle), *which.shape)
    )
    for k in reversed(range(len(beta))):
        beta[k] = (beta[k] - (triangle[k + 1 :, k] * beta[k + 1 :]).sum(axis=0)) / triangle[k, k]
    shares = beta.astype(np.float32)[..., None]
    terms = [
        share * regressor.draws[which] for share, regressor in zip(shares, hypothesis.regressors, strict=True)
    ]
    return sum(terms[1:], terms[0]).astype(float)
