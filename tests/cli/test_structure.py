"""`compare` and `discover` as commands."""

import pandas as pd
import pytest

from structure_models import CHAIN, inhibited_by, measured

QUICK = ("--draws", 100, "--threads", 1)


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "plain.toml").write_text(CHAIN)
    (tmp_path / "only.csv").write_text("Reaction;Metabolite;Effect\nV1;b;Inhibition\n")
    measured(inhibited_by("B")).to_csv(tmp_path / "data.csv", index=False)


@pytest.mark.usefixtures("short_chains")
def test_what_discover_writes_wins_a_comparison(command, tmp_path):
    found = command("discover", "plain.toml", "data.csv", "--candidates", "only.csv", "-o", "found", *QUICK)
    assert found.status == 0 and "Accepted: B as an inhibitor of v1" in found.out
    assert "Round 1: screening the candidates" in found.err
    models = "plain.toml", "found/improved.toml"
    compared = command("compare", *models, "--data", "data.csv", "--error", 1, "-o", "compared", *QUICK)
    assert compared.status == 0 and "improved is the most probable" in compared.out
    assert pd.read_csv(tmp_path / "compared/models.csv")["model"].tolist() == ["improved", "plain"]


def test_a_users_own_improved_model_is_not_overwritten(command, tmp_path):
    (tmp_path / "improved.toml").write_text(CHAIN)
    ended = command("discover", "plain.toml", "data.csv", "-o", ".")
    assert ended.status == 2 and "improved.toml: is not part of a run" in ended.err
