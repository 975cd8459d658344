"""The E. coli culture with 10 mM acetate of Millard et al. 2021, predicted from those with 1 and 30 mM.

python -m benchmarks.courses.cultures DATA_FOLDER [RUN]
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import enzemble

# After the paper's own model: acetate slows glycolysis and growth, and its overflow is reversible.
MODEL = {
    "name": "E. coli on glucose and acetate",
    "units": {"flux": "mmol/gDW/h"},
    "cell_volume": 1.8,
    "metabolites": {
        "Glc": {"concentration": 13, "compartment": "medium"},
        "Ace": {"concentration": 1, "compartment": "medium"},
        "AcCoA": 0.3,
    },
    "reactions": {
        "glycolysis": {"equation": "Glc -> 2 AcCoA", "flux": [5, 12], "gibbs": -50, "inhibitors": ["Ace"]},
        "overflow": {"equation": "AcCoA -> Ace", "flux": [0.1, 6], "gibbs": [-15, -0.5]},
        "respiration": {"equation": "AcCoA ->", "flux": [0.1, 10], "gibbs": -50},
        "growth": {"equation": "20 AcCoA ->", "flux": [0.3, 1], "mechanism": "growth", "inhibitors": ["Ace"]},
    },
}
for reaction in MODEL["reactions"].values():
    reaction.setdefault("mechanism", "modular")
NAMES = {"Glc": "Glc", "Ace": "Ace", "X": "biomass"}


def main(folder: Path, save: str | None = None) -> None:
    paths = [folder / f"data_{level}mM.txt" for level in (1, 30)]
    run = enzemble.fit(enzemble.build_model(**MODEL), paths)
    print(*run.findings, f"CPU seconds: {process_time():.0f}", sep="\n")
    if save:
        run.save(save)
    unseen = pd.read_table(folder / "data_10mM.txt")
    start, later = unseen.iloc[0], unseen.iloc[1:]
    times = (later["time"] - start["time"]).tolist()
    condition = pd.DataFrame([{"condition": "10 mM", **start[list(NAMES)]}])
    predicted = enzemble.predict(run, condition, times=times)
    noisy = enzemble.predict(run, condition, times=times, noise=True)
    others = [pd.read_table(path) for path in paths]
    for column, name in NAMES.items():
        changes = [np.interp(times, own["time"], own[column] - own[column][0]) for own in others]
        baseline, measured = start[column] + np.mean(changes, axis=0), later[column].to_numpy()
        median, band = predicted["median"][predicted["name"] == name], noisy[noisy["name"] == name]
        ours, theirs = (np.sqrt(np.mean((values - measured) ** 2)) for values in (median, baseline))
        covered = ((band["lower"] <= measured) & (measured <= band["upper"])).sum()
        width = (band["upper"] - band["lower"]).mean()
        print(
            f"{name}: RMSE {ours:.3f}, baseline {theirs:.3f}; {covered} of {len(measured)} covered; width {width:.2f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
