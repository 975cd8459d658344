"""Measurements that are yet to be made or fitted, with the errors that a run's own had.

`rows` have the columns `kind` and `name`, and any others of a table's. `predicted[row, draw]` belong to the run's
first draws, in order. A row without an `sd` is measured as the run's table measured that quantity, or else its kind:
with an sd that follows from those given there, or else with the error that the fit estimated.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from enzemble.model.roles import QUANTITY, completed, is_input
from enzemble.posterior.error_sizes import ERRORS, INDEPENDENCE, LEAST_ERROR, TYPICAL_EXCESS
from enzemble.posterior.noise import Noise, families_of
from enzemble.posterior.readings import LEAST_SIZE, floors_of, has_formula
from enzemble.posterior.scales import per_log_of
from enzemble.posterior.sharing import REPLICATES, SAMPLE, Shared
from enzemble.runs.results import Results
from enzemble.sampling.target import generator

_DEFAULTS = {"condition": "", "time": np.nan, "sd": np.nan, "relative": False, "place": "rows"}
DETECTED = 3.0  # sds. The sd of a reading nearer to zero than this is no share of it


class ErrorLaw(NamedTuple):
    """A reading y has the sd `share`·|y| + `floor`."""

    share: float
    floor: float


def error_law(sizes: np.ndarray, errors: np.ndarray) -> ErrorLaw:
    """The one that best gives `errors`. Where the `sizes` cannot tell, the floor is a small part."""
    from scipy.optimize import nnls  # slow to import, and few commands need it

    typical = sizes.mean() or 1.0
    weak = 1e-3 * typical / errors.mean() * np.array([LEAST_SIZE, -1.0])
    terms = np.vstack([np.column_stack([sizes, np.full(len(sizes), typical)]) / errors[:, None], weak])
    share, floor = nnls(terms, np.r_[np.ones(len(sizes)), 0.0])[0]
    return ErrorLaw(max(share, 1e-9), max(floor * typical, LEAST_SIZE * errors.min()))


def new_readings(
    results: Results,
    rows: pd.DataFrame,
    predicted: np.ndarray,
    rng: np.random.Generator,
    error_left: np.ndarray | float = 1.0,
) -> np.ndarray:
    """What each of `rows` might read in each draw, `[row, draw]`. Each has its whole error, apart from the others.

    `error_left` multiplies the errors that were estimated.
    """
    centres = pd.DataFrame(predicted).median(axis=1).to_numpy()
    is_logged = per_log_of(results.model, rows) > 0
    rows = _completed(rows).assign(value=np.where(is_logged & ~(centres > 0), 1.0, np.nan_to_num(centres)))
    # Apart, so that nothing is taken for a replicate or for one estimate.
    rows = rows.assign(condition=rows.index.astype(str), sample="", censored=0, correlations="")
    known, (share, floor, knees) = stored_sizes(results), _laws(results, rows)
    noise = Noise(results.model, rows.assign(sd=_sds(results, rows, share, floor)), knees, weigh=False)
    sizes = noise.sizes.stored(known, rng.standard_normal((len(noise.labels), predicted.shape[1])))
    with np.errstate(all="ignore"):
        by_law = noise.scales.times_slopes(share[:, None] * np.abs(predicted) + floor[:, None], predicted)
        errors = np.where(np.isnan(share)[:, None], noise.errors(sizes) * error_left, by_law)
        errors = (
            errors
            * np.where(noise.is_estimated, 1.0, _widening(known, rows, np.ones(len(rows), bool)))[:, None]
        )
        drawn = noise.replicates(predicted, sizes, errors, rng)
    return np.where((rows["per"] == rows["name"]).to_numpy()[:, None], predicted, drawn)


def log_likelihood_of(results: Results, rows: pd.DataFrame, predicted: np.ndarray) -> np.ndarray:
    """The joint log density of the `value` of `rows` in each draw, as `fit` has it. It is -inf where a draw failed."""
    rows, known = _completed(rows), stored_sizes(results)
    share, floor, knees = _laws(results, rows)
    moments = [rows["condition"], rows["time"], families_of(rows)]
    is_alone = (rows["name"].groupby(moments, dropna=False).transform("nunique") == 1).to_numpy()
    sd = _sds(results, rows, share, floor) * _widening(known, rows, is_alone)
    noise = Noise(results.model, rows.assign(sd=sd), knees, narrows=INDEPENDENCE in known)
    # The other errors that add to an sd are in it already.
    added = {
        own.label for own in noise.sizes.shared if own.is_given and (own.is_named or own.level != SAMPLE)
    }
    own = generator(0, 8).standard_normal((len(noise.labels), predicted.shape[1]))
    sizes = noise.sizes.stored({name: known[name] for name in known.keys() - added}, own)
    with np.errstate(all="ignore"):
        found = noise.density(predicted, sizes, predicted[:0])[0]
    return np.where(np.isnan(found), -np.inf, found)


def stored_sizes(results: Results) -> dict[str, np.ndarray]:
    """The draws of each size, by name. Of a run that kept only their summary, its median."""
    if ERRORS in results.groups:
        return dict(zip(results.coords["error"], results.groups[ERRORS]["size"].values.T, strict=True))
    summary = results.tables.get("discrepancy", pd.DataFrame())
    return {row.name: np.array([row.median]) for row in summary.itertuples()}


def _completed(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(**{column: value for column, value in _DEFAULTS.items() if column not in rows})
    return completed(rows.astype({"sd": float, "time": float, "relative": bool})).reset_index(drop=True)


def _past(results: Results) -> pd.DataFrame:
    """The run's readings, with each `sd` in the reading's units, and the `floor` of an error that was estimated."""
    model = results.model
    if results.data is None or (rows := results.data.rows[~is_input(results.data.rows, model)]).empty:
        return _completed(pd.DataFrame({"kind": [], "name": [], "value": [], "floor": []}))
    rows = _completed(rows)
    per_log = per_log_of(model, rows)
    rows["sd"] *= np.where(per_log, rows["value"] / np.where(per_log, per_log, 1.0), 1.0)
    if (is_stated := has_formula(model, rows)).any() and "fit" in results.tables:
        fit = results.tables["fit"].query("kind == 'observable'")
        errors = fit.groupby(["name", "measured"])["error"].median().rename("stated")
        rows["sd"] = rows["sd"].mask(is_stated, rows.join(errors, on=["name", "value"])["stated"])
    return rows.assign(floor=floors_of(rows))[rows["per"] != rows["name"]]


def _laws(results: Results, rows: pd.DataFrame) -> np.ndarray:
    """For each row, the share and floor of its sd, and the knee of an error that is estimated.

    The first two are NaN if it is estimated, or if the row's own sd is on a logarithmic scale.
    """
    past, found = _past(results), np.empty((3, len(rows)))
    by_family = dict(list(past.groupby(families_of(past))))
    rows = rows.assign(
        floor=floors_of(rows), family=families_of(rows), is_stated=has_formula(results.model, rows)
    )
    for (kind, name, relative, per), part in rows.groupby(list(QUANTITY)):
        family = by_family.get(part["family"].iloc[0], past.head(0))
        alike = family[(family["relative"] == relative) & (family["per"] == per)]
        own = alike[alike["name"] == name]
        knee = (own if len(own) else part)["floor"].max()
        law = _law(own, alike if kind == "flux" and not relative else own, family, knee)
        if law is None and part["is_stated"].any():
            law = ErrorLaw(LEAST_ERROR + TYPICAL_EXCESS, (LEAST_ERROR + TYPICAL_EXCESS) * knee)
        found[:, part.index] = np.array([*(law or (np.nan, np.nan)), knee])[:, None]
    is_given, is_linear = (rows["sd"] > 0).to_numpy(), per_log_of(results.model, rows) == 0
    found[:2, is_given] = np.where(is_linear, [np.zeros(len(rows)), rows["sd"]], np.nan)[:, is_given]
    return found


def _law(own: pd.DataFrame, alike: pd.DataFrame, family: pd.DataFrame, knee: float) -> ErrorLaw | None:
    """From a quantity's `own` readings, those that are `alike` in their unit, and all of its `family`."""
    nearest = next((part for part in (own, alike, family) if len(part)), family)
    if not (nearest["sd"] > 0).any():
        return None
    own, alike, family = (part[part["sd"] > 0] for part in (own, alike, family))
    if alike.empty:
        share = float((family["sd"] / np.maximum(family["value"].abs(), DETECTED * family["sd"])).median())
        return ErrorLaw(share, share * knee)
    sizes, errors = alike["value"].abs().to_numpy(), alike["sd"].to_numpy()
    if (sizes < DETECTED * errors).all():
        return ErrorLaw(0.0, float(np.median((own if len(own) else alike)["sd"])))
    share, floor = error_law(sizes, errors)
    factor = (own["sd"] / (share * own["value"].abs() + floor)).median() if len(own) else 1.0
    return ErrorLaw(share * factor, floor * factor)


def _sds(results: Results, rows: pd.DataFrame, share: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """At each row's `value`, as a table would give it."""
    per_log, size = per_log_of(results.model, rows), rows["value"].abs().to_numpy()
    sd = (share * size + floor) * np.where(per_log, per_log / np.where(size, size, 1.0), 1.0)
    return np.where(rows["sd"] > 0, rows["sd"], sd)


def _widening(known: dict[str, np.ndarray], rows: pd.DataFrame, is_alone: np.ndarray) -> np.ndarray:
    """What the shared errors multiply each sd by. That of an unnamed sample counts for a row that `is_alone`."""

    def square(level: str, is_named: bool) -> np.ndarray:
        labels = {family: Shared(level, family, True, is_named).label for family in set(families)}
        return families.map(
            {f: np.mean(known.get(label, 0.0) ** 2) for f, label in labels.items()}
        ).to_numpy()

    families = families_of(rows)
    unnamed = square(REPLICATES, False) + is_alone * square(SAMPLE, False)
    return np.sqrt(1 + np.maximum(unnamed, square(REPLICATES, True) + square(SAMPLE, True)))
