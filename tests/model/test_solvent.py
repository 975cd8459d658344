"""Which species are water and protons, and what becomes of them."""

import pytest

import enzemble
from enzemble.formats.model_file import model_from_text
from enzemble.formats.model_writer import model_text
from enzemble.model.equation import equation_text
from enzemble.model.validation import kinetic_problems


def built(*equations, metabolites=None, **keys):
    keys = {"standard_gibbs": -5} | keys
    reactions = {f"v{j}": {"equation": equation, **keys} for j, equation in enumerate(equations)}
    return enzemble.build_model(metabolites=metabolites or {}, reactions=reactions)


def equations(model):
    return [equation_text(reaction.substrates, reaction.products) for reaction in model.reactions]


NAMES = "h H H+ H⁺ h_c h_e h[c] M_h_c m_h_c proton Protons H_plus H3O+ C00080 cpd00067_c0 MNXM1"
NAMES += " H2O H₂O h2o_c h2o(e) M_h2o_c H2O_cyt water WATER C00001 cpd00001"


@pytest.mark.parametrize("name", NAMES.split())
def test_the_usual_names_leave_the_equation(name):
    model = built(f"Lac + NAD -> Pyr + NADH + `{name}`")
    assert equations(model) == ["Lac + NAD -> Pyr + NADH"] and name not in model.balanced
    assert not kinetic_problems(model) and model_from_text(model_text(model)) == model


@pytest.mark.parametrize(
    "compound",
    [
        "kegg:C00001",
        "C00080",
        "chebi:CHEBI:15378",
        "CHEBI:15377",
        "bigg.metabolite:h",
        "metanetx.chemical:WATER",
    ],
)
def test_a_compound_tells_whatever_the_name(compound):
    assert equations(built("A + Z -> B", metabolites={"Z": {"compound": compound}})) == ["A -> B"]


@pytest.mark.parametrize(
    ("given", "metabolites"),
    [
        *(
            ([f"A + {name} -> B"], {})
            for name in ["W", "H", "H2", "H2O2", "h2s_c", "Hcy", "His", "water_channel"]
        ),
        (["G + ATP -> H + ADP", "H -> I"], {}),
        (["g_c -> h_c"], {}),
        (["Glc -> Pyr + H"], {"H": 2}),
        (["A + H2O -> B"], {"H2O": {"unit_activity": False}}),
        (["A + NAD -> B + NADH + h"], {"h": {"compound": "kegg:C00135"}}),
        (["4 h_e + ADP + Pi -> 4 h_c + ATP"], {"h_e": 1e-4, "h_c": 1e-5}),
    ],
)
def test_other_metabolites_and_protons_that_cross_stay(given, metabolites):
    model = built(*given, metabolites=metabolites)
    assert equations(model) == given and not kinetic_problems(model)


def test_a_neutral_ph_tells_a_proton():
    model = built("S -> P + H", metabolites={"H": {"concentration": 1e-4, "balanced": False}})
    assert equations(model) == ["S -> P"]


@pytest.mark.parametrize("equation", ["Glc -> Pyr + H", "G + ATP -> H + ADP"])
def test_a_doubtful_h_is_asked_about(equation):
    (problem,) = kinetic_problems(model := built(equation))
    assert "unit_activity = true" in problem.remedy
    for answer in True, False:
        settled = enzemble.change_model(model, metabolites={"H": {"unit_activity": answer}})
        assert not kinetic_problems(settled) and ("H" in settled.balanced) != answer


def test_a_standard_energy_needs_the_number_of_protons_that_cross():
    (problem,) = kinetic_problems(built("4 h_e + ADP + Pi -> 3 h_c + ATP + h2o_c"))
    assert "how many of h_e, h_c cross" in problem.fault


def test_steps_lose_water_and_a_loop_closes_without_it():
    steps = ["E + A -> EA", "EA + water -> EAW", "EAW -> E + B"]
    (reaction,) = built("A + water -> B", mechanism=steps).reactions
    assert [step.binds for step in reaction.mechanism] == ["A", None, None]
    loop = built("A + water -> B", "A -> B", standard_gibbs=None, gibbs=[-9, -1], flux=1)
    assert loop.stoichiometry[:, 0].tolist() == loop.stoichiometry[:, 1].tolist()


def test_a_model_without_energies_keeps_its_protons():
    assert "H+" in built("Glc -> 2 Lac + 2 H+", standard_gibbs=None).balanced
