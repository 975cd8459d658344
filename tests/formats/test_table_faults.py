"""Tables as labs save them give the right numbers, or a message with the cell and the doubt."""

import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook

import enzemble
from enzemble import InputError, Quantity
from enzemble.runs.output import csv_bytes

FAULTS = Path(__file__).parents[1] / "faults/tables"


def faulty(name):
    return enzemble.read_table(FAULTS / name, (FAULTS / name).with_name("model.toml"))


def check(data, **expected):
    for column, values in expected.items():
        found = data.rows[column].astype(object).where(data.rows[column].notna(), None).tolist()
        is_number = column in ("time", "value", "sd")
        assert found == [pytest.approx(x, rel=1e-4) if is_number and x else x for x in values], column


RIGHT = {
    "below-detection/data.csv": {"value": [0.1, 0.05], "censored": [0, -1]},
    "percent-cells/pct.xlsx": {"value": [0.004, 120], "sd": [0.00032, 9.6]},
    "percent-cells/pctcsv.csv": {"value": [0.004, 120], "sd": [0.00032, 9.6]},
    "percent-cells/pctsd.xlsx": {"sd": [0.02, 0.032]},
    "percent-cells/pctwt.xlsx": {"value": [1.5, 1.2], "relative": [True, True]},
    "units-ignored/ft1.csv": {"value": [1.25]},
    "units-ignored/ft4.csv": {"value": [1250 / 60]},
    "units-ignored/t2.csv": {"value": [0.25]},
    "units-ignored/t3.csv": {"value": [0.25]},
    "units-ignored/t9.csv": {"value": [2.5e-7]},
    "units-ignored/ttime.csv": {"time": [1]},
    "units-ignored/ttime2.csv": {"time": [1]},
    "left-out/nmol.csv": {"value": [0.25]},
    "left-out/sem.csv": {"value": [0.42], "sd": [0.02]},
    "units-invented/MM.csv": {"value": [250]},
    "units-invented/pulse (MM).csv": {"value": [250]},
    "condition-names/carbon3.csv": {"condition": ["galactose", "succinate"] * 2},
    "summary-rows/meanrow2.csv": {"value": [0.3, 0.32]},
    "summary-rows/meanrow3.csv": {"value": [0.3, 0.32], "time": [5, 5]},
    "merged-cells/merged.xlsx": {"value": [0.25, 0.5, 0.4, 0.6], "sd": [0.01, 0.02] * 2},
    "merged-cells/merged4.xlsx": {
        "value": [base + i / 1000 for base in (0.25, 0.5, 0.4, 0.6) for i in range(3)],
        "time": [0] * 6 + [1] * 6,
    },
    "merged-cells/merged5.xlsx": {"value": [0.25, 0.251, 0.252, 0.4, 0.401, 0.402]},
    "merged-cells/merged7.xlsx": {"value": [0.3, 0.6]},
    "merged-cells/merged8.xlsx": {"relative": [True, True]},
    "merged-cells/mergedtime.xlsx": {"time": [0] * 4 + [5] * 4, "condition": ["x"] * 8},
    "refused/cp1252.csv": {"value": [0.25, 0.4]},
    "refused/utf16.csv": {"value": [0.25, 0.4]},
    "refused/deg.csv": {"value": [0.25, 0.4]},
    "refused/hms.csv": {"time": [0, 1.5, 60]},
    "refused/hmsrow.csv": {"time": [0, 1.5, 5] * 2},
    "refused/hmsx.xlsx": {"time": [0, 1.5]},
    "cycle-number-as-time/data.csv": {"time": list(range(0, 40, 5))},
    "flux-bounds/data.csv": {"condition": ["up"] * 3, "sd": [None, 0.08 / 3.92, 1.6 / 3.92]},
}
REFUSED = {
    "units-ignored/ft3.csv": "'mmol/gDW/h' is not a unit",
    "units-ignored/t4.csv": "'µmol/gDW' is not a unit",
    "condition-names/carbon.csv": "row 1, column 1: both this column and the headings",
    "thousands/thouDE.csv": "row 4, column 2: '1.250' could be 1.25 or 1250",
    "refused/errx.xlsx": "cell B3: '#DIV/0!'",
    "refused/datelong.csv": "'2-Sep' is a date.*SEPT2",
    "refused/datewide.csv": "column 2: '2-Sep' is a date.*SEPT2",
    "wide-logfc/data.csv": "base of the logarithms",
    "export-columns-as-conditions/data.csv": "column 2: 'medMz' could be a condition",
    "percent-of-uptake/data.csv": "row 3: % could be of the reference's flux, or of another flux",
    "left-out/nd.csv": "row 2, column 2: 'n.d.' could mean that there is no SEPT2",
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_known_fault_gives_its_right_value(name):
    check(faulty(name), **RIGHT[name])


@pytest.mark.parametrize("name", REFUSED)
def test_a_known_fault_is_refused_with_its_cell(name):
    with pytest.raises(InputError, match=REFUSED[name]):
        faulty(name)


def test_conditions_may_be_named_like_enzymes():
    data = enzemble.read_table(FAULTS / "condition-names/ko2.csv", FAULTS / "condition-names/ko.toml")
    check(data, condition=["reference", "SEPT2", "MARCH1"] * 2, value=[0.25, 0.9, 0.1, 0.5, 0.1, 0.2])


@pytest.mark.parametrize(("name", "fault"), [("sd_div0", "'#DIV/0!'"), ("sd_formulas", "the formula has no")])
def test_errors_and_formulas_without_results_are_named(name, fault):
    model = Path(enzemble.__file__).with_name("examples") / "methionine/model.toml"
    with pytest.raises(InputError, match=f"cell E3: {fault}"):
        enzemble.read_table(FAULTS / f"formulas/{name}.xlsx", model)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("range", Quantity(0.1, 0.5)),
        ("title", Quantity(mean=0.5, sd=0.05)),
        ("pct", Quantity(mean=0.5, sd=0.05)),
        ("kcal", Quantity(mean=-12.552, sd=2.092)),
        ("joule", Quantity(mean=-3, sd=0.5)),
    ],
)
def test_constants_and_energies_keep_their_units(name, expected):
    model, table = FAULTS / "constants-units/model.toml", FAULTS / f"constants-units/{name}.csv"
    if name in ("kcal", "joule"):
        assert enzemble.with_gibbs(model, table).reactions[0].standard_gibbs == expected
    else:
        assert enzemble.with_constants(model, table).reactions[0].constants[0].value == expected


# Rows are set apart by |. The model is in mM and min.
READ = {
    "time,A_uM|0,250": {"value": [0.25]},
    "time,A in nmol/mL|0,250": {"value": [0.25]},
    "time,A / µM|0,250": {"value": [0.25]},
    "time,[A] (umol/l)|0,250": {"value": [0.25]},
    'time,"A (µM, mean)",A (sd)|0,250,10': {"value": [0.25], "sd": [0.01]},
    "time,A (mM),A sd (µM)|0,2,100": {"sd": [0.1]},
    "time,A|s,µM|60,250": {"time": [1], "value": [0.25]},
    "time,A|0,250 µM|1,0.3 mM": {"value": [0.25, 0.3]},
    "time (days),A|1,2": {"time": [1440]},
    "time (mm:ss),A|01:30,2": {"time": [1.5]},
    "time (h:mm),A|1:30,2": {"time": [90]},
    "time,A|0,250||All values in µM": {"value": [0.25]},
    "# units: µM|time,A|0,250": {"value": [0.25]},
    "Operator,Ann|Units,µM|Enzyme,vIN||time,A|0,250": {"value": [0.25]},
    "Pulse of 20 mM glucose at 30 °C|time,A|0,250": {"value": [250]},
    "Time relative to the pulse|time,A|0,250": {"value": [250], "relative": [False]},
    "Concentrations in µM; fluxes in mM/h|condition,A,flux vOUT|x,250,60": {"value": [0.25, 1]},
    "Concentrations (µM)|condition,A,enzyme vIN|x,250,2": {"value": [0.25, 2]},
    "Concentrations (% of WT)|name,ko|A,150": {"value": [1.5], "relative": [True]},
    "name,up log2FC,down log2FC|A,1,-1": {"value": [2, 0.5], "condition": ["up", "down"]},
    "name,FC up|A,3": {"value": [3], "relative": [True], "condition": ["up"]},
    "name,log2(ko/WT)|A,1": {"value": [2], "condition": ["ko"]},
    "name,ko vs WT|A,3": {"relative": [True], "condition": ["ko"]},
    "name,log2FC,pvalue,baseMean|A,1,0.01,300": {"value": [2]},
    "condition,log2(A)|x,1": {"value": [2]},
    "condition,name,value,fold change|x,A,0.5,2": {"value": [0.5], "relative": [False]},
    "condition,name,mean,sd,n|x,A,1,0.3,9": {"sd": [0.1]},
    "condition,N,A,sd,B,sd|x,4,1,0.2,2,0.4": {"sd": [0.1, 0.2]},
    "condition,A (mean ± SD),n|x,1 ± 0.2,4": {"sd": [0.1]},
    "condition,A,A CV (%)|x,2,10": {"sd": [0.2]},
    "condition,name,value,LB95,UB95|x,A,1,0.804,1.196": {"sd": [0.1]},
    "condition,name,lower,upper|x,A,0.804,1.196": {"value": [1], "sd": [0.1]},
    "condition,A,A low,A high|x,1,0.804,1.196": {"sd": [0.1]},
    "name,M9,LB|A,1,2": {"condition": ["M9", "LB"]},
    "name,control,treatment|A,1,2": {"condition": ["control", "treatment"]},
    "name,glc low,glc high,high salt,20 mM|A,1,2,3,4": {"value": [1, 2, 3, 4]},
    "condition,A|YPD,1|SD,2": {"condition": ["YPD", "SD"]},
    "condition,A|a,1|b,3|Mean,2|SD,1.4": {"value": [1, 3]},
    "condition,A|a,1|a,3|a mean,2|a sd,1.4": {"value": [1, 3]},
    "condition,sample,A|a,s1,1|a,s2,3|,Average,2|,St. dev.,1.4": {"value": [1, 3]},
    "condition,statistic,A|a,mean,2|a,sd,0.2|a,n,4": {"value": [2], "sd": [0.1]},
    "name,x,y|A (µM),250,500|A sd (µM),10,20": {"value": [0.25, 0.5], "sd": [0.01, 0.02]},
    "name,rep1,rep2,mean,sem|A,1,3,2,1": {"value": [1, 3], "sd": [None, None]},
    ",WT,,ko,|name,1,2,1,2|A,1,2,3,4": {"condition": ["WT", "WT", "ko", "ko"]},
    "strain,WT,WT,ko,ko|time (s),0,60,0,60|A,1,2,3,4": {
        "condition": ["WT", "WT", "ko", "ko"],
        "time": [0, 1] * 2,
    },
    ",WT,,ko,|time,A,B,A,B|0,1,2,3,4": {"condition": ["WT", "WT", "ko", "ko"], "name": ["A", "B"] * 2},
    ",WT,,mutant,|time,A,B,A,B|0,1,2,3,4": {"condition": ["WT", "WT", "mutant", "mutant"]},
    "Metabolite (µM),WT|A,250": {"value": [0.25]},
    "log2FC,ko|A,1": {"value": [2]},
    "Description,Protein,ko rep1,ko rep2|a kinase,vIN,1,3": {"value": [1, 3], "condition": ["ko", "ko"]},
    "condition,name,mean,SD,replicates|a,A,1,0.3,9": {"sd": [0.1]},
    "condition,A|x\0,1|x,2|ｘ,3": {"condition": ["x"] * 3},
    "Time course, D = 0.1/h, in S medium|time,A|60,1": {"time": [60], "value": [1]},
    "Seconds after the pulse|time,A|60,1": {"time": [1]},
    "Mean ± SD, n = 4|time,A|0,1 ± 0.2": {"sd": [0.1]},
    "Mean ± SEM, n = 4|time,A|0,1 ± 0.2": {"sd": [0.2]},
    "name,up,±|A,1,0.2": {"sd": [0.2]},
    "condition,A|a,1|a,3|Mean (n=2),2|Overall mean,2": {"value": [1, 3]},
    "condition,A|a mean,2|a sd,0.5": {"condition": ["a"], "sd": [0.5]},
    "condition,name,value,unit|x,A,250,nm": {"value": [0.00025]},
    "time,A,A,A.1|0,1,2,3": {"value": [1, 2, 3]},
    "time,A,X,X sd,Y,sd|0,1,2,3,4,5": {"value": [1], "sd": [None]},
    "condition,A|more\u00a0A,1|more A,2|more  A,3": {"condition": ["more A"] * 3},
    "condition,well,A,notes|x,A1,1,|x,A2,2,cloudy": {"value": [1, 2]},
    "time,A|0,1.250|1,2.400": {"value": [1.25, 2.4]},
}
ASKED = {
    "time,A (mg/L)|0,250": "'mg/L' is not a unit",
    "time,A (MM)|0,250": "'MM' is not a unit",
    "time,A (9**9**9**9)|0,250": "is not a unit",
    "time,A (µmol/ML)|0,250": "is not a unit",
    "time,A (%)|0,25": "% could be",
    "time,A,A sd (µM)|0,250,10": "is not the unit of the value",
    "time,log2 A (µM)|0,2": "both log2 and in",
    "time,A,A rel sd|0,2,0.1": "could be a share",
    "time,A,A CV|0,2,0.1": "could be a share",
    "time,A,A 95% CI|0,2,0.1": "'A 95% CI' is not understood",
    "time,A,dilution|0,2,10": "'dilution' is not understood",
    "time,A_0,A_5|0,2,10": "'A_5' is not understood",
    "Glucose added (µM)|time,A|0,250": "row 1: .* may be about",
    "Concentrations (x1000)|time,A|0,250": "row 1: .* may be about",
    "Concentrations in µmol/g DW|time,A|0,250": "row 1: .* may be about",
    "Errors in %|time,A,sd|0,250,5": "row 1: .* may be about",
    "Mean ± 95% CI|time,A|0,250 ± 5": "row 1: .* may be about",
    "log2 protein levels|name,x|vIN,1|A,2": "may hold for concentration too",
    "condition,name,value,|x,A,250,µM": "may change what the numbers mean",
    "condition,name,value,unit|x,A,250,µM|x,B,600,": "row 3: the empty unit",
    "condition,name,value (mM),unit|x,A,250,µM": "given as both",
    "condition,name,value,low,high|x,A,1,2,3": "no interval around",
    "condition,name,value,min,max|x,A,1,0.5,3": "'min' is not understood",
    "condition,name,Result|x,A,1": "could be values",
    "condition,A,n|x,1 ± 0.2,4": "could be an sd or a standard error",
    "condition,time,A|x,0,1|,,2": "the empty time",
    "condition,enzyme vIN|x,-": "could mean that there is no vIN",
    "condition,A|#REF!,1": "spreadsheet's error",
    "time,A|00:30,1": "could be h:mm or mm:ss",
    "time,A|09:00:00,1|09:30:00,2": "those of the day",
    "time\tA|0\t950|1\t1.250": "could be 1.25 or 1250",
    "strain,medium,A|x,glucose,1|x,acetate,2": "rows differ only in 'medium'",
    "strain,dose,A|x,1,1|x,5,2": "rows differ only in 'dose'",
    "sample,time,A|WT,0,1|ko,0,2": "rows differ only in 'sample'",
    "name,1,2,3|A,1,2,3": "could be times, conditions or replicates",
    "Cycle,1,2,4|A,1,2,3": "could be times, conditions or replicates",
    "name,low,high|A,1,2": "a bound or a condition",
    "name,WT,ko,mean|A,1,3,2": "could be a condition",
    "name,up FC,up p-value|A,1,0.02": "'up p-value' is not understood",
    "name,up (x1000)|A,2": "is not understood",
    "Peak areas|name,ko|A,2": "may be about",
    "Fluxes per gram of cells|time,vOUT|0,2": "may be about",
    "Concentrations (mm)|time,A|0,2": "may be about",
    "name,up,up min,up max|A,2,1,3": "'up max' is not understood",
    "condition,rep,A|a,1,1|a,2,3|a,Mittelwert,2": "a replicate or a summary",
    "name,WT,WT var|A,1,3": "'WT var' is not understood",
    "name,RT [min],WT|A,1,3": "could be a condition",
    "name,WT,ko|A,1,2||name,x,y|B,3,4": "second header",
    "time,A|0,1|Concentrations in µM|0,250": "text stands among the rows",
    "WT|time,A|0,1|ko|time,A|0,2": "text stands among the rows",
}


@pytest.mark.parametrize("text", READ)
def test_what_is_unambiguous_is_read(chain, saved, text):
    check(enzemble.read_table(saved(text.replace("|", "\n")), chain), **READ[text])


@pytest.mark.parametrize("text", ASKED)
def test_what_has_two_readings_is_refused(chain, saved, text):
    with pytest.raises(InputError, match=ASKED[text]):
        enzemble.read_table(saved(text.replace("|", "\n")), chain)


def test_what_is_left_out_is_named(chain, saved):
    text = "time,rep,A,OD,A mean|0,1,1,0.2,1|0,2,NA,0.3,1|0,mean,1,,|5,1,1,1,1|# 9,1,1,1,1"
    notices = " ".join(enzemble.read_table(saved(text.replace("|", "\n")), chain).notices)
    for words in ("left out: row 3, column 3", "summary rows are left out: 4", "left out: 6", "OD, A mean"):
        assert words in notices


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("text", "value"), [("t,A µM\n0,1", 0.001), ("°\nt,A\n0,1", 1), ("t,A\n0,1±1", 1)])
def test_tiny_files_in_each_encoding(chain, saved, encoding, text, value):
    check(enzemble.read_table(saved(text.encode(encoding)), chain), value=[value])


def test_the_stored_measurements_read_back(chain, saved):
    rows = [
        "condition,time,kind,name,value,sd,scale",
        "reference,,enzyme,vIN,2.5,0,",
        "m,,enzyme,vIN,5,,",
        "SD,,flux,vOUT,1.125,0.1,relative",
        "#1,,enzyme,vMID,950,,relative",
        "-N,0.125,concentration,A,1e-7,,",
    ]
    data = enzemble.read_table(saved("\n".join(rows)), chain)
    data.rows.loc[1, "condition"] = "Mean"
    again = enzemble.read_table(saved(csv_bytes(data.rows), "measurements.csv"), chain)
    assert again.rows.drop(columns="place").equals(data.rows.drop(columns="place"))


def test_a_spreadsheet_cell_is_what_its_user_sees(chain, tmp_path):
    book = Workbook()
    for row in (["time", "A", "sd"], [timedelta(hours=30), 250, 0.125], [timedelta(0), 1.125, None]):
        book.active.append(row)
    book.active["B2"].number_format = book.active["B3"].number_format = '0.0 "µM"'
    book.active["C2"].number_format = "0.0%"
    book.create_sheet("raw")["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    data = enzemble.read_table(tmp_path / "a.xlsx", chain)
    check(data, time=[1800, 0], value=[0.25, 0.001125], sd=[0.03125, None])
    assert "sheet raw: left out" in " ".join(data.notices)


def test_a_gene_that_became_a_date_cell_is_named(spreadsheet):
    path = spreadsheet({"data": [["protein", "up"], [date(2024, 9, 2), 2], ["MARCH1", 3]]})
    with pytest.raises(InputError, match="is a date.*SEPT2"):
        enzemble.read_table(path, FAULTS / "refused/model.toml")


def test_percentages_and_merges_in_xls(chain, tmp_path):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([["name", "value", "unit", "sd"], ["A", 300], ["B", 600]]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    sheet.write_merge(1, 2, 2, 2, "µM")
    sheet.write(1, 3, 0.08, xlwt.easyxf(num_format_str="0%"))
    book.save(tmp_path / "a.xls")
    check(enzemble.read_table(tmp_path / "a.xls", chain), value=[0.3, 0.6], sd=[0.024, None])
    sheet.row(1).hidden = True
    sheet.write(3, 0, "A")
    sheet.write(3, 1, 5, xlwt.easyxf("font: struck_out on"))
    book.save(tmp_path / "a.xls")
    with pytest.raises(InputError, match="(?s)cell B2: the cell is hidden.*cell B4: the cell is hidden"):
        enzemble.read_table(tmp_path / "a.xls", chain)


def ods(saved, last, old="", new=""):
    from zipfile import ZipFile

    def cell(value, keys=""):
        kind = "string" if isinstance(value, str) else "float"
        typed = f'office:value-type="{kind}"' + (f' office:value="{value}"' if kind == "float" else "")
        return f"<table:table-cell {typed} {keys}><text:p>{value}</text:p></table:table-cell>"

    rows = [
        "".join(map(cell, ["name", "value", "unit", "sd"])),
        cell("A") + cell(300) + cell("µM", 'table:number-rows-spanned="2"'),
        cell("B") + cell(600) + "<table:covered-table-cell/>" + last,
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(path := saved("", "a.ods"), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="data">{body}</table:table>'.replace(old, new, 1)
        )
    return path


@pytest.mark.parametrize(
    ("old", "new", "cell"),
    [
        ("row><table:table-row>", 'row><table:table-row table:visibility="filter">', "B2"),
        ('"data">', '"data"><table:table-column/><table:table-column table:visibility="collapse"/>', "B2"),
        (
            "<table:table ",
            '<style:style style:name="ce1"><style:text-properties style:text-line-through-style="solid"/>'
            "</style:style><table:table ",
            "D3",
        ),
    ],
)
def test_hidden_and_struck_cells_in_ods(old, new, cell, chain, saved):
    last = '<table:table-cell table:style-name="ce1" office:value-type="float" office:value="8"/>'
    with pytest.raises(InputError, match=f"cell {cell}: the cell is hidden or struck out"):
        enzemble.read_table(ods(saved, last, old, new), chain)


def test_percentages_merges_errors_and_formulas_in_ods(chain, saved):
    share = '<table:table-cell office:value-type="percentage" office:value="0.08"/>'
    check(enzemble.read_table(ods(saved, share), chain), value=[0.3, 0.6], sd=[None, 0.048])
    error = 'office:value-type="string" office:string-value="" calcext:value-type="error"'
    for keys, fault in ((error, "spreadsheet's error"), ("", "no stored result")):
        with pytest.raises(InputError, match=f"cell D3: .*{fault}"):
            enzemble.read_table(ods(saved, f'<table:table-cell table:formula="of:=1/0" {keys}/>'), chain)


def test_constants_and_energies_may_come_in_several_tables(chain, saved):
    wide = saved("enzyme,reaction,kcat (1/s),sd\nx,vIN,2,0.5", "a.csv")
    long = saved("reaction,constant,value,unit\nvMID,Km (A),250 ± 10,nmol/mL", "b.csv")
    first, second, _ = enzemble.with_constants(chain, [wide, long]).reactions
    assert first.constants[0].value == Quantity(mean=120, sd=30)
    assert second.constants[0].value == Quantity(mean=0.25, sd=0.01)
    tables = [saved("rxn,dG,min,max\nvIN,,-9,-3", "c.csv"), saved(",ΔG°\nvMID,-2", "d.csv")]
    first, second, _ = enzemble.with_gibbs(chain, tables).reactions
    assert (first.gibbs, second.standard_gibbs) == (Quantity(-9, -3), Quantity.exactly(-2))


@pytest.mark.parametrize(
    "text",
    ["log10 values|reaction,constant,value|vIN,kcat,2", "reaction,constant,value,factor|vIN,kcat,2,10"],
)
def test_a_constant_is_not_read_past_its_scale(chain, saved, text):
    with pytest.raises(InputError, match="log10|'factor'"):
        enzemble.with_constants(chain, saved(text.replace("|", "\n")))


def test_a_title_gives_each_constant_its_own_unit(chain, saved):
    text = "Km in µM; kcat in 1/s\nreaction,constant,metabolite,value\nvIN,kcat,,2\nvIN,km,S,500"
    constants = enzemble.with_constants(chain, saved(text)).reactions[0].constants
    assert [constant.value.centre for constant in constants] == [120, 0.5]
    with pytest.raises(InputError, match="'kcal' is not a unit"):
        enzemble.with_gibbs(chain, saved("Energies in kcal\nreaction,dG0\nvIN,-3"))


def test_a_covariance_is_not_taken_to_be_in_another_unit_than_its_energies(chain, saved):
    energies = saved("reaction,dG0 (kcal/mol)\nvIN,-3")
    with pytest.raises(InputError, match="may not be in"):
        enzemble.with_gibbs(chain, energies, covariance=saved(",vIN\nvIN,4", "c.csv"))
    model = enzemble.with_gibbs(chain, energies, covariance=saved("(kJ/mol)²\n,vIN\nvIN,4", "c.csv"))
    assert model.reactions[0].standard_gibbs.sd == 2


def test_reference_fluxes_are_converted_and_may_come_in_several_tables(saved):
    terms = {"in": {"s": 1}, "use": {"s": -1, "a": 1}, "out": {"a": -1}}
    reactions = [{"id": name, "metabolites": own, "upper_bound": 10} for name, own in terms.items()]
    network = {"metabolites": [{"id": "s"}, {"id": "a"}], "reactions": reactions, "genes": []}
    source = saved(json.dumps(network), "source.json")
    tables = [saved("reaction,flux (µmol/gDW/min),sd\nuse,100,10%", "a.csv"), saved("in,6", "b.csv")]
    model = enzemble.convert(source, fluxes=tables).model
    assert model.reference_value("flux", "use") == Quantity(mean=6, sd=0.6)
    with pytest.raises(InputError, match="'%' is not a unit for flux"):
        enzemble.convert(source, fluxes=saved("reaction,flux (%)\nuse,100"))


def test_a_scale_in_the_name_of_a_file_is_asked_about(chain, saved):
    path = saved("name,up\nvIN,1", "proteins_log2.csv")
    with pytest.raises(InputError, match="'proteins_log2' may be about"):
        enzemble.read_table(path, chain)
    check(enzemble.read_table(path, chain, scale="log2"), kind=["enzyme"], value=[2])


def test_names_that_differ_by_a_sign_keep_their_own_errors(saved):
    model = enzemble.build_model(reactions={"v": "`NAD+` -> NAD"})
    data = enzemble.read_table(saved("time,NAD+ (µM),NAD,NAD sd\n0,500,2,0.1"), model)
    check(data, value=[0.5, 2], sd=[None, 0.1])


def test_a_grasp_workbook_ignores_a_huge_spare_sheet_and_names_an_error(tmp_path):
    [path] = FAULTS.with_name("chemistry").glob("workbook-inactive-metabolites/*.xlsx")
    book = load_workbook(path)
    book.create_sheet("raw")["XFD1048576"] = 1
    book.save(tmp_path / path.name)
    assert enzemble.read_model(tmp_path / path.name, patterns=path.parent) == enzemble.read_model(path)
    book["thermoRxns"]["B2"] = "#REF!"
    book.save(tmp_path / path.name)
    with pytest.raises(InputError, match="thermoRxns, cell B2: '#REF!'"):
        enzemble.read_model(tmp_path / path.name, patterns=path.parent)
