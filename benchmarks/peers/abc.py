"""Methionine: the CPU time to a given accuracy, beside pyABC driving libroadrunner on the same prior and data.

Accuracy is the 95th percentile, over draws and unseen conditions, of the RMS error in the fluxes.
"""

import sys
from time import process_time
from unittest import mock

import numpy as np
from benchmarks.peers.abc_parts import Prior, Shifted, generations
from benchmarks.peers.runner import Draws, Runner
from benchmarks.peers.table import Row, load_kernels, rounded
from benchmarks.truths.pathways import load_truth
from enzemble.posterior.steady_data import SteadyData

import enzemble
from enzemble.analysis.ensemble import Ensemble
from enzemble.formats.sources import load_table
from enzemble.kinetics.laws import Kinetics
from enzemble.posterior import tempering
from enzemble.posterior.posterior import Posterior

PATIENCE = 110  # times our whole fit
POPULATION = 1000
NEAR = 1.25  # of our final error, which counts as the same accuracy


class Accuracy:
    def __init__(self, truth):
        rows = load_table(truth.measured(truth.validation_conditions), truth.model).rows
        self.term = SteadyData(Kinetics(truth.model), rows)

    def __call__(self, values, weights=None):
        """A failed solve is left out, as in `benchmarks.accuracy`."""
        term = self.term
        predicted = term.predict(values, np.zeros((len(term.labels), values.shape[1])))[0]
        squares = (predicted - term.rows["value"].to_numpy()[:, None]) ** 2
        rms = np.sqrt([squares[at].mean(axis=0) for at in term.rows.groupby("condition").indices.values()])
        weights = np.broadcast_to(1.0 if weights is None else weights, rms.shape)[np.isfinite(rms)]
        return np.quantile(rms[np.isfinite(rms)], 0.95, weights=weights, method="inverted_cdf")


def by_pyabc(truth, data, accuracy, budget, kernel):
    """The CPU time and the error at the end of each generation, and the time in all."""
    kinetics = Kinetics(truth.model)
    prior, term = Prior(Posterior(kinetics)), SteadyData(kinetics, load_table(data, truth.model).rows)
    draws = Draws(Ensemble.of(enzemble.sample(truth.model, draws=1, threads=1)))
    runner, changes = Runner(draws, reduced=True), list(draws.changes(term.conditions, 0))
    model, at_reference = runner.runner.model, [draws.symbols.index(symbol) for symbol in draws.balanced]
    case = [term.conditions.names.index(name) for name in term.rows["condition"]]
    reaction = term.rows["name"].map(truth.model.reaction_index).to_numpy()
    measured, sd = term.rows[["value", "sd"]].to_numpy().T

    def simulate(parameter):
        numbers = draws.program(prior.target.values(prior.position(parameter)[:, None]))[:, 0]
        runner.change(dict(zip(draws.symbols, numbers, strict=True)))
        fluxes = []
        for settings in changes:
            model.setFloatingSpeciesConcentrations(numbers[at_reference])
            runner.change(settings)
            if not runner.solve():
                return {"distance": np.inf}
            fluxes.append(model.getReactionRates())
        return {"distance": np.sqrt(np.mean(((np.array(fluxes)[case, reaction] - measured) / sd) ** 2))}

    def distance(simulated, _):
        return min(simulated["distance"], 1e6)

    found, spent = generations(simulate, prior, distance, {"distance": 0.0}, POPULATION, kernel, budget)
    errors = [(end, accuracy(prior.target.values(positions), weights)) for end, positions, weights in found]
    for (end, error), (*_, weights) in zip(errors, found, strict=True):
        print(
            f"  {end:.0f} s: error {error:.3g}, {1 / (weights @ weights):.1f} effective draws",
            file=sys.stderr,
        )
    return errors, spent


def by_enzemble(truth, data, accuracy):
    """The CPU time and the error at the end of each stage, and of the whole fit."""
    stages, check = [], tempering._give_up_if_hopeless

    def watch(posterior, terms, population):
        stages.append((process_time() - began, posterior, population.particles.position))
        check(posterior, terms, population)

    load_kernels()
    with mock.patch.object(tempering, "_give_up_if_hopeless", watch):
        began = process_time()
        run = enzemble.fit(truth.model, data, discrepancy=False, threads=1)
        seconds = process_time() - began
    values = Ensemble.of(run).values
    for spent, posterior, position in stages:
        yield spent, accuracy(posterior.values(position)[: len(values)])
    yield seconds, accuracy(values)


def rows(options):
    truth = load_truth("methionine", options.data)
    data, accuracy = truth.measured(truth.training_conditions), Accuracy(truth)
    ours = list(by_enzemble(truth, data, accuracy))
    seconds, error = ours[-1]
    for name, kernel in (("its default kernel", None), ("a shifted prior", Shifted())):
        theirs, given = by_pyabc(truth, data, accuracy, PATIENCE * seconds, kernel)
        reached = next((spent for spent, found in theirs if found < NEAR * error), None)
        their_seconds, best = min(theirs, key=lambda generation: generation[1])
        ending = f"{'is stopped' if given > PATIENCE * seconds else 'breaks down'} after {given:.0f} s, at {best:.2g}"
        yield Row(
            f"methionine: CPU time to the error {error:.2g}, by a whole fit",
            f"{rounded(seconds)} s",
            f"pyABC with {name} {f'{rounded(reached)} s' if reached else ending}",
            f"{rounded(reached / seconds)}x" if reached else f"over {rounded(given / seconds)}x",
        )
        if not reached:
            early = next(spent for spent, found in ours if found <= best)
            yield Row(
                f"methionine: CPU time to that best error, {best:.2g}",
                f"{rounded(early)} s",
                f"pyABC {rounded(their_seconds)} s",
                f"{rounded(their_seconds / early)}x",
            )
