"""Fitted time courses against their measurements."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.report.blocks import figure, paragraph, table
from enzemble.report.charts import Panel, chart
from enzemble.report.svg import BLUE, GREY, VERMILION
from enzemble.runs.results import Results

MAX_CONDITIONS, MAX_PANELS, MAX_POINTS = 12, 24, 120
_KEYS = ["kind", "name", "relative"]


def course_blocks(results: Results) -> Iterator[Markup]:
    if "courses" not in results.tables or not results.data:
        return
    measured, conditions = (
        results.data.rows.dropna(subset="time"),
        results.tables["courses"]["condition"].unique(),
    )
    yield paragraph(
        "Lines are medians and bands are 95% intervals, without measurement noise. Metabolites "
        "that were not measured are grey. Every flux and concentration is in courses.csv."
        + f" Only the first {MAX_CONDITIONS} conditions are drawn."
        * (len(conditions) > MAX_CONDITIONS)
    )
    for i, condition in enumerate(conditions[:MAX_CONDITIONS], 1):
        own = measured[measured["condition"] == condition]
        fitted = results.tables["courses"].loc[lambda rows, name=condition: rows["condition"] == name]
        series = _series(fitted, own)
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


def _series(fitted: pd.DataFrame, measured: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each curve with its measurements, and then the concentrations that have none."""
    points = dict(iter(measured.groupby(_KEYS)))
    curves = dict(iter(fitted.groupby(_KEYS, sort=False)))
    seen = [key for key in curves if key in points]
    names = {key[:2] for key in seen}
    unseen = [key for key in curves if key[0] == "concentration" and not key[2] and key[:2] not in names]
    return [(curves[key], points.get(key, measured.head(0))) for key in seen + unseen]


def _panel(results: Results, curve: pd.DataFrame, points: pd.DataFrame) -> Panel:
    units, (kind, name, relative) = results.model.units, curve[_KEYS].iloc[0]
    unit = "relative" if relative else units.concentration + f"/{units.time}" * (kind == "flux")
    panel, colour = Panel(name, f"Time ({units.time})", unit), BLUE if len(points) else GREY
    points = points.sort_values("time").iloc[:: -(-len(points) // MAX_POINTS) or 1]
    time, value, error = points["time"], points["value"], np.nan_to_num(points["sd"])
    panel.band(curve["time"], curve["lower"], curve["upper"], colour)
    panel.bars(time, value - error, time, value + error, VERMILION)
    panel.points(time, value, VERMILION)
    panel.line(curve["time"], curve["median"], colour)
    return panel
