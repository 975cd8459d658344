"""Eight deletion strains of E. coli (Long & Antoniewicz 2019), each predicted by a default fit to others.

    python -m benchmarks.knockouts [--data FOLDER] [--each] [--only NAME ...] [--threads N] [-o FOLDER]

By default the folds are the data's two; with --each, each strain is left out in turn. Errors are the RMS over the
scored fluxes, less growth and the deleted reaction, averaged over the strains. Both MOMAs from the deletion alone are
those that come with the data. Given the uptake, MOMA is the package's.
"""

import argparse
import re
import time
import tomllib
import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd
from benchmarks.truths.pathways import DATA

import enzemble
from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.planning.baselines import interval_score, moma
from enzemble.kinetics.state import Slot
from enzemble.simulate.conditions import Condition, Setting

UPTAKE, GROWTH, GROWTH_SCALE = "GLCpts", "GROWTH", 25


def cell(folder):
    """The data's model, with true units, a growth law, dormant enzymes and modular laws."""
    keys = tomllib.loads((folder / "model.toml").read_text("utf-8"))
    growth = keys["reactions"].pop(GROWTH)
    for name, reaction in keys["reactions"].items():
        reaction |= {"mechanism": "modular"} | ({"flux": 0} if name in ("MGSA", "ICL") else {})
    keys["reactions"][GROWTH] = {
        "equation": re.sub(r"\d+\.\d+", lambda m: f"{float(m[0]) / GROWTH_SCALE:.8g}", growth["equation"]),
        "mechanism": "growth",
        "flux": {key: GROWTH_SCALE * value for key, value in growth["flux"].items()},
    }
    keys["units"]["flux"] = "mmol/gDW/h"
    return enzemble.build_model(**keys, cell_volume=2.0)


def tables(folder):
    strains, fluxes = (pd.read_csv(folder / f"{name}.csv") for name in ("strains", "fluxes"))
    fluxes.loc[fluxes["reaction"] == GROWTH, ["flux", "sd"]] *= GROWTH_SCALE
    names = {"strain": "condition", "reaction": "name", "activity": "value", "flux": "value"}
    fluxes = fluxes[fluxes["scored"]].drop(columns="scored").rename(columns=names).assign(kind="flux")
    return strains.rename(columns=names).assign(kind="enzyme"), fluxes


def scores(truth, centre, ends=None):
    """Without `ends`, an interval comes later from the method's own residuals."""
    rows = truth.assign(centre=centre, uptake=truth["value"][UPTAKE], predicted_uptake=centre[UPTAKE])
    return (
        rows if ends is None else rows.assign(lower=ends["lower"], upper=ends["upper"], failed=ends["failed"])
    )


def held_out(run, strain, fluxes, folder):
    inputs, name = strain.drop(columns="fold"), strain["condition"].item()
    own = fluxes[fluxes["condition"] == name]
    truth, uptake = (
        own.set_index("name").drop([GROWTH, strain["name"].item()], errors="ignore"),
        own[own["name"] == UPTAKE],
    )
    ensemble = Ensemble.of(run)
    reference = ensemble.reference()["flux"].median(axis=1)
    for task, given in (("deletion", None), ("given uptake", uptake)):
        true, noisy = (
            enzemble.predict(run, inputs, given=given, noise=noise).query("kind == 'flux'").set_index("name")
            for noise in (False, True)
        )
        yield scores(truth, true["median"], noisy).assign(task=task, method="enzemble")
    for method in ("moma", "linear_moma"):
        found = pd.read_csv(folder / "baselines" / f"{method}.csv").set_index(["condition", "name"])["median"]
        yield scores(truth, found[name]).assign(task="deletion", method=method)
    yield scores(truth, reference).assign(task="deletion", method="no change")
    deleted = Condition(name, (Setting(Slot("enzyme", strain["name"].item(), True), strain["value"].item()),))
    fed = replace(
        deleted, settings=(*deleted.settings, Setting(Slot("flux", UPTAKE, False), uptake["value"].item()))
    )
    yield scores(truth, moma(ensemble, fed, reference)).assign(task="given uptake", method="moma")


def summary(rows):
    misses = pd.DataFrame(
        {
            "mmol/gDW/h": rows["centre"] - rows["value"],
            "% of uptake": 100 * (rows["centre"] / rows["predicted_uptake"] - rows["value"] / rows["uptake"]),
        }
    )
    half = 1.96 * (misses["mmol/gDW/h"] ** 2).mean() ** 0.5
    lower, upper = rows["lower"].fillna(rows["centre"] - half), rows["upper"].fillna(rows["centre"] + half)
    errors = ((misses**2).groupby(rows["condition"]).mean() ** 0.5).mean()
    more = {
        "coverage": rows["value"].between(lower, upper).mean(),
        "interval score": interval_score(rows["value"], lower, upper).mean(),
    }
    return pd.Series({**errors, **more, "most failed": rows["failed"].max()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--each", action="store_true")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--threads", type=int)
    parser.add_argument("-o", type=Path, help="Keep the runs here, and use any that are there.")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    folder, parts = options.data / "knockouts" / "long2019", []
    model, (strains, fluxes) = cell(folder), tables(folder)
    for fold, left in strains.groupby("condition" if options.each else "fold"):
        if options.only and fold not in options.only:
            continue
        inputs, began = strains.drop(left.index).drop(columns="fold"), time.process_time()
        if options.o and (options.o / fold / "result.nc").exists():
            run = enzemble.load(options.o / fold)
        else:
            data = pd.concat([inputs, fluxes[fluxes["condition"].isin(inputs["condition"])]])
            run = enzemble.fit(model, data, threads=options.threads)
            if options.o:
                run.save(options.o / fold)
        facts = {key: run.diagnostics[key] for key in ("converged", "disagreement", "effective_draws")}
        print(f"Without {fold}: {time.process_time() - began:.0f} CPU s, {facts}", flush=True)
        parts += [part for i in left.index for part in held_out(run, left.loc[[i]], fluxes, folder)]
    rows = pd.concat(parts).reset_index()
    for keys in (["task", "condition", "method"], ["task", "method"]):
        print(rows.groupby(keys)[list(rows)].apply(summary).round(2).to_string())


if __name__ == "__main__":
    main()
