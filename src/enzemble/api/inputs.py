"""Paths or objects in, objects out."""

import warnings

from enzemble.analysis.results import Results
from enzemble.api.notices import Unfinished
from enzemble.formats.sources import load_inputs
from enzemble.network.model import Model
from enzemble.network.problems import InputError, Problem
from enzemble.report.output import PathLike
from enzemble.report.run import load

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
        raise InputError(Problem(place, f"is a run of `{results.kind}`", remedy))
    if results.unfinished:
        warnings.warn(results.unfinished, Unfinished, stacklevel=3)
    elif results.diagnostics.get("interrupted"):
        words = f"`{results.kind}` was stopped early, so this ensemble may be of a worse structure than it would find."
        warnings.warn(words, Unfinished, stacklevel=3)
    return results
