"""Elapsed time on every core, beside one. The machine must be otherwise idle."""

import os
from time import perf_counter

from benchmarks.large.hidden import hidden_experiments
from benchmarks.peers.table import LARGE, Row, load_kernels, rounded
from benchmarks.truths.pathways import load_truth

import enzemble


def seconds(model, data, threads):
    began = perf_counter()
    enzemble.fit(model, data, threads=threads)
    return perf_counter() - began


def rows(options):
    load_kernels()
    cores, truth = len(os.sched_getaffinity(0)), load_truth("methionine", options.data)
    large = enzemble.read_model(options.data / LARGE)
    cases = {
        "methionine": (truth.model, truth.measured(truth.training_conditions)),
        "tutorial_05": (large, hidden_experiments(large, 1).training),
    }
    for name, inputs in cases.items():
        if options.only in name:
            many, one = seconds(*inputs, cores), seconds(*inputs, 1)
            what = f"{name}: a whole fit on {cores} cores, beside 1"
            yield Row(what, f"{rounded(many)} s", f"{rounded(one)} s", f"{one / many:.1f}x")
