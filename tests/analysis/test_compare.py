"""Evidence for rival structures, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm

import enzemble
from enzemble.analysis.structure.evidence import Sampler
from enzemble.formats.sources import load_table
from enzemble.runs.results import silent
from enzemble.sampling import convergence, smc
from enzemble.sampling.workers import workers_for
from shared_data import shared
from structure_models import MODEL, inhibited_by, measured

QUICK = {"draws": 100, "threads": 1}


def conduit(flux):
    """Both fluxes are the uncertain supply times its fold, so the evidence is a normal density."""
    reactions = {
        "feed": {"equation": "-> A", "mechanism": "fixed", "flux": flux},
        "drain": {"equation": "A ->", "mechanism": "diffusion"},
    }
    return {"name": "Conduit", "reactions": reactions}


def doubled(value):
    rows = [("more", "enzyme", "feed", 2.0, 0.0), ("more", "flux", "drain", value, 0.05)]
    return pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "sd"])


PRIORS = {"near": (5.0, 0.2), "vague": (5.0, 0.8), "far": (5.6, 0.2)}
RIVALS = {name: conduit({"mean": mean, "sd": sd}) for name, (mean, sd) in PRIORS.items()}


def test_evidence_and_probabilities_match_the_closed_form():
    run = enzemble.compare(RIVALS, doubled(10.2), error=0.06, **QUICK)
    rows = run.tables["models"]
    exact = np.array([norm.logpdf(10.2, 2 * mean, np.hypot(2 * sd, 0.05)) for mean, sd in PRIORS.values()])
    assert list(rows.columns[:4]) == ["model", "log_evidence", "error", "probability"]
    assert rows["model"].tolist() == list(PRIORS)
    assert (np.abs(rows["log_evidence"] - exact) < 4 * rows["error"]).all()
    assert (rows["runs"] > 1).any() and rows["error"].max() < 0.1
    assert rows["probability"].to_numpy() == pytest.approx(softmax(exact), abs=0.04)
    assert "do not rule out vague" in run.findings[1]
    assert not any("no sd was given" in finding for finding in run.findings)


@pytest.mark.parametrize("adaptation", [True, False])
def test_every_run_of_a_structure_has_the_evidence_of_one_model(adaptation):
    """These data rule adaptation out, which costs a model that allows it a factor of some hundreds."""
    right, data = (
        enzemble.change_model(MODEL, reactions={"v1": {"inhibitors": ["B"]}}),
        measured(inhibited_by("B")),
    )
    with workers_for(1) as workers:
        sampler = Sampler(100, 0, workers, False, silent, adaptation)
        run, structure = sampler.fit(right, load_table(data, right), "")
        first, second = (own["log_evidence"] for own in sampler.add_run(structure, "").runs)
    assert run.diagnostics.get("adaptation_ruled_out", False) == adaptation
    assert first == pytest.approx(second, abs=2)


def test_the_true_effector_wins_and_the_run_holds_its_ensemble():
    right = enzemble.change_model(MODEL, reactions={"v1": {"inhibitors": ["B"]}})
    run = enzemble.compare([MODEL, right], measured(inhibited_by("B")), error=1, **QUICK)
    assert run.tables["models"]["model"].tolist() == ["Chain (2)", "Chain (1)"]
    assert run.tables["models"]["probability"][0] > 0.999 and run.model == right
    elasticity = enzemble.control(run, of="elasticities").query("reaction == 'v1' and metabolite == 'B'")
    assert elasticity["lower"].item() < -0.8 < elasticity["upper"].item()


def test_a_structure_that_cannot_fit_is_named_and_the_others_are_kept():
    run = enzemble.compare({"near": RIVALS["near"], "hopeless": conduit([1, 1.1])}, doubled(10.2), **QUICK)
    rows = run.tables["models"]
    assert rows["probability"][0] == 1 and np.isnan(rows["log_evidence"][1])
    assert run.findings[0].startswith("Caution: hopeless has no evidence")


def test_a_fit_that_runs_out_of_stages_has_no_evidence(monkeypatch):
    monkeypatch.setattr(smc, "MAX_STAGES", 1)
    structures = {"sharp": conduit({"mean": 5.1, "sd": 0.005}), "vague": RIVALS["vague"]}
    rows = enzemble.compare(structures, doubled(10.2), error=1, **QUICK).tables["models"]
    assert rows["model"].tolist() == ["sharp", "vague"] and np.isnan(rows["log_evidence"][1])
    assert "ran out of stages" in rows["note"][1]


def test_a_losing_structure_that_did_not_converge_is_reported(monkeypatch):
    def progress(task, finished):
        monkeypatch.setattr(convergence, "MAX_RESCUES", -1 if "far" in task else 1)

    run = enzemble.compare(RIVALS, doubled(10.2), error=1, progress=progress, **QUICK)
    assert run.tables["models"]["converged"].tolist() == [True, True, False]
    assert run.diagnostics["converged"] is False and run.diagnostics["unconverged_fits"] == 1
    assert any("1 of this run's 3 fits did not converge" in finding for finding in run.findings)


def test_an_interrupted_comparison_keeps_its_finished_fits():
    def progress(task, finished):
        if "far" in task:
            raise KeyboardInterrupt

    run = enzemble.compare(RIVALS, doubled(10.2), progress=progress, **QUICK)
    assert run.diagnostics["interrupted"]
    assert run.tables["models"]["note"].tolist() == ["", "", "not finished"]


def test_each_kinetics_sheet_of_a_workbook_is_a_structure():
    def progress(task, finished):
        raise KeyboardInterrupt(task)

    with pytest.raises(KeyboardInterrupt, match="tutorial_04_methionine_cycle kinetics1"):
        enzemble.compare(shared("grasp/workbooks/tutorial_04_methionine_cycle.xlsx"), progress=progress)


def test_structures_must_explain_the_same_measurements():
    clamped = enzemble.change_model(
        MODEL, metabolites={"B": {"balanced": False}}, reactions={"v3": {"flux": 1}}
    )
    with pytest.raises(enzemble.InputError, match="free must explain the concentration of B"):
        enzemble.compare({"clamped": clamped, "free": MODEL}, measured(inhibited_by("B")))


@pytest.mark.parametrize(
    ("models", "data", "words"),
    [(RIVALS["near"], doubled(1.0), "nothing to compare"), (RIVALS, None, "no data")],
)
def test_a_comparison_that_cannot_be_made_is_refused(models, data, words):
    with pytest.raises(enzemble.InputError, match=words):
        enzemble.compare(models, data)
