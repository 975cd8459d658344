"""Making, changing and saving models in Python. A model is immutable, so each function gives a new one."""

from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any

from enzemble.api.options import IONIC_STRENGTH, PH, PMG
from enzemble.errors import InputError, InputProblem, refuse, shown
from enzemble.formats import constants_table
from enzemble.formats.editing import built, changed
from enzemble.formats.equilibrator import with_equilibrator
from enzemble.formats.gibbs_table import with_gibbs_table
from enzemble.formats.model_writer import model_text
from enzemble.formats.sheets import Table, Tables, files_of
from enzemble.formats.sources import ModelSource, load_inputs
from enzemble.formats.table import table_from_files
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.runs.output import PathLike, check_writable, staged, write_new_files

EQUILIBRATOR = "equilibrator"


def build_model(**keys: Any) -> Model:
    """A model from the keys of the model file. A bare value is an equation or a concentration.

    >>> build_model(reactions={"v1": "S -> A", "v2": {"equation": "A ->", "flux": 1}}, metabolites={"A": 0.2})

    Args:
        keys: The model file's keys, such as `reactions`, `metabolites` and `units`.
    """
    return built(keys)


def change_model(model: ModelSource, **changes: Any) -> Model:
    """A model with some keys changed, added or, where they are None, removed.

    >>> change_model(model, reactions={"vGNMT": {"inhibitors": ["MTHF"]}, "vBHMT": None})

    Args:
        model: A model file, a GRASP workbook, a `Model`, or the keys of a model file.
        changes: The model file's keys, with only what is to change.
    """
    return changed(load_inputs(model)[0], changes)


def read_table(
    data: Tables,
    model: ModelSource,
    *,
    kind: str | None = None,
    scale: str | None = None,
    reference: str = REFERENCE,
    units: str | None = None,
) -> Measurements:
    """One table or a list, as every analysis reads it: see `.rows` and `.notices`, or pass it on as the data.

    Args:
        data: A file, a DataFrame, or a list of them.
        model: A model file, a GRASP workbook, a `Model`, or the keys of a model file.
        kind: The kind of the rows that state none.
        scale: relative, log2 or log10, for the values that state none.
        reference: The name of the unperturbed condition.
        units: "model" states that the model's own numbers are in any unit that cannot be converted.
    """
    if units not in (None, "model"):
        raise InputError.at("units", f"{shown(units)} cannot be used", "Give 'model', or leave it out")
    given = {key: text for key, text in (("kind", kind), ("scale", scale), ("units", units)) if text}
    return table_from_files(files_of(data), load_inputs(model)[0], given, reference)


def with_constants(model: ModelSource, constants: Tables) -> Model:
    """A model with measured constants.

    Args:
        model: A model file, a GRASP workbook, a `Model`, or the keys of a model file.
        constants: A table of `reaction, constant, metabolite, value, sd`, or a list of them.
    """
    return constants_table.with_constants(load_inputs(model)[0], constants)


def with_gibbs(
    model: ModelSource,
    gibbs: Tables,
    *,
    covariance: Table | None = None,
    ph: float = PH,
    ionic_strength: float = IONIC_STRENGTH,
    pmg: float = PMG,
) -> Model:
    """A model with Gibbs energies.

    Args:
        model: A model file, a GRASP workbook, a `Model`, or the keys of a model file.
        gibbs: A table of `reaction, standard_gibbs, sd`, a list of them, or "equilibrator".
        covariance: A square table for the energies of a table, in (kJ/mol)².
        ph: For eQuilibrator.
        ionic_strength: For eQuilibrator, in M.
        pmg: For eQuilibrator.
    """
    is_table = not (isinstance(gibbs, str) and gibbs.lower() == EQUILIBRATOR)
    refuse(gibbs_problems(gibbs, covariance, ph, ionic_strength, pmg))
    pathway = load_inputs(model)[0]
    if is_table:
        return with_gibbs_table(pathway, gibbs, covariance)
    return with_equilibrator(pathway, ph, ionic_strength, pmg)


def gibbs_problems(
    gibbs: Tables | None, covariance: Table | None, ph: float, ionic_strength: float, pmg: float
) -> Iterator[InputProblem]:
    is_estimated = isinstance(gibbs, str) and gibbs.lower() == EQUILIBRATOR
    if covariance is not None and (is_estimated or gibbs is None):
        yield InputProblem("covariance", "belongs to a table of energies", "Give that table as gibbs")
    solution = {
        "ph": (ph, PH, 14),
        "ionic_strength": (ionic_strength, IONIC_STRENGTH, 2),
        "pmg": (pmg, PMG, 14),
    }
    for option, (value, default, most) in solution.items():
        if not (isinstance(value, Real) and 0 <= float(value) <= most):
            yield InputProblem(option, f"{shown(value)} cannot be used", f"Give a number from 0 to {most}")
        elif value != default and not is_estimated:
            yield InputProblem(
                option, "applies only to eQuilibrator", f"Give gibbs as {EQUILIBRATOR!r}, or leave it out"
            )


def write_model(model: ModelSource, path: PathLike, *, overwrite: bool = False) -> Path:
    """Save a model file, whole or not at all.

    Args:
        model: A model file, a GRASP workbook, a `Model`, or the keys of a model file.
        path: The file to write, which ends in .toml.
        overwrite: Whether to replace a file that is there.
    """
    path, content = Path(path), model_text(load_inputs(model)[0]).encode()
    if path.suffix.lower() != ".toml" or path.is_dir():
        raise InputError.at(str(path), "is not the name of a model file", "Give a file that ends in .toml")
    if not overwrite:
        return write_new_files(path.parent, {path.name: content})[0]
    check_writable(path.parent, path)
    with staged(path.parent, {path.name: content}) as staging:
        return (staging / path.name).replace(path)
