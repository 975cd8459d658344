"""Regulation coefficients: the change in an enzyme over the change in a rate, in every draw.

With v = e phi g(x), hierarchical = dln(e phi) / dln v is the sum of expression = dln e / dln v and signalling =
dln phi / dln v. What remains of a single reaction's change is metabolic (He & Stumpf 2019, Eq. 4).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from enzemble.model.model import Model
from enzemble.regulation_analysis.equations import Terms, net_name
from enzemble.regulation_analysis.observations import Observations, Values
from enzemble.regulation_analysis.rates import State
from enzemble.regulation_analysis.ratio import ratio_density
from enzemble.regulation_analysis.tables import TAIL, interval

TINY = np.float32(1e-30)


@dataclass(frozen=True, eq=False)
class Change:
    """Draws (times by draws) of a change, and the times at which both of its ends are surely positive."""

    draws: np.ndarray
    positive: np.ndarray

    @classmethod
    def between(cls, before: np.ndarray, after: np.ndarray, form: str) -> "Change":
        """A draw that is not positive counts as nearly zero, which keeps it in the tail where it belongs."""
        with np.errstate(over="ignore"):
            fold = np.clip(np.maximum(after, TINY) / np.maximum(before, TINY), TINY, 1 / TINY)
        return cls(fold - 1 if form == "linear" else np.log(fold), surely(before > 0) & surely(after > 0))

    @property
    def is_clear(self) -> np.ndarray:
        """Where the 95% interval excludes zero, and single precision's rounding."""
        return self.positive & (surely(self.draws > 1e-5) | surely(self.draws < -1e-5))


def surely(holds: np.ndarray) -> np.ndarray:
    return np.count_nonzero(holds, axis=1) > (1 - TAIL) * holds.shape[1]


@dataclass(frozen=True, eq=False)
class Ratio:
    """One enzyme against one rate. `coefficients` are the names under which this ratio is reported."""

    reaction: str
    enzyme: str
    coefficients: tuple[str, ...]
    cause: Change
    effect: Change

    def summaries(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each coefficient's median, lower and upper ends (3 by times), which are NaN where it is not defined."""
        defined = self.effect.is_clear & self.cause.positive
        cause = np.broadcast_to(self.cause.draws, self.effect.draws.shape)
        summary = np.full((3, len(defined)), np.nan)
        with np.errstate(all="ignore"):
            summary[:, defined] = interval(cause[defined] / (self.effect.draws[defined] + TINY))
        for name in self.coefficients:
            yield name, 1 - summary[[0, 2, 1]] if name == "metabolic" else summary + 0.0

    def densities(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each coefficient's values and density at the first time, with both changes taken as normal."""
        pair = np.array([self.cause.draws[0], self.effect.draws[0]], float)
        if not (self.cause.positive[0] and self.effect.positive[0]) or not pair.std(axis=1).any():
            return
        low, high = np.quantile(pair[0] / (pair[1] + TINY), [0.05, 0.95])
        if high > low:
            ratios = np.linspace(2 * low - high, 2 * high - low, 201)
            density = ratio_density(ratios, pair.mean(axis=1), np.cov(pair))
            for name in self.coefficients:
                yield (
                    (name, 1 - ratios[::-1], density[::-1])
                    if name == "metabolic"
                    else (name, ratios, density)
                )


def enzymes_of(model: Model, terms: Terms) -> list[str]:
    return list(dict.fromkeys(model.reactions[model.reaction_index[name]].enzyme for name in terms))


def ratios(seen: Observations, before: State, after: State, form: str) -> Iterator[Ratio]:
    """Every measured enzyme against each rate that contains one of its reactions."""
    pairs = list(zip(after.rates.terms, before.rates.draws, after.rates.draws, strict=True))
    # A flux that is known only as a multiple of the reference's has coefficients all the same.
    pairs += [
        ({key[1]: 1.0}, before.values[key], draws)
        for key, draws in after.values.items()
        if key[0] == "flux"
        and key in seen.unscaled
        and key in before.values
        and {key[1]: 1.0} not in after.rates.terms
    ]
    known: dict[str, list[tuple[tuple[str, ...], Change]]] = {}
    for terms, first, second in pairs:
        effect = None
        for enzyme in enzymes_of(seen.model, terms):
            if enzyme not in known:
                known[enzyme] = list(causes(enzyme, before.values, after.values, form))
            for names, cause in known[enzyme]:
                effect = effect or Change.between(first, second, form)
                # The rest of a net rate's change includes its other enzymes, so it is not metabolic.
                rest = ("metabolic",) * ("hierarchical" in names and len(terms) == 1)
                yield Ratio(net_name(terms), enzyme, (names[0], *rest, *names[1:]), cause, effect)


def causes(enzyme: str, before: Values, after: Values, form: str) -> Iterator[tuple[tuple[str, ...], Change]]:
    total, active = (
        Change.between(before[key], after[key], form) if key in before and key in after else None
        for key in (("enzyme", enzyme), ("active_enzyme", enzyme))
    )
    if active:
        yield ("hierarchical",), active
    if total:
        yield ("expression",) if active else ("hierarchical", "expression"), total
    if total and active:
        # As a difference, the two parts add up in the linear form too.
        yield ("signalling",), Change(active.draws - total.draws, active.positive & total.positive)
