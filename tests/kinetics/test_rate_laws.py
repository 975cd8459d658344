"""Every kind of mechanism passes through its reference state and obeys thermodynamics."""

import numpy as np
import pytest

from enzemble.kinetics.laws import Kinetics
from kinetic_models import network, prior_values, rate_function, reaction

DRAWS = 64
OWN_STEPS = ["E + A -> EA", "EA + B -> EAB", "EAB -> EQ + P", "EQ -> E + Q", "EQ + A -> EQA"]
MECHANISMS = {
    "uni-uni": ("A -> P", {}),
    "ordered": ("A + B + C -> P + Q", {}),
    "random": ("A + B -> P + Q", {"mechanism": "random"}),
    "random ter-uni": ("A + B + C -> P", {"mechanism": "random"}),
    "ping-pong": ("A + B -> P + Q", {"mechanism": "ping-pong"}),
    "ping-pong ter-bi": ("A + B + C -> P + Q", {"mechanism": "ping-pong"}),
    "twice": ("2 A -> P + Q", {}),
    "twice at random": ("2 A -> P + Q", {"mechanism": "random"}),
    "own steps": ("A + B -> P + Q", {"mechanism": OWN_STEPS}),
    "mass action": ("1.5 A + B -> 2 P", {"mechanism": "mass-action"}),
    "modular": ("0.5 A + 2 B -> P + Q", {"mechanism": "modular", "mixed_inhibitors": ["I"]}),
    "modular with MWC": ("A -> P", {"mechanism": "modular", "inhibitors": ["I"], "subunits": 2}),
    "competitive": ("A + B -> P", {"competitive_inhibitors": ["I"]}),
    "uncompetitive": ("A + B -> P", {"uncompetitive_inhibitors": ["I"]}),
    "mixed": ("A -> P", {"mixed_inhibitors": ["I", "P"]}),
    "allosteric": ("A + B -> P", {"inhibitors": ["I"], "activators": ["C", "P"], "subunits": 4}),
}
OUTSIDE = dict(zip("ABCPQI", [0.5, 2, 3, 0.1, 7, 1], strict=True))


def drawn(reactions, discrepancy=False, **top):
    kinetics = Kinetics(network({}, OUTSIDE, reactions, **top), discrepancy)
    return kinetics, prior_values(kinetics, DRAWS), rate_function(kinetics)


def energies(kinetics, values, x):
    """ΔG/RT of each reaction at relative concentrations `x`."""
    reference = kinetics.evaluate(list(kinetics.gibbs.values()), values) / kinetics.model.rt
    return reference + kinetics.model.stoichiometry.T @ np.log(x)


def assert_thermodynamic(kinetics, values, rates):
    stoichiometry, ones = kinetics.model.stoichiometry, np.ones((len(OUTSIDE), DRAWS))
    reference = kinetics.evaluate(list(kinetics.flux.values()), values)
    np.testing.assert_allclose(rates(values, ones), reference, rtol=1e-8, atol=1e-12)
    x = np.random.default_rng(1).lognormal(sigma=2, size=ones.shape)
    assert (rates(values, x) * energies(kinetics, values, x) < 0).all()
    # A route that broke Wegscheider's condition would turn over at some equilibrium.
    resting = x * np.exp(-np.linalg.pinv(stoichiometry.T) @ energies(kinetics, values, x))
    nearby = resting * np.exp(-0.1 * np.linalg.pinv(stoichiometry.T)[:, :1])
    assert np.abs(rates(values, resting) / rates(values, nearby)[0]).max() < 1e-9


@pytest.mark.parametrize("flux, gibbs", [([1, 3], [-15, -0.1]), (-2, [1e-6, 1e-5]), (0, [-1, 1])])
@pytest.mark.parametrize("name", MECHANISMS)
def test_a_mechanism_meets_its_reference_and_haldane(name, flux, gibbs):
    equation, more = MECHANISMS[name]
    kinetics, values, rates = drawn({"v": reaction(equation, flux, gibbs, **more)}, discrepancy=flux == -2)
    assert_thermodynamic(kinetics, values, rates)


def test_a_loop_of_reactions_rests_as_a_whole():
    loop = {"a": reaction("A -> B", 1), "b": reaction("B -> C", 2), "c": reaction("A -> C", 0.5, [-30, -1])}
    assert_thermodynamic(*drawn(loop))


@pytest.mark.parametrize("promiscuous", [False, True])
def test_only_promiscuous_reactions_compete(promiscuous):
    pair = {"a": reaction("A -> P", 1, enzyme="E1"), "b": reaction("B -> Q", -2, [1, 9], enzyme="E1")}
    kinetics, values, rates = drawn(pair, enzymes={"E1": {"promiscuous": promiscuous}})
    assert_thermodynamic(kinetics, values, rates)
    more = np.array([[5.0 if name == "B" else 1.0] * DRAWS for name in OUTSIDE])
    assert (rates(values, more)[0] < 1 - 1e-9).tolist() == [promiscuous] * DRAWS


def test_isoenzymes_split_their_flux_uniformly():
    group = {name: reaction("A -> P", 1, isoenzymes="g") for name in "abc"}
    kinetics = drawn(group)[0]
    fluxes = kinetics.evaluate(list(kinetics.flux.values()), prior_values(kinetics, 4000))
    np.testing.assert_allclose(fluxes.sum(axis=0), 3)
    assert np.mean(fluxes > 1.5, axis=1) == pytest.approx([0.25] * 3, abs=0.025)


def test_laws_without_an_energy():
    laws = {
        "leak": {"equation": "A -> P", "flux": 2, "mechanism": "diffusion"},
        "feed": {"equation": "-> B", "flux": 3, "mechanism": "fixed"},
        "known": {"equation": "C ->", "rate": "8 * C / (1 + C)"},
    }
    _, values, rates = drawn(laws)
    assert rates(values, np.full((len(OUTSIDE), DRAWS), 3.0))[:, 0] == pytest.approx([6, 3, 7.2])


@pytest.mark.parametrize("role, sign", [("activators", 1), ("inhibitors", -1), ("mixed_inhibitors", -1)])
def test_effectors_act_in_their_own_direction(role, sign):
    _, values, rates = drawn({"v": reaction("A -> P", 1, **{role: ["I"]})})
    more = np.array([[5.0 if name == "I" else 1.0] * DRAWS for name in OUTSIDE])
    assert (sign * (rates(values, more) - 1) > 0).all()


def test_branched_reversibilities_are_uniform_on_their_polytope():
    kinetics = drawn({"v": reaction("A + B -> P + Q", 1, -5, mechanism="random")})[0]
    shares = prior_values(kinetics, 4000)[: len(kinetics.parameters.bounded)]
    assert shares.mean(axis=1) == pytest.approx([3 / 14] * 4 + [1 / 7] + [3 / 14] * 4, abs=0.012)
