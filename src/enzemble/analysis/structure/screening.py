"""Every candidate's Bayes factor by the score test, about draws of a fitted model.

The basis is a·u + b·u² in an enzyme's log rate, with u = (x - 1) / (x + 1) for one metabolite. The prior of (a, b)
is that of the curves that an MWC effector can give.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from enzemble.analysis.score_test import LinearFit, Score
from enzemble.analysis.structure.evidence import Tempered
from enzemble.analysis.structure.interactions import Interaction
from enzemble.analysis.structure.responses import NUDGE, Responses
from enzemble.kinetics.allostery import Allostery
from enzemble.kinetics.discrepancy import REACH, SIZE
from enzemble.kinetics.laws import active_sites
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.variant import coefficient_labels
from enzemble.lanes.graph import log, total
from enzemble.lanes.program import Program
from enzemble.model.model import Reaction
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.tails import POWER, scores_of, threshold_of
from enzemble.sampling.workers import Workers

DRAWS = 8
SHAPES = 2000
CHUNK = 50  # candidates whose shapes are weighed at once
# Of the errors' tails. The misses of a missing effector go together, so they are less likely to be outliers.
STRETCH = 2.0
ROUGHNESS = 0.3  # of b, over a: two terms only approximate an effector's curve
FREE_ENZYME = 0.25  # a typical share


class Estimates(NamedTuple):
    """Log Bayes factors: over the model as it stands, and against a null with no discrepancy to imitate an effector."""

    gain: float
    against_null: float


def screen(
    fitted: Tempered, candidates: Sequence[Interaction], workers: Workers
) -> dict[Interaction, Estimates]:
    """Each one's mean over some draws."""
    test = _Linearisation(fitted, candidates)
    by_pair, by_imitated = (
        Score(*(np.stack(part, axis=1) for part in zip(*scores, strict=True)))
        for scores in zip(*workers.map(_Linearisation.scores, test, range(DRAWS)), strict=True)
    )
    pairs, imitated = {own: test.pair(own) for own in candidates}, {x: i for i, x in enumerate(test.imitated)}
    gains = test.weighed(by_pair, pairs)
    nulls = test.weighed(by_imitated, {own: imitated[x] for own, x in pairs.items() if x in imitated})
    return {own: Estimates(gains[own], nulls.get(own, gains[own])) for own in candidates}


class _Linearisation:
    """A pair is a site and a metabolite. Those that the discrepancy acts on are `imitated`."""

    def __init__(self, fitted: Tempered, candidates: Sequence[Interaction]) -> None:
        self.posterior, self.likelihood = posterior, _ = fitted.posterior, fitted.likelihood
        kinetics, wanted = posterior.kinetics, {own.reaction for own in candidates}
        self.sites = {site[0].id: site for site in active_sites(kinetics.model) if site[0].id in wanted}
        metabolites = list(dict.fromkeys(own.metabolite for own in candidates))
        self._site, self._metabolite = (
            {x: i for i, x in enumerate(own)} for own in (self.sites, metabolites)
        )
        self.responses = Responses(self.likelihood, list(self.sites.values()), metabolites)
        self.position = position = fitted.position

        # The discrepancy's size and reach act on all its terms, so to first order they would imitate anything.
        row = {label: posterior.polytope.dimension + i for i, label in enumerate(posterior.normals)}
        self._free = np.setdiff1d(range(len(position)), [row[name] for name in (SIZE, REACH) if name in row])
        precision, gradients = _normal_prior(posterior, position)
        self._root = np.linalg.inv(np.linalg.cholesky(precision[np.ix_(self._free, self._free)])).T
        self._to_mean = self._root.T @ gradients[self._free]

        # For each such pair, the rows of the discrepancy's normals, and its a and b at each draw.
        self.imitated: dict[int, tuple[list[int], np.ndarray]] = {}
        weights = kinetics.discrepancy.weights if kinetics.discrepancy else {}
        values = posterior.split(posterior.values(position[:, :DRAWS]), self.likelihood)[0]
        for own in {own[:2]: own for own in candidates}.values():
            site, name = self.sites[own.reaction], own.metabolite
            if binding := [r.id for r in site if name in weights.get(r.id, ())]:
                labels = [label for r in binding for label in coefficient_labels("discrepancy", r, name)]
                means = [total(weights[r][name][power] for r in binding) / len(site) for power in (0, 1)]
                rows = [row[label] for label in labels if label in row]
                self.imitated[self.pair(own)] = rows, kinetics.evaluate(means, values)

    def pair(self, interaction: Interaction) -> int:
        return (
            self._site[interaction.reaction] * len(self._metabolite)
            + self._metabolite[interaction.metabolite]
        )

    def weighed(self, scores: Score, rows: dict[Interaction, int]) -> dict[Interaction, float]:
        """The mean log Bayes factor of each, from its row of `scores[row, draw]`."""
        alike, found = defaultdict(list), dict[Interaction, float]()
        for own in rows:
            alike[own.effect, max(r.subunits for r in self.sites[own.reaction])].append(own)
        for kind, members in alike.items():
            shapes = _shapes(*kind, self.posterior.kinetics.model.tense_activity)
            for some in (members[first : first + CHUNK] for first in range(0, len(members), CHUNK)):
                gradient, information = (np.concatenate(part[[rows[own] for own in some]]) for part in scores)
                factors = Score(gradient, information).log_bayes_factor(shapes).reshape(-1, DRAWS)
                found.update(zip(some, factors.mean(axis=1).tolist(), strict=True))
        return found

    def scores(self, draw: int) -> tuple[Score, Score]:
        """Of every pair, and of the `imitated` against their nulls."""
        position, moments = self.position[:, [draw]], self.responses.moments
        residuals, jacobian, errors = linearised(self.posterior, self.likelihood, position)
        values, own = self.posterior.split(self.posterior.values(position), self.likelihood)
        slopes = self.responses.slopes(values, own) / errors
        nuisance = jacobian[:, self._free] @ self._root
        fit = LinearFit.of_jacobian(residuals - nuisance @ self._to_mean[:, draw], nuisance)

        # `[site, reading, moment]` and `[metabolite, moment, basis]`
        basis = (self.responses.changes(values, own) ** [1, 2]).swapaxes(0, 1)
        by_moment = np.zeros((len(self.sites), len(residuals), basis.shape[1]))
        for slope, moment in zip(slopes, moments, strict=True):
            by_moment[:, np.arange(len(residuals)), moment] += slope.T
        gradient, information = fit.score(by_moment)
        gains = Score(
            np.einsum("sk,mkb->smb", gradient, basis).reshape(-1, 2),
            (basis.mT @ information[:, None] @ basis).reshape(-1, 2, 2),
        )

        nulls = Score(np.zeros((len(self.imitated), 2)), np.zeros((len(self.imitated), 2, 2)))
        for i, (pair, (rows, weights)) in enumerate(self.imitated.items()):
            site, metabolite = divmod(pair, len(basis))
            gradient, information = fit.score(np.c_[by_moment[site] @ basis[metabolite], jacobian[:, rows]])
            # The imitators' effect is taken out, and they no longer go back to their prior's mean.
            gradient += information @ np.r_[weights[:, draw], -position[rows, 0]]
            nulls.gradient[i], nulls.information[i] = Score(gradient, information).holding(2)
        return gains, nulls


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
    """At one draw: the residuals and the predictions' Jacobian `[reading, coordinate]` over the errors, and those.

    The errors are such that each residual is its normal score. So one gross miss cannot decide the test.
    """
    values = posterior.values(position + NUDGE * np.eye(len(position), len(position) + 1, 1))
    (shared, own), everyone = posterior.split(values, likelihood), np.ones(values.shape[1], bool)
    near = likelihood.evaluate(shared[:, :1], own[:, :1], everyone[:1]).state.repeat(len(everyone), axis=1)
    predicted = likelihood.evaluate(shared, own, everyone, near).predicted
    (first, errors), noise = likelihood.predict(shared[:, :1], own[:, :1]), likelihood.noise
    errors = errors / noise.scales.units(first) * noise.widening
    residuals = noise.scales.residuals(first) / errors
    scores = scores_of(
        residuals,
        STRETCH * threshold_of(np.zeros(1)),
        np.full(len(first), noise.sizes.has_tails),
        STRETCH**2 * POWER,
    )
    errors *= np.divide(residuals, scores, np.ones_like(scores), where=scores != 0)
    errors /= noise.scales.times_slopes(np.ones_like(first), first)
    return (
        np.nan_to_num(scores[:, 0]),
        np.nan_to_num((predicted[:, 1:] - predicted[:, :1]) / errors / NUDGE),
        errors,
    )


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
