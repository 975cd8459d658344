"""What one would predict with no kinetics, and how held-out predictions compare with that."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import lsq_linear
from scipy.special import ndtri

from enzemble.analysis.ensemble import Ensemble
from enzemble.kinetics.state import Slot
from enzemble.model.declarations import BIOMASS
from enzemble.model.model import Model
from enzemble.model.roles import QUANTITY, completed
from enzemble.simulate.conditions import Condition

OURS = "enzemble"
BASELINES = {"no_change": "no change", "training_mean": "training mean", "moma": "MOMA"}
ONE_WAY = 15.0  # kJ/mol from equilibrium at the reference, past which MOMA does not reverse a reaction
BALANCED = 1e4  # the weight of the balances beside that of the fluxes
ALPHA = 0.05


def baselines(
    ensemble: Ensemble, rows: pd.DataFrame, condition: Condition, training: pd.DataFrame
) -> pd.DataFrame:
    """For the `rows` of one condition, each of `BASELINES`, and whether its flux was simply set to zero."""
    reference = {kind: part.median(axis=1) for kind, part in ensemble.reference().items()}
    rows, levels = completed(rows), _levels(ensemble, condition)
    unchanged = _read(rows, reference, reference).mask(rows["relative"], 1.0)
    is_amount = rows["time"].notna() & ~rows["relative"] & (rows["per"] == "")
    unchanged = _read(rows, _start(condition), reference).where(is_amount).fillna(unchanged)
    found = pd.DataFrame({"no_change": unchanged, "training_mean": _means(rows, completed(training))})
    found["training_mean"] = found["training_mean"].fillna(unchanged)
    if ensemble.kinetics.model.has_reference and rows["time"].isna().all():
        found["moma"] = _read(rows, {"flux": moma(ensemble, condition, reference["flux"])}, reference)
    return found.assign(deleted=(rows["kind"] == "flux") & (rows["name"].map(levels) == 0))


def _start(condition: Condition) -> dict[str, pd.Series]:
    """The amounts given at time 0, where a course that does not change stays."""
    given = (own for own in condition.settings if own.slot.kind == "initial")
    amounts = {own.slot.name: own.mean for own in given if not (own.time or own.slot.relative)}
    return dict.fromkeys(("concentration", BIOMASS), pd.Series(amounts, dtype=float))


def _read(rows: pd.DataFrame, state: dict[str, pd.Series], reference: dict[str, pd.Series]) -> pd.Series:
    def at(levels: dict[str, pd.Series], column: str) -> pd.Series:
        keys = zip(rows["kind"], rows[column], strict=True)
        return pd.Series([levels.get(kind, {}).get(name, np.nan) for kind, name in keys], rows.index, float)

    unit = at(state, "per").where(rows["per"] != "", at(reference, "name").where(rows["relative"], 1.0))
    return at(state, "name") / unit.where(unit != 0)


def _means(rows: pd.DataFrame, training: pd.DataFrame) -> pd.Series:
    """Over the training conditions, each interpolated in time."""
    means, known = (
        pd.Series(np.nan, rows.index),
        dict(list(training.groupby([*QUANTITY, training["time"].isna()]))),
    )
    for key, part in rows.groupby([*QUANTITY, rows["time"].isna()]):
        if key in known:
            courses = [
                own.groupby(own["time"].fillna(0))["value"].mean()
                for _, own in known[key].groupby("condition")
            ]
            means[part.index] = np.mean(
                [np.interp(part["time"].fillna(0), own.index, own) for own in courses], axis=0
            )
    return means


def _levels(ensemble: Ensemble, condition: Condition) -> pd.Series:
    """The activity that the condition's enzymes and genes leave each reaction; NaN for one without flux."""
    kinetics = ensemble.kinetics
    if not kinetics.model.has_reference:
        return pd.Series(dtype=float)
    inputs = {own.slot: own.mean for own in condition.settings if own.slot.kind == "enzyme" and not own.time}
    now, before = (
        pd.DataFrame(
            kinetics.evaluate([*kinetics.state({}, own).rates().values()], ensemble.values[:, :64].copy())
        )
        for own in (inputs, {})
    )
    levels = (now / before).median(axis=1).set_axis(list(kinetics.model.reaction_index))
    given = {r.id: inputs.get(Slot("enzyme", r.enzyme, True), np.nan) for r in kinetics.model.reactions}
    return levels.where([*map(bool, kinetics.reference.direction.values())], pd.Series(given)).round(9)


def moma(ensemble: Ensemble, condition: Condition, flux: pd.Series) -> pd.Series:
    """The balanced fluxes nearest the reference's (Segrè et al. 2002, PNAS 99:15112).

    A lowered enzyme carries at most that share of its flux.
    """
    model, reference = ensemble.kinetics.model, ensemble.kinetics.reference
    fixed = {r.id: flux[r.id] for r in model.reactions if r.is_fixed}
    for slot, mean, *_ in condition.settings:
        if slot.kind == "flux":
            fixed[slot.name] = mean * (flux[slot.name] if slot.relative else 1.0)
    bounds, levels = np.empty((2, len(flux))), _levels(ensemble, condition)
    for j, r in enumerate(model.reactions):
        energy, level = reference.typical_gibbs[r.id], levels[r.id]
        is_one_way = not r.is_reversible or abs(energy) > ONE_WAY or reference.lacks_enzyme(r)
        is_backward = (reference.direction[r.id] or -energy) < 0
        most = level * abs(flux[r.id]) if level < 1 else np.inf if r.native or level > 0 else 0.0
        ends = (0.0 if is_one_way else -most, most)
        bounds[:, j] = (fixed[r.id],) * 2 if r.id in fixed else (-ends[1], -ends[0]) if is_backward else ends
    bounds[1] += 1e-12 * (1 + np.abs(bounds[1]))
    balances = model.balances(tuple(name for name in model.balanced if name not in condition.clamped(model)))
    terms = np.vstack([np.eye(len(flux)), BALANCED * balances])
    return pd.Series(lsq_linear(terms, np.r_[flux, np.zeros(len(balances))], bounds, "bvls").x, flux.index)


def interval_score(values: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> np.ndarray:
    """Of each 95% interval: its width, plus a penalty for a miss (Gneiting & Raftery 2007, J Am Stat Assoc 102:359)."""
    outside = np.maximum(np.subtract(lower, values), 0) + np.maximum(np.subtract(values, upper), 0)
    return np.subtract(upper, lower) + 2 / ALPHA * outside


def score_table(model: Model, held_out: pd.DataFrame) -> pd.DataFrame:
    """For each kind of reading and each method: the mean over the conditions of the RMS `error`, and of the 95%
    intervals their `coverage` and `interval_score`.

    A baseline's interval comes from its own residuals. Steady concentrations are compared in logarithms.
    """
    rows = completed(held_out[~held_out["deleted"]].dropna(subset="reading_lower"))
    rows = rows[rows["censored"] == 0]
    is_growth = (rows["kind"] == "flux") & (rows["name"] == (model.growth.id if model.growth else ""))
    kinds = rows["kind"].mask(is_growth, "growth").mask(rows["kind"] == "observable", rows["name"])
    kinds = kinds.mask(rows["relative"], "relative " + kinds).mask(
        rows["per"] != "", kinds + " per " + rows["per"]
    )
    columns = ["kind", "method", "measurements", "error", "coverage", "interval_score"]
    return pd.DataFrame(
        [row for kind, part in rows.groupby(kinds, sort=False) for row in _scores(kind, part)],
        columns=columns,
    )


def _scores(kind: str, rows: pd.DataFrame) -> Iterator[tuple[str, str, int, float, float, float]]:
    names = ["measured", "median", *(name for name in BASELINES if name in rows and rows[name].notna().all())]
    values = rows[[*names, "reading_lower", "reading_upper"]]
    is_steady = "time" not in rows or rows["time"].isna().all()
    if (rows["kind"] == "concentration").all() and is_steady and (rows[names] > 0).all(axis=None):
        kind, values = f"ln {kind}", np.log(values.clip(lower=1e-3 * rows["median"], axis=0))
    for name in names[1:]:
        if name == "moma" and np.allclose(values[name], values["no_change"], 1e-4):
            continue
        squares, half = (values[name] - values["measured"]) ** 2, ndtri(1 - ALPHA / 2)
        low, high = (values[name] + sign * half * squares.mean() ** 0.5 for sign in (-1, 1))
        if name == "median":
            low, high = values["reading_lower"], values["reading_upper"]
        error = (squares.groupby(rows["condition"]).mean() ** 0.5).mean()
        yield (
            kind,
            BASELINES.get(name, OURS),
            len(rows),
            error,
            values["measured"].between(low, high).mean(),
            interval_score(values["measured"], low, high).mean(),
        )
