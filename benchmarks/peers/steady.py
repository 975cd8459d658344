"""Perturbed steady states of prior draws on one core, and their agreement with a long ODE run."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from time import process_time
from unittest import mock

import numpy as np
from benchmarks.large.hidden import enzyme_changes
from benchmarks.peers.runner import SCARCE, Draws, Runner
from benchmarks.peers.table import LARGE, Row, cpu_seconds, rounded
from benchmarks.truths.pathways import load_truth

import enzemble
from enzemble.analysis.ensemble import Ensemble
from enzemble.formats.sources import load_table
from enzemble.kinetics.state import Slot
from enzemble.lanes import native
from enzemble.posterior.problem import Problem
from enzemble.simulate.conditions import Experiment
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.simulator import Simulator
from enzemble.simulate.stability import Stability

DRAWS = {"methionine": 256, "teusink": 64, "chassagnole": 64, "tutorial_05": 128}
SAME = 1e-3  # relative difference in every concentration


def experiments_of(model, table, draws):
    ensemble = Ensemble.of(enzemble.sample(model, draws=draws, threads=1))
    conditions = Problem(model, None).planned(load_table(table, model).rows)
    outputs = [Slot("concentration", name, True) for name in model.balanced]
    return ensemble, Simulator(ensemble.kinetics, [Experiment(own) for own in conditions], outputs)


def seconds_per_solve(ensemble, experiments):
    """From a draw's parameters, so with the cost of its rate constants, which no peer is charged.

    Nobody is charged for compiling the model.
    """
    normals = np.empty((0, ensemble.size))
    with mock.patch.object(native, "seconds_for", return_value=-1.0):
        experiments.solve(ensemble.values, normals)
    seconds = cpu_seconds(lambda: experiments.solve(ensemble.values, normals), 7)
    return seconds / ensemble.size / len(experiments.names)


def by_roadrunner(draws, conditions):
    """How the long runs end and where, the states of `steadyState`, and its mean time."""
    long, quick, spent = Runner(draws), Runner(draws, reduced=True), 0.0
    shape = len(conditions), len(draws.balanced), draws.numbers.shape[1]
    ends, true, found = np.empty(shape[::2], object), np.full(shape, np.nan), np.full(shape, np.nan)
    for draw in range(shape[2]):
        long.load(draw)
        quick.load(draw)
        for case, settings in enumerate(draws.changes(conditions, draw)):
            long.start(settings)
            ends[case, draw], state = long.long_run()
            true[case, :, draw] = state if ends[case, draw] == "settles" else np.nan
            quick.start(settings)
            began = process_time()
            is_solved = quick.solve()
            spent += process_time() - began
            found[case, :, draw] = quick.state() if is_solved else np.nan
    return ends, true, found, spent / ends.size


def by_amici(python, draws, conditions):
    """Its states and mean time for each of its methods."""
    jobs = [
        draws.numbers[draw].to_dict() | dict.fromkeys(draws.writer.enzymes.values(), 1.0) | settings
        for draw in draws.numbers
        for settings in draws.changes(conditions, draw)
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "task.json")).write_text(json.dumps([draws.sbml, draws.balanced, jobs]))
        subprocess.run(
            [python, "-P", Path(__file__).with_name("amici_side.py"), path], stdout=sys.stderr, check=True
        )
        answer = json.loads(path.read_text())
    reference = draws.numbers.loc[draws.balanced].to_numpy()
    for method, (states, seconds) in answer.items():
        states = np.reshape(states, (reference.shape[1], -1, len(reference))).transpose(1, 2, 0)
        yield f"AMICI ({method})", states / reference, seconds


def agrees(found, true):
    """`[condition, draw]`: the same state, or none from either."""
    return np.isclose(found, true, rtol=SAME, atol=SCARCE, equal_nan=True).all(axis=1)


def rows(options):
    for name in (name for name in DRAWS if options.only in name):
        if name == "tutorial_05":
            model = enzemble.read_model(options.data / LARGE)
            table = enzyme_changes(model, 10, np.random.default_rng(0))
        else:
            truth = load_truth(name, options.data)
            model, table = truth.model, truth.training_conditions
        ensemble, experiments = experiments_of(model, table, DRAWS[name])
        draws, conditions = Draws(ensemble), [own.condition for own in experiments.experiments]
        ends, true, *roadrunner = by_roadrunner(draws, conditions)
        ours = seconds_per_solve(ensemble, experiments)
        with mock.patch.object(Stability, "test"):
            untested = seconds_per_solve(ensemble, experiments)
        found, outcomes, *_ = experiments.solve(ensemble.values, np.empty((0, ensemble.size)))
        agreed = agrees(found, true)
        yield Row(
            f"{name}: agreement of {agreed.size:,} steady states with a long ODE run",
            f"{agreed.mean():.1%} (worst condition {agreed.mean(axis=1).min():.1%})",
        )
        peers = [("libroadrunner", *roadrunner)]
        peers += by_amici(options.amici, draws, conditions) if options.amici else []
        for peer, states, seconds in peers:
            yield Row(
                f"{name}: a steady state (without the test of stability)",
                f"{rounded(1e6 * ours)} ({rounded(1e6 * untested)}) µs",
                f"{peer} {rounded(1e6 * seconds)} µs, agreeing in {agrees(states, true).mean():.1%}",
                f"{rounded(seconds / ours)}x ({rounded(seconds / untested)}x)",
            )
        for (outcome, end), count in Counter(zip(outcomes[~agreed], ends[~agreed], strict=True)).items():
            print(f"  {count} times {Outcome(outcome).cause}, where the ODE run {end}", file=sys.stderr)
