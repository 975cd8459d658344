"""Rate error and coverage, in percent, under errors as laboratories have them.

python -m benchmarks.regulation.lab_errors
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from benchmarks.regulation.random_pathways import CYCLE, random_pathway
from benchmarks.regulation.scores import fine_times, rate_scores

import enzemble

PATHWAYS = 40
SCATTER = 0.05


def variants(rows: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """From rows without noise."""

    def noisy(rows: pd.DataFrame, sd: float, *shared_by: str) -> pd.DataFrame:
        groups = rows.groupby(list(shared_by)).ngroup().to_numpy() if shared_by else np.arange(len(rows))
        return rows.assign(value=rows["value"] * rng.lognormal(0, sd, len(rows))[groups])

    def thrice(rows: pd.DataFrame) -> pd.DataFrame:
        return pd.concat(rows.assign(copy=i) for i in range(3))

    plain = noisy(rows, SCATTER)
    injected = noisy(thrice(plain), 0.005).drop(columns="copy")
    flasks = noisy(noisy(thrice(rows), SCATTER), 0.1, "copy", "name").rename(columns={"copy": "sample"})
    limits = plain.groupby("name")["value"].transform("quantile", 0.2).where(plain["kind"] == "concentration")
    slips = np.where(rng.random(len(rows)) < 0.04, rng.choice([0.3, 3], len(rows)), 1)
    return {
        "one reading of each sample": plain,
        "three injections": injected,
        "three injections, labelled": injected.assign(sample=injected["time"].rank(method="dense")),
        "a factor on each sample": noisy(noisy(rows, 0.03), 0.04, "time"),
        "three flasks, labelled": flasks,
        "4% outliers": plain.assign(value=plain["value"] * slips),
        "20% censored": plain.assign(
            value=plain["value"].astype(str).mask(plain["value"] < limits, "<" + limits.astype(str))
        ),
    }


def main() -> None:
    found = []
    for seed in range(CYCLE, CYCLE + PATHWAYS):
        case = random_pathway(seed)
        case = replace(
            case, times=np.unique(case.times), noise=dict.fromkeys(case.noise, (0, 0)), referenced=False
        )
        for name, rows in variants(case.experiment(seed), np.random.default_rng(seed)).items():
            rates = enzemble.regulation(case.model, rows, times=fine_times(case), draws=400).tables["rates"]
            found.append((name, *100 * np.array(rate_scores(case, rates))))
    table = pd.DataFrame(found, columns=["errors", "error", "coverage"]).groupby("errors", sort=False)
    print(table.agg(error=("error", "median"), coverage=("coverage", "mean")).round(1))


if __name__ == "__main__":
    main()
