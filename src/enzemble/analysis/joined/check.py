"""The model-free check: do the ensemble's rate laws, at the measured concentrations, give the measured slopes?

Along its own trajectory one faulty law would put every rate in error. At the concentrations of the Gaussian
processes the fault stays in its reaction's column of the balances, so the score test can look for a gap in each
rate over windows of time. A fit bends sound laws to make up for a faulty one, so the test lets every law readjust
as far as its prior allows. The best reaction is named and set free, and the rest are tested again: the serial
elimination of gross errors in data reconciliation (Narasimhan & Jordache 2000).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_triangular

from enzemble.analysis.score_test import SIZES, Fault, LinearFit, alternatives, threshold

TOLERANCE = 0.03  # a rate may be this share off without being at fault
# Of the covariance between intervals, towards none. Smooth draws would leave no room for a turn that they all miss.
SHRINKAGE = 0.5
MOST_NAMED = 5


class Window(NamedTuple):
    """From `start` to `end` the data want another rate: where that is clearest, `modelled` plus `gap` (± `sd`)."""

    condition: str
    start: float
    end: float
    modelled: float
    gap: float
    sd: float

    @property
    def score(self) -> float:
        """In sds, or 0 if the gap is too small to matter."""
        return abs(self.gap) / self.sd if abs(self.gap) > TOLERANCE * abs(self.modelled) else 0.0


class Intervals:
    """One condition's balances, averaged over the `usable` intervals between samples, in units of their errors.

    `residuals[row, time, draw]` are measured minus modelled, and the modelled are `matrix @ rates[reaction, time]`.
    `prior[reaction, time, draw]` are the rates under the prior. `times` alternate between samples and midpoints.
    """

    def __init__(
        self,
        condition: str,
        times: np.ndarray,
        usable: np.ndarray,
        matrix: np.ndarray,
        residuals: np.ndarray,
        rates: np.ndarray,
        prior: np.ndarray,
    ) -> None:
        self.condition, count, (rows, _, draws) = condition, len(usable), residuals.shape
        spans = {(i, min(i + 2**k, count)) for k in range(count.bit_length() + 1) for i in range(count)}
        ends = np.array(sorted((a, b) for a, b in spans if usable[a:b].all()))
        kept = np.flatnonzero(usable)
        # `[window, interval]`, for runs of 1, 2, 4... intervals
        self.windows, self.ends = 1.0 * ((ends[:, :1] <= kept) & (kept < ends[:, 1:])), times[2 * ends]
        simpson = sum(weight / 6 * np.eye(len(times))[2 * kept + i] for i, weight in enumerate((1, 4, 1)))
        self.rates, self.prior = rates @ np.transpose(simpson), simpson @ prior
        residuals = (simpson @ residuals).swapaxes(0, 1).reshape(-1, draws)
        columns = np.kron(np.eye(len(kept)), matrix)
        slack = TOLERANCE * columns * self.rates.T.ravel()
        covariance = np.atleast_2d(np.cov(residuals))
        covariance *= 1 - SHRINKAGE + SHRINKAGE * np.kron(np.eye(len(kept)), np.ones((rows, rows)))
        covariance += slack @ slack.T
        covariance += np.diag(1e-9 * covariance.diagonal() + (1e-6 * np.abs(rates).max()) ** 2 + 1e-300)
        root = np.linalg.cholesky(covariance)
        self.residuals = solve_triangular(root, residuals.mean(axis=1), lower=True)
        self.columns = solve_triangular(root, columns, lower=True).reshape(len(root), len(kept), -1)

    def gaps(self, reaction: int, mean: np.ndarray, covariance: np.ndarray) -> list[Window]:
        """Each window's, from the posterior of the intervals'."""
        weights = self.windows / self.windows.sum(axis=1, keepdims=True)
        sds = np.sqrt(((weights @ covariance) * weights).sum(axis=1))
        columns = np.column_stack([self.ends, weights @ self.rates[reaction], weights @ mean, sds])
        return [Window(self.condition, *row) for row in columns.tolist()]


class Check:
    """Tests the `reactions` with these indices in all `conditions` at once.

    `fixed` has the `Fault` of each with the laws as the ensemble has them, and `pooled` with all free to readjust.
    """

    def __init__(self, conditions: Sequence[Intervals], reactions: Sequence[int]) -> None:
        self.conditions, self.reactions = conditions, reactions
        self._residuals = np.concatenate([part.residuals for part in conditions])
        self._sizes = np.sqrt((np.hstack([part.rates for part in conditions]) ** 2).mean(axis=1))
        # Each window has a gap of its own, so that a fault may be brief or lasting.
        shared = block_diag(*(part.windows.T @ part.windows for part in conditions))
        self._root = np.linalg.cholesky(shared / shared.diagonal().mean())
        self._jacobian = [self._columns(j) @ self._prior_axes(j) for j in reactions]
        self.fixed, self.pooled = self._faults([]), self._faults(self._jacobian)

    def named(self) -> list[tuple[list[int], list[Window]]]:
        """For each fault, worst first: its reaction and then the alternatives, and the periods in which it shows.

        If other constants could explain all, the ensemble's own may still be wrong, as on data that it has not seen.
        """
        is_structural = self._best(self.pooled, []) is not None
        jacobian, faults = (self._jacobian, self.pooled) if is_structural else ([], self.fixed)
        found: list[list[int]] = []
        freed: list[int] = []
        while len(found) < MOST_NAMED and (leading := self._best(faults, freed)):
            found.append(leading)
            freed.append(leading[0])
            faults = self._faults([*jacobian, *map(self._free, freed)])
        named = []
        for best, *others in found:
            fault = self._faults([*jacobian, *(self._free(j) for j in freed if j != best)], [best])[0]
            named.append(
                ([best, *(j for j in others if j not in freed)], _periods(self.windows(best, fault)))
            )
        return named

    def windows(self, reaction: int, fault: Fault) -> list[Window]:
        found, own = [], slice(0, 0)
        for part in self.conditions:
            own = slice(own.stop, own.stop + part.windows.shape[1])
            found += part.gaps(reaction, fault.mean[own], fault.covariance[own, own])
        return found

    def _best(self, faults: Sequence[Fault], freed: Sequence[int]) -> list[int] | None:
        factors = np.array([fault.log_bayes_factor for fault in faults])
        factors[np.isin(self.reactions, freed)] = -np.inf
        best = int(factors.argmax())
        matters = any(window.score for window in self.windows(self.reactions[best], faults[best]))
        if factors[best] < threshold(len(factors)) or not matters:
            return None
        return [self.reactions[i] for i in (best, *alternatives(factors, best))]

    def _faults(self, jacobian: Sequence[np.ndarray], only: Sequence[int] = ()) -> list[Fault]:
        fit = LinearFit.of_jacobian(self._residuals, np.hstack([self._residuals[:, None][:, :0], *jacobian]))
        return [
            fit.score(self._columns(j)).fault(self._sizes[j] * self._root) for j in only or self.reactions
        ]

    def _columns(self, reaction: int) -> np.ndarray:
        """`[row, interval]`: what a unit of the reaction's rate does to the balances."""
        return block_diag(*(part.columns[..., reaction] for part in self.conditions))

    def _free(self, reaction: int) -> np.ndarray:
        return self._columns(reaction) @ self._root * (SIZES[-1] * self._sizes[reaction])

    def _prior_axes(self, reaction: int) -> np.ndarray:
        """`[interval, k]`: the principal components of what the prior lets the law do."""
        rates = np.vstack([part.prior[reaction] for part in self.conditions])
        spread = np.nan_to_num(rates - np.nanmean(rates, axis=1, keepdims=True)) / np.sqrt(rates.shape[1])
        axes, sizes, _ = np.linalg.svd(spread, full_matrices=False)
        return (axes * sizes)[:, sizes > TOLERANCE * self._sizes[reaction]]


def in_sds(log_bayes_factor: float) -> float:
    """The deviate whose normal likelihood ratio this is, signed."""
    return float(np.sign(log_bayes_factor) * np.sqrt(2 * abs(log_bayes_factor)))


def _periods(windows: Sequence[Window]) -> list[Window]:
    """The worst window and all others beyond chance, with neighbours of one sign joined.

    A window that overlaps a worse one does not count, since it may owe its score to that one.
    """
    chosen: list[Window] = []
    for new in sorted(windows, key=lambda window: -window.score):
        if chosen and new.score < in_sds(threshold(len(windows))):
            break
        if all(
            old.condition != new.condition or old.end <= new.start or new.end <= old.start for old in chosen
        ):
            chosen.append(new)
    periods: list[Window] = []
    for new in sorted(chosen, key=windows.index):
        old = periods[-1] if periods else new
        if (old.condition, old.end) == (new.condition, new.start) and old.gap * new.gap > 0:
            new = max(periods.pop(), new, key=lambda window: window.score)._replace(
                start=old.start, end=new.end
            )
        periods.append(new)
    return periods
