"""Rank-normalised R-hat, and effective sample size in the bulk, tails and median, for many quantities at once.

Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), Bayesian Analysis 16, 667. The numbers are ArviZ's.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

TAILS = 0.05, 0.95
ROUNDING = 1e-9  # a quantity whose range is this share of its size is constant


class Mixing(NamedTuple):
    """One value for each quantity, which is NaN if the quantity is constant or undefined."""

    r_hat: np.ndarray
    bulk_ess: np.ndarray
    tail_ess: np.ndarray
    median_ess: np.ndarray  # sees the weights of two modes, which normal scores blur by a factor of π/2


def mixing(draws: np.ndarray) -> Mixing:
    """From `draws[quantity, chain, draw]`. A draw that is NaN ranks above all others."""
    half = draws.shape[2] // 2
    found = np.full((4, len(draws)), np.nan)
    flat = draws.reshape(len(draws), draws.shape[1] * draws.shape[2])
    flat = np.clip(np.nan_to_num(flat, nan=1e300), -1e300, 1e300)
    ordered = np.sort(flat, axis=1)
    varies = ordered[:, -1] - ordered[:, 0] > ROUNDING * np.abs(ordered[:, [0, -1]]).max(axis=1)
    if not varies.any():
        return Mixing(*found)
    chains, ordered = flat[varies].reshape(-1, *draws.shape[1:]), ordered[varies]
    split = np.concatenate([chains[..., :half], chains[..., -half:]], axis=1)
    median = np.median(split, axis=(1, 2), keepdims=True) if draws.shape[2] % 2 else _quantile(ordered, 0.5)
    bulk, folded = _normal_scores(split), _normal_scores(np.abs(split - median))
    with np.errstate(divide="ignore", invalid="ignore"):  # a tail or a fold of few values may be constant
        found[0, varies] = np.fmax(_r_hat(bulk), _r_hat(folded))
        found[1, varies] = _ess(bulk)
        found[2, varies] = np.fmin(*(_ess(split <= _quantile(ordered, level)) for level in TAILS))
        found[3, varies] = _ess(split <= _quantile(ordered, 0.5))
    return Mixing(*found)


def _quantile(ordered: np.ndarray, level: float) -> np.ndarray:
    below, share = divmod(level * (ordered.shape[1] - 1), 1)
    low, high = ordered[:, int(below)], ordered[:, int(below) + 1]
    return (low + share * (high - low))[:, None, None]


def _normal_scores(chains: np.ndarray) -> np.ndarray:
    """Equation 14, on ranks over all chains. Ties share their mean rank."""
    flat = chains.reshape(len(chains), -1)
    size, order = flat.shape[1], np.argsort(flat, axis=1)
    order += size * np.arange(len(flat))[:, None]
    ordered, is_first = flat.take(order), np.ones(flat.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_first[:, 1:])
    firsts = np.flatnonzero(is_first)
    ties = np.diff(firsts, append=flat.size)
    by_double_rank = ndtri((np.arange(2 * size) / 2 + 1 - 3 / 8) / (size + 1 / 4)).astype(np.float32)
    scores = np.empty(flat.size, np.float32)
    scores[order.ravel()] = by_double_rank[2 * (firsts % size) + ties - 1].repeat(ties)
    return scores.reshape(chains.shape)


def _r_hat(chains: np.ndarray) -> np.ndarray:
    """Equations 1 to 4."""
    between, within = chains.mean(axis=2).var(axis=1, ddof=1), chains.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt(1 - 1 / chains.shape[2] + between / within)


def _ess(chains: np.ndarray) -> np.ndarray:
    """Equations 10 to 13, with Geyer's (1992) initial monotone sequence."""
    length, size = chains.shape[2], chains[0].size
    means = chains.mean(axis=2, keepdims=True, dtype=np.float32)
    padded = 1 << (2 * length - 1).bit_length()
    spectra = np.fft.rfft(chains - means, padded)
    power = (spectra.real**2 + spectra.imag**2).mean(axis=1)
    covariance = np.fft.irfft(power, padded)[:, : (length - 1) // 2 * 2] / length
    within = covariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    correlation[:, 0] = 1.0
    pairs = correlation[:, ::2] + correlation[:, 1::2]
    ends, rows = pairs <= 0, np.arange(len(pairs))
    ends[:, -1] = True
    last = ends.argmax(axis=1)
    kept = np.minimum.accumulate(pairs, axis=1) * (np.arange(pairs.shape[1]) < last[:, None])
    # The even lag of the pair that ends the sequence counts once, which steadies the estimate.
    time = 2 * kept.sum(axis=1) - 1 + np.maximum(correlation[rows, 2 * last], 0.0)
    return np.nan_to_num(size / np.maximum(time, 1 / np.log10(size)), nan=size)
