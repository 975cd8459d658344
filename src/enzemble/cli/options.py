"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from enzemble.errors import InputError, shown

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file or a GRASP workbook.")]
DataPath = Annotated[Path, Argument(metavar="DATA", help="A table of measurements.")]
OptionalDataPath = Annotated[
    Path | None, Argument(metavar="DATA", help="A table of measurements. A workbook carries its own.")
]
RunPath = Annotated[Path, Argument(metavar="RUN", help="The output folder of fit or sample.")]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="RUN", help="The folder to save the run in.")]
OutputTable = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE.csv", help="Where to save the table; else it is printed."),
]
Patterns = Annotated[Path | None, Option(metavar="DIR", help="The folder of a workbook's pattern files.")]
Constants = Annotated[
    Path | None, Option(metavar="TABLE", help="Measured constants, such as Km and kcat, to inform the prior.")
]
Draws = Annotated[int, Option(help="How many draws to make.")]
SomeDraws = Annotated[int | None, Option(help="How many of the run's draws to use.", show_default="all")]
Seed = Annotated[int, Option(help="The same seed gives the same results.")]
Threads = Annotated[int | None, Option(help="How many cores to use.", show_default="all")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the checkpoint in the output folder.")]
MaxTime = Annotated[
    str | None, Option(metavar="TIME", help="Stop after this long (90s, 10m, 2h), and save what is finished.")
]
Discrepancy = Annotated[bool, Option(help="Allow for how far the model is from the truth.")]


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def numbers(option: str, text: str, example: str) -> list[float]:
    try:
        return [float(item) for item in items(text)]
    except ValueError:
        raise InputError.at(option, f"cannot read {shown(text)}", f"Write it like {example}") from None
