"""The evidence for a structure, from one or more independent runs of the sampler."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from math import log
from typing import Any

import numpy as np

from enzemble.analysis.fit import fit
from enzemble.errors import InputError
from enzemble.kinetics.variant import PLAIN, Variant
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.posterior.likelihood import posterior_of
from enzemble.posterior.problem import Problem
from enzemble.posterior.starts import other_seed
from enzemble.posterior.tempering import fitted
from enzemble.runs.draws import Draws, coordinate_draws
from enzemble.runs.results import Progress, Results
from enzemble.sampling.workers import Workers

MAX_EVIDENCE_ERROR = 1.0


@dataclass
class FittedStructure:
    """`runs` holds the diagnostics of each fit to `data`, and `draws` the sampler's coordinates in the latest."""

    model: Model
    variant: Variant
    data: Measurements
    runs: list[dict[str, Any]] = field(default_factory=list)
    draws: Draws = field(default_factory=dict)

    def add(self, diagnostics: dict[str, Any], draws: Draws) -> "FittedStructure":
        if "log_evidence" not in diagnostics:
            fault = f"the fit ran out of stages at the temperature {diagnostics['temperature']:.2g}"
            raise InputError.at(self.data.source, fault, "Check the table for errors that are too small")
        self.runs.append(diagnostics)
        self.draws = draws
        return self

    @property
    def log_evidence(self) -> float:
        """Each run is unbiased for the evidence itself, so it is that which is averaged."""
        return float(np.logaddexp.reduce([run["log_evidence"] for run in self.runs]) - log(len(self.runs)))

    @property
    def error(self) -> float:
        """From the runs' own errors, or from their scatter if that is larger."""
        values, errors = np.transpose([(run["log_evidence"], run["log_evidence_error"]) for run in self.runs])
        scatter = values.var(ddof=1) if len(values) > 1 else 0.0
        return float(np.sqrt(max(np.mean(errors**2), scatter) / len(values)))

    @property
    def converged(self) -> bool:
        return all(run["converged"] and run["log_evidence_error"] < MAX_EVIDENCE_ERROR for run in self.runs)


@dataclass(frozen=True)
class Sampler:
    """The settings that all runs of one comparison share, so that their evidence compares. Each takes the next seed."""

    draws: int
    seed: int
    workers: Workers
    discrepancy: bool
    progress: Progress
    adaptation: bool = False
    _numbers: Iterator[int] = field(default_factory=lambda: count(100), init=False)

    def fit(self, model: Model, data: Measurements, task: str) -> tuple[Results, FittedStructure]:
        """Just what `fit` gives with this seed."""
        results = fit(
            model,
            data,
            self.workers,
            draws=self.draws,
            seed=self.seed,
            discrepancy=self.discrepancy,
            adaptation=self.adaptation,
            progress=self._as(task),
            needs_evidence=True,
        )
        return results, FittedStructure(model, PLAIN, data).add(
            {**results.diagnostics}, coordinate_draws(results)
        )

    def add_run(self, structure: FittedStructure, task: str) -> FittedStructure:
        """One more fit, without the tables."""
        seed, problem = other_seed(self.seed, next(self._numbers)), Problem(structure.model, structure.data)
        target, likelihood = posterior_of(problem, self.discrepancy, structure.variant, self.adaptation)
        _, population, diagnostics = fitted(
            target, likelihood, self.draws, seed, self.workers, self._as(task), needs_evidence=True
        )
        values = target.values(population.particles.position[:, population.draws(self.draws)])
        return structure.add(diagnostics, dict(zip(target.labels, values, strict=True)))

    def _as(self, task: str) -> Progress:
        return lambda step, finished: self.progress(f"{task} ({step.lower()})", finished)
