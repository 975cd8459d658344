"""Fit GRASP's 79-reaction tutorial to a hidden draw of its prior: `python -m benchmarks.large`."""

import argparse
import resource
import warnings
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from benchmarks.large.hidden import hidden_experiments
from benchmarks.truths.pathways import DATA

import enzemble

KEYS = ["condition", "kind", "name"]


def scores(run, hidden):
    """Coverage, and the error of the median: of fluxes over their reference, and of ln concentration."""
    predicted = enzemble.predict(run, hidden.unseen).set_index(KEYS)
    predicted, truth = predicted.loc[hidden.truth.index], hidden.truth
    scale = hidden.reference.loc[truth.index.droplevel("condition")].abs().to_numpy()
    is_flux = (truth.index.get_level_values("kind") == "flux") & (scale > 0)
    is_level = truth.index.get_level_values("kind") == "concentration"
    # A quantity that no draw can change would be covered trivially.
    varies = predicted["upper"] > predicted["lower"]
    flux = ((predicted["median"] - truth) / scale)[is_flux].abs()
    level = np.log((predicted["median"] / truth)[is_level]).abs()
    # An unmeasured concentration's reference value is hardly informed, so its error is given apart.
    is_measured = level.index.get_level_values("name").isin(hidden.training["name"])
    return {
        "coverage": truth.between(predicted["lower"], predicted["upper"])[varies].mean(),
        "mean flux error": flux.mean(),
        "RMS flux error": np.sqrt(np.mean(flux**2)),
        "mean error of measured concentrations": level[is_measured].mean(),
        "mean error of other concentrations": level[~is_measured].mean(),
        "the same of their fold changes": fold_errors(run, hidden)[level.index[~is_measured]].mean(),
    }


def fold_errors(run, hidden):
    """In the logarithm, with each draw's concentration taken over its own reference."""
    same = hidden.unseen.head(1).assign(condition="same", value=1.0)
    rows = enzemble.predict(run, pd.concat([hidden.unseen, same]), per_draw=True)
    levels = rows.query("kind == 'concentration'").pivot(index=KEYS, columns="draw", values="value")
    folds = levels.div(levels.loc["same"].loc[levels.index.droplevel("condition")].to_numpy()).median(axis=1)
    true = hidden.truth / hidden.reference.loc[hidden.truth.index.droplevel("condition")].to_numpy()
    return np.log(folds / true).abs()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hidden", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--save", type=Path, help="a folder for the runs")
    options = parser.parse_args()
    warnings.simplefilter("ignore", enzemble.Notice)
    model = enzemble.read_model(options.data / "grasp/workbooks/tutorial_05_large_scale.xlsx")
    prior = enzemble.sample(model, threads=1)
    print(f"1,000 stable prior draws: {prior.diagnostics['seconds']:.2f} s on one core")
    results = {}
    for seed in options.hidden:
        hidden = hidden_experiments(model, seed)
        began, clock = process_time(), perf_counter()
        run = enzemble.fit(model, hidden.training, threads=options.threads)
        results[seed] = {
            "seconds": perf_counter() - clock,
            "CPU seconds": process_time() - began,
            "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
            **{key: run.diagnostics[key] for key in ("disagreement", "effective_draws", "converged")},
            **scores(run, hidden),
            **{f"prior's {name}": value for name, value in scores(prior, hidden).items()},
        }
        if options.save:
            run.save(options.save / f"hidden-{seed}")
        print(pd.DataFrame(results).to_string(float_format="{:.3g}".format), flush=True)


if __name__ == "__main__":
    main()
