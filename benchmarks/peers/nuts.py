"""Methionine: effective draws per CPU-second, beside enzax with NUTS, given the true curvature.

Effective draws are the posterior variance over the variance of the posterior mean across `--runs` runs, for the
worst prediction.
"""

import json
import os
import subprocess
from pathlib import Path
from time import process_time

import numpy as np
from benchmarks.peers.table import Row, load_kernels, rounded
from benchmarks.truths.pathways import load_truth

import enzemble


def effective_draws(means, variances):
    """From `[run, prediction]`, for each prediction that varies."""
    means, variance = np.asarray(means), np.mean(variances, axis=0)
    varies = variance > (1e-6 * means.mean(axis=0)) ** 2
    return variance[varies] / means[:, varies].var(axis=0, ddof=1)


def by_enzemble(model, data, conditions, runs):
    """Each run is a whole default fit, from the prior on."""
    load_kernels()
    tables, spent = [], 0.0
    for seed in range(runs):
        began = process_time()
        run = enzemble.fit(model, data, seed=seed, threads=1)
        spent += process_time() - began
        tables.append(enzemble.predict(run, conditions, threads=1).query("kind == 'flux'"))
    return effective_draws([t["mean"] for t in tables], [t["sd"] ** 2 for t in tables]), spent / runs


def by_enzax(python, conditions, runs):
    script = Path(__file__).with_name("enzax_side.py")
    core = [min(os.sched_getaffinity(0))]  # XLA's idle threads would spin on the others, and be counted
    line = [python, "-P", script, str(runs), str(conditions)]
    printed = subprocess.check_output(line, preexec_fn=lambda: os.sched_setaffinity(0, core))
    *moments, seconds = json.loads(printed)
    return effective_draws(*moments), seconds


def rate(draws, seconds):
    return draws.min() / seconds


def words(draws, seconds):
    each = f"{rounded(draws.min())} in {rounded(seconds)} s; median {rounded(np.median(draws))}"
    return f"{rounded(rate(draws, seconds))} ({each})"


def rows(options):
    truth = load_truth("methionine", options.data)
    for count, title in ((1, "one condition"), (12, "12 conditions")):
        if options.only not in title:
            continue
        conditions = truth.training_conditions.head(count)
        ours = by_enzemble(truth.model, truth.measured(conditions), conditions, options.runs)
        row = Row(f"methionine, {title}: effective draws per CPU-second", words(*ours))
        if options.enzax:
            theirs = by_enzax(options.enzax, count, options.runs)
            row = row._replace(
                other=f"enzax {words(*theirs)}", ratio=f"{rounded(rate(*ours) / rate(*theirs))}x"
            )
        yield row
