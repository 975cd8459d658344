"""The search for effectors, on a chain whose truth is known."""

from dataclasses import replace
from math import log

import pandas as pd
import pytest

import enzemble
from enzemble.analysis.structure import search
from enzemble.analysis.structure.interactions import Interaction
from enzemble.analysis.structure.screening import Estimates
from enzemble.formats.sources import load_table
from structure_models import CHAIN, MODEL, STEPS, chain, inhibited_by, measured, saturating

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
    monkeypatch.setattr(
        search, "screen", lambda _, candidates, __: dict.fromkeys(candidates, Estimates(0.0, 0.0))
    )
    run = enzemble.discover(MODEL, measured(inhibited_by("B")), most=1, confirm=1, **QUICK)
    rows = run.tables["interactions"]
    assert accepted(run) == [FEEDBACK] and rows["survey"][0] > 0.8 > 0.4 > rows["survey"][1:].max()


@pytest.fixture(params=["by evidence", "by Savage-Dickey"])
def either_way(request, monkeypatch, short_chains):
    if request.param == "by Savage-Dickey":
        monkeypatch.setattr("enzemble.posterior.tempering.UNAFFORDABLE", 0)


@pytest.mark.usefixtures("either_way")
def test_both_of_two_missing_effectors_are_found():
    truth = chain(lambda x: 5 / (1 + (1 + x["B"]) ** 2), lambda x: saturating(x["A"]) * 2 / (1 + x["X"]))
    run = enzemble.discover(MODEL, measured(truth, [*STEPS, {"X": 0.4}, {"X": 1.8}]), **QUICK)
    assert set(accepted(run)) == {FEEDBACK, ("v2", "X", "inhibitor")}
    assert ("log_evidence" in run.diagnostics) == bool(enzemble.posterior.tempering.UNAFFORDABLE)


@pytest.mark.usefixtures("short_chains")
def test_a_first_fit_that_turns_slow_is_annealed_and_the_search_does_without_evidence(monkeypatch):
    monkeypatch.setattr("enzemble.posterior.tempering.CHEAP", 0)
    monkeypatch.setattr("enzemble.sampling.smc.SLOW", 0)
    run = enzemble.discover(MODEL, measured(inhibited_by("B")), most=1, confirm=1, **QUICK)
    assert accepted(run) == [FEEDBACK] and "log_evidence" not in run.diagnostics


def lead_with(monkeypatch, stand_in, hidden=()):
    """The first screening puts the `stand_in` first, and misses the `hidden` candidates."""
    real, calls = search.screen, []

    def screen(*arguments):
        found = real(*arguments)
        if not calls:
            found |= {Interaction(*own): Estimates(0.0, 0.0) for own in hidden}
            found[Interaction(*stand_in)] = Estimates(1e3, 1e3)
        calls.append(found)
        return found

    monkeypatch.setattr(search, "screen", screen)


# X moves with Y but for one condition, so it explains most of what Y does.
NEARLY_TOGETHER = [{"X": 0.5, "Y": 0.5}, {"X": 2.0, "Y": 2.0}, {"X": 1.5, "Y": 1.5}, {"X": 1.2, "Y": 1.45}]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("hidden", [(), [("v1", "Y", "inhibitor")]], ids=["at once", "in a later round"])
def test_a_stand_in_gives_way_to_the_true_effector(monkeypatch, hidden):
    lead_with(monkeypatch, ("v1", "X", "inhibitor"), hidden)
    data = measured(inhibited_by("Y"), [*STEPS[:2], *NEARLY_TOGETHER])
    run = enzemble.discover(MODEL, data, reactions="v1", metabolites=["X", "Y"], confirm=3, **QUICK)
    first = run.tables["trials"].iloc[0]
    assert first["metabolite"] == "X" and first["log_bayes_factor"] > run.diagnostics["threshold"]
    assert accepted(run) == [("v1", "Y", "inhibitor")] and run.model.reactions[0].inhibitors == ("Y",)


@pytest.mark.usefixtures("short_chains")
def test_an_inhibitor_is_not_accepted_as_an_activator():
    """The discrepancy that an activator brings can outweigh it."""
    data = measured(chain(), [{"X": 2.0, "v2": 0.8}, {"X": 0.5, "v2": 1.2}]).query("name != 'v2'")
    wanted = pd.DataFrame({"reaction": ["v2"], "metabolite": ["X"], "effect": ["activator"]})
    (row,) = enzemble.discover(MODEL, data, candidates=wanted, **QUICK).tables["trials"].itertuples()
    assert row.gain > 3 and not row.accepted and "the other way" in row.note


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


@pytest.mark.usefixtures("either_way")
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
