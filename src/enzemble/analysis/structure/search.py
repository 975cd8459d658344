"""Stepwise selection of effectors: the score test proposes, and Bayes factors decide.

The score test is linear about a fit that lacks the effector. A strong one has bent that fit out of shape, so the test
may underrate it, or prefer a stand-in. There is a remedy for each. The leading candidates join one fit under a
spike-and-slab prior (George & McCulloch 1993, JASA 88:881). And once a candidate has straightened the fit, the test is
made again there: the true effector still has something to add to a stand-in, but not the other way round.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import log, nan

import numpy as np
import pandas as pd

from enzemble.analysis.score_test import STRONG
from enzemble.analysis.structure.evidence import Estimate, FittedStructure
from enzemble.analysis.structure.interactions import Interaction
from enzemble.analysis.structure.screening import Estimates, screen
from enzemble.analysis.structure.weighing import Fits, Weighed, is_needed, is_reversed, weighed
from enzemble.errors import InputError
from enzemble.kinetics.variant import RARE, Variant
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.model.roles import is_input
from enzemble.posterior.tempering import Hopeless

POSITIVE = log(3)  # Kass and Raftery's positive evidence
# Shares of the sparse fit's draws: from which a candidate counts, and those of one enzyme together earn a trial.
SOME, LIKELY = 0.1, 0.5
MOST_PAIRS = 100  # of reaction and metabolite in the sparse fit; each fills an entry of the Jacobian
ACTING = 0.9 * RARE  # an elasticity of a quarter, which 1% of the sparse prior's draws have in each direction
TOLERATED = 3.0  # errors by which a row may be missed, where they have to be widened


@dataclass(eq=False)
class Trial:
    """What one round learned of a candidate. `base` is the model as it stood.

    `inclusion` is the share of the sparse fit's draws in which the candidate acts.
    """

    round: int
    interaction: Interaction
    screening: Estimates
    base: FittedStructure
    inclusion: float = nan
    weighed: Weighed | None = None
    accepted: bool = False
    rival_of: Interaction | None = None
    note: str = ""

    @property
    def is_tried(self) -> bool:
        return bool(self.weighed or self.note)

    @property
    def gain(self) -> Estimate:
        return self.weighed.gain if self.weighed else Estimate()

    @property
    def bayes_factor(self) -> Estimate:
        return self.weighed.bayes_factor if self.weighed else Estimate(self.screening.against_null)

    @property
    def converged(self) -> bool:
        return (self.weighed or self.base).converged


@dataclass
class StepwiseSelection:
    """Its fields are valid at every moment, so an interrupted search keeps what it has finished."""

    model: Model
    data: Measurements
    candidates: Sequence[Interaction]
    fits: Fits
    confirm: int
    trials: list[Trial] = field(default_factory=list)
    best: FittedStructure | None = None  # the latest fit of all that was accepted
    hopeless: Hopeless | None = None  # why that fit needed wider errors
    _round: int = 0
    _screenings: dict[FittedStructure, dict[Interaction, Estimates]] = field(default_factory=dict)

    @property
    def threshold(self) -> float:
        """Before the data, "nothing is missing" is as likely as all candidates together."""
        return POSITIVE + log(len(self.candidates))

    @property
    def promising(self) -> float:
        """The score from which a candidate is worth a trial."""
        return max(self.threshold - STRONG, POSITIVE)

    @property
    def accepted(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.accepted]

    @property
    def fitting(self) -> str:
        count = len(self.accepted)
        return "Fitting the model" + f" with {count} more effector{'s' * (count > 1)}" * (count > 0)

    def carry_out(self, most: int) -> FittedStructure:
        """Play at most `most` rounds, and return the improved model."""
        best = self._refit()
        while self._round < most and len(self.accepted) < len(self.candidates):
            self._round += 1
            trials = self._screened(best)
            if not self._accept_one(trials, self._proposals(trials)):
                break
            best = self._refit()
        # An early choice may have stood in for a later one.
        for earlier in self.accepted[:-1]:
            task = f"Checking that {earlier.interaction} is still needed"
            if not is_needed(best, earlier.interaction, self.threshold, self.fits, task):
                earlier.accepted, earlier.note = False, "not needed beside those that were accepted later"
                best = self._refit()
        return best

    def _refit(self) -> FittedStructure:
        model, task = self.model, self.fitting
        for trial in self.accepted:
            model = trial.interaction.added_to(model)
        if self.best and self.best.model == model:
            return self.best
        try:
            self.best, self.hopeless = self.fits(model, self.data, task), None
        except Hopeless as error:  # as when a strong effector is missing
            data = _widened(self.data, model, error.misses)
            self.best, self.hopeless = self.fits(model, data, f"{task}, with wider errors"), error
        return self.best

    def _screening(self, fitted: FittedStructure) -> dict[Interaction, Estimates]:
        if fitted not in self._screenings:
            assert fitted.latest
            self.fits.sampler.progress(self._task("screening the candidates"), 0.0)
            self._screenings[fitted] = screen(fitted.latest, self.candidates, self.fits.sampler.workers)
        return self._screenings[fitted]

    def _screened(self, base: FittedStructure) -> list[Trial]:
        """A trial for each candidate that is not accepted, the most promising first."""
        estimates = self._screening(base)
        trials = [Trial(self._round, own, estimates[own], base) for own in self._left()]
        trials.sort(key=lambda trial: -trial.screening.gain)
        self.trials += trials
        return trials

    def _proposals(self, trials: Sequence[Trial]) -> Iterator[Trial]:
        """The score test's leader, then the sparse fit's favourites, and then the score test's others."""
        if len(trials) <= self.confirm:
            tried = [trial for trial in trials if self._try(trial, trials)]
            yield from sorted(tried, key=lambda trial: -trial.gain.value)
            return
        promising = [
            trial
            for trial in trials
            if trial.screening.gain > POSITIVE and trial.screening.against_null > self.promising
        ]
        yield from promising[:1]
        if self._has_room(trials):
            yield from self._surveyed(trials)
        yield from promising[1:]

    def _surveyed(self, trials: Sequence[Trial]) -> list[Trial]:
        """The sparse fit's favourite for each enzyme that is likely to have an effector."""
        base = trials[0].base
        leading = set(list(dict.fromkeys(trial.interaction[:2] for trial in trials))[:MOST_PAIRS])
        terms = {
            own: own.interaction.perturbation(base.model) for own in trials if own.interaction[:2] in leading
        }
        variant = Variant(perturbations=tuple(dict.fromkeys(terms.values())))
        try:
            draws = self.fits(
                base.model, base.data, self._task("fitting the candidates together"), variant
            ).draws()
        except InputError:  # the score test alone then proposes
            return []
        acts = {own: own.interaction.sign * draws[term.labels[0]] > ACTING for own, term in terms.items()}
        by_enzyme: dict[str, list[Trial]] = {}
        for trial in sorted(acts, key=lambda own: -acts[own].mean()):
            trial.inclusion = float(acts[trial].mean())
            if trial.inclusion > SOME:
                by_enzyme.setdefault(trial.interaction.reaction, []).append(trial)
        shares = {own[0]: np.any([acts[trial] for trial in own], axis=0).mean() for own in by_enzyme.values()}
        return [trial for trial, share in shares.items() if share > LIKELY]

    def _accept_one(self, trials: Sequence[Trial], proposals: Iterable[Trial]) -> bool:
        """The first of the `proposals` that passes, or a rival that does better."""
        for trial in (own for own in proposals if self._try(own, trials)):
            if trial.gain.value > POSITIVE and self._passes(trial):
                while (rival := self._challenger(trial, trials)) and self._passes(rival):
                    trial = rival
                trial.accepted = True
                for rival in self._replaced(trial, trials):
                    if self._is_close(rival, trial):
                        rival.rival_of = trial.interaction
                return True
            if trial.gain.value <= POSITIVE and self._may_be_hidden(trial) and self._passes(trial):
                trial.note = "the data need this dependence, but the discrepancy supplies it as well"
        return False

    def _replaced(self, leader: Trial, trials: Sequence[Trial]) -> list[Trial]:
        """The likely candidates that lose most of their score once the `leader` is in the model."""
        beside, found = self._beside(leader), []
        for trial in (own for own in trials if own is not leader and not own.note):
            before = trial.gain.value if trial.weighed else trial.screening.gain
            is_likely = before > self.promising or (not trial.weighed and trial.inclusion > SOME)
            if is_likely and beside[trial.interaction].gain < max(before / 2, POSITIVE):
                found.append(trial)
        return found

    def _challenger(self, leader: Trial, trials: Sequence[Trial]) -> Trial | None:
        """One that plainly gains more. The first that adds more than the `leader` would to itself is tried."""
        beside, replaced = self._beside(leader), self._replaced(leader, trials)
        least = max(beside[leader.interaction].gain + POSITIVE / 2, 0.0)
        for trial in (own for own in replaced if not own.weighed and beside[own.interaction].gain > least):
            if _is_related(trial, leader) or self._is_close(trial, leader):
                self._try(trial, trials)
                break
        better = [own for own in replaced if (lead := own.gain.minus(leader.gain)).value > lead.error]
        return max(better, key=lambda own: own.gain.value, default=None)

    def _beside(self, leader: Trial) -> dict[Interaction, Estimates]:
        assert leader.weighed
        return self._screening(leader.weighed.fitted)

    def _is_close(self, trial: Trial, leader: Trial) -> bool:
        if trial.weighed:
            return trial.gain.value > leader.gain.value - STRONG
        return trial.screening.gain > leader.screening.gain - STRONG or trial.inclusion > SOME

    def _may_be_hidden(self, trial: Trial) -> bool:
        is_imitated = self.fits.sampler.discrepancy and bool(trial.interaction.imitators(trial.base.model))
        estimate = max(trial.screening.against_null, trial.bayes_factor.value)
        return is_imitated and estimate > self.threshold and trial.gain.value > -STRONG

    def _passes(self, trial: Trial) -> bool:
        assert trial.weighed
        trial.weighed.test(self.threshold, self._task(f"testing {trial.interaction}"))
        is_clear, is_ligand = (
            trial.bayes_factor.value > self.threshold,
            trial.interaction.imitators(trial.base.model),
        )
        if is_clear and not is_ligand and is_reversed(trial.weighed.fitted, trial.interaction):
            trial.note = "it fits by acting the other way"
        return is_clear and not trial.note

    def _try(self, trial: Trial, trials: Sequence[Trial]) -> bool:
        """Whether it is weighed, which it now is if the round's `trials` leave room for that."""
        if not trial.is_tried and self._has_room(trials):
            task = self._task(f"trying {trial.interaction}")
            try:
                trial.weighed = weighed(trial.base, trial.interaction, self.fits, task)
            except InputError as failure:
                trial.note = failure.problems[0].fault
        return bool(trial.weighed)

    def _has_room(self, trials: Sequence[Trial]) -> bool:
        return sum(trial.is_tried for trial in trials) < self.confirm

    def _left(self) -> list[Interaction]:
        taken = {trial.interaction for trial in self.accepted}
        return [own for own in self.candidates if own not in taken]

    def _task(self, words: str) -> str:
        return f"Round {self._round}: {words}"


def _is_related(trial: Trial, other: Trial) -> bool:
    return not set(trial.interaction[:2]).isdisjoint(other.interaction[:2])


def _widened(data: Measurements, model: Model, residuals: pd.Series) -> Measurements:
    """Only the rows that are far off, so that the others still tell the candidates apart."""
    rows = data.rows
    is_kept = is_input(rows, model) | (rows["condition"] == REFERENCE)
    factors = np.fmax(rows["place"].map(residuals) / TOLERATED, 1.0)
    return replace(data, rows=rows.assign(sd=rows["sd"].where(is_kept, rows["sd"] * factors)))
