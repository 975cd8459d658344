"""What is wrong or doubtful in measurements whose names are known, whichever file they came from."""

from collections.abc import Collection, Iterator
from math import inf

import pandas as pd

from enzemble.errors import InputProblem, listing
from enzemble.model.declarations import BIOMASS, MEDIUM
from enzemble.model.measurements import REFERENCE, UNPERTURBED
from enzemble.model.model import Model
from enzemble.model.roles import ENZYME_KINDS, is_input, optional
from enzemble.model.solvent import inert_rows

# Noise can take a reading in a time course below zero, but not by this share of the course's largest.
NOISE_SHARE = 0.5


def measurement_problems(rows: pd.DataFrame, model: Model) -> Iterator[InputProblem]:
    yield from inert_rows(rows, model)
    yield from _role_problems(rows, model)
    signed = [item.id for item in model.metabolites if item.signed]
    amounts = rows[~rows["kind"].isin(("flux", "observable", "parameter")) & ~rows["name"].isin(signed)]
    negative = amounts[amounts["value"] < 0]
    if len(negative):
        largest = amounts.groupby(["kind", "name"])["value"].transform("max")[negative.index]
        is_reading = negative["time"].notna() & negative["kind"].isin(
            ("concentration", "enzyme", "active_enzyme", "biomass")
        )
        wrong = negative[~(is_reading & (-negative["value"] < NOISE_SHARE * largest))]
        others = f", as are {len(wrong) - 1} others" if len(wrong) > 5 else ""
        for row in wrong.head(1 if others else 5).itertuples():
            remedy = "Correct it; if the values are log2 ratios, say so in a title line or a column 'scale'"
            yield InputProblem(row.place, f"the {row.kind} value of {row.name} is negative{others}", remedy)
    constant = rows[(rows["kind"] == "pool") & ~rows["name"].isin(model.balanced)]
    for row in constant.drop_duplicates("name").itertuples():
        yield InputProblem(
            row.place, f"{row.name} is not balanced, so it is in no pool", "Use the kind concentration"
        )


def _role_problems(rows: pd.DataFrame, model: Model) -> Iterator[InputProblem]:
    is_set, is_limit = is_input(rows, model), optional(rows, "censored") != 0
    is_limit &= ~(rows["kind"].isin(ENZYME_KINDS) & (rows["time"].abs() < inf))  # readings, to `regulation`
    is_baseline = rows["relative"] & (rows["condition"] == REFERENCE)
    is_flow = (rows["kind"] == "parameter") & ~rows["name"].isin([item.id for item in model.parameters])
    for is_wrong, fault, remedy in (
        (
            is_limit & (is_set | is_baseline),
            "is an input or a baseline, so it cannot be a limit",
            "Give its value",
        ),
        (
            ~is_set & (rows["time"] == -inf),
            "is a result, but only inputs have the time -inf",
            "Give it the time 0",
        ),
        (is_flow & (rows["value"] < 0), "is negative", "Correct it"),
    ):
        for row in rows[is_wrong].head(3).itertuples():
            yield InputProblem(row.place, f"{row.name} {fault}", remedy)


def culture_problems(rows: pd.DataFrame, model: Model) -> Iterator[InputProblem]:
    """The reader lets these pass, since `regulation` finds the medium by itself."""
    is_of_cells = (rows["name"] == BIOMASS) & rows["kind"].isin((BIOMASS, "initial"))
    is_of_cells &= (rows["kind"] == BIOMASS) | (BIOMASS not in model.metabolite_index)
    is_unknown = (rows["kind"] == "parameter") & ~rows["name"].isin(model.parameter_names)
    for row in rows[(is_of_cells & (not model.medium)) | is_unknown].drop_duplicates("name").itertuples():
        remedy = (
            f'Give the metabolites outside the cells compartment = "{MEDIUM}", or put # before {row.name}'
        )
        yield InputProblem(row.place, f"{row.name} belongs to a culture, but the model has no medium", remedy)


def measurement_notices(
    rows: pd.DataFrame, model: Model, source: str, planned: Collection[str] = ()
) -> Iterator[str]:
    """Signs that a column was lost, or that merged cells left gaps. `planned` conditions have inputs elsewhere."""
    is_output = ~is_input(rows, model)
    outputs = rows[is_output & (rows["condition"] != REFERENCE)]
    timed, steady = (outputs["condition"][mask] for mask in (outputs["time"].notna(), outputs["time"].isna()))
    if len(mixed := steady[steady.isin(timed)]):
        yield f"{source}: {listing(mixed)}: rows without a time are read as the steady state."
    if len(idle := steady[~steady.isin(timed) & ~steady.isin([*rows["condition"][~is_output], *planned])]):
        yield f"{source}: {listing(idle)}: no row here sets an input, such as an enzyme level."
    controls = steady[steady.str.fullmatch(UNPERTURBED, case=False)]
    if len(controls) and not (rows["condition"] == REFERENCE).any():
        yield (
            f"{source}: {listing(controls)} is an experiment like any other. If it is the unperturbed state, "
            f"call it '{REFERENCE}', or add the title line '{REFERENCE} = {controls.iloc[0]}'."
        )
