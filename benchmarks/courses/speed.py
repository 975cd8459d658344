"""Time courses of prior draws, by Enzemble and by libroadrunner, on one core and at equal accuracy.

    python -m benchmarks.courses.speed [--data FOLDER]

Both get the loosest tolerance, in quarter decades, at which every concentration of every checked draw is within
`GOAL` of libroadrunner's at a tolerance of 1e-10. libroadrunner is not charged for loading a draw,
nor for the draws in which a fixed flux drains a metabolite.
"""

import argparse
from pathlib import Path
from time import process_time
from unittest import mock

import libsbml
import numpy as np
import pandas as pd
import roadrunner
from benchmarks.truths.pathways import DATA, load_truth

import enzemble
from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.sbml_export import SbmlWriter
from enzemble.formats.sources import load_table
from enzemble.kinetics.state import Slot
from enzemble.lanes import native
from enzemble.posterior.problem import Problem
from enzemble.sampling.workers import workers_for
from enzemble.simulate.conditions import Experiment
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE
from enzemble.simulate.simulator import Simulator

GOAL, FLOOR = 1e-4, 1e-3  # error over the concentration plus FLOOR times the reference's
DRAWS, CHECKED, POINTS = 512, 32, 16
TOLERANCES = 10 ** -np.arange(2, 10, 0.25)
# The row that perturbs each pathway, and how long it is watched.
CASES = {
    "methionine": (("enzyme", "vINFLUX", 1.5), 2.0),
    "teusink": (("enzyme", "vPFK", 0.7), 1.0),
    "chassagnole": (("initial", "glc", 130.0), 30.0),
}


class Peer:
    """One compiled model, which takes each draw's constants."""

    def __init__(self, ensemble, change, times):
        writer, (kind, name, self.value) = SbmlWriter(ensemble.kinetics), change
        texts = list(writer.texts(ensemble.values[:, :CHECKED]))
        self.runner, self.times = roadrunner.RoadRunner(texts[0]), times
        self.symbol = writer.enzymes[name] if kind == "enzyme" else f"[{writer.species[name]}]"
        self.runner.selections = [f"[{writer.species[name]}]" for name in ensemble.kinetics.model.balanced]
        self.runner.integrator.maximum_num_steps = 50_000
        self.draws = [self.numbers(text) for text in texts]
        self.reference = np.array([[draw[name] for draw in self.draws] for name in self.runner.selections])

    @staticmethod
    def numbers(text):
        model = (_document := libsbml.readSBMLFromString(text)).getModel()
        numbers = {p.getId(): p.getValue() for p in model.getListOfParameters() if p.getConstant()}
        return numbers | {f"[{s.getId()}]": s.getInitialConcentration() for s in model.getListOfSpecies()}

    def courses(self, tolerance):
        """`[time, metabolite, draw]`, and the seconds for one draw."""
        found, spent = [], 0.0
        for draw, reference in zip(self.draws, self.reference.T, strict=True):
            for symbol, value in {**draw, self.symbol: self.value}.items():
                self.runner[symbol] = value
            self.runner.integrator.relative_tolerance = tolerance
            self.runner.integrator.absolute_tolerance = list(tolerance * FLOOR * reference)
            began = process_time()
            try:
                course = self.runner.simulate(times=self.times)
            except RuntimeError:
                course = np.full((len(self.times), len(reference)), np.nan)
            spent += process_time() - began
            found.append(np.array(course))
        return np.stack(found, axis=2), spent / CHECKED


def compare(truth, change, span):
    times = np.r_[0, np.geomspace(span / 100, span, POINTS - 1)]
    ensemble = Ensemble.of(enzemble.sample(truth.model, draws=DRAWS, threads=1))
    table = pd.DataFrame([("change", *change)], columns=["condition", "kind", "name", "value"])
    (condition,) = Problem(truth.model, None).planned(load_table(table, truth.model).rows)
    experiments = [Experiment(condition, times)]
    outputs = [Slot("concentration", name, False) for name in truth.model.balanced]
    solution = Simulator(ensemble.kinetics, experiments, outputs).solve(ensemble.values, np.zeros((0, DRAWS)))
    is_solved = solution.outcomes[0] == Outcome.SOLVED
    ensemble = Ensemble(ensemble.kinetics, ensemble.values[:, is_solved])
    peer = Peer(ensemble, change, times)
    exact = peer.courses(1e-10)[0]

    def ours(tolerance, floor=FLOOR):
        method = PRECISE._replace(tolerance=tolerance, floor=floor)
        simulator = Simulator(ensemble.kinetics, experiments, outputs, method)
        with workers_for(1) as workers:
            for _ in range(2):  # the first run compiles the model, for which neither side is charged
                began = process_time()
                found = ensemble.simulate(simulator, np.zeros((0, ensemble.size)), workers)[0]
            return found[..., :CHECKED], (process_time() - began) / ensemble.size

    def error(found):
        return np.max(np.abs(found - exact) / (np.abs(exact) + FLOOR * peer.reference))

    default, default_seconds = ours(PRECISE.tolerance, PRECISE.floor)
    row = {
        "pathway": truth.name,
        "default error": error(default),
        "default µs": 1e6 * default_seconds,
    }
    for name, solver in {"ours": ours, "libroadrunner": peer.courses}.items():
        tolerance = next(tolerance for tolerance in TOLERANCES if error(solver(tolerance)[0]) < GOAL)
        row |= {
            f"{name} tolerance": tolerance,
            f"{name} µs": 1e6 * min(solver(tolerance)[1] for _ in range(3)),
        }
    return row | {"speed-up": row["libroadrunner µs"] / row["ours µs"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    folder = parser.parse_args().data
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    with mock.patch.object(native, "seconds_for", return_value=-1.0):
        rows = [compare(load_truth(name, folder), *case) for name, case in CASES.items()]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format))
