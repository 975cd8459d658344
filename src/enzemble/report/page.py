"""The report: one HTML file that needs no network, with the findings first."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from hashlib import sha256
from importlib import import_module
from importlib.resources import files
from typing import Protocol

import pandas as pd
from markupsafe import Markup

from enzemble import __version__
from enzemble.formats.model_writer import model_text
from enzemble.report.blocks import Finding, Section, table
from enzemble.report.markup import number, tag
from enzemble.runs.results import Doubt, Results

# The module of this package that presents each kind of run.
LAYOUTS = {
    "check": "check",
    "fit": "kinetic",
    "sample": "kinetic",
    "compare": "compare",
    "discover": "discover",
    "regulation": "joined",
    "design": "design",
    "optimize": "optimize",
    "validate": "validate",
}


class Layout(Protocol):
    """`TABLES` names all that the kind may write, so that a clash with other files is found early."""

    TABLES: tuple[str, ...]

    def findings(self, results: Results) -> list[Finding]: ...

    def sections(self, results: Results) -> list[Section]: ...


def layout(kind: str) -> Layout:
    return import_module(f"enzemble.report.{LAYOUTS.get(kind, 'plain')}")


def extra_files(kind: str) -> Mapping[str, Callable[[Results], str]]:
    """The text files that a layout writes beside its tables, if it names any in `FILES`."""
    return getattr(layout(kind), "FILES", {})


def findings(results: Results) -> list[Finding]:
    """Warnings come first. A layout words the run's own doubts, and here it gains those of its ensemble."""
    inherited = [Doubt(*doubt).text for doubt in results.diagnostics.get("inherited_doubts", ())]
    found = [Finding(f"This rests on an ensemble that is in doubt. {text}", True) for text in inherited]
    return sorted([*found, *layout(results.kind).findings(results)], key=lambda finding: not finding.warning)


def page(results: Results) -> str:
    sections = [*_opening(results), *layout(results.kind).sections(results), _record(results)]
    links = (tag("a", section.title, data_section=i, tabindex=0) for i, section in enumerate(sections))
    assets = files("enzemble.report") / "assets"
    style, script = ((assets / name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        f"script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"
    )
    head = tag(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        Markup(
            f'<meta http-equiv="Content-Security-Policy" content="{policy}"><link rel="icon" href="data:,">'
        ),
        tag("title", f"{results.model.name}: enzemble {results.kind}"),
        tag("style", Markup(style)),
    )
    body = tag(
        "body",
        tag("header", tag("p", f"enzemble {results.kind}"), tag("h1", results.model.name)),
        tag("nav", *links),
        tag("main", *(tag("section", tag("h2", section.title), *section.blocks) for section in sections)),
        tag("script", Markup(script)),
    )
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _opening(results: Results) -> list[Section]:
    items = [tag("li", item.text, class_="warning" if item.warning else None) for item in findings(results)]
    blocks = [tag("ul", *items, class_="findings")] if items else []
    if results.notices:
        notices = tag("ul", *(tag("li", notice) for notice in results.notices))
        title = tag("summary", f"Notices ({len(results.notices)})")
        blocks.append(tag("details", title, notices, open="" if len(results.notices) <= 8 else None))
    return [Section("Findings", blocks)] if blocks else []


def _record(results: Results) -> Section:
    sources = {"model": results.model.source} | ({"data": results.data.source} if results.data else {})
    facts = {**sources, **results.settings, **results.diagnostics, "enzemble": __version__}
    rows = [row for name, value in facts.items() if name != "inherited_doubts" for row in _items(name, value)]
    return Section(
        "About this run",
        [
            table(pd.DataFrame(rows, columns=["item", "value"]), "Settings and diagnostics"),
            tag("details", tag("summary", "Model file"), tag("pre", model_text(results.model))),
        ],
    )


def _items(name: str, value: object) -> Iterator[tuple[str, str]]:
    """A row for a setting, or one for each of its parts."""
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _items(f"{name}: {key}", part)
    elif value is not None:
        parts = value if isinstance(value, list | tuple) else [value]
        yield (
            name.replace("_", " "),
            ", ".join(number(p, 4) if isinstance(p, float) else str(p) for p in parts),
        )
