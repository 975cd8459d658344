"""The sampler and its constructor against closed forms and plain rejection."""

import numpy as np
import pytest
from scipy import stats

from enzemble.model.quantity import Quantity
from enzemble.polytope.constraints import Infeasible, Unbounded, constrain
from enzemble.polytope.polytope import Polytope, join

POSITIVE, ONE = Quantity(low=0), Quantity.exactly(1)


def normal(mean, sd, low=-np.inf, high=np.inf):
    return Quantity(low, high, mean, sd)


def sample(variables, rows, values, count=4000):
    polytope, affine = constrain(variables, np.array(rows, dtype=float).reshape(-1, len(variables)), values)
    points = polytope.draw(np.random.default_rng(1), count)
    assert np.all(points @ polytope.constraints.T <= polytope.limits + 1e-9)
    return affine(points), points


def follows(values, law):
    return stats.kstest(values, law.cdf).pvalue > 1e-4


def test_independent_coordinates_follow_their_laws_even_far_in_a_tail():
    variables = [Quantity(2, 5), normal(1, 2), normal(0, 1, low=40), normal(3, 1, 0, 2), ONE]
    x, points = sample(variables, [], [])
    laws = [stats.uniform(2, 3), stats.norm(1, 2), stats.truncnorm(40, np.inf), stats.truncnorm(-3, -1, 3)]
    assert all(follows(column, law) for column, law in zip(x.T, laws, strict=False))
    assert np.all(x[:, 4] == 1)
    assert np.all((points.std(axis=0) > 0.5) & (points.std(axis=0) < 1.5))


@pytest.mark.parametrize("size", [3, 12, 200])
def test_a_simplex_is_dirichlet(size):
    x, _ = sample([POSITIVE] * size, np.ones(size), [ONE], 1500)
    assert np.allclose(x.sum(axis=1), 1, atol=1e-12)
    assert all(follows(x[:, i], stats.beta(1, size - 1)) for i in (0, size // 2, size - 1))
    assert not follows(x[:, 0], stats.beta(1.3, size - 1))
    # The sum of squares tells whether the draws have left the middle, where they start.
    assert np.mean(np.sum(x**2, axis=1)) == pytest.approx(2 / (size + 1), rel=0.02)


def test_ordered_values_are_order_statistics_in_a_hundred_dimensions():
    size = 100
    x, _ = sample([Quantity(0, 1)] * size, np.diff(np.eye(size), axis=0), [POSITIVE] * (size - 1), 1500)
    assert all(follows(x[:, i], stats.beta(i + 1, size - i)) for i in (0, 30, 50, 99))


def test_ordered_normals_are_sorted_normals():
    size = 40
    x, _ = sample([normal(0, 1)] * size, np.diff(np.eye(size), axis=0), [POSITIVE] * (size - 1), 2000)
    assert all(follows(stats.norm.cdf(x[:, i]), stats.beta(i + 1, size - i)) for i in (0, 10, 20, 39))


def test_the_steps_of_a_random_mechanism_share_its_reversibility_evenly():
    binding = [[1, 1, 0, 0], [0, 0, 1, 1]]
    cycles = [[*first, 1, *last] for first in binding for last in binding]
    x, _ = sample([POSITIVE] * 9, cycles, [ONE] * 4, 20000)
    assert x.mean(axis=0) == pytest.approx([3 / 14] * 4 + [1 / 7] + [3 / 14] * 4, abs=0.005)


@pytest.mark.parametrize("seed", range(6))
def test_mixed_constraints_agree_with_rejection(seed):
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.uniform(-5, 3, 5)
    rows = rng.normal(size=(4, 5))
    variables = [Quantity(-s, s) for s in scale[:3]] + [normal(s / 2, s) for s in scale[3:]]
    values = [Quantity(-1, 0.5), Quantity(low=-0.3), Quantity(high=0.2), normal(1, 0.7)]
    x, points = sample(variables, rows / scale, values)
    trial = np.c_[rng.uniform(-1, 1, (400_000, 3)), rng.normal(0.5, 1, (400_000, 2))]
    y = trial @ rows.T
    kept = (y[:, 0] > -1) & (y[:, 0] < 0.5) & (y[:, 1] > -0.3) & (y[:, 2] < 0.2)
    kept &= rng.random(len(y)) < np.exp(-0.5 * ((y[:, 3] - 1) / 0.7) ** 2)
    assert stats.ks_2samp(x / scale, trial[kept]).pvalue.min() > 1e-4
    spreads = np.sqrt(np.linalg.eigvalsh(np.cov(points.T)))
    assert spreads.min() > 0.5 and spreads.max() < 2.5


def test_a_sliver_is_rounded():
    x, points = sample([Quantity(0, 100)] * 2, [1, -1], [Quantity(0, 1e-5)])
    assert follows(x[:, 0], stats.uniform(0, 100)) and follows(x[:, 0] - x[:, 1], stats.uniform(0, 1e-5))
    assert np.linalg.cond(np.cov(points.T)) < 4


def test_inequalities_that_leave_no_room_become_equations():
    x, points = sample([Quantity(0, 1)] * 4, [1, 1, 1, 0], [Quantity(high=0)])
    assert points.shape[1] == 1 and not x[:, :3].any()
    x, points = sample([Quantity(0, 1)] * 2, [[1, -1], [-1, 1]], [POSITIVE] * 2)
    assert points.shape[1] == 1 and np.array_equal(*x.T) and follows(x[:, 0], stats.uniform())


def test_values_depend_only_on_their_own_coordinates_and_implied_constraints_go():
    rows = np.array([[1.0, 1, 0, 0], [0, 0, 1, -1]])
    polytope, affine = constrain([Quantity(0, 1)] * 4, rows, [Quantity(high=5), Quantity.exactly(0)])
    assert polytope.constraints.shape == (6, 3)
    assert np.count_nonzero(affine.matrix) == 4


@pytest.mark.parametrize("size", [2, 3])
def test_empty_and_endless_bodies_are_refused(size):
    with pytest.raises(Infeasible):
        constrain([Quantity(0, 1)] * size, np.ones((1, size)), [Quantity.exactly(5)])
    with pytest.raises(Unbounded):
        constrain([POSITIVE] * size, np.ones((1, size)), [Quantity(low=1)])
    with pytest.raises(Unbounded):
        constrain([Quantity()] * size, np.ones((1, size)), [Quantity(0, 1)])


def test_draws_depend_only_on_the_generator():
    def make():
        simplex = constrain([POSITIVE] * 4, np.ones((1, 4)), [ONE])[0]
        return join([simplex, join([]), Polytope(np.zeros((0, 1)), np.zeros(0), np.ones(1)), simplex])

    used = make()
    used.draw(np.random.default_rng(5), 7)
    points = used.draw(np.random.default_rng(0), 3000)
    assert np.array_equal(points, make().draw(np.random.default_rng(0), 3000))
    assert np.abs(np.corrcoef(points.T) - np.eye(7)).max() < 0.08
    assert join([]).draw(np.random.default_rng(0), 3).shape == (3, 0)
