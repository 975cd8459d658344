"""Runs of earlier formats, brought to the present one."""

from dataclasses import replace

import numpy as np

from enzemble.kinetics.discrepancy import CURB, KNEE, REACH, SIZE
from enzemble.runs.results import GROUPS, Results

NO_REACH = -40.0  # its logarithm


def from_format_1(results: Results) -> Results:
    """The same rate laws, whose discrepancy had no reach, and no curb on its size."""
    labels = results.coords.get("parameter", [])
    if SIZE not in labels:
        return results
    name = GROUPS[results.kind]
    stored = results.groups[name]["parameters"]
    parameters = replace(stored, values=np.insert(stored.values, len(labels), NO_REACH, axis=1))
    size = parameters.values[:, labels.index(SIZE)]
    np.maximum(size, KNEE + CURB * (size - KNEE), out=size)
    return replace(
        results,
        groups={**results.groups, name: {**results.groups[name], "parameters": parameters}},
        coords={**results.coords, "parameter": [*labels, REACH]},
        diagnostics={**results.diagnostics, "earlier_prior": True},
    )
