"""The bundled examples."""

from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import enzemble
from enzemble.api import options as shared
from enzemble.api.checks import choice
from enzemble.api.declaration import Option, command
from enzemble.api.options import OUTPUT, PathLike, silent

if TYPE_CHECKING:
    from enzemble.report.run import Run

EXAMPLES = ("methionine", "unbranched", "leucine", "feedback", "assay", "strains")  # in `enzemble/examples`
ENSEMBLE_DRAWS = 512  # enough for the shares, and quicker than the default


class Chapter(NamedTuple):
    """A part of the demo. With both `commands`, the fit is the ensemble of the regulation analysis."""

    story: str
    commands: tuple[str, ...]


CHAPTERS = {
    "methionine": Chapter("A kinetic ensemble, fitted to steady states.", ("fit",)),
    "unbranched": Chapter("Rates and regulation from a time course, with no kinetic model.", ("regulation",)),
    "leucine": Chapter("The same at three feeds, with two enzymes.", ("regulation",)),
    "feedback-missing": Chapter(
        "Both methods joined. The model lacks an inhibitor, and the check says where.", ("fit", "regulation")
    ),
    "feedback": Chapter(
        "With the inhibitor the laws agree with the data, and say which metabolite regulates.",
        ("fit", "regulation"),
    ),
}


@command
def example(
    name: Annotated[
        str,
        Option(
            "methionine or assay (for fit); strains (for convert, then fit); unbranched or leucine (for regulation); "
            "feedback (for both).",
            choice(*EXAMPLES),
            metavar="NAME",
        ),
    ],
    folder: Annotated[PathLike, Option("Where to write the files.", metavar="DIR")],
) -> list[Path]:
    """Write an example's files, as a start for your own."""
    from enzemble.runs.output import write_new_files

    return write_new_files(folder, _files(name))


@command
def demo(
    folder: Annotated[PathLike, Option("Where to save.", metavar="DIR", flags=OUTPUT)] = "enzemble-demo",
    *,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    progress: shared.Progress = silent,
) -> "dict[str, Run]":
    """Run both methods on the bundled examples, alone and joined, with reports.

    Returns:
        Each example's run. `<folder>/<name>` gets its inputs, `<folder>/<name>/run` the results and, where those
        need an ensemble, `<folder>/<name>/fit` that.
    """
    from enzemble.report.run import check_folder
    from enzemble.runs.output import write_new_files

    for name, (_, commands) in CHAPTERS.items():
        for kind, place in zip(commands[::-1], ("run", "fit"), strict=False):
            check_folder(Path(folder, name, place), kind)
    for name in CHAPTERS:
        write_new_files(Path(folder, name), _files(name) if name in EXAMPLES else _without_feedback())
    runs = {}
    for name, (_, commands) in CHAPTERS.items():
        home = Path(folder, name)
        inputs = home / "model.toml", home / "data.csv"
        options: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress}
        if len(commands) > 1:
            options["ensemble"] = enzemble.fit(*inputs, draws=ENSEMBLE_DRAWS, **options).save(home / "fit")
        runs[name] = getattr(enzemble, commands[-1])(*inputs, **options)
        runs[name].save(home / "run")
    return runs


def _files(name: str) -> dict[str, bytes]:
    bundled = sorted((files("enzemble.examples") / name).iterdir(), key=lambda file: file.name)
    return {file.name: file.read_bytes() for file in bundled if file.is_file()}


def _without_feedback() -> dict[str, bytes]:
    contents = _files("feedback")
    text = contents["model.toml"].replace(b"inhibitors =", b"# Left out: inhibitors =")
    return contents | {"model.toml": text.replace(b"Feedback inhibition", b"Feedback inhibition left out")}
