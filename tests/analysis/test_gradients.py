"""The gradient that guides the sampler, against finite differences of the defining score."""

import numpy as np
import pytest

from enzemble.formats.sources import load_table
from enzemble.posterior.likelihood import posterior_of
from enzemble.posterior.problem import Problem
from enzemble.sampling.target import draw_prior
from kinetic_models import branch, chain, cofactor_cycle, table

CASES = {
    "uncertain reference and inputs": (
        lambda: branch([0.3, 0.8], {"mean": 0.5, "sd": 0.1}),
        [
            ("one", "flux", "feed", 1.2, 0.05),
            ("one", "concentration", "S", 3, 0.2),
            ("one", "flux", "a", 0.7, 0.1),
            ("one", "flux", "a", 0.8, 0.2),
            ("one", "concentration", "A", 0.8),
            ("two", "enzyme", "c", 2, 0.3),
            ("two", "flux", "b", 0.6, None, "relative"),
            ("three", "clamp", "A", 0.9, 0.1),
            ("three", "concentration", "B", 1.2, 0.1, "relative"),
            ("reference", "flux", "c", 0.4),
        ],
    ),
    "pools": (
        cofactor_cycle,
        [
            ("one", "pool", "T", 1.5, 0.1),
            ("one", "concentration", "T", 3, 0.3),
            ("two", "initial", "D", 1, 0.1),
            ("two", "flux", "d", 0.6, 0.1),
            ("three", "enzyme", "d", 0),
            ("three", "concentration", "D", 0.2, 0.1),
        ],
    ),
    "everything clamped": (chain, [("one", "clamp", "A", 1, 0.1), ("one", "flux", "a", 0.8, 0.1)]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_is_that_of_the_score(case):
    make, rows = CASES[case]
    posterior, _ = posterior_of(Problem(make(), load_table(table(*rows), make())), True)
    position = draw_prior(posterior, np.random.default_rng(0), 32)
    scores = posterior.evaluate(position)[0]
    alive = np.isfinite(scores.untempered)
    followed, gradient = posterior.evaluate_with_gradient(position, scores.state, alive, 0.7)
    assert alive.sum() > 16
    np.testing.assert_allclose(followed.at(0.7), scores.at(0.7), rtol=1e-6, atol=1e-6)
    for slope, nudge in zip(gradient, 1e-5 * np.eye(posterior.dimension)[:, :, None], strict=True):
        above, below = (posterior.evaluate(position + sign * nudge)[0].at(0.7)[alive] for sign in (1, -1))
        np.testing.assert_allclose(slope[alive], (above - below) / 2e-5, rtol=2e-3, atol=1e-3)
