"""Predictions against libroadrunner on the exported draws: a check of both the integrator and the export."""

from dataclasses import replace

import libsbml
import numpy as np
import pytest

import enzemble
from course_models import EVERYTHING, simulate, table

DRAWS = 3
TIMES = [0.0, 0.01, 0.3, 1.0, 2.0, 2.5, 10.0]
SYMBOLS = [*EVERYTHING.reaction_index, *(f"[{name}]" for name in EVERYTHING.balanced)]


@pytest.fixture(scope="module")
def prior():
    return enzemble.sample(EVERYTHING, draws=DRAWS, threads=1)


@pytest.fixture(scope="module")
def texts(prior, tmp_path_factory):
    paths = enzemble.export(prior, tmp_path_factory.mktemp("sbml"))
    assert [path.name for path in paths] == [f"draw_{i}.xml" for i in range(DRAWS)]
    return [path.read_text("utf-8") for path in paths]


def complaints(text):
    document = libsbml.readSBMLFromString(text)
    document.checkConsistency()
    return [document.getError(i).getMessage() for i in range(document.getNumErrors())]


def predicted(prior, rows, times):
    found = enzemble.predict(prior, table(*(("c", *row) for row in rows)), times=times, per_draw=True)
    return found["value"].to_numpy().reshape(-1, len(SYMBOLS), DRAWS)


def test_the_files_are_valid_and_their_units_agree(texts):
    assert complaints(texts[0]) == []
    model = (document := libsbml.readSBMLFromString(texts[0])).getModel()
    units = libsbml.UnitDefinition.convertToSI(model.getUnitDefinition("flux"))
    size = np.prod(
        [(u.getMultiplier() * 10.0 ** u.getScale()) ** u.getExponent() for u in units.getListOfUnits()]
    )
    assert size == pytest.approx(1e-3 / 60)  # µM/min in mol/m³/s
    assert [m.getSpecies() for m in model.getReaction("kinase").getListOfModifiers()] == ["I"]
    assert document.getLevel() == 3


@pytest.mark.parametrize(
    ("rows", "changes"),
    [
        ([(None, "enzyme", "shared", 0.6)], {0.0: {"enzyme_shared": 0.6}}),
        ([(None, "initial", "B", 4.0), (None, "initial", "F", 0.0)], {0.0: {"[B]": 4.0, "[F]": 0.0}}),
        ([(None, "pool", "ATP", 0.5)], {0.0: {"[ATP]": 1.0, "[ADP]": 0.5}}),
        (
            [
                (2.0, "flux", "feed", 0.25),
                (0.0, "flux", "feed", 1.0),
                (0.5, "concentration", "I", 1.0),
                (1.0, "initial", "ATP", 5.0),
                (1.0, "enzyme", "own", 0.0),
                (1.5, "enzyme", "own", 2.0),
                (99.0, "enzyme", "own", 5.0),
            ],
            {
                0.0: {"enzyme_feed": 2.0},
                0.5: {"[I]": 1.0},
                1.0: {"[ATP]": 5.0, "enzyme_own": 0.0},
                1.5: {"enzyme_own": 2.0},
                2.0: {"enzyme_feed": 0.5},
            },
        ),
    ],
    ids=["step", "pulse", "pool", "timed"],
)
def test_courses_match_libroadrunner(prior, texts, rows, changes):
    expected = np.stack([simulate(text, changes, TIMES, SYMBOLS) for text in texts], axis=2)
    np.testing.assert_allclose(predicted(prior, rows, TIMES), expected, rtol=1e-6, atol=1e-7)


def test_a_clamp_matches_a_boundary_species(prior, texts):
    document = libsbml.readSBMLFromString(texts[1])
    document.getModel().getSpecies("ATP").setBoundaryCondition(True)
    changes = {0.0: {"[ATP]": 3.0}, 2.0: {"[ATP]": 1.0}}
    expected = simulate(libsbml.writeSBMLToString(document), changes, TIMES, SYMBOLS)
    found = predicted(prior, [(0.0, "clamp", "ATP", 3.0), (2.0, "clamp", "ATP", 1.0)], TIMES)
    np.testing.assert_allclose(found[:, :, 1], expected, rtol=1e-6)


def test_steady_states_match_a_long_run(prior, texts):
    expected = np.stack(
        [simulate(text, {0.0: {"enzyme_own": 1.3}}, [1e6], SYMBOLS) for text in texts], axis=2
    )
    np.testing.assert_allclose(predicted(prior, [(None, "enzyme", "own", 1.3)], None), expected, rtol=1e-6)


def test_hostile_and_clashing_names_stay_text(tmp_path):
    names = ['<script>"x"</script>', "../x", "=1+1 &amp; é", "3PG", "time", "k1", "cell", "v0"]
    metabolites = [enzemble.Metabolite(name, enzemble.Quantity.exactly(1.0)) for name in names]
    sides = [(), *(((name, 1.0),) for name in names), ()]
    flux, gibbs = enzemble.Quantity.exactly(1.0), enzemble.Quantity.exactly(-5.0)
    reactions = [
        enzemble.Reaction(f"v{i}", sides[i], sides[i + 1], f"a/b{i}", flux, gibbs)
        for i in range(len(names) + 1)
    ]
    model = replace(EVERYTHING, name="]]>&\x01", metabolites=tuple(metabolites), reactions=tuple(reactions))
    (path,) = enzemble.export(enzemble.sample(replace(model, promiscuous=()), draws=1, threads=1), tmp_path)
    text = path.read_text("utf-8")
    assert complaints(text) == [] and "<script>" not in text
    document = libsbml.readSBMLFromString(text)
    assert [species.getName() for species in document.getModel().getListOfSpecies()] == names
    assert simulate(text, {0.0: {"enzyme_a__47__b0": 2.0}}, [0.0], ["v0_2", "v1"]) == pytest.approx(
        np.array([[2.0, 1.0]])
    )


def test_export_overwrites_nothing_else(prior, tmp_path):
    (tmp_path / "draw_1.xml").write_text("mine")
    with pytest.raises(enzemble.InputError, match="would be overwritten"):
        enzemble.export(prior, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["draw_1.xml"]
    with pytest.raises(enzemble.InputError, match="has only 3"):
        enzemble.export(prior, tmp_path / "more", draws=4)
