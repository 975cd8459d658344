"""A run that was saved by a release opens in every later one, and predicts what it did then."""

import shutil
from pathlib import Path

import pandas as pd

import enzemble
from enzemble.report.folder import CHECKPOINT

HERE = Path(__file__).parent


def test_format_1():
    run = enzemble.load(HERE / "format_1")
    assert run.model.name == "Stored" and len(run.data.rows) == 2 and "control" in run.tables
    less = pd.DataFrame({"condition": ["less"], "kind": "enzyme", "name": "v3", "value": 0.5})
    then = pd.read_csv(HERE / "format_1_predicted.csv")
    pd.testing.assert_frame_equal(
        enzemble.predict(run, less, per_draw=True), then, rtol=1e-6, check_dtype=False
    )


def test_a_checkpoint_of_format_1_is_resumed(tmp_path):
    (tmp_path / CHECKPOINT).mkdir()
    shutil.copy(HERE / "format_1_checkpoint.npz", tmp_path / CHECKPOINT / "0.npz")
    run, told = enzemble.load(HERE / "format_1"), []
    resumed = enzemble.fit(
        run.model,
        run.data,
        draws=100,
        checkpoint=tmp_path,
        resume=True,
        progress=lambda task, _: told.append(task),
    )
    assert told.count("Fitting") == len(resumed.tables["stages"]) - 1
