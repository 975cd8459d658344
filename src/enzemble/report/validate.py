"""The page of `validate`: held-out predictions against their measurements, and the suspect reactions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.analysis.score_test import STRONG, threshold
from enzemble.model.model import Model
from enzemble.report.blocks import Finding, Section, figure, table
from enzemble.report.charts import chart
from enzemble.report.compare import unconverged_fits
from enzemble.report.fit_figures import MAX_POINTS, parity_panels
from enzemble.report.heat_map import heat_map
from enzemble.report.intervals import interval_chart
from enzemble.report.markup import counted, listed, number, percent
from enzemble.report.svg import BLUE, VERMILION
from enzemble.runs.results import Results

TABLES = ("reactions", "conditions", "held_out", "baselines", "reference")
POOR_COVERAGE = 0.85
SHOWN, MOST_KINDS = 20, 3


def findings(results: Results) -> list[Finding]:
    suspect = [_suspect(results.tables["reactions"])] if "reactions" in results.tables else []
    return [*_baselines(results), *unconverged_fits(results), *_predictions(results), *suspect]


def _baselines(results: Results) -> Iterator[Finding]:
    """Where a baseline is better, that comes first."""
    rows, found = results.tables.get("baselines", pd.DataFrame({"kind": []})), []
    for kind, part in rows.groupby("kind", sort=False):
        if len(part) > 1:
            ours, best = part.iloc[0], part.iloc[1:].sort_values("error").iloc[0]
            unit = f" {_unit(str(kind), results.model)}".rstrip()
            theirs, own = (f"{number(row['error'])}{unit}" for row in (best, ours))
            if is_beaten := bool(best["error"] < ours["error"]):
                text = f"A plain baseline predicts better than this model: for {kind}, the RMS error of "
                text += f"{best['method']} is {theirs}, and the model's {own}."
            else:
                text = f"For {kind}, the model beats the plain baselines: its RMS error is {own}, against {theirs} "
                text += f"for the best of them ({best['method']})."
            found.append(Finding(text, warning=is_beaten))
    yield from sorted(found, key=lambda finding: not finding.warning)[:MOST_KINDS]


def _unit(kind: str, model: Model) -> str:
    growth = model.flux_unit(model.growth.id) if model.growth else ""
    return {"flux": model.units.rate, "growth": growth, "concentration": model.units.concentration}.get(
        kind, ""
    )


def _predictions(results: Results) -> Iterator[Finding]:
    if (rows := results.tables.get("conditions")) is None:
        return
    how = "that it was not fitted to" if results.settings.get("against") else "left out in turn"
    weights, worst = rows["measurements"], rows.iloc[0]
    inside = float(np.average(rows["inside"], weights=weights))
    miss, idle = ((rows[name] ** 2 * weights).sum() / weights.sum() for name in ("miss", "miss_if_unchanged"))
    yield Finding(
        f"With {counted(len(rows), 'condition')} {how}, {percent(inside)} of the measurements fall "
        "inside their 95% intervals." + " The model is too sure of itself." * (inside < POOR_COVERAGE),
        warning=inside < POOR_COVERAGE,
    )
    yield Finding(
        f"The predictions miss by {number(miss**0.5, 2)} times the measurements' error (RMS), and no change by "
        f"{number(idle**0.5, 2)} times. The hardest is {worst['condition']}, at {number(worst['miss'], 2)} times.",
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
        + "Its enzyme's level may have changed, or an effector be missing, which `discover` looks for.",
        warning=True,
    )


def sections(results: Results) -> list[Section]:
    makers = {"baselines": _comparison, "held_out": _held_out, "reactions": _reactions}
    return [make(results) for name, make in makers.items() if len(results.tables.get(name, ()))]


def _comparison(results: Results) -> Section:
    rows, blocks = results.tables["baselines"], list[Markup]()
    for kind, part in list(rows.groupby("kind", sort=False))[:MOST_KINDS]:
        names = [f"{row.method} ({percent(row.coverage)} covered)" for row in part.itertuples()]
        series = {
            label: pd.DataFrame(
                dict.fromkeys(("median", "upper"), part[column] / part[column].iloc[0])
            ).assign(lower=0)
            for label, column in (("error", "error"), ("interval score", "interval_score"))
        }
        caption = (
            f"Predictions of {kind}: shorter is better. The interval score is the width of the 95% interval plus a "
            "penalty for each miss. A baseline's interval comes from its own misses on these data, which flatters it."
        )
        drawn = interval_chart(names, series, f"For {kind}, as a multiple of the model's", guide=1.0)
        blocks.append(figure(drawn, caption, f"baselines-{len(blocks) + 1}"))
    return Section("Beside plain baselines", [*blocks, table(rows, "Scores", "baselines.csv", folded=False)])


def _reactions(results: Results) -> Section:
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
    return Section("Reactions", [suspects, table(reactions, "Most suspect first", "reactions.csv")])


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
            "Each measurement with its error (across), and the 95% interval of its prediction (up).",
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
    return Section("Other data" if results.settings.get("against") else "Leaving out each condition", blocks)
