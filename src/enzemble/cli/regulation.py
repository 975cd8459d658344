"""The command `regulation`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import enzemble
from enzemble.cli.options import (
    Draws,
    ModelPath,
    OptionalDataPath,
    OutputFolder,
    Seed,
    Threads,
    items,
    numbers,
)
from enzemble.cli.terminal import save_run
from enzemble.errors import InputError

SMOOTHING = "Smoothing"


def regulation(
    model: ModelPath,
    data: OptionalDataPath = None,
    *,
    output: OutputFolder,
    ensemble: Annotated[
        Path | None,
        Option(metavar="RUN", help="A run of fit: says which metabolite regulates, and is checked."),
    ] = None,
    times: Annotated[
        str | None, Option(metavar="0,0.5,2", help="When to report.", show_default="a fine grid")
    ] = None,
    form: Annotated[str, Option(metavar="log|linear|instantaneous", help="How changes are taken.")] = "log",
    net: Annotated[
        list[str] | None, Option(metavar="'v1 - v4'", help="A net rate of your own; may be repeated.")
    ] = None,
    reference: Annotated[
        str | None,
        Option(metavar="CONDITION", help="The steady state to compare with.", show_default="reference"),
    ] = None,
    density_at: Annotated[
        float | None, Option(metavar="TIME", help="Also give each coefficient's density at this time.")
    ] = None,
    error: Annotated[
        float, Option(help="The relative error of steady values without sd or replicates.")
    ] = 0.1,
    method: Annotated[
        str,
        Option(
            metavar="auto|single|multi",
            help="auto needs no tuning; the others are He & Stumpf's.",
            rich_help_panel=SMOOTHING,
        ),
    ] = "auto",
    group: Annotated[
        list[str] | None,
        Option(metavar="x1,x2,e", help="Series to fit together; may be repeated.", rich_help_panel=SMOOTHING),
    ] = None,
    tie: Annotated[
        list[str] | None,
        Option(metavar="length|noise|amplitude|lag", help="What a group shares.", rich_help_panel=SMOOTHING),
    ] = None,
    bound: Annotated[
        list[str] | None,
        Option(
            metavar="x1.length=2,10",
            help="A hyperparameter's range, for one series or all.",
            rich_help_panel=SMOOTHING,
        ),
    ] = None,
    draws: Draws = 1000,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Infer rates from time courses or steady states, and how much of their change enzymes explain."""
    ranges = (text.rpartition("=") for text in bound or ())
    if (
        ensemble is not None
        and output.resolve() == (ensemble.parent if ensemble.is_file() else ensemble).resolve()
    ):
        raise InputError.at(
            str(output), "holds the ensemble, which would be overwritten", "Choose another folder"
        )
    save_run(
        "regulation",
        output,
        enzemble.regulation,
        model,
        data,
        ensemble=ensemble,
        times=None if times is None else numbers("--times", times, "0,0.5,2"),
        form=form,
        net=net or (),
        reference=reference,
        density_at=density_at,
        error=error,
        method=method,
        groups=[items(text) for text in group or ()],
        tie=[name for text in tie or () for name in items(text)],
        bounds={name.strip(): numbers("--bound", ends, "x1.length=2,10") for name, _, ends in ranges},
        draws=draws,
        seed=seed,
        threads=threads,
    )
