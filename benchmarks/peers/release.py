"""The whole command `enzemble fit` on the methionine example, beside the release in `--release`.

The two take turns with the same seeds, on every core, after one fit each that compiles. Times are medians, and
elapsed, so the machine must be otherwise idle.
"""

import tempfile
from pathlib import Path
from statistics import median

from benchmarks.commands import cost
from benchmarks.peers.table import Row, rounded

import enzemble

SEEDS = 5


def fit(source, seed, folder):
    example = Path(enzemble.__file__).with_name("examples") / "methionine"
    inputs = [str(example / name) for name in ("model.toml", "data.csv")]
    line = ["-m", "enzemble", "fit", *inputs, "--seed", str(seed), "-o", tempfile.mkdtemp(dir=folder)]
    return cost(line, folder, PYTHONPATH=str(source))


def words(costs):
    doubt = max(own.doubt for own in costs)
    return f"{rounded(elapsed(costs))} s ({rounded(median(own.cpu for own in costs))} CPU s){doubt}"


def elapsed(costs):
    return median(own.elapsed for own in costs)


def rows(options):
    if not options.release:
        return
    sources = Path(enzemble.__file__).parents[1], (options.release / "src").resolve(strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        turns = [[fit(source, seed, Path(scratch)) for source in sources] for seed in (0, *range(SEEDS))]
        version = cost(["-m", "enzemble", "--version"], Path(scratch), PYTHONPATH=str(sources[1])).output
    ours, theirs = zip(*turns[1:], strict=True)
    ratio = f"{rounded(elapsed(ours) / elapsed(theirs))}x"
    yield Row("methionine: the command `fit`", words(ours), f"{version.strip()}: {words(theirs)}", ratio)
