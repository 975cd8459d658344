"""An ensemble's kinetic constants, and its update with new experiments."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from enzemble.api import options as shared
from enzemble.api.checks import whole
from enzemble.api.declaration import Option, command
from enzemble.api.notices import announced
from enzemble.api.options import MAX_DRAWS, silent, tables_option
from enzemble.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from enzemble.formats.sources import DataSource
    from enzemble.report.run import Run


@command
def constants(
    run: shared.RunInput, *, per_draw: shared.PerDraw = False, draws: shared.SomeDraws = None
) -> "pd.DataFrame":
    """Give Vmax, kcat, Km, Ki and Keq beside their prior, and say which the data determine."""
    from enzemble.api.inputs import read_run

    if draws is not None and not per_draw:
        raise InputError.at("draws", "the summary is of every draw", "Leave it out, or ask for each draw")
    results = read_run(run)
    from enzemble.analysis.constants import constants

    return announced(constants(results, per_draw=per_draw, draws=draws), results)


@command
def update(
    run: shared.RunInput,
    data: Annotated["DataSource", tables_option("One or more tables of new measurements.", metavar="DATA")],
    *,
    draws: Annotated[
        int | None, Option("How many draws to make.", whole(1, MAX_DRAWS), "as in the run")
    ] = None,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
    checkpoint: shared.Checkpoint = None,
    resume: shared.Resume = False,
    max_time: shared.MaxTime = None,
    progress: shared.Progress = silent,
) -> "Run":
    """Add new experiments to a fitted ensemble, as if all had been fitted at once."""
    from enzemble.api.inputs import read_run
    from enzemble.api.running import Running
    from enzemble.formats.sources import load_table

    running = Running(progress, threads, scheduler, checkpoint, resume, max_time)
    results = read_run(run)
    from enzemble.analysis.update import update

    measured = load_table(data, results.model, results.data)
    analysis = partial(update, results, measured, draws=draws, seed=seed, progress=progress)
    earlier = results.model, results.data, results.settings, results.diagnostics.get("log_evidence")
    return running.run(analysis, run=earlier, data=measured, draws=draws, seed=seed)
