"""Paths or objects in, objects out."""

import warnings

from enzemble.api.notices import Unfinished
from enzemble.errors import InputError, InputProblem
from enzemble.formats.sources import load_inputs
from enzemble.model.model import Model
from enzemble.report.run import load
from enzemble.runs.output import PathLike
from enzemble.runs.results import Results

RunSource = Results | PathLike


def read_model(source: PathLike, *, patterns: PathLike | None = None) -> Model:
    """The model in a model file or a GRASP workbook."""
    return load_inputs(source, None, patterns)[0]


def read_run(run: RunSource, *kinds: str) -> Results:
    """The run, which one of the commands `kinds` must have made."""
    results = run if isinstance(run, Results) else load(run)
    if results.kind not in kinds:
        place = "run" if isinstance(run, Results) else str(run)
        remedy = f"Give a run of {' or '.join(f'`{kind}`' for kind in kinds)}"
        raise InputError(InputProblem(place, f"is a run of `{results.kind}`", remedy))
    if results.unfinished:
        warnings.warn(results.unfinished, Unfinished, stacklevel=3)
    elif results.diagnostics.get("interrupted"):
        words = f"`{results.kind}` was stopped early, so this ensemble may be of a worse structure than it would find."
        warnings.warn(words, Unfinished, stacklevel=3)
    return results
