"""Figures that a notebook shows above the tables of `predict` and `control`."""

from collections.abc import Callable, Iterator

import pandas as pd
from markupsafe import Markup

from enzemble.model.model import Model
from enzemble.report.charts import Panel, chart
from enzemble.report.fit_figures import by_unit
from enzemble.report.heat_map import colour_limit, heat_map
from enzemble.report.intervals import interval_chart
from enzemble.report.markup import tag
from enzemble.report.svg import COLOURS

MAX_CONDITIONS, MAX_VARIABLES = 6, 18
Figures = Callable[[pd.DataFrame], Iterator[Markup]]


def illustrate(rows: pd.DataFrame, figures: Figures) -> None:
    """Let this one table show `figures` of itself. A subclass would no longer compare as a DataFrame."""
    columns = set(rows)

    def html() -> str:
        drawn = figures(rows) if len(rows) and columns <= set(rows) else ()
        plain = pd.DataFrame._repr_html_(rows) or ""
        return str(tag("div", *drawn, Markup(plain), style="overflow-x: auto"))

    object.__setattr__(rows, "_repr_html_", html)


def coefficient_maps(rows: pd.DataFrame) -> Iterator[Markup]:
    if "reaction" in rows:
        titles = ("Rate", "Metabolite", "elasticity")
        yield heat_map(rows, "reaction", "metabolite", titles, min(colour_limit(rows), 2))
    else:
        cause, noun = ("enzyme", "control") if "enzyme" in rows else ("metabolite", "response")
        for kind, cells in rows.groupby("kind", sort=False):
            titles = (str(kind).capitalize(), cause.capitalize(), f"{noun} coefficient")
            yield heat_map(cells, "name", cause, titles, colour_limit(cells))
    yield tag(
        "p",
        "Medians. Where the 95% interval includes zero, the number is in brackets or the square is small.",
    )


def prediction_charts(model: Model, rows: pd.DataFrame) -> Iterator[Markup]:
    colours = dict(zip(rows["condition"].unique()[:MAX_CONDITIONS], COLOURS, strict=False))
    count = 0
    for title, part in by_unit(rows[rows["condition"].isin(colours)], model):
        part = part[part["name"].isin(part["name"].unique()[:MAX_VARIABLES])]
        count += len(part)
        yield (
            _courses(part, colours, title, model.units.time)
            if "time" in rows
            else _steady(part, colours, title)
        )
    cut = f" Only the first {MAX_CONDITIONS} conditions and {MAX_VARIABLES} names of a kind are drawn."
    gaps = " Where too few draws give a prediction, there is no interval, or no value at all."
    yield tag(
        "p",
        "Medians and 95% intervals." + cut * (count < len(rows)) + gaps * bool(rows["lower"].isna().any()),
    )


def _steady(rows: pd.DataFrame, colours: dict[str, str], title: str) -> Markup:
    names = rows["name"].unique().tolist()
    series = {
        condition: rows[rows["condition"] == condition]
        .drop_duplicates("name")
        .set_index("name")
        .reindex(names)
        for condition in colours
    }
    low, high = rows[["median", "lower"]].min(axis=None), rows[["median", "upper"]].max(axis=None)
    is_spread = 0 < 30 * low < high < 1e9 * low
    return interval_chart(names, series, title, list(colours.values()), log=is_spread)


def _courses(rows: pd.DataFrame, colours: dict[str, str], title: str, time_unit: str) -> Markup:
    panels = []
    for name, own in rows.groupby("name", sort=False):
        panels.append(panel := Panel(str(name), f"Time ({time_unit})", title))
        for condition, curve in own.sort_values("time").groupby("condition"):
            panel.band(curve["time"], curve["lower"], curve["upper"], colours[str(condition)])
            panel.line(curve["time"], curve["median"], colours[str(condition)])
    return chart(panels, colours)
