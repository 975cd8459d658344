"""Cells with like proteomes inherit one another's misfits."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.analysis.misfit.learned import Misfit
from enzemble.kinetics.state import Slot
from enzemble.simulate.conditions import Condition, Setting
from enzemble.simulate.kinship import with_kin

FITTED, NEW, METABOLITES = 20, 10, 100


def study(share, slip=None):
    """The true log misfits of new cells, what is predicted of them, and the best that any method could predict."""
    rng = np.random.default_rng(0)
    logs = rng.standard_normal((FITTED + NEW, 3)) @ rng.standard_normal((3, 12))
    cells = with_kin(
        [
            Condition(
                f"c{i}", tuple(Setting(Slot("enzyme", f"E{j}", True), np.exp(x)) for j, x in enumerate(row))
            )
            for i, row in enumerate(logs)
        ]
    )
    weights = pd.DataFrame([dict(own.kin) for own in cells]).fillna(0).to_numpy()
    sizes = rng.lognormal(-1, 0.3, METABOLITES)
    smooth, noise = rng.standard_normal((2, len(cells), METABOLITES)) * sizes
    true = share**0.5 * weights @ smooth
    seen, kernel = (true + (1 - share) ** 0.5 * noise)[:FITTED], share * weights @ weights.T
    best = kernel[FITTED:, :FITTED] @ np.linalg.solve(
        kernel[:FITTED, :FITTED] + (1 - share) * np.eye(FITTED), seen
    )
    keys = [(own.name, "concentration", f"m{k}") for own in cells for k in range(METABOLITES)]
    rows, by_name = (
        pd.DataFrame(keys, columns=["condition", "kind", "name"]),
        {own.name: own for own in cells},
    )
    fit, new = rows[: seen.size].assign(measured=2 * np.exp(seen.ravel()), median=2.0), rows[seen.size :]
    fit = fit.assign(outlier=0.0) if slip is None else _with_slip(fit, slip)
    misfit = Misfit(fit, SimpleNamespace(conditions=by_name, measured=rows.assign(relative=False))).steady
    inherited = {own.name: misfit.inherited(own) for own in cells[FITTED:]}
    found = [inherited[condition][name] for condition, _, name in new.to_numpy()]
    return true[FITTED:].ravel(), *np.transpose(found), best.ravel(), misfit.share


def _with_slip(fit, outlier):
    return pd.concat([fit.assign(outlier=0.0), fit.head(1).assign(measured=2000.0, outlier=outlier)])


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_the_misfits_of_new_cells_are_kriged_and_covered(share):
    true, mean, sd, best, learned = study(share)
    assert np.std(mean - best) < 0.1 * np.std(best)
    assert 0.92 < np.mean(np.abs(true - mean) < 1.96 * sd) < 0.98
    assert learned == pytest.approx(share, abs=0.06)


def test_noise_is_not_inherited():
    _, mean, _, _, learned = study(0.0)
    assert np.std(mean) < 0.02 and learned < 0.04


def test_an_outlier_is_not_inherited():
    clean, named, unnamed = (study(0.9, slip)[1] for slip in (None, 1.0, 0.0))
    assert named == pytest.approx(clean) and unnamed != pytest.approx(clean, abs=0.01)


def test_every_command_carries_a_misfit_to_kin(fork, monkeypatch):
    """Wherever `uptake` is raised and `left` lowered, the fit is made to have missed X twofold."""
    monkeypatch.setattr("enzemble.simulate.kinship.PROTEOME", 2)
    monkeypatch.setattr("enzemble.simulate.kinship.UNEXPLAINED", 0.02)
    monkeypatch.setattr("enzemble.sampling.chains.BUDGET", 100)
    levels = {f"like {x}": {"uptake": np.exp(x), "left": np.exp(-x)} for x in (0.7, 0.8, 0.9, 1.0, 1.1, 1.2)}
    data = fork.measured(levels | fork.levels, fork.hidden)
    run = enzemble.fit(fork.model, data[data["condition"] != "like 0.9"], draws=256, discrepancy=False)
    fit, own = run.tables["fit"], data[data["condition"] == "like 0.9"]
    fit.loc[fit["condition"].isin(levels) & (fit["name"] == "X"), "measured"] *= 2
    doubled = 2 * fork.steady(levels["like 0.9"])["concentration", "X"]

    def level(rows):
        return rows.set_index("name").loc["X", "median"]

    assert level(enzemble.predict(run, own)) == pytest.approx(doubled, rel=0.1)
    assert level(enzemble.validate(run, against=own).tables["held_out"]) == pytest.approx(doubled, rel=0.1)
    assert level(enzemble.predict(run, own, discrepancy=False)) == pytest.approx(doubled / 2, rel=0.1)
    inputs = own[own["kind"] == "enzyme"]
    reading = own[own["name"] == "X"].assign(value=1.05 * doubled, sd=0.005 * doubled)
    assert level(enzemble.predict(run, inputs, given=reading)) == pytest.approx(1.05 * doubled, rel=0.01)
    assert (
        level(enzemble.predict(run, pd.concat([inputs, reading.assign(kind="clamp", value=3, sd=None)]))) == 3
    )
    best = enzemble.optimize(run, maximize="X", base=inputs, changes=1)
    plan = best[best["condition"] == best["condition"].iloc[0]]
    again = enzemble.predict(run, plan[["condition", "kind", "name", "value"]])
    assert plan["concentration_median"].iloc[0] == pytest.approx(level(again), rel=0.05)
