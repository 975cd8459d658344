"""Metabolites of 25 yeast chemostats (Hackett et al. 2016), predicted from their enzymes and boundary fluxes.

    python -m benchmarks.hackett [--folds 0 1 ...] [--data FOLDER] [--threads N] [-o FOLDER]

The model is `convert`'s draft of the 240 reactions, with no edit. A fold leaves out the metabolites of one condition
of every limitation. The capacity of each drain, and of the uptake of glucose, is set in proportion to its flux, and
the other boundary fluxes are readings. The reference, P0.11, is never scored.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.truths.pathways import DATA

import enzemble
from enzemble.analysis.planning.baselines import interval_score

REFERENCE, LIMITATIONS, RATES = "P0.11", "PCNLU", ("0.05", "0.11", "0.16", "0.22", "0.30")
UPTAKE = "GLCt1"
CARRIERS = {
    "glc__D": UPTAKE,
    "etoh": "ETOHt",
    "ac": "ACt2r",
    "glyc": "GLYCt",
    "succ": "SUCCt2r",
    "pyr": "PYRt2",
}


def study(folder):
    """The model, and each kind of measurement over the reference's, with a column for each condition."""
    fluxes = pd.read_csv(folder / "v_star.csv", names=["reaction", "flux"])
    model = enzemble.convert(folder / "jol2012.yaml", fluxes=fluxes, gibbs="none").model
    names = "enzyme_measurements", "metabolite_concentrations", "boundary_fluxes"
    enzymes, levels, boundary = (pd.read_csv(folder / f"{name}.csv", index_col=0) for name in names)
    boundary = boundary.rename({f"EX_{name}_e": carrier for name, carrier in CARRIERS.items()})
    parts = {"enzyme": 2**enzymes, "concentration": 2 ** levels[enzymes.columns], "flux": boundary}
    known = {"enzyme": model.enzymes, "concentration": model.balanced, "flux": list(model.reaction_index)}
    parts = {kind: part[part.index.isin(known[kind])] for kind, part in parts.items()}
    parts = {kind: part.div(part[REFERENCE], axis=0).drop(columns=REFERENCE) for kind, part in parts.items()}
    capacities = parts["flux"][parts["flux"].index.str.startswith(("EX_", UPTAKE))]
    parts["enzyme"], parts["flux"] = (
        capacities.combine_first(parts["enzyme"]),
        parts["flux"].drop(capacities.index),
    )
    return model, parts


def long(kind, part):
    rows = part.rename_axis(index="name", columns="condition").stack().rename("value").reset_index()
    return rows.assign(kind=kind, relative=True)


def left_out(fold):
    names = [own + RATES[(fold + i) % len(RATES)] for i, own in enumerate(LIMITATIONS)]
    return [name for name in names if name != REFERENCE]


def table(parts, left):
    parts = parts | {"concentration": parts["concentration"].drop(columns=left)}
    return pd.concat([long(kind, part) for kind, part in parts.items()])


def regression(logs, left):
    """On the limitation and the logarithm of the dilution rate. Returns the predictions and each row's spread."""

    def design(names):
        return np.array(
            [[*(name[0] == own for own in LIMITATIONS), np.log(float(name[1:]))] for name in names]
        )

    known = logs.drop(columns=left).assign(**{REFERENCE: 0.0})
    weights, squares, rank, _ = np.linalg.lstsq(design(known), known.T)
    return (design(left) @ weights).T, np.sqrt(squares / (known.shape[1] - rank))[:, None]


def held_out(run, parts, left):
    logs = np.log(parts["concentration"])
    inputs = long("enzyme", parts["enzyme"][left])
    rows = enzemble.predict(run, inputs, noise=True, relative=True).query("kind == 'concentration'")
    print(f"At most {rows['failed'].max():.0%} of the draws failed")
    rows[["lower", "median"]] = rows[["lower", "median"]].clip(1e-3)  # a new reading can be negative
    found = [
        np.log(rows.pivot(index="name", columns="condition", values=key).loc[logs.index, left].to_numpy())
        for key in ("lower", "median", "upper")
    ]
    centre, spread = regression(logs, left)
    rms = np.sqrt((logs.drop(columns=left) ** 2).mean(axis=1)).to_numpy()[:, None]
    methods = {"enzemble": found, "regression": [centre + z * spread for z in (-1.96, 0, 1.96)]}
    methods["no change"] = [np.broadcast_to(z * rms, centre.shape) for z in (-1.96, 0, 1.96)]
    for method, (lower, median, upper) in methods.items():
        truth = logs[left].to_numpy()
        columns = {
            "error": abs(median - truth),
            "covered": (lower <= truth) & (truth <= upper),
            "score": interval_score(truth, lower, upper),
        }
        yield pd.DataFrame({key: part.ravel() for key, part in columns.items()}).assign(method=method)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, nargs="+", default=range(5))
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--threads", type=int)
    parser.add_argument("-o", type=Path, help="Keep the runs here, and use any that are there.")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    (model, parts), rows = study(options.data / "field" / "hackett2016"), []
    for fold in options.folds:
        began, left, kept = time.process_time(), left_out(fold), options.o and options.o / str(fold)
        if kept and (kept / "result.nc").exists():
            run = enzemble.load(kept)
        else:
            run = enzemble.fit(model, table(parts, left), threads=options.threads)
            if kept:
                run.save(kept)
        print(f"Without {left}: {time.process_time() - began:.0f} CPU s, {run.diagnostics}", flush=True)
        rows += held_out(run, parts, left)
    print(
        pd.concat(rows)
        .groupby("method")
        .agg({"error": "median", "covered": "mean", "score": "mean"})
        .round(3)
    )


if __name__ == "__main__":
    main()
