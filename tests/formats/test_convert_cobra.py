"""Constraint-based models, against COBRApy's reading and its parsimonious FBA."""

import json
from pathlib import Path

import cobra
import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble import InputError, Quantity
from enzemble.cli.app import run
from enzemble.formats.sources import load_inputs
from enzemble.model.validation import kinetic_problems
from enzemble.thermo.reference import reference_space
from shared_data import shared

TEXTBOOK = Path(cobra.__file__).parent / "data" / "textbook.xml.gz"
GLYCOLYSIS = ["GLCpts", "PGI", "PFK", "FBA", "TPI", "GAPD", "PGK", "PGM", "ENO", "PYK"]


@pytest.fixture(scope="module")
def textbook():
    return cobra.io.read_sbml_model(TEXTBOOK)


def fluxes_of(model):
    return {item.id: item.flux and item.flux.centre for item in model.reactions}


def assert_runs(model):
    assert kinetic_problems(model) == []
    assert list(reference_space(model).direction) == list(np.sign(list(fluxes_of(model).values())))


def branched(saved, names=("s", "a", "b"), **changes):
    """s comes in and becomes a, which leaves as it is or as b."""
    s, a, b = names
    terms = {"in": {s: 1}, "first": {s: -1, a: 1}, "side": {a: -1}, "second": {a: -1, b: 1}, "out": {b: -1}}
    reactions = {name: {"id": name, "metabolites": own, "upper_bound": 10} for name, own in terms.items()}
    reactions["out"]["objective_coefficient"], reactions["side"]["lower_bound"] = 1, 2
    for name, keys in changes.items():
        reactions[name] |= keys
    document = {
        "metabolites": [{"id": name} for name in names],
        "reactions": list(reactions.values()),
        "genes": [],
    }
    return saved(json.dumps(document), "source.json")


def test_parsimonious_fluxes_and_equations_are_cobrapys(textbook):
    model, expected = (
        enzemble.convert(TEXTBOOK, gibbs="none").model,
        cobra.flux_analysis.pfba(textbook).fluxes,
    )
    carrying = expected[(expected.abs() > 1e-9) & ~expected.index.str.match("EX_|H2Ot")]
    fluxes = {name: flux for name, flux in fluxes_of(model).items() if flux}
    assert fluxes == pytest.approx(carrying.to_dict() | {"leak_h_e": expected["EX_h_e"]}, rel=1e-6)
    matrix = cobra.util.create_stoichiometric_matrix(textbook, "DataFrame").rename(
        columns={"EX_h_e": "leak_h_e"}
    )
    names = tuple(name for name in model.metabolite_index if name != "h_c")
    np.testing.assert_array_equal(model.balances(names), matrix.loc[list(names), list(model.reaction_index)])
    assert_runs(model)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.json", cobra.io.save_json_model),
        ("a.yml", cobra.io.save_yaml_model),
        ("a.sbml", cobra.io.write_sbml_model),
    ],
)
def test_each_format_gives_the_same_part(textbook, tmp_path, name, save):
    save(textbook, tmp_path / name)
    found, expected = (
        enzemble.convert(path, reactions=GLYCOLYSIS, gibbs="none").model
        for path in (tmp_path / name, TEXTBOOK)
    )
    assert fluxes_of(found) == pytest.approx(fluxes_of(expected))
    assert set(found.metabolites) == set(expected.metabolites)
    assert set(found.genes) == set(expected.genes) > {"pfkA", "pfkB", "pgi"}


def test_a_part_is_closed_at_the_same_steady_state(textbook):
    model, whole = (
        enzemble.convert(TEXTBOOK, reactions=GLYCOLYSIS, gibbs="none").model,
        cobra.flux_analysis.pfba(textbook).fluxes,
    )
    fluxes = fluxes_of(model)
    assert fluxes["drain_g6p_c"] == pytest.approx(whole["GLCpts"] - whole["PGI"])
    np.testing.assert_allclose(model.balances(model.balanced) @ list(fluxes.values()), 0, atol=1e-9)
    held = set(model.held)
    assert held == {"glc__D_e", "pyr_c", "atp_c", "adp_c", "nad_c", "nadh_c", "pi_c"}
    assert model.reactions[model.reaction_index["PGK"]].gibbs == Quantity(0.01, 2.5)
    assert model.reactions[model.reaction_index["PFK"]].gibbs == Quantity(-10, -1)
    assert model.metabolites[model.metabolite_index["pep_c"]].compound == "bigg.metabolite:pep"
    assert_runs(model)


def test_the_boundary_can_be_overruled():
    model = enzemble.convert(
        TEXTBOOK, reactions="R_PGI,pfk", constant="f6p_c", balanced="fdp_c", flux_scale=2, gibbs="none"
    ).model
    assert model.balanced == ("fdp_c",)
    assert fluxes_of(model)["drain_fdp_c"] == pytest.approx(2 * 7.47738196)


def test_a_subsystem_is_chosen_by_name(saved):
    path = branched(saved, first={"subsystem": "Core, upper"}, second={"subsystem": ["Core, upper"]})
    assert fluxes_of(enzemble.convert(path, subsystems="core, upper").model) == {
        "first": 10,
        "second": 8,
        "drain_a": 2,
    }


def test_measured_fluxes_keep_their_uncertainty(saved):
    table = saved("reaction;flux;sd\nfirst;6,5;0,5\n")
    model = enzemble.convert(branched(saved), fluxes=table).model
    assert model.reactions[1].flux == Quantity(mean=6.5, sd=0.5)
    low, high = reference_space(model).ranges.flux[1]
    assert high - low > 2


def test_fluxes_that_the_source_cannot_carry_are_reported(saved):
    converted = enzemble.convert(branched(saved), fluxes=pd.DataFrame({"reaction": ["first"], "flux": [50]}))
    assert "first 50 to 10" in " ".join(converted.notices)


def test_a_published_network_with_its_headless_table_of_fluxes():
    table = shared("field/hackett2016/v_star.csv")
    model = enzemble.convert(shared("field/hackett2016/jol2012.yaml"), fluxes=table, gibbs="none").model
    expected = pd.read_csv(table, header=None, index_col=0)[1]
    fluxes = {name: flux for name, flux in fluxes_of(model).items() if not name.startswith("leak_")}
    assert fluxes == pytest.approx(expected[list(fluxes)].to_dict())
    assert len(fluxes) == 225 and "h_e" in model.balanced
    assert_runs(model)


def test_any_identifier_works_and_maps_back(saved, tmp_path):
    names = ("../x <b>", "=1+1", "2 `a` -> b")
    path = branched(saved, names, first={"id": 'a"]\nb', "name": "one\nflux = 3"}, second={"id": "=cmd"})
    converted = enzemble.convert(path, tmp_path / "out")
    model, data = load_inputs(tmp_path / "out/model.toml", tmp_path / "out/data.csv")
    assert model == converted.model
    assert model.balanced == names
    assert data.rows["name"].tolist() == ["in", 'a"]\nb', "side", "=cmd", "out"]
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == [
        "data.csv",
        "identifiers.csv",
        "model.toml",
    ]


def test_escaped_sbml_identifiers_are_restored_and_mapped(saved, tmp_path):
    source = cobra.io.load_json_model(branched(saved, ("s[e]", "2-a", "b"), first={"id": "v(1)"}))
    for metabolite in source.metabolites:
        metabolite.compartment = "c"
    cobra.io.write_sbml_model(source, tmp_path / "source.xml")
    assert enzemble.convert(tmp_path / "source.xml", tmp_path / "out").model.balanced == ("s[e]", "2-a", "b")
    mapped = pd.read_csv(tmp_path / "out/identifiers.csv", index_col="name")["source_id"]
    assert (mapped["v(1)"], mapped["2-a"]) == ("R_v__40__1__41__", "M_2__45__a")


def test_guesses_are_marked_until_energies_are_given(saved, tmp_path, capsys):
    source, energies = branched(saved), saved("reaction,standard_gibbs,sd\nfirst,-5,1")
    assert run(["convert", str(source), "-o", str(tmp_path / "out"), "--gibbs", str(energies)]) == 0
    sections = {
        part.split("]")[0]: part for part in (tmp_path / "out/model.toml").read_text().split("[reactions.")
    }
    assert "FILL IN gibbs" in sections["second"]
    assert "FILL IN" not in sections["first"] and "standard_gibbs" in sections["first"]
    assert "marked FILL IN" in capsys.readouterr().err
    assert run(["convert", str(source), "-o", str(tmp_path / "out")]) == 2
    assert "already exists" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"reactions": "frist"}, "no 'frist'.*'first'"),
        ({}, {"fluxes": "steady-state"}, "no rate law"),
        ({}, {"flux_scale": 0}, "positive"),
        ({}, {"ph": 7}, "only to eQuilibrator"),
        ({"out": {"objective_coefficient": 0}}, {"fluxes": "pfba"}, "no objective"),
        ({"first": {"upper_bound": 1}}, {}, "no fluxes balance"),
        ({"first": {"upper_bound": "high"}}, {}, r"reaction 2 \(first\): 'high' is not a number"),
        ({"first": {"metabolites": {"z": 1}}}, {}, "'z' is not among the metabolites"),
        ({"first": {"id": "second"}}, {}, "used twice"),
    ],
)
def test_bad_sources_and_choices_are_explained(saved, changes, options, message):
    with pytest.raises(InputError, match=message):
        enzemble.convert(branched(saved, **changes), **options)


def test_the_aliases_that_cobrapy_writes_are_read(saved, tmp_path):
    source, shared_list = cobra.io.load_json_model(branched(saved)), ["C00022", "C00186"]
    for metabolite in source.metabolites:
        metabolite.annotation["kegg.compound"] = shared_list
    cobra.io.save_yaml_model(source, tmp_path / "a.yml")
    assert "*id001" in (tmp_path / "a.yml").read_text()
    assert [
        item.compound for item in enzemble.convert(tmp_path / "a.yml", gibbs="none").model.metabolites
    ] == ["kegg:C00022"] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 [[], []]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)),
            "written out",
        ),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 10_000}]", "written out"),
        ("metabolites: &a [*a]", "not valid YAML"),
        ("a: &a {id: x}\nmetabolites: [{<<: *a}]\nreactions: []", "merge key"),
    ],
    ids=["doubling", "long text", "circular", "merge"],
)
def test_yaml_aliases_count_as_what_they_stand_for(saved, text, message):
    with pytest.raises(InputError, match=message):
        enzemble.convert(saved(text, "a.yml"))


def test_a_minimised_objective_is_minimised_and_said_to_be(saved, tmp_path):
    source = cobra.io.load_json_model(branched(saved))
    source.objective, source.objective_direction = "first", "min"
    for metabolite in source.metabolites:
        metabolite.compartment = "c"
    cobra.io.write_sbml_model(source, tmp_path / "a.xml")
    model = enzemble.convert(tmp_path / "a.xml", tmp_path / "out").model
    assert fluxes_of(model) == {"in": 2, "first": 2, "side": 2}
    assert "FBA that minimises first" in (tmp_path / "out/model.toml").read_text()
