"""Six deletion strains on K-FIT's network of 305 reactions (Gopalakrishnan et al. 2020), converted with no edit.

    python -m benchmarks.k_ecoli307 [--folds 0 1 2] [--data FOLDER] [--threads N] [-o FOLDER]

A fold leaves out every third strain. The scores are those of `validate --against`.
"""

import argparse
import resource
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from benchmarks.truths.pathways import DATA

import enzemble
from enzemble.analysis.planning.baselines import score_table

FOLDS = 3


def split(folder, fold):
    """The model, the table to fit, and that of the strains left out."""
    with TemporaryDirectory() as converted:
        draft = enzemble.convert(folder / "knockouts" / "k-ecoli307" / "k-ecoli307_model.xlsx", converted)
        rows = pd.read_csv(Path(converted) / "data.csv")
    strains = sorted(set(rows["condition"]) - {"reference"})
    is_left = rows["condition"].isin(strains[fold::FOLDS])
    return draft.model, rows[~is_left], rows[is_left]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, nargs="+", default=range(FOLDS))
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--threads", type=int)
    parser.add_argument("-o", type=Path, help="Keep the runs here, and use any that are there.")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    parts = []
    for fold in options.folds:
        model, fitted, left = split(options.data, fold)
        began, kept = time.process_time(), options.o and options.o / str(fold)
        if kept and (kept / "result.nc").exists():
            run = enzemble.load(kept)
        else:
            run = enzemble.fit(model, fitted, threads=options.threads)
            if kept:
                run.save(kept)
        cost = f"{time.process_time() - began:.0f} CPU s, {resource.getrusage(0).ru_maxrss / 1e6:.1f} GB"
        print(f"Without {list(left['condition'].unique())}: {cost}, {run.diagnostics}", flush=True)
        found = enzemble.validate(run, against=left, threads=options.threads)
        print(found.tables["conditions"].to_string(), found.tables["baselines"].to_string(), sep="\n")
        parts.append(found.tables["held_out"])
    rows = pd.concat(parts, ignore_index=True)
    print(score_table(model, rows.assign(deleted=False)).round(2).to_string())


if __name__ == "__main__":
    main()
