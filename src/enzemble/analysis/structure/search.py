"""Forward selection of effectors: the score test and a sparse-prior fit propose, and the evidence decides.

The score test is linear about a fit that lacks the effector. A strong one has bent that fit out of shape, and is
underrated. So the leading candidates also join one fit under a spike-and-slab prior (George & McCulloch 1993, JASA
88:881), in which the sampler switches them on along the way from the prior.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import hypot, log, nan

import numpy as np
import pandas as pd

from enzemble.analysis.score_test import STRONG
from enzemble.analysis.structure.evidence import FittedStructure, Sampler
from enzemble.analysis.structure.interactions import Interaction
from enzemble.analysis.structure.screening import screen
from enzemble.errors import InputError
from enzemble.kinetics.variant import PLAIN, RARE, Variant
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.model.roles import is_input
from enzemble.posterior.tempering import Hopeless
from enzemble.runs.results import FEWEST_DRAWS, Results

POSITIVE = log(3)  # Kass and Raftery's positive evidence
LIKELY = 0.1  # the share of the draws from which a candidate is worth a fit
MOST_PAIRS = 100  # of reaction and metabolite in the sparse fit; each fills an entry of the Jacobian
ACTING = 0.9 * RARE  # an elasticity of a quarter, which 1% of the sparse prior's draws have in each direction
MOST_RUNS = 3  # for a close call
TOLERATED = 3.0  # errors by which a row may be missed, where they have to be widened


@dataclass(eq=False)
class Trial:
    """What one round learned of a candidate.

    `screening` has the score test's log Bayes factor at each draw, and `included` whether the candidate acts in
    each of the sparse fit's. `base` is the model as it stood, and `null` what the Bayes factor is against.
    """

    round: int
    interaction: Interaction
    screening: np.ndarray
    base: FittedStructure
    null: FittedStructure
    included: np.ndarray | None = None
    fitted: FittedStructure | None = None
    accepted: bool = False
    alternative_to: Interaction | None = None
    note: str = ""

    @property
    def inclusion(self) -> float:
        return nan if self.included is None else float(self.included.mean())

    @property
    def gain(self) -> float:
        return self.fitted.log_evidence - self.base.log_evidence if self.fitted else nan

    @property
    def log_bayes_factor(self) -> float:
        return self.fitted.log_evidence - self.null.log_evidence if self.fitted else self.screening.mean()

    @property
    def error(self) -> float:
        return hypot(self.fitted.error, self.null.error) if self.fitted else nan

    @property
    def converged(self) -> bool:
        return all(own.converged for own in (self.base, self.null, self.fitted) if own)

    def may_replace(self, other: "Trial") -> bool:
        """Whether it acts where `other` does not, or screens as well.

        The sparse fit can settle on one of two equals, but only those with a name in common are likely to be.
        """
        is_close = np.mean(self.screening > other.screening - STRONG) > LIKELY
        if self.included is None or other.included is None or not other.inclusion > LIKELY:
            return bool(is_close)
        is_related = not set(self.interaction[:2]).isdisjoint(other.interaction[:2])
        return bool(np.mean(self.included & ~other.included) > LIKELY or (is_close and is_related))


@dataclass
class ForwardSelection:
    """Its fields are valid at every moment, so an interrupted search keeps what it has finished."""

    model: Model
    data: Measurements
    candidates: Sequence[Interaction]
    sampler: Sampler
    confirm: int
    trials: list[Trial] = field(default_factory=list)
    fits: list[FittedStructure] = field(default_factory=list)  # all that were finished
    run: Results | None = None  # the latest whole fit
    hopeless: Hopeless | None = None  # why that fit needed wider errors
    # The sparse fit's draws in which all that is accepted acts. They serve until too few are left.
    _included: dict[Interaction, np.ndarray] = field(default_factory=dict)

    @property
    def threshold(self) -> float:
        """Before the data, "nothing is missing" is as likely as all candidates together."""
        return POSITIVE + log(len(self.candidates))

    @property
    def accepted(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.accepted]

    def improved(self, without: Trial | None = None) -> Model:
        model = self.model
        for trial in self.accepted:
            model = model if trial is without else trial.interaction.added_to(model)
        return model

    def carry_out(self, most: int) -> None:
        """Accept at most `most` interactions, and end with a fit of the improved model."""
        base, left = self.refit(), list(self.candidates)
        for number in range(1, min(most, len(left)) + 1):
            if not (winner := self.play_round(number, base, left)):
                break
            assert winner.fitted
            left.remove(winner.interaction)
            base = self.refit() if self.hopeless else winner.fitted
            if winner.included is not None and winner.included.sum() >= FEWEST_DRAWS:
                self._included = {own: acts[winner.included] for own, acts in self._included.items()}
            else:
                self._included = {}
            if not winner.inclusion > 1 - LIKELY:
                base = self._without_stand_ins(base)
        if not self.run or self.run.model != self.improved():
            self.refit()

    def refit(self) -> FittedStructure:
        count, model, hopeless = len(self.accepted), self.improved(), None
        task = "Fitting the model" + f" with {count} more effector{'s' * (count > 1)}" * (count > 0)
        try:
            self.run, base = self.sampler.fit(model, self.data, task)
        except Hopeless as error:  # as when a strong effector is missing
            data, hopeless = _widened(self.data, model, error.misses), error
            self.run, base = self.sampler.fit(model, data, f"{task}, with wider errors")
        self.hopeless, self._included = hopeless, {}
        self.fits.append(base)
        return base

    def play_round(self, number: int, base: FittedStructure, left: Sequence[Interaction]) -> Trial | None:
        progress = partial(self.sampler.progress, f"Round {number}: screening the candidates")
        factors = screen(base, left, self.sampler, progress)
        trials = [Trial(number, *pair, base, base) for pair in zip(left, factors, strict=True)]
        trials.sort(key=lambda trial: -trial.screening.mean())
        self.trials += trials
        if 0 < self.confirm < len(trials):
            self._include(trials, base, f"Round {number}: fitting the candidates together")
        for trial in self._shortlist(trials):
            model, variant = trial.interaction.alternative(base.model, base.variant)
            try:
                trial.fitted = self._fit(base, model, variant, f"Round {number}: trying {trial.interaction}")
            except InputError as failure:
                trial.note = failure.problems[0].fault
        nulls = {base.variant: base}
        for trial in sorted((trial for trial in trials if trial.fitted), key=lambda trial: -trial.gain):
            if trial.gain > POSITIVE:
                if self._passes(trial, nulls):
                    trial.accepted = True
                    mark_alternatives(trial, self._likely(trials))
                    return trial
            elif self._may_be_hidden(trial) and self._passes(trial, nulls):
                trial.note = "the data need this dependence, but the discrepancy supplies it as well"
        return None

    def _include(self, trials: Sequence[Trial], base: FittedStructure, task: str) -> None:
        """Gives the leading `trials` their draws of the sparse fit."""
        if not self._included:
            leading = set(list(dict.fromkeys(trial.interaction[:2] for trial in trials))[:MOST_PAIRS])
            chosen = [trial.interaction for trial in trials if trial.interaction[:2] in leading]
            terms = {own: own.perturbation(own.site(base.model)) for own in chosen}
            variant = base.variant._replace(perturbations=tuple(dict.fromkeys(terms.values())), sparse=True)
            try:
                draws = self._fit(base, base.model, variant, task).draws
            except InputError:  # the score test alone then proposes
                return
            self._included = {own: own.sign * draws[term.labels[0]] > ACTING for own, term in terms.items()}
        for trial in trials:
            trial.included = self._included.get(trial.interaction)

    def _likely(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that were fitted or are worth it: the sparse fit's favourites, and then the score test's."""
        likely = sorted((own for own in trials if own.inclusion > LIKELY), key=lambda own: -own.inclusion)
        others = (own for own in trials if own.fitted or own.screening.mean() > self.threshold - STRONG)
        return list(dict.fromkeys([*likely, *others]))

    def _shortlist(self, trials: Sequence[Trial]) -> Iterator[Trial]:
        """After a strong candidate, only those that may replace it."""
        if len(trials) <= self.confirm:
            yield from trials
            return
        strong, left = None, self.confirm
        for trial in self._likely(trials):
            if left and (not strong or trial.may_replace(strong)):
                yield trial
                left -= 1
                strong = strong or (trial if trial.gain > self.threshold else None)

    def _may_be_hidden(self, trial: Trial) -> bool:
        is_imitated = self.sampler.discrepancy and bool(trial.interaction.null(trial.base.model, PLAIN).exact)
        return is_imitated and trial.screening.mean() > self.threshold and trial.gain > -STRONG

    def _passes(self, trial: Trial, nulls: dict[Variant, FittedStructure]) -> bool:
        assert trial.fitted
        base, task = trial.base, f"Round {trial.round}: testing {trial.interaction}"
        if (variant := trial.interaction.null(base.model, base.variant)) not in nulls:
            try:
                nulls[variant] = self._fit(base, base.model, variant, task)
            except InputError:  # nothing fits without the effector or a discrepancy in its place
                nulls[variant] = base
        # If MWC alone does harm, that is no credit to an effector.
        options = [nulls[variant], *[base] * (variant.exact == base.variant.exact)]
        while True:
            trial.null = max(options, key=lambda own: own.log_evidence)
            rougher = min(trial.fitted, trial.null, key=lambda own: len(own.runs))
            if (
                abs(trial.log_bayes_factor - self.threshold) > 1.5 * trial.error
                or len(rougher.runs) >= MOST_RUNS
            ):
                return trial.log_bayes_factor > self.threshold
            self.sampler.add_run(rougher, task)

    def _without_stand_ins(self, base: FittedStructure) -> FittedStructure:
        """An early winner may have stood in for the one just accepted."""
        for trial in self.accepted[:-1]:
            task = f"Checking that {trial.interaction} is still needed"
            own = trial.interaction.alternative(base.model, PLAIN)[1].exact
            try:
                without = self._fit(base, self.improved(trial), Variant(exact=base.variant.exact - own), task)
            except InputError:  # nothing fits without it
                continue
            if without.log_evidence > base.log_evidence:
                trial.accepted, trial.note = False, f"not needed beside {self.accepted[-1].interaction}"
                base, self._included = without, {}
        return base

    def _fit(self, base: FittedStructure, model: Model, variant: Variant, task: str) -> FittedStructure:
        self.fits.append(self.sampler.add_run(FittedStructure(model, variant, base.data), task))
        return self.fits[-1]


def mark_alternatives(winner: Trial, trials: Sequence[Trial]) -> None:
    """One that was fitted is weighed against the winner's null, so that their factors compare."""
    for trial in trials:
        is_close = trial.gain > winner.gain - STRONG if trial.fitted else trial.may_replace(winner)
        if is_close and not trial.note and trial is not winner:
            trial.alternative_to, trial.null = winner.interaction, winner.null if trial.fitted else trial.null


def _widened(data: Measurements, model: Model, residuals: pd.Series) -> Measurements:
    """Only the rows that are far off, so that the others still tell the candidates apart."""
    rows = data.rows
    is_kept = is_input(rows, model) | (rows["condition"] == REFERENCE)
    factors = np.fmax(rows["place"].map(residuals) / TOLERATED, 1.0)
    return replace(data, rows=rows.assign(sd=rows["sd"].where(is_kept, rows["sd"] * factors)))
