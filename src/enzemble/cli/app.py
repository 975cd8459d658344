"""The `enzemble` command: its subcommands, and how it ends."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

import enzemble
from enzemble.api.notices import Notice, Unconverged, Unfinished
from enzemble.cli import presenters
from enzemble.cli.commands import command_for
from enzemble.cli.terminal import complain
from enzemble.errors import InputError

# In the order of the help: each public function, and what its command does with the result.
COMMANDS: dict[str, Callable[..., None]] = {
    "demo": presenters.show_demo,
    "example": presenters.list_files,
    "check": presenters.show_check,
    "sample": presenters.save_run,
    "fit": presenters.save_run,
    "update": presenters.save_run,
    "predict": presenters.save_table,
    "control": presenters.save_table,
    "constants": presenters.save_table,
    "validate": presenters.show_run,
    "compare": presenters.save_run,
    "discover": presenters.save_run,
    "design": presenters.save_table,
    "optimize": presenters.save_table,
    "regulation": presenters.save_run,
    "convert": presenters.show_conversion,
    "export": presenters.count_models,
}
MAX_PROBLEMS = 200

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for name, presenter in COMMANDS.items():
    app.command(name)(command_for(name, presenter))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"enzemble {enzemble.__version__}")
        raise typer.Exit


@app.callback(help=enzemble.__doc__, context_settings={"help_option_names": ["-h", "--help"]})
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _show_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    complain(f"{'Notice' if category is Notice else 'Caution'}: {message}")


def run(arguments: list[str] | None = None) -> int:
    """Carry out a command and give its exit status: 0 done, 2 bad input, 1 anything else."""
    try:
        with warnings.catch_warnings():
            for doubt in (Unconverged, Unfinished):  # whatever PYTHONWARNINGS says
                warnings.simplefilter("default", doubt)
            warnings.showwarning = _show_warning
            app(arguments, prog_name="enzemble")
    except SystemExit as end:
        if end.code == 130:  # Typer's answer to Ctrl-C
            complain("Interrupted.")
        return end.code if end.code in (0, 2) else 1
    except InputError as error:
        for problem in error.problems[:MAX_PROBLEMS]:
            complain(f"Error: {problem}")
        if len(error.problems) > MAX_PROBLEMS:
            complain(f"There are {len(error.problems) - MAX_PROBLEMS:,} more problems.")
        return 2
    except OSError as error:
        complain(f"Error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
    except MemoryError:
        complain("Error: out of memory. Ask for fewer draws.")
    except Exception as error:
        if os.environ.get("ENZEMBLE_DEBUG"):
            raise
        if "no locator available" in str(error):  # Numba, when neither the install nor home can be written
            complain(
                "Error: there is nowhere to keep compiled code. Set NUMBA_CACHE_DIR to a writable folder."
            )
        else:
            complain(f"Internal error: {error!r}. Please report it; ENZEMBLE_DEBUG=1 shows the traceback.")
    return 1


def main() -> None:
    # Sweeping the objects of pandas and Numba, while they load and again at exit, costs 0.2 s.
    gc.set_threshold(1_000_000, 1, 1)
    logging.getLogger("distributed.client").disabled = True  # it prints tracebacks of what we report in words
    status = run()
    gc.freeze()
    sys.exit(status)
