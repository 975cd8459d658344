"""Questions about a model's structure."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike as OsPath
from pathlib import Path

from enzemble.api.options import draw_problems, listed, positive_number_problems, whole_number_problems
from enzemble.api.running import Running, Scheduler
from enzemble.errors import InputError, InputProblem, refuse
from enzemble.formats.candidates import crossed, read_candidates
from enzemble.formats.sources import DataSource, ModelSource, load_everything, load_inputs, load_table
from enzemble.formats.table import Table
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.report.run import Run
from enzemble.runs.output import PathLike
from enzemble.runs.results import Progress, silent

MOST_MODELS = 200
FEWEST_DRAWS = 50  # the screening averages over some of them


def compare(
    models: ModelSource | Sequence[ModelSource] | Mapping[str, ModelSource],
    data: DataSource | None = None,
    *,
    error: float | None = None,
    draws: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    discrepancy: bool = True,
    patterns: PathLike | None = None,
    scheduler: Scheduler = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    max_time: float | str | None = None,
    progress: Progress = silent,
) -> Run:
    """The evidence and probability of each structure, in the table `models`, and the ensemble of the best.

    `models` is a list, or a dict by name. A workbook gives a structure for each `kinetics` sheet, and carries
    its own `data`. Fits are repeated until each log evidence has a standard error under `error`; by
    default under 0.2, unless they are slow.
    """
    running = Running(progress, threads, scheduler, checkpoint, resume, max_time)
    refuse([*draw_problems(draws or 0, seed, threads), *running.problems()])
    if error is not None:
        refuse(positive_number_problems("error", error))
    rivals = _rivals(models, data, patterns)
    from enzemble.analysis.structure.compare import compare
    from enzemble.analysis.structure.evidence import Sampler

    return running.run(
        lambda workers: compare(rivals, Sampler(draws, seed, workers, discrepancy, progress), error),
        models=[model for model, _ in rivals.values()],
        data=[measured for _, measured in rivals.values()],
        error=error,
        draws=draws,
        seed=seed,
        discrepancy=discrepancy,
    )


def discover(
    model: ModelSource,
    data: DataSource | None = None,
    *,
    candidates: Table | None = None,
    reactions: Iterable[str] = (),
    metabolites: Iterable[str] = (),
    most: int = 10,
    confirm: int = 5,
    draws: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    discrepancy: bool = True,
    patterns: PathLike | None = None,
    scheduler: Scheduler = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    max_time: float | str | None = None,
    progress: Progress = silent,
) -> Run:
    """Effectors that the model lacks, in the table `interactions`, and the improved model's ensemble.

    The search is over every enzyme and every metabolite that varies, or the given `reactions` and
    `metabolites`, or a table of `candidates`. Each round fits up to `confirm` of them and accepts one, up to
    `most` in all.
    """
    counts = [
        *whole_number_problems("most", most, 1, 100),
        *whole_number_problems("confirm", confirm, 0, 1000),
    ]
    running = Running(progress, threads, scheduler, checkpoint, resume, max_time)
    refuse([*draw_problems(draws or 0, seed, threads, FEWEST_DRAWS), *counts, *running.problems()])
    reactions, metabolites = listed(reactions), listed(metabolites)
    if candidates is not None and (reactions or metabolites):
        raise InputError.at("candidates", "reactions or metabolites are given too", "Give one or the other")
    pathway, measured = load_inputs(model, data, patterns)
    measured = _required(measured, pathway)
    wishes = (
        crossed(pathway, reactions, metabolites)
        if candidates is None
        else read_candidates(candidates, pathway)
    )
    from enzemble.analysis.structure.discover import discover
    from enzemble.analysis.structure.evidence import Sampler

    search = partial(discover, pathway, measured, wishes, most=most, confirm=confirm)
    return running.run(
        lambda workers: search(Sampler(draws, seed, workers, discrepancy, progress)),
        model=pathway,
        data=measured,
        candidates=[wish._replace(place="") for wish in wishes],
        most=most,
        confirm=confirm,
        draws=draws,
        seed=seed,
        discrepancy=discrepancy,
    )


def _required(data: Measurements | None, model: Model) -> Measurements:
    if data is None:
        raise InputError.at(model.source, "there are no data to weigh it by", "Give a table of measurements")
    return data


def _rivals(
    models: object, data: DataSource | None, patterns: PathLike | None
) -> dict[str, tuple[Model, Measurements]]:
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


def _names(given: object, source: object, model: Model) -> list[str]:
    """What a structure may be called, shortest first."""
    if given is not None:
        return [str(given)]
    return [Path(source).stem, str(source)] if isinstance(source, str | OsPath) else [model.name]
