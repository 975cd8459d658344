"""What a fit says of the enzymes that had to change."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.report.blocks import Finding, figure, paragraph, table
from enzemble.report.heat_map import colour_limit, heat_map
from enzemble.report.markup import listed, number, percent
from enzemble.runs.results import Results

MOST_NAMED = 3


def adaptation_findings(results: Results) -> Iterator[Finding]:
    if (changes := _sure_changes(results)).empty:
        return
    rows = results.tables["adaptation"].set_index(["condition", "reaction", "quantity"])["median"]
    for condition, own in list(changes.groupby("condition", sort=False))[:MOST_NAMED]:
        named = []
        for reaction in own["reaction"].head(MOST_NAMED):
            fold, share = (rows.get((condition, reaction, quantity)) for quantity in ("fold", "share"))
            added = (
                f"{rows.get((condition, reaction, 'flux'), np.nan):+.2g} {results.model.flux_unit(reaction)}"
            )
            explained = f", {percent(share)} of its change of flux" if share is not None else ""
            named.append(f"{reaction} ({added if fold is None else f'{number(fold, 2)}-fold'}{explained})")
        yield Finding(
            f"In {condition}, enzymes that were not set had to change: most surely {listed(named)}."
        )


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
        "The fold is a reaction's flux over what its rate law gives with the enzyme as it was set, or else as at the "
        "reference. The share is the part of the change in the flux's logarithm that the fold explains; metabolites "
        "and the enzymes that were set explain the rest. Neither is given where the data leave its sign open."
    )
    folds = rows[rows["quantity"] == "fold"]
    cells = folds.assign(**{end: np.log2(folds[end]) for end in ("median", "lower", "upper")})
    titles = ("Condition", "Reaction", "log2 fold")
    if not cells.empty:
        drawn = heat_map(cells, "condition", "reaction", titles, colour_limit(cells))
        yield figure(drawn, "The change in each enzyme's activity that the data call for.", "adaptation")
    yield table(rows, "Adaptation", "adaptation.csv")


def _sure_changes(results: Results) -> pd.DataFrame:
    """The reactions whose 95% interval excludes no change, surest first."""
    if (rows := results.tables.get("adaptation")) is None:
        return pd.DataFrame()
    none = rows["quantity"].map({"fold": 1.0, "flux": 0.0})
    margin = np.maximum(rows["lower"] - none, none - rows["upper"]) / rows["sd"]
    sure = rows.assign(margin=margin)[margin > 0].sort_values("margin", ascending=False, kind="stable")
    return sure.drop_duplicates(["condition", "reaction"])
