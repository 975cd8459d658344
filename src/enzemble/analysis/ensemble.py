"""An ensemble: rate laws with the values of their parameters, and what they predict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from enzemble.errors import InputError
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import StoredParameters
from enzemble.model.reference_rows import with_reference
from enzemble.posterior.memory import check_predictions
from enzemble.posterior.posterior import Posterior
from enzemble.runs.draws import coordinate_draws, physical_draws, stacked, stored_draws
from enzemble.runs.results import Results
from enzemble.sampling.target import generator
from enzemble.sampling.workers import Workers
from enzemble.simulate.simulator import Simulator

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
        stored, parameters = physical_draws(results), StoredParameters()
        has_discrepancy = discrepancy and results.settings.get("discrepancy", False)
        adaptation = discrepancy and results.settings.get("adaptation", False)
        model = results.model
        if adaptation and results.data:  # the table may say which enzymes are absent, and so cannot wake
            model = with_reference(model, results.data.rows)[0]
        kinetics = Kinetics(model, has_discrepancy, stored=(parameters, stored), adaptation=adaptation)
        values = stacked(stored, parameters.labels)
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
        return {
            kind: pd.DataFrame(self.kinetics.evaluate(list(part.values()), self.values), index=list(part))
            for kind, part in self.kinetics.reference.quantities.items()
        }

    def normals(
        self, labels: Sequence[str], seed: int, fitted: Mapping[str, np.ndarray] | None = None
    ) -> np.ndarray:
        """`[label, draw]` for uncertain inputs: those that each draw was `fitted` with, or else new ones."""
        normals = generator(seed, 4).standard_normal((self.size, len(labels))).T
        for row, label in zip(normals, labels, strict=True):
            row[:] = (fitted or {}).get(label, row)[: self.size]
        return normals

    def simulate(
        self, simulator: Simulator, normals: np.ndarray, workers: Workers
    ) -> tuple[np.ndarray, np.ndarray]:
        """`outputs[moment, output, draw]`, NaN from a failure on, and `outcomes[experiment, draw]`."""
        check_predictions(simulator.size * len(simulator.outputs) * self.size)
        outputs = np.empty((simulator.size, len(simulator.outputs), self.size))
        outcomes = np.empty((len(simulator.experiments), self.size), np.int8)

        def fill(values: np.ndarray, span: slice) -> None:
            outputs[..., span], outcomes[:, span], *_ = simulator.solve(values, normals[:, span])

        self.in_batches(fill, workers, BATCH if outputs[..., 0].size < 8000 else 32)
        return outputs, outcomes


def stored_coordinates(results: Results, posterior: Posterior) -> np.ndarray | None:
    """A run's draws as `values` of `posterior`, unless it had another prior or another reference."""
    stored, kinetics = coordinate_draws(results), posterior.kinetics
    if (
        results.settings["prior"] != kinetics.parameters.prior.settings
        or set(posterior.labels) - stored.keys()
    ):
        return None
    values, then = stacked(stored, posterior.labels), physical_draws(results)
    few, inside = values[:, :8].copy(), slice(len(kinetics.parameters.bounded))
    few[inside] = posterior.values(posterior.position(few))[inside]
    now = physical_draws(
        Results(
            results.kind,
            results.model,
            None,
            {},
            {},
            *stored_draws(results.kind, kinetics, posterior.labels, few),
        )
    )
    is_same = all(
        label in then and np.allclose(draws, then[label][:8], 1e-6, 1e-9) for label, draws in now.items()
    )
    return values if is_same else None
