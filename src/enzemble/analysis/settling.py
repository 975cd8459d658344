"""The steady state that a kinetic SBML model reaches from its initial values, or why it reaches none.

The model is followed in time, which tells an oscillation from a pile-up as a search for roots cannot.
"""

from typing import Any, NamedTuple

import numpy as np

from enzemble.errors import listing
from enzemble.formats.foreign.dynamics import UNDEFINED, Dynamics
from enzemble.formats.foreign.sbml.description import Description
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot
from enzemble.model.measurements import REFERENCE
from enzemble.simulate.conditions import Condition, Experiment
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE
from enzemble.simulate.simulator import Simulator

MAX_STEPS = 20_000
FIRST_TIME = 1e-9
HORIZONS = 1e5, 1e15  # most settle by the first; far beyond it, rounding shortens the steps
SETTLED = 1e-10  # net over gross rate of change of each variable
ROUNDING = 1e-6  # the most of that ratio that is put down to rounding, which can keep it above SETTLED
TURNS, LOOKS = 40, 500  # changes of direction that show an oscillation, among so many times


class _Course(NamedTuple):
    """As far as it could be followed. Arrays are `[variable or reaction, time]`; `known` is for formulas."""

    times: np.ndarray
    outcome: Outcome
    known: dict[str, Any]
    levels: np.ndarray
    rates: np.ndarray
    net: np.ndarray
    gross: np.ndarray


def settled(description: Description) -> Dynamics:
    """Its `values` are those at which each species is made as fast as it is used."""
    dynamics = Dynamics(description)
    kinetics, start = Kinetics(dynamics.model), dict(dynamics.values)
    for horizon in HORIZONS:
        course = _follow(kinetics, np.geomspace(FIRST_TIME, horizon, round(np.log2(horizon / FIRST_TIME))))
        moving = _moving(kinetics, course)
        if len(still := np.flatnonzero(~moving.any(axis=0))) or course.outcome != Outcome.SOLVED:
            break
    last = still[0] if len(still) else -1
    dynamics.move_to(
        {name: np.broadcast_to(own, course.times.shape)[last] for name, own in course.known.items()}
    )
    if gone := [key for key in description.compartments if dynamics.values[key] < 1e-9 * start[key]]:
        raise dynamics.failure(f"{listing(gone)} shrinks to nothing")
    if not len(still):
        raise dynamics.failure(_cause(kinetics, course, moving[:, -1]))
    rates = np.abs(course.rates[[name in description.reactions for name in dynamics.model.reaction_index]])
    if len(rates) and not rates[:, last].max() > 1e-9 * rates[:, : last + 1].max():
        raise dynamics.failure("it runs down to an equilibrium without flux")
    return dynamics


def _follow(kinetics: Kinetics, times: np.ndarray) -> _Course:
    model, times = kinetics.model, np.r_[0.0, times]
    names = [item.id for item in model.metabolites if not item.rule]
    outputs = [Slot("concentration", name, False) for name in names]
    outputs += [Slot("flux", name, False) for name in model.reaction_index]
    method = PRECISE._replace(limit=MAX_STEPS - len(times))
    simulator = Simulator(kinetics, [Experiment(Condition(REFERENCE), times)], outputs, method)
    solution = simulator.solve(np.zeros((0, 1)), np.zeros((0, 1)))
    is_reached = np.isfinite(found := solution.outputs[..., 0].T).all(axis=0) | (times == 0)
    levels, rates = np.split(found[:, is_reached], [len(names)])
    weights = model.balances(model.balanced) / np.reshape(
        [model.capacity(name) for name in model.balanced], (-1, 1)
    )
    return _Course(
        times[is_reached],
        Outcome(solution.outcomes[0, 0]),
        dict(zip(names, levels, strict=True)) | {item.id: item.typical for item in model.parameters},
        levels[np.isin(names, model.balanced)],
        rates,
        weights @ rates,
        np.abs(weights) @ np.abs(rates),
    )


def _moving(kinetics: Kinetics, course: _Course) -> np.ndarray:
    """`[variable, time]`."""
    model, levels, speed = kinetics.model, course.levels, np.abs(course.net)
    floor = 1e-14 * (np.abs(levels[:, 0]).max(initial=0) or 1.0)
    band = 1e-7 * np.abs(levels) + floor
    # A true change of this size would have left the band since the last time.
    is_rounding = (np.abs(np.diff(levels, prepend=np.inf)) < band).all(axis=0)
    is_rounding = is_rounding & (speed * np.diff(course.times, prepend=0) > 100 * band)
    has_one_term = np.count_nonzero(model.balances(model.balanced), axis=1)[:, None] == 1
    is_rounding &= has_one_term | (speed < ROUNDING * course.gross) | (np.abs(levels) < floor)
    peak = np.maximum.accumulate(course.gross, axis=1)
    return ~is_rounding & ~(speed <= SETTLED * course.gross + 1e-15 * peak)


def _cause(kinetics: Kinetics, course: _Course, is_moving: np.ndarray) -> str:
    names, end = np.array(kinetics.model.balanced), course.times[-1]
    changing, time = listing(names[is_moving].tolist()), f"time {end:.3g}"
    if course.outcome == Outcome.NOT_FINITE:
        return f"after {time}, a rate {UNDEFINED}"
    if course.outcome != Outcome.UNSETTLED:
        return f"{changing} keep changing at {time}, as in a pile-up or a drain"
    dense = _follow(kinetics, end * np.linspace(0, 1, LOOKS)[1:] ** 2)
    for_sure = np.abs(dense.net) > 1e-3 * dense.gross + 1e-9 * dense.gross.max(axis=1, keepdims=True)
    turns = np.array(
        [np.count_nonzero(np.diff(net[sure] > 0)) for net, sure in zip(dense.net, for_sure, strict=True)]
    )
    if (is_cycling := turns > TURNS).any():
        return f"{listing(names[is_cycling].tolist())} still rise and fall at {time}, in an oscillation"
    return f"the search reached its limit of work at {time}, with {changing} still changing, so there may yet be one"
