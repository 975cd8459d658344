"""K-FIT's workbooks."""

import pandas as pd
import pytest

import enzemble
from enzemble import InputError
from enzemble.formats.sources import load_inputs
from enzemble.thermo.reference import reference_space
from shared_data import shared

EQUATIONS = {
    "up": "(1) s[e] <=>",
    "kinase": "(1) s[e] + (1) ATP --> (1) 6p",
    "lower": "(1) 6p --> (2) ATP + (1) p",
    "side": "(1) 6p --> p",
    "use": "(1) ATP <=>",
    "out": "(1) p <=>",
}
WILD_TYPE = {"up": -100, "kinase": 100, "lower": 80, "side": 20, "use": 60, "out": 100}


def workbooks(folder, kinase=(), mutant="side"):
    tables = {
        "model": [{"Rxn ID": name, "Rxn Formula": text} for name, text in EQUATIONS.items()],
        "mechanism": [
            {"ID": "kinase", "mechanism": "seq", "SBO": "ATP;s[e]", "PRO": "6p", "CI": "p", **dict(kinase)},
            {"ID": "lower", "mechanism": "seq", "SBO": "6p", "PRO": "p;ATP;ATP", "NCI": "ATP", "act": "s[e]"},
        ],
        "data": [
            *({"ID": name, "Mutant": "WT", "flx": flux, "SD": 1} for name, flux in WILD_TYPE.items()),
            {"ID": "lower", "Mutant": mutant, "flx": 90, "SD": 2},
        ],
    }
    for part, rows in tables.items():
        with pd.ExcelWriter(folder / f"toy_{part}.xlsx") as writer:
            pd.DataFrame({"notes": ["by us"]}).to_excel(writer, sheet_name="Notes")
            pd.DataFrame(rows).to_excel(
                writer, sheet_name="Reactions" if part == "model" else part, index=False
            )
    return folder / "toy_model.xlsx"


def test_orders_effectors_and_mutants_carry_over(tmp_path):
    enzemble.convert(workbooks(tmp_path, mutant="side;use"), tmp_path / "out")
    model, data = load_inputs(tmp_path / "out/model.toml", tmp_path / "out/data.csv")
    assert {item.id: item.flux.centre for item in model.reactions} == WILD_TYPE
    kinase, lower = model.reactions[1:3]
    assert (kinase.mechanism, kinase.substrates) == ("ordered", (("ATP", 1), ("s[e]", 1)))
    assert lower.products == (("p", 1), ("ATP", 2))
    assert (kinase.competitive_inhibitors, lower.mixed_inhibitors, lower.activators) == (
        ("p",),
        ("ATP",),
        ("s[e]",),
    )
    own = data.rows[data.rows["condition"] == "side;use"]
    assert own[["kind", "name", "value"]].to_numpy().tolist() == [
        ["enzyme", "side", 0],
        ["enzyme", "use", 0],
        ["flux", "lower", 90],
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kinase": {"CI": "q"}}, r"toy_mechanism.xlsx: sheet mechanism, cell E2: the model has no 'q'"),
        ({"kinase": {"SBO": "p"}}, "not on that side"),
        ({"kinase": {"mechanism": "ppg"}}, "not a mechanism"),
        ({"mutant": "sied"}, "cell B8: the model has no 'sied'.*'side'"),
    ],
)
def test_slips_are_placed(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        enzemble.convert(workbooks(tmp_path, **changes))


def test_a_missing_workbook_is_named(tmp_path):
    path = workbooks(tmp_path)
    (tmp_path / "toy_data.xlsx").unlink()
    with pytest.raises(InputError, match=r"toy_data\.xlsx is not beside it"):
        enzemble.convert(path)


def test_the_published_model_of_305_reactions(tmp_path):
    model = enzemble.convert(shared("knockouts/k-ecoli307/k-ecoli307_model.xlsx"), tmp_path).model
    given = pd.read_excel(shared("knockouts/k-ecoli307/k-ecoli307_data.xlsx")).set_index(["Mutant", "ID"])[
        "flx"
    ]
    assert {item.id: item.flux.centre for item in model.reactions} == pytest.approx(
        given["WT"].to_dict(), abs=1e-3
    )
    fluxes = (
        pd.read_csv(tmp_path / "data.csv").query("kind == 'flux'").set_index(["condition", "name"])["value"]
    )
    assert fluxes.drop("reference").to_dict() == pytest.approx(given.drop("WT").to_dict())
    assert (reference_space(model).direction != 0).sum() >= 300
