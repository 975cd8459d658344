"""How a long analysis is carried out: on threads or a cluster, for how long, and with a checkpoint."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from hashlib import sha256
from importlib.util import find_spec
from math import inf
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from enzemble import __version__
from enzemble.api.notices import CALLER, Notice
from enzemble.errors import InputError
from enzemble.formats.model_writer import model_text
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.report.run import Run
from enzemble.runs.folder import FINGERPRINT, finished_run
from enzemble.runs.output import PathLike
from enzemble.runs.results import Progress, Results
from enzemble.sampling.workers import Workers, workers_for

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Running:
    """The options that change nothing in the draws. The clock starts when it is made."""

    progress: Progress
    threads: int | None
    scheduler: str | Client | None = None
    checkpoint: PathLike | None = None
    resume: bool = False
    max_time: float | str | None = None  # in seconds, once it has been checked
    began: float = field(default_factory=monotonic)

    def __post_init__(self) -> None:
        if self.scheduler is not None and not find_spec("distributed"):
            remedy = 'In enzemble\'s folder, run: pip install ".[dask]"'
            raise InputError.at("scheduler", "Dask is not installed", remedy)
        if self.resume and self.checkpoint is None:
            raise InputError.at(
                "resume", "there is no checkpoint to go on from", "Name its folder as checkpoint"
            )

    def run(self, analysis: Callable[[Workers], Results], **inputs: object) -> Run:
        """`inputs` are all that the draws depend on; a checkpoint of other ones is refused."""
        from enzemble.runs.checkpoint import Checkpoint

        digests = {name: _digest(_text(value)) for name, value in inputs.items()}
        fingerprint, checkpoint = _digest(repr((digests, __version__)))[:16], None
        if self.checkpoint is not None:
            folder = Path(self.checkpoint)
            if self.resume and (finished := finished_run(folder, fingerprint)):
                words = f"{folder} already holds this run, finished, so nothing was fitted again."
                warnings.warn(words, Notice, stacklevel=CALLER)
                return Run.of(finished)
            checkpoint = Checkpoint(folder, digests, self.resume)
        with ExitStack() as stack:
            workers = stack.enter_context(workers_for(self.threads))
            workers = replace(workers, end=self.began + float(self.max_time or inf), checkpoints=checkpoint)
            if self.scheduler is not None:
                from enzemble.sampling.cluster import cluster_at

                cluster = cluster_at(self.scheduler, lambda: self.progress("Waiting for Dask workers", 0.0))
                workers = replace(workers, cluster=stack.enter_context(cluster))
            try:
                results = analysis(workers)
            except InputError:
                if checkpoint:
                    checkpoint.discard()
                raise
        if results.diagnostics.get("interrupted") and workers.is_late:
            results = replace(results, diagnostics={**results.diagnostics, "out_of_time": True})
        if inputs:
            results = replace(results, settings={**results.settings, FINGERPRINT: fingerprint})
        notices = dict.fromkeys(checkpoint.notices if checkpoint else ())
        return Run.of(replace(results, notices=(*results.notices, *notices)))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _text(value: Any) -> str:
    """An input's content, wherever its files lie."""
    if isinstance(value, Model):
        return model_text(value)
    if isinstance(value, Measurements):
        return value.rows.drop(columns="place").to_csv(index=False)
    return repr([_text(item) for item in value]) if isinstance(value, list | tuple) else str(value)
