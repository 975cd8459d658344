"""Does the ensemble name the true largest contributor, and does the check name a reaction that lost an effector?

    python -m benchmarks.joined.accuracy [CASE ...] [--fluxes] [--seeds 0,1] [--draws N] [--keep DIR]

The data are every balanced concentration and each enzyme that changes, at 15 times with 5% noise.
"""

import argparse
from pathlib import Path
from time import process_time

import pandas as pd
from benchmarks.joined.cases import CASES
from benchmarks.truths.pathways import DATA

import enzemble

KEYS = ["condition", "time", "reaction"]
CLEAR = 0.1  # a change in ln rate of twice the noise


def largest(rows, share):
    return rows.loc[rows[share].dropna().groupby([rows[key] for key in KEYS]).idxmax()].set_index(KEYS)


def contributor_scores(case, run):
    """Where the true largest share is over a half. A share that the run leaves undefined counts as wrong."""
    truth = case.contributions.query("abs(whole) > 1e-6").eval("share = part / whole")
    truth = largest(truth, "share").query("share > 0.5")
    found = largest(run.tables["contributions"], "median")["metabolite"].reindex(truth.index)
    right, clear = found == truth["metabolite"], truth["whole"].abs() > CLEAR
    bands = run.tables["contributions_in_ln"].merge(case.contributions, on=[*KEYS, "metabolite"])
    bands = bands.query("defined and abs(part) > 1e-6")
    return {
        "cases": len(truth),
        "right": right.mean(),
        "defined": found.notna().mean(),
        "right if defined": right[found.notna()].mean(),
        "clear cases": clear.sum(),
        "right if clear": right[clear].mean(),
        "parts covered": bands["part"].between(bands["lower"], bands["upper"]).mean(),
    }


def named(run):
    faults = run.tables["disagreements"].drop_duplicates("fault")
    return "; ".join(
        f"{row.reaction} or {row.alternatives}".removesuffix(" or ") for row in faults.itertuples()
    )


def fitted(model, data, folder, options, seed):
    if folder and folder.exists():
        return enzemble.load(folder)
    used = process_time()
    run = enzemble.fit(model, data, draws=options.draws, seed=seed, threads=options.threads)
    print(f"fitted with {process_time() - used:.0f} s of CPU", flush=True)
    if folder:
        run.save(folder)
    return run


def trial(name, case, seed, variant, options):
    """The `variant` is complete, or else the reaction that loses its effector."""
    data, model = (
        case.experiment(seed, options.fluxes),
        case.model if variant == "complete" else case.without(variant),
    )
    folder = options.keep and options.keep / f"{name}{'-fluxes' * options.fluxes}-{variant}-{seed}"
    ensemble = fitted(model, data, folder, options, seed)
    used = process_time()
    run = enzemble.regulation(model, data, ensemble=ensemble, times=case.times[1:], threads=options.threads)
    row = {
        "case": name,
        "model": variant,
        "seed": seed,
        "ln Z": ensemble.diagnostics.get("log_evidence"),
        "CPU s": process_time() - used,
        "named": named(run),
    }
    row["reversed"] = " ".join(
        run.tables["reversals"].sort_values("median", key=abs)["reaction"][::-1].unique()
    )
    worst = run.tables["misfits"].query("score > 0.99 * score.max()")
    row |= {"worst": " ".join(worst["reaction"]), "score": worst["score"].max()}
    return row | (contributor_scores(case, run) if variant == "complete" else {})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--models", help="only these: complete, or a reaction that loses its effector")
    parser.add_argument("--fluxes", action="store_true", help="measure every rate too")
    parser.add_argument("--seeds", default="0")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--keep", type=Path, help="a folder in which fits are saved, and found again")
    options = parser.parse_args()
    cases = {name: CASES[name](options.data) for name in options.cases}
    rows = [
        trial(name, case, int(seed), variant, options)
        for name, case in cases.items()
        for variant in (options.models.split(",") if options.models else ["complete", *case.removable])
        for seed in options.seeds.split(",")
    ]
    print(pd.DataFrame(rows).round(2).to_string(index=False, na_rep=""))
