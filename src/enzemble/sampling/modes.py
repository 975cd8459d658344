"""Separate modes among a run's draws: groups with an all but empty valley between them.

Under any unimodal law, however skewed or heavy-tailed, a stretch of a line is at least as dense as the thinner of two
stretches on either side of it. So the draws are projected on many lines, cut where one surely has a far thinner
valley, and each side is searched again. The densities come from spacings of the order statistics, whose ratios
have an F distribution (Pyke 1965, J R Stat Soc B 27:395).
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from enzemble.sampling.diagnostics import mixing
from enzemble.sampling.population import ISLANDS, chain_order

DEPTH = 10.0  # the density of both flanks over the valley's. Two like normals reach it 5 sds apart
VALLEY = 0.005  # of the draws, which may stray into it
LIGHTEST, FEWEST = 0.025, 16  # share and number of a mode's draws. A lighter one lies outside a 95% interval
FALSE_ALARMS = 1e-3  # the chance of any, over all lines and cuts
SUPPORT = 10  # effective draws on each side of a valley
MOST_TESTED = 8  # of the deepest valleys
SCREENED, ITERATIONS = 24, 10  # coordinates that oblique lines combine; rounds in which those are found


class Modes(NamedTuple):
    """The heaviest is first. `of_draw` counts from 0, and `errors` are the standard errors of the `weights`."""

    of_draw: np.ndarray
    weights: np.ndarray
    errors: np.ndarray


def find_modes(position: np.ndarray) -> Modes:
    """From `position[dimension, draw]`, with the draws in the order of `Population.draws`."""
    size = position.shape[1]
    groups = _separated(position, chain_order(size), max(ceil(LIGHTEST * size), FEWEST))
    of_draw = np.empty(size, np.int64)
    for mode, group in enumerate(sorted(groups, key=len, reverse=True)):
        of_draw[group] = mode
    weights = np.bincount(of_draw) / size
    if len(groups) == 1:
        return Modes(of_draw, weights, np.zeros(1))
    islands = [of_draw[i::ISLANDS] for i in range(ISLANDS)]
    scatter = np.var([np.bincount(own, minlength=len(groups)) / len(own) for own in islands], axis=0, ddof=1)
    # Four islands may agree by chance, but no weight is surer than independent draws would make it.
    return Modes(of_draw, weights, np.sqrt(np.maximum(scatter / ISLANDS, weights * (1 - weights) / size)))


def _separated(position: np.ndarray, draws: np.ndarray, fewest: int) -> list[np.ndarray]:
    """The `draws` of each mode. They stay in the order of their descent."""
    is_above = _cut(position[:, draws], fewest) if len(position) and len(draws) >= 2 * fewest else None
    if is_above is None:
        return [draws]
    return [group for side in (~is_above, is_above) for group in _separated(position, draws[side], fewest)]


def _cut(position: np.ndarray, fewest: int) -> np.ndarray | None:
    """Which draws lie beyond the deepest valley that chance does not explain, if there is one."""
    size, span = position.shape[1], ceil(VALLEY * position.shape[1])
    starts = np.arange(fewest - 1, size - fewest - span + 1, ceil(span / 2))
    if not len(starts):
        return None
    screened = _screened(position)
    fitted, held_out = _discriminants(screened)
    lines = np.vstack([fitted, position])
    ordered = np.sort(lines, axis=1)
    depths = _depths(ordered, starts, span)
    depths[: len(fitted)] = np.minimum(
        depths[: len(fitted)], _depths(np.sort(held_out, axis=1), starts, span)
    )
    deepest = depths.max(axis=1)
    for line in np.argsort(-deepest, kind="stable")[: min(MOST_TESTED, np.sum(deepest >= DEPTH))]:
        start = starts[depths[line].argmax()]
        start += np.diff(ordered[line, start : start + span + 1]).argmax()
        is_above = lines[line] > ordered[line, start]
        sides = np.array([is_above, ~is_above])
        effective = np.array([_effective(lines[line, side], screened[:, side]) for side in sides])
        freedom = 2 * span * (effective / sides.sum(axis=1)).min(), effective.min()
        if effective.min() >= SUPPORT and fdtrc(*freedom, deepest[line]) * depths.size < FALSE_ALARMS:
            return is_above
    return None


def _depths(ordered: np.ndarray, starts: np.ndarray, span: int) -> np.ndarray:
    """For the `span` draws from each of the `starts`: the density of the thinner flank over their own."""
    ends = starts + span
    flanks = np.maximum(_spacing(ordered, 0, starts + 1), _spacing(ordered, ends, ordered.shape[1] - ends))
    return (ordered[:, ends] - ordered[:, starts]) / span / np.where(flanks > 0, flanks, np.inf)


def _spacing(ordered: np.ndarray, first: np.ndarray | int, count: np.ndarray) -> np.ndarray:
    """The mean distance between neighbours in the middle half of `count` draws from the `first`."""
    low, high = first + count // 4, first + 3 * count // 4
    return (ordered[:, high] - ordered[:, low]) / (high - low)


def _effective(line: np.ndarray, coordinates: np.ndarray) -> float:
    """The effective draws on one side of a valley. Chains that have not mixed leave gaps too, but have few."""
    effective = np.nan_to_num(mixing(np.vstack([line, coordinates])[:, None]).bulk_ess)
    return min(effective[0], np.median(effective), len(line))


def _screened(position: np.ndarray) -> np.ndarray:
    """The standardised coordinates that look most like two points, by Pearson's bound kurtosis ≥ skewness² + 1.

    They are few, since a combination of many could part any draws.
    """
    centred = position - position.mean(axis=1, keepdims=True)
    scores = centred / (centred.std(axis=1, keepdims=True) + 1e-300)
    squares = scores * scores
    excess = (squares * squares).mean(axis=1) - (squares * scores).mean(axis=1) ** 2
    return scores[np.argsort(excess, kind="stable")[: min(SCREENED, scores.shape[1] // FEWEST)]]


def _discriminants(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Combinations of centred `lines` that may part modes which overlap on each.

    Two-means on whitened draws is Fisher's discriminant, iterated. It starts from each line in turn. A fit pushes
    its own draws apart, so the second array has each part of them as a fit to the rest projects it.
    """
    variances, axes = np.linalg.eigh(lines @ lines.T)
    varies = variances > 1e-10 * variances[-1]
    white = (axes[:, varies] / np.sqrt(variances[varies])).T @ lines
    middles = np.zeros((len(lines), 1))
    for _ in range(ITERATIONS):
        is_above = lines > middles
        share = is_above.mean(axis=1, keepdims=True).clip(LIGHTEST, 1 - LIGHTEST)
        lines = is_above @ white.T @ white
        middles = (lines * is_above).mean(axis=1, keepdims=True) * (1 / share - 1 / (1 - share)) / 2
    white = np.vstack([white, np.full(white.shape[1], white.shape[1] ** -0.5)])
    held_out = np.empty_like(lines)
    for part in np.array_split(np.arange(white.shape[1]), ISLANDS):
        rest, labels = np.delete(white, part, axis=1), np.delete(is_above, part, axis=1)
        held_out[:, part] = np.linalg.lstsq(rest @ rest.T, rest @ labels.T)[0].T @ white[:, part]
    return lines, held_out
