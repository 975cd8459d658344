"""Inputs of a table that an ensemble reads otherwise than their author may have meant."""

from collections.abc import Iterator
from math import hypot, isnan

import pandas as pd

from enzemble.errors import listing
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.model.roles import ENZYME_KINDS, EnzymeLevels, is_in_vessel, is_input, pooled, strays
from enzemble.posterior.problem import Problem

ROUNDING, ERRORS = 0.02, 3.0  # a reference value may be off by this share, and by this many sd


def fitted_input_notices(model: Model, rows: pd.DataFrame) -> Iterator[str]:
    """For a table that is to be fitted. `model` already has the table's reference."""
    yield from _overruled_references(model, rows)
    is_set, is_reference = is_input(rows, model), rows["condition"] == REFERENCE
    pooling = rows[(is_set | is_reference) & rows["time"].isna()]
    if len(far := pooling[strays(pooling)]):
        yield (
            f"{listing(far['place'])}: far from the other replicates of {listing(far['name'])}, so set aside as "
            "an outlier."
        )
    causes = rows["condition"][is_set | (rows["time"] < 0) | is_in_vessel(rows, model)]
    idle = rows["condition"][rows["time"].notna() & ~is_reference & ~rows["condition"].isin(causes)]
    if len(idle) and model.steady and model.has_reference:
        yield (
            f"{listing(idle)}: no row sets an input, so the time course stays at the reference. "
            "For a pulse, add a row of the kind initial."
        )
    levels, known = rows[rows["kind"].isin(ENZYME_KINDS) & ~rows["relative"]], EnzymeLevels(rows).typical
    if names := [
        name for kind, name in zip(levels["kind"], levels["name"], strict=True) if (kind, name) not in known
    ]:
        yield (
            f"The levels of {listing(names)} are read as multiples of the reference's. "
            f"If they are amounts, add their rows for the condition '{REFERENCE}'."
        )


def _overruled_references(model: Model, rows: pd.DataFrame) -> Iterator[str]:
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


def planned_input_notices(problem: Problem, rows: pd.DataFrame) -> Iterator[str]:
    """For new `rows` that are put to the run of a `problem`."""
    yield from _overruled_references(problem.model, rows)
    amounts, stated = rows[~rows["relative"]], set(rows["name"][rows["condition"] == REFERENCE])
    keys = set(zip(amounts["kind"], amounts["name"], strict=True)) & problem.enzyme_levels.typical.keys()
    if borrowed := sorted({name for _, name in keys} - stated):
        yield f"The levels of {listing(borrowed)} are read as amounts, in the unit of the run's data."
