"""The model-free check: do the ensemble's rate laws, at the measured concentrations, give the measured slopes?

Along its own trajectory one faulty law would put every rate in error. At the concentrations of the Gaussian
processes the fault stays in its reaction, and leaves a misfit r along that reaction's column a of the balances.
Averaged over a window of time, with the covariance C of the draws, the missing rate is a'C⁻¹r / a'C⁻¹a. The
reaction that explains most is named and set free, and the rest are tested again, as in the search for gross errors
in a chemical plant. Where `refit` has a clear verdict it gives the first name, since the ensemble's own laws are bent.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

# In standard deviations, for the worst window among up to TESTS pairs of a condition and a reaction, and slowly
# more beyond. Chance passes it in about 1 of 20 such sets, and less often since the fit has followed the noise.
THRESHOLD, TESTS = 3.5, 30
TOLERANCE = 0.03  # a rate may be this share off without being at fault
RIVAL = 4.0  # in χ²: a reaction that explains nearly as much cannot be told from the best
RIVAL_GAIN = 3.0  # the same in log evidence
POOLED_MARGIN = 1.0  # a pooled score must pass the limit by this, since its law under chance is rough
MOST_NAMED = 5


class Misfit(NamedTuple):
    """`residuals[row, time, draw]` are measured minus modelled, and the modelled are `matrix @ rates`.

    Times alternate between samples and midpoints; `usable` marks the intervals between samples to test.
    """

    condition: str
    times: np.ndarray
    usable: np.ndarray
    matrix: np.ndarray
    residuals: np.ndarray
    rates: np.ndarray


class Blame(NamedTuple):
    """By reaction: the gain in log evidence if it is excused, and that in standard deviations beyond chance."""

    gains: np.ndarray
    scores: np.ndarray


class Disagreement(NamedTuple):
    """From `start` to `end` the data want another rate: where that is clearest, `modelled` plus `gap` (± `sd`).

    `reactions` cannot be told apart; the numbers are those of the first. Faults are counted from 1.
    """

    fault: int
    reactions: list[int]
    condition: str
    start: float
    end: float
    modelled: float
    gap: float
    sd: float


def simpson(spans: Sequence[tuple[int, int]], times: int) -> np.ndarray:
    """`[span, time]`: the weights of the mean over each run of intervals."""
    weights = np.zeros((len(spans), times))
    for row, (a, b) in zip(weights, spans, strict=True):
        for i in range(a, b):
            row[2 * i : 2 * i + 3] += np.array([1, 4, 1]) / (6 * (b - a))
    return weights


def whitening(residuals: np.ndarray, slack: np.ndarray, largest_rate: float) -> np.ndarray:
    """`[window, row, row]` to standardise `residuals[window, row, draw]`. The columns of `slack` add error."""
    _, rows, draws = residuals.shape
    centred = residuals - residuals.mean(axis=2, keepdims=True)
    # A covariance from few draws has directions in which it is too small.
    covariance = centred @ centred.swapaxes(1, 2) * (draws / (draws - rows) ** 2) + slack @ slack.swapaxes(
        1, 2
    )
    variances = np.einsum("wrr->wr", covariance)
    variances += 1e-9 * variances + (1e-6 * largest_rate) ** 2 + 1e-300
    return np.linalg.inv(np.linalg.cholesky(covariance))


class Windows:
    """A misfit averaged over runs of 1, 2, 4... usable intervals."""

    def __init__(self, misfit: Misfit) -> None:
        self.condition, self.times, count = misfit.condition, misfit.times[::2], len(misfit.usable)
        spans = {(i, min(i + 2**k, count)) for k in range(count.bit_length() + 1) for i in range(count)}
        self.spans = sorted((a, b) for a, b in spans if misfit.usable[a:b].all())
        weights = simpson(self.spans, len(misfit.times))
        residuals = np.einsum("wt,rtd->wrd", weights, misfit.residuals, optimize=True)
        self.modelled = weights @ np.median(misfit.rates, axis=2).T
        whiten = whitening(residuals, residuals[..., :0], np.abs(self.modelled).max())
        self._mean, self._columns = whiten @ residuals.mean(axis=2, keepdims=True), whiten @ misfit.matrix

    def gaps(self, freed: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """`[window, reaction]`: the missing rate and its sd, whatever the rates of the `freed` reactions are."""
        free = self._columns[..., freed]
        columns = self._columns - free @ (np.linalg.pinv(free, 1e-9) @ self._columns)
        precision = (columns**2).sum(axis=1)
        is_seen = precision > 1e-10 * (self._columns**2).sum(axis=1)
        precision = np.where(is_seen, precision, 1e-300)
        return np.where(is_seen, (columns * self._mean).sum(axis=1), 0.0) / precision, precision**-0.5

    def scores(self, freed: list[int]) -> np.ndarray:
        """`[window, reaction]`: the size of each gap in standard deviations, or 0 where it is too small to matter."""
        gap, sd = self.gaps(freed)
        return np.abs(gap) / sd * (np.abs(gap) > TOLERANCE * np.abs(self.modelled))


def threshold(tests: int) -> float:
    return float(np.sqrt(THRESHOLD**2 + 2 * np.log(max(tests / TESTS, 1))))


def disagreements(
    windows: Sequence[Windows], suspects: np.ndarray, known: np.ndarray, blame: Blame
) -> Iterator[Disagreement]:
    """Among the reactions marked as `suspects`, the worst first. Each gap allows for the other faults.

    A `known` law cannot bend, so it shows the strain of any fault. Unless `blame` is clear, it is named last.
    """
    limit = threshold(len(windows) * suspects.sum())
    faults = _faults(windows, suspects, known, blame, limit)
    freed = [reactions[0] for reactions, _ in faults]
    for number, (reactions, scores) in enumerate(faults, 1):
        best = reactions[0]
        reactions = [j for j in reactions if j == best or j not in freed or known[j]]
        least = min(limit, 0.999 * max(score.max() for score in scores))
        for part, score in zip(windows, scores, strict=True):
            gap, sd = part.gaps([j for j in freed if j != best])
            for *ends, w in _periods(part.spans, score * np.sign(gap[:, best]), least):
                start, end = part.times[ends]
                found = part.modelled[w, best], gap[w, best], sd[w, best]
                yield Disagreement(number, reactions, part.condition, start, end, *found)


def _faults(
    windows: Sequence[Windows], suspects: np.ndarray, known: np.ndarray, blame: Blame, limit: float
) -> list[tuple[list[int], list[np.ndarray]]]:
    """For each, the best reaction and then its rivals, and the best one's scores in each condition."""
    faults: list[tuple[list[int], list[np.ndarray]]] = []
    while windows and len(faults) < MOST_NAMED:
        scores = [part.scores([reactions[0] for reactions, _ in faults]) * suspects for part in windows]
        worst = np.array([score.max(axis=0) for score in scores])
        is_clear, is_off = worst.max(axis=0) > limit, worst.any(axis=0)
        explained = np.maximum(worst**2 - 1, 0).sum(axis=0).round(6)
        if not faults and (blame.scores[is_off] > limit + POOLED_MARGIN * (not is_clear.any())).any():
            gains = np.where(is_off, blame.gains.round(6), -np.inf)
            best = int(np.lexsort((known, -explained, -gains))[0])
            is_rival = gains > gains[best] - RIVAL_GAIN
            is_rival |= is_clear[best] & (np.abs(explained - explained[best]) < RIVAL)
        elif is_clear.any():
            is_first = is_clear & ~known
            best = int(np.argmax(explained * (is_first if is_first.any() else is_clear)))
            is_rival = explained > explained[best] - RIVAL
        else:
            break
        rivals = [int(j) for j in np.argsort(-explained, kind="stable") if j != best and is_rival[j]]
        faults.append(([best, *rivals], [score[:, best] for score in scores]))
    return faults


def _periods(spans: list[tuple[int, int]], scores: np.ndarray, limit: float) -> list[tuple[int, int, int]]:
    """The start, the end and the worst window of each run of windows whose signed `scores` pass the `limit`.

    A window that overlaps a worse one does not count, since it may owe its score to that one.
    """
    chosen: list[int] = []
    for w in np.argsort(-np.abs(scores))[: np.count_nonzero(np.abs(scores) > limit)]:
        if all(spans[w][1] <= spans[other][0] or spans[other][1] <= spans[w][0] for other in chosen):
            chosen.append(int(w))
    periods: list[tuple[int, int, int]] = []
    for w in sorted(chosen):
        start, end = spans[w]
        if periods and periods[-1][1] == start and scores[periods[-1][2]] * scores[w] > 0:
            start, _, earlier = periods.pop()
            w = min(w, earlier, key=chosen.index)
        periods.append((start, end, w))
    return periods
