"""A model that GRASP saved, as rate laws of ours and as GRASP's own constants."""

import json
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
from scipy.special import logit, ndtri

from enzemble.formats.findings import Findings
from enzemble.formats.sources import _draft
from enzemble.kinetics.laws import Kinetics
from enzemble.model.mechanisms import forward_cycles
from enzemble.model.quantity import Quantity
from shared_data import shared


@cache
def oracle(name):
    """The saved results, and the workbook's model with GRASP's prior, in spite of any wrong cell."""
    saved = json.loads(shared(f"grasp/oracles/{name}.json").read_text())
    model = _draft(shared(f"grasp/workbooks/{saved['workbook']}"), None, Findings())[0][0]
    return saved, replace(model, prior="grasp")


def arrows(mechanism):
    """The lines of a pattern file: from, to, and the letter that binds."""
    lines = shared(f"grasp/patterns/{mechanism['mechanism']}.txt").read_text().splitlines()
    return [(a, b, k.partition("*")[2]) for a, b, k in (line.split() for line in lines if line.strip())]


def as_ours(name, index):
    """The kinetics and `values[parameter, 1]` of one saved model."""
    saved, model = oracle(name)
    draw = saved["models"][index]
    energies = dict(zip(saved["reactions"], draw["gibbs"], strict=True))
    reactions = []
    for reaction, flux in zip(model.reactions, draw["flux"], strict=True):
        # GRASP gives the cycles of a promiscuous enzyme each other's energies.
        group = saved["mechanisms"][reaction.id].get("promiscuous_group", [reaction.id])
        energy = energies[group[::-1][group.index(reaction.id)]]
        gibbs = Quantity.exactly(-np.sign(flux) * abs(energy)) if reaction.is_reversible else None
        exact = {"flux": Quantity.exactly(flux), "gibbs": gibbs, "standard_gibbs": None}
        reactions.append(replace(reaction, **exact, isoenzymes=None, transport=True))
    metabolites = [
        replace(metabolite, concentration=Quantity.exactly(1e3 * molar))
        for metabolite, molar in zip(model.metabolites, draw["concentration"], strict=True)
    ]
    # GRASP lets a pattern leave out a balanced reactant, as one of its toy models does.
    with patch("enzemble.model.validation.omitted", return_value=[]):
        kinetics = Kinetics(replace(model, reactions=tuple(reactions), metabolites=tuple(metabolites)))
    known = {}
    for enzyme in enzymes_of(kinetics):
        for reaction in enzyme.reactions:
            given = saved["mechanisms"][reaction.id], draw["parameters"][reaction.id]
            known |= _values(enzyme.reactions[0].id, reaction, *given, kinetics.parameters.bounded)
    return kinetics, np.array([[known[label]] for label in kinetics.parameters.labels])


def enzymes_of(kinetics):
    return [law for law in kinetics.laws if law.reactions[0].has_states]


def _values(enzyme, reaction, mechanism, drawn, bounded):
    steps, pairs = reaction.mechanism, [line[:2] for line in arrows(mechanism)[::2]]
    numbers = [pairs.index((step.source, step.target)) for step in steps]
    cycles = forward_cycles(steps)
    shares = {f"abundance {enzyme} free": drawn["abundances"][0]}
    for i, (step, number) in enumerate(zip(steps, numbers, strict=True)):
        for state in (f"{reaction.id}:{step.target}", *[f"+{step.binds}"] * (step.source == "1")):
            shares[f"abundance {enzyme} {state}"] = drawn["abundances"][int(step.target) - 1]
        shares[f"reversibility {reaction.id} {i + 1}"] = drawn["reversibilities"][number]
    for i, cycle in enumerate(cycles if len(cycles) > 1 else ()):
        theirs = [sorted(other) for other in mechanism["cycles"]].index(sorted(numbers[s] + 1 for s in cycle))
        shares[f"route {reaction.id} {i + 1}"] = drawn["branch_weights"][theirs]
    values = {label: x if label in bounded else ndtri(-np.expm1(-x)) for label, x in shares.items()}
    labels = [f"tension {enzyme}"] + [f"activator {enzyme} {name}" for name in reaction.activators]
    labels += [f"inhibitor {enzyme} {name}" for name in reaction.inhibitors]
    return values | dict(zip(labels, logit(drawn.get("allosteric_u", [])), strict=False))


def grasp_rate(mechanism, constants, reaction, x):
    """The rate from GRASP's saved constants, by a linear solve for the enzyme's states."""
    lines = arrows(mechanism)
    speeds = [
        k * (x[mechanism["letters"][letter]] if letter else 1)
        for (_, _, letter), k in zip(lines, constants["k"], strict=True)
    ]
    size = len(constants["abundances"])
    generator = np.zeros((size, size))
    for (a, b, _), speed in zip(lines, speeds, strict=True):
        generator[int(b) - 1, int(a) - 1] += speed
        generator[int(a) - 1, int(a) - 1] -= speed
    generator[0] = 1
    states = np.linalg.solve(generator, np.eye(size)[0])
    group = mechanism.get("promiscuous_group")
    product = f"P{group.index(reaction.id) + 1}" if group else "P"
    rate = sum(
        speeds[i - 1] * states[int(b) - 1] - speeds[i] * states[int(a) - 1]
        for i, (a, b, letter) in enumerate(lines)
        if letter == product
    )
    if "L" not in constants:
        return rate
    activated, inhibited = (
        1 + sum(x[name] / k for name, k in zip(names, constants[key], strict=True))
        for names, key in ((reaction.activators, "K_positive"), (reaction.inhibitors, "K_negative"))
    )
    tense = constants["L"] * (states[0] * inhibited / activated) ** reaction.subunits
    return reaction.subunits * rate / (1 + tense)
