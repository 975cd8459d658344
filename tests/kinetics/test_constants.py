"""Macroscopic constants must rebuild the textbook rate laws, and be what an assay would find."""

import numpy as np
import pytest

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.macroscopic import constants_of
from kinetic_models import network, prior_values, rate_function, reaction

DRAWS = 40
LEVELS = dict(zip("ABPQIZ", [0.5, 2.0, 0.1, 7.0, 0.03, 4.0], strict=True))
PLENTY = 1e30


def assay(equation, flux=2.0, gibbs=(-15, -1), others=(), top=(), **more):
    """The constants by key, and the rate at given concentrations; whatever is left out is absent."""
    reactions = {"v": reaction(equation, flux, gibbs, **more), **dict(others)}
    kinetics = Kinetics(network({}, LEVELS, reactions, **dict(top)))
    values, rates, found = (
        prior_values(kinetics, DRAWS),
        rate_function(kinetics),
        constants_of(kinetics, {"v"}),
    )
    keys = [f"{constant.constant} {constant.metabolite}".strip() for constant in found]

    def rate(**given):
        x = [np.broadcast_to(given.get(name, 0.0), DRAWS) / level for name, level in LEVELS.items()]
        return rates(values, np.array(x))[0]

    return dict(
        zip(keys, kinetics.evaluate([constant.value for constant in found], values), strict=True)
    ), rate


def same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("flux, gibbs", [(2, [-15, -1]), (-2, [1, 15]), (2, -130), (0, 0)])
def test_reversible_michaelis_menten_and_haldane(flux, gibbs):
    k, rate = assay("A -> P", flux, gibbs, competitive_inhibitors=["I"], enzyme_concentration=0.01)
    a, p = 0.3 / k["km A"], 4 / k["km P"]
    same(rate(A=0.3, P=4, I=0.2), (k["vmax"] * a - k["vmax_reverse"] * p) / (1 + a + p + 0.2 / k["ki I"]))
    same(k["keq"], k["vmax"] * k["km P"] / (k["vmax_reverse"] * k["km A"]))
    same(k["kcat"], k["vmax"] / 0.01)


@pytest.mark.parametrize("sign, kept", [(1, ["vmax", "km A"]), (-1, ["vmax_reverse", "km P"])])
def test_a_direction_that_cannot_run_has_no_constants(sign, kept):
    k, rate = assay("A -> P", sign, -sign * 900)
    assert list(k) == [*kept, "keq"]
    same(sign * rate(**{kept[1][-1]: k[kept[1]]}), k[kept[0]] / 2)


def test_the_modular_law_is_liebermeisters():
    k, rate = assay("A + B -> P + Q", mechanism="modular")
    a, b, p, q = (level / k[f"km {name}"] for name, level in zip("ABPQ", (0.3, 4, 0.2, 1), strict=True))
    law = (k["vmax"] * a * b - k["vmax_reverse"] * p * q) / ((1 + a) * (1 + b) + (1 + p) * (1 + q) - 1)
    same(rate(A=0.3, B=4, P=0.2, Q=1), law)
    same(k["keq"], k["vmax"] / k["vmax_reverse"] * k["km P"] * k["km Q"] / (k["km A"] * k["km B"]))


def test_a_cooperative_modular_enzyme_has_half_its_vmax_at_km():
    k, rate = assay("A -> P", mechanism="modular", subunits=4)
    same(rate(A=k["km A"]), k["vmax"] / 2)


@pytest.mark.parametrize("mechanism", ["ordered", "random", "ping-pong", "modular"])
def test_a_species_on_both_sides_has_the_constants_of_any_substrate(mechanism):
    ours, theirs = (assay(f"B + A -> {made} + P", mechanism=mechanism)[0] for made in "BQ")
    assert (ours["vmax"] > 2).all()
    if mechanism != "modular":  # whose parameters go by their metabolites
        for key in ("vmax", "vmax_reverse", "km A", "km B", "km P"):
            same(ours[key], theirs[key])


def test_ping_pong():
    k, rate = assay("A + B -> P + Q", mechanism="ping-pong")
    same(rate(A=0.3, B=4), k["vmax"] / (1 + k["km A"] / 0.3 + k["km B"] / 4))
    same(k["keq"], (k["vmax"] / k["vmax_reverse"]) ** 2 * k["km P"] * k["km Q"] / (k["km A"] * k["km B"]))


@pytest.mark.parametrize("mechanism", ["ordered", "modular"])
def test_mixed_inhibition(mechanism):
    k, rate = assay("A -> P", mechanism=mechanism, mixed_inhibitors=["I"])
    same(
        rate(A=3, I=2),
        3 * k["vmax"] / (k["km A"] * (1 + 2 / k["ki I"]) + 3 * (1 + 2 / k["ki_uncompetitive I"])),
    )


def test_substrate_inhibition_is_left_out_of_vmax():
    k, rate = assay("A -> P", uncompetitive_inhibitors=["A"])
    same(rate(A=3), 3 * k["vmax"] / (k["km A"] + 3 + 9 / k["ki A"]))


@pytest.mark.parametrize("mechanism", ["ordered", "random", "ping-pong", "modular"])
@pytest.mark.parametrize("more", [{}, {"subunits": 4, "inhibitors": ["I"], "activators": ["Z"]}])
@pytest.mark.parametrize("substrates", ["A + B", "2 A + B"])
def test_km_gives_half_of_vmax(substrates, mechanism, more):
    k, rate = assay(f"{substrates} -> P + Q", mechanism=mechanism, **more)
    same(rate(A=PLENTY, B=PLENTY), k["vmax"])
    same(rate(A=k["km A"], B=PLENTY), k["vmax"] / 2)
    same(rate(A=PLENTY, B=k["km B"]), k["vmax"] / 2)
    same(rate(P=k["km P"], Q=PLENTY), -k["vmax_reverse"] / 2)
    same(rate(P=PLENTY, Q=k["km Q"]), -k["vmax_reverse"] / 2)


def test_effector_constants_rebuild_the_allosteric_factor():
    k, rate = assay("A -> P", subunits=2, inhibitors=["I"], activators=["Z"], top={"tense_activity": False})
    tense = k["L"] * ((1 + 0.2 / k["ki I"]) / (1 + 30 / k["ka Z"])) ** 2
    same(rate(A=1e-12, I=0.2, Z=30) / rate(A=1e-12), (1 + k["L"]) / (1 + tense))


def test_a_promiscuous_enzyme_has_each_reaction_s_own_constants():
    second, shared = {"w": reaction("B -> Q", 1, enzyme="E1")}, {"enzymes": {"E1": {"promiscuous": True}}}
    k, rate = assay("A -> P", enzyme="E1", others=second, top=shared)
    same(rate(A=0.3), k["vmax"] / (1 + k["km A"] / 0.3))


def test_keq_is_in_the_model_s_units():
    k, rate = assay("A -> P + Q", gibbs=None, standard_gibbs=10)
    same(k["keq"], 1e3 * np.exp(-10 / (8.314e-3 * 298.15)))
    np.testing.assert_allclose(rate(A=1, P=1, Q=k["keq"]), 0, atol=1e-9)
