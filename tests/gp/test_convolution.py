"""The paper's processes against quadrature, finite differences and scikit-learn."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from enzemble.gp.basis import Basis
from enzemble.gp.convolution import MarginalLikelihood, filtered, optimise
from enzemble.gp.series import Constraints, Series
from enzemble.gp.smooth import Smoother

TIMES = np.linspace(0, 10, 30)


def noisy(name, values, sd, seed=0, times=TIMES):
    noise = np.random.default_rng(seed).normal(0, sd, len(times))
    return Series(name, times, values + noise, np.full(len(times), np.nan))


def test_the_kernel_is_the_integral_of_two_filters():
    times, amplitude, length, lag = np.array([[0.3, 1.1], [1.5, -0.7], [0.4, 0.9], [0.2, -0.3]])

    def response(i, source):
        precision = 2 / length[i] ** 2
        return (
            amplitude[i]
            * (precision / np.pi) ** 0.25
            * np.exp(-precision * (times[i] - source - lag[i]) ** 2 / 2)
        )

    def integral(i, j):
        return quad(lambda source: response(i, source) * response(j, source), -10, 10)[0]

    expected = [[integral(i, j) for j in range(2)] for i in range(2)]
    np.testing.assert_allclose(filtered(times, amplitude, length, lag), expected, rtol=1e-7)


def test_the_gradient_of_the_evidence_matches_finite_differences():
    group = [noisy("a", np.sin(TIMES), 0.1), noisy("b", np.cos(TIMES[::2]), 0.1, 1, TIMES[::2])]
    evidence = MarginalLikelihood(Basis.covering(TIMES, 32), group)
    table = np.array([[-0.5, -1], [-2, -1.5], [-1.5, -2], [0.7, -0.4], [-1.8, -2.2], [0.0, 0.07]])
    numeric = approx_fprime(table.ravel(), lambda x: evidence(x.reshape(6, 2))[0], 1e-7)
    np.testing.assert_allclose(evidence(table)[1].ravel(), numeric, atol=2e-4, rtol=1e-4)


def test_the_single_output_process_and_its_derivative_match_scikit_learn():
    series, at, step = noisy("a", 3 + np.sin(TIMES) + 0.2 * TIMES, 0.15), np.linspace(0, 10, 23), 1e-3
    peer = GaussianProcessRegressor(ConstantKernel() * RBF(1.5) + WhiteKernel(0.05), normalize_y=True)
    peer.fit(TIMES[:, None], series.values)
    peer.kernel_ = peer.kernel_.k1  # the curve, without the noise
    mean, covariance = peer.predict(np.r_[at - step, at + step][:, None], return_cov=True)
    curve = Smoother(np.random.default_rng(0), 20_000, "single")([[series]])["a"]
    unit = np.eye(len(at))
    for draws, matrix in (
        (curve.at(at), np.c_[unit, unit] / 2),
        (curve.derivative(at), np.c_[-unit, unit] / (2 * step)),
    ):
        np.testing.assert_allclose(draws.mean(axis=1), matrix @ mean, atol=0.008)
        np.testing.assert_allclose(
            draws.std(axis=1), np.sqrt(np.diag(matrix @ covariance @ matrix.T)), rtol=0.03
        )


def fitted_table(group, constraints, coupled):
    basis = Basis.covering(TIMES, 120)
    return optimise(MarginalLikelihood(basis, group), basis, group, constraints, coupled)


def test_the_lag_between_outputs_is_found():
    def wave(t):
        return np.sin(1.3 * t) + np.cos(0.5 * t)

    table = fitted_table(
        [noisy("a", wave(TIMES), 0.03), noisy("b", 2 * wave(TIMES - 0.6), 0.06, 1)], Constraints(), True
    )
    assert 10 * table[5, 1] == pytest.approx(0.6, abs=0.05)


def test_ties_and_bounds_hold_in_the_units_of_the_data():
    group = [noisy("a", np.sin(2 * TIMES), 0.05), noisy("b", 9 * np.sin(0.5 * TIMES), 0.3, 1)]
    table = fitted_table(group, Constraints(("noise",), {"b.length": (0.5, 0.8)}), False)
    noise = np.exp(table[2]) * [series.values.std() for series in group]
    assert noise[0] == pytest.approx(noise[1])
    assert 0.5 <= 10 * np.exp(table[1, 1]) <= 0.8  # left free, it is over 3
