"""What stands in for the reference where every reaction has a `rate`: the state at which the model starts."""

from collections.abc import Mapping
from dataclasses import replace
from math import isfinite

import numpy as np

from enzemble.errors import listing
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.reference import Reference, named_parameters
from enzemble.kinetics.state import State
from enzemble.lanes.graph import Value
from enzemble.model.declarations import Parameter
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity


def starting_point(model: Model, parameters: Parameters, draws: Mapping[str, np.ndarray] | None) -> Reference:
    """From the priors in the model, or as inputs for the stored `draws` of a run."""
    values: dict[str, Value] = {}
    typical: dict[str, float] = {}
    for item in model.metabolites:
        label, prior = (
            f"concentration {item.id}",
            Parameter(item.id, item.concentration or Quantity.exactly(0.0)),
        )
        if item.start:
            typical[item.id] = _typical_start(model, item.start)
        elif draws is None:
            values[item.id], typical[item.id] = parameters.named(label, prior), prior.typical
        else:
            values[item.id], typical[item.id] = (
                parameters.given(label, draws[label]),
                float(np.median(draws[label])),
            )
    sizes = [abs(size) for size in typical.values() if size and isfinite(size)]
    usual, scales, levels = float(np.median(sizes or [1.0])), {}, {}
    for item in model.metabolites:
        name, size = item.id, abs(typical[item.id])
        if item.start or item.rule or item.signed or not size:
            scales[name] = size if size and isfinite(size) else usual
            levels[name] = values.get(name, 0.0) * (1 / scales[name])
    unstated = [item.id for item in model.metabolites if not (item.concentration or item.start or item.rule)]
    zeros = dict.fromkeys(model.reaction_index, 0.0)
    reference = Reference(
        model,
        flux={},
        concentration={name: scales.get(name) or values[name] for name in model.metabolite_index},
        gibbs=dict(zeros),
        known=frozenset(model.metabolite_index),
        direction=dict.fromkeys(model.reaction_index, 0),
        typical_flux=usual,
        typical_gibbs=zeros,
        named=named_parameters(model, parameters),
        level=levels,
        notices=(f"No concentration is given for {listing(unstated)}: 0, unless a condition sets it.",)
        * bool(unstated),
    )
    start = State(reference, lambda state, reaction: state.evaluate(reaction.rate or ""), {}, {})
    ruled = {item.id: start.value(item.id) * (1 / scales[item.id]) for item in model.metabolites if item.rule}
    return replace(
        reference,
        flux=start.rates(),
        level=reference.level | {name: start[name] for name in levels} | ruled,
    )


def _typical_start(model: Model, text: str) -> float:
    return float(model.evaluate(text, {item.id: np.float64(item.typical) for item in model.parameters}))
