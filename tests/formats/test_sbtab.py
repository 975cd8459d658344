"""Constants in SBtab, as parameter balancing lays them out."""

import pytest

import enzemble
from enzemble import InputError, Quantity

MODEL = {
    "units": {"concentration": "uM", "time": "min"},
    "reactions": {"ald": {"equation": "F -> G + D", "inhibitors": ["I"]}},
    "metabolites": {"I": {"balanced": False}},
}
HEADER = (
    "!!SBtab TableID='p' TableType='Quantity' TableName='Fold change of nothing' SBtabVersion='1.0'\n"
    "!QuantityType\t!Reaction:SBML:reaction:id\t!Compound:SBML:species:id\t!Mean\t!Std\t!Unit\t!Organism\n"
)


def read(saved, *lines, header=HEADER):
    text = header + "".join(line.replace("|", "\t") + "\n" for line in lines)
    return enzemble.with_constants(enzemble.build_model(**MODEL), saved(text, "constants.tsv"))


def constants(model):
    return {item.key: item.value for item in model.reactions[0].constants}


def test_each_quantity_arrives_in_the_models_units(saved):
    model = read(
        saved,
        "% a comment",
        "Michaelis constant|R_ald|M_F|0.2|0.05|mM|E. coli",
        "inhibitory constant|ald|I|3|nan|mM|nan",
        "substrate catalytic rate constant|ald|nan|10|2|1/s|",
        "equilibrium constant|ald||0.1|0.01|dimensionless|",
        "concentration of enzyme|ald|None|0.001||mM|",
        "standard chemical potential|nan|F|-2206.1|nan|kJ/mol|",
    )
    assert constants(model) == {
        "km.F": Quantity(mean=200, sd=50),
        "ki.I": Quantity.exactly(3000),
        "kcat": Quantity(mean=600, sd=120),
        "keq": Quantity(mean=100, sd=10),
    }
    assert model.reactions[0].enzyme_concentration == Quantity.exactly(1)
    assert "not read: standard chemical potential" in " ".join(model.notices)


def test_repeated_measurements_are_pooled_across_the_tables_of_a_document(saved):
    second = "!!SBtab\n!Unit|!Value|!QuantityType|!Compound|!Reaction\nmM|3|Michaelis constant|F|ald"
    model = read(saved, "Michaelis constant|ald|F|1||mM|", second)
    pooled = constants(model)["km.F"]
    assert (pooled.mean, pooled.sd) == pytest.approx((2000, 1414.2), rel=1e-4)


def test_a_slip_is_placed_in_its_own_row(saved):
    with pytest.raises(InputError, match=r"row 4.*no reaction 'adl'"):
        read(saved, "Michaelis constant|ald|F|1||mM|", "Michaelis constant|adl|F|1||mM|")
