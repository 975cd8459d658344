"""Conditions with like proteomes share their adaptation."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.kinetics.state import Slot
from enzemble.simulate.conditions import Condition, Setting
from enzemble.simulate.kinship import UNEXPLAINED, among, with_kin

pytestmark = pytest.mark.filterwarnings("ignore::enzemble.Notice")


def condition(name, logs):
    return Condition(
        name, tuple(Setting(Slot("enzyme", f"E{i}", True), np.exp(x)) for i, x in enumerate(logs))
    )


def correlations(conditions):
    weights = pd.DataFrame([dict(own.kin) for own in conditions]).fillna(0).to_numpy()
    return weights @ weights.T


def test_drifts_correlate_as_the_log_levels_do():
    logs = np.random.default_rng(0).normal(0, 0.5, (4, 12))
    fitted = with_kin([condition(f"c{i}", own) for i, own in enumerate(logs[:3])])
    new = among({own.name: own for own in fitted}, condition("c0", logs[3]))  # an old name, with other inputs
    norms = np.sqrt((logs**2).sum(axis=1) + UNEXPLAINED)
    expected = np.where(np.eye(4), 1.0, logs @ logs.T / np.outer(norms, norms))
    assert correlations([*fitted, new]) == pytest.approx(expected)


def test_strains_with_a_few_changes_have_no_kin():
    assert not any(own.kin for own in with_kin([condition(name, [1.0, -2.0]) for name in "ab"]))


def test_a_new_cell_is_predicted_to_adapt_as_its_kin_did(fork, monkeypatch):
    """Wherever `uptake` is raised and `left` lowered, `right` has secretly halved, which no kinetics can imitate."""
    monkeypatch.setattr("enzemble.simulate.kinship.PROTEOME", 2)
    monkeypatch.setattr("enzemble.simulate.kinship.UNEXPLAINED", 0.02)
    monkeypatch.setattr("enzemble.sampling.chains.BUDGET", 200)
    sizes = [0.8, 1.0, 1.2]
    levels = {f"like {x}": {"uptake": np.exp(x), "left": np.exp(-x)} for x in sizes}
    data = fork.measured(levels | fork.levels, dict.fromkeys(levels, {"right": 0.5}), 0.03)
    run = enzemble.fit(fork.model, data, draws=256, discrepancy=False)
    new = {"uptake": np.exp(0.9), "left": np.exp(-0.9)}
    inputs = pd.DataFrame({"condition": "new", "kind": "enzyme", "value": new}).reset_index(names="name")
    found = enzemble.predict(run, inputs).set_index(["kind", "name"]).loc["flux", "right"]
    truth, unadapted = (fork.steady(new | {"right": fold})["flux", "right"] for fold in (0.5, 1.0))
    assert found["lower"] < truth < found["upper"] < unadapted
