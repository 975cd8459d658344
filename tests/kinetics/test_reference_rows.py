import pandas as pd
import pytest

import enzemble
from enzemble.formats.sources import load_table
from enzemble.model.reference_rows import with_reference


@pytest.mark.parametrize(("value", "sd", "left"), [(0.2, 0.0, 0), (0.2, 0.01, 1), (0.3, 0.0, 1)])
def test_an_exact_row_that_repeats_the_model_is_no_measurement(value, sd, left):
    model = enzemble.build_model(reactions={"v1": "-> A", "v2": "A ->"}, metabolites={"A": 0.2})
    row = {"condition": ["reference"], "kind": "concentration", "name": "A", "value": value, "sd": sd}
    assert len(with_reference(model, load_table(pd.DataFrame(row), model).rows)[1]) == left
