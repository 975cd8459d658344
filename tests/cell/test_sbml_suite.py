"""Plain simulations against the results of the SBML Test Suite."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.formats.foreign.sbml.document import open_sbml
from shared_data import shared


@pytest.mark.parametrize("number", range(100))
def test_a_case_of_the_suite(number):
    path = sorted(shared("sbml-suite").glob("*.xml"))[number]
    case, document = str(path).rpartition("-sbml-")[0], open_sbml(path)
    lines = (line.partition(":") for line in Path(f"{case}-settings.txt").read_text().splitlines())
    settings = {key: re.findall(r"[^\s,]+", rest) for key, _, rest in lines}
    expected = pd.read_csv(f"{case}-results.csv", skipinitialspace=True).rename(columns=str.strip)
    rows = enzemble.predict(path, times=expected.pop(expected.columns[0]), threads=1)
    found = rows[rows["kind"] != "flux"].pivot(index="time", columns="name", values="mean")
    for item in enzemble.read_model(path).parameters:
        found[item.id] = item.typical
    for item in enzemble.read_model(path).compartments:
        found[item.id] = item.volume
    for key in filter(document.getModel().getSpecies, settings["amount"]):
        home = document.getModel().getCompartment(document.getModel().getSpecies(key).getCompartment())
        found[key] *= 1 if home.getSpatialDimensionsAsDouble() == 0 else found[home.getId()]
    names = [name for name in expected if name in found or document.getModel().getSpecies(name)]
    tolerances = {"rtol": float(settings["relative"][0]), "atol": float(settings["absolute"][0])}
    np.testing.assert_allclose(found[names], expected[names], **tolerances, err_msg=path.name)
