"""Errors as laboratories have them, and one strain against another, beside the truth of a simulation."""

import numpy as np
import pandas as pd
import pytest

import enzemble
from regulation_cases import CHAIN, amount, analyse, course, enzyme, inflow, network, picked, steady, told
from shared_data import shared

AT = np.linspace(0.5, 10, 20)


def scores(tables, reaction="v1", truth=inflow):
    """The RMS error and the coverage of a rate, over experiments."""
    rows = pd.concat(picked(analyse(CHAIN, table, times=AT), "rates", reaction=reaction) for table in tables)
    true = truth(rows["time"])
    return np.sqrt(np.mean((rows["median"] - true) ** 2)), true.between(rows["lower"], rows["upper"]).mean()


def injections(seed, count, times=np.linspace(0, 10, 15)):  # noqa: B008
    rng = np.random.default_rng(seed)
    samples = course("A", lambda t: amount(t) * rng.lognormal(0, 0.05, len(t)), noise=0, times=times)
    rows = samples.loc[samples.index.repeat(count)]
    return rows.assign(value=rows["value"] * rng.lognormal(0, 0.005, len(rows)))


@pytest.mark.parametrize(
    "columns",
    [{}, {"sample": lambda rows: rows.index}, {"sd": lambda rows: 0.05 * rows["value"]}],
    ids=["bare", "labelled", "sd"],
)
def test_repeated_injections_count_as_one_sample(columns):
    once, _ = scores(injections(seed, 1) for seed in range(10))
    error, coverage = scores(injections(seed, 3).assign(**columns) for seed in range(10))
    assert error < 1.25 * once and coverage > 0.88


def test_independent_replicates_still_narrow_the_band():
    def width(count):
        rows = course("A", amount, noise=0.1, times=np.repeat(np.linspace(0, 10, 15), count))
        return picked(analyse(CHAIN, rows, times=AT), "rates", reaction="v2")["sd"].mean()

    assert width(4) == pytest.approx(width(1) / 2, rel=0.3)


def test_a_batch_s_factor_does_not_average_out_over_times():
    def flasks(seed):
        factors = np.random.default_rng(seed).lognormal(0, 0.1, 4)
        return pd.concat(
            course("A", lambda t, f=f: f * amount(t), noise=0.02, seed=4 * seed + i).assign(
                sample=f"flask {i}"
            )
            for i, f in enumerate(factors)
        )

    assert scores(map(flasks, range(12)), "v2", lambda t: 2 * amount(t))[1] > 0.8
    assert (
        scores((flasks(seed).drop(columns="sample") for seed in range(12)), "v2", lambda t: 2 * amount(t))[1]
        < 0.7
    )


@pytest.mark.parametrize(("sign", "limit"), [("<", 0.3), (">", 3.0)])
def test_a_censored_reading_is_a_bound(sign, limit):
    def decay(t):
        return 4 * np.exp(-0.4 * t)

    def fitted(seed):
        rows = course("A", decay, noise=0.03, seed=seed)
        hidden = rows["value"] < limit if sign == "<" else rows["value"] > limit
        run = analyse(CHAIN, rows.assign(value=rows["value"].astype(str).mask(hidden, f"{sign}{limit}")))
        return picked(run, "fits", name="A")

    fits = pd.concat(map(fitted, range(8)))
    true = decay(fits["time"])
    covered, hidden = (
        true.between(fits["lower"], fits["upper"]),
        true < limit if sign == "<" else true > limit,
    )
    assert covered[hidden].mean() > 0.85 and covered[~hidden].mean() > 0.85
    ends = fits[fits["time"] == (10 if sign == "<" else 0)]
    assert (ends["upper"] < limit).all() if sign == "<" else (ends["lower"] > limit).all()


def test_a_censored_steady_value_spans_what_it_allows():
    rows = steady(("low", "flux", "v1", "<0.5", 0.01), ("reference", "flux", "v1", "2", 0))
    row = picked(analyse(network({"v1": "-> A", "v2": "A ->"}), rows), "rates", reaction="v1").iloc[0]
    np.testing.assert_allclose(
        row[["lower", "median", "upper"]].astype(float), [0.0125, 0.25, 0.49], atol=0.05
    )


def test_an_induced_enzyme_has_a_positive_reference_and_coefficients():
    folder = shared("faults/statistics/induced-enzyme")
    run = enzemble.regulation(folder / "model.toml", folder / "data.csv")
    reference = picked(run, "reference", name="LS").iloc[0]
    assert 0 < reference["lower"] < 21_000 < reference["upper"]
    assert picked(run, "regulation", coefficient="hierarchical")["defined"].sum() > 30


@pytest.mark.parametrize("fold", [30, 300, 3000])
def test_enzymes_stay_positive_at_any_induction(fold):
    times = np.array([0, 3, 6, 10, 16, 24, 34, 48, 70.0])
    noise = np.random.default_rng(fold).lognormal(0, 0.05, len(times))
    induced = course("E", lambda t: (fold - (fold - 1) * np.exp(-t / 3)) * noise, "enzyme", 0, times)
    fit = picked(analyse(CHAIN, induced), "fits", name="E")
    assert fit["lower"].min() > 0 and fit["lower"].iloc[0] < 1.1 and fit["upper"].iloc[0] > 0.9


@pytest.mark.parametrize(("first", "sd"), [(0, None), (-0.3, None), (1, 2)])
def test_an_induced_enzyme_whose_first_reading_is_lost_in_the_noise_starts_low(first, sd):
    times, levels = [0, 3, 6, 10, 16, 24, 34, 48, 70], [first, 34, 40, 45, 47, 49, 50, 51, 48]
    induced = course("E", lambda _: levels, "enzyme", 0, times).assign(sd=sd)
    reference = picked(analyse(CHAIN, induced), "reference", name="E").iloc[0]
    assert 0 < reference["lower"] < 1 and reference["upper"] < 8


@pytest.mark.parametrize("sd", [0.05, None])
@pytest.mark.parametrize("slip", [20, 0.2, -2])
def test_an_outlier_among_steady_replicates_is_named_and_set_aside(slip, sd):
    rows = steady(*(("c", "flux", "v1", value, sd) for value in (2.03, slip, 1.97, 2)))
    run = analyse(network({"v1": "-> A", "v2": "A ->"}), rows)
    assert picked(run, "rates", reaction="v1")["median"].item() == pytest.approx(2, abs=0.01)
    assert told(run, "row 3: far from the other replicates of v1")


@pytest.mark.parametrize(
    ("values", "sd"), [([2] * 9, 0.1), ([1.9, 2.1, 2.15, 1.85, 1.95, 2.05, 2, 2, 2], 0.033)]
)
def test_steady_fluxes_count_as_often_as_they_are_independent(values, sd):
    chain = network({f"v{i}": f"x{i} -> x{i + 1}" for i in range(1, 8)} | {"v0": "-> x1", "v8": "x8 ->"})
    run = analyse(chain, steady(*(("c", "flux", f"v{i}", y, 0.1) for i, y in enumerate(values))), draws=2000)
    assert picked(run, "rates", reaction="v0")["sd"].item() == pytest.approx(sd, rel=0.1)


@pytest.mark.parametrize("correlation", [0.9, -0.9])
def test_a_stated_covariance_reaches_the_rates(correlation):
    branch = network({"uptake": "-> A", "left": "A ->", "right": "A ->"})
    rows = steady(("c", "flux", "left", 6, 0.5), ("c", "flux", "right", 4, 0.5))
    matrix = pd.DataFrame({"correlation": ["left", "right"], "left": [1, correlation], "right": [None, 1]})
    found = picked(enzemble.regulation(branch, [rows, matrix]), "rates", reaction="uptake")
    assert found["sd"].item() == pytest.approx(0.5 * np.sqrt(2 + 2 * correlation), rel=0.1)


@pytest.mark.parametrize("levels", [[0, 0, 0, 5, 25, 45, 50, 51, 49], [50, 41, 30, 19, 8, 2, 0, 0, 0]])
def test_an_enzyme_that_reads_zero_for_a_while_is_low_and_never_negative(levels):
    times = np.array([0, 3, 6, 10, 16, 24, 34, 48, 70])
    fit = picked(analyse(CHAIN, course("E", lambda _: levels, "enzyme", 0, times)), "fits", name="E")
    assert fit["lower"].min() > 0 and fit["upper"].iloc[0 if levels[0] == 0 else -1] < 2.5


def test_an_enzyme_that_starts_below_its_limit_has_coefficients():
    rows = course("E", lambda t: 0.04 + 2 * t**3 / (27 + t**3), "enzyme", 0.01)
    rows = rows.assign(value=rows["value"].astype(str).mask(rows["value"] < 0.1, "<0.1"))
    run = analyse(CHAIN, course("A", amount), rows, times=[8])
    reference, found = (
        picked(run, "reference", name="E"),
        picked(run, "regulation", coefficient="hierarchical"),
    )
    assert 0 < reference["lower"].iloc[0] < 0.04 < reference["upper"].iloc[0] < 0.12
    true = np.log(1 + 50 * 512 / 539) / np.log(inflow(8) / 2)
    assert found["lower"].iloc[0] < true < found["upper"].iloc[0]


def test_an_assumed_error_does_not_favour_low_readings():
    chain = network({f"v{i}": f"x{i} -> x{i + 1}" for i in range(1, 5)} | {"v0": "-> x1", "v5": "x5 ->"})
    values = [0.7, 0.8, 0.9, 1.1, 1.2, 1.3]
    run = analyse(chain, steady(*(("c", "flux", f"v{i}", y, None) for i, y in enumerate(values))), error=0.2)
    assert picked(run, "rates", reaction="v0")["median"].iloc[0] == pytest.approx(1, abs=0.015)


def test_shares_of_the_uptake_carry_its_error():
    branch = network({"uptake": "-> A", "left": "A ->", "right": "A ->"})
    rows = steady(("c", "flux", "uptake", 10, 1), ("c", "flux", "left", 70, 0.1)).assign(
        unit=["", "% of uptake"]
    )
    right = picked(analyse(branch, rows), "rates", reaction="right").iloc[0]
    assert (right["median"], right["sd"]) == pytest.approx((3, 0.3), rel=0.1)


def strains():
    mutant = [
        course("A", lambda t: 2 * amount(t), condition="mutant"),
        course("E", lambda t: enzyme(t) * (1 + 0.05 * t), "enzyme", condition="mutant"),
    ]
    return [
        *mutant,
        course("A", amount, condition="parent"),
        course("E", enzyme, "enzyme", condition="parent"),
    ]


def test_a_strain_against_another_at_each_time():
    run = analyse(CHAIN, *strains(), against="parent", times=AT)
    found = picked(run, "regulation", coefficient="hierarchical")
    assert set(found["condition"]) == {"mutant"} and not told(run, "reference")
    np.testing.assert_allclose(found["median"], np.log(1 + 0.05 * AT) / np.log(2), atol=0.01)
    np.testing.assert_allclose(run.tables["rate_ratios"]["median"], 2, rtol=0.01)
    assert "against parent" in " ".join(run.findings) and "Rates against the control" in run.html()


@pytest.mark.parametrize(
    ("options", "words"),
    [({"against": "parnet"}, "parent"), ({"against": "parent", "form": "instantaneous"}, "on its own")],
)
def test_an_unusable_control_is_refused(options, words):
    with pytest.raises(enzemble.InputError, match=words):
        analyse(CHAIN, *strains(), **options)
