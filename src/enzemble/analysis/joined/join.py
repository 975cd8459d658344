"""A regulation analysis with what an ensemble adds to it."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.joined.check import Blame, Windows, disagreements, threshold
from enzemble.analysis.joined.misfit import Comparison
from enzemble.analysis.joined.parts import Split, Splitter
from enzemble.analysis.joined.paths import Paths, as_multiples
from enzemble.analysis.joined.refit import Curves, blame
from enzemble.analysis.joined.reversals import Reversals
from enzemble.analysis.joined.shares import at_times, split_tables
from enzemble.analysis.predict import failure_notices
from enzemble.errors import InputError, listing
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.posterior.problem import Problem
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
    blamed = joining.blame()
    tables |= {"disagreements": joining.disagreements(blamed), "misfits": joining.misfits(blamed)}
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
            "checked_conditions": len(joining.windows),
            "check_threshold": threshold(len(joining.windows) * joining.suspects.sum()),
        },
        notices=(*results.notices, *joining.notices(data)),
    )


class Joining:
    """Gathers, condition by condition, the `blocks` of each table and the `windows` of the check."""

    def __init__(self, run: Results, data: Measurements, options: Options, workers: Workers) -> None:
        ensemble = Ensemble.of(run)
        self.model, self.workers, self.rng = ensemble.kinetics.model, workers, generator(options.seed, 6)
        size = len(self.model.reactions) * 10 * (101 if options.times is None else len(options.times))
        draws = min(options.draws, max(MOST_NUMBERS // size, FEWEST_DRAWS))
        ensemble = replace(ensemble, values=np.ascontiguousarray(ensemble.values[:, :draws]))
        names = [*self.model.metabolite_index, *self.model.reaction_index, *self.model.enzymes]
        self.paths = Paths(run, ensemble, data.rows[data.rows["name"].isin(names)], options.seed)
        self.splitter = Splitter(ensemble.kinetics, self.paths.metabolites)
        self.reversals = Reversals(self.splitter, self.paths.metabolites)
        self.blocks: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.suspects = np.array([not reaction.is_fixed for reaction in self.model.reactions])
        self.open_rates: list[np.ndarray] = []
        self.measured: list[Curves] = []
        self.windows: list[Windows] = []
        self.outcomes: dict[str, np.ndarray] = {}

    def add(self, study: Study, course: SmoothedCourse, times: np.ndarray, targets: list[Terms]) -> None:
        if not len(times):
            return
        ensemble, condition = self.paths.ensemble, course.condition
        chosen = self.rng.permutation(study.options.draws)[: ensemble.size]
        comparison = Comparison(self.paths, self.splitter.factors, course, chosen)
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
        if found := comparison.misfit(compared, x, levels):
            self.windows.append(Windows(found[0]))
            self.measured.append(found[1])

    def _rate_table(
        self, condition: str, times: np.ndarray, rates: np.ndarray, wanted: list[Terms], **label: str
    ) -> pd.DataFrame:
        """The summary of some sums of `rates[reaction, time, draw]`."""
        index = self.model.reaction_index
        sums = [sum(factor * rates[index[name]] for name, factor in terms.items()) for terms in wanted]
        names = pd.DataFrame({"reaction": list(map(net_name, wanted))}, dtype=str).assign(**label)
        return labelled(at_times(condition, times, names), np.reshape(sums, (-1, rates.shape[2])))

    def blame(self) -> Blame:
        if not self.measured:
            return Blame(*np.zeros((2, len(self.suspects))))
        paths = self.paths
        return blame(
            Problem(paths.run.model, paths.run.data).model,
            paths.ensemble,
            paths.metabolites,
            self.measured,
            paths.seed,
            self.workers,
        )

    def disagreements(self, blamed: Blame) -> pd.DataFrame:
        names = list(self.model.reaction_index)
        known = np.array([reaction.rate is not None for reaction in self.model.reactions])
        rows = [
            (fault, names[best], ", ".join(names[j] for j in rivals), *rest)
            for fault, (best, *rivals), *rest in disagreements(self.windows, self.suspects, known, blamed)
        ]
        return pd.DataFrame(rows, columns=list(FAULT_COLUMNS)).astype(FAULT_COLUMNS)

    def misfits(self, blamed: Blame) -> pd.DataFrame:
        """The worst window of each reaction taken alone, whether or not it is beyond chance."""
        rows, names = [], list(self.model.reaction_index)
        for part in self.windows:
            scores = part.scores([])
            for j in np.flatnonzero(self.suspects):
                start, end = part.times[list(part.spans[scores[:, j].argmax()])]
                rows.append(
                    (names[j], part.condition, start, end, scores[:, j].max().round(6), blamed.scores[j])
                )
        table = pd.DataFrame(rows, columns=list(MISFIT_COLUMNS)).astype(MISFIT_COLUMNS)
        return table.sort_values("score", ascending=False, kind="stable").drop_duplicates(
            "reaction", ignore_index=True
        )

    def notices(self, data: Measurements) -> list[str]:
        followed, checked = list(self.outcomes), {part.condition for part in self.windows}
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
