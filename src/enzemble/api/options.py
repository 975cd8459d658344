"""Checks of the options that several functions share."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf
from numbers import Integral, Real
from typing import Any

from enzemble.errors import InputError, InputProblem, did_you_mean, refuse, shown

MAX_DRAWS = 1_000_000
MAX_THREADS = 1_024
MOST_TIMES = 10_000


def draw_problems(draws: object, seed: object, threads: object, fewest: int = 1) -> Iterator[InputProblem]:
    """`draws` and `threads` may be None, which means all."""
    if draws is not None:
        yield from whole_number_problems("draws", draws, fewest, MAX_DRAWS)
    yield from whole_number_problems("seed", seed, 0, 2**63 - 1)
    if threads is not None:
        yield from whole_number_problems("threads", threads, 1, MAX_THREADS)


def whole_number_problems(option: str, value: object, low: int, high: int) -> Iterator[InputProblem]:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        yield InputProblem(
            option, f"{shown(value)} cannot be used", f"Give a whole number from {low} to {high:,}"
        )


def choice_problems(option: str, value: object, choices: Sequence[str]) -> Iterator[InputProblem]:
    if not isinstance(value, str) or value not in choices:
        remedy = did_you_mean(str(value), choices, f"Choose from {', '.join(choices)}")
        yield InputProblem(option, f"{shown(value)} is not one of the choices", remedy)


def listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def number_problems(option: str, values: Iterable[object], most: float = inf) -> Iterator[InputProblem]:
    for value in values:
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < most:
            remedy = "Give a number that is 0 or more" + (f", and under {most:g}" if most < inf else "")
            yield InputProblem(option, f"{shown(value)} cannot be used", remedy)


def positive_number_problems(option: str, value: object) -> Iterator[InputProblem]:
    if any(number_problems(option, [value])) or value == 0:
        yield InputProblem(option, f"{shown(value)} cannot be used", "Give a positive number")


def checked_times(times: object) -> list[float]:
    """The distinct `times`, in order."""
    wanted = listed(times)
    if not 0 < len(wanted) <= MOST_TIMES:
        raise InputError.at("times", f"there are {len(wanted):,}", f"Give from 1 to {MOST_TIMES:,}")
    refuse(number_problems("times", wanted))
    return sorted(set(map(float, wanted)))
