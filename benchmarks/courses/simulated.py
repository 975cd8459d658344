"""Fits to noisy time courses of the true pathways, scored on what they were not given.

    python -m benchmarks.courses.simulated [methionine|teusink|chassagnole] [--sets N] [--seed N] [--draws N] [-o RUN]

The data are every balanced concentration at 15 times, with 5% noise. No flux is measured.
"""

import argparse
from pathlib import Path
from time import perf_counter, process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from benchmarks.truths.pathways import DATA, load_truth

import enzemble

NOISE, POINTS = 0.05, 15
KEYS = ["condition", "time", "kind", "name"]


class Case(NamedTuple):
    """Changes are folds. `branches` are the rates that the balances cannot split."""

    span: float
    fitted: dict
    unseen: dict
    branches: tuple

    @property
    def times(self):
        return np.r_[0, np.geomspace(self.span / 100, self.span, POINTS - 1)].round(4).tolist()


def steps(*changes):
    return {f"{name} x{fold}": [(name, fold)] for name, fold in changes}


def inputs_of(truth, changes):
    """A fold of a balanced metabolite is a pulse."""
    rows = truth.conditions(changes)
    return rows.assign(kind=rows["kind"].mask(rows["name"].isin(truth.model.balanced), "initial"))


CASES = {
    "methionine": Case(
        3.0,
        steps(("vINFLUX", 1.5), ("vCBS", 0.5), ("vMTHFR", 0.2)),
        steps(("vINFLUX", 0.5), ("vCBS", 1.5), ("vMATI", 0.5), ("vGNMT", 2.0), ("vMS", 2.0), ("vBHMT", 2.0)),
        ("vPROT", "vMATI", "vMATIII", "vMETH", "vGNMT", "vMS", "vBHMT", "vCBS"),
    ),
    "teusink": Case(
        1.0,
        steps(("GLCi", 50.0)),
        steps(("GLCi", 10.0), ("vATP", 1.3)),
        ("vGLT", "vPFK", "vG3PDH", "vGAPDH", "vPDC", "vSUC", "vADH", "vATP"),
    ),
    "chassagnole": Case(
        30.0,
        steps(("glc", 36.0)),
        steps(("glc", 5.0), ("vPFK", 0.7)),
        ("vPGI", "vPGM", "vG6PDH", "vPK", "vpepCxylase", "vPDH", "vDAHPS", "vTKA", "vTKB", "vTA"),
    ),
}


def noisy_data(truth, case, seed):
    inputs = inputs_of(truth, case.fitted)
    levels = truth.course(inputs, case.times).query("kind == 'concentration'")
    noise = 1 + NOISE * np.random.default_rng(seed).standard_normal(len(levels))
    return pd.concat([inputs, levels.assign(value=levels["value"] * noise, sd=NOISE * levels["value"])])


def against_truth(run, truth, changes, times):
    """The predictions after time 0, with the true `value`."""
    inputs = inputs_of(truth, changes)
    rows = enzemble.predict(run, inputs, times=times[1:], threads=1).merge(
        truth.course(inputs, times[1:]), on=KEYS
    )
    error = np.log((rows["median"] / rows["value"]).where(lambda ratio: ratio > 0))
    return rows.assign(covered=rows["value"].between(rows["lower"], rows["upper"]), error=error)


def scores(rows):
    return pd.Series({"RMS of ln": (rows["error"] ** 2).mean() ** 0.5, "coverage": rows["covered"].mean()})


def checked(run, truth, case):
    unseen = against_truth(run, truth, case.unseen, case.times).query("kind == 'concentration'")
    return unseen, against_truth(run, truth, case.fitted, case.times).query("name in @case.branches")


def report(sets):
    titles = {"Unseen steps": "condition", "Rates at branches": "name"}
    for (title, key), parts in zip(titles.items(), zip(*sets, strict=True), strict=True):
        table = pd.concat(parts).groupby(key, sort=False)[["error", "covered"]].apply(scores)
        table.loc["all"] = scores(pd.concat(parts))
        each = " ".join(f"{rows['covered'].mean():.0%}" for rows in parts)
        print(f"\n{title}\n{table.round(3)}\nCoverage by data set: {each}")


def timed_fit(model, data, options):
    began, used = perf_counter(), process_time()
    run = enzemble.fit(
        model,
        data,
        draws=options.draws,
        seed=options.seed,
        threads=options.threads,
        max_time=options.max_time,
    )
    print(f"Fitted in {perf_counter() - began:.0f} s, with {process_time() - used:.0f} s of CPU")
    print(run.diagnostics, flush=True)
    if options.output:
        run.save(options.output)
    return run


def option_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--max-time", help="for each fit")
    parser.add_argument("--output", "-o", type=Path, help="where to save the run")
    return parser


if __name__ == "__main__":
    parser = option_parser(__doc__)
    parser.add_argument("pathway", choices=CASES, nargs="?", default="methionine")
    parser.add_argument("--sets", type=int, default=1, help="data sets, each with its own noise")
    options = parser.parse_args()
    truth, case = load_truth(options.pathway, options.data), CASES[options.pathway]
    sets = []
    for seed in range(options.seed, options.seed + options.sets):
        sets.append(checked(timed_fit(truth.model, noisy_data(truth, case, seed), options), truth, case))
    report(sets)
