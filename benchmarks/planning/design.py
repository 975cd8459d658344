"""Three experiments chosen by `design`, against three of the same candidates at random.

Each repeat starts from a new prior ensemble, or a fit to the first `--known` training conditions, and has new
noise. The error is that of the predicted median in 40 unseen conditions that change every enzyme: the RMS in
each, in measurement errors, averaged.
"""

import numpy as np
import pandas as pd
from benchmarks.planning.common import (
    DRAWS,
    against,
    arguments,
    first_conditions,
    measured,
    random_conditions,
    rms,
    with_noise,
)
from benchmarks.truths.pathways import MEASURED, load_truth
from benchmarks.truths.truth import RELATIVE_SD

import enzemble

WORDS = {"flux": "fluxes", "concentration": "concentrations"}


def main() -> None:
    options = arguments(__doc__, repeats=20, known=0)
    truth, threads = load_truth(options.pathway, options.data), options.threads
    unseen = random_conditions(truth, 40, 1.0, np.random.default_rng(0))
    known = first_conditions(measured(truth, truth.training_conditions), options.known)
    assay = {"measure": [WORDS[kind] for kind in MEASURED[truth.name]], "error": RELATIVE_SD}
    errors: list[list[float]] = []
    for seed in range(options.repeats):
        rng, settings = np.random.default_rng([1, seed]), {"draws": DRAWS, "seed": seed, "threads": threads}
        old = with_noise(known, rng)
        start = (
            enzemble.fit(truth.model, old, **settings)
            if len(old)
            else enzemble.sample(truth.model, **settings)
        )
        if not errors:
            feasible = enzemble.design(start, experiments=100, threads=threads, **assay)
            feasible = feasible[feasible["name"].isin(truth.reference)]  # the truth has no adenylate kinase
        picked = feasible["condition"].isin(rng.choice(feasible["condition"], 3, replace=False))
        row = []
        for chosen in (enzemble.design(start, seed=seed, threads=threads, **assay), feasible[picked]):
            new = with_noise(measured(truth, chosen), rng)
            run = enzemble.fit(truth.model, pd.concat([old, new]), **settings) if len(new) else start
            rows = against(run, unseen, threads)
            row.append(rms((rows["median"] - rows["value"]) / rows["sd"], rows["condition"]).mean())
            print(
                f"{seed:3} {row[-1]:6.2f}  {', '.join(chosen['condition'])} ({new['condition'].nunique()} settle)",
                flush=True,
            )
        errors.append(row)
    designed, random = np.transpose(errors)
    picks = np.random.default_rng(0).integers(len(errors), size=(2000, len(errors)))
    low, high = np.quantile(1 - designed[picks].mean(axis=1) / random[picks].mean(axis=1), [0.025, 0.975])
    print(
        f"designed {designed.mean():.2f}, random {random.mean():.2f}: {1 - designed.mean() / random.mean():.0%} "
        f"less error (95% interval {low:.0%} to {high:.0%}); better in {(designed < random).sum()} of {len(errors)}"
    )


if __name__ == "__main__":
    main()
