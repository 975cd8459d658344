"""What stoichiometry determines, and the algebra of coefficients."""

import numpy as np
import pytest

from enzemble.regulation_analysis.equations import RateBalances, net_name, row_matrix
from enzemble.regulation_analysis.ratio import ratio_density
from enzemble.regulation_analysis.slopes import slope
from enzemble.regulation_analysis.subnetworks import subnetworks
from regulation_cases import network


def balances(model, *known):
    return RateBalances(
        model, [*(("balance", name) for name in model.balanced), *(("flux", name) for name in known)]
    )


@pytest.mark.parametrize(
    ("reactions", "known", "single", "nets"),
    [
        ({"v1": "-> A", "v2": "A -> B", "v3": "B ->", "v4": "A ->"}, ["v3"], ["v2", "v3"], ["v1 - v4"]),
        ({"v4": "A ->", "v1": "-> A", "v2": "A -> B", "v3": "B ->"}, ["v3"], ["v2", "v3"], ["v1 - v4"]),
        (
            {"v1": "-> A", "v2": "A -> B", "v3": "B -> C", "v4": "C -> A", "v5": "C ->"},
            ["v5"],
            ["v1", "v5"],
            ["v2 - v4", "v3 - v4"],
        ),
        (
            {"v1": "-> K", "GDH": "K -> U", "GS": "U -> N", "GOGAT": "K + N -> 2 U"},
            [],
            ["v1"],
            ["GDH + GOGAT", "GS - GOGAT"],
        ),
    ],
)
def test_the_papers_branch_loop_and_nitrogen_network(reactions, known, single, nets):
    equations = balances(network(reactions), *known)
    assert list(map(net_name, equations.determined)) == single
    assert list(map(net_name, equations.net_rates)) == nets


@pytest.mark.parametrize("seed", range(10))
def test_reported_rates_span_exactly_what_is_determined(seed):
    rng = np.random.default_rng(seed)
    picks = (rng.choice(9, 3, replace=False) for _ in range(12))
    model = network(
        {
            f"v{i}": f"m{a} -> {rng.integers(1, 3)} m{b}" + f" + m{c}" * (i % 3 == 0)
            for i, (a, b, c) in enumerate(picks)
        }
    )
    equations = balances(model, "v0", "v5")
    targets, matrix = equations.determined + equations.net_rates, row_matrix(model, equations.rows)
    vectors, rates = equations.vectors(targets), rng.normal(size=12)
    assert len(targets) == np.linalg.matrix_rank(vectors) == np.linalg.matrix_rank(matrix)
    assert equations.determines(targets).all()
    np.testing.assert_allclose(equations.weights(targets) @ matrix @ rates, vectors @ rates, atol=1e-8)


@pytest.mark.parametrize(("second", "widened"), [(1.1, False), (3.0, True)])
def test_redundant_rows_are_averaged_by_precision(second, widened):
    equations = balances(network({"v1": "-> A", "v2": "A ->"}), "v1", "v2")
    b = np.random.default_rng(0).normal([[0], [1], [second]], [[0], [0.1], [0.2]], (1, 3, 50_000))
    reconciled, misfit = equations.reconcile(b)
    np.testing.assert_allclose(reconciled[0, 1], reconciled[0, 2], atol=1e-6)
    assert reconciled[0, 1].mean() == pytest.approx(0.8 + 0.2 * second, abs=0.01)
    sd, score = (0.1**-2 + 0.2**-2) ** -0.5, (second - 1) / np.hypot(0.1, 0.2)
    assert reconciled[0, 1].std() == pytest.approx(sd * score / 2 if widened else sd, rel=0.02)
    assert (misfit.max() > 4) == widened


@pytest.mark.parametrize(
    ("mean", "covariance"),
    [
        ([0.3, 0.5], [[4e-4, 0], [0, 4e-4]]),
        ([1, 0.3], [[0.2, 0.15], [0.15, 0.3]]),
        ([-0.2, -1], [[0.5, -0.1], [-0.1, 0.1]]),
        ([0.4, 1], [[0, 0], [0, 0.04]]),
    ],
)
def test_the_ratio_density_matches_monte_carlo(mean, covariance):
    x, y = np.random.default_rng(0).multivariate_normal(mean, covariance, 400_000).T
    edges = np.quantile(x / y, np.linspace(0.05, 0.95, 10))
    grids = np.linspace(edges[:-1], edges[1:], 400, axis=1)
    masses = np.trapezoid(ratio_density(grids, np.array(mean), np.array(covariance)), grids)
    np.testing.assert_allclose(masses, 0.1, atol=0.002)


def test_slopes_are_not_flattened_by_errors_in_the_rate():
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        x = rng.normal(0, 0.6, 20)
        seen = (rng.normal(x, 0.3), rng.normal(0.8 * x, 0.1))
        found.append(
            slope(*(rng.normal(z[:, None], sd, (20, 400)) for z, sd in zip(seen, (0.3, 0.1), strict=True)))
        )
    median, lower, upper = np.array(found)[~np.isnan(found)[:, 0]].T
    assert np.median(median) == pytest.approx(0.8, abs=0.04)  # least squares gives 0.64
    assert 0.92 <= np.mean((lower <= 0.8) & (upper >= 0.8)) <= 0.995


def test_a_large_network_splits_into_neighbours_after_the_chosen_groups():
    model = network({f"v{i}": f"m{i} + ATP -> m{i + 1}" for i in range(12)})
    keys = [("concentration", f"m{i}") for i in (0, 9, 4, 1, 10, 5, 2, 11, 6, 12)]
    groups = [{name for _, name in group} for group in subnetworks(model, keys, 3, [["m4", "m12"]])]
    assert groups == [{"m4", "m12"}, {"m0", "m1", "m2"}, {"m9", "m10", "m11"}, {"m5", "m6"}]
