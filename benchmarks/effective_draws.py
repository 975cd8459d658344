"""Are the claimed effective draws borne out by the scatter between seeds? `python -m benchmarks.effective_draws`

The mean of a run with n effective draws varies between seeds by the posterior's variance over n.
"""

import argparse
import warnings
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import enzemble
from enzemble.polytope.polytope import Polytope
from enzemble.sampling.chains import converge
from enzemble.sampling.convergence import Block
from enzemble.sampling.population import Population, population_size
from enzemble.sampling.screening import screen
from enzemble.sampling.smc import tempering
from enzemble.sampling.target import LogLikelihood
from enzemble.sampling.workers import workers_for

DRAWS = 1000
FACTS = ["converged", "disagreement", "effective_draws", "usual_effective_draws", "log_evidence"]


@dataclass
class Modes:
    """The square of each coordinate plus `shift` is measured as 1, so 2^dimension modes predict the same data."""

    dimension: int
    shift: float = 0.0
    sd: float = 0.05
    polytope = Polytope(np.zeros((0, 0)), np.zeros(0), np.zeros(0))
    cost = 1.0

    def evaluate_with_gradient(self, position, state, wanted, temperature):
        x = position + self.shift
        residuals = (1 - x * x) / self.sd
        fit = (-0.5 * residuals**2 - np.log(self.sd * (2 * np.pi) ** 0.5)).sum(axis=0)
        found = LogLikelihood(np.where(wanted, np.zeros(len(fit)), -np.inf), fit, position[:0])
        return found, temperature * 2 * x * residuals / self.sd

    def evaluate(self, position, wanted=None):
        found = self.evaluate_with_gradient(position, None, True if wanted is None else wanted, 1.0)[0]
        return found, np.isfinite(found.untempered)[None].astype(np.int8)


def sampled(target, seed=0):
    """The sampler as `fit` runs it, judged on the coordinates."""
    size, names = population_size(target, DRAWS), [f"x{i}" for i in range(target.dimension)]
    with workers_for(1) as workers:
        start = Population.of(screen(target, size, 100 * size, seed, workers, lambda _: None).kept, size)
        last = [*tempering(target, start, seed, workers)][-1]
        return converge(target, last, lambda x: [Block(names, x)], DRAWS, seed, workers, lambda _: None)


def scatter(means, variances):
    """Each quantity's effective draws, from its `means[seed, quantity]` and `variances[seed, quantity]`."""
    return np.mean(variances, axis=0) / np.var(means, axis=0, ddof=1)


def modes(seed):
    population, diagnostics = sampled(Modes(4), seed)
    return diagnostics, population.particles.position[:, population.draws(DRAWS)]


def methionine(seed):
    """With the draws of the sampler's coordinates and of the log likelihood of each reading."""
    with TemporaryDirectory() as folder:
        enzemble.example("methionine", folder)
        run = enzemble.fit(f"{folder}/model.toml", f"{folder}/data.csv", seed=seed, threads=1)
    parts = run.groups["unconstrained_posterior"]["position"], run.groups["log_likelihood"]["measured"]
    return run.diagnostics, np.hstack([part.values for part in parts]).T


def main():
    cases = {"modes": modes, "methionine": methionine}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--seeds", type=int, default=12)
    options = parser.parse_args()
    warnings.simplefilter("ignore", enzemble.Notice)
    for name in options.cases:
        facts, draws = zip(*map(cases[name], range(options.seeds)), strict=True)
        table, draws = pd.DataFrame(facts)[FACTS], np.array(draws)
        draws = draws[:, (draws.std(axis=2) > 1e-9 * np.abs(draws).max(axis=2)).all(axis=0)]
        seen = scatter(draws.mean(axis=2), draws.var(axis=2))
        print(name, table.round(3).to_string(), sep="\n")
        # The least of many noisy estimates is too low, so the first ratio errs against the sampler.
        for fact, level in (("effective_draws", 0.0), ("usual_effective_draws", 0.1)):
            claimed, shown = table[fact].mean(), np.quantile(seen, level)
            print(f"{fact}: claimed {claimed:.0f}, shown {shown:.0f}, ratio {claimed / shown:.2f}")
        print(f"shown by the mean variance of all {len(seen)} quantities: {1 / np.mean(1 / seen):.0f}")


if __name__ == "__main__":
    main()
