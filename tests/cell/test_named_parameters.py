"""Named parameters in a known rate, beside generated mechanisms."""

import numpy as np
import pytest
from scipy import stats

import enzemble
from cell_models import drawn, model, prior, rows
from enzemble.errors import InputError
from enzemble.runs.draws import physical_draws

MIXED = """
[metabolites]
Glc = {{ concentration = 5, balanced = false }}
Drug = {{ concentration = 0, balanced = false }}
G6P = {{ concentration = {level} }}
[parameters]
{parameters}
[reactions]
hk = {{ equation = "Glc -> G6P", flux = {flux}, gibbs = -20 }}
use = {{ equation = "G6P ->", rate = "{rate}" }}
{more}
"""


def mixed(
    parameters="vmax = [1, 1e4]\nKm = [0.01, 10]", rate="vmax * G6P / (Km + G6P)", level=1, flux=2, more=""
):
    return MIXED.format(parameters=parameters, rate=rate, level=level, flux=flux, more=more)


def values(text, draws=200):
    """By name, after checking that the reference is a steady state of the laws as the solver runs them."""
    run = prior(text, draws)
    found = {label.split()[-1]: value for label, value in physical_draws(run).items() if label[:5] != "gibbs"}
    again = drawn(run, (None, "concentration", "Glc", 5))
    for name in "G6P", "use":
        np.testing.assert_allclose(again[name][0], found[name], rtol=1e-8, atol=1e-12)
    return found


def test_the_law_determines_vmax_and_the_rest_keep_their_priors():
    v = values(mixed(level=[0.5, 2], flux="{ mean = 2, sd = 0.1 }"))
    np.testing.assert_allclose(v["vmax"] * v["G6P"] / (v["Km"] + v["G6P"]), v["hk"], rtol=1e-10)
    assert stats.kstest(np.log10(v["Km"]), stats.uniform(-2, 3).cdf).pvalue > 0.01
    assert stats.kstest(v["hk"], stats.norm(2, 0.1).cdf).pvalue > 0.01


def test_the_range_of_a_determined_parameter_conditions_the_draw():
    v = values(mixed("vmax = [0.01, 12]\nKm = [0.1, 10]"))
    assert stats.kstest(np.log(v["Km"]), stats.uniform(np.log(0.1), np.log(50)).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("distribution", "law"), [("normal", stats.norm(3, 1)), ("laplace", stats.laplace(3, 0.5**0.5))]
)
def test_a_measurement_of_a_determined_parameter_conditions_the_draw(distribution, law):
    measured = f'k = {{ mean = 3, sd = 1, scale = "linear", distribution = "{distribution}" }}'
    v = values(mixed(measured, "k * G6P", flux=[1, 4]), 1000)
    low, high = law.cdf([1, 4])
    assert stats.kstest(v["k"], lambda k: (law.cdf(k) - low) / (high - low)).pvalue > 0.01


def test_a_free_flux_follows_the_parameters():
    v = values(mixed("k = [1, 3]", "k * G6P").replace("flux = 2, ", ""))
    np.testing.assert_allclose(v["hk"], v["k"], rtol=1e-10)
    assert stats.kstest(np.log(v["k"]), stats.uniform(0, np.log(3)).cdf).pvalue > 0.01


def test_laws_share_a_parameter_through_formulas_and_observables():
    more = 'side = { equation = "G6P ->", flux = 0.5, rate = "other * bound * (time < 9)" }\n'
    more += '[formulas]\nbound = "level / (Km + level)"\n[observables]\nlevel = "2 * G6P"'
    text = mixed("vmax = [1, 1e4]\nother = [1e-3, 1e3]\nKm = [0.1, 10]", "vmax * bound", more=more)
    found = physical_draws(prior(text))
    np.testing.assert_allclose(found["parameter vmax"], 3 * found["parameter other"], rtol=1e-10)
    np.testing.assert_allclose(found["parameter vmax"] * 2 / (found["parameter Km"] + 2), 1.5, rtol=1e-10)


def test_exact_parameters_set_a_concentration_or_a_last_parameter_or_are_refused():
    assert values(mixed("vmax = 3\nKm = 0.4", level=[0.01, 10]), 4)["G6P"] == pytest.approx([0.8] * 4)
    assert values(mixed("vmax = [1, 9]\nKm = 0.5"), 4)["vmax"] == pytest.approx([3] * 4)
    with pytest.raises(InputError, match="the known rate of use is 1.5 mM/h"):
        prior(mixed("vmax = 3\nKm = 1"))
    with pytest.raises(InputError, match="over the ranges of vmax, Km, is"):
        prior(mixed("vmax = [50, 90]\nKm = [0.1, 1]"))
    with pytest.raises(InputError, match="cannot equal .* the parameter vmax is 5 to 9"):
        prior(mixed("vmax = [5, 9]\nKm = 0.5"))


@pytest.mark.parametrize(
    ("rate", "more"),
    [
        ("k * Drug * G6P", ""),
        ("k * (G6P - Glc / 5)", ""),
        ("k * G6P * off", ""),
        ("k * G6P", ", native = false"),
    ],
)
def test_an_idle_law_leaves_its_parameter_free(rate, more):
    idle = f'leak = {{ equation = "G6P ->", rate = "{rate}"{more} }}'
    v = values(mixed("k = [0.01, 1]\noff = 0", "2 * G6P", more=idle))
    assert not v["leak"].any() and stats.kstest(np.log10(v["k"]), stats.uniform(-2, 2).cdf).pvalue > 0.01


def test_an_idle_reversible_law_determines_its_equilibrium_constant():
    idle = 'swap = { equation = "G6P -> Glc", flux = 0, rate = "k * (G6P - Glc / Keq)" }'
    assert values(mixed("k = [0.01, 1e6]\nKeq = [4, 6]", "2 * G6P", more=idle), 8)["Keq"] == pytest.approx(
        [5] * 8
    )


def test_a_law_may_read_an_exact_flux():
    assert values(mixed("k = [0.1, 9]", "k * G6P * sqrt(hk)", flux=4), 4)["k"] == pytest.approx([2] * 4)
    with pytest.raises(InputError, match="reads that of hk"):
        prior(mixed("k = [0.1, 9]", "k * hk", flux=[1, 2]))


KM = 0.3


def clamps(*levels):
    rates = [2 * (KM + 1) * level / (KM + level) for level in levels]
    return [
        entry
        for level, rate in zip(levels, rates, strict=True)
        for entry in (
            (f"at {level}", None, "clamp", "G6P", level),
            (f"at {level}", None, "flux", "use", rate, 0.02 * rate),
        )
    ]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    run = enzemble.fit(model(mixed()), rows(*clamps(0.1, 5)), draws=200, threads=1)
    return enzemble.load(run.save(tmp_path_factory.mktemp("run")))


def interval(run, name):
    return run.tables["parameters"].set_index("name").loc[name, ["lower", "upper"]].to_numpy(float)


def test_a_fit_recovers_the_km_and_an_update_narrows_it(fitted):
    (low, high), vmax = interval(fitted, "Km"), interval(fitted, "vmax")
    assert 0.8 * KM < low < KM < high < 1.2 * KM and vmax[0] < 2 * (KM + 1) < vmax[1]
    later = interval(enzemble.update(fitted, rows(*clamps(0.02, 0.05, 0.2)), threads=1), "Km")
    assert later[0] < KM < later[1] and np.ptp(later) < 0.75 * (high - low)


def test_a_fit_with_a_parameter_that_is_the_same_in_every_draw_converges():
    data = rows(("c", None, "enzyme", "hk", 0.5), ("c", None, "flux", "use", 1.0, 0.1))
    run = enzemble.fit(model(mixed("vmax = [1, 9]\nKm = 0.5")), data, draws=200, threads=1)
    assert run.diagnostics["converged"] and interval(run, "vmax") == pytest.approx([3, 3])


def test_the_data_choose_between_laws():
    laws = {"saturating": model(mixed()), "linear": model(mixed("k = [0.1, 100]", "k * G6P"))}
    table = enzemble.compare(laws, rows(*clamps(0.1, 5)), draws=100, threads=1).tables["models"]
    assert table.set_index("model")["probability"]["saturating"] > 0.999


def test_design_prefers_the_level_that_tells_the_km():
    candidates = rows(("low", None, "clamp", "G6P", 0.02), ("same", None, "clamp", "G6P", 1))
    table = enzemble.design(prior(mixed(), 300), candidates=candidates, measure="use", threads=1)
    assert table["condition"][0] == "low" and table["information"][0] > 1
