"""Expected information against the closed forms of linear normal models."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from enzemble.analysis.planning.assay import Assay
from enzemble.analysis.planning.information import (
    Everything,
    Predictions,
    Rivals,
    best_times,
    spread,
    winsorised,
)
from enzemble.posterior.new_readings import error_law

RNG = np.random.default_rng(0)
THETA = RNG.standard_normal((4, 40_000))
SLOPES = RNG.normal(0, 1.5, (3, 2, 2, 4))  # [experiment, time, output, parameter]


def precision(*blocks):
    return np.eye(4) + sum(block.T @ block for block in blocks)


def test_a_batch_adds_up_to_the_joint_information():
    belief = Everything(spread(SLOPES @ THETA))
    total = belief.gains()[0, 1] + belief.given(0, 1).gains()[2, 0]
    assert total == pytest.approx(np.log2(np.linalg.det(precision(SLOPES[0, 1], SLOPES[2, 0]))) / 2, rel=0.01)


def test_information_about_a_prediction_is_the_fall_in_its_variance():
    weights = np.array([1.0, -2.0, 0.5, 0.0])
    belief = Predictions(spread(SLOPES @ THETA), spread(weights[None] @ THETA))
    total = belief.gains()[1, 0] + belief.given(1, 0).gains()[2, 1]
    after = weights @ np.linalg.solve(precision(SLOPES[1, 0], SLOPES[2, 1]), weights)
    assert total == pytest.approx(np.log2(weights @ weights / after) / 2, rel=0.02)


def test_many_readings_say_nothing_of_an_unrelated_prediction():
    readings, targets = 30 * RNG.standard_normal((1, 1, 100, 400)), RNG.standard_normal((50, 400))
    assert Predictions(spread(readings), spread(targets)).gains()[0, 0] < 0.01  # 0.2 if chance is ignored


def test_rivals_give_the_mutual_information_of_two_normals():
    def density(y):
        return (norm.pdf(y, 0, 2**0.5) + norm.pdf(y, 2, 2**0.5)) / 2

    exact = quad(lambda y: -density(y) * np.log2(density(y)), -12, 14)[0] - norm(
        0, 2**0.5
    ).entropy() / np.log(2)
    found = []
    for _ in range(20):
        # The second experiment reads the same unknown without the shift, so it helps only after the first.
        first, second = (np.tile(RNG.standard_normal(3000), (2, 1, 1, 1)) for _ in range(2))
        second[0] += 2
        belief = Rivals.of([first, second], RNG)
        found.append([*belief.gains()[:, 0], belief.given(0, 0).gains()[1, 0]])
    shifted, plain, plain_after = np.mean(found, axis=0)
    assert shifted == pytest.approx(exact, abs=0.025)
    assert plain < 0.01
    assert plain_after > 0.05


def test_times_that_repeat_each_other_are_passed_over():
    readings = np.array([10 * THETA[0], 9 * THETA[0], 3 * THETA[1]])[None, :, None]
    assert best_times(Everything(spread(readings)), 0, 2)[1] == [0, 2]


def test_a_few_wild_or_failed_draws_promise_nothing():
    readings = RNG.standard_normal((1, 1, 3, 1000))
    spoilt = readings.copy()
    spoilt[..., :5] *= 1e4
    spoilt[..., 5:200] = np.nan
    clean, wild = (Everything(spread(winsorised(own))).gains()[0, 0] for own in (readings, spoilt))
    assert wild == pytest.approx(clean, rel=0.1)


@pytest.mark.parametrize(("share", "floor"), [(0.05, 0.002), (0.0, 0.3), (0.1, 0.01)])
def test_the_errors_of_past_readings_carry_over(share, floor):
    sizes = pd.Series([0.1, 0.5, 1.0, 3.0]).to_numpy()
    assay = Assay([], *np.array([error_law(sizes, share * sizes + floor)]).T)
    low, high = assay.in_errors(np.array([[2.0, 2.0 + 0.01 * (2 * share + floor)]]))[0]
    assert high - low == pytest.approx(0.01, rel=0.01)
