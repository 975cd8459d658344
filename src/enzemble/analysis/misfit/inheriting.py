"""A simulator whose concentrations carry a fit's misfit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from enzemble.analysis.misfit.courses import KINDS, Bend
from enzemble.analysis.misfit.learned import Misfit
from enzemble.analysis.misfit.totals import conserving, totals_of
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot
from enzemble.model.declarations import BIOMASS
from enzemble.simulate.collapse import Forecaster
from enzemble.simulate.conditions import Condition, Experiment
from enzemble.simulate.rosenbrock import PRECISE, Method
from enzemble.simulate.simulator import Solution


class _Course(NamedTuple):
    moments: slice
    bends: list[tuple[int, int, Bend]]  # each with its species and its normal
    totals: np.ndarray  # [total, species], which the correction leaves as they are
    free: np.ndarray  # [time, species, 1], the share of its correction that each takes


class Inheriting(Forecaster):
    """It has further normals for the `misfit`. A course that is given `as_read` need not keep its totals."""

    def __init__(
        self,
        kinetics: Kinetics,
        experiments: Sequence[Experiment],
        outputs: Sequence[Slot],
        misfit: Misfit | None,
        method: Method = PRECISE,
        as_read: bool = False,
    ) -> None:
        model, species = kinetics.model, list[str]()
        as_read = as_read or bool(misfit and misfit.totals_drift)
        if misfit and misfit.courses.names and not all(own.is_steady for own in experiments):
            species = list(dict.fromkeys([*misfit.courses.names, *(() if as_read else model.balanced)]))
        levels = [Slot(BIOMASS if name == BIOMASS else "concentration", name, False) for name in species]
        solved = [*outputs, *(own for own in levels if own not in outputs)]
        super().__init__(kinetics, experiments, solved, method)
        self.outputs, self._misfit, self._levels = outputs, misfit, [solved.index(own) for own in levels]
        self._bent = [
            (i, species.index(name))
            for i, (kind, name, _) in enumerate(outputs)
            if kind in KINDS and name in species
        ]
        self._own, row = len(self.labels), dict[str, int]()

        def normal(condition: Condition, name: str) -> int:
            return row.setdefault(f"misfit {condition.name} {name}", self._own + len(row))

        self._steady: list[tuple[int, int, int, float, float]] = []  # moment, output, normal, mean and sd
        self._courses: list[_Course] = []
        for moment, own in zip(self.firsts, experiments, strict=True):
            if misfit and own.is_steady:
                found = misfit.steady.inherited(own.condition)
                for i, (kind, name, _) in enumerate(outputs):
                    if kind == "concentration" and name in found:
                        self._steady.append((moment, i, normal(own.condition, name), *found[name]))
            elif misfit and self._bent:
                bends = [
                    (species.index(name), normal(own.condition, name), bend)
                    for name, bend in misfit.courses.inherited(own.condition, own.times).items()
                ]
                totals = (
                    np.zeros((0, len(species))) if as_read else totals_of(model, [own.condition], species)
                )
                moments = slice(moment, moment + len(own.times))
                self._courses.append(_Course(moments, bends, totals, _free(own, species)))
        self.labels = [*self.labels, *row]

    def notices(self) -> Iterator[str]:
        if misfit := self._misfit:
            for is_used, share, kin in (
                (self._steady, misfit.steady.share, "cells with like enzyme levels"),
                (self._courses, misfit.courses.share, "courses with like inputs"),
            ):
                if is_used:
                    yield (
                        f"Of what the fit misses in the concentrations, {share:.0%} is alike in {kin}. "
                        "These predictions are corrected for it."
                    )
            if self._courses and misfit.totals_drift:
                yield (
                    "A total that the model conserves drifts in the fitted readings, so a side reaction may be "
                    "missing. These predictions follow the readings."
                )

    def solve(
        self,
        values: np.ndarray,
        normals: np.ndarray,
        wanted: np.ndarray | None = None,
        near: np.ndarray | None = None,
    ) -> Solution:
        solution = super().solve(values, normals[: self._own], wanted, near)
        for moment, output, normal, mean, sd in self._steady:
            solution.outputs[moment, output] *= np.exp(mean + sd * normals[normal])
        for moments, bends, totals, free in self._courses:
            outputs = solution.outputs[moments]
            levels = np.maximum(np.nan_to_num(outputs[:, self._levels]), 0.0)
            folds = np.ones_like(levels)
            for species, normal, bend in bends:
                folds[:, species] = bend.fold(levels[:, species], normals[normal])
            folds = 1 + free * (folds - 1)
            if len(totals):
                folds = conserving(folds, levels, totals, free)
            for output, species in self._bent:
                outputs[:, output] *= folds[:, species]
        return solution._replace(outputs=solution.outputs[:, : len(self.outputs)])


def _free(experiment: Experiment, species: Sequence[str]) -> np.ndarray:
    """`[time, species, 1]`: the share of the course since a species was last set, or 0 while it is held."""
    times, free = experiment.times, np.ones((len(experiment.times), len(species), 1))
    for (kind, name, _), _, _, time, _ in experiment.condition.settings:
        if time > 0 and kind in ("initial", "concentration") and name in species:
            later, own = times >= time, free[:, species.index(name), 0]
            own[later] = np.minimum(own[later], (1 - time / times[later]) * (kind == "initial"))
    return free
