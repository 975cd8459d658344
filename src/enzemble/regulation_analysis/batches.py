"""A factor that all readings of one batch share, such as those of one flask or of one day's calibration."""

from dataclasses import replace

import numpy as np

from enzemble.regulation_analysis.observations import Readings


def without_batches(readings: Readings) -> tuple[Readings, np.ndarray]:
    """The readings over their batch's factor, and the logarithms of those factors, whose mean is zero.

    This is a two-way layout, ln y = a(time) + b(batch). It needs batches that span times and meet at some,
    and whose differences pass an F test.
    """
    if readings.samples.max() < 1:
        return readings, np.zeros(0)
    usable = (readings.samples >= 0) & (readings.values > 0) & (readings.censored == 0)
    names, batch = np.unique(readings.samples[usable], return_inverse=True)
    _, time = np.unique(readings.times[usable], return_inverse=True)
    if not 1 < len(names) <= len(batch) / 2:
        return readings, np.zeros(0)
    # A reading near zero says little about a factor.
    weights = np.minimum(readings.values[usable] / np.median(readings.values[usable]), 1) ** 2
    columns = np.column_stack([batch[:, None] == np.arange(len(names)), np.log(readings.values[usable])])
    sums = np.zeros((time.max() + 1, columns.shape[1]))
    np.add.at(sums, time, weights[:, None] * columns)
    columns = np.sqrt(weights)[:, None] * (columns - (sums / np.bincount(time, weights)[:, None])[time])
    logs, _, rank, _ = np.linalg.lstsq(columns[:, :-1], columns[:, -1], rcond=1e-8)
    freedom, explained = len(batch) - time.max() - 1 - rank, columns[:, :-1] @ logs
    if rank < len(names) - 1 or freedom < 1:
        return readings, np.zeros(0)
    from scipy.special import fdtri

    # Labels such as 1, 2, 3 at every time may be no more than numbers of replicates.
    residual = ((columns[:, -1] - explained) ** 2).sum() / freedom
    if explained @ explained / rank <= residual * fdtri(rank, freedom, 0.95):
        return readings, np.zeros(0)
    factors = np.ones(len(usable))
    factors[usable] = np.exp(logs[batch])
    return replace(readings, values=readings.values / factors, sd=readings.sd / factors), logs


def level_error(logs: np.ndarray) -> float:
    """The standard error of the batches' mean factor, which no number of times reduces."""
    return float(logs.std(ddof=1) / np.sqrt(len(logs))) if len(logs) else 0.0


def level_draws(logs: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Draws of that factor. Student's tails are cut at tenfold, since two batches leave them endless."""
    return np.exp(np.clip(level_error(logs) * rng.standard_t(len(logs) - 1, draws), -2.3, 2.3)).astype(
        np.float32
    )
