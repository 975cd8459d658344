"""An ensemble's draws as files for other simulators."""

from html import escape
from pathlib import Path
from typing import Annotated

from enzemble.api import options as shared
from enzemble.api.checks import whole
from enzemble.api.declaration import Option, command
from enzemble.api.options import MAX_DRAWS, PathLike
from enzemble.errors import InputError

DEFAULT_DRAWS = 100
MAX_BYTES = 2_000_000_000


@command
def export(
    run: shared.RunInput,
    sbml: Annotated[
        PathLike,
        Option("The folder for draw_0.xml, draw_1.xml and so on.", metavar="DIR", flags=("--sbml",)),
    ],
    *,
    draws: Annotated[
        int | None, Option("How many of the run's draws.", whole(1, MAX_DRAWS), f"up to {DEFAULT_DRAWS}")
    ] = None,
) -> list[Path]:
    """Write draws as SBML models, for other simulators.

    Each is the mechanism alone, as predict gives it without the discrepancy, and starts at its reference.
    """
    from enzemble.api.inputs import read_run
    from enzemble.runs.output import check_writable, write_new_files

    results = read_run(run)
    check_writable(Path(sbml), sbml)
    from enzemble.analysis.ensemble import Ensemble
    from enzemble.analysis.sbml_export import SbmlWriter

    ensemble, cautions = (
        Ensemble.of(results, discrepancy=False, draws=draws),
        [d.text for d in results.doubts],
    )
    values, files = ensemble.values[:, : draws or DEFAULT_DRAWS], {}
    for draw, text in enumerate(SbmlWriter(ensemble.kinetics).texts(values)):
        if (size := len(text) * values.shape[1]) > MAX_BYTES:
            remedy = f"Ask for at most {MAX_BYTES // len(text):,}"
            raise InputError.at("draws", f"the files would take {size / 1e9:.1f} GB", remedy)
        files[f"draw_{draw}.xml"] = (_with_notes(text, cautions) if cautions else text).encode()
    return write_new_files(sbml, files)


def _with_notes(text: str, cautions: list[str]) -> str:
    """A model's notes are what simulators show of it."""
    import libsbml

    document = libsbml.readSBMLFromString(text)
    paragraphs = "".join(f"<p>Caution: {escape(caution)}</p>" for caution in cautions)
    document.getModel().appendNotes(f'<body xmlns="http://www.w3.org/1999/xhtml">{paragraphs}</body>')
    return libsbml.writeSBMLToString(document)
