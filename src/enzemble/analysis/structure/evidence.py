"""The evidence for a structure, from one or more independent runs of the sampler."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from math import log

import numpy as np

from enzemble.analysis.fit import fit
from enzemble.kinetics.variant import PLAIN, Variant
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.posterior.likelihood import posterior_of
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.posterior.starts import other_seed
from enzemble.posterior.tempering import tempered
from enzemble.runs.results import Progress, Results
from enzemble.sampling.smc import Population
from enzemble.sampling.workers import Workers


@dataclass
class Evidence:
    """`runs` holds the log evidence and its standard error from each run."""

    model: Model
    variant: Variant = PLAIN
    runs: list[tuple[float, float]] = field(default_factory=list)

    @property
    def log(self) -> float:
        """Each run is unbiased for the evidence itself, so it is that which is averaged."""
        return float(np.logaddexp.reduce([value for value, _ in self.runs]) - log(len(self.runs)))

    @property
    def error(self) -> float:
        """From the runs' own errors, or from their scatter if that is larger."""
        values, errors = np.transpose(self.runs)
        scatter = values.var(ddof=1) if len(values) > 1 else 0.0
        return float(np.sqrt(max(np.mean(errors**2), scatter) / len(values)))


@dataclass(frozen=True)
class Sampler:
    """The settings that all runs of one comparison share. Each run takes the next seed."""

    draws: int
    seed: int
    workers: Workers
    discrepancy: bool
    progress: Progress
    _numbers: Iterator[int] = field(default_factory=lambda: count(100), init=False)

    def fit(self, model: Model, data: Measurements, task: str) -> tuple[Results, Evidence]:
        """Just what `fit` gives with this seed."""
        results = fit(
            model,
            data,
            self.workers,
            draws=self.draws,
            seed=self.seed,
            discrepancy=self.discrepancy,
            progress=self._as(task),
        )
        run = results.diagnostics["log_evidence"], results.diagnostics["log_evidence_error"]
        return results, Evidence(model, runs=[run])

    def add_run(self, evidence: Evidence, data: Measurements, task: str) -> Evidence:
        evidence.runs.append(self.weigh(evidence.model, evidence.variant, data, task)[1].evidence)
        return evidence

    def weigh(
        self, model: Model, variant: Variant, data: Measurements, task: str
    ) -> tuple[Posterior, Population]:
        seed = other_seed(self.seed, next(self._numbers))
        target, likelihood = posterior_of(Problem(model, data), self.discrepancy, variant)
        _, population = tempered(
            target, likelihood, self.draws, seed, self.workers, self._as(task), weigh_only=True
        )
        return target, population

    def _as(self, task: str) -> Progress:
        return lambda step, finished: self.progress(task, finished if step == "Fitting" else 0.0)
