"""The part of an ensemble's page on the parameters of the user's own formulas."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.model.declarations import Parameter
from enzemble.report.blocks import Finding, table
from enzemble.report.markup import listed, number
from enzemble.runs.results import Results

NAMED, SHOWN = 6, 24
# As for kinetic constants, the data determine a parameter if they halve its interval, and leave under tenfold.
NARROWING, FOLD = 0.5, 10.0
AT_END = 0.05  # of its own width: an interval this near to an end of the prior is cut off by it


def parameter_findings(results: Results) -> Iterator[Finding]:
    if (rows := _uncertain(results)).empty or results.kind == "sample":
        return
    if len(known := rows[rows["determined"]]):
        stated = [f"{row.name} = {_estimate(row)}" for row in known.head(NAMED).itertuples()]
        more = f" {len(known) - NAMED:,} more are in parameters.csv." * (len(known) > NAMED)
        yield Finding(f"{listed(stated, NAMED)}. Brackets hold 95% intervals.{more}")
    by_mode = results.tables["modes"]["quantity"] if "modes" in results.tables else ()
    if len(unknown := rows["name"][~rows["determined"] & ~rows["name"].isin(by_mode)]):
        yield Finding(f"The data do not determine {listed(unknown.tolist())}: the prior shapes the interval.")
    if len(cut := rows["name"][rows["cut_off"]]):
        yield Finding(
            f"The data press {listed(cut.tolist())} against an end of the prior. Widen it, if it can be."
        )


def parameter_blocks(results: Results) -> Iterator[Markup]:
    if len(rows := _uncertain(results)):
        hidden = ["cut_off", *["determined"] * (results.kind == "sample")]
        hidden += [] if any(rows["unit"]) else ["unit"]
        title = "Estimates, with 95% intervals"
        yield table(rows.drop(columns=hidden), title, "parameters.csv", folded=len(rows) > SHOWN)


def _estimate(row: pd.Series) -> str:
    return f"{number(row.median)} {row.unit}".strip() + f" ({number(row.lower)} to {number(row.upper)})"


def _uncertain(results: Results) -> pd.DataFrame:
    priors = {item.id: item for item in results.model.parameters if not item.value.is_exact}
    rows = results.tables.get("parameters", pd.DataFrame(columns=["name", "lower", "upper"]))
    rows = rows[rows["name"].isin(priors)]
    verdicts = [_verdict(priors[row.name], row.lower, row.upper) for row in rows.itertuples()]
    return rows.join(pd.DataFrame(verdicts, rows.index, ["unit", "determined", "cut_off"]))


def _verdict(prior: Parameter, lower: float, upper: float) -> tuple[str, bool, bool]:
    """The unit; whether the data determine it; and whether they would take it past an end of its prior."""
    value, ends = prior.value, np.array([prior.value.low, lower, upper, prior.value.high])
    spread = np.inf if value.mean is None else value.sd or 0.0
    with np.errstate(all="ignore"):
        if prior.is_logarithmic:
            ends, spread = np.log(ends.clip(0)), np.sqrt(np.log1p((spread / (value.mean or 1.0)) ** 2))
        below, width, above = np.diff(ends)
    is_narrowed = width < (1 - NARROWING) * min(0.95 * (ends[3] - ends[0]), 3.92 * spread)
    is_cut = is_narrowed and min(below, above) < AT_END * width
    is_tight = not prior.is_logarithmic or width < np.log(FOLD)
    return prior.unit or "", bool(is_narrowed and is_tight and not is_cut), bool(is_cut)
