"""Conditions that have not been tried: how they are written as rows, and what an ensemble expects of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.forecast import fitted_normals
from enzemble.analysis.misfit.inheriting import Inheriting
from enzemble.analysis.misfit.learned import Misfit
from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.formats.names import Names
from enzemble.kinetics.state import Slot
from enzemble.model.declarations import BIOMASS
from enzemble.model.measurements import COLUMNS, REFERENCE, Measurements, measurement_rows
from enzemble.model.model import Model
from enzemble.model.roles import ENZYME_KINDS, EnzymeLevels, as_planned, is_input
from enzemble.posterior.problem import Problem
from enzemble.runs.results import Results
from enzemble.sampling.workers import Workers
from enzemble.simulate.conditions import STEADY, Condition, Experiment
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE

METHOD = PRECISE._replace(tolerance=1e-4, limit=5_000)  # plans differ by far more than this


class Lever(NamedTuple):
    """An input that can be multiplied: the `kind` and `name` of its rows."""

    kind: str
    name: str


Folds = Mapping[Lever, float]


def enzyme_levers(model: Model) -> list[Lever]:
    """Every enzyme, and the flux of every `fixed` reaction. Growth is no enzyme."""
    return list(
        dict.fromkeys(
            Lever("flux", reaction.id) if reaction.is_fixed else Lever("enzyme", reaction.enzyme)
            for reaction in model.reactions
            if reaction is not model.growth
        )
    )


def described(folds: Folds) -> str:
    forms = {"initial": "initial {}", "concentration": "[{}]"}
    return ", ".join(
        f"{forms.get(kind, '{}').format(name)} x{fold:g}" for (kind, name), fold in folds.items()
    )


def multiplied(base: pd.DataFrame, changes: Mapping[str, Folds]) -> pd.DataFrame:
    """The rows of one condition, `base`, once for each of `changes` and with its folds applied."""
    records = list(base[list(COLUMNS)].itertuples(index=False))
    return measurement_rows(
        [row for name, folds in changes.items() for row in _multiplied(records, name, folds)]
    )


def _multiplied(records: list[Any], condition: str, folds: Folds) -> Iterator[tuple[Any, ...]]:
    at_reference = dict(folds)
    for _, time, kind, name, value, sd, relative, place in records:
        lever = Lever("enzyme" if kind in ENZYME_KINDS else kind, name)
        at_reference.pop(lever, None)
        fold = folds.get(lever, 1.0)
        yield condition, time, kind, name, value * fold, sd * fold, relative, place
    for lever, fold in at_reference.items():
        yield condition, nan, *lever, fold, nan, True, f"{condition}: {lever.name}"


def inputs_of(table: Measurements, problem: Problem) -> pd.DataFrame:
    """The rows that set something, with every enzyme's level as a multiple of the reference's."""
    rows, is_reference = as_planned(table.rows, problem.model), table.rows["condition"] == REFERENCE
    levels = EnzymeLevels(rows[is_reference]).under(problem.enzyme_levels)
    if (rows := rows[is_input(rows, problem.model) & ~is_reference].copy()).empty:
        raise InputError.at(table.source, "no row sets an input", "Give enzyme levels or other inputs")
    amounts = rows[rows["kind"].isin(ENZYME_KINDS) & ~rows["relative"]]
    for key, own in amounts.groupby(["condition", "kind", "name"]):
        rows.loc[own.index, ["value", "sd"]] /= (levels(*key) or (1.0,))[0]
    rows.loc[amounts.index, "relative"] = True
    return rows


def base_rows(problem: Problem, base: str | Measurements | None) -> pd.DataFrame:
    """The inputs that changes start from, taken as exact: a fitted condition's by name, or a table's."""
    if base is None or base == REFERENCE:
        return measurement_rows([])
    if isinstance(base, str):
        rows = problem.rows
        own = rows[rows["condition"].isin((base, REFERENCE))]
        is_measured = (own["time"] < 0) | (
            own["kind"].isin(ENZYME_KINDS) & own["time"].notna() & (own["sd"] != 0)
        )
        if is_measured[own["condition"] == base].any():
            fault = f"{base} has its own start or enzyme courses, which were fitted and not set"
            raise InputError.at("base", fault, "Give a table of its inputs")
        base = Measurements(own, problem.source)
    if (rows := inputs_of(base, problem))["condition"].nunique() > 1:
        raise InputError.at(
            base.source, f"has the conditions {listing(rows['condition'])}", "Keep the rows of just one"
        )
    # A starting amount with no sd is nominal, and keeps its learned error.
    return rows.assign(sd=0 * rows["sd"].where(rows["kind"] == "initial"))


def find_output(model: Model, option: str, written: str) -> Slot:
    """A reaction's flux or a balanced metabolite's concentration. `[name]` can only be the latter."""
    if model.growth and written.lower() == "growth" and not Names(model.reaction_index).find(written):
        written = model.growth.id
    fluxes = [] if written.startswith("[") else [r.id for r in model.reactions if not r.is_fixed]
    bare = written.removeprefix("[").removesuffix("]") if written.startswith("[") else written
    outputs = {
        "flux": fluxes,
        "concentration": [*model.balanced, *model.medium],
        "observable": [item.id for item in model.observables],
        BIOMASS: [BIOMASS] * bool(model.medium),
    }
    found = [Slot(kind, name, False) for kind, names in outputs.items() if (name := Names(names).find(bare))]
    if found:
        return min(found, key=lambda slot: slot.name != bare)
    held = [r.id for r in model.reactions if r.is_fixed] + [m.id for m in model.metabolites if not m.balanced]
    if Names(held).find(bare):
        raise InputError.at(
            option,
            f"{bare} is an input, which no enzyme changes",
            "Name a flux that is not fixed, or a balanced metabolite",
        )
    choices = [name for names in outputs.values() for name in names]
    remedy = did_you_mean(bare, choices, f"Choose from {listing(choices)}")
    what = "flux or balanced concentration" if fluxes else "balanced concentration"
    raise InputError.at(option, f"{shown(bare)} is no {what} of the model", remedy)


class Expected(NamedTuple):
    """`values[condition, time, output, draw]` is NaN throughout where `solved[condition, draw]` is false."""

    values: np.ndarray
    solved: np.ndarray
    dies: np.ndarray


@dataclass(frozen=True, eq=False)
class Bench:
    """Tries conditions on a run's draws: their steady states, or their courses at `times`.

    If `paired`, chance treats every condition of a draw alike, so that they differ by their inputs alone.
    """

    results: Results
    ensemble: Ensemble
    problem: Problem
    misfit: Misfit | None
    times: Sequence[float] | None
    seed: int
    workers: Workers
    paired: bool = False

    def expect(self, rows: pd.DataFrame, outputs: Sequence[Slot]) -> Expected:
        ensemble, times = self.ensemble, np.array(self.times or [STEADY], float)
        conditions = self.problem.planned(rows) if len(rows) else [Condition("unchanged")]
        experiments = [Experiment(replace(own, name="") if self.paired else own, times) for own in conditions]
        simulator = Inheriting(ensemble.kinetics, experiments, outputs, self.misfit, METHOD)
        normals = ensemble.normals(simulator.labels, self.seed, fitted_normals(self.results, simulator))
        values, outcomes = ensemble.simulate(simulator, normals, self.workers)
        values = values.reshape(len(experiments), len(times), *values.shape[1:])
        solved = outcomes == Outcome.SOLVED
        np.copyto(values, nan, where=~solved[:, None, None])
        return Expected(values, solved, outcomes == Outcome.DIES)

    def first(self, draws: int) -> "Bench":
        return replace(self, ensemble=Ensemble(self.ensemble.kinetics, self.ensemble.values[:, :draws]))

    def enzyme_levels(self) -> dict[tuple[str, str], float]:
        """The reference's, where the run's data give them."""
        return {key: level for key, (level, _) in self.problem.enzyme_levels.typical.items()}

    def as_input_table(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` as `predict` reads them, in the model's units wherever the reference is known exactly.

        An enzyme's value is a multiple of the reference's, and its `amount` is in the unit of the run's data.
        """
        kinetics, rows = self.ensemble.kinetics, rows.reset_index(drop=True)
        for i, row in enumerate(rows.itertuples()):
            if not row.relative or row.kind in (*ENZYME_KINDS, "pool"):
                continue
            is_flux = row.kind == "flux"
            reference = (kinetics.flux if is_flux else kinetics.concentration)[row.name]
            is_known = is_flux or row.name in kinetics.reference.known
            if is_known and isinstance(reference, float):
                rows.loc[i, ["value", "sd"]] = [float(f"{x * reference:.10g}") for x in (row.value, row.sd)]
                rows.loc[i, "relative"] = False
        levels = self.enzyme_levels()
        is_plain = rows["kind"].isin(("pool",) if levels else (*ENZYME_KINDS, "pool"))
        needed = {
            "time": rows["time"].notna().any(),
            "sd": rows["sd"].notna().any(),
            "relative": (rows["relative"] & ~is_plain).any(),
            "place": False,
        }
        table = rows[[column for column in COLUMNS if needed.get(column, True)]]
        if not levels:
            return table
        units = [levels.get(key, nan) for key in zip(rows["kind"], rows["name"], strict=True)]
        return table.assign(amount=rows["value"] * units)


def bench_for(
    results: Results, times: Sequence[float] | None, draws: int | None, seed: int, workers: Workers
) -> Bench:
    ensemble, problem = Ensemble.of(results, draws=draws), Problem(results.model, results.data)
    return Bench(
        results, ensemble, problem, Misfit.of(results, problem, ensemble.kinetics), times, seed, workers
    )
