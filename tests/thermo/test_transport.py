"""Energies of transport against hand-worked values and eQuilibrator, and the coupling that they give."""

from math import log

import numpy as np
import pytest

import enzemble
from cell_models import drawn, model, prior
from enzemble.errors import InputError
from enzemble.formats.model_file import model_from_text
from enzemble.formats.model_writer import model_text
from enzemble.model.equation import equation_text
from enzemble.model.validation import kinetic_problems
from enzemble.thermo.reference import reference_space
from thermo_models import RT

F = 96.485  # kJ/mol/V
PROTON = F * 0.15 + RT * log(10) * 0.6  # to pump one out of the matrix
COMPARTMENTS = {"c": {"ph": 7.2}, "m": {"volume": 0.1, "ph": 7.8, "potential": -150}}
LEVELS = {"atp_c": 3, "adp_c": 0.3, "pi_c": 2, "atp_m": 2, "adp_m": 4, "pi_m": 5, "pyr_c": 0.1, "pyr_m": 0.2}
CHARGES = {"atp": -4, "adp": -3, "pi": -2, "pyr": -1}


def built(*reactions, changes=None, compartments=COMPARTMENTS):
    """Reactions are (equation, standard energy), and carry a flux of 1 unless they say otherwise."""
    metabolites = {
        name: {"concentration": level, "charge": CHARGES[name[:-2]]} for name, level in LEVELS.items()
    } | {"h_c": {}, "h_m": {}}
    metabolites = {
        name: {"compartment": name[-1], "balanced": False, **keys, **(changes or {}).get(name, {})}
        for name, keys in metabolites.items()
    }
    return enzemble.build_model(
        compartments=compartments,
        metabolites={
            name: {k: v for k, v in keys.items() if v is not None} for name, keys in metabolites.items()
        },
        reactions={
            f"v{j}": {"equation": equation, "standard_gibbs": energy, "flux": [-1, 1], **(more or [{}])[0]}
            for j, (equation, energy, *more) in enumerate(reactions)
        },
    )


def energies(given):
    assert not kinetic_problems(given)
    return reference_space(given).ranges.gibbs[:, 0]


SYNTHASE = 30 + RT * log(2e-3 / (4e-3 * 5e-3)) - 3 * PROTON
CARRIER = RT * log(3 * 4 / (2 * 0.3)) - F * 0.15


@pytest.mark.parametrize(
    ("equation", "standard", "expected"),
    [
        ("adp_m + pi_m + 3 h_c -> atp_m + 3 h_m", 30, SYNTHASE),
        ("adp_m + pi_m + 3 h_c -> atp_m + 2 h_m + h2o_m", 30, SYNTHASE),
        ("adp_m + pi_m + 3 h_c -> atp_m", 30, SYNTHASE),
        ("pyr_c + h_c -> pyr_m + h_m", 0, RT * log(2) - RT * log(10) * 0.6),
        ("pyr_c -> pyr_m", 0, RT * log(2) + F * 0.15),
        ("atp_m + adp_c -> atp_c + adp_m", 0, CARRIER),
        ("h_c -> h_m", 0, -PROTON),
    ],
)
def test_energies_are_as_worked_by_hand(equation, standard, expected):
    given = built((equation, standard))
    assert energies(given) == pytest.approx([expected], abs=1e-3)
    assert model_from_text(model_text(given)) == given


def test_an_equation_keeps_only_the_protons_that_cross():
    (reaction,) = built(("adp_m + pi_m + 4 h_c -> atp_m + 3 h_m + h2o_m", 30)).reactions
    assert equation_text(reaction.substrates, reaction.products) == "adp_m + pi_m + 4 h_c -> atp_m + 4 h_m"


def test_the_home_needs_no_proton_of_its_own():
    full = built(("adp_m + pi_m + 3 h_c -> atp_m + 3 h_m", 30))
    lone = enzemble.change_model(
        full, metabolites={"h_m": None}, reactions={"v0": {"equation": "adp_m + pi_m + 3 h_c -> atp_m"}}
    )
    assert "h_m" not in lone.metabolite_index and energies(lone) == pytest.approx([SYNTHASE], abs=1e-3)


def test_energies_are_equilibrators(estimator):
    import equilibrator_api as api

    estimator.p_h, estimator.p_mg = api.Q_(7.8), api.Q_(14)
    estimator.ionic_strength, estimator.temperature = api.Q_("0.25 M"), api.Q_("298.15 K")
    ids = {"atp": "C00002", "adp": "C00008", "pi": "C00009", "pyr": "C00022", "h": "C00080", "w": "C00001"}

    def parsed(text):
        return estimator.parse_reaction_formula(text.format(**{k: f"kegg:{v}" for k, v in ids.items()}))

    inside_less_outside = api.Q_("-0.15 V")
    chemistry = estimator.standard_dg_prime(parsed("{adp} + {pi} = {atp} + {w}")).value.m_as("kJ/mol")
    cases = [
        (
            "adp_m + pi_m + 3 h_c -> atp_m + 3 h_m",
            chemistry,
            "{adp} + {pi} = {atp} + {w} + 2 {h}",
            "3 {h} = ",
            0.02,
        ),
        ("pyr_c + h_c -> pyr_m + h_m", 0, " = {pyr} + {h}", "{pyr} + {h} = ", 0.02),
        # eQuilibrator also knows that a tenth or so of each nucleotide carries another proton at pH 7.2.
        ("atp_m + adp_c -> atp_c + adp_m", 0, "{atp} = {adp}", "{adp} = {atp}", 0.5),
    ]
    for equation, standard, inner, outer, tolerance in cases:
        expected = estimator.multicompartmental_standard_dg_prime(
            parsed(inner), parsed(outer), inside_less_outside, api.Q_(7.2), api.Q_("0.25 M"), api.Q_(14)
        )
        molar = {name: {"concentration": 1e3} for name in LEVELS}
        found = energies(built((equation, standard), changes=molar))
        assert found == pytest.approx([expected.value.m_as("kJ/mol")], abs=tolerance)


def test_a_cycle_that_moves_charge_is_no_loop_and_one_that_moves_none_is():
    # ATP is made inside and used outside, so its chemistry takes a proton across.
    cycle = built(
        ("adp_m + pi_m -> atp_m", 30 + RT * log(10) * 0.6),
        ("atp_m + adp_c -> atp_c + adp_m", 0),
        ("atp_c -> adp_c + pi_c", -30),
        ("pi_c + 2 h_c -> pi_m + 2 h_m", 0),
        ("2 h_m -> 2 h_c", 0),
    )
    assert energies(cycle).sum() == pytest.approx(PROTON, abs=1e-3)
    routes = ("pyr_c + h_c -> pyr_m + h_m", 0), ("h_c -> h_m", 0), ("pyr_c -> pyr_m", [-9, 9])
    assert energies(built(*routes))[2] == pytest.approx(RT * log(2) + F * 0.15, abs=1e-3)


def test_keq_is_the_ratio_at_which_the_carrier_rests():
    carrier = built(("atp_m + adp_c -> atp_c + adp_m", 0, {"flux": 1}))
    table = enzemble.constants(enzemble.sample(carrier, draws=4, threads=1))
    assert table[table["constant"] == "keq"]["median"].item() == pytest.approx(np.exp(F * 0.15 / RT), 1e-4)


def test_a_conflict_is_put_in_the_energy_as_it_was_written():
    with pytest.raises(InputError, match=r"crossing the membrane adds 14\.5\) is 0 kJ/mol.* -16\.19"):
        reference_space(built(("pyr_c -> pyr_m", 0, {"flux": 1})))


@pytest.mark.parametrize(
    ("equation", "changes", "compartments", "place", "words"),
    [
        ("pyr_c -> pyr_m", {"pyr_m": {"charge": None}}, {}, "pyr_m.charge", "charge = -4 for ATP"),
        ("pyr_c -> pyr_m", {"pyr_m": {"charge": 0}}, {}, "v0.equation", "same charge on both sides"),
        ("h_c -> h_m", {}, {"c": {}}, "h_c", "a ph under [compartments]"),
        ("h_c -> h_m", {"h_m": {"compartment": "c"}}, {}, "h_m", "its own compartment"),
        ("h_c -> h_m", {"h_m": {"concentration": 1e-4}}, {}, "h_m.concentration", "Leave the concentration"),
    ],
)
def test_what_an_energy_needs_is_asked_for(equation, changes, compartments, place, words):
    problem = kinetic_problems(
        built((equation, 0), changes=changes, compartments=COMPARTMENTS | compartments)
    )[0]
    assert problem.place.endswith(place) and words in problem.remedy


def test_no_charge_is_needed_without_a_potential():
    changes, flat = {name: {"charge": None} for name in LEVELS}, COMPARTMENTS | {"m": {"ph": 7.8}}
    assert energies(built(("pyr_c -> pyr_m", 0), changes=changes, compartments=flat)) == pytest.approx(
        RT * log(2)
    )


RESPIRING = """
[compartments]
cytosol = { ph = 7.5, potential = -150 }
medium = { ph = 7.0 }
[metabolites]
food = { concentration = 5, balanced = false }
co2 = { concentration = 1, balanced = false }
o2 = { concentration = 0.2, balanced = false }
pi = { concentration = 10, balanced = false }
atp = { concentration = 3 }
adp = { concentration = 0.5 }
nad = { concentration = 2 }
nadh = { concentration = 0.1 }
h_e = { compartment = "medium" }
[reactions]
burn = { equation = "food + nad -> co2 + nadh + h_c", gibbs = -20, mechanism = "modular" }
chain = { equation = "nadh + 0.5 o2 + 9 h_c -> nad + h2o_c + 8 h_e", standard_gibbs = -220, mechanism = "modular" }
synthase = { equation = "adp + pi + 4 h_e -> atp + h2o_c + 3 h_c", standard_gibbs = 30, mechanism = "modular" }
demand = { equation = "atp -> adp + pi", flux = 10, mechanism = "diffusion" }
"""


@pytest.fixture(scope="module")
def respiring():
    return prior(RESPIRING, draws=24)


def test_the_synthase_makes_no_atp_without_oxygen(respiring):
    assert respiring.model.balanced[-1] == "h_c" and not respiring.model.medium
    found = drawn(respiring, (0, "concentration", "o2", 0.0), times=[0.01, 5])
    assert found["synthase"].shape == (2, 24) and found["synthase"].max() < 1e-2  # from 10
    assert found["atp"][-1].max() < 1e-3


def test_more_demand_uses_more_oxygen(respiring):
    found = drawn(respiring, (None, "enzyme", "demand", 1.5))
    assert found["chain"].min() > 5 and found["synthase"] == pytest.approx(2 * found["chain"])


def test_a_gradient_that_is_held_gets_a_notice():
    held = enzemble.change_model(
        model(RESPIRING), metabolites={"h_c": {"balanced": False}}, reactions={"chain": {"flux": 5}}
    )
    assert any("proton-motive force lasts" in notice for notice in reference_space(held).notices)
