"""A run that was saved by a release opens in every later one, and predicts what it did then."""

import shutil
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.analysis.ensemble import Ensemble
from enzemble.kinetics.discrepancy import SIZE
from enzemble.runs.folder import CHECKPOINT

HERE = Path(__file__).parent
RICH = HERE / "format_2_rich"
LESS = pd.DataFrame({"condition": ["less"], "kind": "enzyme", "name": "v3", "value": 0.5})


def assert_predicts_as_then(run, version):
    then = pd.read_csv(HERE / f"format_{version}_predicted.csv")
    now = enzemble.predict(run, LESS, per_draw=True)
    pd.testing.assert_frame_equal(now, then, rtol=1e-6, check_dtype=False)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_stored_run_predicts_what_it_did(version, tmp_path):
    run = enzemble.load(HERE / f"format_{version}")
    assert run.model.name == "Stored" and len(run.data.rows) == 2 and "control" in run.tables
    assert_predicts_as_then(run, version)
    assert_predicts_as_then(enzemble.load(run.save(tmp_path)), version)


def test_the_batches_of_format_3_keep_their_exact_starts(tmp_path):
    run = enzemble.load(HERE / "format_3_batches")
    start = pd.DataFrame({"condition": ["new"], "kind": "initial", "name": "A", "value": 2.5})
    for own in (run, enzemble.load(run.save(tmp_path))):
        assert own.settings["adaptation"]
        rows = enzemble.predict(own, start, times=[0, 1], per_draw=True).query("kind == 'concentration'")
        totals = rows.groupby(["time", "draw"])["value"].sum()
        assert totals.to_numpy() == pytest.approx(2.5 + 1)


@pytest.fixture(scope="module", params=["as stored", "saved again"])
def rich(request, tmp_path_factory):
    """A fit by 0.3.0, with conserved pools, allostery, an uncertain reference, a transport and a known rate."""
    run = enzemble.load(RICH)
    return run if request.param == "as stored" else enzemble.load(run.save(tmp_path_factory.mktemp("rich")))


def test_a_rich_run_opens_whole(rich):
    uptake, kinase, _, drain = rich.model.reactions
    assert uptake.transport and kinase.inhibitors == ("P",) and "2 * P / (0.1 + P)" in drain.rate
    assert len(rich.data.rows) == 6 and len(rich.tables) == 9 and not rich.notices
    assert rich.diagnostics["log_evidence"] == pytest.approx(3.670986289)
    with h5netcdf.File(RICH / "result.nc") as file:
        for name in ("flux", "concentration", "gibbs"):
            np.testing.assert_array_equal(rich.groups["posterior"][name].values, file["posterior"][name][0])


def test_a_rich_run_predicts_what_it_did(rich):
    conditions = pd.read_csv(RICH / "conditions.csv")
    is_steady = conditions["time"].isna()
    for name, rows, times in (("steady_states", is_steady, None), ("courses", ~is_steady, [0.2, 1])):
        now = enzemble.predict(rich, conditions[rows], times=times, per_draw=True, draws=8)
        pd.testing.assert_frame_equal(now, pd.read_csv(RICH / f"{name}.csv"), rtol=1e-6, check_dtype=False)


@pytest.mark.parametrize("table", ["control", "elasticities", "responses"])
def test_a_rich_run_has_the_control_that_it_stored(rich, table):
    now = enzemble.control(rich, of=table.replace("control", "enzymes"))
    pd.testing.assert_frame_equal(now, rich.tables[table], rtol=1e-6, check_dtype=False)


def test_a_discrepancy_beyond_the_curb_keeps_its_size(tmp_path):
    column, normals = enzemble.load(HERE / "format_1").coords["coordinate"].index(SIZE), np.linspace(-1, 6, 8)
    with h5netcdf.File(shutil.copy(HERE / "format_1" / "result.nc", tmp_path), "a") as file:
        file["posterior"]["parameters"][0, :, column] = normals
    ensemble = Ensemble.of(enzemble.load(tmp_path))
    sizes = ensemble.kinetics.evaluate([ensemble.kinetics.discrepancy.size], ensemble.values)[0]
    assert sizes == pytest.approx(0.4 * np.exp(0.7 * normals))


def test_no_sampler_goes_on_from_the_draws_of_an_earlier_prior(tmp_path):
    run = enzemble.load(enzemble.load(HERE / "format_1").save(tmp_path))
    more = run.data.rows.drop(columns=["place", "relative"]).assign(condition="again")
    assert any("earlier release's prior" in notice for notice in enzemble.update(run, more).notices)


def test_a_checkpoint_of_an_earlier_prior_gives_a_fresh_fit(tmp_path):
    (tmp_path / CHECKPOINT).mkdir()
    shutil.copy(HERE / "format_1_checkpoint.npz", tmp_path / CHECKPOINT / "0.npz")
    run = enzemble.load(HERE / "format_1")
    resumed = enzemble.fit(run.model, run.data, draws=100, checkpoint=tmp_path, resume=True)
    assert resumed.tables["fit"].equals(enzemble.fit(run.model, run.data, draws=100).tables["fit"])
    assert any("started afresh" in notice for notice in resumed.notices)
