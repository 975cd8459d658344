"""Leaving conditions out, against refits; and suspects, against a fault that was planted."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble import InputError
from enzemble.analysis.planning.baselines import interval_score
from enzemble.sampling import convergence

ENDS = ["lower", "median", "upper"]


def test_tempering_out_agrees_with_a_fit_that_never_saw_the_condition(branch, branch_folder):
    data = pd.read_csv(branch_folder / "data.csv")
    rest, own = data[data["condition"] != "more right"], data[data["condition"] == "more right"]
    refit = enzemble.fit(branch.model, rest, draws=1000, seed=3, threads=1)
    expected = enzemble.predict(refit, own.query("kind == 'enzyme'")).set_index("name").loc[["left", "A"]]
    seen = branch.tables["fit"].query("condition == 'more right'")
    assert seen["sd"].iloc[0] < 0.8 * expected["sd"]["left"]
    for refit, method in ((False, "tempered out"), (True, "refitted")):
        run = enzemble.validate(branch, conditions="more right", refit=refit, threads=1)
        assert run.tables["conditions"]["method"].tolist() == [method] and run.diagnostics["converged"]
        gaps = run.tables["held_out"][ENDS].to_numpy() - expected[ENDS].to_numpy()
        assert (np.abs(gaps) < 0.6 * expected[["sd"]].to_numpy()).all()


def test_data_of_the_reference_alone_suspect_nothing(branch):
    data = pd.DataFrame(
        [("reference", "flux", "left", 1.0, 0.5)], columns=["condition", "kind", "name", "value", "sd"]
    )
    found = enzemble.validate(enzemble.fit(branch.model, data, draws=50, threads=1), threads=1)
    assert found.tables["reactions"]["log_bayes_factor"].abs().max() < 1e-9


def three_ways(hidden, adaptation=True):
    """First-order branches from A, fitted without knowing that `hidden` halves when x is doubled."""
    shares = {"x": 0.5, "y": 0.3, "z": 0.2}
    reactions = {name: {"equation": "A ->", "flux": flux, "gibbs": -20} for name, flux in shares.items()}
    reactions["supply"] = {"equation": "-> A", "mechanism": "fixed", "flux": 1}
    model, rows = (
        enzemble.build_model(metabolites={"A": {"concentration": 1}}, reactions=reactions),
        [],
    )
    for name in shares:
        for fold in (0.8, 2):
            weights = shares | {name: shares[name] * fold}
            if hidden and (name, fold) == ("x", 2):
                weights[hidden] /= 2
            level = 1 / sum(weights.values())
            rows += [
                (f"{name} x{fold}", "enzyme", name, fold, None),
                (f"{name} x{fold}", "concentration", "A", level, 0.03),
            ]
            rows += [
                (f"{name} x{fold}", "flux", other, weight * level, 0.01) for other, weight in weights.items()
            ]
    data = pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "sd"])
    return enzemble.fit(model, data, draws=512, discrepancy=False, adaptation=adaptation, threads=1)


@pytest.mark.parametrize(("hidden", "adaptation"), [("y", True), ("z", False)])
def test_a_planted_fault_is_named_and_surprises(hidden, adaptation):
    run = enzemble.validate(three_ways(hidden, adaptation), conditions="x x2", threads=1)
    suspect = run.tables["reactions"].iloc[0]
    assert (suspect["reaction"], suspect["worst_condition"]) == (hidden, "x x2")
    assert suspect["fold_off"] == pytest.approx(0.5, abs=0.15)
    assert run.tables["held_out"].set_index("name")["surprise"][hidden] < -3
    assert any(finding.startswith(f"Caution: {hidden} is most at odds") for finding in run.findings)


def test_a_sound_model_has_no_suspect():
    run = enzemble.validate(three_ways(None), conditions=[], threads=1)
    assert run.tables["reactions"]["log_bayes_factor"].max() < 0
    assert run.findings == ["No one reaction is at odds with the data."]


def test_an_interrupted_run_keeps_its_finished_conditions(branch):
    def interrupt(task, finished):
        if task.startswith("Leaving") and finished > 0:
            raise KeyboardInterrupt

    run = enzemble.validate(branch, progress=interrupt, threads=1)
    assert run.tables["conditions"]["condition"].tolist() == ["less left"]
    assert run.diagnostics["interrupted"]


@pytest.mark.parametrize("refit", [False, True])
def test_a_condition_whose_fit_did_not_converge_is_marked(branch, monkeypatch, refit):
    monkeypatch.setattr(convergence.Verdict, "has_mixed", False)
    monkeypatch.setattr("enzemble.sampling.chains.BUDGET", 1)
    run = enzemble.validate(branch, conditions="more right", refit=refit, threads=1)
    assert run.tables["conditions"]["converged"].tolist() == [False] and not run.diagnostics["converged"]
    assert "1 of this run's 1 fits did not converge" in run.findings[0]


def test_bad_requests_are_named(branch, branch_prior):
    with pytest.raises(InputError, match="is a run of `sample`"):
        enzemble.validate(branch_prior)
    with pytest.raises(InputError, match="Write 'less left'"):
        enzemble.validate(branch, conditions=["less lefft"])


def test_a_time_course_is_predicted_from_the_others():
    model = enzemble.build_model(
        steady=False,
        metabolites={"A": {"concentration": 1}},
        reactions={"loss": {"equation": "A ->", "flux": [0.2, 5], "mechanism": "diffusion"}},
    )
    rows = [(f"x{level}", None, "enzyme", "loss", level, None) for level in (0.5, 1, 2)]
    rows += [
        (row[0], t, "concentration", "A", np.exp(-row[4] * t), 0.01) for row in rows for t in (0.5, 1, 2)
    ]
    data = pd.DataFrame(rows, columns=["condition", "time", "kind", "name", "value", "sd"])
    run = enzemble.validate(enzemble.fit(model, data, draws=512, discrepancy=False, threads=1), threads=1)
    held = run.tables["held_out"]
    assert held["median"].to_numpy() == pytest.approx(held["measured"], abs=0.005)
    assert held["time"].tolist() == [0.5, 1, 2] * 3
    assert "Leaving out each condition" in run.html()


def test_the_interval_score_is_the_width_and_forty_times_a_miss():
    assert interval_score([0.5, 2.0, 3.25], 1.0, 3.0) == pytest.approx([22.0, 2.0, 12.0])
