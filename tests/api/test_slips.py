"""Tables that are easily misread, on a chain whose steady states have closed forms."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

import enzemble
from enzemble import InputError, Notice
from enzemble.report.constants import constant_findings
from enzemble.report.fit_figures import parity_panels


def chain(substrate=2.0):
    return enzemble.build_model(
        metabolites={"S": {"concentration": substrate, "balanced": False}, "A": 0.5},
        reactions={
            "v1": {"equation": "S -> A", "mechanism": "diffusion", "flux": 1.0},
            "v2": {"equation": "A ->", "gibbs": -20},
        },
    )


def table(*rows, header="condition,kind,name,value,sd"):
    return pd.read_csv(StringIO("\n".join([header, *rows])))


def fitted(model, *rows):
    return enzemble.fit(model, table(*rows), draws=64, threads=1)


@pytest.fixture(scope="module")
def prior():
    return enzemble.sample(chain(), draws=32, threads=1)


LESS_S = ("less,concentration,S,1,", "less,concentration,A,0.2,0.05")


@pytest.mark.parametrize("given", [[1, 5], {"mean": 3, "sd": 1}, None])
def test_a_reference_input_without_an_sd_is_exact(given):
    run = fitted(chain(given), "reference,concentration,S,2,", *LESS_S)
    flux = enzemble.predict(run, table(LESS_S[0]), discrepancy=False).query("name == 'v1'")
    np.testing.assert_allclose(flux[["lower", "upper"]], 0.5)


def test_a_reference_input_with_an_sd_is_weighed_with_the_models():
    data = table("reference,concentration,S,2.0,0.01", *LESS_S)
    ranges = enzemble.check(chain({"mean": 2.02, "sd": 0.5}), data, threads=1).tables["ranges"]
    low, high = ranges.query("name == 'S'")[["low", "high"]].iloc[0]
    assert 1.9 < low < high < 2.1


def test_a_reference_input_that_contradicts_the_model_is_named(prior):
    rows, words = ("reference,concentration,S,4,", *LESS_S), "S is 4 here, but the model's 2 is used"
    for run in (fitted(chain(), *rows), enzemble.check(chain(), table(*rows), threads=1)):
        assert words in " ".join(run.notices)
    with pytest.warns(Notice, match=words):
        enzemble.predict(prior, table(*rows[:2]))
    assert not enzemble.predict(prior, table("reference,concentration,S,2.01,", LESS_S[0])).attrs["notices"]


def test_a_conflict_is_placed_in_the_table_that_brought_it():
    with pytest.raises(InputError, match=r"data: row 2: these cannot hold together"):
        fitted(chain(), "reference,flux,v2,100,3", *LESS_S)


def test_amounts_after_a_fit_to_amounts_are_not_silently_multiples():
    run = fitted(chain(), "reference,enzyme,v2,40,", "more,enzyme,v2,80,", "more,concentration,A,0.2,0.05")
    with pytest.warns(Notice, match="v2 are read as amounts"):
        enzemble.predict(run, table("more,enzyme,v2,80,"))
    with pytest.raises(InputError, match="may be an amount, 0.05 times the reference's 40, or a multiple"):
        enzemble.predict(run, table("more,enzyme,v2,2,"))


def test_a_wild_type_is_not_silently_an_experiment():
    with pytest.raises(InputError, match="look like amounts"):
        enzemble.read_table(table("WT,enzyme,v2,40,", "more,enzyme,v2,80,"), chain())
    read = enzemble.read_table(table("Wild type,flux,v2,1,", "more,enzyme,v2,2,"), chain())
    assert "reference = Wild type" in " ".join(read.notices)


def test_a_pool_is_set_once():
    cycle = enzemble.build_model(
        metabolites={"ATP": 3, "ADP": 1},
        reactions={
            "make": {"equation": "ADP -> ATP", "mechanism": "diffusion", "flux": 1},
            "use": {"equation": "ATP -> ADP", "mechanism": "diffusion"},
        },
    )
    run = enzemble.sample(cycle, draws=4, threads=1)
    with pytest.raises(InputError, match="ADP is in the same pool as ATP"):
        enzemble.predict(run, table("x,pool,ATP,2,", "x,pool,ADP,2,"))
    with pytest.raises(InputError, match="while ADP is clamped"):
        enzemble.predict(run, table("x,pool,ATP,2,", "x,clamp,ADP,2,"))
    apart = enzemble.predict(run, table("x,pool,ATP,2,", "y,pool,ADP,2,"))
    np.testing.assert_allclose(apart.query("name == 'ATP'")["median"], 6)


def test_no_concentration_is_negative(prior):
    rows = enzemble.predict(prior, table("none,enzyme,v1,0,"), per_draw=True, times=[1, 1e3])
    assert rows.query("name == 'A'")["value"].min() >= 0


def test_an_unread_column_that_tells_rows_apart_is_named():
    def notices(*rows):
        return " ".join(enzemble.read_table(table(*rows, header="strain,medium,A"), chain()).notices)

    with pytest.raises(InputError, match="differ only in 'medium'"):
        notices("x,glucose,1", "x,acetate,2")
    assert "columns not read: medium" in notices("x,glucose,1", "y,acetate,2")


@pytest.mark.parametrize(
    ("heading", "value"), [("A (% of WT)", 150), ("A [% control]", 150), ("A (relative to wild type)", 1.5)]
)
def test_headings_that_compare_with_the_control(heading, value):
    rows = enzemble.read_table(table(f"x,{value}", header=f"condition,{heading}"), chain()).rows
    assert rows[["value", "relative"]].to_numpy().tolist() == [[1.5, True]]


def test_messages_name_the_slip():
    with pytest.raises(InputError, match="the time '00:30' could be h:mm or mm:ss"):
        enzemble.read_table(table("00:30,1", header="time,A"), chain())
    with pytest.raises(InputError, match=r"value or prior under \[parameters\]"):
        enzemble.change_model(chain(), reactions={"v2": {"rate": "Vmax * A"}})
    with pytest.raises(InputError, match="all such: NAD, NADH"):
        enzemble.check(enzemble.change_model(chain(), reactions={"v2": {"equation": "A + NAD -> NADH"}}))
    joules = enzemble.change_model(chain(), reactions={"v2": {"gibbs": -20_000}})
    assert "looks like J/mol" in enzemble.check(joules, threads=1).notices[0]


def test_answers_show_plots_in_a_notebook(prior):
    conditions = table("<b>,enzyme,v2,2,", "less,enzyme,v1,0.5,")
    answers = [enzemble.predict(prior, conditions, times=times) for times in (None, [0, 1, 2])]
    answers += [enzemble.control(prior, of=of) for of in ("enzymes", "responses", "elasticities")]
    for rows in answers:
        html = rows._repr_html_()
        assert type(rows) is pd.DataFrame
        assert "<svg" in html and "<table" in html and "<b>" not in html
        del rows["median"]
        assert "<svg" not in rows._repr_html_()


def test_a_time_course_is_told_how_its_inputs_are_read():
    def notices(*rows):
        data = table("x,1,concentration,A,0.4", *rows, header="condition,time,kind,name,value")
        return " ".join(enzemble.check(chain(), data, threads=1).notices)

    assert "add a row of the kind initial" in notices()
    assert "v2 are read as multiples" in notices("x,0,enzyme,v2,50")
    assert not notices("x,0,enzyme,v2,50", "reference,,enzyme,v2,40")


def test_axes_leave_room_for_the_errors():
    run = fitted(chain(), *LESS_S)
    low, high = next(parity_panels(run, run.tables["fit"].assign(residual=0.0))).x_limits
    assert low < 0.2 - 0.05 and high > 0.2 + 0.05


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("gibbs", [-20_000, [-25_000, -15_000], [-990, -950]])
def test_energies_in_joules_overflow_nothing(gibbs):
    joules = enzemble.change_model(chain(), reactions={"v2": {"gibbs": gibbs}})
    rows = enzemble.sample(joules, draws=8, threads=1).tables["constants"]
    assert rows["constant"].tolist()[:2] == ["vmax", "km"] and np.isfinite(rows["upper"]).all()


@pytest.mark.parametrize(("equation", "sign"), [("A ->", -1), ("-> A", 1)])
def test_diffusion_that_runs_backwards_is_named(equation, sign):
    def leaking(flux):
        leak = {"equation": equation, "mechanism": "diffusion", "flux": flux}
        return enzemble.change_model(
            chain(), reactions={"leak": leak, "v2": {"gibbs": -60}}
        )  # v2 is at most linear

    words = "the diffusion leak makes A"
    assert words in " ".join(enzemble.sample(leaking(0.1 * sign), draws=8, threads=1).notices)
    assert not enzemble.sample(leaking(-0.1 * sign), draws=8, threads=1).notices
    with pytest.raises(InputError, match=words):
        enzemble.sample(leaking(1e5 * sign), draws=8, threads=1)


def test_a_few_draws_determine_no_constant():
    run = enzemble.fit(chain(), table(*LESS_S), draws=1, threads=1)
    rows = enzemble.constants(run)
    assert len(rows) and not rows["determined"].any() and rows["narrowing"].isna().all()
    assert not list(constant_findings(run))


def test_a_limit_on_a_flux_is_kept(prior):
    best = enzemble.optimize(prior, "v2", limits={"v2": (0, 1.3)}, within=1e6, threads=1)
    assert 1 < best["flux_median"].iloc[0] <= 1.3
