"""The score test, against the exact evidence of a linear model."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from enzemble.analysis.score_test import SIZES, LinearFit

RNG = np.random.default_rng(0)
J, F, ROOT = RNG.normal(size=(12, 5)), 3 * RNG.normal(size=(12, 2)), np.array([[1.0, 0.0], [0.5, 2.0]])
R = J @ RNG.normal(size=5) + F @ [0.8, -0.5] + RNG.normal(size=12)


def log_evidence(*columns, mean=None):
    return multivariate_normal.logpdf(R, mean, np.eye(12) + sum(part @ part.T for part in columns))


def test_a_normal_prior_gives_the_exact_bayes_factor_and_mean():
    fault = LinearFit.of_jacobian(R, J).score(F).fault(ROOT)
    factors = np.array([log_evidence(J, size * F @ ROOT) for size in SIZES]) - log_evidence(J)
    assert fault.log_bayes_factor == pytest.approx(logsumexp(factors) - np.log(len(SIZES)))
    priors = [size**2 * ROOT @ ROOT.T for size in SIZES]
    means = [P @ F.T @ np.linalg.solve(np.eye(12) + J @ J.T + F @ P @ F.T, R) for P in priors]
    assert fault.mean == pytest.approx(np.average(means, axis=0, weights=np.exp(factors)))


def test_held_parameters_leave_the_evidence_of_a_model_without_them():
    draws = np.array([[0.8, 0.1, 0.6], [-0.5, 0.0, -0.2]])
    score = LinearFit.of_jacobian(R, J).score(np.hstack([F, J[:, 3:]])).holding(2)
    factors = np.array([log_evidence(J[:, :3], mean=F @ s) for s in draws.T]) - log_evidence(J[:, :3])
    assert score.log_bayes_factor(draws).item() == pytest.approx(logsumexp(factors) - np.log(3))


def test_posterior_draws_stand_in_for_the_jacobian():
    covariance = np.linalg.inv(np.eye(5) + J.T @ J)
    draws = np.random.default_rng(1).multivariate_normal(covariance @ J.T @ R, covariance, 100_000)
    exact, drawn = LinearFit.of_jacobian(R, J), LinearFit.of_draws(R[:, None] - J @ draws.T)
    expected = exact.score(F).fault(ROOT).log_bayes_factor
    assert expected > 3 and drawn.score(F).fault(ROOT).log_bayes_factor == pytest.approx(expected, abs=0.3)
