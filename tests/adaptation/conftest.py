import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

import enzemble
from cell_models import model

FORK = """
[metabolites]
S = { concentration = 1, balanced = false }
X = { concentration = 1 }
[reactions]
uptake = { equation = "S -> X", flux = 10, gibbs = -2.5, mechanism = "mass-action" }
left = { equation = "X ->", flux = 6, gibbs = -30, mechanism = "modular" }
right = { equation = "X ->", gibbs = -30, mechanism = "modular" }
"""
KEQ = np.exp(2.5 / (8.314462618e-3 * 298.15))
LEVELS = {f"{name} x{fold}": {name: fold} for name in ("uptake", "left", "right") for fold in (0.3, 0.6, 2)}

_RNG = np.random.default_rng(1)
HIDDEN = {
    key: {name: _RNG.lognormal(0, 0.08) for name in ("uptake", "left", "right") if name not in own}
    for key, own in LEVELS.items()
} | {"left x0.3": {"right": 3}}


def steady(levels):
    """The truth, from laws that owe nothing to the engine."""

    def rates(x):
        found = {"uptake": 10 * (KEQ - x) / (KEQ - 1), "left": 18 * x / (2 + x), "right": 16 * x / (3 + x)}
        return {name: levels.get(name, 1) * rate for name, rate in found.items()}

    x = brentq(lambda x: np.dot([1, -1, -1], list(rates(x).values())), 1e-9, 1e6)
    return {("flux", name): rate for name, rate in rates(x).items()} | {("concentration", "X"): x}


def measured(conditions, hidden=None, error=0.01):
    rng, rows = np.random.default_rng(0), []
    for condition, levels in conditions.items():
        rows += [(condition, "enzyme", name, fold, None) for name, fold in levels.items()]
        for key, value in steady(levels | (hidden or {}).get(condition, {})).items():
            rows.append((condition, *key, value * (1 + error * rng.standard_normal()), error * value))
    return pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "sd"])


@pytest.fixture(scope="session")
def fork():
    """The model, the truth and its tables."""
    return type(
        "Fork",
        (),
        {"model": model(FORK), "levels": LEVELS, "hidden": HIDDEN, "steady": steady, "measured": measured},
    )


@pytest.fixture(scope="session")
def adapted(fork):
    """Enzymes that were not set vary by 8%, and in the strain `left x0.3` the enzyme `right` has tripled."""
    data = measured(LEVELS, HIDDEN, 0.03)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("enzemble.sampling.chains.BUDGET", 500)  # these chains would spend all that they have
        return enzemble.fit(fork.model, data, draws=256, discrepancy=False)
