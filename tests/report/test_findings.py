from dataclasses import replace

import numpy as np
import pytest

from enzemble.report.markup import percent
from enzemble.runs.results import SUMMARY
from made_runs import made_run


@pytest.fixture
def run():
    return made_run(draws=200)


def test_a_sound_fit_has_no_caution(run):
    assert not any("Caution" in finding for finding in run.findings)
    assert run.findings[0].startswith("The ensemble matches the 20 measurements in 4 conditions")
    assert run.findings[0] in repr(run)


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"converged": False}, "did not converge"),
        ({"converged": False, "disputed_values": 2, "disputed_names": ["v1"]}, "disagree on 2 values (v1)"),
        ({"converged": False, "rescued_islands": 2}, "missed the best fit"),
        (
            {"converged": False, "budget_spent": True, "least_effective": "the km of v1"},
            "all for the km of v1",
        ),
        ({"converged": False, "capped_stages": 3}, "3 stages reached the cap"),
        ({"effective_draws": 12.3}, "12 effective"),
        ({"stable_share": 0.02}, "2%"),
    ],
)
def test_a_weak_answer_is_said_first(run, facts, words):
    first = replace(run, diagnostics=facts).findings[0]
    assert first.startswith("Caution") and words in first


def test_a_poor_fit_names_its_worst_measurement(run):
    run.tables["fit"].loc[6, ["measured", "median"]] = 7.0, 2.0
    assert run.findings[0].startswith("Caution: The ensemble misses")
    assert "flux of v2 in c1, measured as 7 ± 0.05 and fitted as 2." in run.findings[0]


def test_a_sure_coefficient_outranks_a_large_unsure_one(run):
    control = run.tables["control"]
    control[list(SUMMARY)] = 0.0
    control.loc[0, ["median", "lower", "upper"]] = 30, -1, 90
    control.loc[5, ["median", "lower", "upper"]] = -0.6, -0.8, -0.5
    text = " ".join(run.findings)
    assert "lies most with v3." in text
    assert "1% more v3 lowers the flux of v2 by 0.6% (95% interval 0.5 to 0.8)" in text
    assert "settled for 1 of the 2 flux" in text


def test_a_handful_of_draws_settles_no_sign():
    assert not any("lever" in finding or "settled" in finding for finding in made_run(draws=5).findings)


def test_a_trickle_does_not_decide_who_has_control(run):
    control, reference = run.tables["control"], run.tables["reference"]
    control[list(SUMMARY)] = 0.0
    control.loc[0, ["median", "lower", "upper"]] = 70, 50, 90
    control.loc[5, ["median", "lower", "upper"]] = 0.6, 0.5, 0.8
    assert "lies most with v1." in " ".join(run.findings)
    reference.loc[0, "median"] = -1e-3
    assert "lies most with v3." in " ".join(run.findings)


@pytest.mark.parametrize(
    ("share", "words"),
    [(0, "0%"), (0.0234, "2.3%"), (0.994, "99%"), (0.9986, "99.9%"), (1, "100%"), (2.5, "250%")],
)
def test_only_the_whole_is_100_percent(share, words):
    assert percent(share) == words


def test_undefined_numbers_are_never_printed(run):
    for rows in run.tables.values():
        rows[[column for column in SUMMARY if column in rows]] = np.nan
    page = run.html().split("<main>")[1].split("</main>")[0]
    assert "nan" not in page.lower()


def test_a_kind_without_a_layout_shows_its_tables(run):
    assert "<td>unstable</td>" in replace(run, kind="new").html()


def test_a_huge_discrepancy_is_a_caution(run):
    def cautions(size):
        sizes = run.tables["discrepancy"].assign(median=size)
        found = replace(run, tables={**run.tables, "discrepancy": sizes}).findings
        return [finding for finding in found if "Caution" in finding and "bend" in finding]

    assert cautions(7.0) and not cautions(0.7)
