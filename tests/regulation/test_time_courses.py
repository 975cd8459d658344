"""Rates and coefficients over time, against closed forms."""

import re

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble.regulation_analysis import dynamic
from regulation_cases import (
    CHAIN,
    TIMES,
    amount,
    analyse,
    course,
    enzyme,
    inflow,
    network,
    picked,
    steady,
    told,
)

AT = np.array([0.5, 1, 2, 5])
A, E = course("A", amount), course("E", enzyme, "enzyme")
REFERENCE = steady(("reference", "concentration", "A", 1, 0), ("reference", "enzyme", "E", 1, 0))


def medians(run, table, **labels):
    return picked(run, table, **labels)["median"].to_numpy()


@pytest.mark.parametrize("method", ["auto", "single", "multi"])
def test_rates_and_coefficients(method):
    run = analyse(CHAIN, A, E, REFERENCE, times=AT, method=method)
    np.testing.assert_allclose(medians(run, "rates", reaction="v1"), inflow(AT), rtol=0.01)
    expected = np.log(enzyme(AT)) / np.log(inflow(AT) / 2)  # the steady rate was 2, and jumped to 4
    np.testing.assert_allclose(medians(run, "regulation", coefficient="hierarchical"), expected, atol=0.01)
    np.testing.assert_allclose(medians(run, "regulation", coefficient="metabolic"), 1 - expected, atol=0.01)
    rows = run.tables["regulation"]
    assert ((rows["lower"] < rows["median"]) & (rows["median"] < rows["upper"])).all()
    assert rows[["mean", "sd"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("linear", (enzyme(AT) - 1) / (inflow(AT) / 2 - 1)),
        ("instantaneous", 0.3 * np.exp(-0.3 * AT) / enzyme(AT) / (2 * np.exp(-AT) / inflow(AT))),
    ],
)
def test_other_forms(form, expected):
    run = analyse(CHAIN, A, E, REFERENCE, times=AT[:3], form=form)
    np.testing.assert_allclose(
        medians(run, "regulation", coefficient="hierarchical"), expected[:3], rtol=0.06
    )


def test_expression_and_signalling():
    active = course("E", lambda t: enzyme(t) * (0.4 + 0.4 * np.exp(-t)), "active_enzyme")
    run, change = analyse(CHAIN, A, E, active, times=AT), np.log(inflow(AT) / 2)
    parts = {"expression": np.log(enzyme(AT)), "signalling": np.log(0.5 + 0.5 * np.exp(-AT))}
    for name, expected in (parts | {"hierarchical": sum(parts.values())}).items():
        np.testing.assert_allclose(
            medians(run, "regulation", coefficient=name), expected / change, atol=0.015
        )
        np.testing.assert_allclose(medians(run, "changes", part=name), expected, atol=0.01)


def test_the_density_holds_95_percent_within_the_interval():
    run = analyse(
        CHAIN,
        course("A", amount, noise=0.05),
        course("E", enzyme, "enzyme", 0.05),
        times=[2],
        density_at=2,
        draws=2000,
    )
    for name in ("hierarchical", "metabolic"):
        row, rows = (
            picked(run, "regulation", coefficient=name).iloc[0],
            picked(run, "density", coefficient=name),
        )
        inside = rows[rows["value"].between(row["lower"], row["upper"])]
        assert np.trapezoid(inside["density"], inside["value"]) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("rate", [lambda t: 1 + 0 * t, lambda t: -1 - t], ids=["unchanged", "negative"])
def test_no_number_where_the_rate_is_unchanged_or_not_positive(rate):
    model = network({"v1": {"equation": "-> A", "enzyme": "E"}})
    given = steady(("reference", "flux", "v1", 1, 0.05))
    rows = analyse(
        enzemble.change_model(model, steady=False), course("v1", rate, "flux", 0.02), E, given
    ).tables["regulation"]
    assert len(rows) and not rows["defined"].any()
    assert rows[["median", "lower", "upper"]].isna().all(axis=None)


def test_an_uncertain_reference_widens_the_interval():
    model, flux = (
        network({"v1": {"equation": "->  A", "enzyme": "E"}}, steady=False),
        course("v1", inflow, "flux"),
    )
    run = analyse(model, flux, E, steady(("reference", "flux", "v1", 2, 0.2)), times=[5], draws=4000)
    row = picked(run, "regulation", coefficient="hierarchical").iloc[0]
    expected = np.log(enzyme(5)) / np.log(inflow(5) / (2 + np.array([-1.96, 1.96]) * 0.2))
    np.testing.assert_allclose([row["lower"], row["upper"]], expected, atol=0.015)

    # Without one, the reference is the fitted start, whose error is most of the interval.
    def width(*reference):
        run = analyse(CHAIN, course("A", amount, noise=0.05), E, *reference, times=[5])
        return picked(run, "regulation", coefficient="hierarchical").eval("upper - lower").iloc[0]

    assert width() > 3 * width(REFERENCE)


def test_a_net_rate_has_each_enzyme_and_no_metabolic_share():
    model = enzemble.change_model(CHAIN, reactions={"side": {"equation": "A ->", "enzyme": "F"}})
    run = analyse(model, A, E, course("F", lambda t: 1 + 0.1 * t, "enzyme"), times=AT)
    np.testing.assert_allclose(medians(run, "rates", reaction="v1 - side"), inflow(AT), rtol=0.01)
    found = medians(run, "regulation", enzyme="F", coefficient="hierarchical")
    np.testing.assert_allclose(found, np.log(1 + 0.1 * AT) / np.log(inflow(AT) / 2), atol=0.01)
    assert set(run.tables["regulation"]["enzyme"]) == {"E", "F"}
    assert "metabolic" not in set(run.tables["regulation"]["coefficient"])

    own = analyse(model, A, times=AT, net=["(v1 - side) / 2 - v2", "v1 + side"])
    np.testing.assert_allclose(
        medians(own, "rates", reaction="0.5 v1 - 0.5 side - v2"), inflow(AT) / 2 - 2 * amount(AT), rtol=0.02
    )
    assert told(own, "v1 + side: not determined")


def test_an_unmeasured_metabolite_loses_its_balance_and_is_advised():
    model = network({"v0": "-> B", "v1": "B -> A", "v2": "A -> C", "v3": {"equation": "C ->", "rate": "C"}})
    run = analyse(model, A, course("B", enzyme), times=AT)
    assert set(run.tables["rates"]["reaction"]) == {"v0 - v2", "v1 - v2"}
    assert run.tables["next_measurements"].iloc[0][["kind", "name", "resolves"]].tolist() == [
        "concentration",
        "C",
        4,
    ]
    assert told(run, "no single rate is determined. Measuring the concentration of C")
    assert "determine 0 of 4 rates" in run.html()


def test_a_redundant_measurement_tightens_and_a_contradiction_is_named():
    noisy = course("A", amount, noise=0.1)
    sd = [
        picked(analyse(CHAIN, noisy, *more), "rates", reaction="v2")["sd"].mean()
        for more in ([], [course("v1", inflow, "flux", 0.02)])
    ]
    assert sd[1] < 0.7 * sd[0]
    wrong = analyse(CHAIN, noisy, course("v1", lambda t: 2 * inflow(t), "flux", 0.02))
    assert told(wrong, "disagree") and "contradict" in wrong.findings[0]


def test_each_strain_has_its_own_reference():
    other = [course("A", lambda t: 2 * amount(t), condition="mutant"), E.assign(condition="mutant")]
    before = steady(("mutant", "concentration", "A", 2, 0)).assign(time=-5)
    run = analyse(CHAIN, A, E, *other, REFERENCE, steady(("reference", "flux", "v1", 2, 0)), before, times=AT)
    np.testing.assert_allclose(medians(run, "reference", name="v1"), [2, 4], rtol=1e-3)


def test_inputs_step_and_a_known_law_scales_with_its_enzyme():
    reactions = {"feed": {"equation": "-> A", "mechanism": "fixed", "flux": 1}, "use": "A ->"}
    model = network(
        reactions | {"leak": {"equation": "A ->", "rate": "0.1 * I"}},
        metabolites={"I": {"concentration": 2, "balanced": False}},
    )
    inputs = steady(("step", "flux", "feed", 5, None), ("step", "enzyme", "leak", 3, None))
    inhibitor = steady(("step", "concentration", "I", 4, 0)).assign(time=1.5)
    run = analyse(model, A, inputs, inhibitor, times=AT)
    np.testing.assert_allclose(
        medians(run, "rates", reaction="use"), 5 - 2 * np.exp(-AT) - 0.3 * np.where(AT < 1.5, 2, 4), rtol=0.01
    )
    assert medians(run, "reference", name="use") == pytest.approx(0.8)


@pytest.mark.parametrize("declared", [True, False])
def test_a_pulse_leaves_the_reference(declared):
    pulse = [steady(("step", "initial", "A", 5, None))] if declared else []
    run = analyse(CHAIN, course("A", lambda t: 1 + 4 * np.exp(-t)), REFERENCE, *pulse, times=[0, 1])
    np.testing.assert_allclose(medians(run, "rates", reaction="v2"), [10, 2 + 8 / np.e], rtol=0.01)
    assert medians(run, "reference", name="v2") == pytest.approx(2)
    assert told(run, "read as a jump") != declared


def test_relative_values_take_the_scale_of_the_reference():
    relative = [
        course("A", lambda t: amount(t), times=TIMES[1:]).assign(scale="relative"),
        E[1:].assign(scale="relative"),
    ]
    run = analyse(enzemble.change_model(CHAIN, metabolites={"A": 0.5}), *relative, times=AT)
    np.testing.assert_allclose(medians(run, "rates", reaction="v1"), inflow(AT) / 2, rtol=0.01)
    assert medians(run, "regulation", coefficient="hierarchical")[-1] == pytest.approx(
        np.log(enzyme(5)) / np.log(inflow(5) / 2), abs=0.01
    )
    unscaled = analyse(CHAIN, *relative)
    assert unscaled.tables["rates"].empty and told(unscaled, "A: only relative")


def test_an_inner_step_starts_from_its_reference_rate():
    model = network({"v0": "-> B", "v1": "B -> A", "v2": {"equation": "A ->", "rate": "2 * A"}})
    sparse = np.linspace(0, 10, 11)

    def lagging(t):
        return 3 - 2.5 * np.exp(-t) + 0.5 * np.exp(-5 * t)

    data = [
        course("A", lagging, noise=0.05, times=sparse),
        course("B", amount, noise=0.05, times=sparse),
        REFERENCE[:1],
    ]
    run = analyse(model, *data, times=[0])
    assert medians(run, "rates", reaction="v1") == pytest.approx(2, abs=0.01)
    assert medians(run, "rates", reaction="v0") > 3


def test_short_and_constant_series_are_named_and_the_rest_goes_on():
    model = enzemble.change_model(CHAIN, reactions={"v3": "B ->"})
    run = analyse(model, A, E[:2], course("B", lambda t: 1 + 0 * t, noise=0), times=[1, 99])
    assert (
        told(run, "E: too few times")
        and told(run, "B: every value is the same")
        and told(run, "time 99: after")
    )
    assert medians(run, "rates", reaction="v1") == pytest.approx(inflow(1), rel=0.01)
    assert run.tables["regulation"].empty


def test_the_order_of_rows_and_stretches_of_time_do_not_matter(monkeypatch):
    whole = analyse(CHAIN, A, E)
    monkeypatch.setattr(dynamic, "STRETCH", 10_000)
    pieces = analyse(CHAIN, A[::-1], E[::-1])
    for name in ("rates", "regulation", "fits"):
        pd.testing.assert_frame_equal(whole.tables[name], pieces.tables[name], atol=0.01)


@pytest.mark.parametrize(
    ("level", "sd", "before"),
    [(3, 0, None), (3, np.nan, None), (3, 0.1, None), (150, np.nan, 50), (150, 0, 50)],
)
def test_an_enzyme_that_is_set_at_time_0_scales_its_known_law(level, sd, before):
    step = steady(("step", "enzyme", "v2", level, sd)).assign(time=0.0)
    given = [steady(("reference", "enzyme", "v2", before, 0))] if before else []
    run = analyse(CHAIN, A, REFERENCE, step, *given, times=AT)
    np.testing.assert_allclose(medians(run, "rates", reaction="v2"), 3 * 2 * amount(AT), rtol=0.01)
    assert bool(told(run, "read as a multiple")) == (before is None)


def test_a_lone_measured_amount_is_no_step():
    run = analyse(
        CHAIN, A, REFERENCE, steady(("step", "enzyme", "v2", 150, np.nan)).assign(time=0.0), times=AT
    )
    np.testing.assert_allclose(medians(run, "rates", reaction="v2"), 2 * amount(AT), rtol=0.01)
    assert told(run, "leave its time empty")


def test_the_stacked_shares_of_a_single_time_have_a_width():
    areas = re.findall(
        r'<path d="M([^"]+)Z"[^>]*fill-opacity="0.7"', analyse(CHAIN, A, E, REFERENCE, times=[2]).html()
    )
    assert areas and all(len({point.split(",")[0] for point in area.split()}) == 2 for area in areas)


@pytest.mark.parametrize(("unit", "is_told"), [(1, False), (1000, True), (0.001, True)])
def test_a_reference_in_another_unit_is_named(unit, is_told):
    run = analyse(CHAIN, A[1:], steady(("reference", "concentration", "A", unit, 0)), times=AT)
    assert told(run, "Check that both have one unit") == is_told
