"""Fitted time courses against their measurements."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.formats.units import unit_of
from enzemble.model.roles import is_input
from enzemble.report.blocks import figure, paragraph, table
from enzemble.report.charts import Panel, chart
from enzemble.report.svg import BLUE, COLOURS, GREY, VERMILION
from enzemble.runs.results import Results

MAX_CONDITIONS, MAX_PANELS, MAX_POINTS = 12, 24, 120
_KEYS = ["kind", "name", "relative"]


def course_blocks(results: Results) -> Iterator[Markup]:
    if "courses" not in results.tables or not results.data:
        return
    measured, courses = (
        results.data.rows.loc[lambda rows: np.isfinite(rows["time"])],
        results.tables["courses"],
    )
    if not len(conditions := courses["condition"][courses["time"] > 0].unique()):
        return
    yield paragraph(
        "Lines are medians and bands are 95% intervals, without measurement noise. Metabolites "
        "that were not measured are grey. Every flux and concentration is in courses.csv."
        + f" Only the first {MAX_CONDITIONS} conditions are drawn."
        * (len(conditions) > MAX_CONDITIONS)
    )
    for i, condition in enumerate(conditions[:MAX_CONDITIONS], 1):
        own = measured[measured["condition"] == condition]
        series = _series(courses[courses["condition"] == condition], own)
        caption = f"Time courses in {condition}."
        caption += f" Only {MAX_PANELS} of {len(series)} are drawn." * (len(series) > MAX_PANELS)
        panels = [_panel(results, curve, points) for curve, points in series[:MAX_PANELS]]
        key = {"measured": VERMILION, "fitted": BLUE}
        if any(points.empty for _, points in series[:MAX_PANELS]):
            key["not measured"] = GREY
        yield figure(chart(panels, key), caption, f"courses-{i}")
    if "scales" in results.tables:
        yield table(
            results.tables["scales"], "Relative readings at the reference concentration", "scales.csv"
        )


def initial_rate_blocks(results: Results) -> Iterator[Markup]:
    """What was read only at time 0, against the input that takes the most values."""
    if "time" not in (fit := results.tables.get("fit", pd.DataFrame())) or not results.data:
        return
    fit = fit[(fit["time"] == 0).groupby(fit["condition"]).transform("all")]
    rows, model = results.data.rows, results.model
    rows = rows[is_input(rows, model) & rows["condition"].isin(fit["condition"]) & ~rows["relative"]]
    if rows["condition"].nunique() < 2:
        return
    inputs = rows.pivot_table("value", "condition", ["kind", "name"])
    varied = inputs.pop(across := inputs.nunique().idxmax())
    others = inputs.loc[:, inputs.nunique(dropna=False) > 1]
    words = {
        condition: ", ".join(f"{key[1]} = {value:g}" for key, value in own.dropna().items())
        for condition, own in others.iterrows()
    }
    fit = fit.assign(x=fit["condition"].map(varied), series=fit["condition"].map(words)).dropna(subset="x")
    colours, panels = dict(zip(fit["series"].unique(), COLOURS, strict=False)), []
    for (kind, name), own in fit[fit["series"].isin(colours)].sort_values("x").groupby(["kind", "name"]):
        x_title = f"{across[1]} ({unit_of(across[0], across[1], model)})".removesuffix(" ()")
        panels.append(panel := Panel(name, x_title, unit_of(kind, name, model)))
        for series, part in own.groupby("series"):
            panel.band(part["x"], part["lower"], part["upper"], colours[series])
            panel.line(part["x"], part["median"], colours[series])
            panel.points(part["x"], part["measured"], colours[series])
    caption = (
        "Points are measurements. Lines and bands join the fitted medians and 95% intervals at those levels."
    )
    caption += f" Only {len(colours)} series are drawn." * (fit["series"].nunique() > len(colours))
    key = colours if len(colours) > 1 else {}
    yield figure(chart(panels[:MAX_PANELS], key, columns=2, size=(420, 300)), caption, "initial-rates")


def _series(fitted: pd.DataFrame, measured: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each curve with its measurements, and then the levels that have none."""
    points = dict(iter(measured.groupby(_KEYS)))
    curves = dict(iter(fitted.groupby(_KEYS, sort=False)))
    seen = [key for key in curves if key in points]
    names = {key[:2] for key in seen}
    unseen = [key for key in curves if key[0] != "flux" and not key[2] and key[:2] not in names]
    return [(curves[key], points.get(key, measured.head(0))) for key in seen + unseen]


def _panel(results: Results, curve: pd.DataFrame, points: pd.DataFrame) -> Panel:
    units, (kind, name, relative) = results.model.units, curve[_KEYS].iloc[0]
    unit = "relative" if relative else unit_of(kind, name, results.model)
    panel, colour = Panel(name, f"Time ({units.time})", unit), BLUE if len(points) else GREY
    points = points.sort_values("time").iloc[:: -(-len(points) // MAX_POINTS) or 1]
    time, value, error = points["time"], points["value"], np.nan_to_num(points["sd"])
    panel.band(curve["time"], curve["lower"], curve["upper"], colour)
    panel.bars(time, value - error, time, value + error, VERMILION)
    panel.points(time, value, VERMILION)
    panel.line(curve["time"], curve["median"], colour)
    return panel
