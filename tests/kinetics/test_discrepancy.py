import numpy as np
import pytest

from enzemble.kinetics.discrepancy import deviation


def log_factor(x, reach):
    return np.log(deviation({"A": [1.0, 0.0]}, {"A": x}, reach))


@pytest.mark.parametrize("fold", [1 / 20, 1 / 5, 0.9, 2, 10, 20])
def test_the_usual_reach_follows_a_wrong_kinetic_order_over_a_large_pulse(fold):
    assert log_factor(fold, 1.0) == pytest.approx(np.log(fold) / 2, rel=0.08)


@pytest.mark.parametrize("reach", [0.0, 0.3, 8.0])
def test_the_reach_leaves_the_reference_alone_and_the_factor_bounded(reach):
    assert log_factor(1.0001, reach) == pytest.approx(0.00005, rel=1e-3)
    assert -5.6 < log_factor(0.0, reach) == pytest.approx(-log_factor(1e30, reach))
