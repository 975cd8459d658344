"""Data sets whose true interactions are known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from benchmarks.truths.pathways import MEASURED

from enzemble.analysis.structure.interactions import Interaction, candidates_for
from enzemble.analysis.structure.screening import linearised
from enzemble.formats.candidates import EFFECTS, Selection
from enzemble.formats.sources import load_table
from enzemble.model.measurements import Measurements
from enzemble.model.model import Metabolite, Model
from enzemble.model.roles import is_input
from enzemble.posterior.likelihood import posterior_of
from enzemble.posterior.problem import Problem
from enzemble.posterior.residuals import predictions
from enzemble.runs.draws import coordinate_draws

INFLUENTIAL = 40.0  # chi-square of an effect that no change of the other parameters absorbs, to first order
HELD = "held"
TRIES = 4  # draws of one interaction, before another is taken


class Case(NamedTuple):
    """`model` lacks the `missing` interactions of whatever made the `data`."""

    model: Model
    data: Measurements
    missing: tuple = ()


def exact_data(truth):
    return load_table(truth.measured(truth.training_conditions, MEASURED[truth.name]), truth.model)


def own_interactions(model):
    """Those whose effector varies."""
    return [
        Interaction(reaction.id, name, effect)
        for reaction in model.reactions
        for effect in EFFECTS
        for name in getattr(reaction, f"{effect}s")
        if name in model.balanced
    ]


def without(model, *interactions):
    reactions = list(model.reactions)
    for reaction, metabolite, effect in interactions:
        old = reactions[index := model.reaction_index[reaction]]
        kept = tuple(name for name in getattr(old, f"{effect}s") if name != metabolite)
        reactions[index] = replace(old, **{f"{effect}s": kept})
    return replace(model, reactions=tuple(reactions))


class Cases:
    """Simulates draws of `run`, the complete model's fit to the published one, and adds noise."""

    def __init__(self, truth, run):
        self.truth, self.model, self.exact = truth, truth.model, run.data
        self.is_result = ~is_input(self.exact.rows, self.model)
        self.draws = coordinate_draws(run)

    def complete(self, number):
        """Even numbers are the published model itself, which is outside our family."""
        rng, values = np.random.default_rng([0, number]), self.exact.rows["value"][self.is_result].to_numpy()
        if number % 2:
            values = self._simulated(self.model, self.draws, rng)[3][:, number]
        return Case(self.model, self._noisy(values, rng))

    def removed(self, number):
        return self._lacking(own_interactions(self.model), np.random.default_rng([2, number]))

    def planted(self, number):
        return self._lacking(
            candidates_for(self.model, self.exact, [Selection("")]), np.random.default_rng([3, number])
        )

    def _lacking(self, pool, rng):
        for missing in [pool[i] for i in rng.permutation(len(pool))]:
            lacking = without(self.model, missing)
            if (values := self._influential(lacking, missing, rng)) is not None:
                return Case(lacking, self._noisy(values, rng), (missing,))
        raise ValueError("no interaction is influential")

    def _influential(self, lacking, missing, rng):
        """The effect is the difference from the same draw with a constant metabolite as the effector."""
        chosen = rng.permutation(len(next(iter(self.draws.values()))))[:64]
        draws = {label: row[chosen] for label, row in self.draws.items()}
        whole, _, values, predicted = self._simulated(missing.added_to(lacking), draws, rng)
        draws = dict(zip(whole.labels, values, strict=True))
        name = f"{missing.effect} {missing.reaction} "
        draws[name + HELD] = draws[name + missing.metabolite]
        still = replace(lacking, metabolites=(*lacking.metabolites, Metabolite(HELD, balanced=False)))
        held, likelihood, others, plain = self._simulated(
            missing._replace(metabolite=HELD).added_to(still), draws, rng
        )
        # In the larger of the two errors, so that a fall to nothing and a rise from it count alike.
        effects = (predicted - plain) / self._errors(np.maximum(np.abs(predicted), np.abs(plain)))
        is_stable = whole.stability(values, None)[0]
        for i in np.flatnonzero(is_stable & ((effects**2).sum(axis=0) > 2 * INFLUENTIAL))[:TRIES]:
            jacobian = linearised(held, likelihood, held.position(others[:, [i]]))[1]
            if (
                effects[:, i] @ np.linalg.solve(np.eye(len(jacobian)) + jacobian @ jacobian.T, effects[:, i])
                > INFLUENTIAL
            ):
                return predicted[:, i]
        return None

    def _simulated(self, model, draws, rng):
        """What `draws` lack comes from the prior."""
        posterior, likelihood = posterior_of(Problem(model, self.exact), discrepancy=True)
        size = len(next(iter(draws.values())))
        values = np.array([draws.get(label, rng.standard_normal(size)) for label in posterior.labels])
        return posterior, likelihood, values, predictions(posterior, likelihood, values)[1]

    def _errors(self, values):
        is_flux = self.exact.rows["kind"][self.is_result].to_numpy() == "flux"
        return (0.05 * np.abs(values).T + self.truth.floor * is_flux).T

    def _noisy(self, values, rng):
        rows, errors = self.exact.rows.copy(), self._errors(values)
        rows.loc[self.is_result, ["value", "sd"]] = np.c_[rng.normal(values, errors), errors]
        return replace(self.exact, rows=rows)
