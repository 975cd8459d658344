"""Enzymes that nobody set: found where they changed, ruled out where they did not, and carried by predictions."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from cell_models import GROWING, model
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot
from enzemble.posterior.error_sizes import INDEPENDENCE
from enzemble.posterior.posterior import Posterior
from enzemble.sampling.target import draw_prior
from enzemble.simulate.conditions import Condition, Experiment, Setting
from enzemble.simulate.simulator import Simulator

pytestmark = pytest.mark.filterwarnings("ignore::enzemble.Notice")


def inputs(condition, name, fold):
    return pd.DataFrame({"condition": [condition], "kind": "enzyme", "name": name, "value": fold})


def flux(rows, name):
    return rows.set_index(["kind", "name"]).loc["flux", name]


def test_the_enzyme_that_changed_is_found_with_its_share(adapted, fork):
    rows = adapted.tables["adaptation"].set_index(["condition", "reaction", "quantity"])
    fold, share = (rows.loc["left x0.3", "right", quantity] for quantity in ("fold", "share"))
    assert 2 < fold["lower"] < 3 < fold["upper"] < 4
    change = fork.steady({"left": 0.3, "right": 3})["flux", "right"] / 4
    assert share["lower"] < np.log(3) / np.log(change) < share["upper"]
    sizes = adapted.tables["discrepancy"]["name"]
    assert sizes.str.contains("single enzymes").any() and not sizes.str.contains("starting amounts").any()
    folds = rows.xs("fold", level="quantity")
    truth = [fork.hidden[condition].get(reaction, 1.0) for condition, reaction in folds.index]
    assert ((folds["lower"] < truth) & (folds["upper"] > truth)).mean() > 0.85


def test_data_without_adaptation_get_none(fork):
    default = enzemble.fit(fork.model, fork.measured(fork.levels), draws=256, discrepancy=False)
    assert default.diagnostics["adaptation_ruled_out"]
    assert "adaptation" not in default.tables
    found = flux(enzemble.predict(default, inputs("new", "left", 0.1)), "right")
    assert found["median"] == pytest.approx(fork.steady({"left": 0.1})["flux", "right"], rel=0.02)
    assert found["sd"] < 0.02 * found["median"]


@pytest.mark.parametrize("adapts", [True, False])
def test_the_generous_sds_of_an_estimate_are_narrowed_only_if_enzymes_cannot_adapt(fork, adapts):
    data = fork.measured(fork.levels, fork.hidden if adapts else None, 0.0).query("kind != 'concentration'")
    data = data.assign(sd=0.15 * data["value"].where(data["kind"] == "flux"))
    run = enzemble.fit(fork.model, data, draws=256, discrepancy=False, adaptation=adapts)
    assert ("adaptation" in run.tables) == adapts
    assert run.tables["discrepancy"].eq(INDEPENDENCE).any(axis=None) != adapts


def test_a_fitted_condition_keeps_its_adaptation_and_any_other_draws_its_own(adapted, fork):
    again, twin, other = (
        flux(enzemble.predict(adapted, inputs(name, "left", fold)), "right")
        for name, fold in (("left x0.3", 0.3), ("twin", 0.3), ("left x0.3", 0.31))
    )
    assert again["median"] == pytest.approx(fork.steady({"left": 0.3, "right": 3})["flux", "right"], rel=0.06)
    for new in (twin, other):
        assert new["lower"] < fork.steady({"left": 0.3})["flux", "right"] < new["upper"] < again["lower"]
    bare = flux(enzemble.predict(adapted, inputs("twin", "left", 0.3), discrepancy=False), "right")
    assert bare["sd"] < twin["sd"] / 2


def test_a_stored_run_predicts_as_before(adapted, tmp_path):
    adapted.save(tmp_path / "run")
    before, after = (
        enzemble.predict(run, inputs("left x0.3", "left", 0.3)) for run in (adapted, tmp_path / "run")
    )
    pd.testing.assert_frame_equal(before, after)
    assert "had to change: most surely right" in (tmp_path / "run" / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def cell():
    """`solve(*settings)` gives each flux and concentration of an adapting cell, by name."""
    dormant = 'spare = { equation = "g6p -> 2 pyr", flux = 0, gibbs = -20, mechanism = "modular" }\n'
    foreign = 'foreign = { equation = "pyr -> ace", flux = 0, gibbs = -20, native = false }\n'
    kinetics, rng = Kinetics(model(GROWING + dormant + foreign), adaptation=True), np.random.default_rng(0)
    prior = Posterior(kinetics)
    values = prior.parameters(draw_prior(prior, rng, 200), rng)
    outputs = [Slot("flux", name, False) for name in kinetics.model.reaction_index]
    outputs += [Slot("concentration", name, False) for name in kinetics.model.balanced]

    def solve(*settings, name="strain"):
        condition = Condition(name, tuple(Setting(Slot(*slot, True), value) for *slot, value in settings))
        simulator = Simulator(kinetics, [Experiment(condition)], outputs)
        found = simulator.solve(values, rng.standard_normal((len(simulator.labels), 200))).outputs[0]
        return pd.DataFrame(found.T, columns=[slot.name for slot in outputs])

    return solve


def test_the_reference_does_not_adapt(cell):
    found = cell(name="reference").dropna()
    assert len(found) > 180
    assert np.allclose(found[["uptake", "growth", "spare", "g6p"]], [8, 0.6, 0, 1], atol=1e-6)


@pytest.mark.parametrize("deleted", [["glycolysis"], ["pfkA", "pfkB"]])
def test_a_dormant_enzyme_wakes_but_a_deleted_or_foreign_one_does_not(cell, deleted):
    found = cell(*(("enzyme", name, 0.0) for name in deleted)).dropna()
    assert len(found) > 180
    assert np.allclose(found[["glycolysis", "foreign"]], 0, atol=1e-12)
    assert found["spare"].median() > 1
    assert (found["spare"] >= 0).all()
    diluted = found["growth"] * (found["g6p"] - 1) * 2e-3
    assert np.allclose(found["uptake"], found["spare"] + 2 * found["growth"] + diluted, atol=1e-5)


def test_no_adaptation_makes_up_for_an_empty_medium(cell):
    assert cell(("concentration", "glc", 1e-12))["uptake"].dropna().max() < 1e-4
