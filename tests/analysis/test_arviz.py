"""`result.nc` in ArviZ, on a fit whose posterior is a conjugate normal."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import enzemble
from enzemble.posterior.error_sizes import THRESHOLD
from kinetic_models import branch, table

PRIOR_MEAN, PRIOR_SD, SD = 0.6, 0.03, 0.05
VALUES = np.array([0.52, 0.61, 0.55, 0.58, 0.66, 0.49])
MODEL = branch({"mean": PRIOR_MEAN, "sd": PRIOR_SD})
DATA = table(*(("reference", "flux", "a", value, SD) for value in VALUES))


def predictive(values):
    """Of a new measurement, after `values`."""
    variance = 1 / (PRIOR_SD**-2 + len(values) / SD**2)
    return stats.norm(variance * (PRIOR_MEAN / PRIOR_SD**2 + sum(values) / SD**2), (variance + SD**2) ** 0.5)


def opened(run, folder):
    return az.from_netcdf(run.save(folder) / "result.nc")


@pytest.fixture(scope="module")
def run():
    return enzemble.fit(MODEL, DATA, threads=1)


@pytest.fixture(scope="module")
def stored(run, tmp_path_factory):
    return opened(run, tmp_path_factory.mktemp("run"))


def test_the_run_reports_the_worst_that_arviz_finds(run, stored):
    assert (stored.posterior.sizes["chain"], stored.posterior.sizes["draw"]) == (4, 250)
    position, facts = stored.unconstrained_posterior["position"], run.diagnostics
    varying = position[..., position.std(("chain", "draw")) > 1e-9].to_dataset()
    assert 1 < az.rhat(varying)["position"].max() <= facts["disagreement"] + 1e-4 < 1.05
    assert az.rhat(stored)["parameters"].max() <= facts["disagreement"] + 1e-4
    assert facts["effective_draws"] <= 1.001 * az.ess(varying, method="tail")["position"].min()
    assert facts["converged"] and facts["usual_effective_draws"] >= 400
    assert stored.sample_stats["diverging"].sum() == facts["divergences"]


def test_loo_is_the_density_of_each_reading_given_the_others(stored):
    exact = [predictive(np.delete(VALUES, i)).logpdf(value) for i, value in enumerate(VALUES)]
    found = az.loo(stored, pointwise=True)
    assert found.loo_i.values == pytest.approx(exact, abs=0.08) and found.pareto_k.max() < 0.7


def test_every_group_has_its_draws_in_the_same_order(stored):
    flux = stored.posterior["flux"].sel(reaction="a").values[..., None]
    size = stored.errors["size"]
    ratio = size.sel(error="flux error shared by replicates, over the given sd").values[..., None]
    # Each reading given the others, with which it shares that error.
    residuals, gain = VALUES - flux, ratio**2 / (1 + (len(VALUES) - 1) * ratio**2)
    others = gain * (residuals.sum(axis=-1, keepdims=True) - residuals)
    exact = stats.norm.logpdf(residuals, others, SD * np.sqrt(1 + gain))
    has_no_outlier = np.abs(residuals).max(axis=-1) < SD * size.sel(error=THRESHOLD).values
    assert has_no_outlier.mean() > 0.75
    assert stored.log_likelihood["measured"].values[has_no_outlier] == pytest.approx(exact[has_no_outlier])


def test_the_predictive_plot_shows_new_measurements_beside_the_real_ones(stored):
    assert stored.observed_data["measured"].values.tolist() == VALUES.tolist()
    assert stored.observed_data["measurement"].values[1] == "flux of a in reference (2)"
    replicates = stored.posterior_predictive["measured"].values[..., 0].ravel()
    assert stats.kstest(replicates, predictive(VALUES).cdf).statistic < 0.06
    plt.switch_backend("agg")
    assert len(az.plot_ppc(stored, num_pp_samples=5).lines) > 5
    plt.close()


@pytest.mark.parametrize(("draws", "chains"), [(100, 4), (50, 2), (51, 1)])
def test_any_number_of_draws_is_read_back_in_its_order(draws, chains, tmp_path):
    run = enzemble.sample(MODEL, draws=draws, threads=1)
    assert opened(run, tmp_path).prior.sizes["chain"] == chains
    first, again = (own.groups["prior"]["parameters"].values for own in (run, enzemble.load(tmp_path)))
    np.testing.assert_array_equal(first, again)


def test_a_fit_that_stopped_short_opens_as_no_posterior(tmp_path, monkeypatch):
    monkeypatch.setattr("enzemble.sampling.smc.MAX_STAGES", 1)
    run = enzemble.fit(MODEL, DATA.assign(sd=0.005), threads=1)
    assert "ran out of stages" in run.unfinished and not run.diagnostics["converged"]
    groups = opened(run, tmp_path).groups()
    assert "warmup_posterior" in groups
    assert not {"posterior", "unconstrained_posterior", "log_likelihood", "posterior_predictive"} & set(
        groups
    )
    again = enzemble.load(tmp_path)
    np.testing.assert_array_equal(*(own.groups["posterior"]["flux"].values for own in (run, again)))


def test_a_prior_with_measured_constants_is_judged_as_a_fit_is():
    columns = ["reaction", "constant", "metabolite", "value", "sd"]
    run = enzemble.sample(
        MODEL, constants=pd.DataFrame([("a", "km", "A", 3.0, 0.3)], columns=columns), threads=1
    )
    assert run.diagnostics["converged"] and 1 < run.diagnostics["disagreement"] < 1.05
