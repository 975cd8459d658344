"""The rates that other methods give, written here without enzemble's Gaussian processes."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from benchmarks.regulation.cases import Case
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from enzemble.model.formula import parse_formula
from enzemble.regulation_analysis.equations import RateBalances

# Each series' values, slopes and the variance of those slopes, at the times asked for.
Fits = dict[tuple[str, str], tuple[np.ndarray, np.ndarray, np.ndarray]]


def paper_fit(rows: pd.DataFrame, at: np.ndarray) -> Fits:
    """He & Stumpf's Eqs. 11-13 and 19, untuned: for each series a squared-exponential process of maximum evidence."""
    groups = rows.groupby(["kind", "name"])
    return {key: _single(part["time"].to_numpy(), part["value"].to_numpy(), at) for key, part in groups}


def _single(t: np.ndarray, y: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    z, squares = (y - y.mean()) / y.std(), (t[:, None] - t) ** 2

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        signal, length, noise = np.exp(2 * logs)
        kernel = signal * np.exp(-squares / (2 * length))
        factor = cho_factor(kernel + noise * np.eye(len(t)))
        inverse = cho_solve(factor, np.eye(len(t)))
        pull = inverse - np.outer(inverse @ z, inverse @ z)
        gradient = [
            (pull * kernel).sum(),
            (pull * kernel * squares).sum() / (2 * length),
            np.trace(pull) * noise,
        ]
        return z @ inverse @ z / 2 + np.log(np.diag(factor[0])).sum(), np.array(gradient)

    bounds = [(-4, 4), np.log([np.diff(np.unique(t)).min() / 2, 5 * t.max()]), (-7, 1)]
    starts = ([0, np.log(share * t.max()), -2] for share in (0.05, 0.15, 0.5))
    best = min(
        (minimize(objective, start, jac=True, bounds=bounds) for start in starts), key=lambda fit: fit.fun
    )
    signal, length, noise = np.exp(2 * best.x)
    inverse = np.linalg.inv(signal * np.exp(-squares / (2 * length)) + noise * np.eye(len(t)))
    cross = signal * np.exp(-((at[:, None] - t) ** 2) / (2 * length))
    slopes = cross * (t - at[:, None]) / length
    variance = np.maximum(signal / length - ((slopes @ inverse) * slopes).sum(axis=1), 0)
    return y.mean() + y.std() * cross @ inverse @ z, y.std() * slopes @ inverse @ z, y.var() * variance


def peer_rates(
    case: Case, data: pd.DataFrame, at: np.ndarray, fit: Callable[..., Fits] = paper_fit
) -> pd.DataFrame:
    """Rates from the fitted means (Eq. 6), with bands from the slopes' variances alone (Eq. 20)."""
    tables = []
    for condition in case.truth:
        fits = fit(data[data["condition"] == condition], at)
        levels = {name: values for (kind, name), (values, *_) in fits.items() if kind == "concentration"}
        sides = {
            ("balance", name): fits["concentration", name][1:]
            for name in levels
            if name in case.model.balanced
        }
        sides |= {key: (values, 0 * at) for key, (values, *_) in fits.items() if key[0] == "flux"}
        for reaction in (reaction for reaction in case.model.reactions if reaction.rate):
            sides["law", reaction.id] = parse_formula(reaction.rate).evaluate(levels) + 0 * at, 0 * at
        equations = RateBalances(case.model, list(sides))
        weights = equations.weights([terms_of(name) for name in case.rates])
        means, variances = np.array(list(sides.values())).swapaxes(0, 1)
        for name, mean, sd in zip(case.rates, weights @ means, np.sqrt(weights**2 @ variances), strict=True):
            ends = {"median": mean, "lower": mean - 1.96 * sd, "upper": mean + 1.96 * sd}
            tables.append(pd.DataFrame({"condition": condition, "time": at, "reaction": name, **ends}))
    return pd.concat(tables)


def terms_of(name: str) -> dict[str, float]:
    law = parse_formula(name)
    return dict(
        zip(law.names, law.evaluate(dict(zip(law.names, np.eye(len(law.names)), strict=True))), strict=True)
    )
