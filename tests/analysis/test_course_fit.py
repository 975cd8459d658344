"""Fits to time courses of a small pathway whose truth SciPy integrates."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import enzemble
from course_models import EVERYTHING, table
from enzemble.formats.model_file import model_from_text
from enzemble.formats.sources import load_table
from enzemble.posterior.likelihood import Likelihood, posterior_of
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.sampling.target import draw_prior, generator
from enzemble.simulate.rosenbrock import PRECISE, QUICK

TIMES = np.array([0.0, 0.1, 0.2, 0.4, 0.7, 1.0, 1.5, 2.0, 3.0, 4.0])
CHAIN = """
[metabolites]
A = { concentration = [0.2, 5] }
B = { concentration = 0.5 }
[reactions.feed]
equation = "-> A"
mechanism = "fixed"
flux = 1
[reactions.first]
equation = "A -> B"
gibbs = -20
[reactions.second]
equation = "B ->"
gibbs = -20
"""
BATCH = """
steady = false
[metabolites]
A = { concentration = 2 }
B = { concentration = 1 }
C = { concentration = 1 }
[reactions.first]
equation = "A -> B"
flux = [0.5, 5]
gibbs = -20
[reactions.second]
equation = "B -> C"
flux = [0.5, 5]
gibbs = -20
"""
DECAY = """
steady = false
[metabolites]
A = { concentration = 1 }
[reactions.loss]
equation = "A ->"
rate = "0.5 * A"
"""
DRAINED = model_from_text(
    CHAIN.replace('"B ->"\ngibbs = -20', '"B ->"\nmechanism = "fixed"')
    + '[reactions.leak]\nequation = "B ->"\nrate = "0.2 * B"',
    "drained.toml",
)


def true_chain(feed=1.0, first=lambda t: 1.0, start=(1.0, 0.5), times=TIMES):
    def change(t, x):
        v1, v2 = first(t) * 3 * x[0] / (2 + x[0]), 3 * x[1] / (1 + x[1])
        return feed - v1, v1 - v2

    return solve_ivp(change, (0, times[-1]), start, t_eval=times, rtol=1e-9, atol=1e-12).y


def readings(condition, name, values, times=TIMES, kind="concentration", floor=0.0):
    return [(condition, t, kind, name, v, 0.03 * v + floor) for t, v in zip(times, values, strict=True)]


def fitted(text, rows, **options):
    rows = rows if isinstance(rows, pd.DataFrame) else table(*rows)
    return enzemble.fit(model_from_text(text, "model.toml"), rows, draws=256, threads=1, **options)


def course(rows, name, **keys):
    return rows[(rows["name"] == name) & (rows[list(keys)] == pd.Series(keys)).all(axis=1)]


def term_of(model, rows):
    return posterior_of(Problem(model, load_table(rows, model)), True)


@pytest.fixture(scope="module")
def chain():
    """Only B is measured over time, and A at one steady state."""
    rows = [("more", None, "flux", "feed", 1.5, None), *readings("more", "B", true_chain(1.5)[1])]
    rows += [("less", None, "flux", "feed", 0.5, None), ("less", None, "concentration", "A", 0.4, 0.012)]
    return fitted(CHAIN, rows[::-1])


def test_an_unseen_pulse_and_an_unmeasured_metabolite_are_predicted(chain):
    found = enzemble.predict(chain, table(("pulse", None, "initial", "B", 1.0)), times=TIMES)
    for bands, truth in (
        (course(found, "B", condition="pulse"), true_chain(start=(1.0, 1.0))[1]),
        (course(chain.tables["courses"], "A").query("time in @TIMES"), true_chain(1.5)[0]),
    ):
        assert (bands["lower"] <= truth + 1e-9).all() and (truth - 1e-9 <= bands["upper"]).all()
        assert np.abs(np.log(bands["median"] / truth)).max() < 0.2


def test_the_report_draws_the_courses(chain, tmp_path):
    chain.save(tmp_path)
    assert "Time courses in more." in (tmp_path / "report.html").read_text("utf-8")
    assert enzemble.load(tmp_path).tables["fit"]["time"].isna().sum() == 1


def test_a_closed_batch_starts_from_zero_and_from_what_was_measured():
    a, b = true_chain(0.0, start=(4.0, 0.0))
    rows = [("reference", None, "concentration", "B", 0.0, 0.0), *readings("run", "A", a, floor=0.02)]
    rows = table(*rows, *readings("run", "C", np.maximum(4 - a - b, 0), floor=0.02))
    run = fitted(BATCH, rows.assign(sd=rows["sd"] / 2))
    hidden = course(run.tables["courses"], "B").query("time in @TIMES")
    assert hidden["upper"].iloc[0] < 1e-20
    assert ((hidden["lower"] < b) & (b < hidden["upper"]))[1:].all()
    assert (hidden["upper"] - hidden["lower"]).max() < 0.3
    assert course(run.tables["courses"], "A")["median"].iloc[0] == pytest.approx(4.0, rel=0.03)


def test_the_evidence_and_an_unknown_scale_match_their_closed_forms():
    values = 700 * np.exp(-0.5 * TIMES)
    run = fitted(DECAY, table(*readings("run", "A", values)).assign(scale="relative"))
    # Near its peak the likelihood is normal in the logarithm of the scale, whose prior is N(ln 700, 1).
    spread = 0.03 / np.sqrt(len(TIMES))
    evidence = -np.log(0.03 * values * np.sqrt(2 * np.pi)).sum() + np.log(spread)
    assert run.diagnostics["log_evidence"] == pytest.approx(evidence, abs=0.3)
    start = course(run.tables["courses"], "A", relative=True).iloc[0]
    assert (start["median"], start["sd"]) == pytest.approx((700, 700 * spread), rel=0.15)


@pytest.mark.parametrize("reference", [[("reference", None, "enzyme", "loss", 40.0, 0.0)], []])
def test_a_measured_enzyme_drives_the_model_with_its_uncertainty(reference):
    rows = [*reference, *readings("run", "loss", 40 * (1 + TIMES / 2), kind="enzyme")]
    posterior, term = term_of(
        model_from_text(DECAY, "m.toml"), table(*rows, ("run", 3.0, "concentration", "A", 0.1, 0.01))
    )
    values = posterior.values(draw_prior(posterior, generator(0), 500))
    exposure = -2 * np.log(term.predict(*posterior.split(values, term))[0][0])
    assert exposure.mean() == pytest.approx(3 + 9 / 4, rel=0.02)
    assert 0.004 < exposure.std() / exposure.mean() < 0.04


def test_exact_timed_inputs_are_steps_and_dense_readings_are_interpolated():
    times = np.linspace(0.01, 4, 400)
    steps = [("run", time, "enzyme", "loss", level, 0.0) for time, level in ((0, 1), (1, 3), (2, 0.5))]
    exposure = np.interp(times, [0, 1, 2, 4], [0, 1, 4, 5])
    truth = np.exp(-exposure / 2) * np.where(times >= 3, 2 / np.exp(-4.5 / 2), 1)
    rows = table(*steps, ("run", 3.0, "initial", "A", 2.0, 0.0), *readings("run", "A", truth, times))
    posterior, term = term_of(model_from_text(DECAY, "m.toml"), rows)
    assert len(term.readings.experiments[0].times) < 200
    values = posterior.values(np.zeros((posterior.dimension, 1)))
    np.testing.assert_allclose(term.predict(*posterior.split(values, term))[0][:, 0], truth, rtol=1e-3)


@pytest.mark.parametrize(("method", "error"), [(QUICK, 0.02), (PRECISE, 1e-4)], ids=["quick", "precise"])
def test_the_gradient_matches_differences_for_every_kind_of_input(method, error):
    rows = [
        *readings("a", "own", 1 + TIMES / 4, kind="enzyme"),
        *readings("a", "ATP", 2 + TIMES / 8, kind="clamp"),
        ("a", 0.5, "flux", "feed", 0.6, 0.05),
        ("a", 0.7, "initial", "B", 0.5, 0.1),
        *readings("a", "G", 1.5 + 0 * TIMES),
        *readings("a", "left", 1.2 + 0 * TIMES, kind="flux"),
        ("b", None, "pool", "ATP", 1.2, 0.1),
        ("b", -1.0, "concentration", "A", 1.0, 0.1),
        ("b", 0.3, "concentration", "ADP", 1.0, None),
        ("c", -1.0, "concentration", "C", 2.2, 0.1),
        ("c", 0.3, "concentration", "C", 2.1, 0.1),
    ]
    rows = table(*rows).assign(scale=lambda rows: np.where(rows["name"] == "G", "relative", "absolute"))
    posterior, term = term_of(EVERYTHING, rows)
    assert {"scale G", "error concentration", "input c initial C", "input b pool ATP"} < set(term.labels)
    posterior = Posterior(posterior.kinetics, [term := Likelihood(posterior.kinetics, term.problem, method)])
    position = 0.5 * draw_prior(posterior, generator(0), 40)
    (values, own), wanted = posterior.split(posterior.values(position), term), np.ones(40, bool)
    found, by_values, by_own = term.evaluate_with_gradient(values, own, own[:0], wanted)
    np.testing.assert_array_equal(found.log_likelihood, term.evaluate(values, own, wanted).log_likelihood)
    nudges = [(generator(1).standard_normal(values.shape), 0 * own)]
    nudges += [(0 * values, row[:, None] + 0 * own) for row in np.eye(len(own))]
    for first, second in nudges:
        up, down = (term.evaluate(values + h * first, own + h * second, wanted)[0] for h in (1e-6, -1e-6))
        slope = (by_values * first).sum(axis=0) + (by_own * second).sum(axis=0)
        assert np.nanmedian(np.abs((up - down) / 2e-6 / slope - 1)) < error


def test_check_names_the_metabolite_that_runs_dry_in_a_course():
    rows = table(("c", None, "enzyme", "first", 0.0, None), *readings("c", "A", 1 + TIMES))
    with pytest.raises(enzemble.InputError, match="can be integrated in c: B runs dry"):
        enzemble.check(DRAINED, rows)


@pytest.mark.parametrize(("condition", "time"), [("c", 1.0), ("c", 0.0), ("c", -1.0), ("reference", 0.0)])
def test_one_time_is_enough(condition, time):
    run = fitted(CHAIN, [(condition, time, "concentration", "A", 2.0, 0.05)])
    (row,) = run.tables["fit"].itertuples()
    assert (row.median, row.sd) == pytest.approx((2.0, 0.05), abs=0.015)


def test_a_draw_that_fails_is_counted_and_left_empty_from_then_on():
    prior = enzemble.sample(DRAINED, draws=8)
    with pytest.warns(enzemble.Notice, match=r"8 of 8 draws give no prediction \(a metabolite runs dry"):
        found = enzemble.predict(
            prior, table(("c", None, "enzyme", "first", 0.0)), times=[5, 0.2], per_draw=True
        )
    assert found.query("time == 5")["value"].isna().all()
    exact = 5 * np.exp(-0.04) - 4.5
    np.testing.assert_allclose(course(found, "B", time=0.2)["value"], exact, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "rows", "message"),
    [
        (BATCH, [("c", None, "concentration", "A", 1, 0.1)], "closed batch has no steady state"),
        (
            CHAIN,
            [("c", 1, "flux", "feed", 2, 0), ("c", None, "concentration", "A", 1, 0.1)],
            "an input has a time, but a steady state",
        ),
        (
            CHAIN,
            [
                *readings("c", "first", TIMES, kind="enzyme", floor=0.1),
                ("c", 1, "concentration", "A", 1, 0.1),
            ],
            "absent at time 0",
        ),
    ],
)
def test_what_cannot_be_fitted_is_refused(text, rows, message):
    with pytest.raises(enzemble.InputError, match=message):
        fitted(text, rows)


@pytest.mark.parametrize(
    ("row", "times", "message"),
    [
        ((0.0, "enzyme", "first", 2), [], "there are 0"),
        ((0.0, "enzyme", "first", 2), [1, -1], "-1 cannot be used"),
        ((0.0, "enzyme", "first", 2), [np.nan], "nan cannot be used"),
        ((-1.0, "enzyme", "first", 2), [1], "set before time 0"),
    ],
)
def test_bad_times_are_refused(chain, row, times, message):
    with pytest.raises(enzemble.InputError, match=message):
        enzemble.predict(chain, table(("c", *row)), times=times)
