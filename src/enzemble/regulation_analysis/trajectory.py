"""The rates along a time course, and how they leave the reference."""

from math import log

import numpy as np

from enzemble.model.dependence import ALLOSTERIC, DEAD_ENDS
from enzemble.model.model import Reaction
from enzemble.regulation_analysis.courses import SmoothedCourse
from enzemble.regulation_analysis.culture import GROWTH
from enzemble.regulation_analysis.observations import ENZYME_KINDS
from enzemble.regulation_analysis.rates import Rates, Solver, State

CONTINUOUS = 0.85  # the prior probability that the perturbation does not act on a given inner step
ONSET = (0.1, 0.6)  # the range of its rise time, in sampling intervals
JUMP_SCALE = 10.0  # in standard deviations


class Trajectory:
    """`before` are the rates at the reference.

    The curves cannot show how a rate moves before the first sample. But a step whose substrates do not jump
    starts from its reference rate, unless the perturbation acts on it. In that share of the draws the rate gets
    (v_ref - v(0)) (1 - u) exp(-u), with u = t / rise time, which adds up to nothing and so keeps the balances.
    """

    def __init__(
        self, course: SmoothedCourse, solver: Solver, before: Rates, rng: np.random.Generator
    ) -> None:
        self.course, self.solver, self.targets = course, solver, before.terms
        model = solver.model
        self._inner = [
            i
            for i, terms in enumerate(self.targets)
            if all(_is_inner(model.reactions[model.reaction_index[name]], course) for name in terms)
        ]
        gaps = np.nan_to_num(before.draws - self._fitted(np.zeros(1)).rates.draws)[self._inner]
        # A gap far beyond the fit's own error is a jump after all.
        z_squared = gaps.mean(axis=2, keepdims=True) ** 2 / (gaps.var(axis=2, keepdims=True) + 1e-30)
        odds = CONTINUOUS / (1 - CONTINUOUS) / (1 + z_squared.astype(float) / JUMP_SCALE**2) ** 2
        self._gaps = gaps * (rng.random(solver.draws) < odds / (1 + odds))
        interval = np.diff(np.union1d(0, course.times)[:3]).min()
        self._rise = interval * np.exp(rng.uniform(log(ONSET[0]), log(ONSET[1]), solver.draws))

    def at(self, times: np.ndarray) -> State:
        state = self._fitted(times)
        early = np.flatnonzero(times < 12 * self._rise.max())
        u = times[early, None] / self._rise
        state.rates.draws[np.ix_(np.array(self._inner, int), early)] += self._gaps * (
            (1 - u) * np.exp(-u)
        ).astype(np.float32)
        return state

    def _fitted(self, times: np.ndarray) -> State:
        values, slopes = self.course.values(times), self.course.derivative(times)
        sides = self.solver.sides(values, slopes, self.course.reference, times)
        if (growth := self.solver.growth(values, slopes, self.course.reference)) is not None:
            values[GROWTH] = growth
        return State(values, self.solver.solve(self.targets, len(times), sides))


def _is_inner(reaction: Reaction, course: SmoothedCourse) -> bool:
    """Whether the rate is inferred, and all that is known to act on it is seen to be continuous."""
    if (
        reaction.rate
        or reaction.is_fixed
        or not reaction.substrates
        or ("flux", reaction.id) in course.curves
    ):
        return False
    causes = [name for name, _ in reaction.substrates]
    causes += [name for key in ALLOSTERIC + DEAD_ENDS for name in getattr(reaction, key)]
    touched = [("concentration", name) for name, _ in reaction.products]
    touched += [(kind, reaction.enzyme) for kind in ENZYME_KINDS]
    return course.continuous.issuperset(causes) and not course.stepped.intersection(touched)
