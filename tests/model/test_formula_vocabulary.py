"""The words of formulas beyond arithmetic, and where they may be used."""

import numpy as np
import pytest

from enzemble.errors import InputError
from enzemble.lanes.graph import Graph, Node
from enzemble.model.formula import ARITHMETIC, EVERYTHING, name_text, parse_formula
from enzemble.model.functions import FUNCTIONS


def full(text):
    return parse_formula(text, vocabulary=EVERYTHING)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("piecewise(10, x < 2, 20, x <= 2, time)", [10, 20, 7]),
        ("piecewise(1, x == 2)", [np.nan, 1, np.nan]),
        ("(x > 1) + (x > 2) - (x != 1)", [0, 0, 1]),
        ("xor(x > 0, x > 1, x > 2) + 2 * and(x, not(x - 2)) + 4 * or(0, x >= 3)", [1, 2, 5]),
        ("factorial(x) + floor(x / 2) + ceil(x / 2)", [2, 4, 9]),
        ("max(x, 2, 0) + min(inf, x, 2)", [3, 4, 5]),
        ("log(2^x, 2) + root(x^3, 3) + cos(pi * x)", [1, 5, 5]),
    ],
)
def test_formulas_work_on_arrays(text, expected):
    np.testing.assert_allclose(full(text).evaluate({"x": np.array([1.0, 2, 3])}, time=7.0), expected)


def test_a_rate_law_keeps_pi_and_time_as_names():
    assert parse_formula("pi * time / inf").names == ("pi", "time", "inf")
    assert (full("pi * time").names, full("pi * time").reads_time) == ((), True)
    for name in ("pi", "time", "nan", "3PG", "1e5", "a `b`", "sin"):
        assert full(name_text(name)).program == (name,)


@pytest.mark.parametrize("text", ["sin(x)", "x > 1", "piecewise(1, x, 2)", "floor(x)"])
def test_a_rate_law_is_refused_what_the_engine_lacks(text):
    with pytest.raises(InputError):
        parse_formula(text)


@pytest.mark.parametrize("name", sorted(ARITHMETIC))
def test_the_engine_has_all_that_a_rate_law_may_use(name):
    text = f"{name}({', '.join('xy'[: int(min(FUNCTIONS[name].most, 2))])})"
    assert isinstance(parse_formula(text).evaluate(dict(zip("xy", Graph().inputs(2, 1), strict=True))), Node)


@pytest.mark.parametrize("text", ["max(x)", "sin(x, 2)", "1 < x < 2", "x = 1"])
def test_malformed_calls_and_comparisons_are_refused(text):
    with pytest.raises(InputError, match="belongs"):
        full(text)
