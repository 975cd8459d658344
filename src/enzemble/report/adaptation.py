"""What a fit says of the enzymes that had to change."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.errors import listing
from enzemble.report.blocks import Finding, figure, paragraph, table
from enzemble.report.heat_map import colour_limit, heat_map
from enzemble.report.markup import listed, number, percent
from enzemble.runs.results import Results

MOST_NAMED = 3


def adaptation_findings(results: Results) -> Iterator[Finding]:
    if (changes := _sure_changes(results)).empty:
        return
    rows = results.tables["adaptation"].set_index(["condition", "reaction", "quantity"])["median"]
    groups, growth = list(changes.groupby("condition", sort=False)), results.model.growth
    for condition, own in groups[:MOST_NAMED]:
        named = []
        for reaction in own["reaction"].head(MOST_NAMED):
            fold, share = (rows.get((condition, reaction, quantity)) for quantity in ("fold", "share"))
            added = (
                f"{rows.get((condition, reaction, 'flux'), np.nan):+.2g} {results.model.flux_unit(reaction)}"
            )
            explained = (
                f", which explains {percent(share)} of its change of flux" if share is not None else ""
            )
            name = "the capacity for growth" if growth and reaction == growth.id else reaction
            named.append(f"{name} ({added if fold is None else f'{number(fold, 2)}-fold'}{explained})")
        yield Finding(
            f"In {condition}, enzymes that were not set had to change: most surely {listed(named)}."
        )
    if others := [str(condition) for condition, _ in groups[MOST_NAMED:]]:
        yield Finding(f"Enzymes also had to change in {listing(others)}.")


def adaptation_blocks(results: Results) -> Iterator[Markup]:
    if results.diagnostics.get("adaptation_ruled_out"):
        yield paragraph(
            "The data rule out changes in the enzymes that were not set, so predictions allow for none."
        )
    if "adaptation" not in results.tables:
        return
    rows = results.tables["adaptation"]
    if _sure_changes(results).empty:
        yield paragraph("No single enzyme surely differs from the level that its condition gives it.")
        yield table(rows, "Adaptation", "adaptation.csv")
        return
    yield paragraph(
        "The fit lets enzymes differ from their set levels in each condition, so a close match alone proves little: "
        "validate tests the predictions. The fold is a reaction's flux over what its rate law gives without that "
        "change. The share is the part of the change in the flux's logarithm that the fold explains. Metabolites and "
        "the enzymes that were set explain the rest, and work against it where the share is over 1. An effector "
        "that the model lacks looks like a change of enzyme too."
    )
    folds = rows[rows["quantity"] == "fold"]
    cells = folds.assign(**{end: np.log2(folds[end]) for end in ("median", "lower", "upper")})
    titles = ("Condition", "Reaction", "log2 fold")
    if not cells.empty:
        drawn = heat_map(cells, "condition", "reaction", titles, colour_limit(cells))
        caption = (
            "The median change in each enzyme's activity. Where it may be none, the number is in brackets or the "
            "square is small. A reaction that is deleted, idle or reversed has no fold."
        )
        yield figure(drawn, caption, "adaptation")
    medians = rows.pivot(index=["condition", "reaction"], columns="quantity", values="median")
    sure = _sure_changes(results)[["condition", "reaction"]].join(medians, on=["condition", "reaction"])
    yield table(sure.rename(columns={"flux": "added flux"}), "The sure changes, surest first", folded=False)
    yield table(rows, "Adaptation", "adaptation.csv")


def _sure_changes(results: Results) -> pd.DataFrame:
    """The reactions whose 95% interval excludes no change, surest first."""
    if (rows := results.tables.get("adaptation")) is None:
        return pd.DataFrame()
    none = rows["quantity"].map({"fold": 1.0, "flux": 0.0})
    margin = np.maximum(rows["lower"] - none, none - rows["upper"]) / rows["sd"]
    sure = rows.assign(margin=margin)[margin > 0].sort_values("margin", ascending=False, kind="stable")
    return sure.drop_duplicates(["condition", "reaction"])
