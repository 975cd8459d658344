"""An earlier run, and everyone else's files, survive whatever happens while a run is saved."""

import csv
import errno
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from enzemble import InputError, load
from enzemble.report.run import check_folder
from enzemble.runs.folder import CHECKPOINT, replace_run
from enzemble.runs.output import (
    LOCK,
    TABLE_SUFFIXES,
    check_file_path,
    csv_bytes,
    write_new_files,
    write_table,
)
from enzemble.runs.results import Results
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
    replace(NEW, data=None, tables={"reference": NEW.tables["reference"]}).save(tmp_path)
    after = contents(tmp_path)
    assert set(after) == {"result.nc", "report.html", "reference.csv", "notes.csv", "figures", "stages.csv"}
    assert (after["notes.csv"], after["stages.csv"]) == (b"mine", b"edited")
    assert load(tmp_path).settings["seed"] == 2


@pytest.mark.parametrize("name", ["result.nc", "report.html", "fit.csv", "measurements.csv"])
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
        monkeypatch,
        lambda _: left.append(
            shutil.copytree(tmp_path / "run", tmp_path / str(len(left)), ignore=shutil.ignore_patterns(LOCK))
        ),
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


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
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
        check_file_path(tmp_path / path, TABLE_SUFFIXES, [tmp_path / "in.csv"])


def test_new_files_never_replace_edited_ones(tmp_path):
    write_new_files(tmp_path, {"a": b"1"})
    write_new_files(tmp_path, {"a": b"1"})
    with pytest.raises(InputError, match="already exists"):
        write_new_files(tmp_path, {"b": b"2", "a": b"other"})
    assert contents(tmp_path) == {"a": b"1"}


def of_kind(kind, **facts):
    """A run with no page of its own to draw."""
    return Results(kind, OLD.model, None, {}, {}, diagnostics=facts)


KINDS = ("check", "sample", "validate", "regulation", "fit", "compare", "discover")


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_gives_way_only_to_its_own_command(tmp_path, kind):
    for held in ("fit", "compare", "discover"):
        replace_run(folder := tmp_path / held, of_kind(held), {})
        with nullcontext() if kind == held else pytest.raises(InputError, match=f"holds a run of `{held}`"):
            replace_run(folder, of_kind(kind), {})
        assert load(folder).kind == held


@pytest.mark.parametrize("facts", [{}, {"interrupted": True}, {"temperature": 0.5}])
@pytest.mark.parametrize("kind", KINDS)
def test_only_a_finished_fit_clears_a_checkpoint(tmp_path, kind, facts):
    (tmp_path / CHECKPOINT).mkdir()
    replace_run(tmp_path, of_kind(kind, **facts), {"a.csv": b"1"})
    assert (tmp_path / CHECKPOINT).exists() != (kind in KINDS[4:] and not facts)


def test_saving_a_run_again_keeps_the_checkpoint_of_a_later_fit(tmp_path):
    (OLD.save(tmp_path) / CHECKPOINT).mkdir()
    load(tmp_path).save(tmp_path)
    assert (tmp_path / CHECKPOINT).exists()


@pytest.mark.parametrize("facts", [{"interrupted": True}, {"temperature": 0.5}])
def test_an_unfinished_run_never_replaces_a_finished_one(tmp_path, facts):
    before = contents(OLD.save(tmp_path))
    with pytest.raises(FileExistsError, match="still holds its earlier run"):
        replace(NEW, diagnostics=NEW.diagnostics | facts).save(tmp_path)
    assert contents(tmp_path) == before


def test_two_saves_at_once_leave_one_whole_run(tmp_path, monkeypatch):
    whole = {1: contents(OLD.save(tmp_path / "old")), 2: contents(NEW.save(tmp_path / "new"))}
    folder = OLD.save(tmp_path / "run")
    before_each_rename(monkeypatch, lambda _: time.sleep(0.02))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda run: run.save(folder), (OLD, NEW)))
    expected = whole[load(folder).settings["seed"]]
    assert contents(folder) | {"result.nc": None} == expected | {"result.nc": None}


def test_the_lock_of_a_killed_save_holds_no_one_up(tmp_path):
    script = (
        "import filelock, os, sys; lock = filelock.SoftFileLock(sys.argv[1]); lock.acquire(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / LOCK], check=True)
    assert (tmp_path / LOCK).exists()
    assert LOCK not in contents(NEW.save(tmp_path))


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("gap", ["\r", "\n", "\r\n", "\t", ",", ";", '"\r', " "])
def test_no_name_starts_a_formula(separator, gap):
    names = [f"a{gap}=1+1", f"{gap}=1+1"]
    text = csv_bytes(pd.DataFrame({"name": names, "=head": 0.1}), separator).decode()
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    assert [row[0].removeprefix("'") for row in rows[1:]] == names and rows[1][1] == "0.1"
    assert not any(cell.strip().startswith("=") for row in rows for cell in row)
    # LibreOffice splits at tabs and semicolons too, outside quotes.
    assert not re.search(r"[\r\n\t;,] *=", re.sub('"[^"]*"', "", text))
