"""Volumes, growth, cultures and genes, against balances that must hold and SciPy's integrator."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import enzemble
from cell_models import GROWING, drawn, prior

MONOD = """
units = { flux = "mmol/gDW/h" }
[metabolites]
glc = { concentration = 10, compartment = "medium" }
[reactions.growth]
equation = "10 glc ->"
mechanism = "growth"
rate = "0.5 * glc / (2 + glc)"
"""


@pytest.fixture(scope="module")
def cells():
    return prior(GROWING, 32)


def test_a_pool_that_spans_two_volumes_keeps_its_amount():
    text = """
    [compartments]
    cytosol = { volume = 2 }
    matrix = { volume = 0.2 }
    [metabolites]
    C = { concentration = 1 }
    M = { concentration = 1, compartment = "matrix" }
    [reactions]
    enter = { equation = "C -> M", rate = "C" }
    leave = { equation = "M -> C", rate = "M" }
    """
    run, slow = prior(text, 2), (None, "enzyme", "leave", 0.1)
    found = drawn(run, slow)
    assert (found["C"][0, 0], found["M"][0, 0]) == pytest.approx((0.55, 5.5))
    # dM/dt = 10·(C - 0.1·M), with C = 1.1 - 0.1·M
    assert drawn(run, slow, times=[0.3])["M"][0, 0] == pytest.approx(5.5 - 4.5 * np.exp(-0.6), rel=1e-6)


def test_growth_dilutes_the_cell_and_slows_without_its_precursors(cells):
    at_rest = drawn(cells, (None, "concentration", "glc", 10))
    np.testing.assert_allclose(at_rest["growth"], 0.6)
    found = drawn(cells, (None, "enzyme", "uptake", 0.2))
    assert (found["growth"] < 0.6).all()
    # 2 mL/gDW makes 1 mM 0.002 mmol/gDW.
    dilution = found["growth"] * 0.002 * (found["g6p"] - 1)
    np.testing.assert_allclose(
        found["uptake"] - found["glycolysis"] - 2 * found["growth"], dilution, atol=1e-7
    )


def test_control_of_a_growing_cell_matches_a_small_change(cells):
    up, down = (drawn(cells, (None, "enzyme", "overflow", fold)) for fold in (1.001, 1 / 1.001))
    control = cells.tables["control"].query("enzyme == 'overflow'").set_index("name")["median"]
    for name in ("growth", "pyr"):
        assert control[name] == pytest.approx(
            np.median(np.log(up[name] / down[name])) / np.log(1.001**2), rel=1e-3
        )


def test_a_batch_turns_its_glucose_into_biomass_and_acetate(cells):
    found = drawn(cells, (0, "biomass", "biomass", 0.05), (0, "concentration", "glc", 8), times=[0.01, 2.0])
    np.testing.assert_allclose(found["biomass"][0], 0.05 * np.exp(0.006), rtol=2e-3)
    inside = 0.002 * found["biomass"] * (2 * (found["g6p"] - 1) + found["pyr"] - 2)
    carbon = 2 * found["glc"] + found["ace"] + 16.5 * found["biomass"] + inside
    np.testing.assert_allclose(carbon, 2 * 8 + 1 + 16.5 * 0.05, rtol=1e-6)


def test_a_chemostat_grows_at_its_dilution_rate_or_washes_out():
    run = prior(MONOD, 2)
    found = drawn(run, (None, "parameter", "dilution_rate", 0.1), (None, "parameter", "feed_glc", 20))
    assert [found[name][0, 0] for name in ("growth", "glc", "biomass")] == pytest.approx([0.1, 0.5, 1.95])
    assert drawn(run, (None, "parameter", "dilution_rate", 0.6))["biomass"][0, 0] < 1e-6


def test_a_fed_batch_matches_the_balances_of_its_amounts():
    def change(_, amounts):
        cells, sugar, volume = amounts
        growth = 0.5 * sugar / (2 * volume + sugar) * cells
        return growth, 0.05 * 200 - 10 * growth, 0.05

    cells, sugar, volume = solve_ivp(change, (0, 8), [0.1, 10, 1], rtol=1e-10, atol=1e-12).y[:, -1]
    inputs = [("initial", "biomass", 0.1), ("parameter", "feed_rate", 0.05), ("parameter", "feed_glc", 200)]
    found = drawn(prior(MONOD, 2), *((0, *row) for row in inputs), times=[8.0])
    assert (found["biomass"][0, 0], found["glc"][0, 0]) == pytest.approx(
        (cells / volume, sugar / volume), rel=1e-5
    )


def test_a_time_course_in_fluxes_per_weight_needs_the_cell_s_volume():
    run = prior(GROWING.replace("cell_volume = 2.0", ""), 2)
    with pytest.raises(enzemble.InputError, match="Give cell_volume"):
        drawn(run, (0, "enzyme", "uptake", 2), times=[1.0])


def test_isoenzymes_share_a_reaction_and_a_complex_needs_all_its_genes(cells):
    def rate(*genes):
        deleted = [(0, "enzyme", gene, 0) for gene in genes]
        return drawn(cells, *deleted, times=[0.0])["glycolysis"][0] / 6.8

    assert rate("pfkA").std() > 0.2
    np.testing.assert_allclose(rate("pfkA") + rate("pfkB"), 1)
    np.testing.assert_allclose(rate("pfkB", "pfkC"), rate("pfkC"))
    np.testing.assert_allclose(rate("pfkA", "pfkC"), 0, atol=1e-12)
