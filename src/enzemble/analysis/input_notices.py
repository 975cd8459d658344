"""Inputs of a table that an ensemble reads otherwise than their author may have meant."""

from collections.abc import Iterator
from math import hypot, isnan, log

import pandas as pd

from enzemble.errors import listing
from enzemble.gp.series import FEWEST_TIMES
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.simulate.conditions import ENZYME_KINDS, enzyme_references, is_input, pooled

ROUNDING, ERRORS = 0.02, 3.0  # a reference value may be off by this share, and by this many sd
DISTINCT = 3.0  # the fold by which an amount must differ from 1 to be told from a multiple


def fitted_input_notices(model: Model, rows: pd.DataFrame) -> Iterator[str]:
    """For a table that is to be fitted. `model` already has the table's reference."""
    yield from overruled_references(model, rows)
    is_set, is_reference = is_input(rows, model), rows["condition"] == REFERENCE
    causes = rows["condition"][is_set | (rows["time"] < 0)]
    idle = rows["condition"][rows["time"].notna() & ~is_reference & ~rows["condition"].isin(causes)]
    if len(idle) and model.steady:
        yield (
            f"{listing(idle)}: no row sets an input, so the time course stays at the reference. "
            "For a pulse, add a row of the kind initial."
        )
    levels = rows[rows["kind"].isin(ENZYME_KINDS) & ~rows["relative"]]
    known = levels["name"][(levels["condition"] == REFERENCE) | (levels["time"] < 0)]
    counts = levels[~levels["name"].isin(known)].groupby(["condition", "name"])["time"].nunique()
    if len(steps := counts[counts.between(1, FEWEST_TIMES - 1)]):
        yield (
            f"The timed levels of {listing(steps.index.get_level_values('name'))} are read as multiples of the "
            f"reference's. If they are amounts, add their rows for the condition '{REFERENCE}'."
        )


def overruled_references(model: Model, rows: pd.DataFrame) -> Iterator[str]:
    """Reference rows of inputs that contradict the model, whose own value is then the one used."""
    given = rows[(rows["condition"] == REFERENCE) & rows["kind"].isin(("flux", "concentration"))]
    given = given[is_input(given, model) & ~given["relative"] & given["time"].isna()]
    for (kind, name), group in given.groupby(["kind", "name"]):
        known, (mean, sd) = model.reference_value(kind, name), pooled(group)
        if known is None:
            continue
        nearest = known.centre if known.sd else min(max(mean, known.low), known.high)
        slack = ROUNDING * abs(nearest) + ERRORS * hypot(0 if isnan(sd) else sd, known.sd or 0)
        if abs(mean - nearest) > slack:
            yield (
                f"{group['place'].iloc[0]}: the reference's {kind} of {name} is {mean:g} here, but the model's "
                f"{nearest:g} is used. Make them agree, or give the values of {name} as relative."
            )


def enzyme_scale_notices(rows: pd.DataFrame, fitted: pd.DataFrame) -> Iterator[str]:
    """How new `rows` are read, where the `fitted` ones gave enzymes as amounts."""
    own = enzyme_references(rows)
    amounts = {key: level for key, (level, _) in enzyme_references(fitted).items() if key not in own}
    borrowed, doubtful = [], []
    for row in rows[rows["kind"].isin(ENZYME_KINDS)].itertuples():
        if (level := amounts.get((row.kind, row.name))) is None:
            continue
        if not row.relative:
            borrowed.append(row.name)
        elif abs(log(level)) > log(DISTINCT) and row.value > 0 and log(row.value) / log(level) > 0.5:
            doubtful.append(row.name)
    if borrowed:
        yield f"The levels of {listing(sorted(borrowed))} are read as amounts, in the unit of the run's data."
    if doubtful:
        yield (
            f"The levels of {listing(doubtful)} are read as multiples of the reference's, but look like the "
            f"amounts in the run's data. If they are, add their rows for the condition '{REFERENCE}'."
        )
