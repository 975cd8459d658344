"""The E. coli culture with 10 mM acetate of Millard et al. 2021, predicted from those with 1 and 30 mM.

python -m benchmarks.courses.cultures DATA_FOLDER [DRAWS]
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import enzemble
from enzemble.report.run import Run

# As in the paper, acetate slows the cells, and its overflow is reversible. A gDW holds about 40 mmol of carbon.
REACTIONS = {
    "glycolysis": {"equation": "Glc -> 2 AcCoA", "flux": [5, 12], "gibbs": -50, "inhibitors": ["Ace"]},
    "overflow": {"equation": "AcCoA -> Ace", "flux": [0.1, 6], "gibbs": [-15, -0.5]},
    "respiration": {"equation": "AcCoA ->", "flux": [0.1, 10], "gibbs": -50},
    "growth": {"equation": "20 AcCoA ->", "flux": [0.3, 1], "mechanism": "growth", "inhibitors": ["Ace"]},
}
MODEL = enzemble.build_model(
    units={"flux": "mmol/gDW/h"},
    cell_volume=1.8,
    metabolites={
        "Glc": {"concentration": 13, "compartment": "medium"},
        "Ace": {"concentration": 1, "compartment": "medium"},
        "AcCoA": 0.3,
    },
    reactions={name: {"mechanism": "modular"} | keys for name, keys in REACTIONS.items()},
)
NAMES = {"Glc": "Glc", "Ace": "Ace", "X": "biomass"}
FITTED = ("data_1mM.txt", "data_30mM.txt")


def scores(folder: Path, run: Run, is_start_exact: bool) -> pd.DataFrame:
    """From the unseen culture's first readings, to which the baseline adds the others' mean change."""
    unseen = pd.read_table(folder / "data_10mM.txt")
    others, fit = [pd.read_table(folder / name) for name in FITTED], run.tables["fit"]
    start, later = unseen.iloc[0], unseen.iloc[1:]
    shares = (fit["error"] / fit["measured"]).groupby(fit["name"]).median() * (not is_start_exact)
    inputs = [(name, start[column], start[column] * shares[name]) for column, name in NAMES.items()]
    condition = pd.DataFrame(inputs, columns=["name", "value", "sd"]).assign(
        condition="10 mM", kind="initial"
    )
    times, found = (later["time"] - start["time"]).tolist(), {}
    predicted = enzemble.predict(run, condition, times=times, noise=True)
    for column, name in NAMES.items():
        own, measured = predicted[predicted["name"] == name], later[column].to_numpy()
        changes = [np.interp(times, other["time"], other[column] - other[column][0]) for other in others]
        found[name] = {
            "rmse": np.sqrt(np.mean((own["median"] - measured) ** 2)),
            "baseline": np.sqrt(np.mean((start[column] + np.mean(changes, axis=0) - measured) ** 2)),
            "covered": np.mean((own["lower"] <= measured) & (measured <= own["upper"])),
            "width": np.mean(own["upper"] - own["lower"]),
            "failed": own["failed"].max(),
        }
    return pd.DataFrame(found).T.round(3)


def main(folder: str, draws: str = "1000") -> None:
    run = enzemble.fit(MODEL, [Path(folder, name) for name in FITTED], draws=int(draws))
    print(*run.findings, f"CPU seconds: {process_time():.0f}", sep="\n")
    for title, is_exact in (("The start as exact", True), ("The start with the run's errors", False)):
        print(title, scores(Path(folder), run, is_exact), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
