"""The page of `validate`: held-out predictions against their measurements, and the suspect reactions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from enzemble.analysis.score_test import STRONG, threshold
from enzemble.report.blocks import Finding, Section, figure, table
from enzemble.report.charts import chart
from enzemble.report.compare import unconverged_fits
from enzemble.report.fit_figures import MAX_POINTS, parity_panels
from enzemble.report.heat_map import heat_map
from enzemble.report.intervals import interval_chart
from enzemble.report.markup import counted, listed, number, percent
from enzemble.report.svg import BLUE, VERMILION
from enzemble.runs.results import Results

TABLES = ("reactions", "conditions", "held_out", "reference")
POOR_COVERAGE = 0.85
SHOWN = 20


def findings(results: Results) -> list[Finding]:
    return [*unconverged_fits(results), *_predictions(results), _suspect(results.tables["reactions"])]


def _predictions(results: Results) -> Iterator[Finding]:
    if (rows := results.tables.get("conditions")) is None:
        return
    weights, worst = rows["measurements"], rows.iloc[0]
    inside = float(np.average(rows["inside"], weights=weights))
    miss, idle = ((rows[name] ** 2 * weights).sum() / weights.sum() for name in ("miss", "miss_if_unchanged"))
    yield Finding(
        f"With {counted(len(rows), 'condition')} left out in turn, {percent(inside)} of the measurements fall "
        "inside their 95% intervals." + " The model is too sure of itself." * (inside < POOR_COVERAGE),
        warning=inside < POOR_COVERAGE,
    )
    yield Finding(
        f"The predictions miss by {number(miss**0.5, 2)} errors (RMS); predicting no change would miss by "
        f"{number(idle**0.5, 2)}. The hardest is {worst['condition']}, missed by {number(worst['miss'], 2)}.",
        warning=miss > max(idle, 4),
    )
    if (doubted := rows[rows["failed_draws"] > 0.5])["condition"].any():
        yield Finding(
            f"Without its own data, most draws give no prediction for {listed([*doubted['condition']])}."
        )


def _suspect(rows: pd.DataFrame) -> Finding:
    best = rows.iloc[0]
    if best["log_bayes_factor"] < threshold(len(rows)):
        return Finding("No one reaction is at odds with the data.")
    alternatives = rows["reaction"][1:][
        rows["log_bayes_factor"][1:] > best["log_bayes_factor"] - STRONG
    ].tolist()
    return Finding(
        f"{best['reaction']} is most at odds with the data (log Bayes factor {number(best['log_bayes_factor'])}): "
        f"in {best['worst_condition']} it runs at {number(best['fold_off'], 2)} times what its rate law allows. "
        + (f"The data would fit a fault in {listed(alternatives)} about as well. " if alternatives else "")
        + "`discover` looks for a missing effector.",
        warning=True,
    )


def sections(results: Results) -> list[Section]:
    reactions = results.tables["reactions"]
    shown = reactions.head(SHOWN)
    series = {"": pd.DataFrame(dict.fromkeys(("median", "lower", "upper"), shown["log_bayes_factor"]))}
    caption = (
        "The evidence that a reaction's activity is off by a different factor in each condition. "
        f"Above {threshold(len(reactions)):.1f} it is a suspect."
    )
    suspects = figure(
        interval_chart(list(shown["reaction"]), series, "Log Bayes factor"), caption, "suspects"
    )
    last = Section("Reactions", [suspects, table(reactions, "Most suspect first", "reactions.csv")])
    return [_held_out(results), last] if "held_out" in results.tables else [last]


def _held_out(results: Results) -> Section:
    rows = results.tables["held_out"].sort_values("surprise", key=abs, ascending=False, kind="stable")
    points = rows.head(MAX_POINTS).assign(residual=lambda own: own["surprise"])
    panels = [*parity_panels(results, points.drop(columns="relative"))]
    for panel in panels:
        panel.y_label = "Predicted"
    key = {"as expected": BLUE, "surprising": VERMILION}
    held = results.tables["held_out"]
    names = held["name"].where(held["kind"] == "flux", "[" + held["name"] + "]")
    cells = held.groupby([names, "condition"], sort=False)["surprise"].mean().reset_index(name="median")
    blocks = [
        figure(
            chart(panels, key, columns=2, size=(340, 300)),
            "Each measurement with its error (across), and its 95% interval from the other conditions (up).",
            "held_out",
        ),
        figure(
            heat_map(cells, "name", "condition", ("Measured", "Left out", "Surprise (sds)"), 3),
            "How far each measurement lies above its prediction, allowing for the uncertainty of both.",
            "surprise",
        ),
        table(results.tables["conditions"], "Conditions, worst first", "conditions.csv", folded=False),
        table(rows, "Measurements, most surprising first", "held_out.csv"),
    ]
    return Section("Leaving out each condition", blocks)
