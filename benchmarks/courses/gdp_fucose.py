"""Each of five batches of a real cascade, predicted from the other four.

    python -m benchmarks.courses.gdp_fucose [--draws N] [--threads N] [--only N] [-o RUN]

The measured totals of adenine and guanine exceed the nominal starting amounts by 4% to 23%, depending on the day.
So those are corrected by the excess in the fitted batches of the same day, or else in all four. The rival copies
the batch with the nearest enzyme loadings (in their logarithms).
"""

from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.courses.simulated import KEYS, option_parser, timed_fit

import enzemble

MODEL = Path(__file__).with_name("gdp-fucose.toml")
MEASURED = ["AMP", "ADP", "ATP", "GMP", "GDP", "GTP", "GDP_Fucose"]
# The reference's enzymes, in mM. Loadings and starting amounts are nominal.
LOADINGS = {"FKP": 0.006625024, "PPA": 0.003106716, "PPK3": 0.00115141, "GMPK": 0.006358087}
PIPETTING = 0.04
LEAST_ERROR, RELATIVE_ERROR = 0.15, 0.05  # mM, and about the scatter of the totals from sample to sample
DONORS, USUAL_GMP = ("PolyP", "LongP"), 21.0  # the files lack polyphosphate; it is taken to go with the GMP
TOTALS = {"ATP": MEASURED[:3], "GMP": MEASURED[3:]}


def error(levels):
    return LEAST_ERROR + RELATIVE_ERROR * levels


def batch(path):
    """Its inputs and its measurements."""
    wide = pd.read_csv(path, sep="\t").rename(columns={"GDP-Fucose": "GDP_Fucose", "Time": "time"})
    first, condition = wide.iloc[0], path.stem[11:].replace("_for_model_fiting", "")
    inputs = [("enzyme", name, first[f"E_{name}_0"]) for name in LOADINGS]
    inputs += [("initial", name, first.get(f"{name}_0", 0.0)) for name in ("Fuc", "Fuc1P", "PPi", *MEASURED)]
    inputs += [("initial", name, first["GMP_0"] / USUAL_GMP) for name in DONORS]
    inputs = pd.DataFrame(inputs, columns=["kind", "name", "value"]).assign(condition=condition)
    inputs["relative"] = inputs["name"].isin(DONORS)
    levels = wide[1:].melt("time", MEASURED, "name").assign(condition=condition, kind="concentration")
    return inputs.assign(sd=PIPETTING * inputs["value"]), levels.assign(sd=error(levels["value"]))


def copied(levels, source):
    """What `source` measured, at the times of `levels`."""
    curves = dict(iter(source.groupby("name")))
    return np.array(
        [
            np.interp(row.time, curves[row.name]["time"], curves[row.name]["value"])
            for row in levels.itertuples()
        ]
    )


def excess(inputs, levels):
    totals = {
        source: levels.groupby("name")["value"].mean()[members].sum() for source, members in TOTALS.items()
    }
    return pd.Series(totals) / inputs.set_index("name")["value"][list(TOTALS)]


def corrected(inputs, known):
    day = inputs["condition"][0][:4]
    alike = [pair for pair in known if pair[0]["condition"][0].startswith(day)] or known
    factors = sum(excess(*pair) for pair in alike) / len(alike)
    return inputs.assign(value=inputs["value"] * inputs["name"].map(factors).fillna(1))


def leave_out(batches, left, options):
    known = batches[:left] + batches[left + 1 :]
    batches = [(corrected(inputs, known), levels) for inputs, levels in batches]
    (inputs, levels), others = batches[left], batches[:left] + batches[left + 1 :]
    amounts = LOADINGS | {"precipitation": 1e-9}  # it needs no protein
    reference = pd.DataFrame({"kind": "enzyme", "name": list(amounts), "value": list(amounts.values())})
    reference["condition"] = "reference"
    run = timed_fit(MODEL, pd.concat([reference, *(part for pair in others for part in pair)]), options)
    found = enzemble.predict(
        run, [reference, inputs], times=levels["time"].unique(), per_draw=True, threads=options.threads
    )
    draws = levels[KEYS].merge(found, on=KEYS)["value"].to_numpy().reshape(len(levels), -1)
    noisy = draws + error(draws) * np.random.default_rng(options.seed).standard_normal(draws.shape)

    def distance(pair):
        return np.linalg.norm(np.log(pair[0]["value"][: len(LOADINGS)] / inputs["value"][: len(LOADINGS)]))

    return levels.assign(
        ensemble=np.nanmedian(draws, axis=1) - levels["value"],
        copy=copied(levels, min(others, key=distance)[1]) - levels["value"],
        covered=levels["value"].between(*np.nanquantile(noisy, [0.025, 0.975], axis=1)),
    )


def scores(rows):
    ensemble, copy = (rows[["ensemble", "copy"]] ** 2).mean() ** 0.5
    return pd.Series(
        {"RMS (mM)": ensemble, "copy": copy, "ratio": ensemble / copy, "coverage": rows["covered"].mean()}
    )


if __name__ == "__main__":
    parser = option_parser(__doc__)
    parser.add_argument("--only", type=int, choices=range(5), nargs="+", default=range(5))
    options = parser.parse_args()
    batches = [batch(path) for path in sorted((options.data / "field" / "gdp-fucose").glob("2022*.txt"))]
    rows = pd.concat([leave_out(batches, left, options) for left in options.only])
    for key in ("condition", "name"):
        table = rows.groupby(key, sort=False)[["ensemble", "copy", "covered"]].apply(scores)
        table.loc["all"] = scores(rows)
        print(table.round(2))
