"""Equations and rate laws: known readings, and nothing but our own errors on any text."""

import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enzemble.errors import InputError
from enzemble.model.equation import equation_text, parse_equation
from enzemble.model.formula import parse_formula

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "substrates", "products"),
    [
        ("ATP + Met -> AdoMet", {"ATP": 1, "Met": 1}, {"AdoMet": 1}),
        ("2 ADP <=> ATP+AMP", {"ADP": 2}, {"ATP": 1, "AMP": 1}),
        ("-> Met", {}, {"Met": 1}),
        ("Lys →", {"Lys": 1}, {}),
        ("3PG = 2PG", {"3PG": 1}, {"2PG": 1}),
        ("NAD+ + 1.5*X --> NADH + H+", {"NAD+": 1, "X": 1.5}, {"NADH": 1, "H+": 1}),
        ("NAD(+) + Fe(2+) -> H+[c] + H+_in", {"NAD(+)": 1, "Fe(2+)": 1}, {"H+[c]": 1, "H+_in": 1}),
        ("A+(S)-malate -> B +_c", {"A": 1, "(S)-malate": 1}, {"B": 1, "_c": 1}),
        ("`a -> b` + 1e-3 glc-D[c] -> `2 x`", {"a -> b": 1, "glc-D[c]": 0.001}, {"2 x": 1}),
    ],
)
def test_equations_keep_their_order_and_coefficients(text, substrates, products):
    assert parse_equation(text) == (tuple(substrates.items()), tuple(products.items()))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("A + B", "no arrows"),
        ("A -> B -> C", "2 arrows"),
        ("A B -> C", "cannot read"),
        ("A + -> C", "cannot read"),
        ("0 A -> C", "no usable coefficient"),
        ("1e999 A -> C", "no usable coefficient"),
        ("A + " * 10_000 + "A -> B", "longer than 20,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_equation_names_its_place_and_fault(text, fault):
    with pytest.raises(InputError, match=f"^here: .*{fault}"):
        parse_equation(text, "here")


sides = st.lists(st.tuples(st.text(min_size=1), st.floats(1e-9, 1e20) | st.just(1.0)), max_size=3).map(tuple)


@seeded
@given(sides, sides)
def test_any_names_survive_being_written_in_an_equation(substrates, products):
    assert parse_equation(equation_text(substrates, products)) == (substrates, products)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("250 * S / (2 + S)", 150),
        ("-S^2", -9),
        ("2^S^2", 512),
        ("S ** -1", 1 / 3),
        ("12 / S / 2 - 1 - 1", 0),
        ("max(S, 4) + min(S, 4) + abs(-S) + pow(S, 2)", 19),
        (
            "ln(S) + LOG10(S) + log2(S) + exp(S) + sqrt(S)",
            math.log(3) + math.log10(3) + math.log2(3) + math.exp(3) + 3**0.5,
        ),
        ("3PG * `a b` * 1e-1", 3.5),
    ],
)
def test_rate_laws_follow_the_rules_of_arithmetic(text, expected):
    assert parse_formula(text).evaluate({"S": 3.0, "3PG": 5.0, "a b": 7.0}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("open(S)", "not a function"),
        ("S.real", "'.' at character 2"),
        ("2 S", "where an operator belongs"),
        ("S / (1 - 1)", "divides by zero"),
        ("9^9^9", "infinite"),
        ("(" * 5_000 + "S", "nested more than 50"),
        ("-" * 5_000 + "S", "nested more than 50"),
        ("", "the end"),
    ],
    ids=lambda value: value[:20],
)
def test_a_rate_law_is_only_arithmetic(text, fault):
    with pytest.raises(InputError, match=fault):
        parse_formula(text)


def test_a_long_flat_rate_law_needs_no_recursion():
    assert parse_formula("+".join(["S"] * 9_000)).evaluate({"S": 2.0}) == 18_000


expressions = st.recursive(
    st.sampled_from(["x", "y", "2", "0.5"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*"), inner).map(" ".join)
        | inner.map("({})".format)
        | inner.map("-{}".format)
    ),
    max_leaves=10,
)


@seeded
@given(expressions)
def test_precedence_agrees_with_python(text):
    values = {"x": 1.25, "y": -3.0}
    assert parse_formula(text).evaluate(values) == pytest.approx(eval(text, {}, values))


PIECES = [*"+-*/^()`,.=<>e 0\n²٣", "->", "1e999", "A", "exp", "min", "2", "**"]


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join))
def test_any_text_is_read_or_gets_our_own_error(text):
    for candidate in (text, f"A -> {text}"):
        with suppress(InputError):
            assert all(name and count > 0 for side in parse_equation(candidate) for name, count in side)
    with suppress(InputError), np.errstate(all="ignore"):
        law = parse_formula(text)
        assert np.isreal(law.evaluate(dict.fromkeys(law.names, np.float64(2))))
