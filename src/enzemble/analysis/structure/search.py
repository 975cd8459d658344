"""Screen, survey, confirm by evidence, accept the best, and begin again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import hypot, inf, log, nan

import numpy as np
import pandas as pd

from enzemble.analysis.structure.evidence import Evidence, Sampler
from enzemble.analysis.structure.interactions import Interaction
from enzemble.analysis.structure.screening import screen
from enzemble.analysis.structure.survey import survey
from enzemble.errors import InputError
from enzemble.kinetics.variant import PLAIN, Variant
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.model.roles import is_input
from enzemble.posterior.tempering import Hopeless
from enzemble.runs.results import Results

# Before the data, "nothing is missing" is as likely as all candidates together. One must beat it by this.
ODDS = 3.0
PROMISING = 1.5  # the screening's log Bayes factor from which a candidate is worth a fit
LEAST_GAIN = log(3)  # in log evidence over the model as it stands, discrepancy and all
RIVALRY = log(20)  # explanations that differ by less in log evidence cannot be told apart
MOST_RUNS = 3  # for a close call
DOUBT = 0.4  # the share by which the screening of equals may differ
FAVOURED = 0.1  # the share of the survey's draws from which a candidate is worth a fit
TOLERATED = 3.0  # errors by which a row may be missed, where they have to be widened


@dataclass(eq=False)
class Trial:
    """What one round learned of a candidate. `share` is the survey's, and `gain` is against the model as it stood."""

    round: int
    interaction: Interaction
    screening: float
    share: float = nan
    evidence: Evidence | None = None
    gain: float = nan
    log_bayes_factor: float = nan
    error: float = nan
    accepted: bool = False
    rival_of: Interaction | None = None
    note: str = ""

    def behind(self, other: "Trial", doubt: float = 0.0) -> float:
        """A guess at the gap in log evidence, which gives this one the `doubt`: a share of the other's screening.

        The survey can settle on one of two equals, so the screening also counts where they have a name in common.
        """
        screened = (1 - doubt) * other.screening - self.screening if self.screening > PROMISING else inf
        if not (other.share > FAVOURED and self.share >= 0):
            return screened
        instead = min(self.share, 1 - other.share)  # a rival acts where the other does not
        is_related = not set(self.interaction[:2]).isdisjoint(other.interaction[:2])
        return min(log(other.share / (instead + 1e-3)), screened if is_related else inf)


@dataclass
class Search:
    """Its fields are valid at every moment, so an interrupted search keeps what it has finished."""

    model: Model
    data: Measurements
    candidates: Sequence[Interaction]
    sampler: Sampler
    confirm: int
    trials: list[Trial] = field(default_factory=list)
    run: Results | None = None  # the latest fit
    hopeless: Hopeless | None = None  # why that fit needed wider errors

    @property
    def threshold(self) -> float:
        return log(ODDS * len(self.candidates))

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
        self.refit()
        taken: set[Interaction] = set()
        while len(taken) < min(most, len(self.candidates)):
            winner = self.play_round(len(taken) + 1, [c for c in self.candidates if c not in taken])
            if not winner:
                break
            taken.add(winner.interaction)
            self.refit()
            self._drop_stand_ins()

    def refit(self) -> None:
        count = len(self.accepted)
        task = (
            f"Fitting the model with {count} more effector{'s' * (count > 1)}"
            if count
            else "Fitting the model"
        )
        model, hopeless = self.improved(), None
        try:
            self.run, base = self.sampler.fit(model, data := self.data, task)
        except Hopeless as error:  # as when a strong effector is missing
            data, hopeless = _widened(self.data, model, error.misses), error
            self.run, base = self.sampler.fit(model, data, f"{task}, with wider errors")
        self._weighed, self._nulls, self.hopeless = data, {PLAIN: base}, hopeless

    def play_round(self, number: int, candidates: Sequence[Interaction]) -> Trial | None:
        assert self.run
        progress = partial(self.sampler.progress, f"Round {number}: screening the candidates")
        scores = screen(self.run, self._weighed, candidates, self.sampler.workers, progress)
        trials = [Trial(number, *pair) for pair in zip(candidates, scores, strict=True)]
        trials.sort(key=lambda trial: -trial.screening)
        self.trials += trials
        if 0 < self.confirm < len(trials):
            ranked = [trial.interaction for trial in trials]
            task = f"Round {number}: fitting the candidates together"
            shares = survey(self.improved(), self._weighed, ranked, self.sampler, task)
            for trial, share in zip(trials, shares, strict=True):
                trial.share = share
        for trial in self._shortlist(trials):
            self._try(trial)
        tried = sorted((trial for trial in trials if trial.evidence), key=lambda trial: -trial.gain)
        for trial in tried:
            if trial.gain > LEAST_GAIN:
                if self._passes(trial):
                    trial.accepted = True
                    self._mark_rivals(trial, trials)
                    return trial
            elif self._may_be_hidden(trial) and self._passes(trial):
                trial.note = "the data need this dependence, but the discrepancy supplies it as well"
        return None

    def _may_be_hidden(self, trial: Trial) -> bool:
        is_imitated = self.sampler.discrepancy and bool(trial.interaction.null(self.improved()).exact)
        return is_imitated and trial.screening > self.threshold and trial.gain > -RIVALRY

    def _shortlist(self, trials: Sequence[Trial]) -> Iterator[Trial]:
        """The survey's favourites, then the screening's. After a strong one, only those that may rival it."""
        if len(trials) <= self.confirm:
            yield from trials
            return
        favoured = sorted(
            (trial for trial in trials if trial.share > FAVOURED), key=lambda trial: -trial.share
        )
        promising = [trial for trial in trials if trial.screening > PROMISING and trial not in favoured]
        strong, left = None, self.confirm
        for trial in favoured + promising:
            if left and (not strong or trial.behind(strong, DOUBT) < RIVALRY):
                yield trial
                left -= 1
                strong = strong or (trial if trial.gain > self.threshold else None)

    def _try(self, trial: Trial) -> None:
        evidence = Evidence(*trial.interaction.alternative(self.improved()))
        try:
            trial.evidence = self._run(evidence, f"Round {trial.round}: trying {trial.interaction}")
        except InputError as failure:
            trial.note = failure.problems[0].fault
        else:
            self._weigh(trial, PLAIN)

    def _passes(self, trial: Trial) -> bool:
        assert trial.evidence
        variant, task = (
            trial.interaction.null(self.improved()),
            f"Round {trial.round}: testing {trial.interaction}",
        )
        if variant not in self._nulls:
            try:
                self._nulls[variant] = self._run(Evidence(self.improved(), variant), task)
            except InputError:  # nothing fits without the effector or a discrepancy in its place
                variant = PLAIN
        null = self._weigh(trial, variant)
        while abs(trial.log_bayes_factor - self.threshold) < 1.5 * trial.error:
            rougher = min(trial.evidence, null, key=lambda evidence: len(evidence.runs))
            if len(rougher.runs) >= MOST_RUNS:
                break
            self._run(rougher, task)
            null = self._weigh(trial, variant)
        return trial.log_bayes_factor > self.threshold

    def _weigh(self, trial: Trial, variant: Variant) -> Evidence:
        """Returns the null that counts: if MWC alone does harm, that is no credit to an effector."""
        assert trial.evidence
        base, null = self._nulls[PLAIN], self._nulls[variant]
        null = null if variant.exact else max(null, base, key=lambda evidence: evidence.log)
        trial.gain = trial.evidence.log - base.log
        trial.log_bayes_factor = trial.evidence.log - null.log
        trial.error = hypot(trial.evidence.error, null.error)
        return null

    def _mark_rivals(self, winner: Trial, trials: Sequence[Trial]) -> None:
        """A rival is weighed against the winner's null, so that their factors compare."""
        assert winner.evidence
        for trial in trials:
            gap = winner.evidence.log - trial.evidence.log if trial.evidence else trial.behind(winner)
            # Beside a winner with a small share of the survey, a share of next to none would seem close.
            is_backed = trial.evidence or trial.screening > PROMISING or trial.share > FAVOURED
            if gap < RIVALRY and is_backed and not trial.note and trial is not winner:
                trial.rival_of = winner.interaction
                trial.log_bayes_factor = winner.log_bayes_factor - abs(gap)

    def _drop_stand_ins(self) -> None:
        """An early winner may have stood in for the one just accepted."""
        for trial in self.accepted[:-1]:
            without = Evidence(self.improved(without=trial))
            try:
                self._run(without, f"Checking that {trial.interaction} is still needed")
            except InputError:  # nothing fits without it
                continue
            if without.log > self._nulls[PLAIN].log:
                trial.accepted, trial.note = False, f"not needed beside {self.accepted[-1].interaction}"
                self.refit()

    def _run(self, evidence: Evidence, task: str) -> Evidence:
        return self.sampler.add_run(evidence, self._weighed, task)


def _widened(data: Measurements, model: Model, misses: pd.Series) -> Measurements:
    """Only the rows that are far off, so that the others still tell the candidates apart."""
    rows = data.rows
    is_kept = is_input(rows, model) | (rows["condition"] == REFERENCE)
    factors = np.fmax(rows["place"].map(misses) / TOLERATED, 1.0)
    return replace(data, rows=rows.assign(sd=rows["sd"].where(is_kept, rows["sd"] * factors)))
