"""The page of a kind of run that has no layout of its own: its tables."""

from enzemble.report.blocks import Finding, Section, table
from enzemble.runs.results import Results

TABLES: tuple[str, ...] = ()


def findings(results: Results) -> list[Finding]:
    return []


def sections(results: Results) -> list[Section]:
    tables = [table(rows, name.capitalize(), folded=False) for name, rows in results.tables.items()]
    return [Section("Tables", tables)]
