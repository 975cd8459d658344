"""What is wrong with a model's numbers: quantities, measured constants and correlations of energies."""

from collections import Counter
from collections.abc import Iterator
from math import isfinite, isnan

import numpy as np

from enzemble.errors import did_you_mean, listing, shown
from enzemble.model.model import CONSTANT_KINDS, Model, Reaction
from enzemble.model.quantity import Quantity

PER_METABOLITE = ("km", "ki", "ka")
MAX_CORRELATED = 300
# Correlations printed to three decimals move an eigenvalue by about this much times the root of their number.
ROUNDING = 1e-3

# The key of the model file, the fault and the remedy.
Fault = tuple[str, str, str]


def quantity_faults(key: str, amount: Quantity | None) -> Iterator[Fault]:
    if amount is None:
        return
    if isnan(amount.high - amount.low) or not isfinite(amount.centre):
        yield key, "not a finite number", "Give a number, [low, high] or { mean = , sd = }"
    elif amount.low > amount.high:
        yield key, f"the lower bound {amount.low:g} is above the upper, {amount.high:g}", "Swap them"
    elif amount.sd is not None and not (isfinite(amount.sd) and amount.sd > 0):
        yield key, f"the sd is {amount.sd:g}", "Give a positive sd"
    elif amount.mean is not None and not amount.low <= amount.mean <= amount.high:
        yield key, f"the mean {amount.mean:g} is outside its bounds", "Widen the bounds"


def is_positive(amount: Quantity) -> bool:
    """Whether a quantity can be an amount. A range may start at zero."""
    return not (amount.high <= 0 or amount.centre <= 0 or (isfinite(amount.low) and amount.low < 0))


def constant_faults(reaction: Reaction) -> Iterator[Fault]:
    amounts = {f"constants.{constant.key}": constant.value for constant in reaction.constants}
    if reaction.enzyme_concentration is not None:
        amounts["enzyme_concentration"] = reaction.enzyme_concentration
    for key, amount in amounts.items():
        yield from quantity_faults(key, amount)
        if not is_positive(amount):
            yield key, "negative or zero", "Give a positive value or range"
    for key, count in Counter(constant.key for constant in reaction.constants).items():
        if count > 1:
            yield f"constants.{key}", "given twice", "Keep one, with an sd that covers both"
    for constant in reaction.constants:
        if fault := _misplaced(reaction, constant.kind, constant.metabolite):
            yield f"constants.{constant.key}", *fault


def partners(reaction: Reaction, kind: str) -> list[str]:
    """The metabolites for which a reaction has a constant of this kind."""
    reactants = [name for name, _ in reaction.substrates + reaction.products]
    if kind != "ki":
        return {"km": reactants, "ka": list(reaction.activators)}.get(kind, [])
    dead_ends = (
        reaction.competitive_inhibitors + reaction.uncompetitive_inhibitors + reaction.mixed_inhibitors
    )
    steps = () if isinstance(reaction.mechanism, str) else reaction.mechanism
    sources = {step.source for step in steps}
    own = [step.binds for step in steps if step.binds and step.target not in sources]
    return [*reaction.inhibitors, *dead_ends, *own]


def _misplaced(reaction: Reaction, kind: str, metabolite: str | None) -> tuple[str, str] | None:
    if kind not in CONSTANT_KINDS:
        return f"{shown(kind)} is not a constant", f"Use one of {', '.join(CONSTANT_KINDS)}"
    if not (reaction.is_reversible if kind == "keq" else reaction.is_saturable):
        return (
            f"the rate law of {reaction.id} has no {kind}",
            "Remove it, or use a mechanism such as 'ordered'",
        )
    if kind not in PER_METABOLITE:
        return (
            None if metabolite is None else (f"{kind} belongs to no metabolite", "Leave the metabolite out")
        )
    known = partners(reaction, kind)
    if metabolite is None:
        return f"{kind} needs a metabolite", f"Name one of {listing(known) or 'its effectors'}"
    if metabolite in known:
        return None
    role = {"km": "a substrate or product", "ki": "an inhibitor", "ka": "an activator"}[kind]
    remedy = did_you_mean(metabolite, known, "Add it to the reaction as one, or remove the constant")
    return f"{shown(metabolite)} is not {role} of {reaction.id}", remedy


def correlation_faults(model: Model) -> Iterator[Fault]:
    if faults := list(dict.fromkeys(_pair_faults(model))):
        yield from faults
        return
    if len({name for pair in model.gibbs_correlations for name in pair[:2]}) > MAX_CORRELATED:
        yield "gibbs_correlations", f"more than {MAX_CORRELATED} reactions", "Model a part of the network"
        return
    names, matrix = model.correlated_gibbs
    if names and np.linalg.eigvalsh(matrix)[0] < -ROUNDING * len(names) ** 0.5:
        fault = "the correlations contradict one another (their matrix has a negative eigenvalue)"
        yield "gibbs_correlations", fault, "Give every pair from one covariance matrix, with more digits"


def _pair_faults(model: Model) -> Iterator[Fault]:
    energies = {reaction.id: reaction.standard_gibbs for reaction in model.reactions}
    seen = set()
    for first, second, correlation in model.gibbs_correlations:
        key = f"gibbs_correlations.{first}.{second}"
        for name in (first, second):
            if name not in energies:
                yield "gibbs_correlations", f"{shown(name)} is not a reaction", "Correct it, or remove it"
            elif (energy := energies[name]) is None or energy.sd is None:
                remedy = "Give standard_gibbs = { mean = , sd = }, or remove its correlations"
                yield "gibbs_correlations", f"the standard Gibbs energy of {name} has no sd", remedy
        if first == second or frozenset((first, second)) in seen:
            yield key, "the pair is given twice, or is one reaction", "Give each pair once"
        if not -1 <= correlation <= 1:
            yield key, f"{correlation:g} is not a correlation", "Divide the covariance by both sds"
        seen.add(frozenset((first, second)))
