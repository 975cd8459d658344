import copy

import numpy as np
import pytest
from scipy.special import exprel as scipy_exprel
from scipy.special import log_ndtr

from enzemble.lanes import graph as g
from enzemble.lanes.derivatives import pull_back
from enzemble.lanes.products import Sparse
from enzemble.lanes.program import Program
from enzemble.lanes.sparse import SparseLU


@pytest.mark.parametrize(
    ("ours", "truth", "points", "tolerance"),
    [
        (g.exp, np.exp, np.linspace(-690, 700, 5001), 1e-15),
        (g.log, np.log, np.geomspace(1e-300, 1e300, 5000), 1e-15),
        (g.log, np.log, np.linspace(0.5, 2, 5000), 1e-15),
        (g.exprel, scipy_exprel, np.r_[0, np.geomspace(1e-20, 50, 99), -np.geomspace(1e-20, 50, 99)], 1e-12),
        (g.normal_to_exponential, lambda z: -log_ndtr(-z), np.linspace(-30, 30, 5001), 1e-10),
        (lambda x: x**5 + x**-2 + x**1.5, lambda x: x**5 + x**-2 + x**1.5, np.linspace(0.1, 9, 50), 1e-14),
    ],
)
def test_functions_match_numpy_and_scipy(ours, truth, points, tolerance):
    x = g.Graph().input(1)
    np.testing.assert_allclose(Program([ours(x)], [x])(points[None])[0], truth(points), rtol=tolerance)


def test_not_a_number_spreads():
    x = g.Graph().input(1)
    results = Program([g.exp(x), g.log(x), g.normal_to_exponential(x)], [x])(np.array([[np.nan, -1.0]]))
    assert np.isnan(results).tolist() == [[True, False], [True, True], [True, False]]


def test_gradient_matches_finite_differences():
    a, b, c = inputs = g.Graph().inputs(3, 1)
    f = g.exp(a * b) / (1 + c**2) - g.log(abs(b)) * g.sqrt(2 + a) + g.maximum(a, b) * g.minimum(b, c)
    f += g.normal_to_exponential(c) * g.where_positive(a, b, c * c)
    program = Program([f, *pull_back([(f, 1.0)], inputs)], inputs)
    points = np.random.default_rng(0).uniform(-1, 1, (3, 70))
    for i, step in enumerate(1e-6 * np.eye(3)[:, :, None]):
        slope = (program(points + step)[0] - program(points - step)[0]) / 2e-6
        np.testing.assert_allclose(program(points)[1 + i], slope, rtol=1e-5, atol=1e-7)


def test_cases_share_inputs_and_sum():
    a, b = g.Graph().inputs(2, 1)
    rng = np.random.default_rng(0)
    shared, cases = rng.random((1, 45)), rng.random((4, 1, 45))
    each, summed = Program([a - b, a * b], [a], [b]).run(shared, cases, summed=1)
    np.testing.assert_allclose(each, shared - cases)
    np.testing.assert_allclose(summed, (shared * cases).sum(axis=0))


@pytest.mark.parametrize(("count", "draws"), [(1, 1), (50, 1), (1, 100), (7, 45)])
def test_iteration_finishes_every_job_that_is_not_skipped(count, draws):
    scale, x, square = g.Graph().inputs(3, 1)
    better = (x + square * scale / x) / 2
    program = Program(
        [g.where_positive(abs(better - x) - 1e-12 * x, 0.0, 1.0), better, better], [scale], [x, square]
    )
    rng = np.random.default_rng(0)
    scales, squares = rng.uniform(1, 9, (1, draws)), np.exp(rng.uniform(0, 30, (count, draws)))
    skipped = np.arange(count * draws).reshape(count, draws) % 5 == 4
    outcomes = np.where(skipped, 9, 0).astype(np.int8)
    roots, _ = program.iterate(scales, np.stack([np.ones_like(squares), squares], axis=1), 1, 99, outcomes)
    np.testing.assert_allclose(roots[:, 0], np.where(skipped, np.nan, np.sqrt(squares * scales)))
    np.testing.assert_array_equal(outcomes, np.where(skipped, 9, 1))


def test_sparse_factors_match_dense_algebra():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(30, 30)) * (rng.random((30, 30)) < 0.1) + np.diag(rng.choice([-3.0, 3.0], 30))
    factors = SparseLU([{j: row[j] for j in np.flatnonzero(row)} for row in dense])
    right = rng.normal(size=30)
    np.testing.assert_allclose(factors.solve(right), np.linalg.solve(dense, right))
    np.testing.assert_allclose(factors.solve_transposed(right), np.linalg.solve(dense.T, right))
    assert factors.sign == np.sign(np.linalg.det(dense))


@pytest.mark.parametrize("seed", range(3))
def test_compiled_program_gives_the_interpreters_bits_and_survives_pickling(seed):
    rng = np.random.default_rng(seed)
    values = inputs = g.Graph().inputs(9, 1)
    forms = [
        lambda a, b, c: a * b + c,
        lambda a, b, c: (c - a * b) / (1 + abs(c)),
        lambda a, b, c: g.maximum(a, b) - g.minimum(b, 0.3),
        lambda a, b, c: g.where_positive(a, b, g.sqrt(abs(c))),
    ] * 9 + [lambda a, b, c: g.exp(-abs(a)) + g.log(1 + abs(b)) * g.normal_to_exponential(c / (1 + abs(c)))]
    for form in rng.choice(forms, 600):
        values = [*values, form(*(values[i] for i in rng.integers(len(values), size=3)))]
    program, points = Program(values[::5], inputs), rng.uniform(-1, 1, (9, 70))
    interpreted = program(points)
    program.compile()
    assert len(program._native.tape) < len(program.tape) / 5
    assert np.isfinite(interpreted).mean() > 0.9
    np.testing.assert_array_equal(program(points), interpreted)
    np.testing.assert_array_equal(copy.deepcopy(program)(points), interpreted)


@pytest.mark.parametrize("draws", [3, 32, 45])
def test_compiled_iteration_ends_each_job_whenever_the_others_do(draws):
    """Slow jobs change lanes as the quick ones end. Each halves its x until that is under its draw's limit."""
    rng, graph = np.random.default_rng(draws), g.Graph()
    (limit,), (x, tag) = graph.inputs(1, 1), graph.inputs(2, 2)
    half = x * 0.5
    program = Program([g.where_positive(limit - half, 1.0, 0.0), half, half + tag * limit], [limit], [x, tag])
    program.compile()
    limits, cases = rng.uniform(1, 2, (1, draws)), np.exp(rng.exponential(8, (4, 2, draws)) + 1)
    outcomes = np.zeros((4, draws), np.int8)
    results, repeats = program.iterate(limits, cases, 1, 1000, outcomes)
    halvings = np.floor(np.log2(cases[:, 0] / limits)) + 1
    assert len(program._native.tape) == 1 and outcomes.all() and repeats == halvings.sum()
    np.testing.assert_allclose(results[:, 0], cases[:, 0] / 2**halvings + cases[:, 1] * limits)


@pytest.mark.parametrize("draws", [1, 32, 77])
def test_sparse_products_match_dense_ones(draws):
    rng = np.random.default_rng(draws)
    matrix = rng.standard_normal((20, 9)) * (rng.random((20, 9)) < 0.2)
    batch, sums = rng.standard_normal((9, draws)), rng.standard_normal((20, draws))
    np.testing.assert_allclose(Sparse(matrix) @ batch, matrix @ batch, atol=1e-14)
    np.testing.assert_allclose(Sparse(matrix).add_to(sums.copy(), batch, 3), sums + 3 * matrix @ batch)
    with pytest.raises(ValueError, match="does not take"):
        Sparse(matrix) @ batch[1:]
