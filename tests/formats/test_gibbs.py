import sys

import pytest

import enzemble
from enzemble import InputError, Quantity

ENERGIES = "reaction,standard_gibbs,sd\nvIN,-12,9\nvMID,3,9\nelsewhere,1,1\n"


@pytest.mark.parametrize(
    ("heading", "key", "factor"),
    [
        ("standard_gibbs", "standard_gibbs", 1),
        ("ΔrG'° [kJ/mol]", "standard_gibbs", 1),
        ("standard_dg_prime", "standard_gibbs", 1),
        ("dG0 (kcal/mol)", "standard_gibbs", 4.184),
        ("gibbs", "gibbs", 1),
        ("ΔG' (kJ mol-1)", "gibbs", 1),
    ],
)
def test_the_heading_says_which_energy_and_unit(chain, saved, heading, key, factor):
    first = enzemble.with_gibbs(chain, saved(f"rxn,{heading},sd\nvin,-10,2\n")).reactions[0]
    energies = {"gibbs": first.gibbs, "standard_gibbs": first.standard_gibbs}
    assert energies == {
        "gibbs": None,
        "standard_gibbs": None,
        key: Quantity(mean=-10 * factor, sd=2 * factor),
    }


def test_energies_at_millimolar_are_not_taken_for_standard_ones(chain, saved):
    with pytest.raises(InputError, match="no table of Gibbs energies"):
        enzemble.with_gibbs(chain, saved("reaction,ΔG'm\nvIN,-10\n"))


@pytest.mark.parametrize(
    "matrix",
    [",vIN,vMID\nvIN,4,-3\nvMID,-3,9", "x;vMID;vIN\nvIN;-3,0;4\nvMID;9;", "vMID,vIN,\n-3,4,vIN\n9,-3,vMID"],
)
def test_a_covariance_goes_by_its_labels(chain, saved, matrix):
    model = enzemble.with_gibbs(chain, saved(ENERGIES), covariance=saved(matrix, "covariance.csv"))
    assert [item.standard_gibbs for item in model.reactions[:2]] == [
        Quantity(mean=-12, sd=2),
        Quantity(mean=3, sd=3),
    ]
    assert model.gibbs_correlations == (("vIN", "vMID", -0.5),)
    assert "not in the model: elsewhere" in model.notices[0]


@pytest.mark.parametrize(
    ("matrix", "fault"),
    [
        (",vIN,vMID\nvIN,2,0\nvMID,1,3", "row 2, column 3: .*mirror image"),
        (",vIN,vMID\nvIN,1,2\nvMID,2,1", "not a correlation"),
        (",vIN,vMID\nvIN,1,0", "vMID needs both a row and a column"),
    ],
)
def test_what_is_no_covariance_is_refused(chain, saved, matrix, fault):
    with pytest.raises(InputError, match=fault):
        enzemble.with_gibbs(chain, saved(ENERGIES), covariance=saved(matrix, "covariance.csv"))


def test_without_the_extra_the_message_says_how_to_install_it(chain, monkeypatch):
    monkeypatch.setitem(sys.modules, "equilibrator_api", None)
    with pytest.raises(InputError, match=r"enzemble\[equilibrator\]"):
        enzemble.with_gibbs(
            enzemble.change_model(chain, metabolites={"A": {"compound": "kegg:C00002"}}), "equilibrator"
        )
