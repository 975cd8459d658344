"""Control analysis against its theorems and against finite differences."""

import numpy as np
import pytest

import enzemble
from enzemble.analysis.ensemble import Ensemble
from enzemble.simulate.reference_state import ReferenceState
from kinetic_models import branch, chain, cofactor_cycle, network, reaction, table, turbo

MODELS = [branch, cofactor_cycle, turbo]


@pytest.mark.parametrize("make", MODELS)
def test_summation_and_connectivity(make):
    ensemble = Ensemble.of(enzemble.sample(model := make(), draws=50, threads=1))
    state, count = ReferenceState(ensemble.kinetics), len(model.reactions)
    flux, concentration = (part[:, :, :count] for part in state.sensitivities(ensemble.values))
    np.testing.assert_allclose(flux.sum(axis=2), 1, atol=1e-8)
    np.testing.assert_allclose(concentration.sum(axis=2), 0, atol=1e-8)
    elasticities = np.zeros((ensemble.size, count, len(model.metabolites)))
    elasticities[:, *state.influences] = state.elasticities(ensemble.values).T
    # The system undoes any displacement that keeps the conserved totals.
    levels = np.array([item.concentration.centre for item in model.metabolites if item.balanced])
    displacements = model.balances(model.balanced) / levels[:, None]
    pushed = elasticities[:, :, : len(levels)] @ displacements
    np.testing.assert_allclose(flux @ pushed, 0, atol=1e-7)
    np.testing.assert_allclose(concentration @ pushed + displacements, 0, atol=1e-7)


@pytest.mark.parametrize("of, cause", [("enzymes", "enzyme"), ("responses", "metabolite")])
@pytest.mark.parametrize("make", MODELS[:2])
def test_coefficients_are_the_slopes_of_steady_states(make, of, cause):
    run = enzemble.sample(make(), draws=20, threads=1)
    coefficients = enzemble.control(run, of=of, threads=1).set_index([cause, "name"])["mean"]
    kind, causes = "enzyme" if of == "enzymes" else "concentration", coefficients.index.unique(cause)

    def logs(step):
        rows = table(*((name, kind, name, np.exp(step), None, "relative") for name in causes))
        found = enzemble.predict(run, rows, per_draw=True, threads=1)
        return np.log(found["value"]).groupby([found["condition"], found["name"]]).mean()

    slopes = (logs(1e-4) - logs(-1e-4)) / 2e-4
    np.testing.assert_allclose(coefficients, slopes[coefficients.index], atol=1e-5, rtol=1e-4)


def test_two_first_order_steps_in_closed_form():
    steps = {
        "a": reaction("S -> A", 1, -2, mechanism="mass-action"),
        "b": reaction("A -> P", None, -5, mechanism="mass-action"),
    }
    model = network({"A": 1.0}, {"S": 1.0, "P": 1.0}, steps)
    supply, demand = 1 / np.expm1(2 / model.rt), -1 / np.expm1(-5 / model.rt)
    found = enzemble.control(enzemble.sample(model, draws=5)).set_index(["name", "enzyme"])["median"]
    assert found["b", "a"] == pytest.approx(demand / (supply + demand))
    assert found["A", "a"] == pytest.approx(1 / (supply + demand))


@pytest.mark.parametrize("gibbs", [[-1, 1], [-9, -1]], ids=["at equilibrium", "absent"])
def test_a_zero_flux_has_undefined_coefficients_and_no_control(gibbs):
    idle = {"reactions": {"z": reaction("A -> Z", 0, gibbs)}, "metabolites": {"Z": {"concentration": 1}}}
    run = enzemble.sample(enzemble.change_model(chain(), **idle), draws=20)
    found = enzemble.control(run)
    assert found["median"].isna().tolist() == (found["name"] == "z").tolist()
    assert (found.query("enzyme == 'z' and name != 'z'")[["lower", "upper"]] == 0).all(axis=None)
    assert "z: no flux" in found.attrs["notices"][0]
    perturbed = enzemble.predict(run, table(("c", "enzyme", "a", 1.1))).set_index("name")
    assert perturbed.loc["z", "median"] == pytest.approx(0, abs=1e-8)
    assert 1 < perturbed.loc["b", "median"] < 1.1
