"""An ensemble's draws as files for other simulators."""

from pathlib import Path

from enzemble.api.inputs import RunSource, read_run
from enzemble.api.kinetics import ENSEMBLES
from enzemble.api.options import draw_problems
from enzemble.errors import InputError, refuse
from enzemble.runs.output import PathLike, check_writable, write_new_files

DEFAULT_DRAWS = 100
MAX_BYTES = 2_000_000_000


def export(run: RunSource, sbml: PathLike, *, draws: int | None = None) -> list[Path]:
    """Write the first `draws` (100 by default) as `draw_0.xml`, `draw_1.xml`, … in the folder `sbml`.

    Each is the mechanism alone, as `predict` gives it without the discrepancy, and starts at its reference.
    """
    refuse(draw_problems(draws, 0, None))
    results = read_run(run, *ENSEMBLES)
    check_writable(Path(sbml), sbml)
    from enzemble.analysis.ensemble import Ensemble
    from enzemble.analysis.sbml_export import SbmlWriter

    ensemble = Ensemble.of(results, discrepancy=False, draws=draws)
    values, files = ensemble.values[:, : draws or DEFAULT_DRAWS], {}
    for draw, text in enumerate(SbmlWriter(ensemble.kinetics).texts(values)):
        if (size := len(text) * values.shape[1]) > MAX_BYTES:
            remedy = f"Ask for at most {MAX_BYTES // len(text):,}"
            raise InputError.at("draws", f"the files would take {size / 1e9:.1f} GB", remedy)
        files[f"draw_{draw}.xml"] = text.encode()
    return write_new_files(sbml, files)
