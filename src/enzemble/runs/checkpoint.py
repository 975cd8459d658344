"""The checkpoint in a run's folder: a file of plain arrays for each sequence of stages, replaced by one rename."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.runs.folder import CHECKPOINT
from enzemble.runs.output import check_writable, staged
from enzemble.sampling.metric import Metric
from enzemble.sampling.population import Population, Stage
from enzemble.sampling.target import Particles
from enzemble.sampling.tuning import Tuning

_TYPES = {kind.__name__: kind for kind in (Population, Particles, Tuning, Metric, Stage)}
# A checkpoint holds these fields. One that holds others is of another release.
_LAYOUT = {name: list(kind.__annotations__) for name, kind in _TYPES.items()}
_REMEDY = "Leave out resume to start afresh"


class Checkpoint:
    """`inputs` are all that the draws depend on. The first write removes an older one that is not resumed."""

    def __init__(self, run: Path, inputs: Mapping[str, str], resume: bool) -> None:
        check_writable(run, run)
        self.folder, self.inputs, self._turns = run / CHECKPOINT, dict(inputs), count()
        self._is_run_new, self._has_written = not run.exists(), False
        self._saved = set(self.folder.glob("*.npz")) if resume else set()
        self.notices = [f"{run} held no checkpoint, so the run started afresh."] * (
            resume and not self._saved
        )
        if self._saved:
            self._read(min(self._saved))

    def begin(self) -> tuple[int, Population | None]:
        turn = next(self._turns)
        path = self.folder / f"{turn}.npz"
        return turn, self._read(path) if path in self._saved else None

    def keep(self, turn: int, population: Population) -> None:
        """A full disk leaves the last checkpoint as it was, and does not end the run."""
        arrays: dict[str, Any] = {}
        record = json.dumps(
            {"layout": _LAYOUT, "inputs": self.inputs, "population": _encoded(population, arrays)}
        )
        np.savez(content := BytesIO(), record=np.frombuffer(record.encode(), np.uint8), **arrays)
        name = f"{turn}.npz"
        try:
            if not self._saved and not self._has_written:
                shutil.rmtree(self.folder, ignore_errors=True)
            self._has_written = True
            with staged(self.folder, {name: content.getvalue()}) as staging:
                (staging / name).replace(self.folder / name)
        except OSError as error:
            self.notices.append(
                f"A checkpoint could not be written in {self.folder.parent} ({error.strerror})."
            )

    def passed_over(self) -> None:
        self.notices.append("A fit started afresh, since its checkpoint is of another release or processor.")

    def discard(self) -> None:
        """Remove what this attempt alone wrote."""
        if self._has_written and not self._saved:
            shutil.rmtree(self.folder, ignore_errors=True)
            if self._is_run_new:
                with suppress(OSError):
                    self.folder.parent.rmdir()

    def _read(self, path: Path) -> Population | None:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                record = json.loads(arrays["record"].tobytes())
                if record.get("layout") != _LAYOUT:
                    self.passed_over()
                    return None
                changed = [name for name, value in self.inputs.items() if record["inputs"].get(name) != value]
                if not changed:
                    return _decoded(record["population"], arrays)
        except Exception as error:  # damage shows as almost any error, depending on where it is
            raise InputError.at(str(path), "this checkpoint is damaged", _REMEDY) from error
        fault = f"its checkpoint is of a run that differs in: {listing(changed)}"
        raise InputError.at(str(self.folder.parent), fault, f"Give the same inputs, or {_REMEDY.lower()}")


def _encoded(value: Any, arrays: dict[str, Any]) -> Any:
    """What JSON can hold, with each array moved to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = value
        return name
    if is_dataclass(value) or hasattr(value, "_fields"):
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        return {type(value).__name__: {name: _encoded(getattr(value, name), arrays) for name in names}}
    if isinstance(value, tuple):
        return [_encoded(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, str):
        return arrays[value]
    if isinstance(value, dict):
        ((kind, parts),) = value.items()
        return _TYPES[kind](**{name: _decoded(part, arrays) for name, part in parts.items()})
    return tuple(_decoded(item, arrays) for item in value) if isinstance(value, list) else value
