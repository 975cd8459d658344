"""Whether an enzyme's level is an amount or a multiple of the reference's."""

import pandas as pd

from enzemble.errors import listing
from enzemble.formats.findings import Findings
from enzemble.model.measurements import REFERENCE, UNPERTURBED

# Enzyme levels whose median is this far from 1 are amounts, not multiples of the reference's.
PLAUSIBLE_FOLD = 100
# So are levels this far from 1 in a condition that is named like an unperturbed one.
UNPERTURBED_FOLD = 2


def mark_multiples(
    rows: pd.DataFrame, amounts: set[str], findings: Findings, fitted: pd.DataFrame | None = None
) -> None:
    """Pools are multiples of the reference's, and so are steady enzyme levels that have no reference row."""
    subject = rows["kind"] + " " + rows["name"]
    has_baseline = subject.isin(subject[(rows["condition"] == REFERENCE) | (rows["time"] < 0)])
    implied = (
        rows["kind"].isin(("enzyme", "active_enzyme"))
        & rows["time"].isna()
        & ~has_baseline
        & ~rows["relative"]
    )
    levels = rows[implied & (rows["value"] > 0)]
    if len(levels) < 3 or 1 / PLAUSIBLE_FOLD <= levels["value"].median() <= PLAUSIBLE_FOLD:
        control = levels["value"][levels["condition"].str.fullmatch(UNPERTURBED, case=False)]
        is_off = len(control) > 0 and not 1 / UNPERTURBED_FOLD <= control.median() <= UNPERTURBED_FOLD
        levels = levels[levels["place"].isin(amounts) | is_off]
    if len(levels):
        fault = f"the levels of {listing(levels['name'])} look like amounts, but the reference has none"
        remedy = (
            "Name the unperturbed condition in a title line, as in 'reference = WT', "
            "or add a column 'scale' that says 'relative'"
        )
        findings.problem(levels["place"].iloc[0], fault, remedy)
    rows["relative"] |= implied | (rows["kind"] == "pool")
