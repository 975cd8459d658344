"""Energies from eQuilibrator itself, whose database comes with it."""

import numpy as np
import pytest

import enzemble

api = pytest.importorskip("equilibrator_api")

COMPOUNDS = {
    "atp": "kegg:C00002",
    "adp": "bigg.metabolite:adp",
    "pi": "kegg:C00009",
    "glc": "chebi:CHEBI:4167",
    "w": "kegg:C00001",
    "g6p": "bigg.metabolite:g6p",
}
EQUATIONS = {
    "kinase": "glc + atp -> g6p + adp",
    "phosphatase": "g6p + w -> glc + pi",
    "atpase": "atp -> adp + pi",
    "unbalanced": "atp -> glc",
    "unnamed": "glc -> nameless",
}


@pytest.fixture(scope="module")
def estimator():
    """Loading takes seconds, so `with_gibbs` is given this one."""
    made = api.ComponentContribution()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "ComponentContribution", lambda: made)
        yield made


@pytest.fixture(scope="module")
def model(estimator):
    given = enzemble.build_model(
        temperature=310,
        metabolites={name: {"compound": compound} for name, compound in COMPOUNDS.items()},
        reactions={name: {"equation": equation, "gibbs": -1} for name, equation in EQUATIONS.items()},
    )
    return enzemble.with_gibbs(given, "equilibrator", ph=7, ionic_strength=0.1, pmg=4)


def test_energies_are_the_librarys_at_the_given_conditions_with_water_added(model, estimator):
    estimator.p_h, estimator.p_mg = api.Q_(7), api.Q_(4)
    estimator.ionic_strength, estimator.temperature = api.Q_("0.1 M"), api.Q_("310 K")
    hydrolysis = estimator.parse_reaction_formula("kegg:C00002 + kegg:C00001 = kegg:C00008 + kegg:C00009")
    expected, found = estimator.standard_dg_prime(hydrolysis), model.reactions[2].standard_gibbs
    assert found.mean == pytest.approx(expected.value.m_as("kJ/mol"))
    assert found.sd == pytest.approx(expected.error.m_as("kJ/mol"), rel=1e-4)
    assert -38 < found.mean < -27


def test_energies_and_their_errors_close_a_loop(model):
    names, correlations = model.correlated_gibbs
    assert names == ("kinase", "phosphatase", "atpase")
    means, sds = np.array([(r.standard_gibbs.mean, r.standard_gibbs.sd) for r in model.reactions[:3]]).T
    loop = np.array([1, 1, -1])
    assert loop @ means == pytest.approx(0, abs=1e-6)
    assert (loop * sds) @ correlations @ (loop * sds) == pytest.approx(0, abs=1e-6)


def test_too_many_energies_keep_their_errors_without_correlations(model, monkeypatch):
    monkeypatch.setattr("enzemble.formats.equilibrator.MAX_CORRELATED", 2)
    again = enzemble.with_gibbs(model, "equilibrator", ph=7, ionic_strength=0.1, pmg=4)
    assert again.reactions == model.reactions and not again.gibbs_correlations


def test_water_has_an_activity_of_one(model):
    assert model.reactions[1].substrates == (("g6p", 1),) and "w" not in model.balanced


def test_what_has_no_estimate_is_named_and_keeps_its_energy(model):
    assert [(item.gibbs.centre, item.standard_gibbs) for item in model.reactions[3:]] == [(-1, None)] * 2
    for reason in ("unbalanced: the atoms do not balance", "unnamed: a metabolite has no compound"):
        assert reason in " ".join(model.notices)
