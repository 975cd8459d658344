"""The Gaussian processes of He & Stumpf 2019 (Eqs. 11-18), with hyperparameters of maximum evidence.

Each output is white noise convolved with a Gaussian filter: one input of its own, and one that the group shares.
A filter of amplitude a, length l and lag m gives, between outputs i and j at a distance d in time,

    a_i a_j sqrt(2 l_i l_j / (l_i^2 + l_j^2)) exp(-(d - m_i + m_j)^2 / (l_i^2 + l_j^2)),

which is the paper's Eq. 16 with A = 2 / l^2 and nu^2 = a^2 sqrt(A / pi). Without the shared input it is the
single-output process with a squared-exponential kernel. Bands come from joint draws, not from Eq. 20.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize

from enzemble.gp.basis import Basis
from enzemble.gp.curve import Curve
from enzemble.gp.series import Constraints, Series

# Rows of the table of hyperparameters, which has a column for each output. Lengths, the private amplitude and the
# noise are logarithms; times are shares of the span, and values are in units of each series' spread.
ROWS = ("amplitude", "length", "noise", "amplitude", "length", "lag")
JITTER = 1e-8


def filtered(times: np.ndarray, amplitude: np.ndarray, length: np.ndarray, lag: np.ndarray) -> np.ndarray:
    """The covariance due to one input; each argument has an entry for each point."""
    width = length[:, None] ** 2 + length**2
    distance = (times - lag)[:, None] - (times - lag)
    height = amplitude * np.sqrt(length)
    return np.outer(height, height) * np.sqrt(2 / width) * np.exp(-np.minimum(distance**2 / width, 200))


class MarginalLikelihood:
    """The marginal likelihood of a group's standardised values."""

    def __init__(self, basis: Basis, group: Sequence[Series]) -> None:
        self.outputs = np.repeat(np.arange(len(group)), [len(series.times) for series in group])
        self.times = np.concatenate([series.times for series in group]) / basis.span
        self.means = np.array([series.values.mean() for series in group])
        self.spreads = np.array([series.values.std() for series in group])
        values = np.concatenate([series.values for series in group])
        self.values = (values - self.means[self.outputs]) / self.spreads[self.outputs]
        self.given = (np.concatenate([series.sd for series in group]) / self.spreads[self.outputs]) ** 2

    @staticmethod
    def signals(table: np.ndarray, outputs: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariances due to the private inputs and to the shared one."""
        amplitude, length, _, shared, shared_length, lag = table[:, outputs]
        private = filtered(times, np.exp(amplitude), np.exp(length), 0 * lag) * (outputs[:, None] == outputs)
        return private, filtered(times, shared, np.exp(shared_length), lag)

    def noise(self, table: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(self.given), np.exp(2 * table[2, self.outputs]), self.given)

    def __call__(self, table: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log evidence, and its gradient in the shape of the table."""
        private, shared = self.signals(table, self.outputs, self.times)
        noise = self.noise(table)
        factor = cho_factor(private + shared + np.diag(noise + JITTER), lower=True)
        inverse = cho_solve(factor, np.eye(len(noise)))
        alpha = inverse @ self.values
        by_covariance = inverse - np.outer(alpha, alpha)  # twice the derivative by the covariance

        def by_length(weighted: np.ndarray, length: np.ndarray, distance: np.ndarray) -> np.ndarray:
            width = length[:, None] ** 2 + length**2
            return (weighted * (0.5 + length[:, None] ** 2 / width * (2 * distance**2 / width - 1))).sum(
                axis=1
            )

        _, log_length, _, amplitude, log_shared_length, lag = table[:, self.outputs]
        length, distance = np.exp(log_shared_length), (self.times - lag)[:, None] - (self.times - lag)
        by_point = (
            (by_covariance * private).sum(axis=1),
            by_length(by_covariance * private, np.exp(log_length), self.times[:, None] - self.times),
            np.diag(by_covariance) * noise * np.isnan(self.given),
            (by_covariance * filtered(self.times, np.ones_like(lag), length, lag)) @ amplitude,
            by_length(by_covariance * shared, length, distance),
            (by_covariance * shared * 2 * distance / (length[:, None] ** 2 + length**2)).sum(axis=1),
        )
        value = self.values @ alpha / 2 + np.log(np.diag(factor[0])).sum()
        return value, np.array([np.bincount(self.outputs, row) for row in by_point])


def optimise(
    evidence: MarginalLikelihood,
    basis: Basis,
    group: Sequence[Series],
    constraints: Constraints,
    coupled: bool,
) -> np.ndarray:
    """The best table from several starts. A tied row is equal for all outputs in the data's units."""
    count, shortest = len(group), np.log(2 / basis.size)
    limits = [(-7, 4), (shortest, 2), (-8, 1), (-30, 30), (shortest, 2), (-0.25, 0.25)]
    bounds = np.repeat(np.array(limits, float)[:, None], count, axis=1)
    units = {"amplitude": evidence.spreads, "noise": evidence.spreads}
    for (row, column), _ in np.ndenumerate(bounds[..., 0]):
        unit = units[ROWS[row]][column] if ROWS[row] in units else basis.span
        wanted = np.array(constraints.range(group[column], ROWS[row])) / unit
        if np.isfinite(wanted).all():
            logarithm = np.log(np.maximum(wanted, 1e-9))
            bounds[row, column] = {3: (-wanted[1], wanted[1]), 5: wanted}.get(row, logarithm)
    bounds[[1, 4]] = np.maximum(bounds[[1, 4]], shortest)
    bounds[5, 0] = 0  # only differences of lags matter
    if count == 1 or not coupled:
        bounds[3] = 0

    # table = gain * free[index] + offset
    index, gain, offset = np.arange(6 * count).reshape(6, count), np.ones((6, count)), np.zeros((6, count))
    relative = evidence.spreads[0] / evidence.spreads
    for row in (row for row, name in enumerate(ROWS) if name in constraints.tie):
        index[row] = index[row, 0]
        offset[row], gain[row] = np.log(relative) * (row in (0, 2)), relative if row == 3 else 1
    low, high = np.full(6 * count, -np.inf), np.full(6 * count, np.inf)
    np.maximum.at(low, index, (bounds[..., 0] - offset) / gain)
    np.minimum.at(high, index, (bounds[..., 1] - offset) / gain)
    high = np.maximum(low, high)

    def objective(free: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = evidence(gain * free[index] + offset)
        return value, np.bincount(index.ravel(), (gain * gradient).ravel(), len(free))

    starts = ([-0.5, length, -2, 0.5, length, 0] for length in np.log([0.05, 0.15, 0.5]))
    fits = (
        minimize(objective, np.clip(np.repeat(start, count), low, high), jac=True, bounds=np.c_[low, high])
        for start in starts
    )
    return gain * min(fits, key=lambda fit: fit.fun).x[index] + offset


def posterior(
    evidence: MarginalLikelihood, table: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of every output, in turn, at `times` (shares of the span), standardised."""
    seen = len(evidence.times)
    outputs = np.append(evidence.outputs, np.repeat(np.arange(table.shape[1]), len(times)))
    prior = np.add(
        *evidence.signals(table, outputs, np.append(evidence.times, np.tile(times, table.shape[1])))
    )
    factor = np.linalg.cholesky(prior[:seen, :seen] + np.diag(evidence.noise(table) + JITTER))
    cross = solve_triangular(factor, prior[:seen, seen:], lower=True)
    return cross.T @ solve_triangular(factor, evidence.values, lower=True), prior[
        seen:, seen:
    ] - cross.T @ cross


def fit_group(
    basis: Basis,
    group: Sequence[Series],
    constraints: Constraints,
    draws: int,
    rng: np.random.Generator,
    *,
    coupled: bool,
) -> dict[str, Curve]:
    if not coupled and not constraints.tie and len(group) > 1:
        alone = (fit_group(basis, [series], constraints, draws, rng, coupled=False) for series in group)
        return {name: curve for curves in alone for name, curve in curves.items()}
    evidence = MarginalLikelihood(basis, group)
    table = optimise(evidence, basis, group, constraints, coupled)
    mean, covariance = posterior(evidence, table, basis.nodes / basis.span)
    variances, vectors = np.linalg.eigh(covariance)
    kept = variances > 1e-11
    values = mean[:, None] + vectors[:, kept] * np.sqrt(variances[kept]) @ rng.standard_normal(
        (kept.sum(), draws)
    )
    noise = np.sqrt(evidence.noise(table))
    curves = {}
    for i, (series, nodal) in enumerate(zip(group, np.split(values, len(group)), strict=True)):
        summary = f"squared-exponential of length {np.exp(table[1, i]) * basis.span:.3g}"
        if coupled and len(group) > 1:
            summary += f"; shares an input at lag {table[5, i] * basis.span:.3g}"
        coefficients = basis.interpolation @ (evidence.means[i] + evidence.spreads[i] * nodal)
        typical = float(np.median(noise[evidence.outputs == i]) * evidence.spreads[i])
        curves[series.name] = Curve(basis, coefficients, typical, summary)
    return curves
