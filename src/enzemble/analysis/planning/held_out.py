"""The posterior without one condition, reached from the stored draws by tempering that condition out."""

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble, stored_coordinates
from enzemble.analysis.forecast import Forecast
from enzemble.analysis.misfit.learned import Misfit
from enzemble.kinetics.laws import Kinetics
from enzemble.posterior.informed import measured_constants
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.posterior.quantities import reading_names
from enzemble.posterior.residuals import fit_table, predictions
from enzemble.posterior.starts import other_seed, population_at, translated
from enzemble.posterior.tempering import tempered
from enzemble.runs.results import Results, silent
from enzemble.sampling.chains import Sampled, converge
from enzemble.sampling.convergence import FEWEST_JUDGED, Block
from enzemble.sampling.population import FEWEST_PARTICLES, ISLANDS, Population
from enzemble.sampling.smc import advance
from enzemble.sampling.target import LogLikelihood, generator
from enzemble.sampling.workers import Workers

# A condition that takes more stages than this to forget may have hidden whole regions from the stored draws.
MOST_STAGES = 8


class _Fading:
    """`posterior` run backwards: at temperature 1 its tempered terms count for nothing."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        self.polytope, self.dimension, self.cost = posterior.polytope, posterior.dimension, posterior.cost

    def evaluate(
        self, position: np.ndarray, wanted: np.ndarray | None = None
    ) -> tuple[LogLikelihood, np.ndarray]:
        scores, codes = self.posterior.evaluate(position, wanted)
        return _reversed(scores), codes

    def evaluate_with_gradient(
        self, position: np.ndarray, state: np.ndarray, wanted: np.ndarray, temperature: float
    ) -> tuple[LogLikelihood, np.ndarray]:
        scores, gradient = self.posterior.evaluate_with_gradient(position, state, wanted, 1 - temperature)
        return _reversed(scores), gradient


def _reversed(scores: LogLikelihood) -> LogLikelihood:
    return LogLikelihood(scores.at(1.0), -scores.tempered, scores.state)


class HeldOut:
    """`own` is the likelihood of the condition, and `others` that of the rest."""

    def __init__(self, kinetics: Kinetics, problem: Problem, condition: str) -> None:
        self.name, is_own = condition, problem.rows["condition"] == condition
        self.own, self.others = (Likelihood(kinetics, problem.part(chosen)) for chosen in (is_own, ~is_own))
        constants = measured_constants(kinetics)
        self.whole = Posterior(kinetics, [self.own], [*constants, self.others])
        self.rest = Posterior(kinetics, [self.others], constants)
        self._bare = Forecast(self.own)

    def tempered_out(self, results: Results, seed: int, workers: Workers) -> Sampled | None:
        """Draws of `rest`, unless it is too far from the stored draws to be reached soundly."""
        stored = stored_coordinates(results, self.whole)
        if stored is None or "log_evidence" not in results.diagnostics:  # which was annealed, and is so again
            return None
        stored = stored[:, :FEWEST_PARTICLES]
        by_island = np.argsort(np.arange(stored.shape[1]) % ISLANDS, kind="stable")
        fading = _Fading(self.whole)
        if (population := population_at(fading, self.whole.position(stored[:, by_island]))) is None:
            return None
        while population.temperature < 1:
            if len(population.stages) == MOST_STAGES:
                return None
            population = advance(fading, population, seed, workers)
        rng = generator(seed, 21)
        values = self.whole.parameters(population.particles.position, rng)
        # So far every draw has had to be solvable in the held-out condition. The chains forget that too.
        if (start := population_at(self.rest, translated(values, self.whole, self.rest, rng), 1.0)) is None:
            return None
        return self._converged(start, other_seed(seed, 22), workers)

    def refitted(self, seed: int, workers: Workers) -> Sampled:
        population = tempered(self.rest, self.others, FEWEST_PARTICLES, seed, workers, silent)[1]
        return self._converged(population, seed, workers)

    def _converged(self, population: Population, seed: int, workers: Workers) -> Sampled:
        """Judged on what is reported, which is the predictions alone."""

        def quantities(position: np.ndarray) -> list[Block]:
            values = self._values(position, generator(seed, 23))
            return [
                Block(
                    reading_names(self.own.problem.measured),
                    self._predicted(self._bare, values, seed, workers),
                )
            ]

        return converge(self.rest, population, quantities, FEWEST_PARTICLES, seed, workers, lambda _: None)

    def predict(
        self, population: Population, seed: int, workers: Workers
    ) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        """The held-out rows, with their predictions and sds `[row, draw]`."""
        position = population.particles.position[:, population.draws(FEWEST_JUDGED)]
        values, forecast = self._values(position, generator(seed, 23)), self._bare
        if self.whole.kinetics.adaptation:
            fit = predictions(self.whole, self.others, values)
            outliers = self.others.outliers(*fit[1:], self.whole.split(values, self.others)[1])
            forecast = Forecast(self.own, Misfit(fit_table(*fit, outliers), self.others.problem))
        rows, bare, errors = predictions(self.whole, self.own, values)
        predicted = self._predicted(forecast, values, seed, workers)
        units = self.own.noise.scales.units
        left = forecast.error_left * units(predicted) / units(bare)
        return rows, predicted, errors * np.where(self.own.noise.is_estimated[:, None], left, 1.0)

    def _values(self, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Those of `whole`, for a `position` of `rest`."""
        return self.whole.values(translated(self.rest.parameters(position, rng), self.rest, self.whole, rng))

    def _predicted(self, forecast: Forecast, values: np.ndarray, seed: int, workers: Workers) -> np.ndarray:
        shared, own = self.whole.split(values, self.own)
        ensemble = Ensemble(self.whole.kinetics, shared)
        return forecast(
            ensemble, np.vstack([own, ensemble.normals(forecast.labels[len(own) :], seed)]), workers
        )
