import re
import tracemalloc
from functools import partial

import psutil
import pytest

import enzemble
from enzemble.posterior import memory


@pytest.mark.parametrize("kind", ["sample", "fit"])
def test_the_draws_that_a_refusal_offers_fill_the_memory_but_fit(branch, monkeypatch, kind):
    free = 30e6
    monkeypatch.setattr(memory, "memory_at_hand", lambda: tracemalloc.start() or free)
    analyse = partial(getattr(enzemble, kind), *[branch.model, branch.data][: 1 + (kind == "fit")], threads=1)
    try:
        with pytest.raises(enzemble.InputError, match=r"need about [\d.]+ GB .* 0.03 GB are free") as refusal:
            analyse(draws=1_000_000)
        tracemalloc.stop()
        analyse(draws=int(re.search(r"at most ([\d,]+) draws", str(refusal.value))[1].replace(",", "")))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert free / 4 < peak < free


def test_a_list_of_draws_is_refused_where_only_the_summary_fits(branch, monkeypatch):
    run = enzemble.sample(branch.model, draws=100, threads=1)
    count = len(enzemble.predict(run, per_draw=True, threads=1))
    monkeypatch.setattr(memory, "memory_at_hand", lambda: 100.0 * count)
    with pytest.raises(enzemble.InputError, match="the predictions need .* or for the summary"):
        enzemble.predict(run, per_draw=True, threads=1)
    assert 100 * len(enzemble.predict(run, threads=1)) == count


def test_a_limit_on_the_process_counts():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200_000_000, limits[1]))
    try:
        free = memory.memory_at_hand()
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert 150e6 < free < 250e6


def test_control_of_a_large_network_uses_the_draws_that_fit(branch, monkeypatch):
    run = enzemble.sample(branch.model, draws=100, threads=1)
    monkeypatch.setattr(memory, "MAX_COEFFICIENTS", 50 * memory.coefficient_count(run.model))
    with pytest.warns(enzemble.Notice, match="room for only 50 of the draws"):
        found = enzemble.control(run, threads=1)
    assert found.equals(enzemble.control(run, draws=50, threads=1))
    with pytest.raises(enzemble.InputError, match="at most 50"):
        enzemble.control(run, draws=51, threads=1)
