"""Time and error beside GPy's coregionalised Gaussian process, on the same data in one process.

pip install GPy matplotlib; python -m benchmarks.regulation.gpy_timing [DATA]
"""

import sys
import time
import warnings
from pathlib import Path

import GPy
import numpy as np
import pandas as pd
from benchmarks.regulation.cases import DATA, paper_cases
from benchmarks.regulation.peers import Fits, peer_rates
from benchmarks.regulation.scores import fine_times, rate_scores
from threadpoolctl import threadpool_limits

import enzemble
from enzemble.formats.sources import load_table
from enzemble.gp.series import Series
from enzemble.gp.smooth import Smoother

EXPERIMENTS = 10


def coregionalised(rows: pd.DataFrame) -> GPy.Model:
    """One squared-exponential kernel of rank 1 with private variances, on standardised series; one start."""
    parts = [part for _, part in rows.groupby(["kind", "name"])]
    times = [part[["time"]].to_numpy() for part in parts]
    values = [
        ((part["value"] - part["value"].mean()) / part["value"].std()).to_numpy()[:, None] for part in parts
    ]
    kernel = GPy.kern.RBF(1, lengthscale=rows["time"].max() / 10)
    model = GPy.models.GPCoregionalizedRegression(
        times, values, GPy.util.multioutput.ICM(1, len(parts), kernel)
    )
    model.optimize()
    return model


def curves(model: GPy.Model, rows: pd.DataFrame, at: np.ndarray) -> Fits:
    fits, step = {}, 1e-4 * at.max()
    for i, (key, part) in enumerate(rows.groupby(["kind", "name"])):
        early, late = (model.predict_noiseless(np.c_[at + h, 0 * at + i])[0][:, 0] for h in (-step, step))
        mean, sd = part["value"].mean(), part["value"].std()
        fits[key] = mean + sd * (early + late) / 2, sd * (late - early) / (2 * step), 0 * at
    return fits


def our_fit(parts: list[pd.DataFrame]) -> None:
    smoother = Smoother(np.random.default_rng(0))
    for rows in parts:
        smoother(
            [
                [
                    Series(name, *part.to_numpy().T)
                    for name, part in rows.groupby("name")[["time", "value", "sd"]]
                ]
            ]
        )


def timed(task, *arguments):
    start = time.process_time()
    return task(*arguments), 1000 * (time.process_time() - start)


def main(data_folder: Path) -> None:
    for case in paper_cases(data_folder):
        found = []
        for seed in range(EXPERIMENTS):
            data = case.experiment(seed)
            parts = [data[data["condition"] == name] for name in case.truth]
            models, theirs = zip(*(timed(coregionalised, part) for part in parts), strict=True)
            left = list(models)
            rates = peer_rates(
                case, data, fine_times(case), lambda *given, left=left: curves(left.pop(0), *given)
            )
            found.append(
                {
                    "GPy fit, ms": sum(theirs),
                    "our fit with 1,000 draws, ms": timed(our_fit, parts)[1],
                    "whole analysis, ms": timed(
                        enzemble.regulation, case.model, load_table(data, case.model)
                    )[1],
                    "GPy rate error, %": 100 * rate_scores(case, rates)[0],
                }
            )
        print(case.name, pd.DataFrame(found).median().round(1).to_string(), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else DATA)
