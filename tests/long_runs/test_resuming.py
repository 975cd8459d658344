"""However a fit ends early, resuming it gives the draws of one that was never disturbed."""

import shutil
import signal
import subprocess
import sys
from functools import partial
from itertools import count

import pandas as pd
import pytest

import enzemble
from enzemble.cli.app import run
from enzemble.runs.folder import CHECKPOINT
from enzemble.sampling import resuming, stopping, workers


def interrupt_at(stage):
    """A progress bar with a finger on Ctrl-C."""
    stages = count(1)

    def progress(task, _):
        if task.startswith("Fitting") and next(stages) == stage:
            raise KeyboardInterrupt

    return progress


def fit(branch, folder, **options):
    return enzemble.fit(branch.model, branch.data, **{"seed": 3, "checkpoint": folder, **options})


def stages_run(analyse):
    told = []
    return analyse(progress=lambda task, _: told.append(task)), told.count("Fitting") + told.count(
        "Sampling until converged"
    )


@pytest.fixture
def stopped(branch, tmp_path):
    """A folder with two finished stages."""
    with pytest.raises(KeyboardInterrupt):
        fit(branch, tmp_path, progress=interrupt_at(3))
    return tmp_path


@pytest.fixture
def run_out_after(monkeypatch):
    """Makes every time limit pass at the given look at the clock, which is taken at each leapfrog step."""

    def run_out_after(looks):
        seen, late = count(), []

        def clock():
            late.append(next(seen) >= looks)
            return 1e18 * late[-1]

        monkeypatch.setattr(stopping, "monotonic", clock)
        monkeypatch.setattr(workers, "monotonic", lambda: 1e18 * any(late))
        return late

    return run_out_after


def looks_by_stage(branch, run_out_after):
    """How often the clock has been looked at when each stage of an undisturbed fit ends."""
    looks, ends = run_out_after(10**9), []

    def progress(task, _):
        ends.extend([len(looks)] * task.startswith(("Fitting", "Sampling")))

    fit(branch, None, threads=1, max_time=1e9, progress=progress)
    return ends


def test_a_resumed_fit_skips_its_finished_stages(branch, stopped, assert_same):
    resumed, stages = stages_run(lambda **how: fit(branch, stopped, resume=True, threads=2, **how))
    assert_same(resumed, branch.whole)
    assert stages == len(branch.whole.tables["stages"]) - 2
    resumed.save(stopped)
    assert not (stopped / CHECKPOINT).exists()


def test_a_fit_resumes_to_the_bit_while_its_tails_are_still_stretched(branch, tmp_path, assert_same):
    data = pd.read_csv(branch.data)
    precise = partial(enzemble.fit, branch.model, data.assign(sd=data["sd"] / 20), threads=1)
    whole = precise()
    assert whole.tables["stages"]["temperature"][0] < 2e-3
    with pytest.raises(KeyboardInterrupt):
        precise(checkpoint=tmp_path, progress=interrupt_at(2))
    assert_same(precise(checkpoint=tmp_path, resume=True), whole)


def test_a_finished_run_is_not_fitted_again_unless_its_inputs_differ(branch, tmp_path, assert_same):
    branch.whole.save(tmp_path)
    with pytest.warns(enzemble.Notice, match="already holds this run"):
        again = fit(branch, tmp_path, resume=True, progress=interrupt_at(1))
    assert_same(again, branch.whole)
    for change in ({"resume": False}, {"resume": True, "seed": 4}):
        with pytest.raises(KeyboardInterrupt):
            fit(branch, tmp_path, progress=interrupt_at(1), **change)


def test_inputs_may_move_but_not_change(branch, stopped, assert_same):
    data = pd.read_csv(branch.data, float_precision="round_trip")
    changes = {
        "seed": {"seed": 4},
        "draws": {"draws": 999},
        "discrepancy": {"discrepancy": False},
        "model": {"model": branch.rival},
        "data": {"data": data.assign(sd=2 * data["sd"])},
    }
    same = {"model": shutil.copy(branch.model, stopped), "data": data, "seed": 3}
    for name, change in changes.items():
        with pytest.raises(enzemble.InputError, match=f"differs in: {name}\\."):
            enzemble.fit(**same | change, checkpoint=stopped, resume=True)
    assert_same(enzemble.fit(**same, checkpoint=stopped, resume=True), branch.whole)


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"x" * 8 + b[9008:]])
def test_a_damaged_checkpoint_is_refused_and_can_be_replaced(branch, stopped, assert_same, damage):
    path = stopped / CHECKPOINT / "0.npz"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(enzemble.InputError, match="damaged"):
        fit(branch, stopped, resume=True)
    assert_same(fit(branch, stopped), branch.whole)


def test_a_full_disk_costs_neither_the_fit_nor_the_last_checkpoint(branch, stopped, assert_same):
    resource = pytest.importorskip("resource")
    before, limits = (stopped / CHECKPOINT / "0.npz").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        resumed = fit(branch, stopped, resume=True)
        with pytest.raises(OSError):
            resumed.save(stopped)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same(resumed, branch.whole)
    assert "checkpoint could not be written" in resumed.notices[-1]
    assert [path.read_bytes() for path in stopped.rglob("*") if path.is_file()] == [before]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_process_that_is_stopped_can_be_resumed(branch, tmp_path, assert_same, name):
    sent = signal.Signals[name]
    line = ["fit", str(branch.model), str(branch.data), "-o", str(tmp_path), "--seed", "3"]
    # The process signals itself at its first checkpoint, so it cannot finish first.
    script = f"""
import os, signal, sys
from enzemble.cli.app import main
from enzemble.runs.checkpoint import Checkpoint
signal.signal(signal.SIGINT, signal.default_int_handler)
keep = Checkpoint.keep
Checkpoint.keep = lambda *given: (keep(*given), os.kill(os.getpid(), {int(sent)}))
main()"""
    ended = subprocess.run([sys.executable, "-c", script, *line], capture_output=True, text=True)
    assert ended.returncode == (1 if sent == signal.SIGINT else -sent)
    assert ("--resume" in ended.stderr) == (sent == signal.SIGINT) and "Traceback" not in ended.stderr
    assert [path.name for path in tmp_path.iterdir()] == [CHECKPOINT]
    assert run([*line, "--resume"]) == 0
    assert_same(enzemble.load(tmp_path), branch.whole)
    assert not enzemble.load(tmp_path).notices


def test_a_time_limit_stops_within_a_stage_and_says_so(branch, tmp_path, run_out_after, assert_same, capsys):
    line = ["fit", str(branch.model), str(branch.data), "-o", str(tmp_path), "--seed", "3", "--threads", "1"]
    looks = run_out_after(10**9)
    fit(branch, None, threads=1, max_time=1e9)
    assert len(looks) > 4 * branch.whole.tables["stages"]["moves"].sum()
    run_out_after(looks_by_stage(branch, run_out_after)[0] + 5)
    assert run([*line, "--max-time", "2h"]) == 1
    unfinished = enzemble.load(tmp_path)
    stages = unfinished.tables["stages"]
    assert len(stages) and stages.equals(branch.whole.tables["stages"].head(len(stages)))
    assert "log_evidence" not in unfinished.diagnostics and not unfinished.diagnostics["converged"]
    assert unfinished.settings["draws"] == len(unfinished.groups["posterior"]["parameters"].values)

    words, conditions = "not yet the posterior", branch.folder / "conditions.csv"
    assert words in capsys.readouterr().out and words in (tmp_path / "report.html").read_text("utf-8")
    assert run(["predict", str(tmp_path), str(conditions)]) == 0 and capsys.readouterr().err.count(words) == 1
    with pytest.warns(enzemble.Unfinished, match=words):
        enzemble.control(unfinished)
    assert run([*line, "--resume"]) == 0 and words not in capsys.readouterr().out
    assert_same(enzemble.load(tmp_path), branch.whole)


def test_chains_that_are_stopped_have_not_converged_and_resume(
    branch, tmp_path, run_out_after, assert_same, monkeypatch
):
    monkeypatch.setattr("enzemble.sampling.convergence.USUAL_ESS", 2000)  # so that they use up their budget
    monkeypatch.setattr("enzemble.sampling.chains.BUDGET", 48)
    whole = fit(branch, None)
    assert whole.diagnostics["budget_spent"] and not whole.diagnostics["converged"]
    run_out_after(looks_by_stage(branch, run_out_after)[-1] - 12)
    part = fit(branch, tmp_path, threads=1, max_time=1e9)
    assert part.diagnostics["interrupted"] and not part.diagnostics["converged"] and not part.unfinished
    assert len(part.tables["stages"]) == len(whole.tables["stages"]) - 1
    run_out_after(10**9)
    assert_same(fit(branch, tmp_path, resume=True, threads=2), whole)


def test_a_limit_that_passes_before_any_population_is_an_error(branch, tmp_path):
    with pytest.raises(TimeoutError, match="Allow more time"):
        fit(branch, tmp_path, max_time=1e-9)


def test_a_comparison_out_of_time_weighs_no_unfinished_fit(branch, tmp_path, run_out_after, assert_same):
    def compare(**how):
        models = {"plain": branch.model, "inhibited": branch.rival}
        return enzemble.compare(models, branch.data, draws=100, error=1, threads=1, **how)

    looks = run_out_after(10**9)
    whole = compare(max_time=1e9)
    run_out_after(len(looks) * 3 // 4)
    part = compare(max_time=1e9, checkpoint=tmp_path)
    assert part.tables["models"]["note"].tolist() == ["", "not finished"] and part.diagnostics["out_of_time"]
    with pytest.warns(enzemble.Unfinished, match="stopped early"):
        enzemble.control(part)
    part.save(tmp_path)
    run_out_after(10**9)
    assert_same(compare(checkpoint=tmp_path, resume=True), whole)


def test_a_fit_with_measured_constants_resumes_both_temperings(branch, tmp_path, assert_same, monkeypatch):
    constants = pd.DataFrame(
        [("left", "km", "A", 3.0, 0.3)], columns=["reaction", "constant", "metabolite", "value", "sd"]
    )
    whole = fit(branch, tmp_path, constants=constants)
    monkeypatch.setattr("enzemble.sampling.smc.advance", None)
    monkeypatch.setattr("enzemble.sampling.chains.move", None)
    assert_same(fit(branch, tmp_path, constants=constants, resume=True), whole)


def test_a_population_of_another_posterior_is_not_continued(branch, tmp_path, assert_same, monkeypatch):
    data = pd.read_csv(branch.data)
    monkeypatch.setattr("enzemble.api.running._text", lambda _: "")
    enzemble.fit(branch.model, data.assign(sd=9 * data["sd"]), checkpoint=tmp_path)
    assert_same(fit(branch, tmp_path, resume=True), branch.whole)


def test_data_that_nothing_fits_leave_no_folder(branch, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "WORK_PER_WRITE", 0)
    data = pd.read_csv(branch.data)
    data.loc[data["kind"] == "flux", "value"] = 40.0
    with pytest.raises(enzemble.InputError, match="no draw fits"):
        enzemble.fit(branch.model, data, checkpoint=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "options", [{"max_time": 0}, {"max_time": "soon"}, {"max_time": True}, {"resume": True}]
)
def test_unusable_options_are_refused(branch, options):
    with pytest.raises(enzemble.InputError, match=next(iter(options))):
        fit(branch, None, **options)


def test_an_update_stops_in_time_and_resumes(branch, tmp_path, run_out_after, assert_same):
    data, earlier = pd.read_csv(branch.data), str(branch.whole.save(tmp_path / "earlier"))
    data.assign(condition=data["condition"] + " again").to_csv(more := tmp_path / "more.csv", index=False)
    looks = run_out_after(10**9)
    whole = enzemble.update(earlier, more, threads=1, max_time=1e9)
    assert not whole.notices
    run_out_after(len(looks) // 2)
    line = ["update", earlier, str(more), "--threads", "1", "-o"]
    assert run([*line, earlier, "--max-time", "2h"]) == 1
    assert_same(enzemble.load(earlier), branch.whole)
    run_out_after(len(looks) // 2)
    assert run([*line, str(tmp_path / "new"), "--max-time", "2h"]) == 1
    assert enzemble.load(tmp_path / "new").diagnostics["interrupted"]
    assert run([*line, str(tmp_path / "new"), "--resume"]) == 0
    assert_same(enzemble.load(tmp_path / "new"), whole)
