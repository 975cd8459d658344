"""Standard energies with a covariance, against the multivariate normal."""

import numpy as np
import pytest

from thermo_models import normal, pathway, problems, states, step

LEVELS = {"X": 1, "Y": 1, "A": 1, "B": 1}


def estimated(equations, mean, covariance, digits=12, fluxes=(1, None, None)):
    sd = np.sqrt(np.diag(covariance))
    matrix = (covariance / np.outer(sd, sd)).round(digits)
    steps = [
        step(e, v, None, standard_gibbs=normal(m, s))
        for e, v, m, s in zip(equations, fluxes, mean, sd, strict=True)
    ]
    pairs = {"a": {"b": matrix[0, 1], "c": matrix[0, 2]}, "b": {"c": matrix[1, 2]}}
    used = {name: 1 for name in LEVELS if name in "".join(equations)}
    return pathway(*steps, concentrations=used, gibbs_correlations=pairs)


@pytest.mark.parametrize("first", [-40.0, -1.0])
def test_draws_follow_the_correlated_normal_where_it_runs_downhill(first):
    mean, covariance = [first, -30, -35], np.array([[4, -3, 1], [-3, 9, 2], [1, 2, 4]])
    gibbs = states(estimated(["X -> A", "A -> B", "B -> Y"], mean, covariance), 100_000)[2]
    exact = np.random.default_rng(1).multivariate_normal(mean, covariance, 400_000)
    exact = exact[np.all(exact < 0, axis=1)]
    assert gibbs.mean(axis=0) == pytest.approx(exact.mean(axis=0), abs=0.08)
    assert np.cov(gibbs.T) == pytest.approx(np.cov(exact.T), abs=0.15)


@pytest.mark.parametrize(("digits", "misclosure"), [(12, 0.0), (3, 0.0), (3, 0.1)])
def test_estimates_that_obey_a_loop_keep_their_spread_however_they_were_rounded(digits, misclosure):
    formation = np.array([[1.3, 0], [-1.3, 2.1], [0, 2.1]])
    mean, covariance = [-20, -30, -50 + misclosure], formation @ formation.T
    model = estimated(["X -> A", "A -> Y", "X -> Y"], mean, covariance, digits, (1, None, 1))
    gibbs = states(model, 25_000)[2]
    assert gibbs[:, 0] + gibbs[:, 1] == pytest.approx(gibbs[:, 2])
    assert gibbs.mean(axis=0) == pytest.approx(mean, abs=0.15)
    assert np.cov(gibbs.T) == pytest.approx(covariance, abs=0.2)


def test_energies_that_are_plausible_only_one_at_a_time_are_named():
    covariance = np.array([[9, -9, 0], [-9, 9, 0], [0, 0, 1]])
    (problem,) = problems(estimated(["X -> A", "A -> B", "B -> Y"], [3, 3, -30], covariance))
    assert "energy of a" in problem.fault and "energy of b" in problem.fault and "of c" not in problem.fault
