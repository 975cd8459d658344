"""Enzymes, drugs and products that the reference lacks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import enzemble
from cell_models import GROWING, drawn, model, prior
from enzemble.errors import InputError
from enzemble.thermo.reference import reference_space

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
    run = enzemble.fit(folder / "model.toml", folder / "data.csv", draws=200, adaptation=False)
    run = enzemble.load(run.save(tmp_path))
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


BRANCH = """
[metabolites]
S = {{ concentration = 2, balanced = false }}
A = {{ concentration = 0.5 }}
Q = {{ concentration = {level}, balanced = false }}
[reactions]
make = {{ equation = "S -> A", flux = 1, gibbs = -9 }}
use = {{ equation = "A ->", mechanism = "diffusion" }}
new = {{ equation = "A -> Q", {keys} }}
"""


def branch(keys, level=0.1):
    return model(BRANCH.format(keys=keys, level=level))


@pytest.mark.parametrize(
    ("keys", "level", "words"),
    [("native = false", 0.1, "lacks the enzyme new"), ("flux = 0", 0, "the enzyme is taken as absent")],
)
def test_an_idle_reaction_without_its_enzyme_or_product_is_not_put_at_equilibrium(keys, level, words):
    space = reference_space(branch(f"{keys}, gibbs = [-10, 5]", level))
    assert space.ranges.gibbs[2] == pytest.approx([-10, 5]) and not space.direction[2]
    (notice,) = space.notices
    assert words in notice and "A row of the kind enzyme" in notice


def test_an_idle_reaction_that_is_put_at_equilibrium_says_so():
    space = reference_space(branch("flux = 0, gibbs = [-10, 5]"))
    assert not space.ranges.gibbs[2].any() and "native = false" in space.notices[0]


@pytest.mark.parametrize(
    ("keys", "level", "words"),
    [
        ("flux = -0.5, gibbs = 5", 0, "Q is absent at the reference, but a flux through new uses it"),
        ("flux = 0.5, gibbs = -5, native = false", 1, "the flux of new, whose enzyme is absent, is 0"),
        ('gibbs = -5, native = false, enzyme = "make"', 1, "native in its other reactions"),
        ('flux = 0.5, gibbs = -5, mechanism = ["E -> F", "F -> E + Q"]', 1, "the steps leave out A"),
    ],
)
def test_what_cannot_be_is_refused(keys, level, words):
    with pytest.raises(InputError, match=words):
        enzemble.check(branch(keys, level))


def test_a_participant_that_the_steps_leave_out_must_stay_constant():
    run = enzemble.sample(branch('flux = 0.5, gibbs = -5, mechanism = ["E + A -> F", "F -> E"]'), draws=2)
    table = pd.DataFrame({"condition": ["c"], "kind": "concentration", "name": "Q", "value": 9})
    with pytest.raises(InputError, match="the steps of new leave out Q"):
        enzemble.predict(run, table)


def test_a_table_may_say_that_an_enzyme_is_absent():
    levels = [("reference", "enzyme", "new", 0, None), ("on", "enzyme", "new", 2, None)]
    table = pd.DataFrame(
        [*levels, ("on", "flux", "new", 0.4, 0.02)], columns=["condition", "kind", "name", "value", "sd"]
    )
    run = enzemble.fit(branch("gibbs = [-10, 5]"), table, draws=100, threads=1)
    assert np.median(drawn(run, (None, "enzyme", "new", 2))["new"]) == pytest.approx(0.4, abs=0.03)
    assert not drawn(run, (None, "enzyme", "make", 2))["new"].any()
    with pytest.raises(InputError, match="absent at the reference here, but present in the model"):
        enzemble.fit(branch("flux = 0.3, gibbs = -5"), table)


def test_growth_determines_totals_and_is_per_time():
    stuck = 'in = { equation = "-> z", flux = 1, mechanism = "fixed" }\n'
    stuck += 'out = { equation = "z ->", mechanism = "fixed" }'
    assert reference_space(model(GROWING + stuck)).direction.all()
    with pytest.raises(InputError, match="the flux of growth is 6 1/h"):
        reference_space(
            model(GROWING.replace("0.6", "6").replace('"pyr -> ace",', '"pyr -> ace", flux = 6.1,'))
        )


@pytest.mark.parametrize("order", [0.2, 0.5])
def test_a_metabolite_leaves_zero_although_a_rate_has_its_root(order):
    run = prior(
        f'[reactions]\na = {{ equation = "-> Q", rate = "1" }}\nb = {{ equation = "Q ->", rate = "Q^{order}" }}',
        1,
    )
    level = drawn(run, (0, "initial", "Q", 0), times=[0.3])["Q"].item()
    assert quad(lambda q: 1 / (1 - q**order), 0, level)[0] == pytest.approx(0.3, rel=1e-5)
    assert drawn(run, (None, "enzyme", "a", 2))["Q"].item() == pytest.approx(2 ** (1 / order))
