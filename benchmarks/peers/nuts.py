"""Methionine: effective draws per CPU-second, beside enzax with NUTS, given the true curvature.

Effective draws are the posterior variance over the variance of the posterior mean across `--runs` runs, for the
worst prediction. With 20 runs each estimate is uncertain by a third, so the worst is too low on both sides, and the
median is steadier. Neither is capped, but a fit keeps only 1,000 draws, whereas the successive draws of NUTS are
anticorrelated, and count for more than their number.

Enzemble fits first its own, far wider ensemble, and then the very posterior that enzax samples.
"""

import json
import os
import subprocess
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
from benchmarks.peers import enzax_posterior
from benchmarks.peers.table import Row, load_kernels, rounded
from benchmarks.truths.pathways import load_truth
from scipy.stats import ttest_ind

import enzemble

FALSE_ALARM = 0.001  # the chance that equal posteriors are said to differ


class Runs(NamedTuple):
    """The fluxes' moments as `[run, prediction]`, and the seconds that a run takes."""

    means: np.ndarray
    variances: np.ndarray
    seconds: float


def effective_draws(means, variances):
    """From `[run, prediction]`, for each prediction that varies."""
    variance = variances.mean(axis=0)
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
    return Runs(np.array([t["mean"] for t in tables]), np.array([t["sd"] ** 2 for t in tables]), spent / runs)


def by_enzax(python, conditions, runs):
    script = Path(__file__).with_name("enzax_side.py")
    core = [min(os.sched_getaffinity(0))]  # XLA's idle threads would spin on the others, and be counted
    line = [python, "-P", script, str(runs), str(conditions)]
    printed = subprocess.check_output(line, preexec_fn=lambda: os.sched_setaffinity(0, core))
    means, variances, seconds, posterior = json.loads(printed)
    return Runs(np.array(means), np.array(variances), seconds), posterior


def agreement(ours, theirs):
    """Welch's test of each flux's mean and variance, by the scatter between runs, with Bonferroni's correction."""
    test = ttest_ind(*(np.hstack([own.means, own.variances]) for own in (ours, theirs)), equal_var=False)
    our_sd, their_sd = (np.sqrt(own.variances.mean(axis=0)) for own in (ours, theirs))
    shift = np.abs(ours.means.mean(axis=0) - theirs.means.mean(axis=0)) / their_sd
    found = (
        f"means within {rounded(shift.max())} sd, sds within {np.abs(our_sd / their_sd - 1).max():.0%}, "
        f"at most {rounded(np.abs(test.statistic).max())} standard errors"
    )
    if not test.pvalue.min() > FALSE_ALARM / test.pvalue.size:
        raise RuntimeError(f"The posteriors differ: {found}")
    return found


def rate(runs):
    return effective_draws(runs.means, runs.variances).min() / runs.seconds


def words(runs):
    draws = effective_draws(runs.means, runs.variances)
    each = f"{rounded(draws.min())} in {rounded(runs.seconds)} s; median {rounded(np.median(draws))}"
    return f"{rounded(rate(runs))} ({each})"


def row(title, ours, theirs):
    beside = (f"enzax {words(theirs)}", f"{rounded(rate(ours) / rate(theirs))}x") if theirs else ()
    return Row(f"methionine, {title}: effective draws per CPU-second", words(ours), *beside)


def rows(options):
    truth = load_truth("methionine", options.data)
    for count, title in ((1, "one condition"), (12, "12 conditions")):
        shared = f"{title}, same posterior"
        if options.only not in shared:
            continue
        theirs, posterior = by_enzax(options.enzax, count, options.runs) if options.enzax else (None, None)
        if options.only in title:
            conditions = truth.training_conditions.head(count)
            ours = by_enzemble(truth.model, truth.measured(conditions), conditions, options.runs)
            yield row(title, ours, theirs)
        if posterior:
            model, data = enzax_posterior.model(posterior), enzax_posterior.table(posterior)
            ours = by_enzemble(model, data, data.query("kind == 'enzyme'"), options.runs)
            yield row(f"{shared} ({agreement(ours, theirs)})", ours, theirs)
