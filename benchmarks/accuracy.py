"""How well a default fit predicts experiments that it has not seen: `python -m benchmarks.accuracy`."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.truths.pathways import DATA, load_truth

import enzemble

PATHWAYS = ("methionine", "teusink", "chassagnole")


def scores(truth, run):
    """Errors on the measured fluxes in the validation conditions, and on flux control."""
    true = truth.measured(truth.validation_conditions, ("flux",))
    true = true[(true["kind"] == "flux") & true["sd"].notna()].set_index(["condition", "name"])["value"]
    rows = enzemble.predict(run, truth.validation_conditions, per_draw=True).query("kind == 'flux'")
    draws = rows.pivot(index=["condition", "name"], columns="draw", values="value").loc[true.index]
    errors = draws.sub(true, axis=0)
    rms = np.sqrt((errors**2).groupby("condition").mean()).to_numpy()
    lower, upper = draws.quantile(0.025, axis=1), draws.quantile(0.975, axis=1)
    rmse = np.sqrt((errors.mean(axis=1) ** 2).mean())
    control = run.tables["control"].merge(truth.control).query("kind == 'flux'").dropna()
    rounding = 1e-6 * true.abs()
    return {
        "median flux": true.abs().median(),
        "95th percentile of RMS error": np.nanquantile(rms, 0.95),
        "failed solves": np.isnan(rms).mean(),
        "coverage": ((lower - rounding <= true) & (true <= upper + rounding)).mean(),
        "width over RMSE": (upper - lower).mean() / rmse,
        "control RMSE": np.sqrt(((control["mean"] - control["coefficient"]) ** 2).mean()),
        "seconds": run.diagnostics["seconds"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pathways", nargs="*", default=PATHWAYS)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", enzemble.Notice)
    results = {}
    for name in options.pathways:
        truth = load_truth(name, options.data)
        data = truth.measured(truth.training_conditions, ("flux",))
        for seed in range(options.seeds):
            results[name, seed] = scores(truth, enzemble.fit(truth.model, data, seed=seed))
    table = pd.DataFrame(results).T
    print(table.to_string(float_format="{:.4g}".format))
    if options.seeds > 1:
        print(
            table.groupby(level=0, sort=False).agg(["mean", "std"]).T.to_string(float_format="{:.3g}".format)
        )


if __name__ == "__main__":
    main()
