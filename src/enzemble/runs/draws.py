"""An ensemble's draws as a run stores them: physical quantities, and beside those the sampler's coordinates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from enzemble.kinetics.laws import Kinetics
from enzemble.runs.results import COORDINATES, GROUPS, Results, Variable

AXES = {"flux": "reaction", "concentration": "metabolite", "gibbs": "reversible_reaction"}
Draws = dict[str, np.ndarray]


def stored_draws(
    kind: str, kinetics: Kinetics, labels: Sequence[str], values: np.ndarray
) -> tuple[dict[str, dict[str, Variable]], dict[str, list[Any]]]:
    """The groups and coordinates of a run, for `values[label, draw]` that begin with the model's parameters."""
    parts = {"parameters": kinetics.parameters.quantities, **kinetics.reference.quantities}
    own, variables, coords = values[: len(kinetics.parameters.labels)], {}, {"coordinate": list(labels)}
    for name, part in parts.items():
        if part or name == "parameters":
            coords[axis := AXES.get(name, "parameter")] = list(part)
            variables[name] = Variable(("draw", axis), kinetics.evaluate(list(part.values()), own).T)
    return {
        GROUPS[kind]: variables,
        COORDINATES: {"position": Variable(("draw", "coordinate"), values.T)},
    }, coords


def physical_draws(results: Results) -> Draws:
    """The parameters by their labels, and the reference as `flux NAME` and so on."""
    variables = results.groups[GROUPS[results.kind]]
    draws = dict(zip(results.coords["parameter"], variables["parameters"].values.T, strict=True))
    for kind, axis in AXES.items():
        if kind in variables:
            draws |= zip(
                (f"{kind} {name}" for name in results.coords[axis]), variables[kind].values.T, strict=True
            )
    return draws


def coordinate_draws(results: Results) -> Draws:
    return dict(
        zip(results.coords["coordinate"], results.groups[COORDINATES]["position"].values.T, strict=True)
    )


def stacked(draws: Mapping[str, np.ndarray], labels: Sequence[str]) -> np.ndarray:
    """`[label, draw]`."""
    return np.reshape([draws[label] for label in labels], (len(labels), len(next(iter(draws.values())))))
