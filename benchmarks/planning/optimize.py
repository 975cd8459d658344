"""`optimize`'s first choice, applied to the true model, against the best that is possible there.

The fit is to the 12 training conditions with noise, and then also to `--designed` experiments that `design` chooses.
The best possible is the greatest true gain among every set
of `--changes` enzymes at the ends of the fold limits, each single change on a finer grid, and what a simplex
search makes of the five best of those and of our own first five.
"""

from dataclasses import replace
from functools import cache, partial
from itertools import combinations, product
from time import process_time

import numpy as np
from benchmarks.planning.common import DRAWS, arguments, measured, with_noise
from benchmarks.truths.pathways import load_truth
from benchmarks.truths.truth import Change, Truth
from scipy.optimize import minimize

import enzemble

GOALS = {
    "methionine": ("vPROT", "vMATIII", "vMETH", "vGNMT", "vMS", "vBHMT", "vCBS"),
    "teusink": ("vADH", "vG3PDH", "vATP"),
}
# The fold limits, and how near the reference every concentration must stay.
LIMITS = {
    "methionine": (((0.5, 2.0), None), ((0.2, 5.0), None)),
    "teusink": (((0.5, 2.0), None), ((0.5, 2.0), 3.0)),
}
PATIENCE = 10  # times the simulator's usual horizon, since states near the edge settle slowly


def steady_state(truth: Truth, plan: tuple[Change, ...]) -> tuple[dict[str, float], float] | None:
    """The fluxes, and the largest fold by which a concentration is from the reference."""
    simulator, names = truth.simulator, truth.model.balanced
    simulator.start(simulator.reference)
    simulator.change({f"e_{name}": fold for name, fold in plan})
    if not simulator.settle():
        return None
    folds = simulator.read(truth.concentrations[name] for name in names) / [truth.reference[n] for n in names]
    fluxes = dict(zip(truth.fluxes, simulator.read(truth.fluxes.values()), strict=True))
    return fluxes, np.exp(np.abs(np.log(folds)).max())


class Oracle:
    def __init__(
        self, truth: Truth, settle, changes: int, fold: tuple[float, float], within: float | None
    ) -> None:
        self.truth, self.settle, self.changes, self.fold, self.within = truth, settle, changes, fold, within
        enzymes = [name for kind, name in truth.outputs if kind == "flux"]
        self.plans = [((name, level),) for name in enzymes for level in (0.7, 0.9, 1.1, 1.4)]
        for size in range(1, changes + 1):
            for names, folds in product(combinations(enzymes, size), product(fold, repeat=size)):
                self.plans.append(tuple(zip(names, folds, strict=True)))

    def gain(self, plan: tuple[Change, ...], goal: str) -> float:
        """Nothing, where there is no stable steady state within the limits."""
        state = self.settle(plan)
        if not state or state[1] > (self.within or np.inf):
            return 0.0
        return state[0][goal] - self.truth.reference[goal]

    def best(self, goal: str, ours: list[tuple[Change, ...]]) -> tuple[Change, ...]:
        starts = sorted(self.plans, key=lambda plan: -self.gain(plan, goal))[:5] + ours
        return max((self._polished(plan, goal) for plan in starts), key=lambda plan: self.gain(plan, goal))

    def _polished(self, start: tuple[Change, ...], goal: str) -> tuple[Change, ...]:
        def plan(logs: np.ndarray) -> tuple[Change, ...]:
            return tuple(zip(dict(start), np.exp(logs).round(3).tolist(), strict=True))

        logs = np.log(list(dict(start).values()))
        simplex = np.vstack([logs, logs - 0.4 * np.diag(np.sign(logs))])
        options = {"initial_simplex": simplex, "maxfev": 15 * len(logs)}
        bounds = [np.log(self.fold)] * len(logs)
        found = minimize(
            lambda x: -self.gain(plan(x), goal), logs, method="Nelder-Mead", bounds=bounds, options=options
        )
        return plan(found.x)


def judge(run: enzemble.Run, oracle: Oracle, threads: int | None) -> None:
    shares = []
    for goal in GOALS[oracle.truth.name]:
        began = process_time()
        limits = {"changes": oracle.changes, "fold": oracle.fold, "within": oracle.within}
        table = enzemble.optimize(run, goal, top=5, threads=threads, **limits)
        seconds, first = process_time() - began, table.iloc[0]
        plans = table.groupby("condition", sort=False)
        ours = [tuple(zip(own["name"], own["value"], strict=True)) for _, own in plans]
        best = oracle.best(goal, ours)
        gain, most = oracle.gain(ours[0], goal), oracle.gain(best, goal)
        shares.append(gain / most)
        print(
            f"{goal:8} {shares[-1]:4.0%}  {first['condition']}: expected {first['gain_lower']:.3g} to "
            f"{first['gain_upper']:.3g}, fails in {first['chance_of_failure']:.0%}, true {gain:.3g} "
            f"({seconds:.1f} CPU s); best {most:.3g} by {best}; "
            f"our first five: {', '.join(f'{oracle.gain(plan, goal) / most:.0%}' for plan in ours)}",
            flush=True,
        )
    print(f"mean {np.mean(shares):.0%}, median {np.median(shares):.0%}, least {min(shares):.0%}")


def main() -> None:
    options = arguments(__doc__, changes=3, designed=0, seed=0)
    truth, rng = load_truth(options.pathway, options.data), np.random.default_rng(options.seed)
    data, threads = with_noise(measured(truth, truth.training_conditions), rng), options.threads
    runs = {
        "12 conditions": (
            run := enzemble.fit(truth.model, data, draws=DRAWS, seed=options.seed, threads=threads)
        )
    }
    if options.designed:
        chosen = enzemble.design(run, experiments=options.designed, threads=threads)
        more = enzemble.update(run, with_noise(measured(truth, chosen), rng), threads=threads)
        runs[f"and {', '.join(chosen['condition'])}"] = more
    truth = replace(truth, simulator=replace(truth.simulator, horizon=PATIENCE * truth.simulator.horizon))
    settle = cache(partial(steady_state, truth))
    for fold, within in LIMITS[truth.name]:
        oracle = Oracle(truth, settle, options.changes, fold, within)
        for name, run in runs.items():
            print(f"\nFolds {fold}, within {within}, {name}")
            judge(run, oracle, threads)


if __name__ == "__main__":
    main()
