"""Each of five batches of a real cascade, predicted from the other four.

    python -m benchmarks.courses.gdp_fucose [--draws N] [--threads N] [--only N] [--max-time T] [-o RUN]

Loadings and starting amounts are nominal, and no reading is given an error. The rival copies the batch with the
nearest enzyme loadings (in their logarithms), and has its own residuals as its spread.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.courses.simulated import KEYS, option_parser, timed_fit

import enzemble
from enzemble.analysis.planning.baselines import interval_score

MODEL = Path(__file__).with_name("gdp-fucose.toml")
MEASURED = ["AMP", "ADP", "ATP", "GMP", "GDP", "GTP", "GDP_Fucose"]
LOADINGS = {"FKP": 0.006625024, "PPA": 0.003106716, "PPK3": 0.00115141, "GMPK": 0.006358087}  # mM
REFERENCE = pd.DataFrame({"condition": "reference", "kind": "enzyme", "value": LOADINGS}).reset_index(
    names="name"
)


def batch(path):
    """Its inputs and its measurements."""
    wide = pd.read_csv(path, sep="\t").rename(columns={"GDP-Fucose": "GDP_Fucose", "Time": "time"})
    first, condition = wide.iloc[0], path.stem[11:].replace("_for_model_fiting", "")
    inputs = [("enzyme", name, first[f"E_{name}_0"]) for name in LOADINGS]
    inputs += [("initial", name, first.get(f"{name}_0", 0.0)) for name in ("Fuc", "Fuc1P", "PPi", *MEASURED)]
    inputs = pd.DataFrame(inputs, columns=["kind", "name", "value"]).assign(condition=condition)
    return inputs, wide[1:].melt("time", MEASURED, "name").assign(condition=condition, kind="concentration")


def copied(levels, source):
    """What `source` measured, at the times of `levels`."""
    curves = dict(iter(source.groupby("name")))
    return np.array(
        [
            np.interp(row.time, curves[row.name]["time"], curves[row.name]["value"])
            for row in levels.itertuples()
        ]
    )


def leave_out(batches, left, options):
    (inputs, levels), others = batches[left], batches[:left] + batches[left + 1 :]
    run = timed_fit(MODEL, pd.concat([REFERENCE, *(part for pair in others for part in pair)]), options)
    found = enzemble.predict(run, inputs, times=levels["time"].unique(), noise=True, threads=options.threads)

    def distance(pair):
        return np.linalg.norm(np.log(pair[0]["value"][: len(LOADINGS)] / inputs["value"][: len(LOADINGS)]))

    return levels.merge(found, on=KEYS).assign(copy=copied(levels, min(others, key=distance)[1]))


def scores(rows):
    values = rows["value"]
    ensemble, copy = (rows[["median", "copy"]].sub(values, axis=0) ** 2).mean() ** 0.5
    return pd.Series(
        {
            "RMS (mM)": ensemble,
            "copy": copy,
            "ratio": ensemble / copy,
            "coverage": values.between(rows["lower"], rows["upper"]).mean(),
            "interval score": interval_score(values, rows["lower"], rows["upper"]).mean(),
            "copy's": interval_score(values, rows["copy"] - 1.96 * copy, rows["copy"] + 1.96 * copy).mean(),
        }
    )


if __name__ == "__main__":
    parser = option_parser(__doc__)
    parser.add_argument("--only", type=int, choices=range(5), nargs="+", default=range(5))
    options = parser.parse_args()
    batches = [batch(path) for path in sorted((options.data / "field" / "gdp-fucose").glob("2022*.txt"))]
    rows = pd.concat([leave_out(batches, left, options) for left in options.only])
    for key in ("condition", "name"):
        table = rows.groupby(key, sort=False)[["value", "median", "lower", "upper", "copy"]].apply(scores)
        table.loc["all"] = scores(rows)
        print(table.round(2))
