"""From the shell: no fit or file is lost, doubt travels with the numbers, and tables may be several."""

import io
from dataclasses import replace
from pathlib import Path

import libsbml
import pandas as pd
import pytest

import enzemble
from enzemble.model.measurements import COLUMNS
from made_runs import write_branch


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = write_branch(tmp_path_factory.mktemp("branch"))
    run = enzemble.fit(folder / "model.toml", folder / "data.csv", draws=200, threads=1)
    return replace(run, diagnostics={**run.diagnostics, "converged": True})


@pytest.fixture(autouse=True)
def branch(tmp_path):
    write_branch(tmp_path)


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "check model.toml data.csv",
        "sample model.toml",
        "validate run",
        "regulation model.toml data.csv",
        "compare model.toml model.toml --data data.csv",
        "discover model.toml data.csv",
    ],
)
def test_no_other_command_replaces_a_fit(command, fitted, line):
    before = files(fitted.save("run"))
    ended = command(*line.split(), "-o", "run")
    assert ended.status == 2 and "holds a run of `fit`" in ended.err
    assert files("run") == before


def test_a_table_replaces_only_itself_unedited(command, fitted):
    fitted.save("run")
    for of in ("enzymes", "elasticities"):
        assert command("control", "run", "--of", of, "-o", "out.csv").status == 0
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), fitted.tables["elasticities"], check_dtype=False)
    Path("copy.csv").write_bytes(Path("out.csv").read_bytes())
    Path("out.csv").write_bytes(Path("out.csv").read_bytes() + b"my own row\n")
    Path("theirs.csv").write_text("name,median,lower,upper\nA,2,1,3\n")
    before = files(".")
    for path in ("out.csv", "copy.csv", "theirs.csv", "data.csv", "run/control.csv"):
        ended = command("control", "run", "-o", path)
        assert ended.status == 2 and "would be overwritten" in ended.err
    assert files(".") == before


def test_an_edited_page_is_kept(command, fitted):
    line = ["optimize", fitted.save("run"), "--maximize", "left", "--changes", 1, "--report", "page.html"]
    assert command(*line).status == 0
    Path("page.html").write_bytes(edited := Path("page.html").read_bytes().replace(b"Findings", b"Mine"))
    assert command(*line).status == 2 and Path("page.html").read_bytes() == edited


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"converged": False}, "did not converge"),
        ({"temperature": 0.3, "interrupted": True}, "the posterior"),
    ],
)
def test_every_command_and_file_repeats_a_doubt(command, fitted, facts, words):
    replace(fitted, diagnostics={**fitted.diagnostics, **facts}).save("run")
    for line in (
        "predict run conditions.csv -o out/predict.csv",
        "predict run conditions.csv --per-draw -o out/draws.tsv",
        "control run -o out/control.csv",
        "constants run -o out/constants.csv",
        "design run --experiments 1 -o out/design.csv --report out/design.html",
        "optimize run --maximize left --changes 1 -o out/optimize.csv --report out/optimize.html",
        "validate run --quick -o out/validate",
        "export run --sbml out/models --draws 1",
    ):
        ended = command(*line.split())
        assert ended.status == 0 and ended.err.count(words) >= 1, line
    written = [path for path in [*files("run"), *files("out")] if path.suffix in (".csv", ".tsv", ".html")]
    assert len(written) > 15
    for path in written:
        lines = path.read_text("utf-8").splitlines()
        if path.suffix == ".html":
            assert words in "".join(lines), path
        elif path.name != "measurements.csv":
            assert lines[0].endswith("caution") and all(words in line for line in lines[1:]), path
    exported = libsbml.readSBMLFromFile("out/models/draw_0.xml")
    assert words in exported.getModel().getNotesString() and not exported.getNumErrors()
    assert words in pd.read_csv(io.StringIO(command("control", "run").out))["caution"][0]
    assert words in enzemble.load("out/validate").findings[0]
    assert command("predict", "run", "out/optimize.csv").status == 0


def test_python_warns_of_a_doubt_at_the_callers_line(fitted):
    with pytest.warns(enzemble.Unconverged) as caught:
        rows = enzemble.control(replace(fitted, diagnostics={**fitted.diagnostics, "converged": False}))
    assert caught[0].filename == __file__ and rows.attrs["cautions"] == ("the sampler did not converge",)


def test_a_sound_run_carries_no_caution(command, fitted):
    ended = command("control", fitted.save("run"))
    assert "caution" not in (ended.out + ended.err + Path("run/control.csv").read_text("utf-8")).lower()


def test_several_tables_are_read_as_one(command, fitted):
    data = pd.read_csv("data.csv", float_precision="round_trip")
    data[:4].to_csv("first.csv", index=False)
    data[4:].to_csv("second.csv", index=False)
    assert command("fit", "model.toml", "first.csv", "second.csv", "-o", "run", "--draws", 200).status == 0
    assert enzemble.load("run").tables["control"].equals(fitted.tables["control"])
    stored = pd.read_csv("run/measurements.csv")
    assert list(stored) == list(COLUMNS) and stored["value"].tolist() == pytest.approx(data["value"].tolist())
    assert [place.split(":")[0] for place in stored["place"]] == ["first.csv"] * 4 + ["second.csv"] * 4
    printed = pd.read_csv(io.StringIO(command("predict", "run", "first.csv", "conditions.csv").out))
    assert set(printed["condition"]) == {"less left", "more left"}


def test_check_prints_each_row_of_a_short_table(command):
    Path("short.csv").write_text(
        "condition,kind,name,value,sd,unit\nup,enzyme,left,2,,\nup,concentration,A,1250,50,uM\n"
    )
    lines = [line.split() for line in command("check", "model.toml", "short.csv").out.splitlines()]
    assert ["up", "input", "enzyme", "left", "1", "steady", "2", "none", "x", "reference"] in lines
    assert ["up", "result", "concentration", "A", "1", "steady", "1.25", "0.05", "mM"] in lines


def test_check_prints_the_ranges_of_a_long_table(command):
    rows = [
        (f"c{i}", *row) for i in range(100) for row in (("enzyme", "left", 1 + i / 99), ("flux", "left", 0.7))
    ]
    pd.DataFrame(rows, columns=["condition", "kind", "name", "value"]).to_csv("long.csv", index=False)
    lines = [line.split() for line in command("check", "model.toml", "long.csv").out.splitlines()]
    assert [
        "100",
        "conditions",
        "input",
        "enzyme",
        "left",
        "100",
        "steady",
        "1",
        "to",
        "2",
        "none",
        "x",
        "reference",
    ] in lines
    assert len(lines) < 20


def test_check_names_a_flux_through_a_knockout(command):
    Path("odd.csv").write_text("condition,kind,name,value,sd\nko,enzyme,left,0,\nko,flux,left,0.5,0.01\n")
    out = command("check", "model.toml", "odd.csv").out
    assert "Caution: odd.csv: row 3: the flux of left in ko reads 0.5, but the prior's draws give 0." in out
    assert "no problems found" not in out


def test_predictions_from_few_draws_are_shown_without_intervals(command, fitted):
    rows = enzemble.predict(fitted, "conditions.csv", draws=10)
    shown = rows._repr_html_()
    assert rows["lower"][1:].isna().all() and "there is no interval" in shown and "( to )" not in shown
    assert shown.count("<circle") >= rows["median"].notna().sum()
    printed = pd.read_csv(
        io.StringIO(command("predict", fitted.save("run"), "conditions.csv", "--draws", 10).out)
    )
    assert printed["lower"][1:].isna().all()  # the first is the fixed supply


def test_an_option_takes_several_tables(command):
    for reaction in ("left", "right"):
        Path(f"{reaction}.csv").write_text(f"reaction,constant,metabolite,value,sd\n{reaction},km,A,3,1\n")
        Path(f"try {reaction}.csv").write_text(f"reaction,metabolite,effect\n{reaction},A,inhibitor\n")
    both = ["--constants", "left.csv", "--constants", "right.csv"]
    assert command("convert", "model.toml", "-o", "informed", *both).status == 0
    informed = enzemble.read_model("informed/model.toml")
    assert [reaction.id for reaction in informed.reactions if reaction.constants] == ["left", "right"]
    both = ["--candidates", "try left.csv", "--candidates", "try right.csv"]
    assert (
        command(
            "discover", "model.toml", "data.csv", "-o", "run", "--draws", 50, "--confirm", 0, *both
        ).status
        == 0
    )
    assert set(pd.read_csv("run/interactions.csv")["reaction"]) == {"left", "right"}


def test_stored_measurements_read_back_as_themselves(fitted, tmp_path):
    again = enzemble.read_table(fitted.save(tmp_path / "run") / "measurements.csv", fitted.model)
    pd.testing.assert_frame_equal(again.rows.drop(columns="place"), fitted.data.rows.drop(columns="place"))
