"""A series fitted on its own, without the values that the evidence says are mistakes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from enzemble.gp.design import Family
from enzemble.gp.evidence import COMPRESSED, FEWEST_TO_JUDGE, Scale
from enzemble.gp.series import FEWEST_TIMES, Series
from enzemble.gp.transforms import LINEAR, Transform, compressing, logarithmic

OUTLIER_PROBABILITY = 0.003  # low, because one point may be all that shows a fast transient
ROUNDS = 4
FLOOR = 1e-6  # of the largest value
USUAL_ERROR = 0.1  # of a censored series whose other values are too few to show one


@dataclass(frozen=True, eq=False)
class Pilot:
    """The fit of the values `kept` on each scale, with independent replicates and with shared errors."""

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

    @property
    def sharing(self) -> float:
        """The probability that replicates share their error."""
        weights = np.exp(np.logaddexp.reduce(self.by_prior, axis=1) - self.log_evidence)
        return float(weights @ [scale.repeats > 1 for scale in self.scales])

    @cached_property
    def compressed(self) -> Transform:
        return next(scale.transform for scale in self.scales if scale.transform != LINEAR)

    def noise_at(self, values: np.ndarray) -> np.ndarray:
        """The sd of a reading of each of these sizes."""
        if self.best.transform == LINEAR and self.best.is_even:
            return np.full(len(values), self.noise)
        typical = np.median(self.compressed.forward(self.best.values)[1])
        return self.noise * typical / self.compressed.forward(np.maximum(values, self.best.values.min()))[1]

    @cached_property
    def best(self) -> Scale:
        return self.scales[np.logaddexp.reduce(self.by_prior, axis=1).argmax()]

    @cached_property
    def relative_noise(self) -> float:
        """The noise over the series' spread."""
        return self.best.noise(self.best.alone) / self.best.repeats**0.5

    @property
    def noise(self) -> float:
        """The typical noise in the data's units."""
        return self.relative_noise / float(np.median(self.best.jacobian))


def fit_alone(family: Family, series: Series) -> Pilot:
    """Values are set aside while that raises the evidence, with each as likely anywhere in twice the range."""
    wide = series.sd[(np.abs(series.values) < 2 * series.sd) & (series.censored == 0)]
    series, swamping = _with_floor_noise(family, series), float(np.median(wide)) if len(wide) else 0.0
    pilot = _fit(family, series, np.arange(len(series.values)), swamping)
    penalty = -np.log(OUTLIER_PROBABILITY / (2 * np.ptp(series.values)))
    for _ in range(ROUNDS):
        for suspects in _suspects(pilot, series):
            kept = np.delete(pilot.kept, suspects)
            if np.ptp(series.values[kept]) == 0 or len(np.unique(series.times[kept])) < 3:
                continue
            alternative = _fit(family, series, kept, swamping)
            if alternative.log_evidence - penalty * len(suspects) > pilot.log_evidence:
                pilot = alternative
                break
        else:
            break
    return _with_proportional_noise(family, series.subset(pilot.kept), pilot)


def _with_proportional_noise(family: Family, series: Series, pilot: Pilot) -> Pilot:
    """The noise may grow with the level, and the curve be simpler as it is, than in logarithms.

    That is tried where logarithms fit better, or where even noise would swamp a positive curve's lowest value.
    """
    if series.grows or not np.isnan(series.sd).any():
        return pilot
    evidence = np.logaddexp.reduce(pilot.by_prior, axis=1)
    is_linear = np.array([scale.transform == LINEAR for scale in pilot.scales])
    is_swamped = series.positive and series.values.min() < 3 * pilot.noise
    if evidence[~is_linear].max() - COMPRESSED < evidence[is_linear].max() + 1 and not is_swamped:
        return pilot
    fitted = pilot.scales[np.where(is_linear, -np.inf, evidence).argmax()].fitted()
    profile = 1 / pilot.compressed.forward(fitted)[1]
    return Pilot(pilot.kept, (*pilot.scales, *_scales(family, series, LINEAR, profile / np.median(profile))))


def _fit(family: Family, series: Series, kept: np.ndarray, swamping: float = 0.0) -> Pilot:
    rest = series.subset(kept)
    transforms = [logarithmic(rest.values)] if series.grows else [LINEAR, compressing(rest.values, swamping)]
    return Pilot(kept, tuple(scale for each in transforms for scale in _scales(family, rest, each)))


def _scales(
    family: Family, series: Series, transform: Transform, profile: np.ndarray | float = 1.0
) -> list[Scale]:
    scale = Scale(family, series, transform, profile)
    return [scale, shared] if (shared := scale.sharing(series)) else [scale]


def _with_floor_noise(family: Family, series: Series) -> Series:
    """Censored values and runs of zeros do not show that noise is small: the other values set the noise."""
    is_censored = series.censored != 0
    at_floor = np.abs(series.values) < FLOOR * np.abs(series.values).max()
    if not is_censored.any() and (at_floor & np.isnan(series.sd)).sum() < 3:
        return series
    rest = series.subset(~(at_floor | is_censored))
    if len(np.unique(rest.times)) >= (FEWEST_TIMES if is_censored.any() else FEWEST_TO_JUDGE) and np.ptp(
        rest.values
    ):
        sd = _fit(family, rest, np.arange(len(rest.values))).noise_at(series.values)
    elif is_censored.any():
        sd = USUAL_ERROR * np.maximum(np.abs(series.values), np.abs(series.values[is_censored]).min())
    else:
        return series
    known = series.sd[~is_censored & (series.sd > 0)]
    sd = np.where(
        is_censored, known.min() if len(known) else sd, np.where(np.isnan(series.sd), sd, series.sd)
    )
    return replace(series, sd=sd).with_stand_ins()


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
