"""Tables of cells, cultures and assays, and the optional columns."""

from io import StringIO
from math import inf

import pandas as pd
import pytest

import enzemble
from cell_models import GROWING, model
from enzemble import InputError
from enzemble.model.measurements import COLUMNS
from enzemble.report.reading import reading_text
from enzemble.runs.output import csv_bytes
from shared_data import shared

CELL = model(GROWING)
PER_LITRE = model(GROWING.replace(', flux = "mmol/gDW/h"', ""))
ASSAY = model("""
[metabolites]
I = { concentration = 0, balanced = false }
[parameters]
kcat = { low = 0.1, high = 100, unit = "1/h" }
Km = [0.01, 10]
n = 1
[observables]
total = "S + P"
signal = "3 * P - 1"
[reactions]
use = { equation = "S -> P", rate = "kcat * S^n / (Km * (1 + I) + S)" }
""")
LONG = "condition,time,kind,name,value,unit|"


def read(text, pathway):
    return enzemble.read_table(pd.read_csv(StringIO(text.replace("|", "\n"))), pathway)


READ = [
    (CELL, "time,glc,X|0,10,0.1", {"kind": ["concentration", "biomass"], "name": ["glc", "biomass"]}),
    (CELL, "time,Biomass (mg/L),CDW (gDW/L)|0,50,|1,,2", {"kind": ["biomass"] * 2, "value": [0.05, 2]}),
    (
        CELL,
        "condition,biomass_0 (g/L),dilution_rate (1/min),feed_glc (M)|a,1,0.01,0.02",
        {"value": [1, 0.6, 20]},
    ),
    (CELL, "condition,biomass_0,feed_rate|a,1,0.1", {"kind": ["initial", "parameter"]}),
    (CELL, "condition,pfkA,mu (1/min)|a,0,0.01", {"name": ["pfkA", "growth"], "value": [0, 0.6]}),
    (CELL, LONG + "a,,flux,uptake,1,µmol/gDW/s|a,,flux,growth,0.5,mmol/gDW/h", {"value": [3.6, 0.5]}),
    (CELL, "condition,g6p (µmol/gDW)|a,3", {"value": [1.5]}),  # in 2 mL/gDW
    (PER_LITRE, LONG + "a,,flux,uptake,8,mmol/gDW/h", {"value": [4000]}),
    (CELL, LONG + "a,-inf,enzyme,uptake,2,|a,inf,flux,uptake,2,", {"time": [-inf, None]}),
    (ASSAY, "time,total (µM),signal (a.u.),kcat (1/min)|0,500,-1,2", {"value": [0.5, -1, 120]}),
    (ASSAY, "time,signal,parameter n|0,1,2", {"kind": ["observable", "parameter"]}),
    (
        ASSAY,
        "S,I,rep,v|1,0,1,5|1,0,2,6|2,3,1,7",
        {
            "condition": ["S = 1, I = 0"] * 6 + ["S = 2, I = 3"] * 3,
            "kind": ["initial", "concentration", "flux"] * 3,
            "time": [0] * 9,
        },
    ),
    (CELL, "glc,flux uptake|1,5|2,6", {"condition": ["glc = 1"] * 2 + ["glc = 2"] * 2, "time": [None] * 4}),
    (ASSAY, "condition,S,v|a,1,5|a,2,6", {"condition": ["a, S = 1"] * 2 + ["a, S = 2"] * 2, "time": [0] * 4}),
    (ASSAY, "condition,S_0,P|a,1,1", {"condition": ["a", "a"], "time": [None] * 2}),
    (CELL, "time,enzyme uptake,X （g/L）|0,<0.1,2", {"censored": [-1, 0]}),
    (CELL, "time,g6p (µM)|0,<50|1,≥ 2000|2,7", {"value": [0.05, 2, 0.007], "censored": [-1, 1, 0]}),
    (CELL, "condition,sample,g6p|a,1,1|a,1,2|a,x,3|a,,4", {"sample": ["1", "1", "x", ""]}),
    (
        CELL,
        "condition,name,value,sd,unit,kind|a,overflow,40,2,% of Uptake,flux|a,uptake,8,1,mmol/gDW/h,flux",
        {"value": [0.4, 8], "sd": [0.02, 1], "per": ["uptake", ""], "relative": [False] * 2},
    ),
    (CELL, "name,flux (% of uptake)|uptake,100|overflow,40", {"per": ["uptake"]}),
]


@pytest.mark.parametrize(("pathway", "text", "expected"), READ, ids=[case[1] for case in READ])
def test_it_is_read_and_reads_back(pathway, text, expected, tmp_path):
    rows = read(text, pathway).rows
    for column, values in expected.items():
        assert rows[column].astype(object).where(rows[column].notna(), None).tolist() == pytest.approx(values)
    assert set(rows) == {*COLUMNS, *expected}
    (stored := tmp_path / "measurements.csv").write_bytes(csv_bytes(rows))
    again = enzemble.read_table(stored, pathway).rows
    pd.testing.assert_frame_equal(again.drop(columns="place"), rows.drop(columns="place"))


@pytest.mark.parametrize(
    ("pathway", "text", "message"),
    [
        (CELL, "time,X (OD600)|0,1", "not a unit for the kind biomass"),
        (CELL, "time,glc (mmol/gDW)|0,1", "not a unit"),
        (CELL, LONG + "a,,flux,uptake,8,mM/h", "not a unit"),  # of the medium, or of the cells?
        (CELL, "condition,pfkA,g6p|a,<0.1,1", "cannot be a limit"),
        (CELL, "condition,dilution_rate,g6p|a,-0.1,1", "is negative"),
        (CELL, LONG + "a,-inf,flux,uptake,2,", "only inputs have the time -inf"),
        (CELL, LONG + "a,,flux,overflow,2,% of total", "no reaction 'total'"),
        (CELL, LONG + "a,,concentration,g6p,2,% of uptake", "only a flux"),
        (CELL, LONG + "a,,flux,uptake,90,% of uptake", "not 100% of itself"),
        (CELL, "condition,name,value,censored|a,g6p,1,yes", "not -1, 0 or 1"),
        (CELL, "g6p,pyr|1,2|2,3", "could be times, conditions or replicates"),
        (ASSAY, "time,P,S 0 (µM)|0,1,2", "not understood"),
        (ASSAY, "time,signal (µM)|0,1", "not a unit"),
        (ASSAY, "time,S,S sd,n|0,1,0.1,3", "the parameter, or a statistic"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_it_is_refused(pathway, text, message):
    with pytest.raises(InputError, match=message):
        read(text, pathway)


def test_optional_columns_survive_joining_and_storing(tmp_path):
    tables = [
        pd.DataFrame({"condition": "a", "sample": "s", "glc": 5, "g6p": ["<0.5"]}),
        pd.DataFrame({"condition": "b", "glc": 9, "flux overflow (% of uptake)": [10]}),
    ]
    run = enzemble.check(CELL, tables)
    run.save(tmp_path / "run")
    rows = enzemble.load(tmp_path / "run").data.rows
    assert rows[["sample", "censored", "per"]].to_numpy().tolist() == [
        ["s", 0, ""],
        ["s", -1, ""],
        ["", 0, ""],
        ["", 0, "uptake"],
    ]
    text = reading_text(CELL, run.data)
    assert "mM, at most" in text and "x uptake" in text and "2 rows are of 1 sample" in text


def test_excels_hint_at_the_separator_names_no_condition(saved):
    rows = enzemble.read_table(saved("sep=;\ntime;S\n0;1,5\n"), ASSAY).rows
    assert rows[["condition", "value"]].to_numpy().tolist() == [["data", 1.5]] and "row 3" in rows["place"][0]


def test_real_assays_and_cultures_as_they_are():
    rates = enzemble.read_table(shared("assays/puromycin.csv"), ASSAY).rows
    assert rates["condition"].nunique() == 6 and rates["value"][rates["kind"] == "flux"].sum() == 1699
    laccase = model(
        'units = { concentration = "uM", time = "s" }\n[reactions]\nv = { equation = "abts ->", rate = "abts" }'
    )
    curves = enzemble.read_table(shared("assays/laccase.tsv"), laccase).rows
    assert curves["condition"].nunique() == 24 and curves["time"][1] == 87
    culture = enzemble.read_table(shared("cultures/data_10mM.txt"), CELL).rows
    assert culture[["name", "value"]].head(3).round(3).to_numpy().tolist() == [
        ["ace", 8.885],
        ["biomass", 0.079],
        ["glc", 13.806],
    ]
