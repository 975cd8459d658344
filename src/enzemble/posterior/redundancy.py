"""Which readings of a table repeat one another: the fluxes of one estimate, and technical replicates."""

import numpy as np
import pandas as pd

from enzemble.model.estimates import (
    INDEPENDENT,
    INDEPENDENT_IN_SAMPLE,
    Weighting,
    balanced_weighting,
    blended,
    modes_of,
    scatter_of,
    unweighted,
)
from enzemble.model.model import Model
from enzemble.model.roles import CELL

STRAY = 4.0  # sds from the median of its replicates, beyond which a reading shares no error with them


def weighting(model: Model, rows: pd.DataFrame, sd: np.ndarray, may_share: np.ndarray) -> Weighting:
    """Each condition is judged alone, so that the likelihood of a table is the product of its conditions'.

    Args:
        model: Gives the balances.
        rows: The readings, with every optional column and a range as their index.
        sd: The error against which the agreement of each is judged.
        may_share: Which of them take part.
    """
    weights, constant = np.ones(len(rows)), 0.0
    rows = rows.assign(judged=sd)[may_share]
    fluxes = rows[(rows["kind"] == "flux") & ~rows["relative"] & rows["time"].isna()]
    if len(fluxes) > 1 and model.balanced:
        modes = modes_of(model.balances(model.balanced))
        repeat = fluxes.groupby([*CELL, "sample"], dropna=False).cumcount()
        for (_, sample, per, _), part in fluxes.groupby(["condition", "sample", "per", repeat]):
            basis, values = modes[part["name"].map(model.reaction_index)], part["value"].to_numpy()
            if per and (whole := modes[model.reaction_index[per]]).any():  # shares are those of a flux of 1
                values, basis = values - basis @ whole / (whole @ whole), basis @ modes_of(whole[None])
            found = balanced_weighting(basis, values, part["judged"].to_numpy(), _independent(sample))
            weights[part.index], constant = found.weights, constant + found.constant
    # The replicates of an error that is estimated can only be judged beside that estimate.
    rows = rows[(rows["sd"] > 0) & (weights[rows.index] == 1)]
    rows = rows[rows.duplicated([*CELL, "sample"], keep=False)]
    for (*_, is_named), part in rows.groupby(["condition", "kind", rows["sample"] != ""]):
        found = _replicates(part, _independent(is_named))
        weights[part.index], constant = found.weights, constant + found.constant
    return Weighting(weights, constant)


def _independent(is_named: object) -> float:
    return INDEPENDENT_IN_SAMPLE if is_named else INDEPENDENT


def _replicates(rows: pd.DataFrame, independent: float) -> Weighting:
    """`balanced_weighting` in closed form, for many cells with one scatter."""
    cells = rows.groupby([*CELL, "sample"], dropna=False)
    kept = ((rows["value"] - cells["value"].transform("median")).abs() < STRAY * rows["sd"]).to_numpy()
    cell, weights = pd.factorize(cells.ngroup()[kept])[0], np.ones(len(rows))
    values, sd = rows["value"].to_numpy()[kept], rows["sd"].to_numpy()[kept]
    if len(cell) == (count := len(set(cell))):
        return Weighting(weights, 0.0)

    def squares(precision: np.ndarray) -> float:
        means = np.bincount(cell, precision * values) / np.bincount(cell, precision)
        return float(precision @ (values - means[cell]) ** 2)

    totals = np.bincount(cell, precision := sd**-2.0)
    scatter, log_density = scatter_of(squares(precision), len(cell) - count, independent)
    own = weights[kept] = blended(precision / totals[cell], scatter)
    log_density += (np.log(np.bincount(cell, own * precision) / totals).sum() + squares(own * precision)) / 2
    return Weighting(weights, log_density + unweighted(own, sd, count))
