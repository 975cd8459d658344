"""The functions for kinetic ensembles, on real runs of a small branch."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.report.page import layout
from enzemble.runs.results import SUMMARY
from made_runs import write_branch

DRAWS = 128


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_branch(tmp_path_factory.mktemp("branch"))


@pytest.fixture(scope="module")
def prior(folder):
    return enzemble.sample(folder / "model.toml", draws=DRAWS, seed=1)


@pytest.fixture(scope="module")
def posterior(folder):
    return enzemble.fit(folder / "model.toml", pd.read_csv(folder / "data.csv"), draws=DRAWS, seed=1)


def test_a_model_may_be_a_path_a_model_or_dicts(folder, prior):
    for model in (prior.model, tomllib.loads((folder / "model.toml").read_text("utf-8"))):
        again = enzemble.sample(model, draws=DRAWS, seed=1, threads=1)
        pd.testing.assert_frame_equal(again.tables["control"], prior.tables["control"], check_exact=True)
    assert (
        not enzemble.sample(prior.model, draws=DRAWS, seed=2)
        .tables["control"]
        .equals(again.tables["control"])
    )


def test_a_saved_run_gives_the_same_answers(folder, posterior, tmp_path):
    posterior.save(tmp_path)
    for ask in (
        enzemble.control,
        lambda run: enzemble.predict(run, folder / "conditions.csv", per_draw=True),
    ):
        pd.testing.assert_frame_equal(ask(tmp_path), ask(posterior), check_exact=True)
    assert enzemble.load(tmp_path).html() == posterior.html()


def test_the_report_knows_every_table_that_a_run_writes(prior, posterior):
    for run in (prior, posterior):
        assert set(run.tables) <= set(layout(run.kind).TABLES)
        assert all(f"{name}.csv" in run.html() for name, rows in run.tables.items() if len(rows))


def test_a_prediction_summarises_its_own_draws(folder, posterior):
    summary = enzemble.predict(posterior, folder / "conditions.csv")
    draws = enzemble.predict(posterior, pd.read_csv(folder / "conditions.csv"), per_draw=True)
    keys = ["condition", "kind", "name"]
    assert (list(summary), list(draws)) == ([*keys, "failed", "dies", *SUMMARY], [*keys, "draw", "value"])
    by_variable = draws.groupby(keys, sort=False)["value"]
    assert (by_variable.size() == DRAWS).all()
    np.testing.assert_allclose(summary["upper"], by_variable.quantile(0.975))


def test_the_data_narrow_a_prediction_to_the_truth(folder, prior):
    """Like the prior, this fit keeps the enzymes as they are set."""
    posterior = enzemble.fit(prior.model, folder / "data.csv", draws=DRAWS, seed=1, adaptation=False)
    before, after = (enzemble.predict(run, folder / "conditions.csv").iloc[-1] for run in (prior, posterior))
    assert after["name"] == "A" and after["lower"] < 2 / 1.6 < after["upper"]
    assert after["upper"] - after["lower"] < 0.7 * (before["upper"] - before["lower"])
    assert any(finding.startswith("The ensemble matches") for finding in posterior.findings)
    assert any(finding.startswith("This is the prior") for finding in prior.findings)


def test_control_is_the_run_s_own_table_and_sums_to_one(posterior):
    control = enzemble.control(posterior)
    pd.testing.assert_frame_equal(control, posterior.tables["control"])
    sums = enzemble.control(posterior, discrepancy=False).groupby(["kind", "name"])["mean"].sum()
    np.testing.assert_allclose(sums["flux"], 1, atol=1e-6)
    np.testing.assert_allclose(sums["concentration"], 0, atol=1e-6)
    for of in ("elasticities", "responses"):
        pd.testing.assert_frame_equal(enzemble.control(posterior, of=of), posterior.tables[of])


def test_draws_that_give_no_prediction_are_announced(prior):
    flood = pd.DataFrame({"condition": ["flood"], "kind": "flux", "name": "supply", "value": 3})
    with pytest.warns(enzemble.Notice) as caught:
        draws = enzemble.predict(prior, flood, per_draw=True)
    failed = draws[draws["value"].isna()]["draw"].nunique()
    assert f"flood: {failed} of {DRAWS} draws" in str(caught[0].message) and caught[0].filename == __file__


def test_a_check_shows_itself(folder):
    summary = enzemble.check(folder / "model.toml", folder / "data.csv")
    assert "3 reactions, 1 balanced metabolite and" in repr(summary) and "8 rows in 2" in repr(summary)
    assert "less left" in summary._repr_html_()


def test_an_estimated_error_that_hides_a_poor_fit_is_a_caution(folder):
    data = pd.read_csv(folder / "data.csv").drop(columns="sd")
    data = pd.concat([data, *[data[data["kind"] == "flux"].assign(value=[0.1, 0.1])] * 3])
    first = enzemble.fit(folder / "model.toml", data, draws=DRAWS).findings[0]
    assert first.startswith("Caution: Where no sd was given, the relative error of a flux")


@pytest.mark.parametrize("options", [{"draws": 2.5}, {"draws": None}, {"seed": True}, {"threads": 0}])
def test_bad_options_are_refused(folder, options):
    with pytest.raises(enzemble.InputError, match=f"{next(iter(options))}: .* Give a whole number"):
        enzemble.sample(folder / "model.toml", **options)
