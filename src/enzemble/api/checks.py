"""What an option's value may be. A check refuses a bad value, and gives a good one in the form that is used."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf
from numbers import Integral, Real
from typing import Any

from enzemble.errors import InputError, InputProblem, did_you_mean, refuse, shown

Check = Callable[[str, Any], Any]  # given the option's name and value
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def unusable(option: str, value: object, remedy: str) -> InputError:
    return InputError.at(option, f"{shown(value)} cannot be used", remedy)


def whole(low: int, high: int) -> Check:
    def check(option: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
            raise unusable(option, value, f"Give a whole number from {low} to {high:,}")
        return int(value)

    return check


def number(allows: Callable[[float], bool], wanted: str) -> Check:
    def check(option: str, value: Any) -> float:
        if not (_is_number(value) and allows(value)):
            raise unusable(option, value, f"Give {wanted}")
        return value

    return check


def between(low: float, high: float) -> Check:
    return number(lambda value: low <= value <= high, f"a number from {low:g} to {high:g}")


def below(high: float) -> Check:
    return number(lambda value: 0 <= value < high, f"a number that is 0 or more, and under {high:g}")


positive = number(lambda value: 0 < value < inf, "a positive number")
not_negative = number(lambda value: 0 <= value < inf, "a number that is 0 or more")


def floats(each: Check, fewest: int, most: int) -> Check:
    def check(option: str, value: Any) -> list[float]:
        if not fewest <= len(values := listed(value)) <= most:
            raise InputError.at(option, f"there are {len(values):,}", f"Give from {fewest} to {most:,}")
        return [float(each(option, item)) for item in values]

    return check


def interval(most: float, least: float = 0.0) -> Check:
    def check(option: str, value: Any) -> tuple[float, float]:
        ends = listed(value)
        if not (len(ends) == 2 and all(map(_is_number, ends)) and least <= ends[0] < ends[1] <= most):
            remedy = (
                "Give a low and a higher value"
                + ", neither negative" * (least == 0)
                + f" nor above {most:g}" * (most < inf)
            )
            raise unusable(option, value, remedy)
        return float(ends[0]), float(ends[1])

    return check


def ranges(each: Check) -> Check:
    def check(option: str, value: Any) -> dict[str, Any]:
        if not isinstance(value or {}, Mapping):
            raise unusable(option, value, "Give {name: (low, high)}")
        return {str(name): each(f"{option}: {name}", ends) for name, ends in dict(value).items()}

    return check


def choice(*choices: str) -> Check:
    def check(option: str, value: Any) -> str:
        refuse(choice_problems(option, value, choices))
        return value

    return check


def choice_problems(option: str, value: object, choices: Sequence[str]) -> Iterator[InputProblem]:
    if not isinstance(value, str) or value not in choices:
        remedy = did_you_mean(str(value), choices, f"Choose from {', '.join(choices)}")
        yield InputProblem(option, f"{shown(value)} is not one of the choices", remedy)


def names(option: str, value: Any) -> list[str]:
    return list(map(str, listed(value)))


def duration(option: str, value: Any) -> float:
    """In seconds."""
    if found := re.fullmatch(r"([\d.e+-]+) ?(s|m|min|h|d|)", str(value).strip()):
        with suppress(ValueError):
            if (seconds := float(found[1]) * _SECONDS[found[2]]) > 0:
                return seconds
    raise unusable(option, value, "Give a positive number of seconds, or a time such as 10m or 2h")


def listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
