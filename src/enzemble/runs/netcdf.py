"""`result.nc`: a whole run in one netCDF file, in ArviZ's layout. `docs/runs.md` describes it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
import pandas as pd

from enzemble import __version__
from enzemble.errors import InputError, InputProblem
from enzemble.formats.model_file import model_from_mapping, parse_toml
from enzemble.formats.model_writer import model_text
from enzemble.model.measurements import Measurements
from enzemble.runs.migrations import migrated, migrated_model
from enzemble.runs.results import COORDINATES, Results, Variable
from enzemble.sampling.population import chain_order

FORMAT_VERSION = 4
_TABLES, _DATA = "tables", "measurements"
# Draws from short of temperature 1 are stored under ArviZ's prefix for warm-up, so nothing opens them as a posterior.
_WARM_UP, _POSTERIOR = "warmup_", ("posterior", COORDINATES)


def to_netcdf(results: Results, checksums: Mapping[str, str]) -> bytes:
    """The file's content. `checksums` identifies the files that are stored beside it.

    It is built in memory because HDF5 does not recover from a write that fails on a full disk.
    """
    model, data = results.model, results.data
    record = {
        "coords": results.coords,
        "notices": results.notices,
        "model": {"source": model.source, "places": model.places, "notices": model.notices},
        "data": data and {"source": data.source, "notices": data.notices},
    }
    content = BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs.update(
            inference_library="enzemble",
            inference_library_version=__version__,
            format_version=FORMAT_VERSION,
            kind=results.kind,
            model=model_text(model),
            settings=_json(results.settings),
            diagnostics=_json(results.diagnostics),
            files=_json(checksums),
            record=_json(record),
        )
        for name, variables in results.groups.items():
            stored = _WARM_UP + name if results.unfinished and name in _POSTERIOR else name
            _write_group(
                file.create_group(stored), variables, results.coords, results.diagnostics.get("chains", 1)
            )
        tables = file.create_group(_TABLES)
        for name, rows in results.tables.items():
            _write_table(tables, name, rows)
        if data:
            _write_table(file.create_group(_DATA), _DATA, data.rows)
    return content.getvalue()


def read_netcdf(path: Path) -> Results:
    with _opened(path) as file:
        if not 1 <= (version := int(file.attrs["format_version"])) <= FORMAT_VERSION:
            fault = f"has format {version}, but enzemble {__version__} reads up to format {FORMAT_VERSION}"
            remedy = f"Use enzemble {file.attrs['inference_library_version']}, which wrote it, or run again"
            raise InputError(InputProblem(str(path), fault, remedy))
        record = json.loads(file.attrs["record"])
        origin, data = record["model"], record["data"]
        model = model_from_mapping(
            migrated_model(parse_toml(file.attrs["model"], str(path)), version), str(path)
        )
        results = Results(
            kind=file.attrs["kind"],
            model=replace(model, **origin | {"notices": tuple(origin["notices"])}),
            data=data
            and Measurements(_read_table(file[_DATA][_DATA]), data["source"], tuple(data["notices"])),
            settings=json.loads(file.attrs["settings"]),
            tables={name: _read_table(rows) for name, rows in file[_TABLES].variables.items()},
            groups={
                name.removeprefix(_WARM_UP): _read_group(group)
                for name, group in file.groups.items()
                if name not in (_TABLES, _DATA)
            },
            coords=record["coords"],
            diagnostics=json.loads(file.attrs["diagnostics"]),
            notices=tuple(record["notices"]),
        )
        return migrated(results, version)


def read_checksums(path: Path) -> dict[str, str]:
    with _opened(path) as file:
        return dict(json.loads(file.attrs["files"]))


@contextmanager
def _opened(path: Path) -> Iterator[h5netcdf.File]:
    try:
        # Given a file object, HDF5 takes no lock, which network drives often refuse.
        with path.open("rb") as stream, h5netcdf.File(stream, "r") as file:
            yield file
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(
            InputProblem(str(path), f"cannot be read ({error.strerror})", "Check its owner")
        ) from None
    except Exception as error:  # damage shows as almost any error, depending on where it is
        remedy = "Give a folder that enzemble wrote, or run the analysis again"
        raise InputError(
            InputProblem(str(path), "is damaged, or is not a run of enzemble", remedy)
        ) from error


def _json(value: Any) -> str:
    return json.dumps(value, default=lambda item: dict(item) if isinstance(item, Mapping) else item.tolist())


def _write_group(
    group: h5netcdf.Group, variables: Mapping[str, Variable], coords: Mapping[str, list], chains: int
) -> None:
    for name, variable in variables.items():
        dims, values = variable.dims, np.asarray(variable.values)
        if dims[:1] == ("draw",):
            values = values[chain_order(len(values))] if chains > 1 else values
            dims, values = ("chain", *dims), values.reshape(chains, len(values) // chains, *values.shape[1:])
        for dim, size in zip(dims, values.shape, strict=True):
            if dim not in group.dimensions:
                group.dimensions[dim] = size
                _write_array(group, dim, (dim,), np.asarray(coords.get(dim, range(size))))
        _write_array(group, name, dims, values)


def _write_array(group: h5netcdf.Group, name: str, dims: tuple[str, ...], values: np.ndarray) -> Any:
    if values.dtype.kind in "UO":
        words = np.array([str(word).replace("\0", "") for word in values.flat], object)
        return group.create_variable(name, dims, h5py.string_dtype(), data=words.reshape(values.shape))
    is_flag = values.dtype.kind == "b"
    checked = {"chunks": values.shape, "fletcher32": True} if values.ndim and values.size else {}
    variable = group.create_variable(name, dims, data=values.astype("i1") if is_flag else values, **checked)
    if is_flag:
        variable.attrs["dtype"] = "bool"  # as xarray marks it
    return variable


def _read_group(group: h5netcdf.Group) -> dict[str, Variable]:
    variables = {}
    for name, stored in group.variables.items():
        if name not in group.dimensions:
            dims, values = stored.dimensions, np.asarray(stored[...])
            if values.dtype.kind == "O":
                values = np.char.decode(values.astype(bytes), "utf-8")
            values = values.astype(stored.attrs.get("dtype", values.dtype), copy=False)
            variables[name] = (
                Variable(dims[1:], _in_turn(values)) if dims[:1] == ("chain",) else Variable(dims, values)
            )
    return variables


def _in_turn(chains: np.ndarray) -> np.ndarray:
    """The draws of `chains[chain, draw]` in the order that the run had them."""
    draws = np.concatenate(chains)
    return draws[np.argsort(chain_order(len(draws)))] if len(chains) > 1 else draws


def _write_table(group: h5netcdf.Group, name: str, rows: pd.DataFrame) -> None:
    """One matrix, since each netCDF variable costs milliseconds. Text is stored as codes."""
    matrix, columns = np.empty(rows.shape[::-1]), []
    for i, (title, column) in enumerate(rows.items()):
        if column.dtype.kind in "fiub":
            matrix[i] = column.to_numpy(float, na_value=np.nan)
            columns.append({"name": title, "dtype": str(column.dtype)})
        else:
            matrix[i], labels = pd.factorize(column)
            columns.append({"name": title, "labels": labels.tolist()})
    dims = (f"{name}_column", f"{name}_row")
    group.dimensions.update(zip(dims, matrix.shape, strict=True))
    _write_array(group, name, dims, matrix).attrs["columns"] = _json(columns)


def _read_table(stored: h5netcdf.Variable) -> pd.DataFrame:
    def column(values: np.ndarray, about: dict[str, Any]) -> Any:
        if "labels" in about:
            return np.array([*about["labels"], None], object)[values.astype(int)]
        return pd.Series(values).astype(about["dtype"])

    columns = zip(stored[...], json.loads(stored.attrs["columns"]), strict=True)
    return pd.DataFrame({about["name"]: column(values, about) for values, about in columns})
