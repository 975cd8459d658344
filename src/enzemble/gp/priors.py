"""The candidate priors for a response to a perturbation at time 0.

A stable system relaxes as a sum of damped exponentials exp(-(a + i w) t). With a gamma distribution of a and a
normal one of w, their covariance between times s and t is (1 + (s + t) / k)^-k exp(-(s - t)^2 / 2 l^2), in units
of the decay time. Most of the weight is on such priors, and most of the rest on courses that end before
they settle, such as a batch's. The others are for responses that wait or oscillate.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from enzemble.gp.basis import Basis

RELAXING, DRIFTING, LOGARITHMIC, SMOOTH, ROUGH, DELAYED, OSCILLATING = SHAPES = (
    "relaxing",
    "drifting",
    "Matérn 5/2 on a logarithmic clock",
    "squared-exponential",
    "Matérn 5/2",
    "delayed",
    "oscillating",
)
# Chosen, like the grids below, on the development pathways of benchmarks/regulation.
WEIGHTS = dict(zip(SHAPES, (0.6, 0.3, 0.03, 0.03, 0.025, 0.04, 0.03), strict=True))
RATE_SHAPE = 8  # k
RINGING = (0.8, 2.0, np.inf)  # l


@dataclass(frozen=True, eq=False)
class KernelPrior:
    """`covariance` is at the basis's nodes; `length` is the time over which the function changes."""

    shape: str
    length: float
    covariance: np.ndarray


def squared_exponential(clock: np.ndarray) -> np.ndarray:
    """The covariance between all readings of a clock that runs in length scales."""
    return np.exp(-0.5 * np.minimum((clock[:, None] - clock) ** 2, 200))


def matern(clock: np.ndarray) -> np.ndarray:
    """Likewise, for Matérn 5/2 (Rasmussen & Williams 2006, Eq. 4.17)."""
    distance = np.sqrt(5) * np.abs(clock[:, None] - clock)
    return (1 + distance + distance**2 / 3) * np.exp(-distance)


def _relaxing(time: np.ndarray, length: float) -> np.ndarray:
    """With `time` in decay times. Fast wiggles die first, so their clock slows down."""
    envelope = (1 + (time[:, None] + time) / RATE_SHAPE) ** -RATE_SHAPE
    return envelope * squared_exponential(8 * np.log1p(time / 8) / length)


def candidate_priors(basis: Basis, times: np.ndarray) -> Iterator[KernelPrior]:
    """Priors on every time scale that both the distinct `times` and the basis resolve."""
    span, time = basis.span, basis.nodes
    first = float(times[times > 0][0])
    fastest = min(max(first, 3 * time[2]), span / 5)
    # What lasts through the whole course must be resolved across its gaps too, or a few points would show waves.
    gaps = np.diff(times)
    finest = max(0.7 * float(max(np.median(gaps), gaps.mean())), 2.5 * span / basis.size)

    # A perturbation also excites fast modes, whatever follows them.
    kick = 6 * _relaxing(time / (1.5 * fastest), 2.0)

    for decay in _geometric_grid(0.7 * fastest, span, 2.0):
        for length in RINGING:
            yield KernelPrior(RELAXING, decay, _relaxing(time / decay, length))
    for length in (0.35, 0.8, 2.0):
        yield KernelPrior(DRIFTING, length * span, squared_exponential(time / (length * span)))
    yield KernelPrior(DRIFTING, span / 2, squared_exponential(np.exp(2 * (time / span - 1))))  # gathers speed
    for knee in _geometric_grid(2 * fastest, span / 3, 5.0):
        for length in (1.5, 5.0):
            yield KernelPrior(LOGARITHMIC, knee * length, matern(np.log1p(time / knee) / length))
    for length in _geometric_grid(min(finest, span / 3), 0.7 * span, 1.7):
        yield KernelPrior(SMOOTH, length, squared_exponential(time / length) + kick)
    for length in _geometric_grid(min(3 * finest, span / 2), 1.5 * span, 3.0):
        yield KernelPrior(ROUGH, length, matern(time / length))
    for delay in _geometric_grid(0.1 * span, 0.6 * span, 1.6):
        for steepness in (2.5, 5):
            clock = 1 / (1 + (time / delay) ** -steepness) + 0.05 * time / span
            yield KernelPrior(DELAYED, delay, squared_exponential(clock / 0.6))
    if 4 * finest < span / 2:
        drift = 0.3 * squared_exponential(2 * time / span)
        for period in _geometric_grid(max(4 * finest, 0.02 * span) / 2, span / 2, 1.35):
            phase = 2 * np.pi * (time[:, None] - time) / period
            waves = np.cos(phase) + (0.05 * np.cos(2 * phase) if period > 4 * finest else 0)
            yield KernelPrior(
                OSCILLATING, period, waves * squared_exponential(time / (1.5 * period)) + drift + kick
            )


def prior_weights(priors: list[KernelPrior]) -> np.ndarray:
    counts = Counter(prior.shape for prior in priors)
    return np.array([WEIGHTS[prior.shape] / counts[prior.shape] for prior in priors])


def similarity(priors: list[KernelPrior]) -> np.ndarray:
    """How much one series' support for a prior (columns) says for another's priors (rows) in the same system."""
    lengths, shapes = np.log([prior.length for prior in priors]), np.array([prior.shape for prior in priors])
    widths = np.where(shapes == OSCILLATING, 0.2, 0.6)
    kernel = squared_exponential(lengths / widths) * (shapes[:, None] == shapes)
    return kernel / kernel.sum(axis=0)


def _geometric_grid(low: float, high: float, step: float) -> np.ndarray:
    """Values from `low` to `high` whose ratios are near `step`."""
    steps = max(round(np.log(high / low) / np.log(step)), 1)
    return low * (high / low) ** (np.arange(steps + 1) / steps)
