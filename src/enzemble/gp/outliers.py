"""A series fitted on its own, without the values that the evidence says are mistakes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from enzemble.gp.design import Family
from enzemble.gp.evidence import FEWEST_TO_JUDGE, Scale
from enzemble.gp.series import Series
from enzemble.gp.transforms import LINEAR, compressing

OUTLIER_PROBABILITY = 0.003  # low, because one point may be all that shows a fast transient
ROUNDS = 4
FLOOR = 1e-6  # of the largest value


@dataclass(frozen=True, eq=False)
class Pilot:
    """The fit of the values `kept` on each scale."""

    kept: np.ndarray
    scales: tuple[Scale, ...]

    @cached_property
    def by_prior(self) -> np.ndarray:
        """The log evidence of each scale (rows) and prior."""
        cells = np.array([scale.alone.log_evidence for scale in self.scales])
        top = cells.max(axis=2)
        return top + np.log(np.exp(cells - top[..., None]).sum(axis=2))

    @property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce(self.by_prior, axis=None))

    @cached_property
    def best(self) -> Scale:
        return self.scales[np.logaddexp.reduce(self.by_prior, axis=1).argmax()]

    @cached_property
    def relative_noise(self) -> float:
        """The noise over the series' spread."""
        return self.best.noise(self.best.alone)

    @property
    def noise(self) -> float:
        """The typical noise in the data's units."""
        return self.relative_noise / float(np.median(self.best.jacobian))


def fit_alone(family: Family, series: Series) -> Pilot:
    """Values are set aside while that raises the evidence, with each as likely anywhere in twice the range."""

    series = _with_floor_noise(family, series)
    pilot = _fit(family, series, np.arange(len(series.values)))
    penalty = -np.log(OUTLIER_PROBABILITY / (2 * np.ptp(series.values)))
    for _ in range(ROUNDS):
        for suspects in _suspects(pilot, series):
            kept = np.delete(pilot.kept, suspects)
            if np.ptp(series.values[kept]) == 0 or len(np.unique(series.times[kept])) < 3:
                continue
            alternative = _fit(family, series, kept)
            if alternative.log_evidence - penalty * len(suspects) > pilot.log_evidence:
                pilot = alternative
                break
        else:
            break
    return _with_proportional_noise(family, series.subset(pilot.kept), pilot)


def _with_proportional_noise(family: Family, series: Series, pilot: Pilot) -> Pilot:
    """Where logarithms fit better, that may be due to the noise alone, and the curve be simpler as it is."""
    linear, compressed = np.logaddexp.reduce(pilot.by_prior, axis=1)
    if compressed < linear + 1 or not np.isnan(series.sd).any():
        return pilot
    alternative = pilot.scales[1]
    profile = 1 / alternative.transform.forward(alternative.fitted())[1]
    return Pilot(pilot.kept, (*pilot.scales, Scale(family, series, LINEAR, profile / np.median(profile))))


def _fit(family: Family, series: Series, kept: np.ndarray) -> Pilot:
    rest = series.subset(kept)
    return Pilot(kept, tuple(Scale(family, rest, scale) for scale in (LINEAR, compressing(rest.values))))


def _with_floor_noise(family: Family, series: Series) -> Series:
    """A run of zeros is a detection limit, and does not show that noise is small: the other values set the noise."""
    at_floor = np.abs(series.values) < FLOOR * np.abs(series.values).max()
    rest = series.subset(~at_floor)
    if (
        (at_floor & np.isnan(series.sd)).sum() < 3
        or len(np.unique(rest.times)) < FEWEST_TO_JUDGE
        or not np.ptp(rest.values)
    ):
        return series
    pilot = _fit(family, rest, np.arange(len(rest.values)))
    jacobian = pilot.best.transform.forward(np.where(at_floor, np.abs(rest.values).min(), series.values))[1]
    sd = pilot.relative_noise * pilot.best.spread / jacobian
    return replace(series, sd=np.where(np.isnan(series.sd), sd, series.sd))


def _judged(series: Series, kept: np.ndarray) -> np.ndarray:
    """A lone value may be all that shows a fast transient: just after time 0, or beside one that was set aside."""
    times, position, counts = np.unique(series.times, return_inverse=True, return_counts=True)
    spared = np.zeros(len(times) + 1, bool)
    spared[np.flatnonzero(times > 0)[:1]] = True
    dropped = np.delete(position, kept)
    spared[dropped - 1] = spared[dropped + 1] = True
    return (~spared[position] | (counts[position] > 1))[kept]


def _suspects(pilot: Pilot, series: Series) -> list[np.ndarray]:
    """Sets worth trying without: all that stand out from their neighbours, then the worst alone."""
    if len(pilot.kept) < FEWEST_TO_JUDGE:
        return []
    z_scores = np.where(series.sd[pilot.kept] == 0, 0, pilot.best.leave_one_out())
    z_scores[~_judged(series, pilot.kept)] = 0
    # Outliers inflate the fitted noise, and so hide each other; the median is not misled.
    typical = min(1.48 * float(np.median(z_scores)), 1.0)
    order = np.argsort(series.times[pilot.kept], kind="stable")
    padded = np.pad(z_scores[order], 1)
    threshold = typical * max(3.8, np.sqrt(2 * np.log(20 * len(order))))
    peaks = order[(padded[1:-1] > threshold) & (padded[1:-1] >= np.maximum(padded[:-2], padded[2:]))]
    peaks = peaks[np.argsort(-z_scores[peaks])][: len(order) // 5]
    return [peaks, peaks[:1]][: len(peaks)]
