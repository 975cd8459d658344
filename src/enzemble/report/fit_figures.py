"""An ensemble's predictions against the measurements that it was fitted to."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.formats.units import unit_of
from enzemble.model.model import Model
from enzemble.report.blocks import figure, table
from enzemble.report.charts import Panel, chart
from enzemble.report.heat_map import heat_map
from enzemble.report.kinetic_findings import reference_values, residuals
from enzemble.report.svg import BLUE, GREY, VERMILION
from enzemble.runs.results import Results

MAX_POINTS = 3_000
_KEYS = ["condition", "kind", "name"]
_AMOUNTS = ["measured", "error", "median", "lower", "upper"]


def fit_blocks(results: Results) -> Iterator[Markup]:
    if "fit" not in results.tables:
        return
    fit = results.tables["fit"].assign(residual=residuals)
    worst_first = fit.sort_values("residual", key=abs, ascending=False, kind="stable")
    caption = (
        "Each point is a measurement with its error (across) and the ensemble's 95% interval (up)."
        + " Multiples of the reference show whether the changes are matched; those that are not positive are left out."
        * results.model.has_reference
    )
    caption += f" Only the {MAX_POINTS:,} worst are shown." * (len(fit) > MAX_POINTS)
    panels = list(parity_panels(results, worst_first.head(MAX_POINTS)))
    key = {"within 2 errors": BLUE, "further": VERMILION}
    yield figure(chart(panels, key, columns=2, size=(340, 300)), caption, "fit")
    names = fit["name"].where(fit["kind"] != "concentration", "[" + fit["name"] + "]")
    cells = fit.groupby([names, "condition"], sort=False)["residual"].mean().reset_index(name="median")
    yield figure(
        heat_map(cells, "name", "condition", ("Measured", "Condition", "(model − measured) / error"), 3),
        "Residuals, averaged over replicates. A line of strong colour suggests a missing interaction.",
        "residuals",
    )
    yield table(worst_first, "Measurements, worst first", "fit.csv")


def parity_panels(results: Results, fit: pd.DataFrame) -> Iterator[Panel]:
    """For each kind, the values in the model's units, and the same as multiples of the reference."""
    assert results.data
    fit = fit.merge(results.data.rows[[*_KEYS, "relative"]].drop_duplicates(_KEYS), on=_KEYS, how="left")
    reference = reference_values(results).reindex(pd.MultiIndex.from_frame(fit[["kind", "name"]]))
    fit["scale"] = np.where(fit["relative"].eq(True), 1.0, reference.where(reference != 0))
    fit["scale"] = fit["scale"].where(fit["relative"].eq(True) | results.model.has_reference)
    for title, rows in sorted(by_unit(fit, results.model), key=lambda group: not group[0].startswith("Flux")):
        if len(absolute := rows[~rows["relative"].eq(True)]):
            yield _parity(absolute, title, 30)
        folds = rows.assign(**rows[_AMOUNTS].div(rows["scale"], axis=0))
        # Dividing by a negative flux turns an interval round.
        ends = folds[["lower", "upper"]]
        folds = folds.assign(error=folds["error"].abs(), lower=ends.min(axis=1), upper=ends.max(axis=1))
        if len(folds := folds[(folds["measured"] > 0) & (folds["median"] > 0)]):
            yield _parity(folds, f"{title.partition(' (')[0]}, as a multiple of the reference", 4)


def by_unit(rows: pd.DataFrame, model: Model) -> list[tuple[str, pd.DataFrame]]:
    """The rows that can share an axis, with its title."""

    def title(kind: str, name: str) -> str:
        unit = unit_of(kind, name, model)
        noun = "growth rate" if kind == "flux" and unit != model.units.rate else kind
        return f"{noun.capitalize()} ({unit})" if unit else name

    keys = list(zip(rows["kind"], rows["name"], strict=True))
    titles = {key: title(*key) for key in set(keys)}
    return list(rows.groupby(np.array([titles[key] for key in keys]), sort=False))


def _parity(rows: pd.DataFrame, title: str, log_beyond: float) -> Panel:
    measured, error, fitted = rows["measured"], rows["error"], rows["median"]
    low, high = pd.concat([measured, fitted]).agg(["min", "max"])
    log = low > 0 and high > log_beyond * low
    # With few points, axes that end at them would make a gap within the error look like a miss.
    margin = max(0.08 * ((high - low) or abs(high) or 1), 2 * np.nan_to_num(error.median()))
    span = (low / 1.5, high * 1.5) if log else (low - margin, high + margin)
    panel = Panel(title, "Measured", "Fitted", span, span, log, log)
    panel.line(span, span, GREY, dashed=True)
    panel.bars(np.maximum(measured - error, span[0]), fitted, measured + error, fitted, GREY)
    panel.bars(measured, np.maximum(rows["lower"], span[0]), measured, rows["upper"], GREY)
    for far, part in rows.groupby(rows["residual"].abs() > 2):
        tips = (part["name"] + " in " + part["condition"]).tolist()
        panel.points(part["measured"], part["median"], VERMILION if far else BLUE, tips=tips)
    return panel
