"""Each function of the formulas on the graph, against NumPy on numbers and against differences."""

import numpy as np
import pytest

from enzemble.lanes.derivatives import pull_back
from enzemble.lanes.graph import Graph
from enzemble.lanes.program import Program
from enzemble.model.formula import EVERYTHING, parse_formula
from enzemble.model.functions import FUNCTIONS

X = np.array([-3.3, -2.0, -0.6, -1e-9, 0.0, 1e-9, 0.4, 1.0, 1.7, 3.0, 5.2])
UNARY = [f"{name}(x)" for name, function in FUNCTIONS.items() if function.least == 1]
POWERS = ["x^2.5", "x^-3", "x^101", "x^y", "y^x", "0^x", "(-2)^x", "root(x, y)", "x^1e300", "x^inf"]


def computed(text, x, y):
    """The value and its slope by x."""
    nodes = Graph().inputs(2, 1)
    result = parse_formula(text, vocabulary=EVERYTHING).evaluate(dict(zip("xy", nodes, strict=True)))
    return Program([result, *pull_back([(result, 1.0)], nodes[:1])], nodes)(np.array([x, y]))


def expected(text, x, y):
    with np.errstate(all="ignore"):
        return parse_formula(text, vocabulary=EVERYTHING).evaluate({"x": x, "y": y})


@pytest.mark.parametrize("text", [*UNARY, *POWERS[:-2]])
def test_a_function_has_the_values_and_slopes_of_numpy(text):
    x, y = (part.ravel() for part in np.meshgrid(X, [-2.0, 0.5, 2.0, 3.0] + [0.0] * ("root" not in text)))
    values, slopes = computed(text, x, y)
    wanted = expected(text, x, y)
    np.testing.assert_allclose(values, wanted, rtol=1e-12, atol=1e-300)
    with np.errstate(all="ignore"):
        left, right = ((expected(text, x + step, y) - wanted) / step for step in (-1e-7, 1e-7))
        is_smooth = np.isclose(left, right, rtol=1e-4, atol=1e-6) & np.isfinite(left) & (np.abs(x) > 0.1)
    assert is_smooth.any() != (text == "(-2)^x")
    np.testing.assert_allclose(
        slopes[is_smooth], (left[is_smooth] + right[is_smooth]) / 2, rtol=1e-5, atol=1e-6
    )


@pytest.mark.parametrize("text", [*POWERS[-2:], "x / (y - y)", "(x - x)^-1", "(x * 0 - 2)^0.5", "ln(x * 0)"])
def test_an_undefined_formula_is_a_number_and_no_error(text):
    assert not np.isfinite(computed(f"1e9 * ({text})", [2.0], [1.0])[0]).any()


def test_the_side_of_a_branch_that_is_not_taken_spoils_no_slope():
    values, slopes = computed(
        "x + piecewise(x * sqrt(x - 1) + ln(x), x > 1, 3 * x)", [-1.0, 0.0, 2.0], [0.0] * 3
    )
    assert values == pytest.approx([-4, 0, 4 + np.log(2)]) and slopes == pytest.approx([4, 4, 3.5])
