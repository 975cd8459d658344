"""The example `strains`, from its COBRA model to a ranked list, against the cell that it was simulated from."""

import io

import pandas as pd
import pytest
from benchmarks.truths import strains

import enzemble
from enzemble.sampling import chains

pytestmark = pytest.mark.filterwarnings("ignore:.*did not converge")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    enzemble.example("strains", folder := tmp_path_factory.mktemp("strains"))
    return folder


@pytest.fixture(scope="module")
def run(folder):
    model = enzemble.convert(folder / "cobra.json", fluxes=folder / "wild_type.csv", gibbs="none").model
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chains, "BUDGET", chains.BUDGET / 20)
        return enzemble.fit(model, folder / "knockouts.csv", draws=128, threads=1)


def test_the_files_are_those_that_the_simulation_gives(folder):
    for name, text in strains.files().items():
        if name.endswith(".csv"):
            pd.testing.assert_frame_equal(
                pd.read_csv(folder / name), pd.read_csv(io.StringIO(text)), rtol=2e-3
            )
        else:
            assert (folder / name).read_text(encoding="utf-8") == text


def test_new_strains_are_predicted_better_than_by_any_baseline(run, folder):
    checked = enzemble.validate(run, against=folder / "new_strains.csv", threads=1)
    scores = checked.tables["baselines"].query("kind == 'flux'").set_index("method")
    assert scores["error"]["enzemble"] < 0.7 * scores["error"].drop("enzemble").min()
    assert scores["coverage"]["enzemble"] > 0.8
    assert "beats the plain baselines" in " ".join(checked.findings)


def test_the_best_plan_raises_the_true_yield_and_grows_as_predicted(run, tmp_path):
    options = {"fold": (0, 3), "limits": {"growth": (0.4, float("inf"))}, "report": tmp_path / "plans.html"}
    rows = enzemble.optimize(run, maximize="SUCCt/GLCt", changes=2, top=1, threads=1, **options)
    truth, plans = strains.true_results(rows), rows.drop_duplicates("condition").set_index("condition")
    assert (truth["SUCCt_per_GLCt"][plans.index] > 3 * truth["SUCCt_per_GLCt"]["wild type"]).all()
    assert plans["growth_median"].tolist() == pytest.approx(truth["growth"][plans.index].tolist(), rel=0.15)
    page = (tmp_path / "plans.html").read_text(encoding="utf-8")
    assert "takes the yield SUCCt/GLCt" in page and "sdhA or frdA" in page
