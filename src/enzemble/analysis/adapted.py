"""Which enzymes had to change in each fitted condition, and how much of each change of flux that explains.

The `share` is ln(fold) / ln(flux / reference flux): the hierarchical regulation coefficient (ter Kuile & Westerhoff
2001, FEBS Lett 500:169; He & Stumpf 2019), with the enzyme's change inferred and not measured.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.kinetics.adaptation import adapts
from enzemble.kinetics.state import STARTING, UNADAPTED, Slot
from enzemble.model.measurements import REFERENCE
from enzemble.posterior.likelihood import Likelihood
from enzemble.runs.results import SUMMARY, labelled
from enzemble.sampling.workers import Workers
from enzemble.simulate.simulator import Simulator

SURE = 0.975  # the share of the draws in which a ratio must make sense for it to be given


def start_notices(likelihood: Likelihood, values: np.ndarray, own: np.ndarray) -> Iterator[str]:
    """One for each metabolite whose starting amounts, over all the batches, surely differ from the nominal ones."""
    kinetics, normals = likelihood.simulator.kinetics, dict(zip(likelihood.labels, own, strict=True))
    if not (adaptation := kinetics.adaptation):
        return
    by_name = defaultdict(list)
    for condition, _ in (own.adapting(()) for own in likelihood.readings.experiments):
        for setting in (own for own in condition.settings if own.slot.kind == STARTING):
            parts = (weight * normals[label] for label, weight in condition.labels(setting).items())
            by_name[setting.slot.name].append(sum(parts))
    for name, draws in by_name.items():
        folds = np.exp(kinetics.evaluate([adaptation.starting], values)[0] * np.mean(draws, axis=0))
        lower, median, upper = np.quantile(folds, [1 - SURE, 0.5, SURE])
        if not lower <= 1 <= upper:
            yield (
                f"The batches seem to have started with {median:.2f} ({lower:.2f} to {upper:.2f}) times the {name} "
                "that the table gives. Predictions allow for that, unless you give the amount an sd of 0."
            )


def adaptation_table(
    likelihood: Likelihood, values: np.ndarray, own: np.ndarray, workers: Workers
) -> dict[str, pd.DataFrame]:
    """For each reaction, the `fold` of its activity, the `flux` that this adds, and its `share`."""
    kinetics = likelihood.simulator.kinetics
    # A course's enzymes do not change along it, so its steady state, if it has one, says more.
    experiments = {
        own.condition.name: own
        for own in sorted(likelihood.readings.experiments, key=lambda own: own.is_steady)
        if own.condition.name != REFERENCE
    }
    if not (kinetics.adaptation and experiments):
        return {}
    names = [r.id for r in kinetics.model.reactions if adapts(kinetics.model, r)]
    outputs = [Slot(kind, name, False) for kind in ("flux", UNADAPTED) for name in names]
    briefly = [own._replace(times=own.times[len(own.times) // 2 :][:1]) for own in experiments.values()]
    simulator, ensemble = Simulator(kinetics, briefly, outputs, likelihood.method), Ensemble(kinetics, values)
    normals = ensemble.normals(simulator.labels, 0, dict(zip(likelihood.labels, own, strict=True)))
    flux, unadapted = np.split(ensemble.simulate(simulator, normals, workers)[0], 2, axis=1)
    reference = kinetics.evaluate([kinetics.flux[name] for name in names], values)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        fold, change = flux / unadapted, np.log(flux / reference)
        fold[~(np.isfinite(fold) & (fold > 0))] = np.nan
        has_changed = np.abs(np.sign(np.nan_to_num(change, posinf=0, neginf=0)).mean(axis=2)) > 2 * SURE - 1
        is_steady = np.array([own.is_steady for own in briefly])[:, None, None]
        share = np.where(has_changed[..., None] & is_steady, np.log(fold) / change, np.nan)
    parts = {"fold": fold, "flux": np.where(is_steady, flux - unadapted, np.nan), "share": share}
    keys = pd.MultiIndex.from_product(
        [experiments, names, parts], names=["condition", "reaction", "quantity"]
    )
    draws = np.stack(list(parts.values()), axis=2).reshape(len(keys), -1)
    is_given = np.isfinite(draws).mean(axis=1) >= SURE
    table = labelled(keys.to_frame(index=False)[is_given], draws[is_given])
    return {"adaptation": table[[*keys.names, *SUMMARY]]}
