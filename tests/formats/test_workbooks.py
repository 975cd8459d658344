import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import enzemble
from enzemble import InputError, Quantity
from enzemble.formats.grasp.patterns import parse_pattern
from enzemble.formats.grasp.workbook import read_workbook
from enzemble.formats.sources import load_inputs
from enzemble.model.mechanisms import forward_cycles
from enzemble.model.validation import kinetic_problems
from enzemble.thermo.reference import reference_space
from shared_data import shared

KINETICS = [
    "kinetic mechanism",
    "substrate order",
    "product order",
    "promiscuous",
    "inhibitors",
    "activators",
]
KINETICS += ["negative effectors", "positive effectors", "allosteric", "subunits"]
BOOK = {
    "general": [
        ["Settings", None],
        ["Model name", "chain"],
        ["Sampling mode", "rejection"],
        ["Number of exp. conditions (excluding reference state)", 1],
        ["Number of models", 50],
        ["Final tolerance", 0.2],
    ],
    "stoic": [["rxn ID", "s", "x", "a"], ["r1", -1, -1, 1], ["r2", 0, 0, -1]],
    "mets": [["ID", "name", "balanced?"], ["s", "Sugar", 0], ["x", "Partner", 0], ["a", "Acid", 1]],
    "rxns": [
        ["ID", "name", "transport reaction?", "isoenzymes"],
        ["r1", "Ligase", 0, None],
        ["r2", "Out", 1, None],
    ],
    "thermoRxns": [["ID", "min (kJ/mol)", "max (kJ/mol)"], ["r1", -40, -30], ["r2", -1, 1]],
    "thermoMets": [["ID", "min (M)", "max (M)"], ["s", 1e-3, 2e-3], ["x", 1e-4, 1e-3], ["a", 1e-5, 1e-3]],
    "measRates": [["ID", "vref_mean", "vref_std", "up_mean", "up_std"], ["r1", 2, 0.1, 3, 0.2]],
    "protData": [["ID", "up_lb", "up_mean", "up_ub"], ["r1", 1.8, 2, 2.2]],
    "metsData": [["ID", "up_lb", "up_mean", "up_ub"], ["s", 1, 1, 1], ["a", 0.1, 1, 10]],
    "kinetics1": [
        ["ID", *KINETICS],
        ["r1", "orderedBiUni", "x s", "a", None, None, None, "a", None, 1, 2],
        ["r2", "diffusion", *[None] * 9],
    ],
}


def contents(model, data):
    rows = data and data.rows.drop(columns="place").sort_values(["condition", "kind", "name"]).to_csv(
        index=False
    )
    return set(model.reactions), set(model.metabolites), rows


def test_a_workbook_gives_its_model_conditions_and_settings(spreadsheet):
    book = read_workbook(spreadsheet(BOOK))
    (model,) = book.structures
    first = model.reactions[0]
    assert (model.name, model.balanced, model.tense_activity, book.tolerance) == (
        "chain",
        ("a",),
        False,
        0.2,
    )
    assert model.metabolites[0].concentration == Quantity(1, 2)
    assert (first.flux, first.standard_gibbs) == (Quantity(1.8, 2.2, 2, 0.1), Quantity(-40, -30))
    assert [step.binds for step in first.mechanism if step.binds] == ["x", "s"]
    assert (first.inhibitors, first.subunits) == (("a",), 2)
    rows = book.data.rows[["condition", "kind", "name", "value", "sd"]].round(9).to_numpy().tolist()
    assert rows == [["up", "flux", "r1", 3, 0.2], ["up", "enzyme", "r1", 2, 0.1]]


def padded(cell):
    return f" {cell} " if isinstance(cell, str) else cell


RESAVED = {
    "rows reversed": lambda name, rows: [rows[0], *rows[:0:-1]] if name != "mets" else rows,
    "columns reversed": lambda name, rows: [row[::-1] for row in rows],
    "title and gap": lambda name, rows: [["From the thesis"], [], *rows],
    "padding": lambda name, rows: [list(map(padded, row)) for row in rows],
    "numbers as text": lambda name, rows: [
        [c if c is None else str(c).replace("0.", "0,") for c in row] for row in rows
    ],
    "upper case": lambda name, rows: (
        rows if name in ("mets", "rxns") else [[row[0].upper(), *row[1:]] for row in rows]
    ),
}


@pytest.mark.parametrize("change", RESAVED)
def test_labels_and_ids_count_and_positions_do_not(spreadsheet, change):
    sheets = {name.upper(): RESAVED[change](name, rows) for name, rows in reversed(BOOK.items())}
    assert contents(*load_inputs(spreadsheet(sheets, "resaved.xlsx"))) == contents(
        *load_inputs(spreadsheet(BOOK))
    )


def test_every_bad_cell_is_named_at_once(spreadsheet):
    sheets = copy.deepcopy(BOOK)
    sheets["general"][3][1] = None
    sheets["mets"][1][2] = "maybe"
    sheets["thermoRxns"][1][1] = "low"
    sheets["measRates"].append(["r3", 1, 0, 1, 0])
    sheets["kinetics1"][1][2] = "x a"
    sheets["kinetics1"][2][1] = "unheardOf"
    with pytest.raises(InputError) as caught:
        read_workbook(path := spreadsheet(sheets))
    cells = ["general B4", "mets C2", "thermoRxns B2", "measRates A3", "kinetics1 C2", "kinetics1 B3"]
    expected = {"{}: sheet {}, cell {}".format(path, *cell.split()) for cell in cells}
    assert {problem.place for problem in caught.value.problems} == expected


def test_a_pattern_beside_the_workbook_is_used(spreadsheet, saved):
    saved(
        "1 2 k01.*B\r\n2 1 k02\r\n2 3 k03.*A\r\n3 2 k04\r\n3 1 k05\r\n1 3 k06.*P", "patterns/orderedBiUni.txt"
    )
    steps = enzemble.read_model(spreadsheet(BOOK)).reactions[0].mechanism
    assert [(step.binds, step.releases) for step in steps] == [("s", None), ("x", None), (None, "a")]


steps = st.tuples(st.integers(1, 4), st.integers(1, 4), st.sampled_from(["", ".*A", ".*P1", "*I", ".*?"]))
lines = steps.map(lambda step: "{0} {1} k01{2}\n{1} {0} k02".format(*step)) | st.text(max_size=8)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(lines, max_size=6).map("\n".join))
def test_any_pattern_has_a_cycle_or_gets_our_own_error(text):
    with suppress(InputError):
        assert forward_cycles(parse_pattern(text, "pattern"))


RUNS = [
    *(
        f"grasp/workbooks/{name}"
        for name in ("adenine_cycle", "methionine_cycle", "methionine_cycle_fmincon", "toy_model")
    ),
    *(
        f"grasp/workbooks/toy_model1_{name}"
        for name in ("allosteric2", "coef", "freeExchange", "measuredMets")
    ),
    *(f"grasp/workbooks/toy_model1_{name}" for name in ("no_promiscuous2", "random2")),
    *(f"grasp/workbooks/tutorial_0{n}_adenine_cycle" for n in (1, 2)),
    *(f"grasp/workbooks/tutorial_0{n}_methionine_cycle" for n in (3, 4)),
    "grasp/workbooks/tutorial_05_large_scale",
    *(
        f"field/beta-carotene/b_car_rejection_model_{name}_D010"
        for name in ("simple", "regulated", "detailed")
    ),
    "field/grasp-workbooks/HMP2360_r0_t0",
]


@pytest.mark.parametrize("name", RUNS)
def test_a_real_workbook_is_feasible_and_converts_to_the_same_input(name, tmp_path):
    path, patterns = shared(f"{name}.xlsx"), shared("grasp/patterns")
    book = read_workbook(path, patterns)
    enzemble.convert(path, tmp_path, patterns=patterns)
    for model, file in zip(book.structures, ("model.toml", "model_2.toml"), strict=False):
        assert kinetic_problems(model) == []
        assert reference_space(model).direction.any()
        converted, data = load_inputs(tmp_path / file, book.data and tmp_path / "data.csv")
        assert converted == model
        assert contents(converted, data) == contents(model, book.data)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("grasp/workbooks/toy_model3_isoenzymes", ["kinetics1, cell C2"]),
        ("grasp/workbooks/toy_model4_inhibitors", ["kinetics1, cell B11"]),
        ("grasp/workbooks/toy_model5_debug", ["kinetics1, cell C25"]),
        (
            "field/grasp-workbooks/model_v2.3",
            ["kinetics1, cell C4", "kinetics1, cell C26", "kinetics1, cell D26"],
        ),
        (
            "field/grasp-workbooks/yeast",
            ["thermoMets, cell B2 to B106", "measRates, cell B2 to B83", "kinetics1, cell B12"],
        ),
    ],
)
def test_a_real_workbook_with_errors_names_their_cells(name, cells):
    with pytest.raises(InputError) as caught:
        read_workbook(shared(f"{name}.xlsx"), shared("grasp/patterns"))
    assert [problem.place.partition(": sheet ")[2] for problem in caught.value.problems] == cells


@pytest.mark.parametrize("name", ["toy_model", "toy_model1_random2", "methionine_cycle_fmincon"])
def test_ligands_are_those_that_grasp_assigned(name):
    oracle = json.loads(shared(f"grasp/oracles/{name}.json").read_text())
    model = enzemble.read_model(shared(f"grasp/workbooks/{name}.xlsx"))
    assert (list(model.reaction_index), list(model.balanced)) == (oracle["reactions"], oracle["balanced"])
    for reaction in filter(lambda item: item.has_states, model.reactions):
        steps = [
            step for item in model.reactions if item.enzyme == reaction.enzyme for step in item.mechanism
        ]
        ligands = {step.binds or step.releases for step in steps} - {None}
        assert ligands == set(oracle["mechanisms"][reaction.id]["letters"].values())
