"""An earlier run, and everyone else's files, survive whatever happens while a run is saved."""

import errno
import os
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from enzemble import InputError, load
from enzemble.report.run import check_folder
from enzemble.runs.output import check_table_path, write_new_files, write_table
from made_runs import made_run

OLD, NEW = made_run(seed=1), made_run(seed=2)


def contents(folder):
    return {path.name: path.read_bytes() if path.is_file() else None for path in folder.iterdir()}


def before_each_rename(monkeypatch, act):
    rename = Path.replace
    monkeypatch.setattr(Path, "replace", lambda source, target: (act(source), rename(source, target))[1])


def test_a_new_run_replaces_all_of_the_old_one_and_nothing_else(tmp_path):
    OLD.save(tmp_path)
    (tmp_path / "notes.csv").write_text("mine")
    (tmp_path / "figures").mkdir()
    (tmp_path / "stages.csv").write_text("edited")
    replace(NEW, kind="sample", tables={"reference": NEW.tables["reference"]}).save(tmp_path)
    after = contents(tmp_path)
    assert set(after) == {"result.nc", "report.html", "reference.csv", "notes.csv", "figures", "stages.csv"}
    assert (after["notes.csv"], after["stages.csv"]) == (b"mine", b"edited")
    assert load(tmp_path).settings["seed"] == 2


@pytest.mark.parametrize("name", ["result.nc", "report.html", "fit.csv"])
@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_file_that_no_run_wrote_is_not_overwritten(tmp_path, name, earlier_run):
    if earlier_run:
        OLD.save(tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    for attempt in (lambda: check_folder(tmp_path, "fit"), lambda: NEW.save(tmp_path)):
        with pytest.raises(InputError, match=f"{name}.*would be overwritten"):
            attempt()
    assert contents(tmp_path) == before


def test_being_killed_between_renames_leaves_one_whole_run_and_no_file_of_another(tmp_path, monkeypatch):
    whole = {1: contents(OLD.save(tmp_path / "run")), 2: contents(NEW.save(tmp_path / "new"))}
    left = []
    before_each_rename(
        monkeypatch, lambda _: left.append(shutil.copytree(tmp_path / "run", tmp_path / str(len(left))))
    )
    NEW.save(tmp_path / "run")
    monkeypatch.undo()
    seeds = [load(folder).settings["seed"] for folder in left]
    assert set(seeds) == {1, 2}
    for folder, seed in zip(left, seeds, strict=True):
        derived = {
            name: content for name, content in contents(folder).items() if content and name != "result.nc"
        }
        assert derived.items() <= whole[seed].items()
    for folder in left[1], left[-1]:
        load(folder).save(folder)
        assert set(whole[1]) <= set(contents(folder))


def test_a_full_disk_leaves_the_old_run_untouched(tmp_path):
    resource = pytest.importorskip("resource")
    before, limits = contents(OLD.save(tmp_path)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            NEW.save(tmp_path)
        with pytest.raises(OSError, match="too large"):
            write_table(pd.DataFrame({"x": range(20_000)}), tmp_path / "fit.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("locked", ["fit.csv", "result.nc"])
def test_a_locked_file_leaves_the_old_run_untouched(tmp_path, monkeypatch, locked):
    def refuse(source):
        if source.name == locked:
            raise PermissionError(errno.EACCES, "in use")

    before = contents(OLD.save(tmp_path))
    before_each_rename(monkeypatch, refuse)
    with pytest.raises(PermissionError):
        NEW.save(tmp_path)
    assert contents(tmp_path) == before


def test_ctrl_c_among_the_renames_lets_them_finish(tmp_path, monkeypatch):
    def interrupt(source):
        if source.name == "result.nc":
            time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.05)

    names = set(contents(OLD.save(tmp_path)))
    before_each_rename(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        NEW.save(tmp_path)
    assert set(contents(tmp_path)) == names
    assert load(tmp_path).settings["seed"] == 2


def test_what_a_killed_save_left_is_cleared_once_it_is_old(tmp_path):
    old, recent = tmp_path / ".enzemble-unfinished-a", tmp_path / ".enzemble-unfinished-b"
    old.mkdir()
    recent.mkdir()
    os.utime(old, (0, 0))
    NEW.save(tmp_path)
    assert (old.exists(), recent.exists()) == (False, True)


@pytest.mark.parametrize("path", ["file", "file/run", "dangling", "x" * 300, "new/" + "x" * 300])
def test_an_unusable_folder_is_refused_without_a_trace(tmp_path, path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "dangling").symlink_to(tmp_path / "absent")
    with pytest.raises(InputError, match="Choose another"):
        check_folder(tmp_path / path, "fit")
    check_folder(tmp_path / "new" / "deep" / "run", "fit")
    assert contents(tmp_path) == {"file": b"mine", "dangling": None}


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("in.csv", "is an input"),
        ("link.csv", "is an input"),
        ("folder.csv/../in.csv", "is an input"),
        ("folder.csv", "not a plain file"),
        ("in.csv/out.csv", "not a folder"),
        ("model.toml", "not the name of a CSV"),
        ("x" * 300 + ".csv", "too long"),
    ],
)
def test_an_unusable_table_path_is_refused(tmp_path, path, fault):
    (tmp_path / "in.csv").write_text("mine")
    (tmp_path / "link.csv").symlink_to("in.csv")
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=fault):
        check_table_path(tmp_path / path, [tmp_path / "in.csv"])


def test_new_files_never_replace_edited_ones(tmp_path):
    write_new_files(tmp_path, {"a": b"1"})
    write_new_files(tmp_path, {"a": b"1"})
    with pytest.raises(InputError, match="already exists"):
        write_new_files(tmp_path, {"b": b"2", "a": b"other"})
    assert contents(tmp_path) == {"a": b"1"}


@pytest.mark.parametrize(
    "header",
    [
        "kind,mean,sd,median,lower,upper",
        "name\tdraw\tvalue",
        "flux_median,flux_lower,flux_upper",
        "condition,information",
    ],
)
def test_a_table_replaces_only_an_earlier_answer(tmp_path, header):
    (tmp_path / "out.csv").write_text(f"{header}\n")
    check_table_path(tmp_path / "out.csv")
    (tmp_path / "out.csv").write_text("condition,kind,name,value,sd\n")
    with pytest.raises(InputError, match="would be overwritten"):
        check_table_path(tmp_path / "out.csv")
