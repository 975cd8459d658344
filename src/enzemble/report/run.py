"""The results of an analysis, which can be saved, loaded and shown."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from enzemble.errors import InputError, InputProblem
from enzemble.report import page
from enzemble.report.markup import tag
from enzemble.runs.folder import MEASUREMENTS, REPORT, RESULT, check_replaceable, replace_run
from enzemble.runs.netcdf import read_netcdf
from enzemble.runs.output import PathLike, csv_bytes, with_caution
from enzemble.runs.results import Results


class Run(Results):
    """`Results` that print their findings, show their report in a notebook, and can be saved."""

    @classmethod
    def of(cls, results: Results, sources: Iterable[Results] = ()) -> "Run":
        """`results`, with the doubts of the runs that they were worked out from."""
        if doubts := [list(doubt) for doubt in dict.fromkeys(d for run in sources for d in run.doubts)]:
            results = replace(results, diagnostics={**results.diagnostics, "inherited_doubts": doubts})
        return cls(**vars(results))

    @property
    def findings(self) -> list[str]:
        """What the report says first, in plain words."""
        return [f"Caution: {item.text}" if item.warning else item.text for item in page.findings(self)]

    def html(self) -> str:
        """The report."""
        return page.page(self)

    def save(self, folder: PathLike) -> Path:
        """Write `result.nc`, a CSV for each table, `measurements.csv` and `report.html`.

        Args:
            folder: Where. An earlier run there is replaced, but a fit only by another of its own command,
                and a finished run never by an unfinished one.
        """
        labels = [doubt.label for doubt in self.doubts]
        derived = {f"{name}.csv": csv_bytes(with_caution(rows, labels)) for name, rows in self.tables.items()}
        derived |= {name: text(self).encode() for name, text in page.extra_files(self.kind).items()}
        if self.data:
            derived[MEASUREMENTS] = csv_bytes(self.data.rows)
        replace_run(Path(folder), self, derived | {REPORT: self.html().encode()})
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
    """A run that was saved.

    Args:
        folder: The run's folder, or the path of its `result.nc`.
    """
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
    check_replaceable(Path(folder), kind, [REPORT, MEASUREMENTS, *tables, *page.extra_files(kind)])
