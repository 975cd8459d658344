"""The bundled examples."""

from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import enzemble
from enzemble.api.options import choice_problems, draw_problems
from enzemble.errors import refuse
from enzemble.report.run import Run, check_folder
from enzemble.runs.output import PathLike, write_new_files
from enzemble.runs.results import Progress, silent

EXAMPLES = (
    "methionine",
    "unbranched",
    "leucine",
    "feedback",
)  # each has its files in `enzemble/examples/<name>`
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


def example(name: str, folder: PathLike) -> list[Path]:
    """Write an example's files to `folder`, as a start for your own, and give their paths."""
    refuse(choice_problems("example", name, EXAMPLES))
    return write_new_files(folder, _files(name))


def demo(
    folder: PathLike = "enzemble-demo",
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
) -> dict[str, Run]:
    """Analyse every example. `<folder>/<name>` gets its inputs, and `<folder>/<name>/run` the results.

    Where those need an ensemble, it is in `<folder>/<name>/fit`.
    """
    refuse(draw_problems(None, seed, threads))
    for name, (_, commands) in CHAPTERS.items():
        for command, place in zip(commands[::-1], ("run", "fit"), strict=False):
            check_folder(Path(folder, name, place), command)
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
