"""Enzymes, drugs and products that the reference lacks."""

from pathlib import Path

import numpy as np
import pytest

import enzemble
from cell_models import drawn, prior

FAULTS = Path(__file__).parents[1] / "faults" / "chemistry"


def test_an_enzyme_that_is_brought_in_carries_flux():
    folder = FAULTS / "enzyme-absent-at-reference"
    run = enzemble.sample(folder / "model.toml", draws=100)
    assert enzemble.predict(run, folder / "conditions.csv").set_index("name")["lower"]["new"] > 0.05
    assert not drawn(run, (None, "enzyme", "v1", 2))["new"].any()


def test_a_new_enzyme_has_the_vmax_of_its_constants():
    run = enzemble.sample(FAULTS / "new-enzyme" / "model.toml", draws=200)
    saturated = drawn(run, (None, "enzyme", "NEW", 100), (None, "clamp", "A", 1e4))["NEW"]
    assert np.median(saturated) == pytest.approx(3600, rel=0.15)


def test_a_drug_that_is_absent_at_the_reference_is_fitted(tmp_path):
    folder = FAULTS / "effector-zero-at-reference"
    run = enzemble.load(enzemble.fit(folder / "model.toml", folder / "data.csv", draws=200).save(tmp_path))
    assert np.median(drawn(run, (None, "concentration", "Drug", 5))["v3"]) == pytest.approx(0.5, abs=0.03)
    np.testing.assert_allclose(drawn(run, (None, "concentration", "Drug", 0))["v3"], 1, rtol=1e-9)
    assert run.tables["reference"].set_index("name")["upper"]["Drug"] == 0


def test_a_new_pathway_makes_a_product_that_starts_at_zero():
    text = (FAULTS / "enzyme-absent-at-reference" / "model.toml").read_text()
    text = (
        text.replace("0.01, balanced = false", "0") + 'leave = { equation = "Q ->", mechanism = "diffusion" }'
    )
    run = prior(text)
    assert drawn(run, (None, "enzyme", "v1", 2))["Q"].max() < 1e-12
    made = drawn(run, (None, "enzyme", "new", 1))
    np.testing.assert_allclose(made["leave"], made["new"], rtol=1e-6)
    course = drawn(run, (0, "enzyme", "new", 1), times=[0.0, 1e6])["Q"]
    assert course[0].max() < 1e-20 < made["Q"].min()
    np.testing.assert_allclose(course[1], made["Q"][0], rtol=1e-4)
