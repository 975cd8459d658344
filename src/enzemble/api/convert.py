"""Bringing in a model that another tool wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from enzemble.api.models import IONIC_STRENGTH, PH, PMG, gibbs_problems, with_constants, with_gibbs
from enzemble.api.options import positive_number_problems
from enzemble.errors import InputProblem, refuse
from enzemble.formats.conversion import convert_native
from enzemble.formats.foreign.conversion import Choices, convert_foreign
from enzemble.formats.model_file import model_from_text
from enzemble.formats.sheets import SPREADSHEETS
from enzemble.formats.table import Table
from enzemble.model.model import Model
from enzemble.runs.output import PathLike, check_writable, csv_bytes, write_new_files


@dataclass(frozen=True)
class Converted:
    """The model, the files written (none without a folder), and what was assumed on the way."""

    model: Model
    files: tuple[Path, ...]
    notices: tuple[str, ...]


def convert(
    source: PathLike,
    folder: PathLike | None = None,
    *,
    reactions: Sequence[str] = (),
    subsystems: Sequence[str] = (),
    fluxes: Table | None = None,
    objective: str | None = None,
    flux_scale: float = 1.0,
    constant: Sequence[str] = (),
    balanced: Sequence[str] = (),
    gibbs: Table | None = None,
    covariance: Table | None = None,
    ph: float = PH,
    ionic_strength: float = IONIC_STRENGTH,
    pmg: float = PMG,
    constants: Table | None = None,
    patterns: PathLike | None = None,
) -> Converted:
    """A model file and table in `folder`, from a GRASP workbook, SBML, or a COBRA model in JSON or YAML.

    `reactions` and `subsystems` choose a part of the network; `constant` and `balanced` name metabolites to
    hold or to balance at its boundary. `fluxes` is a table, "steady-state", "pfba" (which maximises
    `objective`) or "none", and is multiplied by `flux_scale`. For the rest see `with_gibbs` and
    `with_constants`, which also apply to a model file as the source.
    """
    path, is_native = Path(source), Path(source).suffix.lower() in (*SPREADSHEETS, ".toml")
    choices = Choices(
        _names(reactions),
        _names(subsystems),
        fluxes,
        objective,
        flux_scale,
        _names(constant),
        _names(balanced),
    )
    refuse(
        [
            *_problems(choices, is_native, patterns),
            *gibbs_problems(gibbs, covariance, ph, ionic_strength, pmg),
        ]
    )
    if folder is not None:
        check_writable(Path(folder), folder)

    def amend(model: Model) -> Model:
        if gibbs is not None:
            model = with_gibbs(
                model, gibbs, covariance=covariance, ph=ph, ionic_strength=ionic_strength, pmg=pmg
            )
        return model if constants is None else with_constants(model, constants)

    result = convert_native(path, patterns, amend) if is_native else convert_foreign(path, choices, amend)
    model = model_from_text(result.models["model.toml"], str(Path(folder or "", "model.toml")))
    contents = {name: text.encode() for name, text in result.models.items()}
    contents |= {name: csv_bytes(rows) for name, rows in result.tables.items()}
    return Converted(
        model, tuple(() if folder is None else write_new_files(folder, contents)), result.notices
    )


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def _problems(choices: Choices, is_native: bool, patterns: PathLike | None) -> Iterator[InputProblem]:
    yield from positive_number_problems("flux_scale", choices.flux_scale)
    if patterns is not None and not is_native:
        yield InputProblem("patterns", "applies only to GRASP workbooks", "Leave it out")
    if choices.objective and isinstance(choices.fluxes, str) and choices.fluxes in ("steady-state", "none"):
        yield InputProblem(
            "objective", f"has no effect on the fluxes {choices.fluxes!r}", "Leave one of them out"
        )
    for field in fields(choices) if is_native else ():
        value = getattr(choices, field.name)
        if value is not None and (field.default is None or value != field.default):
            yield InputProblem(
                field.name, "applies only to SBML and COBRA models", "Edit the converted model file instead"
            )
