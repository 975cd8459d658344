"""`design` on small pathways in which the best experiment is plain."""

from dataclasses import replace

import pandas as pd
import pytest

import enzemble
from enzemble import InputError


def chains(**second):
    """Two chains that share nothing: -> A -> and -> B ->."""
    reactions = {}
    for name in "AB":
        reactions[f"make{name}"] = {"equation": f"-> {name}", "mechanism": "fixed", "flux": 1}
        reactions[f"use{name}"] = {"equation": f"{name} ->", "gibbs": -20}
    reactions["useB"] |= second
    return enzemble.build_model(metabolites={n: {"concentration": 1} for n in "AB"}, reactions=reactions)


def table(*rows):
    return pd.DataFrame(rows, columns=["condition", "kind", "name", "value"])


@pytest.fixture(scope="module")
def prior():
    return enzemble.sample(chains(), draws=600, threads=1)


def test_predict_accepts_the_table_and_finds_the_same_failures(branch_prior):
    chosen = enzemble.design(branch_prior, experiments=6, folds=[0.2, 3], risk=0.99)
    assert chosen["information"].is_monotonic_decreasing
    assert chosen.query("condition == 'supply x0.2'")[["kind", "value"]].values.tolist() == [["flux", 0.2]]
    draws = enzemble.predict(branch_prior, chosen, per_draw=True)
    failed = draws["value"].isna().groupby(draws["condition"], sort=False).mean()
    assert failed.max() > 0
    assert failed.to_numpy() == pytest.approx(chosen["chance_of_failure"])


def test_a_draw_that_piles_up_counts_as_half_a_success():
    """A rises as its first-order drain falls, and either experiment measures the same uncertain flux."""
    model = enzemble.build_model(
        metabolites={"A": {"concentration": [1, 3]}},
        reactions={
            "make": {"equation": "-> A", "mechanism": "fixed", "flux": {"mean": 1, "sd": 0.2}},
            "use": {"equation": "A ->", "mechanism": "diffusion"},
        },
    )
    offered = table(("below", "enzyme", "use", 1 / 90), ("above", "enzyme", "use", 1 / 110))
    chosen = enzemble.design(enzemble.sample(model, draws=200, threads=1), candidates=offered, experiments=2)
    assert chosen["chance_of_pile_up"].tolist() == [0, 1]
    assert chosen["information_alone"][1] == pytest.approx(chosen["information_alone"][0] / 2, rel=1e-3)


@pytest.mark.filterwarnings("error:.*columns not read")
def test_predict_reads_the_table_without_a_notice(prior):
    assert len(enzemble.predict(prior, enzemble.design(prior, measure="concentrations")))


def test_a_request_too_large_for_every_draw_uses_those_that_fit(prior, monkeypatch):
    """There are 16 candidates, each with two readings and two watched concentrations."""
    monkeypatch.setattr("enzemble.analysis.planning.design.MAX_NUMBERS", 16 * 4 * 150)
    with pytest.warns(enzemble.Notice, match="room for only 150 draws"):
        chosen = enzemble.design(prior, measure="concentrations")
    assert chosen.equals(enzemble.design(prior, measure="concentrations", draws=150))
    with pytest.raises(InputError, match="64 readings in 151 draws are more than"):
        enzemble.design(prior, measure="concentrations", draws=151)


def test_a_batch_skips_a_copy_of_its_first_member(prior):
    offered = table(("a", "enzyme", "useA", 4), ("copy", "enzyme", "useA", 4), ("b", "enzyme", "useB", 1.1))
    chosen = enzemble.design(prior, candidates=offered, measure="concentrations", error=0.02)
    assert chosen["condition"].tolist() == ["a", "b", "copy"]
    assert chosen["information_alone"][2] > chosen["information_alone"][1]
    assert chosen["information"][2] < 1


@pytest.mark.parametrize("name", ["A", "B"])
def test_a_prediction_calls_for_an_experiment_on_its_own_chain(prior, name):
    under = table(("goal", "flux", "makeA", 0.6), ("goal", "flux", "makeB", 0.6))
    options = {"measure": ["A", "B"], "error": 0.02, "folds": [0.8, 2], "experiments": 20}
    chosen = enzemble.design(prior, about=name, under=under, **options)
    assert chosen["name"][0].endswith(name)
    assert chosen["information"][0] > 1
    assert chosen["information_alone"][~chosen["name"].str.endswith(name)].max() < 0.02


@pytest.mark.parametrize(("kind", "bits"), [("grasp", 0.3), ("measured", 0.2)])
def test_rivals_are_told_apart_where_they_differ(kind, bits):
    """Under the measured prior many an inhibitor is idle, so the rival's predictions are far from normal."""
    models = replace(chains(), prior=kind), replace(chains(inhibitors=["A"], subunits=4), prior=kind)
    rivals = [enzemble.sample(model, draws=600, seed=seed, threads=1) for seed, model in enumerate(models)]
    chosen = enzemble.design(rivals, measure="B", error=0.01, folds=[3], experiments=4)
    assert chosen["name"][0] == "useA"
    assert bits < chosen["information"].sum() <= 1


def test_a_pulse_is_sampled_before_it_has_faded(prior):
    pulse = table(("pulse", "initial", "A", 3))
    chosen = enzemble.design(
        prior, candidates=pulse, measure="A", times=[0, 1e-3, 3, 1e4], samples=1, experiments=1
    )
    assert chosen["sample_at"].tolist() == ["3"]
    assert len(enzemble.predict(prior, chosen, times=[3]))


def test_changes_start_from_the_base_and_keep_the_tables_own_enzyme_scale(branch):
    base = table(("reference", "enzyme", "left", 20), ("strain", "enzyme", "left", 40))
    chosen = enzemble.design(branch, base=base, folds=[3], experiments=3, risk=0.99).set_index(
        ["condition", "name"]
    )
    assert chosen["value"]["left x3", "left"] == 6
    assert chosen["value"]["right x3"].to_dict() == {"left": 2, "right": 3}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"measure": "lefft"}, "Write 'left'"),
        ({"measure": "supply"}, "is an input"),
        ({"about": "A"}, "`under`"),
        ({"samples": 3}, "more times"),
        ({"experiments": 0}, "whole number"),
        ({"folds": [-1]}, "0 or more"),
        ({"base": "less lefft"}, "Write 'less left'"),
        ({"draws": 10}, "too few"),
        ({"candidates": table(("flood", "flux", "supply", 1e6))}, "every candidate fails"),
        ({"candidates": table(("none", "flux", "left", 1))}, "no row sets an input"),
        ({"about": "right", "under": table(("off", "enzyme", "right", 0))}, "all draws predict the same"),
    ],
)
def test_bad_requests_are_named(branch, options, words):
    with pytest.raises(InputError, match=words):
        enzemble.design(branch, **options)
