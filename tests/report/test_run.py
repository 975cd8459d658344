import csv
import json
from dataclasses import replace

import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray

from enzemble import InputError, load
from enzemble.formats.sources import load_table
from enzemble.runs.output import write_table
from enzemble.runs.results import Variable
from made_runs import AWKWARD, chain, made_run


def test_loading_gives_back_the_whole_run(tmp_path):
    run = made_run(chain(AWKWARD))
    odd = pd.DataFrame({"name": ["a\0b", None], "defined": [True, False], "x": [np.inf, np.nan], "n": [1, 2]})
    run.tables.update(odd=odd, empty=run.tables["failures"].head(0))
    run.groups["constant_data"] = {
        "scale": Variable((), np.array(2.5)),
        "none": Variable(("nothing",), np.zeros(0)),
        "cause": Variable(("condition",), np.array(["µ", "b"])),
    }
    back = load(run.save(tmp_path / "run"))
    for field in ("kind", "model", "settings", "coords", "diagnostics", "notices"):
        assert getattr(back, field) == getattr(run, field)
    assert (back.data.source, back.data.notices) == (run.data.source, run.data.notices)
    pd.testing.assert_frame_equal(back.data.rows, run.data.rows, check_exact=True)
    assert list(back.tables) == list(run.tables)
    for name, rows in run.tables.items():
        pd.testing.assert_frame_equal(back.tables[name], rows, check_exact=True, check_dtype=name != "empty")
    assert back.groups.keys() == run.groups.keys()
    for group, variables in run.groups.items():
        for name, variable in variables.items():
            assert back.groups[group][name].dims == variable.dims
            np.testing.assert_array_equal(back.groups[group][name].values, variable.values, strict=True)
    assert back.html() == run.html()


def test_numpy_numbers_and_missing_data_are_stored(tmp_path):
    facts = {"solves": np.int64(7), "converged": np.True_, "log_evidence": -np.inf}
    run = made_run()
    del run.tables["fit"]
    back = load(replace(run, data=None, diagnostics=facts).save(tmp_path) / "result.nc")
    assert back.data is None
    assert back.diagnostics == facts


def test_xarray_reads_the_layout_of_arviz(tmp_path):
    run = made_run(seed=3)
    with xarray.open_datatree(run.save(tmp_path) / "result.nc", engine="h5netcdf") as tree:
        flux = tree["posterior"]["flux"]
        assert dict(flux.sizes) == {"chain": 1, "draw": 40, "reaction": 3}
        np.testing.assert_array_equal(
            flux.sel(chain=0, reaction="v2"), run.groups["posterior"]["flux"].values[:, 1]
        )
        assert tree["sample_stats"]["stable"].dtype == bool
        assert tree.attrs["format_version"] == 4
        assert json.loads(tree.attrs["settings"])["seed"] == 3


def test_csv_cells_are_never_formulas_and_numbers_are_exact(tmp_path):
    run = made_run(chain(AWKWARD))
    with (run.save(tmp_path) / "control.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {"'=1+1", "'@NA", "''-α, β", "a/b"} < {row["enzyme"] for row in rows}
    assert [float(row["mean"]) for row in rows] == run.tables["control"]["mean"].tolist()


@pytest.mark.parametrize("file", ["conditions.csv", "conditions.tsv"])
def test_our_reader_gets_the_names_back(tmp_path, file):
    conditions = ["=A1", "-glucose", "+O2", "'=x", "@home", "plain", "it's"]
    write_table(
        pd.DataFrame({"condition": conditions, "kind": "enzyme", "name": AWKWARD, "value": 2}),
        tmp_path / file,
    )
    rows = load_table(tmp_path / file, chain(AWKWARD)).rows
    assert (rows["condition"].tolist(), rows["name"].tolist()) == (conditions, AWKWARD)


def test_what_is_not_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such run"):
        load(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no result.nc"):
        load(tmp_path)
    xarray.Dataset({"x": [1.0]}).to_netcdf(tmp_path / "result.nc", engine="h5netcdf")
    with pytest.raises(InputError, match="not a run"):
        load(tmp_path)


@pytest.mark.parametrize("damage", ["empty", "cut short", "one number changed"])
def test_a_damaged_run_is_refused(tmp_path, damage):
    run = made_run()
    path = run.save(tmp_path) / "result.nc"
    whole, first = path.read_bytes(), run.groups["posterior"]["flux"].values[0, 0]
    changed = whole.replace(first.tobytes(), (first + 1).tobytes())
    path.write_bytes({"empty": b"", "cut short": whole[: len(whole) // 2]}.get(damage, changed))
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path)


def test_another_format_names_the_version_to_use(tmp_path):
    with h5netcdf.File(made_run().save(tmp_path) / "result.nc", "a") as file:
        file.attrs.update(format_version=99, inference_library_version="9.0")
    with pytest.raises(InputError, match="format 99.*enzemble 9.0"):
        load(tmp_path)
