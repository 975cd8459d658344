import pandas as pd
import pytest

import enzemble
from enzemble import Constant, InputError, Quantity


def reaction(model, name):
    return model.reactions[model.reaction_index[name]]


def test_bare_values_are_equations_and_concentrations():
    model = enzemble.build_model(
        reactions={"v": "A + B -> C"}, metabolites={"A": 2, "B": [1, 3], "C": {"mean": 1, "sd": 2}}
    )
    assert [item.concentration for item in model.metabolites] == [
        Quantity(2, 2),
        Quantity(1, 3),
        Quantity(mean=1, sd=2),
    ]
    assert reaction(model, "v").products == (("C", 1),)


def test_a_change_touches_only_what_it_names(chain):
    changed = enzemble.change_model(chain, reactions={"vIN": {"inhibitors": None, "subunits": 2}})
    assert (reaction(changed, "vIN").inhibitors, reaction(changed, "vIN").subunits) == ((), 2)
    assert enzemble.change_model(changed, reactions={"vIN": {"inhibitors": ["B"], "subunits": None}}) == chain
    assert enzemble.change_model(chain) == chain


def test_removing_a_reaction_removes_what_only_it_needed(chain):
    normal = {"standard_gibbs": {"mean": -5, "sd": 1}}
    kept = enzemble.change_model(chain, reactions={"vIN": normal})
    branched = enzemble.change_model(
        kept,
        reactions={"vNEW": {"equation": "A -> Z", **normal}},
        enzymes={"vNEW": {"promiscuous": True}},
        gibbs_correlations={"vIN": {"vNEW": 0.5}},
    )
    assert "Z" in branched.balanced
    assert enzemble.change_model(branched, reactions={"vNEW": None}) == kept


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reactions": {"vMDI": {"subunits": 2}}}, "no 'vMDI'.*'vMID'"),
        ({"reactions": {"vin": None}}, "no 'vin'.*'vIN'"),
        ({"reactions": {"vIN": {"activators": ["Q"]}}}, "reactions.vIN.activators"),
        ({"temprature": 300}, "'temperature'"),
    ],
)
def test_a_slip_in_a_change_is_refused(chain, changes, message):
    with pytest.raises(InputError, match=message):
        enzemble.change_model(chain, **changes)


def test_a_model_file_is_replaced_only_on_request(chain, saved):
    path = saved("# mine", "model.toml")
    with pytest.raises(InputError, match="already exists"):
        enzemble.write_model(chain, path)
    assert path.read_text() == "# mine"
    assert enzemble.read_model(enzemble.write_model(chain, path, overwrite=True)) == chain


def test_constants_are_converted_to_the_units_of_the_model(chain, saved):
    text = """Measured in 2019;;;;;;;
    Reaction;Constant;Metabolite;Value;SD;Low;High;Unit
    vin;kcat;;2,5;0,5;;;1/s
    vIN;Km;s;250;;;;µM
    vIN;ki.B;;;;100;400;nM
    vIN;enzyme concentration;;2;;;;uM
    vMID;Vmax;;0,12;;;;M/h
    vMID;Keq;;n.d.;;;;
    """
    model = enzemble.with_constants(chain, saved(text))
    assert reaction(model, "vIN").constants == (
        Constant("kcat", Quantity(mean=150, sd=30)),
        Constant("ki", Quantity(1e-4, 4e-4), "B"),
        Constant("km", Quantity.exactly(0.25), "S"),
    )
    assert reaction(model, "vIN").enzyme_concentration == Quantity.exactly(0.002)
    assert reaction(model, "vMID").constants == (Constant("vmax", Quantity.exactly(2)),)
    assert "missing values are left out: row 8" in model.notices[-1]


def test_convert_adds_constants_to_a_model_file(chain, saved, tmp_path):
    source, table = (
        enzemble.write_model(chain, tmp_path / "model.toml"),
        saved("reaction,constant,value\nvIN,kcat,2"),
    )
    enzemble.convert(source, tmp_path / "informed", constants=table)
    assert (
        enzemble.read_model(tmp_path / "informed/model.toml")
        == enzemble.with_constants(chain, table)
        != chain
    )


def test_every_bad_constant_is_reported_with_its_row(chain):
    rows = [
        ("vIN", "km", "B", 1, ""),
        ("vIN", "kcat", "", 1, "mM"),
        ("vNO", "kcat", "", 1, ""),
        ("vMID", "hill", "", 1, ""),
        ("vOUT", "kcat", "", 1, ""),
        ("vMID", "keq", "", -1, ""),
        ("vMID", "keq", "", 2, ""),
    ]
    with pytest.raises(InputError) as caught:
        enzemble.with_constants(
            chain, pd.DataFrame(rows, columns=["reaction", "constant", "metabolite", "value", "unit"])
        )
    faults = [
        "not a substrate",
        "not a unit for kcat",
        "no reaction",
        "not a constant",
        "has no kcat",
        "negative",
        "also in row 7",
    ]
    for row, (problem, fault) in enumerate(zip(caught.value.problems, faults, strict=True), 2):
        assert f"row {row}" in problem.place
        assert fault in problem.fault
