"""Paths or objects in, objects out."""

import warnings

from enzemble.api.notices import CALLER, Unconverged, Unfinished
from enzemble.errors import InputError
from enzemble.formats.sources import load_inputs
from enzemble.model.model import Model
from enzemble.report.run import load
from enzemble.runs.output import PathLike
from enzemble.runs.results import GROUPS, Results

RunSource = Results | PathLike


def read_model(source: PathLike, *, patterns: PathLike | None = None) -> Model:
    """The model in a file.

    Args:
        source: A model file, a GRASP workbook, SBML or a PEtab problem.
        patterns: The folder of a workbook's pattern files.
    """
    return load_inputs(source, None, patterns)[0]


def read_run(run: RunSource, *kinds: str) -> Results:
    """A run that holds an ensemble, or is of one of `kinds`, after a warning of each of its doubts."""
    results, kinds = run if isinstance(run, Results) else load(run), kinds or tuple(GROUPS)
    place = "run" if isinstance(run, Results) else str(run)
    if results.kind not in kinds:
        remedy = f"Give a run of {' or '.join(f'`{kind}`' for kind in kinds)}"
        raise InputError.at(place, f"is a run of `{results.kind}`", remedy)
    for doubt in results.doubts:
        category = Unfinished if doubt.is_unfinished else Unconverged
        warnings.warn(f"{place}: {doubt.text}", category, stacklevel=CALLER)
    return results
