"""Rank-normalised R-hat, and effective sample size in the bulk, tails and median, for many quantities at once.

Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), Bayesian Analysis 16, 667. The numbers are ArviZ's.
"""

from typing import NamedTuple

import numba
import numpy as np
from scipy.special import ndtri

TAILS = 0.05, 0.95
ROUNDING = 1e-9  # a quantity whose range is this share of its size is constant
_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
_summing = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})  # so sums vectorise


class Mixing(NamedTuple):
    """One value for each quantity, which is NaN if the quantity is constant or undefined."""

    r_hat: np.ndarray
    bulk_ess: np.ndarray
    tail_ess: np.ndarray
    median_ess: np.ndarray  # sees the weights of two modes, which normal scores blur by a factor of π/2


def mixing(draws: np.ndarray) -> Mixing:
    """From `draws[quantity, chain, draw]`. A draw that is NaN ranks above all others."""
    count, chains, length = draws.shape
    flat = np.maximum(np.fmin(draws.reshape(count, chains * length), 1e300, dtype=float), -1e300)
    low, high = flat.min(axis=1), flat.max(axis=1)
    varies = high - low > ROUNDING * np.maximum(-low, high)
    # Each chain is split in two, without the middle draw of an odd number.
    half = length // 2
    size, place = 2 * chains * half, np.full((chains, length), -1)
    place[:, np.r_[:half, length - half : length]] = np.arange(size).reshape(chains, -1)
    by_double_rank = ndtri((np.arange(2 * size) / 2 + 1 - 3 / 8) / (size + 1 / 4))
    found, flat = np.full((count, 4), np.nan), np.ascontiguousarray(flat[varies])
    found[varies] = _mixing(flat, np.argsort(flat, axis=1), place.ravel(), by_double_rank, half)
    return Mixing(*found.T)


@_kernel
def _mixing(
    flat: np.ndarray, orders: np.ndarray, place: np.ndarray, by_double_rank: np.ndarray, half: int
) -> np.ndarray:
    size, found = len(by_double_rank) // 2, np.empty((len(flat), 4))
    values, places = np.empty(size), np.empty(size, np.int64)
    distances, outwards, split = np.empty(size), np.empty(size, np.int64), np.empty(size)
    chains = split.reshape((size // half, half))
    for row in range(len(flat)):
        own, order, kept = flat[row], orders[row], 0
        for i in order:
            if place[i] >= 0:
                values[kept], places[kept], kept = own[i], place[i], kept + 1
        _normal_scores(values, places, by_double_rank, split)
        between, within = _centre(chains)
        found[row, 1], bulk = _ess(chains, between, within), between / within
        _fold(values, places, distances, outwards)
        _normal_scores(distances, outwards, by_double_rank, split)
        between, within = _centre(chains)  # a fold of few values may be constant
        found[row, 0] = np.sqrt(1 - 1 / half + np.fmax(bulk, between / within))  # equations 1 to 4
        found[row, 2:] = np.inf
        for level in (*TAILS, 0.5):
            position, column = level * (len(own) - 1), 3 if level == 0.5 else 2
            below, above = own[order[int(position)]], own[order[int(position) + 1]]
            quantile = below + position % 1 * (above - below)
            for i in range(size):
                split[places[i]] = values[i] <= quantile
            between, within = _centre(chains)
            found[row, column] = min(found[row, column], _ess(chains, between, within))
    return found


@_kernel
def _normal_scores(
    values: np.ndarray, places: np.ndarray, by_double_rank: np.ndarray, out: np.ndarray
) -> None:
    """Equation 14, for sorted `values`. Ties share their mean rank."""
    first = 0
    for last in range(len(values)):
        if last + 1 == len(values) or values[last + 1] != values[last]:
            for i in range(first, last + 1):
                out[places[i]] = by_double_rank[first + last]
            first = last + 1


@_kernel
def _fold(values: np.ndarray, places: np.ndarray, distances: np.ndarray, outwards: np.ndarray) -> None:
    """Sort the distances of sorted `values` from their median, by merging its two sides."""
    size = len(values)
    left, right = size // 2 - 1, size // 2
    median = (values[left] + values[right]) / 2
    for i in range(size):
        below = median - values[left] if left >= 0 else np.inf
        above = values[right] - median if right < size else np.inf
        is_left = below < above
        distances[i], outwards[i] = min(below, above), places[left if is_left else right]
        left, right = left - is_left, right + (not is_left)


@_summing
def _centre(chains: np.ndarray) -> tuple[float, float]:
    """Take from each chain its mean. Returns the variance of those means, and the mean variance within."""
    count, length = chains.shape
    means = np.zeros(count)
    for chain in range(count):
        own, total = chains[chain], 0.0
        for i in range(length):
            total += own[i]
        means[chain] = mean = total / length
        for i in range(length):
            own[i] -= mean
    return means.var() * count / (count - 1), _covariance(chains, 0) * length / (length - 1)


@_summing
def _covariance(centred: np.ndarray, lag: int) -> float:
    total = 0.0
    for chain in range(len(centred)):
        own, later = centred[chain], centred[chain, lag:]
        for i in range(len(later)):
            total += own[i] * later[i]
    return total / centred.size


@_kernel
def _ess(centred: np.ndarray, between: float, within: float) -> float:
    """Equations 10 to 13, with Geyer's (1992) initial monotone sequence, which mostly ends after a few lags."""
    length, size = centred.shape[1], centred.size
    variance, time, least = within * (length - 1) / length + between, -1.0, np.inf
    if not variance > 0:
        return size
    for lag in range(0, length - 2, 2):
        even = 1 - (within - _covariance(centred, lag)) / variance if lag else 1.0
        pair = even + 1 - (within - _covariance(centred, lag + 1)) / variance
        if pair <= 0 or lag + 4 >= length:
            time += max(even, 0.0)  # the even lag of the last pair counts once, which steadies the estimate
            break
        least = min(least, pair)
        time += 2 * least
    return size / max(time, 1 / np.log10(size))
