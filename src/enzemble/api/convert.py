"""Bringing in a model that another tool wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from enzemble.api import options as shared
from enzemble.api.checks import names, positive
from enzemble.api.declaration import Option, command
from enzemble.api.options import IONIC_STRENGTH, OUTPUT, PH, PMG, PathLike, tables_option
from enzemble.errors import InputProblem, refuse

if TYPE_CHECKING:
    from enzemble.formats.foreign.conversion import Choices
    from enzemble.formats.foreign.dynamics import Dynamics
    from enzemble.formats.foreign.sbml.description import Description
    from enzemble.formats.sheets import Table, Tables
    from enzemble.model.model import Model

FLUXES, ENERGIES = "Its reference fluxes", "Energies and constants"
_part = partial(Option, check=names, metavar="A,B", many=True, panel="Part of an SBML or COBRA model")


@dataclass(frozen=True)
class Converted:
    """The model, the files written (none without a folder), and what was assumed on the way."""

    model: "Model"
    files: tuple[Path, ...]
    notices: tuple[str, ...]


@command
def convert(
    source: Annotated[
        PathLike, Option("A GRASP workbook, SBML, COBRA JSON or YAML, or a model file.", metavar="SOURCE")
    ],
    folder: Annotated[
        PathLike | None, Option("Where to write the files.", metavar="DIR", flags=OUTPUT, required=True)
    ] = None,
    *,
    keep_laws: Annotated[
        bool, Option("Keep the rate laws and parameters of an SBML model or a PEtab problem.")
    ] = False,
    reactions: Annotated[Sequence[str], _part("Reactions to keep.", default="all")] = (),
    subsystems: Annotated[
        Sequence[str], _part("Subsystems to keep.", metavar="NAME", flags=("--subsystem",))
    ] = (),
    fluxes: Annotated[
        "Tables | None",
        tables_option(
            "Tables, or steady-state, pfba or none.", default="what the source allows", panel=FLUXES
        ),
    ] = None,
    objective: Annotated[
        str | None, Option("The flux that pfba maximises.", metavar="REACTION", panel=FLUXES)
    ] = None,
    flux_scale: Annotated[
        float,
        Option("Multiplies the fluxes: gDW/L for mmol/gDW/h.", positive, metavar="FACTOR", panel=FLUXES),
    ] = 1.0,
    constant: Annotated[Sequence[str], _part("Metabolites to hold constant.")] = (),
    balanced: Annotated[Sequence[str], _part("Metabolites at the boundary to balance after all.")] = (),
    gibbs: Annotated[
        "Tables | None",
        tables_option("Tables of Gibbs energies, equilibrator or none.", panel=ENERGIES),
    ] = None,
    covariance: Annotated[
        "Table | None", Option("The covariance of those energies.", metavar="TABLE", panel=ENERGIES)
    ] = None,
    ph: Annotated[float, Option("The pH, for eQuilibrator.", panel=ENERGIES)] = PH,
    ionic_strength: Annotated[float, Option("In M, for eQuilibrator.", panel=ENERGIES)] = IONIC_STRENGTH,
    pmg: Annotated[float, Option("The pMg, for eQuilibrator.", panel=ENERGIES)] = PMG,
    constants: Annotated[
        "Tables | None", tables_option("Tables of measured kinetic constants.", panel=ENERGIES)
    ] = None,
    patterns: shared.Patterns = None,
    units: Annotated[
        str | None,
        Option("For an SBML model that lacks its own.", metavar="uM,s", default="mM,h", panel=FLUXES),
    ] = None,
) -> Converted:
    """Write a model file and table from a GRASP or K-FIT workbook, SBML or a COBRA model.

    Energies and constants can be added to a model file too.
    """
    from enzemble.api.models import gibbs_problems, with_constants, with_gibbs
    from enzemble.formats.conversion import convert_native
    from enzemble.formats.foreign.conversion import Choices, convert_foreign
    from enzemble.formats.foreign.fluxes import NONE, keyword
    from enzemble.formats.foreign.kfit import is_kfit
    from enzemble.formats.model_file import model_from_text
    from enzemble.formats.sheets import SPREADSHEETS
    from enzemble.runs.output import check_writable, csv_bytes, write_new_files

    path, is_native = Path(source), keep_laws or Path(source).suffix.lower() in (*SPREADSHEETS, ".toml")
    is_native = is_native and not is_kfit(path)
    choices = Choices(
        tuple(reactions),
        tuple(subsystems),
        fluxes,
        objective,
        flux_scale,
        tuple(constant),
        tuple(balanced),
        units,
    )
    refuse(
        [
            *_problems(choices, is_native, patterns),
            *_law_problems(path) * keep_laws,
            *gibbs_problems(gibbs, covariance, ph, ionic_strength, pmg),
        ]
    )
    if folder is not None:
        check_writable(Path(folder), folder)

    def amend(model: "Model") -> "Model":
        if gibbs is not None and keyword(gibbs) != NONE:
            model = with_gibbs(
                model, gibbs, covariance=covariance, ph=ph, ionic_strength=ionic_strength, pmg=pmg
            )
        return model if constants is None else with_constants(model, constants)

    result = (
        convert_native(path, patterns, amend)
        if is_native
        else convert_foreign(path, choices, amend, _settled, gibbs, (ph, ionic_strength, pmg))
    )
    model = model_from_text(result.models["model.toml"], str(Path(folder or "", "model.toml")))
    contents = {name: text.encode() for name, text in result.models.items()}
    contents |= {name: csv_bytes(rows) for name, rows in result.tables.items()}
    return Converted(
        model, tuple(() if folder is None else write_new_files(folder, contents)), result.notices
    )


def _settled(description: "Description") -> "Dynamics":
    from enzemble.analysis.settling import settled  # the engine, which most sources do not need

    return settled(description)


def _problems(choices: "Choices", is_native: bool, patterns: PathLike | None) -> Iterator[InputProblem]:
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
                field.name,
                "applies only to SBML and COBRA models whose laws are not kept",
                "Edit the converted model file instead",
            )


def _law_problems(path: Path) -> list[InputProblem]:
    from enzemble.formats.sources import PETAB, SBML, suffix_of

    problem = InputProblem("keep_laws", "applies only to SBML and PEtab", "Leave it out")
    return [] if suffix_of(path) in (*SBML, *PETAB) else [problem]
