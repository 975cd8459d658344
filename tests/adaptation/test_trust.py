"""`predict --noise` and `--given`, and `validate --against` with its baselines."""

import numpy as np
import pandas as pd
import pytest

import enzemble

pytestmark = pytest.mark.filterwarnings("ignore::enzemble.Notice")
NEW = pd.DataFrame({"condition": ["new"], "kind": "enzyme", "name": "left", "value": 0.2})


def fluxes(rows):
    return rows.query("kind == 'flux'").set_index("name")


def test_noise_adds_the_variance_of_the_fitted_measurements(adapted):
    reference = NEW.assign(condition="reference", value=1)
    exact, noisy = (fluxes(enzemble.predict(adapted, reference, noise=on)) for on in (False, True))
    assert np.allclose(exact["sd"], 0, atol=1e-6)
    width = (noisy["upper"] - noisy["lower"]) / noisy["median"]
    assert np.allclose(width, 2 * 1.96 * 0.03, rtol=0.3)


def test_a_given_result_weighs_the_draws_as_bayes_rule_does(adapted):
    free = (
        pd.concat(
            enzemble.predict(adapted, NEW, per_draw=True, seed=seed).assign(seed=seed) for seed in range(12)
        )
        .pivot(index=["seed", "draw"], columns="name", values="value")
        .dropna()
    )
    value, sd = free["uptake"].quantile(0.85), free["uptake"].std() / 3
    weights = np.exp(-0.5 * ((free["uptake"] - value) / sd) ** 2)
    given = pd.DataFrame({"condition": ["new"], "kind": "flux", "name": "uptake", "value": value, "sd": sd})
    found = fluxes(enzemble.predict(adapted, NEW, given=given))
    for name in ("uptake", "right"):
        mean = np.average(free[name], weights=weights)
        assert found.loc[name, "median"] == pytest.approx(mean, abs=0.2 * free[name].std())
    assert found.loc["uptake", "sd"] < 0.6 * free["uptake"].std()


def test_an_input_that_is_given_is_set_and_no_notice_misses_the_others(adapted):
    more = NEW.assign(name="uptake", value=2)
    found = enzemble.predict(adapted, NEW, given=more)
    pd.testing.assert_frame_equal(found, enzemble.predict(adapted, [NEW, more]))
    uptake = more.assign(kind="flux", value=fluxes(found).loc["uptake", "median"], sd=1)
    alone = enzemble.predict(adapted, given=[NEW, more, uptake])
    apart = enzemble.predict(adapted, [NEW, more], given=uptake)
    pd.testing.assert_frame_equal(alone, apart)
    assert not [text for text in apart.attrs["notices"] if "sets an input" in text]
    with pytest.raises(enzemble.InputError, match="set left to another value"):
        enzemble.predict(adapted, NEW, given=NEW.assign(value=0.3))


def test_results_that_are_given_for_no_condition_are_refused(adapted):
    given = pd.DataFrame({"condition": ["nwe"], "kind": "flux", "name": "uptake", "value": 9, "sd": 1})
    with pytest.raises(enzemble.InputError, match="no inputs for nwe"):
        enzemble.predict(adapted, NEW, given=given)


def test_the_baselines_are_their_closed_forms(adapted, fork):
    run = enzemble.validate(adapted, against=fork.measured({"deleted": {"left": 0}}, error=0.03))
    rows = run.tables["held_out"].set_index("name")
    assert rows["no_change"].tolist() == pytest.approx([10, 6, 4, 1])
    # The nearest point to (10, 4) with uptake = right.
    assert rows["moma"].iloc[:3].tolist() == pytest.approx([7, 0, 7], abs=1e-5)
    means = adapted.tables["fit"].groupby("name")["measured"].mean()
    assert rows["training_mean"].tolist() == pytest.approx(means[rows.index].tolist())
    scores = run.tables["baselines"].query("kind == 'flux'").set_index("method")
    misses = rows.loc[["uptake", "right"], "measured"] - 7
    assert scores.loc["MOMA", "error"] == pytest.approx((misses**2).mean() ** 0.5, abs=1e-5)


@pytest.mark.parametrize("is_buffered", [True, False])
def test_the_first_finding_says_whether_a_baseline_is_better(adapted, fork, is_buffered, tmp_path):
    levels = {f"new {fold}": {"uptake": fold} for fold in (0.2, 0.4, 3)}
    hidden = {name: {"uptake": 1} for name in levels} if is_buffered else {}
    run = enzemble.validate(adapted, against=fork.measured(levels, hidden, 0.03))
    run.save(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("A plain baseline predicts better" in page) == is_buffered
    ours = run.tables["baselines"].query("kind == 'flux' and method == 'enzemble'").iloc[0]
    assert (ours["coverage"] > 0.85) != is_buffered


def test_multiples_do_not_depend_on_an_unknown_reference():
    """First-order use: halving its enzyme doubles the metabolite, whatever the reference holds."""
    chain = enzemble.build_model(
        metabolites={"A": {"concentration": [0.01, 10]}},
        reactions={
            "make": {"equation": "-> A", "mechanism": "fixed", "flux": [1, 5]},
            "use": {"equation": "A ->", "mechanism": "diffusion"},
        },
    )
    less = pd.DataFrame({"condition": ["less"], "kind": "enzyme", "name": "use", "value": 0.5})
    found = enzemble.predict(chain, less, relative=True, draws=64).set_index("name")
    for end in ("lower", "upper"):
        assert found[end].to_dict() == pytest.approx({"make": 1, "use": 1, "A": 2}, rel=1e-5)
