"""How time and memory grow with the network, the draws and the conditions.

Each case has a process of its own. Its memory is the peak resident size, less that with the libraries loaded.
"""

import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import process_time

import numpy as np
import psutil
from benchmarks.large.hidden import enzyme_changes, hidden_experiments
from benchmarks.peers.steady import experiments_of, seconds_per_solve
from benchmarks.peers.table import Row, load_kernels, rounded
from benchmarks.truths.generated import generated_network
from benchmarks.truths.pathways import load_truth

import enzemble

REACTIONS, CONDITIONS = 8, 4


def solve(reactions):
    model = generated_network(reactions)
    table = enzyme_changes(model, 10, np.random.default_rng(0))
    return seconds_per_solve(*experiments_of(model, table, 128)), True


def fit(model, data, draws=1000):
    began = process_time()
    run = enzemble.fit(model, data, draws=draws, threads=1)
    return process_time() - began, run.diagnostics["converged"]


def fit_generated(reactions, seed):
    """Each condition measures a third of the fluxes and half as many concentrations, so the data grow tenfold too."""
    model = generated_network(reactions, seed)
    return fit(model, hidden_experiments(model, seed, CONDITIONS, 1, reactions // 3, reactions // 6).training)


def _measure(work, *inputs):
    warnings.simplefilter("ignore", enzemble.Notice)
    load_kernels()
    before = psutil.Process().memory_info().rss
    seconds, converged = work(*inputs)
    return seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before, converged


def growth(what, unit, scale, work, small, large):
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        costs = [pool.submit(_measure, work, *inputs).result() for inputs in (large, small)]
    words = (
        f"{rounded(scale * seconds)} {unit}, {rounded(size / 1e6)} MB" + ", NOT CONVERGED" * (not converged)
        for seconds, size, converged in costs
    )
    return Row(
        what, *words, ", ".join(f"{rounded(ratio)}x" for ratio in np.divide(costs[0][:2], costs[1][:2]))
    )


def experiments(truth, count):
    """Enzymes in turn, each changed by up to 30%."""
    rng, enzymes = np.random.default_rng(0), np.resize(truth.training_conditions["name"], count)
    changes = {f"c{i}": [(name, rng.uniform(0.7, 1.3))] for i, name in enumerate(enzymes)}
    return truth.measured(truth.conditions(changes))


def rows(options):
    truth = load_truth("methionine", options.data)
    few, many = experiments(truth, 6), experiments(truth, 60)
    n = options.reactions or REACTIONS
    cases = {
        f"generated network: a whole fit of {10 * n} reactions, beside {n}": (
            ("s", 1, fit_generated, [n, options.seed], [10 * n, options.seed])
        ),
        "generated network: a steady state of 800 reactions, beside 80": ("µs", 1e6, solve, [80], [800]),
        "methionine: a fit of 10,000 draws, beside 1,000": (
            ("s", 1, fit, [truth.model, few, 1000], [truth.model, few, 10_000])
        ),
        "methionine: a fit to 60 conditions, beside 6": (
            ("s", 1, fit, [truth.model, few, 1000], [truth.model, many, 1000])
        ),
    }
    yield from (growth(what, *case) for what, case in cases.items() if options.only in what)
