"""The enzyme changes that most reliably raise a flux, a yield or a concentration.

A plan's *reliable gain* is its mean gain in the worse half of the draws. A draw that has no stable steady state,
dies or breaks a limit, gains nothing. So a wide interval and a chance of failure both count against a plan.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from enzemble.analysis.planning.changes import Change, absent_enzymes, changes_for
from enzemble.analysis.planning.limits import Limits, enzyme_shares, limits_for
from enzemble.analysis.planning.search import Plan, Search
from enzemble.analysis.planning.trials import (
    Bench,
    base_rows,
    bench_for,
    described,
    find_output,
    multiplied,
)
from enzemble.errors import InputError
from enzemble.formats.names import Names
from enzemble.kinetics.state import Slot
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.runs.results import SUMMARY, Progress, Results, predicted_summary, silent, summarise
from enzemble.sampling.workers import workers_for
from enzemble.simulate.conditions import Condition

SEARCH_DRAWS = 128  # the plans that they favour are then judged on every draw
CHECKS = 8  # times along a course at which the limits must hold
PLANS_AT_ONCE = 256
ROUNDING = 1e-6  # of the goal: a smaller gain is the solver's
UNSAFE = -1e100  # the scores of plans that are too risky lie below this


@dataclass(frozen=True)
class Goal:
    """The fields are the options of `enzemble.optimize`. `sign` is 1 to raise `name` and -1 to lower it."""

    name: str
    sign: int = 1
    at: float | None = None
    changes: int = 3
    fold: tuple[float, float] = (0.5, 2.0)
    enzymes: Sequence[str] = ()
    base: str | Measurements | None = None
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    within: float | None = None
    total: float | None = None
    risk: float = 0.1
    top: int = 10


class Verdict(NamedTuple):
    """All are `[plan, draw]`, and NaN where the solve failed. `excess` is how far the limits are broken.

    `growth` is NaN too in a model without it.
    """

    value: np.ndarray
    gain: np.ndarray
    excess: np.ndarray
    dies: np.ndarray
    growth: np.ndarray

    @property
    def risk(self) -> np.ndarray:
        return (np.isnan(self.gain) | (self.excess > 0)).mean(axis=1)

    @property
    def reliable(self) -> np.ndarray:
        counted = np.nan_to_num(np.where(self.excess > 0, np.minimum(self.gain, 0), self.gain))
        return np.sort(counted, axis=1)[:, : (counted.shape[1] + 1) // 2].mean(axis=1)

    @property
    def promise(self) -> np.ndarray:
        """The mean gain, whatever the limits."""
        return np.nan_to_num(self.gain).mean(axis=1)

    def score(self, risk: float) -> np.ndarray:
        """Plans that are too risky come last, with those nearest to keeping the limits first."""
        distance = self.risk + np.minimum(np.nan_to_num(self.excess, nan=10.0), 10.0).mean(axis=1)
        return np.where((self.risk <= risk) & (self.risk < 1), self.reliable, UNSAFE * (1 + distance))


class Judge:
    """Compares plans with the unchanged `base`, draw by draw."""

    def __init__(
        self,
        bench: Bench,
        base: pd.DataFrame,
        levers: list[Change],
        goal: list[Slot],
        sign: int,
        limits: Limits,
    ) -> None:
        self.bench, self.base, self.levers, self.sign = bench, base, levers, sign
        self._terms, self.outputs = len(goal), [*goal, *limits.outputs]
        self._limited, self._growth = slice(len(goal), len(self.outputs)), bench.problem.model.growth
        self.outputs += [Slot("flux", self._growth.id, False)] if self._growth else []
        start = bench.expect(multiplied(base, {"base": {}}), self.outputs).values
        self.before, self.limits = self._goal(start)[0], limits.above(start[0, :, self._limited])

    def rows(self, plans: list[Plan]) -> pd.DataFrame:
        changes = [{lever: fold for i, fold in plan for lever in self.levers[i]} for plan in plans]
        return multiplied(self.base, {described(folds): folds for folds in changes})

    def __call__(self, plans: list[Plan]) -> Verdict:
        parts = []
        for first in range(0, len(plans), PLANS_AT_ONCE):
            values, _, dies = self.bench.expect(self.rows(plans[first : first + PLANS_AT_ONCE]), self.outputs)
            gain = self.sign * ((value := self._goal(values)) - self.before)
            gain[np.abs(gain) < ROUNDING * np.abs(self.before)] = 0.0
            growth = values[:, -1, -1] if self._growth else np.full_like(value, nan)
            parts.append((value, gain, self.limits.excess(values[:, :, self._limited]), dies, growth))
        return Verdict(*map(np.concatenate, zip(*parts, strict=True)))

    def scores(self, risk: float, plans: list[Plan]) -> tuple[np.ndarray, np.ndarray]:
        verdict = self(plans)
        return verdict.score(risk), verdict.promise

    @np.errstate(all="ignore")
    def _goal(self, values: np.ndarray) -> np.ndarray:
        found = values[:, -1, 0] / (values[:, -1, 1] if self._terms == 2 else 1.0)
        return np.where(np.isfinite(found), found, nan)


def optimize(
    results: Results,
    goal: Goal,
    *,
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> Results:
    """An interrupted search reports the best of the plans that it had finished."""
    model = results.model
    terms = _terms(model, "maximize" if goal.sign > 0 else "minimize", goal.name)
    output, is_limited = terms[0], bool(goal.limits or goal.within)
    times = (
        None
        if goal.at is None
        else np.linspace(0, goal.at, CHECKS ** (is_limited or bool(model.medium)) + 1)[1:].tolist()
    )
    with workers_for(threads) as workers:
        bench = replace(bench_for(results, times, draws, seed, workers), paired=True)
        kinetics, base = bench.ensemble.kinetics, base_rows(bench.problem, goal.base)
        starts = bench.problem.planned(multiplied(base, {"base": {}})) or [Condition("base")]
        limits = limits_for(bench, goal.limits, goal.within, bool(times) and starts[0].is_culture(model))
        levers = changes_for(bench, base, goal.enzymes)
        terms = [
            own._replace(relative=own.kind == "concentration" and own.name not in kinetics.reference.known)
            for own in terms
        ]
        present = np.array([own[0].name not in absent_enzymes(bench, base) for own in levers], float)
        shares, weighing = enzyme_shares(bench, base, levers)
        few = bench.first(SEARCH_DRAWS)
        scout, judge = (Judge(own, base, levers, terms, goal.sign, limits) for own in (few, bench))
        spare = inf if goal.total is None else goal.total - 1
        search = Search(partial(scout.scores, goal.risk), shares, present, spare, *goal.fold)
        interrupted = False
        try:
            search.run(min(goal.changes, len(levers)), goal.top, progress)
        except KeyboardInterrupt:
            if not search.merits:
                raise
            interrupted = True
        if not (plans := search.best(2 * goal.top)):
            fault = f"no {goal.changes} changes within the fold limits bring it down to {goal.total:g}"
            raise InputError.at("total", fault, "Allow more enzyme, more changes or lower folds")
        plans = list(dict.fromkeys(plans + search.fallbacks(plans)))
        verdict = judge(plans)
        rows = judge.rows(plans)
    kind = "ratio" if terms[1:] else output.kind
    summary = _summary(rows["condition"].unique(), verdict, kind, bool(limits.outputs))
    if model.growth:
        summary["growth_median"] = predicted_summary({}, verdict.growth)["median"]
    summary["total_enzyme"] = [1 + search.cost(plan) for plan in plans]
    summary = summary.iloc[_ranked(plans, verdict, goal, summary)]
    inputs = bench.as_input_table(summary[["condition"]].merge(rows))
    before = summarise(judge.before[None]).iloc[0]
    notices = [weighing] * (goal.total is not None and bool(weighing))
    notices += limits.notices
    notices += _doubts(summary, interrupted)
    settings = {key: getattr(goal, key) for key in ("sign", "at", "changes", "within", "total", "risk")}
    settings |= {
        "kind": kind,
        "goal": "/".join(own.name for own in terms),
        "relative": terms[0].relative,
        "seed": seed,
    }
    diagnostics = {"plans_tried": len(search.merits), "before": before["median"], "interrupted": interrupted}
    tables = {"interventions": inputs.merge(summary, on="condition", how="left")}
    return Results("optimize", model, results.data, settings, tables, {}, {}, diagnostics, tuple(notices))


def _terms(model: Model, option: str, written: str) -> list[Slot]:
    """The goal, or the two whose ratio it is."""
    is_ratio = written.count("/") == 1 and not Names([*model.reaction_index, *model.balanced]).find(written)
    return [
        find_output(model, option, part.strip()) for part in (written.split("/") if is_ratio else [written])
    ]


def _summary(names: Sequence[str], verdict: Verdict, kind: str, is_limited: bool) -> pd.DataFrame:
    value, gain = (predicted_summary({}, draws) for draws in (verdict.value, verdict.gain))
    parts = [
        value[list(SUMMARY)].add_prefix(f"{kind}_"),
        gain[["median", "lower", "upper"]].add_prefix("gain_"),
    ]
    summary = pd.concat([pd.DataFrame({"condition": names}), *parts], axis=1).assign(
        failed=value["failed"],
        dies=verdict.dies.mean(axis=1),
        reliable_gain=verdict.reliable,
        chance_of_gain=(verdict.gain > 0).mean(axis=1),
        chance_of_failure=np.isnan(verdict.gain).mean(axis=1),
    )
    return summary.assign(chance_past_limits=(verdict.excess > 0).mean(axis=1)) if is_limited else summary


def _ranked(plans: list[Plan], verdict: Verdict, goal: Goal, summary: pd.DataFrame) -> list[int]:
    """The best safe plan for each set of levers. Where some gain reliably, only those."""
    scores = verdict.score(goal.risk)
    order = np.argsort(-scores, kind="stable")
    if scores[order[0]] <= UNSAFE:
        nearest = summary.iloc[order[0]]
        failure, broken = nearest["chance_of_failure"], nearest.get("chance_past_limits", 0.0)
        fault = (
            f"no changes were found with a risk of at most {goal.risk:.0%}; the nearest, {nearest['condition']}, "
            f"breaks a limit in {broken:.0%} of the draws and gives no prediction in {failure:.0%}"
        )
        raise InputError.at(
            "limits" if broken > failure else "risk", fault, "Widen the limits, folds or risk"
        )
    by_set: dict[tuple[int, ...], int] = {}
    for index in order[scores[order] > (0 if scores.max() > 0 else UNSAFE)]:
        by_set.setdefault(tuple(dict(plans[index])), int(index))
    return list(by_set.values())[: goal.top]


def _doubts(summary: pd.DataFrame, interrupted: bool) -> Iterator[str]:
    if interrupted:
        yield "The search was interrupted. These are the best of the plans that it had finished."
    if summary["reliable_gain"].iloc[0] <= 0:
        yield "No change gains reliably: in the worse half of the draws, even the best gains nothing."
