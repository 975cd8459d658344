"""Small models of cells and of users' own laws, and ways to ask them for numbers."""

import numpy as np
import pandas as pd

import enzemble
from enzemble.formats.model_file import model_from_text
from enzemble.model.measurements import Measurements, measurement_rows

# Glucose is taken up and burnt or built into biomass, and acetate overflows.
GROWING = """
units = { concentration = "mM", time = "h", flux = "mmol/gDW/h" }
cell_volume = 2.0
[metabolites]
glc = { concentration = 10, compartment = "medium" }
ace = { concentration = 1, compartment = "medium" }
g6p = { concentration = 1 }
pyr = { concentration = 2 }
[reactions]
uptake = { equation = "glc -> g6p", flux = 8, gibbs = -25, mechanism = "modular" }
glycolysis = { equation = "g6p -> 2 pyr", gibbs = -20, mechanism = "modular", genes = "pfkA or (pfkB and pfkC)" }
overflow = { equation = "pyr -> ace", gibbs = -20, mechanism = "modular" }
growth = { equation = "2 g6p + 12.5 pyr ->", mechanism = "growth", flux = 0.6 }
"""


def model(text):
    return model_from_text(text, "model.toml")


def rows(*entries):
    """Entries are (condition, time, kind, name, value[, sd])."""
    table = pd.DataFrame([[*entry, None][:6] for entry in entries])
    return Measurements(
        measurement_rows([(*row, False, f"row {i}") for i, row in enumerate(table.to_numpy())])
    )


def drawn(run, *entries, times=None):
    """For each name, `[time, draw]` in the one condition that `entries` set, which lack its name."""
    from enzemble.analysis.predict import predict

    found = predict(run, rows(*(("c", *entry) for entry in entries)), times=times, per_draw=True, threads=1)
    return {
        name: np.reshape(part["value"].to_numpy(), (len(times or [0]), -1))
        for name, part in found.groupby("name")
    }


def prior(text, draws=16):
    return enzemble.sample(model(text), draws=draws, threads=1)
