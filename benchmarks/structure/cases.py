"""Data sets whose true interactions are known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from benchmarks.large.hidden import NOISE, hidden_experiments
from benchmarks.truths.generated import generated_network
from benchmarks.truths.pathways import MEASURED

import enzemble
from enzemble.analysis.structure.interactions import Interaction, candidates_for
from enzemble.analysis.structure.screening import linearised
from enzemble.formats.candidates import EFFECTS, Selection
from enzemble.formats.sources import load_table
from enzemble.kinetics.discrepancy import ligands_of
from enzemble.model.measurements import Measurements
from enzemble.model.model import Metabolite, Model
from enzemble.model.roles import is_input
from enzemble.posterior.likelihood import posterior_of
from enzemble.posterior.prior import viable_draws
from enzemble.posterior.problem import Problem
from enzemble.posterior.residuals import predictions
from enzemble.runs.draws import coordinate_draws
from enzemble.runs.results import silent
from enzemble.sampling.workers import workers_for

INFLUENTIAL = 40.0  # chi-square of an effect that no change of the other parameters absorbs, to first order
# The same for a generated network. With 40, the true model of a large one may gain no evidence.
PLAIN = 200.0
HELD = "held"
UNBOUND = -6.0  # the normal of an effector that has no effect
TRIES = 4  # draws of one interaction, before another is taken


class Case(NamedTuple):
    """`model` lacks the `missing` interactions of whatever made the `data`."""

    model: Model
    data: Measurements
    missing: tuple = ()


def exact_data(truth):
    return load_table(truth.measured(truth.training_conditions, MEASURED[truth.name]), truth.model)


def noisy_data(truth, seed):
    """Fluxes and concentrations in the training conditions."""
    table = truth.measured(truth.training_conditions, ("flux", "concentration"))
    table["value"] += table["sd"].fillna(0.0) * np.random.default_rng(seed).standard_normal(len(table))
    return load_table(table, truth.model)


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


def generated(reactions, seed, missing, conditions=8):
    """A network with six effectors planted, whose truth is the first draw of its prior in which two are influential.

    The model lacks that many of the two. All fluxes and concentrations are measured, and none of the latter ranges
    more than tenfold over the conditions.
    """
    model, rng = generated_network(reactions, seed), np.random.default_rng(seed)
    for site in rng.permutation(np.array([r for r in model.reactions if r.has_states], object))[:6]:
        effector = rng.choice([name for name in model.balanced if name not in ligands_of(site)])
        model = enzemble.change_model(model, reactions={site.id: {"subunits": int(rng.choice([2, 4]))}})
        model = Interaction(site.id, str(effector), str(rng.choice(EFFECTS))).added_to(model)
    table = hidden_experiments(model, seed, conditions, 1, reactions, reactions).training
    data, pool = load_table(table, model), own_interactions(model)
    posterior, likelihood = posterior_of(Problem(model, data), discrepancy=True)
    with workers_for(1) as workers:
        drawn = viable_draws(posterior, 512, 1, seed, workers, silent).kept.position
    rows = [posterior.labels.index(f"{own.effect} {own.reaction} {own.metabolite}") for own in pool]
    for position in drawn.T[:, :, None]:
        values = posterior.values(position).repeat(1 + len(pool), axis=1)
        values[rows, 1 + np.arange(len(pool))] = UNBOUND
        predicted, stated = predictions(posterior, likelihood, values)[1:]
        if (
            np.ptp(np.log(predicted[:, 0].reshape(conditions, -1)[:, -len(model.balanced) :]), axis=0)
            > np.log(10)
        ).any():
            continue
        errors = NOISE * np.abs(predicted).max(axis=1, keepdims=True)
        effects = (predicted[:, 1:] - predicted[:, :1]) / errors
        if not np.isfinite(effects).all() or np.sort((effects**2).sum(axis=0))[-2] < PLAIN:
            continue
        _, jacobian, stated = linearised(posterior, likelihood, position)
        first = posterior.dimension - len(posterior.normals)
        others = [i for i, label in enumerate(posterior.normals, first) if not label.startswith(EFFECTS)]
        sizes = _unabsorbed(effects, jacobian[:, others] * stated / errors)
        if np.sort(sizes)[-2] > PLAIN:
            lacking, errors = [pool[i] for i in np.argsort(-sizes)[:missing]], NOISE * np.abs(predicted[:, 0])
            noisy = np.c_[rng.normal(predicted[:, 0], errors), errors]
            data.rows.loc[~is_input(data.rows, model), ["value", "sd"]] = noisy
            return Case(without(model, *lacking), data, tuple(lacking))
    raise ValueError("no two interactions are influential")


def _unabsorbed(effects, jacobian):
    return (effects * np.linalg.solve(np.eye(len(jacobian)) + jacobian @ jacobian.T, effects)).sum(axis=0)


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
            _, jacobian, errors = linearised(held, likelihood, held.position(others[:, [i]]))
            if _unabsorbed(effects[:, i], jacobian * errors / likelihood.noise.scale) > INFLUENTIAL:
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
