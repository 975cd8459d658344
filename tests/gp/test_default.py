"""The default smoother against closed forms and known curves."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from enzemble.gp.basis import Basis
from enzemble.gp.design import LOG_RATIOS, Family
from enzemble.gp.evidence import Scale, draw
from enzemble.gp.priors import squared_exponential
from enzemble.gp.series import Constraints, Series
from enzemble.gp.smooth import Smoother
from enzemble.gp.transforms import LINEAR

TIMES, FINE = np.linspace(0, 10, 30), np.linspace(0.1, 10, 60)
CURVES = {
    "relaxing": lambda t: 3 - 2 * np.exp(-t),
    "overshoot": lambda t: 1 + 4 * (np.exp(-0.4 * t) - np.exp(-1.5 * t)),
    "oscillating": lambda t: 3 + np.sin(2 * t),
    "delayed": lambda t: 1 + 2 * t**5 / (4**5 + t**5),
}


def slope_of(function, times):
    return (function(times + 1e-6) - function(times - 1e-6)) / 2e-6


def fit(values, times=TIMES, sd=np.nan, draws=400, **options):
    series = Series("a", times, values, np.full(len(times), sd))
    return Smoother(np.random.default_rng(0), draws, **options)([[series]])["a"]


def error(draws, truth):
    return np.sqrt(np.mean((np.median(draws, axis=1) - truth) ** 2))


def test_derivative_kernels_match_finite_differences():
    basis, step = Basis.covering(TIMES**2 / 10, 48), 1e-3
    factor = basis.factor(squared_exponential(basis.nodes / 2))
    values, slopes = basis.at(FINE) @ factor, basis.derivative(FINE) @ factor

    def kernel(first, second):
        return np.exp(-((FINE[:, None] + first - FINE - second) ** 2) / 8)

    mixed = kernel(step, step) - kernel(step, -step) - kernel(-step, step) + kernel(-step, -step)
    np.testing.assert_allclose(
        slopes @ values.T, (kernel(step, 0) - kernel(-step, 0)) / (2 * step), atol=1e-5
    )
    np.testing.assert_allclose(slopes @ slopes.T, mixed / (4 * step**2), atol=1e-5)


def test_a_lag_solves_its_differential_equation():
    basis = Basis.covering(TIMES, 40)
    lagged = basis.at(FINE) @ basis.lag(0.7) @ basis.interpolation @ basis.nodes
    np.testing.assert_allclose(lagged, FINE - 0.7 * (1 - np.exp(-FINE / 0.7)), atol=1e-6)


def test_evidence_and_draws_match_dense_algebra():
    rng, family, ratio = np.random.default_rng(1), Family(TIMES), 9
    sd = rng.uniform(0.05, 0.2, len(TIMES))
    values = rng.normal(CURVES["overshoot"](TIMES), sd)
    scale = Scale(family, Series("a", TIMES, values, sd), LINEAR)

    def covariance(prior, first, second):
        factor = family.factors[prior] * np.median(sd) * np.exp(LOG_RATIOS[ratio] / 2)
        return 1e4 + family.basis.at(first) @ factor @ factor.T @ family.basis.at(second).T

    dense = [covariance(prior, TIMES, TIMES) + np.diag(sd**2) for prior in (2, 7)]
    expected = np.diff([multivariate_normal.logpdf(values, cov=matrix) for matrix in dense])
    ours = scale.alone.log_evidence[[2, 7], ratio] - np.log(family.weights[[2, 7]])
    assert np.diff(ours) == pytest.approx(expected, abs=1e-3)

    cells, which = np.array([7 * len(LOG_RATIOS) + ratio]), np.arange(20_000)[None]
    draws = family.basis.at(FINE) @ draw(scale.alone, cells, which, rng)[0].T
    gain = np.linalg.solve(dense[1], covariance(7, TIMES, FINE)).T
    np.testing.assert_allclose(draws.mean(axis=1), gain @ values, atol=0.003)
    variance = np.diag(covariance(7, FINE, FINE) - gain @ covariance(7, TIMES, FINE))
    np.testing.assert_allclose(draws.var(axis=1), variance, rtol=0.05)


@pytest.mark.parametrize("proportional", [False, True])
@pytest.mark.parametrize("name", CURVES)
def test_slopes_are_accurate_and_their_bands_cover(name, proportional):
    rng, function, covered, errors = np.random.default_rng(2), CURVES[name], [], []
    truth = slope_of(function, FINE)
    for _ in range(12):
        noise = rng.normal(0, 0.04 * function(TIMES) if proportional else 0.08, len(TIMES))
        slopes = fit(function(TIMES) + noise).derivative(FINE)
        low, high = np.quantile(slopes, [0.025, 0.975], axis=1)
        covered.append((low <= truth) & (truth <= high))
        errors.append(error(slopes, truth) / np.ptp(truth))
    assert np.mean(covered) > 0.87
    assert np.mean(errors) < 0.07


def test_on_a_log_scale_slopes_belong_to_their_curves():
    curve = fit(np.exp(0.5 * TIMES + np.random.default_rng(3).normal(0, 0.1, len(TIMES))))
    assert len(curve.transformed) > 200
    inner = FINE[:-1]
    np.testing.assert_allclose(
        curve.derivative(inner), (curve.at(inner + 0.01) - curve.at(inner - 0.01)) / 0.02, 0.02, 0.02
    )


def test_outliers_are_set_aside():
    values = np.random.default_rng(4).normal(CURVES["relaxing"](TIMES), 0.05)
    values[[9, 20]] += [1, -0.8]
    curve = fit(values)
    assert curve.outliers == (9, 20)
    assert curve.noise == pytest.approx(0.05, rel=0.3)


def test_a_fast_start_before_an_oscillation_is_no_outlier():
    times = np.linspace(0, 30, 45)

    def function(t):
        return 3 + np.sin(0.7 * t) - 2.5 * np.exp(-2 * t) + 2 * t * np.exp(-0.8 * t)

    curve = fit(function(times) * np.random.default_rng(5).lognormal(0, 0.03, 45), times)
    assert curve.outliers == ()
    assert error(curve.at(times[:4]), function(times[:4])) < 0.15


def test_zeros_below_a_detection_limit_do_not_shrink_the_noise():
    times = np.linspace(0, 10, 200)
    truth = np.maximum(1 - times / 5, 0) ** 2 * 5
    values = np.where(truth > 0.02, np.random.default_rng(6).normal(truth, 0.05), 0)
    assert fit(values, times).noise == pytest.approx(0.05, rel=0.2)


@pytest.mark.parametrize(("given", "used"), [(0.02, 0.1), (0.09, 0.09), (0.3, 0.3)])
def test_a_given_sd_is_used_unless_the_scatter_refutes_it(given, used):
    values = np.random.default_rng(11).normal(CURVES["relaxing"](TIMES), 0.1)
    assert fit(values, sd=given).noise == pytest.approx(used, rel=0.01 if given == used else 0.3)


def test_a_few_points_cannot_refute_their_sd():
    times, values = np.array([0, 1, 2, 5, 15.0]), np.array([0.25, 3.6, 0.9, 2.2, 0.7])
    assert error(fit(values, times, sd=0.03).at(times), values) < 0.03


def test_a_precise_series_sharpens_a_noisy_one_at_other_times():
    rng, function, alone, together = np.random.default_rng(7), CURVES["oscillating"], [], []
    for _ in range(5):
        precise = Series("a", TIMES, rng.normal(function(TIMES), 0.01), np.full(30, np.nan))
        times = np.sort(rng.uniform(0, 10, 14))
        noisy = Series("b", times, rng.normal(2 * function(times), 0.4), np.full(14, np.nan))
        for errors, groups in ((alone, [[precise], [noisy]]), (together, [[precise, noisy]])):
            errors.append(error(Smoother(rng, 200)(groups)["b"].at(FINE), 2 * function(FINE)))
    assert np.mean(together) < 0.4 * np.mean(alone)


def test_an_exact_value_is_met_in_every_draw():
    rng, sd = np.random.default_rng(8), np.r_[0, np.full(29, np.nan)]
    values = np.r_[1, rng.normal(CURVES["relaxing"](TIMES[1:]), 0.2)]
    draws = Smoother(rng, 203)([[Series("y", TIMES, values, sd)]])["y"].at(np.array([0.0, 10.0]))
    assert draws.shape == (2, 203)
    assert np.abs(draws[0] - 1).max() < 1e-3 < 0.02 < draws[1].std()


@pytest.mark.parametrize(("value_unit", "time_unit"), [(1e-9, 3600), (1e7, 1e-3)])
def test_units_do_not_matter(value_unit, time_unit):
    values = np.random.default_rng(9).normal(CURVES["overshoot"](TIMES), 0.05)
    scaled = fit(values * value_unit, TIMES * time_unit).derivative(FINE * time_unit) * time_unit / value_unit
    assert error(scaled, np.median(fit(values).derivative(FINE), axis=1)) < 0.01


def test_bounds_on_noise_and_length_are_obeyed():
    values = np.random.default_rng(10).normal(CURVES["oscillating"](TIMES), 0.05)
    assert fit(values, constraints=Constraints(bounds={"noise": (0.3, 1)})).noise == pytest.approx(
        0.3, rel=0.05
    )
    stiff = fit(values, constraints=Constraints(bounds={"a.length": (12, 100), "noise": (0.7, 0.7)}))
    assert error(stiff.at(FINE), CURVES["oscillating"](FINE)) > 0.5
