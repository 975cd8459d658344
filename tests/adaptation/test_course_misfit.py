"""What batches miss at one time is passed on to a new one that is like them."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.analysis.misfit.courses import Bend, CourseMisfit
from enzemble.analysis.misfit.totals import drifts
from enzemble.kinetics.state import Slot
from enzemble.simulate.conditions import Condition, Setting

TIMES = np.linspace(0.2, 2.4, 12)
MODEL = {
    "steady": False,
    "metabolites": {"A": {"concentration": 1}, "B": {"concentration": 1}},
    "reactions": {"v": {"equation": "A -> 2 B", "flux": [0.2, 5], "gibbs": -40, "mechanism": "mass-action"}},
}


def misfit_of(shared, noise, seed=0, levels=(1, 1, 1, 1, 1)):
    """Five batches at these `levels` of enzyme. `shared[..., time, species]` is added to a fitted level of 2."""
    keys = [range(5), TIMES, [f"m{i}" for i in range(shared.shape[-1])]]
    fit = pd.MultiIndex.from_product(keys, names=["condition", "time", "name"]).to_frame(index=False)
    measured = 2 + shared + noise * np.random.default_rng(seed).standard_normal((5, *shared.shape[-2:]))
    fit = fit.assign(
        kind="concentration", median=2.0, measured=measured.ravel(), outlier=np.abs(measured.ravel() - 2) > 1
    )
    return CourseMisfit(fit, dict(enumerate(map(loaded, levels))))


def loaded(level):
    return Condition("", (Setting(Slot("enzyme", "E", True), level),))


def test_a_shared_misfit_is_found_and_covered():
    shared = 0.1 * np.random.default_rng(1).standard_normal((len(TIMES), 50))
    misfit = misfit_of(shared, 0.1)
    bends = misfit.inherited(loaded(1), TIMES)
    _, mean, sd = np.transpose([bends[f"m{i}"] for i in range(50)], (1, 2, 0))
    assert misfit.share == pytest.approx(0.5, abs=0.06)
    assert np.std(mean - shared) == pytest.approx(0.1 / 6**0.5, rel=0.1)  # that of the best estimate
    assert 0.92 < np.mean(np.abs(mean - shared) < 1.96 * sd) < 0.98


def test_a_batch_inherits_from_those_that_it_resembles():
    shared = 0.2 * np.random.default_rng(1).standard_normal((len(TIMES), 4))
    misfit = misfit_of(np.multiply.outer([1, 1, 1, -1, -1], shared), 0.02, levels=(1, 1.1, 1.2, 4, 4.4))
    for level, sign in ((1.05, 1), (4.2, -1), (1000, 0)):
        assert misfit.inherited(loaded(level), TIMES)["m0"].mean == pytest.approx(
            sign * shared[:, 0], abs=0.05
        )


def test_noise_is_seldom_passed_on():
    assert sum(bool(misfit_of(np.zeros((len(TIMES), 4)), 0.1, seed).names) for seed in range(20)) <= 2


@pytest.mark.parametrize(("batches", "inherited"), [(1, 0.0), (5, 1.5)])
def test_an_outlier_is_passed_on_only_if_it_is_repeated(batches, inherited):
    shared = np.tile(0.1 * np.random.default_rng(1).standard_normal((len(TIMES), 4)), (5, 1, 1))
    shared[:, 3, 0] = 1.5 * (np.arange(5) < batches)
    assert misfit_of(shared, 0.02).inherited(loaded(1), TIMES)["m0"].mean[3] == pytest.approx(
        inherited, abs=0.1
    )


def test_a_total_drifts_by_a_leak_but_not_by_noise_or_a_wrong_start():
    model, rng = enzemble.build_model(**MODEL), np.random.default_rng(0)
    keys = pd.MultiIndex.from_product([range(4), TIMES, ["A", "B"]], names=["condition", "time", "name"])
    fit, conditions = keys.to_frame(index=False).assign(median=2.0), dict.fromkeys(range(4), loaded(1))

    def share(misfit):
        tables = (fit.assign(measured=rng.normal(2 + misfit, 0.05)) for _ in range(100))
        return np.mean([drifts(model, own, conditions) for own in tables])

    assert share(0.1 * fit["condition"] + fit["time"] * fit["name"].map({"A": -0.1, "B": 0.2})) <= 0.03
    assert share(-0.05 * fit["time"]) > 0.95


def test_a_correction_is_no_more_than_was_seen():
    bend, levels = Bend(np.array([2.0]), np.array([0.5]), np.zeros(1)), np.array([[0.0, 0.2, 2.0, 200.0]])
    assert (levels * bend.fold(levels, np.zeros(4)))[0] == pytest.approx([0, 0.25, 2.5, 200.5])


def batch(amount, seed):
    """The enzyme is slow to wake, which the model cannot follow. Only B is measured."""
    own = {"condition": f"{amount} mM"}
    starts = pd.DataFrame(own | {"kind": "initial", "name": ["A", "B"], "value": [amount, 0.0], "sd": 0.0})
    made = 2 * amount * (1 - np.exp(-(TIMES**2)))
    read = made * np.random.default_rng(seed).lognormal(0, 0.02, len(TIMES))
    return (
        starts,
        pd.DataFrame(own | {"kind": "concentration", "name": "B", "time": TIMES, "value": read}),
        made,
    )


def test_a_lag_that_the_model_lacks_is_predicted_and_no_matter_is_made():
    data = pd.concat([part for i, amount in enumerate((2, 2.2, 2.8, 3)) for part in batch(amount, i)[:2]])
    run = enzemble.fit(enzemble.build_model(**MODEL), data, discrepancy=False, draws=256)
    starts, readings, made = batch(2.5, 9)

    def error(rows):
        return np.sqrt(np.mean((rows[rows["name"] == "B"]["median"] - made) ** 2))

    bare = error(enzemble.predict(run, starts, times=TIMES, discrepancy=False))
    read = enzemble.predict(run, starts, times=TIMES, noise=True)
    assert error(read) < 0.4 * bare
    assert any("alike in courses with like inputs" in notice for notice in read.attrs["notices"])
    assert error(enzemble.predict(run, starts, times=TIMES)) < 0.8 * bare
    held = enzemble.validate(run, against=pd.concat([starts, readings])).tables["held_out"]
    assert error(held) < 0.4 * bare
    late = enzemble.predict(run, starts, times=[50], noise=True).set_index("name").loc["B"]
    assert late["lower"] < 5 < late["upper"] and late["median"] == pytest.approx(5, rel=0.05)
    draws = enzemble.predict(run, starts, times=[0, *TIMES], per_draw=True)
    draws = draws.pivot(index=["time", "draw"], columns="name", values="value")
    assert (2 * draws["A"] + draws["B"]).to_numpy() == pytest.approx(5.0, rel=1e-4)
    assert draws.loc[0, "B"].max() == 0
    for kind, times in (("clamp", [1, 2]), ("initial", [1])):
        later = starts[1:].assign(kind=kind, value=0.7, time=1.0)
        found = enzemble.predict(run, pd.concat([starts.assign(time=0.0), later]), times=times, per_draw=True)
        assert found.query("name == 'B'")["value"].to_numpy() == pytest.approx(0.7)


def test_a_side_reaction_that_the_model_lacks_lowers_the_yield():
    def leaking(amount, seed):
        """A tenth of A goes elsewhere."""
        starts, read, _ = batch(amount, seed)
        left, rng = amount * np.exp(-2 * TIMES), np.random.default_rng(seed)
        levels = {"A": left, "B": 1.8 * (amount - left)}
        parts = (read.assign(name=name, value=rng.normal(x, 0.05), sd=0.05) for name, x in levels.items())
        return pd.concat([starts, *parts])

    data = pd.concat([leaking(amount, i) for i, amount in enumerate((2, 2.2, 2.8, 3))])
    run = enzemble.fit(enzemble.build_model(**MODEL), data, draws=256)
    found = enzemble.predict(run, batch(2.5, 9)[0], times=[2.4])
    assert any("a side reaction may be missing" in notice for notice in found.attrs["notices"])
    found, true = found.set_index("name").loc["B"], 1.8 * 2.5 * (1 - np.exp(-4.8))
    assert found["lower"] < true < found["upper"] < 1.08 * true
