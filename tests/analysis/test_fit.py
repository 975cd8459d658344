"""Fits of tiny networks, against plain Monte Carlo, rejection and simulated truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import enzemble
from enzemble.analysis.ensemble import Ensemble
from enzemble.errors import InputError
from enzemble.simulate.reference_state import ReferenceState
from kinetic_models import AS_SAMPLED, branch, chain, fixed, network, oscillator, reaction, table

INPUTS = [("more", "flux", "feed", 1.8), ("less", "enzyme", "a", 0.3, 0.05)]
MEASURED = [("more", "flux", "a", 0.95, 0.05), ("less", "concentration", "A", 0.9, 0.1)]
CALIBRATIONS, CHANCE = 20, 0.002
UNSEEN = [("unseen", "enzyme", "c", 3)]


def draws_of(run, rows):
    found = enzemble.predict(run, table(*rows), per_draw=True, threads=1)
    return found.pivot(index="draw", columns=["condition", "name"], values="value")


@pytest.fixture(scope="module")
def prior():
    """Predictions of plain draws, of which many cannot carry the larger influx."""
    return draws_of(enzemble.sample(branch([0.3, 0.8]), draws=30_000, seed=9, threads=1), INPUTS + UNSEEN)


@pytest.fixture(scope="module")
def likelihood(prior):
    densities = [stats.norm.pdf(prior[c, name], value, sd) for c, _, name, value, sd in MEASURED]
    return np.nan_to_num(np.prod(densities, axis=0))


@pytest.fixture(scope="module")
def fitted():
    return enzemble.fit(branch([0.3, 0.8]), table(*INPUTS, *MEASURED), **AS_SAMPLED)


def test_the_evidence_is_the_mean_likelihood_of_the_prior(fitted, likelihood):
    plain_error = stats.sem(likelihood) / likelihood.mean()
    error = np.hypot(plain_error, fitted.diagnostics["log_evidence_error"])
    assert error < 0.15 and fitted.diagnostics["converged"]
    assert fitted.diagnostics["log_evidence"] == pytest.approx(np.log(likelihood.mean()), abs=3 * error)


def test_failed_solves_are_counted(fitted, prior):
    share = fitted.tables["failures"].query("condition == 'more'")["share"].sum()
    assert 0.05 < share == pytest.approx(prior["more", "a"].isna().mean(), abs=0.04)


def test_smc_agrees_with_rejection_under_one_likelihood(fitted, prior, likelihood):
    accepted = prior[np.random.default_rng(0).uniform(0, likelihood.max(), len(prior)) < likelihood]
    ours = draws_of(fitted, INPUTS + UNSEEN)
    assert len(accepted) > 500
    for column in [("more", "a"), ("more", "B"), ("unseen", "a"), ("unseen", "A")]:
        assert stats.ks_2samp(ours[column], accepted[column]).statistic < 0.1
    assert stats.ks_2samp(ours["more", "a"], prior["more", "a"].dropna()).statistic > 0.3


def test_rejection_keeps_the_prior_draws_within_the_tolerance():
    """The method has GRASP's prior."""
    plain = enzemble.sample(replace(branch([0.3, 0.8]), prior="grasp"), draws=15_000, seed=9, threads=1)
    prior = draws_of(plain, INPUTS + UNSEEN)
    data = table(*INPUTS, *MEASURED)
    run = enzemble.fit(branch([0.3, 0.8]), data, method="rejection", tolerance=1.5, draws=600, threads=1)
    near = np.all([np.abs(prior[c, name] - value) < 1.5 * sd for c, _, name, value, sd in MEASURED], axis=0)
    assert run.diagnostics["acceptance"] == pytest.approx(near.mean(), rel=0.15)
    assert stats.ks_2samp(draws_of(run, UNSEEN)["unseen", "a"], prior["unseen", "a"][near]).statistic < 0.1


def test_the_evidence_is_relative_to_the_stable_draws():
    """A measurement that every draw predicts alike has its own density as the evidence."""
    data = table(("same", "enzyme", "first", 1), ("same", "flux", "vA", 1.1, 0.1))
    run = enzemble.fit(oscillator(), data, draws=100, **AS_SAMPLED)
    assert run.diagnostics["stable_share"] < 0.97
    assert run.diagnostics["log_evidence"] == pytest.approx(stats.norm.logpdf(1.1, 1, 0.1), abs=0.005)
    ensemble = Ensemble.of(run)
    assert ReferenceState(ensemble.kinetics).is_stable(ensemble.values).all()


CALIBRATED = [("up", "enzyme", "a", 2), ("down", "enzyme", "b", 0.7)]


def quantities(rows, **options):
    run = enzemble.fit(chain(), table(*CALIBRATED, *rows), threads=1, **options)
    vmax = enzemble.constants(run, per_draw=True).query("reaction == 'b' and constant == 'vmax'")
    return draws_of(run, [*CALIBRATED, ("new", "clamp", "A", 1)]).assign(vmax=vmax["value"].to_numpy())


@pytest.fixture(scope="module")
def unfitted():
    """Draws from the prior, discrepancy included."""
    return quantities([("up", "flux", "a", 1, 1e9)], draws=CALIBRATIONS + 200)


def calibration(truths, posterior):
    """The p-values that the truths have uniform ranks in their own posteriors (Talts et al. 2018).

    Any function of the parameters alone passes under the prior too, so the misfit to the data is also ranked
    (Modrák et al. 2023).
    """
    rng, ranks, sd = np.random.default_rng(0), [], 0.02
    for seed, truth in truths.iterrows():
        measured = [(c, "flux", "a", rng.normal(truth[c, "a"], sd), sd) for c in ("up", "down")]
        draws = pd.concat([truth.to_frame().T, posterior(measured, seed + 1)])
        draws = draws.assign(misfit=sum((draws[c, name] - value) ** 2 for c, _, name, value, _ in measured))
        ranks.append((draws.iloc[1:] < draws.iloc[0]).mean())
    columns = [
        ("up", "a"),
        ("down", "a"),
        ("up", "A"),
        ("new", "a"),
        ("new", "b"),
        ("vmax", ""),
        ("misfit", ""),
    ]
    return {column: stats.kstest(pd.DataFrame(ranks)[column], "uniform").pvalue for column in columns}


def test_simulation_based_calibration(unfitted):
    chances = calibration(unfitted[:CALIBRATIONS], lambda rows, seed: quantities(rows, draws=200, seed=seed))
    assert min(chances.values()) > CHANCE, chances


def test_calibration_fails_if_the_prior_is_returned_as_the_posterior(unfitted):
    chances = calibration(unfitted[:CALIBRATIONS], lambda *_: unfitted[CALIBRATIONS:])
    assert chances["misfit", ""] < CHANCE / 1000, chances


def test_a_measured_reference_gives_the_conjugate_posterior():
    """A row narrows a range before the fit, and is fitted where the model has a mean and an sd."""
    data = table(("reference", "flux", "a", 0.5, 0.04), ("reference", "concentration", "A", 0.6, 0.01))
    run = enzemble.fit(branch({"mean": 0.6, "sd": 0.03}, [0.1, 1]), data, threads=1)
    found = run.tables["reference"].set_index(["kind", "name"])[["mean", "sd"]]
    assert found.loc["flux", "a"].tolist() == pytest.approx([0.564, 0.024], abs=0.003)
    assert found.loc["concentration", "A"].tolist() == pytest.approx([0.6, 0.01], abs=0.0015)
    assert run.diagnostics["log_evidence"] == pytest.approx(stats.norm.logpdf(0.5, 0.6, 0.05), abs=0.2)


def test_an_error_that_is_not_given_is_estimated():
    values = np.random.default_rng(0).normal(1, 0.2, 40)
    data = table(("same", "enzyme", "a", 1), *(("same", "flux", "a", value) for value in values))
    errors = enzemble.fit(chain(), data, draws=300, discrepancy=False, threads=1).tables["fit"]["error"]
    assert errors.to_numpy() == pytest.approx(np.sqrt(np.mean((values - 1) ** 2)), rel=0.15)


@pytest.mark.parametrize("method", ["smc", "rejection"])
def test_one_thread_and_two_give_the_same_draws(method):
    one, two = (
        enzemble.fit(branch([0.3, 0.8]), table(*INPUTS, *MEASURED), draws=100, method=method, threads=threads)
        for threads in (1, 2)
    )
    np.testing.assert_array_equal(*(run.groups["posterior"]["parameters"].values for run in (one, two)))


@pytest.mark.parametrize(
    "rows, options, words",
    [
        ([("c", "flux", "a", 1.1, 1e-9)], {"method": "rejection"}, "tolerance 2.*flux of a in c"),
        ([("c", "flux", "a", 1.1, 0.01), ("c", "flux", "b", 50, 0.1)], {}, "no draw fits.*flux of . in c"),
        ([("c", "flux", "a", -3, 0.001)], {}, "no draw fits.*flux of a in c"),
        ([], {}, "nothing to fit"),
    ],
    ids=["tolerance", "unbalanced", "backwards", "only inputs"],
)
def test_data_that_cannot_be_met_are_refused(rows, options, words):
    with pytest.raises(InputError, match=words):
        enzemble.fit(chain(), table(("c", "enzyme", "a", 2), *rows), threads=1, **options)


@pytest.mark.parametrize("method", ["smc", "rejection"])
def test_an_experiment_that_no_draw_carries_is_named(method):
    knockout = [("shut", "enzyme", "a", 0), ("shut", "enzyme", "c", 0), ("shut", "flux", "b", 0, 0.1)]
    with pytest.raises(InputError, match="hardest is shut.*piles up"):
        enzemble.fit(branch(), table(*INPUTS, *MEASURED, *knockout), method=method, threads=1)


DEGENERATE = {
    "no balanced metabolite": ({}, {"v": reaction("S -> P", 1)}, ("concentration", "S", 2), 1.3),
    "no parameter": ({}, {"v": reaction("S -> P", 1, -99, mechanism="mass-action")}, ("enzyme", "v", 2), 2),
    "only fixed fluxes": ({}, {"f": fixed("-> S", 1), "v": fixed("S ->", 1)}, ("enzyme", "v", 1), 1),
    "all clamped": ({"A": 1}, {"f": fixed("-> A", 1), "v": reaction("A -> P")}, ("clamp", "A", 2), 1.3),
    "closed, at rest": ({"A": 1, "B": 2}, {"v": reaction("A -> B", 0, 0)}, ("pool", "A", 2), 0),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_models_fit_predict_and_report(case, monkeypatch):
    monkeypatch.setattr(
        "enzemble.posterior.tails.LEAST_THRESHOLD", 1e3
    )  # a draw may take one reading for an outlier
    balanced, reactions, setting, flux = DEGENERATE[case]
    model = network(balanced, {"S": 1.0, "P": 1.0}, reactions)
    data = table(("c", *setting), ("c", "flux", "v", flux, 0.01))
    is_set = model.reactions[-1].is_fixed
    run = enzemble.sample(model, draws=50) if is_set else enzemble.fit(model, data, draws=50, threads=1)
    assert draws_of(run, [("c", *setting)])["c", "v"].to_numpy() == pytest.approx(flux, abs=0.04)
    assert len(enzemble.control(run)) and "<h1>" in run.html()
