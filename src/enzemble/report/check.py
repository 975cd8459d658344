"""The page of `check`: what the input holds, and how the prior fares on it."""

from collections.abc import Iterator
from math import isnan

from enzemble.report.blocks import Finding, Section, table
from enzemble.report.markup import counted, listed, number, percent, quantity
from enzemble.report.network_map import network_map
from enzemble.report.reading import reading
from enzemble.runs.folder import MEASUREMENTS
from enzemble.runs.results import Results

TITLES = {
    "unreached": "Readings far from all that the prior's draws give",
    "experiments": "The share of the prior's draws that give a result in each experiment",
    "ranges": "What the balances and thermodynamics allow at the reference",
    "pools": "Conserved pools",
}
TABLES = tuple(TITLES)
COUNTED = {"reactions": "reaction", "balanced_metabolites": "balanced metabolite", "parameters": "parameter"}
MOST_NAMED = 5
FEW = 0.1  # a share of draws so small that it points to a fault in the model


def findings(results: Results) -> list[Finding]:
    return [*_contents(results), *_trial(results), *_unreached(results)]


def _contents(results: Results) -> Iterator[Finding]:
    facts, pools = results.diagnostics, results.tables["pools"]["conserved"].tolist()
    parts = [counted(facts[key], noun) for key, noun in COUNTED.items() if key in facts]
    yield Finding(f"The model has {listed(parts)}.")
    if pools:
        yield Finding(f"These totals are conserved: {listed(pools, 8)}.")
    if results.data:
        rows, conditions = counted(facts["rows"], "row"), counted(facts["conditions"], "condition")
        yield Finding(f"The data have {rows} in {conditions}.")
    if (log_likelihood := facts.get("log_likelihood")) is not None:
        text = f"At the parameters' nominal values, the log likelihood is {log_likelihood:.4f}."
        yield Finding(text, warning=log_likelihood == float("-inf"))


def _rests(results: Results) -> bool:
    return results.model.steady and results.model.has_reference


def _trial(results: Results) -> Iterator[Finding]:
    if (stable := results.diagnostics.get("stable_share")) is not None and _rests(results):
        yield Finding(f"{percent(stable)} of the prior's draws are stable.", warning=stable < FEW)
    if (experiments := results.tables.get("experiments")) is None:
        return
    hardest = experiments.iloc[experiments["carried"].argmin()]
    is_timed = results.data and results.data.rows["time"].notna().any()
    draw = "stable draw" if _rests(results) else "draw"
    does, do = ("can be simulated",) * 2 if is_timed else ("reaches a steady state", "reach a steady state")
    if hardest["carried"] == 1:
        yield Finding(f"Every {draw} {does} in every experiment.")
    else:
        yield Finding(
            f"The hardest experiment is {hardest['condition']}: {percent(hardest['carried'])} of the "
            f"{draw}s {do} in it. The commonest failure: {hardest['commonest_failure']}.",
            warning=hardest["carried"] < FEW,
        )


def _unreached(results: Results) -> Iterator[Finding]:
    if (rows := results.tables.get("unreached")) is None:
        return
    for row in rows.head(MOST_NAMED).itertuples():
        ends = dict.fromkeys(map(number, (row.low, row.high)))
        when = "" if isnan(row.time) else f" at {row.time:g} {results.model.units.time}"
        yield Finding(
            f"{row.place}: {quantity(row.kind, row.name)} in {row.condition}{when} reads {number(row.value)}, but the "
            f"prior's draws give {' to '.join(ends)}. Check its unit, and the "
            "condition's inputs.",
            warning=True,
        )
    if len(rows) > MOST_NAMED:
        yield Finding(
            f"In all, no draw comes near {len(rows):,} readings: see the table unreached.", warning=True
        )


def sections(results: Results) -> list[Section]:
    fluxes = {}
    if (ranges := results.tables.get("ranges")) is not None:
        rows = ranges[ranges["kind"] == "flux"].set_index("name")
        fluxes = ((rows["low"] + rows["high"]) / 2).loc[lambda middle: middle.abs() < float("inf")].to_dict()
    tables = [
        table(results.tables[name], title, f"{name}.csv", folded=False)
        for name, title in TITLES.items()
        if len(results.tables.get(name, ()))
    ]
    network = [network_map(results.model, fluxes)] if results.model.reactions else []
    sections = [Section("Network", network), Section("Tables", tables)]
    if results.data:
        rows = table(reading(results.model, results.data), "As they were read", MEASUREMENTS, folded=False)
        sections.insert(1, Section("Measurements", [rows]))
    return [section for section in sections if section.blocks]
