"""Tables that other labs saved, against pandas' plain reading of the same cells."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from shared_data import shared


def wide(data, index):
    return data.rows.pivot(index=index, columns="name", values="value")


def test_a_dense_time_course():
    path = shared("field/nmr-glycolysis/data.txt")
    model = enzemble.build_model(reactions={"HXK": "GLC -> G6P", "PGI": "G6P -> F6P", "PFK": "F6P -> FBP"})
    expected = pd.read_table(path, index_col=0)
    np.testing.assert_allclose(wide(enzemble.read_table(path, model), "time")[expected.columns], expected)


def test_a_column_per_time_with_blanks():
    path = shared("field/yeast-feast-famine/FF1_timeseries_format.csv")
    data = enzemble.read_table(path, enzemble.build_model(reactions={"v": "ECglucose -> ICG6P"}))
    expected = pd.read_csv(path, index_col=0).loc["ECglucose"].dropna().rename(float)
    assert wide(data, "time")["ECglucose"].dropna().to_dict() == pytest.approx(expected.to_dict())
    assert "not in the model: ECtreh" in " ".join(data.notices)


def test_ragged_batches_with_loadings_in_the_first_row():
    reactions = {"FKP": "ATP + GTP + Fuc -> ADP + PPi + GDP_Fucose", "GMPK": "ATP + GMP -> ADP + GDP"}
    model = enzemble.build_model(reactions=reactions | {"PPK3": "ADP -> ATP", "PPA": "PPi ->"})
    paths = sorted(shared("field/gdp-fucose").glob("2022*.txt"))
    assert len(paths) == 5
    for path in paths:
        rows, expected = (
            enzemble.read_table(path, model).rows.set_index(["kind", "name"]),
            pd.read_table(path),
        )
        values = rows["value"].groupby(level=[0, 1]).agg(list)
        assert values["enzyme", "FKP"] == pytest.approx([expected["E_FKP_0"][0]])
        assert values["initial", "Fuc"] == pytest.approx([expected["Fuc_0"][0]])
        assert values["concentration", "GDP_Fucose"] == pytest.approx(expected.iloc[:, 5].dropna().tolist())


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_means_and_errors_under_two_headers_in_ods():
    path = shared("field/gerosa2015/flux.ods")
    model = enzemble.build_model(reactions={"PFK": "f6p + atp -> fdp + adp"})
    with pytest.raises(enzemble.InputError, match="gCDW-1 h-1' is not a unit.*units='model'"):
        enzemble.read_table(path, model)
    with pytest.raises(enzemble.InputError, match="sheet protein.*reference = "):
        enzemble.read_table(path, model, units="model")
    rows = enzemble.read_table(path, model, reference="glucose", units="model").rows.set_index(
        ["condition", "kind", "name"]
    )
    sheet = pd.read_excel(path, "metabolite", header=1, index_col=0, engine="calamine")
    found = rows.loc[("reference", "concentration", "atp"), ["value", "sd"]]
    assert found.tolist() == pytest.approx(sheet.loc["atp", ["glucose", "glucose.1"]].tolist())


def test_log2_values_are_refused_until_they_are_declared():
    path = shared("field/hackett2016/enzyme_measurements.csv")
    model = enzemble.build_model(reactions={"AASAD1": "a -> b", "ACGKm": "b -> c"})
    with pytest.raises(enzemble.InputError, match="log2"):
        enzemble.read_table(path, model)
    found = wide(enzemble.read_table(path, model, scale="log2", reference="P0.11"), "condition")
    logs = pd.read_csv(path, index_col=0).loc["ACGKm"]
    assert found.loc["C0.30", "ACGKm"] == pytest.approx(2 ** (logs["C0.30"] - logs["P0.11"]))


def test_a_tidy_table_with_many_columns_of_names_is_asked_about():
    path, model = shared("knockouts/long2019/long2019_tidy.csv"), shared("knockouts/long2019/model.toml")
    for table in (path, pd.read_csv(path, nrows=21)):
        with pytest.raises(enzemble.InputError, match="which column holds the names"):
            enzemble.read_table(table, model)


def test_a_petab_table_keeps_its_conditions():
    path = shared("assays/laccase.tsv")
    rows = enzemble.read_table(path, enzemble.build_model(reactions={"v": "abts ->"})).rows
    expected = pd.read_table(path)
    assert rows["condition"].nunique() == 24
    assert rows["condition"].tolist() == expected["simulationConditionId"].tolist()
    np.testing.assert_allclose(rows[["time", "value"]], expected[["time", "measurement"]])
