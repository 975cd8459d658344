"""The part of a fit's page on separate modes."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from enzemble.report.blocks import Finding, figure, paragraph, table
from enzemble.report.intervals import interval_chart
from enzemble.report.markup import listed, number, percent
from enzemble.runs.results import Results

NAMED_MODES, NAMED_QUANTITIES = 3, 2
ROUGH = 0.5  # a weight's error, over the weight


def mode_findings(results: Results) -> Iterator[Finding]:
    if (rows := results.tables.get("modes")) is None:
        return
    modes = [own for _, own in rows.groupby("mode")]
    claims = " ".join(
        f"In mode {i + 1}, with a probability of {_weight(own)}, "
        f"{listed([_claim(row) for row in own.head(NAMED_QUANTITIES).itertuples()])}."
        for i, own in enumerate(modes[:NAMED_MODES])
    )
    is_rough = bool((rows["weight_error"] > ROUGH * rows["weight"]).any())
    rough = " The sampler's independent runs disagree on the probabilities; more draws may settle them."
    yield Finding(
        f"The data have {len(modes)} separate explanations (modes), with nothing in between. {claims}"
        f"{rough * is_rough} All other tables pool the modes, so a median there may fit none. Measuring a quantity "
        "in modes.csv would tell them apart.",
        warning=True,
    )


def mode_blocks(results: Results) -> Iterator[Markup]:
    if (rows := results.tables.get("modes")) is None:
        return
    yield paragraph(
        "The draws fall into separate groups, each of which explains the data in its own way. A mode's weight is its "
        "probability, and the error comes from the scatter between the sampler's independent runs. These quantities "
        "tell the modes apart best. Predictions count each mode by its weight."
    )
    for i, (quantity, own) in enumerate(rows.groupby("quantity", sort=False)):
        if i < 2 * NAMED_QUANTITIES:
            names = [f"Mode {row.mode} ({percent(row.weight)})" for row in own.itertuples()]
            title = str(quantity) + f" ({own['unit'].iloc[0]})" * bool(own["unit"].iloc[0])
            is_wide = bool(0 < 10 * own["lower"].min() < own["upper"].max())
            drawn = interval_chart(names, {"mode": own}, title, log=is_wide, guide=None)
            yield figure(drawn, "Medians and 95% intervals in each mode.", f"modes-{i + 1}")
    yield table(rows.drop(columns=["mean", "sd"]), "What each mode claims", "modes.csv", folded=False)


def _weight(rows: pd.DataFrame) -> str:
    return f"{percent(rows['weight'].iloc[0])} ± {max(100 * rows['weight_error'].iloc[0], 1):.0f}%"


def _claim(row: pd.Series) -> str:
    article = "the " * (" " in row.quantity)  # a parameter has a name of its own
    value = f"{number(row.median)} {row.unit}".strip()
    return f"{article}{row.quantity} is {value} ({number(row.lower)} to {number(row.upper)})"
