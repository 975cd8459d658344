"""The time left, on a clock that the test sets."""

import io

import pytest

import enzemble
from enzemble.api import progress
from enzemble.cli.terminal import progress_bar


@pytest.fixture
def at(monkeypatch):
    return lambda seconds: monkeypatch.setattr(progress, "monotonic", lambda: seconds)


def logged(at, *reports):
    lines = []
    tell = progress.progress_lines(lines.append)
    for seconds, task, finished in reports:
        at(seconds)
        tell(task, finished)
    return lines


def test_the_time_left_follows_a_revised_forecast_of_the_work(at):
    lines = logged(
        at, (0, "Sampling", 0.0), (20, "Sampling", 0.5), (30, "Sampling", 0.6), (120, "Sampling", 0.2)
    )
    assert lines == [
        "Sampling: 0%",
        "Sampling: 50%, about 20 s left in this step",
        "Sampling: 20%, about 8 min left in this step",
    ]


def test_the_pace_counts_neither_work_before_a_checkpoint_nor_an_earlier_task_of_the_same_name(at):
    reports = (0, "Sampling", 0.0), (1, "Fitting", 0.0), (500, "Sampling", 0.6), (560, "Sampling", 0.8)
    assert logged(at, *reports)[-1] == "Sampling: 80%, about 60 s left in this step"


def test_a_forecast_counts_down_and_owns_up_when_it_is_overdue(at):
    forecast, words = progress.Forecast(), []
    for seconds, finished in ((0, 0.0), (60, 0.5)):
        at(seconds)
        forecast.note("Fitting", finished)
    for seconds in (90, 119, 200):
        at(seconds)
        words.append(forecast.words())
    assert words == ["about 30 s left in this step", "", "longer than expected"]


def test_a_terminal_shows_the_time_left(at, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    with progress_bar() as show:
        for seconds, finished in ((0, 0.0), (600, 0.25)):
            at(seconds)
            show("Sampling until converged", finished)
    assert "about 30 min left in this step" in screen.getvalue()


def test_python_prints_progress_when_asked(capsys, tmp_path):
    enzemble.example("assay", tmp_path)
    model = tmp_path / "model.toml"
    for wanted in (True, False):
        enzemble.fit(model, tmp_path / "rates.csv", threads=1, progress=wanted)
        assert ("Fitting: 0%" in capsys.readouterr().err) == wanted
    with pytest.raises(enzemble.InputError, match="Give True, or a function"):
        enzemble.sample(model, progress="yes")
