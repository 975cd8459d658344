"""The page of `design`: the chosen experiments, among all the candidates."""

import pandas as pd
from markupsafe import Markup

from enzemble.report.blocks import Finding, Section, figure, table
from enzemble.report.charts import Panel, chart
from enzemble.report.intervals import interval_chart
from enzemble.report.markup import number, percent
from enzemble.report.svg import BLUE, GREY, VERMILION
from enzemble.runs.results import Results

TABLES = ()
SHOWN, NAMED = 20, 5
LITTLE, RISKY = 0.05, 0.05  # bits, and a share of the draws


def findings(results: Results) -> list[Finding]:
    chosen, found = _chosen(results), []
    for rank, row in enumerate(chosen.head(NAMED).itertuples()):
        times = f", sampled at {row.sample_at} {results.model.units.time}," if "sample_at" in chosen else ""
        bits = f"{number(round(row.information, 3), 2)} bits"
        words = f"Next, {row.condition}{times} adds {bits}."
        if rank == 0:
            words = f"{row.condition}{times} tells most about {results.settings['about']}: {bits}."
        if row.chance_of_failure >= RISKY:
            words += f" {percent(row.chance_of_failure)} of the draws give no prediction for it."
        if (piling := getattr(row, "chance_of_pile_up", 0.0)) >= RISKY:
            words += f" In {percent(piling)}, a metabolite rises over a hundredfold, so it may never settle."
        found.append(Finding(words))
    if chosen["information"].sum() < LITTLE:
        words = "None of the candidates would tell much. Try larger changes, or measure more."
        found.append(Finding(words, warning=True))
    return found


def sections(results: Results) -> list[Section]:
    candidates, chosen = results.tables["candidates"], _chosen(results)
    shown = candidates[(candidates.index < SHOWN) | candidates["condition"].isin(chosen["condition"])]
    shown = shown.dropna().merge(chosen[["condition", "information"]], how="left")
    series = {
        label: pd.DataFrame(dict.fromkeys(("median", "lower", "upper"), shown[column]))
        for label, column in (("added to the batch", "information"), ("alone", "information_alone"))
    }
    caption = (
        "The candidates that tell most alone. The batch passes over those that would repeat what an earlier "
        "member tells."
    )
    ranking = interval_chart(list(shown["condition"]), series, "Expected information (bits)", (BLUE, GREY))
    blocks = [
        table(results.tables["experiments"], "The chosen experiments", folded=False),
        figure(ranking, caption, "information"),
        *([_sampling(results)] if "times" in results.tables else []),
        table(candidates, "Every candidate"),
        table(results.tables["assay"], "What is measured: sd = relative error × value + least error"),
    ]
    return [Section("Experiments", blocks)]


def _chosen(results: Results) -> pd.DataFrame:
    return results.tables["experiments"].drop_duplicates("condition")


def _sampling(results: Results) -> Markup:
    panels = []
    for name, rows in results.tables["times"].groupby("condition", sort=False):
        times, bits = rows["time"], rows["information_alone"]
        is_wide = times.min() > 0 and times.max() > 30 * times.min()
        panels.append(panel := Panel(name, f"Time ({results.model.units.time})", "Bits", log_x=is_wide))
        panel.rule(0.0)
        panel.line(times, bits, GREY)
        panel.points(times[rows["chosen"]], bits[rows["chosen"]], VERMILION, 3.5)
    caption = "What one sample would tell alone. The chosen times are those that tell most together."
    return figure(chart(panels, {"chosen": VERMILION}), caption, "times")
