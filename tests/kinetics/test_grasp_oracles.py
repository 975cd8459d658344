"""GRASP's saved models, where GRASP is right. `pytest -rP` prints the largest differences."""

import numpy as np
import pytest

from enzemble.kinetics.laws import Kinetics
from enzemble.simulate.reference_state import ReferenceState
from grasp_oracle import arrows, as_ours, enzymes_of, grasp_rate, oracle
from kinetic_models import growth_rates, prior_values, rate_function

ORACLES = (
    "toy_model",
    "toy_model1_random2",
    "toy_model1_allosteric2",
    "toy_model5_debug",
    "methionine_cycle_fmincon",
)


def saved_models(name):
    return [(draw, *as_ours(name, i)) for i, draw in enumerate(oracle(name)[0]["models"])]


def sound_enzymes(kinetics):
    """GRASP gives each reaction of a promiscuous allosteric enzyme an L of its own, which no protein has."""
    return [enzyme for enzyme in enzymes_of(kinetics) if not (enzyme.allostery and len(enzyme.reactions) > 1)]


def assert_agree(pairs, relative=True):
    ours, theirs = (np.concatenate([np.ravel(part) for part in side]) for side in zip(*pairs, strict=True))
    worst = np.max(np.abs(ours - theirs) / (np.abs(theirs) if relative else np.maximum(np.abs(theirs), 1)))
    print(f"{len(ours)} numbers, largest difference {worst:.1e}")
    assert worst < 1e-8


@pytest.mark.parametrize("name", ORACLES)
def test_rate_laws_are_those_of_the_saved_constants(name):
    saved, rng, pairs = oracle(name)[0], np.random.default_rng(0), []
    for draw, kinetics, values in saved_models(name):
        x = rng.lognormal(size=(len(saved["metabolites"]), 3))
        rates = dict(zip(saved["reactions"], rate_function(kinetics)(values.repeat(3, 1), x), strict=True))
        for reaction in (reaction for enzyme in sound_enzymes(kinetics) for reaction in enzyme.reactions):
            given = saved["mechanisms"][reaction.id], draw["parameters"][reaction.id], reaction
            theirs = [grasp_rate(*given, dict(zip(saved["metabolites"], at, strict=True))) for at in x.T]
            pairs.append((rates[reaction.id], theirs))
    assert_agree(pairs)


@pytest.mark.parametrize("name", ORACLES[2:])
def test_allosteric_constants(name):
    pairs = []
    for draw, kinetics, values in saved_models(name):
        for enzyme in (enzyme for enzyme in sound_enzymes(kinetics) if enzyme.allostery):
            mwc, theirs = enzyme.allostery, draw["parameters"][enzyme.reactions[0].id]
            ours = [mwc.tension, *(1 / a for a in (*mwc.activators.values(), *mwc.inhibitors.values()))]
            pairs.append(
                (kinetics.evaluate(ours, values), [theirs["L"], *theirs["K_positive"], *theirs["K_negative"]])
            )
    assert_agree(pairs)


def test_fluxes_in_perturbed_states():
    saved, pairs = oracle("methionine_cycle_fmincon")[0], []
    for draw, kinetics, values in saved_models("methionine_cycle_fmincon"):
        for condition in draw["conditions"]:
            levels = dict(zip(saved["balanced"], condition["x"], strict=True))
            x = np.array([[levels.get(name, 1.0)] for name in saved["metabolites"]])
            rates = rate_function(kinetics)(values, x)[:, 0] * condition["enzyme"]
            pairs.append((rates[:-1], condition["flux"][:-1]))  # the last is a fixed exchange
    assert_agree(pairs, relative=False)


def test_elasticities():
    saved, pairs = oracle("toy_model")[0], []
    balanced = [saved["metabolites"].index(name) for name in saved["balanced"]]
    for draw, kinetics, values in saved_models("toy_model"):
        state, ours = ReferenceState(kinetics), np.zeros((len(saved["reactions"]), len(saved["metabolites"])))
        ours[state.influences] = state.elasticities(values)[:, 0]
        pairs.append((ours[:, balanced], draw["elasticities"]))
    assert_agree(pairs, relative=False)


def control(kinetics, values):
    """Our coefficients, and the matrix that adds GRASP's columns for the reactions of one enzyme."""
    model = kinetics.model
    members = np.array([[r.enzyme == enzyme for enzyme in model.enzymes] for r in model.reactions])
    found = ReferenceState(kinetics).sensitivities(values)
    return np.vstack([found.flux[0], found.concentration[0]])[:, : len(model.enzymes)], members


def test_control_coefficients():
    pairs = []
    for draw, kinetics, values in saved_models("toy_model"):
        ours, members = control(kinetics, values)
        pairs.append((ours, np.vstack([draw["flux_control"], draw["concentration_control"]]) @ members))
    assert_agree(pairs, relative=False)


def test_mean_control_with_a_branched_mechanism():
    mean = oracle("toy_model1_random2")[0]["ensemble_mean"]
    ours, members = zip(*(control(*model[1:]) for model in saved_models("toy_model1_random2")), strict=True)
    theirs = np.vstack([mean["flux_control"], mean["concentration_control"]]) @ members[0]
    assert_agree([(np.mean(ours, axis=0), theirs)], relative=False)


def test_the_unstable_model_that_grasp_accepted_is_rejected():
    models = [model[1:] for model in saved_models("toy_model5_debug")]
    stable = [ReferenceState(kinetics).is_stable(values)[0] for kinetics, values in models]
    assert stable == [True, True, True, False, True]
    assert stable == [growth_rates(*model)[0] < 0 for model in models]


def test_the_prior_has_the_quantiles_of_grasp():
    saved, model = oracle("quantiles_toy_model1_no_promiscuous2")
    kinetics, gaps = Kinetics(model), []
    values = prior_values(kinetics, 4000)
    # GRASP counts dependent energies as evidence, so its own quantiles stand in for our energies.
    network, rng = saved["network"], np.random.default_rng(0)
    for name, (low, high), inner in zip(
        saved["reactions"], network["gibbs_range"], network["gibbs"], strict=False
    ):
        row = kinetics.parameters.labels.index(f"gibbs {name}")
        values[row] = np.interp(rng.random(4000), [0, *saved["levels"], 1], [low, *inner, high])
    for enzyme in enzymes_of(kinetics):
        (reaction,), (catalysis,) = enzyme.reactions, enzyme.mechanisms
        mechanism, theirs = saved["mechanisms"][reaction.id], saved["parameters"][reaction.id]
        assert [(s.source, s.target) for s in catalysis.steps] == [a[:2] for a in arrows(mechanism)[::2]]
        ours = list(enzyme.abundance.values())
        quantiles = list(theirs["abundances"])
        for step in mechanism["cycles"][0] if len(mechanism["cycles"]) == 1 else ():
            for side, state in enumerate(catalysis.ends[step - 1]):
                held = enzyme.abundance.get(state, ours[0])
                ours.append(enzyme.scales[0] * catalysis.one_way[step - 1][side] / held)
                quantiles.append(10 ** np.array(theirs["log10_k"][2 * step - 2 + side]))
        below = kinetics.evaluate(ours, values)[:, None] < np.array(quantiles)[:, :, None]
        gaps += list(np.abs(below.mean(axis=2) - saved["levels"]).max(axis=1))
    print(f"{len(gaps)} quantities, largest gap {max(gaps):.3f}")
    assert max(gaps) < 0.07  # GRASP's 984 draws alone give gaps of up to about 0.05
