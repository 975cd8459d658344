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


LESS = pd.DataFrame({"condition": ["less"], "kind": "enzyme", "name": "v3", "value": 0.5})


def assert_predicts_as_then(run, version):
    then = pd.read_csv(HERE / f"format_{version}_predicted.csv")
    now = enzemble.predict(run, LESS, per_draw=True)
    pd.testing.assert_frame_equal(now, then, rtol=1e-6, check_dtype=False)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_run_predicts_what_it_did(version, tmp_path):
    run = enzemble.load(HERE / f"format_{version}")
    assert run.model.name == "Stored" and len(run.data.rows) == 2 and "control" in run.tables
    assert_predicts_as_then(run, version)
    assert_predicts_as_then(enzemble.load(run.save(tmp_path)), version)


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
