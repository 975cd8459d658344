"""Models that gave a wrong answer in silence, each with its right value."""

from math import log
from pathlib import Path

import h5netcdf
import numpy as np
import openpyxl
import pandas as pd
import pytest

import enzemble
from enzemble import InputError
from enzemble.formats.model_file import model_from_text
from enzemble.formats.model_writer import model_text
from enzemble.thermo.reference import reference_space
from thermo_models import RT, normal, pathway, problems, step

FAULTS = Path(__file__).parents[1] / "faults" / "chemistry"


def sample(model):
    return enzemble.sample(model, draws=64, threads=1)


def reference(run, kind, name):
    return run.tables["reference"].set_index(["kind", "name"]).loc[kind, name]


def predicted(run, conditions, name, **options):
    return enzemble.predict(run, conditions, per_draw=True, threads=1, **options).query("name == @name")[
        "value"
    ]


def rows(*entries):
    return pd.DataFrame(entries, columns=["condition", "kind", "name", "value"])


@pytest.fixture(scope="module")
def dehydrogenase():
    folder = FAULTS / "protons-water"
    return sample(enzemble.with_gibbs(folder / "model.toml", folder / "energies.csv"))


def test_protons_are_in_neither_the_energy_nor_the_equilibrium_constant(dehydrogenase):
    assert reference(dehydrogenase, "gibbs", "LDH")["mean"] == pytest.approx(-1.82, abs=0.05)
    assert predicted(dehydrogenase, FAULTS / "protons-water" / "conditions.csv", "LDH").max() < 0
    keq = enzemble.constants(dehydrogenase).query("constant == 'keq'")["median"].item()
    assert keq == pytest.approx(np.exp(-25 / RT), rel=0.03)


def test_a_condition_that_changes_protons_is_refused(dehydrogenase):
    with pytest.raises(InputError, match="activity of 1"):
        enzemble.predict(dehydrogenase, rows(("acid", "concentration", "H+", 1e-3)))
    assert predicted(
        dehydrogenase, rows(("same", "concentration", "H+", 1e-4)), "LDH"
    ).to_numpy() == pytest.approx(1)


def test_a_standard_energy_of_transport_has_the_concentrations_added():
    model = enzemble.build_model(
        metabolites={"Go": {"concentration": 5, "balanced": False}, "Gi": 1},
        reactions={
            "carrier": {"equation": "Go -> Gi", "flux": 1, "transport": True, "standard_gibbs": 0},
            "use": {"equation": "Gi ->", "mechanism": "diffusion"},
        },
    )
    run = sample(model)
    assert reference(run, "gibbs", "carrier")["mean"] == pytest.approx(RT * log(1 / 5))
    inside = predicted(run, FAULTS / "transport-standard-gibbs" / "conditions.csv", "Gi")
    assert inside.max() < 5 and inside.median() > 4.8


@pytest.mark.parametrize("key", ["gibbs", "standard_gibbs"])
@pytest.mark.parametrize("transport", [False, True])
@pytest.mark.parametrize(
    "law", [{"mechanism": "diffusion"}, {"mechanism": "fixed"}, {"mechanism": None, "rate": "A"}]
)
def test_an_energy_that_no_rate_obeys_is_refused(law, transport, key):
    changes = {"standard_gibbs": None, "transport": transport} | law | {key: -1}
    model = enzemble.change_model(FAULTS / "energy-ignored" / "model.toml", reactions={"b": changes})
    with pytest.raises(InputError, match=rf"reactions\.b\.{key}: .* no effect"):
        enzemble.check(model)


@pytest.mark.parametrize("transport", [False, True])
def test_an_energy_at_the_reference_only_constrains_that(transport):
    leak = step("A -> Y", None, None, mechanism="diffusion", standard_gibbs=0, transport=transport)
    model = pathway(step("X -> A", 1), leak | {"gibbs_at_reference_only": True}, concentrations={"Y": 2})
    assert reference_space(model).ranges.concentration[model.metabolite_index["A"]] == pytest.approx(
        [2, 10], 1e-5
    )


@pytest.mark.parametrize("transport", [False, True])
def test_an_actual_energy_beside_a_standard_one_sets_a_concentration(transport):
    both = step("X -> Y", 1, -RT * log(4), standard_gibbs=0, transport=transport)
    ranges = reference_space(pathway(both, concentrations={"X": 2})).ranges
    assert ranges.concentration[1] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("command", [enzemble.check, sample])
def test_a_total_between_fixed_fluxes_is_named(command):
    with pytest.raises(InputError, match=r"nothing determines the total A \+ B"):
        command(FAULTS / "fixed-in-and-out" / "model.toml")


def one_way(equation, mechanism, flux=None):
    return step(equation, flux, None, mechanism=mechanism)


FEED, DRAIN = one_way("-> A", "fixed", 1), one_way("B ->", "fixed")


@pytest.mark.parametrize(
    ("steps", "total"),
    [
        ([FEED, one_way("A ->", "fixed")], "total A:"),
        ([FEED, step("A -> 2 B"), DRAIN], "total 2 A + B"),
        ([one_way("X -> A", "diffusion", 1), step("A -> B"), DRAIN], "total A + B"),
        ([FEED, step("A -> B"), step("B ->", None, None, rate="X")], "total A + B"),
        ([FEED, step("A -> B"), DRAIN, step("B -> Y", 0)], "total A + B"),
        ([step("X -> A", 1), one_way("A -> B", "diffusion"), DRAIN], "total of B"),
        (
            [step("X -> A", 1), one_way("A -> B", "diffusion"), step("B -> C"), one_way("C ->", "fixed")],
            "of B, C",
        ),
    ],
)
def test_every_undetermined_total_is_named(steps, total):
    (problem,) = problems(pathway(*steps, concentrations={"X": 1}))
    assert total in problem.fault


@pytest.mark.parametrize(
    "model",
    [
        pathway(step("X -> A", 1, inhibitors=["B"]), one_way("A -> B", "diffusion"), DRAIN),
        pathway(FEED, step("A + C -> B + D"), step("D -> C"), one_way("B ->", "diffusion")),
        pathway(step("X -> A", 1), step("A -> Y"), step("A -> B", 0)),
        pathway(FEED, step("A -> B", 1), one_way("B ->", "fixed", 1), steady=False),
    ],
)
def test_feedback_pools_dead_ends_and_batches_leave_no_total_open(model):
    assert reference_space(model).direction[0] == 1


def test_an_inactive_metabolite_is_not_bound(tmp_path):
    path = FAULTS / "workbook-inactive-metabolites" / "book.xlsx"
    book = openpyxl.load_workbook(path)
    for cell in book["stoic"]["B1"], book["mets"]["A2"], book["thermoMets"]["A2"]:
        cell.value = "partner"
    book.save(tmp_path / "renamed.xlsx")
    book["kinetics1"]["B3"] = "orderedBiUni"
    book.save(tmp_path / "lettered.xlsx")
    for source in path, tmp_path / "renamed.xlsx", tmp_path / "lettered.xlsx":
        assert [step.binds for step in enzemble.read_model(source).reactions[1].mechanism if step.binds] == [
            "A"
        ]


def test_a_known_rate_is_its_formula_in_a_batch():
    folder = FAULTS / "known-rate"
    rate = predicted(sample(folder / "model.toml"), folder / "cond.csv", "v", times=[0])
    assert rate.to_numpy() == pytest.approx([2] * 64)


def test_a_known_rate_is_its_formula_at_a_steady_state():
    run = sample(FAULTS / "known-rate" / "steady.toml")
    assert predicted(run, FAULTS / "known-rate" / "c2.csv", "A").to_numpy() == pytest.approx([2] * 64)
    assert reference(run, "flux", "vin")["sd"] == pytest.approx(0.6, rel=0.3)


def test_the_reference_is_a_steady_state_where_a_law_is_solved_for_its_concentration():
    drain = step("A ->", None, None, rate="3 * A / (1 + A)")
    run = sample(pathway(step("X -> A", normal(1.5, 0.2)), drain, concentrations={"A": [1, 100]}))
    same = rows(("same", "enzyme", "a", 1))
    level, flux = (predicted(run, same, name).to_numpy() for name in "Ab")
    assert flux == pytest.approx(run.groups["prior"]["flux"].values[:, 1], rel=1e-9)
    assert level == pytest.approx(flux / (3 - flux)) and level.min() > 1


def test_a_model_stored_in_format_2_keeps_its_meaning(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "format_2"
    (tmp_path / "result.nc").write_bytes((stored / "result.nc").read_bytes())
    with h5netcdf.File(tmp_path / "result.nc", "a") as file:
        file.attrs["kind"] = "check"
        file.attrs["model"] = """
            [metabolites]
            A = {}
            "H+" = {}
            [reactions]
            a = { equation = "-> A + H+", transport = true, standard_gibbs = -3 }
            b = { equation = "A + H+ ->", mechanism = "diffusion", gibbs = -2 }
        """
    model = enzemble.load(tmp_path).model
    a, b = model.reactions
    assert model.balanced == ("A", "H+") and len(a.products) == 2
    assert (a.gibbs.centre, a.standard_gibbs) == (-3, None) and b.gibbs_at_reference_only
    assert model_from_text(model_text(model)) == model


def test_an_enzyme_with_a_catalyst_on_both_sides_has_a_vmax_above_its_flux():
    found = enzemble.constants(enzemble.sample(FAULTS / "catalyst" / "model.toml", draws=200, threads=1))
    assert found.set_index("constant").loc["vmax", "lower"] > 1
