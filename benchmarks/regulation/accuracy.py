"""Rate error and coverage at default settings, beside the paper's method, in percent.

python -m benchmarks.regulation.accuracy paper|further|trial|random|unseen|sparse [DATA]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.regulation.cases import DATA, paper_cases
from benchmarks.regulation.further_pathways import further_cases
from benchmarks.regulation.random_pathways import CYCLE, random_pathway
from benchmarks.regulation.scores import score
from benchmarks.regulation.sparse_designs import sparse_cases
from benchmarks.regulation.trial_pathways import trial_cases

EXPERIMENTS = 50


def main(which: str, data: Path) -> None:
    drawn = {
        "random": lambda: list(map(random_pathway, range(CYCLE))),
        "unseen": lambda: list(map(random_pathway, range(CYCLE, 2 * CYCLE, 3))),
        "sparse": lambda: sparse_cases(1),
    }
    written = {"paper": lambda: paper_cases(data), "further": further_cases, "trial": trial_cases}
    if which in drawn:
        table = pd.DataFrame({case.name: score(case, [i]) for i, case in enumerate(drawn[which]())}).T
    else:
        table = pd.DataFrame({case.name: score(case, range(EXPERIMENTS)) for case in written[which]()}).T
    table["ratio"] = table["error"] / table["paper's error"]
    if which in drawn:
        kinds = table.groupby(table.index.str.split().str[0])
        summary = kinds.mean().assign(
            pathways=kinds.size(), worse=100 * kinds["ratio"].agg(lambda r: (r > 1).mean())
        )
        logs = kinds[["error", "paper's error", "ratio"]].agg(lambda column: np.log(column).mean())
        print(summary.assign(**np.exp(logs)).round(2).to_string())
    else:
        print(table.round(2).to_string())
    print(f"Geometric mean of the ratio of errors: {np.exp(np.log(table['ratio']).mean()):.2f}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]) if len(sys.argv) > 2 else DATA)
