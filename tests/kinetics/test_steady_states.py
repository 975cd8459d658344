"""Steady states and their stability, against SciPy's integrator and LAPACK."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.analysis.ensemble import Ensemble
from enzemble.kinetics.laws import Kinetics
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.reference_state import ReferenceState
from enzemble.simulate.stability import Stability
from kinetic_models import (
    branch,
    chain,
    cofactor_cycle,
    fixed,
    growth_rates,
    long_run,
    network,
    oscillator,
    prior_values,
    rate_function,
    reaction,
    table,
    turbo,
)

DRAWS = 10
# The model, the condition's rows, and the same for `long_run`.
CASES = {
    "enzyme": (branch, [("enzyme", "a", 3)], {"factors": {"a": 3}}),
    "knockout": (branch, [("enzyme", "c", 0)], {"factors": {"c": 0}}),
    "knockout upstream": (chain, [("enzyme", "a", 0)], {"factors": {"a": 0}}),
    "knockout downstream": (chain, [("enzyme", "b", 0)], {"factors": {"b": 0}}),
    "influx": (branch, [("flux", "feed", 1.6)], {"factors": {"feed": 1.6}}),
    "no influx": (branch, [("flux", "feed", 0)], {"factors": {"feed": 0}}),
    "outside": (branch, [("concentration", "S", 0.7)], {"start": {"S": 0.7}}),
    "relative": (branch, [("concentration", "S", 3, None, "relative")], {"start": {"S": 6}}),
    "absent": (chain, [("concentration", "P", 0)], {"start": {"P": 0}}),
    "clamp": (branch, [("clamp", "A", 2)], {"start": {"A": 2}, "held": "A"}),
    "all clamped": (chain, [("clamp", "A", 2)], {"start": {"A": 2}, "held": "A"}),
    "conserved": (cofactor_cycle, [("enzyme", "d", 4)], {"factors": {"d": 4}}),
    "pool": (cofactor_cycle, [("pool", "D", 0.5)], {"start": {"T": 1, "D": 0.2}}),
    "pulse": (cofactor_cycle, [("initial", "D", 3), ("initial", "A", 2)], {"start": {"D": 3, "A": 2}}),
    "clamp in a pool": (cofactor_cycle, [("clamp", "T", 1)], {"start": {"T": 1}, "held": "T"}),
    "uncertain reference": (
        lambda: branch([0.3, 0.8], [0.1, 1]),
        [("clamp", "A", 0.4), ("enzyme", "b", 0.5)],
        {"start": {"A": 0.4}, "held": "A", "factors": {"b": 0.5}},
    ),
}


def per_draw(run, *rows):
    found = enzemble.predict(run, table(*rows), per_draw=True, threads=1)
    return found.pivot(index=["condition", "name"], columns="draw", values="value")


@pytest.mark.parametrize("case", CASES)
def test_a_steady_state_is_where_a_long_run_ends(case):
    model, rows, settings = CASES[case]
    run = enzemble.sample(model(), draws=DRAWS, threads=1)
    ours, ensemble = per_draw(run, *(("c", *row) for row in rows)).loc["c"], Ensemble.of(run)
    ends = [long_run(ensemble.kinetics, values, **settings) for values in ensemble.values.T]
    assert any(ends)
    for draw, end in enumerate(ends):
        expected = [end[name] if end else np.nan for name in ours.index]
        np.testing.assert_allclose(ours[draw], expected, rtol=1e-5, atol=1e-7)


def test_conditions_do_not_disturb_each_other():
    run = enzemble.sample(cofactor_cycle(), draws=70, threads=1)
    rows = [
        ("one", "clamp", "T", 1),
        ("two", "pool", "D", 2),
        ("three", "clamp", "T", 3),
        ("four", "concentration", "S", 4),
        ("five", "initial", "T", 1),
    ]
    together = per_draw(run, *rows)
    for row in rows:
        np.testing.assert_allclose(together.loc[row[0]], per_draw(run, row).loc[row[0]], rtol=1e-9)


def test_enzyme_levels_are_over_the_reference_row():
    run = enzemble.sample(branch(), draws=DRAWS, threads=1)
    absolute = per_draw(run, ("reference", "enzyme", "a", 40), ("c", "enzyme", "a", 100))
    np.testing.assert_allclose(absolute.loc["c"], per_draw(run, ("c", "enzyme", "a", 2.5)).loc["c"])


def test_an_uncertain_input_has_its_mean_and_sd():
    drain = {"equation": "A ->", "mechanism": "diffusion"}
    run = enzemble.sample(network({"A": 1.0}, {}, {"feed": fixed("-> A", 1), "d": drain}), draws=4000)
    found = per_draw(run, ("f", "flux", "feed", 2, 0.3), ("e", "enzyme", "d", 3, 0.9))
    for draws, mean, sd in ((found.loc["f", "A"], 2, 0.3), (1 / found.loc["e", "A"], 3, 0.9)):
        assert (draws.mean(), draws.std()) == pytest.approx((mean, sd), abs=0.06 * sd)


def test_a_metabolite_that_piles_up_is_named_as_the_cause():
    model = network({"A": 1.0}, {"P": 1.0}, {"feed": fixed("-> A", 1), "v": reaction("A -> P")})
    found = enzemble.predict(enzemble.sample(model, draws=DRAWS), table(("c", "enzyme", "v", 0)))
    assert found["median"].isna().all()
    assert f"a metabolite piles up: {DRAWS}" in found.attrs["notices"][0]


@pytest.mark.parametrize("model", [oscillator, turbo])
def test_stability_is_that_of_the_eigenvalues_without_computing_them(model, monkeypatch):
    monkeypatch.delattr(Stability, "_by_eigenvalues")
    kinetics = Kinetics(model())
    values = prior_values(kinetics, 3000)
    growth = growth_rates(kinetics, values)
    clear = np.abs(growth) > 1e-6
    assert 30 < (growth > 0).sum() < 2900 and clear.mean() > 0.99
    np.testing.assert_array_equal(ReferenceState(kinetics).is_stable(values[:, clear]), growth[clear] < 0)


def test_a_jacobian_that_overflows_is_a_failed_draw(monkeypatch):
    by_eigenvalues, tested = Stability._by_eigenvalues, []
    monkeypatch.setattr(Stability, "test", lambda self, *given: tested.append((self, *given)))
    kinetics = Kinetics(oscillator())
    ReferenceState(kinetics).is_stable(prior_values(kinetics, 1))
    stability, constants, entries, _ = tested[0]
    tiny = np.full(len(constants), 1e-300)
    assert by_eigenvalues(stability, tiny, 1e300 * np.sign(entries[0, :, 0])) == Outcome.NOT_FINITE


def test_a_perturbed_state_that_is_unstable_gives_no_prediction():
    run = enzemble.sample(oscillator(), draws=400, threads=1)
    ours = per_draw(run, ("c", "enzyme", "first", 30)).loc["c"]
    ensemble, solved = Ensemble.of(run), ours.notna().all().to_numpy()
    assert 10 < solved.sum() < 390
    # Equal first-order steps in a ring oscillate where the gain exceeds sec(π/n)ⁿ.
    x = np.ones((2, 8, solved.sum()))
    x[:, :6] = ours.loc[list("ABCDEF"), solved].to_numpy()
    x[1, 5] *= 1 + 1e-6
    before, after = (rate_function(ensemble.kinetics)(ensemble.values[:, solved], at)[0] for at in x)
    gain, limit = (1 - after / before) / 1e-6, np.cos(np.pi / 6) ** -6
    assert 0.9 * limit < gain.max() < 1.001 * limit


def test_the_solver_does_not_circle_a_steep_switch():
    """The outflow rises through the inflow at X = k, however steeply, so that state is the only one and is stable."""
    excess = "steepness * (X / k - 1)"
    outflow = f"1 + {excess} / sqrt(1 + ({excess})^2) + 0.01 * (X / k - 1)"
    model = enzemble.build_model(
        metabolites={"X": {"concentration": 1}},
        parameters={"steepness": [10, 3000], "k": [0.01, 100]},
        reactions={"in": {"equation": "-> X", "rate": "1"}, "out": {"equation": "X ->", "rate": outflow}},
    )
    run = enzemble.sample(model)
    start = pd.DataFrame([{"condition": "any", "kind": "initial", "name": "X", "value": 1.0}])
    found = enzemble.predict(run, start).set_index("name").loc["X"]
    assert found["failed"] == 0 and run.diagnostics["parameters"] == 2
    truth = run.tables["parameters"].set_index("name").loc["k"]
    for column in ("mean", "lower", "median", "upper"):
        assert found[column] == pytest.approx(truth[column], rel=1e-5)
