"""The page of a search for effectors, and its improved model file."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup

from enzemble.analysis.score_test import STRONG
from enzemble.analysis.structure.interactions import Interaction
from enzemble.formats.model_writer import model_text
from enzemble.report import kinetic
from enzemble.report.blocks import Finding, Section, figure, paragraph, table
from enzemble.report.compare import estimates, unconverged_fits
from enzemble.report.markup import counted, listed
from enzemble.runs.results import Results

TABLES = ("interactions", "trials", *kinetic.TABLES)
IMPROVED = "improved.toml"
SHOWN = 15
FARTHEST = 10  # times the threshold: a larger factor would squeeze all others onto it
VERBS = {"activator": "activates", "inhibitor": "inhibits"}


def improved_text(results: Results) -> str:
    notes: dict[str, list[str]] = {}
    model = results.model  # which lacks the last interaction if its fit was interrupted
    for row in _accepted(results).itertuples():
        model = _interaction(row).added_to(model)
        notes.setdefault(f"reactions.{row.reaction}", []).append(
            f"Discovered: {_interaction(row)} ({_factor(row)})."
        )
    return "".join(f"# Caution: {doubt.text}\n" for doubt in results.doubts) + model_text(model, notes)


FILES = {IMPROVED: improved_text}


def findings(results: Results) -> list[Finding]:
    return [*_verdict(results), *_doubts(results), *unconverged_fits(results), *kinetic.findings(results)]


def _accepted(results: Results) -> pd.DataFrame:
    return results.tables["interactions"].query("accepted").sort_values("round")


def _interaction(row: Any) -> Interaction:
    return Interaction(row.reaction, row.metabolite, row.effect)


def _factor(row: Any) -> str:
    return f"log Bayes factor {row.log_bayes_factor:.1f} ± {row.error:.1f}"


def _verdict(results: Results) -> Iterator[Finding]:
    facts, rows, accepted = results.diagnostics, results.tables["interactions"], _accepted(results)
    for row in accepted.itertuples():
        yield Finding(f"Accepted: {_interaction(row)} ({_factor(row)}).")
    bar = f"With {counted(facts['candidates'], 'candidate')}, it takes a log Bayes factor of "
    bar += f"{facts['threshold']:.1f}."
    others = rows[~rows["accepted"] & (rows["rival_of"] == "") & (rows["note"] == "")]
    when = " before the search was stopped" * facts["interrupted"]
    words = f"No {'other ' * bool(len(accepted))}interaction was accepted{when}. {bar}"
    for row in others[others["round"] > accepted["round"].to_numpy().max(initial=0)].head(1).itertuples():
        words += f" The best is {_interaction(row)}, at {row.log_bayes_factor:.1f}"
        words += "." if row.basis == "evidence" else " by the screening's estimate."
        words += " It has not passed every test yet." * facts["interrupted"]
    yield Finding(words)
    if len(accepted) and not facts["interrupted"]:
        yield Finding(f"The improved model is {IMPROVED}. The other findings describe its ensemble.")


def _doubts(results: Results) -> Iterator[Finding]:
    rows, accepted, settings = results.tables["interactions"], _accepted(results), results.settings
    if results.diagnostics["interrupted"]:
        words = f"The search was interrupted. Finished candidates are kept; resume it, or search {IMPROVED}."
        yield Finding(f"{words} The ensemble may lack the last interaction that was accepted.", warning=True)
    elif (
        rows["round"].max() == settings["most"]
        and (accepted["round"] == settings["most"]).any()
        and not rows["accepted"].all()
    ):
        yield Finding(f"The search stopped at its limit. To go on, search {IMPROVED}.", warning=True)
    if factor := results.diagnostics["errors_widened"]:
        words = f"The model still misses the data by {factor:.0f} errors, so the worst sds were widened."
        yield Finding(f"{words} Check the table before you trust any of this.", warning=True)
    for row in accepted.itertuples():
        rivals = rows[rows["rival_of"] == str(found := _interaction(row))]
        if names := [str(_interaction(rival)) for rival in rivals.itertuples()]:
            yield Finding(
                f"The data cannot tell {found} from {listed(names, 4)}. An experiment that moves "
                "these metabolites apart, or measures them, could.",
                warning=True,
            )
        if row.gain < STRONG:
            yield Finding(
                f"The data favour {found} only weakly over an unexplained bend in that rate law.",
                warning=True,
            )
    for row in results.tables["trials"].query("note != ''").itertuples():
        yield Finding(f"Set aside: {_interaction(row)} ({row.note}).")


def sections(results: Results) -> list[Section]:
    return [Section("Interactions", list(_blocks(results))), *kinetic.sections(results)]


def _blocks(results: Results) -> Iterator[Markup]:
    rows, trials = results.tables["interactions"], results.tables["trials"]
    yield paragraph(
        "Each round screens all candidates, fits the most promising one by one, and accepts at most one. If the "
        "leader fails, it also fits many together, as the survey. A Bayes factor "
        "compares the model with the effector to one whose enzyme is cooperative without it. The gain is "
        "against the model as it stood. An accepted candidate and its rivals are shown as they were in that "
        "round, and the others with all accepted ones in place."
    )
    top = rows.head(SHOWN)
    names = pd.Series([f"{row.metabolite} {VERBS[row.effect]} {row.reaction}" for row in top.itertuples()])
    threshold = results.diagnostics["threshold"]
    is_cut = (top["log_bayes_factor"] > FARTHEST * threshold).to_numpy()
    names = names.mask(
        is_cut, [f"{name} ({x:.0f})" for name, x in zip(names, top["log_bayes_factor"], strict=True)]
    )
    factors = top["log_bayes_factor"].clip(upper=FARTHEST * threshold)
    drawn = estimates(names, factors, top["error"], "Log Bayes factor", threshold)
    caption = (
        "The leading candidates. The line is the threshold for acceptance. Bars are two Monte Carlo errors "
        "on each side; a point without one is the screening's estimate."
        + " A factor that is given in brackets lies beyond the axis."
        * int(is_cut.any())
    )
    yield figure(drawn, caption, "interactions")
    yield table(rows, "All candidates", "interactions.csv", folded=False)
    if len(trials):
        yield table(trials, "Every fit, round by round", "trials.csv")
