"""A search for the few folds that score best: a beam over sets of levers, then a pattern search within each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from math import exp, floor, inf, log10

import numpy as np

from enzemble.runs.results import Progress

# The levers that are changed, by index and in order, each with its fold.
Plan = tuple[tuple[int, float], ...]

BEAM = 5
MOST_LEVERS = 24  # go on past the first round, in which each is tried alone
WORTH_A_CHANGE = 0.01  # of the score: a change that adds less is left out
FIRST_STEP, LAST_STEP, MAX_ROUNDS = 0.4, 0.04, 30  # in log fold
MILDER = (0.95, 0.85, 0.7)  # powers of every fold
NEARLY_OFF = 0.05  # the least fold that is tried short of a knockout


@dataclass
class Search:
    """A plan may raise the total by `spare`, with `costs` per unit of fold above what is `present`: 1, or 0.

    `score` gives the merit of each plan, and its promise: what it might be worth once another change mends it.
    """

    score: Callable[[list[Plan]], tuple[np.ndarray, np.ndarray]]
    costs: np.ndarray
    present: np.ndarray
    spare: float
    low: float
    high: float
    merits: dict[Plan, float] = field(default_factory=dict)
    promises: dict[Plan, float] = field(default_factory=dict)

    def run(self, changes: int, count: int, progress: Progress) -> None:
        levers = list(range(len(self.costs)))
        beam: list[Plan] = [()]
        for size in range(1, changes + 1):
            progress("Searching", 0.5 * (size - 1) / changes)
            wishes = [
                _plan(dict(plan) | {lever: fold})
                for plan in beam
                for lever in levers
                if lever not in dict(plan)
                for fold in self._levels
            ]
            # A plan that is too costly or risky may become the best with one more change.
            sound = _leaders(self._rate(map(self._affordable, wishes)), self.merits)
            hopeful = _leaders(self._rate(wishes), self.promises) if size < changes else []
            if size == 1:
                singles = (plan[0][0] for pair in zip_longest(sound, hopeful) for plan in pair if plan)
                levers = list(dict.fromkeys(singles))[:MOST_LEVERS]
            beam = list(dict.fromkeys(sound[:BEAM] + hopeful[:BEAM]))
        # Folds between the levels may suit a set that is too risky at every one of them.
        safest = {tuple(dict(plan)): plan for plan in self._sound()}
        sets = [tuple(dict(plan)) for plan in _leaders([*self.promises], self.promises)]
        self._polish(
            self.best(count + BEAM) + [safest[own] for own in sets if own in safest][:BEAM], progress
        )
        # The best of the rest may have been passed over at a fold that did not suit them.
        for _ in range(changes - 1):
            leader, known = self.best(1), self.best(count)
            self._rate(self._affordable(plan) for own in leader for plan in self._swaps(own, levers))
            self._polish([plan for plan in self.best(count) if plan not in known], progress)
            if self.best(1) == leader:
                break

    def best(self, count: int) -> list[Plan]:
        """The best affordable plan found for each set of levers, unless it holds a change for nothing."""
        kept: list[Plan] = []
        for plan in self._sound():
            if len(kept) < count and not any(dict(better).keys() < dict(plan).keys() for better in kept):
                kept.append(plan)
        return kept

    def fallbacks(self, plans: list[Plan]) -> list[Plan]:
        """Milder forms of the first `plans`, which may be at the very edge of what the score allows."""
        milder = [
            _plan({i: self._rounded(f**power) for i, f in plan}) for plan in plans[:BEAM] for power in MILDER
        ]
        return [plan for plan in map(self._affordable, milder) if plan]

    def _sound(self) -> list[Plan]:
        return _leaders([plan for plan in self.merits if self._is_affordable(plan)], self.merits)

    @property
    def _levels(self) -> list[float]:
        low, high = self.low, self.high
        levels = np.clip([low, max(low, NEARLY_OFF) ** 0.4, high**0.2, high**0.5, high], low, high)
        return [fold for fold in dict.fromkeys(map(self._rounded, levels)) if fold != 1]

    def _rate(self, plans: Iterable[Plan]) -> list[Plan]:
        """Those of `plans` that change something, each now with its merit."""
        distinct = [plan for plan in dict.fromkeys(plans) if plan]
        if new := [plan for plan in distinct if plan not in self.merits]:
            for plan, merit, promise in zip(new, *self.score(new), strict=True):
                self.merits[plan] = merit - WORTH_A_CHANGE * len(plan) * abs(merit)
                self.promises[plan] = promise
        return distinct

    def _polish(self, plans: list[Plan], progress: Progress) -> None:
        steps = dict.fromkeys(plans, FIRST_STEP)
        for done in range(MAX_ROUNDS):
            progress("Searching", 1 - 0.5 * 0.8**done)
            near = {
                plan: list(map(self._affordable, self._moves(plan, step))) for plan, step in steps.items()
            }
            self._rate(other for others in near.values() for other in others)
            following = {}
            for plan, others in near.items():
                best = max([plan, *others], key=lambda other: self.merits.get(other, -inf))
                gain = self.merits[best] - self.merits[plan]
                step = (
                    steps[plan] if gain > 0.1 * WORTH_A_CHANGE * abs(self.merits[plan]) else steps[plan] / 2
                )
                if step > LAST_STEP:
                    following[best] = step
            if not (steps := following):
                return

    def _moves(self, plan: Plan, step: float) -> Iterator[Plan]:
        """Each fold up, down, or undone, and all of them bolder or milder."""
        for lever, fold in plan:
            for new in (max(fold * exp(step), NEARLY_OFF), fold * exp(-step)):
                yield _plan(dict(plan) | {lever: self._rounded(new)})
            yield tuple(change for change in plan if change[0] != lever)
        for power in (exp(step / 2), exp(-step / 2)):
            yield _plan({lever: self._rounded(fold**power) for lever, fold in plan})

    def _swaps(self, plan: Plan, levers: list[int]) -> Iterator[Plan]:
        for dropped, _ in plan:
            rest = {lever: fold for lever, fold in plan if lever != dropped}
            for lever in levers:
                yield from (_plan(rest | {lever: fold}) for fold in self._levels if lever not in dict(plan))

    def _rounded(self, fold: float) -> float:
        """Down to three digits, which keeps a plan affordable."""
        if fold >= self.high or fold <= max(self.low, NEARLY_OFF / 2):
            return self.high if fold >= self.high else self.low
        digits = 2 - floor(log10(fold))
        return max(floor(fold * 10**digits + 1e-9) / 10**digits, self.low)

    def cost(self, plan: Plan) -> float:
        return sum(self.costs[lever] * (fold - self.present[lever]) for lever, fold in plan)

    def _is_affordable(self, plan: Plan) -> bool:
        return self.cost(plan) <= self.spare + 1e-9

    def _affordable(self, plan: Plan) -> Plan:
        """`plan` with its folds scaled down alike until it is affordable, or none if it cannot be."""
        if self._is_affordable(plan):
            return plan
        found: Plan = ()
        low, high = 0.0, 1.0
        for _ in range(14):
            scale = (low + high) / 2
            scaled = _plan({lever: self._rounded(fold * scale) for lever, fold in plan})
            found, low, high = (scaled, scale, high) if self._is_affordable(scaled) else (found, low, scale)
        return found


def _plan(folds: dict[int, float]) -> Plan:
    return tuple(sorted((lever, float(fold)) for lever, fold in folds.items() if fold != 1))


def _leaders(plans: list[Plan], scores: dict[Plan, float]) -> list[Plan]:
    """The best plan for each set of levers, best first."""
    by_set: dict[tuple[int, ...], Plan] = {}
    for plan in sorted(plans, key=lambda plan: (-scores[plan], len(plan))):
        by_set.setdefault(tuple(dict(plan)), plan)
    return list(by_set.values())
