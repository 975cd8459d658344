"""A real scheduler with worker processes gives the draws of one thread."""

import os
import signal
import socket
from functools import partial
from itertools import count

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import enzemble
from enzemble.cli.app import run
from enzemble.runs.checkpoint import Checkpoint
from enzemble.sampling import cluster

COURSE = pd.DataFrame(
    [
        ("more", None, "enzyme", "left", 2, None),
        *(("more", t, "concentration", "A", 1.5, 0.3) for t in (1, 2)),
    ],
    columns=["condition", "time", "kind", "name", "value", "sd"],
)
CONSTANTS = pd.DataFrame([{"reaction": "left", "constant": "km", "metabolite": "A", "value": 3, "sd": 2}])


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as local, Client(local, set_as_default=False) as client:
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_the_command_draws_the_prior_on_the_workers(branch, client, assert_same, tmp_path):
    before, address = tasks_done(client), client.scheduler.address
    assert run(["sample", str(branch.model), "-o", str(tmp_path), "--scheduler", address]) == 0
    assert tasks_done(client) > before
    assert_same(enzemble.load(tmp_path), enzemble.sample(branch.model, threads=1))


@pytest.mark.parametrize(
    "analyse",
    [
        lambda b, **how: enzemble.fit(b.model, b.data, draws=50, method="rejection", tolerance=3, **how),
        lambda b, **how: enzemble.compare([b.model, b.rival], b.data, draws=100, error=1, **how),
        lambda b, **how: enzemble.discover(b.model, b.data, draws=100, reactions=["left"], confirm=1, **how),
        lambda b, **how: enzemble.fit(b.model, COURSE, draws=50, constants=CONSTANTS, **how),
    ],
    ids=["rejection", "compare", "discover", "course"],
)
def test_workers_and_threads_agree(branch, client, assert_same, analyse):
    before = tasks_done(client)
    assert_same(analyse(branch, scheduler=client), analyse(branch, threads=2))
    assert tasks_done(client) > before


def test_an_annealed_fit_is_the_same_on_workers_and_after_any_stop(
    branch, client, assert_same, tmp_path, monkeypatch
):
    monkeypatch.setattr("enzemble.posterior.tempering.UNAFFORDABLE", 0)
    monkeypatch.setattr("enzemble.sampling.chains.CHEAP", 0)
    monkeypatch.setattr("enzemble.sampling.chains.FIRST_STEPS", 64)
    fit = partial(enzemble.fit, branch.model, branch.data, seed=3)
    whole = fit(threads=1)
    assert whole.diagnostics["converged"] and "log_evidence" not in whole.diagnostics
    exact, found = (run.tables["fit"] for run in (branch.whole, whole))
    assert ((found["mean"] - exact["mean"]).abs() < 0.2 * exact["sd"]).all()
    assert found["sd"].to_numpy() == pytest.approx(exact["sd"], rel=0.2)
    assert_same(fit(scheduler=client), whole)
    for step in ("Fitting", "Sampling until converged"):
        stages = count(1)

        def stop(task, _, step=step, stages=stages):
            if task == step and next(stages) == 2:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            fit(checkpoint=tmp_path / step, progress=stop)
        assert_same(fit(checkpoint=tmp_path / step, resume=True), whole)


def test_a_worker_that_is_killed_midway_changes_nothing(branch, client, assert_same, monkeypatch):
    killed, wait = [], cluster.Cluster._await

    def kill_then_wait(pool, futures, end):
        if not killed and futures[0].key.startswith("hamiltonian"):
            busy = [worker for worker, keys in client.has_what().items() if keys]
            for pid in list(client.run(os.getpid, workers=busy).values())[:1] if busy else ():
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
                killed.append(pid)
        return wait(pool, futures, end)

    monkeypatch.setattr(cluster.Cluster, "_await", kill_then_wait)
    assert_same(enzemble.fit(branch.model, branch.data, seed=3, scheduler=client), branch.whole)
    assert killed and client.status == "running"


def test_a_scheduler_that_does_not_answer_is_named(branch, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "nonsense://"):
            assert run(["sample", str(branch.model), "-o", str(tmp_path), "--scheduler", address]) == 2
            assert f"no Dask scheduler answers at '{address}'" in capsys.readouterr().err
    with pytest.raises(enzemble.InputError, match="8786 cannot be used"):
        enzemble.sample(branch.model, scheduler=8786)


def test_workers_that_come_late_are_waited_for(branch, assert_same, tmp_path):
    with local_cluster(0) as empty, Client(empty, set_as_default=False) as client:

        def leave_the_queue(task, _):
            if task == "Waiting for Dask workers":
                empty.scale(1)

        client.write_scheduler_file(file := str(tmp_path / "scheduler.json"))
        found = enzemble.sample(branch.model, scheduler=file, progress=leave_the_queue)
    assert_same(found, enzemble.sample(branch.model, threads=1))


def test_a_worker_of_another_release_is_refused_and_the_checkpoint_kept(
    branch, client, tmp_path, monkeypatch
):
    def set_release(version):
        client.run(lambda: setattr(__import__("enzemble"), "__version__", version))

    keep = Checkpoint.keep
    monkeypatch.setattr("enzemble.sampling.resuming.WORK_PER_WRITE", 0)
    monkeypatch.setattr(Checkpoint, "keep", lambda *given: (keep(*given), set_release("0.0")))
    try:
        with pytest.raises(enzemble.InputError, match="workers lacks enzemble"):
            enzemble.fit(branch.model, branch.data, scheduler=client, checkpoint=tmp_path)
    finally:
        set_release(enzemble.__version__)
    assert list(tmp_path.rglob("*.npz"))
