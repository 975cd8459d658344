"""The search for effectors, on a chain whose truth is known."""

from dataclasses import replace
from math import log

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.analysis.structure import search
from enzemble.analysis.structure.discover import interaction_table
from enzemble.analysis.structure.evidence import FittedStructure
from enzemble.analysis.structure.interactions import Interaction
from enzemble.formats.sources import load_table
from structure_models import CHAIN, MODEL, chain, inhibited_by, measured

QUICK = {"draws": 100, "threads": 1}
FEEDBACK = ("v1", "B", "inhibitor")


def named(rows):
    return list(rows[["reaction", "metabolite", "effect"]].itertuples(index=False, name=None))


def accepted(run):
    return named(run.tables["interactions"].query("accepted"))


@pytest.fixture(scope="module")
def found():
    return enzemble.discover(MODEL, measured(inhibited_by("B")), confirm=2, **QUICK)


def test_feedback_is_accepted_and_nothing_else(found):
    rows = found.tables["interactions"]
    assert list(rows.columns[:5]) == ["reaction", "metabolite", "effect", "log_bayes_factor", "accepted"]
    assert accepted(found) == [FEEDBACK] == named(rows)[:1]
    assert rows["log_bayes_factor"].is_monotonic_decreasing
    # X and Y never change, so they are no candidates.
    assert len(set(named(rows))) == len(rows) == 12
    assert found.diagnostics["threshold"] == pytest.approx(log(3 * 12))


def test_the_run_holds_the_improved_model_and_predicts_with_it(found, tmp_path):
    folder = found.save(tmp_path / "run")
    improved = enzemble.change_model(MODEL, reactions={"v1": {"inhibitors": ["B"]}})
    assert enzemble.read_model(folder / "improved.toml") == improved
    unseen = measured(inhibited_by("B"), [{"v3": 0.45}]).drop(columns="time")
    predicted = enzemble.predict(folder, unseen.head(1), threads=1).merge(unseen, on=["kind", "name"])
    assert predicted["median"].to_numpy() == pytest.approx(predicted["value"].to_numpy(), rel=0.05)
    assert enzemble.load(folder).findings == found.findings


def test_nothing_is_accepted_when_nothing_is_missing():
    run = enzemble.discover(MODEL, measured(chain()), threads=1)
    assert not accepted(run) and run.model == MODEL
    assert run.findings[0].startswith("No interaction was accepted")


@pytest.mark.usefixtures("short_chains")
def test_the_sparse_fit_finds_an_effector_that_the_screening_misses(monkeypatch):
    monkeypatch.setattr(search, "screen", lambda _, candidates, *__: np.zeros((len(candidates), 1)))
    run = enzemble.discover(MODEL, measured(inhibited_by("B")), most=1, confirm=1, **QUICK)
    rows = run.tables["interactions"]
    assert accepted(run) == [FEEDBACK] and rows["survey"][0] > 0.8 > 0.4 > rows["survey"][1:].max()


def with_evidence(value):
    run = {"log_evidence": value, "log_evidence_error": 0.1, "converged": True}
    return FittedStructure(MODEL, None, None, [run])


def trial(metabolite, reaction, screening, acts, evidence=None):
    """It `acts` in that range of the sparse fit's 100 draws."""
    interaction, base = Interaction(reaction, metabolite, "inhibitor"), with_evidence(0.0)
    included, fitted = np.isin(range(100), range(*acts)), evidence and with_evidence(evidence)
    return search.Trial(1, interaction, np.array([screening]), base, base, included, fitted)


def test_an_equal_that_the_sparse_fit_passed_over_is_still_an_alternative():
    winner = trial("B", "v1", 20.0, (0, 100))
    assert trial("A", "v1", 19.0, (0, 0)).may_replace(winner)
    assert not trial("A", "v2", 19.0, (0, 0)).may_replace(winner)


def test_an_alternative_has_its_own_bayes_factor_and_an_estimate_comes_last():
    winner = trial("A", "v1", 13.0, (0, 20), 22.0)
    winner.accepted, winner.null = True, with_evidence(1.0)
    trials = [
        winner,
        trial("B", "v2", 0.6, (20, 26)),
        trial("A", "v3", 12.9, (0, 0)),
        trial("A", "v2", 12.0, (0, 0), 20.0),
        trial("B", "v1", 11.0, (0, 0), 22.5),
    ]
    search.mark_alternatives(winner, trials)
    rows = interaction_table(trials)
    assert list(rows["log_bayes_factor"]) == [21.0, 21.5, 19.0, 12.9, 0.6]
    assert list(rows["basis"]) == ["evidence"] * 3 + ["screening"] * 2
    assert list(rows["rival_of"] != "") == [False, True, True, True, False]


def test_only_the_rows_that_are_far_off_are_widened():
    data = load_table(measured(chain()), MODEL)
    results = data.rows[data.rows["sd"] > 0]
    misses = pd.Series(1.0, results["place"]).mask(
        results["place"].to_numpy() == results["place"].iloc[4], 30.0
    )
    widened = search._widened(data, MODEL, misses).rows["sd"][results.index] / results["sd"]
    assert widened.tolist() == pytest.approx([1] * 4 + [10] + [1] * (len(results) - 5))


@pytest.mark.usefixtures("short_chains")
def test_cooperativity_alone_is_no_evidence_for_an_effector():
    """v2 never saturates, which under GRASP's prior takes a T state. Y barely changes, but brings one."""
    data = measured(chain(second=lambda x: x["A"]), [{"v2": 0.2}, {"v2": 0.5}, {"Y": 1.001}], error=0.01)
    wanted = pd.DataFrame({"reaction": ["v2"], "metabolite": ["Y"], "effect": ["inhibitor"]})
    run = enzemble.discover(
        replace(MODEL, prior="grasp"), data, candidates=wanted, discrepancy=False, **QUICK
    )
    (row,) = run.tables["trials"].itertuples()
    assert row.gain > 4 and abs(row.log_bayes_factor) < 1 and not row.accepted


@pytest.mark.usefixtures("short_chains")
def test_the_discrepancy_does_not_hide_activation_by_the_enzymes_own_product():
    """With one subunit, the product's own binding cannot imitate it."""
    activated = chain(first=lambda x: 2 / (1 + 2 / (1 + x["A"])))
    model = enzemble.change_model(MODEL, reactions={"v1": {"subunits": 1}})
    wanted = pd.DataFrame({"reaction": ["v1"], "metabolite": ["A"], "effect": ["activator"]})
    run = enzemble.discover(model, measured(activated), candidates=wanted, **QUICK)
    assert accepted(run) == [("v1", "A", "activator")]
    best = run.tables["interactions"].iloc[0]
    assert best["screening"] > 1.5 and best["log_bayes_factor"] > max(best["gain"], 5)


@pytest.mark.usefixtures("short_chains")
def test_effectors_that_always_change_together_are_rivals():
    """Without either, nothing responds to these conditions, and `fit` would give up."""
    data = measured(inhibited_by("X"), [{"X": fold, "Y": fold} for fold in (0.5, 1.5, 2.5)])
    run = enzemble.discover(MODEL, data, reactions=["v1"], metabolites=["X", "Y"], **QUICK)
    first, second = (row for _, row in run.tables["interactions"].head(2).iterrows())
    assert {first["metabolite"], second["metabolite"]} == {"X", "Y"} and len(accepted(run)) == 1
    assert second["rival_of"] == f"{first['metabolite']} as an inhibitor of v1"
    assert not run.diagnostics["errors_widened"] and run.data.rows["sd"].max() == data["sd"].max()
    assert any(finding.startswith("Caution: The data cannot tell") for finding in run.findings)


@pytest.mark.usefixtures("short_chains")
def test_data_that_no_effector_explains_are_refused_as_by_fit():
    data = measured(chain())
    data.loc[data["kind"] == "flux", "value"] *= -1
    with pytest.raises(enzemble.InputError, match="no draw fits the data"):
        enzemble.discover(MODEL, data, reactions="v3", metabolites="A", **QUICK)


@pytest.mark.usefixtures("short_chains")
def test_feedback_is_found_in_time_courses():
    data = measured(inhibited_by("B"), [{"v3": 0.5}, {"v2": 0.6}], times=[0.3, 1.0, 2.0, 5.0])
    assert accepted(enzemble.discover(MODEL, data, most=1, confirm=2, **QUICK)) == [FEEDBACK]


def test_with_nothing_to_confirm_candidates_are_only_screened():
    rows = enzemble.discover(MODEL, measured(inhibited_by("B")), confirm=0, **QUICK).tables["interactions"]
    assert FEEDBACK in named(rows)[:3] and set(rows["basis"]) == {"screening"}


def test_a_search_may_allow_for_adaptation():
    """The level of v2 changes unmeasured along with X, which then seems to act on it."""
    steps = [{"X": 2.0, "v2": 0.8}, {"X": 0.5, "v2": 1.2}]
    data = measured(chain(), steps).query("name != 'v2'")
    options = {"reactions": "v2", "metabolites": "X", "confirm": 0, **QUICK}
    fixed, free = (enzemble.discover(MODEL, data, adaptation=own, **options) for own in (False, True))
    assert free.settings["adaptation"] and not fixed.settings["adaptation"]
    assert (
        fixed.tables["interactions"]["screening"].max() > 10 > free.tables["interactions"]["screening"].max()
    )


@pytest.mark.usefixtures("short_chains")
def test_an_interrupted_search_keeps_its_finished_candidates(tmp_path):
    def progress(task, finished):
        if task.startswith("Fitting the model with"):
            raise KeyboardInterrupt

    wanted = pd.DataFrame([FEEDBACK], columns=["reaction", "metabolite", "effect"])
    run = enzemble.discover(MODEL, measured(inhibited_by("B")), candidates=wanted, progress=progress, **QUICK)
    assert run.diagnostics["interrupted"] and accepted(run) == [FEEDBACK]
    assert "interrupted" in run.findings[0]
    assert enzemble.read_model(run.save(tmp_path) / "improved.toml").reactions[0].inhibitors == ("B",)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reactions": ["v9"]}, "no reaction 'v9'"),
        ({"metabolites": ["x"]}, "X is the same in every condition"),
        ({"candidates": pd.DataFrame({"reaction": ["v1"], "metabolite": ["C"]})}, "no metabolite 'C'"),
        (
            {"candidates": pd.DataFrame({"Reaction": "v1", "Effector": "A", "Effect": ["up"]})},
            "'up' is not an",
        ),
        ({"candidates": pd.DataFrame({"enzymes": ["v1"]})}, "no table of candidates"),
        ({"candidates": pd.DataFrame(), "reactions": "v1"}, "one or the other"),
        ({"most": 0}, "most: 0 cannot be used"),
    ],
)
def test_a_search_that_cannot_be_made_is_refused(options, words):
    with pytest.raises(enzemble.InputError, match=words):
        enzemble.discover(MODEL, measured(chain()), **options)


def test_a_model_without_enzyme_states_is_refused(tmp_path):
    text = CHAIN.replace("subunits = 2", "").replace("gibbs = -30", 'gibbs = -30\nmechanism = "mass-action"')
    (tmp_path / "model.toml").write_text(text)
    with pytest.raises(enzemble.InputError, match="no new interaction"):
        enzemble.discover(tmp_path / "model.toml", measured(chain()))
