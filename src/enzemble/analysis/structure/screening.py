"""Every candidate's Bayes factor by the score test, about draws of the model that lacks them.

The basis is a·u + b·u² in an enzyme's log rate, with u = (x - 1) / (x + 1) for one metabolite. The prior of (a, b)
is that of the curves that an MWC effector can give.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from enzemble.analysis.score_test import LinearFit, Score
from enzemble.analysis.structure.evidence import FittedStructure, Sampler
from enzemble.analysis.structure.interactions import Interaction
from enzemble.kinetics.adaptation import EXTENT
from enzemble.kinetics.allostery import Allostery
from enzemble.kinetics.discrepancy import REACH, SIZE
from enzemble.kinetics.laws import active_sites
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.variant import Perturbation, coefficient_labels
from enzemble.lanes.graph import log, total
from enzemble.lanes.program import Program
from enzemble.model.model import Reaction
from enzemble.posterior.likelihood import Likelihood, posterior_of
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.runs.draws import stacked

DRAWS = 32
PAIRS_AT_ONCE = 400  # each fills an entry of a sparse Jacobian
NUDGE = 1e-3
SHAPES = 3000
ROUGHNESS = 0.3  # of b, over a: two terms only approximate an effector's curve
FREE_ENZYME = 0.25  # a typical share


def screen(
    fitted: FittedStructure,
    candidates: Sequence[Interaction],
    sampler: Sampler,
    progress: Callable[[float], None],
) -> np.ndarray:
    """`[candidate, draw]`: the log Bayes factor against the `fitted` model."""
    model, scores = fitted.model, dict[Perturbation, Score]()
    sites = {site[0].id: site for site in active_sites(model)}
    terms = {own: own.perturbation(sites[own.reaction]) for own in candidates}
    pairs = sorted(set(terms.values()))
    for first in range(0, len(pairs), PAIRS_AT_ONCE):
        progress(first / len(pairs))
        test = _Linearisation(
            fitted, some := tuple(pairs[first : first + PAIRS_AT_ONCE]), sampler.discrepancy
        )
        found = sampler.workers.map(_Linearisation.score, test, range(DRAWS))
        by_pair = (np.stack(part, axis=1) for part in zip(*found, strict=True))
        scores |= zip(some, map(Score, *by_pair), strict=True)
    return np.array(
        [
            scores[terms[own]].log_bayes_factor(
                _shapes(own.effect, max(r.subunits for r in sites[own.reaction]), model.tense_activity)
            )
            for own in candidates
        ]
    )


class _Linearisation:
    """The null has no discrepancy in a perturbation's own metabolite and reactions, since that would imitate it."""

    def __init__(self, fitted: FittedStructure, terms: tuple[Perturbation, ...], discrepancy: bool) -> None:
        variant, problem = fitted.variant._replace(perturbations=terms), Problem(fitted.model, fitted.data)
        adapts = EXTENT in fitted.draws  # a fit that has ruled adaptation out has dropped it
        self.posterior, self.likelihood = posterior, _ = posterior_of(problem, discrepancy, variant, adapts)
        added, kinetics = [label for term in terms for label in term.labels], posterior.kinetics
        zero = 0 * next(iter(fitted.draws.values()))
        values = stacked(fitted.draws | dict.fromkeys(added, zero), posterior.labels)
        self.position = position = posterior.position(values)

        # `[term, basis]`: the rows of a and b, then of their imitators. One past the last stands for none.
        row = {label: posterior.polytope.dimension + i for i, label in enumerate(posterior.normals)}
        self.basis = np.full((len(terms), 2 + 2 * max(len(term.reactions) for term in terms)), len(position))
        for rows, (reactions, name) in zip(self.basis, terms, strict=True):
            labels = Perturbation(reactions, name).labels
            labels += [label for r in reactions for label in coefficient_labels("discrepancy", r, name)]
            rows[: len(labels)] = [row.get(label, len(position)) for label in labels]
        weights = kinetics.discrepancy.weights if kinetics.discrepancy else {}
        imitated = [
            total(weights.get(r, {}).get(name, (0.0, 0.0))[power] for r in reactions) / len(reactions)
            for reactions, name in terms
            for power in (0, 1)
        ]
        self.imitated = kinetics.evaluate(imitated, values[: len(kinetics.parameters.labels), :DRAWS])

        # The discrepancy's size and reach act on every imitator, so to first order they would be imitators too.
        self.free = np.setdiff1d(range(len(position)), [row[n] for n in (*added, SIZE, REACH) if n in row])
        precision, gradients = _normal_prior(posterior, position)
        self.root = np.linalg.inv(np.linalg.cholesky(precision[np.ix_(self.free, self.free)])).T
        self.to_mean = self.root.T @ gradients[self.free]

    def score(self, draw: int) -> Score:
        residuals, jacobian = linearised(self.posterior, self.likelihood, self.position[:, [draw]])
        nuisance = jacobian[:, self.free] @ self.root
        fit = LinearFit.of_jacobian(residuals - nuisance @ self.to_mean[:, draw], nuisance)
        gradient, information = fit.score(np.pad(jacobian, ((0, 0), (0, 1)))[:, self.basis].swapaxes(0, 1))
        # To the null: the imitators' effect is taken out, and they no longer go back to their prior's mean.
        held = np.r_[self.position[:, draw], 0.0][self.basis[:, 2:]]
        shift = np.hstack([self.imitated[:, draw].reshape(-1, 2), -held])
        return Score(gradient + (information @ shift[..., None])[..., 0], information).holding(2)


def _normal_prior(posterior: Posterior, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The prior's precision, and the gradients of its log density at the first draws.

    A flat range counts by its spread, and measured constants by the mean square of their gradient.
    """
    own = np.r_[posterior.polytope.precision, np.ones(len(posterior.normals))]
    some = np.ascontiguousarray(position[:, : 4 * DRAWS])
    found = posterior.evaluate(some)[0]
    by_constants = np.nan_to_num(
        posterior.evaluate_with_gradient(some, found.state, np.isfinite(found.untempered), 0.0)[1]
    )
    diagonal = np.where(own > 0, own, 1 / (position.var(axis=1) + 1e-12))
    return np.diag(diagonal) + by_constants @ by_constants.T / some.shape[1], by_constants - own[
        :, None
    ] * some


def linearised(posterior: Posterior, likelihood: Likelihood, position: np.ndarray) -> tuple[np.ndarray, ...]:
    """At one draw: the residuals, and the predictions' Jacobian `[reading, coordinate]`, in units of the errors."""
    values = posterior.values(position + NUDGE * np.eye(len(position), len(position) + 1, 1))
    (shared, own), everyone = posterior.split(values, likelihood), np.ones(values.shape[1], bool)
    near = likelihood.evaluate(shared[:, :1], own[:, :1], everyone[:1]).state.repeat(len(everyone), axis=1)
    errors = likelihood.predict(shared[:, :1], own[:, :1])[1] * likelihood.noise.widening
    predicted = likelihood.evaluate(shared, own, everyone, near).predicted / errors
    residuals = likelihood.readings.value / errors[:, 0] - predicted[:, 0]
    return np.nan_to_num(residuals), np.nan_to_num((predicted[:, 1:] - predicted[:, :1]) / NUDGE)


@cache
def _shapes(effect: str, subunits: int, tense_activity: bool) -> np.ndarray:
    """`[2, shape]`: a and b for draws of an effector's prior, fitted over a threefold change each way."""
    parameters, changes = Parameters(), np.linspace(-0.5, 0.5, 9)
    reaction = Reaction("", (), (), "", subunits=subunits, **{f"{effect}s": ("x",)})  # type: ignore[arg-type]
    allostery = Allostery([reaction], tense_activity, parameters)
    logs = [log(allostery.activity({"x": (1 + u) / (1 - u)}, FREE_ENZYME)) for u in changes.tolist()]
    normals = np.random.default_rng(0).standard_normal((1 + len(parameters.nodes), SHAPES))
    curves = Program(logs, parameters.nodes)(normals[1:])
    a, b = np.linalg.lstsq(np.column_stack([changes, changes**2]), curves - curves[len(changes) // 2])[0]
    # Past a, b would reverse the effect at one end.
    return np.array([a, np.clip(b + ROUGHNESS * a * normals[0], -np.abs(a), np.abs(a))])
