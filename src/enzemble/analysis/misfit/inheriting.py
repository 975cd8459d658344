"""A simulator whose concentrations carry a fit's misfit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from enzemble.analysis.misfit.courses import KINDS, Bend
from enzemble.analysis.misfit.learned import Misfit
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot
from enzemble.model.declarations import BIOMASS
from enzemble.model.model import Model
from enzemble.simulate.collapse import Forecaster
from enzemble.simulate.conditions import Condition, Experiment
from enzemble.simulate.rosenbrock import PRECISE, Method
from enzemble.simulate.simulator import Solution


class _Course(NamedTuple):
    moments: slice
    bends: list[tuple[int, int, Bend]]  # each with its species and its normal
    totals: np.ndarray  # [total, species], which the correction leaves as they are


class Inheriting(Forecaster):
    """It has further normals for the `misfit`. A course keeps its conserved totals, unless it is given `as_read`."""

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
                totals = np.zeros((0, len(species))) if as_read else _totals(model, own.condition, species)
                self._courses.append(_Course(slice(moment, moment + len(own.times)), bends, totals))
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
        for moments, bends, totals in self._courses:
            outputs = solution.outputs[moments]
            levels = np.maximum(np.nan_to_num(outputs[:, self._levels]), 0.0)
            folds = np.ones_like(levels)
            for species, normal, bend in bends:
                folds[:, species] = bend.fold(levels[:, species], normals[normal])
            if len(totals):
                folds = _conserving(folds, levels, totals)
            for output, species in self._bent:
                outputs[:, output] *= folds[:, species]
        return solution._replace(outputs=solution.outputs[:, : len(self.outputs)])


def _totals(model: Model, condition: Condition, species: Sequence[str]) -> np.ndarray:
    """A basis of the sums of concentrations that no reaction changes, `[total, species]`."""
    free = tuple(name for name in model.balanced if name not in condition.clamped(model))
    basis = null_space(model.balances(free).T).T * [model.capacity(name) for name in free]
    totals = np.zeros((len(basis), len(species)))
    totals[:, [species.index(name) for name in free]] = basis
    return totals


def _conserving(folds: np.ndarray, levels: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The nearest `folds[time, species, draw]` that keep the `totals`: each species gives way by its amount."""
    weights = levels * folds
    curvature = np.einsum("as,tsd,bs->tdab", totals, weights, totals, optimize=True)
    excess = np.einsum("as,tsd->tda", totals, weights - levels)
    multipliers = np.einsum("tdab,tdb->tda", np.linalg.pinv(curvature, hermitian=True), excess)
    return folds * np.maximum(1 - np.einsum("as,tda->tsd", totals, multipliers), 0.0)
