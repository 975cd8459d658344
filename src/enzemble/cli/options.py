"""The arguments of `convert` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RunPath = Annotated[Path, Argument(metavar="RUN", help="The output folder of fit or sample.")]
Patterns = Annotated[Path | None, Option(metavar="DIR", help="The folder of a workbook's pattern files.")]
