"""Batches on a Dask cluster.

Every task is made from what the scheduler holds, so it can repeat those of a worker that dies. Each has its
own random stream, so the repeat gives the same result.
"""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
import dask
from distributed import Client, Future, KilledWorker

from enzemble import __version__
from enzemble.errors import InputError, shown
from enzemble.sampling.stopping import Deadline, OutOfTime
from enzemble.sampling.workers import tuned_process

T = TypeVar("T")
CONNECT_SECONDS = 4
GLANCE = 0.5  # seconds between looks at the clock and the workers

# In a worker: the last shared object, which its threads unpack once.
_unpacked: dict[str, Any] = {}
_unpacking = Lock()


class _WrongWorker(Exception):
    """Not yet an `InputError`, which an analysis would take for a fault of its model, and drop its checkpoint."""


class Cluster:
    """`waiting` is called while the scheduler has no workers, as when they are still in a queue."""

    def __init__(self, client: Client, waiting: Callable[[], None]) -> None:
        self.client, self.waiting = client, waiting
        self._sent: tuple[Callable[..., Any], Any, Future] | None = None
        self._work = _checking_version()
        self.count = max(sum(client.nthreads().values()), 1)

    def map(self, function: Callable[[Any, Any], T], shared: Any, jobs: list[Any], end: float) -> list[T]:
        futures: list[Future] = []
        try:
            if not self._sent or self._sent[0] is not function or self._sent[1] is not shared:
                packed = cloudpickle.dumps((function, shared))
                self._sent = function, shared, self.client.submit(bytes, packed, key=f"model-{uuid4().hex}")
            model, name = self._sent[2], function.__name__.strip("_")
            # As bytes, which Dask neither searches for tasks nor lays out anew.
            futures = [
                self.client.submit(
                    self._work,
                    f"{model.key}:",
                    model,
                    pickle.dumps(job),
                    end - monotonic(),
                    key=f"{name}-{uuid4().hex}",
                )
                for job in jobs
            ]
            self._await(futures, end)
            results = self.client.gather(futures)
            if None in results:
                raise _WrongWorker
            return [pickle.loads(result) for result in results]
        except (OutOfTime, _WrongWorker):
            raise
        except KilledWorker:
            raise ConnectionError("Dask's workers keep dying. Give each more memory.") from None
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or self.client.status != "running":
                raise ConnectionError("the connection to Dask's scheduler was lost.") from error
            raise
        finally:
            for future in futures:
                future.release()

    def _await(self, futures: list[Future], end: float) -> None:
        while pending := [future for future in futures if not future.done()]:
            with suppress(TimeoutError):
                pending[0].exception(GLANCE)  # waits, and fetches no result
                continue
            if monotonic() > end:
                raise OutOfTime
            if threads := sum(self.client.nthreads().values()):
                self.count = threads
            else:
                self.waiting()


@contextmanager
def cluster_at(scheduler: str | Client, waiting: Callable[[], None]) -> Iterator[Cluster]:
    """A caller's own client is left open."""
    client = _connected(scheduler) if isinstance(scheduler, str) else scheduler
    if not isinstance(client, Client) or client.status != "running":
        remedy = "Give an address such as tcp://host:8786, or an open dask.distributed.Client"
        raise InputError.at("scheduler", f"{shown(scheduler)} cannot be used", remedy)
    try:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            yield Cluster(client, waiting)
    except _WrongWorker:
        fault = f"one of its workers lacks enzemble {__version__}"
        raise InputError.at("scheduler", fault, "Start the workers from this Python environment") from None
    finally:
        if client is not scheduler:
            client.close()


def _connected(address: str) -> Client:
    try:
        where = {"scheduler_file" if Path(address).is_file() else "address": address}
        return Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # a malformed address, or another kind of server, fails in many ways
        remedy = (
            "Give the address that `dask scheduler` prints, such as tcp://host:8786, or its scheduler file"
        )
        raise InputError.at("scheduler", f"no Dask scheduler answers at {shown(address)}", remedy) from error


def _checking_version() -> Callable[..., bytes | None]:
    """`_work`, or None from a worker that has another release, however late it joins.

    A nested function travels by value, so the check is ours whatever the worker has installed.
    """
    expected = __version__

    def work(*arguments: Any) -> bytes | None:
        try:
            import enzemble
        except ImportError:
            return None
        if getattr(enzemble, "__version__", None) != expected:
            return None
        from enzemble.sampling.cluster import _work

        return _work(*arguments)

    return work


def _work(name: str, model: bytes, job: bytes, seconds: float) -> bytes:
    deadline = Deadline(monotonic() + seconds)
    with _unpacking:
        if name not in _unpacked:
            _unpacked.clear()
            _unpacked[name] = pickle.loads(model)
            tuned_process()
        function, shared = _unpacked[name]
    return pickle.dumps(deadline.run(function, shared, pickle.loads(job)))
