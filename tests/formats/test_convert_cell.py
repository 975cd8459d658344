"""The cell that is drafted from COBRApy's model of E. coli's core."""

import json
from pathlib import Path

import cobra
import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble import Quantity
from enzemble.thermo.reference import reference_space

TEXTBOOK = Path(cobra.__file__).parent / "data" / "textbook.xml.gz"
GROWTH = "Biomass_Ecoli_core"


@pytest.fixture(scope="module", params=["none", None], ids=["directions", "eQuilibrator"])
def model(request):
    if request.param is None:
        request.getfixturevalue("estimator")
    return enzemble.convert(TEXTBOOK, gibbs=request.param).model


@pytest.fixture(scope="module")
def fluxes(model):
    """Each draw's fluxes over the reference's, in conditions named for the enzyme that they change."""
    levels = {"pgi": 0, "zwf": 0, "ATPM": 2, "O2t": 0}
    table = pd.DataFrame(
        [(k, "enzyme", k, v) for k, v in levels.items()], columns=["condition", "kind", "name", "value"]
    )
    found = enzemble.predict(enzemble.sample(model, draws=256, threads=1), table, per_draw=True, threads=1)
    found = found[found["kind"] == "flux"].pivot(index=["condition", "draw"], columns="name", values="value")
    return found / pd.Series({item.id: item.flux.centre or np.nan for item in model.reactions})


def reaction(model, name):
    return model.reactions[model.reaction_index[name]]


def test_the_draft_is_a_growing_cell_in_a_medium(model):
    assert (model.growth.id, model.units.flux, model.medium) == (GROWTH, "mmol/gDW/h", ("glc__D_e",))
    assert reaction(model, "PFK").genes == "pfkA or pfkB"
    assert model.metabolites[model.metabolite_index["atp_c"]].charge == -4
    assert "h_e" in model.balanced and "h_c" in model.held
    assert (reaction(model, "ATPS4r").net["h_c"], reaction(model, "NADH16").net["h_c"]) == (4, -3)


def test_atp_hydrolysis_and_the_synthase_add_up_to_four_protons_falling(model):
    space = reference_space(model)
    energies = space.gibbs(space.polytope.draw(np.random.default_rng(0), 20))
    both = energies[:, [model.reaction_index[name] for name in ("ATPS4r", "ATPM")]].sum(axis=1)
    np.testing.assert_allclose(both, -4 * (96.485 * 0.12 + 0.5 * 5.708), atol=0.2)


@pytest.mark.parametrize(("gene", "share"), [("zwf", 0.6), ("pgi", 0.5)])
def test_without_one_route_from_glucose_most_draws_grow(fluxes, gene, share):
    assert (fluxes.loc[gene, GROWTH] > 0.05).mean() > share


def test_more_demand_for_atp_uses_more_oxygen(fluxes):
    assert (fluxes.loc["ATPM", "O2t"] > 1).mean() > 0.7


def test_without_oxygen_the_synthase_stops(fluxes):
    assert not (fluxes.loc["O2t", "ATPS4r"] > 1e-3).any()


def test_a_measured_exchange_is_a_measurement_of_its_carrier():
    table = pd.DataFrame({"reaction": ["EX_glc__D_e"], "flux": [-8], "sd": [0.5]})
    model = enzemble.convert(TEXTBOOK, fluxes=table, gibbs="none").model
    assert reaction(model, "GLCpts").flux == Quantity(mean=8, sd=0.5)
    low, high = reference_space(model).ranges.flux[model.reaction_index["GLCpts"]]
    assert high - low > 1


def test_a_factor_on_the_fluxes_leaves_the_growth_rate():
    model = enzemble.convert(TEXTBOOK, flux_scale=500, gibbs="none").model
    assert (model.growth.flux.centre, reaction(model, "GLCpts").flux.centre) == pytest.approx(
        (0.87392, 5000), 1e-4
    )
    assert reference_space(model).direction[model.reaction_index[GROWTH]] == 1


def test_protons_that_the_pumps_lack_are_pumped_by_growth(tmp_path):
    source = cobra.io.read_sbml_model(TEXTBOOK)
    source.reactions.EX_glc__D_e.lower_bound, source.reactions.EX_succ_e.lower_bound = 0, -10
    cobra.io.save_json_model(source, tmp_path / "a.json")
    model = enzemble.convert(tmp_path / "a.json", gibbs="none").model
    solved = cobra.flux_analysis.pfba(source).fluxes
    assert model.growth.net["h_e"] == pytest.approx(-solved["EX_h_e"] / solved[GROWTH])
    assert "leak_h_e" not in model.reaction_index and "h_e" in model.balanced
    assert reference_space(model).direction[model.reaction_index["ATPS4r"]] == 1


def test_a_gene_keeps_its_id_where_its_name_is_ambiguous(saved):
    names = {"b1": "twin", "b2": "twin", "b3": "my gene", "b4": "", "b5": "out"}
    document = {
        "metabolites": [{"id": "a"}],
        "reactions": [
            {
                "id": "in",
                "metabolites": {"a": 1},
                "upper_bound": 1,
                "gene_reaction_rule": "b1 or (b2 AND b3) or b4 or b5",
            },
            {
                "id": "out",
                "metabolites": {"a": -1},
                "objective_coefficient": 1,
                "gene_reaction_rule": "b1 or",
            },
        ],
        "genes": [{"id": key, "name": name} for key, name in names.items()],
    }
    result = enzemble.convert(saved(json.dumps(document), "a.json"))
    assert result.model.genes == ("b1", "b2", "my gene", "b4", "b5")
    assert "cannot be read are left out: out" in " ".join(result.notices)
