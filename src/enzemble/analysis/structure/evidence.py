"""The evidence for a structure, from one or more independent runs of the sampler."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from math import hypot, inf, log, nan
from typing import Any, NamedTuple

import numpy as np

from enzemble.analysis.fit import fit
from enzemble.errors import InputError
from enzemble.kinetics.variant import PLAIN, Variant
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.posterior.likelihood import Likelihood, posterior_of
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.posterior.quantities import converged
from enzemble.posterior.starts import other_seed
from enzemble.posterior.tempering import Fitted, tempered
from enzemble.runs.draws import Draws
from enzemble.runs.results import Progress, Results, silent
from enzemble.sampling.population import ISLANDS, Population
from enzemble.sampling.screening import Screened
from enzemble.sampling.target import prior_precision
from enzemble.sampling.workers import Workers

MAX_EVIDENCE_ERROR = 1.0


class Estimate(NamedTuple):
    """With its standard error."""

    value: float = nan
    error: float = nan

    @classmethod
    def of_islands(cls, values: np.ndarray) -> "Estimate":
        """The mean of `values`, which are equal blocks from the islands."""
        means = values.reshape(ISLANDS, -1).mean(axis=1)
        return cls(float(means.mean()), float(means.std(ddof=1)) / ISLANDS**0.5)

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, hypot(self.error, other.error))


class Tempered(NamedTuple):
    """A fit's rough draws. The chains that would make it converge add nothing to its evidence."""

    posterior: Posterior
    likelihood: Likelihood
    start: Screened
    population: Population

    @property
    def position(self) -> np.ndarray:
        """Any first few draws are a fair sample."""
        particles = self.population.particles
        return particles.position[:, self.population.draws(particles.size)]

    @property
    def log_density(self) -> Estimate:
        """The mean log likelihood, less how far the draws have had to move down the prior."""
        particles, precision = self.population.particles, prior_precision(self.posterior)
        strain = precision @ particles.position**2 - np.count_nonzero(precision)
        return Estimate.of_islands(particles.log_likelihood.at(1.0) - strain / 2)


@dataclass(eq=False)
class FittedStructure:
    """`runs` holds the diagnostics of each fit to `data` that gave the evidence. `latest` was only tempered."""

    model: Model
    variant: Variant
    data: Measurements
    runs: list[Mapping[str, Any]] = field(default_factory=list)
    latest: Tempered | None = None

    def add(self, diagnostics: Mapping[str, Any]) -> "FittedStructure":
        if "temperature" in diagnostics:
            fault = f"the fit ran out of stages at the temperature {diagnostics['temperature']:.2g}"
            raise InputError.at(self.data.source, fault, "Check the table for errors that are too small")
        self.runs += [diagnostics] * (diagnostics["log_evidence_error"] < inf)
        return self

    def draws(self) -> Draws:
        """The sampler's coordinates in the `latest`."""
        assert self.latest
        posterior = self.latest.posterior
        return dict(zip(posterior.labels, posterior.values(self.latest.position), strict=True))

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

    def over(self, other: "FittedStructure") -> Estimate:
        return Estimate(self.log_evidence, self.error).minus(Estimate(other.log_evidence, other.error))

    @property
    def converged(self) -> bool:
        """A run that was only tempered is judged by its islands' agreement on the evidence."""
        return all(
            run.get("converged", True) and run["log_evidence_error"] < MAX_EVIDENCE_ERROR for run in self.runs
        )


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
        results = self._fit(model, data, task, needs_evidence=True)
        return results, FittedStructure(model, PLAIN, data).add(results.diagnostics)

    def _fit(self, model: Model, data: Measurements, task: str, **options: Any) -> Results:
        return fit(
            model,
            data,
            self.workers,
            draws=self.draws,
            seed=self.seed,
            discrepancy=self.discrepancy,
            adaptation=self.adaptation,
            progress=self.progress_of(task),
            **options,
        )

    def add_run(self, structure: FittedStructure, task: str, needs_evidence: bool = True) -> FittedStructure:
        """One more tempering. Unless it `needs_evidence`, a costly one does without."""
        problem = Problem(structure.model, structure.data)
        posterior, likelihood = posterior_of(problem, self.discrepancy, structure.variant, self.adaptation)
        job = self.draws, self.next_seed(), self.workers, self.progress_of(task)
        start, last = tempered(posterior, likelihood, *job, needs_evidence=needs_evidence)
        facts = dict(zip(("log_evidence", "log_evidence_error"), last.evidence, strict=True))
        structure.add(facts if last.temperature == 1 else {"temperature": last.temperature})
        structure.latest = Tempered(posterior, likelihood, start, last)
        return structure

    def ensemble(self, structure: FittedStructure, task: str, as_it_stands: bool = False) -> Results:
        """The whole fit of a plain `structure`, whose chains go on from its latest tempering.

        `as_it_stands` they are not run, and neither the time limit nor the progress can stop it.
        """
        latest = structure.latest
        assert latest
        own = replace(self, workers=self.workers.local, progress=silent) if as_it_stands else self
        workers = replace(own.workers, end=-inf) if as_it_stands else own.workers

        def sampler(*_: object) -> Fitted:
            job = self.draws, self.seed, workers, own.progress_of(task), as_it_stands
            return Fitted(latest.start, *converged(latest.posterior, latest.population, *job))

        return own._fit(structure.model, structure.data, task, sampler=sampler)

    def next_seed(self) -> int:
        return other_seed(self.seed, next(self._numbers))

    def progress_of(self, task: str) -> Progress:
        return lambda step, finished: self.progress(f"{task} ({step.lower()})", finished)
