"""Whether an enzyme's level is an amount or a multiple of the reference's; where that is in doubt, asking."""

import numpy as np
import pandas as pd

from enzemble.errors import listing
from enzemble.formats.findings import Findings
from enzemble.model.measurements import REFERENCE, UNPERTURBED
from enzemble.model.roles import ENZYME_KINDS, EnzymeLevels

# Enzyme levels whose median is this far from 1 are amounts, not multiples of the reference's.
PLAUSIBLE_FOLD = 100
# So are levels this far from 1 in a condition that is named like an unperturbed one.
UNPERTURBED_FOLD = 2
# An amount that is this far from its reference level, and nearer to 1, may be meant as a multiple.
DOUBTFUL_FOLD = 5


def mark_multiples(
    rows: pd.DataFrame, amounts: set[str], findings: Findings, fitted: pd.DataFrame | None, has_fluxes: bool
) -> None:
    """Pools are multiples of the reference's, and so are the levels of an enzyme that has no reference level.

    That may be in `rows`, or in the `fitted` rows of a run. `amounts` are the places that have a unit of amount.
    A model that `has_fluxes` has a reference to be a multiple of; the loadings of a batch may be in any unit.
    """
    rows["relative"] |= rows["kind"] == "pool"
    if (levels := rows[rows["kind"].isin(ENZYME_KINDS) & ~rows["relative"]]).empty:
        return
    # A table for a run sets its inputs, so its own time courses are steps and not readings.
    own = EnzymeLevels(rows if fitted is None else rows[~(rows["time"] >= 0)])
    known = own if fitted is None else own.under(EnzymeLevels(fitted))
    keys = list(levels[["condition", "kind", "name"]].itertuples(index=False, name=None))
    units = pd.Series([(known(*key) or (np.nan,))[0] for key in keys], levels.index)
    is_judged = levels["time"].isna() | levels["place"].isin(amounts) | has_fluxes
    _refuse_amounts(levels[units.isna() & is_judged & (levels["value"] > 0)], amounts, findings)
    rows.loc[units.index[units.isna() & levels["time"].isna()], "relative"] = True

    is_borrowed = np.array([key not in own.own and key[1:] not in own.stated for key in keys])
    borrowed = levels[is_borrowed & (units > 0) & (levels["value"] > 0) & ~levels["place"].isin(amounts)]
    if fitted is not None:
        seen = pd.MultiIndex.from_frame(fitted[["kind", "name", "value"]])
        borrowed = borrowed[~pd.MultiIndex.from_frame(borrowed[["kind", "name", "value"]]).isin(seen)]
    as_amount = np.log(borrowed["value"] / units[borrowed.index]).abs()
    is_doubtful = as_amount > np.maximum(np.log(borrowed["value"]).abs(), np.log(DOUBTFUL_FOLD))
    for row in borrowed[is_doubtful].drop_duplicates("name").itertuples():
        unit = units[row.Index]
        fault = (
            f"the level {row.value:g} of {row.name} may be an amount, {row.value / unit:.3g} times the "
            f"reference's {unit:g}, or a multiple of that"
        )
        remedy = (
            "For a multiple, add a column 'scale' that says 'relative'. "
            f"For an amount, add the row of {row.name} for the condition '{REFERENCE}'"
        )
        findings.problem(row.place, fault, remedy)


def _refuse_amounts(levels: pd.DataFrame, amounts: set[str], findings: Findings) -> None:
    if len(levels) < 3 or 1 / PLAUSIBLE_FOLD <= levels["value"].median() <= PLAUSIBLE_FOLD:
        control = levels["value"][levels["condition"].str.fullmatch(UNPERTURBED, case=False)]
        is_off = len(control) > 0 and not 1 / UNPERTURBED_FOLD <= control.median() <= UNPERTURBED_FOLD
        levels = levels[levels["place"].isin(amounts) | is_off]
    if len(levels):
        fault = f"the levels of {listing(levels['name'])} look like amounts, but the reference has none"
        remedy = (
            "Add rows for the condition 'reference', or name it in a title line, as in 'reference = WT', "
            "or add a column 'scale' that says 'relative'"
        )
        findings.problem(levels["place"].iloc[0], fault, remedy)
