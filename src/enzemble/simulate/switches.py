"""The times at which a model's own formulas change suddenly, where the integrator must stop and start afresh."""

from collections.abc import Callable
from typing import Any

import numpy as np

from enzemble.errors import InputError
from enzemble.model.functions import COMPARISONS
from enzemble.model.model import Model
from enzemble.simulate.conditions import Condition

GRID, BISECTIONS, DIGITS = 2000, 50, 12
MAX_SWITCHES = 1000
_SUDDEN = (*COMPARISONS.values(), np.floor, np.ceil)


def event_times(model: Model, condition: Condition) -> dict[str, float]:
    times, known = {}, _parameters(model, condition, np.zeros(1), np.nan)
    for event in model.events:
        times[event.id] = time = float(np.ravel(model.evaluate(event.time, known))[0])
        if np.isnan(time) or any(np.isnan(known[name]).any() for name in model.reads(event.time)):
            remedy = "Give the parameters in it exactly, in the model or in each condition"
            raise InputError.at(model.place(f"events.{event.id}.time"), "the time is uncertain", remedy)
    return times


def switch_times(model: Model, condition: Condition, end: float) -> np.ndarray:
    """Where a comparison or a rounding of the time changes its result, with the parameters at typical values."""

    def results(times: np.ndarray) -> np.ndarray:
        found: list[Any] = []

        def watch(function: Callable[..., Any], result: Any) -> None:
            if function in _SUDDEN:
                found.append(np.broadcast_to(np.nan_to_num(result), times.shape))

        known = _parameters(model, condition, times)  # a concentration is unknown, so its tests stay false
        for text in [reaction.rate for reaction in model.reactions if reaction.rate]:
            model.evaluate(text, known, times, watch)
        return np.reshape(found, (len(found), len(times)))

    grid = np.linspace(0, end, GRID)
    test, step = np.nonzero(np.diff(before := results(grid), axis=1))
    if len(set(step)) > MAX_SWITCHES:
        fault = f"its formulas change suddenly over {MAX_SWITCHES:,} times in {condition.name}"
        raise InputError.at(model.source, fault, "Simulate a shorter time")
    low, high = grid[step], grid[step + 1]
    for _ in range(BISECTIONS if len(step) else 0):
        middle = (low + high) / 2
        is_before = results(middle)[test, np.arange(len(test))] == before[test, step]
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    return np.array([float(f"{time:.{DIGITS}g}") for time in high if time > 10.0**-DIGITS * end])


def _parameters(
    model: Model, condition: Condition, times: np.ndarray, uncertain: float | None = None
) -> dict[str, Any]:
    usual = {
        item.id: item.typical if uncertain is None or item.value.is_exact else uncertain
        for item in model.parameters
    }
    values = {name: np.full(len(times), value) for name, value in usual.items()}
    for (kind, name, relative), mean, _, time, _ in condition.settings:
        if kind == "parameter" and name in values:
            values[name][times >= time] = mean * usual[name] if relative else mean
    return values
