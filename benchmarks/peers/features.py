"""The commands that fit again, beside one fit of a generated network: CPU time of the whole command, by default."""

import tempfile
from pathlib import Path

from benchmarks.commands import FITTING, command_cost, write_inputs
from benchmarks.peers.table import Row, load_kernels, rounded

REACTIONS = 60
REFITTING = "update, by a condition", "validate, one condition", "discover"


def words(cost):
    return f"{rounded(cost.cpu)} s ({rounded(cost.elapsed)} s elapsed){cost.doubt}"


def rows(options):
    load_kernels()
    reactions = options.reactions or REACTIONS
    with tempfile.TemporaryDirectory() as scratch:
        names = write_inputs(folder := Path(scratch), reactions, options.seed)
        fit = command_cost(FITTING["fit"], folder, names)
        for title in REFITTING:
            if options.only in title:
                own = command_cost(FITTING[title], folder, names)
                what = f"{reactions} reactions: {title}, beside a fit"
                yield Row(what, words(own), words(fit), f"{rounded(own.cpu / fit.cpu)}x")
