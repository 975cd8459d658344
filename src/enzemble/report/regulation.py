"""The page of a regulation analysis. Conditions stand side by side, on the same vertical scale."""

from collections.abc import Callable, Iterator
from itertools import cycle

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.regulation_analysis.tables import COLUMNS
from enzemble.report.blocks import Section, figure, paragraph, table
from enzemble.report.charts import Limits, Panel, chart
from enzemble.report.heat_map import heat_map
from enzemble.report.markup import listed
from enzemble.report.regulation_findings import findings as findings
from enzemble.report.regulation_findings import rate_unit
from enzemble.report.svg import BLUE, COLOURS, GREEN, GREY, INK, ORANGE, VERMILION
from enzemble.runs.results import Results

TABLES = tuple(COLUMNS)
MOST_PANELS = 48
MOST_CONDITIONS = 4
MOST_POINTS = 1_500
PARTS = {"hierarchical": BLUE, "expression": BLUE, "signalling": GREEN, "metabolic": ORANGE}
Painter = Callable[[Panel, pd.DataFrame], None]


def sections(results: Results) -> list[Section]:
    makers = {
        "Regulation over time": _regulation,
        "Regulation between steady states": _steady,
        "Amount and activity of enzymes": _changes,
        "Density of the coefficients": _density,
        "Rates": _rates,
        "Rates against the control": _rate_ratios,
        "Data and fits": _fits,
    }
    return [Section(title, blocks) for title, make in makers.items() if (blocks := list(make(results)))]


def grid(
    results: Results,
    rows: pd.DataFrame,
    paint: Painter,
    y_label: str | Callable[[pd.DataFrame], str],
    limits: Callable[[pd.DataFrame], Limits | None],
    key: dict[str, str] | None = None,
) -> tuple[Markup, str]:
    """A panel for each `title` and condition, and a sentence on what was left out."""
    conditions, titles = rows["condition"].unique(), rows["title"].unique()
    shown = conditions[:MOST_CONDITIONS]
    most = MOST_PANELS // len(shown)
    panels = []
    for title, subject in rows[rows["title"].isin(titles[:most])].groupby("title", sort=False):
        span = limits(subject[subject["condition"].isin(shown)])
        label = y_label if isinstance(y_label, str) else y_label(subject)
        for condition in shown:
            heading = f"{title}, {condition}" if len(conditions) > 1 else str(title)
            times = rows["time"][rows["condition"] == condition]
            extent = (times.min(), times.max()) if times.nunique() > 1 else None
            panel = Panel(heading, f"Time ({results.model.units.time})", label, extent, span)
            if len(part := subject[subject["condition"] == condition]):
                paint(panel, part)
            panels.append(panel)
    left_out = len(titles) > most or len(conditions) > len(shown)
    columns = 3 if len(shown) == 1 else 4 if len(shown) == 2 else len(shown)
    svg = chart(panels, key, columns, (230 if columns < 4 else 190, 150))
    return svg, " Only the first are shown; the CSV file has all." * left_out


def _span(*columns: pd.Series) -> Limits | None:
    low, high = pd.concat(columns).agg(["min", "max"])
    return (low - 0.05 * (high - low), high + 0.05 * (high - low)) if high > low else None


def bulk(rows: pd.DataFrame) -> Limits | None:
    """The whole band, unless a small part of it is so wide that it would flatten the rest."""
    most = _span(rows["median"], rows["lower"].quantile([0.05]), rows["upper"].quantile([0.95]))
    if most is None:
        return None
    room = (most[1] - most[0]) / 2
    return _span(pd.concat([rows["lower"], rows["upper"]]).clip(most[0] - room, most[1] + room))


def banded(panel: Panel, rows: pd.DataFrame, colour: str = BLUE) -> None:
    panel.band(rows["time"], rows["lower"], rows["upper"], colour)
    panel.line(rows["time"], rows["median"], colour)
    if len(rows) < 20:
        panel.bars(rows["time"], rows["lower"], rows["time"], rows["upper"], colour)
        panel.points(rows["time"], rows["median"], colour)


def _pairs(rows: pd.DataFrame) -> pd.Series:
    return rows["reaction"].where(
        rows["enzyme"] == rows["reaction"], rows["enzyme"] + " on " + rows["reaction"]
    )


def _regulation(results: Results) -> Iterator[Markup]:
    rows = results.tables["regulation"].dropna(subset="time")
    if rows.empty:
        return
    rows = rows.assign(title=_pairs(rows))
    yield paragraph(
        "The hierarchical coefficient is the share of a rate's change that its enzyme explains: through its amount "
        "(expression) or its active fraction (signalling). Metabolites explain the rest. A share below 0 opposes the "
        "change. A net rate has no metabolic share, since the rest includes its other enzymes. Where the data define "
        "no coefficient, there is a gap."
        + (
            f" Changes are from {against} at the same time."
            if (against := results.settings.get("against"))
            else ""
        )
    )
    if not (defined := rows.groupby("title")["defined"].transform("any")).all():
        yield paragraph(
            f"No coefficient is defined at any time for {listed(list(rows['title'][~defined].unique()), 8)}."
        )
    if (rows := rows[defined]).empty:
        return
    split = (rows["coefficient"] == "signalling").any()
    key = {"expression" if split else "hierarchical": BLUE} | ({"signalling": GREEN} if split else {})
    svg, rest = grid(results, rows, _stack, "Share of the change", _shares, key | {"metabolic": ORANGE})
    yield figure(svg, f"Medians, stacked. The dark line is the hierarchical coefficient.{rest}", "regulation")
    parts = rows[rows["coefficient"] != "metabolic"]
    svg, rest = grid(
        results, parts, _intervals, "Coefficient", _shares, key | ({"hierarchical": GREY} if split else {})
    )
    yield figure(svg, f"Medians with 95% bands.{rest}", "coefficients")


def _shares(rows: pd.DataFrame) -> Limits | None:
    """A ratio is huge beside a gap, which must not flatten the rest."""
    ends = rows["lower"].quantile([0.1]), rows["upper"].quantile([0.9])
    return _span(pd.Series([0.0, 1.0]), rows["median"].quantile([0.03, 0.97]), *ends)


def _parts(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Expression is drawn only beside signalling, since otherwise it is the hierarchical coefficient."""
    parts = {str(name): part for name, part in rows.groupby("coefficient", sort=False)}
    return {name: part for name, part in parts.items() if name != "expression" or "signalling" in parts}


def _widened(rows: pd.DataFrame) -> pd.DataFrame:
    """An area or a dashed line at a single time would not be seen."""
    if rows["time"].nunique() > 1:
        return rows
    half = 0.05 * rows["time"].iloc[0] or 0.05
    return pd.concat(rows.assign(time=rows["time"] + shift) for shift in (-half, half))


def _stack(panel: Panel, rows: pd.DataFrame) -> None:
    parts = _parts(_widened(rows))
    whole = parts.pop("hierarchical") if "signalling" in parts else parts["hierarchical"]
    above = below = np.zeros(len(whole))
    for name in (name for name in PARTS if name in parts):
        share = parts[name]["median"].to_numpy()
        panel.band(whole["time"], above, above := above + np.maximum(share, 0), PARTS[name], 0.7)
        panel.band(whole["time"], below, below := below + np.minimum(share, 0), PARTS[name], 0.7)
    panel.rule(0)
    panel.line(whole["time"], whole["median"], INK)


def _intervals(panel: Panel, rows: pd.DataFrame) -> None:
    parts = _parts(rows)
    panel.rule(0)
    panel.rule(1)
    for name, part in parts.items():
        banded(panel, part, GREY if name == "hierarchical" and "signalling" in parts else PARTS[name])


def _steady(results: Results) -> Iterator[Markup]:
    rows = results.tables["regulation"]
    if (rows := rows[rows["time"].isna()].drop(columns=["time", "mean", "sd"])).empty:
        return
    slopes = results.tables.get("slopes")
    cells = rows if slopes is None else pd.concat([slopes.assign(condition="across all"), rows])
    cells = cells.assign(title=_pairs(cells))
    cells = cells[cells.groupby("title")["defined"].transform("any")]
    for name in ("hierarchical", "signalling"):
        if len(part := cells[cells["coefficient"] == name]):
            yield figure(
                heat_map(part, "title", "condition", ("Reaction", "Condition", f"{name} coefficient"), 2),
                f"The {name} share of each rate's change from the reference. Where the 95% interval includes "
                "zero, the number is in brackets or the square is small. "
                "Grey is undefined, and what is undefined throughout is left out.",
                f"steady-{name}",
            )
    if slopes is not None:
        yield table(
            slopes.drop(columns=["mean", "sd"]), "Across conditions: ln enzyme on ln rate", "slopes.csv"
        )
    yield table(rows, "Each condition against the reference", "regulation.csv")


def _changes(results: Results) -> Iterator[Markup]:
    if (rows := results.tables.get("changes")) is None:
        return
    rows = rows[rows["part"] != "hierarchical"]

    def paint(panel: Panel, subject: pd.DataFrame) -> None:
        panel.rule(0)
        for name, part in subject.groupby("part", sort=False):
            banded(panel, part, PARTS[str(name)])

    if len(timed := rows.dropna(subset="time")):
        key = {"amount (expression)": BLUE, "active fraction (signalling)": GREEN}
        svg, rest = grid(results, timed.assign(title=timed["enzyme"]), paint, "Change in ln", bulk, key)
        yield figure(svg, f"The numerators of the coefficients, with 95% bands.{rest}", "changes")
    if len(steady := rows[rows["time"].isna()]):
        yield table(steady.drop(columns="time"), "Changes in ln from the reference", "changes.csv")


def _density(results: Results) -> Iterator[Markup]:
    if (rows := results.tables.get("density")) is None:
        return
    rows = rows[rows["coefficient"] == "hierarchical"]
    colours = dict(zip(rows["condition"].unique(), cycle(COLOURS)))
    panels = []
    for title, subject in list(rows.groupby(_pairs(rows), sort=False))[:MOST_PANELS]:
        panels.append(panel := Panel(str(title), "Hierarchical coefficient", "Density"))
        for condition, part in subject.groupby("condition", sort=False):
            panel.line(part["value"], part["density"], colours[condition])
    caption = f"At time {results.settings['density_at']:g}, with both changes taken as normal."
    yield figure(chart(panels, colours), caption, "density")


def _rates(results: Results) -> Iterator[Markup]:
    rates, unit = results.tables["rates"], results.model.units.rate
    reference = results.tables.get("reference", pd.DataFrame(columns=list(COLUMNS["reference"])))
    fluxes = reference[reference["kind"] == "flux"]
    levels = dict(zip(zip(fluxes["condition"], fluxes["name"], strict=True), fluxes["median"], strict=True))

    def paint(panel: Panel, part: pd.DataFrame) -> None:
        banded(panel, part)
        level = levels.get((part["condition"].iloc[0], part["reaction"].iloc[0]), np.nan)
        panel.line(_widened(part)["time"].iloc[[0, -1]], [level, level], GREY, dashed=True)

    def limits(rows: pd.DataFrame) -> Limits | None:
        before = fluxes["median"][fluxes["name"] == rows["reaction"].iloc[0]] if len(rows) else pd.Series()
        return bulk(pd.concat([rows, before.to_frame()]))

    if len(timed := rates.dropna(subset="time")):
        marks = timed["source"].map({"data": "", "ensemble": " (ensemble)"}) if "source" in timed else ""
        svg, rest = grid(
            results,
            timed.assign(title=timed["reaction"] + marks),
            paint,
            lambda rows: rate_unit(results, rows["reaction"].iloc[0]),
            limits,
        )
        yield figure(svg, f"Medians with 95% bands. The dashed line is the reference.{rest}", "rates")
    if any(rate_unit(results, name) != unit for name in rates["reaction"].unique()):
        unit += f"; growth in 1/{results.model.units.time}"
    if (means := results.tables.get("mean_rates")) is not None:
        yield table(means, f"Rates averaged over time ({unit})", "mean_rates.csv")
    if len(steady := rates[rates["time"].isna()]):
        yield table(steady.drop(columns="time"), f"Steady rates ({unit})", "rates.csv")
    if len(reference):
        yield table(reference, "The reference state", "reference.csv")
    if (advice := results.tables.get("next_measurements")) is not None:
        yield table(advice, "What one further measurement would determine", "next_measurements.csv")


def _rate_ratios(results: Results) -> Iterator[Markup]:
    if (rows := results.tables.get("rate_ratios")) is None or not rows["defined"].any():
        return

    def paint(panel: Panel, part: pd.DataFrame) -> None:
        panel.rule(1)
        banded(panel, part)

    svg, rest = grid(results, rows.assign(title=rows["reaction"]), paint, "Ratio", _shares)
    caption = (
        f"Each rate over that of {results.settings['against']} at the same time, with its 95% band.{rest}"
    )
    yield figure(svg, caption, "rate-ratios")


def _fits(results: Results) -> Iterator[Markup]:
    if "fits" not in results.tables:
        return
    rows = pd.concat([results.tables["fits"], results.tables["readings"]], ignore_index=True)
    suffixes = {"enzyme": " (enzyme)", "active_enzyme": " (active)", "flux": " (flux)"}
    rows["title"] = rows["name"] + rows["kind"].map(suffixes).fillna("")

    def paint(panel: Panel, part: pd.DataFrame) -> None:
        for is_outlier, points in part.groupby("outlier"):
            points = points.iloc[:: len(points) // MOST_POINTS + 1]
            radius = 0.8 if len(points) > 200 else 2.2
            panel.points(
                points["time"],
                points["value"],
                VERMILION if is_outlier else GREY if radius < 1 else INK,
                radius,
            )
        banded(panel, part.dropna(subset="median"))

    svg, rest = grid(
        results, rows, paint, "", lambda part: _span(part["value"], pd.Series(bulk(part) or [np.nan]))
    )
    yield figure(
        svg, f"Measurements, and each curve's median and 95% band. Red points were set aside.{rest}", "fits"
    )
    yield table(results.tables["series"], "The model that each series favours", "series.csv")
