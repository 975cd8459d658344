"""Files as labs and instruments save them. Each gives what it means, or a message whose remedy leads there."""

import json
from dataclasses import dataclass, field
from datetime import time, timedelta

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

import enzemble
from enzemble import InputError


@pytest.fixture(scope="module")
def model():
    outside = {"Glc": 5, "Lac": 3}
    steps = {
        "HK": "Glc -> G6P",
        "PGI": "G6P -> F6P",
        "PFK": "F6P -> FBP",
        "PYK": "FBP -> 2 Pyr",
        "LDH": "Pyr -> Lac",
    }
    reactions = {name: {"equation": equation, "gibbs": [-20, -1]} for name, equation in steps.items()}
    reactions["HK"]["flux"] = 2
    return enzemble.build_model(
        units={"concentration": "mM", "time": "min"},
        metabolites={"G6P": 1.0, "F6P": 0.3, "FBP": 2.0, "Pyr": 0.5}
        | {name: {"concentration": level, "balanced": False} for name, level in outside.items()},
        reactions=reactions,
    )


@dataclass
class File:
    """`content` is text with | between its lines, or a sheet's rows.

    `means` lists `condition time name value sd` in mM and min, where _ is the file's own name or nothing, and a
    value such as x2 is a multiple. A file that is `refused` means that once the `remedy`'s replacements are made.
    """

    content: str | list
    means: str = ""
    refused: str = ""
    remedy: dict = field(default_factory=dict)
    encoding: str = "utf-8"
    formats: dict = field(default_factory=dict)
    merged: tuple = ()

    def save(self, path, changes):
        if isinstance(text := self.content, str):
            for old, new in changes.items():
                text = text.replace(old, new)
            path.write_bytes(text.replace("|", "\r\n").encode(self.encoding))
            return path
        book = Workbook()
        for row in self.content:
            book.active.append([changes.get(cell, cell) for cell in row])
        for area, code in self.formats.items():
            for (cell,) in book.active[area]:
                cell.number_format = code
        for area in self.merged:
            book.active.merge_cells(area)
        book.save(path)
        return path


def reading(path, model):
    """Constants come as `reaction _ constant value sd`, and energies as `_ _ reaction value sd`."""
    if path.name.startswith("constants"):
        reactions = enzemble.with_constants(model, path).reactions
        return [(r.id, None, k.key, k.value.centre, k.value.sd) for r in reactions for k in r.constants]
    if path.name.startswith("gibbs"):
        energies = {r.id: r.standard_gibbs for r in enzemble.with_gibbs(model, path).reactions}
        return [(None, None, name, given.centre, given.sd) for name, given in energies.items() if given]
    rows = enzemble.read_table(path, model).rows
    rows = rows.astype(object).where(rows.notna(), None)
    return [
        (
            None if r.condition == path.stem else r.condition,
            r.time,
            r.name,
            f"x{r.value:.4g}" if r.relative else r.value,
            r.sd,
        )
        for r in rows.itertuples()
    ]


def check(file, path, model):
    if file.refused:
        with pytest.raises(InputError, match=file.refused):
            reading(file.save(path, {}), model)
    if file.means:
        found = [
            " ".join("_" if x is None else x if isinstance(x, str) else f"{x:.5g}" for x in row).rstrip(" _")
            for row in reading(file.save(path, file.remedy), model)
        ]
        assert sorted(found) == sorted(file.means.split("; "))


STRAINS = "WT _ G6P 1.02 0.045; KD _ G6P 1.84 0.06; WT _ FBP 2.1 0.11; KD _ FBP 0.82 0.036"
FILES = {
    "spectramax.txt": File(
        "##BLOCKS= 1|Plate:\tPlate1\t1.3\tTimeFormat\tKinetic\tAbsorbance\tReduced"
        "|Time\tTemperature(°C)\tPyr (µM)\tLac (µM)|0:00:00\t30.0\t500\t3000|0:00:30\t30.1\t460\t3040"
        "|0:01:00\t30.0\t425\t3075||~End|Original Filename: ldh; Date Last Saved: 3/4/2024 10:12:01 AM",
        "_ 0 Pyr 0.5; _ 0.5 Pyr 0.46; _ 1 Pyr 0.425; _ 0 Lac 3; _ 0.5 Lac 3.04; _ 1 Lac 3.075",
        encoding="utf-16",
    ),
    "tecan.xlsx": File(
        [
            ["Application: Tecan i-control"],
            ["Device: infinite 200Pro"],
            ["Date:", "04.03.2024"],
            [],
            ["Cycle Nr.", 1, 2, 3],
            ["Time [s]", 0, 60, 120],
            ["Temp. [°C]", 30.1, 30, 30.2],
            ["Pyr [µM]", 500, 420, 360],
            [],
            ["End Time:", "04.03.2024 10:14:00"],
        ],
        "_ 0 Pyr 0.5; _ 1 Pyr 0.42; _ 2 Pyr 0.36",
    ),
    "gen5.xlsx": File(
        [
            ["Software Version", "3.11.19"],
            ["Reader Type:", "Synergy H1"],
            [],
            [None, "Time", "T° 340", "Lac (mM)"],
            [None, time(0), 37, 3.0],
            [None, time(0, 5), 37, 3.4],
            [None, time(0, 10), 37, "OVRFLW"],
        ],
        "_ 0 Lac 3; _ 5 Lac 3.4",
        "cell D7: 'OVRFLW' is not a number",
        {"OVRFLW": None},
        formats={"B5:B7": "h:mm:ss"},
    ),
    "skyline.csv": File(
        "Molecule Name,Replicate Name,Condition,Quantification,Total Area|G6P,WT_01,WT,1020.5 uM,2.1E+6"
        "|G6P,KD_01,KD,1840 uM,3.9E+6|FBP,WT_01,WT,2100 uM,5.0E+5|FBP,KD_01,KD,#N/A,0",
        "WT _ G6P 1.0205; KD _ G6P 1.84; WT _ FBP 2.1",
        "column 5: 'Total Area' could be",
        {"Total": "#Total", "Quantification": "value"},
    ),
    "masshunter.csv": File(
        "Sample,,G6P Results,,FBP Results,|Name,Type,RT,Final Conc. (µM),RT,Final Conc. (µM)"
        "|WT,Sample,4.21,1010,7.80,1990|KD,Sample,4.22,1750,7.79,820",
        "WT _ G6P 1.01; KD _ G6P 1.75; WT _ FBP 1.99; KD _ FBP 0.82",
        "column 3: .*'G6P Results' is not understood",
        {" Results": "", "Final ": "", "RT": "#RT", "Sample,,": ",,", "Name,Type": "condition,#Type"},
        "cp1252",
    ),
    "multiquant.txt": File(
        "Sample Name\tSample Type\tComponent Name\tDilution Factor\tConcentration\tConc. Units"
        "|Blank\tBlank\tG6P\t1\tN/A\tµM|Cal 3\tStandard\tG6P\t1\t100\tµM"
        "|QC mid\tQuality Control\tG6P\t1\t48.7\tµM"
        "|KD\tUnknown\tG6P\t1\t1750\tµM",
        "KD _ G6P 1.75",
        "which column holds the names is in doubt",
        {
            "Component Name": "name",
            "Sample Name": "condition",
            "Dil": "#Dil",
            "Conc. U": "U",
            "|Cal": "|#Cal",
            "|QC": "|#QC",
        },
    ),
    "chromeleon.txt": File(
        "Injection Name\tAmount\tAmount|\tmmol/l\tmmol/l|\tRI_1\tRI_1|\tPyr\tLac|WT\t0,512\t3,04"
        "|KD\tn.a.\t1,87",
        "WT _ Pyr 0.512; WT _ Lac 3.04; KD _ Lac 1.87",
        "rows differ only in 'Injection Name'",
        {"Injection Name\tAmount\tAmount": "condition", "|\tRI_1\tRI_1": "", "|\tmmol": "\tmmol"},
    ),
    "hplc.csv": File(
        "Sample,Dilution,Pyr (mM),Lac (mM)|WT,10,0.05,0.30|KD,5,0.16,0.38", refused="'Dilution' is not"
    ),
    "dasgip.csv": File(
        '"Timestamp";"Duration [h]";"pH.PV [pH]";"DO.PV [%DO]";"Glc [mmol/L]";"Lac [mmol/L]"'
        '|"04.03.2024 08:00:00";"0,00";"7,01";"98,2";"5,00";"3,00"'
        '|"04.03.2024 08:30:00";"0,50";"7,00";"71,0";"";""'
        '|"04.03.2024 09:30:00";"1,50";"6,98";"40,3";"3,25";"6,10"',
        "_ 0 Glc 5; _ 90 Glc 3.25; _ 0 Lac 3; _ 90 Lac 6.1",
        "column 2: the column 'Duration .* Write 'time'",
        {"Duration": "time"},
    ),
    "fermenter.xlsx": File(
        [
            ["Run", "Elapsed time", "OD600", "Lac (mM)"],
            ["F1", timedelta(0), 0.1, 3],
            ["F1", timedelta(hours=12), 1.4, 9.5],
            ["F1", timedelta(hours=26.5), 4.2, 21],
        ],
        "_ 0 Lac 3; _ 720 Lac 9.5; _ 1590 Lac 21",
        formats={"B2:B4": "[h]:mm"},
    ),
    "ysi.csv": File(
        "Sample ID,Time (h),Chemistry,Concentration,Units,Errors|F1,0,Lac,0.27,g/L,|F1,2,Lac,0.54,g/L,",
        refused="'g/L' is not a unit",
    ),
    "prism_xy.txt": File(
        "Minutes\tPyr (mM)\t\t\tLac (mM)\t\t|\tMean\tSEM\tN\tMean\tSEM\tN|0\t0.50\t0.02\t4\t3.0\t0.1\t4"
        "|5\t0.71\t0.03\t4\t3.6\t0.2\t3",
        "_ 0 Pyr 0.5 0.02; _ 5 Pyr 0.71 0.03; _ 0 Lac 3 0.1; _ 5 Lac 3.6 0.2",
    ),
    "prism_excluded.csv": File(
        "Time (min),Pyr (mM),Pyr (mM),Pyr (mM)|0,0.49,0.51,0.50|5,0.70,1.93*,0.72",
        "_ 0 Pyr 0.49; _ 0 Pyr 0.51; _ 0 Pyr 0.5; _ 5 Pyr 0.7; _ 5 Pyr 0.72",
        r"row 3, column 3: '1.93\*'",
        {"1.93*": ""},
    ),
    "german.csv": File(
        "sep=;|condition;Zeit [min];G6P [µmol/l];FBP [µmol/l]|KD;0;1.020,5;2.100|KD;2,5;980,0;1.950",
        "KD 0 G6P 1.0205; KD 2.5 G6P 0.98; KD 0 FBP 2.1; KD 2.5 FBP 1.95",
        "'2.100' could be 2.1 or 2100",
        {"2.100": "2100", "1.950": "1950"},
        "cp1252",
    ),
    "french.csv": File(
        "Condition;G6P (µM);Écart-type;FBP (µM);Écart-type|WT;1\u202f020,5;45,2;2\u202f100;110"
        "|KD;1\u202f840;60;820;35,5",
        "WT _ G6P 1.0205 0.0452; KD _ G6P 1.84 0.06; WT _ FBP 2.1 0.11; KD _ FBP 0.82 0.0355",
        encoding="utf-8-sig",
    ),
    "merged.xlsx": File(
        [
            ["Strain", "Time (min)", "G6P (mM)", None, "FBP (mM)", None],
            [None, None, "mean", "CV", "mean", "CV"],
            ["KD", 0, 1, 0.05, 2, 0.1],
            [None, 5, 1.6, 0.1, 1.2, 0.05],
        ],
        "KD 0 G6P 1 0.05; KD 5 G6P 1.6 0.16; KD 0 FBP 2 0.2; KD 5 FBP 1.2 0.06",
        formats={"D3:D4": "0%", "F3:F4": "0%"},
        merged=("A1:A2", "B1:B2", "C1:D1", "E1:F1", "A3:A4"),
    ),
    "formulas.xlsx": File(
        [["Condition", "Area", "Lac (mM)"], ["WT", 1500, "=B2/500"], ["KD", 900, "=B3/500"]],
        "WT _ Lac 3; KD _ Lac 1.8",
        "cell C2: the formula has no stored result",
        {"=B2/500": 3, "=B3/500": 1.8},
    ),
    "unit_in_format.xlsx": File(
        [["Condition", "G6P", "FBP"], ["WT", 1020, 2.1], ["KD", 1840, 0.82]],
        "WT _ G6P 1.02; KD _ G6P 1.84; WT _ FBP 2.1; KD _ FBP 0.82",
        formats={"B2:B3": '0 "µM"', "C2:C3": '0.00 "mM"'},
    ),
    "supplement.xlsx": File(
        [
            ["Table S3. Intracellular metabolites in the two strains"],
            [],
            ["Metabolite", "WT", "KD"],
            ["G6P", "1020 ± 45", "1840 ± 60**"],
            ["FBP", "2100 ± 110", "820 ± 36*"],
            [],
            ["Values are in µM, mean ± SEM (n = 4). *p < 0.05, **p < 0.01."],
        ],
        STRAINS,
        r"cell C4: '60\*\*' is not a number",
        {"1840 ± 60**": "1840 ± 60", "820 ± 36*": "820 ± 36"},
        merged=("A1:C1",),
    ),
    "percent_of_control.csv": File(
        "Condition,PFK activity (% of WT),G6P (% of WT),FBP (% of WT)|KD,40,180,41",
        "KD _ PFK x0.4; KD _ G6P x1.8; KD _ FBP x0.41",
        "column 2: .* may or may not be PFK",
        {"activity": "enzyme"},
    ),
    "proteomics.tsv": File(
        "Condition\tProtein\tlogFC\tAveExpr\tt\tP.Value\tadj.P.Val|KD\tPFK\t-1\t24.1\t-9.2\t1e-05\t0.0004"
        "|KD\tHK\t0.5\t22.7\t3.1\t0.01\t0.04",
        "KD _ PFK x0.5; KD _ HK x1.414",
        "base of the logarithms",
        {"logFC": "log2FC"},
    ),
    "r_summary.csv": File(
        '"","condition","metabolite","N","conc_uM","sd","se","ci"|"1","KD","G6P",4,1840,120,60,190.9'
        '|"2","KD","FBP",4,820,NA,NA,NA',
        "KD _ G6P 1.84 0.06; KD _ FBP 0.82",
        "column 8: the column 'ci'",
        {'"ci"': '"#ci"'},
    ),
    "pandas_groupby.csv": File(
        ",,Pyr_uM,Pyr_uM,Lac_mM,Lac_mM|,,mean,std,mean,std|strain,time_s,,,,|KD,0,500.0,20.0,3.0,0.1"
        "|KD,30,640.0,25.0,3.2,0.2",
        "KD 0 Pyr 0.5 0.02; KD 0.5 Pyr 0.64 0.025; KD 0 Lac 3 0.1; KD 0.5 Lac 3.2 0.2",
    ),
    "stacked_blocks.csv": File(
        "WT,,|Time (min),G6P (mM),FBP (mM)|0,1.0,2.0|5,1.1,2.1|,,|KD,,|Time (s),G6P (µM),FBP (µM)"
        "|0,1000,2000|30,1400,1500",
        refused="row 6: text stands among the rows",
    ),
    "inca.csv": File(
        "Condition,ID,Equation,Flux (mM/h),StdErr,LB,UB|KD,HK,Glc -> G6P,90,3,84.1,95.9"
        "|KD,LDH,Pyr -> Lac,180,6,168.2,191.8",
        "KD _ HK 1.5 0.05; KD _ LDH 3 0.1",
    ),
    "per_100.csv": File(
        "Fluxes normalised to a glucose uptake of 100|Condition,Reaction,Flux,SD|KD,HK,100,0|KD,LDH,188,6",
        refused="row 1: 'Fluxes normalised",
    ),
    "timed_enzyme.csv": File(
        "condition,time (min),PFK (nM),FBP (mM)|induced,0,40,2.0|induced,10,80,2.6",
        "reference _ PFK 2e-05; induced 0 PFK 4e-05; induced 10 PFK 8e-05; induced 0 FBP 2; induced 10 FBP 2.6",
        "row 2, column 3: the levels of PFK look like amounts",
        {"|induced,0": "|reference,,20,|induced,0"},
    ),
    "constants_review.csv": File(
        "Enzyme,Substrate,Km (µM),kcat (s-1),Reference|HK,Glc,120 ± 15,180 ± 9,Smith 1998"
        "|PFK,F6P,85 ± 6,62 ± 4,Lee 2004",
        "HK _ km.Glc 0.12 0.015; HK _ kcat 10800 540; PFK _ km.F6P 0.085 0.006; PFK _ kcat 3720 240",
    ),
    "constants_sabio.tsv": File(
        "reaction\tconstant\tmetabolite\tvalue\tsd\tunit\tcomment"
        "|HK\tKm\tGlc\t1.2E-4\t1.5E-5\tM\twild type|HK\tkcat\t-\t180\t-\ts^(-1)\tpH 7.5",
        "HK _ km.Glc 0.12 0.015; HK _ kcat 10800",
    ),
    "gibbs_textbook.csv": File(
        "Reaction,ΔG°′ (kcal/mol),Uncertainty (95% CI)|HK,−4.0,0.2|PGI,+0.4,0.1",
        "_ _ HK -16.736 0.4184; _ _ PGI 1.6736 0.2092",
        "row 2, column 3: '95% CI' .* Give an sd",
        {"Uncertainty (95% CI)": "sd", ",0.1": ",0.05", ",0.2": ",0.1"},
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_what_it_means(name, model, tmp_path):
    check(FILES[name], tmp_path / name, model)


READ = {
    "Data from Smith, M. (2019)|condition,G6P|a,0.25": "a _ G6P 0.25",
    "Data (M. Smith)|condition,G6P|a,0.25": "a _ G6P 0.25",
    "Concentrations (M)|condition,G6P|a,0.25": "a _ G6P 250",
    "Units,M|condition,G6P|a,0.25": "a _ G6P 250",
    "Precultures were diluted 1:100|Dilution factor,1|Mode,Absorbance|condition,G6P|a,0.25": "a _ G6P 0.25",
    "Time after pulse (s),G6P|30,2": "_ 0.5 G6P 2",
    "time,G6P (m M),FBP (M M)|0,2,3": "_ 0 G6P 2; _ 0 FBP 3",
    "name,KD_vs_WT|G6P,2": "KD _ G6P x2",
    "name,P,N,CT,standard|G6P,1,2,3,4": "P _ G6P 1; N _ G6P 2; CT _ G6P 3; standard _ G6P 4",
    "condition,reaction,net flux|a,HK,1.35": "a _ HK 1.35",
    "condition,name,mean,sd,sample size|a,G6P,1,0.06,9": "a _ G6P 1 0.02",
    "condition,name,mean,sd,# replicates|a,G6P,1,0.06,9": "a _ G6P 1 0.02",
    "condition,name,value,sd,passage|a,G6P,1,0.06,9": "a _ G6P 1 0.06",
    "Mean and SD of four cultures|condition,G6P,sd|a,1,0.06": "a _ G6P 1 0.03",
    "Mean ± SD (N = 9)|condition,G6P|a,1 ± 0.06": "a _ G6P 1 0.02",
    "condition,G6P,,all in µM|a,250": "a _ G6P 0.25",
    "condition,G6P,G6P peak area|a,1,25000": "a _ G6P 1",
    "condition,time,kind,name,value|a,5,enzyme,PFK,2": "a 5 PFK 2",
    "run,G6P_0,time,FBP|r1,5,1,2|r1,5,2,3|r2,8,1,4": "r1 0 G6P 5; r1 1 FBP 2; r1 2 FBP 3; r2 0 G6P 8; r2 1 FBP 4",
    "condition,time,kind,name,value|a,1,initial,G6P,2|a,2,initial,G6P,2": "a 1 G6P 2; a 2 G6P 2",
    "condition,G6P|a,1|,1.2|b,2|,1.7": "a _ G6P 1; a _ G6P 1.2; b _ G6P 2; b _ G6P 1.7",
    "condition,G6P|a,1|a,0.1": "a _ G6P 1; a _ G6P 0.1",
    "condition,replicate,G6P|a,1,1|,2,0.1": "a _ G6P 1; a _ G6P 0.1",
    "condition,replicate,G6P,NADH|a,1,1,0.3|a,2,1.2,0.4": "a _ G6P 1; a _ G6P 1.2",
    "condition,Glc,G6P|a,5,1|a,5.2,1.1": "a _ Glc 5; a _ Glc 5.2; a _ G6P 1; a _ G6P 1.1",
}
ASKED = {
    "All samples were diluted 1:10|condition,G6P (mM)|a,0.25": "row 1: .* a factor",
    "Dilution factor,10|condition,G6P|a,0.25": "row 1: .* a factor",
    "Values multiplied by 100|condition,G6P|a,25": "row 1: .* a factor",
    "Values are the difference from t0|time,G6P|1,0.2": "row 1: .* an offset",
    "Values x 1000|condition,G6P|a,25": "row 1: .* unit or scale",
    "Values are percentages of the wild type|condition,G6P|a,25": "row 1: .* unit or scale",
    "Blank-subtracted absorbance at 340 nm|time,G6P|1,0.2": "row 1: .* unit or scale",
    "Raw intensities|condition,G6P|a,25000": "row 1: .* unit or scale",
    "Bounds are 68% intervals|condition,reaction,flux,lb,ub|a,HK,1.35,1.31,1.39": "row 1: .* their bounds",
    "condition,G6P (nmol/mg protein)|a,250": "'nmol/mg protein' is not a unit",
    "condition,Intracellular G6P,FBP|a,250,2": "may or may not be G6P",
    "condition,v_PFK,FBP|a,0.5,2": "may or may not be PFK",
    "name,KD|PFK expression,0.5|FBP,2": "row 2: .* may or may not be PFK",
    "condition,G6P,EFT (h)|a,1,0|a,2,30": "column 3: .* Write 'time'",
    "condition,G6P,Day|a,1,0|a,2,3": "column 3: .* Write 'time'",
    "Date,G6P|2024-03-01,1|2024-03-02,2": "'2024-03-01' could be a condition",
    "condition,G6P|Blank,0|Std 1,0.1|a,1.2": "(?s)'Blank' could be.*'Std 1' could be",
    "condition,G6P|a,1|a,1.2|Median,1.1": "'Median' could be a condition",
    "name,WT,KD,p|G6P,1,2,0.01": "column 4: 'p' could be a condition",
    "name,KD (norm.)|G6P,2": "is not understood",
    "name,KD vs glucose|G6P,2": "is not understood",
    "name,WT,KD|G6P (relative),100,180": "could be percentages",
    "condition,reaction,flux,Q1,Q3|a,HK,1.35,1.31,1.39": "'Q1' is not understood",
    "condition,reaction,flux,precision|a,HK,1.35,0.04": "'precision' is not understood",
    "condition,G6P,Fehler,FBP,Fehler|a,1,0.1,2,0.2": "'Fehler' is not understood",
    "condition,reaction,relative flux|a,HK,100|a,LDH,180": "row 2: '100' could be a share",
    "condition,reaction,equation,flux|a,PGI,F6P <=> G6P,1": "row 2, column 3: this equation runs against",
    "condition,kind,name,value|a,enzyme,HK,+50%": "could be a share",
    "condition,G6P|a,< LOQ": "is a limit, not a value",
    "condition,G6P,flag|a,0.05,<|b,1,": "'flag' is not understood",
    "condition,G6P,comment|a,0.05,diluted 10x|b,1,": "'comment' is not understood",
    "condition,G6P,valid|a,0.05,FALSE|b,1,TRUE": "'valid' is not understood",
    "condition,G6P,DF|a,0.05,10|b,1,1": "'DF' is not understood",
    "time,G6P|23:30:00,1|00:30:00,2": "those of the day",
    "condition,time,kind,name,value,unit|a,5,enzyme,PFK,2,µM": "row 2: the levels of PFK look like amounts",
    "condition,G6P|a,1|,0.1|b,2|,0.3": "row 3, column 2: .* or the error of a mean",
    "condition,G6P|a,1|,1.2|,1.1|,1.1|,0.1": "row 6, column 2: .* or the error of a mean",
    "condition,G6P,G6P,G6P|a,1,0.1,3": "row 2, column 3: .* or the error of a mean",
    "name,KD log2FC,KD log2FC|G6P,-1,0.2|FBP,2,0.3": "row 2, column 3: .* or the error of a mean",
    "condition,G6P,IPTG|a,1,0|a,1.4,10|a,2,100": "column 3: rows differ only in 'IPTG'",
    "condition,replicate,G6P,IPTG|a,1,1,0|a,1,2,100": "column 4: rows differ only in 'IPTG'",
    "time,Glc,G6P|0,2,1|5,2,1.4|0,20,1|5,20,2.6": "row 4, column 2: .* another experiment's input",
    "condition,enzyme PFK,G6P|a,0.5,1|a,2,0.7": "row 3, column 2: .* another experiment's input",
    "G6P_0,time,FBP|5,0,2|,1,3|6,0,2|,1,4": "row 4, column 1: G6P has a second start",
    "name,1:00 AM,2:00 AM|G6P,1,2": "'1:00 AM' could be a condition",
    "condition,time,enzyme PFK,enzyme HK,enzyme PYK|a,0,5000,800,7000": "look like amounts",
}
VARIATIONS = [
    *(("data.csv", File(text, means)) for text, means in READ.items()),
    *(("data.csv", File(text, refused=fault)) for text, fault in ASKED.items()),
    ("constants.csv", File("reaction,Km Glc (µM),kcat (1/s)|HK,500,2", "HK _ km.Glc 0.5; HK _ kcat 120")),
    ("constants.csv", File("Km in µM, kcat in s-1|reaction,substrate,Km|HK,Glc,300", "HK _ km.Glc 0.3")),
    ("constants.csv", File("reaction,kcat,kcat/Km|HK,2,4000", refused="'kcat/Km' is not understood")),
    ("constants.csv", File("reaction,substrate,Km,GSD|HK,Glc,3,2", refused="'GSD' is not understood")),
    (
        "constants.csv",
        File("reaction,Km (M) × 10^4,kcat|HK,1.2,200", refused="column 2: .* is not understood"),
    ),
    ("gibbs.csv", File("reaction,ΔrG'° (kJ/mol),σ|HK,-17,1", "_ _ HK -17 1")),
    ("gibbs.csv", File("reaction,dG0,dGm,sd|HK,-17,-18,1", refused="'dGm' is not understood")),
    ("gibbs.csv", File("reaction,-dG0|HK,17", refused="negated")),
    ("gibbs.csv", File("Energies in units of RT|reaction,dG0|HK,-7", refused="a factor")),
    ("gibbs.csv", File("Energies at 1 mM standard state|reaction,dG0|HK,-17", refused="an offset")),
    ("gibbs.csv", File("reaction,equation,dG0|PGI,F6P = G6P,-2.5", refused="runs against the model's PGI")),
    ("gibbs.csv", File("reaction,dG0,direction|HK,17,reverse", refused="'direction' is not understood")),
    ("data.xlsx", File([["condition", "G6P"], ["a", 1, "±", 0.1]], refused="cell C1: the column here")),
    (
        "data.xlsx",
        File(
            [["condition", "G6P"], ["a", 1], ["b", 2]],
            refused="'2 x' is not a number",
            formats={"B3:B3": '0"x"'},
        ),
    ),
    (
        "data.xlsx",
        File([["condition", "G6P"], ["a", 1, 0.1]], refused="cell C2: .* error of a mean", merged=("B1:C1",)),
    ),
    (
        "data.xlsx",
        File([["condition", "G6P"], ["a", 1], [None, 0.1]], refused="cell B3: .* a mean", merged=("A2:A3",)),
    ),
    *(
        (
            "data.xlsx",
            File([["time", "G6P"], [time(0, 30), 2]], refused="12:30:00 AM", formats={"A2:A2": code}),
        )
        for code in ("h:mm AM/PM", "h:mm:ss AM/PM", "[$-409]hh:mm:ss\\ AM/PM;@")
    ),
    (
        "data.xlsx",
        File([["time (mm:ss)", "G6P"], [time(1, 30), 2]], refused="has hours", formats={"A2:A2": "h:mm"}),
    ),
]


@pytest.mark.parametrize(("name", "file"), VARIATIONS, ids=[str(file.content) for _, file in VARIATIONS])
def test_a_variation_gives_what_it_means(name, file, model, tmp_path):
    check(file, tmp_path / name, model)


def test_a_limit_that_a_format_shows_is_censored(model, tmp_path):
    path = File([["condition", "G6P"], ["a", 0.05]], formats={"B2:B2": '"<"0.00'}).save(
        tmp_path / "a.xlsx", {}
    )
    assert enzemble.read_table(path, model).rows[["value", "censored"]].to_numpy().tolist() == [[0.05, -1]]


@pytest.mark.parametrize("what", ["row", "column", "sheet", "font"])
def test_a_number_that_is_hidden_or_struck_out_is_refused(what, model, tmp_path):
    book = Workbook()
    sheet = book.create_sheet("data")
    for row in [["condition", "G6P", "FBP", "area"], ["a", 1, 2, 900], ["b", 3, "4 ± 1", 800]]:
        sheet.append(row)
    sheet.column_dimensions["D"].hidden = True  # no matter, since it is not read
    book.save(path := tmp_path / "data.xlsx")
    assert [row[3] for row in reading(path, model)] == [1, 2, 3, 4]
    sheet.row_dimensions[3].hidden, sheet.column_dimensions["C"].hidden = what == "row", what == "column"
    sheet.sheet_state, sheet["C3"].font = (
        "hidden" if what == "sheet" else "visible",
        Font(strike=what == "font"),
    )
    book.save(path)
    with pytest.raises(InputError, match="cell C3: the cell is hidden or struck out"):
        reading(path, model)


def test_a_sheet_of_notes_gives_a_scale_or_a_doubt(model, spreadsheet):
    data = [["name", "KD"], ["G6P", 3]]
    path = spreadsheet({"README": [["All values are log2 fold changes"]], "data": data})
    assert reading(path, model) == [("KD", None, "G6P", "x8", None)]
    with pytest.raises(InputError, match="sheet README, row 1: 'Peak areas' may be about"):
        reading(spreadsheet({"README": [["Peak areas"]], "data": data}), model)


def test_a_title_is_named_as_left_out_unless_it_is_used(model, saved):
    path = saved("reference = WT\nPlate 7\nConcentrations (µM)\nname,WT\nG6P,1000")
    assert enzemble.read_table(path, model).notices == (
        f"{path}: rows of text, or that start with #, are left out: 2.",
    )


def test_a_reference_flux_in_another_direction_or_unit_is_refused(saved):
    terms = {"in": {"s": 1}, "use": {"s": -1, "a": 1}, "out": {"a": -1}}
    reactions = [{"id": name, "metabolites": own, "upper_bound": 10} for name, own in terms.items()]
    network = {"metabolites": [{"id": "s"}, {"id": "a"}], "reactions": reactions, "genes": []}
    with pytest.raises(InputError, match="row 2, column 2: this equation runs against"):
        enzemble.convert(saved(json.dumps(network), "a.json"), fluxes=saved("id,equation,flux\nuse,a -> s,1"))
    with pytest.raises(InputError, match="'mM/h' is not a unit for flux. Give it in mmol/gDW/h"):
        enzemble.convert(saved(json.dumps(network), "a.json"), fluxes=saved("id,flux (mM/h)\nuse,1"))
