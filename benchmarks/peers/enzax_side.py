"""enzax's side of `nuts`, for an interpreter of its own: `enzax_side.py RUNS CONDITIONS`. Prints JSON.

Every parameter is free, within 0.1 of its truth. Concentrations and fluxes are measured, in conditions that each
change one enzyme. Chains and solves start at the truth, the runs are successive stretches of one chain, and
the metric is the curvature at the truth, which no user has. Only the draws are charged: not compiling, the
curvature or tuning the step size. The posterior is described too, so that enzemble can sample the same one.
"""

import json
import sys
from time import process_time

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from enzax import statistical_modelling as statistics
from enzax.examples.methionine import model, parameters, steady_state
from enzax.thermodynamics import GAS_CONSTANT
from jax.flatten_util import ravel_pytree

RUNS, CONDITIONS = map(int, sys.argv[1:])
TUNING, DRAWS, ACCEPTANCE, NUDGE = 100, 50, 0.8, 1e-5
PRIOR_SD, LEVEL_SD, FLUX_SD = 0.1, 0.03, 0.05

truth, unravel = ravel_pytree(parameters)
enzymes = np.eye(len(parameters["log_enzyme"]))
changes = np.vstack([np.log(1.25) * enzymes, np.log(0.8) * enzymes])[:CONDITIONS]


def solved(position, guesses):
    def one(change, guess):
        own = unravel(position)
        own["log_enzyme"] += change
        return statistics.get_measurables_single_experiment(model, own, guess)

    return jax.vmap(one)(changes, guesses)


predicted = jax.jit(solved)
guesses, _, levels, fluxes = predicted(truth, jnp.tile(steady_state, (CONDITIONS, 1)))


def log_density(position):
    _, found, own_levels, own_fluxes = solved(position, guesses)
    misses = (
        (position - truth) / PRIOR_SD,
        jnp.log(own_levels / levels) / LEVEL_SD,
        (own_fluxes / fluxes - 1) / FLUX_SD,
    )
    return jnp.where(found.all(), -0.5 * sum((part**2).sum() for part in misses), jnp.nan)


slope = jax.jit(jax.value_and_grad(log_density))
step = jax.jit(lambda key, state, size, metric: blackjax.nuts(log_density, size, metric).step(key, state))


def tuned(key):
    """A state, step size and metric."""
    curvature = np.array([-slope(truth + nudge)[1] / NUDGE for nudge in NUDGE * np.eye(len(truth))])
    metric = np.linalg.inv((curvature + curvature.T) / 2)
    state, size = blackjax.mcmc.hmc.HMCState(truth, *slope(truth)), 0.2
    for i, own in enumerate(jax.random.split(key, TUNING)):
        state, info = step(own, state, size, metric)
        size *= float(np.exp((info.acceptance_rate - ACCEPTANCE) / (1 + i) ** 0.5))
    return state, size, metric


def sample():
    """The fluxes' means and variances in each run, and the seconds that a run takes."""
    keys = jax.random.split(jax.random.key(0), 1 + RUNS)
    state, size, metric = tuned(keys[0])
    spent, means, variances = 0.0, [], []
    for run in keys[1:]:
        positions, began = [], process_time()
        for key in jax.random.split(run, DRAWS):
            state = step(key, state, size, metric)[0]
            positions.append(state.position)
        jax.block_until_ready(state)
        spent += process_time() - began
        found = np.array([predicted(position, guesses)[3].ravel() for position in positions])
        means.append(found.mean(axis=0).tolist())
        variances.append(found.var(axis=0, ddof=1).tolist())
    return means, variances, spent / RUNS


def described():
    def labelled(labels, values):
        return dict(zip(labels, np.ravel(values).tolist(), strict=True))

    labels = model.parameter_labelling
    return {
        "truth": {kind: labelled(labels[kind] or [""], values) for kind, values in parameters.items()},
        "reactions": {name: vars(reaction) for name, reaction in model.reactions.items()},
        "start": labelled(model.balanced_species, steady_state),
        "gas_constant": GAS_CONSTANT,
        "water_dgf": model.water_dgf,
        "sd": {"prior": PRIOR_SD, "level": LEVEL_SD, "flux": FLUX_SD},
        "enzymes": [labelled(labels["log_enzyme"], np.exp(own)) for own in changes],
        "levels": [labelled(model.species, own) for own in levels],
        "fluxes": [labelled(model.reaction_ids, own) for own in fluxes],
    }


print(json.dumps([*sample(), described()]))
