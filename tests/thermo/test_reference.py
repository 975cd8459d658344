"""The reference state against closed forms and the laws that it must obey."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import null_space

from enzemble.formats.model_file import read_model
from enzemble.thermo.reference import reference_space
from shared_data import shared
from thermo_models import EITHER, RT, normal, pathway, random_network, states, step


def follows(values, law):
    return stats.kstest(values, law.cdf).pvalue > 1e-4


def mentions(space, *words):
    return any(all(word in notice for word in words) for notice in space.notices)


def test_methionine_fluxes_follow_from_the_balances_and_its_synthetases_share_an_energy():
    model = read_model(shared("methionine/model.toml"))
    space, flux, gibbs, concentration = states(model)
    at = model.reaction_index
    assert flux[:, at["vCBS"]] == pytest.approx(0.7613 - 0.1382375)
    assert np.array_equal(gibbs[:, at["vMATI"]], gibbs[:, at["vMATIII"]])
    assert follows(gibbs[:, at["vMATI"]], stats.uniform(-134, 18)) and not gibbs[:, at["vINFLUX"]].any()
    assert concentration[:, 0] == pytest.approx(0.05000296)
    assert space.has_concentration.sum() == 5 and space.polytope.dimension == 9 and not space.notices


def test_a_model_of_plain_ranges_loads_no_heavy_library():
    script = (
        "import sys, numpy; from enzemble.formats.model_file import read_model;"
        "from enzemble.thermo.reference import reference_space;"
        "space = reference_space(read_model(sys.argv[1]));"
        "space.polytope.draw(numpy.random.default_rng(0), 5); print({'scipy', 'numba'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, shared("methionine/model.toml")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"


def test_only_measured_fluxes_count_as_evidence():
    first, last = step("X -> A", normal(10, 0.3)), step("B -> Y", normal(11, 0.4))
    assert follows(states(pathway(first, step("A -> B"), step("B -> Y")))[1][:, 1], stats.norm(10, 0.3))
    assert follows(states(pathway(first, step("A -> B"), last))[1][:, 1], stats.norm(10.36, 0.24))


def test_fluxes_typed_with_few_digits_are_made_to_balance():
    space, flux, *_ = states(pathway(step("X -> A", 1), *[step("A -> Y", 0.333)] * 3), 1)
    assert flux[0] == pytest.approx([1, 0.333, 0.333, 0.333], rel=1e-3)
    assert flux[0] @ [1, -1, -1, -1] == pytest.approx(0, abs=1e-15)
    assert mentions(space, "rounding", "flux of a")


def test_a_flux_that_cancels_to_rounding_error_is_zero():
    steps = step("X -> A", 0.3), step("A -> Y", 0.1), step("A -> Y", 0.2), step("A ->", None, EITHER)
    assert reference_space(pathway(*steps)).direction.tolist() == [1, 1, 1, 0]


def test_a_batch_need_not_balance():
    assert states(pathway(step("X -> A", 1), step("A -> Y", 3), steady=False), 1)[1].tolist() == [[1, 3]]


def test_a_split_that_only_directions_bound_is_uniform():
    space, flux, *_ = states(pathway(step("X -> A", 2), step("A -> Y"), step("A ->")))
    assert follows(flux[:, 1], stats.uniform(0, 2)) and mentions(space, "b, c")
    assert space.ranges.flux.tolist() == [[2, 2], [0, 2], [0, 2]]


def test_unmeasured_isoenzymes_share_their_flux():
    twin = step("A -> Y", None, EITHER, isoenzymes="g")
    assert states(pathway(step("X -> A", 2), twin, twin), 1)[1].tolist() == [[2, 1, 1]]


def test_concentrations_are_flat_in_their_logarithm_or_keep_their_mean_and_sd():
    given = {"A": [0.01, 1], "B": normal(2, 1), "X": [0, 5]}
    model = pathway(step("X -> A", 1), step("A -> B"), step("B -> C"), step("C -> Y"), concentrations=given)
    space, _, _, concentration = states(model, 40_000)
    value = dict(zip(model.metabolite_index, concentration.T, strict=True))
    assert follows(value["A"], stats.loguniform(0.01, 1)) and follows(value["C"], stats.loguniform(1e-3, 10))
    assert follows(value["X"], stats.loguniform(1e-3, 5))
    assert (value["B"].mean(), value["B"].std()) == pytest.approx((2, 1), rel=0.02)
    assert mentions(space, "for C", "0.001 to 10 mM") and mentions(space, "X (0.001 to 5 mM)")
    assert not space.has_concentration[model.metabolite_index["Y"]]


def test_a_standard_energy_refers_to_one_molar_and_tightens_a_concentration():
    split = step("X -> 2 A", 1, None, standard_gibbs=20)
    given = {"X": 1000, "A": [1, 1e4]}
    model = pathway(split, step("A -> Y"), concentrations=given, units={"concentration": "uM"})
    space, _, gibbs, concentration = states(model)
    most = 1e6 * np.sqrt(1e-3 * np.exp(-20 / RT))
    assert gibbs[:, 0] == pytest.approx(20 + RT * np.log((concentration[:, 2] * 1e-6) ** 2 / 1e-3))
    assert follows(concentration[:, 2], stats.loguniform(1, most))
    assert space.ranges.concentration[2] == pytest.approx([1, most])


def test_energies_close_a_loop_unless_it_holds_a_pump_or_an_open_side():
    gibbs = states(pathway(step("X -> A", 1, [-9, -1]), step("A -> Y", 1, [-9, -1]), step("X -> Y", 1, -6)))[
        2
    ]
    assert gibbs[:, 0] + gibbs[:, 1] == pytest.approx(-6) and follows(gibbs[:, 0], stats.uniform(-5, 4))
    for cycle in [step("X -> A", 1), step("A -> X", transport=True)], [step("-> A", 1), step("A ->")]:
        assert follows(states(pathway(*cycle))[2][:, 1], stats.uniform(-10, 9))


def test_exact_energies_close_a_loop_within_their_rounding():
    gibbs = states(pathway(step("X -> Y", 1, -10.3), step("X -> Y", 2, -10.34)), 1)[2][0]
    assert gibbs[0] == gibbs[1] == pytest.approx(-10.34, abs=0.005)


def test_an_idle_reaction_is_at_equilibrium_or_else_absent():
    steps = step("X -> A", 1), step("A -> Y"), step("A -> B", None, EITHER), step("A -> C", None, [1, 3])
    space, flux, gibbs, _ = states(pathway(*steps))
    assert space.direction.tolist() == [1, 1, 0, 0] and not flux[:, 2:].any() and not gibbs[:, 2].any()
    assert follows(gibbs[:, 3], stats.uniform(1, 2)) and mentions(space, "passes d,", "absent")


@pytest.mark.parametrize(
    ("others", "gibbs", "low", "words"),
    [
        ([], [-10, -1], (0, 1), ("energies allow", "a runs forward")),
        ([step("X -> Y", 5, EITHER)], EITHER, (0, 1), ("energies allow", "a runs forward")),
        ([], EITHER, (-3, 3), ("Assumed", "a runs backward (about 7")),
    ],
)
def test_a_flux_that_spans_zero_takes_the_allowed_or_likelier_side(others, gibbs, low, words):
    space, flux, energy, _ = states(pathway(step("X -> Y", [-3, 1], gibbs), *others))
    assert follows(flux[:, 0], stats.uniform(*low)) and np.all(flux * energy < 0) and mentions(space, *words)


def test_a_flux_centred_on_zero_goes_forward_and_a_clear_one_needs_no_notice():
    space, flux, *_ = states(pathway(step("X -> Y", normal(0, 1), EITHER)))
    assert follows(flux[:, 0], stats.halfnorm()) and mentions(space, "Assumed")
    assert not reference_space(pathway(step("X -> Y", normal(-3, 1), EITHER))).notices


@pytest.mark.parametrize("seed", range(18))
def test_every_draw_of_a_random_network_obeys_the_laws(seed):
    model = random_network(8 + 2 * seed, seed, standard=seed % 3 / 2, flux_error=(0.1, 3)[seed % 2])
    space, flux, gibbs, concentration = states(model, 100)
    assert np.abs(flux @ model.balances(model.balanced).T).max() < 1e-11 * np.abs(flux).max()
    assert np.all(np.sign(flux) == space.direction) and np.all((flux * gibbs < 0) | (flux == 0))
    assert np.abs(gibbs @ null_space(model.stoichiometry)).max(initial=0) < 1e-9
    standard = gibbs - RT * np.log(concentration * 1e-3) @ model.stoichiometry
    for key, values in ("flux", flux), ("gibbs", gibbs), ("standard_gibbs", standard):
        for reaction, column in zip(model.reactions, values.T, strict=True):
            if given := getattr(reaction, key):
                assert given.low - 1e-8 <= column.min() and column.max() <= given.high + 1e-8
