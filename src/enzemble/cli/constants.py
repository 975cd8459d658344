"""The commands for an ensemble's constants, and for its update."""

from typing import Annotated

from typer import Option

import enzemble
from enzemble.cli.options import (
    DataPath,
    MaxTime,
    OutputFolder,
    OutputTable,
    Resume,
    RunPath,
    Scheduler,
    Seed,
    SomeDraws,
    Threads,
)
from enzemble.cli.terminal import save_run, save_table


def constants(
    run: RunPath,
    output: OutputTable = None,
    per_draw: Annotated[bool, Option("--per-draw", help="Give every draw in place of a summary.")] = False,
    draws: SomeDraws = None,
) -> None:
    """Give Vmax, kcat, Km, Ki and Keq beside their prior, and say which the data determine."""
    save_table(output, enzemble.constants, run, per_draw=per_draw, draws=draws)


def update(
    run: RunPath,
    data: DataPath,
    output: OutputFolder,
    draws: Annotated[int | None, Option(help="How many draws to make.", show_default="as in RUN")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    max_time: MaxTime = None,
) -> None:
    """Add new experiments to a fitted ensemble, as if all had been fitted at once."""
    save_run(
        "fit",
        output,
        enzemble.update,
        run,
        data,
        draws=draws,
        seed=seed,
        threads=threads,
        scheduler=scheduler,
        checkpoint=output,
        resume=resume,
        max_time=max_time,
    )
