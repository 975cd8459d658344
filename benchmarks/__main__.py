"""Enzemble's speed beside its peers', in one table. docs/validation.md gives the method."""

import argparse
import sys
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks.peers.table import Row
from benchmarks.truths.pathways import DATA

import enzemble

PARTS = ("release", "steady", "nuts", "scaling", "threads", "features")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument(
        "--only", default="", help="of the pathways or features in a part, those with this word"
    )
    parser.add_argument("--amici", type=Path, metavar="PYTHON", help="an interpreter that has AMICI")
    parser.add_argument(
        "--enzax", type=Path, metavar="PYTHON", help="an interpreter that has enzax and BlackJAX"
    )
    parser.add_argument("--release", type=Path, metavar="FOLDER", help="a checkout of an earlier release")
    parser.add_argument(
        "--runs", type=int, default=20, help="from whose scatter `nuts` finds effective draws"
    )
    parser.add_argument("--seed", type=int, default=7, help="of the generated networks and their data")
    parser.add_argument("--reactions", type=int, help="in `features`, and the smaller network of `scaling`")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    warnings.simplefilter("ignore", enzemble.Notice)
    rows = [Row("What", "Enzemble", "Beside", "Ratio"), Row(*["---"] * 4)]
    for name in options.parts or PARTS:
        for row in import_module(f"benchmarks.peers.{name}").rows(options):
            rows.append(row)
            print(*row, sep="; ", file=sys.stderr)
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main()
