"""GRASP's workbooks, and its saved ranges and samples."""

import json
from dataclasses import replace

import numpy as np
import pytest

from enzemble.formats.sources import load_inputs
from enzemble.model.quantity import Quantity
from enzemble.polytope.constraints import constrain
from enzemble.thermo.pools import conserved_pools
from enzemble.thermo.reference import reference_space
from shared_data import shared
from thermo_models import RT, states


def oracle(name):
    saved = json.loads(shared(f"grasp/oracles/quantiles_{name}.json").read_text())
    return saved, load_inputs(shared(f"grasp/workbooks/{saved['workbook']}"))[0]


def as_grasp(ranges):
    """GRASP's normal prior on every coordinate, dependent or not."""
    return [Quantity(a, b, (a + b) / 2, (b - a) / 4) if b - a > 1e-9 else Quantity(a, a) for a, b in ranges]


def distance(draws, quantiles, levels):
    """The largest gap between GRASP's levels and the share of our draws below its quantiles."""
    varies = np.ptp(draws, axis=0) > 0
    return np.abs(np.mean(draws[:, varies, None] < np.array(quantiles)[varies], axis=0) - levels).max()


def test_tightened_ranges_are_those_of_grasp():
    saved, model = oracle("toy_model1_no_promiscuous2")
    ranges, network = reference_space(model).ranges, saved["network"]
    assert ranges.gibbs == pytest.approx(np.array(network["gibbs_range"]), abs=1e-4)
    molar = np.log(ranges.concentration * 1e-3)
    assert molar == pytest.approx(np.array(network["ln_concentration_range"]), abs=1e-4)


def test_methionine_fluxes_are_those_of_grasp_where_all_are_measured():
    saved, model = oracle("methionine_cycle")
    space, flux, *_ = states(replace(model, prior="grasp"))
    assert space.ranges.flux == pytest.approx(np.array(saved["network"]["flux_range"]), abs=1e-6)
    assert distance(flux, saved["network"]["flux"], saved["levels"]) < 0.07


def test_the_sampler_reproduces_the_energies_of_grasp_under_its_prior():
    saved, model = oracle("toy_model1_no_promiscuous2")
    network, count = saved["network"], len(model.reactions)
    rows = np.hstack([np.eye(count), RT * model.stoichiometry.T])
    variables = as_grasp(network["standard_gibbs_range"] + network["ln_concentration_range"])
    polytope, affine = constrain(variables, rows, as_grasp(network["gibbs_range"]))
    draws = affine(polytope.draw(np.random.default_rng(0), 8000))
    assert distance(draws @ rows.T, network["gibbs"], saved["levels"]) < 0.07
    assert distance(draws[:, count:], network["ln_concentration"], saved["levels"]) < 0.07
    assert distance(states(model)[2], network["gibbs"], saved["levels"]) > 0.1


@pytest.mark.parametrize(
    ("name", "pools"),
    [
        ("grasp/workbooks/adenine_cycle", 1),
        ("grasp/workbooks/tutorial_02_adenine_cycle", 1),
        ("grasp/workbooks/tutorial_03_methionine_cycle", 0),
        ("grasp/workbooks/toy_model", None),
        ("grasp/workbooks/tutorial_05_large_scale", 5),
        ("field/beta-carotene/b_car_rejection_model_detailed_D010", None),
        ("field/grasp-workbooks/HMP2360_r0_t0", None),
    ],
)
def test_a_workbook_gives_states_that_balance_and_run_downhill(name, pools):
    model = load_inputs(shared(f"{name}.xlsx"), patterns=shared("grasp/patterns"))[0]
    _, flux, gibbs, _ = states(model, 200)
    balances = model.balances(model.balanced)
    assert np.abs(flux @ balances.T).max() < 1e-12 * np.abs(flux).max()
    assert np.all((flux * gibbs)[:, [reaction.is_reversible for reaction in model.reactions]] < 0)
    found = conserved_pools(balances)
    assert len(found) == len(balances) - np.linalg.matrix_rank(balances) and pools in (None, len(found))
