"""A regulation analysis with what an ensemble adds to it."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.joined.check import Check, Intervals, in_sds
from enzemble.analysis.joined.misfit import Comparison
from enzemble.analysis.joined.parts import Split, Splitter
from enzemble.analysis.joined.paths import Paths, as_multiples
from enzemble.analysis.joined.reversals import Reversals
from enzemble.analysis.joined.shares import at_times, split_tables
from enzemble.analysis.predict import failure_notices
from enzemble.errors import InputError, listing
from enzemble.kinetics.factors import Factors
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.posterior.problem import Problem
from enzemble.posterior.starts import prior_of
from enzemble.regulation_analysis.analyse import analyse
from enzemble.regulation_analysis.courses import SmoothedCourse
from enzemble.regulation_analysis.equations import Terms, net_name
from enzemble.regulation_analysis.study import Options, Study
from enzemble.regulation_analysis.tables import KEPT_DRAWS
from enzemble.runs.results import SUMMARY, Progress, Results, Variable, labelled, silent
from enzemble.sampling.target import generator
from enzemble.sampling.workers import Workers
from enzemble.simulate.outcomes import Outcome

MOST_NUMBERS, FEWEST_DRAWS = 20_000_000, 100  # of one condition's parts
BATCH_NUMBERS = 1_000_000
PRIOR_DRAWS = 256
WHERE: dict[str, type] = {"condition": str, "start": float, "end": float}
FAULT_COLUMNS = {"fault": int, "reaction": str, "alternatives": str, **WHERE} | dict.fromkeys(
    ("modelled", "gap", "sd"), float
)
MISFIT_COLUMNS = {"reaction": str, **WHERE, "score": float, "pooled_score": float}


def join(
    model: Model,
    data: Measurements,
    run: Results,
    options: Options,
    workers: Workers,
    progress: Progress = silent,
) -> Results:
    joining = Joining(run, data, options, workers)
    results = analyse(model, as_multiples(data, run), options, workers.count, progress, joining.add)
    if not joining.blocks:
        fault = "no time course could be smoothed, so there is nothing to follow the ensemble along"
        raise InputError.at(data.source, fault, "Give more times, or leave out the ensemble")
    tables = {name: pd.concat(blocks, ignore_index=True) for name, blocks in joining.blocks.items()}
    rates = pd.concat([results.tables["rates"].assign(source="data"), tables.pop("rates")], ignore_index=True)
    tables["rates"] = rates[["condition", "time", "reaction", "source", *SUMMARY]]
    progress("Checking the rate laws", 0.0)
    tables |= joining.check()
    kept = [group["rate"].values for group in results.groups.values()]
    count = len(kept[0]) if kept else joining.paths.ensemble.size
    kept += [draws[np.arange(count) % len(draws)] for draws in joining.open_rates]
    return replace(
        results,
        data=data,
        tables={**results.tables, **tables},
        groups={"posterior": {"rate": Variable(("draw", "rates_row"), np.hstack(kept))}},
        settings={**results.settings, "ensemble": f"{run.kind} of {run.model.name}"},
        diagnostics={
            **results.diagnostics,
            "ensemble_draws": joining.paths.ensemble.size,
            "failed_draws": int(
                (np.array(list(joining.outcomes.values())) != Outcome.SOLVED).any(axis=0).sum()
            ),
            "checked_conditions": len(joining.intervals),
        },
        notices=(*results.notices, *joining.notices(data)),
    )


class Joining:
    """Gathers, condition by condition, the `blocks` of each table and the `intervals` of the check."""

    def __init__(self, run: Results, data: Measurements, options: Options, workers: Workers) -> None:
        ensemble = Ensemble.of(run)
        self.model, self.workers, self.rng = ensemble.kinetics.model, workers, generator(options.seed, 6)
        size = len(self.model.reactions) * 10 * (101 if options.times is None else len(options.times))
        draws = min(options.draws, max(MOST_NUMBERS // size, FEWEST_DRAWS))
        ensemble = replace(ensemble, values=np.ascontiguousarray(ensemble.values[:, :draws]))
        names = [*self.model.metabolite_index, *self.model.reaction_index, *self.model.enzymes]
        names += [*self.model.genes, *self.model.parameter_names, *self.model.culture_names]
        self.paths = Paths(run, ensemble, data.rows[data.rows["name"].isin(names)], options.seed)
        self.splitter = Splitter(ensemble.kinetics, self.paths.metabolites)
        self.reversals = Reversals(self.splitter, self.paths.metabolites)
        self.blocks: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.tested = [j for j, reaction in enumerate(self.model.reactions) if not reaction.is_fixed]
        laws = Kinetics(Problem(run.model, run.data).model, bool(ensemble.kinetics.discrepancy))
        self._prior_laws = Factors(laws, self.paths.metabolites)
        self._prior = prior_of(laws, PRIOR_DRAWS, 1, options.seed, workers, silent).values
        self.open_rates: list[np.ndarray] = []
        self.intervals: list[Intervals] = []
        self.outcomes: dict[str, np.ndarray] = {}

    def add(self, study: Study, course: SmoothedCourse, times: np.ndarray, targets: list[Terms]) -> None:
        if not len(times):
            return
        ensemble, condition = self.paths.ensemble, course.condition
        chosen = self.rng.permutation(study.options.draws)[: ensemble.size]
        comparison = Comparison(self.paths, self.splitter.factors, course, study.solver, chosen)
        knots, follow = self.paths.follow(condition, np.r_[times, comparison.times])
        wanted = np.searchsorted(knots, times)

        def batch(values: np.ndarray, draws: slice) -> tuple[np.ndarray, ...]:
            path = follow(values, draws)
            compared = comparison.rates(values, draws, path, knots)
            slopes = self.reversals.elasticities(values, path, np.searchsorted(knots, comparison.times))
            split = self.splitter.split(values, path, wanted)
            return path.outcomes, path.rates[:, wanted], *compared, slopes, *split

        size = max(BATCH_NUMBERS // (len(knots) * (len(self.splitter.factors.links) + 1)) // 8 * 8, 8)
        batches = ensemble.in_batches(batch, self.workers, size)
        outcomes, rates, compared, x, levels, slopes, *split = (
            np.concatenate(part, axis=-1) for part in zip(*batches, strict=True)
        )
        self.outcomes[condition] = outcomes
        for name, rows in split_tables(
            self.splitter, condition, times, Split(*split), ~np.isnan(rates[0])
        ).items():
            self.blocks[name].append(rows)
        is_open = np.array([{name: 1.0} not in targets for name in self.model.reaction_index])
        open_: list[Terms] = [{reaction.id: 1.0} for reaction in compress(self.model.reactions, is_open)]
        self.blocks["rates"].append(self._rate_table(condition, times, rates, open_, source="ensemble"))
        self.open_rates.append(rates[is_open].reshape(-1, ensemble.size)[:, :KEPT_DRAWS].T.astype(np.float32))
        self.blocks["ensemble_rates"] += [
            self._rate_table(condition, times, rates, targets, concentrations="own"),
            self._rate_table(condition, comparison.times, compared[0], targets, concentrations="measured"),
        ]
        self.blocks["reversals"].append(self.reversals.table(condition, comparison.times, slopes))
        if found := comparison.intervals(compared, x, levels, self._prior_rates):
            self.intervals.append(found)

    def _prior_rates(self, x: np.ndarray) -> np.ndarray:
        return self._prior_laws(self._prior, x.repeat(self._prior.shape[1], axis=2)).rates

    def _rate_table(
        self, condition: str, times: np.ndarray, rates: np.ndarray, wanted: list[Terms], **label: str
    ) -> pd.DataFrame:
        """The summary of some sums of `rates[reaction, time, draw]`."""
        index = self.model.reaction_index
        sums = [sum(factor * rates[index[name]] for name, factor in terms.items()) for terms in wanted]
        names = pd.DataFrame({"reaction": list(map(net_name, wanted))}, dtype=str).assign(**label)
        return labelled(at_times(condition, times, names), np.reshape(sums, (-1, rates.shape[2])))

    def check(self) -> dict[str, pd.DataFrame]:
        """The faults that are named, and each reaction's worst window whether or not it is beyond chance."""
        names = list(self.model.reaction_index)
        faults: list[tuple[object, ...]] = []
        misfits = []
        if self.intervals and self.tested:
            check = Check(self.intervals, self.tested)
            for number, ((best, *others), periods) in enumerate(check.named(), 1):
                faults += [
                    (number, names[best], ", ".join(names[j] for j in others), *own) for own in periods
                ]
            for j, fixed, pooled in zip(self.tested, check.fixed, check.pooled, strict=True):
                worst = max(check.windows(j, fixed), key=lambda window: window.score)
                misfits.append((names[j], *worst[:3], round(worst.score, 6), in_sds(pooled.log_bayes_factor)))
        table = pd.DataFrame(misfits, columns=list(MISFIT_COLUMNS)).astype(MISFIT_COLUMNS)
        return {
            "disagreements": pd.DataFrame(faults, columns=list(FAULT_COLUMNS)).astype(FAULT_COLUMNS),
            "misfits": table.sort_values("score", ascending=False, kind="stable", ignore_index=True),
        }

    def notices(self, data: Measurements) -> list[str]:
        followed, checked = list(self.outcomes), {part.condition for part in self.intervals}
        cases = {
            "the ensemble was not fitted to these data, so its parts are predictions": [
                name for name in followed if name not in self.paths.fitted
            ],
            "not checked, for want of smooth courses in absolute units, or of draws": [
                name for name in followed if name not in checked
            ],
            "no time course that reaches the times wanted, so no contributions": [
                name for name in data.rows["condition"].unique() if name not in (*followed, REFERENCE)
            ],
        }
        found = [f"{listing(names, 3)}: {words}." for words, names in cases.items() if names]
        return [*found, *failure_notices(followed, np.array(list(self.outcomes.values())))]
