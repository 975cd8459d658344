"""One time course: fits, rates and coefficients over time."""

from collections.abc import Callable, Iterable

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.regulation_analysis.coefficients import Ratio, ratios
from enzemble.regulation_analysis.control import Control, record_rate_ratios
from enzemble.regulation_analysis.courses import SmoothedCourse
from enzemble.regulation_analysis.culture import CELLS
from enzemble.regulation_analysis.equations import Terms
from enzemble.regulation_analysis.observations import Values
from enzemble.regulation_analysis.rates import State
from enzemble.regulation_analysis.study import Study
from enzemble.regulation_analysis.trajectory import Trajectory

STRETCH = 4_000_000  # numbers in one array of draws; more times than fit are taken in turn
MEAN_TIMES = 40

# Given each smoothed course, the times that were reported and the rates that the data determine.
Follower = Callable[[Study, SmoothedCourse, np.ndarray, list[Terms]], None]


def analyse_course(
    study: Study, condition: str, each_course: Follower | None = None, control: Control | None = None
) -> Control | None:
    """Record a course's results, and return it if it could be smoothed."""
    options, solver = study.options, study.solver
    course = SmoothedCourse(study.levels, condition, study.smoother, options.groups)
    for names, words in course.notices:
        study.notice(condition, names, words)
    if not course.curves:
        return None
    _refuse_events(study, course)
    _describe_series(study, course)
    start = course.values(np.zeros(1))
    at_start = solver.starting_sides(course)
    targets = study.targets(condition, at_start, course.reference | start)
    reference = study.reference(condition, targets, course.reference, at_start)
    # A flux that is only relative may have no reference of its own.
    reference = State(start | reference.values, reference.rates)
    state = Trajectory(course, solver, reference.rates, study.levels.rng).at

    def baseline(times: np.ndarray, now: State) -> State:
        return control.beside(course, now, times) if control else reference

    def ratios_at(times: np.ndarray, before: State, now: State) -> Iterable[Ratio]:
        if options.form == "instantaneous":
            half = 0.002 * (times + np.diff(course.times).mean())
            before, now = (state(np.clip(times + shift, 0, course.times[-1])) for shift in (-half, half))
        return () if condition == options.against else ratios(study.seen, before, now, options.form)

    last = min(course.times[-1], control.course.times[-1] if control else np.inf)
    if options.times is None:
        times = (grid := course.grid())[grid <= last]
    else:
        times = _within(study, condition, last, np.unique(options.times))
    fits_on_the_way = options.times is None and control is None
    step = max(STRETCH // (options.draws * max(len(targets), len(start))), 1)
    for stretch in (times[i : i + step] for i in range(0, len(times), step)):
        now = state(stretch)
        before = baseline(stretch, now)
        study.record(condition, stretch, now, ratios_at(stretch, before, now))
        if condition != options.against:
            study.record_changes(condition, stretch, before.values, now.values)
        if control:
            record_rate_ratios(study, condition, stretch, before, now)
        if fits_on_the_way:
            _record_fits(study, course, stretch, now.values)
    if not fits_on_the_way:
        _record_fits(study, course, course.grid(), {})
    if CELLS in course.curves:
        _record_means(study, course, state)
    if options.density_at is not None and len(
        at := _within(study, condition, last, np.array([options.density_at]))
    ):
        now = state(at)
        study.record_densities(condition, at[0], ratios_at(at, baseline(at, now), now))
    if each_course:
        each_course(study, course, times, targets)
    return Control(course, state)


def _record_means(study: Study, course: SmoothedCourse, state: Callable[[np.ndarray], State]) -> None:
    """A culture's rates averaged over time, which is what is quoted for balanced growth."""
    start, end = course.times[[0, -1]]
    middles = start + (np.arange(MEAN_TIMES) + 0.5) / MEAN_TIMES * (end - start)
    for name, draws in study.named_rates(state(middles)).items():
        labels = {"condition": course.condition, "start": start, "end": end, "reaction": name}
        study.tables.add_draws("mean_rates", draws.mean(axis=0, keepdims=True), **labels)


def _refuse_events(study: Study, course: SmoothedCourse) -> None:
    """A smooth curve through a jump would read it as a rate."""
    inputs = course.reference | course.values(np.zeros(1))
    known = {name: draws.mean() for (kind, name), draws in inputs.items() if kind == "parameter"}
    for event in study.model.events:
        names = [name for name, _ in event.set if ("concentration", name) in course.curves]
        if names and 0 < study.model.evaluate(event.time, known) <= course.times[-1]:
            fault = f"it makes {listing(names)} jump within {course.condition}, which a smooth curve cannot follow"
            remedy = "Remove it, and make each side of it a condition with its own time 0"
            raise InputError.at(study.model.place(f"events.{event.id}"), fault, remedy)


def _record_fits(study: Study, course: SmoothedCourse, times: np.ndarray, known: Values) -> None:
    for key, curve in course.curves.items():
        draws = known[key] if key in known else curve.at(times)
        study.tables.add_draws(
            "fits", draws, condition=course.condition, time=times, kind=key[0], name=key[1]
        )


def _within(study: Study, condition: str, last: float, times: np.ndarray) -> np.ndarray:
    late = [f"time {time:g}" for time in times[times > last]]
    study.notice(condition, late, f"after the last measurement, at {last:g}, so left out")
    return times[times <= last].astype(float)


def _describe_series(study: Study, course: SmoothedCourse) -> None:
    for (kind, name), curve in course.curves.items():
        labels = {"condition": course.condition, "kind": kind, "name": name}
        series = course.series[kind, name]
        count, outlier = len(series.times), np.isin(np.arange(len(series.times)), curve.outliers)
        study.tables.add("readings", count, **labels, time=series.times, value=series.values, outlier=outlier)
        about = {"noise": curve.noise, "outliers": len(curve.outliers), "favoured": curve.summary}
        study.tables.add("series", **labels, points=count, **about)
    names = [
        key[1] for key, curve in course.curves.items() if curve.noise > 1.3 * course.series[key].sd.max()
    ]
    study.notice(course.condition, names, "the scatter is well above the given sd, and is used in its place")
    names = [name for (_, name), curve in course.curves.items() if curve.outliers]
    study.notice(course.condition, names, "some values were set aside as outliers; readings.csv marks them")
