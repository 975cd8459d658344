"""An ensemble's kinetic constants, and its update with new experiments."""

from functools import partial

import pandas as pd

from enzemble.api.inputs import RunSource, read_run
from enzemble.api.kinetics import ENSEMBLES
from enzemble.api.notices import announced
from enzemble.api.options import draw_problems
from enzemble.api.running import Running, Scheduler
from enzemble.errors import InputError, refuse
from enzemble.formats.sources import DataSource, load_table
from enzemble.report.run import Run
from enzemble.runs.output import PathLike
from enzemble.runs.results import Progress, silent


def constants(run: RunSource, *, per_draw: bool = False, draws: int | None = None) -> pd.DataFrame:
    """Vmax, kcat, Km, Ki, Ka and Keq in the model's units, beside their prior, or for each of `draws`."""
    refuse(draw_problems(draws, 0, None))
    if draws is not None and not per_draw:
        raise InputError.at("draws", "the summary is of every draw", "Leave it out, or ask for each draw")
    results = read_run(run, *ENSEMBLES)
    from enzemble.analysis.constants import constants

    return announced(constants(results, per_draw=per_draw, draws=draws))


def update(
    run: RunSource,
    data: DataSource,
    *,
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    max_time: float | str | None = None,
    progress: Progress = silent,
) -> Run:
    """The posterior of the run's data and `data` together, continued from the run's draws.

    `scheduler`, `checkpoint`, `resume` and `max_time` are as for `fit`.
    """
    running = Running(progress, threads, scheduler, checkpoint, resume, max_time)
    refuse([*draw_problems(draws, seed, threads), *running.problems()])
    results = read_run(run, *ENSEMBLES)
    from enzemble.analysis.update import update

    measured = load_table(data, results.model, results.data)
    analysis = partial(update, results, measured, draws=draws, seed=seed, progress=progress)
    earlier = results.model, results.data, results.settings, results.diagnostics.get("log_evidence")
    return running.run(analysis, run=earlier, data=measured, draws=draws, seed=seed)
