"""Fluxes with a stated covariance, against the dense normal law."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import enzemble
from cell_models import model
from enzemble.errors import InputError
from enzemble.model.covariance import OWN_SHARE
from enzemble.posterior.noise import Noise
from enzemble.posterior.problem import Problem

FORK = model("""
[metabolites]
S = { concentration = 1, balanced = false }
X = { concentration = 1 }
[reactions]
uptake = { equation = "S -> X", gibbs = -2.5 }
left = { equation = "X ->", gibbs = -30 }
right = { equation = "X ->", gibbs = -30 }
""")
NAMES, VALUES = ["uptake", "left", "right"], np.array([10.0, 6.0, 4.0])
# The uptake is well known, and its split is not.
MODES = np.array([[0.1, 0.0], [0.06, 0.5], [0.04, -0.5]])
COVARIANCE = MODES @ MODES.T
SD = np.sqrt(COVARIANCE.diagonal())


def fluxes(condition, values=VALUES, sd=SD):
    return pd.DataFrame({"condition": condition, "kind": "flux", "name": NAMES, "value": values, "sd": sd})


def matrix(corner="covariance", entries=COVARIANCE):
    return pd.DataFrame(entries, NAMES, NAMES).rename_axis(corner)


def noise_of(*tables):
    return Noise(FORK, enzemble.read_table(list(tables), FORK).rows)


def test_the_density_is_the_dense_normal_one_with_its_gradient_and_its_draws():
    noise, rng = noise_of(fluxes("a"), matrix()), np.random.default_rng(0)
    law = stats.multivariate_normal(VALUES, (COVARIANCE + OWN_SHARE * np.diag(SD**2)) / (1 + OWN_SHARE))
    own, none = np.zeros((len(noise.labels), 4000)), np.empty((0, 4000))
    predicted = VALUES[:, None] + MODES @ rng.uniform(-1, 1, (2, 4000))
    np.testing.assert_allclose(noise.evaluate(predicted, own, none)[0], law.logpdf(predicted.T), atol=1e-3)
    sizes = noise.sizes(own)
    pointwise = noise.pointwise(predicted, sizes, noise.errors(sizes))
    np.testing.assert_allclose(pointwise.sum(axis=0), law.logpdf(predicted.T), atol=1e-3)
    drawn = noise.residuals(sizes, rng) * SD[:, None]
    np.testing.assert_allclose(stats.spearmanr(drawn.T)[0], COVARIANCE / np.outer(SD, SD), atol=0.05)
    far, step = predicted + rng.standard_normal(predicted.shape), 1e-7 * rng.standard_normal(predicted.shape)
    up, down = (noise.evaluate(far + sign * step, own, none)[0] for sign in (1, -1))
    slope = (noise.evaluate(far, own, none)[1] * step).sum(axis=0)
    np.testing.assert_allclose((up - down) / 2, slope, rtol=1e-3, atol=1e-10)


def test_the_reference_has_the_stated_covariance():
    data = enzemble.read_table([fluxes("WT"), matrix("correlation of WT")], FORK, reference="WT")
    run = enzemble.sample(Problem(FORK, data).model, threads=1)
    found = np.cov(run.groups["prior"]["flux"].values.T)
    np.testing.assert_allclose(found / np.outer(SD, SD), COVARIANCE / np.outer(SD, SD), atol=0.12)


def test_a_matrix_with_a_condition_wins_and_a_run_keeps_it(tmp_path):
    inputs = pd.DataFrame({"condition": ["a"], "kind": "enzyme", "name": "left", "value": 1.2})
    tables = [fluxes("reference"), fluxes("a", [10.3, 6.6, 3.7]), inputs]
    tables += [matrix("covariance of a"), matrix("correlation", np.eye(3))]
    run = enzemble.fit(FORK, tables, draws=64, threads=1, adaptation=False, discrepancy=False)
    run.save(tmp_path / "run")
    expected = noise_of(fluxes("a"), matrix()).perfect
    stored = enzemble.load(tmp_path / "run").data
    for data in (stored, enzemble.read_table(tmp_path / "run" / "measurements.csv", FORK)):
        assert Noise(FORK, Problem(FORK, data).measured).perfect == pytest.approx(expected)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ([fluxes("a"), matrix("covariance of b")], "no condition is called 'b'"),
        ([fluxes("a"), matrix(), matrix()], "a second matrix"),
        ([fluxes("a", sd=None), matrix()], "needs its sd"),
        ([fluxes("a"), matrix(entries=2 * np.eye(3) - 1)], "contradict"),
        ([fluxes("a"), matrix().iloc[:2]], "right needs both a row and a column"),
        ([matrix()], "holds no values"),
    ],
)
def test_a_doubtful_matrix_is_refused(tables, words):
    with pytest.raises(InputError, match=words):
        enzemble.read_table(tables, FORK)
