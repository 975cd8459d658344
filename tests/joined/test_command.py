"""`regulation --ensemble`, as it is typed."""

import pandas as pd
import pytest

import enzemble
from enzemble.cli.app import run


@pytest.fixture
def line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, model = enzemble.example("feedback", tmp_path)
    enzemble.sample(model, draws=100, threads=1).save(tmp_path / "prior")
    return ["regulation", str(model), str(data)]


def test_the_contributions_are_written_to_their_own_folder(line, tmp_path):
    assert (
        run(
            [
                *line,
                *["-o", "out", "--ensemble", "prior", "--times", "1,5", "--draws", "100", "--threads", "1"],
            ]
        )
        == 0
    )
    rows = pd.read_csv(tmp_path / "out/contributions.csv").query("reaction == 'v1' and time == 5")
    roles = {"e": "enzyme", "S": "substrate", "x1": "product", "x3": "inhibitor"}
    assert dict(zip(rows["metabolite"], rows["role"], strict=True)) == roles
    assert not (tmp_path / "prior/contributions.csv").exists()


@pytest.mark.parametrize("ensemble", ["prior", "prior/result.nc"])
def test_the_ensemble_is_never_overwritten(line, capsys, ensemble):
    assert run([*line, "-o", "prior", "--ensemble", ensemble]) == 2
    assert "holds the ensemble" in capsys.readouterr().err
