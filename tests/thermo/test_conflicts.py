"""What a user is told when there is no reference state."""

from dataclasses import replace

import numpy as np
import pytest

from enzemble.model.quantity import Quantity
from enzemble.thermo.concentrations import concentration_claims
from enzemble.thermo.conflicts import find_conflicts
from enzemble.thermo.energies import energy_claims
from enzemble.thermo.fluxes import flux_claims
from enzemble.thermo.reference import reference_space
from thermo_models import EITHER, RT, normal, pathway, problems, random_network, step

DRAIN = step("A ->", None, None, rate="3 * A / (1 + A)")


@pytest.mark.parametrize(
    ("steps", "place", "words"),
    [
        (
            [step("X -> A", 1), step("A -> B", 10), step("B -> Y", 1)],
            "b.flux",
            ["balance of", "make the flux of b 1 mM/h"],
        ),
        ([step("X -> A", 1), step("A -> Y", 1.02)], "b.flux", ["balance of A", "flux of a is 1 "]),
        ([step("X -> A", 1e-12), step("A -> Y", 3e-12)], "b.flux", ["make the flux of b 1e-12"]),
        ([step("X -> A", normal(1, 0.01)), step("A -> Y", normal(2, 0.05))], "b.flux", ["below 1.04"]),
        (
            [step("X -> A", 1), step("A -> Y", None, [2, 5])],
            "b.gibbs",
            ["b runs forward, because the flux of a is 1", "below 0 kJ/mol"],
        ),
        ([step("X -> A", 1), step("A -> Y", None, [0, 1000])], "b.gibbs", ["below 0 kJ/mol"]),
        ([step("X -> Y", normal(-1, 0.01))], "a.gibbs", ["a runs backward", "above 0 kJ/mol"]),
        ([step("X -> Y", 1, normal(5, 0.1))], "a.gibbs", ["4.6 to 5.4 kJ/mol (within 4 sd)"]),
        ([step("X -> Y", [0, 1], [1, 3])], "a.gibbs", ["a runs forward"]),
        ([step("X -> A", 1, EITHER), step("A -> X", None, EITHER)], "a.flux", ["loop", "transport = true"]),
        ([step("X -> Y", 1, [-9, -7]), step("X -> Y", 2, -5)], ".gibbs", ["loop", "-9 to -7"]),
        ([step("X -> A", 2), DRAIN], "a.flux", ["known rate of b is 1.5 mM/h"]),
        ([step("X -> A"), {**DRAIN, "flux": 2}], "b.flux", ["known rate of b"]),
        ([step("X -> A"), {**DRAIN, "rate": "log(A - 2)"}], "b.rate", ["not a finite number"]),
        ([step("X -> A", 1), step("A -> Y + Z")], "a.flux", ["No equation uses Z", "balanced = false"]),
        ([step("X -> Y", 1, [2, 5])], "a.gibbs", ["instead, let the flux of a go below 0 mM/h"]),
        (
            [step("X -> A", 1), step("A -> Y", 3), step("A ->")],
            "c.gibbs",
            ["c runs backward", "instead, let the flux of b go below 1 mM/h"],
        ),
        ([step("X -> A"), step("A -> Y")], "a.flux", ["nothing determines the flux of a", "only b"]),
        ([step("X -> Y", 1, {"high": -1})], "a.gibbs", ["nothing bounds"]),
    ],
)
def test_a_fault_is_named_with_its_place_and_remedy(steps, place, words):
    reacts = any("A" in reaction["equation"] for reaction in steps)
    (problem,) = problems(pathway(*steps, concentrations={"A": 1} if reacts else {}))
    assert problem.place.startswith("m.toml: reactions.") and problem.place.endswith(place)
    assert all(word in str(problem) for word in words), problem


def test_a_bottleneck_names_its_members_alone_and_the_change_that_opens_it():
    steps = step("X -> A", 1, None, standard_gibbs=5), step("A -> Y", None, None, standard_gibbs=4)
    (problem,) = problems(pathway(*steps, step("X ->", 1), concentrations={"X": [1, 2], "Y": [0.5, 1]}))
    assert problem.fault.count(";") == 5 and "of A" not in problem.fault and "of c" not in problem.fault
    assert any(f"below {value - 9 + RT * np.log(4):.4f} kJ/mol" in problem.remedy for value in (4, 5))


def test_separate_faults_come_together_and_rounding_is_not_one():
    thirds = [step("X -> A", 1), *[step("A -> B", 0.333)] * 3, step("B -> Y", 5)]
    found = problems(pathway(*thirds, step("X -> C", 1), step("C ->", 2), step("X -> Y", 1, -99)))
    assert [problem.place[-7:] for problem in found if "flux" in problem.place] in (
        [".e.flux", ".g.flux"],
        [".g.flux", ".e.flux"],
    )
    assert any("loop" in problem.fault for problem in found)


def test_giving_the_named_fluxes_determines_the_rest():
    equations = "X -> A", "A -> B", "A -> C", "B -> Y", "B ->", "C ->"
    model = pathway(*(step(equation, None, EITHER) for equation in equations))
    named = [problem.place.split(".")[-2] for problem in problems(model)]
    given = [replace(r, flux=Quantity(1, 2)) if r.id in named else r for r in model.reactions]
    assert len(named) == 3
    assert reference_space(replace(model, reactions=tuple(given))).flux.varies.all()


def test_a_network_past_the_limit_is_refused():
    model = pathway(step("X -> Y", [1, 2]))
    many = tuple(replace(model.reactions[0], id=f"v{j}") for j in range(2501))
    assert "5,000" in problems(replace(model, reactions=many))[0].fault


@pytest.mark.parametrize("seed", range(12))
def test_conflicts_are_irreducible_and_their_changes_mend_them(seed):
    rng, model = np.random.default_rng(seed), random_network(24, seed)
    whole = flux_claims(model) if seed % 2 else energy_claims(model, concentration_claims(model)[0])
    spoilt = list(whole.claims)
    for i in rng.choice([i for i, claim in enumerate(spoilt) if not claim.molar], 6, replace=False):
        spoilt[i] = replace(spoilt[i], value=Quantity.exactly(spoilt[i].value.centre + rng.uniform(50, 200)))

    def hold(claims):
        return replace(whole, claims=tuple(claims)).can_hold()

    conflicts = find_conflicts(replace(whole, claims=tuple(spoilt)))
    assert conflicts
    for conflict in conflicts:
        assert not hold(conflict.claims)
        assert all(hold(set(conflict.claims) - {claim}) for claim in conflict.claims)
        for claim, value in conflict.changes:
            spoilt[spoilt.index(claim)] = replace(claim, value=Quantity(value - 1e-7, value + 1e-7))
    assert hold(spoilt)


def test_a_slip_that_blocks_a_pathway_is_reported_once_where_it_is():
    (problem,) = problems(pathway(step("X -> A", 1), step("A -> B", 1), step("B -> Y + Z", 1)))
    assert problem.place.endswith("c.flux") and "No equation uses Z" in problem.remedy


def test_a_flux_that_only_a_dead_end_makes_zero_gets_a_notice():
    space = reference_space(pathway(step("X -> A", 1), step("A -> Y"), step("A -> Z", None, EITHER)))
    assert any("no flux for c" in notice and "No equation uses Z" in notice for notice in space.notices)


def test_rounding_beside_a_real_fault_is_not_offered_as_a_change():
    steps = step("X -> A", 0.333333), step("A -> B", 0.3333334), step("B -> C", 5), step("C -> Y", 0.33333)
    (problem,) = problems(pathway(*steps))
    assert problem.remedy.count("make") == 1 and "flux of c 0.3333" in problem.remedy
