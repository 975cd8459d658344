"""Modes among draws of known laws."""

import numpy as np
import pytest
from scipy.signal import lfilter

from enzemble.sampling.modes import find_modes
from enzemble.sampling.population import ISLANDS, chain_order

SHAPE = 300, 1000


def as_drawn(by_descent):
    return by_descent[:, np.argsort(chain_order(by_descent.shape[1]))]


def chains(rng, count, correlation):
    noise = rng.standard_normal((SHAPE[0], count, SHAPE[1] // count))
    noise[..., 1:] *= (1 - correlation**2) ** 0.5
    return as_drawn(lfilter([1], [1, -correlation], noise).reshape(SHAPE))


def banana(rng):
    x = rng.standard_normal(SHAPE)
    x[1::2] = 0.1 * x[1::2] + x[::2] ** 2
    return x


def repeated(rng, times):
    return as_drawn(rng.standard_normal((SHAPE[0], SHAPE[1] // times)).repeat(times, axis=1))


UNIMODAL = {
    "normal": lambda rng: rng.standard_normal(SHAPE),
    "flat": lambda rng: rng.random(SHAPE),
    "skewed": lambda rng: rng.lognormal(0, 2, SHAPE),
    "Cauchy": lambda rng: rng.standard_cauchy(SHAPE),
    "funnel": lambda rng: rng.standard_normal(SHAPE) * rng.lognormal(0, 1.5, SHAPE[1]),
    "spike on a slab": lambda rng: rng.standard_normal(SHAPE) * rng.choice([0.01, 1], SHAPE),
    "banana": banana,
    "collinear": lambda rng: rng.standard_normal((SHAPE[0], 3)) @ rng.random((3, SHAPE[1])),
    "more coordinates than draws": lambda rng: rng.standard_normal((3000, 200)),
    "repeated draws": lambda rng: repeated(rng, 10),
    "pairs of draws": lambda rng: repeated(rng, 2),
    "slow chains": lambda rng: chains(rng, 40, 0.99),
    "stuck chains": lambda rng: chains(rng, 20, 0.99999),
    "islands that have not met": lambda rng: chains(rng, ISLANDS, 0.999),
    "a shoulder": lambda rng: (
        rng.standard_normal(SHAPE) + 3 * (rng.random(SHAPE[1]) < 0.5) * np.eye(SHAPE[0], 1)
    ),
}


@pytest.mark.parametrize("law", UNIMODAL)
def test_there_is_one_mode_without_a_deep_valley(law):
    for seed in range(5):
        assert find_modes(UNIMODAL[law](np.random.default_rng(seed))).weights.tolist() == [1.0]


@pytest.mark.parametrize("shape", [(0, 1000), (3, 1), (3, 32), (1, 33), (5, 1001)])
def test_few_or_constant_draws_have_one_mode(shape):
    for position in (np.ones(shape), np.random.default_rng(0).standard_normal(shape)):
        assert not find_modes(position).of_draw.any()


@pytest.mark.parametrize("weights", [(0.6, 0.4), (0.95, 0.05), (0.5, 0.3, 0.2)])
def test_each_draw_gets_its_mode_among_many_idle_coordinates(weights):
    rng = np.random.default_rng(0)
    position, truth = rng.standard_normal(SHAPE), rng.choice(len(weights), SHAPE[1], p=weights)
    position[17] = 0.1 * position[17] + 1.2 * truth
    modes = find_modes(position)
    assert (modes.of_draw == truth).all()
    assert (np.abs(modes.weights - weights) < 3 * modes.errors).all()


def test_modes_that_overlap_in_every_coordinate_are_parted():
    rng = np.random.default_rng(0)
    position, truth = rng.standard_normal(SHAPE), rng.random(SHAPE[1]) < 0.4
    position[:8] += 3.2 * truth
    assert len(find_modes(position[7:]).weights) == 1
    assert (find_modes(position).of_draw == truth).all()


def test_the_error_of_a_weight_is_the_scatter_between_islands():
    rng, shares = np.random.default_rng(0), np.array([0.0, 0.2, 0.4, 0.6])
    is_second = (np.arange(250) < 250 * shares[:, None]).ravel()
    modes = find_modes(as_drawn(rng.standard_normal((1, 1000)) + 20 * is_second))
    assert modes.weights == pytest.approx([0.7, 0.3])
    assert modes.errors == pytest.approx(shares.std(ddof=1) / 2)
