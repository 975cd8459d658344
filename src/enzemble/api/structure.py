"""Questions about a model's structure."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike as OsPath
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from enzemble.api import options as shared
from enzemble.api.checks import listed, names, positive, whole
from enzemble.api.declaration import Option, command
from enzemble.api.options import MAX_DRAWS, PathLike, silent, tables_option
from enzemble.api.spelling import items
from enzemble.errors import InputError, InputProblem, refuse

if TYPE_CHECKING:
    from enzemble.formats.sheets import Tables
    from enzemble.formats.sources import DataSource, ModelSource
    from enzemble.model.measurements import Measurements
    from enzemble.model.model import Model
    from enzemble.report.run import Run

MOST_MODELS = 200
FEWEST_DRAWS = 50  # the screening averages over some of them


@command
def compare(
    models: Annotated[
        "ModelSource | Sequence[ModelSource] | Mapping[str, ModelSource]",
        Option(
            "Model files, or GRASP workbooks with a structure for each kinetics sheet.",
            metavar="MODEL",
            many=True,
        ),
    ],
    data: Annotated[
        "DataSource | None",
        tables_option("One or more tables of measurements. A workbook carries its own.", flags=("--data",)),
    ] = None,
    *,
    error: Annotated[
        float | None,
        Option("Repeat each fit until its log evidence has this standard error.", positive, "0.2, if quick"),
    ] = None,
    draws: shared.Draws = 1000,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    discrepancy: shared.Discrepancy = True,
    adaptation: shared.Adaptation = True,
    patterns: shared.Patterns = None,
    scheduler: shared.Scheduler = None,
    checkpoint: shared.Checkpoint = None,
    resume: shared.Resume = False,
    max_time: shared.MaxTime = None,
    progress: shared.Progress = silent,
) -> "Run":
    """Weigh rival structures by their evidence.

    Returns:
        The ensemble of the best, with each structure's evidence and probability in the table `models`. They are
        named after their files or, where `models` is a dict, by its keys.
    """
    from enzemble.api.running import Running

    running = Running(progress, threads, scheduler, checkpoint, resume, max_time)
    compared = _compared(models, data, patterns)
    from enzemble.analysis.structure.compare import compare
    from enzemble.analysis.structure.evidence import Sampler

    return running.run(
        lambda workers: compare(
            compared, Sampler(draws, seed, workers, discrepancy, progress, adaptation), error
        ),
        models=[model for model, _ in compared.values()],
        data=[measured for _, measured in compared.values()],
        error=error,
        draws=draws,
        seed=seed,
        discrepancy=discrepancy,
        adaptation=adaptation,
    )


@command
def discover(
    model: shared.ModelInput,
    data: shared.Data = None,
    *,
    candidates: Annotated[
        "Tables | None",
        tables_option("Search only what one or more tables list: reaction, metabolite, effect."),
    ] = None,
    reactions: Annotated[
        Iterable[str], Option("Search only these.", names, "all", metavar="A,B,...", parse=items)
    ] = (),
    metabolites: Annotated[
        Iterable[str], Option("Try only these.", names, "all that vary", metavar="A,B,...", parse=items)
    ] = (),
    most: Annotated[
        int, Option("How many interactions may be accepted, one in a round.", whole(1, 100))
    ] = 10,
    confirm: Annotated[
        int, Option("How many candidates a round may fit; 0 only screens.", whole(0, 1000))
    ] = 5,
    draws: Annotated[int, Option("How many draws to make.", whole(FEWEST_DRAWS, MAX_DRAWS))] = 1000,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    discrepancy: shared.Discrepancy = True,
    adaptation: shared.Adaptation = False,
    patterns: shared.Patterns = None,
    scheduler: shared.Scheduler = None,
    checkpoint: shared.Checkpoint = None,
    resume: shared.Resume = False,
    max_time: shared.MaxTime = None,
    progress: shared.Progress = silent,
) -> "Run":
    """Search for allosteric activators and inhibitors that the model lacks.

    Adaptation can imitate an effector, so by default the enzymes stay as they were set. Allow it for strains whose
    enzymes may have changed unmeasured.

    Returns:
        The improved model's ensemble, with what was tried and accepted in the table `interactions`.
    """
    from enzemble.api.running import Running
    from enzemble.formats.candidates import crossed, read_candidates
    from enzemble.formats.sources import load_inputs

    running = Running(progress, threads, scheduler, checkpoint, resume, max_time)
    if candidates is not None and (reactions or metabolites):
        raise InputError.at("candidates", "reactions or metabolites are given too", "Give one or the other")
    pathway, measured = load_inputs(model, data, patterns)
    measured = _required(measured, pathway)
    selections = (
        crossed(pathway, list(reactions), list(metabolites))
        if candidates is None
        else read_candidates(candidates, pathway)
    )
    from enzemble.analysis.structure.discover import discover
    from enzemble.analysis.structure.evidence import Sampler

    search = partial(discover, pathway, measured, selections, most=most, confirm=confirm)
    return running.run(
        lambda workers: search(Sampler(draws, seed, workers, discrepancy, progress, adaptation)),
        model=pathway,
        data=measured,
        candidates=[selection._replace(place="") for selection in selections],
        most=most,
        confirm=confirm,
        draws=draws,
        seed=seed,
        discrepancy=discrepancy,
        adaptation=adaptation,
    )


def _required(data: "Measurements | None", model: "Model") -> "Measurements":
    if data is None:
        raise InputError.at(model.source, "there are no data to weigh it by", "Give a table of measurements")
    return data


def _compared(
    models: object, data: "DataSource | None", patterns: PathLike | None
) -> "dict[str, tuple[Model, Measurements]]":
    from enzemble.formats.sources import load_everything, load_table

    is_named = isinstance(models, Mapping) and "reactions" not in models
    sources = [models] if isinstance(models, Mapping) else listed(models)
    given = list(models.items()) if isinstance(models, Mapping) and is_named else [(None, s) for s in sources]
    if len(given) > MOST_MODELS:
        raise InputError.at("models", f"there are {len(given):,}", f"Give at most {MOST_MODELS}")
    found, problems = [], list[InputProblem]()
    for name, source in given:
        try:
            structures, own = load_everything(source, patterns)
            for number, model in enumerate(structures, 1):
                measured = _required(own, model) if data is None else load_table(data, model)
                sheet = f" kinetics{number}" * (len(structures) > 1)
                found.append(([f"{word}{sheet}" for word in _names(name, source, model)], model, measured))
        except InputError as error:
            problems += error.problems
    refuse(problems)
    if len(found) < 2:
        remedy = "Give two or more models, or a workbook with several kinetics sheets"
        raise InputError.at("models", "there is nothing to compare", remedy)
    uses = Counter(word for words, *_ in found for word in set(words))
    return {
        next((word for word in words if uses[word] == 1), f"{words[0]} ({number})"): (model, measured)
        for number, (words, model, measured) in enumerate(found, 1)
    }


def _names(given: object, source: object, model: "Model") -> list[str]:
    """What a structure may be called, shortest first."""
    if given is not None:
        return [str(given)]
    return [Path(source).stem, str(source)] if isinstance(source, str | OsPath) else [model.name]
