"""Draws of a quantity that does not change in time, from its replicates."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

import numpy as np

from enzemble.model.covariance import cholesky
from enzemble.model.measurements import REFERENCE
from enzemble.model.reference_rows import BEYOND_LIMIT
from enzemble.regulation_analysis.laws import parameter_draws
from enzemble.regulation_analysis.observations import Key, Observations, Readings


class Levels:
    """An error that is not given comes from the variable's replicates in all conditions, else from those of its kind.

    Without any replicates it is `error` times the value, and the variable is listed in `assumed`.
    """

    def __init__(
        self, observations: Observations, error: float, draws: int, rng: np.random.Generator
    ) -> None:
        self.observations, self.error, self.draws, self.rng = observations, error, draws, rng
        self.parameters = parameter_draws(observations.model, draws, rng)
        self.assumed: dict[Key, None] = {}
        self._references: dict[tuple[str | None, Key], np.ndarray] = {}

    def reference(self, condition: str, but: Collection[Key] = ()) -> dict[Key, np.ndarray]:
        """The given reference values, and every parameter's. Conditions that share one share its draws."""
        own, values = self.observations.before.get(condition, {}), dict(self.parameters)
        for key, readings in self.observations.references(condition).items():
            if key not in but:
                if (owner := (condition if key in own else None, key)) not in self._references:
                    self._references[owner] = self(key, readings, None if key in own else REFERENCE)
                values[key] = self._references[owner]
        shared = {key: value for key, value in values.items() if key not in own}
        return values | self.observations.whole_fluxes(REFERENCE, shared)

    def __call__(self, key: Key, readings: Readings, state: str | None = None) -> np.ndarray:
        """One row of draws. Amounts are log-normal, and so stay positive.

        Fluxes that are of one steady `state` have the correlations that the table states.
        """
        values, sd = readings.values, readings.sd
        if key[0] == "parameter" and readings.relative.all():
            return self.parameters[key] * values.mean()
        if readings.censored.any():
            return self._censored(key, readings)
        if (sd == 0).any():
            return np.full((1, self.draws), values[sd == 0].mean(), np.float32)
        if np.isnan(sd).any():
            mean = values.mean()
            deviations = self._estimated(key, values) / np.sqrt(len(values))
        else:
            mean = np.average(values, weights=sd**-2)
            normals = self._correlated.get((state, key))
            normals = self.rng.standard_normal(self.draws) if normals is None else normals
            deviations = self._mirrored(normals) / np.sqrt((sd**-2).sum())
        if key[0] != "flux" and mean > 0:
            return (mean * np.exp(np.clip(deviations / mean, -20, 20)))[None].astype(np.float32)
        return (mean + deviations)[None].astype(np.float32)

    def _censored(self, key: Key, readings: Readings) -> np.ndarray:
        """The draws that the plain replicates allow, or else a flat prior, weighed by the chance of each limit."""
        from scipy.special import log_ndtr

        is_limit = readings.censored != 0
        limits, sides = readings.values[is_limit, None], readings.censored[is_limit, None]
        if not is_limit.all():
            draws = self(key, readings.subset(~is_limit))[0]
        elif sides.min() < 0:
            draws = np.abs(limits[sides < 0]).min() * self.rng.uniform(0, 1.5, self.draws)
        else:  # a lower limit says nothing of how far beyond it the value is
            draws = limits.max() * np.exp(self.rng.uniform(-0.5, np.log(BEYOND_LIMIT), self.draws))
        sd = np.where(
            readings.sd[is_limit, None] > 0, readings.sd[is_limit, None], self.error * np.abs(limits)
        )
        logs = log_ndtr(sides * (draws - limits) / (sd + 1e-30)).sum(axis=0)
        weights = np.exp(logs - logs.max())
        return self.rng.choice(draws, (1, self.draws), p=weights / weights.sum()).astype(np.float32)

    def _mirrored(self, deviations: np.ndarray) -> np.ndarray:
        """Draws in opposite pairs, so that the median of a ratio is nearly free of sampling error."""
        half = self.draws // 2
        return np.concatenate([deviations[: self.draws - half], -deviations[:half]])

    def _estimated(self, key: Key, values: np.ndarray) -> np.ndarray:
        squares, freedom = self._scatter.get(key) or self._scatter.get(key[0]) or (0.0, 0)
        size = np.abs(values).mean()
        if not squares:
            self.assumed |= {key: None} if size else {}
            return self.error * size * self._mirrored(self.rng.standard_normal(self.draws))
        return np.sqrt(squares / freedom) * size * self._mirrored(self.rng.standard_t(freedom, self.draws))

    @cached_property
    def _correlated(self) -> dict[tuple[str | None, Key], np.ndarray]:
        return {
            (row.condition, ("flux", row.name)): normals
            for rows, matrix in self.observations.estimates
            for row, normals in zip(
                rows.itertuples(),
                cholesky(matrix) @ self.rng.standard_normal((len(rows), self.draws)),
                strict=True,
            )
        }

    @cached_property
    def _scatter(self) -> dict[Key | str, tuple[float, int]]:
        """The sum of squared relative deviations, with its degrees of freedom, for each variable and kind."""
        seen = self.observations
        totals: dict[Key | str, tuple[float, int]] = defaultdict(lambda: (0.0, 0))
        for variables in (seen.shared, *seen.before.values(), *seen.steady.values()):
            for key, readings in variables.items():
                if len(values := readings.values[readings.censored == 0]) and np.ptp(values) > 0:
                    squares = len(values) * values.var() / np.abs(values).mean() ** 2
                    for pool in (key, key[0]):
                        totals[pool] = (totals[pool][0] + squares, totals[pool][1] + len(values) - 1)
        return dict(totals)
