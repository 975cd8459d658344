"""GRASP's own workbooks, unmodified, from file to control coefficients."""

import numpy as np
import pytest

import enzemble
from shared_data import shared


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize(
    "analyse, name",
    [
        (enzemble.fit, "tutorial_02_adenine_cycle"),
        (enzemble.fit, "tutorial_03_methionine_cycle"),
        (enzemble.sample, "toy_model"),
        (enzemble.sample, "tutorial_05_large_scale"),
    ],
)
def test_a_workbook_gives_an_ensemble_that_obeys_the_summation_theorem(analyse, name):
    run = analyse(shared(f"grasp/workbooks/{name}.xlsx"), draws=40, threads=1)
    control = enzemble.control(run, threads=1).dropna(subset="mean")
    sums = control.groupby(["kind", "name"])["mean"].sum()
    np.testing.assert_allclose(sums["flux"], 1, atol=1e-4)
    np.testing.assert_allclose(sums["concentration"], 0, atol=1e-4)
    assert (run.tables["constants"]["lower"] > 0).all()
    if "fit" in run.tables:
        assert run.tables["fit"].eval("abs(median - measured) / error").median() < 2
