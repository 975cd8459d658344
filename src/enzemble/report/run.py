"""The results of an analysis, which can be saved, loaded and shown."""

import shutil
from hashlib import sha256
from pathlib import Path

from enzemble.errors import InputError, InputProblem
from enzemble.report import page
from enzemble.report.markup import tag
from enzemble.runs.folder import CHECKPOINT, REPORT, RESULT, replace_run, replaceable_files
from enzemble.runs.netcdf import read_netcdf, to_netcdf
from enzemble.runs.output import PathLike, csv_bytes
from enzemble.runs.results import Results


class Run(Results):
    """`Results` that print their findings, show their report in a notebook, and can be saved."""

    @classmethod
    def of(cls, results: Results) -> "Run":
        return cls(**vars(results))

    @property
    def findings(self) -> list[str]:
        """What the report says first, in plain words."""
        return [f"Caution: {item.text}" if item.warning else item.text for item in page.findings(self)]

    def html(self) -> str:
        """The report."""
        return page.page(self)

    def save(self, folder: PathLike) -> Path:
        """Write `result.nc`, a CSV for each table and `report.html` over any earlier run in `folder`."""
        derived = {f"{name}.csv": csv_bytes(rows) for name, rows in self.tables.items()}
        derived |= {name: text(self).encode() for name, text in page.extra_files(self.kind).items()}
        derived[REPORT] = self.html().encode()
        checksums = {name: sha256(content).hexdigest() for name, content in derived.items()}
        replace_run(Path(folder), to_netcdf(self, checksums), derived)
        if not self.diagnostics.get("interrupted"):
            shutil.rmtree(Path(folder, CHECKPOINT), ignore_errors=True)
        return Path(folder)

    def __repr__(self) -> str:
        title = f"<Run: {self.kind} of {self.model.name!r}, with tables {', '.join(self.tables)}>"
        return "\n".join([title, *self.findings, *self.notices])

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        return str(tag("iframe", srcdoc=self.html(), style="width: 100%; height: 720px; border: 0"))


def result_path(run: PathLike) -> Path:
    return Path(run) / RESULT if Path(run).is_dir() else Path(run)


def load(folder: PathLike) -> Run:
    """The run that was saved in `folder`. The path of its `result.nc` will do too."""
    path = result_path(folder)
    if not path.is_file():
        fault = f"holds no {RESULT}" if Path(folder).is_dir() else "there is no such run"
        raise InputError(
            InputProblem(str(folder), fault, "Give the output folder of a command such as `fit`")
        )
    return Run.of(read_netcdf(path))


def check_folder(folder: PathLike, kind: str) -> None:
    """Refuse a folder in which a run of `kind` could not be saved."""
    tables = [f"{name}.csv" for name in page.layout(kind).TABLES]
    replaceable_files(Path(folder), [REPORT, *tables, *page.extra_files(kind)])
