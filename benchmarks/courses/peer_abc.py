"""The methionine time courses fitted by pyABC driving libroadrunner, on one core.

    python -m benchmarks.courses.peer_abc [--factor 20] [--draws N]

Both get the same data and the same prior of the mechanisms. pyABC runs until it has had
`factor` times Enzemble's CPU time, and each generation is scored on the unseen steps.
"""

import logging
from time import process_time

import numpy as np
import roadrunner
from benchmarks.courses.simulated import CASES, NOISE, inputs_of, noisy_data, option_parser, timed_fit
from benchmarks.peers.abc_parts import Prior, Shifted, generations
from benchmarks.truths.pathways import load_truth
from enzemble.analysis.course_predict import course_draws

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.sbml_export import SbmlWriter
from enzemble.formats.sources import load_table
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot
from enzemble.lanes.program import Program
from enzemble.posterior.posterior import Posterior
from enzemble.sampling.workers import workers_for

CASE, POPULATION = CASES["methionine"], 500


class Simulator:
    """The logarithms of the fitted courses, for a position in the prior."""

    def __init__(self, prior):
        self.prior, writer = prior, SbmlWriter(prior.kinetics)
        self.names = [f"z{i:03}" for i in range(prior.dimension)]
        self.constants = Program(list(writer.constants.values()), prior.kinetics.parameters.nodes)
        self.runner = roadrunner.RoadRunner(next(writer.texts(prior.values(np.zeros((prior.dimension, 1))))))
        self.runner.selections = [f"[{name}]" for name in prior.kinetics.model.balanced]
        self.runner.integrator.relative_tolerance, self.runner.integrator.absolute_tolerance = 1e-4, 1e-8
        known = self.runner.model.getGlobalParameterIds()
        self.rows = np.array([known.index(name) for name in writer.constants], np.int32)
        self.start = self.runner.model.getFloatingSpeciesConcentrations()

    def __call__(self, sample):
        values = self.prior.values(np.array([[sample[name]] for name in self.names]))
        self.runner.model.setGlobalParameterValues(self.rows, self.constants(values)[:, 0].copy())
        courses = []
        for ((name, fold),) in CASE.fitted.values():
            self.runner.model.setFloatingSpeciesConcentrations(self.start)
            self.runner[f"enzyme_{name}"] = fold
            try:
                courses.append(np.array(self.runner.simulate(times=CASE.times)).ravel())
            except RuntimeError:
                courses.append(np.zeros(len(self.start) * len(CASE.times)))
            self.runner[f"enzyme_{name}"] = 1.0
        return {"logs": np.log(np.maximum(np.concatenate(courses), 1e-30))}


def unseen_error(truth, ensemble):
    """The RMS error of the medians' logarithms."""
    inputs, times = inputs_of(truth, CASE.unseen), CASE.times[1:]
    outputs = [Slot("concentration", name, False) for name in truth.model.balanced]
    with workers_for(1) as workers:
        found = course_draws(ensemble, load_table(inputs, truth.model).rows, times, outputs, workers).values
    exact = truth.course(inputs, times).query("kind == 'concentration'")["value"].to_numpy()
    return np.sqrt(np.mean(np.log(np.nanmedian(found, axis=-1).ravel() / exact) ** 2))


if __name__ == "__main__":
    parser = option_parser(__doc__)
    parser.add_argument("--factor", type=float, default=20)
    parser.set_defaults(threads=1)
    options = parser.parse_args()
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    logging.disable(logging.WARNING)
    truth = load_truth("methionine", options.data)
    data, began = noisy_data(truth, CASE, options.seed), process_time()
    run = timed_fit(truth.model, data, options)
    ours = process_time() - began
    print(f"Enzemble: {ours:.0f} s, error {unseen_error(truth, Ensemble.of(run)):.3f}")

    prior = Posterior(Kinetics(truth.model))
    simulator, rng = Simulator(prior), np.random.default_rng(options.seed)
    measured = {"logs": np.log(data.query("kind == 'concentration'")["value"].to_numpy())}

    def distance(a, b):
        return np.sqrt(np.mean((a["logs"] - b["logs"]) ** 2)) / NOISE

    found, spent = generations(
        simulator, Prior(prior), distance, measured, POPULATION, Shifted(), options.factor * ours
    )
    for end, positions, weights in found:
        values = prior.values(positions[:, rng.choice(len(weights), 256, p=weights)])
        error = unseen_error(truth, Ensemble(prior.kinetics, values))
        print(
            f"pyABC: {end:.0f} s ({end / ours:.1f}x), {1 / (weights @ weights):.0f} effective draws, error {error:.3f}"
        )
    print(f"pyABC ended after {spent:.0f} s ({spent / ours:.1f}x)")
