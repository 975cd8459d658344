"""The parameters that several commands share."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from enzemble.api.checks import duration, floats, not_negative, whole
from enzemble.api.declaration import Option
from enzemble.api.progress import as_progress
from enzemble.api.progress import silent as silent
from enzemble.api.spelling import numbers, one_or_all

if TYPE_CHECKING:
    from distributed import Client

    from enzemble.api.inputs import RunSource
    from enzemble.formats.sheets import Tables
    from enzemble.formats.sources import DataSource, ModelSource

MAX_DRAWS, MAX_THREADS, MAX_TIMES = 1_000_000, 1_024, 10_000
PH, IONIC_STRENGTH, PMG = 7.5, 0.25, 3.0  # eQuilibrator's own defaults
OUTPUT = ("--output", "-o")
PathLike = str | os.PathLike[str]

tables_option = partial(Option, metavar="TABLE", parse=one_or_all, many=True)
times_option = partial(Option, check=floats(not_negative, 1, MAX_TIMES), metavar="0,0.5,2", parse=numbers)


ModelInput = Annotated[
    "ModelSource", Option("A model file, a GRASP workbook, SBML or a PEtab problem.", metavar="MODEL")
]
Data = Annotated[
    "DataSource | None",
    tables_option(
        "One or more tables of measurements. A workbook or a PEtab problem has its own.", metavar="DATA"
    ),
]
RunInput = Annotated["RunSource", Option("A run of fit, sample, compare or discover.", metavar="RUN")]
Patterns = Annotated[PathLike | None, Option("The folder of a workbook's pattern files.", metavar="DIR")]
Constants = Annotated[
    "Tables | None",
    tables_option("One or more tables of measured constants, such as Km and kcat, to inform the prior."),
]
Draws = Annotated[int, Option("How many draws to make.", whole(1, MAX_DRAWS))]
SomeDraws = Annotated[int | None, Option("How many of the run's draws to use.", whole(1, MAX_DRAWS), "all")]
PerDraw = Annotated[bool, Option("Give every draw in place of a summary.")]
Seed = Annotated[int, Option("The same seed gives the same results.", whole(0, 2**63 - 1))]
Threads = Annotated[int | None, Option("How many cores to use.", whole(1, MAX_THREADS), "all")]
Discrepancy = Annotated[bool, Option("Allow for how far the model is from the truth.")]
Adaptation = Annotated[bool, Option("Let enzymes differ between conditions, as far as the data show.")]
Scheduler = Annotated[
    "str | Client | None",
    Option("Run on the workers of this Dask scheduler: its address, file or client.", metavar="ADDRESS"),
]
Checkpoint = Annotated[PathLike | None, Option("The folder to keep finished stages in.", python_only=True)]
Resume = Annotated[bool, Option("Go on from the checkpoint.")]
MaxTime = Annotated[
    float | str | None,
    Option("Stop after this long (90, 10m, 2h), and keep what is finished.", duration, metavar="TIME"),
]
Progress = Annotated[
    Callable[[str, float], None],
    Option(
        "True prints it, with the time left. A function is called with each task and the share that is finished.",
        as_progress,
        python_only=True,
    ),
]
