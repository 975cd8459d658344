import math
from contextlib import suppress
from io import StringIO

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import enzemble
from enzemble import InputError
from enzemble.formats.conversion import long_table
from enzemble.formats.sheets import Sheet
from enzemble.formats.sources import load_table
from enzemble.formats.table import table_from_files
from enzemble.runs.output import csv_bytes

LONG = """condition,time,kind,name,value,sd
pulse,0,concentration,A,0.25,0.02
pulse,0,concentration,B,1.5,0.1
pulse,2.5,concentration,A,0.75,0.04
pulse,2.5,concentration,B,1250.5,0.2
"""
EXPECTED = [
    ("pulse", 0, "concentration", "A", 0.25, 0.02, False),
    ("pulse", 0, "concentration", "B", 1.5, 0.1, False),
    ("pulse", 2.5, "concentration", "A", 0.75, 0.04, False),
    ("pulse", 2.5, "concentration", "B", 1250.5, 0.2, False),
]


def records(data):
    rows = data.rows.drop(columns="place").round(9).astype(object)
    return sorted(map(tuple, rows.where(rows.notna(), None).to_numpy()), key=lambda row: str(row[:4]))


FORMS = {
    "long": LONG,
    "tabs": LONG.replace(",", "\t"),
    "decimal commas": LONG.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "windows": "\ufeff" + LONG.replace("\n", "\r\n"),
    "title and gaps": "Glucose pulse, March\n\n" + LONG.replace("\n", "\n,,,,,\n"),
    "case and padding": LONG.replace("condition", " Strain ").replace(",A,", ", a ,").replace("conc", "Conc"),
    "missing values": LONG + "pulse,5,concentration,A,NA,\npulse,5,concentration,B,n.d.,n.d.\n",
    "merged cells": LONG.replace("pulse,2.5", ",2.5"),
    "wide": "time,A,A sd,B_mean,B_sd\n0,0.25,0.02,1.5,0.1\n2.5,0.75,0.04,1250.5,0.2",
    "bare sd": "t,[A],sd,[B],sd\n0,0.25,0.02,1.5,0.1\n2.5,0.75,0.04,1250.5,0.2",
    "two headers": "time,A,,B,\n,mean,sd,mean,sd\n0,0.25,0.02,1.5,0.1\n2.5,0.75,0.04,1250.5,0.2",
    "plus or minus": "time,A,B\n0,0.25 ± 8%,1.5±0.1\n2.5,0.75 +/- 0.04,1250.5 ± 0.2",
    "other units": "Time (s),A (µM),A sd (µM),B,B sd\n0,250,20,1.5,0.1\n150,750,40,1250.5,0.2",
    "column per time": "name,0 min,0 min sd,2.5 min,sd\nA,0.25,0.02,0.75,0.04\nB,1.5,0.1,1250.5,0.2",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_clean_result(chain, saved, form):
    assert records(enzemble.read_table(saved(FORMS[form], "pulse.csv"), chain)) == EXPECTED


@pytest.mark.parametrize(
    ("heading", "minutes"),
    [("Time (s)", 2), ("time_s", 2), ("time/s", 2), ("t [h]", 7200), ("Hours", 7200), ("times", 120)],
)
def test_the_unit_in_a_time_heading_is_converted(chain, saved, heading, minutes):
    assert enzemble.read_table(saved(f"{heading},A\n0,1\n120,2"), chain).rows["time"].tolist() == [0, minutes]


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("Time in seconds\ntime,A\n120,2", "time", 2),
        ("name,time,time_unit,value\nA,120,s,1", "time", 2),
        ("Fluxes (uM/s)\ncondition,vOUT\nup,50", "value", 3),
        ("condition,name,value,sd (%)\nup,A,2,10", "sd", 0.2),
        ("time,A,A sd%\n0,2,10", "sd", 0.2),
        ("condition,name,ln fold change\nup,A,2", "value", math.e**2),
        ("ln ratios\nname,up\nA,2", "value", math.e**2),
        ("Cells in log phase\nname,LN\nA,2", "value", 2),
    ],
)
def test_units_and_scales_count_wherever_they_are_stated(chain, saved, text, column, expected):
    assert enzemble.read_table(saved(text), chain).rows[column].tolist() == pytest.approx([expected])


def test_the_model_may_first_appear_far_down_a_survey(chain, saved):
    text = "metabolite,reference,up\n" + "".join(f"other{i},1,2\n" for i in range(1_500)) + "A,3,4\n"
    assert enzemble.read_table(saved(text), chain).rows["value"].tolist() == [3, 4]


def test_spreadsheets_and_frames_give_the_clean_result(chain, spreadsheet):
    frame = pd.read_csv(StringIO(LONG))
    path = spreadsheet(
        {"notes": [["Made on Monday"]], "data": [["Title"], [], list(frame), *frame.to_numpy().tolist()]}
    )
    for data in (path, frame, frame.set_index(["condition", "time"])):
        assert records(enzemble.read_table(data, chain)) == EXPECTED


def test_replicates_stay_rows_and_their_mean_is_not_counted_again(chain, saved):
    data = enzemble.read_table(saved("time,A rep1,A rep2,A mean\n0,1,3,2\n5,2,6,4"), chain)
    assert data.rows["value"].tolist() == [1, 3, 2, 6]


def test_log2_ratios_become_multiples_of_the_named_reference(chain, saved):
    text = "log2 protein levels; reference = WT\nname,WT,mutant,mutant sd\nvIN,1,3,0.5\nvMID,0,-1,\n"
    assert records(enzemble.read_table(saved(text), chain))[:2] == [
        ("mutant", None, "enzyme", "vIN", 4, round(4 * 0.5 * math.log(2), 9), True),
        ("mutant", None, "enzyme", "vMID", 0.5, None, True),
    ]


def test_arguments_say_what_the_table_does_not(chain, saved):
    data = enzemble.read_table(
        saved("name,WT,up\nvIN,0,1\nvMID,1,3"), chain, kind="flux", scale="log2", reference="wt"
    )
    assert [row[2:5] for row in records(data)[2:]] == [("flux", "vIN", 2), ("flux", "vMID", 4)]


def test_several_files_make_one_table(chain, saved):
    paths = [
        saved("name,reference,up\nvIN,2000,4000", "proteins.csv"),
        saved("name,up\nvOUT,1.5", "fluxes.csv"),
    ]
    assert [(row[0], row[2], row[4], row[6]) for row in records(load_table(paths, chain))] == [
        ("reference", "enzyme", 2000, False),
        ("up", "enzyme", 4000, False),
        ("up", "flux", 1.5, False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('time,A\n0,"1,500"\n1,2', "row 2, column 2: '1,500' could be 1.5 or 1500"),
        ("condition,name,value\nup,A,0,5\nup,B,1,5", "row 2: the row has more cells than the header"),
        ("time,A\n0,BDL\n1,2", "a limit, not a value"),
        ("time,A\n0,1e999\n1,2", "not finite"),
        ("time,A,A sd\n0,1,-1", "the sd is -1"),
        ("time,A\n0,1\n#DIV/0!,2", "'#DIV/0!' is a spreadsheet's error"),
        ("condition,name,value\nup,vIN,2", "could be flux or enzyme"),
        ("condition,kind,name,value\nup,flux,A,2", "Change the kind to concentration"),
        ("condition,kind,name,value\nup,flux,vMDI,2", "Write 'vMID'"),
        ("conditon,kind,name,value\nup,flux,vIN,2", "Write 'condition'"),
        ("condition,kind,name,value\nup,enzyme,vIN,-0.5", "log2"),
        ("enzyme,WT,up\nvIN,2000,4000\nvMID,900,700", "look like amounts"),
        ("time,A (mM/h)\n0,1\n1,2", "not a unit for the kind concentration"),
        ("time (cycles),A\n0,1\n1,2", "not a unit of time"),
        ("x,A\n0,1\n1,2", "could hold times or conditions"),
        ("name,,5,10\nA,1,2,3\nB,1,2,3", "a column has no heading"),
        ("condition,name,log value\nup,A,0.5", "base of the logarithms"),
        ("A,1\nB,2", "no header"),
        ("", "no table of measurements"),
    ],
)
def test_a_doubtful_table_gets_a_message_and_no_guess(chain, saved, text, message):
    with pytest.raises(InputError, match=message):
        enzemble.read_table(saved(text), chain)


def test_all_bad_rows_are_reported_at_once(chain, saved):
    path = saved(
        "condition,kind,name,value\nup,flux,vIN,abc\nup,flux,vIN,1\nup,speed,vIN,1\nup,flux,nothing,1"
    )
    with pytest.raises(InputError) as caught:
        enzemble.read_table(path, chain)
    assert [problem.place for problem in caught.value.problems] == [
        f"{path}: row {n}" for n in ("2, column 4", 4, 5)
    ]


@pytest.mark.parametrize("name", ["<script>", "=1+1", "a/b", "../x", "@x", "'=x", "NA", 'a,"b'])
def test_hostile_names_stay_text_in_our_tables_and_read_back(saved, name):
    model = enzemble.build_model(reactions={name: "A -> B"})
    frame = pd.DataFrame({"condition": ["c", "c"], "kind": "flux", "name": name, "value": [1.5, 2.5]})
    written = csv_bytes(frame)
    assert b",=" not in written and b",@" not in written
    data = enzemble.read_table(saved(written), model)
    assert data.rows["name"].tolist() == [name, name]
    assert records(enzemble.read_table(saved(csv_bytes(long_table(data))), model)) == records(data)


WORDS = ["", "", "condition", "time", "name", "value", "sd", "kind", "flux", "A", "B", "vIN", "A sd", "log2"]
cells = st.sampled_from([*WORDS, "reference", "1,5", "5 min", "NA", "#", "±", "%", 0.0, 1.0, -2.0, 1e308])
headers = st.sampled_from(
    [[], ["time", "A"], ["name", "value"], ["condition", "kind", "name", "value", "sd"]]
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(headers, st.lists(st.lists(cells, max_size=5), max_size=5))
def test_any_grid_is_read_or_gets_our_own_error(chain, header, rows):
    with suppress(InputError):
        data = table_from_files([[Sheet("data", None, lambda: ([header, *rows], []))]], chain)
        assert data.rows["value"].map(math.isfinite).all()
