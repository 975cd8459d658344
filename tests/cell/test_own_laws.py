"""Models whose every reaction has a rate, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import enzemble
from cell_models import drawn, model, prior, rows
from enzemble.formats.model_writer import model_text
from enzemble.posterior.likelihood import Likelihood, posterior_of
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.sampling.target import draw_prior, generator
from enzemble.simulate.rosenbrock import PRECISE

DECAY = """
[metabolites]
A = { start = "2 * a0" }
[parameters]
k = [0.1, 10]
a0 = { mean = 1, sd = 0.2 }
dose = 0
[observables]
total = "A + B"
seen = { formula = "3 * B + 1", error = "0.1 * k", transform = "log10" }
[reactions]
feed = { equation = "-> A", rate = "dose" }
step = { equation = "A -> B", rate = "k * A" }
"""
TIMES = [0.0, 0.5, 2.0]


def parameter(run, name):
    return run.groups[run.kind.replace("sample", "prior")]["parameters"].values.T[
        run.coords["parameter"].index(f"parameter {name}")
    ]


def test_a_model_with_every_kind_of_key_reads_back_as_itself():
    text = DECAY + '[events]\nadd = { time = 1, set = { A = "A + 1" } }\n[formulas]\ntwice = "2 * k"\n'
    assert model(model_text(model(text))) == model(text)


def test_laws_starts_and_observables_use_each_draw_s_parameters(tmp_path):
    run = enzemble.load(prior(DECAY).save(tmp_path))
    k, start, found = (
        parameter(run, "k"),
        2 * parameter(run, "a0"),
        drawn(run, (None, "parameter", "dose", 0), times=TIMES),
    )
    exact = start * np.exp(-k * np.array(TIMES)[:, None])
    np.testing.assert_allclose(found["A"], exact, rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(found["seen"], 3 * (start - exact) + 1, rtol=1e-5)
    np.testing.assert_allclose(drawn(run, (None, "parameter", "k", 1))["B"][0], start, rtol=1e-6)
    np.testing.assert_allclose(drawn(run, (None, "parameter", "a0", 3), times=[0.0])["total"], 6)


@pytest.mark.parametrize(
    ("written", "law"),
    [
        ("[0.01, 100]", stats.loguniform(0.01, 100)),
        ("[-1, 3]", stats.uniform(-1, 4)),
        ('{ low = 1, high = 3, scale = "linear" }', stats.uniform(1, 2)),
        ("{ mean = 2, sd = 2 }", stats.lognorm(np.log(2) ** 0.5, scale=2**0.5)),
        ("{ mean = 0, sd = 2, low = -1 }", stats.truncnorm(-0.5, np.inf, scale=2)),
        ('{ mean = 0, sd = 2, distribution = "laplace" }', stats.laplace(scale=2**0.5)),
    ],
)
def test_a_parameter_has_the_prior_that_is_written(written, law):
    run = prior(
        f'steady = false\n[parameters]\np = {written}\n[reactions.v]\nequation = "-> A"\nrate = "p"', 2000
    )
    assert stats.kstest(parameter(run, "p"), law.cdf).pvalue > 0.01


def test_a_brief_pulse_in_a_formula_and_an_event_are_not_stepped_over():
    text = """
    [metabolites]
    mark = { concentration = -1, signed = true }
    [parameters]
    begin = 40
    [events]
    double = { time = "begin + 10", set = { A = "2 * A", mark = "mark - A" } }
    [reactions.v]
    equation = "-> A"
    rate = "piecewise(1000, and(time > begin, time <= begin + 0.001), 0)"
    """
    found = drawn(prior(text, 2), (None, "parameter", "begin", 30), times=[29.0, 39.0, 40.0, 100.0])
    np.testing.assert_allclose(found["A"][:, 0], [0, 1, 2, 2], atol=1e-6)
    np.testing.assert_allclose(found["mark"][:, 0], [-1, -1, -2, -2], atol=1e-6)


SETTLING = DECAY + 'loss = { equation = "B ->", rate = "B" }\n'


def test_rows_at_minus_infinity_settle_the_model_first():
    run, before = prior(SETTLING), (-np.inf, "parameter", "dose", 3)
    k = parameter(run, "k")
    np.testing.assert_allclose(drawn(run, before, times=[1.0])["A"][0], 3 / k, rtol=1e-6)
    found = drawn(run, before, (0, "parameter", "dose", 0), (0, "initial", "B", 7), times=[0.0, 0.1])
    np.testing.assert_allclose(found["A"], 3 / k * np.exp(-k * [[0], [0.1]]), rtol=1e-5)
    np.testing.assert_allclose(found["B"][0], 7)


def test_the_likelihood_of_an_observable_is_as_stated_and_has_its_gradient():
    data = rows(
        ("a", -np.inf, "parameter", "dose", 3, 0.3),
        ("a", 0, "parameter", "dose", 1),
        ("a", 0.5, "observable", "seen", 8),
        ("b", 1, "observable", "total", 1.2),
        ("c", None, "parameter", "dose", 2),
        ("c", None, "observable", "seen", 5, 0.2),
    )
    problem = Problem(model(SETTLING), data)
    kinetics = posterior_of(problem, True)[0].kinetics
    target = Posterior(kinetics, [likelihood := Likelihood(kinetics, problem, PRECISE)])
    position = 0.5 * draw_prior(target, generator(0), 8)
    position[
        target.normals.index("outliers") - len(target.normals)
    ] = -6  # so that the estimated error is normal
    found, values = target.evaluate(position)[0], target.values(position)
    predicted, errors = likelihood.predict(*target.split(values, likelihood))
    k = kinetics.evaluate([kinetics.reference.named["k"]], values[: len(kinetics.parameters.labels)])[0]
    share = errors[1] / np.hypot(predicted[1], 0.06)  # estimated, with a floor at 5% of the reading
    exact = [
        stats.lognorm(0.1 * k * np.log(10), scale=predicted[0]).logpdf(8),
        stats.norm(np.arcsinh(predicted[1] / 0.06), share).logpdf(np.arcsinh(20))
        - np.log(np.hypot(1.2, 0.06)),
        stats.lognorm(0.2 * np.log(10), scale=7).logpdf(np.full(8, 5)),
    ]
    np.testing.assert_allclose(
        likelihood.log_likelihoods(predicted, errors, target.split(values, likelihood)[1]), exact, rtol=1e-6
    )
    np.testing.assert_allclose(found.tempered, np.sum(exact, axis=0), rtol=1e-6)
    gradient = target.evaluate_with_gradient(position, found.state, np.ones(8, bool), 1.0)[1]
    for slope, nudge in zip(gradient, 1e-5 * np.eye(target.dimension)[:, :, None], strict=True):
        above, below = (target.evaluate(position + sign * nudge)[0].tempered for sign in (1, -1))
        np.testing.assert_allclose(slope, (above - below) / 2e-5, rtol=1e-3, atol=1e-3)


def test_control_is_taken_at_the_steady_state_that_the_model_reaches():
    control = (
        prior(SETTLING.replace("dose = 0", "dose = 2"), 50).tables["control"].set_index(["name", "enzyme"])
    )
    assert control["median"][
        [("A", "feed"), ("A", "step"), ("B", "step"), ("loss", "feed")]
    ].tolist() == pytest.approx([1, -1, 0, 1], abs=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("k = [0.1, 10]", "", r"reactions.step.rate: 'k' is not a metabolite or parameter"),
        ("k = [0.1, 10]", "k = { low = 0 }", "parameters.k: k has no prior"),
        ('"A + B"', '"A + total"', "observables.total: total refers to itself"),
        ('"k * A"', '"k * step"', "reactions.step: step refers to itself"),
        ('"2 * a0" }', '"2 * B" }', "may use only parameters"),
        ('"2 * a0" }', '"2", compartment = "cell" }', "there is no compartment 'cell'"),
        ('"log10"', '"cubic"', "is not a transform"),
    ],
)
def test_bad_declarations_are_refused_with_their_place(old, new, message):
    with pytest.raises(enzemble.InputError, match=message):
        model(DECAY.replace(old, new))
