"""The path of each draw of an ensemble through a measured condition, from the state before it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from enzemble.analysis.course_fits import FOR_PLOTS
from enzemble.analysis.ensemble import Ensemble
from enzemble.kinetics.state import UNADAPTED, Slot
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.roles import ENZYME_KINDS, is_input, pooled
from enzemble.posterior.problem import Problem
from enzemble.runs.draws import coordinate_draws
from enzemble.runs.results import Results
from enzemble.simulate.balances import ABSENT
from enzemble.simulate.conditions import Experiment
from enzemble.simulate.simulator import Simulator

# A change sets off transients of every speed, so knots follow it geometrically, from this share of the time left.
EARLIEST, KNOTS_AFTER, EVEN_KNOTS = 1e-6, 60, 40
JUST_BEFORE = 1e-9


@dataclass(frozen=True, eq=False)
class Path:
    """`x[knot, metabolite, draw]` are concentrations over the reference's, and `rates` is `[reaction, knot, draw]`.

    The state `jumps` on reaching some knots, and the first from `before[metabolite, draw]`. `levels[reaction]`
    are the enzymes' before, as multiples of the reference's; NaN means as at time 0. `unadapted` are the rates with
    each enzyme as it was set. A draw whose integration fails is NaN from then on.
    """

    x: np.ndarray
    rates: np.ndarray
    unadapted: np.ndarray
    before: np.ndarray
    jumps: np.ndarray
    levels: np.ndarray
    outcomes: np.ndarray


class Paths:
    """`metabolites` are those that may change. `fitted` are the conditions that the run was fitted to."""

    def __init__(self, run: Results, ensemble: Ensemble, rows: pd.DataFrame, seed: int) -> None:
        self.run, self.ensemble, self.seed = run, ensemble, seed
        model, theirs = ensemble.kinetics.model, run.data.rows if run.data else rows.head(0)
        self.fitted = _same_conditions(rows, theirs)
        timed = rows["condition"][rows["time"].notna() & ~is_input(rows, model)]
        rows = rows[rows["condition"].isin([*timed, REFERENCE])].reset_index(drop=True)
        self.problem = Problem(run.model, Measurements(rows), Problem(run.model, run.data))
        self.rows = rows = self.problem.rows
        given = set(rows["name"][rows["kind"].isin(("concentration", "clamp"))])
        self.metabolites = [item.id for item in model.metabolites if item.balanced or item.id in given]

    def changes(self, condition: str) -> np.ndarray:
        """The times at which something is set."""
        return self.problem.conditions[condition].changes

    def is_broken(self, condition: str) -> bool:
        """Whether a balanced concentration is set after time 0."""
        balanced, settings = self.problem.model.balanced, self.problem.conditions[condition].settings
        return any(
            own.time > 0 and own.slot.kind in ("initial", "concentration") and own.slot.name in balanced
            for own in settings
        )

    def follow(
        self, condition: str, times: np.ndarray
    ) -> tuple[np.ndarray, Callable[[np.ndarray, slice], Path]]:
        """Knots that include `times`, and the path on them for a batch of the ensemble."""
        changes = self.changes(condition)
        knots, count = _knots(times, changes), len(self.metabolites)
        outputs = [Slot("concentration", name, True) for name in self.metabolites]
        reactions = self.ensemble.kinetics.model.reaction_index
        kinds = ["flux", UNADAPTED] if self.ensemble.kinetics.adaptation else ["flux"]
        outputs += [Slot(kind, name, False) for kind in kinds for name in reactions]
        experiment = Experiment(self.problem.conditions[condition], knots)
        simulator = Simulator(self.ensemble.kinetics, [experiment], outputs, FOR_PLOTS)
        fitted = coordinate_draws(self.run) if condition in self.fitted else None
        normals = self.ensemble.normals(simulator.labels, self.seed, fitted)
        before, levels = self._concentrations_before(condition), self._levels_before(condition)

        def path(values: np.ndarray, draws: slice) -> Path:
            found, outcomes, *_ = simulator.solve(values, normals[:, draws])
            x, rates = (
                np.maximum(found[:, :count], ABSENT),
                np.split(found[:, count:].swapaxes(0, 1), len(kinds)),
            )
            first = np.where(np.isnan(before[:, draws]), x[0], before[:, draws])
            return Path(x, rates[0], rates[-1], first, np.isin(knots, changes), levels, outcomes[0])

        return knots, path

    def _concentrations_before(self, condition: str) -> np.ndarray:
        """The reference's, unless the condition has its own. NaN means as at time 0."""
        kinetics, starts = self.ensemble.kinetics, self.problem.own_starts
        before = np.ones((len(self.metabolites), self.ensemble.size))
        earlier = self._earlier(condition, ("concentration",))
        for name, rows in earlier[~earlier["name"].isin(kinetics.model.balanced)].groupby("name"):
            unit = 1.0 if rows["relative"].all() else kinetics.concentration[name]
            level = pooled(rows)[0] / kinetics.evaluate([unit], self.ensemble.values)[0]
            before[self.metabolites.index(name)] = np.maximum(level, ABSENT)
        own = starts["name"][starts["condition"] == condition]
        before[np.isin(self.metabolites, own) | (not kinetics.model.steady)] = np.nan
        return before

    def _levels_before(self, condition: str) -> np.ndarray:
        """An enzyme is in multiples of its own earlier level, unless the reference has one too."""
        model, references = self.ensemble.kinetics.model, self.problem.enzyme_levels.stated
        levels: dict[str, float] = {}
        for (kind, name), rows in self._earlier(condition, ENZYME_KINDS).groupby(["kind", "name"]):
            if rows["relative"].all() or (kind, name) in references:
                unit = 1.0 if rows["relative"].all() else references[kind, name][0]
                levels.setdefault(name, pooled(rows)[0] / unit)  # the active form comes first
        return np.array([levels.get(r.enzyme, 1.0) if model.steady else np.nan for r in model.reactions])

    def _earlier(self, condition: str, kinds: tuple[str, ...]) -> pd.DataFrame:
        rows = self.rows
        return rows[(rows["condition"] == condition) & (rows["time"] < 0) & rows["kind"].isin(kinds)]


def as_multiples(data: Measurements, run: Results) -> Measurements:
    """`data`, with each relative course over the reading that the run fitted for its reference concentration."""
    rows, scales = data.rows, run.tables.get("scales")
    if scales is None:
        return data
    is_course = rows["time"].notna() | (rows["condition"] == REFERENCE)
    is_scaled = is_course & rows["relative"] & (rows["kind"] == "concentration")
    scale = rows["name"].map(scales.set_index("name")["median"]).where(is_scaled).fillna(1.0)
    notices = [
        f"The relative courses of {row.name} were divided by the ensemble's scale, {row.median:.3g}. Its "
        f"interval ({row.lower:.3g} to {row.upper:.3g}) is not part of the data's rates."
        for row in scales[scales["name"].isin(rows["name"][is_scaled])].itertuples()
    ]
    rows = rows.assign(value=rows["value"] / scale, sd=rows["sd"] / scale)
    return Measurements(rows, data.source, (*data.notices, *notices))


def _same_conditions(ours: pd.DataFrame, theirs: pd.DataFrame) -> set[str]:
    """Those whose rows are the same in both tables."""
    columns = ["condition", "time", "kind", "name", "value"]
    both = ours[columns].drop_duplicates().merge(theirs[columns], how="outer", indicator=True)
    return set(ours["condition"]) - set(both["condition"][both["_merge"] != "both"])


def _knots(times: np.ndarray, changes: np.ndarray) -> np.ndarray:
    last = times.max()
    changes = changes[changes <= last]
    shares = np.geomspace(EARLIEST, 1, max(KNOTS_AFTER * 4 // (len(changes) + 3), 8), endpoint=False)
    after = changes[:, None] + np.diff(changes, append=last)[:, None] * shares
    parts = times, changes, changes * (1 - JUST_BEFORE), after.ravel(), np.linspace(0, last, EVEN_KNOTS)
    return np.unique(np.concatenate(parts))
