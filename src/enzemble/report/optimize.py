"""The page of `optimize`: the interventions, with their gains and risks."""

import pandas as pd

from enzemble.formats.units import unit_of
from enzemble.report.blocks import Finding, Section, figure, table
from enzemble.report.intervals import interval_chart
from enzemble.report.markup import listed, number, percent
from enzemble.report.svg import BLUE, VERMILION
from enzemble.runs.results import Results

TABLES = ()
_ENDS = ("median", "lower", "upper")


def findings(results: Results) -> list[Finding]:
    settings, best = results.settings, results.tables["interventions"].iloc[0]
    after, gain = ([number(best[f"{part}_{end}"]) for end in _ENDS] for part in (settings["kind"], "gain"))
    change = _change(results)
    words = (
        f"{best['condition']} takes {_goal(results)} from {number(results.diagnostics['before'])} to "
        f"{after[0]} {_unit(results)}".rstrip()
        + f": a {change} of {gain[0]} (95% interval {gain[1]} to {gain[2]})."
    )
    if (growth := results.model.growth) and settings["goal"] != growth.id and "growth_median" in best:
        words += f" It grows at {number(best['growth_median'], 2)} {results.model.flux_unit(growth.id)}."
    failure = "have no living steady state" if settings["at"] is None else "cannot be integrated"
    risks = [f"{percent(best['chance_of_gain'])} show a {change}"]
    if best["chance_of_failure"]:
        dying = f" ({percent(best['dies'])} die)" if best.get("dies") else ""
        risks.append(f"{percent(best['chance_of_failure'])} {failure}{dying}")
    if best.get("chance_past_limits"):
        risks.append(f"{percent(best['chance_past_limits'])} break a limit")
    return [Finding(words, warning=best["reliable_gain"] <= 0), Finding(f"Of the draws, {listed(risks)}.")]


def sections(results: Results) -> list[Section]:
    rows = results.tables["interventions"]
    plans, change = rows.drop_duplicates("condition"), _change(results)
    series = {
        f"{change}, with its 95% interval": pd.DataFrame({end: plans[f"gain_{end}"] for end in _ENDS}),
        f"reliable {change}": pd.DataFrame(dict.fromkeys(_ENDS, plans["reliable_gain"])),
    }
    title = f"{'Rise' if results.settings['sign'] > 0 else 'Fall'} in {_goal(results)}"
    title += f" ({unit})" if (unit := _unit(results)) else ""
    caption = (
        f"The reliable {change} is the mean over the worse half of the draws. A draw that fails or breaks a limit "
        f"counts as no {change}."
    )
    brief = plans.filter(
        regex=f"^(condition|({results.settings['kind']}|growth)_median|reliable_gain|chance_.*)$"
    )
    brief = brief.rename(columns=lambda name: name.removesuffix("_median")).rename(columns={"ratio": "yield"})
    changed = set(rows["name"][rows["kind"] == "enzyme"])
    rules = {r.enzyme: r.genes for r in results.model.reactions if r.genes and r.enzyme in changed}
    genes = pd.DataFrame(rules.items(), columns=["enzyme", "genes"])
    blocks = [
        figure(interval_chart(list(plans["condition"]), series, title, (BLUE, VERMILION)), caption, "gains"),
        table(brief, "Best first", folded=False),
        *[table(genes, "The genes of those enzymes", folded=False)] * (not genes.empty),
        table(rows, "Their inputs, with every figure"),
    ]
    return [Section("Interventions", blocks)]


def _change(results: Results) -> str:
    return "gain" if results.settings["sign"] > 0 else "fall"


def _goal(results: Results) -> str:
    settings = results.settings
    when = "" if settings["at"] is None else f" at {settings['at']:g} {results.model.units.time}"
    return (
        f"the {'yield' if settings['kind'] == 'ratio' else settings['kind'] + ' of'} {settings['goal']}{when}"
    )


def _unit(results: Results) -> str:
    if results.settings["kind"] == "ratio":
        return ""
    if results.settings["relative"]:
        return "times the reference's"
    return unit_of(results.settings["kind"], results.settings["goal"], results.model)
