"""What each sort of command does with its function's result: check the output path first, then save and print."""

import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit

from enzemble.api.checks import listed
from enzemble.api.declaration import Option
from enzemble.api.examples import CHAPTERS
from enzemble.api.notices import Notice
from enzemble.api.options import OUTPUT
from enzemble.cli.commands import Call
from enzemble.cli.terminal import complain, notify, say
from enzemble.errors import InputError
from enzemble.report.markup import counted

if TYPE_CHECKING:
    from enzemble.report.run import Run

INTERRUPTED = 130  # as Typer answers Ctrl-C
Folder = Annotated[str, Option("The folder to save the run in.", metavar="RUN", flags=OUTPUT)]
OptionalFolder = Annotated[str | None, Option("Save the tables and a report.", metavar="DIR", flags=OUTPUT)]
TableFile = Annotated[
    str | None, Option("Where to save the table; else it is printed.", metavar="FILE.csv", flags=OUTPUT)
]


def save_run(call: Call, output: Folder) -> None:
    from enzemble.runs.folder import CHECKPOINT

    if not call.takes("checkpoint"):
        return show_run(call, output)
    can_resume = True
    try:
        return _show(_saved(call, output, checkpoint=output), output)
    except InputError:
        can_resume = False
        raise
    finally:
        if can_resume and any(Path(output, CHECKPOINT).glob("*.npz")):
            complain("To go on from the checkpoint, give the same command with --resume.")


def show_run(call: Call, output: OptionalFolder = None) -> None:
    _show(_saved(call, output), output)


def show_check(call: Call, output: OptionalFolder = None) -> None:
    from enzemble.report.page import findings
    from enzemble.report.reading import reading_text

    run = _saved(call, output)
    if run.data:
        say(reading_text(run.model, run.data))
    _show(run, output)
    has_cautions = any(finding.warning for finding in findings(run))
    say(f"{run.model.name}: {'can be used, but see the cautions' if has_cautions else 'no problems found'}.")


def show_demo(call: Call) -> None:
    for name, run in call().items():
        say(f"\n{run.model.name} (enzemble {run.kind})\n{CHAPTERS[name].story}")
        _show(run, Path(call.arguments["folder"], name, "run"))


def list_files(call: Call) -> None:
    for path in call():
        say(str(path))


def show_conversion(call: Call) -> None:
    converted = call()
    model = converted.model
    notify(converted.notices)
    sizes = counted(len(model.reactions), "reaction"), counted(len(model.balanced), "balanced metabolite")
    say(f"{model.name}: {' and '.join(sizes)}.")
    for path in converted.files:
        say(str(path))


def count_models(call: Call) -> None:
    say(f"Saved {counted(len(call()), 'model')} in {call.arguments['sbml']}.")


def save_table(call: Call, output: TableFile = None) -> None:
    """Without a file, the table is alone on standard output."""
    from enzemble.runs.output import TABLE_SUFFIXES, check_file_path, csv_bytes, with_caution, write_table

    if output:
        words = [word for value in call.arguments.values() for word in listed(value) if isinstance(word, str)]
        check_file_path(output, TABLE_SUFFIXES, inputs=words)
    with warnings.catch_warnings(action="ignore", category=Notice):
        answer = call()
    facts, tell = answer.attrs, say if output else complain
    notify(facts.get("notices", ()))
    rows = with_caution(answer, facts["cautions"])
    if output:
        write_table(rows, output)
        say(f"Saved {len(rows):,} rows in {output}.")
    else:
        sys.stdout.buffer.write(csv_bytes(rows))
    for finding in facts.get("findings", ()):
        tell(f"- {finding}")
    if report := call.arguments.get("report"):
        tell(f"Open {report} for the report.")
    _exit_if_interrupted(facts)


def _saved(call: Call, folder: str | None, **more: Any) -> "Run":
    from enzemble.report.run import check_folder, result_path

    if folder is None:
        return call(**more)
    ensemble = call.arguments.get("ensemble")
    if ensemble and result_path(ensemble).resolve() == result_path(folder).resolve():
        raise InputError.at(folder, "holds the ensemble, which would be overwritten", "Choose another folder")
    check_folder(folder, "fit" if call.name == "update" else call.name)
    run = call(**more)
    run.save(folder)
    return run


def _show(run: "Run", folder: str | Path | None) -> None:
    notify(run.notices)
    for finding in run.findings:
        say(f"- {finding}")
    if folder is not None:
        say(f"Saved in {Path(folder)}. Open {Path(folder, 'report.html')} for the report.")
    _exit_if_interrupted(run.diagnostics)
    if run.unfinished or run.diagnostics.get("interrupted"):
        complain("Stopped before the end. Every table says so, in its column `caution`.")
        raise Exit(1)


def _exit_if_interrupted(facts: Mapping[str, Any]) -> None:
    if facts.get("interrupted") and not facts.get("out_of_time"):
        raise Exit(INTERRUPTED)
