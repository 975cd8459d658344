"""Help, exit status and messages."""

import errno
import inspect
import re
from pathlib import Path

import pytest

import enzemble
from enzemble.cli.app import COMMANDS
from made_runs import made_run


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_a_function_of_its_name(command, name):
    ended = command(name, "-h")
    assert ended.status == 0 and f"enzemble {name}" in ended.out
    described = re.findall(r"^    (\w+): \S", getattr(enzemble, name).__doc__, re.M)
    assert described == list(inspect.signature(getattr(enzemble, name)).parameters)


def test_help_loads_no_numerical_library(start):
    out, imports = start("--help", python=["-X", "importtime"]).communicate()
    assert "predict" in out and re.search(r"\| +typer$", imports, re.M)
    assert not re.search(r"\| +(numpy|pandas|numba|scipy|h5py)$", imports, re.M)


def test_the_version_is_the_one_to_cite(command):
    version = command("--version").out.split()[1]
    assert f"\nversion: {version}\n" in (Path(__file__).parents[2] / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Usage"),
        ("fitt", "fitt"),
        ("fit model.toml data.csv", "--output"),
        ("fit model.toml data.csv -o run --draws many", "--draws"),
        ("fit model.toml data.csv -o run --draws 0 --seed -1", "(?s)draws: 0.*seed: -1"),
        ("fit model.toml data.csv -o run --method rejektion", "Write 'rejection'"),
        ("fit model.toml data.csv -o run --tolerance 1", "smc has none"),
        ("fit model.toml data.csv -o run --method rejection --tolerance nan", "positive number"),
        ("fit model.toml -o run", "no data to fit"),
        ("fit model.toml absent.csv -o run", "absent.csv"),
        ("fit data.csv model.toml -o run", "data.csv"),
        ("fit model.toml data.csv -o data.csv", "not a folder"),
        ("predict run conditions.csv --times 1,soon", "--times: cannot read '1,soon'"),
        ("optimize run --limit A=1", "Write it like NAME=LOW,HIGH"),
        ("sample absent.toml -o run", "absent.toml"),
        ("predict absent conditions.csv", "no such run"),
        ("control model.toml", "not a run"),
        ("control . -o control.csv", "holds no result.nc"),
        ("example methionin here", "Write 'methionine'"),
        ("example ../.. here", "Choose from"),
    ],
)
def test_bad_input_ends_with_status_2_and_writes_nothing(command, tmp_path, line, words):
    files = enzemble.example("methionine", tmp_path)
    ended = command(*line.split())
    assert ended.status == 2
    assert re.search(words, re.sub(r"\x1b\[[\d;]*m", "", ended.out + ended.err))
    assert sorted(tmp_path.iterdir()) == files


def test_a_run_of_the_wrong_kind_is_named(command):
    enzemble.Run(**vars(made_run()) | {"kind": "other"}).save("folder")
    ended = command("control", "folder")
    assert ended.status == 2 and "folder: is a run of `other`" in ended.err


def test_a_name_cannot_steer_the_terminal(command):
    ended = command("check", "\x1b[2J[bold]x.toml")
    assert ended.status == 2 and "\\x1b[2J[bold]x.toml" in ended.err and "\x1b" not in ended.err


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device", "run"), "No space left on device: run"),
        (MemoryError(), "fewer draws"),
        (KeyboardInterrupt(), "Interrupted"),
        (RuntimeError("cannot cache function 'f': no locator available for file 'f.py'"), "NUMBA_CACHE_DIR"),
        (ZeroDivisionError(), "ENZEMBLE_DEBUG"),
    ],
)
def test_any_other_failure_ends_with_status_1_and_one_line(command, monkeypatch, error, words):
    def fail(name, folder):
        raise error

    monkeypatch.delenv("ENZEMBLE_DEBUG", raising=False)
    monkeypatch.setattr(enzemble, "example", fail)
    ended = command("example", "methionine", "here")
    assert ended.status == 1 and words in ended.err and ended.err.strip().count("\n") == 0
