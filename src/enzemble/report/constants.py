"""The part of an ensemble's page on its kinetic constants."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from enzemble.model.constant_names import constant_name
from enzemble.report.blocks import Finding, figure, paragraph, table
from enzemble.report.intervals import interval_chart
from enzemble.report.markup import listed
from enzemble.runs.results import Results

SHOWN = 12  # in each figure
WIDEST = 1e6  # fold; a wider interval would squeeze the others
INTERVAL = ["median", "lower", "upper"]


def constant_findings(results: Results) -> Iterator[Finding]:
    rows = results.tables.get("constants", pd.DataFrame())
    if "determined" not in rows or rows["narrowing"].isna().all():
        return
    determined = _narrowest_first(rows[rows["determined"]])
    which = f": {listed(_names(determined))}" if len(determined) else ""
    yield Finding(
        f"The data determine {len(determined) or 'none'} of {len(rows):,} kinetic constants{which}."
    )


def constant_blocks(results: Results) -> Iterator[Markup]:
    if (rows := results.tables.get("constants", pd.DataFrame())).empty:
        return
    is_fitted = "determined" in rows
    words = "These are the constants that an assay of each enzyme would give, without products or effectors."
    rule = (
        " Narrowing is the share of a 95% interval, on a log scale, that the data remove. A constant is "
        "determined if that is half or more, and the interval spans less than a factor of ten. "
        "Any other mostly reflects the prior, which expects enzymes to work near half saturation."
    )
    yield paragraph(words + rule * is_fitted)
    rows = _narrowest_first(rows) if is_fitted else rows
    units, is_compact = results.model.units, rows["upper"] < WIDEST * rows["lower"]
    for noun, kinds, unit in (
        ("Vmax", ["vmax"], units.rate),
        ("Km, Ki or Ka", ["km", "ki", "ka"], units.concentration),
    ):
        if len(shown := rows[is_compact & rows["constant"].isin(kinds) & (rows["unit"] == unit)]):
            yield _figure(shown.head(SHOWN), noun, unit, is_fitted)
    yield table(rows.drop(columns=["mean", "sd"]), "Kinetic constants", "constants.csv")


def _figure(rows: pd.DataFrame, noun: str, unit: str, is_fitted: bool) -> Markup:
    series = {"posterior" if is_fitted else "prior": rows}
    caption = f"{noun}, with 95% intervals: at most {SHOWN}"
    if is_fitted:
        series["prior"] = rows[[f"prior_{name}" for name in INTERVAL]].set_axis(INTERVAL, axis=1)
        caption += ", those that the data narrow most"
    chart = interval_chart(_names(rows), series, f"{noun} ({unit})", log=True, guide=None)
    return figure(chart, f"{caption}.", f"constants-{noun.split(',')[0].lower()}")


def _narrowest_first(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values(["determined", "narrowing"], ascending=False, kind="stable")


def _names(rows: pd.DataFrame) -> list[str]:
    return [
        constant_name(*row) for row in rows[["reaction", "constant", "metabolite"]].itertuples(index=False)
    ]
