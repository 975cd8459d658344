"""Tiny kinetic models, and plain ways to get what the engine gets quickly."""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.linalg import orth

import enzemble
from enzemble.kinetics.parameters import STATE
from enzemble.lanes.program import Program
from enzemble.posterior.posterior import Posterior
from enzemble.sampling.target import draw_prior

# A fit whose prior is the ensemble that `sample` draws.
AS_SAMPLED = {"discrepancy": False, "adaptation": False, "threads": 1}


def reaction(equation, flux=None, gibbs=(-12, -1), **more):
    keys = {"equation": equation, "flux": flux, "gibbs": gibbs, **more}
    return {key: value for key, value in keys.items() if value is not None}


def fixed(equation, flux):
    return {"equation": equation, "flux": flux, "mechanism": "fixed"}


def network(balanced, outside, reactions, **top):
    """`balanced` and `outside` map metabolites to their concentrations."""
    metabolites = {name: {"concentration": value} for name, value in balanced.items()}
    metabolites |= {name: {"concentration": value, "balanced": False} for name, value in outside.items()}
    return enzemble.build_model(metabolites=metabolites, reactions=reactions, **top)


def chain(**first):
    return network(
        {"A": 0.5}, {"S": 2.0, "P": 0.1}, {"a": reaction("S -> A", 1.0, **first), "b": reaction("A -> P")}
    )


def branch(flux=0.6, concentration=0.5):
    """A fixed influx, a branch and feedback."""
    reactions = {
        "feed": fixed("-> A", 1.0),
        "a": reaction("A -> B", flux, inhibitors=["B"], subunits=2),
        "b": reaction("B + S -> P", mechanism="random"),
        "c": reaction("A -> P"),
    }
    return network({"A": concentration, "B": 0.05}, {"S": 2.0, "P": 0.1}, reactions)


def cofactor_cycle():
    """T + D is conserved."""
    reactions = {
        "a": reaction("S + T -> A + D", 1.0),
        "b": reaction("A -> P"),
        "c": reaction("D + F -> T + W", 1.5, mechanism="ping-pong"),
        "d": reaction("T -> D + H", mechanism="mass-action"),
    }
    return network({"A": 0.3, "T": 2.0, "D": 0.4}, dict.fromkeys("SPFWH", 1.0), reactions)


def oscillator():
    """Strong, slow feedback: some draws spiral away from the reference."""
    names = "ABCDEF"
    reactions = {"first": reaction("S -> A", 1.0, -30, inhibitors=["F"], subunits=24)}
    for this, following in zip(names, [*names[1:], "P"], strict=True):
        reactions[f"v{this}"] = reaction(f"{this} -> {following}", gibbs=-30, mechanism="mass-action")
    return network(dict.fromkeys(names, 1.0), {"S": 1.0, "P": 1.0}, reactions)


def turbo():
    """Glycolysis in outline, with a conserved pool: some draws run away from the reference."""
    reactions = {
        "invest": reaction("S + T -> A + D", 1.0, activators=["D", "A"], subunits=4),
        "harvest": reaction("A + 2 D -> 2 T + P"),
        "spend": reaction("T -> D + H"),
    }
    return network({"A": 3.0, "T": 1.0, "D": 0.1}, dict.fromkeys("SPH", 1.0), reactions)


def table(*rows):
    """Rows are (condition, kind, name, value[, sd[, scale]])."""
    columns = ["condition", "kind", "name", "value", "sd", "scale"]
    return pd.DataFrame([[*row, None, None][:6] for row in rows], columns=columns).dropna(axis=1, how="all")


def prior_values(kinetics, count, seed=0):
    """Draws of the parameters, stable or not."""
    prior, rng = Posterior(kinetics), np.random.default_rng(seed)
    return prior.parameters(draw_prior(prior, rng, count), rng)


def rate_function(kinetics):
    """`rates[reaction, draw]` from `values` and `x[metabolite, draw]`, relative to the reference."""
    x = kinetics.graph.inputs(len(kinetics.concentration), STATE)
    rates = kinetics.rates(dict(zip(kinetics.concentration, x, strict=True)))
    program = Program(list(rates.values()), kinetics.parameters.nodes, x)
    return lambda values, x: program.run(values, x[None])[0][0]


def growth_rates(kinetics, values):
    """The largest real part of an eigenvalue, from central differences and LAPACK."""
    model, rates = kinetics.model, rate_function(kinetics)
    rows = [model.metabolite_index[name] for name in model.balanced]
    masses = kinetics.evaluate([kinetics.concentration[name] for name in model.balanced], values)
    slopes = []
    for row, mass in zip(rows, masses, strict=True):
        nudge = np.zeros((len(model.metabolites), values.shape[1]))
        nudge[row] = 1e-5
        slopes.append((rates(values, 1 + nudge) - rates(values, 1 - nudge)) / (2e-5 * mass))
    stoichiometry = model.stoichiometry[rows]
    reachable = orth(stoichiometry)
    jacobians = reachable.T @ stoichiometry @ np.transpose(slopes, (2, 1, 0)) @ reachable
    return np.linalg.eigvals(jacobians).real.max(axis=1)


def long_run(kinetics, values, factors=None, start=None, held=()):
    """Fluxes and concentrations by name after a long ODE run of one draw, or None if it does not settle.

    `factors` multiply rates, `start` gives concentrations at time 0, and those `held` stay there.
    """
    model, rates = kinetics.model, rate_function(kinetics)
    values = np.ascontiguousarray(values[:, None])
    reference = kinetics.evaluate(list(kinetics.concentration.values()), values)[:, 0]
    scale = np.array([(factors or {}).get(name, 1.0) for name in model.reaction_index])
    moves = np.array([item.balanced and item.id not in held for item in model.metabolites])
    begin = np.array([(start or {}).get(name, reference[i]) for name, i in model.metabolite_index.items()])

    def fluxes(levels):
        return scale * rates(values, (levels / reference)[:, None])[:, 0]

    def change(_, levels):
        return moves * (model.stoichiometry @ fluxes(np.maximum(levels, 0)))

    end = solve_ivp(change, (0, 1e6), begin, "LSODA", rtol=1e-8, atol=1e-12).y[:, -1]
    if np.abs(change(0, end)).max() > 1e-7 or (end > 1e4 * reference).any():
        return None
    return dict(zip([*model.reaction_index, *model.metabolite_index], [*fluxes(end), *end], strict=True))
