"""Experiments simulated from a hidden draw of a network's own prior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from enzemble.analysis.predict import all_outputs
from enzemble.formats.sources import load_table
from enzemble.kinetics.laws import Kinetics
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.prior import viable_draws
from enzemble.posterior.problem import Problem
from enzemble.runs.results import silent
from enzemble.sampling.workers import workers_for
from enzemble.simulate.conditions import STEADY, Experiment
from enzemble.simulate.simulator import Simulator

NOISE = 0.05


@dataclass(frozen=True)
class Hidden:
    training: pd.DataFrame  # inputs and noisy measurements
    unseen: pd.DataFrame  # inputs
    truth: pd.Series  # by condition, kind and name, in the unseen conditions
    reference: pd.Series  # by kind and name


def enzyme_changes(model, count, rng):
    """Each condition halves or doubles one enzyme."""
    enzymes = list(dict.fromkeys(reaction.enzyme for reaction in model.reactions if reaction.is_reversible))
    changes = rng.permutation(2 * len(enzymes))[:count]
    rows = [(f"c{i}", "enzyme", enzymes[k // 2], (0.5, 2.0)[k % 2]) for i, k in enumerate(changes)]
    return pd.DataFrame(rows, columns=["condition", "kind", "name", "value"])


def hidden_experiments(model, seed, training=10, unseen=30, fluxes=30, concentrations=15):
    """Conditions are drawn at random among those in which the hidden draw has a stable steady state."""
    rng = np.random.default_rng(seed)
    prior = Posterior(Kinetics(model))
    kinetics = prior.kinetics
    with workers_for(1) as workers:
        found = viable_draws(prior, 1, 1, 1000 + seed, workers, silent)
    values = prior.parameters(found.kept.position[:, :1], rng)
    inputs, outputs = enzyme_changes(model, 3 * (training + unseen), rng), all_outputs(kinetics)
    conditions = Problem(model, None).planned(load_table(inputs, model).rows)
    simulator = Simulator(kinetics, [Experiment(own, np.array([STEADY])) for own in conditions], outputs)
    results = simulator.solve(values, np.empty((0, 1))).outputs[:, :, 0]
    keys = pd.MultiIndex.from_tuples([slot[:2] for slot in outputs], names=["kind", "name"])
    table = pd.DataFrame(results, pd.Index(simulator.names, name="condition"), keys).dropna()
    at_rest = [*kinetics.flux.values(), *(kinetics.concentration[name] for name in model.balanced)]
    reference = pd.Series(kinetics.evaluate(at_rest, values)[:, 0], keys)

    flowing = [("flux", r.id) for r in model.reactions if not r.is_fixed and reference["flux", r.id]]
    measured = [flowing[i] for i in rng.permutation(len(flowing))[:fluxes]]
    measured += [("concentration", name) for name in rng.permutation(model.balanced)[:concentrations]]
    seen, rest = table.iloc[:training], table.iloc[training : training + unseen]
    rows = seen[measured].stack(["kind", "name"], future_stack=True).rename("value").reset_index()
    rows["sd"] = NOISE * rows["value"].abs()
    rows["value"] += rows["sd"] * rng.standard_normal(len(rows))
    return Hidden(
        pd.concat([inputs[inputs["condition"].isin(seen.index)], rows], ignore_index=True),
        inputs[inputs["condition"].isin(rest.index)],
        rest.stack(["kind", "name"], future_stack=True),
        reference,
    )
