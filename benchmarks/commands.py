"""Every command, on a small and a large generated network: `python -m benchmarks.commands`.

Each runs once, in a process of its own. A cell gives the CPU time of the whole command, that of the Python function
within it, and the peak memory. The large network is not fitted unless `--fit-large` is given: its run is the prior.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import pandas as pd
from benchmarks.large.hidden import hidden_experiments
from benchmarks.peers.table import rounded
from benchmarks.regulation.large_inputs import chain
from benchmarks.truths.generated import generated_network

import enzemble

CONDITIONS, UNSEEN, POINTS = 4, 10, 20
FITTING = {
    "fit": "fit model.toml data.csv -o run",
    "update, by a condition": "update run more.csv -o updated",
    "validate, one condition": "validate run --condition {condition}",
    "discover": "discover model.toml data.csv -o discovered",
    "compare, two models": "compare model.toml rival.toml --data data.csv --error 1 -o compared",
    "validate --quick": "validate run --quick",
    "validate --against": "validate run --against more.csv",
}
OTHERS = {
    "example": "example methionine example",
    "check": "check model.toml data.csv",
    "convert": "convert model.toml -o converted",
    "sample": "sample model.toml -o prior",
    "predict": "predict {run} unseen.csv -o out.csv",
    "predict --relative": "predict {run} unseen.csv --relative -o out.csv",
    "predict --given": "predict {run} planned.csv --given known.csv -o out.csv",
    "predict --per-draw": "predict {run} planned.csv --per-draw -o out.csv",
    "predict, 10 times": "predict {run} planned.csv --times 0,.01,.03,.1,.3,1,3,10,30,100 -o out.csv",
    "control": "control {run} -o out.csv",
    "constants --per-draw": "constants {run} --per-draw -o out.csv",
    "export, 10 draws": "export {run} --sbml sbml --draws 10",
    "convert, SBML": "convert sbml/{draw} --keep-laws -o kept",
    "predict, SBML": "predict sbml/{draw} --times 0,1,10 -o out.csv",
    "design": "design {run} -o out.csv",
    "optimize": "optimize {run} --maximize {flux} -o out.csv",
    "regulation": "regulation chain/model.toml chain/data.csv -o regulated",
}
# The command line, with a clock around the function that it calls. The peak that `wait4` gives would be the parent's.
TIMED = """
import atexit, pathlib, sys, time, enzemble
from enzemble.cli.app import main
function = getattr(enzemble, sys.argv[1])
def timed(*inputs, **options):
    began = time.process_time()
    result = function(*inputs, **options)
    with open("seconds", "w") as file:
        print(time.process_time() - began, file=file)
    return result
timed.__signature__ = function.__signature__
setattr(enzemble, sys.argv[1], timed)
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
main()
"""


class Cost(NamedTuple):
    elapsed: float
    cpu: float
    output: str

    @property
    def peak(self):
        """In bytes, if the process was `TIMED`."""
        return int(self.output.partition("VmHWM:")[2].split()[0]) * 1024

    @property
    def doubt(self):
        return ", NOT CONVERGED" * ("did not converge" in self.output)


def cost(arguments, folder, **environment):
    """Of a Python process with these `arguments`. It keeps its bytecode, as an installed package has it."""
    began, environment = perf_counter(), os.environ | environment | {"PYTHONDONTWRITEBYTECODE": ""}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, stdout=log, stderr=log, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
    elapsed, output = perf_counter() - began, (folder / "log").read_text()
    if status:
        sys.exit(f"{' '.join(arguments).replace(TIMED, 'enzemble')} failed:\n{output}")
    return Cost(elapsed, usage.ru_utime + usage.ru_stime, output)


def command_cost(line, folder, names):
    run = "run" if (folder / "run").exists() else "prior"
    draw = min((path.name for path in folder.glob("sbml/*.xml")), default="")
    return cost(["-c", TIMED, *line.format(run=run, draw=draw, **names).split()], folder)


def write_inputs(folder, reactions, seed):
    """Returns the names that the commands leave open."""
    model = generated_network(reactions, seed)
    hidden = hidden_experiments(model, seed, CONDITIONS + 1, UNSEEN, reactions // 3, reactions // 6)
    conditions = pd.unique(hidden.training["condition"])
    is_later = hidden.training["condition"] == conditions[-1]
    more = hidden.training[is_later]
    tables = {"data": hidden.training[~is_later], "more": more, "unseen": hidden.unseen}
    tables |= {"planned": more.head(1), "known": more.iloc[1:2]}
    (folder / "chain").mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    enzymes = [reaction for reaction in model.reactions if reaction.has_states]
    rival = enzemble.change_model(model, reactions={enzymes[0].id: {"inhibitors": [model.balanced[-1]]}})
    enzemble.write_model(model, folder / "model.toml")
    enzemble.write_model(rival, folder / "rival.toml")
    chain(folder / "chain", reactions, POINTS)
    return {"flux": enzymes[len(enzymes) // 2].id, "condition": conditions[0]}


def cell(line, folder, names):
    whole, own = command_cost(line, folder, names), float((folder / "seconds").read_text())
    return f"{rounded(whole.cpu)} ({rounded(own)}) s, {rounded(whole.peak / 1e6)} MB{whole.doubt}"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("only", nargs="*", help="the commands whose titles start so; all by default")
    parser.add_argument("--sizes", nargs="+", type=int, default=[20, 200], metavar="REACTIONS")
    parser.add_argument("--seed", type=int, default=7, help="of the networks and their data")
    parser.add_argument("--fit-large", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the runs, which later calls reuse")
    options = parser.parse_args()
    warnings.simplefilter("ignore", enzemble.Notice)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {n: Path(options.keep or scratch, f"{n}-{options.seed}") for n in options.sizes}
        names = {n: write_inputs(folder, n, options.seed) for n, folder in folders.items()}
        fitted = options.sizes if options.fit_large else options.sizes[:1]
        print("| Command |", *(f"{n} reactions |" for n in folders))
        print("|---" * (1 + len(folders)) + "|")
        for title, line in (FITTING | OTHERS).items():
            if title.startswith(tuple(options.only or [""])):
                cells = (
                    cell(line, folder, names[n]) if title in OTHERS or n in fitted else ""
                    for n, folder in folders.items()
                )
                print("|", " | ".join([title, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
