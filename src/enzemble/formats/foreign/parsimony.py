"""Parsimonious flux balance analysis (Lewis et al. 2010), by HiGHS."""

from collections.abc import Mapping

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.formats.foreign.source import Source, balance_matrix
from enzemble.model.quantity import Quantity

_VERBS = {"maximises": 1, "minimises": -1}
_FAILURES = {
    2: ("no fluxes balance within its bounds", "Open the medium's exchange reactions in the source"),
    3: ("its objective has no upper limit", "Bound the uptake in the source"),
}


def goal(objective: Mapping[str, float]) -> str:
    """An objective in words, such as "minimises EX_glc"."""
    aims = {
        verb: [k for k, weight in objective.items() if sign * weight > 0] for verb, sign in _VERBS.items()
    }
    return " and ".join(f"{verb} {listing(names)}" for verb, names in aims.items() if names)


def parsimonious_fluxes(
    source: Source, objective: Mapping[str, float], measured: Mapping[str, Quantity]
) -> dict[str, float]:
    """Balanced fluxes that come nearest to `measured`, then maximise `objective`, then have the least sum.

    The variables are each flux's forward and backward part, and each measurement's excess and shortfall.
    """
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, eye_array, hstack, vstack

    reactions = list(source.reactions.values())
    balances = balance_matrix(reactions, (name for name, item in source.species.items() if not item.constant))
    count, known = len(reactions), [i for i, item in enumerate(reactions) if item.id in measured]
    picked, misfit = eye_array(count, format="csr")[known], eye_array(len(known))
    unused = csr_array((balances.shape[0], 2 * len(known)))
    equations = vstack([hstack([balances, -balances, unused]), hstack([picked, -picked, -misfit, misfit])])
    values = [measured[reactions[i].id] for i in known]
    targets = np.r_[np.zeros(balances.shape[0]), [value.centre for value in values]]
    ends = np.array([item.bounds for item in reactions])
    bounds = np.r_[ends.clip(0), (-ends[:, ::-1]).clip(0), np.tile([0, np.inf], (2 * len(known), 1))]

    spreads = np.array([value.sd or (value.high - value.low) / 4 for value in values])
    surest = 0.01 * min(spreads[spreads > 0], default=1.0)
    gains = np.array([objective.get(item.id, 0.0) for item in reactions])
    costs = [
        np.r_[np.zeros(2 * count), np.tile(surest / spreads.clip(surest), 2)],
        np.r_[-gains, gains, np.zeros(2 * len(known))],
        np.r_[np.ones(2 * count), np.zeros(2 * len(known))],
    ]
    held, limits = [np.zeros(len(bounds))], [0.0]
    for cost in filter(np.any, costs):
        found = linprog(
            cost, csr_array(np.array(held)), limits, equations, targets, bounds, method="highs-ds"
        )
        if not found.success:
            fault, remedy = _FAILURES.get(found.status, (found.message, "Check its bounds"))
            raise InputError.at(
                source.path, f"flux balance analysis fails: {fault}", f"{remedy}, or use --fluxes"
            )
        held.append(cost)
        limits.append(found.fun)
    fluxes = found.x[:count] - found.x[count : 2 * count]
    return dict(zip(source.reactions, fluxes.tolist(), strict=True))
