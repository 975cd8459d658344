"""The Bayes factors of one candidate: from fits of each structure, or for a costly model from its one posterior."""

from contextlib import suppress
from dataclasses import dataclass, field
from math import hypot

import numpy as np

from enzemble.analysis.score_test import STRONG
from enzemble.analysis.structure.evidence import MAX_EVIDENCE_ERROR, Estimate, FittedStructure, Sampler
from enzemble.analysis.structure.interactions import Interaction
from enzemble.analysis.structure.savage_dickey import LAG, effect_of, imitating, savage_dickey
from enzemble.errors import InputError
from enzemble.kinetics.variant import PLAIN, Variant
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model

DOUBT, MOST_RUNS = 1.5, 3  # a Bayes factor within so many errors of the threshold gets more runs


@dataclass
class Fits:
    """Each structure is fitted once. They have their evidence unless the first was annealed, so that all compare."""

    sampler: Sampler
    finished: list[FittedStructure] = field(default_factory=list)

    @property
    def have_evidence(self) -> bool:
        return bool(self.finished and self.finished[0].runs)

    def __call__(
        self, model: Model, data: Measurements, task: str, variant: Variant = PLAIN
    ) -> FittedStructure:
        for own in self.finished:
            if own.data is data and own.variant == variant and own.model == model:
                return own
        needs_evidence = self.have_evidence and not variant.perturbations
        self.finished.append(
            self.sampler.add_run(FittedStructure(model, variant, data), task, needs_evidence)
        )
        return self.finished[-1]


class ByEvidence:
    """`fitted` is the `base` with the `interaction`. The Bayes factor is the gain until it is `tested`."""

    def __init__(self, base: FittedStructure, interaction: Interaction, fits: Fits, task: str) -> None:
        self._base, self._interaction, self._fits, self._nulls = base, interaction, fits, [base]
        self.fitted = fits(interaction.added_to(base.model), base.data, task)

    @property
    def gain(self) -> Estimate:
        return self.fitted.over(self._base)

    @property
    def bayes_factor(self) -> Estimate:
        return self.fitted.over(self._null)

    @property
    def converged(self) -> bool:
        return all(own.converged for own in (self._base, self.fitted, self._null))

    def test(self, threshold: float, task: str) -> None:
        """Against its null, and sharply enough to tell its side of the `threshold`."""
        base = self._base
        null = self._interaction.null(base.model, self._fits.sampler.discrepancy)
        with suppress(InputError):  # nothing fits without the effector or a discrepancy in its place
            # If MWC alone does harm, that is no credit to an effector.
            self._nulls = [self._fits(base.model, base.data, task, null), *[base] * (not null.exact)]
        while abs(self.bayes_factor.value - threshold) < DOUBT * self.bayes_factor.error:
            if (
                len((rougher := min(self.fitted, self._null, key=lambda own: len(own.runs))).runs)
                >= MOST_RUNS
            ):
                break
            self._fits.sampler.add_run(rougher, task)

    @property
    def _null(self) -> FittedStructure:
        return max(self._nulls, key=lambda own: own.log_evidence)


class BySavageDickey:
    """The same from the posteriors of `fitted` and `base`, both taken to the null. That is always an MWC enzyme."""

    def __init__(self, base: FittedStructure, interaction: Interaction, fits: Fits, task: str) -> None:
        self.fitted = fits(interaction.added_to(base.model), base.data, task)
        larger, smaller = self.fitted.latest, base.latest
        assert larger and smaller
        own = savage_dickey(larger, effect_of(larger.posterior.kinetics, interaction), fits.sampler, task)
        plain = savage_dickey(smaller, imitating(smaller.posterior.kinetics, interaction), fits.sampler, task)
        self.bayes_factor, self.gain = own, own.minus(plain)
        # The draws may reach a worse mode of the null than the base has, or none. But a log evidence is the mean log
        # density plus the entropy, which a further parameter seldom raises by much.
        most = larger.log_density.minus(smaller.log_density)
        if self.gain.value > most.value + DOUBT * most.error + STRONG:
            self.gain = most
            self.bayes_factor = Estimate(most.value + plain.value, hypot(most.error, plain.error))
        self.converged = self.bayes_factor.error < MAX_EVIDENCE_ERROR + 2 * LAG * abs(self.bayes_factor.value)

    def test(self, threshold: float, task: str) -> None:
        """It was weighed against its null from the start."""


Weighed = ByEvidence | BySavageDickey


def weighed(base: FittedStructure, interaction: Interaction, fits: Fits, task: str) -> Weighed:
    return (ByEvidence if fits.have_evidence else BySavageDickey)(base, interaction, fits, task)


def is_needed(
    fitted: FittedStructure, interaction: Interaction, threshold: float, fits: Fits, task: str
) -> bool:
    """Whether an effector of the `fitted` model may still have a log Bayes factor above the `threshold`."""
    assert fitted.latest
    distances = effect_of(fitted.latest.posterior.kinetics, interaction)
    value, error = savage_dickey(fitted.latest, distances, fits.sampler, task)
    return value + DOUBT * error > threshold


def is_reversed(fitted: FittedStructure, interaction: Interaction) -> bool:
    """Whether the discrepancy that comes with an effector has turned it into its opposite, in most draws."""
    assert fitted.latest
    (reaction, name, _), posterior = interaction, fitted.latest.posterior
    kinetics, values = posterior.kinetics, posterior.values(fitted.latest.position)
    if not kinetics.discrepancy:
        return False
    states = [kinetics.state({name: fold}) for fold in (0.5, 2.0)]
    factors = [
        kinetics.law_of[reaction].activity(x) * kinetics.discrepancy.factor(reaction, x) for x in states
    ]
    low, high = kinetics.evaluate(factors, values[: len(kinetics.parameters.labels)])
    return bool(np.median(interaction.sign * (high - low)) < 0)
