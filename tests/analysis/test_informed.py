"""Measured constants and updates, against reweighted plain draws and against one fit of everything."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import enzemble
from enzemble.analysis.update import _is_far
from enzemble.errors import InputError
from enzemble.kinetics.laws import Kinetics
from enzemble.posterior.informed import MeasuredConstants
from enzemble.sampling.target import LogLikelihood
from kinetic_models import AS_SAMPLED, branch, chain, prior_values, table

MEASURED = {"km": {"S": {"mean": 1.0, "sd": 0.4}}, "vmax": [2, 6]}
FIRST = [("up", "enzyme", "a", 2, 0.2), ("up", "flux", "a", 1.5, 0.05)]
SECOND = [("down", "enzyme", "b", 0.5), ("down", "concentration", "A", 1.5, 0.2)]


def constants(run):
    rows = enzemble.constants(run, per_draw=True)
    return rows.pivot(index="draw", columns=["reaction", "constant", "metabolite"], values="value")


def predictions(run, *rows):
    found = enzemble.predict(run, table(*rows), per_draw=True, threads=1)
    return found.pivot(index="draw", columns=["condition", "name"], values="value")


def gap(draws, plain, weights):
    """Kolmogorov's distance between `draws` and weighted `plain` ones."""
    order = np.argsort(plain.to_numpy())
    levels = np.cumsum(np.asarray(weights)[order]) / np.sum(weights)
    return stats.kstest(draws, lambda x: np.interp(x, plain.to_numpy()[order], levels)).statistic


@pytest.fixture(scope="module")
def plain():
    """Plain draws, their constants, and their weights under `MEASURED`."""
    run = enzemble.sample(chain(), draws=40_000, seed=5, threads=1)
    known = constants(run)
    weights = stats.norm.pdf(np.log(known["a", "km", "S"]), 0, np.log1p(0.4**2) ** 0.5)
    return run, known, weights * known["a", "vmax", ""].between(2.07, 5.8).to_numpy()


def test_the_informed_prior_is_the_plain_one_reweighted(plain):
    _, known, weights = plain
    ours = constants(enzemble.sample(chain(constants=MEASURED), threads=1))
    assert ours["a", "vmax", ""].between(2, 6).mean() > 0.995
    for key in [("a", "km", "S"), ("a", "vmax", ""), ("a", "km", "A"), ("a", "keq", ""), ("b", "km", "A")]:
        assert gap(ours[key], known[key], weights) < 0.08


def test_the_evidence_is_relative_to_the_informed_prior(plain):
    run, known, weights = plain
    likelihood = stats.norm.pdf(predictions(run, FIRST[0])["up", "a"].fillna(np.inf), 1.5, 0.05)
    fitted = enzemble.fit(chain(constants=MEASURED), table(*FIRST), **AS_SAMPLED)
    assert fitted.diagnostics["log_evidence"] == pytest.approx(
        np.log(np.average(likelihood, weights=weights)), abs=0.2
    )
    ours, summary = (
        constants(fitted),
        enzemble.constants(fitted).set_index(["reaction", "constant", "metabolite"]),
    )
    for key in [("a", "km", "S"), ("a", "vmax", ""), ("b", "vmax", "")]:
        assert gap(ours[key], known[key], weights * likelihood) < 0.1
        assert np.average(known[key] < summary["prior_median"][key], weights=weights) == pytest.approx(
            0.5, abs=0.07
        )


def test_kcat_with_an_uncertain_amount_of_enzyme():
    given = pd.DataFrame(
        [["a", "kcat", 1, 0.01, "1/s"], ["a", "enzyme_concentration", 1, 0.1, "uM"]],
        columns=["reaction", "constant", "value", "sd", "unit"],
    )
    ours = constants(enzemble.sample(chain(), constants=given, threads=1))
    for key, mean, sd in (("kcat", 3600, 36), ("vmax", 3.6, 0.36)):
        assert ours["a", key, ""].agg(["mean", "std"]).tolist() == pytest.approx([mean, sd], abs=0.25 * sd)


def test_the_gradient_of_measured_constants():
    given = {"km": {"A": 0.3, "B": [1e-3, 0.1]}, "ki": {"B": 1.0}, "keq": 2.0, "vmax": 5.0}
    kinetics = Kinetics(
        enzemble.change_model(branch([0.3, 0.8], [0.1, 1]), reactions={"a": {"constants": given}})
    )
    term, values = MeasuredConstants(kinetics), prior_values(kinetics, 16)
    gradient = term.evaluate_with_gradient(values, values[:0], None, None)[1]
    for slope, nudge in zip(gradient, 1e-6 * np.eye(len(values))[:, :, None], strict=True):
        above, below = (term.evaluate(values + sign * nudge, None, None).log_likelihood for sign in (1, -1))
        np.testing.assert_allclose(slope, (above - below) / 2e-6, rtol=2e-3, atol=0.05)


@pytest.mark.parametrize(
    "given, words",
    [
        ({"vmax": {"mean": 0.2, "sd": 0.001}}, "constants.vmax: vmax of a is given as 0.2.*about 1"),
        ({"keq": [1e3, 1e4]}, "keq of a is given as 1e.03 to 1e.04"),
        ({"kcat": 5}, "without the amount of enzyme"),
    ],
)
def test_a_constant_that_cannot_hold_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        enzemble.sample(chain(constants=given), threads=1)


def test_a_constant_is_never_ignored():
    with pytest.raises(InputError, match="rejection cannot weigh"):
        enzemble.fit(chain(constants=MEASURED), table(*FIRST), method="rejection")
    with pytest.raises(InputError, match="S has no reference concentration"):
        enzemble.check(
            enzemble.change_model(chain(constants=MEASURED), metabolites={"S": {"concentration": None}})
        )


def test_a_titration_determines_its_own_constants_and_no_others():
    rows = []
    for level in (0.2, 1, 5, 50):
        rows += [(f"at {level}", "concentration", "S", level), (f"at {level}", "clamp", "A", 0.5)]
        rows += [(f"at {level}", "flux", "a", 2.5 * level / (3 + level), 0.02)]
    model = enzemble.change_model(chain(), reactions={"a": {"gibbs": -30}})
    run = enzemble.fit(model, table(*rows), draws=300, **AS_SAMPLED)
    found = enzemble.constants(run).set_index(["reaction", "constant", "metabolite"])
    assert found["lower"]["a", "vmax", ""] < 2.5 < found["upper"]["a", "vmax", ""] < 2.6
    assert found["determined"]["a", "vmax", ""] and not found["determined"]["b"].any()
    assert "Vmax of a" in " ".join(run.findings) and "Kinetic constants" in run.html()


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    data = table(("reference", "enzyme", "b", 40), *FIRST)
    return enzemble.fit(chain(constants=MEASURED), data, threads=1).save(tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize(("spread", "is_far"), [(10, False), (1000, True)])
def test_an_update_starts_afresh_only_if_most_stages_lie_ahead(spread, is_far):
    """Normal log likelihoods keep 60% of the draws at the temperature 0.71 / spread."""
    scores = LogLikelihood(
        np.zeros(500), spread * np.random.default_rng(0).standard_normal(500), np.empty((0, 500))
    )
    assert _is_far(scores, pd.Series(np.geomspace(1e-3, 1, 20))) == is_far


def test_an_update_is_one_fit_of_everything(earlier):
    new = [("down", "enzyme", "b", 20), SECOND[1]]
    updated = enzemble.update(earlier, table(*new), threads=1)
    whole = enzemble.fit(
        updated.model, table(("reference", "enzyme", "b", 40), *FIRST, *new), seed=1, threads=1
    )
    assert not any("afresh" in notice for notice in updated.notices)
    ours, theirs = (run.diagnostics for run in (updated, whole))
    error = np.hypot(ours["log_evidence_error"], theirs["log_evidence_error"])
    assert ours["log_evidence"] == pytest.approx(theirs["log_evidence"], abs=3 * error) and error < 0.25
    before, ours, theirs = (
        predictions(run, new[0], ("c", "clamp", "A", 3)) for run in (earlier, updated, whole)
    )
    for key in [("down", "A"), ("down", "a"), ("c", "b")]:
        assert stats.ks_2samp(ours[key], theirs[key]).statistic < 0.1
    assert stats.ks_2samp(ours["down", "A"], before["down", "A"].dropna()).statistic > 0.25
    assert updated.tables["fit"]["condition"].tolist() == ["up", "down"]


@pytest.mark.parametrize(
    "rows, words",
    [
        ([("up", "flux", "b", 1.4, 0.05)], "afresh, because the new rows bear on the run's own conditions"),
        (
            [*FIRST, ("c", "clamp", "A", 1), ("c", "flux", "b", 1.4, 0.1)],
            "1 measurements are already in the run",
        ),
    ],
)
def test_rows_that_touch_the_run_s_own(earlier, rows, words):
    updated = enzemble.update(earlier, table(*rows), draws=100, threads=1)
    assert words in " ".join(updated.notices) and len(updated.tables["fit"]) == 2
    assert (updated.tables["fit"].eval("abs(median - measured) / error") < 2).all()


@pytest.mark.parametrize(
    "rows, words",
    [
        (FIRST, "no measurement that the run has not been fitted to"),
        ([("up", "enzyme", "a", 3), ("up", "flux", "a", 1.7, 0.1)], "a condition up with other inputs"),
        ([("c", "enzyme", "a", 1.1), ("c", "flux", "a", 50, 0.01)], "no draw fits"),
    ],
)
def test_an_update_that_makes_no_sense_is_refused(earlier, rows, words):
    with pytest.raises(InputError, match=words):
        enzemble.update(earlier, table(*rows), threads=1)


def test_an_update_finds_the_few_draws_that_carry_a_hard_experiment():
    first = [("c", "enzyme", "a", 2), ("c", "flux", "a", 0.75, 0.1)]
    hard = [("flood", "flux", "feed", 8), ("flood", "flux", "a", 2, 2)]
    run = enzemble.fit(branch(), table(*first), **AS_SAMPLED)
    updated = enzemble.update(run, table(*hard), draws=300, threads=1)
    whole = enzemble.fit(branch(), table(*first, *hard), draws=300, **AS_SAMPLED)
    assert updated.tables["failures"]["share"].sum() > 0.6 and not updated.notices
    assert updated.diagnostics["log_evidence"] == pytest.approx(whole.diagnostics["log_evidence"], abs=0.4)


def test_a_prior_is_updated_with_a_steady_state_and_then_a_time_course():
    first = enzemble.update(enzemble.sample(chain(), draws=256), table(*FIRST), threads=1)
    course = table(
        SECOND[0], ("down", "concentration", "A", 0.7, 0.1), ("down", "concentration", "A", 1, 0.1)
    )
    second = enzemble.update(first, course.assign(time=[0, 0.5, 2]), threads=1)
    assert "afresh" in first.notices[-1] and not any("afresh" in notice for notice in second.notices)
    assert len(second.tables["fit"]) == 3 and len(second.tables["courses"])
