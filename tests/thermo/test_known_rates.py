"""In every draw, a known rate equals its flux and the fluxes balance."""

import numpy as np
import pytest
from scipy import stats

from thermo_models import RT, normal, pathway, problems, states, step


def known(equation, rate, flux=None):
    return step(equation, flux, None, rate=rate)


def drawn(*steps, count=300, steady=True, **concentrations):
    """Fluxes, energies and concentrations by name, after checking the balances."""
    model = pathway(*steps, concentrations=concentrations, steady=steady)
    _, flux, gibbs, levels = states(model, count)
    if steady:
        assert np.abs(flux @ model.balances(model.balanced).T).max() < 1e-9
    return flux.T, gibbs.T, dict(zip(model.metabolite_index, levels.T, strict=True))


SATURATING = known("A ->", "3 * A / (1 + A)")


@pytest.mark.parametrize("steady", [True, False])
def test_a_free_flux_follows_its_concentration_which_keeps_its_prior(steady):
    flux, _, c = drawn(step("X -> A", None if steady else 1), SATURATING, A=[0.1, 10], steady=steady)
    assert len(c["A"]) == 300 and flux[1] == pytest.approx(3 * c["A"] / (1 + c["A"]), rel=1e-12)
    assert stats.kstest(np.log10(c["A"]), stats.uniform(-1, 2).cdf).pvalue > 0.01


@pytest.mark.parametrize("amount", [[1, 4], normal(1, 0.3), None])
def test_an_exact_flux_sets_the_concentration(amount):
    levels = {} if amount is None else {"A": amount}
    flux, _, c = drawn(step("X -> A", 1.8), SATURATING, count=5, **levels)
    assert c["A"] == pytest.approx([1.5] * 5, rel=1e-10) and flux == pytest.approx(1.8, rel=1e-12)


def test_a_measured_flux_keeps_its_prior_and_the_concentration_follows():
    flux, _, c = drawn(step("X -> A", normal(1.5, 0.1)), SATURATING, A=[0.01, 100])
    assert c["A"] == pytest.approx(flux[1] / (3 - flux[1]), rel=1e-10)
    assert stats.kstest(flux[0], stats.norm(1.5, 0.1).cdf).pvalue > 0.01


@pytest.mark.parametrize(("sd", "by_flux"), [(0.1, True), (0.6, False)])
def test_measurements_of_the_flux_and_of_the_concentration_both_count(sd, by_flux):
    _, _, c = drawn(step("X -> A", normal(2.3, sd)), known("A ->", "2 * A"), A=normal(1, 0.1), count=1500)
    grid, variance = np.linspace(0.5, 2, 3000), np.log1p(0.01)
    density = stats.norm(2.3, sd).pdf(2 * grid) * stats.norm(-variance / 2, variance**0.5).pdf(np.log(grid))
    cumulative = np.cumsum(density if by_flux else density / grid)
    assert stats.kstest(c["A"], lambda a: np.interp(a, grid, cumulative / cumulative[-1])).pvalue > 0.01


def test_a_leak_never_turns_an_enzyme_against_its_energy():
    flux, _, c = drawn(step("X -> A", 1), step("A -> Y"), known("A ->", "0.5 * A"), A=[0.1, 10])
    assert flux[2] == pytest.approx(0.5 * c["A"]) and flux[1].min() > 0
    assert stats.kstest(np.log(c["A"]), stats.uniform(np.log(0.1), np.log(20)).cdf).pvalue > 0.01


def test_energies_follow_a_concentration_that_is_solved_for():
    supply = step("X -> A", [1, 3], None, standard_gibbs=0)
    flux, gibbs, c = drawn(supply, known("A ->", "A"), X=2, A=[0.01, 100])
    assert flux[0] == pytest.approx(c["A"]) and gibbs[0] == pytest.approx(RT * np.log(c["A"] / 2))
    assert stats.kstest(flux[0], stats.uniform(1, 1).cdf).pvalue > 0.01


@pytest.mark.parametrize("influx", [0.9, normal(0.9, 0.05)])
def test_two_laws_share_a_concentration_and_a_third_follows(influx):
    laws = known("A ->", "0.1 * A"), known("A -> B", "0.2 * A"), known("B ->", "B * B / A")
    flux, _, c = drawn(step("X -> A", influx), *laws, A=[0.1, 50], B=[0.1, 50], count=50)
    assert c["A"] == pytest.approx(flux[0] / 0.3) and c["B"] == pytest.approx(0.2**0.5 * c["A"])
    assert len(c["A"]) == 50


def test_laws_alone_set_their_steady_state():
    laws = known("-> A", "5 - 4 * A"), known("A -> B", "A"), known("B ->", "2 * B")
    flux, _, c = drawn(*laws, A=[0.2, 1.2], B=[0.1, 10], count=2)
    assert np.r_[flux[:, 0], c["A"][0], c["B"][0]] == pytest.approx([1, 1, 1, 1, 0.5], rel=1e-10)


def test_a_rounded_concentration_gives_way_to_the_law():
    flux, _, c = drawn(step("X -> A", 1.23456), known("A ->", "2 * A"), A=0.617, count=1)
    assert flux[1] == pytest.approx(1.23456, rel=1e-12) and c["A"] == pytest.approx(0.61728, rel=1e-12)


@pytest.mark.parametrize("flux", [None, 0])
def test_a_known_rate_at_equilibrium_survives_the_rounding_of_its_concentrations(flux):
    fast = known("A -> B", "1e5 * (A - 3 * B)", flux)
    fluxes, _, c = drawn(step("X -> A", 1), step("A -> Y"), fast, A=1, B=0.33333, count=1)
    assert fluxes[:, 0].tolist() == [1, 1, 0] and c["A"] == pytest.approx(3 * c["B"], rel=1e-13)


@pytest.mark.parametrize(
    ("influx", "rate", "amount", "words"),
    [
        (2.9, "3 * A / (1 + A)", [1, 4], "cannot equal the flux"),
        (0.3, "A / (1 + A * A)", [0.01, 100], "only rises or only falls"),
        (normal(3.6, 0.1), "2 * A", normal(1, 0.13), "in only"),
    ],
)
def test_what_cannot_be_made_to_agree_is_refused(influx, rate, amount, words):
    (problem,) = problems(pathway(step("X -> A", influx), known("A ->", rate), concentrations={"A": amount}))
    assert problem.place.endswith("b.rate") and words in str(problem)
