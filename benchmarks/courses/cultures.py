"""The E. coli culture with 10 mM acetate of Millard et al. 2021, predicted from those with 1 and 30 mM.

python -m benchmarks.courses.cultures DATA_FOLDER [laws|mechanisms] [DRAWS]
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import enzemble
from enzemble.posterior.new_readings import new_readings
from enzemble.report.run import Run

MEDIUM = {
    "Glc": {"concentration": 13, "compartment": "medium"},
    "Ace": {"concentration": 1, "compartment": "medium"},
}
# Both follow the paper: acetate slows the cells, and its overflow is reversible. A gDW holds about 40 mmol of carbon.
MODELS = {
    "laws": {
        "metabolites": MEDIUM,
        "parameters": {
            **{"mu": [0.1, 2], "Ks": [1e-3, 10], "Ki": [1, 1e4], "Ka": [0.1, 1e3]},
            **{name: [0.1, 100] for name in ("burnt", "spilt", "regained")},
        },
        "reactions": {
            "growth": {
                "equation": "7 Glc ->",
                "mechanism": "growth",
                "rate": "mu * Glc / (Ks + Glc) / (1 + Ace / Ki)",
            },
            "respiration": {"equation": "Glc ->", "rate": "burnt * growth"},
            "overflow": {
                "equation": "Glc -> 2 Ace",
                "rate": "growth * (spilt - regained * Ace / (Ka + Ace))",
            },
        },
    },
    "mechanisms": {
        "metabolites": MEDIUM | {"AcCoA": 0.3},
        "reactions": {
            name: {"mechanism": "modular"} | keys
            for name, keys in {
                "glycolysis": {
                    "equation": "Glc -> 2 AcCoA",
                    "flux": [5, 12],
                    "gibbs": -50,
                    "inhibitors": ["Ace"],
                },
                "overflow": {"equation": "AcCoA -> Ace", "flux": [0.1, 6], "gibbs": [-15, -0.5]},
                "respiration": {"equation": "AcCoA ->", "flux": [0.1, 10], "gibbs": -50},
                "growth": {
                    "equation": "20 AcCoA ->",
                    "flux": [0.3, 1],
                    "mechanism": "growth",
                    "inhibitors": ["Ace"],
                },
            }.items()
        },
    },
}
NAMES = {"Glc": "Glc", "Ace": "Ace", "X": "biomass"}
FITTED = ("data_1mM.txt", "data_30mM.txt")


def fitted(folder: Path, kind: str, draws: int) -> Run:
    model = enzemble.build_model(units={"flux": "mmol/gDW/h"}, cell_volume=1.8, **MODELS[kind])
    return enzemble.fit(model, [folder / name for name in FITTED], draws=draws)


def scores(folder: Path, run: Run, is_start_uncertain: bool = True) -> pd.DataFrame:
    """From the unseen culture's first readings, with the run's errors. The baseline adds the others' mean change."""
    unseen, others = (
        pd.read_table(folder / "data_10mM.txt"),
        [pd.read_table(folder / name) for name in FITTED],
    )
    start, later = unseen.iloc[0], unseen.iloc[1:]
    times = (later["time"] - start["time"]).tolist()
    errors = (fit := run.tables["fit"]).eval("error / measured").groupby(
        fit["name"]
    ).median() * is_start_uncertain
    inputs = [(name, start[column], start[column] * errors[name]) for column, name in NAMES.items()]
    condition = pd.DataFrame(inputs, columns=["name", "value", "sd"]).assign(
        condition="10 mM", kind="initial"
    )
    predicted, rng, found = (
        enzemble.predict(run, condition, times=times, per_draw=True),
        np.random.default_rng(0),
        {},
    )
    for column, name in NAMES.items():
        own, measured = predicted[predicted["name"] == name], later[column].to_numpy()
        draws = own["value"].to_numpy().reshape(len(times), -1)
        readings = new_readings(run, own[own["draw"] == 0].drop(columns="value"), draws, rng)
        low, high = np.nanquantile(readings, [0.025, 0.975], axis=1)
        changes = [np.interp(times, other["time"], other[column] - other[column][0]) for other in others]
        found[name] = {
            "rmse": np.sqrt(np.mean((np.nanmedian(draws, axis=1) - measured) ** 2)),
            "baseline": np.sqrt(np.mean((start[column] + np.mean(changes, axis=0) - measured) ** 2)),
            "covered": np.mean((low <= measured) & (measured <= high)),
            "width": np.mean(high - low),
            "failed": np.isnan(draws).mean(),
        }
    return pd.DataFrame(found).T


def main(folder: str, kind: str = "laws", draws: str = "1000") -> None:
    run = fitted(Path(folder), kind, int(draws))
    print(*run.findings, f"CPU seconds: {process_time():.0f}", scores(Path(folder), run).round(3), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
