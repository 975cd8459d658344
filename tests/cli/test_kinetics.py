"""The commands for kinetic ensembles, on real runs."""

import io
import os
import signal
from pathlib import Path

import pandas as pd
import pytest

import enzemble
from enzemble.formats.model_writer import model_text
from enzemble.runs.output import with_caution
from made_runs import AWKWARD, chain, write_branch


@pytest.fixture
def branch(tmp_path):
    write_branch(tmp_path)


def test_check_summarises_an_example_and_saves_only_when_asked(command, tmp_path):
    command("example", "methionine", ".")
    checked = command("check", "model.toml", "data.csv")
    assert checked.status == 0 and "11 reactions" in checked.out and "no problems found" in checked.out
    assert len(list(tmp_path.iterdir())) == 3
    command("check", "model.toml", "data.csv", "-o", "checked")
    assert len(pd.read_csv("checked/experiments.csv")) == 12


def test_from_a_fit_to_predictions(command, branch):
    fitted = command("fit", "model.toml", "data.csv", "-o", "run", "--draws", 128, "--seed", 3)
    assert fitted.status == 0 and "The ensemble matches" in fitted.out and "%" in fitted.err
    run = enzemble.load("run")
    assert (run.settings["draws"], run.settings["seed"]) == (128, 3)
    labels = [doubt.label for doubt in run.doubts]
    for line, expected in [
        ("predict run conditions.csv", enzemble.predict(run, "conditions.csv")),
        (
            "predict run conditions.csv --per-draw --no-discrepancy --draws 5",
            enzemble.predict(run, "conditions.csv", per_draw=True, discrepancy=False, draws=5),
        ),
        ("control run", run.tables["control"]),
        ("control run --of elasticities", run.tables["elasticities"]),
    ]:
        printed = command(*line.split()).out
        assert command(*line.split(), "-o", "out.csv").status == 0
        assert Path("out.csv").read_text("utf-8") == printed
        pd.testing.assert_frame_equal(
            pd.read_csv(io.StringIO(printed)), with_caution(expected, labels), check_dtype=False
        )
    assert "is an input" in command("predict", "run", "out.csv", "-o", "out.csv").err


def test_rejection(command, branch):
    line = "fit model.toml data.csv -o run --draws 20 --method rejection --tolerance"
    assert command(*line.split(), 3).status == 0
    assert "met the tolerance" in Path("run/report.html").read_text("utf-8")


def test_awkward_names_stay_text_and_name_no_file(command, tmp_path):
    Path("model.toml").write_text(model_text(chain(AWKWARD)), "utf-8")
    assert command("sample", "model.toml", "-o", "run", "--draws", 20).status == 0
    assert {path.name for path in tmp_path.iterdir()} == {"model.toml", "run"}
    assert all(path.stem.isalpha() for path in Path("run").iterdir())
    assert "<script>alert" not in Path("run/report.html").read_text("utf-8")
    assert "'=1+1" in set(pd.read_csv("run/control.csv")["enzyme"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("sent", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_a_fit_that_is_stopped_leaves_the_earlier_run(command, start, sent):
    command("example", "methionine", ".")
    command("sample", "model.toml", "-o", "run", "--draws", 20)
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    process = start(
        *["fit", "model.toml", "data.csv", "-o", "run", "--draws", "20000"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    assert "%" in process.stderr.readline()
    process.send_signal(sent)
    errors = process.communicate()[1]
    if sent == signal.SIGINT:
        assert process.returncode == 1 and errors.endswith("Interrupted.\n") and "Traceback" not in errors
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_the_demo_reports_on_every_example(command):
    ended = command("demo")
    cautions = [line for line in ended.out.splitlines() if "Caution" in line]
    assert ended.status == 0 and len(cautions) == 1 and "The rate law of v1 disagrees" in cautions[0]
    runs = [enzemble.load(path.parent) for path in Path("enzemble-demo").glob("*/run/report.html")]
    assert {run.kind for run in runs} == {"fit", "regulation"}
    assert all(run.findings and run.findings[0] in ended.out for run in runs)
