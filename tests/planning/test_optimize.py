"""`optimize` against optima that are known in closed form."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble import InputError
from enzemble.analysis.planning.optimize import Verdict
from enzemble.analysis.planning.search import Search
from enzemble.runs.results import silent


def known(levels, steady=True, **reactions):
    """The prior of a model whose rates are all known, so that every draw is the truth."""
    metabolites = {name: {"concentration": level} for name, level in levels.items()}
    laws = {name: {"equation": equation, "rate": rate} for name, (equation, rate) in reactions.items()}
    model = enzemble.build_model(steady=steady, metabolites=metabolites, reactions=laws)
    return enzemble.sample(model, draws=16, threads=1)


@pytest.fixture(scope="module")
def series():
    """The flux is 5 / (1/a + 4/b), and A is 5a / (4a + b)."""
    return known({"A": 1, "B": 1}, a=("-> A", "5 - 4 * A"), b=("A -> B", "A"), c=("B ->", "B"))


def best(table):
    rows = table[table["condition"] == table["condition"][0]]
    return dict(zip(rows["name"], rows["value"], strict=True)), rows.iloc[0]


def test_useless_changes_are_left_out(series):
    folds, row = best(enzemble.optimize(series, "c", changes=3, fold=(0.5, 4)))
    assert folds == {"a": 4, "b": 4}
    assert (row["flux_median"], row["reliable_gain"]) == pytest.approx((4, 3))


def test_a_fixed_total_is_shared_by_the_square_root_rule(series):
    folds, row = best(enzemble.optimize(series, "c", fold=(0.3, 10), total=2, within=np.inf))
    assert folds == pytest.approx({"a": 1.9, "b": 3.8, "c": 0.3}, rel=0.12)
    assert sum(folds.values()) <= 6
    assert row["flux_median"] == pytest.approx(19 / 6, rel=0.01)


def test_a_limit_on_a_concentration_binds(series):
    folds, row = best(enzemble.optimize(series, "c", changes=1, fold=(0.5, 10), limits={"A": (0.625, 9)}))
    assert folds == pytest.approx({"b": 4}, rel=0.06)
    assert folds["b"] <= 4
    assert row["chance_past_limits"] == 0


def test_a_limit_that_the_reference_breaks_is_met(series):
    folds, _ = best(enzemble.optimize(series, "c", fold=(0.1, 10), limits={"A": (0, 0.5)}))
    assert 5 * folds["a"] / (4 * folds["a"] + folds["b"]) <= 0.5
    assert folds == pytest.approx({"a": 10 / 6, "b": 10}, rel=0.06)


def test_minimizing_may_knock_out(series):
    folds, row = best(enzemble.optimize(series, minimize="c", enzymes="b", fold=(0, 2), risk=1))
    assert folds["b"] < 0.06
    assert row["gain_median"] > 0.9


def test_a_concentration_at_a_time_finds_the_best_loading():
    batch = known({"A": 1, "B": 1e-6, "C": 1e-6}, False, a=("A -> B", "4 * A"), b=("B -> C", "B"))

    def made(a):
        first, second = 4 * a, 2 - a
        return 1 - (first * np.exp(-second) - second * np.exp(-first)) / (first - second)

    _, row = best(enzemble.optimize(batch, "C", at=1, total=1, fold=(0.1, 10)))
    assert row["concentration_median"] == pytest.approx(made(np.linspace(0.1, 1.9, 1000)).max(), rel=0.01)
    assert row["gain_median"] == pytest.approx(row["concentration_median"] - made(1.0), abs=1e-3)


def test_a_reliable_gain_beats_a_lucky_one():
    sure, lucky, fragile = np.full(100, 1.0), np.r_[np.full(70, 0.2), np.full(30, 9.0)], np.full(100, 1.1)
    fragile[:8] = np.nan
    gains = np.array([sure, lucky, fragile])
    scores = Verdict(gains, gains, *np.zeros((3, *gains.shape))).score(0.1)
    assert np.nanmean(gains, axis=1).argmin() == scores.argmax() == 0


def test_the_search_finds_a_risky_change_that_another_makes_safe():
    def score(plans):
        logs = np.array([[np.log(dict(plan).get(i, 1)) for i in range(12)] for plan in plans])
        gains = logs[:, 11] + 0.1 * logs[:, :8].sum(axis=1)
        return np.where((logs[:, 11] > 0) & (logs[:, 9] > -1), -1.0, gains), gains

    search = Search(score, np.zeros(12), np.ones(12), np.inf, 0.2, 5)
    search.run(2, 3, silent)
    assert search.best(1) == [((9, 0.2), (11, 5))]


def test_the_figures_are_those_of_predict(branch_prior):
    plans = enzemble.optimize(branch_prior, "left", enzymes=["supply", "right"], risk=0.3)
    row, draws = plans.iloc[0], enzemble.predict(branch_prior, plans, per_draw=True)
    values = draws["value"][(draws["condition"] == row["condition"]) & (draws["name"] == "left")]
    assert 0 < row["chance_of_failure"] == values.isna().mean() <= 0.3
    assert (row["flux_mean"], row["gain_lower"]) == pytest.approx(
        (values.mean(), values.quantile(0.025) - 0.6)
    )
    assert plans["reliable_gain"].is_monotonic_decreasing


def test_an_interrupted_search_keeps_its_finished_plans(series):
    def interrupt(task, finished):
        if finished > 0:
            raise KeyboardInterrupt

    plans = enzemble.optimize(series, "c", fold=(0.5, 4), progress=interrupt)
    assert best(plans)[0] == {"b": 4}
    assert plans.attrs["interrupted"]


def test_a_goal_that_nothing_moves_is_said_to_be_so(series):
    with pytest.warns(enzemble.Notice, match="No change gains"):
        enzemble.optimize(series, "a", enzymes="c")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"maximize": "lefft"}, "Write 'left'"),
        ({"maximize": "supply"}, "is an input"),
        ({"maximize": None}, "one goal"),
        ({"fold": (5, 0.2)}, "a low and a higher"),
        ({"fold": 3}, "a low and a higher"),
        ({"enzymes": "middle"}, "no enzyme"),
        ({"limits": {"A": (0, 1e-9)}}, "breaks a limit in"),
        ({"limits": {"Z": (0, 1)}}, "'Z' is no flux or balanced concentration"),
        ({"total": 0.3}, "bring it down"),
        ({"risk": 2}, "from 0 to 1"),
    ],
)
def test_bad_requests_are_named(branch, options, words):
    with pytest.raises(InputError, match=words):
        enzemble.optimize(branch, **{"maximize": "left", **options})


def test_a_fitted_base_with_enzyme_amounts_is_written_as_predict_reads_it(branch, branch_folder):
    data, amounts = pd.read_csv(branch_folder / "data.csv"), pd.Series({"left": 30.0, "right": 10.0})
    data["value"] *= data["name"].map(amounts).where(data["kind"] == "enzyme", 1.0)
    reference = (
        amounts.rename_axis("name").reset_index(name="value").assign(condition="reference", kind="enzyme")
    )
    run = enzemble.fit(branch.model, pd.concat([reference, data]), draws=200, threads=1)
    plans = enzemble.optimize(run, "left", base="more right", total=1, top=1)
    assert plans["amount"].tolist() == pytest.approx([40, 10], rel=0.01)
    assert enzemble.predict(run, plans).set_index("name")["mean"]["left"] == pytest.approx(
        plans["flux_mean"][0]
    )


@pytest.mark.parametrize(
    ("options", "fold"), [({}, 100), ({"within": np.inf}, 500), ({"limits": {"A": (0, 20)}}, 20)]
)
def test_no_metabolite_piles_up_unless_that_is_allowed(options, fold):
    run = known({"A": 1}, a=("-> A", "1"), b=("A ->", "A"))
    folds, _ = best(enzemble.optimize(run, "b", changes=1, fold=(0.5, 500), **options))
    assert 0.93 * fold < folds["a"] <= fold
