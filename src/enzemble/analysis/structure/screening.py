"""A cheap estimate of every candidate's Bayes factor, from the posterior of the model that lacks them.

A probe adds a·u + b·u² to an enzyme's log rate, with u = (x - 1) / (x + 1) for one metabolite. Around a
draw the predictions are taken as linear in the parameters (slopes J) and in s = (a, b) (slopes F), in units
of their errors. With every parameter free to readjust, the log evidence then gains

    g·s - s·H·s / 2,    H = FᵀF - FᵀJ A⁻¹ JᵀF,    g = ∇ₛ - FᵀJ A⁻¹ ∇,    A = prior precision + JᵀJ

where ∇ are gradients of the log posterior. That is averaged over the shapes s that an MWC effector can have.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from enzemble.analysis.structure.interactions import Interaction
from enzemble.kinetics.allostery import Allostery
from enzemble.kinetics.discrepancy import REACH, SIZE
from enzemble.kinetics.laws import Kinetics, active_sites
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.variant import Variant, coefficient_labels
from enzemble.lanes.graph import log, total
from enzemble.lanes.program import Program
from enzemble.model.measurements import Measurements
from enzemble.model.model import Reaction
from enzemble.posterior.likelihood import Likelihood, posterior_of
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.posterior.residuals import predictions
from enzemble.runs.draws import coordinate_draws, stacked
from enzemble.runs.results import Results
from enzemble.sampling.workers import Workers

DRAWS = 32
PAIRS_AT_ONCE = 400  # each fills an entry of a sparse Jacobian
NUDGE = 1e-3
SHAPES = 3000
ROUGHNESS = 0.3  # of b, over a: two terms only approximate an effector's curve
FREE_ENZYME = 0.25  # a typical share
# For each pair of reaction and metabolite, the reactions of that active site.
Sites = dict[tuple[str, str], tuple[str, ...]]


class Probing(NamedTuple):
    """Rows of a position: `probes[pair, 2]`, each pair's `imitators` in the discrepancy, and all that are `free`."""

    posterior: Posterior
    likelihood: Likelihood
    probes: np.ndarray
    imitators: list[np.ndarray]
    free: np.ndarray
    precision: np.ndarray


def screen(
    run: Results,
    data: Measurements,
    candidates: Sequence[Interaction],
    workers: Workers,
    progress: Callable[[float], None],
) -> list[float]:
    """The log Bayes factor of each candidate against the model of `run`."""
    model = run.model
    members = {site[0].id: site for site in active_sites(model)}
    pairs = sorted({candidate[:2] for candidate in candidates})
    quadratics: dict[tuple[str, str], tuple[np.ndarray, np.ndarray]] = {}
    for first in range(0, len(pairs), PAIRS_AT_ONCE):
        progress(first / len(pairs))
        sites = {pair: tuple(r.id for r in members[pair[0]]) for pair in pairs[first : first + PAIRS_AT_ONCE]}
        scores, curvatures = linearised(run, data, sites, workers)
        quadratics |= {pair: (scores[:, i], curvatures[:, i]) for i, pair in enumerate(sites)}
    factors = []
    for reaction, metabolite, effect in candidates:
        shapes = _shapes(effect, max(member.subunits for member in members[reaction]), model.tense_activity)
        factors.append(float(_log_factors(*quadratics[reaction, metabolite], shapes).mean()))
    return factors


def linearised(
    run: Results, data: Measurements, sites: Sites, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """g `[draw, pair, 2]` and H `[draw, pair, 2, 2]`. Both are zero for a pair that no prediction feels."""
    variant = Variant(probes=tuple((site, name) for (_, name), site in sites.items()))
    posterior, likelihood = posterior_of(Problem(run.model, data), run.settings["discrepancy"], variant)
    is_probe = np.array([label.startswith("probe ") for label in posterior.labels])
    known = stacked(coordinate_draws(run), list(np.array(posterior.labels)[~is_probe]))
    values = np.zeros((len(is_probe), known.shape[1]))
    values[~is_probe] = known
    position = posterior.position(values)

    rows = {label: posterior.polytope.dimension + i for i, label in enumerate(posterior.normals)}
    felt = [pair for pair in sites if coefficient_labels("probe", *pair)[0] in rows]
    probes = np.array(
        [[rows[label] for label in coefficient_labels("probe", *pair)] for pair in felt], int
    ).reshape(-1, 2)
    imitators = [
        np.array(
            [
                rows[n]
                for r in sites[pair]
                for n in coefficient_labels("discrepancy", r, pair[1])
                if n in rows
            ],
            int,
        )
        for pair in felt
    ]
    # The discrepancy's size and reach act on every imitator, so to first order they would be imitators too.
    held = [row for label, row in rows.items() if label.startswith(("probe ", SIZE, REACH))]
    free = np.setdiff1d(np.arange(len(position)), held)
    probing = Probing(posterior, likelihood, probes, imitators, free, _prior_precision(posterior, position))
    found = workers.map(_at_draw, probing, list(position.T[:DRAWS, :, None]))
    scores, curvatures = np.zeros((len(found), len(sites), 2)), np.zeros((len(found), len(sites), 2, 2))
    is_felt = np.isin(np.arange(len(sites)), [list(sites).index(pair) for pair in felt])
    scores[:, is_felt], curvatures[:, is_felt] = zip(*found, strict=True)
    # Nor has it the bend that they make now, so the null lies at minus that.
    bends = _bends(posterior.kinetics, sites, values[:, : len(found)])
    return scores + np.einsum("dpab,pbd->dpa", curvatures, bends), curvatures


def _bends(kinetics: Kinetics, sites: Sites, values: np.ndarray) -> np.ndarray:
    """`[pair, 2, draw]`: a and b of the discrepancy, averaged over the reactions of the site."""
    weights = kinetics.discrepancy.weights if kinetics.discrepancy else {}
    means = [
        total(weights.get(member, {}).get(name, (0.0, 0.0))[power] for member in site) / len(site)
        for (_, name), site in sites.items()
        for power in (0, 1)
    ]
    return kinetics.evaluate(means, values[: len(kinetics.parameters.labels)]).reshape(len(sites), 2, -1)


def _prior_precision(posterior: Posterior, position: np.ndarray) -> np.ndarray:
    """A flat range counts by its spread, and measured constants by the mean square of their gradient."""
    own = posterior.polytope.precision
    spread = position[: len(own)].var(axis=1)
    diagonal = np.r_[np.where(own > 0, own, 1 / (spread + 1e-12)), np.ones(len(posterior.normals))]
    some = np.ascontiguousarray(position[:, :128])
    scores = posterior.evaluate(some)[0]
    pulls = np.nan_to_num(
        posterior.evaluate_with_gradient(some, scores.state, np.isfinite(scores.untempered), 0.0)[1]
    )
    return np.diag(diagonal) + pulls @ pulls.T / some.shape[1]


def _at_draw(probing: Probing, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    posterior, probes = probing.posterior, probing.probes
    state = posterior.evaluate(position)[0].state
    gradient = np.nan_to_num(
        posterior.evaluate_with_gradient(position, state, np.ones(1, bool), 1.0)[1][:, 0]
    )
    prior = np.r_[posterior.polytope.precision, np.ones(len(posterior.normals))]
    gradient -= prior * position[:, 0]
    slopes = prediction_slopes(posterior, probing.likelihood, position)

    kept = probing.free
    own, shapes = slopes[:, kept], slopes[:, probes.ravel()]
    covariance = np.linalg.inv(probing.precision[np.ix_(kept, kept)] + own.T @ own)
    overlap = own.T @ shapes
    mimicry, step = covariance @ overlap, covariance @ gradient[kept]
    scores = gradient[probes] - (step @ overlap).reshape(-1, 2)
    curvatures = _blocks(shapes, shapes) - _blocks(overlap, mimicry)
    # The test by evidence has no imitators, so they must not readjust.
    for i, rows in enumerate(probing.imitators):
        held = np.searchsorted(kept, rows)
        link = mimicry[held, 2 * i : 2 * i + 2]
        weights = np.linalg.solve(covariance[np.ix_(held, held)], link)
        scores[i] += step[held] @ weights
        curvatures[i] += link.T @ weights
    return scores, curvatures


def prediction_slopes(posterior: Posterior, likelihood: Likelihood, position: np.ndarray) -> np.ndarray:
    """`[measurement, coordinate]`: the change of each prediction in units of its error, at one draw."""
    values = posterior.values(position + NUDGE * np.eye(len(position), len(position) + 1, 1))
    (shared, own), everyone = posterior.split(values, likelihood), np.ones(values.shape[1], bool)
    near = likelihood.evaluate(shared[:, :1], own[:, :1], everyone[:1]).state.repeat(len(everyone), axis=1)
    predicted = likelihood.evaluate(shared, own, everyone, near).predicted
    errors = predictions(posterior, likelihood, values[:, :1])[2]
    return np.nan_to_num((predicted[:, 1:] - predicted[:, :1]) / (NUDGE * errors))


def _blocks(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The 2 by 2 blocks on the diagonal of leftᵀ·right."""
    return np.einsum("rpa,rpb->pab", left.reshape(len(left), -1, 2), right.reshape(len(right), -1, 2))


def _log_factors(scores: np.ndarray, curvatures: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """For each draw, the log of the gain's mean over the shapes."""
    gains = scores @ shapes - 0.5 * curvatures.reshape(-1, 4) @ (shapes[:, None] * shapes).reshape(4, -1)
    return logsumexp(gains, axis=1) - np.log(SHAPES)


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
