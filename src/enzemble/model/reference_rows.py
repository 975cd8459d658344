"""What a table says about the reference state."""

from dataclasses import replace
from math import inf, isclose, isnan

import numpy as np
import pandas as pd

from enzemble.model.covariance import estimates
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.model.roles import EnzymeLevels, is_input, optional, pooled, refuse_censored_inputs

MEASURED_RANGE = 3.0  # the factor either way about what was measured
BEYOND_LIMIT = 100.0  # the factor by which a concentration may lie beyond the limit of its assay


def with_reference(model: Model, rows: pd.DataFrame) -> tuple[Model, pd.DataFrame]:
    """The model with the table's reference fluxes and concentrations, and the rows that it did not absorb.

    A value that is exact, or an input, or that the model leaves open or bounds, narrows the prior. Any other is
    fitted like the rest.
    """
    metabolites, reactions = list(model.metabolites), list(model.reactions)
    refuse_censored_inputs(rows, model)
    given = rows[(rows["condition"] == REFERENCE) & rows["time"].isna() & ~rows["relative"]]
    limits = given[optional(given, "censored") != 0]
    given = _in_units(model, given.drop(limits.index))
    absorbed: list[int] = []
    places = {}
    for (kind, name), group in given[
        given["kind"].isin(("concentration", *["flux"] * model.has_reference))
    ].groupby(["kind", "name"]):
        index = (model.reaction_index if kind == "flux" else model.metabolite_index)[name]
        known, (mean, sd) = model.reference_value(kind, name), pooled(group)
        is_set = is_input(group, model).all()
        sd = 0.0 if is_set and isnan(sd) else sd
        if known is not None and known.is_exact and sd == 0 and isclose(mean, known.low, rel_tol=1e-3):
            absorbed += list(group.index)  # it repeats the model, and is no measurement
        if known is not None and (known.is_exact or isnan(sd) or not known.low <= mean <= known.high):
            continue
        if known is not None and known.sd and sd > 0:
            if not is_set:
                continue
            mean, sd = pooled(pd.DataFrame({"value": [mean, known.centre], "sd": [sd, known.sd]}))
        if isnan(sd):
            quantity = Quantity(mean=mean, sd=abs(mean) / 10) if mean else Quantity.exactly(0.0)
        elif sd == 0:
            quantity = Quantity.exactly(mean)
        else:
            quantity = Quantity(known.low if known else -inf, known.high if known else inf, mean, sd)
        if kind == "flux":
            reactions[index] = replace(reactions[index], flux=quantity)
        elif mean > 0 or (is_set and mean == 0):
            metabolites[index] = replace(metabolites[index], concentration=quantity)
        else:
            continue
        absorbed += list(group.index)
        places[f"{'reactions' if kind == 'flux' else 'metabolites'}.{name}.{kind}"] = group["place"].iloc[0]
    absent = EnzymeLevels(given).absent
    for j, reaction in enumerate(reactions):
        flux = reaction.flux or Quantity()
        if reaction.enzyme in absent and flux.low <= 0 <= flux.high:
            reactions[j] = replace(reaction, native=False)
            places[f"reactions.{reaction.id}.native"] = absent[reaction.enzyme]
    for row in limits[limits["kind"] == "concentration"].itertuples():
        if metabolites[index := model.metabolite_index[row.name]].concentration is None and row.value > 0:
            quantity = Quantity(*sorted([row.value, row.value * BEYOND_LIMIT**row.censored]))
            metabolites[index] = replace(metabolites[index], concentration=quantity)
            absorbed.append(row.Index)
    model = replace(model, metabolites=tuple(metabolites), reactions=tuple(reactions), table_places=places)
    # Replicates of an estimate have its correlations, and are pooled already.
    for part, matrix in estimates(given[given.index.isin(absorbed)]):
        if len(part) > max(len(model.flux_correlations[0]), 1):
            stated = tuple(part["name"]), tuple(map(tuple, matrix.tolist()))
            model = replace(model, flux_correlations=stated)
    return _with_course_concentrations(model, rows), rows.drop(absorbed)


def _in_units(model: Model, given: pd.DataFrame) -> pd.DataFrame:
    """The reference's rows with each share of a known flux as a flux. Other shares say nothing of the prior."""
    per = optional(given, "per")
    if not (per != "").any():
        return given
    plain, parts = given[per == ""], []
    for name, shares in given[(per != "") & (per != given["name"])].groupby("per"):
        own, known = (
            plain[(plain["kind"] == "flux") & (plain["name"] == name)],
            model.reference_value("flux", name),
        )
        if known is not None and (known.is_exact or (known.sd and own.empty)):
            mean, sd = known.centre, known.sd or 0.0
        elif len(own):
            mean, sd = pooled(own)
        else:
            continue
        errors = np.hypot(shares["sd"] * mean, shares["value"] * np.nan_to_num(sd))
        # Under an uncertain whole, the correlations of shares are not those of fluxes.
        stated = "" if sd > 0 else optional(shares, "correlations")
        parts.append(shares.assign(value=shares["value"] * mean, sd=errors, per="", correlations=stated))
    return pd.concat([plain, *parts])


def _with_course_concentrations(model: Model, rows: pd.DataFrame) -> Model:
    """The model with a broad range for each concentration that it lacks and that timed `rows` give."""
    if rows["time"].isna().all() or not model.has_reference:
        return model
    levels = rows[rows["kind"].isin(("concentration", "initial", "clamp")) & ~rows["relative"]]
    metabolites = []
    for metabolite in model.metabolites:
        own, quantity = levels[levels["name"] == metabolite.id], metabolite.concentration
        if quantity is None and (typical := _typical(own, model.steady)) > 0:
            quantity = Quantity(typical / MEASURED_RANGE, typical * MEASURED_RANGE)
        metabolites.append(replace(metabolite, concentration=quantity))
    return replace(model, metabolites=tuple(metabolites))


def _typical(rows: pd.DataFrame, steady: bool) -> float:
    """The earliest readings, or all of them in a closed batch or where those are near zero."""
    readings = rows[rows["kind"] == "concentration"]
    first = readings["value"][readings["time"] <= max(readings["time"].min(), 0)].median()
    return first if steady and first > 0.02 * readings["value"].max() else rows["value"].mean()


def is_absent_at_first(rows: pd.DataFrame, model: Model) -> pd.Series:
    """The rows by which a closed batch starts without a metabolite. Its reference only anchors the prior."""
    is_level = (rows["kind"] == "concentration") & rows["name"].isin(model.balanced) & (not model.steady)
    return is_level & (rows["condition"] == REFERENCE) & rows["time"].isna() & (rows["value"] == 0)
