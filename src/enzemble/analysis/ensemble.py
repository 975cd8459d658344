"""An ensemble as rate laws and parameter values, and as the arrays that a run stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from enzemble.errors import InputError, listing
from enzemble.kinetics.laws import Kinetics
from enzemble.runs.results import GROUPS, Results, Variable, labelled
from enzemble.sampling.workers import Workers
from enzemble.simulate.conditions import with_reference

T = TypeVar("T")
BATCH = 256


@dataclass(frozen=True, eq=False)
class Ensemble:
    """`values[parameter, draw]` follow `kinetics.parameters.labels`."""

    kinetics: Kinetics
    values: np.ndarray

    @classmethod
    def of(cls, results: Results, discrepancy: bool = True, draws: int | None = None) -> "Ensemble":
        """The first `draws` of a run."""
        model = with_reference(results.model, results.data.rows)[0] if results.data else results.model
        kinetics = Kinetics(model, discrepancy and results.settings.get("discrepancy", False))
        values = stored_values(results, kinetics.parameters.labels)
        if draws is not None and draws > values.shape[1]:
            raise InputError.at("draws", f"the run has only {values.shape[1]:,}", "Ask for no more than that")
        return cls(kinetics, np.ascontiguousarray(values[:, :draws]))

    @property
    def size(self) -> int:
        return self.values.shape[1]

    def in_batches(
        self, function: Callable[[np.ndarray, slice], T], workers: Workers, size: int = BATCH
    ) -> list[T]:
        """`function(values, draws)` for consecutive slices of the draws."""
        spans = [slice(first, first + size) for first in range(0, self.size, size)]
        return workers.local.map(
            lambda _, span: function(np.ascontiguousarray(self.values[:, span]), span), None, spans
        )

    def reference(self) -> dict[str, pd.DataFrame]:
        """The reference `flux`, `concentration` and `gibbs`, each with a row per name and a column per draw."""
        kinetics, model = self.kinetics, self.kinetics.model
        known = [
            name
            for name, has in zip(model.metabolite_index, kinetics.space.has_concentration, strict=True)
            if has
        ]
        parts = {
            "flux": kinetics.flux,
            "concentration": {name: kinetics.concentration[name] for name in known},
            "gibbs": {r.id: kinetics.gibbs[r.id] for r in model.reactions if r.is_reversible},
        }
        return {
            kind: pd.DataFrame(kinetics.evaluate(list(part.values()), self.values), index=list(part))
            for kind, part in parts.items()
        }

    def stored(
        self, labels: Sequence[str], values: np.ndarray
    ) -> tuple[dict[str, Variable], dict[str, list[Any]], pd.DataFrame]:
        """Variables, their coordinates and the table `reference`. `values` may hold more than the model's."""
        variables = {"parameters": Variable(("draw", "parameter"), values.T)}
        coords: dict[str, list[Any]] = {"parameter": list(labels)}
        axes = {"flux": "reaction", "concentration": "metabolite", "gibbs": "reversible_reaction"}
        tables = []
        for kind, draws in self.reference().items():
            if len(draws):
                variables[kind], coords[axes[kind]] = (
                    Variable(("draw", axes[kind]), draws.to_numpy().T),
                    list(draws.index),
                )
                tables.append(labelled({"kind": kind, "name": draws.index}, draws.to_numpy()))
        return variables, coords, pd.concat(tables, ignore_index=True)


def stored_values(results: Results, labels: Sequence[str]) -> np.ndarray:
    """`[label, draw]` from a run of `sample` or `fit`."""
    rows = pd.Index(results.coords["parameter"]).get_indexer(labels)
    if (rows < 0).any():
        fault = f"it lacks the parameters {listing(np.array(labels)[rows < 0])}"
        raise InputError.at("run", fault, "Make the run again from its model and data")
    return results.groups[GROUPS[results.kind]]["parameters"].values.T[rows]
