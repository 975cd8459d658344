"""Conditions that have not been tried: how they are written as rows, and what an ensemble expects of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from enzemble.analysis.course_predict import course_draws
from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.predict import steady_draws
from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.formats.names import Names
from enzemble.model.measurements import COLUMNS, REFERENCE, Measurements, measurement_rows
from enzemble.model.model import Model
from enzemble.runs.results import Results
from enzemble.sampling.workers import Workers
from enzemble.simulate.balances import Slot
from enzemble.simulate.conditions import ENZYME_KINDS, Conditions, enzyme_references, is_input
from enzemble.simulate.experiments import Experiments
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE

METHOD = PRECISE._replace(tolerance=1e-4, limit=5_000)  # plans differ by far more than this


class Lever(NamedTuple):
    """An input that can be multiplied: the `kind` and `name` of its rows."""

    kind: str
    name: str


Folds = Mapping[Lever, float]


def enzyme_levers(model: Model) -> list[Lever]:
    """Every enzyme, and the flux of every `fixed` reaction."""
    return list(
        dict.fromkeys(
            Lever("flux", reaction.id) if reaction.is_fixed else Lever("enzyme", reaction.enzyme)
            for reaction in model.reactions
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


def inputs_of(table: Measurements, model: Model) -> pd.DataFrame:
    """The rows that set something. An enzyme's level is a multiple where the table has its reference level."""
    rows = table.rows[is_input(table.rows, model) & (table.rows["condition"] != REFERENCE)].copy()
    if rows.empty:
        raise InputError.at(table.source, "no row sets an input", "Give enzyme levels or other inputs")
    for (kind, name), (level, _) in enzyme_references(table.rows).items():
        own = (rows["kind"] == kind) & (rows["name"] == name) & ~rows["relative"]
        rows.loc[own, ["value", "sd"]] /= level
        rows.loc[own, "relative"] = True
    return rows


def base_rows(results: Results, base: str | Measurements | None) -> pd.DataFrame:
    """The inputs that changes start from, taken as exact: a fitted condition's by name, or a table's."""
    if base is None or base == REFERENCE:
        return measurement_rows([])
    if isinstance(base, str):
        assert results.data
        rows = results.data.rows
        own = rows[rows["condition"].isin((base, REFERENCE))]
        is_measured = (own["time"] < 0) | (
            own["kind"].isin(ENZYME_KINDS) & own["time"].notna() & (own["sd"] != 0)
        )
        if is_measured[own["condition"] == base].any():
            fault = f"{base} has its own start or enzyme courses, which were fitted and not set"
            raise InputError.at("base", fault, "Give a table of its inputs")
        base = Measurements(own, results.data.source)
    if (rows := inputs_of(base, results.model))["condition"].nunique() > 1:
        raise InputError.at(
            base.source, f"has the conditions {listing(rows['condition'])}", "Keep the rows of just one"
        )
    return rows.assign(sd=nan)


def find_output(model: Model, option: str, written: str) -> Slot:
    """A reaction's flux or a balanced metabolite's concentration. `[name]` can only be the latter."""
    fluxes = [] if written.startswith("[") else [r.id for r in model.reactions if not r.is_fixed]
    bare = written.removeprefix("[").removesuffix("]") if written.startswith("[") else written
    found = [
        Slot(kind, name, False)
        for kind, names in (("flux", fluxes), ("concentration", model.balanced))
        if (name := Names(names).find(bare))
    ]
    if found:
        return min(found, key=lambda slot: slot.name != bare)
    held = [r.id for r in model.reactions if r.is_fixed] + [m.id for m in model.metabolites if not m.balanced]
    if Names(held).find(bare):
        raise InputError.at(
            option,
            f"{bare} is an input, which no enzyme changes",
            "Name a flux that is not fixed, or a balanced metabolite",
        )
    choices = [*fluxes, *model.balanced]
    remedy = did_you_mean(bare, choices, f"Choose from {listing(choices)}")
    what = "flux or balanced concentration" if fluxes else "balanced concentration"
    raise InputError.at(option, f"{shown(bare)} is no {what} of the model", remedy)


class Expected(NamedTuple):
    """`values[condition, time, output, draw]` is NaN throughout where `solved[condition, draw]` is false."""

    values: np.ndarray
    solved: np.ndarray


@dataclass(frozen=True, eq=False)
class Bench:
    """Tries conditions on a run's draws: their steady states, or their courses at `times`."""

    ensemble: Ensemble
    scales: pd.DataFrame | None
    times: Sequence[float] | None
    seed: int
    workers: Workers

    def expect(self, rows: pd.DataFrame, outputs: Sequence[Slot]) -> Expected:
        kinetics = self.ensemble.kinetics
        if self.times is not None:
            options: dict[str, Any] = {"seed": self.seed, "scales": self.scales, "method": METHOD}
            _, values, outcomes = course_draws(
                self.ensemble, rows, self.times, outputs, self.workers, **options
            )
        elif not kinetics.model.steady:
            raise InputError.at(
                "run", "a closed batch has no steady state", "Give a time with --at, or for `design` --times"
            )
        elif len(timed := rows[rows["time"].notna()]):
            raise InputError.at(
                timed["place"].iloc[0],
                "an input has a time",
                "Say when the answer counts with --at, or for `design` --times",
            )
        else:
            experiments = Experiments(kinetics, Conditions.of(kinetics, rows, self.scales), outputs)
            steady, outcomes = steady_draws(self.ensemble, experiments, self.seed, self.workers)
            values = steady[:, None]
        solved = outcomes == Outcome.SOLVED
        np.copyto(values, nan, where=~solved[:, None, None])
        return Expected(values, solved)

    def enzyme_levels(self) -> dict[tuple[str, str], float]:
        """The reference's, where the run's data give them."""
        given = {} if self.scales is None else enzyme_references(self.scales)
        return {key: level for key, (level, _) in given.items()}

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
            is_known = is_flux or kinetics.space.has_concentration[kinetics.model.metabolite_index[row.name]]
            if is_known and isinstance(reference, float):
                rows.loc[i, ["value", "sd"]] = [float(f"{x * reference:.10g}") for x in (row.value, row.sd)]
                rows.loc[i, "relative"] = False
        is_plain = rows["kind"].isin((*ENZYME_KINDS, "pool")) & rows["time"].isna()
        needed = {
            "time": rows["time"].notna().any(),
            "sd": (rows["sd"] > 0).any(),
            "relative": (rows["relative"] & ~is_plain).any(),
            "place": False,
        }
        table = rows[[column for column in COLUMNS if needed.get(column, True)]]
        if not (levels := self.enzyme_levels()):
            return table
        units = [levels.get(key, nan) for key in zip(rows["kind"], rows["name"], strict=True)]
        return table.assign(amount=rows["value"] * units)


def bench_for(
    results: Results, times: Sequence[float] | None, draws: int | None, seed: int, workers: Workers
) -> Bench:
    scales = results.data.rows if results.data else None
    return Bench(Ensemble.of(results, draws=draws), scales, times, seed, workers)
