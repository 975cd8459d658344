"""Batches whose starting amounts are not the nominal ones."""

import numpy as np
import pandas as pd
import pytest

import enzemble

TIMES = np.array([0.2, 0.5, 1.0, 2.0, 4.0])
ROUNDING = 1e-10  # where the stock proves exact, the interval is a point
MODEL = {
    "steady": False,
    "metabolites": {"A": {"concentration": 1}, "B": {"concentration": 1}},
    "reactions": {"v": {"equation": "A -> B", "flux": [0.2, 5], "gibbs": -40, "mechanism": "mass-action"}},
}


def starts(name, amount):
    return pd.DataFrame({"condition": name, "kind": "initial", "name": ["A", "B"], "value": [amount, 0.0]})


def batch(amount, stock, rng):
    """A decays into B at a rate of 1, from `stock` times its nominal `amount`."""
    left = np.exp(-TIMES)
    true = pd.DataFrame({"time": TIMES, "A": left, "B": 1 - left}).melt("time", var_name="name")
    rows = true.assign(condition=f"{amount} mM", kind="concentration", sd=0.01 * amount)
    rows["value"] = rng.normal(stock * amount * rows["value"], rows["sd"])
    return pd.concat([starts(f"{amount} mM", amount), rows])


@pytest.mark.parametrize("stock", [1.0, 1.2])
def test_a_new_batch_is_made_from_the_same_stock(stock):
    rng = np.random.default_rng(0)
    data = pd.concat([batch(amount, stock, rng) for amount in (1, 2, 3, 4)])
    run = enzemble.fit(enzemble.build_model(**MODEL), data, discrepancy=False)
    found = enzemble.predict(run, starts("new", 2.5), times=[50]).set_index("name").loc["B"]
    equilibrium = 2.5 * stock / (1 + np.exp(-40 / (8.314e-3 * 298.15)))
    assert found["lower"] - ROUNDING <= equilibrium <= found["upper"] + ROUNDING
    assert found["median"] == pytest.approx(2.5 * stock, rel=0.04)
    assert any("times the A that the table gives" in notice for notice in run.notices) == (stock != 1)
    exact = enzemble.predict(run, starts("new", 2.5).assign(sd=0.0), times=[50]).set_index("name").loc["B"]
    assert [exact["lower"], exact["upper"]] == pytest.approx([2.5, 2.5], rel=1e-4)
    best = enzemble.optimize(run, maximize="B", at=50, base=starts("new", 2.5))
    assert best["concentration_median"].iloc[0] == pytest.approx(found["median"], rel=0.02)
    best = enzemble.optimize(run, maximize="B", at=50, base=starts("new", 2.5).assign(sd=0.0))
    assert best["concentration_upper"].iloc[0] == pytest.approx(2.5, rel=1e-4)
    assert (best.query("kind == 'initial'")["sd"] == 0).all()
    held = enzemble.validate(run, against=batch(2.5, stock, rng)).tables["held_out"]
    assert (held["no_change"] == held["name"].map({"A": 2.5, "B": 0.0})).all()
    assert run.tables["fit"]["outlier"].max() < 0.5
    assert found["sd"] < (0.03 if stock == 1 else 0.15) * found["median"]
