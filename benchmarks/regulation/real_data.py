"""Regulation analysis of five published data sets. Each gets a run folder with its report.

pip install pyyaml; python -m benchmarks.regulation.real_data OUTPUT [DATA]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from benchmarks.regulation.cases import DATA

import enzemble

MODELS = Path(__file__).parent / "models"

# The reference rates in the authors' scripts. Only GDH + GOGAT and GS - GOGAT matter, so GOGAT is set to 0.
NITROGEN_REFERENCE = {"WT": {"GDH": 25, "GS": 1.7, "GOGAT": 0}, "glnG": {"GDH": 25, "GS": 0.5, "GOGAT": 0}}

# Gerosa's reactions whose proteins are in the file. Their fluxes are given, so no balance is needed.
CENTRAL_CARBON = {
    "GLCptspp": "glc + pep -> g6p + pyr",
    "PFK": "f6p -> fbp",
    "FBA": "fbp -> dhap + gap",
    "TPI": "dhap -> gap",
    "GAPD": "gap -> bpg",
    "PGM": "pg3 -> pg2",
    "PYK": "pep -> pyr",
    "PDH": "pyr -> accoa",
    "RPI": "ru5p -> r5p",
    "TKT1": "r5p + x5p -> s7p + gap",
    "TKT2": "e4p + x5p -> f6p + gap",
    "CS": "accoa + oaa -> cit",
    "ACONTa": "cit -> acon",
    "AKGDH": "akg -> succoa",
    "SUCOAS": "succoa -> succ",
    "SUCDi": "succ -> fum",
    "FUM": "fum -> mal",
    "ACKr": "accoa -> ac",
}


def nitrogen(data: Path, error: float = np.nan) -> enzemble.Run:
    """The source gives no errors. They are estimated, unless a relative `error` is assumed."""
    rows = pd.read_csv(data / "regulation/ecoli/observations.csv").rename(columns={"variable": "name"})
    rows = rows[rows["name"] != "GSA"]
    kinds = {"GS0": "active_enzyme"} | dict.fromkeys(("GS", "GDH", "GOGAT"), "enzyme")
    rows = rows.assign(
        kind=rows["name"].map(kinds).fillna("concentration"), name=rows["name"].replace("GS0", "GS")
    )
    rows["sd"] = error * rows["value"]
    before = [
        {"condition": strain, "time": -1, "kind": "flux", "name": name, "value": value, "sd": 0}
        for strain, fluxes in NITROGEN_REFERENCE.items()
        for name, value in fluxes.items()
    ]
    return enzemble.regulation(MODELS / "nitrogen.toml", pd.concat([rows, pd.DataFrame(before)]))


def nitrogen_at_5_percent(data: Path) -> enzemble.Run:
    return nitrogen(data, 0.05)


def nmr_glycolysis(data: Path) -> enzemble.Run:
    folder, model = data / "field/nmr-glycolysis", MODELS / "nmr-glycolysis.toml"
    theirs = pd.read_csv(folder / "rate.tsv", sep="\t", index_col="Time").rename(
        columns=lambda name: name.strip(":")
    )
    ours = enzemble.regulation(model, folder / "data.txt", times=theirs.index).tables["rates"]
    for name, rows in ours.groupby("reaction", sort=False):
        peer = theirs[name].to_numpy()[: len(rows)]
        gap = np.sqrt(np.mean((rows["median"] - peer) ** 2)) / np.ptp(peer)
        inside = np.mean((rows["lower"] <= peer) & (peer <= rows["upper"]))
        print(
            f"{name}: RMS difference from dynafluxr {gap:.1%} of its range; inside our band at {inside:.0%} of times"
        )
    return enzemble.regulation(model, folder / "data.txt")


def yeast_feast_famine(data: Path) -> enzemble.Run:
    model = enzemble.read_model(MODELS / "yeast-glycolysis.toml")
    wide = pd.read_csv(data / "field/yeast-feast-famine/FF1_timeseries_format.csv", index_col=0)
    wide = wide.loc[list(model.metabolite_index)].rename_axis("name")
    return enzemble.regulation(model, wide.reset_index().melt("name", var_name="time").dropna())


def gerosa2015(data: Path) -> enzemble.Run:
    sheets = pd.read_excel(data / "field/gerosa2015/flux.ods", None, header=None, engine="calamine")
    flux = sheets["flux"].iloc[1:].set_index(1)
    means, errors = (
        flux.iloc[1:, part].set_axis(flux.iloc[0, part], axis=1) for part in (slice(3, 11), slice(11, 19))
    )
    protein = sheets["protein"].set_index(0)
    protein = protein.iloc[1:].set_axis(protein.iloc[0], axis=1).astype(float)
    # Copies per cell become concentrations: cells differ in size, which the median protein shows.
    protein /= protein.div(protein["glucose"], axis=0)[(protein > 0).all(axis=1)].median()
    rows = []
    for name in CENTRAL_CARBON:
        rows += [
            (source, "flux", name, means.loc[name, source], errors.loc[name, source]) for source in protein
        ]
        # The file gives no error for proteins; 15% is assumed.
        rows += [(source, "enzyme", name, level, 0.15 * level) for source, level in protein.loc[name].items()]
    table = pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "sd"])
    model = enzemble.build_model(name="E. coli on six carbon sources", reactions=CENTRAL_CARBON)
    model = enzemble.change_model(model, metabolites={name: {"balanced": False} for name in model.balanced})
    return enzemble.regulation(model, table, reference="glucose")


def hackett2016(data: Path) -> enzemble.Run:
    folder = data / "field/hackett2016"

    def equation(terms: list[tuple[str, float]]) -> str:
        sides = (" + ".join(f"{abs(c)} `{name}`" for name, c in terms if c * sign > 0) for sign in (-1, 1))
        return " -> ".join(sides)

    network = map(dict, dict(yaml.safe_load((folder / "jol2012.yaml").read_text()))["reactions"])
    reactions = {reaction["id"]: equation(reaction["metabolites"]) for reaction in network}
    fluxes = pd.read_csv(folder / "boundary_fluxes.csv", index_col=0)
    enzymes = 2 ** pd.read_csv(folder / "enzyme_measurements.csv", index_col=0)
    parts = [
        wide.rename_axis("name").reset_index().melt("name", var_name="condition").assign(kind=kind)
        for kind, wide in (("flux", fluxes), ("enzyme", enzymes))
    ]
    # The files give no errors; 10% is assumed for both.
    table = pd.concat(parts).dropna().assign(sd=lambda rows: 0.1 * rows["value"].abs())
    model = enzemble.build_model(name="Yeast in 25 chemostats", reactions=reactions)
    return enzemble.regulation(model, table, reference="P0.11")


if __name__ == "__main__":
    data = Path(sys.argv[2]) if len(sys.argv) > 2 else DATA
    for analyse in (
        nitrogen,
        nitrogen_at_5_percent,
        nmr_glycolysis,
        yeast_feast_famine,
        gerosa2015,
        hackett2016,
    ):
        run = analyse(data)
        run.save(Path(sys.argv[1], analyse.__name__))
        print(run, end="\n\n")
