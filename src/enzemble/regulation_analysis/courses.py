"""One condition's time courses as joint draws of curves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from enzemble.errors import InputError
from enzemble.gp.curve import Curve
from enzemble.gp.series import FEWEST_TIMES, Series
from enzemble.gp.smooth import LARGEST_GROUP, MOST_EXACT_POINTS, Smoother
from enzemble.model.declarations import FEED
from enzemble.regulation_analysis.batches import level_draws, level_error, without_batches
from enzemble.regulation_analysis.culture import CELLS, FEEDING, FLOW, VOLUME, volume
from enzemble.regulation_analysis.levels import Levels
from enzemble.regulation_analysis.observations import ENZYME_KINDS, Key, Readings, Values
from enzemble.regulation_analysis.subnetworks import subnetworks

GRID = 101
JUMP = 5  # standard deviations between the reference and time 0
DISTANT = 10  # the fold between the reference and a later first sample that is worth a notice
DETECTION_LIMIT = 0.03  # of its largest reading: the most that an enzyme may be where it reads 0


class SmoothedCourse:
    """`curves` are the smoothed series, `held` the inputs that change in steps, and `reference` the state before.

    An amount cannot jump unless it is added from outside, so its reference is one more reading at time 0. The
    reference is then the curve's own start, which carries its uncertainty and its correlation with later times.
    """

    def __init__(
        self, levels: Levels, condition: str, smoother: Smoother, groups: Sequence[Sequence[str]] = ()
    ) -> None:
        """`groups` are the user's sub-networks, as names of metabolites, enzymes and reactions."""
        self.condition, self.seen, self._levels = condition, levels.observations, levels
        self.notices: list[tuple[Sequence[str], str]] = []  # names, and what is to be said of them
        self.held: dict[Key, tuple[np.ndarray, np.ndarray]] = {}
        self.series: dict[Key, Series] = {}
        self.clamped: set[str] = set()
        self.stepped: set[Key] = set()  # what is seen, or said, to jump at time 0
        self._anchored: set[Key] = set()
        self._batches: dict[Key, np.ndarray] = {}
        self._sort_variables()
        self.curves = self._smooth(smoother, groups) if self.series else {}
        self.reference = self._reference()
        self.stepped |= set(self.held)
        inside = {key[1] for key in self._balanced() if not self.seen.is_in_vessel(key)}
        self.continuous = {name for name in inside if ("concentration", name) not in self.stepped}
        self._check_culture()

    def _sort_variables(self) -> None:
        timed = self.seen.during[self.condition]
        untimed = self.seen.steady.get(self.condition, {})
        given = {key: rows for key, rows in untimed.items() if self.seen.is_input(key)} | timed
        self.clamped = {name for kind, name in given if kind == "clamp"}
        sparse, jumping, distant = [], [], []
        for key, readings in given.items():
            kind, name = key
            if kind in ("pool", "initial") or (kind == "concentration" and name in self.clamped):
                continue
            is_setting = self.seen.is_input(key) and kind not in ENZYME_KINDS
            few = len(np.unique(readings.times)) < FEWEST_TIMES
            if (
                key not in timed
                or kind in ("clamp", "parameter")
                or (is_setting and (few or not readings.sd.any()))
            ):
                self._hold(("concentration", name) if kind == "clamp" else key, readings)
                continue
            if kind in ENZYME_KINDS and few and self._is_step(key, readings):
                self._hold(key, readings, Readings.single(1.0))
                continue
            if key == CELLS and not (readings.values > 0).all():
                fault = f"the biomass at time {readings.times[readings.values.argmin()]:g} is not positive"
                raise InputError.at(f"{self.seen.source}: {self.condition}", fault, "Leave that reading out")
            readings, batches = without_batches(readings)
            start = given.get(("initial", name)) if kind in ("concentration", CELLS[0]) else None
            if start:
                self.stepped.add(key)
            elif kind != "flux" and not is_setting:
                start = self._given_reference(key, readings)
                if start and len(batches):  # the batches' level is itself uncertain against the reference
                    start = replace(start, sd=np.hypot(start.sd, level_error(batches) * start.values))
                if start and _jumps(readings, start):
                    jumping.append(name)
                    self.stepped.add(key)
                    start = None
                elif start:
                    self._anchored.add(key)
                    distant += [name] * _is_distant(readings, start)
            series = _series(key, readings, start)
            if len(np.unique(series.times)) < FEWEST_TIMES:
                sparse.append(name)
                self._anchored.discard(key)
            else:
                self.series[key] = series
                self._batches |= {key: batches} if len(batches) else {}
        self._notice(sparse, f"too few times to smooth, so left out. Measure at {FEWEST_TIMES} times or more")
        self._notice(
            [name for name in sparse if any((kind, name) in timed for kind in ENZYME_KINDS)],
            "for a level that was set and then held, leave its time empty",
        )
        self._notice(
            jumping,
            "far from the reference at time 0, which is read as a jump. If not, correct the reference",
        )
        self._notice(
            distant,
            f"over {DISTANT}-fold from the reference at the first sample. Check that both have one unit",
        )

    def _is_step(self, key: Key, readings: Readings) -> bool:
        """Whether an enzyme's few levels were set. Without a reference, one at time 0 may be a multiple."""
        is_exact, is_at_once = not readings.sd.any(), not readings.times.any()
        if readings.relative.all() or self.seen.reference(self.condition, key):
            return is_exact or is_at_once
        is_modest = all(level == 0 or 1 / DISTANT <= level <= DISTANT for level in readings.values)
        if is_multiple := is_at_once and (is_exact or is_modest):
            self._notice(
                [key[1]],
                "read as a multiple of the reference's level. If it is an amount, give the reference's",
            )
        return is_multiple

    def _notice(self, names: Sequence[str], words: str) -> None:
        self.notices.append((names, words))

    def _given_reference(self, key: Key, readings: Readings) -> Readings | None:
        if self.seen.is_in_vessel(key):  # each culture has its own start, whatever the reference's medium
            return self.seen.before.get(self.condition, {}).get(key)
        found = self.seen.reference(self.condition, key)
        # Ratios that include time 0 were probably divided by that noisy sample, which is then no exact 1.
        if found is None and readings.relative.all() and not (readings.times == 0).any():
            return Readings.single(1.0)
        return found

    def _hold(self, key: Key, readings: Readings, otherwise: Readings | None = None) -> None:
        """`otherwise` stands in for a reference that is not given."""
        when = np.nan_to_num(readings.times)
        times = np.unique(when)
        steps = [self._levels(key, readings.subset(when == time)) for time in times]
        if key[0] == "parameter":
            usual = self._levels.reference(self.condition).get(key, np.zeros_like(steps[0]))
            self.held[key] = times, np.concatenate([usual, *steps])
            return
        before = self._given_reference(key, readings) or otherwise
        if before is None and times[0] > 0:
            self._notice([key[1]], f"not known before time {times[0]:g}, so left out. Give its reference")
            return
        self.held[key] = times, np.concatenate([self._levels(key, before) if before else steps[0], *steps])

    def _smooth(self, smoother: Smoother, chosen: Sequence[Sequence[str]]) -> dict[Key, Curve]:
        keys = subnetworks(self.seen.model, list(self.series), LARGEST_GROUP[smoother.method], chosen)
        groups = [[self.series[key] for key in group] for group in keys]
        self._check_size(groups, smoother)
        curves = smoother(groups)
        flat = [key[1] for key, series in self.series.items() if series.is_constant]
        self._notice(
            flat, "every value is the same, so taken as constant. If that is a detection limit, remove it"
        )
        early = [key[1] for key, series in self.series.items() if series.times.max() < 0.75 * self.times[-1]]
        self._notice(
            early, "measured only early on; what depends on it later is extrapolated. Measure to the end"
        )
        gains = {key: level_draws(logs, smoother.draws, smoother.rng) for key, logs in self._batches.items()}
        return {key: replace(curves[series.name], gain=gains.get(key)) for key, series in self.series.items()}

    def _check_culture(self) -> None:
        model, place = self.seen.model, f"{self.seen.source}: {self.condition}"
        outside = [name for name in model.medium if ("concentration", name) in self.curves]
        if CELLS not in self.curves:
            words = f"in the medium, so in no balance without the biomass. Give it at {FEWEST_TIMES} times or more"
            self._notice(outside, words)
            return
        inputs = self.reference | {key: steps[1:] for key, (_, steps) in self.held.items()}
        if not any(key in inputs and inputs[key].any() for key in (FLOW, FEEDING)):
            return
        given = {*self.held, *self.seen.references(self.condition)}
        unfed = [name for name in outside if ("parameter", FEED + name) not in given]
        self._notice(
            unfed, f"in the feed as in the model's medium, or else not at all. If not, give {FEED}NAME"
        )
        if (
            outside
            and not any(inputs["parameter", FEED + name].any() for name in model.medium)
            and unfed == outside
        ):
            remedy = f"Give a parameter such as {FEED}{outside[0]}, even if it is 0"
            raise InputError.at(place, "there is an inflow, and nothing says what it holds", remedy)

    def _check_size(self, groups: list[list[Series]], smoother: Smoother) -> None:
        together = sum if smoother.method == "multi" or smoother.constraints.tie else max
        points = max(together(len(series.times) for series in group) for group in groups)
        if smoother.method != "auto" and points > MOST_EXACT_POINTS:
            fault = f"the method {smoother.method} fits up to {MOST_EXACT_POINTS:,} points at once, not {points:,}"
            raise InputError.at(f"{self.seen.source}: {self.condition}", fault, "Use the method auto")

    def _reference(self) -> Values:
        given = self.seen.references(self.condition)
        values = self._levels.reference(
            self.condition, but={key for key in self._anchored if key in given and given[key].sd.all()}
        )
        values |= {
            key: steps[:1] for key, (_, steps) in self.held.items() if key in values or key[0] != "flux"
        }
        for key, curve in self.curves.items():
            if key not in values and key[0] != "flux":
                values[key] = curve.at(np.zeros(1))
        return values

    @cached_property
    def times(self) -> np.ndarray:
        """The distinct times of the series."""
        return np.unique(np.concatenate([series.times for series in self.series.values()]))

    def grid(self) -> np.ndarray:
        """Fine times, half spread evenly and half as the samples are."""
        times = self.times
        position = np.linspace(0, 1, len(times)) + (times - times[0]) / np.ptp(times)
        fine = np.interp(np.linspace(0, 2, GRID), position, times)
        return np.unique(np.clip([float(f"{time:.6g}") for time in fine], times[0], times[-1]))

    def values(self, times: np.ndarray) -> Values:
        values = {key: curve.at(times) for key, curve in self.curves.items()}
        for key, (starts, steps) in self.held.items():
            values[key] = steps[np.searchsorted(starts, times, side="right")]
        if FEEDING in self.reference:
            starts, steps = self.held.get(FEEDING, (np.zeros(0), self.reference[FEEDING]))
            values[VOLUME] = volume(np.append(0, starts), steps, times)
        return values

    def derivative(self, times: np.ndarray) -> Values:
        """Of the biomass, and of each balanced metabolite that was measured in absolute units."""
        return {key: self.curves[key].derivative(times) for key in self._balanced()}

    def _balanced(self) -> Iterator[Key]:
        for key in self.curves:
            is_amount = key[0] == "concentration" and not self.seen.is_input(key)
            if key == CELLS or (is_amount and key not in self.seen.unscaled):
                yield key


def _series(key: Key, readings: Readings, start: Readings | None) -> Series:
    name = key[1] if key[0] in ("concentration", CELLS[0]) else f"{key[1]} ({key[0].replace('_', ' ')})"
    times, values, sd, censored = readings.times, readings.values, readings.sd, readings.censored
    independent = readings.samples >= 0
    if start is not None:
        # A reference without an sd is as good as the series' own readings.
        sd = np.append(sd, np.where(np.isnan(start.sd), np.median(sd), start.sd))
        times, values = np.append(times, np.zeros(len(start.values))), np.append(values, start.values)
        censored = np.append(censored, start.censored)
        independent = np.append(independent, np.ones(len(start.values), bool))
    is_undetected = (values == 0) & (sd != 0) & (key[0] in ENZYME_KINDS)
    if len(np.unique(times[is_undetected])) > 1 and values.min() == 0 < values.max():
        limit = min(values[values > 0].min(), DETECTION_LIMIT * values.max())
        values, censored = np.where(is_undetected, limit, values), np.where(is_undetected, -1, censored)
    # An enzyme that is induced may read as nothing at first.
    is_present = len(np.unique(times[values <= 0])) <= 1 and bool(values.max() > 0)
    return Series(
        name,
        times,
        values,
        sd,
        key[1],
        censored=censored,
        independent=independent,
        positive=is_present and key[0] in ENZYME_KINDS,
        grows=bool(values.min() > 0) and key == CELLS,
    )


def _is_distant(readings: Readings, start: Readings) -> bool:
    """Whether the step to the first sample is by a large factor, and well beyond any later one."""
    values = readings.values[np.argsort(readings.times)]
    low, high = sorted([start.values.mean(), values[0]])
    return bool(0 < DISTANT * low < high and high - low > 2 * np.abs(np.diff(values)).max(initial=0))


def _jumps(readings: Readings, start: Readings) -> bool:
    """Whether the readings at time 0 are too far from the reference for additive or proportional noise."""
    at_zero = readings.times == 0
    if (
        not at_zero.any()
        or readings.censored[at_zero].any()
        or start.censored.any()
        or len(readings.values) < FEWEST_TIMES
    ):
        return False
    values, first = readings.values[np.argsort(readings.times)], readings.values[at_zero].mean()
    roughness = 0.6 * np.abs(np.diff(values, 2))  # its median is the sd of white noise
    proportional = np.median(roughness / np.maximum(np.abs(values[1:-1]), 1e-30)) * abs(first)
    noise = readings.sd[at_zero].max()
    noise = max(np.median(roughness), proportional) if np.isnan(noise) else noise
    tolerance = JUMP * np.hypot(noise, np.nan_to_num(start.sd, nan=noise).max()) + 0.01 * abs(first)
    return bool(abs(first - start.values.mean()) > tolerance)
