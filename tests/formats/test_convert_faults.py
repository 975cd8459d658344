"""What a draft owes to an SBML model's units, assignments and names. Values are by hand, or libroadrunner's."""

from dataclasses import replace

import libsbml
import numpy as np
import pandas as pd
import pytest

import enzemble
from course_models import EVERYTHING
from enzemble import InputError
from enzemble.analysis import settling
from enzemble.model.units import MOLAR, SECONDS
from enzemble.thermo.reference import reference_space
from sbml_models import FAULTS, chain, rule, unit


def in_millimolar(model):
    """Concentrations in mM and fluxes in mM/s."""
    scale = MOLAR[model.units.concentration] / 1e-3
    levels = {m.id: m.concentration.centre * scale for m in model.metabolites if m.concentration}
    return levels | {
        r.id: r.flux.centre * scale / SECONDS[model.units.time] for r in model.reactions if r.flux
    }


@pytest.fixture
def converted(saved):
    def converted(change, **options):
        document = change if isinstance(change, libsbml.SBMLDocument) else chain(change)
        return enzemble.convert(saved(libsbml.writeSBMLToString(document), "m.xml"), **options)

    return converted


def law(model, reaction, text):
    model.getReaction(reaction).getKineticLaw().setMath(libsbml.parseL3Formula(text))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("species_units", {"X0": 1e-3, "A": 1, "X1": 1, "r1": 1, "r2": 1}),
        ("compartment_ml", dict.fromkeys(["X0", "A", "X1", "r1", "r2"], 1000)),
        ("assigned", {"X0": 1, "A": 2, "X1": 1, "r1": 1, "r2": 2}),
        ("factor", {"X0": 1, "A": 1, "X1": 1, "r1": 1000, "r2": 1000}),
        ("initial", {"X0": 5, "A": 5, "X1": 1, "r1": 5, "r2": 5}),
        ("chebi_water", dict.fromkeys(["X0", "A", "X1", "r1", "r2"], 1)),
    ],
)
def test_each_fault_gives_its_right_values(name, expected):
    assert in_millimolar(enzemble.convert(FAULTS / f"sbml/{name}.xml").model) == pytest.approx(expected)


def test_assignments_count_without_fluxes():
    initial, assigned = (
        enzemble.convert(FAULTS / f"sbml/{n}.xml", fluxes="none") for n in ("initial", "assigned")
    )
    assert in_millimolar(initial.model)["X0"] == 5
    assert assigned.model.reactions[0].products == (("A", 2),)


def test_a_species_on_both_sides_stays_so_and_speeds_the_reaction_up():
    model = enzemble.convert(FAULTS / "sbml/both_sides.xml").model
    assert (model.reactions[0].substrates, model.reactions[0].products) == ((("S", 1), ("X", 1)), (("X", 2),))
    slopes = enzemble.sample(model, draws=100, threads=1).tables["elasticities"]
    assert slopes.set_index(["reaction", "metabolite"]).loc["grow", "X"]["median"] > 0.9


@pytest.mark.parametrize("seed", range(12))
def test_a_model_in_any_units_gives_the_same_draft(converted, seed):
    """2 mM of X0 feeds A at 6 mM/s of a cell of 0.5 mL; A -> 2 B -> X1 then puts A at 3 mM and B at 12."""
    rng = np.random.default_rng(seed)
    volume, extent, time = (int(rng.choice(scales)) for scales in ([0, -3, -6], [0, -3, -9], [0, -3]))
    scales = {name: int(rng.choice([0, -3, -6, -9])) for name in ("X0", "A", "B", "X1")}

    def change(model):
        twin, last = model.getSpecies("A").clone(), model.getReaction("r2").clone()
        twin.setId("B"), last.setId("r3"), last.getReactant(0).setSpecies("B")
        model.addSpecies(twin), model.addReaction(last)
        product = model.getReaction("r2").getProduct(0)
        product.setSpecies("B"), product.setStoichiometry(2)
        cubic = ("metre", (volume - 3) // 3, 3)
        model.getCompartment("c").setUnits(unit(model, "size", cubic if seed % 2 else ("litre", volume, 1)))
        model.getCompartment("c").setSize(5e-4 / 10.0**volume)
        model.setExtentUnits(unit(model, "turnover", ("mole", extent, 1)))
        model.setTimeUnits(unit(model, "tick", ("second", time, 1)))
        millimolar = {}
        for name, scale in scales.items():
            species, is_amount = model.getSpecies(name), bool(rng.integers(2))
            species.setSubstanceUnits(unit(model, f"unit_{name}", ("mole", scale, 1)))
            species.setHasOnlySubstanceUnits(is_amount)
            species.setInitialAmount(2e-3 * 5e-4 / 10.0**scale)
            rule(model, "initial", f"factor_{name}", f"1e{extent - scale}")
            species.setConversionFactor(f"factor_{name}")
            millimolar[name] = f"{name} * {1e3 * 10.0**scale / (5e-4 if is_amount else 10.0**volume)}"
        for reaction, constant, name in (("r1", 3, "X0"), ("r2", 2, "A"), ("r3", 1, "B")):
            law(model, reaction, f"{constant * 1e-3 * 5e-4 * 10.0 ** (time - extent)} * {millimolar[name]}")

    model = converted(change).model
    assert in_millimolar(model) == pytest.approx(
        {"X0": 2, "A": 3, "B": 12, "X1": 2, "r1": 6, "r2": 6, "r3": 12}
    )
    assert model.reactions[1].products == (("B", 2),)


def test_a_conversion_factor_on_one_species_becomes_its_coefficient(converted):
    def change(model):
        model.getSpecies("X1").setBoundaryCondition(False)
        rule(model, "initial", "f", "3")
        model.getSpecies("X1").setConversionFactor("f")

    result = converted(change)
    assert result.model.reactions[1].products == (("X1", 3),)
    assert "coefficients of X1 include" in " ".join(result.notices)


@pytest.mark.parametrize("level", [(1, 2), (2, 1), (2, 4), (3, 1)])
def test_each_level_gives_the_same_draft(converted, level):
    document = chain(lambda model: law(model, "r2", "c * sqrt(A) * ln(exp(1)) * log10(10) / 2"))
    assert document.setLevelAndVersion(*level, False)
    assert in_millimolar(converted(document).model)["A"] == pytest.approx(4)


def test_units_that_the_source_lacks_are_named(converted, tmp_path):
    result = converted(lambda model: model.unsetTimeUnits(), folder=tmp_path / "out", fluxes="none")
    assert "assumes that time is in hours." in " ".join(result.notices)
    assert "FILL IN units" in (tmp_path / "out/model.toml").read_text()
    assert "assumes" not in " ".join(converted(lambda model: None).notices)


def test_a_species_in_grams_gets_no_concentration(converted):
    result = converted(lambda model: model.getSpecies("X0").setSubstanceUnits("gram"))
    assert "X0" not in in_millimolar(result.model) and "taken for X0" in " ".join(result.notices)


def test_a_rule_on_a_stoichiometry_counts_at_the_steady_state(converted):
    def change(model):
        model.getReaction("r1").getProduct(0).setId("n")
        rule(model, "assignment", "n", "1 + A / 2")

    result = converted(change)
    assert in_millimolar(result.model)["A"] == pytest.approx(2)
    assert dict(result.model.reactions[0].products) == pytest.approx({"A": 2})
    assert "coefficients that can change" in " ".join(result.notices)


def test_a_model_without_species_is_refused(converted):
    def change(model):
        model.getListOfSpecies().clear()
        for reaction in model.getListOfReactions():
            reaction.getListOfReactants().clear(), reaction.getListOfProducts().clear()
            law(model, reaction.getId(), "1")

    with pytest.raises(InputError, match="no metabolites"):
        converted(change)


def test_a_slow_change_beside_fast_turnover_is_followed_to_its_end(converted):
    def change(model):
        rule(model, "rate", "k", "1e-3 * (1 - k)")
        law(model, "r1", "1e7 * X0 * (1 + k)"), law(model, "r2", "1e7 * A")

    assert in_millimolar(converted(change).model)["A"] == pytest.approx(2)


def test_a_steady_state_is_found_through_rounding(converted):
    def change(model):
        law(model, "r1", "(1e8 * X0 + 0.7) - 1e8 * A"), law(model, "r2", "A / 3")

    assert in_millimolar(converted(change).model)["r1"] == pytest.approx(1 / 3, rel=1e-5)


def oscillator(model):
    rule(model, "rate", "x", "y"), rule(model, "rate", "y", "1 - x")


@pytest.mark.parametrize(
    ("change", "steps", "cause"),
    [
        (oscillator, 3_000, "x, y still rise and fall.*oscillation"),
        (lambda model: law(model, "r1", "5"), 10, "limit of work.*A still changing, so there may yet be one"),
        (lambda model: rule(model, "rate", "c", "-c"), 20_000, "c shrinks to nothing"),
        (lambda model: rule(model, "algebraic", "z", "z - A"), 20_000, "algebraic rules are not supported"),
    ],
)
def test_the_cause_of_a_failed_search_is_the_true_one(converted, monkeypatch, change, steps, cause):
    monkeypatch.setattr(settling, "MAX_STEPS", steps)
    with pytest.raises(InputError, match=cause):
        converted(change)


@pytest.mark.parametrize(
    ("addresses", "compound"),
    [
        (["urn:miriam:obo.chebi:CHEBI%3A15422"], "chebi:CHEBI:15422"),
        (["https://identifiers.org/CHEBI:15422"], "chebi:CHEBI:15422"),
        (["https://identifiers.org/kegg.compound:C00002"], "kegg:C00002"),
        (["http://identifiers.org/seed.compound/cpd00002"], "seed:cpd00002"),
        (["https://identifiers.org/CHEBI:16108", "https://identifiers.org/CHEBI:29052"], None),
    ],
)
def test_a_version_of_one_compound_is_that_compound(converted, addresses, compound):
    def change(model):
        term = libsbml.CVTerm(libsbml.BIOLOGICAL_QUALIFIER)
        term.setBiologicalQualifierType(libsbml.BQB_IS_VERSION_OF)
        for address in addresses:
            term.addResource(address)
        model.getSpecies("X0").setMetaId("x"), model.getSpecies("X0").addCVTerm(term)

    assert converted(change).model.metabolites[0].compound == compound


def test_a_pool_across_volumes_conserves_amounts():
    folder = FAULTS / "chemistry/pool-across-volumes"
    model = enzemble.convert(folder / "source.xml").model
    assert [(item.id, item.volume) for item in model.compartments] == [("cyt", 1), ("mit", 0.1)]
    run = enzemble.sample(model, draws=20, threads=1)
    found = enzemble.predict(run, folder / "conditions.csv", per_draw=True, threads=1)
    levels = (
        found.pivot(index="draw", columns="name", values="value").dropna()
        * MOLAR[model.units.concentration]
        / 1e-3
    )
    assert len(levels) > 15 and levels["Cm"].median() > 2
    np.testing.assert_allclose(levels["C"] + levels["D"] + 0.1 * levels["Cm"], 2.1, rtol=1e-5)


def test_a_carrier_with_a_standard_energy_fills_the_cell_to_the_outer_level():
    folder = FAULTS / "chemistry/transport-standard-gibbs"
    model = enzemble.convert(
        folder / "source.xml", gibbs=pd.DataFrame({"reaction": ["carrier"], "standard_gibbs": [0]})
    ).model
    found = enzemble.predict(
        enzemble.sample(model, draws=50, threads=1), folder / "conditions.csv", threads=1
    )
    assert 4.5 < found.set_index("name").loc["Gi", "median"] < 5


def test_a_cycle_that_nothing_drives_is_untied_once(converted):
    def change(model):
        model.getSpecies("X0").setBoundaryCondition(False)
        model.getReaction("r2").getProduct(0).setSpecies("X0")

    result = converted(change)
    assert sum(item.transport for item in result.model.reactions) == 1
    assert "unwritten source" in " ".join(result.notices)
    assert reference_space(result.model).direction.all()


def test_units_can_be_told_to_a_model_that_lacks_them(converted):
    def change(model):
        model.unsetTimeUnits(), model.unsetSubstanceUnits(), model.unsetExtentUnits()

    result = converted(change, units="µM, min")
    assert in_millimolar(result.model) == pytest.approx(
        {"X0": 1e-3, "A": 1e-3, "X1": 1e-3, "r1": 1e-3 / 60, "r2": 1e-3 / 60}
    )
    assert "assumes" not in " ".join(result.notices)
    with pytest.raises(InputError, match="as in uM,s"):
        converted(change, units="furlongs")


@pytest.mark.parametrize(
    "names",
    [
        ["3PG", "glc[e]", "NAD+", "α-KG & co", "time", "cell", "v0", "a__47__b", "x_2", "x", "pi"],
        ["M_a", "M_b"],
    ],
)
def test_exported_names_come_back_as_they_were(tmp_path, names):
    exactly, sides = enzemble.Quantity.exactly, [(), *(((name, 1.0),) for name in names), ()]
    metabolites = [enzemble.Metabolite(name, exactly(2.0), compound="chebi:CHEBI:15422") for name in names]
    reactions = [
        enzemble.Reaction(
            f"v{i}" if i % 2 == 0 else f"{i}-step", *sides[i : i + 2], f"e/{i}", exactly(1.0), exactly(-5.0)
        )
        for i in range(len(names) + 1)
    ]
    model = replace(EVERYTHING, metabolites=tuple(metabolites), reactions=tuple(reactions), promiscuous=())
    (path,) = enzemble.export(enzemble.sample(model, draws=1, threads=1), tmp_path)
    back = enzemble.convert(path).model
    assert (back.name, back.units, back.metabolites) == (model.name, model.units, model.metabolites)
    for found, given in zip(back.reactions, reactions, strict=True):
        assert replace(found, mechanism="ordered", gibbs=given.gibbs) == given


def test_other_tools_ids_are_kept_whatever_their_names(converted):
    def change(model):
        for item in (*model.getListOfSpecies(), *model.getListOfReactions()):
            item.setName(item.getId())
        model.getSpecies("X1").setId("X_1"), model.getSpecies("X_1").setName("X")
        model.getReaction("r2").getProduct(0).setSpecies("X_1")

    assert "X_1" in converted(change).model.metabolite_index


@pytest.mark.parametrize("package", ["arrays", "multi"])
def test_a_package_that_changes_the_meaning_is_refused(saved, package):
    needs = f'xmlns:p="http://www.sbml.org/sbml/level3/version1/{package}/version1" p:required="true" level='
    with pytest.raises(InputError, match=f"needs the SBML package.*{package}"):
        enzemble.convert(saved(libsbml.writeSBMLToString(chain()).replace("level=", needs), "m.xml"))


def test_what_is_ignored_without_fluxes_is_named(converted):
    result = converted(lambda model: rule(model, "initial", "X0", "unheard(1)"), fluxes="none")
    assert "X0" not in in_millimolar(result.model)
    assert "the initial assignment to X0" in " ".join(result.notices)
