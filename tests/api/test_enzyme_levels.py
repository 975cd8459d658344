"""An enzyme's level means the same to every command, with or without a time."""

from pathlib import Path

import pandas as pd
import pytest

import enzemble

FOLDER = Path(__file__).parents[1] / "faults" / "tables" / "enzyme-level"


@pytest.fixture(scope="module")
def run():
    return enzemble.fit(FOLDER / "model.toml", FOLDER / "data.csv", draws=200, adaptation=False)


def level(value, **more):
    return pd.DataFrame({"condition": ["up"], "kind": "enzyme", "name": "SEPT2", "value": value, **more})


def flux(predicted):
    return predicted.query("name == 'v2'")["median"].iloc[-1]


def test_the_fitted_row_gives_the_fitted_flux(run):
    assert flux(enzemble.predict(run, FOLDER / "same.csv")) == pytest.approx(2.0, abs=0.05)


@pytest.mark.parametrize("times", [None, [1e4]])
@pytest.mark.parametrize("time", [{}, {"time": 0.0}])
@pytest.mark.parametrize("row", [{"value": 5.0}, {"value": 2.0, "scale": "relative"}])
def test_an_amount_is_its_multiple_of_the_run_s_reference_level(run, row, time, times):
    expected = flux(enzemble.predict(run, FOLDER / "same.csv"))
    assert flux(enzemble.predict(run, level(**row, **time), times=times)) == pytest.approx(expected, rel=1e-4)


def test_plans_start_from_amounts_and_read_back_as_themselves(run, tmp_path):
    chosen = enzemble.design(run, candidates=level(5.0), experiments=1)
    assert chosen[["value", "relative", "amount"]].to_numpy().tolist() == [[2.0, True, 5.0]]
    best = enzemble.optimize(run, "v2", base=level(5.0), enzymes=["MARCH1"], changes=1, top=1)
    assert best.set_index("name")["amount"]["SEPT2"] == 5.0
    best.to_csv(tmp_path / "best.csv", index=False)
    assert flux(enzemble.predict(run, tmp_path / "best.csv")) == pytest.approx(best["flux_median"].iloc[0])


def test_a_level_that_may_be_an_amount_or_a_multiple_is_asked_about():
    data = pd.read_csv(FOLDER / "data.csv")
    data.loc[data["kind"] == "enzyme", "value"] *= 1000
    run = enzemble.fit(FOLDER / "model.toml", data, draws=100)
    with pytest.raises(enzemble.InputError, match="may be an amount, 0.0008 times the reference's 2500"):
        enzemble.predict(run, level(2.0))
    assert flux(enzemble.predict(run, level(5000.0))) == pytest.approx(2.0, abs=0.05)


def test_a_measured_course_gives_the_unit_where_the_reference_does_not():
    course = pd.concat([level(40.0 + 10 * time, time=time, sd=0.5) for time in range(5)])
    rows = pd.concat([course, level(1.9, time=4, sd=0.1).assign(kind="flux", name="v2")])
    run = enzemble.fit(FOLDER / "model.toml", rows, draws=100, adaptation=False)
    assert flux(enzemble.predict(run, level(40.0))) == pytest.approx(1.25)
