"""How close an analysis comes to the truth, over many noisy experiments."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
from benchmarks.regulation.cases import Case
from benchmarks.regulation.peers import peer_rates

import enzemble
from enzemble.model.formula import parse_formula

CLEAR_CHANGE = 0.2


def fine_times(case: Case) -> np.ndarray:
    """The 400 times after the perturbation."""
    return next(iter(case.truth.values()))["time"].to_numpy()[1:]


def rate_scores(case: Case, rates: pd.DataFrame) -> tuple[float, float]:
    """The RMSE over the true rate's range, and the share of times covered; both averaged over rates."""
    found, parts = [], dict(list(rates.groupby(["condition", "reaction"])))
    for condition, truth in case.truth.items():
        for name in case.rates:
            true, rows = np.asarray(parse_formula(name).evaluate(truth))[1:], parts[condition, name]
            error = np.sqrt(np.mean((rows["median"].to_numpy() - true) ** 2)) / np.ptp(true)
            found.append(
                (error, np.mean((rows["lower"].to_numpy() <= true) & (true <= rows["upper"].to_numpy())))
            )
    return tuple(np.mean(found, axis=0))


def coefficient_counts(case: Case, rows: pd.DataFrame) -> np.ndarray:
    """Hierarchical and signalling coefficients: covered, defined, defined at a clear change, and clear changes."""
    counts = np.zeros(4)
    rows = rows[rows["coefficient"].isin(["hierarchical", "signalling"]) & rows["reaction"].isin(case.rates)]
    for (condition, name, enzyme, coefficient), part in rows.groupby(
        ["condition", "reaction", "enzyme", "coefficient"]
    ):
        law, truth = parse_formula(name), case.truth[condition].iloc[1:]
        active = f"{enzyme}_active" if f"{enzyme}_active" in truth else enzyme
        total, cause = (np.log(truth[key].to_numpy() / case.before[key]) for key in (enzyme, active))
        with np.errstate(all="ignore"):
            effect = np.log(np.asarray(law.evaluate(truth)) / law.evaluate(case.before))
            true = (cause - total * (coefficient == "signalling")) / effect
        defined, clear = part["defined"].to_numpy(), np.abs(effect) > CLEAR_CHANGE
        covered = (part["lower"].to_numpy() - 1e-6 <= true) & (true <= part["upper"].to_numpy() + 1e-6)
        counts += [covered.sum(), defined.sum(), (defined & clear).sum(), clear.sum()]
    return counts


def score(case: Case, seeds: Iterable[int], peer: bool = True) -> dict[str, float]:
    """Percentages, at default settings."""
    scores, counts, times = defaultdict(list), np.zeros(4), fine_times(case)
    for seed in seeds:
        data = case.experiment(seed)
        tables = enzemble.regulation(case.model, data, times=times).tables
        scores[""].append(rate_scores(case, tables["rates"]))
        counts += coefficient_counts(case, tables["regulation"])
        if peer:
            scores["paper's "].append(rate_scores(case, peer_rates(case, data, times)))
    found = {}
    for whose, pairs in scores.items():
        found[f"{whose}error"], found[f"{whose}coverage"] = 100 * np.mean(pairs, axis=0)
    with np.errstate(invalid="ignore"):
        return found | {
            "coefficient coverage": 100 * counts[0] / counts[1],
            "defined": 100 * counts[2] / counts[3],
        }
